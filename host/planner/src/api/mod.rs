//! The APIs of model servers. Each file only writes a request and reads a reply.
//!
//! The `genai` crate speaks these too, but it reads a reply of any size into memory, and the
//! operator could not take a field out of its requests.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use thenar_config::ModelApi;

use crate::prompt::{Message, Prompt, Tool};
use crate::reply::Reply;

/// The default limit where a reply is known to hold reasoning, and the server to allow this much.
const TOKENS_WITH_REASONING: u32 = 16_384;
/// Local servers refuse a limit that their context has no room for.
const TOKENS_ANYWHERE: u32 = 4_096;

pub(crate) trait Api: Sync {
    /// The segments of the path to post to, given those of the base URL.
    fn path(&self, base: &[&str], model: &str) -> Vec<String>;

    /// The same for the list of models.
    fn models_path(&self, base: &[&str]) -> Vec<String>;

    fn with_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    fn request(&self, model: &str, prompt: &Prompt, max_tokens: Option<u32>) -> Value;

    /// Changes a request that a server refused with these words, if that may help. Gives whether
    /// it did.
    fn correct(&self, _request: &mut Value, _refusal: &str) -> bool {
        false
    }

    /// `None` if it is not a reply of this API.
    fn read(&self, answer: &Value) -> Option<Reply>;
}

pub(crate) fn of(api: ModelApi) -> &'static dyn Api {
    match api {
        ModelApi::Chat => &chat::Chat,
        ModelApi::Responses => &responses::Responses,
        ModelApi::Anthropic => &anthropic::Anthropic,
        ModelApi::Gemini => &gemini::Gemini,
        ModelApi::Ollama => &ollama::Ollama,
    }
}

fn joined(base: &[&str], rest: &[&str]) -> Vec<String> {
    base.iter().chain(rest).map(|segment| segment.to_string()).collect()
}

/// The base without `endpoint`, which people paste too, and with `version` if it is a bare host.
fn versioned<'a>(base: &'a [&'a str], endpoint: &[&'a str], version: &'a str) -> Vec<&'a str> {
    match base.strip_suffix(endpoint).unwrap_or(base) {
        [] => vec![version],
        given => given.into(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of<'a>(parts: impl Iterator<Item = &'a Value>) -> String {
    parts.filter_map(|part| part["text"].as_str()).collect()
}

/// For the APIs in which roles alternate: parts join the last turn if that has the same role.
fn add_turn(turns: &mut Vec<Value>, role: &str, key: &str, parts: Vec<Value>) {
    if let Some(last) = turns.last_mut()
        && last["role"] == role
        && let Value::Array(earlier) = &mut last[key]
    {
        earlier.extend(parts);
    } else {
        turns.push(json!({"role": role, key: parts}));
    }
}

/// For the APIs in which the system message is the first of the list.
fn all_messages(prompt: &Prompt, write: fn(&Message) -> Value) -> Vec<Value> {
    let system = prompt.system.iter().map(|text| json!({"role": "system", "content": text}));
    system.chain(prompt.messages.iter().map(write)).collect()
}

/// As OpenAI's chat API and Ollama's have it.
fn function_tool(Tool { name, description, parameters }: &Tool) -> Value {
    json!({
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    })
}

fn set_list(request: &mut Value, key: &str, list: impl Iterator<Item = Value>) {
    let list: Vec<Value> = list.collect();
    if !list.is_empty() {
        request[key] = list.into();
    }
}
