//! The helper's frames, inside those of shell v2.

use futures::FutureExt;
use serde_json::Value;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{CRASHED, EVICTED, fault};
use crate::shell::{
    CLOSE_INPUT, EXIT, MAX_OUTPUT, STANDARD_INPUT, STANDARD_OUTPUT, disconnected, shell_frame,
};

const MARK: [u8; 4] = *b"\xffTHN";
const HEADER: usize = 12;
/// How much a phone may print between two frames.
const MAX_NOISE: usize = 1 << 20;
/// adbd's own frames are no larger.
const MAX_SHELL_FRAME: usize = 1 << 20;
/// Old phones take no more of the input in one frame.
const INPUT_CHUNK: usize = 4_000;
/// A shell gives this plus the number of the signal that ended a process.
const SIGNALLED: u8 = 128;
/// The signal that `pkill` sends.
const TERMINATED: u8 = SIGNALLED + 15;

pub(super) struct Frame {
    pub json: Value,
    pub attachment: Vec<u8>,
}

pub(super) struct Frames {
    stream: Box<dyn Stream>,
    /// What has been read of shell v2's next frames.
    received: Vec<u8>,
    /// What has been read of the helper's standard output.
    output: Vec<u8>,
    /// What has been printed since the last frame, on either stream.
    noise: Vec<u8>,
    exit: Option<u8>,
}

