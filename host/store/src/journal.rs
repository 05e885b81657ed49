//! Tasks, their steps and their events.

use rusqlite::params;
use serde_json::json;
use thenar_core::text::word;
use thenar_core::{
    Decision, Effect, Error, Event, Outcome, Result, Round, Status, Step, StepStatus, Task, code,
};

use crate::audit::Actor;
use crate::changes::{Subscription, Topic};
use crate::database::{Database, Db, json, not_found, record};
use crate::receipt::Receipt;

/// What becomes of a request while a task that an equal one started waits for approval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Twins {
    Join,
    StartAnother,
}

/// A request for an outermost task.
pub struct NewTask<'a> {
    pub caller: &'a str,
    /// Equal for equal requests.
    pub fingerprint: &'a str,
    pub idempotency_key: Option<&'a str>,
    pub twins: Twins,
}

/// Which tasks to list. `None` is any.
#[derive(Default)]
pub struct Filter<'a> {
    pub caller: Option<&'a str>,
    pub status: Option<Status>,
    /// A part of its name.
    pub skill: Option<&'a str>,
    pub device: Option<&'a str>,
    /// Words in its id, skill, input or error, in any case.
    pub search: &'a str,
}

pub enum Admission {
    Added,
    /// An earlier task, with this id, answers the request.
    Earlier(String),
}

/// The task that answers the request already. If that is a waiting twin, the request's key is spent
/// on it in the same transaction.
fn earlier_task(
    db: Db<'_>,
    request: &NewTask<'_>,
    fingerprint: &str,
) -> rusqlite::Result<Result<Option<String>>> {
    let sql = "SELECT task, fingerprint FROM idempotency_keys WHERE caller = ? AND key = ?";
    let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get::<_, String>(1)?));
    if let Some((task, spent_on)) =
        db.rows(sql, params![request.caller, request.idempotency_key], read)?.pop()
    {
        if spent_on != fingerprint {
            return Ok(Err(Error::new(
                code::CONFLICT,
                "this idempotency key was used for another request",
            )));
        }
        return Ok(Ok(Some(task)));
    }
    if request.twins == Twins::StartAnother {
        return Ok(Ok(None));
    }
    let sql = "SELECT id FROM tasks INDEXED BY tasks_open
               WHERE NOT ended AND status = 'waiting' AND fingerprint = ? ORDER BY seq DESC";
    let twin: Option<String> = db.value(sql, [fingerprint])?;
    if let Some(twin) = &twin {
        spend_key(db, request, fingerprint, twin)?;
    }
    Ok(Ok(twin))
}

fn spend_key(
    db: Db<'_>,
    request: &NewTask<'_>,
    fingerprint: &str,
    task: &str,
) -> rusqlite::Result<()> {
    if let Some(key) = request.idempotency_key {
        db.run(
            "INSERT INTO idempotency_keys VALUES (?, ?, ?, ?)",
            [request.caller, key, fingerprint, task],
        )?;
    }
    Ok(())
}

fn check_not_denied(decision: Option<&Decision>) -> Result<()> {
    if decision.is_none_or(|decision| decision.effect == Effect::Deny) {
        return Err(Error::new(code::INTERNAL, "policy has not allowed this step"));
    }
    Ok(())
}

