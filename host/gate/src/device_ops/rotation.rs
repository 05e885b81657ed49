//! Turning the display for the length of a task.
//!
//! A note holds the phone's own settings while it is turned, so that the next task restores them if
//! this one cannot.

use std::path::PathBuf;

use serde_json::Value;
use thenar_core::{Capability, Error, Result, Step, code};
use thenar_device::{Command, Hold, Rotation};
use thenar_store::write_private;

use crate::device_ops::confirmation::{ChangeReport, confirm};
use crate::device_ops::prepared::{Job, Orientation, PreparedOp, to_json};
use crate::pause;
use crate::reading::snapshots::{self, Freshness};
use crate::reading::{sight, view};
use crate::stages::{Journaled, Planned};
use crate::state::call::Call;

/// One copy is found under the phone's other names, and the other after it has restarted.
fn note_paths(call: &Call<'_>) -> [PathBuf; 2] {
    let device = &call.task.device;
    let locks = call.store().home().join("locks");
    [device.key(), device.lasting_key()].map(|key| locks.join(format!("{key}.rotation")))
}

fn noted_rotation(call: &Call<'_>) -> Option<Rotation> {
    note_paths(call).iter().find_map(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok())
}

/// Gives false if a person has the phone, in which case it is left for a later task.
async fn try_restore(call: &mut Call<'_>, rotation: Rotation) -> Result<bool> {
    let _input = call.lease.input_lock.guard();
    if !pause::try_lock_input(call).await? {
        return Ok(false);
    }
    call.task.follow_policy().await?;
    let mut step = Step { action: "restore_rotation".into(), ..Step::default() };
    let request = call.task.request(Capability::Setup, "");
    let mut undo = Planned { step: &mut step, request: &request }.journal_undo(call.authority)?;
    call.screens.current = None;
    undo.send(call.session(), &Command::Rotate(rotation)).await?;
    Ok(true)
}

/// Puts the phone's own settings back, if some task has changed them.
pub(crate) async fn restore(call: &mut Call<'_>) -> Result<()> {
    if call.lease.hold != Hold::Own {
        return Ok(());
    }
    if let Some(rotation) = noted_rotation(call)
        && try_restore(call, rotation).await?
    {
        for path in note_paths(call) {
            let _ = std::fs::remove_file(path);
        }
    }
    Ok(())
}

fn word_for(orientation: Orientation) -> &'static str {
    match orientation {
        Orientation::Portrait => "portrait",
        Orientation::Landscape => "landscape",
    }
}

pub(crate) async fn prepare(
    call: &mut Call<'_>,
    word: &str,
    freshness: Freshness,
) -> Result<PreparedOp> {
    let known = [Orientation::Portrait, Orientation::Landscape];
    let Some(orientation) = known.into_iter().find(|orientation| word_for(*orientation) == word)
    else {
        return Err(Error::unknown(
            code::INVALID_ARGUMENT,
            "orientation",
            word,
            known.map(word_for),
        ));
    };
    let screen = sight::own_screen(call, freshness).await?;
    Ok(PreparedOp::new(
        Job::Rotate(orientation),
        screen.app(),
        format!("turn {} to {word}", screen.app()),
    ))
}

async fn quarter_turns(call: &Call<'_>, orientation: Orientation) -> Result<u8> {
    // A tablet can be wide when it is not turned.
    let is_wide_at_rest =
        call.phone().display().await?.is_some_and(|size| size.width > size.height);
    Ok(u8::from((orientation == Orientation::Landscape) != is_wide_at_rest))
}

pub(crate) async fn send(
    call: &mut Call<'_>,
    step: &mut Journaled,
    orientation: Orientation,
) -> Result<()> {
    if noted_rotation(call).is_none() {
        let own = to_json(call.phone().rotation().await?).to_string();
        for path in note_paths(call) {
            write_private(&path, own.as_bytes())?;
        }
    }
    let turned = Rotation {
        automatic: Some(0),
        quarter_turns: Some(quarter_turns(call, orientation).await?),
    };
    step.send(call.session(), &Command::Rotate(turned)).await?;
    Ok(())
}

pub(crate) async fn confirm_turn(call: &mut Call<'_>, orientation: Orientation) -> Result<Value> {
    let phone = call.phone();
    let turns = quarter_turns(call, orientation).await?;
    let is_turned = || async {
        let windows = phone.windows().await?;
        Ok(match windows.display {
            Some(area) => (area.width() > area.height()) == (orientation == Orientation::Landscape),
            None => windows.rotation == Some(turns),
        })
    };
    let turned =
        confirm(call, format!("the display is in {}", word_for(orientation)), is_turned).await;
    turned.map_err(|error| error.hint("The app may allow only one orientation."))?;
    let aftermath = snapshots::settle(call, None).await?;
    Ok(to_json(ChangeReport::new(view::change_after_input(call, None, &aftermath)?, None)))
}
