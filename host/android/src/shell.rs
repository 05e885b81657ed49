//! Runs one command on a phone. Every argument is quoted here, and nowhere else.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Outcome, Result, Stream, Transport, code};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tracing::{Instrument, Span};

pub(crate) const MAX_OUTPUT: u64 = 64 << 20;
pub(crate) const QUICK: Duration = Duration::from_secs(15);
pub(crate) const SLOW: Duration = Duration::from_secs(30);

/// One word for a POSIX shell, whatever it holds.
pub fn quote(word: &str) -> String {
    if !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte))
    {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub(crate) fn as_length(text: &str) -> String {
    format!("<{} characters>", text.chars().count())
}

/// The command as the log may show it. What is typed shows only as its length, and so do a link and
/// a launch's arguments, which can hold a token.
fn loggable(words: &[&str]) -> String {
    let shown = words.iter().enumerate().map(|(place, word)| match &words[..place] {
        ["input", "text", ..]
        | ["am" | "cmd", .., "-d"]
        | ["am", .., "--es" | "--ei" | "--el", _] => as_length(word),
        _ => quote(word),
    });
    one_line(&shorten(&shown.collect::<Vec<_>>().join(" "), 300))
}

pub(crate) fn command_span(words: &[&str]) -> Span {
    tracing::debug_span!("command", line = %loggable(words))
}

fn line(words: &[&str]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

pub(crate) fn disconnected(why: impl std::fmt::Display) -> Error {
    Error::new(code::DEVICE_DISCONNECTED, format!("the connection to the phone was lost: {why}"))
        .hint("Check the cable or the network, look at the phone's screen, and start again.")
}

/// Bounds the wait for something that has been, or is being, sent.
pub(crate) async fn within<T>(
    limit: Duration,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let timed_out = |_| {
        let message = format!("the phone did not finish {what} within {} s", limit.as_secs());
        Err(Error::new(code::DEVICE_TIMED_OUT, message)
            .hint("Look at the phone's screen before trying again.")
            .outcome(Outcome::Unknown))
    };
    let done = tokio::time::timeout(limit, work).await.unwrap_or_else(timed_out);
    done.inspect_err(|error| tracing::debug!(code = %error.code, "failed"))
}

pub(crate) async fn read_all(stream: impl Stream) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream
        .take(MAX_OUTPUT)
        .read_to_end(&mut bytes)
        .await
        .map_err(|cause| disconnected(cause).outcome(Outcome::Unknown))?;
    Ok(bytes)
}

pub(crate) struct Output {
    /// Standard output and standard error, as they came.
    pub text: String,
    /// Android 6 and older do not tell.
    pub exit: Option<u8>,
}

// The kinds of frame in shell v2.
pub(crate) const STANDARD_INPUT: u8 = 0;
pub(crate) const STANDARD_OUTPUT: u8 = 1;
pub(crate) const EXIT: u8 = 3;
pub(crate) const CLOSE_INPUT: u8 = 4;

pub(crate) fn shell_frame(kind: u8, data: &[u8]) -> Vec<u8> {
    [&[kind], &(data.len() as u32).to_le_bytes()[..], data].concat()
}

/// Reads the frames of shell v2 up to the exit code of `program`.
async fn read_frames(stream: impl Stream, program: &str) -> Result<Output> {
    let frames = read_all(stream).await?;
    let mut rest = frames.as_slice();
    let mut written = Vec::new();
    while let Some(([kind, length @ ..], after)) = rest.split_first_chunk::<5>() {
        let Some((data, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
        else {
            break;
        };
        if *kind == EXIT {
            tracing::trace!(exit = data.first(), bytes = written.len(), "answered");
            return Ok(Output {
                text: String::from_utf8_lossy(&written).into_owned(),
                exit: data.first().copied(),
            });
        }
        written.extend_from_slice(data);
        rest = after;
    }
    Err(disconnected(format_args!("{program} did not finish")).outcome(Outcome::Unknown))
}

#[derive(Clone)]
pub(crate) struct Shell(pub Arc<dyn Transport>);

impl Shell {
    /// adb has one word for a refusal and for a connection that was lost once the phone had the
    /// request.
    async fn open(&self, service: &str) -> Result<Box<dyn Stream>> {
        let outcome =
            if service.starts_with("exec:") { Outcome::Unknown } else { Outcome::Rejected };
        self.0
            .open(service)
            .await?
            .ok_or_else(|| disconnected("it closed the request").outcome(outcome))
    }

    /// Opens a service whose name is logged, and so holds nothing from a skill or a user.
    pub async fn service(&self, service: &str) -> Result<Box<dyn Stream>> {
        self.open(service).instrument(tracing::debug_span!("command", line = %service)).await
    }

    /// The same, with `None` if the phone does not offer it.
    pub async fn try_service(&self, service: &str) -> Result<Option<Box<dyn Stream>>> {
        self.0.open(service).instrument(tracing::debug_span!("command", line = %service)).await
    }

    pub async fn start(&self, words: &[&str]) -> Result<Box<dyn Stream>> {
        self.open(&format!("exec:{}", line(words))).await
    }

    /// All that the command writes, unchanged.
    pub async fn bytes(&self, words: &[&str], limit: Duration) -> Result<Vec<u8>> {
        within(limit, words[0], async { read_all(self.start(words).await?).await })
            .instrument(command_span(words))
            .await
    }

    /// For a command that shell v2 did not take. It may have run, unless the phone takes none that
    /// way.
    async fn run_unframed(&self, words: &[&str]) -> Result<Output> {
        if self.0.open("shell,v2,raw:true").await?.is_some() {
            return Err(disconnected(format_args!("{} did not answer", words[0])));
        }
        let bytes = read_all(self.start(words).await?).await?;
        Ok(Output { text: String::from_utf8_lossy(&bytes).into_owned(), exit: None })
    }

    pub async fn run(&self, words: &[&str], limit: Duration) -> Result<Output> {
        within(limit, words[0], async {
            let Some(stream) = self.0.open(&format!("shell,v2,raw:{}", line(words))).await? else {
                return self
                    .run_unframed(words)
                    .await
                    .map_err(|error| error.outcome(Outcome::Unknown));
            };
            read_frames(stream, words[0]).await
        })
        .instrument(command_span(words))
        .await
    }

    /// Gives the command to a shell on its standard input, which adbd does not log. `None` if the
    /// phone refuses.
    pub async fn run_unlogged(&self, words: &[&str], limit: Duration) -> Result<Option<Output>> {
        let request = [
            shell_frame(STANDARD_INPUT, format!("{}\n", line(words)).as_bytes()),
            shell_frame(CLOSE_INPUT, &[]),
        ]
        .concat();
        within(limit, words[0], async {
            let Some(mut stream) = self.0.open("shell,v2,raw:sh").await? else { return Ok(None) };
            // A shell that has stopped reading says why in its output.
            let _ = stream.write_all(&request).await;
            read_frames(stream, words[0]).await.map(Some)
        })
        .instrument(command_span(words))
        .await
    }

    /// The output of a command that changes nothing, so that no failure leaves anything in doubt.
    pub async fn read(&self, words: &[&str]) -> Result<String> {
        self.run(words, QUICK)
            .await
            .map(|output| output.text)
            .map_err(|error| error.outcome(Outcome::Rejected))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// It loses the connection just after it has taken the first request.
    struct Dropping {
        comes_back: bool,
        asked: Mutex<Vec<String>>,
    }

    #[async_trait::async_trait]
    impl Transport for Dropping {
        async fn open(&self, service: &str) -> Result<Option<Box<dyn Stream>>> {
            let mut asked = self.asked.lock().unwrap();
            asked.push(service.into());
            match asked.len() {
                1 => Ok(None),
                _ if self.comes_back => Ok(Some(Box::new(tokio::io::duplex(1).0))),
                _ => Err(disconnected("device offline")),
            }
        }
    }

    #[tokio::test]
    async fn a_request_that_was_closed_is_in_doubt_and_not_sent_again() {
        for comes_back in [false, true] {
            let phone = Arc::new(Dropping { comes_back, asked: Mutex::default() });
            let ran = Shell(phone.clone()).run(&["input", "tap", "1", "1"], QUICK).await;
            assert_eq!(ran.err().map(|error| error.outcome), Some(Outcome::Unknown));
            assert_eq!(
                phone
                    .asked
                    .lock()
                    .unwrap()
                    .iter()
                    .filter(|service| service.contains("input"))
                    .count(),
                1
            );
        }
    }
}
