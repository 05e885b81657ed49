//! The process that makes one clip. It needs no lease: it only receives pixels and sound, and sends no input.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use thenar_android::AdbServer;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_store::{Clip, ClipStatus, private_file};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep, timeout};

use super::media::{Probe, failed, recent_scrcpy, wrap};
use crate::Engine;
use crate::follow::POLL;
use crate::lease::lock_file;

/// How long a tool gets to write its first bytes, to end by itself after its time, and to close its file.
const PATIENCE: Duration = Duration::from_secs(10);

fn size_of(file: &Path) -> u64 {
    file.metadata().map_or(0, |about| about.len())
}

impl Engine {
    /// Watches the file grow, and gives why the recording must end.
    async fn watch_clip(&self, clip: &mut Clip, tool: &str, file: &Path) -> Result<&'static str> {
        clip.tool = Some(tool.into());
        let began = Instant::now();
        loop {
            let size = size_of(file);
            // scrcpy makes its file once it has the phone, and may buffer a quiet stream for long.
            let is_buffering = tool == "scrcpy" && file.exists() && began.elapsed() > PATIENCE / 5;
            if (size > 0 || is_buffering) && clip.status == ClipStatus::Starting {
                clip.status = ClipStatus::Recording;
                self.store.save_clip(clip)?;
            }
            match () {
                () if self.store.clip_stop_requested(&clip.id)? => return Ok("stop"),
                // What is left is for the frames on their way and for the file's index.
                () if size > clip.max_bytes / 10 * 8 => return Ok("size"),
                () if began.elapsed() > Duration::from_secs(clip.max_seconds.into()) + PATIENCE => return Ok("time"),
                () if clip.status == ClipStatus::Starting && began.elapsed() > PATIENCE => {
                    return Err(failed(format!("{tool} recorded nothing")));
                }
                () => sleep(POLL).await,
            }
        }
    }

    /// Gives why it ended, or `None` if the tool did so by itself.
    async fn with_scrcpy(
        &self,
        clip: &mut Clip,
        (server, serial): (AdbServer, String),
        file: &Path,
    ) -> Result<Option<&'static str>> {
        let (mut command, log) =
            (tokio::process::Command::new(recent_scrcpy().await?), self.clip_file(&clip.id, "log"));
        command
            .args(["-s", &serial, "--no-window", "--no-playback", "--no-control"])
            .arg(format!("--record={}", file.display()));
        command.arg(format!("--time-limit={}", clip.max_seconds)).args((!clip.video).then_some("--no-video"));
        command.arg(if clip.audio { "--require-audio" } else { "--no-audio" });
        command.env("ADB", thenar_android::find_adb()?).env("ADB_SERVER_SOCKET", format!("tcp:{}", server.address()));
        thenar_emulator::mark(&mut command, &self.clip_file(&clip.id, "lock"));
        let spawned =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(private_file(&log)?).kill_on_drop(true).spawn();
        let mut child = spawned.map_err(|cause| failed(format!("scrcpy cannot be run: {cause}")))?;
        tokio::select! {
            ended = child.wait() => match ended.ok().and_then(|status| status.code()) {
                // With 2 the phone went away, and what came before is still in the file.
                Some(0 | 2) if size_of(file) > 0 => Ok(None),
                _ => {
                    let said = std::fs::read_to_string(log).unwrap_or_default();
                    let why = said.lines().rfind(|line| line.contains("ERROR")).or(said.lines().next_back()).unwrap_or("it said nothing");
                    Err(failed(format!("scrcpy failed: {}", shorten(&one_line(why), 200))))
                }
            },
            why = self.watch_clip(clip, "scrcpy", file) => {
                thenar_emulator::interrupt(&child);
                let _ = timeout(PATIENCE, child.wait()).await;
                why.map(Some)
            }
        }
    }

    async fn with_screenrecord(&self, clip: &mut Clip, file: &Path) -> Result<Option<&'static str>> {
        let (device, bare) = (self.device(Some(&clip.device)).await?, self.clip_file(&clip.id, "h264"));
        let (mut stream, began) =
            (device.driver.screenrecord(clip.max_seconds).await?.take(clip.max_bytes / 10 * 9), Instant::now());
        let mut out = tokio::fs::File::from_std(private_file(&bare)?);
        let copy = async {
            let mut first = [0; 4];
            // A phone that cannot record says so in words.
            if stream.read_exact(&mut first).await.is_err() || first != [0, 0, 0, 1] {
                let mut rest = Vec::new();
                let _ = timeout(POLL * 10, stream.take(200).read_to_end(&mut rest)).await;
                let said = String::from_utf8_lossy(&[&first[..], &rest].concat()).into_owned();
                return Err(failed(format!(
                    "screenrecord failed: {}",
                    one_line(said.trim_matches(['\0', '\r', '\n']))
                )));
            }
            out.write_all(&first).await.map_err(|cause| Error::storage("the recording", cause))?;
            // If the phone goes away, what came before is kept.
            let _ = tokio::io::copy(&mut stream, &mut out).await;
            Ok(None)
        };
        let why = tokio::select! {
            ended = copy => ended?,
            why = self.watch_clip(clip, "screenrecord", &bare) => Some(why?),
        };
        let _ = out.flush().await;
        wrap(&bare, began.elapsed(), file).await.map(|()| why)
    }

    async fn make_clip(&self, clip: &mut Clip) -> Result<()> {
        let (file, began) = (self.clip_file(&clip.id, if clip.video { "mp4" } else { "opus" }), Instant::now());
        let no_adb = || Error::new(code::RECORDING_FAILED, "sound can be recorded only from a phone behind adb");
        let by_scrcpy =
            async { self.with_scrcpy(clip, self.adb_route(&clip.device)?.ok_or_else(no_adb)?, &file).await };
        let why = match by_scrcpy.await {
            Err(_) if !clip.audio && clip.status == ClipStatus::Starting => self.with_screenrecord(clip, &file).await?,
            ended => ended?,
        };
        let in_time = began.elapsed() + Duration::from_millis(500) < Duration::from_secs(clip.max_seconds.into());
        clip.ended_by = Some(why.unwrap_or(if in_time { "tool" } else { "time" }).into());
        if size_of(&file) > clip.max_bytes {
            return Err(failed(format!("it grew past its {} MiB, and was deleted", clip.max_bytes >> 20)));
        }
        let probe = Probe::of(&file).await?;
        if let Some((kind, _)) = [("video", clip.video), ("audio", clip.audio)]
            .iter()
            .find(|(kind, wanted)| (probe.packets(kind) > 0) != *wanted)
        {
            return Err(failed(format!(
                "ffprobe finds {} {kind} track in it",
                if probe.packets(kind) > 0 { "an unwanted" } else { "no" }
            )));
        }
        let content = std::fs::read(&file).map_err(|cause| Error::storage("the recording", cause))?;
        let artifact = self.store.add_artifact(
            &clip.task,
            &clip.task,
            if clip.video { "video/mp4" } else { "audio/ogg" },
            &content,
        )?;
        (clip.seconds, clip.bytes, clip.artifact) = (probe.seconds(), Some(artifact.bytes), Some(artifact.id));
        Ok(())
    }

    /// Makes a clip that the gate has allowed and stored. Any other is refused.
    pub async fn record_clip(&self, id: &str) -> Result<()> {
        let _attending = lock_file(&self.clip_file(&self.store.clip(id)?.id, "lock")).await?;
        let mut clip = self.store.clip(id)?;
        if clip.status != ClipStatus::Starting {
            return Err(Error::new(code::CONFLICT, format!("the recording {id} has been started before")));
        }
        clip.error = self.make_clip(&mut clip).await.err();
        clip.status = if clip.error.is_some() { ClipStatus::Failed } else { ClipStatus::Complete };
        let saved = self.store.save_clip(&clip);
        self.remove_clip_files(id);
        saved
    }
}
