//! A scripted stand-in for an OpenAI-compatible server. It says nothing about how any model would
//! do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use crate::program::Program;

pub const KEY: &str = "key-that-must-not-show";

#[derive(Clone)]
pub enum Say {
    Message(Value),
    /// A status, header lines that end in CRLF, and a body.
    Raw(u16, &'static str, String),
    Nothing,
    HangUp,
}

/// Several calls at once, their arguments as they are given.
pub fn calls(all: &[(&str, Value)]) -> Say {
    let call = |(name, arguments): &(&str, Value)| json!({"type": "function", "function": {"name": name, "arguments": arguments}});
    Say::Message(
        json!({"role": "assistant", "content": null, "tool_calls": all.iter().map(call).collect::<Vec<_>>()}),
    )
}

/// One call, its arguments as a string.
pub fn call(name: &str, arguments: Value) -> Say {
    calls(&[(name, arguments.to_string().into())])
}

pub fn tap(target: &str) -> Say {
    call("ui_tap", json!({"target": target}))
}

pub fn text(content: &str) -> Say {
    Say::Message(json!({"role": "assistant", "content": content}))
}

pub struct Heard {
    pub head: String,
    pub body: Value,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    /// The last is said again and again.
    script: Vec<Say>,
    heard: Vec<Heard>,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) {
    let (mut reader, mut head) = (BufReader::new(stream.try_clone().unwrap()), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    let say = if head.starts_with("POST /v1/chat/completions") {
        let mut state = state.lock().unwrap();
        state.heard.push(Heard {
            head,
            body: serde_json::from_slice(&body).unwrap(),
            at: Instant::now(),
        });
        state.script[(state.heard.len() - 1).min(state.script.len() - 1)].clone()
    } else {
        Say::Raw(if head.contains(KEY) { 200 } else { 401 }, "", "{}".into())
    };
    let (status, headers, body) = match say {
        Say::Message(message) => {
            let usage = json!({"prompt_tokens": 1_000, "completion_tokens": 10});
            (200, "", json!({"choices": [{"message": message}], "usage": usage}).to_string())
        }
        Say::Raw(status, headers, body) => (status, headers, body),
        Say::Nothing => return drop(reader.read(&mut [0])),
        Say::HangUp => return,
    };
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    );
}

impl Model {
    pub fn start() -> Self {
        let (listener, state) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            state: state.clone(),
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(stream, &state));
            }
        });
        model
    }

    /// With a program that has it as the planner's model.
    pub fn with_program() -> (Self, Program) {
        let (model, mut program) = (Self::start(), Program::new());
        let settings = [
            ("THENAR_MODEL_BASE_URL", model.url.as_str()),
            ("THENAR_MODEL", "scripted"),
            ("THENAR_MODEL_API_KEY", KEY),
        ];
        program.environment.extend(settings.map(|(name, value)| (name, value.into())));
        (model, program)
    }

    pub fn will(&self, script: &[Say]) {
        *self.state.lock().unwrap() = State { script: script.into(), heard: Vec::new() };
    }

    pub fn heard(&self) -> Vec<Heard> {
        std::mem::take(&mut self.state.lock().unwrap().heard)
    }
}

impl Heard {
    pub fn last(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}
