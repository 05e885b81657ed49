//! `screenrecord`, as bare H.264. The virtual phone has no encoder, and borrows this machine's
//! ffmpeg.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, DuplexStream};

use crate::Phone;
use crate::draw::Canvas;

const FRAME: Duration = Duration::from_millis(250);
const ENCODE: &str = "-v error -probesize 32 -f image2pipe -framerate 4 -c:v png -i - \
                      -vf scale=540:-2 -pix_fmt yuv420p -c:v libx264 \
                      -preset ultrafast -tune zerolatency -threads 1 -flush_packets 1 -f h264 -";
const NO_CODEC: &[u8] = b"ERROR: unable to create video/avc codec instance\n";

pub(crate) async fn run(phone: &Phone, line: &str, mut stream: DuplexStream) -> io::Result<()> {
    let words: Vec<&str> = line.split(' ').map(|word| word.trim_matches('\'')).collect();
    phone.device().append_to_log(format!("run {}", words.join(" ")));
    let limit_option = words.windows(2).find(|pair| pair[0] == "--time-limit");
    let limit_seconds: u64 = limit_option.and_then(|pair| pair[1].parse().ok()).unwrap_or(180);
    let mut encoder = tokio::process::Command::new("ffmpeg");
    let encoder = encoder
        .args(ENCODE.split_whitespace())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let asks_for_h264_on_stdout =
        words.contains(&"--output-format=h264") && words.last() == Some(&"-");
    let mut child = match encoder.kill_on_drop(true).spawn() {
        Ok(child) if asks_for_h264_on_stdout => child,
        Ok(_) | Err(_) => return stream.write_all(NO_CODEC).await,
    };
    let Some(mut input) = child.stdin.take() else {
        return stream.write_all(NO_CODEC).await;
    };
    let Some(mut output) = child.stdout.take() else {
        return stream.write_all(NO_CODEC).await;
    };
    let feed = async move {
        let until = tokio::time::Instant::now() + Duration::from_secs(limit_seconds);
        while tokio::time::Instant::now() < until {
            let png = {
                let mut device = phone.device();
                device.world.refresh();
                Canvas::of(&device).png()
            };
            input.write_all(&png).await?;
            tokio::time::sleep(FRAME).await;
        }
        Ok::<(), io::Error>(())
    };
    tokio::try_join!(feed, tokio::io::copy(&mut output, &mut stream))?;
    Ok(())
}
