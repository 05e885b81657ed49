//! Putting an action to policy.

use std::sync::Arc;

use serde_json::json;
use thenar_core::{Capability, Decision, Effect, Error, Result, code};
use thenar_policy::{Contact, Control, Guard, Kind, Policy, Request};
use thenar_screen::{Role, Screen, Setting, Snapshot};

use super::{Gate, Seat};
use crate::{Entry, Origin};

pub(super) fn denial(what: &str, decision: &Decision) -> Error {
    Error::new(code::POLICY_DENIED, format!("{what} is not allowed: {}", decision.reason))
        .hint("Only the operator can change policy.toml.")
        .detail("rule", decision.rule.as_str())
}

/// A dialog with more controls is a menu or a form, whose rows answer nothing.
const MAX_ANSWERS: usize = 4;

/// An element as policy sees it when it is pressed or typed in.
pub fn control(screen: &Screen, index: usize) -> Control {
    let (element, context) = (&screen.elements[index], screen.context_of(index));
    let is_button = screen.is_plain_button(index);
    let is_one_of_few = || screen.content().filter(|(_, other)| other.role.is_control()).count() <= MAX_ANSWERS;
    let kind = match context.setting {
        _ if element.checked.is_some() => Kind::Toggle,
        Setting::Keypad => Kind::Key,
        Setting::Dialog if is_button || element.role == Role::Button && is_one_of_few() => Kind::Answer,
        _ if is_button => Kind::Button,
        _ => Kind::Other,
    };
    let placeholder = element.value_or_hint.then_some(element.value.as_str());
    Control {
        labels: element.labels().into_iter().chain(placeholder).map(Into::into).collect(),
        id: element.id.clone(),
        password: element.password,
        kind,
        contact: Contact::Pressed,
        question: context.question,
        page: context.page,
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

    /// The guards that the request sets off, even those that a rule lifts.
    pub(super) fn guards(&self, request: &Request) -> Result<Vec<Guard>> {
        Ok(self.run.engine.policy()?.guards_for(request))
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

    /// Policy's decision on reading the app in front. The audit log gets each refusal once for a task.
    pub(super) fn judge_reading(
        &self,
        seat: &mut Seat,
        capability: Capability,
        snapshot: &Snapshot,
    ) -> Result<Decision> {
        let app = snapshot.app();
        let decision = self.decide(&*self.run.engine.policy()?, &self.request_on(snapshot, capability, app));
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

    /// The decision, if policy asks before the skill reads the app in front.
    pub(super) fn must_ask_to_read(
        &self,
        policy: &Policy,
        capability: Capability,
        snapshot: &Snapshot,
    ) -> Option<Decision> {
        Some(self.decide(policy, &self.request_on(snapshot, capability, snapshot.app())))
            .filter(|decision| decision.effect == Effect::Ask && self.covers_on(snapshot, snapshot.app()))
    }
}
