//! The resident server: started once, it answers over JSON-RPC.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::text::shorten;
use thenar_core::{Error, Outcome, Result, Stream, code};
use thenar_screen::Hierarchy;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, interval, sleep};

use crate::shell::{QUICK, Shell, disconnected, read_all, within};
use crate::{jar, stock, sync};

const JAR_ON_PHONE: &str = "/data/local/tmp/u2.jar";
const MAIN_CLASS: &str = "com.wetest.uia2.Main";
const PORT: &str = "9008";
const POLL: Duration = Duration::from_millis(25);
const START_WITHIN: Duration = Duration::from_secs(10);
/// The server's default of 50 cuts deep web pages short.
const MAX_DEPTH: u32 = 500;

/// The code of an error from the server itself. It never leaves this crate.
pub(crate) const FAULT: &str = "RESIDENT_FAULT";

fn fault(why: impl std::fmt::Display) -> Error {
    Error::new(FAULT, format!("the resident server {why}"))
}

/// The server reads bodies as US-ASCII.
fn ascii_json(value: &Value) -> String {
    let mut text = String::new();
    for unit in value.to_string().encode_utf16() {
        let _ = if unit < 128 { text.write_char(char::from(unit as u8)) } else { write!(text, "\\u{unit:04x}") };
    }
    text
}

/// The body of an HTTP response that was read to its end.
fn body_of(response: &[u8]) -> Option<Vec<u8>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = head.parse(response).ok()? else { return None };
    let mut rest = &response[start..];
    if !head.headers.iter().any(|header| header.name.eq_ignore_ascii_case("transfer-encoding")) {
        return Some(rest.into());
    }
    let mut body = Vec::new();
    while let httparse::Status::Complete((start, size @ 1..)) = httparse::parse_chunk_size(rest).ok()? {
        let (chunk, after) = rest[start..].split_at_checked(size as usize)?;
        body.extend(chunk);
        rest = after.get(2..)?;
    }
    Some(body)
}

pub(crate) struct Resident {
    shell: Shell,
    /// Exists while a server that some thenar process started may be running.
    marker: PathBuf,
    /// The server lives as long as this stream. `None` if this process has started none.
    process: Option<Box<dyn Stream>>,
}

impl Resident {
    pub fn new(shell: Shell, marker: PathBuf) -> Self {
        Self { shell, marker, process: None }
    }

    pub fn marker(&self) -> &std::path::Path {
        &self.marker
    }

    pub fn is_ours(&self) -> bool {
        self.process.is_some()
    }

    /// Whether a thenar process has started a server and not stopped it.
    pub fn is_marked(&self) -> bool {
        self.marker.exists()
    }

    /// `None` if nothing listens.
    async fn http(&self, request: &str, body: &str) -> Result<Option<Vec<u8>>> {
        within(QUICK, "a request to the resident server", async {
            let Some(mut stream) = self.shell.0.open(&format!("tcp:{PORT}")).await? else { return Ok(None) };
            let head =
                "HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length:";
            let sent = stream.write_all(format!("{request} {head} {}\r\n\r\n{body}", body.len()).as_bytes()).await;
            sent.map_err(|cause| disconnected(cause).outcome(Outcome::Unknown))?;
            let body = body_of(&read_all(stream).await?);
            body.map(Some).ok_or_else(|| fault("stopped before it answered").outcome(Outcome::Unknown))
        })
        .await
    }

    pub async fn answers(&self) -> bool {
        matches!(self.http("GET /ping", "").await, Ok(Some(body)) if body.starts_with(b"pong"))
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let request = ascii_json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let body = self.http("POST /jsonrpc/0", &request).await?.ok_or_else(|| fault("is not running"))?;
        let unknown = |why: &dyn std::fmt::Display| fault(why).outcome(Outcome::Unknown);
        let mut reply: Value =
            serde_json::from_str(&String::from_utf8_lossy(&body)).map_err(|_| unknown(&"gave no JSON"))?;
        match reply.get("error").filter(|error| !error.is_null()) {
            None => Ok(reply.get_mut("result").map(Value::take).unwrap_or_default()),
            Some(error) if error.to_string().contains("INJECT_EVENTS") => Err(stock::injection_refused()),
            Some(error) if error.to_string().contains("already registered") => Err(stock::conflict()),
            Some(error) => Err(unknown(&format_args!(
                "failed in {method}: {}",
                shorten(error["message"].as_str().unwrap_or_default(), 200)
            ))),
        }
    }

