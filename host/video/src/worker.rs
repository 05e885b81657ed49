//! The process that makes one video. It needs no lease: it only receives pixels and sound, and
//! sends no input.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use thenar_android::AdbServer;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_device::DeviceDirectory;
use thenar_store::{ArtifactStore, Video, VideoStatus, lock_file, private_file};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use crate::media::{Probe, failed, recent_scrcpy, wrap};
use crate::recorder::{POLL, Videos};

/// How long a tool gets to write its first bytes, to end by itself after its time, and to close its
/// file.
const PATIENCE: Duration = Duration::from_secs(10);
const H264_START: [u8; 4] = [0, 0, 0, 1];

/// How another program reaches a phone.
pub struct AdbRoute {
    pub server: AdbServer,
    pub serial: String,
}

pub trait VideoSources: DeviceDirectory {
    /// `None` for a virtual phone.
    fn adb_route(&self, device: &str) -> Result<Option<AdbRoute>>;
}

#[derive(Clone, Copy)]
enum EndedBy {
    Stop,
    Size,
    Time,
    Tool,
}

impl EndedBy {
    fn word(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::Size => "size",
            Self::Time => "time",
            Self::Tool => "tool",
        }
    }
}

fn size_of(file: &Path) -> u64 {
    file.metadata().map_or(0, |about| about.len())
}

fn scrcpy_failure(log: &Path) -> Error {
    let said = std::fs::read_to_string(log).unwrap_or_default();
    let why = said.lines().rfind(|line| line.contains("ERROR")).or(said.lines().next_back());
    failed(format!("scrcpy failed: {}", shorten(&one_line(why.unwrap_or("it said nothing")), 200)))
}

async fn copy_h264(mut stream: impl AsyncRead + Unpin, out: &mut tokio::fs::File) -> Result<()> {
    let mut first = [0; 4];
    // A phone that cannot record says so in words.
    if stream.read_exact(&mut first).await.is_err() || first != H264_START {
        let mut said = first.to_vec();
        let _ = timeout(Duration::from_secs(1), stream.take(200).read_to_end(&mut said)).await;
        let said = one_line(String::from_utf8_lossy(&said).trim_matches(['\0', '\r', '\n']));
        return Err(failed(format!("screenrecord failed: {said}")));
    }
    out.write_all(&first).await.map_err(|cause| Error::storage("the recording", cause))?;
    // If the phone goes away, what came before is kept.
    let _ = tokio::io::copy(&mut stream, out).await;
    Ok(())
}

struct Worker<'a> {
    videos: &'a Videos,
    sources: &'a dyn VideoSources,
    video: Video,
}

