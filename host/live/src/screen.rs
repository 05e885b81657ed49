//! One phone's picture, for however many watch it.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_device::Phone;
use thenar_screen::Rect;
use tokio::io::AsyncReadExt;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::h264::{Frame, Frames, OutOfStep};

/// A phone that has sent nothing for this long has sent its whole frame. The wait doubles each time
/// that proves wrong, as over a slow link.
const SHORTEST_SILENCE: Duration = Duration::from_millis(8);
const LONGEST_SILENCE: Duration = Duration::from_millis(256);
const FIRST_FRAME_WITHIN: Duration = Duration::from_secs(10);
const CHECK_DISPLAY_EVERY: Duration = Duration::from_secs(2);
const RESTART_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const MAX_KEPT_BYTES: usize = 16 << 20;

/// The frames since the last key frame, which are what a new viewer needs. `screenrecord` cannot be
/// asked for a key frame, and sends nothing while the screen is still.
#[derive(Default)]
pub(crate) struct Sequence {
    pub number: u64,
    pub frames: Vec<Frame>,
    bytes: usize,
}

impl Sequence {
    fn add(&mut self, frame: Frame) {
        if frame.is_key {
            *self = Self { number: self.number + 1, ..Self::default() };
        }
        self.bytes += frame.bytes.len();
        self.frames.push(frame);
    }
}

struct Capture {
    phone: Arc<dyn Phone>,
    sequence: watch::Sender<Sequence>,
    silence: Duration,
}

fn no_video() -> Error {
    Error::new(code::RECORDING_FAILED, "screenrecord gave no picture")
}

async fn display_of(phone: &dyn Phone) -> Result<Rect> {
    phone.windows().await?.display.ok_or_else(no_video)
}

/// `screenrecord` keeps its size when the display turns or unfolds, and shrinks the picture to fit.
/// A still screen sends nothing, so this is also how a phone that has stopped answering is noticed.
async fn display_changes(phone: &dyn Phone, from: Rect) -> Result<()> {
    loop {
        sleep(CHECK_DISPLAY_EVERY).await;
        if display_of(phone).await? != from {
            return Ok(());
        }
    }
}

impl Capture {
    /// Passes one run of `screenrecord` on. It ends well if another run should follow.
    async fn pass_on(&mut self, display: Rect) -> Result<()> {
        let mut stream = self.phone.stream_screen(display).await?;
        let first_sequence = self.sequence.borrow().number;
        let mut frames = Frames::default();
        let mut buffer = vec![0; 64 << 10];
        loop {
            let has_begun = self.sequence.borrow().number > first_sequence;
            let wait = if frames.has_pending() { self.silence } else { FIRST_FRAME_WITHIN };
            let whole = match timeout(wait, stream.read(&mut buffer)).await {
                Err(_) if frames.has_pending() || has_begun => frames.flush(),
                Ok(Ok(count @ 1..)) => match frames.push(&buffer[..count]) {
                    Ok(whole) => whole,
                    Err(OutOfStep) if has_begun && self.silence < LONGEST_SILENCE => {
                        self.silence *= 2;
                        return Ok(());
                    }
                    Err(OutOfStep) => return Err(no_video()),
                },
                // Its time limit has come.
                Ok(_) if has_begun => return Ok(()),
                Ok(_) | Err(_) => return Err(no_video()),
            };
            for frame in whole {
                self.sequence.send_modify(|sequence| sequence.add(frame));
            }
            if self.sequence.borrow().bytes > MAX_KEPT_BYTES {
                return Ok(());
            }
        }
    }

    async fn run(&mut self) -> Result<()> {
        loop {
            let began = Instant::now();
            let phone = self.phone.clone();
            let display = display_of(&*phone).await?;
            tokio::select! {
                ended = self.pass_on(display) => ended?,
                changed = display_changes(&*phone, display) => changed?,
            }
            sleep_until(began + RESTART_AT_MOST_EVERY).await;
        }
    }
}

/// Captures until the phone fails, which closes the channel.
pub(crate) async fn capture(phone: Arc<dyn Phone>, sequence: watch::Sender<Sequence>) {
    let mut capture = Capture { phone, sequence, silence: SHORTEST_SILENCE };
    if let Err(error) = capture.run().await {
        tracing::info!(%error, "the live picture has ended");
    }
}
