//! Tasks, their steps and their events.

use rusqlite::params;
use serde_json::json;
use thenar_core::text::word;
use thenar_core::{Error, Event, Outcome, Result, Status, Step, StepStatus, Task, code};

use crate::{Actor, Db, Store, json, not_found, record};

pub struct NewTask<'a> {
    pub task: &'a Task,
    pub root: &'a str,
    /// Equal for equal requests.
    pub fingerprint: &'a str,
    pub idempotency_key: Option<&'a str>,
}

/// Which tasks to list. `None` is any.
#[derive(Default)]
pub struct Filter<'a> {
    pub caller: Option<&'a str>,
    pub status: Option<Status>,
    /// A part of its name.
    pub skill: Option<&'a str>,
    pub device: Option<&'a str>,
}

pub enum Admission {
    Added,
    /// The key was used before, for the same request: this is that task's id.
    Repeat(String),
    /// The key was used before, for another request.
    Conflict,
}

impl Db<'_> {
    pub(crate) fn add_event(self, root: &str, event: &Event) -> rusqlite::Result<()> {
        let sql = "INSERT INTO events SELECT ?1, coalesce(max(number), 0) + 1, ?2 FROM events WHERE root = ?1";
        self.run(sql, params![root, json(event)]).map(drop)
    }

    fn save_step(self, root: &str, step: &Step) -> rusqlite::Result<()> {
        self.run(
            "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)",
            params![root, step.number, step.task, json(step)],
        )?;
        self.add_event(root, &Event::Step { step: Box::new(step.clone()) })
    }

    fn steps(self, root: &str) -> rusqlite::Result<Vec<Step>> {
        self.records("SELECT record FROM steps WHERE root = ? ORDER BY number", [root])
    }

    fn save_task(self, task: &Task) -> rusqlite::Result<()> {
        let bare =
            Task { steps: Vec::new(), rounds: Vec::new(), artifacts: Vec::new(), approval: None, ..task.clone() };
        let before: Option<String> = self.value("SELECT status FROM tasks WHERE id = ?", [&task.id])?;
        let sql = "UPDATE tasks SET status = ?, ended = ?, record = ? WHERE id = ?";
        self.run(sql, params![word(task.status), task.status.is_final(), json(&bare), task.id])?;
        match task.parent.is_none() && before != Some(word(task.status)) {
            true => self.add_event(&task.id, &Event::Status { status: task.status }),
            false => Ok(()),
        }
    }

    fn task(self, id: &str) -> rusqlite::Result<Option<Task>> {
        let found = self.rows("SELECT record, root FROM tasks WHERE id = ?", [id], |row| {
            Ok((record::<Task>(row, 0)?, row.get::<_, String>(1)?))
        })?;
        let Some((mut task, root)) = found.into_iter().next() else { return Ok(None) };
        (task.steps, task.rounds) = (self.steps(&root)?, self.rounds(id)?);
        task.artifacts = self.records("SELECT record FROM artifacts WHERE root = ? ORDER BY rowid", [&root])?;
        if root != id {
            task.steps.retain(|step| step.task == id);
            task.artifacts.retain(|artifact| artifact.task == id);
        }
        if task.status == Status::Waiting {
            task.approval =
                self.records("SELECT record FROM approvals WHERE task = ? AND status = 'pending'", [id])?.pop();
        }
        Ok(Some(task))
    }

    /// Closes what a task that has stopped left open: a step in flight, approvals, and the tasks it called.
    fn close_remains(self, root: &Task, error: &Error) -> rusqlite::Result<()> {
        for step in self.steps(&root.id)?.into_iter().filter(|step| step.status == StepStatus::Pending) {
            let step =
                Step { status: StepStatus::Unknown, error: Some(error.clone().outcome(Outcome::Unknown)), ..step };
            self.save_step(&root.id, &step)?;
            self.audit(&Actor::of(root), "result", json!({"step": step.number, "status": step.status}))?;
        }
        self.interrupt_approvals(root)?;
        self.close_rounds(&root.id, error)?;
        let sql = "SELECT record FROM tasks INDEXED BY tasks_open WHERE NOT ended AND root = ?1 AND id != ?1";
        let children: Vec<Task> = self.records(sql, [&root.id])?;
        children.into_iter().try_for_each(|child| {
            self.save_task(&Task { status: Status::after(error), error: Some(error.clone()), ..child })
        })
    }

    /// Ends the tasks of a process that has died.
    pub(crate) fn interrupt(self, owner: &str) -> rusqlite::Result<()> {
        for task in
            self.records::<Task>("SELECT record FROM tasks WHERE NOT ended AND owner = ? AND id = root", [owner])?
        {
            let steps = self.steps(&task.id)?;
            let any = |wanted: &[StepStatus]| steps.iter().any(|step| wanted.contains(&step.status));
            let outcome = match () {
                () if any(&[StepStatus::Pending, StepStatus::Unknown]) => Outcome::Unknown,
                () if any(&[StepStatus::Done, StepStatus::Failed]) => Outcome::Failed,
                () => Outcome::Rejected,
            };
            let error = Error::new(code::INTERRUPTED, "the process that ran this task ended first")
                .hint("Nothing is sent again. Look at the phone before starting over.")
                .outcome(outcome);
            self.close_remains(&task, &error)?;
            self.save_task(&Task { status: Status::Interrupted, paused: false, error: Some(error), ..task })?;
        }
        Ok(())
    }
}

