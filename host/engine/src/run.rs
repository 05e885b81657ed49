//! The life of an outermost task, and what it shares with the tasks that it calls.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use thenar_core::text::map_strings;
use thenar_core::{Error, Outcome, Result, Round, Status, Task, code};
use thenar_screen::Mask;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::devices::Device;
use crate::follow::POLL;
use crate::gate::{Conditions, Phone};
use crate::lease::{Hold, Lease};
use crate::tape::Tape;
use crate::{Engine, Request, locked};

pub(crate) struct Run {
    pub engine: Arc<Engine>,
    pub id: String,
    pub device: Device,
    pub request: Request,
    pub mask: Mask,
    pub started: Instant,
    /// Cancelled once the task has its place in the phone's queue.
    pub queued: CancellationToken,
    pub news: watch::Sender<Option<Task>>,
    /// Held from an action's intent to its result. A task is never cut short in between.
    pub acting: tokio::sync::Mutex<()>,
    /// The error of an action that may or may not have taken effect.
    pub in_doubt: OnceLock<Error>,
    /// It only looks, while its caller's other task waits for approval.
    borrowed: AtomicBool,
    /// Its tape and those of the tasks that it called, and their size so far.
    pub tapes: Mutex<Vec<Arc<Mutex<Tape>>>>,
    pub tape_bytes: Arc<AtomicUsize>,
    record: Mutex<Task>,
    /// Passwords that were typed as plain text.
    passwords: Mutex<Vec<String>>,
    /// The time spent waiting for a person, and since when it waits now.
    paused: Mutex<(Duration, Option<Instant>)>,
    /// Why the task must end, whatever the guest would like.
    fatal: OnceLock<Error>,
    stopping: CancellationToken,
}

/// When a task runs out of time, by the run's clock, and the error that it then gets.
pub(crate) type Deadline = (Duration, Error);

pub(crate) fn timed_out(what: &str, limit: Duration) -> Error {
    Error::new(code::TIMED_OUT, format!("the task did not end within {what} of {} s", limit.as_secs_f32()))
}

impl Run {
    pub fn new(engine: Arc<Engine>, device: Device, request: Request, task: Task, mask: Mask) -> Self {
        let (queued, acting, passwords, paused, fatal, stopping) = Default::default();
        let (id, started, news) = (task.id.clone(), Instant::now(), watch::Sender::new(None));
        Self {
            engine,
            id,
            device,
            request,
            mask,
            started,
            queued,
            news,
            acting,
            in_doubt: OnceLock::new(),
            borrowed: AtomicBool::new(false),
            tapes: Mutex::default(),
            tape_bytes: Arc::default(),
            record: Mutex::new(task),
            passwords,
            paused,
            fatal,
            stopping,
        }
    }

    /// The time since the start, without the waits for a person.
    pub fn clock(&self) -> Duration {
        let (paused, since) = *locked(&self.paused);
        since.unwrap_or_else(Instant::now).duration_since(self.started).saturating_sub(paused)
    }

    pub fn status(&self) -> Status {
        locked(&self.record).status
    }

    pub fn announce(&self) {
        self.news.send_modify(|_| {});
    }

    /// Stores that the task waits for approval, or runs again. Its clock stands still while it waits.
    pub fn set_waiting(&self, waiting: bool) -> Result<()> {
        let mut paused = locked(&self.paused);
        *paused = (paused.0 + paused.1.map(|since| since.elapsed()).unwrap_or_default(), waiting.then(Instant::now));
        drop(paused);
        self.set_status(if waiting { Status::Waiting } else { Status::Running }, None)
    }

