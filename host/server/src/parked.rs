//! Calls that were answered before their task ended. A model that makes the call again gets that
//! task, even if it has ended meanwhile, and not a second one.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

const KEPT_FOR: Duration = Duration::from_secs(20 * 60);

struct Call {
    caller: String,
    task: String,
    since: Instant,
}

/// By the request's fingerprint.
#[derive(Default)]
pub(crate) struct Parked(Mutex<HashMap<String, Call>>);

impl Parked {
    fn calls(&self) -> MutexGuard<'_, HashMap<String, Call>> {
        let mut calls = thenar_core::locked(&self.0);
        calls.retain(|_, call| call.since.elapsed() < KEPT_FOR);
        calls
    }

    pub fn park(&self, fingerprint: String, caller: &str, task: &str) {
        self.calls().insert(
            fingerprint,
            Call { caller: caller.into(), task: task.into(), since: Instant::now() },
        );
    }

    pub fn task_of(&self, fingerprint: &str) -> Option<String> {
        self.calls().get(fingerprint).map(|call| call.task.clone())
    }

    /// The caller has been told how this task ended.
    pub fn delivered(&self, task: &str) {
        self.calls().retain(|_, call| call.task != task);
    }

    pub fn tasks_of(&self, caller: &str) -> Vec<String> {
        let calls = self.calls();
        calls.values().filter(|call| call.caller == caller).map(|call| call.task.clone()).collect()
    }
}
