//! A lab on a real nats-server, with the credentials that `thenar lab init` writes.

mod agents;
mod permissions;
mod refusals;
mod suites;
mod tasks;

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::program::{Program, eventually};
use crate::rig::{Process, free_port, tools};

pub struct Lab {
    pub broker: Process,
    pub port: u16,
    /// Its working folder has the lab's files in `lab/`.
    pub admin: Program,
}

pub struct Node {
    pub process: Process,
    pub program: Program,
    /// Its first line.
    pub said: String,
}

pub fn nats_server() -> Command {
    let mut command = Command::new(tools().join("bin/nats-server"));
    command.stderr(Stdio::null());
    command
}

pub fn listening_on(port: u16, command: &mut Command) -> Process {
    let process = Process(command.spawn().unwrap());
    eventually(|| TcpStream::connect(("127.0.0.1", port)).ok());
    process
}

/// With no default device, as a machine that only uses a lab has none.
pub fn front_end(lab: impl Into<String>) -> Program {
    let mut program = Program::new();
    program.environment.extend([("THENAR_LAB", lab.into()), ("ANDROID_SERIAL", String::new())]);
    program
}

impl Lab {
    /// It has the nodes `a` and `b`, the agents `one` and `two`, and the operator `admin`.
    pub fn start() -> Self {
        let port = free_port();
        let admin = front_end("lab/operator-admin.toml");
        admin.ok(&format!(
            "lab init lab --broker 127.0.0.1:{port} --node a --node b --agent one --agent two"
        ));
        let config = admin.folder.path().join("lab/nats.conf");
        Self { broker: listening_on(port, nats_server().arg("-c").arg(config)), port, admin }
    }

    pub fn file(&self, member: &str) -> PathBuf {
        self.admin.folder.path().join(format!("lab/{member}.toml"))
    }

    pub fn member(&self, member: &str) -> Program {
        front_end(self.file(member).to_string_lossy())
    }

    pub fn node(&self, name: &str, options: &str) -> Node {
        Node::start(self.member(&format!("node-{name}")), options)
    }

    pub fn node_with(&self, name: &str, config: &str, options: &str) -> Node {
        let program = self.member(&format!("node-{name}"));
        program.write("home/config.toml", config);
        Node::start(program, options)
    }

    /// The approval that a task waits for, once one does.
    pub fn approval(&self) -> Value {
        eventually(|| self.admin.json("approval list")["approvals"].get(0).cloned())
    }

    pub fn is_busy(&self, phone: &str) -> bool {
        let devices = self.admin.json("devices")["devices"].take();
        devices.as_array().unwrap().iter().any(|one| one["id"] == phone && one["busy"] == true)
    }
}

impl Node {
    pub fn start(program: Program, options: &str) -> Self {
        let mut command = program.command(&format!("lab node {options}"));
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut said = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut said).unwrap();
        assert!(said.contains("offers"), "{said}");
        Self { process, program, said }
    }

    /// A command on the node's own machine, outside the lab.
    pub fn local(&self, line: &str) -> String {
        self.program.ok(&format!("{line} --lab="))
    }
}

pub fn open_cart(program: &Program, device: &str) {
    program.ok(&format!("run app.open app=Shop from_start=true --device {device}"));
    program.ok(&format!("run ui.tap target=Cart --device {device}"));
}

/// For a task that was started. `refused` is for a command that started none.
#[track_caller]
pub fn fails(program: &Program, line: &str, code: &str, words: &str) {
    let error = program.json(line)["error"].take();
    assert!(error["code"] == code && error.to_string().contains(words), "{line}: {error}");
}

/// A command that goes on in the background. [`outcome`] gives its JSON.
pub fn begin(program: &Program, line: &str) -> Process {
    let mut command = program.command(&format!("{line} --json"));
    Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
}

pub fn outcome(mut process: Process) -> Value {
    serde_json::from_reader(process.0.stdout.take().unwrap()).unwrap()
}
