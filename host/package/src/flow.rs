//! A flow's `steps`: what they may say, and the program that the interpreter in `skills/flow` gets.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use thenar_core::Capability::{self, Call, Keys, Launch, Observe, Swipe, Tap, Text};
use thenar_core::text::quote;
use thenar_core::{Direction, Error, Key, Result, TomlFile, code};
use thenar_screen::{Condition, TemplateKind, names_in};
use toml::Spanned;

use crate::Skill;

const MAX_STEPS: usize = 500;
const MAX_NESTING: usize = 3;
const MAX_ROUNDS: u64 = 100;
const MAX_SECONDS: f64 = 600.0;

struct Verb {
    name: &'static str,
    capabilities: &'static [Capability],
    required_keys: &'static [&'static str],
    optional_keys: &'static [&'static str],
}

impl Verb {
    const fn new(
        name: &'static str,
        capabilities: &'static [Capability],
        required_keys: &'static [&'static str],
        optional_keys: &'static [&'static str],
    ) -> Self {
        Self { name, capabilities, required_keys, optional_keys }
    }
}

static VERBS: [Verb; 15] = [
    Verb::new("open", &[Launch], &[], &["resume"]),
    Verb::new("open_settings", &[Launch], &[], &[]),
    Verb::new("tap", &[Tap], &[], &["seconds"]),
    Verb::new("long_press", &[Tap], &[], &["seconds"]),
    Verb::new("type", &[Text], &["into"], &["seconds"]),
    Verb::new("secret", &[Text], &["into"], &["seconds"]),
    Verb::new("key", &[Keys], &[], &[]),
    Verb::new("swipe", &[Swipe], &[], &["within"]),
    Verb::new("scroll", &[Swipe], &[], &["within"]),
    Verb::new("scroll_to", &[Swipe, Observe], &[], &["within"]),
    Verb::new("wait", &[Observe], &[], &["seconds"]),
    Verb::new("expect", &[Observe], &[], &["seconds"]),
    Verb::new("read", &[Observe], &["as"], &["line", "all", "seconds"]),
    Verb::new("call", &[Call], &[], &["input", "as"]),
    Verb::new("repeat", &[], &["steps"], &["until"]),
];
const TARGETS: [&str; 6] = ["tap", "long_press", "into", "within", "scroll_to", "read"];
const CONDITIONS: [&str; 3] = ["wait", "expect", "until"];

macro_rules! step {
    ($($field:ident: $kind:ty,)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a step such as { tap = \"Display\" }")]
        pub struct Step {
            $(#[serde(skip_serializing_if = "Option::is_none")] $field: Option<$kind>,)*
            /// Its line in the manifest.
            #[serde(skip)]
            at: usize,
        }
    };
}

step! {
    open: String,
    open_settings: String,
    tap: String,
    long_press: String,
    r#type: String,
    secret: String,
    key: String,
    swipe: String,
    scroll: String,
    scroll_to: String,
    wait: String,
    expect: String,
    read: String,
    call: String,
    repeat: u32,
    resume: bool,
    into: String,
    within: String,
    seconds: f64,
    r#as: String,
    line: u32,
    all: bool,
    input: Map<String, Value>,
    until: String,
    steps: Vec<Spanned<Step>>,
    optional: bool,
}

pub(crate) fn set_lines(file: &TomlFile, steps: &mut [Spanned<Step>]) {
    for step in steps.iter_mut().take(MAX_STEPS + 1) {
        step.get_mut().at = file.line(step.span());
        set_lines(file, step.get_mut().steps.as_deref_mut().unwrap_or_default());
    }
}

/// The `expect` steps that nothing follows but reading, and that name only inputs. The host checks
/// them itself.
pub(crate) fn closing_expectations(skill: &Skill) -> Vec<String> {
    let steps = skill.steps.iter().flatten().map(Spanned::get_ref).rev();
    let last = steps.take_while(|step| step.expect.is_some() || step.read.is_some());
    let is_input = |name: &String| skill.inputs().any(|(input, _)| input == name);
    let expected =
        last.filter(|step| step.optional != Some(true)).filter_map(|step| step.expect.clone());
    let mut closing: Vec<String> =
        expected.filter(|condition| names_in(condition).iter().all(is_input)).collect();
    closing.reverse();
    closing
}

struct Compiler<'a> {
    skill: &'a Skill,
    /// What `{name}` may stand for so far.
    names: Vec<String>,
    count: usize,
}