impl Db<'_> {
    pub(crate) fn add_event(self, root: &str, event: &Event) -> rusqlite::Result<()> {
        let sql = "INSERT INTO events
                   SELECT ?1, coalesce(max(number), 0) + 1, ?2 FROM events WHERE root = ?1";
        self.announce(Topic::Task(root.into()));
        self.run(sql, params![root, json(event)]).map(drop)
    }

    fn add_task(
        self,
        task: &Task,
        root: &str,
        owner: &str,
        fingerprint: &str,
    ) -> rusqlite::Result<()> {
        let sql = "INSERT INTO tasks (id, root, owner, caller, status, fingerprint, record)
                   VALUES (?, ?, ?, ?, '', ?, '')";
        self.run(sql, [&task.id, root, owner, &task.caller, fingerprint])?;
        self.save_task(task)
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
        let bare = Task {
            steps: Vec::new(),
            rounds: Vec::new(),
            artifacts: Vec::new(),
            approval: None,
            ..task.clone()
        };
        let before: Option<String> =
            self.value("SELECT status FROM tasks WHERE id = ?", [&task.id])?;
        // Only a task that has not ended can be a twin, so no other needs its fingerprint.
        let sql = "UPDATE tasks SET status = ?1, ended = ?2, record = ?3,
                   fingerprint = iif(?2, '', fingerprint) WHERE id = ?4";
        self.run(sql, params![word(task.status), task.status.is_final(), json(&bare), task.id])?;
        if task.status == Status::Waiting || before == Some(word(Status::Waiting)) {
            self.announce(Topic::Control);
        }
        if task.parent.is_none() && before != Some(word(task.status)) {
            self.add_event(&task.id, &Event::Status { status: task.status })?;
        }
        Ok(())
    }

    fn task(self, id: &str) -> rusqlite::Result<Option<Task>> {
        let found = self.rows("SELECT record, root FROM tasks WHERE id = ?", [id], |row| {
            Ok((record::<Task>(row, 0)?, row.get::<_, String>(1)?))
        })?;
        let Some((mut task, root)) = found.into_iter().next() else { return Ok(None) };
        task.steps = self.steps(&root)?;
        task.rounds = self.rounds(id)?;
        task.artifacts =
            self.records("SELECT record FROM artifacts WHERE root = ? ORDER BY rowid", [&root])?;
        if root != id {
            task.steps.retain(|step| step.task == id);
            task.artifacts.retain(|artifact| artifact.task == id);
        }
        if task.status == Status::Waiting {
            task.approval = self
                .records(
                    "SELECT record FROM approvals WHERE task = ? AND status = 'pending'",
                    [id],
                )?
                .pop();
        }
        Ok(Some(task))
    }

    /// Closes what a task that has stopped left open: a step in flight, approvals, and the tasks it
    /// called.
    fn close_unfinished_parts(self, root: &Task, error: &Error) -> rusqlite::Result<()> {
        for step in
            self.steps(&root.id)?.into_iter().filter(|step| step.status == StepStatus::Pending)
        {
            let step = Step {
                status: StepStatus::Unknown,
                error: Some(error.clone().outcome(Outcome::Unknown)),
                ..step
            };
            self.save_step(&root.id, &step)?;
            self.audit(
                &Actor::of(root),
                "result",
                json!({"step": step.number, "status": step.status}),
            )?;
        }
        self.interrupt_approvals(root)?;
        self.close_rounds(&root.id, error)?;
        let sql = "SELECT record FROM tasks INDEXED BY tasks_open
                   WHERE NOT ended AND root = ?1 AND id != ?1";
        let children: Vec<Task> = self.records(sql, [&root.id])?;
        for child in children {
            self.save_task(&Task {
                status: Status::after(error),
                error: Some(error.clone()),
                ..child
            })?;
        }
        Ok(())
    }

    /// Ends the tasks of a process that has died.
    pub(crate) fn interrupt(self, owner: &str) -> rusqlite::Result<()> {
        let sql = "SELECT record FROM tasks WHERE NOT ended AND owner = ? AND id = root";
        for task in self.records::<Task>(sql, [owner])? {
            let steps = self.steps(&task.id)?;
            let any =
                |wanted: &[StepStatus]| steps.iter().any(|step| wanted.contains(&step.status));
            let outcome = if any(&[StepStatus::Pending, StepStatus::Unknown]) {
                Outcome::Unknown
            } else if any(&[StepStatus::Done, StepStatus::Failed]) {
                Outcome::Failed
            } else {
                Outcome::Rejected
            };
            let error = Error::new(code::INTERRUPTED, "the process that ran this task ended first")
                .hint("Nothing is sent again. Look at the phone before starting over.")
                .outcome(outcome);
            self.close_unfinished_parts(&task, &error)?;
            self.save_task(&Task {
                status: Status::Interrupted,
                paused: false,
                error: Some(error),
                ..task
            })?;
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Journal(pub(crate) Database);

impl Journal {
    pub fn subscribe(&self, topic: Topic) -> Subscription {
        self.0.subscribe(topic)
    }

    /// Marks the tasks of processes that have died as interrupted. Gives whether there were any.
    pub fn recover(&self) -> Result<bool> {
        if self.0.check_not_read_only().is_err() {
            return Ok(false);
        }
        let sql = "SELECT DISTINCT owner FROM tasks WHERE NOT ended";
        let mut owners: Vec<String> = self.0.read(|db| db.rows(sql, [], |row| row.get(0)))?;
        owners.retain(|owner| self.0.owners().is_gone(owner));
        for owner in &owners {
            self.0.write(|db| db.interrupt(owner))?;
        }
        Ok(!owners.is_empty())
    }

    /// The id of the task that answers the request already, if there is one.
    pub fn earlier_task(&self, request: &NewTask<'_>) -> Result<Option<String>> {
        let fingerprint = self.0.fingerprint_key().seal(request.fingerprint);
        // A twin whose process has died waits for nothing.
        self.recover()?;
        let find = |db: Db<'_>| earlier_task(db, request, &fingerprint);
        // Only a key that is spent on a twin is written.
        if request.idempotency_key.is_some() { self.0.write(find)? } else { self.0.read(find)? }
    }

    /// Adds an outermost task that this process will run, unless an earlier one answers the
    /// request.
    /// `phone` is the key of the phone that it is for.
    pub fn add_task(&self, request: &NewTask<'_>, task: &Task, phone: &str) -> Result<Admission> {
        self.0.check_not_read_only()?;
        let owner = self.0.owners().own_id()?;
        let fingerprint = self.0.fingerprint_key().seal(request.fingerprint);
        self.0.write(|db| match earlier_task(db, request, &fingerprint)? {
            Err(conflict) => Ok(Err(conflict)),
            Ok(Some(earlier)) => Ok(Ok(Admission::Earlier(earlier))),
            Ok(None) => {
                db.add_task(task, &task.id, owner, &fingerprint)?;
                db.run("UPDATE tasks SET for_phone = ? WHERE id = ?", [phone, &task.id])?;
                spend_key(db, request, &fingerprint, &task.id)?;
                Ok(Ok(Admission::Added))
            }
        })?
    }

    /// Adds a task that the outermost task `root` calls.
    pub fn add_called_task(&self, root: &str, task: &Task) -> Result<()> {
        let owner = self.0.owners().own_id()?;
        self.0.write(|db| db.add_task(task, root, owner, ""))
    }

    pub fn save_round(&self, task: &str, round: &Round) -> Result<()> {
        self.0.write(|db| db.save_round(task, round))
    }

    /// Afterwards `thenar.db` is whole by itself, and no file holds what has been overwritten.
    pub fn empty_write_ahead_log(&self) {
        self.0.clear_log();
    }

    /// Stores the task as it is now. `phone` is the phone whose lease it has just taken.
    pub fn save_task(&self, task: &Task, phone: Option<&str>) -> Result<()> {
        self.0.write(|db| {
            if let Some(phone) = phone {
                db.run("UPDATE tasks SET phone = ? WHERE id = ?", [phone, &task.id])?;
            }
            db.save_task(task)
        })
    }

    /// Stores an outermost task that has ended, and charges its caller for the time it ran.
    pub fn end_task(&self, task: &Task, ran_ms: u64) -> Result<()> {
        self.0.write(|db| {
            let cancelled = Error::new(code::CANCELLED, "the task that called it has ended");
            db.close_unfinished_parts(task, task.error.as_ref().unwrap_or(&cancelled))?;
            db.charge(&task.caller, 0, ran_ms)?;
            db.save_task(task)
        })
    }

    /// Stores that a step is about to be sent, with its audit entry, and charges its caller.
    pub fn record_intent(
        &self,
        step: &Step,
        actor: &Actor,
        detail: serde_json::Value,
    ) -> Result<Receipt> {
        check_not_denied(step.decision.as_ref())?;
        self.0.write(|db| {
            db.charge(&actor.caller, 1, 0)?;
            db.save_step(&actor.task, step)?;
            db.audit(actor, "action", detail)
        })?;
        Ok(Receipt::for_committed_intent())
    }

    /// Stores that the host is about to undo what a task changed. That is no step of the task's.
    pub fn record_undo(
        &self,
        step: &Step,
        actor: &Actor,
        detail: serde_json::Value,
    ) -> Result<Receipt> {
        check_not_denied(step.decision.as_ref())?;
        self.0.write(|db| db.audit(actor, "undo", detail))?;
        Ok(Receipt::for_committed_intent())
    }

    /// Stores how a step ended, with an audit entry of this kind: both or neither.
    pub fn record_end(
        &self,
        step: &Step,
        actor: &Actor,
        kind: &str,
        detail: serde_json::Value,
    ) -> Result<()> {
        self.0.write(|db| {
            db.save_step(&actor.task, step)?;
            db.audit(actor, kind, detail)
        })
    }

    pub fn task(&self, id: &str) -> Result<Task> {
        let read = || {
            self.0
                .read(|db| db.task(id))?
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
                .0
                .read_on_own_connection(|db| db.value("SELECT seq FROM tasks WHERE id = ?", [id]))?
                .ok_or_else(|| not_found("task", id))?,
            None => i64::MAX,
        };
        let Filter { caller, status, skill, device, search } = filter;
        let text = "concat_ws(' ', tasks.id, record ->> 'skill', record ->> 'input', record ->> '$.error.code', record ->> '$.error.message')";
        let has_words = crate::search::has_all(text, "?7");
        let whose = if caller.is_some() { "caller = ?1" } else { "?1 IS NULL" };
        let sql = format!(
            "SELECT id FROM tasks WHERE {whose} AND seq < ?2 AND id = root
             AND (?4 IS NULL OR status = ?4)
             AND (?5 IS NULL OR instr(record ->> 'skill', ?5))
             AND (?6 IS NULL OR record ->> 'device' = ?6) AND {has_words}
             ORDER BY seq DESC LIMIT ?3"
        );
        self.0.read_on_own_connection(|db| {
            let ids: Vec<String> = db.rows(
                &sql,
                params![
                    caller,
                    before,
                    limit,
                    status.map(word),
                    skill,
                    device,
                    crate::search::words(search)
                ],
                |row| row.get(0),
            )?;
            ids.iter().filter_map(|id| db.task(id).transpose()).collect()
        })
    }

    /// The task that holds this phone's lease.
    pub fn holder(&self, phone: &str) -> Result<Option<Task>> {
        let sql = "SELECT id FROM tasks INDEXED BY tasks_open
                   WHERE NOT ended AND phone = ? ORDER BY seq DESC";
        let Some(id) = self.0.read(|db| db.value::<String>(sql, [phone]))? else { return Ok(None) };
        let task = self.task(&id)?;
        Ok(if task.status.is_final() { None } else { Some(task) })
    }

    /// The outermost tasks that have not ended, on one device or on any.
    pub fn open_tasks(&self, device: Option<&str>) -> Result<Vec<Task>> {
        let sql = "SELECT record FROM tasks INDEXED BY tasks_open WHERE NOT ended AND id = root
                   AND (?1 IS NULL OR record ->> 'device' = ?1) ORDER BY seq";
        self.0.read(|db| db.records(sql, [device]))
    }

    /// A caller's latest outermost task.
    pub fn last_task_of(&self, caller: &str) -> Result<Option<Task>> {
        let sql = "SELECT id FROM tasks WHERE caller = ? AND id = root ORDER BY seq DESC LIMIT 1";
        self.0.read(|db| db.value::<String>(sql, [caller]))?.map(|id| self.task(&id)).transpose()
    }

    /// A task's events after the one with this number, each with its own.
    pub fn events(&self, root: &str, after: u32) -> Result<Vec<(u32, Event)>> {
        let sql = "SELECT number, record FROM events WHERE root = ? AND number > ? ORDER BY number";
        self.0
            .read(|db| db.rows(sql, params![root, after], |row| Ok((row.get(0)?, record(row, 1)?))))
    }

    /// Asks whichever process runs the task to stop it. Gives the id of its outermost task.
    pub fn request_cancel(&self, id: &str) -> Result<String> {
        let sql = "UPDATE tasks SET cancel = 1
                   WHERE id = (SELECT root FROM tasks WHERE id = ?) RETURNING id";
        let root = self.0.write(|db| {
            db.announce(Topic::Control);
            db.value(sql, [id])
        })?;
        root.ok_or_else(|| not_found("task", id))
    }

    pub fn is_cancel_requested(&self, id: &str) -> Result<bool> {
        Ok(self
            .0
            .read(|db| db.value("SELECT cancel FROM tasks WHERE id = ?", [id]))?
            .unwrap_or_default())
    }
}
