//! Stands in for the server in `u2.jar`. The jar itself is never run here.

use std::io;

use base64::Engine;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio_util::sync::CancellationToken;

use crate::Phone;
use crate::draw::Canvas;
use crate::shell::{Output, Terminal, inject, pause, stroke};
use crate::view::Dumper;
use crate::world::{Event, KEY_BACK, KEY_ENTER, KEY_HOME, Press};

pub(crate) const PORT: &str = "9008";
const JAR: &str = "/data/local/tmp/u2.jar";
pub(crate) const ALREADY_REGISTERED: &str = "java.lang.IllegalStateException: UiAutomationService \
    android.accessibilityservice.IAccessibilityServiceClient$Stub$Proxy@5deffd5already \
    registered!";

/// `app_process`: the server lives until it is killed or its terminal closes.
pub(crate) async fn run(phone: &Phone, terminal: &mut Terminal) -> Output {
    let delay = phone.device().latency.resident_start;
    pause(delay).await;
    let server = CancellationToken::new();
    {
        let mut device = phone.device();
        if !device.files.contains_key(JAR) || device.has_fault("resident-broken") {
            return Output::failed(134, "Aborted");
        }
        if device.automation_is_taken() {
            return Output::failed(1, ALREADY_REGISTERED);
        }
        device.faults.remove("stale-tree");
        device.resident = Some(server.clone());
        device.resident_listens = true;
    }
    let _cancel_on_drop = server.drop_guard_ref();
    server.run_until_cancelled(terminal.closed()).await;
    Output::default()
}

