//! The thenar program: finding or starting its server, and asking it what waits.

use std::io::BufReader;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tauri::Url;

#[derive(Deserialize)]
pub struct Approval {
    pub id: String,
    pub summary: String,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply<T> {
    Failed { error: Failure },
    Done(T),
}

/// The package puts the program beside this one. Otherwise it is looked for on PATH.
fn program() -> PathBuf {
    let name = format!("thenar{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe().unwrap_or_default().with_file_name(&name);
    if beside.is_file() { beside } else { name.into() }
}

/// Starts a command, and gives its answer without waiting for its end.
fn start<T: DeserializeOwned>(words: &[&str]) -> Result<(Child, Result<T>)> {
    let mut command = Command::new(program());
    command.args(words).arg("--json").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().context("the program thenar cannot be run")?;
    let output = BufReader::new(child.stdout.as_mut().context("thenar has no output")?);
    let answer = match serde_json::Deserializer::from_reader(output).into_iter().next() {
        Some(Ok(Reply::Done(answer))) => Ok(answer),
        Some(Ok(Reply::Failed { error })) => Err(anyhow!(error.message)),
        Some(Err(_)) | None => Err(anyhow!("thenar gave no answer")),
    };
    Ok((child, answer))
}

pub fn waiting_approvals() -> Result<Vec<Approval>> {
    #[derive(Deserialize)]
    struct Listed {
        approvals: Vec<Approval>,
    }
    let (mut child, listed) = start::<Listed>(&["approval", "list"])?;
    child.wait()?;
    Ok(listed?.approvals)
}

#[derive(Default)]
pub struct Runtime {
    /// The server, if this app started it. It stops when its input closes, even if this app is killed.
    own_server: Option<Child>,
    link: Option<Url>,
}

impl Runtime {
    /// A link that signs a page in once. It starts a server if none is running.
    pub fn new_link(&mut self) -> Result<Url> {
        #[derive(Deserialize)]
        struct Opened {
            url: String,
            started: bool,
        }
        let mut words = vec!["open", "--no-browser", "--while-input-is-open"];
        // Whoever stopped the last server may be about to start it again on its port.
        if self.link.is_some() && !self.answers() {
            words.push("--port=0");
        }
        let (mut child, opened) = start::<Opened>(&words)?;
        if opened.as_ref().is_ok_and(|opened| opened.started) {
            self.stop_own_server();
            self.own_server = Some(child);
        } else {
            child.wait()?;
        }
        Ok(self.link.insert(opened?.url.parse()?).clone())
    }

    pub fn answers(&self) -> bool {
        let addresses = self.link.as_ref().and_then(|link| link.socket_addrs(|| None).ok());
        addresses.is_some_and(|addresses| TcpStream::connect(&*addresses).is_ok())
    }

    /// Waits while its running tasks end.
    pub fn stop_own_server(&mut self) {
        if let Some(mut server) = self.own_server.take() {
            // Waiting closes its input.
            let _ = server.wait();
        }
    }
}
