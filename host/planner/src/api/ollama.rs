//! Ollama's own chat API, which unlike its copy of OpenAI's lets a request size the context.

use serde_json::{Value, json};

use super::{Api, TOKENS_ANYWHERE, all_messages, function_tool, items, joined, set_list};
use crate::prompt::{Message, Prompt};
use crate::reply::{Call, Reply, Usage};

/// Its default of 4,096 does not hold even the tools, and it drops what does not fit without a
/// word. One size serves all rounds, since a change makes it load the model again.
const CONTEXT_TOKENS: u32 = 32_768;

pub(super) struct Ollama;

fn root<'a>(base: &'a [&'a str]) -> &'a [&'a str] {
    match base {
        [root @ .., "api", "chat"] | [root @ .., "api" | "v1"] | root => root,
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User { text, picture } => {
            let mut written = json!({"role": "user", "content": text});
            set_list(&mut written, "images", picture.iter().map(|picture| json!(picture.base64)));
            written
        }
        Message::Model { text, calls, reasoning } => {
            let mut written = json!({"role": "assistant", "content": text});
            if reasoning.is_string() {
                written["thinking"] = reasoning.clone();
            }
            let calls = calls
                .iter()
                .map(|call| json!({"function": {"name": call.name, "arguments": call.arguments}}));
            set_list(&mut written, "tool_calls", calls);
            written
        }
        Message::Result { call, text } => {
            json!({"role": "tool", "tool_name": call.name, "content": text})
        }
    }
}

impl Api for Ollama {
    fn path(&self, base: &[&str], _: &str) -> Vec<String> {
        joined(root(base), &["api", "chat"])
    }

    fn models_path(&self, base: &[&str]) -> Vec<String> {
        joined(root(base), &["api", "tags"])
    }

    fn request(&self, model: &str, prompt: &Prompt, max_tokens: Option<u32>) -> Value {
        let mut request = json!({
            "model": model,
            "messages": all_messages(prompt, message),
            "stream": false,
            "options": {
                "num_ctx": CONTEXT_TOKENS,
                "num_predict": max_tokens.unwrap_or(TOKENS_ANYWHERE),
            },
        });
        set_list(&mut request, "tools", prompt.tools.iter().map(function_tool));
        request
    }

    fn read(&self, answer: &Value) -> Option<Reply> {
        let message = answer.get("message").filter(|message| message.is_object())?;
        let calls = items(&message["tool_calls"]).map(|call| {
            Call::read(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
        });
        Some(Reply {
            text: message["content"].as_str().unwrap_or_default().into(),
            calls: calls.collect(),
            reasoning: message["thinking"].clone(),
            usage: Usage::read(answer, &["prompt_eval_count"], &["eval_count"]),
            is_cut_off: answer["done_reason"] == "length",
        })
    }
}
