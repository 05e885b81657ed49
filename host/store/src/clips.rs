//! Recordings of a phone's screen and sound. In the code they are clips, since the virtual phone replays recordings
//! of another kind.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result};

use crate::{Store, json, not_found};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClipStatus {
    Starting,
    Recording,
    /// ffprobe has found its tracks.
    Complete,
    Failed,
    /// The process that recorded it ended first.
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clip {
    pub id: String,
    pub device: String,
    pub caller: String,
    /// The outermost task that started it.
    pub task: String,
    pub status: ClipStatus,
    pub video: bool,
    pub audio: bool,
    pub max_seconds: u32,
    pub max_bytes: u64,
    /// `scrcpy` or `screenrecord`.
    pub tool: Option<String>,
    /// `stop`, `time`, `size` or `tool`.
    pub ended_by: Option<String>,
    pub seconds: Option<f64>,
    pub artifact: Option<String>,
    pub bytes: Option<u64>,
    pub error: Option<Error>,
    pub started_at: String,
}

impl Clip {
    pub fn is_live(&self) -> bool {
        matches!(self.status, ClipStatus::Starting | ClipStatus::Recording)
    }
}

impl Store {
    pub fn save_clip(&self, clip: &Clip) -> Result<()> {
        let sql = "INSERT INTO clips (id, live, record) VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET live = ?2, record = ?3";
        self.write(|db| db.run(sql, params![clip.id, clip.is_live(), json(clip)])).map(drop)
    }

    pub fn clip(&self, id: &str) -> Result<Clip> {
        self.read(|db| db.records("SELECT record FROM clips WHERE id = ?", [id]))?
            .pop()
            .ok_or_else(|| not_found("recording", id))
    }

    pub fn live_clips(&self) -> Result<Vec<Clip>> {
        self.read(|db| db.records("SELECT record FROM clips WHERE live", []))
    }

    /// The latest 50, the newest first.
    pub fn clips(&self, device: &str, caller: Option<&str>) -> Result<Vec<Clip>> {
        let sql = "SELECT record FROM clips WHERE record ->> 'device' = ?1 AND (?2 IS NULL OR record ->> 'caller' = ?2) ORDER BY rowid DESC LIMIT 50";
        self.read(|db| db.records(sql, params![device, caller]))
    }

    /// What complete clips take, and live ones may come to take.
    pub fn clip_bytes(&self) -> Result<u64> {
        let sql = "SELECT coalesce(sum(iif(live, clips.record ->> 'max_bytes', artifacts.record ->> 'bytes')), 0) FROM clips \
                   LEFT JOIN artifacts ON artifacts.id = clips.record ->> 'artifact' AND artifacts.record ->> 'deleted_at' IS NULL";
        Ok(self.read(|db| db.value::<i64>(sql, []))?.unwrap_or_default() as u64)
    }

    pub fn request_clip_stop(&self, id: &str) -> Result<()> {
        self.write(|db| db.run("UPDATE clips SET stop = 1 WHERE id = ?", [id])).map(drop)
    }

    pub fn clip_stop_requested(&self, id: &str) -> Result<bool> {
        Ok(self.read(|db| db.value("SELECT stop FROM clips WHERE id = ?", [id]))?.unwrap_or(true))
    }
}
