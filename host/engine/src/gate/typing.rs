//! Filling in a field, and reading it back.

use std::sync::Arc;

use thenar_android::Input;
use thenar_core::text::{quote, shorten};
use thenar_core::{Action, Capability, Change, Check, CheckSource, Effect, Error, Outcome, Result, apps, code};
use thenar_policy::Request;
use thenar_screen::{Purpose, Role, Screen};

use super::judge::control;
use super::plan::{Plan, Send};
use super::{Gate, Seat};
use crate::locked;

const MAX_CHARS: usize = 10_000;

/// Whether a field that shows `shown` holds `typed`.
fn holds(shown: &str, typed: &str, password: bool) -> bool {
    let lengths = [typed.chars().count(), typed.encode_utf16().count()];
    let dots = password && !shown.contains(char::is_alphanumeric) && lengths.contains(&shown.chars().count());
    // Dumps cannot carry every character, and fields put spaces and brackets into numbers.
    let dumped: String =
        typed.chars().flat_map(|c| if c.len_utf16() == 2 { vec!['.', '.'] } else { vec![c] }).collect();
    let digits = |text: &str| text.replace([' ', '\u{a0}', '-', '(', ')', '/'], "");
    let is_number = digits(typed).trim_start_matches('+').parse::<u128>().is_ok()
        && !typed.starts_with('-')
        && !shown.starts_with('-');
    dots || shown == typed || shown == dumped || is_number && digits(shown) == digits(typed)
}

