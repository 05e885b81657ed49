//! What lets refs and diffs work from one process to the next, and what tasks have learned of a
//! phone that it does not tell when asked.

use rusqlite::params;
use thenar_core::Result;

use crate::database::{Database, Db};

/// Older refs of a device are forgotten. Their numbers are never used again.
const KEPT_REFS: i64 = 200_000;
const KEPT_VIEWS: i64 = 200;
/// Of all phones together.
const KEPT_FACTS: i64 = 5_000;

fn number_of(db: Db<'_>, device: &str, identity: &str) -> rusqlite::Result<Option<u32>> {
    db.value("SELECT number FROM refs WHERE device = ? AND identity = ?", [device, identity])
}

#[derive(Clone)]
pub struct ScreenStore(pub(crate) Database);

impl ScreenStore {
    /// The ref number for each identity, made if it is new.
    pub fn refs(&self, device: &str, identities: &[&str]) -> Result<Vec<u32>> {
        if let Some(known) = self.0.read(|db| {
            identities.iter().map(|identity| number_of(db, device, identity)).collect()
        })? {
            return Ok(known);
        }
        self.0.write(|db| {
            let mut last: u32 = db
                .value("SELECT number FROM refs WHERE device = ? ORDER BY number DESC", [device])?
                .unwrap_or_default();
            db.run(
                "DELETE FROM refs WHERE device = ? AND number < ?",
                params![device, i64::from(last) - KEPT_REFS],
            )?;
            let number = |identity: &&str| -> rusqlite::Result<u32> {
                if let Some(number) = number_of(db, device, identity)? {
                    return Ok(number);
                }
                last += 1;
                db.run("INSERT INTO refs VALUES (?, ?, ?)", params![device, last, identity])?;
                Ok(last)
            };
            identities.iter().map(number).collect()
        })
    }

    pub fn identity(&self, device: &str, number: u64) -> Result<Option<String>> {
        self.0.read(|db| {
            db.value(
                "SELECT identity FROM refs WHERE device = ? AND number = ?",
                params![device, number as i64],
            )
        })
    }

    pub fn learned(&self, device: &str, subject: &str) -> Result<Option<String>> {
        self.0.read(|db| {
            db.value(
                "SELECT value FROM learned WHERE device = ? AND subject = ?",
                [device, subject],
            )
        })
    }

    pub fn learn(&self, device: &str, subject: &str, value: &str) -> Result<()> {
        if self.learned(device, subject)?.as_deref() == Some(value) {
            return Ok(());
        }
        self.0.write(|db| {
            let sql = "INSERT OR REPLACE INTO learned (device, subject, value) VALUES (?, ?, ?)";
            db.run(sql, [device, subject, value])?;
            db.run("DELETE FROM learned WHERE seq <= last_insert_rowid() - ?", [KEPT_FACTS])
                .map(drop)
        })
    }

    pub fn view(&self, key: &str) -> Result<Option<String>> {
        self.0.read(|db| db.value("SELECT view FROM views WHERE key = ?", [key]))
    }

    pub fn keep_view(&self, key: &str, view: &str) -> Result<()> {
        if self.view(key)?.as_deref() == Some(view) {
            return Ok(());
        }
        self.0.write(|db| {
            db.run("INSERT OR REPLACE INTO views (key, view) VALUES (?, ?)", [key, view])?;
            db.run("DELETE FROM views WHERE seq <= last_insert_rowid() - ?", [KEPT_VIEWS]).map(drop)
        })
    }
}
