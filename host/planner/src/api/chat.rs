//! OpenAI's chat completions, as the many servers that copy it speak it.

use serde_json::{Map, Value, json};

use super::{Api, TOKENS_ANYWHERE, all_messages, function_tool, items, joined, set_list, text_of};
use crate::prompt::{Message, Prompt};
use crate::reply::{Call, Reply, Usage};

const ENDPOINT: [&str; 2] = ["chat", "completions"];
/// DeepSeek's and OpenRouter's. Each refuses a history without its own.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning_details"];

pub(super) struct Chat;

fn tool_call(call: &Call) -> Value {
    let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
    let mut written = json!({"id": call.id, "type": "function", "function": function});
    if !call.extra.is_null() {
        written["extra_content"] = call.extra.clone();
    }
    written
}

fn message(message: &Message) -> Value {
    match message {
        Message::User { text, picture: None } => json!({"role": "user", "content": text}),
        Message::User { text, picture: Some(picture) } => json!({"role": "user", "content": [
            {"type": "image_url", "image_url": {"url": picture.data_url()}},
            {"type": "text", "text": text},
        ]}),
        Message::Model { text, calls, reasoning } => {
            let mut written = json!({"role": "assistant", "content": text});
            set_list(&mut written, "tool_calls", calls.iter().map(tool_call));
            for (key, value) in reasoning.as_object().into_iter().flatten() {
                written[key] = value.clone();
            }
            written
        }
        Message::Result { call, text } => {
            json!({"role": "tool", "tool_call_id": call.id, "content": text})
        }
    }
}

impl Api for Chat {
    fn path(&self, base: &[&str], _: &str) -> Vec<String> {
        joined(base.strip_suffix(&ENDPOINT).unwrap_or(base), &ENDPOINT)
    }

    fn models_path(&self, base: &[&str]) -> Vec<String> {
        joined(base.strip_suffix(&ENDPOINT).unwrap_or(base), &["models"])
    }

    fn request(&self, model: &str, prompt: &Prompt, max_tokens: Option<u32>) -> Value {
        let mut request = json!({
            "model": model,
            "messages": all_messages(prompt, message),
            "max_completion_tokens": max_tokens.unwrap_or(TOKENS_ANYWHERE),
        });
        set_list(&mut request, "tools", prompt.tools.iter().map(function_tool));
        request
    }

    /// No one request suits every server, and a proxy's address does not tell which it is.
    fn correct(&self, request: &mut Value, refusal: &str) -> bool {
        let Value::Object(fields) = request else { return false };
        // Mistral knows only the older name.
        if refusal.contains("max_completion_tokens")
            && let Some(limit) = fields.shift_remove("max_completion_tokens")
        {
            fields.insert("max_tokens".into(), limit);
            return true;
        }
        // Mistral takes no picture straight after a tool's result.
        if refusal.contains("after role 'tool'")
            && let Some(Value::Array(messages)) = fields.get_mut("messages")
            && let [.., result, last] = messages.as_slice()
            && result["role"] == "tool"
            && last["role"] == "user"
        {
            messages.insert(messages.len() - 1, json!({"role": "assistant", "content": "…"}));
            return true;
        }
        // OpenAI's newer models take tools here only without reasoning.
        if refusal.contains("reasoning_effort") && !fields.contains_key("reasoning_effort") {
            fields.insert("reasoning_effort".into(), "none".into());
            return true;
        }
        false
    }

    fn read(&self, answer: &Value) -> Option<Reply> {
        let choice = &answer["choices"][0];
        let message = &choice["message"];
        let fields = message.as_object()?;
        let text = match &message["content"] {
            Value::Array(parts) => text_of(parts.iter()),
            content => content.as_str().or(message["refusal"].as_str()).unwrap_or_default().into(),
        };
        let calls = items(&message["tool_calls"]).map(|call| Call {
            extra: call["extra_content"].clone(),
            ..Call::read(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
        });
        let mut reasoning: Map<String, Value> = fields.clone();
        reasoning.retain(|key, value| REASONING_FIELDS.contains(&key.as_str()) && !value.is_null());
        Some(Reply {
            text,
            calls: calls.collect(),
            reasoning: reasoning.into(),
            usage: Usage::read(&answer["usage"], &["prompt_tokens"], &["completion_tokens"]),
            is_cut_off: choice["finish_reason"] == "length",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_may_be_parts_or_missing() {
        let read = |message| Chat.read(&json!({"choices": [{"message": message}]})).unwrap();
        let parts = json!({"content": [{"type": "text", "text": "a"}, {"text": "b"}]});
        assert_eq!(read(parts).text, "ab");
        assert_eq!(
            read(json!({"content": null, "tool_calls": null, "reasoning_content": null})),
            Reply { reasoning: json!({}), ..Reply::default() }
        );
    }
}
