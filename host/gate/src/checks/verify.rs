//! Checking all of a skill's conditions, and waiting for one.

use std::time::Duration;

use thenar_core::text::quote;
use thenar_core::{Check, CheckSource, Error, Outcome, Result, ScreenInfo, Task, code};
use thenar_screen::{Bounds, Condition};
use tokio::time::{MissedTickBehavior, interval};

use crate::checks::crashes::crashes_if_window_changed;
use crate::checks::failure::with_mismatch;
use crate::checks::verdict::{Verdict, is_only_a_draft, verdict, was_false};
use crate::reading::snapshots::{self, Freshness};
use crate::reading::{sight, view};
use crate::state::call::Call;
use crate::state::verifier::Conditions;

const MAX_OFFERED: usize = 32;
const WAIT_PACE: Duration = Duration::from_millis(150);

pub struct Checks {
    pub all: Vec<Check>,
    /// If one of them failed.
    pub failure: Option<Error>,
}

pub fn is_verified(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.passed) && checks.iter().any(|check| check.counted)
}

fn with_doubt(error: Error, doubt: Option<&str>) -> Error {
    match doubt {
        Some(reason) => error.hint(format!("An absence proves nothing here, because {reason}.")),
        None => error,
    }
}

async fn check_all(call: &mut Call<'_>, freshness: Freshness) -> Result<Checks> {
    let mut all: Vec<Check> = call.verifier.host_check(call.actions.sent).into_iter().collect();
    all.extend(call.verifier.callee_check(call.actions.sent));
    let conditions = [call.verifier.required.clone(), call.verifier.offered.clone()].concat();
    if conditions.is_empty() {
        return Ok(Checks { all, failure: None });
    }
    for (condition, _) in &conditions {
        view::enable_ocr_for(call, &condition.target)?;
    }
    let seen = snapshots::read(call, freshness).await?;
    let expected_app = call.actions.expected_app.clone();
    // A model that has swapped a failed condition for an easier one proves nothing by it.
    let mut has_retracted = false;
    for condition in call.verifier.unmet.clone() {
        has_retracted |=
            verdict(call, &condition, &seen, expected_app.as_deref()).await? != Verdict::Holds;
    }
    // While its draft is still there, a model's other conditions show only that it found the form.
    let mut has_draft = false;
    for (condition, source) in &conditions {
        has_draft |= *source == CheckSource::Model && is_only_a_draft(call, condition, &seen)?;
    }
    let proves_nothing = has_retracted || has_draft;
    let mut first_false = None;
    let mut doubt = None;
    for (condition, source) in conditions {
        let mut verdict = verdict(call, &condition, &seen, expected_app.as_deref()).await?;
        // Android starts a crashed app again on an earlier page.
        if verdict == Verdict::Holds
            && condition.is_absence()
            && !crashes_if_window_changed(call).await.is_empty()
        {
            verdict = Verdict::Unknown("the app crashed");
        }
        if let Verdict::Unknown(reason) = verdict {
            doubt = Some(reason);
        }
        if verdict == Verdict::False {
            first_false.get_or_insert_with(|| condition.clone());
        }
        let passed = verdict == Verdict::Holds;
        let is_own_word = matches!(source, CheckSource::Skill | CheckSource::Model);
        let counted =
            !is_own_word || !passed || !proves_nothing && was_false(call, &condition).await?;
        all.push(Check { condition: condition.to_string(), source, passed, counted });
        if !passed && source == CheckSource::Model {
            call.verifier.unmet.push(condition);
        }
    }
    let in_scope = sight::reveal(call, &seen)?.in_scope;
    let failed: Vec<&str> =
        all.iter().filter(|check| !check.passed).map(|check| check.condition.as_str()).collect();
    if failed.is_empty() {
        return Ok(Checks { all, failure: None });
    }
    let message = format!("this does not hold on the screen: {}", failed.join("; "));
    let mut error = Error::new(code::NOT_VERIFIED, message).outcome(Outcome::Failed);
    if let Some(condition) = first_false {
        error = with_mismatch(call, error, &condition, &seen)?;
    }
    let error = if seen.snapshot.is_locked() {
        error.hint("The phone is locked or its screen is off. Unlock it.")
    } else if in_scope {
        with_doubt(error, doubt)
    } else {
        error.hint("The screen is outside the skill's apps, where no condition holds.")
    };
    Ok(Checks { all, failure: Some(error) })
}

