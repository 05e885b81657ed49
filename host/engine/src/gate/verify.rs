//! Conditions, and whether a task is verified. The host decides; a guest's word counts for nothing.

use std::time::Duration;

use serde_json::Value;
use thenar_core::text::quote;
use thenar_core::{Check, CheckSource, Error, Outcome, Result, ScreenInfo, apps, code};
use thenar_screen::Condition;
use tokio::time::{MissedTickBehavior, interval};

use super::{Gate, Seat, Seen};
use crate::{Entry, locked};

const MAX_OFFERED: usize = 32;
const WAIT_PACE: Duration = Duration::from_millis(150);

pub(crate) type Conditions = Vec<(Condition, CheckSource)>;

/// The caller's conditions, and the manifest's for this input. One about an input that was left out is skipped.
pub(crate) fn conditions(entry: &Entry, input: &Value, expected: Vec<Condition>) -> Result<Conditions> {
    let mut all: Conditions = expected.into_iter().map(|condition| (condition, CheckSource::Caller)).collect();
    for template in &entry.skill.postconditions {
        if Condition::inputs_of(template)?.iter().all(|name| !input[name].is_null()) {
            let value_of = |name: &str| Ok(input[name].as_str().map_or_else(|| input[name].to_string(), Into::into));
            all.push((Condition::from_template(template, value_of)?, CheckSource::Manifest));
        }
    }
    Ok(all)
}

pub(super) fn is_verified(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.passed) && checks.iter().any(|check| check.counted)
}

