//! The audit log. Each entry's hash covers its columns and the hash before it.

use std::io::Write;

use rusqlite::params;
use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Error, Result, Task, code};

use crate::{Db, Store, json};

const PAGE: usize = 5_000;

/// Who did something. What does not apply is empty.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Actor {
    pub caller: String,
    pub skill: String,
    pub digest: String,
    pub device: String,
    pub task: String,
}

impl Actor {
    pub fn of(task: &Task) -> Self {
        Self {
            caller: task.caller.clone(),
            skill: task.skill.clone(),
            digest: task.digest.clone(),
            device: task.device.clone(),
            task: task.id.clone(),
        }
    }

    pub fn operator(caller: &str) -> Self {
        Self { caller: caller.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct AuditEntry {
    pub seq: i64,
    pub at: String,
    pub kind: String,
    #[serde(flatten)]
    pub actor: Actor,
    /// JSON, as text, since the hash covers its exact bytes.
    pub detail: String,
    pub hash: String,
}

/// A place in the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AuditMark {
    pub seq: i64,
    pub hash: String,
}

impl AuditEntry {
    fn hash_after(&self, before: &str) -> String {
        let Actor { caller, skill, digest, device, task } = &self.actor;
        thenar_core::sha256(json(&json!([
            before,
            self.seq,
            self.at,
            self.kind,
            caller,
            skill,
            digest,
            device,
            task,
            self.detail
        ])))
    }
}

fn entry(row: &rusqlite::Row<'_>) -> rusqlite::Result<AuditEntry> {
    let actor =
        Actor { caller: row.get(3)?, skill: row.get(4)?, digest: row.get(5)?, device: row.get(6)?, task: row.get(7)? };
    Ok(AuditEntry {
        seq: row.get(0)?,
        at: row.get(1)?,
        kind: row.get(2)?,
        actor,
        detail: row.get(8)?,
        hash: row.get(9)?,
    })
}

fn broken(why: String) -> Error {
    Error::new(code::AUDIT_BROKEN, format!("the audit log has been changed: {why}"))
}

impl Db<'_> {
    fn mark(self, name: &str) -> rusqlite::Result<AuditMark> {
        let found = self.rows("SELECT seq, hash FROM audit_marks WHERE name = ?", [name], |row| {
            Ok(AuditMark { seq: row.get(0)?, hash: row.get(1)? })
        })?;
        found.into_iter().next().ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    fn set_mark(self, name: &str, seq: i64, hash: &str) -> rusqlite::Result<()> {
        self.run("UPDATE audit_marks SET seq = ?, hash = ? WHERE name = ?", params![seq, hash, name]).map(drop)
    }

    pub(crate) fn audit(self, actor: &Actor, kind: &str, detail: Value) -> rusqlite::Result<()> {
        let head = self.mark("head")?;
        let entry = AuditEntry {
            seq: head.seq + 1,
            at: thenar_core::now(),
            kind: kind.into(),
            actor: actor.clone(),
            detail: json(&detail),
            hash: String::new(),
        };
        let hash = entry.hash_after(&head.hash);
        self.run(
            "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                entry.seq,
                entry.at,
                kind,
                actor.caller,
                actor.skill,
                actor.digest,
                actor.device,
                actor.task,
                entry.detail,
                hash
            ],
        )?;
        self.set_mark("head", entry.seq, &hash)
    }

    /// Gives each entry to `visit`, in order, until it fails.
    fn walk(self, mut visit: impl FnMut(AuditEntry) -> Result<()>) -> rusqlite::Result<Result<()>> {
        let mut after = i64::MIN;
        loop {
            let sql = "SELECT * FROM audit WHERE seq > ? ORDER BY seq LIMIT ?";
            let page = self.rows(sql, params![after, PAGE as i64], entry)?;
            let Some(last) = page.last() else { return Ok(Ok(())) };
            after = last.seq;
            if let Err(error) = page.into_iter().try_for_each(&mut visit) {
                return Ok(Err(error));
            }
        }
    }
}

fn write_line(out: &mut impl Write, entry: &AuditEntry) -> Result<()> {
    writeln!(out, "{}", thenar_core::text::printable_json(&json(entry)))
        .map_err(|cause| Error::storage("the export", cause))
}

impl Store {
    pub fn audit(&self, actor: &Actor, kind: &str, detail: Value) -> Result<()> {
        self.write(|db| db.audit(actor, kind, detail))
    }

    /// The newest first.
    pub fn audit_entries(&self, before: i64, limit: u32) -> Result<Vec<AuditEntry>> {
        self.read(|db| {
            db.rows("SELECT * FROM audit WHERE seq < ? ORDER BY seq DESC LIMIT ?", params![before, limit], entry)
        })
    }

    /// Checks the whole chain, and that it passes through `known`, a head that was kept elsewhere. Gives the
    /// head and the number of entries.
    pub fn verify_audit(&self, known: Option<&str>) -> Result<(AuditMark, u64)> {
        self.read(|db| {
            let (mut last, head) = (db.mark("anchor")?, db.mark("head")?);
            let (anchor, mut count) = (last.clone(), 0);
            let (mut met, mut vouched) = (known.is_none_or(|known| known == last.hash), anchor.seq == 0);
            let walked = db.walk(|entry| {
                if entry.seq != last.seq + 1 {
                    return Err(broken(format!("entry {} is missing", last.seq + 1)).detail("seq", last.seq + 1));
                }
                if entry.hash != entry.hash_after(&last.hash) {
                    return Err(broken(format!("entry {} was edited or moved", entry.seq)).detail("seq", entry.seq));
                }
                met |= known == Some(&entry.hash);
                vouched |= entry.kind == "archive" && entry.detail == json(&anchor);
                (last, count) = (AuditMark { seq: entry.seq, hash: entry.hash }, count + 1);
                Ok(())
            })?;
            Ok(walked.and_then(|()| match () {
                () if last != head => {
                    Err(broken(format!("it ends at entry {}, but {} were written", last.seq, head.seq)))
                }
                () if !vouched => {
                    Err(broken(format!("its first {} entries are gone, and it records no archive of them", anchor.seq)))
                }
                () if !met => Err(broken("no entry has the hash that was given".into())
                    .hint("If that entry was archived, look for it in the archive.")),
                () => Ok((head, count)),
            }))
        })?
    }

    /// Writes the entries as JSON Lines.
    pub fn export_audit(&self, out: &mut impl Write) -> Result<()> {
        self.read(|db| db.walk(|entry| write_line(out, &entry)))?
    }

    /// Moves all but the last `keep` entries to `file`. Gives how many moved.
    pub fn archive_audit(&self, file: std::fs::File, keep: u32, caller: &str) -> Result<u64> {
        let (head, _) = self.verify_audit(None)?;
        let (mut out, mut last, mut count) = (std::io::BufWriter::new(&file), None, 0);
        self.read(|db| {
            db.walk(|entry| {
                if entry.seq <= head.seq - i64::from(keep) {
                    write_line(&mut out, &entry)?;
                    (last, count) = (Some(AuditMark { seq: entry.seq, hash: entry.hash }), count + 1);
                }
                Ok(())
            })
        })??;
        out.flush().and_then(|()| file.sync_all()).map_err(|cause| Error::storage("the archive", cause))?;
        let Some(anchor) = last else { return Ok(0) };
        self.write(|db| {
            if db.run("DELETE FROM audit WHERE seq <= ?", [anchor.seq])? > 0 {
                db.set_mark("anchor", anchor.seq, &anchor.hash)?;
                db.audit(&Actor::operator(caller), "archive", json!(anchor))?;
            }
            Ok(count)
        })
    }
}
