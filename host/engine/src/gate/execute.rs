//! Runs one skill, outermost or called, and decides how it ended.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use thenar_core::text::{printable, shorten};
use thenar_core::{Ambient, Capability, Error, Outcome, Result, Status, Task, code};
use thenar_store::NewTask;

use super::{Conditions, Gate, Own, Phone, Pilot, conditions, verify};
use crate::run::{Deadline, Run, timed_out};
use crate::tape::{Deck, Tape, value_of};
use crate::{Origin, locked};

const MAX_DEPTH: usize = 4;
/// The host's codes that a guest may raise itself. The others state facts that only the host knows.
const OPEN_CODES: [&str; 7] = [
    code::INVALID_ARGUMENT,
    code::NOT_FOUND,
    code::NOT_VERIFIED,
    code::TARGET_NOT_FOUND,
    code::TARGET_AMBIGUOUS,
    code::APP_NOT_FOUND,
    code::SKILL_FAILED,
];

impl Phone {
    pub async fn run_outermost(
        self: &Arc<Self>,
        run: &Arc<Run>,
        task: &mut Task,
        conditions: Conditions,
        deadline: Option<Deadline>,
    ) {
        let chain = vec![(run.request.skill.clone(), 0)];
        let gate = Gate {
            run: run.clone(),
            phone: self.clone(),
            task: task.id.clone(),
            chain,
            conditions,
            own: Mutex::default(),
        };
        // A process that died may have left the display turned.
        self.0.lock().await.restore_rotation().await;
        Arc::new(gate).execute(task, &run.request.input, deadline).await;
        run.scrub_task(task);
        let mut seat = self.0.lock().await;
        let grip = seat.grip();
        if seat.has_hands().await.unwrap_or_default() {
            task.crashes = seat.crashes(task.error.is_some()).await;
        }
        drop(grip);
        task.notes.extend(task.crashes.iter().map(|crash| {
            let what = if crash.kind == "anr" { "stopped responding" } else { "crashed" };
            format!("{} {what} during this task. device.logs has more.", crash.app)
        }));
        task.notes.extend(seat.restore_rotation().await);
        task.notes.extend(seat.lease.session.end());
        task.notes.extend(seat.takeover_note());
        let unrecorded = seat.recorder.take().and_then(|recorder| recorder.problem);
        task.notes.extend(unrecorded.map(|error| format!("The recording is not whole: {}.", error.message)));
        let deeds = std::mem::take(&mut seat.deeds);
        let last = seat.history.last().filter(|_| task.error.is_none());
        let kept = run.keep_tapes().and(last.map_or(Ok(()), |last| deeds.keep(run, &last.snapshot, &last.opened_by)));
        task.notes.extend(kept.err().map(|error| format!("It cannot be replayed: {}.", error.message)));
    }
}

impl Gate {
    /// What a guest says went wrong, without any claim that is not its to make.
    fn vet(&self, claimed: Error) -> Error {
        // An SDK raises this itself when its component was built without the capability's import.
        let lacking = claimed.details.get("capability").and_then(|name| name.as_str()?.parse().ok());
        if let Some(Err(denied)) =
            lacking.filter(|_| claimed.is(code::CAPABILITY_DENIED)).map(|lacking| self.require(lacking))
        {
            return denied;
        }
        let is_hosts = code::ALL.contains(&claimed.code.as_str()) && !OPEN_CODES.contains(&claimed.code.as_str());
        if let Some(given) =
            locked(&self.own).given.get(&claimed.code).filter(|given| is_hosts || given.message == claimed.message)
        {
            return given.clone();
        }
        let well_formed = !claimed.code.is_empty()
            && claimed.code.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
        let code = if well_formed && !is_hosts { claimed.code.clone() } else { code::SKILL_FAILED.into() };
        Error { code, ..claimed }.map_text(printable)
    }

    async fn guest_output(self: &Arc<Self>, input: &Value) -> Result<Value> {
        let (entry, runtime) = (self.entry(), &self.run.engine.runtime);
        if let Some(planner) = &entry.planner {
            return planner.pursue(Pilot(self.clone()), input).await;
        }
        let (code, input, limits) = (entry.code(), entry.guest_input(input)?, entry.skill.limits);
        let (json, ambient) = (input.to_string(), Arc::<Ambient>::default());
        let tape = Arc::new(Mutex::new(Tape {
            task: self.task.clone(),
            code: code.digest().into(),
            input,
            limits,
            ambient: ambient.clone(),
            calls: Vec::new(),
            ending: None,
            full: false,
        }));
        locked(&self.run.tapes).push(tape.clone());
        let deck =
            Arc::new(Deck::Recording { host: self.clone(), tape: tape.clone(), bytes: self.run.tape_bytes.clone() });
        let returned = runtime.run(code, &entry.skill.name, &json, limits.for_guest(), deck, ambient).await;
        locked(&tape).end(returned.clone().flatten().map(|json| value_of(&json)), &self.run.tape_bytes);
        self.run.check_not_stopped()?;
        let output = returned?.map_err(|mut claimed| {
            // Where a built-in skill failed is of no use to its caller.
            let stack = claimed.details.remove("stack").filter(|_| entry.origin != Origin::BuiltIn);
            let mut error = self.vet(claimed);
            error.details.extend(stack.map(|stack| ("stack".into(), stack)));
            error
        });
        entry.skill.read_output(&output?)
    }

