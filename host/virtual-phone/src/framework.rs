//! Serves the phone to the stand-in for Android's framework, on which tests run the helper's real
//! dex. Each call and each answer is a line of JSON.

use std::io;
use std::time::Duration;

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use crate::Phone;
use crate::accessibility::{Toast, key_event};
use crate::draw::Canvas;
use crate::shell::{deliver_input, dump_window, strokes};
use crate::world::Event;

#[derive(Deserialize)]
struct Finger {
    from: (i32, i32),
    to: (i32, i32),
}

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
enum Call {
    Connect,
    Windows,
    Touch { display: u32, ms: i32, held_ms: i32, fingers: Vec<Finger> },
    SetProgress { x: i32, y: i32, value: f64 },
    Key { code: u32 },
    Letter { text: String },
    SetText { text: String },
    Clipboard,
    SetClipboard { text: String },
    DumpWindow { section: Option<String> },
    Screenshot,
    Apps,
    Faults,
    Note { text: String },
}

async fn answer(phone: &Phone, call: Call, client: &CancellationToken) -> Value {
    let mut display = 0;
    let mut reply = json!({});
    let events = {
        let mut device = phone.device();
        match call {
            Call::Connect if device.automation_is_taken() => return json!({"connected": false}),
            Call::Connect => {
                device.helper = Some(client.clone());
                return json!({"connected": true});
            }
            Call::Windows => {
                // The framework itself leaves out what an older Android would not give.
                let windows = device.accessible_windows();
                return json!({
                    "windows": Vec::from_iter(windows.iter().map(|each| each.to_json(u32::MAX))),
                    "toasts": Vec::from_iter(device.toasts.iter().map(Toast::to_json)),
                    "text_changes": device.text_changes,
                    "moving_ms": device.moving_for().as_millis() as u64,
                });
            }
            Call::Clipboard => return json!({"text": device.system().clipboard}),
            Call::DumpWindow { section } => {
                return json!({"text": dump_window(&device, section.as_deref())});
            }
            Call::Screenshot => {
                let png = Canvas::of(&device).png();
                return json!({"png": base64::engine::general_purpose::STANDARD.encode(png)});
            }
            Call::Apps => return json!({"apps": device.labelled_apps()}),
            Call::Faults => return json!({"faults": device.faults}),
            Call::SetClipboard { text } => {
                device.set_clipboard(text);
                return reply;
            }
            Call::Note { text } => {
                device.append_to_log(format!("android {text}"));
                return reply;
            }
            Call::Touch { display: touched, ms, held_ms, fingers } => {
                display = touched;
                let ends: Vec<_> = fingers.iter().map(|finger| (finger.from, finger.to)).collect();
                vec![strokes(&ends, ms, held_ms)]
            }
            Call::SetProgress { x, y, value } => {
                vec![Event::SetProgress { x, y, percent: value as i32 }]
            }
            Call::Key { code } => vec![key_event(&device, code)],
            Call::Letter { text } => vec![Event::Keys(text)],
            Call::SetText { text } => {
                let events = device.set_text_events(&text);
                reply = json!({"done": events.is_some()});
                events.unwrap_or_default()
            }
        }
    };
    deliver_input(phone, events, display, Duration::ZERO).await;
    reply
}

impl Phone {
    /// Answers one process's framework, until it goes or the phone ends that process.
    pub async fn serve_framework(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let client = CancellationToken::new();
        let _frees_automation = client.drop_guard_ref();
        let (reader, mut writer) = stream.into_split();
        let mut lines = BufReader::new(reader).lines();
        let serve = async {
            while let Some(line) = lines.next_line().await? {
                let reply = answer(self, serde_json::from_str(&line)?, &client).await;
                writer.write_all(format!("{reply}\n").as_bytes()).await?;
            }
            Ok(())
        };
        client.run_until_cancelled(serve).await.unwrap_or(Ok(()))
    }
}
