//! What a model answers, in no API's form.

use serde_json::{Map, Value};
use thenar_core::{Error, code};

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Empty if the server gave none.
    pub id: String,
    pub name: String,
    /// An object, or else the text that was given in its place.
    pub arguments: Value,
    /// What its API wants back with the call, such as Gemini's signature of its reasoning.
    pub extra: Value,
}

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    /// What its API wants back with the reply. Only that API reads it.
    pub reasoning: Value,
    pub usage: Option<Usage>,
    /// It reached the limit on output, so its last part is not whole.
    pub is_cut_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

pub fn cut_off() -> Error {
    Error::new(code::MODEL_FAILED, "the model's reply was cut off at its limit of tokens")
        .hint("Reasoning counts towards that limit. Raise max_reply_tokens in config.toml.")
}

fn read_arguments(given: &Value) -> Value {
    match given {
        Value::Null => Map::new().into(),
        Value::Object(_) => given.clone(),
        Value::String(text) if text.trim().is_empty() => Map::new().into(),
        Value::String(text) => serde_json::from_str(text)
            .map_or_else(|_| given.clone(), |inner| read_arguments(&inner)),
        other => other.to_string().into(),
    }
}

impl Call {
    pub fn read(id: &Value, name: &Value, arguments: &Value) -> Self {
        Self {
            id: id.as_str().unwrap_or_default().into(),
            name: name.as_str().unwrap_or_default().into(),
            arguments: read_arguments(arguments),
            extra: Value::Null,
        }
    }
}

impl Usage {
    /// The sums of these fields of `counts`. `None` if the server does not count.
    pub fn read(counts: &Value, prompt: &[&str], completion: &[&str]) -> Option<Self> {
        let sum = |keys: &[&str]| {
            let each = keys.iter().filter_map(|key| counts[key].as_u64());
            each.map(|count| count.min(u32::MAX.into())).sum()
        };
        match sum(prompt) {
            0 => None,
            prompt_tokens => Some(Self { prompt_tokens, completion_tokens: sum(completion) }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn arguments_read_the_same_as_an_object_or_as_text(target in ".*", junk in ".*") {
            let object = json!({"target": target});
            let encoded_twice = json!(object.to_string()).to_string();
            for form in [object.clone(), object.to_string().into(), encoded_twice.into()] {
                prop_assert_eq!(&read_arguments(&form), &object);
            }
            let read = read_arguments(&junk.into());
            prop_assert!(read.is_object() || read.is_string());
        }
    }
}
