//! The life of an outermost task: it waits for its phone, runs, and is stored.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use thenar_core::{Capability, Error, Outcome, Result, Status, Task, code};
use thenar_device::{Access, Hold, Lease, LeaseRequest, Patience};
use thenar_gate::{Conditions, Deadline, Gate, RunningTask, TaskPhone};
use thenar_store::Topic;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::catalog::entry::Entry;
use crate::live_tasks::{LiveTask, LiveTasks};
use crate::metrics::TaskMetrics;
use crate::skill_run::{OuterDeadlines, SkillRun, TaskScope};

const STORE_AGAIN_AFTER: Duration = Duration::from_millis(250);

pub fn cancelled() -> Error {
    Error::new(code::CANCELLED, "the task was cancelled")
}

fn fail(task: &mut Task, error: Error) {
    task.status = Status::after(&error);
    task.verified = false;
    task.paused = false;
    task.error = Some(error);
}

/// The first to come of the task's budget and the client's.
fn budget_deadline(task: &RunningTask) -> Result<Deadline> {
    let budget = &task.services.config.budget;
    let now = task.control.clock();
    let deadline = |whose: &str, limit: u32, used: Duration, hint: &str| {
        let message = format!("{whose} has used its budget of {limit} s");
        Deadline {
            at: now + Duration::from_secs(limit.into()).saturating_sub(used),
            error: Error::new(code::BUDGET_EXCEEDED, message).hint(hint),
        }
    };
    let hint = "The operator can raise budget.task_seconds in config.toml.";
    let of_task = deadline("the task", budget.task_seconds, Duration::ZERO, hint);
    let Some(limit) = budget.client_seconds else { return Ok(of_task) };
    let usage = task.services.store.budgets.usage(Some(&task.caller))?.pop().unwrap_or_default();
    let used = Duration::from_millis(usage.duration_ms);
    let hint = "Only the operator can reset it: thenar budget reset";
    let of_client = deadline(&format!("the client {}", task.caller), limit, used, hint);
    Ok(if of_client.at < of_task.at { of_client } else { of_task })
}

pub(crate) struct TaskRun {
    pub live: Arc<LiveTask>,
    pub scope: Arc<TaskScope>,
    pub entry: Arc<Entry>,
    pub conditions: Conditions,
    pub patience: Patience,
    pub caller_deadline: Option<Deadline>,
    /// That of the task that was started before it on the same device.
    pub earlier_queued: Option<CancellationToken>,
    /// How it holds its phone, once it does.
    pub hold: OnceLock<Hold>,
    pub metrics: Arc<TaskMetrics>,
    pub waited_in_lab: Duration,
}

impl TaskRun {
    fn task(&self) -> &Arc<RunningTask> {
        &self.live.task
    }

    /// Why the task must stop, by what other processes have stored.
    fn check_may_go_on(&self) -> Result<()> {
        let task = self.task();
        if task.services.store.journal.is_cancel_requested(&task.id)? {
            return Err(cancelled());
        }
        if self.hold.get() == Some(&Hold::Borrowed) {
            task.services.leases.check_lender_waits(&task.device, &task.caller)?;
        }
        Ok(())
    }

    async fn watch_for_stop(&self) -> Infallible {
        let mut changes = self.task().services.store.journal.subscribe(Topic::Control);
        loop {
            if let Err(reason) = self.check_may_go_on() {
                self.task().control.stop(reason);
                return std::future::pending().await;
            }
            changes.changed().await;
        }
    }

    fn access(&self) -> Access {
        let skill = &self.entry.skill;
        if self.conditions.is_empty() && skill.capabilities.iter().eq([&Capability::Recording]) {
            Access::RecordOnly
        } else if skill.acts() {
            Access::Act
        } else {
            Access::Look
        }
    }

    /// Tasks reach a phone's queue in the order they were started, whichever thread runs them
    /// first.
    async fn acquire_lease(&self) -> Result<Lease> {
        let task = self.task();
        if let Some(earlier) = &self.earlier_queued {
            earlier.cancelled().await;
        }
        let request =
            LeaseRequest { caller: &task.caller, access: self.access(), patience: self.patience };
        let mut acquiring = std::pin::pin!(task.services.leases.acquire(&task.device, request));
        let first_try = futures::poll!(&mut acquiring);
        self.live.queued.cancel();
        let lease = match first_try {
            Poll::Ready(lease) => lease?,
            Poll::Pending => acquiring.await?,
        };
        self.hold.get_or_init(|| lease.hold);
        // Whoever held the phone last may have died with it.
        task.services.store.journal.recover()?;
        let phone = if lease.hold == Hold::Own { Some(task.device.key()) } else { None };
        task.store_running(phone.as_deref())?;
        Ok(lease)
    }

