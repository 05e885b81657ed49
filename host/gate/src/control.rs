//! A task's clock, and stopping it at a safe boundary.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use thenar_core::{Error, Outcome, Result, code};
use tokio::sync::{Mutex, MutexGuard, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// After one of these the task cannot go on, however its guest handles the error.
const FATAL_CODES: [&str; 9] = [
    code::APPROVAL_REQUIRED,
    code::APPROVAL_DENIED,
    code::APPROVAL_EXPIRED,
    code::BUDGET_EXCEEDED,
    code::DEVICE_DISCONNECTED,
    code::REVOKED,
    code::TAKEN_OVER,
    code::STORAGE_FAILED,
    code::INVALID_CONFIG,
];

pub(crate) fn is_fatal(error: &Error) -> bool {
    error.outcome == Outcome::Unknown || FATAL_CODES.contains(&error.code.as_str())
}

/// When a task runs out of time, by its own clock, and the error that it then gets.
#[derive(Clone)]
pub struct Deadline {
    pub at: Duration,
    pub error: Error,
}

impl Deadline {
    /// `limit_name` completes "the task did not end within".
    pub fn after(start: Duration, limit: Duration, limit_name: &str) -> Self {
        let message =
            format!("the task did not end within {limit_name} of {} s", limit.as_secs_f32());
        Self { at: start + limit, error: Error::new(code::TIMED_OUT, message) }
    }
}

/// A right to the phone that can lapse, as that of a node that is cut off from its lab. It is asked
/// just before each input, so a process that was paused cannot act on a right that it has lost.
pub trait Fence: Send + Sync {
    fn check(&self) -> Result<()>;
}

#[derive(Clone, Copy, Default)]
struct Waits {
    /// The length of those that have ended.
    total: Duration,
    current_since: Option<Instant>,
}

pub struct TaskControl {
    pub started: Instant,
    /// The time spent waiting for a person.
    waits: watch::Sender<Waits>,
    /// Held from an action's intent to its result. A task is never cut short in between.
    acting: Mutex<()>,
    /// Why the task must end, whatever the guest would like.
    stop_reason: OnceLock<Error>,
    stopping: CancellationToken,
    doubt: OnceLock<Error>,
    fence: Option<Arc<dyn Fence>>,
}

impl TaskControl {
    pub(crate) fn new(fence: Option<Arc<dyn Fence>>) -> Self {
        Self {
            started: Instant::now(),
            waits: watch::Sender::default(),
            acting: Mutex::default(),
            stop_reason: OnceLock::new(),
            stopping: CancellationToken::new(),
            doubt: OnceLock::new(),
            fence,
        }
    }

    /// The time since the start, without the waits for a person.
    pub fn clock(&self) -> Duration {
        let waits = *self.waits.borrow();
        let until = waits.current_since.unwrap_or_else(Instant::now);
        until.duration_since(self.started).saturating_sub(waits.total)
    }

    pub(crate) fn stop_clock(&self) {
        self.waits.send_modify(|waits| {
            waits.current_since.get_or_insert_with(Instant::now);
        });
    }

    pub(crate) fn restart_clock(&self) {
        self.waits.send_modify(|waits| {
            waits.total +=
                waits.current_since.take().map(|since| since.elapsed()).unwrap_or_default();
        });
    }

    pub(crate) async fn begin_acting(&self) -> MutexGuard<'_, ()> {
        self.acting.lock().await
    }

    pub(crate) fn is_acting(&self) -> bool {
        self.acting.try_lock().is_err()
    }

    /// Ends the task at the next safe boundary. The first reason stands.
    pub fn stop(&self, why: Error) {
        if why.outcome == Outcome::Unknown {
            self.doubt.get_or_init(|| why.clone());
        }
        self.stop_reason.get_or_init(|| why);
        self.stopping.cancel();
    }

    pub(crate) fn stop_if_fatal(&self, error: &Error) {
        if is_fatal(error) {
            self.stop(error.clone());
        }
    }

    pub fn check_not_stopped(&self) -> Result<()> {
        if let Some(fence) = &self.fence {
            fence.check()?;
        }
        match self.stop_reason.get() {
            Some(reason) => Err(reason.clone()),
            None => Ok(()),
        }
    }

    /// The error of an action that may or may not have taken effect.
    pub fn doubt(&self) -> Option<&Error> {
        self.doubt.get()
    }

    async fn reason_to_end(&self, deadline: Option<&Deadline>) -> Error {
        let mut waits = self.waits.subscribe();
        loop {
            if let Err(reason) = self.check_not_stopped() {
                return reason;
            }
            let clock_runs = waits.borrow_and_update().current_since.is_none();
            let left = deadline.map(|deadline| deadline.at.saturating_sub(self.clock()));
            if let Some(deadline) = deadline
                && left == Some(Duration::ZERO)
            {
                return deadline.error.clone();
            }
            tokio::select! {
                () = self.stopping.cancelled() => {}
                _ = waits.changed() => {}
                () = sleep(left.unwrap_or_default()), if left.is_some() && clock_runs => {}
            }
        }
    }

    /// Does `work` unless the task is stopped or runs out of time first.
    pub async fn supervise<T>(
        &self,
        deadline: Option<&Deadline>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let ending = async {
            let reason = self.reason_to_end(deadline).await;
            let _boundary = self.acting.lock().await;
            reason
        };
        tokio::select! {
            biased;
            reason = ending => Err(reason),
            done = work => done,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    /// How the work ended under a deadline of ten seconds, and when.
    async fn supervised(
        control: &TaskControl,
        work: impl Future<Output = ()>,
    ) -> (String, Duration) {
        let deadline = Deadline::after(Duration::ZERO, seconds(10), "its deadline");
        let work = async {
            work.await;
            std::future::pending::<Result<()>>().await
        };
        let error = control.supervise(Some(&deadline), work).await.unwrap_err();
        (error.code, control.started.elapsed())
    }

    #[tokio::test(start_paused = true)]
    async fn a_deadline_ends_work_on_time() {
        assert_eq!(
            supervised(&TaskControl::new(None), async {}).await,
            ("TIMED_OUT".into(), seconds(10))
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_for_a_person_does_not_count() {
        let control = TaskControl::new(None);
        let waiting = async {
            sleep(seconds(4)).await;
            control.stop_clock();
            sleep(seconds(600)).await;
            control.restart_clock();
        };
        assert_eq!(supervised(&control, waiting).await, ("TIMED_OUT".into(), seconds(610)));
    }

    #[tokio::test(start_paused = true)]
    async fn an_action_in_flight_outlasts_a_deadline_and_a_stop() {
        for (stops, code) in [(false, "TIMED_OUT"), (true, "CANCELLED")] {
            let control = TaskControl::new(None);
            let acting = async {
                let _acting = control.begin_acting().await;
                if stops {
                    control.stop(Error::new(code::CANCELLED, "first"));
                    control.stop(Error::new(code::INTERNAL, "second"));
                }
                sleep(seconds(25)).await;
            };
            assert_eq!(supervised(&control, acting).await, (code.into(), seconds(25)));
        }
    }
}
