//! The resident server: started once, it answers over JSON-RPC.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::{Method, Request, header};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use thenar_core::text::shorten;
use thenar_core::{Error, Outcome, Result, Stream, code};
use thenar_device::{Abilities, Input, Privacy};
use thenar_screen::Hierarchy;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, interval, sleep};
use tracing::Instrument;

use crate::driver::{Driver, LONG_PRESS_MS, key_code};
use crate::shell::{MAX_OUTPUT, QUICK, Shell, disconnected, within};
use crate::text::is_typable;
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
        if unit < 128 {
            text.push(char::from(unit as u8));
        } else {
            let _ = write!(text, "\\u{unit:04x}");
        }
    }
    text
}

pub(crate) const ABILITIES: Abilities = Abilities {
    name: "resident",
    reads_all_windows: true,
    reads_moving_screens: true,
    types_any_text: true,
    checks_target: false,
    keeps_accessibility_services: false,
};

/// One request on a connection of its own. Gives the answer's body.
async fn exchange(stream: Box<dyn Stream>, request: Request<Full<Bytes>>) -> Result<Bytes> {
    let failed = |cause: &(dyn std::error::Error + 'static)| {
        let mut causes = std::iter::successors(cause.source(), |cause| cause.source());
        let lost = causes.find_map(|cause| cause.downcast_ref::<std::io::Error>());
        let error = match lost {
            Some(lost) if lost.kind() != std::io::ErrorKind::UnexpectedEof => disconnected(lost),
            _ => fault("stopped before it answered"),
        };
        error.outcome(Outcome::Unknown)
    };
    let mut client = hyper::client::conn::http1::Builder::new();
    let connected = client.title_case_headers(true).handshake(TokioIo::new(stream)).await;
    let (mut sender, connection) = connected.map_err(|cause| failed(&cause))?;
    let answer = async move {
        let response = sender.send_request(request).await.map_err(|cause| failed(&cause))?;
        let body = Limited::new(response.into_body(), MAX_OUTPUT as usize).collect().await;
        Ok(body.map_err(|cause| failed(&*cause))?.to_bytes())
    };
    // A failure of the connection reaches the answer too.
    tokio::join!(answer, connection).0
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

    pub fn is_ours(&self) -> bool {
        self.process.is_some()
    }

    /// Whether a thenar process has started a server and not stopped it.
    pub fn is_marked(&self) -> bool {
        self.marker.exists()
    }

    /// `None` if nothing listens.
    async fn http(&self, method: Method, path: &str, body: String) -> Result<Option<Bytes>> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::HOST, "localhost")
            .header(header::CONNECTION, "close")
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::CONTENT_LENGTH, body.len())
            .body(Full::from(body))
            .map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?;
        within(QUICK, "a request to the resident server", async {
            let Some(stream) = self.shell.0.open(&format!("tcp:{PORT}")).await? else {
                return Ok(None);
            };
            exchange(stream, request).await.map(Some)
        })
        .await
    }

    async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        let span = tracing::debug_span!("command", line = %format_args!("resident GET {path}"));
        self.http(Method::GET, path, String::new()).instrument(span).await
    }

    pub async fn answers(&self) -> bool {
        matches!(self.get("/ping").await, Ok(Some(body)) if body.starts_with(b"pong"))
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let span = tracing::debug_span!(
            "command",
            line = %format_args!("resident {method} {}", loggable(&params))
        );
        let request =
            ascii_json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let body = self.http(Method::POST, "/jsonrpc/0", request).instrument(span).await?;
        let body = body.ok_or_else(|| fault("is not running"))?;
        let unknown = |why: &dyn std::fmt::Display| fault(why).outcome(Outcome::Unknown);
        let mut reply: Value = serde_json::from_str(&String::from_utf8_lossy(&body))
            .map_err(|_| unknown(&"gave no JSON"))?;
        match reply.get("error").filter(|error| !error.is_null()) {
            None => Ok(reply.get_mut("result").map(Value::take).unwrap_or_default()),
            Some(error) if error.to_string().contains("INJECT_EVENTS") => {
                Err(stock::injection_refused())
            }
            Some(error) if error.to_string().contains("already registered") => {
                Err(stock::conflict())
            }
            Some(error) => Err(unknown(&format_args!(
                "failed in {method}: {}",
                shorten(error["message"].as_str().unwrap_or_default(), 200)
            ))),
        }
    }

    /// Makes sure that a server answers. One that another tool started is shared.
    pub async fn start(&mut self, jar_file: &std::path::Path) -> Result<()> {
        // Another thenar process's server would end with that process, perhaps in the middle of a
        // tap.
        if self.is_marked() {
            self.stop().await;
        }
        if self.answers().await {
            return Ok(());
        }
        if !self.shell.read(&["toybox", "sha256sum", JAR_ON_PHONE]).await?.contains(jar::SHA256) {
            let file = std::fs::read(jar_file)
                .map_err(|cause| fault(format_args!("cannot be read: {cause}")))?;
            let jar = jar::extract("its file", &file)
                .map_err(|error| fault(format_args!("is damaged: {}", error.message)))?;
            sync::push(&self.shell, JAR_ON_PHONE, &jar, sync::WRITABLE).await?;
        }
        std::fs::write(&self.marker, "")
            .map_err(|cause| Error::storage(self.marker.display(), cause))?;
        let mut process = self
            .shell
            .service(&format!(
                "shell:CLASSPATH={JAR_ON_PHONE} app_process / {MAIN_CLASS} -p {PORT}"
            ))
            .await?;
        let deadline = Instant::now() + START_WITHIN;
        let mut pace = interval(POLL);
        let mut said = Vec::new();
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

    /// Discards what the server has printed, so that it never blocks on a full pipe, and notices
    /// its end.
    pub fn drain(&mut self) {
        let mut printed = [0; 4096];
        while let Some(read) = self
            .process
            .as_mut()
            .and_then(|process| futures::FutureExt::now_or_never(process.read(&mut printed)))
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
        // Its own /stop closes only its port, and the process keeps the phone's UiAutomation
        // connection.
        let _ = self.get("/stop").await;
        let _ = self.shell.read(&["pkill", "-f", MAIN_CLASS]).await;
        let deadline = Instant::now() + Duration::from_secs(3);
        let mut pace = interval(POLL);
        while Instant::now() < deadline && self.answers().await {
            pace.tick().await;
        }
        let _ = std::fs::remove_file(&self.marker);
    }
}

