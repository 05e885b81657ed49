//! A step that does not go through the screen: checked, judged, journalled, done once, and verified.

use std::time::Duration;

use serde_json::{Value, json};
use thenar_android::LaunchEntry;
use thenar_core::{Capability, Check, CheckSource, Chore, Effect, Error, Outcome, Result, Step, code};
use thenar_policy::{Guard, Request};
use tokio::time::Instant;

use super::judge::denial;
use super::{Gate, Seat};
use crate::locked;

const CONFIRM_WITHIN: Duration = Duration::from_secs(3);
const CONFIRM_PACE: Duration = Duration::from_millis(200);

/// A chore that the phone's state allows.
#[derive(Default)]
pub(super) struct Order {
    /// Empty if it is about the whole phone.
    pub app: String,
    pub guard: Option<Guard>,
    /// For the person who is asked, after "wants to".
    pub doing: String,
    /// The facts that an approval is bound to.
    pub impact: Value,
    /// The activity that it starts.
    pub entry: LaunchEntry,
    pub apk: Vec<u8>,
}

impl Gate {
    async fn order(&self, seat: &mut Seat, chore: &Chore) -> Result<Order> {
        match chore {
            Chore::Logs { .. } | Chore::Measure | Chore::Bundle { .. } => self.order_diagnosis(seat, chore).await,
            Chore::Rotate { orientation } => self.order_rotation(seat, orientation).await,
            _ if chore.capability() == Capability::Recording => self.order_recording(seat, chore).await,
            _ => self.order_for_app(seat, chore).await,
        }
    }

    async fn authorise_chore(&self, seat: &mut Seat, chore: &Chore, step: &mut Step) -> Result<Order> {
        let mut approved: Option<Value> = None;
        loop {
            let order = self.order(seat, chore).await?;
            let request = Request {
                guard: order.guard,
                task_approved: seat.task_approved,
                ..self.request(chore.capability(), &order.app)
            };
            let decision = self.decide(&*self.run.engine.policy()?, &request);
            (step.app, step.decision) = (Some(order.app.clone()).filter(|app| !app.is_empty()), Some(decision.clone()));
            let bound = json!([order.app, order.impact]);
            match (decision.effect, &approved) {
                (Effect::Deny, _) => return Err(denial(&format!("this {}", step.action.replace('_', " ")), &decision)),
                (_, Some(approved)) if *approved != bound => {
                    let message = "the file or the app is no longer what was approved, so nothing was done";
                    return Err(Error::new(code::TAMPERED, message).hint("Start again to approve it as it is now."));
                }
                (Effect::Allow, None) => return Ok(order),
                (_, Some(_)) => {}
                (Effect::Ask, None) => {
                    let mut question = self.request_for("", &step.action, &order.doing, &decision);
                    (question.app, question.impact) = (order.app.clone(), order.impact.clone());
                    if self.ask(seat, question).await? {
                        approved = Some(bound);
                        continue;
                    }
                }
            }
            seat.task_approved |= chore.capability().acts();
            return Ok(order);
        }
    }

    /// Waits for the phone to show a result, which then counts as the host's check.
    pub(super) async fn confirm<F: Future<Output = Result<bool>>>(
        &self,
        sent: u32,
        condition: String,
        holds: impl Fn() -> F,
    ) -> Result<()> {
        let until = Instant::now() + CONFIRM_WITHIN;
        let unseen = |error: Error| {
            Error { message: format!("it was sent, but then {}", error.message), ..error }.outcome(Outcome::Unknown)
        };
        while !holds().await.map_err(unseen)? {
            if Instant::now() > until {
                return Err(Error::new(code::NOT_VERIFIED, format!("the phone does not show that {condition}"))
                    .outcome(Outcome::Failed));
            }
            tokio::time::sleep(CONFIRM_PACE).await;
        }
        locked(&self.own).read_back =
            Some((sent + 1, Check { condition, source: CheckSource::Host, passed: true, counted: true }));
        Ok(())
    }

    pub(super) async fn do_chore(&self, seat: &mut Seat, chore: &Chore) -> Result<Value> {
        let (began, acts) = (Instant::now(), chore.capability().acts());
        let (mut step, allowed) = self.begin_step(seat, chore.describe(), Some(chore.capability()))?;
        let order = match allowed {
            Ok(()) => self.authorise_chore(seat, chore, &mut step).await,
            Err(error) => Err(error),
        };
        let order = order.or_else(|error| self.reject(&step, error))?;
        if !acts {
            self.journal(&step)?;
            let done = match chore {
                Chore::ListApps { .. } | Chore::Inspect { .. } => self.read_apps(seat, chore, &order).await,
                _ if chore.capability() == Capability::Recording => self.attend_recording(chore).await,
                _ => self.diagnose(seat, chore, &order).await,
            };
            return self.end_step(step, began, done);
        }
        let _acting = self.run.acting.lock().await;
        self.run.check_not_stopped()?;
        self.journal(&step)?;
        seat.begin_acting(&order.app);
        let done = match chore {
            Chore::Rotate { orientation } => self.rotate(seat, orientation).await,
            _ => self.change_app(seat, chore, &order).await,
        };
        let done = self.give(done.map_err(|error| error.map_text(|text| self.run.scrub(text))));
        seat.sent += u32::from(!done.as_ref().is_err_and(|error| error.outcome == Outcome::Rejected));
        step.evidence = self.evidence(seat).await;
        self.end_step(step, began, done)
    }
}
