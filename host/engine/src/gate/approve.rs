//! Asking a person.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Action, Approval, ApprovalRequest, ApprovalStatus, Capability, Decision, Error, Result, code};
use thenar_screen::{Screen, Snapshot};

use super::plan::{Plan, Send};
use super::{Gate, Seat};
use crate::lease::Hold;
use crate::{Approvals, Origin};

const POLL: Duration = Duration::from_millis(40);

/// All that an approval covers. The task, and so the device and the digest, are those that asked.
pub(super) struct Binding {
    effect: String,
    screen: Option<Arc<Screen>>,
}

impl Binding {
    pub fn new(action: &Action, plan: &Plan, decision: &Decision) -> Self {
        let element = plan.screen.as_ref().zip(plan.element).map(|(screen, index)| screen.identity(index));
        let effect = format!("{:?}", (action, &plan.request.app, &decision.guards, element));
        Self { effect, screen: plan.screen.clone() }
    }

    pub fn covers(&self, later: &Self) -> bool {
        self.effect == later.effect
            && match (&self.screen, &later.screen) {
                (Some(then), Some(now)) => now.says_the_same_as(then),
                (then, now) => then.is_none() && now.is_none(),
            }
    }
}

impl Gate {
    pub(super) fn request_for(&self, app: &str, action: &str, doing: &str, decision: &Decision) -> ApprovalRequest {
        // The person must hear of the stranger, not of the built-in skill that it calls.
        let entry = self.entries().find(|entry| entry.origin != Origin::BuiltIn).unwrap_or(&self.chain[0].0);
        let publisher = match entry.origin {
            Origin::BuiltIn => "built in".into(),
            _ if entry.key.is_some() => format!("{}, signed", entry.package.publisher()),
            _ => format!("{}, unsigned", entry.package.publisher()),
        };
        let (skill, device, place) = (
            &entry.skill.name,
            &self.run.device.name,
            if app.is_empty() { String::new() } else { format!(" in {app}") },
        );
        ApprovalRequest {
            summary: one_line(&format!(
                "{skill} ({publisher}) wants to {doing}{place} on {device}: {}.",
                decision.reason
            )),
            skill: skill.clone(),
            publisher: entry.package.publisher().into(),
            digest: entry.digest().into(),
            device: device.clone(),
            app: app.into(),
            action: action.into(),
            element: None,
            aim: None,
            effect: decision.reason.clone(),
            rule: decision.rule.clone(),
            screen_text: Vec::new(),
            impact: serde_json::Value::Null,
        }
    }

    pub(super) fn question(&self, action: &Action, plan: &Plan, decision: &Decision) -> ApprovalRequest {
        let element = plan.element().map(|element| element.describe());
        let name = element.as_deref().map_or("the screen".into(), quote);
        // The skill's own words for its target are left out: it could write anything there.
        let doing = match (action, &plan.send) {
            (Action::Tap { long: false, .. }, _) => format!("tap {name}"),
            (Action::TapPoint { .. }, _) => format!("tap a point on or by {name}"),
            (Action::Tap { .. }, _) => format!("press and hold {name}"),
            (Action::Swipe { direction, .. } | Action::Scroll { direction, .. }, _) => {
                format!("{} {direction} on {name}", action.describe().0)
            }
            (Action::TypeSecret { name: secret, .. }, _) => {
                format!("have the secret {} typed into {name}", quote(secret))
            }
            (Action::Type { text, .. }, _) if plan.element().is_some_and(|field| field.password) => {
                format!("type {} characters into {name}", text.chars().count())
            }
            (Action::Type { text, .. }, _) => {
                format!("type {} into {name}", quote(&shorten(&self.run.scrub(text), 200)))
            }
            (Action::Key(key), _) => format!("press the {key} key on {name}"),
            (_, Send::Panel(panel)) => format!("open the {} panel", thenar_android::PANELS[*panel].0),
            _ => "open the app".into(),
        };
        let screen_text = plan.screen.iter().flat_map(|screen| screen.text_around(plan.element)).collect();
        ApprovalRequest {
            element,
            aim: plan.aim(None),
            screen_text,
            ..self.request_for(&plan.request.app, action.describe().0, &doing, decision)
        }
    }

