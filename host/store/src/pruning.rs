//! Deleting tasks and artifacts when the operator says so. Audit entries and spent idempotency keys
//! always stay.

use std::collections::HashSet;
use std::time::Duration;

use rusqlite::params;
use serde::Serialize;
use serde_json::json;
use thenar_core::{Artifact, Check, Error, Result, Task, code};

use crate::artifacts::ArtifactStore;
use crate::audit::Actor;
use crate::database::{Database, Db, json, not_found};
use crate::journal::Journal;
use crate::replay_logs::ReplayLogStore;

/// One transaction deletes this many, so that running tasks can write in between.
const BATCH: usize = 200;
const IN_BATCH: &str = "IN (SELECT value FROM json_each(?1))";
/// A recording that is under way will still add an artifact to its task.
const IS_FINISHED: &str = "ended AND id NOT IN (SELECT record ->> 'task' FROM clips WHERE live)";

/// What to keep. With both limits, whatever either of them keeps stays.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub younger_than: Option<Duration>,
    pub newest: Option<u32>,
}

impl Retention {
    fn cutoff(self) -> String {
        thenar_core::time_ago(self.younger_than.unwrap_or_default())
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub tasks: usize,
    pub artifacts: usize,
    pub artifact_bytes: u64,
}

impl Pruned {
    fn add_artifacts(&mut self, artifacts: &[Artifact]) {
        self.artifacts += artifacts.len();
        self.artifact_bytes += artifacts.iter().map(|artifact| artifact.bytes).sum::<u64>();
    }
}

/// What is left of a task: who ran which skill where and when, and how that ended.
fn without_content(task: Task) -> Task {
    let error = task
        .error
        .map(|error| Error::new(&error.code, "its message was deleted").outcome(error.outcome));
    // Who made the checks is a part of the verdict.
    let without_condition = |check| Check { condition: "[deleted]".into(), ..check };
    Task {
        checks: task.checks.into_iter().map(without_condition).collect(),
        id: task.id,
        skill: task.skill,
        device: task.device,
        status: task.status,
        verified: task.verified,
        error,
        digest: task.digest,
        caller: task.caller,
        created_at: task.created_at,
        duration_ms: task.duration_ms,
        notes: vec!["The operator has deleted this task's content.".into()],
        ..Task::default()
    }
}

/// `roots` is a JSON list of outermost tasks. Gives the ids of the tasks that they called.
fn erase_content(db: Db<'_>, roots: &str) -> rusqlite::Result<Vec<String>> {
    for (table, column) in [
        ("steps", "root"),
        ("events", "root"),
        ("artifacts", "root"),
        ("rounds", "task"),
        ("approvals", "task"),
        ("clips", "record ->> 'task'"),
    ] {
        db.run(&format!("DELETE FROM {table} WHERE {column} {IN_BATCH}"), [roots])?;
    }
    for task in
        db.records::<Task>(&format!("SELECT record FROM tasks WHERE id {IN_BATCH}"), [roots])?
    {
        let task = without_content(task);
        db.run("UPDATE tasks SET record = ?, erased = 1 WHERE id = ?", [&json(&task), &task.id])?;
    }
    // Nothing says which task read a view, and losing one only costs a diff.
    db.run("DELETE FROM views", [])?;
    let called = format!("DELETE FROM tasks WHERE root {IN_BATCH} AND id != root RETURNING id");
    db.rows(&called, [roots], |row| row.get(0))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    Keep,
    /// A task that a spent idempotency key leads to keeps its row even so.
    Remove,
}

#[derive(Clone)]
pub struct Pruner(pub(crate) Database);

impl Pruner {
    fn artifacts_of(&self, roots: &[String]) -> Result<Vec<Artifact>> {
        let sql = format!(
            "SELECT record FROM artifacts WHERE root {IN_BATCH} AND record ->> 'deleted_at' IS NULL"
        );
        self.0.read_on_own_connection(|db| db.records(&sql, [json(&roots)]))
    }

