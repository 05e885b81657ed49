//! Anthropic's Messages API, with its prompt cache.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Api, TOKENS_WITH_REASONING, add_turn, items, joined, set_list, text_of, versioned};
use crate::prompt::{Message, Prompt, Tool};
use crate::reply::{Call, Reply, Usage};

const ENDPOINT: [&str; 1] = ["messages"];

pub(super) struct Anthropic;

fn role_and_blocks(message: &Message) -> (&'static str, Vec<Value>) {
    match message {
        Message::User { text, picture } => {
            let pictures = picture.iter().map(|picture| {
                json!({"type": "image", "source": {
                    "type": "base64",
                    "media_type": picture.media_type,
                    "data": picture.base64,
                }})
            });
            ("user", pictures.chain([json!({"type": "text", "text": text})]).collect())
        }
        Message::Model { text, calls, reasoning } => {
            let mut blocks: Vec<Value> = items(reasoning).cloned().collect();
            if !text.is_empty() {
                blocks.push(json!({"type": "text", "text": text}));
            }
            blocks.extend(calls.iter().map(
                |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}),
            ));
            ("assistant", blocks)
        }
        Message::Result { call, text } => {
            ("user", vec![json!({"type": "tool_result", "tool_use_id": call.id, "content": text})])
        }
    }
}

fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    json!({"name": name, "description": description, "input_schema": parameters})
}

impl Api for Anthropic {
    fn path(&self, base: &[&str], _: &str) -> Vec<String> {
        joined(&versioned(base, &ENDPOINT, "v1"), &ENDPOINT)
    }

    fn models_path(&self, base: &[&str]) -> Vec<String> {
        joined(&versioned(base, &ENDPOINT, "v1"), &["models"])
    }

    fn with_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", "2023-06-01");
        match key {
            Some(key) => request.header("x-api-key", key),
            None => request,
        }
    }

    fn request(&self, model: &str, prompt: &Prompt, max_tokens: Option<u32>) -> Value {
        let mut messages = Vec::new();
        for (role, blocks) in prompt.messages.iter().map(role_and_blocks) {
            add_turn(&mut messages, role, "content", blocks);
        }
        let mut request = json!({
            "model": model,
            "max_tokens": max_tokens.unwrap_or(TOKENS_WITH_REASONING),
            "messages": messages,
        });
        // The tools are the same for every goal, and the system message for every round. Later
        // messages are shortened as they age, so caching them would cost more than it saves.
        let cached = json!({"type": "ephemeral"});
        let mut tools: Vec<Value> = prompt.tools.iter().map(tool).collect();
        if let Some(last) = tools.last_mut() {
            last["cache_control"] = cached.clone();
        }
        set_list(&mut request, "tools", tools.into_iter());
        if let Some(system) = &prompt.system {
            request["system"] = json!([{"type": "text", "text": system, "cache_control": cached}]);
        }
        request
    }

    fn read(&self, answer: &Value) -> Option<Reply> {
        let blocks = answer["content"].as_array()?;
        let calls = blocks
            .iter()
            .filter(|block| block["type"] == "tool_use")
            .map(|call| Call::read(&call["id"], &call["name"], &call["input"]));
        let is_cut_off = answer["stop_reason"] == "max_tokens";
        // Thinking that was cut off has no signature, and would be refused.
        let is_reasoning = |block: &&Value| {
            !is_cut_off && (block["type"] == "thinking" || block["type"] == "redacted_thinking")
        };
        let prompt = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        Some(Reply {
            text: text_of(blocks.iter()),
            calls: calls.collect(),
            reasoning: blocks.iter().filter(is_reasoning).cloned().collect(),
            usage: Usage::read(&answer["usage"], &prompt, &["output_tokens"]),
            is_cut_off,
        })
    }
}
