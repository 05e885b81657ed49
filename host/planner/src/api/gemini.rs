//! Gemini's `generateContent`.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Api, TOKENS_WITH_REASONING, add_turn, items, joined, text_of, versioned};
use crate::prompt::{Message, Prompt, Tool};
use crate::reply::{Call, Reply, Usage};

const MODELS: [&str; 1] = ["models"];
const SIGNATURE: &str = "thoughtSignature";

pub(super) struct Gemini;

fn with_field(mut object: Value, key: &str, value: &Value) -> Value {
    if !value.is_null() {
        object[key] = value.clone();
    }
    object
}

/// A call's id goes back only if the server made it, so it is kept in `extra`.
fn role_and_parts(message: &Message) -> (&'static str, Vec<Value>) {
    match message {
        Message::User { text, picture } => {
            let pictures = picture.iter().map(
                |picture| json!({"inlineData": {"mimeType": picture.media_type, "data": picture.base64}}),
            );
            ("user", pictures.chain([json!({"text": text})]).collect())
        }
        Message::Model { text, calls, reasoning } => {
            let mut parts = Vec::new();
            if !text.is_empty() {
                parts.push(with_field(json!({"text": text}), SIGNATURE, reasoning));
            }
            for Call { name, arguments, extra, .. } in calls {
                let call = with_field(json!({"name": name, "args": arguments}), "id", &extra["id"]);
                parts.push(with_field(json!({"functionCall": call}), SIGNATURE, &extra[SIGNATURE]));
            }
            ("model", parts)
        }
        Message::Result { call, text } => {
            let result = json!({"name": call.name, "response": {"output": text}});
            ("user", vec![json!({"functionResponse": with_field(result, "id", &call.extra["id"])})])
        }
    }
}

fn declaration(Tool { name, description, parameters }: &Tool) -> Value {
    json!({"name": name, "description": description, "parametersJsonSchema": parameters})
}

impl Api for Gemini {
    fn path(&self, base: &[&str], model: &str) -> Vec<String> {
        let mut path = self.models_path(base);
        path.push(format!("{}:generateContent", model.trim_start_matches("models/")));
        path
    }

    fn models_path(&self, base: &[&str]) -> Vec<String> {
        joined(&versioned(base, &MODELS, "v1beta"), &MODELS)
    }

    fn with_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.header("x-goog-api-key", key),
            None => request,
        }
    }

    fn request(&self, _: &str, prompt: &Prompt, max_tokens: Option<u32>) -> Value {
        let mut contents = Vec::new();
        for (role, parts) in prompt.messages.iter().map(role_and_parts) {
            add_turn(&mut contents, role, "parts", parts);
        }
        let mut request = json!({
            "contents": contents,
            "generationConfig": {"maxOutputTokens": max_tokens.unwrap_or(TOKENS_WITH_REASONING)},
        });
        if let Some(system) = &prompt.system {
            request["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        if !prompt.tools.is_empty() {
            let declarations: Vec<Value> = prompt.tools.iter().map(declaration).collect();
            request["tools"] = json!([{"functionDeclarations": declarations}]);
        }
        request
    }

    fn read(&self, answer: &Value) -> Option<Reply> {
        let candidate = answer["candidates"].get(0)?;
        // A reply that was all reasoning, or whose call was malformed, has no content.
        let (calls, others): (Vec<&Value>, Vec<&Value>) = items(&candidate["content"]["parts"])
            .partition(|part| part["functionCall"].is_object());
        let calls = calls.into_iter().map(|part| {
            let call = &part["functionCall"];
            Call {
                extra: json!({"id": call["id"], SIGNATURE: part[SIGNATURE]}),
                ..Call::read(&call["id"], &call["name"], &call["args"])
            }
        });
        let completion = ["candidatesTokenCount", "thoughtsTokenCount"];
        Some(Reply {
            reasoning: others.iter().find_map(|part| part.get(SIGNATURE)).cloned().into(),
            text: text_of(others.into_iter().filter(|part| part["thought"] != true)),
            calls: calls.collect(),
            usage: Usage::read(&answer["usageMetadata"], &["promptTokenCount"], &completion),
            is_cut_off: candidate["finishReason"] == "MAX_TOKENS",
        })
    }
}