impl Compiler<'_> {
    fn require(&self, capability: Capability) -> Result<()> {
        if self.skill.has(capability) { Ok(()) } else { Err(self.skill.lacks(capability)) }
    }

    fn check_names(&self, value: &Value) -> Result<()> {
        match value {
            Value::String(text) => {
                if let Some(name) =
                    names_in(text).into_iter().find(|name| !self.names.contains(name))
                {
                    let message = format!("{{{name}}} is no input, and no earlier step reads it");
                    let hint =
                        format!("Declare it: input.properties.{name} = {{ type = \"string\" }}");
                    return Err(Error::new(code::INVALID_PACKAGE, message)
                        .hint(hint)
                        .suggest(&name, &self.names));
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.check_names(item)?;
                }
            }
            Value::Object(fields) => {
                for field in fields.values() {
                    self.check_names(field)?;
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        Ok(())
    }

    /// Checks one key's value, and puts a target's values in quotes so that nothing filled in can
    /// become syntax.
    fn check_and_quote_value(&self, key: &str, value: &mut Value) -> Result<()> {
        self.check_names(value)?;
        let text = value.as_str().unwrap_or_default();
        let check_listed = |list: &[String], key: &str| -> Result<()> {
            if list.iter().any(|named| named == text || named == "*") {
                return Ok(());
            }
            let message = format!("{} is not among the {key} of {}", quote(text), self.skill.name);
            Err(Error::new(code::CAPABILITY_DENIED, message)
                .hint(self.skill.how_to_allow(&quote(text), key)))
        };
        let check_range = |least: f64, most: f64| -> Result<()> {
            if value.as_f64().is_some_and(|number| (least..=most).contains(&number)) {
                return Ok(());
            }
            Err(Error::invalid(format!("{key} must be from {least} to {most}")))
        };
        if TARGETS.contains(&key) || CONDITIONS.contains(&key) {
            let kind =
                if TARGETS.contains(&key) { TemplateKind::Target } else { TemplateKind::Condition };
            *value = Condition::quote_template(text, kind)?.into();
            return Ok(());
        }
        match key {
            "call" => check_listed(&self.skill.calls, "calls"),
            "secret" => check_listed(&self.skill.secrets, "secrets"),
            "key" if names_in(text).is_empty() => {
                text.parse::<Key>()?;
                Ok(())
            }
            "swipe" | "scroll" if names_in(text).is_empty() => {
                text.parse::<Direction>()?;
                Ok(())
            }
            "repeat" | "line" => check_range(1.0, MAX_ROUNDS as f64),
            "seconds" => check_range(0.0, MAX_SECONDS),
            "as" if names_in(&format!("{{{text}}}")) != [text] => {
                Err(Error::invalid(format!("{} is not a name", quote(text)))
                    .hint("Use letters, digits and underscores."))
            }
            "as" if self.skill.inputs().any(|(input, _)| input == text) => {
                Err(Error::invalid(format!("{text} is an input already"))
                    .hint("Read it as another name."))
            }
            _ => Ok(()),
        }
    }

    fn verb(fields: &Map<String, Value>) -> Result<&'static Verb> {
        let verbs: Vec<&'static Verb> =
            VERBS.iter().filter(|verb| fields.contains_key(verb.name)).collect();
        let verb = match verbs.as_slice() {
            [only] => *only,
            [] => {
                let names = VERBS.each_ref().map(|verb| verb.name);
                return Err(Error::invalid("this step does nothing").suggest("", names));
            }
            [one, other, ..] => {
                return Err(Error::invalid(format!(
                    "this step has both {} and {}",
                    one.name, other.name
                ))
                .hint("Make them two steps."));
            }
        };
        let name = verb.name;
        if let Some(key) = verb.required_keys.iter().find(|key| !fields.contains_key(**key)) {
            let example = match *key {
                "into" => "{ type = \"hello\", into = \"Search\" }",
                "as" => "{ read = \"id=total\", as = \"total\" }",
                _ => "{ repeat = 3, steps = [{ scroll = \"down\" }] }",
            };
            return Err(Error::invalid(format!("{name} needs {key}"))
                .hint(format!("For example: {example}")));
        }
        let known = [&["optional"], verb.required_keys, verb.optional_keys].concat();
        match fields.keys().find(|key| key.as_str() != name && !known.contains(&key.as_str())) {
            Some(key) => {
                Err(Error::invalid(format!("{name} does not take {key}")).suggest(key, known))
            }
            None => Ok(verb),
        }
    }

    fn step(&mut self, step: &Step, depth: usize) -> Result<Value> {
        self.count += 1;
        if self.count > MAX_STEPS || depth > MAX_NESTING {
            return Err(Error::invalid(format!(
                "a flow has at most {MAX_STEPS} steps, and repeats {MAX_NESTING} deep"
            )));
        }
        let Value::Object(mut fields) = json!(step) else { return Ok(Value::Null) };
        let verb = Self::verb(&fields)?;
        for capability in verb.capabilities {
            self.require(*capability)?;
        }
        if step.until.is_some() {
            self.require(Observe)?;
        }
        for (key, value) in fields.iter_mut().filter(|(key, _)| *key != "steps") {
            self.check_and_quote_value(key, value)?;
        }
        if let Some(steps) = &step.steps {
            fields["steps"] = self.steps(steps, depth + 1)?;
        }
        self.names.extend(step.r#as.clone());
        let value = fields.remove(verb.name);
        let default_seconds = if verb.name == "wait" {
            10.0
        } else if step.optional == Some(true) {
            0.0
        } else {
            3.0
        };
        let seconds = step.seconds.unwrap_or(default_seconds);
        let wait_ms = if self.skill.has(Observe) { Some((seconds * 1_000.0) as u64) } else { None };
        let more = [
            ("verb", json!(verb.name)),
            ("value", json!(value)),
            ("at", json!(step.at)),
            ("wait_ms", json!(wait_ms)),
        ];
        fields.extend(more.map(|(key, value)| (key.to_owned(), value)));
        Ok(fields.into())
    }

    fn steps(&mut self, steps: &[Spanned<Step>], depth: usize) -> Result<Value> {
        let with_line = |step: &Step, error: Error| {
            if error.details.contains_key("line") { error } else { error.detail("line", step.at) }
        };
        steps
            .iter()
            .map(Spanned::get_ref)
            .map(|step| self.step(step, depth).map_err(|error| with_line(step, error)))
            .collect()
    }
}

impl Skill {
    /// The checked steps, if it is a flow. An error's `line` detail is the step's.
    pub fn program(&self) -> Result<Option<Value>> {
        let names = self.inputs().map(|(name, _)| name.clone()).collect();
        let Some(steps) = &self.steps else { return Ok(None) };
        let mut compiler = Compiler { skill: self, names, count: 0 };
        Ok(Some(compiler.steps(steps, 0)?))
    }
}
