//! Giving cases to whichever phone is free.

use std::collections::VecDeque;
use std::sync::Mutex;

use futures::future::join_all;
use thenar_core::{code, locked};
use thenar_machine::Machine;
use thenar_planner::Provider;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::attempt::Attempts;
use crate::discovery::{Kind, Plan, Sequence};
use crate::outcome::{CaseResult, CaseStatus, Failure, Results};
use crate::phone::Operator;
use crate::repair;
use crate::sending::{self, RemotePhones};
use crate::settings::Settings;

/// The phone failed, and not the app.
const PHONE_FAULTS: [&str; 11] = [
    code::LAB_UNAVAILABLE,
    code::VERSION_MISMATCH,
    code::ADB_UNAVAILABLE,
    code::DEVICE_NOT_FOUND,
    code::DEVICE_UNAVAILABLE,
    code::DEVICE_BUSY,
    code::DEVICE_DISCONNECTED,
    code::DEVICE_TIMED_OUT,
    code::DRIVER_CONFLICT,
    code::DRIVER_FAILED,
    code::TAKEN_OVER,
];

fn is_phones_fault(failure: &Failure) -> bool {
    PHONE_FAULTS.contains(&failure.code.as_str())
}

pub struct Runner<'a> {
    pub machine: &'a Machine,
    pub operator: &'a dyn Operator,
    /// Ends the run, with a result for what has run.
    pub stop: CancellationToken,
    pub settings: &'a Settings,
    /// The model that proposes fixes, if the operator asked for them.
    pub repairer: Option<Provider>,
    /// If the cases run in a lab, each of the run's devices is a choice among its phones.
    pub lab: Option<&'a dyn RemotePhones>,
}

struct Queue {
    waiting: VecDeque<Sequence>,
    /// A phone that has one of these may yet give it back.
    running: usize,
}

/// Why a phone takes no more cases.
struct DroppedOut(String);

struct Schedule<'a> {
    attempts: Attempts<'a>,
    lab: Option<&'a dyn RemotePhones>,
    plan: &'a Plan,
    queue: watch::Sender<Queue>,
    results: Mutex<Vec<CaseResult>>,
    notes: Mutex<Vec<String>>,
}