fn replacing(screen: &Screen, field: usize, text: &str) -> Input {
    let old = screen.raw_text(field).chars().count().min(MAX_CHARS);
    Input::Text { text: text.into(), old, free_centre: screen.has_free_centre(field) }
}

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
        seat.lease.session.check_text(&text).await?;
        let send = match field.focused && !field.disabled {
            true => Send::Text { tap: None, text, secret },
            false => {
                self.aim(screen, index)?.map_or(Send::Uncover, |point| Send::Text { tap: Some(point), text, secret })
            }
        };
        let mut plan = self.plan_on(seat, screen, Capability::Text, Some(index), &[], send);
        plan.request.field = Some(control(screen, index));
        plan.request.read_elsewhere = self.read_elsewhere(seat, &field.package);
        Ok(plan)
    }

    /// Another app than this one that a third party's skill has read.
    pub(super) fn read_elsewhere(&self, seat: &Seat, app: &str) -> Option<String> {
        seat.apps_read.iter().find(|other| self.is_third_party() && !apps::same(other, app)).cloned()
    }

    /// Whether policy would let the plan's text go into this other field unasked.
    pub(super) fn may_take_instead(&self, plan: &Plan, screen: &Screen, field: usize) -> bool {
        let request = Request { field: Some(control(screen, field)), ..plan.request.clone() };
        !request.is_guarded()
            && !screen.elements[field].masked
            && self.run.engine.policy().is_ok_and(|policy| self.decide(&policy, &request).effect == Effect::Allow)
    }

    /// Makes sure that the tap gave the focus to the field that policy judged. Gives the screen and the field now.
    async fn confirm_focus(
        &self,
        seat: &mut Seat,
        plan: &Plan,
        before: &Arc<Screen>,
        index: usize,
        secret: bool,
    ) -> Result<(Arc<Screen>, usize)> {
        let session = &seat.lease.session;
        let careful = secret || plan.request.is_guarded();
        // A stock dump costs seconds. For ordinary text, the same window with a keyboard up is proof enough.
        // If the tap did nothing, the text goes where the focus was, and the read-back fails.
        let harmless = before.focused().is_none_or(|other| self.may_take_instead(plan, before, other));
        if !careful && harmless && !session.uses_resident() {
            let windows = session.driver().windows().await?;
            if windows.focus == before.snapshot.windows.focus && windows.keyboard == Some(true) {
                return Ok((before.clone(), index));
            }
        }
        let (seen, _) = seat.settle(Some(before)).await?;
        seat.last = None;
        let now = self.sight_of(seat, &seen)?;
        let acceptable = |focused: &usize| {
            let field = &now.elements[*focused];
            let same = now.find_identity(before.identity(index)) == Some(*focused)
                || !field.id.is_empty() && field.id == before.elements[index].id;
            // A search bar hands over to another field when it is tapped.
            field.role == Role::Field
                && field.package == plan.request.app
                && (same
                    || !careful
                        && before.find_identity(now.identity(*focused)).is_none()
                        && self.may_take_instead(plan, &now, *focused))
        };
        let lost = || {
            Error::new(code::SCREEN_CHANGED, "the field was tapped but did not take the focus, so nothing was typed")
        };
        now.focused().filter(acceptable).map(|focused| (now.clone(), focused)).ok_or_else(lost)
    }

    pub(super) async fn send_text(&self, seat: &mut Seat, plan: &Plan) -> Result<Change> {
        let (Send::Text { tap, text, secret }, Some(before), Some(index)) = (&plan.send, &plan.screen, plan.element)
        else {
            return Err(Error::new(code::INTERNAL, "this plan types nothing"));
        };
        let begun =
            |error: Error| if error.outcome == Outcome::Rejected { error.outcome(Outcome::Failed) } else { error };
        let mut focused = (before.clone(), index);
        if let Some(point) = tap {
            seat.send(&Input::Tap(*point), plan.element()).await?;
            focused = self.confirm_focus(seat, plan, before, index, *secret).await.map_err(begun)?;
        }
        let typed = seat.send(&replacing(&focused.0, focused.1, text), focused.0.elements.get(focused.1)).await;
        typed.map_err(|error| if tap.is_some() { begun(error) } else { error })?;
        let (seen, settled) = seat.settle(Some(before)).await?;
        let after = self.sight_of(seat, &seen)?;
        let field = after
            .find_identity(before.identity(index))
            .or(after.focused())
            .filter(|index| after.elements[*index].role == Role::Field);
        let shown = field.map(|index| after.raw_text(index));
        let password = before.elements[index].password;
        // Where a dump has no hint, an emptied field shows its placeholder as if it were text.
        let emptied = text.is_empty() && shown.is_some_and(|shown| shown != before.raw_text(index));
        if emptied || shown.is_some_and(|shown| holds(shown, text, password)) {
            let condition = format!(
                "{} holds what was typed{}",
                quote(&before.elements[index].describe()),
                if password { ", by its length" } else { "" }
            );
            // Dots that were there before do not show that anything was typed.
            let counted = !password || shown != Some(before.raw_text(index));
            let check = Check { condition, source: CheckSource::Host, passed: true, counted };
            locked(&self.own).read_back = Some((seat.sent + 1, check));
            return self.change(Some(before), &*self.reveal(seat, &seen)?, settled);
        }
        let message = match field {
            None => "the text was sent, but the field is gone, so it could not be read back".into(),
            Some(index) if !password && !secret && self.observes() => {
                format!("the field holds {} instead", quote(&shorten(&after.elements[index].value, 200)))
            }
            Some(_) => "the field does not hold what was typed".into(),
        };
        let error = Error::new(code::NOT_VERIFIED, message).outcome(Outcome::Failed);
        if *secret {
            // A changed secret is not recognised, and so not hidden. Nobody may look at it.
            seat.last = None;
            self.run.stop(error.clone());
            if let Some(field) = field.filter(|_| field == after.focused()) {
                seat.lease.session.send(&replacing(&after, field, "")).await.map_err(begun)?;
            }
        }
        Err(error)
    }
}

#[cfg(test)]
mod tests {
    use super::holds;

    #[test]
    fn read_back_allows_only_for_what_phones_change() {
        assert!(holds("(555) 010-0199", "5550100199", false));
        assert!(holds("hi ..", "hi 😀", false));
        assert!(holds("••••••••", "hunter22", true));
        assert!(!holds("Password", "hunter22", true));
        assert!(!holds("•••••••", "hunter22", true));
        assert!(!holds("5", "-5", false));
        assert!(!holds("Hello", "hello", false));
    }
}