    /// Ends well once a person has agreed. Gives whether that took time, in which the screen may have changed.
    pub(super) async fn ask(&self, seat: &mut Seat, request: ApprovalRequest) -> Result<bool> {
        let (run, store) = (&self.run, &self.run.engine.store);
        let (caller, summary) = (&run.request.caller, request.summary.clone());
        let refused =
            |code: &str, why: &str| Error::new(code, format!("{why}: {summary}")).detail("rule", request.rule.as_str());
        let lasts = Duration::from_secs(run.engine.config.approval_seconds.into());
        let (id, expires_at) = (thenar_core::new_id("a"), thenar_core::time_in(lasts));
        let approval = Approval {
            id,
            task: run.id.clone(),
            status: ApprovalStatus::Pending,
            request: request.clone(),
            expires_at,
            decided_by: None,
        };
        match run.request.approvals {
            Approvals::Yes => {
                let approval = Approval { status: ApprovalStatus::Used, decided_by: Some("--yes".into()), ..approval };
                return store.add_approval(&approval, caller).map(|()| false);
            }
            Approvals::Wait if seat.lease.hold != Hold::Borrowed => {}
            _ => {
                let yes = match run.request.skill.plans() {
                    true => ". --yes never covers a planner",
                    false => ", or with --yes to approve in advance",
                };
                let hint = format!("Run it in a terminal, or with --wait and then thenar approval approve{yes}.");
                return Err(refused(code::APPROVAL_REQUIRED, "this needs approval").hint(hint));
            }
        }
        // Others may need the phone's one UiAutomation connection meanwhile.
        seat.lease.session.release().await;
        seat.last = None;
        seat.lease.hands.take_off();
        store.add_approval(&approval, caller)?;
        run.set_waiting(true)?;
        let answer = loop {
            tokio::time::sleep(POLL).await;
            match store.approval(&approval.id)?.status {
                ApprovalStatus::Pending if thenar_core::now() < approval.expires_at => {}
                ApprovalStatus::Pending => {
                    drop(store.move_approval(&approval.id, ApprovalStatus::Pending, ApprovalStatus::Expired, caller))
                }
                ApprovalStatus::Approved => {
                    break store
                        .move_approval(&approval.id, ApprovalStatus::Approved, ApprovalStatus::Used, caller)
                        .map(drop);
                }
                ApprovalStatus::Expired => break Err(refused(code::APPROVAL_EXPIRED, "nobody approved this in time")),
                _ => {
                    break Err(
                        refused(code::APPROVAL_DENIED, "the user declined this").hint("Do not try it another way.")
                    );
                }
            }
        };
        run.set_waiting(false)?;
        answer?;
        run.engine.wait_for_borrowers(&run.device).await?;
        seat.boundary().await.map(|()| true)
    }

    /// Asks, once for the task, if a rule says so of reading the app in front. Gives whether it asked.
    pub(super) async fn ask_to_read(
        &self,
        seat: &mut Seat,
        capability: Capability,
        snapshot: &Snapshot,
    ) -> Result<bool> {
        let (app, decision) =
            (snapshot.app(), self.must_ask_to_read(&*self.run.engine.policy()?, capability, snapshot));
        let key = if capability == Capability::Observe { app.to_owned() } else { format!("{capability} {app}") };
        let Some(decision) = decision.filter(|_| !seat.reads_approved.contains(&key)) else { return Ok(false) };
        self.ask(seat, self.request_for(app, capability.as_str(), capability.meaning(), &decision)).await?;
        Ok(seat.reads_approved.insert(key))
    }
}
