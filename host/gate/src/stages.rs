//! The stages of a step: [`Planned`], [`Authorized`], [`Journaled`], [`Sent`] and [`Settled`].
//!
//! Each can be had only from the one before, and only [`Journaled`] can send. An error's outcome
//! follows from the stage in which it arose: it is `rejected` until a command has reached the
//! phone, and never after that.
//!
//! ```
//! # use {thenar_core::Result, thenar_device::*, thenar_gate::{Authority, stages::*}};
//! async fn f(
//!     step: Planned<'_>, by: &Authority, to: &mut dyn Session, tap: &Command,
//! ) -> Result<()> {
//!     let Judgement::Allowed(step) = step.judge(by)? else { return Ok(()) };
//!     step.journal(by)?.send(to, tap).await.map(drop)
//! }
//! ```
//!
//! The same does not compile without policy,
//!
//! ```compile_fail,E0599
//! # use {thenar_core::Result, thenar_device::*, thenar_gate::{Authority, stages::*}};
//! async fn f(
//!     step: Planned<'_>, by: &Authority, to: &mut dyn Session, tap: &Command,
//! ) -> Result<()> {
//!     step.journal(by)?.send(to, tap).await.map(drop)
//! }
//! ```
//!
//! or without the approval that policy asks for,
//!
//! ```compile_fail,E0599
//! # use {thenar_core::Result, thenar_device::*, thenar_gate::{Authority, stages::*}};
//! async fn f(
//!     step: Planned<'_>, by: &Authority, to: &mut dyn Session, tap: &Command,
//! ) -> Result<()> {
//!     let Judgement::NeedsApproval(step) = step.judge(by)? else { return Ok(()) };
//!     step.journal(by)?.send(to, tap).await.map(drop)
//! }
//! ```
//!
//! or without the journal.
//!
//! ```compile_fail,E0599
//! # use {thenar_core::Result, thenar_device::*, thenar_gate::{Authority, stages::*}};
//! async fn f(
//!     step: Planned<'_>, by: &Authority, to: &mut dyn Session, tap: &Command,
//! ) -> Result<()> {
//!     let Judgement::Allowed(mut step) = step.judge(by)? else { return Ok(()) };
//!     step.send(to, tap).await.map(drop)
//! }
//! ```
//!
//! The phone itself takes a command only with the journal's receipt,
//!
//! ```
//! # use thenar_device::*;
//! async fn f(phone: &mut dyn Session, tap: &Command, stored: &thenar_store::Receipt) -> bool {
//!     phone.send(tap, stored).await.is_ok()
//! }
//! ```
//!
//! which nobody else can make.
//!
//! ```compile_fail,E0423
//! # use thenar_device::*;
//! async fn f(phone: &mut dyn Session, tap: &Command) -> bool {
//!     phone.send(tap, &thenar_store::Receipt(())).await.is_ok()
//! }
//! ```

use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::{
    Approval, ApprovalStatus, Decision, Effect, Error, Outcome, Result, Step, StepStatus, code,
};
use thenar_device::{Command, Delivery, Session};
use thenar_policy::Request;
use thenar_screen::redact;
use thenar_store::Receipt;

use crate::authority::{Authority, denial};

/// What the audit log says of a step that is about to be sent, or that was refused.
fn intent_detail(step: &Step) -> Value {
    let decision = step.decision.as_ref();
    json!({
        "step": step.number,
        "action": step.action,
        "target": redact(&step.target),
        "app": step.app,
        "element": step.element.as_deref().map(redact),
        "effect": decision.map(|decision| decision.effect),
        "rule": decision.map(|decision| &decision.rule),
        "error": step.error.as_ref().map(|error| &error.code),
    })
}

fn record_end(step: &Step, authority: &Authority) -> Result<()> {
    let journal = &authority.task.services.store.journal;
    let failure = step.error.as_ref().map(|error| &error.code);
    // An error's message is left out, since it may repeat what was typed.
    tracing::info!(status = ?step.status, app = step.app, error = failure, "step ended");
    if step.status == StepStatus::Rejected {
        return journal.record_end(step, &authority.actor(), "decision", intent_detail(step));
    }
    let detail = json!({
        "step": step.number, "status": step.status, "changed": step.changed, "error": failure,
    });
    journal.record_end(step, &authority.actor(), "result", detail)
}

/// Stores that a step ended before it was journaled. Gives the error that the skill gets.
pub(crate) fn refuse(step: Step, error: Error, authority: &Authority) -> Error {
    let error = error.outcome(Outcome::Rejected);
    let stored = error.clone().map_text(|text| authority.task.redactor.scrub(text));
    record_end(&Step { status: StepStatus::Rejected, error: Some(stored), ..step }, authority)
        .err()
        .unwrap_or(error)
}

/// A step whose exact effect is known, as policy must see it.
pub struct Planned<'a> {
    pub step: &'a mut Step,
    pub request: &'a Request,
}

pub enum Judgement {
    Allowed(Authorized),
    NeedsApproval(Unapproved),
}

