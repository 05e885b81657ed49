//! What `{name}` stands for: an input, or something that an earlier step read.

use serde_json::Map;
use thenar_sdk::{Failure, Result, Value, quote};

/// A step needs a value that was not given. It never leaves the interpreter.
pub const MISSING: &str = "MISSING";

/// The compiler writes it for each dot in `{name.field}`.
const FIELD_OF: &str = "_DOT_";

pub struct Values {
    input: Map<String, Value>,
    read: Map<String, Value>,
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Values {
    pub fn new(input: Map<String, Value>) -> Self {
        Self { input, read: Map::new() }
    }

    pub fn keep(&mut self, name: Option<&str>, value: Value) {
        self.read.extend(name.map(|name| (name.to_owned(), value)));
    }

    pub fn forget(&mut self, name: &str) {
        self.read.remove(name);
    }

    pub fn into_output(self) -> Value {
        self.read.into()
    }

    fn whole(&self, name: &str) -> Option<&Value> {
        self.read.get(name).or(self.input.get(name))
    }

    /// A field that is a number is a place in a list, from 0.
    fn field(&self, path: &str) -> Option<&Value> {
        let mut names = path.split(FIELD_OF);
        let whole = self.whole(names.next()?)?;
        names.try_fold(whole, |value, name| {
            value.get(name).or_else(|| value.get(name.parse::<usize>().ok()?))
        })
    }

    fn get(&self, name: &str) -> Result<&Value> {
        let missing = || {
            Failure::new(
                MISSING,
                format!("there is no value for {{{}}}", name.replace(FIELD_OF, ".")),
            )
        };
        self.whole(name).or_else(|| self.field(name)).ok_or_else(missing)
    }

    /// Whether the value that the template names is there, and neither false, 0 nor empty. `None`
    /// if the template is more than `{name}`.
    pub fn is_true(&self, template: &str) -> Option<bool> {
        let name = template.strip_prefix('{')?.strip_suffix('}').filter(|name| is_name(name))?;
        Some(match self.get(name) {
            Err(_) | Ok(Value::Null) => false,
            Ok(Value::Bool(flag)) => *flag,
            Ok(Value::Number(number)) => number.as_f64() != Some(0.0),
            Ok(Value::String(text)) => !text.is_empty(),
            Ok(Value::Array(items)) => !items.is_empty(),
            Ok(Value::Object(fields)) => !fields.is_empty(),
        })
    }

    /// A number, or `{name}` for one.
    pub fn number(&self, template: &Value) -> Result<f64> {
        let value = self.json(template)?;
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.ok_or_else(|| Failure::new("INVALID_ARGUMENT", format!("{value} is not a number")))
    }

    fn fill(&self, template: &str, spell: impl Fn(String) -> String) -> Result<String> {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('}').filter(|(name, _)| is_name(name)) {
                Some((name, after)) => {
                    let value = self.get(name)?;
                    filled +=
                        &(spell(value.as_str().map_or_else(|| value.to_string(), Into::into))
                            + after);
                }
                None => filled.extend(["{", piece]),
            }
        }
        Ok(filled)
    }

    pub fn text(&self, template: &str) -> Result<String> {
        self.fill(template, |text| text)
    }

    /// Every `{name}` in a compiled target stands between quotes.
    pub fn target(&self, template: &str) -> Result<String> {
        self.fill(template, |text| {
            let quoted = quote(&text);
            quoted[1..quoted.len() - 1].into()
        })
    }

    /// A string that is only `{name}` becomes that value, of whatever type. If there is none, its
    /// key is left out.
    pub fn json(&self, template: &Value) -> Result<Value> {
        let whole = |value: &Value| {
            let name = value.as_str()?.strip_prefix('{')?.strip_suffix('}')?;
            is_name(name).then(|| self.get(name).cloned())
        };
        match template {
            Value::String(text) => {
                whole(template).unwrap_or_else(|| self.text(text).map(Value::from))
            }
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => {
                let given =
                    fields.iter().filter(|(_, field)| !matches!(whole(field), Some(Err(_))));
                given.map(|(key, field)| Ok((key.clone(), self.json(field)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }
}