/// The path and body of one request.
async fn read_request(stream: &mut DuplexStream) -> io::Result<(String, Vec<u8>)> {
    let mut bytes = Vec::new();
    while bytes.len() < 4 << 20 && stream.read_buf(&mut bytes).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = request.parse(&bytes).map_err(io::Error::other)?
        else {
            continue;
        };
        let length_header = request
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let body_length: usize = length_header
            .and_then(|header| String::from_utf8_lossy(header.value).parse().ok())
            .unwrap_or(0);
        if bytes.len() - start >= body_length {
            return Ok((request.path.unwrap_or_default().into(), bytes[start..].into()));
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

pub(crate) async fn serve(phone: &Phone, mut stream: DuplexStream) -> io::Result<()> {
    let (path, body) = read_request(&mut stream).await?;
    {
        let mut device = phone.device();
        let logged = format!(
            "URI: {path}, Method: POST, params, {{}}, files: {{postData={}}}",
            String::from_utf8_lossy(&body)
        );
        device.log_request('D', "UIAutomatorStub", &logged);
        if path.starts_with("/jsonrpc") && device.take_fault("resident-dies") {
            if let Some(server) = &device.resident {
                server.cancel();
            }
            return Ok(());
        }
        if path == "/stop" {
            device.resident_listens = false;
            return Ok(());
        }
    }
    let reply = if path == "/ping" { "pong".to_owned() } else { answer_rpc(phone, &body).await };
    let head = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\
         Content-Length: {}\r\n\r\n",
        reply.len()
    );
    stream.write_all((head + &reply).as_bytes()).await
}

async fn answer_rpc(phone: &Phone, body: &[u8]) -> String {
    // The real server reads the body as US-ASCII.
    let ascii: String = body
        .iter()
        .map(|byte| if byte.is_ascii() { char::from(*byte) } else { '\u{fffd}' })
        .collect();
    let request: Value = serde_json::from_str(&ascii).unwrap_or_default();
    let method = request["method"].as_str().unwrap_or_default();
    let response = match call(phone, method, &request["params"]).await {
        Ok(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": request["id"], "error": error}),
    };
    response.to_string()
}

async fn dump(phone: &Phone) -> Value {
    let delay = phone.device().latency.resident_dump;
    pause(delay).await;
    let mut device = phone.device();
    if device.take_fault("null-root") {
        return "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>\
                <hierarchy rotation=\"0\" />"
            .into();
    }
    if device.has_fault("stale-tree")
        && let Some(stale) = &device.last_resident_dump
    {
        return stale.clone().into();
    }
    let bytes = device.dump(Dumper::Resident);
    let xml = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    device.last_resident_dump = Some(xml.clone());
    xml.into()
}

async fn call(phone: &Phone, method: &str, params: &Value) -> Result<Value, Value> {
    phone.device().append_to_log(format!("rpc {method}"));
    let number = |index: usize| params[index].as_f64().unwrap_or_default().clamp(-1e6, 1e6) as i32;
    let text = |index: usize| params[index].as_str().unwrap_or_default().to_owned();
    let exception =
        |class: &str, data: &str| json!({"code": -32001, "message": class, "data": data});
    let events = match method {
        "dumpWindowHierarchy" => return Ok(dump(phone).await),
        "click" => vec![Event::Touch {
            x: number(0),
            y: number(1),
            press: Press::from_duration_ms(number(2)),
        }],
        "swipe" => vec![stroke((number(0), number(1)), (number(2), number(3)), number(4) * 5)],
        "pressKeyCode" => vec![Event::Key(number(0) as u32)],
        "pressKey" => [("back", KEY_BACK), ("home", KEY_HOME), ("enter", KEY_ENTER)]
            .iter()
            .filter(|(name, _)| *name == text(0))
            .map(|(_, code)| Event::Key(*code))
            .collect(),
        "setText" => {
            let window = phone.device().focused();
            let field = window
                .iter()
                .flat_map(|window| window.root.all())
                .find(|view| view.focused && view.is_field());
            let selects_focused = params[0]["focused"] == true;
            let [left, top, right, bottom] = match field {
                Some(view) if selects_focused => view.area,
                Some(_) | None => {
                    return Err(exception(
                        "androidx.test.uiautomator.UiObjectNotFoundException",
                        "UiSelector[FOCUSED=true]",
                    ));
                }
            };
            vec![
                Event::Touch { x: (left + right) / 2, y: (top + bottom) / 2, press: Press::Tap },
                Event::Clear,
                Event::Text(text(1)),
            ]
        }
        "clearInputText" => vec![Event::Clear],
        "pasteClipboard" => vec![Event::Text(phone.device().system().clipboard)],
        "setClipboard" => {
            phone.device().set_clipboard(text(1));
            return Ok(Value::Null);
        }
        "getClipboard" => return Ok(phone.device().system().clipboard.into()),
        "takeScreenshot" => {
            let canvas = Canvas::of(&phone.device());
            let quality = number(1).clamp(1, 100) as u8;
            let encoded = base64::engine::general_purpose::STANDARD.encode(canvas.jpeg(quality));
            let lines = encoded.as_bytes().chunks(76);
            let wrapped: String = lines.map(|line| String::from_utf8_lossy(line) + "\n").collect();
            return Ok(wrapped.into());
        }
        "deviceInfo" => {
            let device = phone.device();
            let (width, height) = device.world.size();
            return Ok(json!({
                "currentPackageName": device.focused().map(|window| window.package),
                "displayWidth": width,
                "displayHeight": height,
                "displayRotation": device.rotation(),
                "displaySizeDpX": width * 160 / 420,
                "displaySizeDpY": height * 160 / 420,
                "productName": "thenar_virtual",
                "screenOn": !device.has_fault("screen-off"),
                "sdkInt": device.profile.api_level,
                "naturalOrientation": device.rotation() == 0,
            }));
        }
        "waitForIdle" | "setConfigurator" => return Ok(Value::Null),
        _ => return Err(json!({"code": -32601, "message": "method not found"})),
    };
    if phone.device().has_fault("false-input") {
        return Ok(false.into());
    }
    let delay = phone.device().latency.resident_input;
    match inject(phone, events, 0, delay).await {
        Ok(()) => Ok(true.into()),
        Err(trace) => Err(exception("java.lang.SecurityException", trace)),
    }
}