impl Worker<'_> {
    fn file(&self, ending: &str) -> PathBuf {
        self.videos.file(&self.video.id, ending)
    }

    fn time_limit(&self) -> Duration {
        Duration::from_secs(self.video.max_seconds.into())
    }

    /// Watches the file grow, until the recording must end.
    async fn watch(&mut self, tool: &str, file: &Path) -> Result<EndedBy> {
        self.video.tool = Some(tool.into());
        let began = Instant::now();
        loop {
            let size = size_of(file);
            // scrcpy makes its file once it has the phone, and may buffer a quiet stream for long.
            let is_buffering = tool == "scrcpy" && file.exists() && began.elapsed() > PATIENCE / 5;
            if (size > 0 || is_buffering) && self.video.status == VideoStatus::Starting {
                self.video.status = VideoStatus::Recording;
                self.videos.records.save(&self.video)?;
            }
            if self.videos.records.is_stop_requested(&self.video.id)? {
                return Ok(EndedBy::Stop);
            }
            // What is left is for the frames on their way and for the file's index.
            if size > self.video.max_bytes / 10 * 8 {
                return Ok(EndedBy::Size);
            }
            if began.elapsed() > self.time_limit() + PATIENCE {
                return Ok(EndedBy::Time);
            }
            if self.video.status == VideoStatus::Starting && began.elapsed() > PATIENCE {
                return Err(failed(format!("{tool} recorded nothing")));
            }
            sleep(POLL).await;
        }
    }

    async fn scrcpy_command(&self, file: &Path) -> Result<Command> {
        let Some(AdbRoute { server, serial }) = self.sources.adb_route(&self.video.device)? else {
            let message = "sound can be recorded only from a phone behind adb";
            return Err(Error::new(code::RECORDING_FAILED, message));
        };
        let mut command = Command::new(recent_scrcpy().await?);
        command.args(["-s", &serial, "--no-window", "--no-playback", "--no-control"]);
        command.arg(format!("--record={}", file.display()));
        command.arg(format!("--time-limit={}", self.video.max_seconds));
        if !self.video.video {
            command.arg("--no-video");
        }
        command.arg(if self.video.audio { "--require-audio" } else { "--no-audio" });
        command.env("ADB", thenar_android::find_adb()?);
        command.env("ADB_SERVER_SOCKET", format!("tcp:{}", server.address()));
        thenar_emulator::mark(&mut command, &self.file("lock"));
        Ok(command)
    }

    async fn with_scrcpy(&mut self, file: &Path) -> Result<EndedBy> {
        let mut command = self.scrcpy_command(file).await?;
        let log = self.file("log");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(private_file(&log)?);
        // A scrcpy that is killed leaves an MP4 with no index.
        let mut child = thenar_platform::interruptible(&mut command)
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| failed(format!("scrcpy cannot be run: {cause}")))?;
        tokio::select! {
            ended = child.wait() => match ended.ok().and_then(|status| status.code()) {
                // With 2 the phone went away, and what came before is still in the file.
                Some(0 | 2) if size_of(file) > 0 => Ok(EndedBy::Tool),
                _ => Err(scrcpy_failure(&log)),
            },
            ended_by = self.watch("scrcpy", file) => {
                thenar_platform::interrupt(&child);
                let _ = timeout(PATIENCE, child.wait()).await;
                ended_by
            }
        }
    }

    async fn with_screenrecord(&mut self, file: &Path) -> Result<EndedBy> {
        let device = self.sources.find(Some(&self.video.device)).await?;
        let bare = self.file("h264");
        let stream = device.phone.record_screen(self.video.max_seconds).await?;
        let stream = stream.take(self.video.max_bytes / 10 * 9);
        let began = Instant::now();
        let mut out = tokio::fs::File::from_std(private_file(&bare)?);
        let ended_by = tokio::select! {
            copied = copy_h264(stream, &mut out) => copied.map(|()| EndedBy::Tool)?,
            ended_by = self.watch("screenrecord", &bare) => ended_by?,
        };
        let _ = out.flush().await;
        wrap(&bare, began.elapsed(), file).await?;
        Ok(ended_by)
    }

    async fn check(&self, file: &Path) -> Result<Probe> {
        if size_of(file) > self.video.max_bytes {
            let limit = self.video.max_bytes >> 20;
            return Err(failed(format!("it grew past its {limit} MiB, and was deleted")));
        }
        let probe = Probe::of(file).await?;
        for (kind, is_wanted) in [("video", self.video.video), ("audio", self.video.audio)] {
            let is_there = probe.packets(kind) > 0;
            if is_there != is_wanted {
                let which = if is_there { "an unwanted" } else { "no" };
                return Err(failed(format!("ffprobe finds {which} {kind} track in it")));
            }
        }
        Ok(probe)
    }

    async fn make(&mut self, artifacts: &ArtifactStore) -> Result<()> {
        let file = self.file(if self.video.video { "mp4" } else { "opus" });
        let began = Instant::now();
        let mut ended_by = match self.with_scrcpy(&file).await {
            Err(_) if !self.video.audio && self.video.status == VideoStatus::Starting => {
                self.with_screenrecord(&file).await?
            }
            ended => ended?,
        };
        let is_time_up = began.elapsed() + Duration::from_millis(500) >= self.time_limit();
        if matches!(ended_by, EndedBy::Tool) && is_time_up {
            ended_by = EndedBy::Time;
        }
        self.video.ended_by = Some(ended_by.word().into());
        let probe = self.check(&file).await?;
        let content =
            std::fs::read(&file).map_err(|cause| Error::storage("the recording", cause))?;
        let media_type = if self.video.video { "video/mp4" } else { "audio/ogg" };
        let artifact = artifacts.add(&self.video.task, &self.video.task, media_type, &content)?;
        self.video.seconds = probe.seconds();
        self.video.bytes = Some(artifact.bytes);
        self.video.artifact = Some(artifact.id);
        Ok(())
    }
}

/// Makes a video that the gate has allowed and stored. Any other is refused.
pub async fn record(
    videos: &Videos,
    sources: &dyn VideoSources,
    artifacts: &ArtifactStore,
    id: &str,
) -> Result<()> {
    let id = &videos.records.get(id)?.id;
    let _working = lock_file(&videos.file(id, "lock")).await?;
    let video = videos.records.get(id)?;
    if video.status != VideoStatus::Starting {
        return Err(Error::new(
            code::CONFLICT,
            format!("the recording {id} has been started before"),
        ));
    }
    let mut worker = Worker { videos, sources, video };
    let error = worker.make(artifacts).await.err();
    let status = if error.is_some() { VideoStatus::Failed } else { VideoStatus::Complete };
    let saved = videos.records.save(&Video { status, error, ..worker.video });
    videos.remove_files(id);
    saved
}