impl Frames {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, received: Vec::new(), output: Vec::new(), noise: Vec::new(), exit: None }
    }

    pub async fn send(&mut self, request: &Value) -> Result<()> {
        let json = request.to_string();
        let header = [MARK, (json.len() as u32).to_be_bytes(), [0; 4]];
        let frame = [header.as_flattened(), json.as_bytes()].concat();
        let chunks = frame.chunks(INPUT_CHUNK).flat_map(|chunk| shell_frame(STANDARD_INPUT, chunk));
        self.stream.write_all(&chunks.collect::<Vec<u8>>()).await.map_err(disconnected)
    }

    /// Has the helper end, and waits until it has.
    pub async fn close(&mut self) -> Result<()> {
        self.stream.write_all(&shell_frame(CLOSE_INPUT, &[])).await.map_err(disconnected)?;
        while self.exit.is_none() {
            self.output.clear();
            self.read_more().await?;
        }
        Ok(())
    }

    /// Whether the helper or its stream has ended. It does not wait.
    pub fn has_ended(&mut self) -> bool {
        while self.exit.is_none() && self.output.len() <= MAX_OUTPUT as usize {
            match tokio::task::unconstrained(self.read_more()).now_or_never() {
                None => return false,
                Some(Ok(())) => {}
                Some(Err(_)) => break,
            }
        }
        true
    }

    /// The first line that was printed, for an error's message.
    fn said(&self) -> String {
        let text = String::from_utf8_lossy(&self.noise[..self.noise.len().min(4_000)]);
        let line = text.lines().find(|line| !line.trim().is_empty());
        line.map(|line| format!(": {}", shorten(&one_line(line), 200))).unwrap_or_default()
    }

    fn check_noise(&self) -> Result<()> {
        if self.noise.len() > MAX_NOISE {
            return Err(fault(format_args!("printed text in place of a reply{}", self.said())));
        }
        Ok(())
    }

    async fn read_more(&mut self) -> Result<()> {
        self.received.reserve(64 * 1024);
        if self.stream.read_buf(&mut self.received).await.map_err(disconnected)? == 0 {
            return Err(disconnected("the helper's stream was closed"));
        }
        let mut rest = self.received.as_slice();
        while let Some(([kind, length @ ..], after)) = rest.split_first_chunk::<5>() {
            let length = u32::from_le_bytes(*length) as usize;
            if length > MAX_SHELL_FRAME {
                return Err(fault("runs in a shell that does not frame its output"));
            }
            let Some((data, after)) = after.split_at_checked(length) else { break };
            match *kind {
                STANDARD_OUTPUT => self.output.extend_from_slice(data),
                EXIT => self.exit = Some(data.first().copied().unwrap_or_default()),
                _ => self.noise.extend_from_slice(data),
            }
            rest = after;
        }
        self.received.drain(..self.received.len() - rest.len());
        self.check_noise()
    }

    /// The next frame, if all of it has come.
    fn take_frame(&mut self) -> Result<Option<Frame>> {
        let may_start_frame =
            |at: &usize| MARK.iter().zip(&self.output[*at..]).all(|(mark, byte)| mark == byte);
        let start = (0..self.output.len()).find(may_start_frame).unwrap_or(self.output.len());
        self.noise.extend(self.output.drain(..start));
        self.check_noise()?;
        let Some(&[_, _, _, _, j1, j2, j3, j4, a1, a2, a3, a4]) = self.output.first_chunk() else {
            return Ok(None);
        };
        let json_length = u64::from(u32::from_be_bytes([j1, j2, j3, j4]));
        let length = json_length + u64::from(u32::from_be_bytes([a1, a2, a3, a4]));
        if length > MAX_OUTPUT {
            return Err(fault(format_args!(
                "sent a frame of {} MiB, and the limit is {} MiB",
                length >> 20,
                MAX_OUTPUT >> 20
            )));
        }
        let Some(body) = self.output.get(HEADER..HEADER + length as usize) else { return Ok(None) };
        let (json, attachment) = body.split_at(json_length as usize);
        // Java can write half of an emoji, where Android has cut a long text short.
        let json = serde_json::from_str(&String::from_utf8_lossy(json))
            .map_err(|_| fault("sent a frame that is not JSON"))?;
        let frame = Frame { json, attachment: attachment.into() };
        self.output.drain(..HEADER + length as usize);
        self.noise.clear();
        Ok(Some(frame))
    }

    fn ended(&self, exit: u8) -> Error {
        let error = fault(format_args!("ended with the status {exit}{}", self.said()));
        match exit {
            0..SIGNALLED => error.detail(CRASHED, true),
            TERMINATED => error.detail(EVICTED, true),
            _ => error,
        }
    }

    pub async fn next(&mut self) -> Result<Frame> {
        loop {
            if let Some(frame) = self.take_frame()? {
                return Ok(frame);
            }
            if let Some(exit) = self.exit {
                return Err(self.ended(exit));
            }
            self.read_more().await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn frame(json: &Value, attachment: &[u8]) -> Vec<u8> {
        let json = json.to_string();
        let lengths = [json.len(), attachment.len()].map(|length| (length as u32).to_be_bytes());
        [&MARK, lengths.as_flattened(), json.as_bytes(), attachment].concat()
    }

    /// The frames in this output, which the phone sends `piece` bytes at a time, and what ends them.
    fn read(output: &[u8], piece: usize) -> (Vec<(Value, Vec<u8>)>, Error) {
        let chunks = output.chunks(piece).flat_map(|chunk| shell_frame(STANDARD_OUTPUT, chunk));
        let wire: Vec<u8> = chunks.chain(shell_frame(EXIT, &[1])).collect();
        let (near, mut far) = tokio::io::duplex(piece);
        let reading = async {
            let mut frames = Frames::new(Box::new(near));
            let mut read = Vec::new();
            loop {
                match frames.next().await {
                    Ok(frame) => read.push((frame.json, frame.attachment)),
                    Err(error) => return (read, error),
                }
            }
        };
        futures::executor::block_on(futures::future::join(reading, far.write_all(&wire))).0
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), ..Default::default() })]

        #[test]
        fn frames_are_read_whole_between_any_text_however_they_are_cut(
            parts in prop::collection::vec((".*", ".*", any::<Vec<u8>>()), 0..5),
            piece in 1usize..200,
        ) {
            let mut output = Vec::new();
            let mut sent = Vec::new();
            for (noise, text, attachment) in parts {
                output.extend(noise.bytes());
                output.extend(frame(&json!({"text": text}), &attachment));
                sent.push((json!({"text": text}), attachment));
            }
            prop_assert_eq!(read(&output, piece).0, sent);
        }

        #[test]
        fn any_bytes_after_a_mark_end_in_an_error_of_the_helper(bytes: Vec<u8>) {
            let (_, error) = read(&[&MARK[..], &bytes].concat(), 16);
            prop_assert!(error.message.starts_with("the helper "), "{}", error.message);
        }
    }

    #[test]
    fn text_that_is_printed_into_a_frame_is_not_taken_for_a_reply() {
        let mut output = frame(&json!({"id": 1, "sent": true}), &[]);
        output.splice(16..16, *b"\nlibc: warning\n");
        let (frames, error) = read(&output, 64);
        assert!(frames.is_empty());
        assert_eq!(error.message, "the helper sent a frame that is not JSON");
    }
}
