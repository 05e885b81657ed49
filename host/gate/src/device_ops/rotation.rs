//! Turning the display, for the length of a task or for good.

use serde_json::Value;
use thenar_core::{Capability, Error, Result, code};
use thenar_device::{Command, Rotation};

use crate::device_ops::confirmation::{ChangeReport, confirm};
use crate::device_ops::prepared::{Job, Orientation, PreparedOp, to_json};
use crate::device_ops::restoration::{Lasting, Note, send_undo};
use crate::reading::snapshots::{self, Freshness};
use crate::reading::{sight, view};
use crate::stages::Journaled;
use crate::state::call::Call;

/// It holds the phone's own settings while the display is turned.
const NOTE: Note = Note("rotation");

/// Puts the phone's own settings back, if some task has changed them.
pub(crate) async fn restore(call: &mut Call<'_>) -> Result<()> {
    if let Some(rotation) = NOTE.read(call)
        && send_undo(call, "restore_rotation", Capability::Setup, &Command::Rotate(rotation))
            .await?
    {
        NOTE.remove(call);
    }
    Ok(())
}

pub(crate) fn word_for(orientation: Orientation) -> &'static str {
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

/// With no orientation, the display turns by itself.
pub(crate) async fn send(
    call: &mut Call<'_>,
    step: &mut Journaled,
    orientation: Option<Orientation>,
    lasting: Lasting,
) -> Result<()> {
    let own = call.phone().rotation().await?;
    if lasting == Lasting::ForGood {
        NOTE.remove(call);
    } else if NOTE.read::<Rotation>(call).is_none() {
        NOTE.write(call, own)?;
    }
    let turned = match orientation {
        Some(orientation) => Rotation {
            automatic: Some(0),
            quarter_turns: Some(quarter_turns(call, orientation).await?),
        },
        None => Rotation { automatic: Some(1), ..own },
    };
    step.send(call.session(), &Command::Rotate(turned)).await?;
    Ok(())
}

pub(crate) async fn wait_for_turn(call: &mut Call<'_>, orientation: Orientation) -> Result<()> {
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
    turned.map_err(|error| error.hint("The app may allow only one orientation."))
}

pub(crate) async fn confirm_turn(call: &mut Call<'_>, orientation: Orientation) -> Result<Value> {
    wait_for_turn(call, orientation).await?;
    let aftermath = snapshots::settle(call, None).await?;
    Ok(to_json(ChangeReport::new(view::change_after_input(call, None, &aftermath)?, None)))
}
