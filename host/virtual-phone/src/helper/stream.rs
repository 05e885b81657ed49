//! The helper's frames, inside those of shell v2.

use std::io;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf};
use tokio::sync::mpsc;

use crate::Phone;
use crate::shell::VENDOR_TRACE;

const MARK: [u8; 4] = *b"\xffTHN";
const HEADER: usize = 12;
const MAX_REQUEST: usize = 1 << 20;

const STANDARD_INPUT: u8 = 0;
const STANDARD_OUTPUT: u8 = 1;
const STANDARD_ERROR: u8 = 2;
const EXIT: u8 = 3;

/// Passes on each request's JSON. Gives the exit code once the input has ended or is broken.
pub(super) async fn receive(
    mut input: ReadHalf<DuplexStream>,
    requests: mpsc::Sender<Vec<u8>>,
) -> u8 {
    let mut bytes = Vec::new();
    while let Ok(STANDARD_INPUT) = input.read_u8().await {
        let length = input.read_u32_le().await.unwrap_or_default();
        if (&mut input).take(length.into()).read_to_end(&mut bytes).await.is_err() {
            break;
        }
        while let Some(&[m1, m2, m3, m4, l1, l2, l3, l4, ref attached @ ..]) =
            bytes.first_chunk::<HEADER>()
        {
            let length = u32::from_be_bytes([l1, l2, l3, l4]) as usize;
            if [m1, m2, m3, m4] != MARK || length > MAX_REQUEST || *attached != [0; 4] {
                return 2;
            }
            if bytes.len() < HEADER + length {
                break;
            }
            let request = bytes.drain(..HEADER + length).skip(HEADER).collect();
            if requests.try_send(request).is_err() {
                return 1;
            }
        }
    }
    0
}

pub(super) struct Replies {
    phone: Phone,
    output: WriteHalf<DuplexStream>,
}

impl Replies {
    pub fn new(phone: Phone, output: WriteHalf<DuplexStream>) -> Self {
        Self { phone, output }
    }

    async fn write(&mut self, kind: u8, data: &[u8]) -> io::Result<()> {
        for chunk in data.chunks(32 * 1024) {
            let length = (chunk.len() as u32).to_le_bytes();
            self.output.write_all(&[&[kind], &length[..], chunk].concat()).await?;
        }
        Ok(())
    }

    pub async fn send(&mut self, reply: &Value, attachment: &[u8]) -> io::Result<()> {
        if self.phone.device().has_fault("stack-trace") {
            self.write(STANDARD_OUTPUT, VENDOR_TRACE.as_bytes()).await?;
        }
        let json = reply.to_string();
        let lengths = [json.len(), attachment.len()].map(|length| (length as u32).to_be_bytes());
        let frame = [&MARK, lengths.as_flattened(), json.as_bytes(), attachment].concat();
        self.write(STANDARD_OUTPUT, &frame).await
    }

    /// The start of a frame of 4 GiB.
    pub async fn send_huge_header(&mut self) -> io::Result<()> {
        self.write(STANDARD_OUTPUT, [MARK, [0xff; 4], [0; 4]].as_flattened()).await
    }

    /// It prints until the client has gone.
    pub async fn print_without_end(&mut self) -> io::Result<()> {
        loop {
            self.write(STANDARD_OUTPUT, VENDOR_TRACE.repeat(100).as_bytes()).await?;
        }
    }

    pub async fn print_error(&mut self, text: &[u8]) -> io::Result<()> {
        self.write(STANDARD_ERROR, text).await
    }

    pub async fn exit(&mut self, code: u8) -> io::Result<()> {
        self.write(EXIT, &[code]).await
    }
}
