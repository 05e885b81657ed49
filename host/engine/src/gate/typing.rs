//! Planning what is typed where, and giving that field the focus.

use std::sync::Arc;

use thenar_android::Privacy;
use thenar_core::text::{quote, shorten};
use thenar_core::{Action, Capability, Effect, Error, Result, apps, code};
use thenar_policy::{Guard, Request};
use thenar_screen::{Purpose, Role, Screen};

use super::judge::control;
use super::plan::{Plan, Send};
use super::read_back::Field;
use super::{Gate, Seat};

pub(super) const MAX_CHARS: usize = 10_000;

impl Gate {
    /// The value of a secret that this skill may have typed into this app.
    async fn secret(&self, name: &str, app: &str) -> Result<String> {
        let shown = quote(&shorten(name, 64));
        if let Some(entry) =
            self.entries().find(|entry| !entry.skill.secrets.iter().any(|named| named == name || named == "*"))
        {
            return Err(Error::new(
                code::CAPABILITY_DENIED,
                format!("{} does not name the secret {shown}", entry.skill.name),
            )
            .hint(entry.skill.how_to_allow(&shown, "secrets")));
        }
        let (engine, skill) = (&self.run.engine, &self.principal().skill.name);
        let how = || format!("The operator can run: thenar secret set NAME --app {app} --skill {skill}");
        let Some(secret) = engine.store.secrets()?.into_iter().find(|secret| secret.name == name) else {
            return Err(Error::new(code::SECRET_UNAVAILABLE, format!("there is no secret {shown}")).hint(how()));
        };
        if secret.app != app || !secret.skills.contains(skill) {
            return Err(
                Error::new(code::POLICY_DENIED, format!("the secret {shown} is not for {skill} in {app}")).hint(how())
            );
        }
        let value = engine.secret_value(&secret).await?;
        match self.run.mask.apply(&value) == value {
            true => {
                Err(Error::new(code::SECRET_UNAVAILABLE, format!("the secret {shown} was set after the task began"))
                    .hint("Start the task again."))
            }
            false => Ok(value),
        }
    }

    pub(super) async fn plan_text(&self, seat: &mut Seat, screen: &Arc<Screen>, action: &Action) -> Result<Plan> {
        let index = self.resolve(screen, action.describe().1, Purpose::Type)?;
        let field = &screen.elements[index];
        if field.ocr {
            return self.plan_drawn_text(seat, screen, index, action);
        }
        if field.role != Role::Field {
            return Err(Error::invalid(format!("the target is a {}, not a field", field.role.as_str()))
                .hint("If it opens a field, tap it first."));
        }
        let (text, secret) = match action {
            Action::Type { text, .. } => (text.clone(), false),
            Action::TypeSecret { .. }
                if self.run.engine.live_clips(&self.run.device.name)?.iter().any(|clip| clip.video) =>
            {
                return Err(Error::new(code::POLICY_DENIED, "the screen is being recorded, and would show the secret")
                    .hint("Stop the recording first."));
            }
            Action::TypeSecret { name, .. } => (self.secret(name, &field.package).await?, true),
            _ => return Err(Error::new(code::INTERNAL, "this action types nothing")),
        };
        if text.chars().nth(MAX_CHARS).is_some() {
            return Err(Error::invalid(format!("the text is longer than {MAX_CHARS} characters")));
        }
        if field.password && !secret {
            self.run.forget(&text)?;
        }
        let mut plan = self.plan_on(seat, screen, Capability::Text, Some(index), &[], Send::Uncover);
        plan.request.field = Some(control(screen, index));
        let app = if screen.snapshot.from_settings { apps::SETTINGS } else { &field.package };
        plan.request.read_elsewhere = self.read_elsewhere(seat, app);
        // The only way to type a password that is not ASCII would log it.
        let privacy = if secret || field.password && !text.is_ascii() {
            Privacy::Secret
        } else if self.guards(&plan.request)?.contains(&Guard::SensitiveField) {
            Privacy::Private
        } else {
            Privacy::Open
        };
        seat.lease.session.check_text(&text, privacy).await?;
        if field.focused && !field.disabled {
            plan.send = Send::Text { tap: None, text, privacy };
        } else if let Some(point) = self.aim(screen, index)? {
            plan.send = Send::Text { tap: Some(point), text, privacy };
        }
        Ok(plan)
    }

    /// Another app than this one that a third party's skill has read.
    pub(super) fn read_elsewhere(&self, seat: &Seat, app: &str) -> Option<String> {
        seat.apps_read.iter().find(|other| self.is_third_party() && !apps::same(other, app)).cloned()
    }

    /// Whether policy would let the plan's text go into this other field unasked.
    pub(super) fn may_take_instead(&self, plan: &Plan, screen: &Screen, field: usize) -> bool {
        let request = Request { field: Some(control(screen, field)), ..plan.request.clone() };
        self.guards(&request).is_ok_and(|guards| guards.is_empty())
            && !screen.elements[field].masked
            && self.run.engine.policy().is_ok_and(|policy| self.decide(&policy, &request).effect == Effect::Allow)
    }

    /// Makes sure that the tap gave the focus to the field that policy judged. Gives that field as it is now.
    pub(super) async fn confirm_focus(
        &self,
        seat: &mut Seat,
        plan: &Plan,
        target: &Field,
        privacy: Privacy,
    ) -> Result<Field> {
        let is_ordinary = privacy == Privacy::Open && self.guards(&plan.request)?.is_empty();
        let before = &target.screen;
        let (seen, _) = seat.settle(Some(before)).await?;
        seat.last = None;
        let now = self.sight_of(seat, &seen)?;
        let same = now.same_field(before, target.index);
        // A search bar hands over to a field that was not there before.
        let took_over = |focused: usize| {
            is_ordinary
                && same.is_none()
                && before.same_field(&now, focused).is_none()
                && self.may_take_instead(plan, &now, focused)
        };
        let is_acceptable = |focused: &usize| {
            let field = &now.elements[*focused];
            field.role == Role::Field
                && apps::same(&field.package, &plan.request.app)
                && (same == Some(*focused) || took_over(*focused))
        };
        let lost = || {
            Error::new(code::SCREEN_CHANGED, "the field was tapped but did not take the focus, so nothing was typed")
        };
        let index = now.focused().filter(is_acceptable).ok_or_else(lost)?;
        Ok(Field { screen: now, index })
    }
}