    fn erase_tasks(&self, roots: &[String], rows: Rows, caller: &str) -> Result<Pruned> {
        self.0.check_not_read_only()?;
        let files = ArtifactStore(self.0.clone());
        let mut pruned = Pruned { tasks: roots.len(), ..Pruned::default() };
        let mut ids: HashSet<String> = roots.iter().cloned().collect();
        for batch in roots.chunks(BATCH) {
            // Files go first: once its row is gone, nothing leads to a file.
            let artifacts = self.artifacts_of(batch)?;
            for artifact in &artifacts {
                files.remove_file(artifact)?;
            }
            pruned.add_artifacts(&artifacts);
            self.0.write(|db| {
                let listed = json(&batch);
                ids.extend(erase_content(db, &listed)?);
                if rows == Rows::Remove {
                    let has_key = "EXISTS (SELECT 1 FROM idempotency_keys WHERE task = tasks.id)";
                    db.run(
                        &format!("DELETE FROM tasks WHERE id {IN_BATCH} AND NOT {has_key}"),
                        [&listed],
                    )?;
                }
                let kind = if rows == Rows::Remove { "prune" } else { "task_delete" };
                db.audit(&Actor::operator(caller), kind, json!({"tasks": batch}))
            })?;
        }
        ReplayLogStore(self.0.clone()).remove(&ids)?;
        self.0.clear_log();
        Ok(pruned)
    }

    /// Deletes all that a task holds, with the tasks that it called. It stays listed.
    pub fn delete_task(&self, id: &str, caller: &str) -> Result<Pruned> {
        Journal(self.0.clone()).recover()?;
        let sql = format!("SELECT root, {IS_FINISHED} FROM tasks WHERE id = ?");
        let found =
            self.0.read(|db| db.rows(&sql, [id], |row| Ok((row.get(0)?, row.get(1)?))))?.pop();
        let (root, is_finished): (String, bool) = found.ok_or_else(|| not_found("task", id))?;
        if root != id {
            return Err(Error::invalid(format!("the task {id} is a part of {root}"))
                .hint(format!("Delete the whole: thenar task delete {root}")));
        }
        if !is_finished {
            return Err(Error::new(
                code::CONFLICT,
                format!("the task {id} or its recording has not ended"),
            )
            .hint(format!("Wait for it, or run: thenar task cancel {id}")));
        }
        self.erase_tasks(&[root], Rows::Keep, caller)
    }

    /// The outermost tasks that have ended and that the retention does not keep.
    pub fn old_tasks(&self, retention: Retention) -> Result<Vec<String>> {
        let is_spent = "erased AND EXISTS (SELECT 1 FROM idempotency_keys WHERE task = tasks.id)";
        let sql = format!(
            "SELECT id FROM (SELECT id, ended, record ->> 'created_at' AS created_at FROM tasks
             WHERE id = root AND NOT ({is_spent}) ORDER BY seq DESC LIMIT -1 OFFSET ?)
             WHERE {IS_FINISHED} AND created_at <= ?"
        );
        let limits = params![retention.newest.unwrap_or(0), retention.cutoff()];
        self.0.read_on_own_connection(|db| db.rows(&sql, limits, |row| row.get(0)))
    }

    /// What [`Pruner::prune_tasks`] would delete.
    pub fn measure_tasks(&self, roots: &[String]) -> Result<Pruned> {
        let mut pruned = Pruned { tasks: roots.len(), ..Pruned::default() };
        pruned.add_artifacts(&self.artifacts_of(roots)?);
        Ok(pruned)
    }

    /// `roots` are from [`Pruner::old_tasks`].
    pub fn prune_tasks(&self, roots: &[String], caller: &str) -> Result<Pruned> {
        self.erase_tasks(roots, Rows::Remove, caller)
    }

    /// The artifacts of tasks that have ended, which the retention does not keep.
    pub fn old_artifacts(&self, retention: Retention) -> Result<Vec<Artifact>> {
        let sql = "SELECT record FROM (SELECT root, record FROM artifacts
                   WHERE record ->> 'deleted_at' IS NULL
                   ORDER BY rowid DESC LIMIT -1 OFFSET ?) AS kept
                   WHERE record ->> 'created_at' <= ?
                   AND (SELECT ended FROM tasks WHERE id = kept.root)";
        self.0.read_on_own_connection(|db| {
            db.records(sql, params![retention.newest.unwrap_or(0), retention.cutoff()])
        })
    }

    /// What [`Pruner::prune_artifacts`] would delete.
    pub fn measure_artifacts(artifacts: &[Artifact]) -> Pruned {
        let mut pruned = Pruned::default();
        pruned.add_artifacts(artifacts);
        pruned
    }

    /// Deletes their files. Their tasks go on listing them, as deleted.
    pub fn prune_artifacts(&self, artifacts: &[Artifact], caller: &str) -> Result<Pruned> {
        let files = ArtifactStore(self.0.clone());
        for artifact in artifacts {
            files.delete(artifact, caller)?;
        }
        Ok(Self::measure_artifacts(artifacts))
    }
}
