//! Conditions, and whether a task is verified. The host decides; a guest's word counts for nothing.

use std::time::Duration;

use serde_json::Value;
use thenar_core::text::quote;
use thenar_core::{Check, CheckSource, Error, Outcome, Result, ScreenInfo, apps, code};
use thenar_screen::Condition;
use tokio::time::{MissedTickBehavior, interval};

use super::settings_page::is_settings;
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Holds,
    False,
    /// The host cannot know, for this reason.
    Unknown(&'static str),
}

fn with_doubt(error: Error, doubt: Option<&str>) -> Error {
    match doubt {
        Some(reason) => error.hint(format!("An absence proves nothing here, because {reason}.")),
        None => error,
    }
}

impl Gate {
    async fn is_in_front(&self, seat: &mut Seat, name: &str, seen: &Seen) -> Result<bool> {
        match self.package_named(seat, name).await {
            Ok(app) => Ok(apps::same(&app, seen.snapshot.app())
                || apps::same(&app, apps::SETTINGS) && is_settings(&seen.snapshot)
                || seen.beneath.as_deref().is_some_and(|beneath| apps::same(&app, beneath))),
            Err(error) if error.is(code::APP_NOT_FOUND) || error.is(code::OUT_OF_SCOPE) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// `expected` is the app in which something that is said to be absent would have shown.
    async fn verdict(
        &self,
        seat: &mut Seat,
        condition: &Condition,
        seen: &Seen,
        expected: Option<&str>,
    ) -> Result<Verdict> {
        let (mut condition, screen) = (condition.clone(), self.sight_of(seat, seen)?);
        self.bind(&mut condition.target)?;
        if condition.is_label_on(&screen) {
            return Ok(Verdict::Holds);
        }
        if !condition.holds(&screen, &seen.opened_by) {
            return Ok(Verdict::False);
        }
        if let Some(name) = condition.app()
            && !self.is_in_front(seat, name, seen).await?
        {
            return Ok(Verdict::False);
        }
        if !condition.is_absence() {
            return Ok(Verdict::Holds);
        }
        Ok(self.doubt_about_absence(seat, &condition, seen, expected)?.map_or(Verdict::Holds, Verdict::Unknown))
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
            if telling && self.verdict(seat, condition, &seen, None).await? == Verdict::False {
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
        let (expected, mut doubt) = (seat.acted_on.clone(), None);
        // A model that has swapped a failed condition for an easier one proves nothing by it.
        let (unmet, mut retracted) = (locked(&self.own).unmet.clone(), false);
        for condition in &unmet {
            retracted |= self.verdict(seat, condition, &seen, expected.as_deref()).await? != Verdict::Holds;
        }
        for (condition, source) in self.conditions.iter().chain(&offered) {
            let mut verdict = self.verdict(seat, condition, &seen, expected.as_deref()).await?;
            // Android starts a crashed app again on an earlier page.
            if verdict == Verdict::Holds && condition.is_absence() && !seat.crashes(false).await.is_empty() {
                verdict = Verdict::Unknown("the app crashed");
            }
            if let Verdict::Unknown(reason) = verdict {
                doubt = Some(reason);
            }
            let passed = verdict == Verdict::Holds;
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
            true => with_doubt(error, doubt),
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
        let (mut anew, mut first_app, mut doubt) = (false, None, None);
        loop {
            pace.tick().await;
            let screen = self.screen(seat, std::mem::replace(&mut anew, true)).await;
            let over = self.run.clock() >= deadline;
            match (screen, seat.last.clone()) {
                (Ok(screen), Some(seen)) => {
                    let expected = first_app.get_or_insert_with(|| seen.beneath.clone().unwrap_or(screen.app().into()));
                    doubt = match self.verdict(seat, &condition, &seen, Some(expected)).await? {
                        Verdict::Holds => {
                            let info = self.describe(&screen, false)?;
                            return Ok(ScreenInfo { view: thenar_screen::page(&info.view, 0), ..info });
                        }
                        Verdict::False => None,
                        Verdict::Unknown(reason) => Some(reason),
                    };
                }
                // A screen that is still moving may be readable in a moment.
                (Err(error), _) if over || !error.is(code::SCREEN_UNREADABLE) => return Err(error),
                _ => {}
            }
            if over {
                let message = format!("{} did not hold within {timeout_ms} ms", quote(&condition.to_string()));
                return Err(with_doubt(Error::new(code::WAIT_TIMED_OUT, message), doubt));
            }
        }
    }
}
