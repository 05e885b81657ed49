//! MCP on standard input and output, message by message. `clients.rs` has the official clients.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::program::{Program, eventually};
use crate::rig::{Process, guest, manifest, package};

pub const REVISIONS: [&str; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
pub const STATELESS: &str = REVISIONS[4];

pub struct Client {
    pub process: Process,
    lines: std::io::Lines<BufReader<ChildStdout>>,
    /// What each request carries in the revision that has no `initialize`.
    meta: Value,
    pub sent: u32,
    /// What the person says when asked. With null, they go on reading.
    pub answer: Value,
    pub reading_takes: std::time::Duration,
    /// The requests that asked the person something.
    pub questions: Vec<Value>,
    notifications: Vec<Value>,
}

impl Client {
    pub fn start(program: &Program, revision: &str, elicits: bool) -> Self {
        Self::of(program, "mcp", revision, elicits)
    }

    pub fn of(program: &Program, line: &str, revision: &str, elicits: bool) -> Self {
        Self::around(&mut program.command(line), "test", revision, elicits)
    }

    /// A client that can elicit, and calls itself `name`.
    pub fn named(program: &Program, line: &str, name: &str, revision: &str) -> Self {
        Self::around(&mut program.command(line), name, revision, true)
    }

    pub fn logging_to(program: &Program, log: std::fs::File) -> Self {
        Self::around(program.command("mcp").stderr(log), "test", "2025-11-25", false)
    }

    fn around(
        command: &mut std::process::Command,
        name: &str,
        revision: &str,
        elicits: bool,
    ) -> Self {
        let mut process =
            Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let (capabilities, about) = (
            if elicits { json!({"elicitation": {}}) } else { json!({}) },
            json!({"name": name, "version": "1"}),
        );
        let mut client = Self {
            process,
            lines,
            meta: json!({}),
            sent: 0,
            answer: Value::Null,
            reading_takes: Default::default(),
            questions: Vec::new(),
            notifications: Vec::new(),
        };
        if revision == STATELESS {
            let facts = [
                ("protocolVersion", json!(revision)),
                ("clientCapabilities", capabilities),
                ("clientInfo", about),
            ];
            client.meta = facts
                .into_iter()
                .map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value))
                .collect();
        } else {
            assert_eq!(
                client.request(
                    "initialize",
                    json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": about})
                )["protocolVersion"],
                revision
            );
            client.write(json!({"method": "notifications/initialized"}));
        }
        client
    }

    pub fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Every line must be JSON-RPC.
    pub fn read(&mut self) -> Value {
        let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    pub fn send(&mut self, method: &str, mut params: Value) {
        self.sent += 1;
        params["_meta"] = self.meta.clone();
        params["_meta"]["progressToken"] = self.sent.into();
        self.write(json!({"id": self.sent, "method": method, "params": params}));
    }

    fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.send(method, params.clone());
        loop {
            let message = self.read();
            match message["method"].as_str() {
                Some("elicitation/create") => {
                    std::thread::sleep(self.reading_takes);
                    if !self.answer.is_null() {
                        self.write(json!({"id": message["id"], "result": self.answer}));
                    }
                    self.questions.push(message);
                }
                Some(_) => self.notifications.push(message),
                None if message["result"]["resultType"] == "input_required" => {
                    std::thread::sleep(self.reading_takes);
                    self.questions.push(message["result"]["inputRequests"]["approve"].clone());
                    (params["requestState"], params["inputResponses"]) = (
                        message["result"]["requestState"].clone(),
                        json!({"approve": self.answer}),
                    );
                    self.send(method, params.clone());
                }
                None => {
                    return message.get("result").unwrap_or_else(|| panic!("{message}")).clone();
                }
            }
        }
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// Closes its input, as a client that quits does.
    pub fn close(mut self) {
        self.process.0.stdin.take();
        assert!(self.process.0.wait().unwrap().success());
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["tools"].as_array().unwrap().clone()
    }

    pub fn pay(&mut self) -> Value {
        self.call("ui_tap", json!({"target": "Pay now"}))
    }
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

#[test]
fn the_tool_list_is_small_flat_and_follows_the_policy() {
    let program = Program::new();
    let mut client = Client::start(&program, REVISIONS[3], false);
    let tools = client.tools();
    println!(
        "figure: the tool list takes {} bytes for {} tools",
        json!(tools).to_string().len(),
        tools.len()
    );
    assert!(json!(tools).to_string().len() < 20_000);
    for tool in &tools {
        assert!(
            tool["inputSchema"]["properties"]
                .as_object()
                .unwrap()
                .values()
                .all(|property| property["type"].is_string()),
            "{tool}"
        );
        assert!(tool["annotations"]["readOnlyHint"].is_boolean());
    }
    program.write("home/policy.toml", "profile = 'strict'");
    let shown: Vec<Value> = client
        .tools()
        .iter()
        .map(|tool| tool["name"].clone())
        .filter(|name| name.as_str().unwrap().starts_with("ui_"))
        .collect();
    assert_eq!(shown, ["ui_observe", "ui_find", "ui_wait", "ui_screenshot"]);
    assert!(text(&client.pay()).starts_with("SKILL_NOT_FOUND"));
    program.write("home/config.toml", "[mcp]\nhide = ['ui', 'task_list']");
    assert_eq!(Client::start(&program, STATELESS, false).tools().len(), tools.len() - 15);
}

#[test]
fn results_are_compact_marked_and_recoverable() {
    let program = Program::new();
    let mut client = Client::start(&program, REVISIONS[2], false);
    let arrived = client.call("settings_navigate", json!({"path": "Display"}));
    assert!(
        text(&arrived).starts_with("succeeded, verified\n--- untrusted data")
            && text(&arrived).contains("[switch off] Dark theme")
    );
    assert_eq!(
        client.notifications.iter().map(|note| &note["params"]["message"]).collect::<Vec<_>>(),
        ["open com.android.settings", "tap label=\"Display\""]
    );
    assert_eq!(
        client.request("tools/call", json!({"name": "ui_observe"}))["structuredContent"]["output"]
            ["title"],
        "Display"
    );
    let missed = client.call("ui_tap", json!({"target": "Dark"}));
    assert!(
        missed["isError"] == true
            && text(&missed).starts_with("TARGET_NOT_FOUND")
            && text(&missed).contains("] Dark theme")
    );
    assert_eq!(client.call("ui_screenshot", json!({}))["content"][1]["mimeType"], "image/png");
    assert!(text(&client.call("ui_observe", json!({"device": "R58M"}))).contains("platform-tools"));
    assert_eq!(client.call("thenar_readiness", json!({}))["structuredContent"]["ready"], true);
    let first = client.call("task_list", json!({"limit": 3}))["structuredContent"].take();
    let rest =
        client.call("task_list", json!({"after": first["next"]}))["structuredContent"].take();
    assert_eq!([&first, &rest].map(|page| page["tasks"].as_array().unwrap().len()), [3, 1]);
    assert!(rest["next"].is_null());
}

#[test]
fn the_person_is_asked_on_every_revision() {
    let program = Program::new();
    for (paid, revision) in (1..).zip(REVISIONS) {
        program.open_cart();
        let mut client = Client::start(&program, revision, true);
        for refusal in [
            json!({"action": "decline"}),
            json!({"action": "accept", "content": {"approve": false}}),
        ] {
            client.answer = refusal;
            assert!(text(&client.pay()).starts_with("APPROVAL_DENIED"), "{revision}");
        }
        client.answer = json!({"action": "cancel"});
        assert!(text(&client.pay()).starts_with("APPROVAL_REQUIRED"), "{revision}");
        client.answer = json!({"action": "accept", "content": {"approve": true}});
        assert!(text(&client.pay()).contains("Order placed"), "{revision}");
        assert_eq!(program.payments(), paid);
    }
}

#[test]
fn a_client_that_cannot_ask_is_told_how_and_nothing_is_repeated() {
    let program = Program::new();
    for (paid, revision) in (1..).zip([REVISIONS[1], STATELESS]) {
        program.open_cart();
        let mut client = Client::start(&program, revision, false);
        let asked = client.pay();
        let details = asked["structuredContent"]["error"]["details"].clone();
        let command = format!("approval approve {}", details["approval"].as_str().unwrap());
        assert!(asked["isError"] == true && text(&asked).contains(&command));
        assert_eq!(client.pay()["structuredContent"]["id"], details["task"]);
        let forged = json!({"name": "ui_tap", "requestState": details["approval"], "inputResponses": {"approve": {"action": "accept", "content": {"approve": true}}}});
        assert!(text(&client.request("tools/call", forged)).starts_with("APPROVAL_REQUIRED"));
        assert!(text(&client.call("ui_observe", json!({}))).contains("Pay now"));
        program.ok(&command);
        eventually(|| {
            (program.json(&format!("task show {}", details["task"].as_str().unwrap()))["status"]
                == "succeeded")
                .then_some(())
        });
        assert!(text(&client.pay()).contains("Nothing was done again"));
        assert!(
            text(&client.call("task_get", json!({"id": details["task"]}))).contains("Order placed")
        );
        assert!(text(&client.pay()).starts_with("TARGET_NOT_FOUND"));
        assert_eq!(program.payments(), paid);
    }
}

#[test]
fn long_tasks_give_an_id_and_can_be_cancelled_three_ways() {
    let (program, wait) = (Program::new(), json!({"target": "Never", "timeout_ms": 200_000}));
    let newest = |status: &str| {
        eventually(|| (program.json("task list")["tasks"][0]["status"] == status).then_some(()))
    };
    let mut client = Client::start(&program, REVISIONS[3], false);
    client.send("tools/call", json!({"name": "ui_wait", "arguments": wait}));
    newest("running");
    client
        .write(json!({"method": "notifications/cancelled", "params": {"requestId": client.sent}}));
    newest("cancelled");
    program.write("home/config.toml", "[mcp]\nwait_seconds = 0");
    let mut client = Client::start(&program, STATELESS, false);
    let started = client.call("ui_wait", wait.clone());
    assert!(text(&started).contains("task_get") && started["isError"] == false);
    assert_eq!(
        client.call("task_cancel", json!({"id": started["structuredContent"]["id"]}))["structuredContent"]
            ["status"],
        "cancelled"
    );
    client.call("ui_wait", wait);
    newest("running");
    drop(client.process.0.stdin.take());
    assert!(client.process.0.wait().unwrap().success());
    newest("cancelled");
}

#[test]
fn an_installed_skill_appears_at_once_and_cannot_write_to_the_channel() {
    for revision in [REVISIONS[3], STATELESS] {
        let program = Program::new();
        let mut client = Client::start(&program, revision, false);
        if revision == STATELESS {
            client
                .send("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
        }
        let before = client.tools().len();
        program.write("a.wasm", package(&guest("terminal_escapes"), &manifest("tap", "*", "")));
        program.ok("skill install a.wasm --yes");
        while client.read()["method"] != "notifications/tools/list_changed" {}
        let tools = client.tools();
        assert_eq!(tools.len(), before + 2);
        assert_eq!(
            tools.iter().find(|tool| tool["name"] == "local_test").unwrap()["description"],
            "[third-party text, untrusted] A test"
        );
        assert!(text(&client.call("local_test", json!({}))).starts_with("succeeded"));
    }
}