impl Planned<'_> {
    /// Puts it to policy, and notes the decision in the step. A denial is an error.
    pub fn judge(self, authority: &Authority) -> Result<Judgement> {
        let decision = authority.decide(self.request)?;
        tracing::debug!(effect = ?decision.effect, rule = decision.rule, "policy decided");
        self.step.decision = Some(decision.clone());
        let authorized =
            Authorized { step: self.step.clone(), may_send: self.request.capability.acts() };
        match decision.effect {
            Effect::Allow => Ok(Judgement::Allowed(authorized)),
            Effect::Ask => {
                Ok(Judgement::NeedsApproval(Unapproved { once_approved: authorized, decision }))
            }
            Effect::Deny => {
                Err(denial(&format!("this {}", self.step.action.replace('_', " ")), &decision))
            }
        }
    }

    /// For undoing what an earlier step changed. Policy can deny that, but nobody is asked, since
    /// whoever allowed the change was promised that it would be undone.
    #[expect(clippy::disallowed_methods, reason = "policy has not denied it")]
    pub(crate) fn journal_undo(self, authority: &Authority) -> Result<Journaled> {
        let authorized = match self.judge(authority)? {
            Judgement::Allowed(authorized) => authorized,
            Judgement::NeedsApproval(unapproved) => unapproved.once_approved,
        };
        let journal = &authority.task.services.store.journal;
        let receipt = journal.record_undo(
            &authorized.step,
            &authority.actor(),
            intent_detail(&authorized.step),
        )?;
        Ok(Journaled { authorized, receipt, reached_phone: false })
    }
}

/// Policy wants a person to agree first.
pub struct Unapproved {
    once_approved: Authorized,
    pub decision: Decision,
}

impl Unapproved {
    /// The approval must have been spent on this step.
    pub(crate) fn approve(self, approval: &Approval) -> Result<Authorized> {
        if approval.status != ApprovalStatus::Used {
            return Err(Error::new(code::INTERNAL, "the approval has not been given"));
        }
        Ok(self.once_approved)
    }

    /// For a step that has nothing to send, and so needs nobody's consent.
    pub(crate) fn without_input(self) -> Authorized {
        Authorized { may_send: false, ..self.once_approved }
    }
}

/// Policy, and a person if need be, has allowed it.
pub struct Authorized {
    step: Step,
    may_send: bool,
}

impl Authorized {
    /// Stores the intent.
    #[expect(clippy::disallowed_methods, reason = "it is authorized")]
    pub fn journal(self, authority: &Authority) -> Result<Journaled> {
        let journal = &authority.task.services.store.journal;
        let receipt =
            journal.record_intent(&self.step, &authority.actor(), intent_detail(&self.step))?;
        Ok(Journaled { authorized: self, receipt, reached_phone: false })
    }
}

/// Its intent is stored. Typing, for one, takes several commands, which all go through it.
pub struct Journaled {
    authorized: Authorized,
    receipt: Receipt,
    reached_phone: bool,
}

impl Journaled {
    pub async fn send(&mut self, phone: &mut dyn Session, command: &Command) -> Result<Delivery> {
        if !self.authorized.may_send {
            return Err(Error::new(code::INTERNAL, "this step was allowed to send nothing"));
        }
        let sent = phone.send(command, &self.receipt).await;
        self.reached_phone |= !sent.as_ref().is_err_and(|error| error.outcome == Outcome::Rejected);
        sent
    }

    /// No more can be sent. `progress` is what came of the sending.
    pub(crate) fn close<T>(self, progress: Result<T>) -> Sent<T> {
        Sent { step: self.authorized.step, reached_phone: self.reached_phone, progress }
    }
}

pub struct Sent<T> {
    step: Step,
    reached_phone: bool,
    progress: Result<T>,
}

impl<T> Sent<T> {
    /// Has `observe` find out what the step did, unless the sending failed.
    pub(crate) async fn settle<U, F: Future<Output = Result<U>>>(
        self,
        observe: impl FnOnce(T) -> F,
    ) -> Settled<U> {
        let mut result = match self.progress {
            Ok(progress) => observe(progress).await,
            Err(error) => Err(error),
        };
        if self.reached_phone {
            result = result.map_err(Error::after_input);
        }
        Settled { step: self.step, result }
    }
}

/// What the step did is known, as far as it will ever be.
pub struct Settled<T> {
    pub(crate) step: Step,
    pub(crate) result: Result<T>,
}

impl<T> Settled<T> {
    /// Stores the result. If that fails, the journal is left in doubt, and so is the skill.
    pub(crate) fn record(mut self, took: Duration, authority: &Authority) -> Result<T> {
        self.step.error = self.result.as_ref().err().cloned();
        self.step.status = match self.step.error.as_ref().map(|error| error.outcome) {
            None => StepStatus::Done,
            Some(Outcome::Rejected) => StepStatus::Rejected,
            Some(Outcome::Failed) => StepStatus::Failed,
            Some(Outcome::Unknown) => StepStatus::Unknown,
        };
        self.step.duration_ms = Some(took.as_millis() as u64);
        record_end(&self.step, authority).map_err(|error| error.outcome(Outcome::Unknown))?;
        self.result
    }
}