    /// Fills in how the task ended.
    async fn execute(self: Arc<Self>, task: &mut Task, input: &Value, outer: Option<Deadline>) {
        let run = &self.run;
        let sent_before = self.phone.0.lock().await.sent;
        let work = async {
            // Compiling is not the skill's time.
            if !self.entry().plans() {
                run.supervise(outer.as_ref(), run.engine.runtime.prepare(self.entry().code())).await?;
            }
            let limit = Duration::from_secs(self.entry().skill.limits.seconds.into());
            let own = (run.clock() + limit, timed_out("the skill's limit", limit));
            // When the skill's limit is the task's budget, it is the skill that ran out.
            let deadline = outer
                .filter(|(at, _)| {
                    *at + Duration::from_secs(1) < own.0 || run.request.deadline == Some(*at) && *at < own.0
                })
                .unwrap_or(own);
            let checked = async {
                let output = self.guest_output(input).await;
                run.check_not_stopped()?;
                let checks = self.final_checks(&mut *self.phone.0.lock().await).await;
                task.checks = checks.as_ref().map(|(checks, _)| checks.clone()).unwrap_or_default();
                task.output = output?;
                checks?.1.map_or(Ok(()), Err)
            };
            run.supervise(Some(&deadline), checked).await
        };
        let ended = work.await;
        let acted = self.phone.0.lock().await.sent > sent_before;
        // The step in flight when the task was stopped may have ended in doubt, which outranks the stop.
        let error = run.in_doubt.get().cloned().or(ended.err());
        task.status = error.as_ref().map_or(Status::Succeeded, Status::after);
        task.verified = error.is_none() && verify::is_verified(&task.checks);
        task.error = error.map(|error| {
            let nothing_ran = !acted && !is_crash(&error);
            let outcome = match error.outcome {
                Outcome::Rejected if !nothing_ran => Outcome::Failed,
                outcome => outcome,
            };
            error.outcome(outcome)
        });
        task.logs = std::mem::take(&mut locked(&self.own).log.lines);
    }

    pub(super) async fn call(&self, name: &str, input: &str) -> Result<String> {
        let task = self.start_child(name, input).await?;
        task.error.map_or_else(|| Ok(task.output.to_string()), Err)
    }

    /// Runs a skill to its end. The task is as its guest left it, not as it is stored.
    pub(super) async fn start_child(&self, name: &str, input: &str) -> Result<Task> {
        let (run, caller) = (&self.run, &self.entry().skill);
        run.check_not_stopped()?;
        self.require(Capability::Call)?;
        self.check_not_finished()?;
        if !self.entry().plans() && !caller.calls.iter().any(|named| named == name) {
            return Err(Error::new(
                code::CAPABILITY_DENIED,
                format!("{} may not call {}", caller.name, shorten(name, 80)),
            )
            .hint(caller.how_to_allow("it", "calls")));
        }
        if self.chain.len() > MAX_DEPTH {
            return Err(Error::new(code::LIMIT_EXCEEDED, format!("skills may call skills {MAX_DEPTH} deep at most")));
        }
        let entry = match self.entry().sibling(name) {
            Some(sibling) => sibling,
            None => run.engine.skill(name).and_then(|entry| run.engine.check_grant(&entry).map(|()| entry))?,
        };
        if entry.plans() {
            return Err(Error::new(code::CAPABILITY_DENIED, "no skill may call the planner"));
        }
        let input = serde_json::from_str(if input.is_empty() { "{}" } else { input });
        let input = entry
            .skill
            .accept(input.map_err(|cause| Error::invalid(format!("the input for {name} is not JSON: {cause}")))?)?;
        let conditions = conditions(&entry, &input, Vec::new())?;
        let steps = self.phone.0.lock().await.count_call()?;
        let mut task = Task {
            id: thenar_core::new_id("t"),
            skill: name.into(),
            device: run.device.name.clone(),
            status: Status::Running,
            digest: entry.digest().into(),
            caller: run.request.caller.clone(),
            parent: Some(self.task.clone()),
            created_at: thenar_core::now(),
            ..Task::default()
        };
        run.engine.store.add_task(&NewTask { task: &task, root: &run.id, fingerprint: "", idempotency_key: None })?;
        let chain = [self.chain.clone(), vec![(entry, steps)]].concat();
        let gate = Gate {
            run: run.clone(),
            phone: self.phone.clone(),
            task: task.id.clone(),
            chain,
            conditions,
            own: Mutex::<Own>::default(),
        };
        let began = std::time::Instant::now();
        task.input = input.clone();
        Arc::new(gate).execute(&mut task, &input, None).await;
        task.duration_ms = Some(began.elapsed().as_millis() as u64);
        let mut stored = task.clone();
        run.scrub_task(&mut stored);
        run.engine.store.save_task(&stored, None).map(|()| task)
    }
}

/// Whether the skill ran and went wrong, as opposed to asking for something that was not done.
fn is_crash(error: &Error) -> bool {
    [code::SKILL_FAILED, code::SKILL_TRAPPED, code::NOT_VERIFIED].contains(&error.code.as_str())
}

impl super::Seat {
    /// Bounds the rows that one task can add to the journal. Gives the count of steps so far.
    fn count_call(&mut self) -> Result<u32> {
        const MAX_CALLS: u32 = 500;
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(Error::new(code::BUDGET_EXCEEDED, format!("a task may call skills {MAX_CALLS} times at most")));
        }
        Ok(self.steps)
    }
}
