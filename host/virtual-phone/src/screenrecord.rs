//! `screenrecord`, as bare H.264. The virtual phone has no encoder, and borrows this machine's
//! ffmpeg. As on Android, a frame is sent only when the screen has changed, and the video keeps its
//! size when the display turns.

use std::io;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::process::ChildStdin;
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::Phone;
use crate::draw::Canvas;
use crate::view::Window;

const FRAME: Duration = Duration::from_micros(33_333);
const READ: &str = "-v error -probesize 32 -f rawvideo -pix_fmt rgb24 -framerate 30 -s";
const ENCODE: &str = "-i - -pix_fmt yuv420p -c:v libx264 -g 300 \
    -preset ultrafast -tune zerolatency -threads 1 -flush_packets 1 -f h264 -";
const NO_CODEC: &[u8] = b"ERROR: unable to create video/avc codec instance\n";
const CLOCK_BITS: i32 = 20;

/// All that decides what the display shows.
#[derive(PartialEq)]
struct Look {
    windows: Vec<Window>,
    theme: Option<String>,
    is_off: bool,
}

/// Notes the end of the program, however that comes.
struct Process<'a>(&'a Phone);

impl Drop for Process<'_> {
    fn drop(&mut self) {
        self.0.device().append_to_log("end screenrecord".into());
    }
}

/// Draws the low bits of the time in milliseconds across the top, the highest first.
fn with_clock(canvas: &Canvas, width: i32) -> Canvas {
    let mut canvas = canvas.clone();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    for place in 0..CLOCK_BITS {
        let shade = if now >> (CLOCK_BITS - 1 - place) & 1 == 1 { 255 } else { 0 };
        canvas.fill(
            [width * place / CLOCK_BITS, 0, width * (place + 1) / CLOCK_BITS, 32],
            [shade; 3],
        );
    }
    canvas
}

async fn feed(
    phone: &Phone,
    (width, height): (i32, i32),
    limit: Duration,
    mut encoder: ChildStdin,
) -> io::Result<()> {
    let until = Instant::now() + limit;
    let mut pace = interval(FRAME);
    pace.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut shown: Option<(Look, Canvas)> = None;
    while pace.tick().await < until {
        let frame = {
            let mut device = phone.device();
            device.world.refresh();
            let look = Look {
                windows: device.windows(),
                theme: device.world.value("Dark theme"),
                is_off: device.has_fault("screen-off"),
            };
            let has_changed = shown.as_ref().is_none_or(|(last, _)| *last != look);
            if has_changed {
                shown = Some((look, Canvas::of(&device).fitted(width, height)));
            }
            match &shown {
                Some((_, canvas)) if device.has_fault("film") => with_clock(canvas, width),
                Some((_, canvas)) if has_changed => canvas.clone(),
                _ => continue,
            }
        };
        encoder.write_all(frame.rgb()).await?;
    }
    Ok(())
}

pub(crate) async fn run(phone: &Phone, line: &str, stream: DuplexStream) -> io::Result<()> {
    let words: Vec<&str> = line.split(' ').map(|word| word.trim_matches('\'')).collect();
    phone.device().append_to_log(format!("run {}", words.join(" ")));
    let _process = Process(phone);
    let limit_option = words.windows(2).find(|pair| pair[0] == "--time-limit");
    let mut limit_seconds: u64 = limit_option.and_then(|pair| pair[1].parse().ok()).unwrap_or(180);
    if phone.device().has_fault("short-screenrecord") {
        limit_seconds = 2;
    }
    let (width, height) = phone.device().world.size();
    let size_option = words.windows(2).find(|pair| pair[0] == "--size");
    let given_size = size_option.and_then(|pair| {
        let (width, height) = pair[1].split_once('x')?;
        Some((width.parse::<u16>().ok()?.into(), height.parse::<u16>().ok()?.into()))
    });
    let size = given_size.unwrap_or(((width / 4 * 2).max(2), (height / 4 * 2).max(2)));
    let mut encoder = tokio::process::Command::new("ffmpeg");
    encoder
        .args(READ.split_whitespace())
        .arg(format!("{}x{}", size.0, size.1))
        .args(ENCODE.split_whitespace());
    encoder.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let can_encode = words.contains(&"--output-format=h264")
        && words.contains(&"-")
        && !phone.device().has_fault("no-encoder");
    let (mut from_client, mut to_client) = tokio::io::split(stream);
    let mut child = match encoder.kill_on_drop(true).spawn() {
        Ok(child) if can_encode => child,
        Ok(_) | Err(_) => return to_client.write_all(NO_CODEC).await,
    };
    let Some((input, mut output)) = child.stdin.take().zip(child.stdout.take()) else {
        return to_client.write_all(NO_CODEC).await;
    };
    let limit = Duration::from_secs(limit_seconds);
    let record = async {
        tokio::try_join!(
            feed(phone, size, limit, input),
            tokio::io::copy(&mut output, &mut to_client)
        )
    };
    let mut nowhere = tokio::io::sink();
    // adbd hangs up on a program whose client has gone.
    tokio::select! {
        recorded = record => recorded.map(drop),
        hung_up = tokio::io::copy(&mut from_client, &mut nowhere) => hung_up.map(drop),
    }
}
