//! The programs that recordings need: scrcpy, ffprobe to check a file, and ffmpeg to wrap a bare stream.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Outcome, Result, code};
use tokio::process::Command;

pub(super) fn failed(why: impl Into<String>) -> Error {
    Error::new(code::RECORDING_FAILED, why).outcome(Outcome::Failed)
}

pub(crate) fn program(name: &str) -> Result<PathBuf> {
    let package = if name == "scrcpy" { name } else { "ffmpeg" };
    which::which(name).map_err(|_| {
        Error::new(code::TOOLCHAIN_MISSING, format!("{name} is not installed"))
            .hint(format!("Install {package}, and put it on PATH."))
    })
}

/// The path of scrcpy, if it is not known to be too old to record with no window.
pub(crate) async fn recent_scrcpy() -> Result<PathBuf> {
    const OLDEST: (u32, u32) = (2, 5);
    let path = program("scrcpy")?;
    let asked = Command::new(&path).arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let said = tokio::time::timeout(Duration::from_secs(5), asked).await.ok().and_then(Result::ok);
    let said = String::from_utf8_lossy(&said.map(|output| output.stdout).unwrap_or_default()).into_owned();
    let mut numbers = said.split_whitespace().nth(1).unwrap_or_default().split('.').map_while(|part| part.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some((major, minor)) if (major, minor) < OLDEST => {
            let message = format!("scrcpy {major}.{minor} is too old: recording sound needs {}.{}", OLDEST.0, OLDEST.1);
            Err(Error::new(code::TOOLCHAIN_MISSING, message).hint("Install a newer scrcpy, and put it on PATH."))
        }
        _ => Ok(path),
    }
}

async fn run(name: &str, command: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
    let mut tool = Command::new(program(name)?);
    let ran = command(tool.args(["-v", "error"])).stdin(Stdio::null()).kill_on_drop(true).output();
    match tokio::time::timeout(Duration::from_secs(20), ran).await.map_err(std::io::Error::from).flatten() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr).into_owned();
            // It names the file, which is no caller's business.
            let why = said.trim().rsplit(": ").next().unwrap_or_default();
            Err(failed(format!("{name} cannot read what was recorded: {}", shorten(&one_line(why), 200))))
        }
        Err(cause) => Err(failed(format!("{name} did not finish: {cause}"))),
    }
}

pub(super) struct Probe(Value);

impl Probe {
    pub async fn of(file: &Path) -> Result<Self> {
        let entries = "stream=codec_type,nb_read_packets:format=duration";
        let json =
            run("ffprobe", |tool| tool.args(["-count_packets", "-show_entries", entries, "-of", "json"]).arg(file))
                .await?;
        Ok(Self(serde_json::from_slice(&json).unwrap_or_default()))
    }

    /// In the track of this kind, `video` or `audio`. 0 if there is none.
    pub fn packets(&self, kind: &str) -> u64 {
        let mut tracks = self.0["streams"].as_array().into_iter().flatten().filter(|track| track["codec_type"] == kind);
        tracks.find_map(|track| track["nb_read_packets"].as_str()?.parse().ok()).unwrap_or_default()
    }

    pub fn seconds(&self) -> Option<f64> {
        self.0["format"]["duration"].as_str()?.parse().ok()
    }
}

/// Bare H.264 has no times, so its frames are spread evenly over the time that it took.
pub(super) async fn wrap(bare: &Path, took: Duration, mp4: &Path) -> Result<()> {
    let rate = format!("{}/{}", Probe::of(bare).await?.packets("video").max(1) * 1_000, took.as_millis().max(1));
    run("ffmpeg", |tool| tool.args(["-r", &rate, "-i"]).arg(bare).args(["-c", "copy", "-y"]).arg(mp4)).await.map(drop)
}
