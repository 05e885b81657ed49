//! Recordings of the screen and its sound. Each has a process of its own, so that it outlasts the task that starts it.

mod media;
mod worker;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Outcome, Result, code};
use thenar_store::{Clip, ClipStatus, is_held};
use tokio::time::{Instant, sleep};

pub(crate) use media::{program, recent_scrcpy};

use crate::Engine;
use crate::follow::POLL;
use crate::lease::lock_file;

const MIB: u64 = 1 << 20;
/// For the recorder to start, and to finish its file.
const PATIENCE: Duration = Duration::from_secs(60);

impl Engine {
    /// `program` is thenar itself, whose `record-worker` command calls [`Engine::record_clip`].
    pub fn with_recorder(self: Arc<Self>, program: PathBuf) -> Arc<Self> {
        self.recorder.get_or_init(|| program);
        self
    }

    fn clip_file(&self, id: &str, ending: &str) -> PathBuf {
        self.store.home().join("recording").join(format!("{id}.{ending}"))
    }

    fn remove_clip_files(&self, id: &str) {
        ["mp4", "opus", "h264", "log", "lock"]
            .iter()
            .for_each(|ending| drop(std::fs::remove_file(self.clip_file(id, ending))));
    }

    /// The clip as it is now: interrupted, if nobody is recording it.
    fn clip(&self, id: &str) -> Result<Clip> {
        let is_attended = is_held(&self.clip_file(id, "lock"));
        let mut clip = self.store.clip(id)?;
        let is_new = clip.status == ClipStatus::Starting && clip.started_at > thenar_core::time_ago(PATIENCE);
        if clip.is_live() && !is_attended && !is_new {
            let error =
                Error::new(code::INTERRUPTED, "the process that recorded it ended first").outcome(Outcome::Failed);
            (clip.status, clip.error) = (ClipStatus::Interrupted, Some(error));
            self.store.save_clip(&clip)?;
            thenar_emulator::end_marked(&self.clip_file(id, "lock"));
            self.remove_clip_files(id);
        }
        Ok(clip)
    }

    pub(crate) fn live_clips(&self, device: &str) -> Result<Vec<Clip>> {
        let all = self.store.live_clips()?.iter().map(|clip| self.clip(&clip.id)).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().filter(|clip| clip.is_live() && clip.device == device).collect())
    }

    /// How large a new clip of this device may grow.
    pub(crate) fn room_for_clip(&self, device: &str) -> Result<u64> {
        if let Some(other) = self.live_clips(device)?.first() {
            return Err(Error::new(code::CONFLICT, format!("{device} is being recorded already"))
                .hint("Stop that recording, or wait for its end.")
                .detail("recording", other.id.as_str()));
        }
        let limits = &self.config.recordings;
        match (u64::from(limits.total_mib) * MIB).saturating_sub(self.store.clip_bytes()?) {
            left if left < MIB => {
                Err(Error::new(code::LIMIT_EXCEEDED, format!("recordings take all of their {} MiB", limits.total_mib))
                    .hint("The operator can run thenar storage cleanup, or raise recordings.total_mib in config.toml."))
            }
            left => Ok(left.min(u64::from(limits.max_mib) * MIB)),
        }
    }

    async fn clip_once(&self, id: &str, wanted: impl Fn(&Clip) -> bool) -> Result<Clip> {
        let until = Instant::now() + PATIENCE;
        loop {
            match self.clip(id)? {
                clip if wanted(&clip) => return Ok(clip),
                _ if Instant::now() > until => {
                    return Err(
                        Error::new(code::RECORDING_FAILED, "the recorder does not answer").outcome(Outcome::Failed)
                    );
                }
                _ => sleep(POLL).await,
            }
        }
    }

    /// Ends once it is recording, or has failed to.
    pub(crate) async fn start_clip(&self, mut clip: Clip) -> Result<Clip> {
        let failed = |why: String| Error::new(code::RECORDING_FAILED, format!("the recorder cannot be started: {why}"));
        let mut command =
            tokio::process::Command::new(self.recorder.get().ok_or_else(|| failed("there is none".into()))?);
        command.args(["record-worker", &clip.id]).env("THENAR_HOME", self.store.home());
        let turn = lock_file(&self.store.home().join("locks/recordings")).await?;
        clip.max_bytes = self.room_for_clip(&clip.device)?;
        self.store.save_clip(&clip)?;
        drop(turn);
        if let Err(cause) = thenar_emulator::detach(&mut command)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
        {
            (clip.status, clip.error) = (ClipStatus::Failed, Some(failed(cause.to_string())));
            return self.store.save_clip(&clip).map(|()| clip);
        }
        self.clip_once(&clip.id, |clip| clip.status != ClipStatus::Starting).await
    }

    /// Ends once its file has been checked.
    pub(crate) async fn stop_clip(&self, id: &str) -> Result<Clip> {
        self.store.request_clip_stop(id)?;
        self.clip_once(id, |clip| !clip.is_live()).await
    }
}
