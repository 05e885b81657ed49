//! What a caller asks for.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_device::Patience;
use thenar_gate::{Approvals, Evidence, SuiteTerms};

use crate::catalog::entry::Entry;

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
