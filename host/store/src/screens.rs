//! What lets refs and diffs work from one process to the next.

use rusqlite::params;
use thenar_core::Result;

use crate::{Db, Store};

/// Older refs of a device are forgotten. Their numbers are never used again.
const KEPT_REFS: i64 = 200_000;
const KEPT_VIEWS: i64 = 200;

fn number_of(db: Db<'_>, device: &str, identity: &str) -> rusqlite::Result<Option<u32>> {
    db.value("SELECT number FROM refs WHERE device = ? AND identity = ?", [device, identity])
}

impl Store {
    /// The ref number for each identity, made if it is new.
    pub fn refs(&self, device: &str, identities: &[&str]) -> Result<Vec<u32>> {
        if let Some(known) =
            self.read(|db| identities.iter().map(|identity| number_of(db, device, identity)).collect())?
        {
            return Ok(known);
        }
        self.write(|db| {
            let mut last: u32 = db
                .value("SELECT number FROM refs WHERE device = ? ORDER BY number DESC", [device])?
                .unwrap_or_default();
            db.run("DELETE FROM refs WHERE device = ? AND number < ?", params![device, i64::from(last) - KEPT_REFS])?;
            let number = |identity: &&str| {
                if let Some(number) = number_of(db, device, identity)? {
                    return Ok(number);
                }
                last += 1;
                db.run("INSERT INTO refs VALUES (?, ?, ?)", params![device, last, identity]).map(|_| last)
            };
            identities.iter().map(number).collect()
        })
    }

    pub fn identity(&self, device: &str, number: u64) -> Result<Option<String>> {
        self.read(|db| {
            db.value("SELECT identity FROM refs WHERE device = ? AND number = ?", params![device, number as i64])
        })
    }

    pub fn view(&self, key: &str) -> Result<Option<String>> {
        self.read(|db| db.value("SELECT view FROM views WHERE key = ?", [key]))
    }

    pub fn keep_view(&self, key: &str, view: &str) -> Result<()> {
        if self.view(key)?.as_deref() == Some(view) {
            return Ok(());
        }
        self.write(|db| {
            db.run("INSERT OR REPLACE INTO views (key, view) VALUES (?, ?)", [key, view])?;
            db.run("DELETE FROM views WHERE seq <= last_insert_rowid() - ?", [KEPT_VIEWS]).map(drop)
        })
    }
}