impl Schedule<'_> {
    async fn next_sequence(&self) -> Option<Sequence> {
        let mut changes = self.queue.subscribe();
        let has_answer = |queue: &Queue| !queue.waiting.is_empty() || queue.running == 0;
        // All phones run in one task, so none can take it between the wait and the taking.
        drop(self.attempts.stop.run_until_cancelled(changes.wait_for(has_answer)).await?);
        let mut next = None;
        self.queue.send_modify(|queue| {
            next = queue.waiting.pop_front();
            queue.running += usize::from(next.is_some());
        });
        next
    }

    fn skip(&self, index: usize, why: &str) {
        let result = &mut locked(&self.results)[index];
        result.skipped = Some(why.into());
        self.attempts.operator.case_ended(result);
    }

    /// Runs the case until it passes or has no retries left. `None` if the run was stopped.
    async fn run_case(
        &self,
        index: usize,
        device: &str,
        session: &str,
    ) -> Result<Option<CaseStatus>, DroppedOut> {
        let case = &self.plan.cases[index];
        if let Kind::Skipped(why) = case.kind {
            self.skip(index, why);
            return Ok(Some(CaseStatus::Skipped));
        }
        let retries = case.retries.unwrap_or(self.attempts.settings.retries);
        loop {
            let attempt = match self.lab {
                Some(lab) => sending::attempt(lab, self.attempts, case, device, session).await,
                None => self.attempts.run(case, device).await,
            };
            let mut may_retry = false;
            if let Some(failure) = &attempt.failure {
                if failure.code == code::CANCELLED && self.attempts.stop.is_cancelled() {
                    return Ok(None);
                }
                if is_phones_fault(failure) && !attempt.has_acted {
                    return Err(DroppedOut(failure.message.clone()));
                }
                may_retry = !code::is_refusal(&failure.code) && failure.code != code::CANCELLED;
            }
            let result = &mut locked(&self.results)[index];
            result.add(attempt);
            if !may_retry || result.attempts > retries {
                self.attempts.operator.case_ended(result);
                return Ok(Some(result.status));
            }
        }
    }

    /// Takes each case out of the sequence once it has ended.
    async fn run_sequence(
        &self,
        sequence: &mut Sequence,
        device: &str,
        session: &str,
    ) -> Result<(), DroppedOut> {
        while let Some(index) = sequence.cases.first().copied() {
            let Some(status) = self.run_case(index, device, session).await? else { return Ok(()) };
            sequence.cases.remove(0);
            if status == CaseStatus::Failed && sequence.stops_at_failure {
                for later in sequence.cases.drain(..) {
                    self.skip(later, "a flow before it in flowsOrder failed");
                }
            }
        }
        Ok(())
    }

    async fn work(&self, device: &str) {
        while let Some(mut sequence) = self.next_sequence().await {
            // A lab's phone is kept for one sequence, so that others get their turn.
            let session = thenar_core::new_id("s");
            let ran = self.run_sequence(&mut sequence, device, &session).await;
            if let Some(lab) = self.lab {
                lab.give_back(device, &session).await;
            }
            self.queue.send_modify(|queue| {
                queue.running -= 1;
                if !sequence.cases.is_empty() {
                    queue.waiting.push_front(sequence);
                }
            });
            if let Err(DroppedOut(why)) = ran {
                return locked(&self.notes).push(format!("{device} dropped out: {why}."));
            }
        }
        if self.lab.is_none() {
            self.restore(device).await;
        }
    }

    async fn restore(&self, device: &str) {
        let notes = self.attempts.phone(device).restore().await.unwrap_or_default();
        locked(&self.notes).extend(notes.iter().map(|note| format!("{device}: {note}")));
    }

    async fn repair_failures(&self, model: &Provider) {
        for (index, case) in self.plan.cases.iter().enumerate() {
            let result = locked(&self.results)[index].clone();
            if let (CaseStatus::Failed, Some(failure), Some(device)) =
                (result.status, result.failures.last(), &result.device)
                && !self.attempts.stop.is_cancelled()
                && let Some(repair) =
                    repair::propose(self.attempts, model, case, failure, device).await
            {
                locked(&self.results)[index].repair = Some(repair);
                self.restore(device).await;
            }
        }
    }
}

impl Runner<'_> {
    pub async fn run(&self, plan: &Plan, devices: &[String]) -> Results {
        let Self { machine, operator, ref stop, settings, lab, .. } = *self;
        let started_at = thenar_core::now();
        let began = Instant::now();
        let attempts = Attempts { machine, starter: machine, operator, stop, settings };
        let mask = attempts.settings.mask();
        let results = plan
            .cases
            .iter()
            .map(|case| CaseResult::new(&mask.apply(&case.name), &case.file.to_string_lossy()));
        let schedule = Schedule {
            attempts,
            lab,
            plan,
            queue: watch::Sender::new(Queue {
                waiting: plan.sequences.iter().cloned().collect(),
                running: 0,
            }),
            results: Mutex::new(results.collect()),
            notes: Mutex::default(),
        };
        join_all(devices.iter().map(|device| schedule.work(device))).await;
        let left: Vec<usize> =
            schedule.queue.borrow().waiting.iter().flat_map(|one| one.cases.clone()).collect();
        if let Some(model) = &self.repairer {
            schedule.repair_failures(model).await;
        }
        let mut cases = std::mem::take(&mut *locked(&schedule.results));
        let why = if stop.is_cancelled() { "the run was stopped" } else { "no phone was left" };
        for index in &left {
            // One that has failed, and was waiting for a retry, stays failed.
            if cases[*index].attempts == 0 {
                cases[*index].skipped = Some(why.into());
            }
        }
        let mut notes = std::mem::take(&mut *locked(&schedule.notes));
        if !left.is_empty() {
            notes.push(format!("Not every case ran, since {why}."));
        }
        let duration_ms = began.elapsed().as_millis() as u64;
        Results { cases, complete: left.is_empty(), notes, started_at, duration_ms }
    }
}
