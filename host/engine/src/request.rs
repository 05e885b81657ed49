//! What a caller asks for.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_device::Patience;
use thenar_gate::{Approvals, Evidence, Fence, SuiteTerms};

use crate::catalog::entry::Entry;

/// What a lab has settled about a task before it reaches the engine.
#[derive(Clone)]
pub struct Assignment {
    pub id: String,
    /// How long it was in the lab's queue.
    pub waited: Duration,
    pub fence: Arc<dyn Fence>,
}

/// In a lab, a caller's tasks with the same session and device keep one phone.
#[derive(Clone)]
pub enum Session {
    /// Any front end can go on with it. Only its tasks renew its lease.
    Named(String),
    /// This process renews its lease, and ends it when it shuts down.
    OfProcess(String),
}

pub struct Request {
    pub skill: Arc<Entry>,
    pub input: Value,
    pub device: Option<String>,
    /// Conditions that must hold at the end.
    pub expect: Vec<String>,
    /// The client, whose budget pays.
    pub caller: String,
    pub approvals: Approvals,
    /// Counted from now, time in the queue included.
    pub deadline: Option<Duration>,
    pub evidence: Evidence,
    /// How long it stays in the device's queue.
    pub patience: Patience,
    pub idempotency_key: Option<String>,
    /// Only an operator's test run sets these.
    pub suite: SuiteTerms,
    pub session: Option<Session>,
    /// Only a lab's node sets this.
    pub assignment: Option<Assignment>,
}

impl Request {
    pub fn new(skill: Arc<Entry>, input: Value, caller: &str) -> Self {
        Self {
            skill,
            input,
            device: None,
            expect: Vec::new(),
            caller: caller.into(),
            approvals: Approvals::Wait,
            deadline: None,
            evidence: Evidence::None,
            patience: Patience::Limited,
            idempotency_key: None,
            suite: SuiteTerms::default(),
            session: None,
            assignment: None,
        }
    }

    /// Equal for equal requests. Spent idempotency keys hold it, so its parts cannot change.
    pub fn fingerprint(&self) -> String {
        let Self { caller, skill, device, input, expect, deadline, .. } = self;
        let name = &skill.skill.name;
        let mut parts = json!([caller, name, skill.digest(), device, input, expect, deadline]);
        parts.sort_all_objects();
        thenar_core::sha256(parts.to_string())
    }
}
