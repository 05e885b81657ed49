//! A flow's `steps`: what they may say, and the program that the interpreter in `skills/flow` gets.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use thenar_core::Capability::{self, Call, Keys, Launch, Observe, Swipe, Tap, Text};
use thenar_core::text::quote;
use thenar_core::{Direction, Error, Key, Result, TomlFile, code};
use thenar_screen::{Condition, names_in};
use toml::Spanned;

use crate::Skill;

const MAX_STEPS: usize = 500;
const MAX_NESTING: usize = 3;
const MAX_ROUNDS: u64 = 100;
const MAX_SECONDS: f64 = 600.0;

/// Each verb, the capabilities that it needs, the keys that it must have, and those that it may have.
type Verb = (&'static str, &'static [Capability], &'static [&'static str], &'static [&'static str]);
const VERBS: [Verb; 15] = [
    ("open", &[Launch], &[], &["resume"]),
    ("open_settings", &[Launch], &[], &[]),
    ("tap", &[Tap], &[], &["seconds"]),
    ("long_press", &[Tap], &[], &["seconds"]),
    ("type", &[Text], &["into"], &["seconds"]),
    ("secret", &[Text], &["into"], &["seconds"]),
    ("key", &[Keys], &[], &[]),
    ("swipe", &[Swipe], &[], &["within"]),
    ("scroll", &[Swipe], &[], &["within"]),
    ("scroll_to", &[Swipe, Observe], &[], &["within"]),
    ("wait", &[Observe], &[], &["seconds"]),
    ("expect", &[Observe], &[], &["seconds"]),
    ("read", &[Observe], &["as"], &["line", "all", "seconds"]),
    ("call", &[Call], &[], &["input", "as"]),
    ("repeat", &[], &["steps"], &["until"]),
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
    open: String, open_settings: String, tap: String, long_press: String, r#type: String, secret: String, key: String,
    swipe: String, scroll: String, scroll_to: String, wait: String, expect: String, read: String, call: String,
    repeat: u32, resume: bool, into: String, within: String, seconds: f64, r#as: String, line: u32, all: bool,
    input: Map<String, Value>, until: String, steps: Vec<Spanned<Step>>, optional: bool,
}

pub(crate) fn set_lines(file: &TomlFile, steps: &mut [Spanned<Step>]) {
    for step in steps.iter_mut().take(MAX_STEPS + 1) {
        step.get_mut().at = file.line(step.span());
        set_lines(file, step.get_mut().steps.as_deref_mut().unwrap_or_default());
    }
}

