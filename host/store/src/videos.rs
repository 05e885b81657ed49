//! Recordings of a phone's screen and sound. In the code they are videos, since the virtual phone
//! replays recordings of another kind. Their table is `clips`.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result};

use crate::database::{Database, json, not_found};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VideoStatus {
    Starting,
    Recording,
    /// ffprobe has found its tracks.
    Complete,
    Failed,
    /// The process that recorded it ended first.
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Video {
    pub id: String,
    pub device: String,
    pub caller: String,
    /// The outermost task that started it.
    pub task: String,
    pub status: VideoStatus,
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

impl Video {
    pub fn is_live(&self) -> bool {
        matches!(self.status, VideoStatus::Starting | VideoStatus::Recording)
    }
}

#[derive(Clone)]
pub struct VideoStore(pub(crate) Database);

impl VideoStore {
    pub fn save(&self, video: &Video) -> Result<()> {
        let sql = "INSERT INTO clips (id, live, record) VALUES (?1, ?2, ?3)
                   ON CONFLICT (id) DO UPDATE SET live = ?2, record = ?3";
        self.0.write(|db| db.run(sql, params![video.id, video.is_live(), json(video)])).map(drop)
    }

    pub fn get(&self, id: &str) -> Result<Video> {
        self.0
            .read(|db| db.records("SELECT record FROM clips WHERE id = ?", [id]))?
            .pop()
            .ok_or_else(|| not_found("recording", id))
    }

    pub fn live(&self) -> Result<Vec<Video>> {
        self.0.read(|db| db.records("SELECT record FROM clips WHERE live", []))
    }

    /// The latest 50, the newest first.
    pub fn list(&self, device: &str, caller: Option<&str>) -> Result<Vec<Video>> {
        let sql = "SELECT record FROM clips WHERE record ->> 'device' = ?1
                   AND (?2 IS NULL OR record ->> 'caller' = ?2) ORDER BY rowid DESC LIMIT 50";
        self.0.read_on_own_connection(|db| db.records(sql, params![device, caller]))
    }

    /// The artifacts of a device's recordings, whose files have not been deleted.
    pub fn artifacts(&self, device: &str) -> Result<Vec<thenar_core::Artifact>> {
        let sql = "SELECT artifacts.record FROM clips
                   JOIN artifacts ON artifacts.id = clips.record ->> 'artifact'
                   WHERE clips.record ->> 'device' = ?
                   AND artifacts.record ->> 'deleted_at' IS NULL";
        self.0.read_on_own_connection(|db| db.records(sql, [device]))
    }

    /// What complete videos take, and live ones may come to take.
    pub fn bytes(&self) -> Result<u64> {
        let sql = "SELECT coalesce(sum(
                       iif(live, clips.record ->> 'max_bytes', artifacts.record ->> 'bytes')
                   ), 0) FROM clips
                   LEFT JOIN artifacts ON artifacts.id = clips.record ->> 'artifact'
                   AND artifacts.record ->> 'deleted_at' IS NULL";
        Ok(self.0.read_on_own_connection(|db| db.value::<i64>(sql, []))?.unwrap_or_default() as u64)
    }

    pub fn request_stop(&self, id: &str) -> Result<()> {
        self.0.write(|db| db.run("UPDATE clips SET stop = 1 WHERE id = ?", [id])).map(drop)
    }

    pub fn is_stop_requested(&self, id: &str) -> Result<bool> {
        Ok(self.0.read(|db| db.value("SELECT stop FROM clips WHERE id = ?", [id]))?.unwrap_or(true))
    }
}
