//! A chat completion, in the forms that servers really send.

use serde_json::{Map, Value};

#[derive(Debug, PartialEq)]
pub struct Call {
    /// Empty if the server gave none.
    pub id: String,
    pub name: String,
    /// An object, or else the text that was given in its place.
    pub arguments: Value,
    /// What some servers want back with the call, such as Gemini's signature of its reasoning.
    pub extra: Option<Value>,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

fn arguments(given: &Value) -> Value {
    match given {
        Value::Null => Map::new().into(),
        Value::Object(_) => given.clone(),
        Value::String(text) if text.trim().is_empty() => Map::new().into(),
        Value::String(text) => {
            serde_json::from_str(text).map_or_else(|_| given.clone(), |inner| arguments(&inner))
        }
        other => other.to_string().into(),
    }
}

impl Reply {
    pub(crate) fn read(body: &[u8]) -> Result<Self, String> {
        let whole: Value =
            serde_json::from_slice(body).map_err(|cause| format!("it is not JSON ({cause})"))?;
        let message = &whole["choices"][0]["message"];
        if !message.is_object() {
            let said = whole["error"]["message"].as_str().or(whole["error"].as_str());
            return Err(said.unwrap_or("it has no choices[0].message").into());
        }
        let text = match &message["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => {
                content.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned()
            }
        };
        let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| Call {
            id: call["id"].as_str().unwrap_or_default().into(),
            name: call["function"]["name"].as_str().unwrap_or_default().into(),
            arguments: arguments(&call["function"]["arguments"]),
            extra: call.get("extra_content").cloned(),
        });
        let count = |key| whole["usage"][key].as_u64().map(|count| count.min(u32::MAX.into()));
        let usage = match count("prompt_tokens") {
            None | Some(0) => None,
            Some(prompt_tokens) => {
                let completion_tokens = count("completion_tokens").unwrap_or(0);
                Some(Usage { prompt_tokens, completion_tokens })
            }
        };
        Ok(Self { text, calls: calls.collect(), usage })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(message: Value) -> Reply {
        Reply::read(json!({"choices": [{"message": message}]}).to_string().as_bytes()).unwrap()
    }

    #[test]
    fn content_may_be_parts_or_missing() {
        assert_eq!(
            read(json!({"content": [{"type": "text", "text": "a"}, {"text": "b"}]})).text,
            "ab"
        );
        assert_eq!(
            read(json!({"content": null, "tool_calls": null})),
            Reply { text: String::new(), calls: Vec::new(), usage: None }
        );
        assert_eq!(Reply::read(br#"{"error": {"message": "no credit"}}"#), Err("no credit".into()));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn arguments_read_the_same_as_an_object_or_as_text(target in ".*", junk in ".*") {
            let given = |arguments| {
                let message = json!({"tool_calls": [{"function": {"arguments": arguments}}]});
                read(message).calls.remove(0).arguments
            };
            let object = json!({"target": target});
            let encoded_twice = json!(object.to_string()).to_string();
            for form in [object.clone(), object.to_string().into(), encoded_twice.into()] {
                prop_assert_eq!(&given(form), &object);
            }
            let read = given(junk.into());
            prop_assert!(read.is_object() || read.is_string());
        }
    }
}