#[async_trait]
impl Driver for Resident {
    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    async fn dump(&self) -> Result<Option<Hierarchy>> {
        for _ in 0..5 {
            let xml = self.call("dumpWindowHierarchy", json!([false, MAX_DEPTH])).await?;
            if let Some(xml) = xml.as_str().filter(|xml| xml.contains("<node")) {
                return Hierarchy::parse(xml.as_bytes()).map(Some);
            }
            sleep(POLL * 4).await;
        }
        Err(fault("shows no window"))
    }

    /// It touches only the main display, and it logs what it types.
    fn can_send(&self, input: &Input, display: u32) -> bool {
        let typing = match input {
            Input::Text(typing) => typing,
            Input::Tap(_) | Input::LongPress(_) | Input::Swipe { .. } | Input::Key(_) => {
                return display == 0;
            }
            Input::MultiTap { .. }
            | Input::Drag { .. }
            | Input::Pinch(_)
            | Input::SetSlider { .. }
            | Input::MoveToEnd => return false,
        };
        let may_be_logged = match typing.privacy {
            Privacy::Open => true,
            // There is no other way to type it.
            Privacy::Private => !is_typable(&typing.text),
            Privacy::Secret => false,
        };
        display == 0 && typing.at_once && typing.has_free_centre && may_be_logged
    }

    async fn send(&self, input: &Input, _: u32) -> Result<()> {
        let focused = json!({
            "mask": 0x20000,
            "focused": true,
            "childOrSibling": [],
            "childOrSiblingSelector": [],
        });
        let (method, params) = match input {
            Input::Tap(point) => ("click", json!([point.x, point.y])),
            Input::LongPress(point) => ("click", json!([point.x, point.y, LONG_PRESS_MS])),
            Input::Swipe { from, to, ms } => ("swipe", json!([from.x, from.y, to.x, to.y, ms / 5])),
            Input::Key(key) => ("pressKeyCode", json!([key_code(*key)])),
            Input::Text(typing) => ("setText", json!([focused, typing.text])),
            Input::MultiTap { .. }
            | Input::Drag { .. }
            | Input::Pinch(_)
            | Input::SetSlider { .. }
            | Input::MoveToEnd => return Err(fault("has no way to send that")),
        };
        if self.call(method, params).await? == false {
            return Err(stock::input_not_taken());
        }
        Ok(())
    }
}

/// The parameters with each text as its length.
fn loggable(params: &Value) -> Value {
    let mut shown = params.clone();
    thenar_core::text::map_strings(&mut shown, &crate::shell::as_length);
    shown
}

/// Gives a fault of the server during input a code that callers know.
pub(crate) fn as_input_error(error: Error) -> Error {
    if error.is(FAULT) { Error { code: code::INPUT_REFUSED.into(), ..error } } else { error }
}