impl Gate {
    async fn holds(&self, seat: &mut Seat, condition: &Condition, seen: &Seen) -> Result<bool> {
        let mut condition = condition.clone();
        self.bind(&mut condition.target)?;
        // What the lock screen or a system dialog hides is not gone.
        let hidden = seen.snapshot.is_locked() || seen.snapshot.windows.awake == Some(false) || seen.beneath.is_some();
        // Nor is what could not be read.
        let unread = seen.snapshot.pixels.as_ref().is_some_and(|pixels| pixels.lack.is_some());
        let hidden = hidden
            || unread
                && (condition.target.wants_ocr()
                    || self.sight_of(seat, seen)?.content().all(|(_, element)| !element.role.is_control()));
        if condition.is_absence() && hidden || !condition.holds(&*self.sight_of(seat, seen)?, &seen.opened_by) {
            return Ok(false);
        }
        let Some(name) = condition.app() else { return Ok(true) };
        match self.package_named(seat, name).await {
            Ok(app) => Ok(apps::same(&app, seen.snapshot.app())
                || seen.beneath.as_deref().is_some_and(|beneath| apps::same(&app, beneath))),
            Err(error) if error.is(code::APP_NOT_FOUND) || error.is(code::OUT_OF_SCOPE) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Whether the host saw the condition false on a screen of the skill's own, or before it came to one.
    async fn was_false(&self, seat: &mut Seat, condition: &Condition) -> Result<bool> {
        if let Some(first) = seat.first_app.clone() {
            let other_app = match condition.app() {
                Some(name) => self.package_named(seat, name).await.is_ok_and(|app| !apps::same(&app, &first)),
                None => false,
            };
            if other_app || !self.covers(&first) {
                return Ok(true);
            }
        }
        for (place, seen) in seat.history.clone().into_iter().enumerate() {
            // Leaving the app and coming back makes every condition "turn" true, and proves nothing.
            let telling = place == 0 && seat.first_app.is_none() || self.sight_of(seat, &seen)?.in_scope;
            if telling && !self.holds(seat, condition, &seen).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The checks, and the error if one failed.
    async fn check(&self, seat: &mut Seat, anew: bool) -> Result<(Vec<Check>, Option<Error>)> {
        let (offered, read_back) = {
            let own = locked(&self.own);
            (own.offered.clone(), own.read_back.clone())
        };
        let mut checks: Vec<Check> =
            read_back.into_iter().filter(|(sent, _)| *sent == seat.sent).map(|(_, check)| check).collect();
        if self.conditions.is_empty() && offered.is_empty() {
            return Ok((checks, None));
        }
        self.conditions.iter().chain(&offered).try_for_each(|(condition, _)| self.heed(seat, &condition.target))?;
        let seen = if anew { seat.read().await? } else { seat.current().await? };
        // A model that has swapped a failed condition for an easier one proves nothing by it.
        let (unmet, mut retracted) = (locked(&self.own).unmet.clone(), false);
        for condition in &unmet {
            retracted |= !self.holds(seat, condition, &seen).await?;
        }
        for (condition, source) in self.conditions.iter().chain(&offered) {
            let passed = self.holds(seat, condition, &seen).await?;
            let counted = !matches!(source, CheckSource::Skill | CheckSource::Model)
                || !passed
                || !retracted && self.was_false(seat, condition).await?;
            if !passed && *source == CheckSource::Model {
                locked(&self.own).unmet.push(condition.clone());
            }
            checks.push(Check { condition: condition.to_string(), source: *source, passed, counted });
        }
        let failed: Vec<&str> =
            checks.iter().filter(|check| !check.passed).map(|check| check.condition.as_str()).collect();
        let error = Error::new(code::NOT_VERIFIED, format!("this does not hold on the screen: {}", failed.join("; ")))
            .outcome(Outcome::Failed);
        let error = match self.reveal(seat, &seen)?.in_scope {
            _ if seen.snapshot.is_locked() => error.hint("The phone is locked or its screen is off. Unlock it."),
            true => error,
            false => error.hint("The screen is outside the skill's apps, where no condition holds."),
        };
        let error = (!failed.is_empty()).then_some(error);
        Ok((checks, error))
    }

    pub(super) async fn finish(&self, seat: &mut Seat, offered: Vec<String>, source: CheckSource) -> Result<bool> {
        self.check_not_finished()?;
        if offered.len() > MAX_OFFERED {
            return Err(Error::invalid(format!("finish-verify takes at most {MAX_OFFERED} conditions")));
        }
        let offered =
            offered.iter().map(|text| Ok((Condition::parse(text)?, source))).collect::<Result<Conditions>>()?;
        locked(&self.own).offered = offered;
        let (checks, error) = self.check(seat, true).await?;
        locked(&self.own).finished = error.is_none();
        error.map_or_else(|| Ok(is_verified(&checks)), Err)
    }

    /// What holds once the guest has returned, whether or not it asked.
    pub(super) async fn final_checks(&self, seat: &mut Seat) -> Result<(Vec<Check>, Option<Error>)> {
        // The screen that finish-verify read is fresh; so is any, if nothing was sent.
        let anew = !locked(&self.own).finished && seat.sent > 0;
        let _grip = seat.grip();
        self.check(seat, anew).await
    }

    pub(super) async fn wait(&self, seat: &mut Seat, condition: &str, timeout_ms: u32) -> Result<ScreenInfo> {
        let condition = Condition::parse(condition)?;
        self.heed(seat, &condition.target)?;
        let (deadline, mut pace) = (self.run.clock() + Duration::from_millis(timeout_ms.into()), interval(WAIT_PACE));
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut anew = false;
        loop {
            pace.tick().await;
            let screen = self.screen(seat, std::mem::replace(&mut anew, true)).await;
            let over = self.run.clock() >= deadline;
            match (screen, seat.last.clone()) {
                (Ok(screen), Some(seen)) if self.holds(seat, &condition, &seen).await? => {
                    return self
                        .describe(&screen, false)
                        .map(|info| ScreenInfo { view: thenar_screen::page(&info.view, 0), ..info });
                }
                // A screen that is still moving may be readable in a moment.
                (Err(error), _) if over || !error.is(code::SCREEN_UNREADABLE) => return Err(error),
                _ if over => {
                    return Err(Error::new(
                        code::WAIT_TIMED_OUT,
                        format!("{} did not hold within {timeout_ms} ms", quote(&condition.to_string())),
                    ));
                }
                _ => {}
            }
        }
    }
}
