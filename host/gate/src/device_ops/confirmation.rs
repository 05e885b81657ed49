//! Seeing for itself that an operation has had its effect.

use std::time::Duration;

use serde::Serialize;
use thenar_core::{Change, Error, Outcome, Result, code};
use tokio::time::Instant;

use crate::state::call::Call;
use crate::state::verifier::Proof;

const CONFIRM_WITHIN: Duration = Duration::from_secs(3);
const CONFIRM_PACE: Duration = Duration::from_millis(200);

/// Waits for the phone to show a result, which then counts as the host's check.
pub(crate) async fn confirm<F: Future<Output = Result<bool>>>(
    call: &mut Call<'_>,
    condition: String,
    holds: impl Fn() -> F,
) -> Result<()> {
    let until = Instant::now() + CONFIRM_WITHIN;
    let unseen = |error: Error| {
        let message = format!("it was sent, but then {}", error.message);
        Error { message, ..error }.outcome(Outcome::Unknown)
    };
    while !holds().await.map_err(unseen)? {
        if Instant::now() > until {
            return Err(Error::new(
                code::NOT_VERIFIED,
                format!("the phone does not show that {condition}"),
            ));
        }
        tokio::time::sleep(CONFIRM_PACE).await;
    }
    call.note_confirmed(condition, Proof::Counts);
    Ok(())
}

/// The screen that an operation has led to, in the form that every built-in action gives.
#[derive(Serialize)]
pub(crate) struct ChangeReport {
    changed: bool,
    new_page: bool,
    settled: bool,
    app: String,
    title: String,
    hash: String,
    diff: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch_ms: Option<u64>,
}

impl ChangeReport {
    pub fn new(change: Change, launch_ms: Option<u64>) -> Self {
        let Change { changed, new_page, settled, diff, screen } = change;
        Self {
            changed,
            new_page,
            settled,
            app: screen.app,
            title: screen.title,
            hash: screen.hash,
            diff,
            launch_ms,
        }
    }
}
