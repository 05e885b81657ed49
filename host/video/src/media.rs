//! The programs that recordings need: scrcpy, ffprobe to check a file, and ffmpeg to wrap a bare
//! stream.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use thenar_android::ScrcpyVersion;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Outcome, Result, code};
use tokio::process::Command;
use tokio::time::timeout;

/// The first that records with no window.
const OLDEST_SCRCPY: (u32, u32) = (2, 5);

pub(crate) fn failed(why: impl Into<String>) -> Error {
    Error::new(code::RECORDING_FAILED, why).outcome(Outcome::Failed)
}

pub(crate) fn program(name: &str) -> Result<PathBuf> {
    let package = if name == "scrcpy" { name } else { "ffmpeg" };
    thenar_platform::find_program(name).ok_or_else(|| {
        Error::new(code::TOOLCHAIN_MISSING, format!("{name} is not installed"))
            .hint(format!("Install {package}, and put it on PATH."))
    })
}

/// The path of scrcpy, if it is not known to be too old.
pub(crate) async fn recent_scrcpy() -> Result<PathBuf> {
    let path = program("scrcpy")?;
    if let Some(ScrcpyVersion { release: (major, minor), .. }) = ScrcpyVersion::of(&path).await
        && (major, minor) < OLDEST_SCRCPY
    {
        let needed = format!("{}.{}", OLDEST_SCRCPY.0, OLDEST_SCRCPY.1);
        let message = format!("scrcpy {major}.{minor} is too old: recording sound needs {needed}");
        return Err(Error::new(code::TOOLCHAIN_MISSING, message)
            .hint("Install a newer scrcpy, and put it on PATH."));
    }
    Ok(path)
}

async fn run(
    name: &str,
    add_arguments: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Vec<u8>> {
    let mut tool = Command::new(program(name)?);
    let ran =
        add_arguments(tool.args(["-v", "error"])).stdin(Stdio::null()).kill_on_drop(true).output();
    match timeout(Duration::from_secs(20), ran).await.map_err(std::io::Error::from).flatten() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            // It names the file, which is no caller's business.
            let why = shorten(&one_line(said.trim().rsplit(": ").next().unwrap_or_default()), 200);
            Err(failed(format!("{name} cannot read what was recorded: {why}")))
        }
        Err(cause) => Err(failed(format!("{name} did not finish: {cause}"))),
    }
}

pub(crate) struct Probe(Value);

impl Probe {
    pub async fn of(file: &Path) -> Result<Self> {
        let entries = "stream=codec_type,nb_read_packets:format=duration";
        let arguments = ["-count_packets", "-show_entries", entries, "-of", "json"];
        let json = run("ffprobe", |tool| tool.args(arguments).arg(file)).await?;
        Ok(Self(serde_json::from_slice(&json).unwrap_or_default()))
    }

    /// In the track of this kind, `video` or `audio`. 0 if there is none.
    pub fn packets(&self, kind: &str) -> u64 {
        let tracks = self.0["streams"].as_array().into_iter().flatten();
        tracks
            .filter(|track| track["codec_type"] == kind)
            .find_map(|track| track["nb_read_packets"].as_str()?.parse().ok())
            .unwrap_or_default()
    }

    pub fn seconds(&self) -> Option<f64> {
        self.0["format"]["duration"].as_str()?.parse().ok()
    }
}

/// Bare H.264 has no times, so its frames are spread evenly over the time that it took.
pub(crate) async fn wrap(bare: &Path, took: Duration, mp4: &Path) -> Result<()> {
    let mut frames = Probe::of(bare).await?.packets("video").max(1);
    // A still screen gives one frame, and a video needs a second to have any length.
    if frames == 1 {
        let doubled = std::fs::read(bare).and_then(|frame| std::fs::write(bare, frame.repeat(2)));
        doubled.map_err(|cause| Error::storage("the recording", cause))?;
        frames = 2;
    }
    let rate = format!("{}/{}", frames * 1_000, took.as_millis().max(1));
    run("ffmpeg", |tool| {
        tool.args(["-r", &rate, "-i"]).arg(bare).args(["-c", "copy", "-y"]).arg(mp4)
    })
    .await?;
    Ok(())
}
