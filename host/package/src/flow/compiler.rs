//! Checks steps, and makes of them the program that the interpreter gets.

use serde_json::{Map, Value, json};
use thenar_core::text::quote;
use thenar_core::{Capability, Direction, Error, Key, Result, StateName, code};
use thenar_screen::{Condition, TemplateKind, names_in};

use super::verbs::Verb;
use super::{MAX_NESTING, MAX_STEPS, Source, too_many};
use crate::Skill;

const MAX_ROUNDS: f64 = 100.0;
const MAX_RETRIES: f64 = 10.0;
const MAX_SECONDS: f64 = 600.0;
/// It takes the place of the dots in `{name.field}`, which is then a name like any other.
pub const FIELD_OF: &str = "_DOT_";

const TARGETS: [&str; 8] =
    ["tap", "long_press", "into", "within", "scroll_to", "read", "set", "drag"];
const CONDITIONS: [&str; 4] = ["wait", "expect", "until", "when"];
const FLAGS: [&str; 6] = ["resume", "all", "optional", "append", "submit", "restore"];

fn is_name(text: &str) -> bool {
    names_in(&format!("{{{text}}}")) == [text]
}

/// The name, if the text is only `{name}`.
fn only_name(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix('{')?.strip_suffix('}').filter(|name| is_name(name))
}

/// Marks each `{name.field}` whose name is known. Any other is only text.
pub(super) fn mark_fields(text: &str, names: &[String]) -> String {
    let mut pieces = text.split('{');
    let mut marked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        marked.push('{');
        match piece.split_once('}') {
            Some((path, after))
                if path.split('.').all(is_name)
                    && names.iter().any(|name| path.split('.').next() == Some(name)) =>
            {
                marked.extend([&path.replace('.', FIELD_OF), "}", after])
            }
            Some(_) | None => marked.push_str(piece),
        }
    }
    marked
}

fn check_number(key: &str, value: &Value, least: f64, most: f64) -> Result<()> {
    let is_whole = value.is_u64() || ["seconds", "pinch"].contains(&key);
    if is_whole && value.as_f64().is_some_and(|number| (least..=most).contains(&number)) {
        return Ok(());
    }
    Err(Error::invalid(format!("{key} must be from {least} to {most}")))
}

fn check_kind(key: &str, is_right: bool, kind: &str) -> Result<()> {
    if is_right { Ok(()) } else { Err(Error::invalid(format!("{key} takes {kind}"))) }
}

