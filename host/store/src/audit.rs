//! The audit log. Each entry's hash covers its columns and the hash before it.

use std::io::Write;

use rusqlite::params;
use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Error, Result, Task, code};

use crate::database::{Database, Db, json};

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
    let actor = Actor {
        caller: row.get(3)?,
        skill: row.get(4)?,
        digest: row.get(5)?,
        device: row.get(6)?,
        task: row.get(7)?,
    };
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
        let found =
            self.rows("SELECT seq, hash FROM audit_marks WHERE name = ?", [name], |row| {
                Ok(AuditMark { seq: row.get(0)?, hash: row.get(1)? })
            })?;
        found.into_iter().next().ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    fn set_mark(self, name: &str, seq: i64, hash: &str) -> rusqlite::Result<()> {
        self.run(
            "UPDATE audit_marks SET seq = ?, hash = ? WHERE name = ?",
            params![seq, hash, name],
        )
        .map(drop)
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

    fn audit_page(self, after: i64) -> rusqlite::Result<Vec<AuditEntry>> {
        self.rows(
            "SELECT * FROM audit WHERE seq > ? ORDER BY seq LIMIT ?",
            params![after, PAGE as i64],
            entry,
        )
    }
}

/// Gives each entry to `visit`, in order, until it fails. `page` reads those after a number.
fn walk(
    mut page: impl FnMut(i64) -> Result<Vec<AuditEntry>>,
    mut visit: impl FnMut(AuditEntry) -> Result<()>,
) -> Result<()> {
    let mut after = i64::MIN;
    loop {
        let entries = page(after)?;
        let Some(last) = entries.last() else { return Ok(()) };
        after = last.seq;
        for entry in entries {
            visit(entry)?;
        }
    }
}

fn verify(db: Db<'_>, known: Option<&str>) -> Result<(AuditMark, u64)> {
    let unreadable = |cause| Error::storage("thenar.db", cause);
    let anchor = db.mark("anchor").map_err(unreadable)?;
    let head = db.mark("head").map_err(unreadable)?;
    let mut last = anchor.clone();
    let mut count = 0;
    let mut has_met_known = known.is_none_or(|known| known == anchor.hash);
    let mut has_archive_entry = anchor.seq == 0;
    let check =
        |entry: AuditEntry| {
            if entry.seq != last.seq + 1 {
                return Err(broken(format!("entry {} is missing", last.seq + 1))
                    .detail("seq", last.seq + 1));
            }
            if entry.hash != entry.hash_after(&last.hash) {
                return Err(broken(format!("entry {} was edited or moved", entry.seq))
                    .detail("seq", entry.seq));
            }
            has_met_known |= known == Some(&entry.hash);
            has_archive_entry |= entry.kind == "archive" && entry.detail == json(&anchor);
            last = AuditMark { seq: entry.seq, hash: entry.hash };
            count += 1;
            Ok(())
        };
    walk(|after| db.audit_page(after).map_err(unreadable), check)?;
    if last != head {
        return Err(broken(format!(
            "it ends at entry {}, but {} were written",
            last.seq, head.seq
        )));
    }
    if !has_archive_entry {
        let gone = anchor.seq;
        return Err(broken(format!(
            "its first {gone} entries are gone, and it records no archive of them"
        )));
    }
    if !has_met_known {
        return Err(broken("no entry has the hash that was given".into())
            .hint("If that entry was archived, look for it in the archive."));
    }
    Ok((head, count))
}

fn write_line(out: &mut impl Write, entry: &AuditEntry) -> Result<()> {
    writeln!(out, "{}", thenar_core::text::printable_json(&json(entry)))
        .map_err(|cause| Error::storage("the export", cause))
}

#[derive(Clone)]
pub struct AuditLog(pub(crate) Database);

impl AuditLog {
    pub fn append(&self, actor: &Actor, kind: &str, detail: Value) -> Result<()> {
        self.0.write(|db| db.audit(actor, kind, detail))
    }

    /// Those with all the words of `search`, the newest first.
    pub fn entries(&self, search: &str, before: i64, limit: u32) -> Result<Vec<AuditEntry>> {
        let has_words = crate::search::has_all(
            "concat_ws(' ', kind, caller, skill, task, device, detail)",
            "?3",
        );
        let sql = format!(
            "SELECT * FROM audit WHERE seq < ?1 AND {has_words} ORDER BY seq DESC LIMIT ?2"
        );
        self.0.read_on_own_connection(|db| {
            db.rows(&sql, params![before, limit, crate::search::words(search)], entry)
        })
    }

    /// Checks the whole chain, and that it passes through `known`, a head that was kept elsewhere.
    /// Gives the head and the number of entries.
    pub fn verify(&self, known: Option<&str>) -> Result<(AuditMark, u64)> {
        self.0.read_on_own_connection(|db| Ok(verify(db, known)))?
    }

    /// Each page is a transaction of its own, so a visitor that stalls holds up no other process.
    fn visit_in_pages(&self, visit: impl FnMut(AuditEntry) -> Result<()>) -> Result<()> {
        walk(|after| self.0.read_on_own_connection(|db| db.audit_page(after)), visit)
    }

    /// Writes the entries as JSON Lines.
    pub fn export(&self, out: &mut impl Write) -> Result<()> {
        self.visit_in_pages(|entry| write_line(out, &entry))
    }

    /// Moves all but the last `keep` entries to `file`. Gives how many moved.
    pub fn archive(&self, file: std::fs::File, keep: u32, caller: &str) -> Result<u64> {
        let (head, _) = self.verify(None)?;
        let mut out = std::io::BufWriter::new(&file);
        let mut last = None;
        let mut count = 0;
        self.visit_in_pages(|entry| {
            if entry.seq <= head.seq - i64::from(keep) {
                write_line(&mut out, &entry)?;
                last = Some(AuditMark { seq: entry.seq, hash: entry.hash });
                count += 1;
            }
            Ok(())
        })?;
        out.flush()
            .and_then(|()| file.sync_all())
            .map_err(|cause| Error::storage("the archive", cause))?;
        let Some(anchor) = last else { return Ok(0) };
        self.0.write(|db| {
            if db.run("DELETE FROM audit WHERE seq <= ?", [anchor.seq])? > 0 {
                db.set_mark("anchor", anchor.seq, &anchor.hash)?;
                db.audit(&Actor::operator(caller), "archive", json!(anchor))?;
            }
            Ok(count)
        })
    }
}