    /// Gives the task as it may be stored.
    async fn run_skill(&self, phone: Arc<TaskPhone>) -> Result<Task> {
        let task = self.task();
        let deadlines = OuterDeadlines {
            caller: self.caller_deadline.clone(),
            budget: Some(budget_deadline(task)?),
        };
        let gate = Gate::open(task.clone(), phone, self.conditions.clone()).await;
        let skill = SkillRun::new(self.scope.clone(), self.entry.clone(), gate);
        let mut ended = task.record();
        skill.execute(&mut ended, &deadlines).await;
        // If the journal cannot be written, storing the task's end says so.
        let _ = task.withhold_untyped_text();
        task.redactor.scrub_task(&mut ended);
        skill.gate.close(&mut ended).await;
        if let Err(error) = self.scope.replay_logs.store(task) {
            task.add_note(format!("It cannot be replayed: {}.", error.message));
        }
        ended.notes = task.record().notes;
        Ok(ended)
    }

    async fn run_unless_it_panics(&self, phone: Arc<TaskPhone>) -> Result<Task> {
        AssertUnwindSafe(self.run_skill(phone)).catch_unwind().await.unwrap_or_else(|_| {
            Err(Error::new(code::INTERNAL, "thenar failed while running the task")
                .outcome(Outcome::Unknown))
        })
    }

    /// Gives how long it ran, if that and its end have yet to be stored.
    async fn run_to_end(&self) -> (Task, Option<Duration>) {
        let task = self.task();
        let lease =
            task.control.supervise(self.caller_deadline.as_ref(), self.acquire_lease()).await;
        self.live.queued.cancel();
        let began = task.control.clock();
        self.metrics.record_wait(self.waited_in_lab + began);
        let phone = lease.map(|lease| Arc::new(TaskPhone::new(lease, task)));
        let ran = match &phone {
            Ok(phone) => self.run_unless_it_panics(phone.clone()).await,
            Err(error) => Err(error.clone()),
        };
        let mut ended = ran.unwrap_or_else(|error| {
            let mut record = task.storable_record();
            fail(&mut record, error);
            record
        });
        ended.duration_ms = Some(task.control.started.elapsed().as_millis() as u64);
        let ran_for = task.control.clock().saturating_sub(began);

        // The task ends in the journal before the phone is free, so that no two tasks overlap
        // there.
        let journal = &task.services.store.journal;
        let stored = journal.end_task(&ended, ran_for.as_millis() as u64);
        let parts = journal.task(&task.id).unwrap_or_default();
        ended.steps = parts.steps;
        ended.rounds = parts.rounds;
        ended.artifacts = parts.artifacts;
        if let Err(error) = &stored
            && ended.error.is_none()
        {
            let is_untouched = !self.entry.skill.acts() && ended.steps.is_empty();
            let outcome = if is_untouched { Outcome::Rejected } else { Outcome::Failed };
            fail(&mut ended, error.clone().outcome(outcome));
        }
        if let Some(phone) = phone.ok().and_then(Arc::into_inner) {
            task.services.leases.give_up(phone.into_lease()).await;
        }
        (ended, if stored.is_ok() { None } else { Some(ran_for) })
    }

    /// Runs the task to its end. If the journal cannot take that, as on a full disk, the task stays
    /// among the live ones until it can.
    pub async fn run(self, live_tasks: Arc<LiveTasks>) {
        let task = self.task().clone();
        let span = tracing::info_span!(
            "task",
            id = %task.id,
            skill = %task.skill.skill.name,
            device = ?task.device.name
        );
        let running = async {
            tokio::select! {
                biased;
                never = self.watch_for_stop() => match never {},
                ended = self.run_to_end() => ended,
            }
        };
        let (ended, unsaved_time) = running.instrument(span.clone()).await;
        // An error's message is left out, since it may repeat what was typed.
        let error = ended.error.as_ref().map(|error| &error.code);
        let Task { status, verified, .. } = &ended;
        span.in_scope(|| tracing::info!(?status, verified, error, "task ended"));
        drop(span);
        self.metrics.record_end(&ended);

        let Some(ran_for) = unsaved_time else {
            live_tasks.remove(&task.id);
            self.live.ended.send_replace(Some(ended));
            return;
        };
        tracing::warn!(task = task.id, "its end could not be stored, and will be tried again");
        self.live.ended.send_replace(Some(ended.clone()));
        tokio::spawn(async move {
            let journal = &task.services.store.journal;
            while journal.end_task(&ended, ran_for.as_millis() as u64).is_err() {
                tokio::time::sleep(STORE_AGAIN_AFTER).await;
            }
            live_tasks.remove(&task.id);
        });
    }
}