pub(super) struct Compiler<'a> {
    skill: &'a Skill,
    /// What `{name}` may stand for so far.
    pub names: Vec<String>,
    inputs: Vec<String>,
    /// The built-in skills that the steps so far stand for.
    pub replaced: Vec<&'static str>,
    count: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(skill: &'a Skill, inputs: Vec<String>) -> Self {
        Self { skill, names: inputs.clone(), inputs, replaced: Vec::new(), count: 0 }
    }

    fn require(&mut self, capabilities: &[Capability], replaced: &'static str) -> Result<()> {
        if !replaced.is_empty() && !self.replaced.contains(&replaced) {
            self.replaced.push(replaced);
        }
        match capabilities.iter().find(|capability| !self.skill.has(**capability)) {
            Some(lacking) => Err(self.skill.lacks(*lacking)),
            None => Ok(()),
        }
    }

    fn check_names(&self, value: &Value) -> Result<()> {
        match value {
            Value::String(text) => {
                let is_known = |name: &str| {
                    self.names
                        .iter()
                        .any(|known| known == name || name.split(FIELD_OF).next() == Some(known))
                };
                let Some(name) = names_in(text).into_iter().find(|name| !is_known(name)) else {
                    return Ok(());
                };
                let message = format!("{{{name}}} is no input, and no earlier step reads it");
                let hint = format!("Declare it: input.properties.{name} = {{ type = \"string\" }}");
                Err(Error::new(code::INVALID_PACKAGE, message)
                    .hint(hint)
                    .suggest(&name, &self.names))
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.check_names(item)),
            Value::Object(fields) => fields.values().try_for_each(|field| self.check_names(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
        }
    }

    fn check_listed(&self, text: &str, list: &[String], key: &str) -> Result<()> {
        if list.iter().any(|named| named == text || named == "*") {
            return Ok(());
        }
        let message = format!("{} is not among the {key} of {}", quote(text), self.skill.name);
        Err(Error::new(code::CAPABILITY_DENIED, message)
            .hint(self.skill.how_to_allow(&quote(text), key)))
    }

    fn check_text(&self, key: &str, text: &str) -> Result<()> {
        match key {
            "call" => self.check_listed(text, &self.skill.calls, "calls"),
            "secret" => self.check_listed(text, &self.skill.secrets, "secrets"),
            "as" if !is_name(text) => Err(Error::invalid(format!("{} is not a name", quote(text)))
                .hint("Use letters, digits and underscores.")),
            "as" if self.inputs.iter().any(|input| input == text) => {
                Err(Error::invalid(format!("{text} is an input already"))
                    .hint("Read it as another name."))
            }
            _ if !names_in(text).is_empty() => Ok(()),
            "key" => text.parse::<Key>().map(drop),
            "swipe" | "scroll" => text.parse::<Direction>().map(drop),
            "set_state" => text.parse::<StateName>().map(drop),
            _ => Ok(()),
        }
    }

    fn check_value(&self, verb: &Verb, key: &str, value: &Value) -> Result<()> {
        match key {
            "percent" | "pinch" | "for_each" if only_name(value).is_some() => Ok(()),
            "percent" => check_number(key, value, 0.0, 100.0),
            "pinch" => check_number(key, value, 0.1, 10.0),
            "repeat" | "line" | "notifications" => check_number(key, value, 1.0, MAX_ROUNDS),
            "retry" => check_number(key, value, 1.0, MAX_RETRIES),
            "count" => check_number(key, value, 1.0, 3.0),
            "duration_ms" => check_number(key, value, 1.0, 10_000.0),
            "seconds" => check_number(key, value, 0.0, MAX_SECONDS),
            "for_each" => check_kind(key, value.is_array(), "a list, or {name} for one"),
            "stroke" => check_kind(
                key,
                serde_json::from_value::<[i32; 4]>(value.clone()).is_ok(),
                "x and y where it starts, and where it ends",
            ),
            "input" => check_kind(key, value.is_object(), "a table"),
            "info" | "wake" | "clipboard" => check_kind(key, value == true, "true"),
            "to" if verb.name == "set_state" && (value.is_number() || value.is_boolean()) => Ok(()),
            "type" if value.is_number() => check_kind(key, false, "text, in quotes"),
            _ if FLAGS.contains(&key) => check_kind(key, value.is_boolean(), "true or false"),
            _ => match value.as_str() {
                Some(text) => self.check_text(key, text),
                None => check_kind(key, false, "text"),
            },
        }
    }

    /// A target's values are put in quotes, so that nothing filled in can become syntax.
    fn compile_value(&self, verb: &Verb, key: &str, value: &mut Value) -> Result<()> {
        thenar_core::text::map_strings(value, &|text| mark_fields(text, &self.names));
        self.check_value(verb, key, value)?;
        let text = value.as_str().unwrap_or_default();
        // The steps of one call are for this phone alone, so they may have refs.
        if self.skill.name == super::STEPS_SKILL
            && text.starts_with('@')
            && (TARGETS.contains(&key) || CONDITIONS.contains(&key) || verb.name == "drag")
        {
            if !names_in(text).is_empty() {
                return Err(Error::invalid("a target with a ref takes no {name}"));
            }
            return Condition::parse(text).map(drop);
        }
        if TARGETS.contains(&key) || key == "to" && verb.name == "drag" {
            *value = Condition::quote_template(text, TemplateKind::Target)?.into();
        } else if CONDITIONS.contains(&key) && !(key == "when" && only_name(value).is_some()) {
            *value = Condition::quote_template(text, TemplateKind::Condition)?.into();
        }
        self.check_names(value)
    }

    fn require_for_keys(&mut self, fields: &Map<String, Value>) -> Result<()> {
        let looks = fields.contains_key("until")
            || fields.get("when").is_some_and(|when| only_name(when).is_none());
        if looks {
            self.require(&[Capability::Observe], "ui.wait")?;
        }
        if fields.get("count").is_some_and(|count| count != 1) {
            self.require(&[Capability::Gesture], "ui.tap")?;
        }
        if fields.get("submit").is_some_and(|submit| submit == true) {
            self.require(&[Capability::Keys], "ui.key")?;
        }
        Ok(())
    }

    fn wait_ms(&self, verb: &Verb, fields: &Map<String, Value>) -> Option<u64> {
        if !self.skill.has(Capability::Observe) {
            return None;
        }
        let is_optional = fields.get("optional").is_some_and(|optional| optional == true);
        let by_default = match verb.name {
            "wait" => 10.0,
            "when" => 0.0,
            _ if is_optional => 0.0,
            _ => 3.0,
        };
        let seconds = fields.get("seconds").and_then(Value::as_f64).unwrap_or(by_default);
        Some((seconds * 1_000.0) as u64)
    }

    fn step(&mut self, step: &Source, depth: usize) -> Result<Value> {
        self.count += 1;
        if self.count > MAX_STEPS || depth > MAX_NESTING {
            return Err(too_many());
        }
        let mut fields = step.fields.clone();
        let verb = Verb::of(&fields)?;
        self.require(verb.capabilities, verb.skill)?;
        for (key, value) in fields.iter_mut().filter(|(key, _)| *key != "steps" && *key != "else") {
            self.compile_value(verb, key, value)?;
        }
        self.require_for_keys(&fields)?;

        let name = fields.get("as").and_then(Value::as_str).map(str::to_owned);
        let place_of_name = self.names.len();
        if verb.name == "for_each"
            && let Some(name) = &name
            && self.names.contains(name)
        {
            return Err(Error::invalid(format!("{name} is in use already"))
                .hint("Give the item another name."));
        }
        self.names.extend(name);
        let steps = self.steps(&step.steps, depth + 1)?;
        if verb.name == "for_each" {
            self.names.remove(place_of_name);
        }
        let otherwise = self.steps(&step.otherwise, depth + 1)?;

        let value = if verb.name == "when" { None } else { fields.remove(verb.name) };
        let more = [
            ("verb", json!(verb.name)),
            ("value", json!(value)),
            ("place", json!(step.place)),
            ("wait_ms", json!(self.wait_ms(verb, &fields))),
            ("steps", steps),
            ("else", otherwise),
        ];
        fields.extend(more.map(|(key, value)| (key.to_owned(), value)));
        Ok(fields.into())
    }

    /// An error's `line` detail is that of the innermost step.
    pub fn steps(&mut self, steps: &[Source], depth: usize) -> Result<Value> {
        steps
            .iter()
            .map(|step| self.step(step, depth).map_err(|error| step.locate(error)))
            .collect()
    }
}