/// The `expect` steps that nothing follows but reading, and that name only inputs. The host checks them itself.
pub(crate) fn closing(skill: &Skill) -> Vec<String> {
    let steps = skill.steps.iter().flatten().map(Spanned::get_ref).rev();
    let last = steps.take_while(|step| step.expect.is_some() || step.read.is_some());
    let is_input = |name: &String| skill.inputs().any(|(input, _)| input == name);
    let expected = last.filter(|step| step.optional != Some(true)).filter_map(|step| step.expect.clone());
    let mut closing: Vec<String> = expected.filter(|condition| names_in(condition).iter().all(is_input)).collect();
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
        match self.skill.has(capability) {
            true => Ok(()),
            false => Err(self.skill.lacks(capability)),
        }
    }

    fn check_names(&self, value: &Value) -> Result<()> {
        match value {
            Value::String(text) => match names_in(text).into_iter().find(|name| !self.names.contains(name)) {
                Some(name) => Err(Error::new(
                    code::INVALID_PACKAGE,
                    format!("{{{name}}} is no input, and no earlier step reads it"),
                )
                .hint(format!("Declare it: input.properties.{name} = {{ type = \"string\" }}"))
                .suggest(&name, &self.names)),
                None => Ok(()),
            },
            Value::Array(items) => items.iter().try_for_each(|item| self.check_names(item)),
            Value::Object(fields) => fields.values().try_for_each(|field| self.check_names(field)),
            _ => Ok(()),
        }
    }

    /// Checks one key's value, and puts a target's values in quotes so that nothing filled in can become syntax.
    fn value(&self, key: &str, value: &mut Value) -> Result<()> {
        self.check_names(value)?;
        let text = value.as_str().unwrap_or_default();
        let listed = |list: &[String], key: &str| match list.iter().any(|named| named == text || named == "*") {
            true => Ok(()),
            false => Err(Error::new(
                code::CAPABILITY_DENIED,
                format!("{} is not among the {key} of {}", quote(text), self.skill.name),
            )
            .hint(self.skill.how_to_allow(&quote(text), key))),
        };
        let within = |least: f64, most: f64| match value.as_f64().is_some_and(|number| (least..=most).contains(&number))
        {
            true => Ok(()),
            false => Err(Error::invalid(format!("{key} must be from {least} to {most}"))),
        };
        match key {
            _ if TARGETS.contains(&key) || CONDITIONS.contains(&key) => {
                *value = Condition::quote_template(text, TARGETS.contains(&key))?.into();
                Ok(())
            }
            "call" => listed(&self.skill.calls, "calls"),
            "secret" => listed(&self.skill.secrets, "secrets"),
            "key" if names_in(text).is_empty() => text.parse::<Key>().map(drop),
            "swipe" | "scroll" if names_in(text).is_empty() => text.parse::<Direction>().map(drop),
            "repeat" | "line" => within(1.0, MAX_ROUNDS as f64),
            "seconds" => within(0.0, MAX_SECONDS),
            "as" if names_in(&format!("{{{text}}}")) != [text] => {
                Err(Error::invalid(format!("{} is not a name", quote(text)))
                    .hint("Use letters, digits and underscores."))
            }
            "as" if self.skill.inputs().any(|(input, _)| input == text) => {
                Err(Error::invalid(format!("{text} is an input already")).hint("Read it as another name."))
            }
            _ => Ok(()),
        }
    }

    fn verb(fields: &Map<String, Value>) -> Result<&'static Verb> {
        let verbs: Vec<&Verb> = VERBS.iter().filter(|verb| fields.contains_key(verb.0)).collect();
        let verb @ (name, _, needed, allowed) = match verbs.as_slice() {
            [only] => *only,
            [] => return Err(Error::invalid("this step does nothing").suggest("", VERBS.map(|verb| verb.0))),
            [one, other, ..] => {
                return Err(Error::invalid(format!("this step has both {} and {}", one.0, other.0))
                    .hint("Make them two steps."));
            }
        };
        if let Some(key) = needed.iter().find(|key| !fields.contains_key(**key)) {
            let example = match *key {
                "into" => "{ type = \"hello\", into = \"Search\" }",
                "as" => "{ read = \"id=total\", as = \"total\" }",
                _ => "{ repeat = 3, steps = [{ scroll = \"down\" }] }",
            };
            return Err(Error::invalid(format!("{name} needs {key}")).hint(format!("For example: {example}")));
        }
        let known = [&["optional"], *needed, *allowed].concat();
        match fields.keys().find(|key| key != name && !known.contains(&key.as_str())) {
            Some(key) => Err(Error::invalid(format!("{name} does not take {key}")).suggest(key, known)),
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
        let (verb, capabilities, ..) = Self::verb(&fields)?;
        let observes = step.until.as_ref().map(|_| &Observe);
        capabilities.iter().chain(observes).try_for_each(|capability| self.require(*capability))?;
        for (key, value) in fields.iter_mut().filter(|(key, _)| *key != "steps") {
            self.value(key, value)?;
        }
        if let Some(steps) = &step.steps {
            fields["steps"] = self.steps(steps, depth + 1)?;
        }
        self.names.extend(step.r#as.clone());
        let value = fields.remove(*verb);
        let patience = match *verb {
            "wait" => 10.0,
            _ if step.optional == Some(true) => 0.0,
            _ => 3.0,
        };
        let wait_ms = self.skill.has(Observe).then(|| (step.seconds.unwrap_or(patience) * 1_000.0) as u64);
        let more =
            [("verb", json!(verb)), ("value", json!(value)), ("at", json!(step.at)), ("wait_ms", json!(wait_ms))];
        fields.extend(more.map(|(key, value)| (key.to_owned(), value)));
        Ok(fields.into())
    }

    fn steps(&mut self, steps: &[Spanned<Step>], depth: usize) -> Result<Value> {
        let placed = |step: &Step, error: Error| match error.details.contains_key("line") {
            true => error,
            false => error.detail("line", step.at),
        };
        steps
            .iter()
            .map(Spanned::get_ref)
            .map(|step| self.step(step, depth).map_err(|error| placed(step, error)))
            .collect()
    }
}

impl Skill {
    /// The checked steps, if it is a flow. An error's `line` detail is the step's.
    pub fn program(&self) -> Result<Option<Value>> {
        let names = self.inputs().map(|(name, _)| name.clone()).collect();
        self.steps.as_ref().map(|steps| Compiler { skill: self, names, count: 0 }.steps(steps, 0)).transpose()
    }
}