    /// Like [`Run::set_waiting`], for a takeover.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        locked(&self.record).paused = paused;
        self.set_waiting(paused)
    }

    fn set_status(&self, status: Status, phone: Option<&str>) -> Result<()> {
        let mut record = locked(&self.record);
        record.status = status;
        self.engine.store.save_task(&record, phone)?;
        self.announce();
        Ok(())
    }

    /// Keeps a password out of the journal.
    pub fn forget(&self, password: &str) -> Result<()> {
        // A called skill's output is JSON text, in which it may be escaped.
        let escaped = serde_json::json!(password).to_string();
        locked(&self.passwords).extend([escaped[1..escaped.len() - 1].into(), password.into()]);
        let mut record = locked(&self.record);
        map_strings(&mut record.input, &|text| self.scrub(text));
        self.engine.store.save_task(&record, None)?;
        self.engine.store.task(&self.id)?.rounds.into_iter().try_for_each(|round| self.keep_round(round))?;
        self.engine.store.drop_overwritten()
    }

    pub fn keep_round(&self, mut round: Round) -> Result<()> {
        let scrub = |text: &str| self.scrub(text);
        (round.text, round.error) = (scrub(&round.text), round.error.map(|error| error.map_text(scrub)));
        for call in &mut round.calls {
            map_strings(&mut call.input, &scrub);
            call.error = call.error.take().map(|error| error.map_text(scrub));
        }
        self.engine.store.save_round(&self.id, &round).map(|()| self.announce())
    }

    /// Text as it may be stored.
    pub fn scrub(&self, text: &str) -> String {
        let passwords = locked(&self.passwords);
        // Replacing a very short one inside other words would only garble them.
        let found =
            passwords.iter().filter(|password| !password.is_empty() && (password.len() >= 4 || *password == text));
        found.fold(self.mask.apply(text), |text, password| text.replace(password, Mask::SHOWN))
    }

    pub fn scrub_task(&self, task: &mut Task) {
        let scrub = |text: &str| self.scrub(text);
        map_strings(&mut task.input, &scrub);
        map_strings(&mut task.output, &scrub);
        task.error = task.error.take().map(|error| error.map_text(scrub));
        task.checks.iter_mut().for_each(|check| check.condition = scrub(&check.condition));
        task.logs.iter_mut().for_each(|line| line.message = scrub(&line.message));
    }

    /// Only at the end is every password known that must be taken out of them.
    pub fn keep_tapes(&self) -> Result<()> {
        let hours = self.engine.config.tape_hours;
        for tape in std::mem::take(&mut *locked(&self.tapes)).iter().filter(|_| hours > 0) {
            let mut tape = locked(tape);
            tape.scrub(&|text| self.scrub(text));
            self.engine.store.keep_tape(&tape.task, &serde_json::to_vec(&*tape).unwrap_or_default(), hours)?;
        }
        Ok(())
    }

    /// Ends the task at the next safe boundary. The first reason stands.
    pub fn stop(&self, why: Error) {
        if why.outcome == Outcome::Unknown {
            let _ = self.in_doubt.set(why.clone());
        }
        let _ = self.fatal.set(why);
        self.stopping.cancel();
    }

    pub fn check_not_stopped(&self) -> Result<()> {
        self.fatal.get().cloned().map_or(Ok(()), Err)
    }

    /// Does `work` unless the task is stopped or runs out of time first.
    pub async fn supervise<T>(&self, deadline: Option<&Deadline>, work: impl Future<Output = Result<T>>) -> Result<T> {
        let ending = async {
            let error = loop {
                let left = deadline.map_or(POLL, |(at, _)| at.saturating_sub(self.clock()));
                match (self.fatal.get(), deadline) {
                    (Some(error), _) => break error,
                    (_, Some((_, error))) if left.is_zero() => break error,
                    _ => drop(tokio::time::timeout(left.min(POLL), self.stopping.cancelled()).await),
                }
                if self.engine.store.cancel_requested(&self.id).unwrap_or_default() {
                    self.stop(Error::new(code::CANCELLED, "the task was cancelled"));
                }
                if self.borrowed.load(Ordering::Relaxed)
                    && let Err(error) = self.engine.check_lender_waits(&self.device, &self.request.caller)
                {
                    self.stop(error);
                }
            };
            let _boundary = self.acting.lock().await;
            error.clone()
        };
        tokio::select! {
            biased;
            error = ending => Err(error),
            done = work => done,
        }
    }

    fn caller_deadline(&self) -> Option<Deadline> {
        self.request.deadline.map(|limit| (limit, timed_out("its deadline", limit)))
    }

    /// The first to come of the caller's deadline, the task's budget and the client's.
    fn deadline(&self) -> Result<Option<Deadline>> {
        let (budget, now) = (&self.engine.config.budget, self.clock());
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        let spent = |whose: &str, limit: u32| {
            Error::new(code::BUDGET_EXCEEDED, format!("{whose} has used its budget of {limit} s"))
        };
        let task = (
            now + seconds(budget.task_seconds),
            spent("the task", budget.task_seconds).hint("The operator can raise budget.task_seconds in config.toml."),
        );
        let mut deadlines: Vec<Deadline> = self.caller_deadline().into_iter().chain([task]).collect();
        if let Some(limit) = budget.client_seconds {
            let used = self.engine.store.usage(Some(&self.request.caller))?.pop().unwrap_or_default().duration_ms;
            let error = spent(&format!("the client {}", self.request.caller), limit)
                .hint("Only the operator can reset it: thenar budget reset");
            deadlines.push((now + seconds(limit).saturating_sub(Duration::from_millis(used)), error));
        }
        Ok(deadlines.into_iter().min_by_key(|(at, _)| *at))
    }

    async fn acquire(&self, earlier: Option<CancellationToken>, has_checks: bool) -> Result<Lease> {
        let Request { skill, caller, patient, .. } = &self.request;
        if let Some(earlier) = earlier {
            earlier.cancelled().await;
        }
        let only_records = !has_checks && skill.skill.capabilities.iter().eq([&thenar_core::Capability::Recording]);
        let mut lease = std::pin::pin!(async {
            match only_records {
                true => self.engine.lease_aside(&self.device).await,
                false => self.engine.lease(&self.device, caller, !skill.skill.acts(), *patient).await,
            }
        });
        let at_once = futures::poll!(&mut lease);
        self.queued.cancel();
        let lease = match at_once {
            std::task::Poll::Ready(lease) => lease?,
            std::task::Poll::Pending => lease.await?,
        };
        self.borrowed.store(lease.hold == Hold::Borrowed, Ordering::Relaxed);
        // Whoever held the phone last may have died with it.
        self.engine.store.recover()?;
        self.set_status(Status::Running, (lease.hold == Hold::Own).then(|| self.device.key()).as_deref())?;
        Ok(lease)
    }

    /// Runs the task to its end. `earlier` is the `queued` of the task that was started before it.
    pub async fn drive(self: Arc<Self>, conditions: Conditions, earlier: Option<CancellationToken>) {
        let lease =
            self.supervise(self.caller_deadline().as_ref(), self.acquire(earlier, !conditions.is_empty())).await;
        self.queued.cancel();
        let (began, mut task) = (self.clock(), locked(&self.record).clone());
        let fail = |task: &mut Task, error: Error| {
            (task.status, task.verified, task.error) = (Status::after(&error), false, Some(error))
        };
        let phone = match lease.and_then(|lease| Ok((Arc::new(Phone::new(lease, &self)), self.deadline()?))) {
            Ok((phone, deadline)) => {
                let ran =
                    AssertUnwindSafe(phone.run_outermost(&self, &mut task, conditions, deadline)).catch_unwind().await;
                if ran.is_err() {
                    fail(
                        &mut task,
                        Error::new(code::INTERNAL, "thenar failed while running the task").outcome(Outcome::Unknown),
                    );
                }
                Some(phone)
            }
            Err(error) => {
                fail(&mut task, error);
                None
            }
        };
        task.duration_ms = Some(self.started.elapsed().as_millis() as u64);
        // The task ends in the journal before the phone is free, so that no two tasks overlap there.
        let store = &self.engine.store;
        let stored = store.end_task(&task, self.clock().saturating_sub(began).as_millis() as u64);
        let parts = store.task(&task.id).unwrap_or_default();
        (task.steps, task.rounds, task.artifacts) = (parts.steps, parts.rounds, parts.artifacts);
        if let (Err(error), None) = (stored, &task.error) {
            let outcome = if task.steps.is_empty() { Outcome::Rejected } else { Outcome::Failed };
            fail(&mut task, error.outcome(outcome));
        }
        if let Some(lease) = phone.and_then(Arc::into_inner).map(Phone::into_lease) {
            self.engine.give_up(lease).await;
        }
        locked(&self.engine.live).remove(&self.id);
        self.news.send_replace(Some(task));
    }
}