    pub async fn dump(&self) -> Result<Hierarchy> {
        for _ in 0..5 {
            let xml = self.call("dumpWindowHierarchy", json!([false, MAX_DEPTH])).await?;
            if let Some(xml) = xml.as_str().filter(|xml| xml.contains("<node")) {
                return Hierarchy::parse(xml.as_bytes());
            }
            sleep(POLL * 4).await;
        }
        Err(fault("shows no window"))
    }

    /// Makes sure that a server answers. One that another tool started is shared.
    pub async fn start(&mut self, jar_file: &std::path::Path) -> Result<()> {
        // Another thenar process's server would end with that process, perhaps in the middle of a tap.
        if self.is_marked() {
            self.stop().await;
        }
        if self.answers().await {
            return Ok(());
        }
        if !self.shell.read(&["toybox", "sha256sum", JAR_ON_PHONE]).await?.contains(jar::SHA256) {
            let file = std::fs::read(jar_file).map_err(|cause| fault(format_args!("cannot be read: {cause}")))?;
            let jar = jar::extract("its file", &file)
                .map_err(|error| fault(format_args!("is damaged: {}", error.message)))?;
            sync::push(&self.shell, JAR_ON_PHONE, &jar).await?;
        }
        std::fs::write(&self.marker, "").map_err(|cause| Error::storage(self.marker.display(), cause))?;
        let mut process =
            self.shell.service(&format!("shell:CLASSPATH={JAR_ON_PHONE} app_process / {MAIN_CLASS} -p {PORT}")).await?;
        let (deadline, mut pace, mut said) = (Instant::now() + START_WITHIN, interval(POLL), Vec::new());
        while Instant::now() < deadline && said.len() < 1 << 20 {
            tokio::select! {
                read = process.read_buf(&mut said) => if !matches!(read, Ok(1..)) { break },
                _ = pace.tick() => if self.answers().await {
                    self.process = Some(process);
                    return Ok(());
                },
            }
        }
        let _ = std::fs::remove_file(&self.marker);
        match String::from_utf8_lossy(&said).trim() {
            said if said.contains("already registered") => Err(stock::conflict()),
            said => Err(fault(format_args!(
                "did not start: {}",
                shorten(said.lines().next().unwrap_or("it gave no reason"), 200)
            ))),
        }
    }

    /// Discards what the server has printed, so that it never blocks on a full pipe, and notices its end.
    pub fn drain(&mut self) {
        let mut printed = [0; 4096];
        while let Some(read) =
            self.process.as_mut().and_then(|process| futures::FutureExt::now_or_never(process.read(&mut printed)))
        {
            if !matches!(read, Ok(1..)) {
                self.process = None;
            }
        }
    }

    /// Stops a server that thenar started, and waits until it is gone.
    pub async fn stop(&mut self) {
        self.process = None;
        if !self.is_marked() {
            return;
        }
        // Its own /stop closes only its port, and the process keeps the phone's UiAutomation connection.
        let _ = self.http("GET /stop", "").await;
        let _ = self.shell.read(&["pkill", "-f", MAIN_CLASS]).await;
        let (deadline, mut pace) = (Instant::now() + Duration::from_secs(3), interval(POLL));
        while Instant::now() < deadline && self.answers().await {
            pace.tick().await;
        }
        let _ = std::fs::remove_file(&self.marker);
    }
}

/// Gives a fault of the server during input a code that callers know.
pub(crate) fn as_input_error(error: Error) -> Error {
    if error.is(FAULT) { Error { code: code::INPUT_REFUSED.into(), ..error } } else { error }
}
