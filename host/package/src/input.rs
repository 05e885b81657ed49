//! A skill's input and output, against its schemas.

use jsonschema::Validator;
use serde_json::{Map, Value};
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, code};

use crate::Skill;

const MAX_INPUT_BYTES: usize = 256 * 1024;
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

/// One of a skill's two schemas. Its number is its place in `Skill::validators`.
#[derive(Clone, Copy)]
pub(crate) enum SchemaKind {
    Input = 0,
    Output = 1,
}

fn has_reference(schema: &Value) -> bool {
    match schema {
        Value::Object(fields) => fields
            .iter()
            .any(|(key, value)| key == "$ref" || key == "$dynamicRef" || has_reference(value)),
        Value::Array(items) => items.iter().any(has_reference),
        _ => false,
    }
}

/// Chooses the regex engine that runs in linear time, so that no pattern can stall the host.
fn options() -> jsonschema::ValidationOptions<'static> {
    jsonschema::options().with_pattern_options(jsonschema::PatternOptions::regex())
}

fn first_fault(validator: &Validator, value: &Value) -> Option<String> {
    // The value is left out: it may be a password.
    let fault = validator.validate(value).err()?;
    let place = fault.instance_path().to_string();
    let name = place.strip_prefix('/').unwrap_or("it");
    Some(shorten(&fault.masked_with(name).to_string(), 300))
}

impl Skill {
    pub(crate) fn validator(&self, kind: SchemaKind) -> Result<Option<&Validator>> {
        let (name, schema) = match kind {
            SchemaKind::Input => ("input", &self.input),
            SchemaKind::Output => ("output", &self.output),
        };
        let Some(schema) = schema else { return Ok(None) };
        let compile = || {
            // References can make checking take for ever, and many MCP clients cannot follow them.
            if has_reference(schema) {
                return Err(Error::invalid(format!("the {name} schema uses $ref"))
                    .hint("Write the schema out in place."));
            }
            options().build(schema).map_err(|cause| {
                let place =
                    format!("{name}{}", cause.instance_path().to_string().replace('/', "."));
                let error = Error::invalid(format!("the schema is not valid at {place}: {cause}"));
                match place.rsplit('.').next() {
                    Some("required") => error
                        .hint(format!("List the names that are needed: {name}.required = [\"…\"]")),
                    Some("type") => error.suggest("", TYPES),
                    _ => error,
                }
            })
        };
        self.validators[kind as usize].get_or_init(compile).as_ref().map(Some).map_err(Clone::clone)
    }

    pub(crate) fn check_input_schema(&self) -> Result<()> {
        if let Some(schema) = &self.input
            && (!schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object"))
        {
            return Err(Error::invalid("the input schema must describe an object"));
        }
        if self.inputs().any(|(name, _)| name == "device") {
            return Err(Error::invalid(
                "an input cannot be called device: that argument picks the phone",
            ));
        }
        self.validator(SchemaKind::Input)?;
        let names = || self.inputs().map(|(name, _)| name.as_str());
        if let Some(unknown) =
            self.required().find(|name| !self.takes_any_input() && !names().any(|own| own == *name))
        {
            let message = format!(
                "input.required names {}, which is not among input.properties",
                quote(unknown)
            );
            return Err(Error::invalid(message).suggest(unknown, names()));
        }
        let has_invalid_default = |(_, schema): &(&String, &Value)| {
            let fits = |default| {
                options().build(schema).is_ok_and(|validator| validator.is_valid(default))
            };
            !schema.get("default").is_none_or(fits)
        };
        match self.inputs().find(has_invalid_default) {
            Some((name, _)) => Err(Error::invalid(format!(
                "the default of {} does not fit its schema",
                quote(name)
            ))),
            None => Ok(()),
        }
    }

    fn takes_any_input(&self) -> bool {
        self.input
            .iter()
            .filter_map(|schema| schema.get("additionalProperties"))
            .any(|more| more != false)
    }

    fn required(&self) -> impl Iterator<Item = &str> {
        self.input
            .iter()
            .filter_map(|schema| schema.get("required")?.as_array())
            .flatten()
            .filter_map(Value::as_str)
    }

    /// The name and schema of each input.
    pub fn inputs(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.input.iter().filter_map(|schema| schema.get("properties")?.as_object()).flatten()
    }

    pub fn requires(&self, input: &str) -> bool {
        self.required().any(|name| name == input)
    }

    fn signature(&self) -> String {
        let describe = |(name, schema): (&String, &Value)| {
            let need = if self.requires(name) { ", required" } else { "" };
            format!("{name} ({}{need})", schema["type"].as_str().unwrap_or("any"))
        };
        shorten(&self.inputs().map(describe).collect::<Vec<_>>().join(", "), 400)
    }

    /// The input as the guest gets it: checked, with defaults filled in.
    pub fn accept(&self, input: Value) -> Result<Value> {
        let mut fields = match input {
            Value::Null => Map::new(),
            Value::Object(fields) => fields,
            _ => {
                return Err(Error::invalid(format!(
                    "the input of {} must be a JSON object",
                    self.name
                )));
            }
        };
        let takes_any_input = self.input.is_none() || self.takes_any_input();
        let names: Vec<&String> = self.inputs().map(|(name, _)| name).collect();
        if let Some(unknown) = fields.keys().find(|key| !takes_any_input && !names.contains(key)) {
            return Err(Error::invalid(format!(
                "{} has no input {}",
                self.name,
                shorten(unknown, 60)
            ))
            .suggest(unknown, names));
        }
        for (name, property) in self.inputs() {
            // Models write null for an argument that they mean to leave out.
            if fields.get(name).is_some_and(Value::is_null) {
                fields.shift_remove(name);
            }
            if let Some(default) = property.get("default") {
                fields.entry(name).or_insert_with(|| default.clone());
            }
        }
        let input = within_limit(fields.into())?;
        match self
            .validator(SchemaKind::Input)?
            .and_then(|validator| first_fault(validator, &input))
        {
            Some(fault) => {
                Err(Error::invalid(format!("the input of {} is wrong: {fault}", self.name))
                    .hint(format!("It takes: {}.", self.signature())))
            }
            None => Ok(input),
        }
    }

    /// Reads what the guest returned.
    pub fn read_output(&self, json: &str) -> Result<Value> {
        let failed = |why: String| {
            Error::new(code::SKILL_FAILED, format!("the output of {} {why}", self.name))
        };
        let output = serde_json::from_str(if json.is_empty() { "{}" } else { json })
            .map_err(|cause| failed(format!("is not JSON: {cause}")))?;
        match self
            .validator(SchemaKind::Output)?
            .and_then(|validator| first_fault(validator, &output))
        {
            Some(fault) => Err(failed(format!("does not fit its schema: {fault}"))),
            None => Ok(output),
        }
    }
}

fn within_limit(input: Value) -> Result<Value> {
    if input.to_string().len() > MAX_INPUT_BYTES {
        return Err(Error::invalid(format!(
            "the input is larger than {} KiB",
            MAX_INPUT_BYTES / 1024
        )));
    }
    Ok(input)
}