impl Store {
    /// Adds a task that this process will run.
    pub fn add_task(&self, new: &NewTask<'_>) -> Result<Admission> {
        let (owner, task) = (self.owner()?, new.task);
        self.write(|db| {
            let sql = "SELECT id, fingerprint FROM tasks WHERE caller = ? AND idempotency_key = ?";
            let earlier = db.rows(sql, params![task.caller, new.idempotency_key], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
            if let Some((id, fingerprint)) = earlier.into_iter().next() {
                return Ok(if fingerprint == new.fingerprint { Admission::Repeat(id) } else { Admission::Conflict });
            }
            db.run(
                "INSERT INTO tasks (id, root, owner, caller, status, fingerprint, idempotency_key, record) VALUES (?, ?, ?, ?, '', ?, ?, '')",
                params![task.id, new.root, owner, task.caller, new.fingerprint, new.idempotency_key],
            )?;
            db.save_task(task).map(|()| Admission::Added)
        })
    }

    pub fn knows_key(&self, caller: &str, idempotency_key: Option<&str>) -> Result<bool> {
        let sql = "SELECT 1 FROM tasks WHERE caller = ? AND idempotency_key = ?";
        Ok(self.read(|db| db.value::<bool>(sql, params![caller, idempotency_key]))?.is_some())
    }

    /// Stores the task as it is now. `phone` is the phone whose lease it has just taken.
    pub fn save_task(&self, task: &Task, phone: Option<&str>) -> Result<()> {
        self.write(|db| {
            if let Some(phone) = phone {
                db.run("UPDATE tasks SET phone = ? WHERE id = ?", [phone, &task.id])?;
            }
            db.save_task(task)
        })
    }

    /// Stores an outermost task that has ended, and charges its caller for the time it ran.
    pub fn end_task(&self, task: &Task, ran_ms: u64) -> Result<()> {
        self.write(|db| {
            db.close_remains(
                task,
                task.error.as_ref().unwrap_or(&Error::new(code::CANCELLED, "the task that called it has ended")),
            )?;
            db.charge(&task.caller, 0, ran_ms)?;
            db.save_task(task)
        })
    }

    /// Stores a step with its audit entry, both or neither. A pending step is charged to the caller.
    pub fn save_step(
        &self,
        root: &str,
        step: &Step,
        actor: &Actor,
        kind: &str,
        detail: serde_json::Value,
    ) -> Result<()> {
        self.write(|db| {
            if step.status == StepStatus::Pending {
                db.charge(&actor.caller, 1, 0)?;
            }
            db.save_step(root, step)?;
            db.audit(actor, kind, detail)
        })
    }

    pub fn task(&self, id: &str) -> Result<Task> {
        let read = || {
            self.read(|db| db.task(id))?
                .ok_or_else(|| not_found("task", id).hint("See the tasks with: thenar task list"))
        };
        match read()? {
            task if !task.status.is_final() && self.recover()? => read(),
            task => Ok(task),
        }
    }

    /// Outermost tasks, the newest first, starting after the task `after`.
    pub fn tasks(&self, filter: &Filter<'_>, after: Option<&str>, limit: u32) -> Result<Vec<Task>> {
        self.recover()?;
        let before: i64 = match after {
            Some(id) => self
                .read(|db| db.value("SELECT seq FROM tasks WHERE id = ?", [id]))?
                .ok_or_else(|| not_found("task", id))?,
            None => i64::MAX,
        };
        let Filter { caller, status, skill, device } = filter;
        let whose = if caller.is_some() { "caller = ?1" } else { "?1 IS NULL" };
        let sql = format!(
            "SELECT id FROM tasks WHERE {whose} AND seq < ?2 AND id = root AND (?4 IS NULL OR status = ?4)
             AND (?5 IS NULL OR instr(record ->> 'skill', ?5)) AND (?6 IS NULL OR record ->> 'device' = ?6)
             ORDER BY seq DESC LIMIT ?3"
        );
        self.read(|db| {
            let ids: Vec<String> =
                db.rows(&sql, params![caller, before, limit, status.map(word), skill, device], |row| row.get(0))?;
            ids.iter().filter_map(|id| db.task(id).transpose()).collect()
        })
    }

    fn open_task(&self, condition: &str, value: &str) -> Result<Option<Task>> {
        let sql =
            format!("SELECT id FROM tasks INDEXED BY tasks_open WHERE NOT ended AND {condition} ORDER BY seq DESC");
        let id: Option<String> = self.read(|db| db.value(&sql, [value]))?;
        Ok(id.map(|id| self.task(&id)).transpose()?.filter(|task| !task.status.is_final()))
    }

    /// The task that holds this phone's lease.
    pub fn holder(&self, phone: &str) -> Result<Option<Task>> {
        self.open_task("phone = ?", phone)
    }

    /// The outermost tasks that have not ended, on one device or on any.
    pub fn open_tasks(&self, device: Option<&str>) -> Result<Vec<Task>> {
        let sql = "SELECT record FROM tasks INDEXED BY tasks_open WHERE NOT ended AND id = root AND (?1 IS NULL OR record ->> 'device' = ?1) ORDER BY seq";
        self.read(|db| db.records(sql, [device]))
    }

    /// A caller's latest outermost task.
    pub fn last_task_of(&self, caller: &str) -> Result<Option<Task>> {
        let sql = "SELECT id FROM tasks WHERE caller = ? AND id = root ORDER BY seq DESC LIMIT 1";
        self.read(|db| db.value::<String>(sql, [caller]))?.map(|id| self.task(&id)).transpose()
    }

    /// The task that an equal request started, if it waits for approval.
    pub fn waiting_twin(&self, fingerprint: &str) -> Result<Option<Task>> {
        self.open_task("status = 'waiting' AND fingerprint = ?", fingerprint)
    }

    /// A task's events after the one with this number, each with its own.
    pub fn events(&self, root: &str, after: u32) -> Result<Vec<(u32, Event)>> {
        let sql = "SELECT number, record FROM events WHERE root = ? AND number > ? ORDER BY number";
        self.read(|db| db.rows(sql, params![root, after], |row| Ok((row.get(0)?, record(row, 1)?))))
    }

    /// Asks whichever process runs the task to stop it. Gives the id of its outermost task.
    pub fn request_cancel(&self, id: &str) -> Result<String> {
        let sql = "UPDATE tasks SET cancel = 1 WHERE id = (SELECT root FROM tasks WHERE id = ?) RETURNING id";
        self.write(|db| db.value(sql, [id]))?.ok_or_else(|| not_found("task", id))
    }

    pub fn cancel_requested(&self, id: &str) -> Result<bool> {
        Ok(self.read(|db| db.value("SELECT cancel FROM tasks WHERE id = ?", [id]))?.unwrap_or_default())
    }
}
