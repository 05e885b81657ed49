//! Serves a skill's code that runs in its author's own interpreter, for tests and debuggers. That
//! code is in no sandbox, but its calls take the same way to the gate as a component's.
//!
//! Each message is one line of JSON. The host sends `{"name", "input"}`. The guest sends any number
//! of `{"Call": {"interface", "function", "arguments"}}`, and then its result. A result, and the
//! reply to a call, is `{"Ok": value}` or `{"Err": failure}`, with the names that the WIT has in
//! snake case.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::{Value, from_value, json, to_value};
use thenar_core::{Error, GuestLimits, Host, Result, code};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::bindings::thenar::skill as wit;
use crate::guest::{Guest, MAX_CALL_BYTES};
use crate::limits;

#[derive(Deserialize)]
enum Message {
    Call { interface: String, function: String, arguments: Vec<Value> },
    Ok(String),
    Err(wit::types::Failure),
}

macro_rules! functions {
    ($($interface:ident: $($function:ident($($argument:ident),*)),+;)+) => {
        async fn dispatch(
            guest: &mut Guest,
            name: (&str, &str),
            arguments: Vec<Value>,
        ) -> serde_json::Result<Value> {
            let mut given = arguments.into_iter();
            match name {
                $($((stringify!($interface), stringify!($function)) => {
                    $(let $argument = from_value(given.next().unwrap_or_default())?;)*
                    to_value(wit::$interface::Host::$function(guest, $($argument),*).await)
                })+)+
                _ => Err(serde_json::Error::custom("there is no such function")),
            }
        }
    };
}

functions! {
    bundle: capture_bundle(app);
    call: call_skill(name, input);
    clipboard: read_clipboard();
    gesture: set_slider(target, percent), drag(target, to), pinch(target, scale),
        multi_tap(target, count), swipe_between(from_x, from_y, to_x, to_y, duration_ms);
    history: payments();
    info: device_info();
    inspect: list_apps(filter, kind, limit), inspect_app(app);
    install: install_app(apk);
    keys: press_key(key);
    launch: open_app(app, from_start), open_settings(panel);
    lifecycle: stop_app(app), clear_data(app), uninstall_app(app);
    logs: capture_logs(app, level, lines);
    media: add_media(file, restore);
    metrics: measure();
    notifications: list_notifications(app, limit), open_notification(id);
    observe: look(), look_with(since, with_bounds, skip), find(target),
        wait_until(condition, timeout_ms);
    point: tap_point(x, y, picture);
    recording: start_recording(video, audio, seconds), stop_recording(id), list_recordings();
    screenshot: capture(max_side, marks);
    setup: cold_launch(app), open_link(app, url), set_permission(app, permission, granted),
        rotate(orientation);
    state: wake(), set_state(name, value, app, restore), set_clipboard(text);
    swipe: swipe(direction, within, percent), scroll(direction, within),
        scroll_to(target, direction, within, max_scrolls),
        collect(target, direction, within, max_scrolls);
    tap: tap_element(target), long_press(target);
    text: type_text(target, text), append_text(target, text), type_secret(target, name);
    verify: finish_verify(conditions);
    vision: read_text(with_bounds), locate(description);
}

/// An error ends the guest.
async fn reply(guest: &mut Guest, name: (&str, &str), arguments: Vec<Value>) -> Result<Value> {
    if let (("log", "write"), [Value::String(level), Value::String(message)]) =
        (name, arguments.as_slice())
    {
        guest.log(level, message)?;
        return Ok(json!({"Ok": null}));
    }
    Ok(dispatch(guest, name, arguments).await.unwrap_or_else(|cause| {
        let error = Error::invalid(format!("{} cannot be called so: {cause}", name.1));
        json!({"Err": wit::types::Failure::from(error)})
    }))
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(code::SKILL_TRAPPED, format!("the skill's process gave no result: {cause}"))
}

/// Waits on loopback for one guest, which proves itself with a token.
pub struct Bridge {
    listener: TcpListener,
    port: u16,
    token: String,
}

impl Bridge {
    pub async fn open() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(broken)?;
        let port = listener.local_addr().map_err(broken)?.port();
        Ok(Self { listener, port, token: format!("{:032x}", rand::random::<u128>()) })
    }

    /// What the guest needs to connect: `PORT:TOKEN`.
    pub fn ticket(&self) -> String {
        format!("{}:{}", self.port, self.token)
    }

    async fn accept(&self) -> std::io::Result<TcpStream> {
        loop {
            let (mut stream, _) = self.listener.accept().await?;
            let mut token = vec![0; self.token.len()];
            if stream.read_exact(&mut token).await.is_ok() && token == self.token.as_bytes() {
                stream.set_nodelay(true)?;
                return Ok(stream);
            }
        }
    }

    /// Gives what [`thenar_core::Runtime::run`] does.
    pub async fn run(
        &self,
        skill: &str,
        input: &str,
        limits: GuestLimits,
        host: Arc<dyn Host>,
    ) -> Result<Result<String>> {
        let mut stream = BufReader::new(self.accept().await.map_err(broken)?);
        let mut guest = Guest::new(host, limits, Arc::default());
        let mut outgoing = json!({"name": skill, "input": input});
        loop {
            stream.write_all(format!("{outgoing}\n").as_bytes()).await.map_err(broken)?;
            let mut line = String::new();
            let mut bounded = (&mut stream).take(MAX_CALL_BYTES as u64);
            match bounded.read_line(&mut line).await.map_err(broken)? {
                0 => return Err(broken("it ended")),
                MAX_CALL_BYTES => return Err(limits::exceeded("data in a call", MAX_CALL_BYTES)),
                _ => {}
            }
            outgoing = match serde_json::from_str(&line).map_err(broken)? {
                Message::Call { interface, function, arguments } => {
                    reply(&mut guest, (&interface, &function), arguments).await?
                }
                Message::Ok(output) => return limits::check_output(output, limits).map(Ok),
                Message::Err(failure) => return Ok(Err(failure.into())),
            };
        }
    }
}
