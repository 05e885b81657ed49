//! Putting an action to policy.

use std::sync::Arc;

use serde_json::json;
use thenar_core::{Capability, Decision, Effect, Error, Result, code};
use thenar_policy::{Control, Policy, Request};
use thenar_screen::Screen;

use super::{Gate, Seat};
use crate::{Entry, Origin};

pub(super) fn denial(what: &str, decision: &Decision) -> Error {
    Error::new(code::POLICY_DENIED, format!("{what} is not allowed: {}", decision.reason))
        .hint("Only the operator can change policy.toml.")
        .detail("rule", decision.rule.as_str())
}

pub(super) fn control(screen: &Screen, index: usize) -> Control {
    let element = &screen.elements[index];
    Control {
        labels: element.labels().into_iter().map(Into::into).collect(),
        id: element.id.clone(),
        password: element.password,
        toggle: element.checked.is_some(),
        question: screen.question_for(index),
    }
}

/// What policy says when `entry` makes the request.
pub fn explain(policy: &Policy, entry: &Entry, request: &Request) -> Decision {
    policy.decide(&Request {
        skill: entry.skill.name.clone(),
        publisher: entry.proven_publisher().into(),
        ..request.clone()
    })
}

impl Gate {
    pub(super) fn request(&self, capability: Capability, app: &str) -> Request {
        Request { device: self.run.device.name.clone(), ..Request::new("", capability, app) }
    }

    /// The strictest of the decisions for each skill in the chain.
    pub(super) fn decide(&self, policy: &Policy, request: &Request) -> Decision {
        // A guard that is lifted for a skill stays lifted when it acts through a built-in one.
        let inner = |entry: &Arc<Entry>| {
            let decision = explain(policy, entry, request);
            (entry.origin != Origin::BuiltIn || policy.rules.iter().any(|rule| rule.id == decision.rule))
                .then_some(decision)
        };
        let outermost = explain(policy, &self.chain[0].0, request);
        self.entries().skip(1).filter_map(inner).fold(outermost, |strictest, next| {
            match next.effect > strictest.effect {
                true => next,
                false => strictest,
            }
        })
    }

    /// Policy's decision on reading an app. The audit log gets each refusal once for a task.
    pub(super) fn judge_reading(&self, seat: &mut Seat, capability: Capability, app: &str) -> Result<Decision> {
        let decision = self.decide(&*self.run.engine.policy()?, &self.request(capability, app));
        let read = (capability, app.to_owned());
        if decision.effect == Effect::Deny && !seat.reads_denied.contains(&read) {
            seat.reads_denied.push(read);
            let detail = json!({
                "action": capability, "app": app, "effect": decision.effect, "rule": decision.rule, "error": code::POLICY_DENIED,
            });
            self.run.engine.store.audit(&self.actor(), "decision", detail)?;
        }
        Ok(decision)
    }

    /// The decision, if a rule asks before the skill reads this app.
    pub(super) fn must_ask_to_read(&self, policy: &Policy, capability: Capability, app: &str) -> Option<Decision> {
        Some(self.decide(policy, &self.request(capability, app)))
            .filter(|decision| decision.effect == Effect::Ask && self.covers(app))
    }
}