/// `finish-verify`. Gives whether the checks, which all hold, prove anything.
pub(crate) async fn finish(
    call: &mut Call<'_>,
    offered: Vec<String>,
    source: CheckSource,
) -> Result<bool> {
    call.verifier.check_not_finished()?;
    if offered.len() > MAX_OFFERED {
        return Err(Error::invalid(format!(
            "finish-verify takes at most {MAX_OFFERED} conditions"
        )));
    }
    call.verifier.offered = offered
        .iter()
        .map(|text| Ok((Condition::parse(text)?, source)))
        .collect::<Result<Conditions>>()?;
    let checks = check_all(call, Freshness::New).await?;
    if let Some(failure) = checks.failure {
        return Err(failure);
    }
    call.verifier.is_finished = true;
    Ok(is_verified(&checks.all))
}

/// Lets a called skill's verdict count for its caller, until the next step.
pub(crate) async fn note_callee(call: &mut Call<'_>, callee: Option<&Task>) {
    let Some(callee) = callee.filter(|callee| callee.error.is_none()) else {
        call.verifier.verified_callee = None;
        return;
    };
    if !callee.verified {
        return;
    }
    for check in callee.checks.iter().filter(|check| check.counted) {
        // What the caller told it to expect is the caller's own word, which must have been false.
        let proves = match (check.source, Condition::parse(&check.condition)) {
            (CheckSource::Caller, Ok(condition)) => {
                was_false(call, &condition).await.unwrap_or(false)
            }
            (CheckSource::Caller, Err(_)) => false,
            _ => true,
        };
        if proves {
            call.verifier.verified_callee = Some((call.actions.sent, callee.skill.clone()));
            return;
        }
    }
}

/// What holds once the guest has returned, whether or not it asked.
pub(crate) async fn final_checks(call: &mut Call<'_>) -> Result<Checks> {
    // The screen that finish-verify read is fresh, and so is any if nothing was sent.
    let is_fresh = call.verifier.is_finished || call.actions.sent == 0;
    check_all(call, if is_fresh { Freshness::Recent } else { Freshness::New }).await
}

pub(crate) async fn wait_until(
    call: &mut Call<'_>,
    condition: &str,
    timeout_ms: u32,
) -> Result<ScreenInfo> {
    let condition = Condition::parse(condition)?;
    view::enable_ocr_for(call, &condition.target)?;
    let deadline = call.task.control.clock() + Duration::from_millis(timeout_ms.into());
    let mut pace = interval(WAIT_PACE);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut freshness = Freshness::Recent;
    let mut first_app = None;
    let mut doubt = None;
    loop {
        pace.tick().await;
        let screen = sight::screen(call, freshness).await;
        freshness = Freshness::New;
        let is_over = call.task.control.clock() >= deadline;
        match (screen, call.screens.current.clone()) {
            (Ok(screen), Some(seen)) => {
                let expected = first_app
                    .get_or_insert_with(|| seen.beneath.clone().unwrap_or(screen.app().into()));
                doubt = match verdict(call, &condition, &seen, Some(expected)).await? {
                    Verdict::Holds => {
                        // An absence holds in the wrong app too.
                        call.lease.was_interrupted &= condition.is_absence();
                        let info = view::describe(call, &screen, Bounds::Hidden)?;
                        return Ok(ScreenInfo { view: thenar_screen::page(&info.view, 0), ..info });
                    }
                    Verdict::False => None,
                    Verdict::Unknown(reason) => Some(reason),
                };
            }
            // A screen that is still moving may be readable in a moment.
            (Err(error), _) if is_over || !error.is(code::SCREEN_UNREADABLE) => return Err(error),
            _ => {}
        }
        if is_over {
            let message =
                format!("{} did not hold within {timeout_ms} ms", quote(&condition.to_string()));
            let mut error = Error::new(code::WAIT_TIMED_OUT, message);
            if doubt.is_none()
                && let Some(seen) = &call.screens.current
            {
                error = with_mismatch(call, error, &condition, seen)?;
            }
            return Err(with_doubt(error, doubt));
        }
    }
}
