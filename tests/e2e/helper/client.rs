//! Speaks the helper's protocol as its README gives it, with none of the driver's code.

use serde_json::{Value, json};
use thenar_core::{Stream, Transport};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::jvm::{MAIN_CLASS, shell_frame, shipped_dex};

const PATH: &str = "/data/local/tmp/helper.dex";

pub struct Client {
    stream: Box<dyn Stream>,
    output: Vec<u8>,
    last_id: u64,
    /// The last screen, and the id of the request that it answered.
    pub screen: Value,
    screen_id: u64,
    pub attachment: Vec<u8>,
}

impl Client {
    /// Gives the greeting too.
    pub async fn start(phone: &dyn Transport) -> (Self, Value) {
        let sync = |id: &[u8], data: &[u8]| [id, &(data.len() as u32).to_le_bytes(), data].concat();
        let mut push = phone.open("sync:").await.unwrap().unwrap();
        push.write_all(&sync(b"SEND", format!("{PATH},33060").as_bytes())).await.unwrap();
        for chunk in shipped_dex().chunks(64 * 1024) {
            push.write_all(&sync(b"DATA", chunk)).await.unwrap();
        }
        push.write_all(&sync(b"DONE", &[])).await.unwrap();
        push.read_u64().await.unwrap();

        let service = format!("shell,v2,raw:CLASSPATH={PATH} app_process / {MAIN_CLASS}");
        let mut client = Self {
            stream: phone.open(&service).await.unwrap().unwrap(),
            output: Vec::new(),
            last_id: 0,
            screen: Value::Null,
            screen_id: 0,
            attachment: Vec::new(),
        };
        let greeting = client.reply().await;
        (client, greeting)
    }

    /// Gives the exit code, if that was next.
    async fn read_shell_frame(&mut self) -> Option<u8> {
        let kind = self.stream.read_u8().await.unwrap();
        let mut data = vec![0; self.stream.read_u32_le().await.unwrap() as usize];
        self.stream.read_exact(&mut data).await.unwrap();
        match kind {
            1 => self.output.extend(data),
            2 => panic!("it printed: {}", String::from_utf8_lossy(&data)),
            _ => return Some(data[0]),
        }
        None
    }

    async fn take(&mut self, length: usize) -> Vec<u8> {
        while self.output.len() < length {
            assert_eq!(self.read_shell_frame().await, None, "it has ended");
        }
        self.output.drain(..length).collect()
    }

    pub async fn reply(&mut self) -> Value {
        let header = self.take(12).await;
        assert_eq!(&header[..4], b"\xffTHN");
        let length =
            |at: usize| u32::from_be_bytes(header[at..at + 4].try_into().unwrap()) as usize;
        let reply: Value = serde_json::from_slice(&self.take(length(4)).await).unwrap();
        self.attachment = self.take(length(8)).await;
        if let Some(screen) = reply.get("screen") {
            self.screen = screen.clone();
            self.screen_id = reply["id"].as_u64().unwrap();
        }
        reply
    }

    pub async fn write(&mut self, bytes: &[u8]) {
        self.stream.write_all(&shell_frame(0, bytes)).await.unwrap();
    }

    pub async fn write_frame(&mut self, json: &str) {
        let length = (json.len() as u32).to_be_bytes();
        self.write(&[b"\xffTHN", &length[..], &[0; 4], json.as_bytes()].concat()).await;
    }

    pub async fn ask(&mut self, mut request: Value) -> Value {
        self.last_id += 1;
        request["id"] = self.last_id.into();
        self.write_frame(&request.to_string()).await;
        let reply = self.reply().await;
        assert_eq!(reply["id"], self.last_id);
        reply
    }

    pub async fn look(&mut self) {
        self.ask(json!({"op": "screen"})).await;
    }

    /// Gives the reply with the settled screen, or else the refusal's code and whether any input
    /// may have been sent.
    pub async fn act(&mut self, mut input: Value) -> Result<Value, (String, bool)> {
        let defaults = json!({"screen": self.screen_id, "react_ms": 200, "limit_ms": 4000});
        for (key, value) in defaults.as_object().unwrap() {
            input.as_object_mut().unwrap().entry(key).or_insert(value.clone());
        }
        let first = self.ask(input).await;
        if let Some(error) = first.get("error") {
            return Err((error["code"].as_str().unwrap().into(), error["may_have_sent"] == true));
        }
        assert_eq!(first["sent"], true);
        Ok(self.reply().await)
    }

    pub async fn touch(&mut self, fingers: Value) -> Result<Value, (String, bool)> {
        self.act(json!({"op": "touch", "display": 0, "fingers": fingers})).await
    }

    pub async fn tap(&mut self, label: &str) -> Result<Value, (String, bool)> {
        let [x, y] = self.centre(label);
        self.touch(json!([[[x, y, 0]]])).await
    }

    pub fn windows(&self) -> &[Value] {
        self.screen["windows"].as_array().unwrap()
    }

    /// The node of the last screen that has this text, hint or id.
    pub fn find(&self, label: &str) -> Option<&Value> {
        let mut nodes =
            self.windows().iter().flat_map(|window| window["nodes"].as_array().unwrap());
        nodes.find(|node| ["text", "hint", "id"].iter().any(|key| node[key] == label))
    }

    pub fn centre(&self, label: &str) -> [i64; 2] {
        let bounds = &self.find(label).unwrap_or_else(|| panic!("no {label}"))["bounds"];
        let side = |index: usize| bounds[index].as_i64().unwrap();
        [(side(0) + side(2)) / 2, (side(1) + side(3)) / 2]
    }

    /// Waits for the helper to end, and gives its exit code.
    pub async fn exit(mut self) -> u8 {
        loop {
            if let Some(exit) = self.read_shell_frame().await {
                return exit;
            }
        }
    }

    pub async fn close_input(&mut self) {
        self.stream.write_all(&shell_frame(4, &[])).await.unwrap();
    }
}
