//! One case of a suite: what to run, and what must come of it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use thenar_core::{Error, Result, Task};
use toml::Spanned;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}").expect("the pattern is valid"));

/// A skill that sets a case up, or tears it down.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SkillCall {
    pub skill: String,
    #[serde(default)]
    pub input: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LentSecret {
    pub app: String,
    pub value: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a condition, or a list of them")]
pub(crate) enum Conditions {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {
    /// A PNG file, from the suite's folder.
    pub baseline: String,
    /// The percentage of pixels that may differ.
    #[serde(default)]
    pub tolerance: f64,
    /// Targets that are not compared.
    #[serde(default)]
    pub masks: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    #[serde(default)]
    pub tags: Vec<String>,
    /// The case runs once for each of these rows of variables.
    #[serde(default)]
    pub(crate) each: Vec<Map<String, Value>>,
    pub(crate) skill: Option<Spanned<String>>,
    pub(crate) phone: Option<Spanned<String>>,
    #[serde(default)]
    pub before: Vec<Spanned<SkillCall>>,
    #[serde(default)]
    pub after: Vec<Spanned<SkillCall>>,
    #[serde(default)]
    pub(crate) faults: Vec<Spanned<String>>,
    #[serde(default)]
    pub input: Map<String, Value>,
    #[serde(default)]
    pub(crate) secrets: BTreeMap<String, LentSecret>,
    #[serde(default)]
    pub(crate) approve: bool,
    pub timeout_seconds: Option<u32>,
    pub retries: Option<u32>,
    pub(crate) output: Option<Value>,
    pub error: Option<String>,
    pub(crate) screen: Option<Spanned<Conditions>>,
    pub screenshot: Option<Screenshot>,
    pub(crate) verified: Option<bool>,
}

/// Notes where `got` differs. It may have fields that `wanted` does not mention.
fn compare(place: &str, wanted: &Value, got: &Value, problems: &mut Vec<String>) {
    match (wanted, got) {
        (Value::Object(fields), Value::Object(_)) => {
            for (key, field) in fields {
                compare(&format!("{place}.{key}"), field, &got[key], problems);
            }
        }
        (Value::Array(wanted), Value::Array(got)) if wanted.len() == got.len() => {
            for (index, (wanted, got)) in wanted.iter().zip(got).enumerate() {
                compare(&format!("{place}[{index}]"), wanted, got, problems);
            }
        }
        _ => {
            let is_same_number = wanted.is_number() && wanted.as_f64() == got.as_f64();
            if wanted != got && !is_same_number {
                problems.push(format!("{place} is {got}, not {wanted}"));
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Text,
    /// Between quotes, a value cannot end them.
    Condition,
}

/// Puts values in the place of each `${name}`, and notes the names that have none.
struct Filler<'a> {
    values: &'a Map<String, Value>,
    unknown: Option<String>,
}

impl Filler<'_> {
    fn text(&mut self, text: &mut String, syntax: Syntax) {
        let filled = VARIABLE.replace_all(text, |found: &Captures<'_>| {
            let Some(value) = self.values.get(&found[1]) else {
                self.unknown = Some(found[1].into());
                return found[0].to_owned();
            };
            let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
            let quotes_before =
                text[..found.get_match().start()].replace("\\\"", "").matches('"').count();
            if syntax == Syntax::Condition && quotes_before % 2 == 1 {
                return value.replace('\\', "\\\\").replace('"', "\\\"");
            }
            value
        });
        *text = filled.into_owned();
    }

    /// Text that is one variable and no more becomes its value, of whatever type.
    fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
                match name.and_then(|name| self.values.get(name)) {
                    Some(whole) => *value = whole.clone(),
                    None => self.text(text, Syntax::Text),
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl Case {
    pub fn skill_name(&self) -> Option<&str> {
        self.skill.as_ref().map(|name| name.get_ref().as_str())
    }

    pub fn needs_virtual_phone(&self) -> bool {
        self.phone.is_some() || !self.faults.is_empty()
    }

    /// What must hold on the screen at the end.
    pub fn screen(&self) -> &[String] {
        match self.screen.as_ref().map(Spanned::get_ref) {
            Some(Conditions::One(condition)) => std::slice::from_ref(condition),
            Some(Conditions::Several(conditions)) => conditions,
            None => &[],
        }
    }

    /// Also gives the name of a variable that has no value, which is left as it is.
    pub(crate) fn filled(&self, values: &Map<String, Value>) -> (Self, Option<String>) {
        let mut case = self.clone();
        let mut filler = Filler { values, unknown: None };
        filler.text(&mut case.name, Syntax::Text);
        let calls =
            case.before.iter_mut().chain(&mut case.after).map(|call| &mut call.get_mut().input);
        let inputs = calls.chain([&mut case.input]).flat_map(Map::values_mut);
        for value in inputs.chain(&mut case.output) {
            filler.value(value);
        }
        let conditions = match case.screen.as_mut().map(Spanned::get_mut) {
            Some(Conditions::One(condition)) => std::slice::from_mut(condition),
            Some(Conditions::Several(conditions)) => conditions,
            None => &mut [],
        };
        for condition in conditions {
            filler.text(condition, Syntax::Condition);
        }
        if let Some(screenshot) = &mut case.screenshot {
            filler.text(&mut screenshot.baseline, Syntax::Text);
        }
        (case, filler.unknown)
    }

    pub fn with_variables(&self, variables: &BTreeMap<String, String>) -> Result<Self> {
        let values = variables.iter().map(|(name, value)| (name.clone(), value.as_str().into()));
        match self.filled(&values.collect()) {
            (case, None) => Ok(case),
            (_, Some(name)) => Err(Error::invalid(format!("the variable {name} has no value"))
                .hint(format!("Give it one with -e {name}=VALUE."))),
        }
    }

    /// How the task of its skill differs from what the case says.
    pub fn problems(&self, task: &Task) -> Vec<String> {
        let mut problems = Vec::new();
        match (&self.error, task.error.as_ref().map(|error| &error.code)) {
            (None, Some(got)) => return vec![format!("it failed with {got}")],
            (Some(wanted), None) => {
                problems.push(format!("it succeeded, and should fail with {wanted}"))
            }
            (Some(wanted), Some(got)) if wanted != got => {
                problems.push(format!("it failed with {got}, not {wanted}"))
            }
            _ => {}
        }
        if let Some(output) = &self.output {
            compare("output", output, &task.output, &mut problems);
        }
        if let Some(verified) = self.verified {
            compare("verified", &json!(verified), &json!(task.verified), &mut problems);
        }
        problems
    }
}
