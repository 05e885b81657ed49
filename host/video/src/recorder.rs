//! Starting and stopping the processes that record.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use thenar_config::Config;
use thenar_core::{Error, Outcome, Result, code};
use thenar_gate::{Tracks, VideoRecorder};
use thenar_store::{Video, VideoStatus, VideoStore, is_held, lock_file};
use tokio::time::{Instant, sleep};

use crate::media::{failed, program, recent_scrcpy};

const MIB: u64 = 1 << 20;
/// For the recorder to start, and to finish its file.
const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const POLL: Duration = Duration::from_millis(100);

pub struct Videos {
    home: PathBuf,
    config: Arc<Config>,
    pub(crate) records: VideoStore,
    /// thenar itself, whose `record-worker` command calls [`crate::record`].
    program: Option<PathBuf>,
}

impl Videos {
    pub fn new(
        home: PathBuf,
        config: Arc<Config>,
        records: VideoStore,
        program: Option<PathBuf>,
    ) -> Self {
        Self { home, config, records, program }
    }

    pub(crate) fn file(&self, id: &str, ending: &str) -> PathBuf {
        self.home.join("recording").join(format!("{id}.{ending}"))
    }

    pub(crate) fn remove_files(&self, id: &str) {
        for ending in ["mp4", "opus", "h264", "log", "lock"] {
            let _ = std::fs::remove_file(self.file(id, ending));
        }
    }

    /// The video as it is now: interrupted, if nobody is recording it.
    fn current(&self, id: &str) -> Result<Video> {
        let has_worker = is_held(&self.file(id, "lock"));
        let mut video = self.records.get(id)?;
        let is_new = video.status == VideoStatus::Starting
            && video.started_at > thenar_core::time_ago(PATIENCE);
        if video.is_live() && !has_worker && !is_new {
            let error = Error::new(code::INTERRUPTED, "the process that recorded it ended first");
            video.status = VideoStatus::Interrupted;
            video.error = Some(error.outcome(Outcome::Failed));
            self.records.save(&video)?;
            thenar_emulator::end_marked(&self.file(id, "lock"));
            self.remove_files(id);
        }
        Ok(video)
    }

    /// How large a new video of this device may grow.
    fn room_for(&self, device: &str) -> Result<u64> {
        if let Some(other) = self.live(device)?.first() {
            return Err(Error::new(code::CONFLICT, format!("{device} is being recorded already"))
                .hint("Stop that recording, or wait for its end.")
                .detail("recording", other.id.as_str()));
        }
        let limits = &self.config.recordings;
        let left = (u64::from(limits.total_mib) * MIB).saturating_sub(self.records.bytes()?);
        if left < MIB {
            let message = format!("recordings take all of their {} MiB", limits.total_mib);
            return Err(Error::new(code::LIMIT_EXCEEDED, message).hint(
                "The operator can run thenar storage cleanup, \
                 or raise recordings.total_mib in config.toml.",
            ));
        }
        Ok(left.min(u64::from(limits.max_mib) * MIB))
    }

    async fn wait_until(&self, id: &str, is_wanted: impl Fn(&Video) -> bool) -> Result<Video> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let video = self.current(id)?;
            if is_wanted(&video) {
                return Ok(video);
            }
            if Instant::now() > deadline {
                return Err(failed("the recorder does not answer"));
            }
            sleep(POLL).await;
        }
    }
}

#[async_trait]
impl VideoRecorder for Videos {
    fn live(&self, device: &str) -> Result<Vec<Video>> {
        let mut live = Vec::new();
        for stored in self.records.live()? {
            let video = self.current(&stored.id)?;
            if video.is_live() && video.device == device {
                live.push(video);
            }
        }
        Ok(live)
    }

    async fn check_can_start(&self, device: &str, tracks: Tracks) -> Result<()> {
        program("ffprobe")?;
        if tracks != Tracks::Screen {
            recent_scrcpy().await?;
        }
        self.room_for(device)?;
        Ok(())
    }

    async fn start(&self, mut video: Video) -> Result<Video> {
        let cannot_start = |why: &str| {
            Error::new(code::RECORDING_FAILED, format!("the recorder cannot be started: {why}"))
        };
        let program = self.program.as_ref().ok_or_else(|| cannot_start("there is none"))?;
        let counting = lock_file(&self.home.join("locks/recordings")).await?;
        video.max_bytes = self.room_for(&video.device)?;
        self.records.save(&video)?;
        drop(counting);

        let mut command = tokio::process::Command::new(program);
        command.args(["record-worker", &video.id]).env("THENAR_HOME", &self.home);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Err(cause) = thenar_platform::detach(&mut command).spawn() {
            video.status = VideoStatus::Failed;
            video.error = Some(cannot_start(&cause.to_string()));
            self.records.save(&video)?;
            return Ok(video);
        }
        tracing::info!(id = video.id, "started a recorder");
        self.wait_until(&video.id, |video| video.status != VideoStatus::Starting).await
    }

    async fn stop(&self, id: &str) -> Result<Video> {
        self.records.request_stop(id)?;
        self.wait_until(id, |video| !video.is_live()).await
    }
}
