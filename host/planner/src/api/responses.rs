//! OpenAI's Responses API. The server is told to store nothing, so reasoning travels encrypted.

use serde_json::{Value, json};

use super::{Api, TOKENS_WITH_REASONING, items, joined, set_list, text_of, versioned};
use crate::prompt::{Message, Prompt, Tool};
use crate::reply::{Call, Reply, Usage};

const ENDPOINT: [&str; 1] = ["responses"];

pub(super) struct Responses;

fn input_items(message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, picture } => {
            let pictures = picture.iter().map(
                |picture| json!({"type": "input_image", "image_url": picture.data_url(), "detail": "auto"}),
            );
            let content: Vec<_> =
                pictures.chain([json!({"type": "input_text", "text": text})]).collect();
            vec![json!({"role": "user", "content": content})]
        }
        Message::Model { text, calls, reasoning } => {
            let mut written: Vec<Value> = items(reasoning).cloned().collect();
            if !text.is_empty() {
                written.push(json!({"role": "assistant", "content": text}));
            }
            written.extend(calls.iter().map(|call| {
                json!({
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": call.arguments.to_string(),
                })
            }));
            written
        }
        Message::Result { call, text } => {
            vec![json!({"type": "function_call_output", "call_id": call.id, "output": text})]
        }
    }
}

fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    // A strict tool would have to require every input.
    json!({
        "type": "function",
        "name": name,
        "description": description,
        "parameters": parameters,
        "strict": false,
    })
}

impl Api for Responses {
    fn path(&self, base: &[&str], _: &str) -> Vec<String> {
        joined(&versioned(base, &ENDPOINT, "v1"), &ENDPOINT)
    }

    fn models_path(&self, base: &[&str]) -> Vec<String> {
        joined(&versioned(base, &ENDPOINT, "v1"), &["models"])
    }

    fn request(&self, model: &str, prompt: &Prompt, max_tokens: Option<u32>) -> Value {
        let mut request = json!({
            "model": model,
            "input": prompt.messages.iter().flat_map(input_items).collect::<Vec<_>>(),
            "max_output_tokens": max_tokens.unwrap_or(TOKENS_WITH_REASONING),
            "store": false,
            "include": ["reasoning.encrypted_content"],
        });
        if let Some(system) = &prompt.system {
            request["instructions"] = system.as_str().into();
        }
        set_list(&mut request, "tools", prompt.tools.iter().map(tool));
        request
    }

    fn read(&self, answer: &Value) -> Option<Reply> {
        let output = answer["output"].as_array()?;
        if answer["status"] == "failed" {
            return None;
        }
        let of_type = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
        let calls = of_type("function_call")
            .map(|call| Call::read(&call["call_id"], &call["name"], &call["arguments"]));
        let is_cut_off = answer["incomplete_details"]["reason"] == "max_output_tokens";
        // Reasoning is refused without the item that it led to.
        let reasoning =
            if is_cut_off { Value::Null } else { of_type("reasoning").cloned().collect() };
        Some(Reply {
            text: text_of(of_type("message").flat_map(|message| items(&message["content"]))),
            calls: calls.collect(),
            reasoning,
            usage: Usage::read(&answer["usage"], &["input_tokens"], &["output_tokens"]),
            is_cut_off,
        })
    }
}
