//! `thenar serve`, and a client that can send any request to it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::program::Program;
use crate::rig::Process;

pub struct Server {
    pub process: Process,
    pub program: Program,
    /// `HOST:PORT`.
    pub address: String,
    pub agent: String,
    pub operator: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}", self.text()))
    }

    /// The status and the error's code.
    #[track_caller]
    pub fn refusal(&self) -> String {
        format!("{} {}", self.status, self.json()["error"]["code"].as_str().unwrap_or_default())
    }
}

impl Server {
    pub fn start(config: &str) -> Self {
        let program = Program::new();
        program.write("home/config.toml", config);
        Self::of(program)
    }

    pub fn of(program: Program) -> Self {
        let [agent, operator] = ["agent", "operator"]
            .map(|role| program.ok(&format!("token create --role {role}")).trim().to_owned());
        let (process, url) = program.listening("serve --port 0");
        Self { process, program, address: url.replace("http://", ""), agent, operator }
    }

    /// `headers` are lines that end in CRLF. HTTP/1.0 keeps answers from being chunked.
    pub fn send(&self, line: &str, headers: &str, body: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = if headers.contains("Content-Length") {
            String::new()
        } else {
            format!("Content-Length: {}\r\n", body.len())
        };
        stream
            .write_all(format!("{line} HTTP/1.0\r\n{headers}{length}\r\n{body}").as_bytes())
            .unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let body =
            bytes.split_off(bytes.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap().to_lowercase();
        Answer { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn with(&self, token: &str, line: &str, headers: &str, body: Value) -> Answer {
        let headers =
            format!("Host: {}\r\nAuthorization: Bearer {token}\r\n{headers}", self.address);
        self.send(line, &headers, &if body.is_null() { String::new() } else { body.to_string() })
    }

    pub fn ask(&self, token: &str, line: &str) -> Answer {
        self.with(token, line, "", Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.with(&self.agent, &format!("POST {path}"), "", body)
    }
}
