//! Setting a slider, and reading it back.

use std::sync::Arc;

use thenar_core::text::quote;
use thenar_core::{Capability, Error, Outcome, Result, code};
use thenar_device::{Command, Input};
use thenar_screen::{Point, Purpose, Role, Screen};

use crate::actions::plan::{Plan, PlannedInput, Slide, send, touch_point};
use crate::actions::touch;
use crate::reading::snapshots::{self, Aftermath};
use crate::reading::{sight, view};
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::verifier::Proof;

/// Less than a long press, in case the finger hardly moves.
const SLIDE_MS: u32 = 350;
/// A finger that is aimed by the view's bounds ends no further off than this many percent.
const MAX_MISS: u8 = 10;

pub(crate) fn plan_slider(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    target: &str,
    percent: u32,
) -> Result<Plan> {
    let Ok(percent @ 0..=100) = u8::try_from(percent) else {
        return Err(Error::invalid("percent must be from 0 to 100"));
    };
    let index = view::resolve(call, screen, target, Purpose::Slide)?;
    let role = screen.elements[index].role;
    if role != Role::Slider {
        return Err(Error::invalid(format!("the target is a {}, not a slider", role.as_str()))
            .hint("If it opens a slider, tap it first."));
    }
    let slide = touch_point(call, screen, index)?.map(|free| {
        // Some sliders move only by their thumbs.
        let thumb = screen.percent(index).map(|now| screen.point_on_track(index, now, free));
        let is_usable = |thumb: &Point| {
            screen.is_free_at(*thumb)
                && screen.control_at(*thumb).is_none_or(|under| under == index)
        };
        Slide {
            from: thumb.filter(is_usable).unwrap_or(free),
            to: screen.point_on_track(index, percent, free),
            percent,
        }
    });
    let input = match slide {
        _ if screen.percent(index) == Some(percent) => PlannedInput::Nothing,
        Some(slide) => PlannedInput::Slide(slide),
        None => PlannedInput::UnderKeyboard,
    };
    let pressed = screen.pressed_with(Some(index), slide.map(|slide| slide.from));
    let mut plan = Plan::on_screen(call, screen, Capability::Gesture, Some(index), &pressed, input);
    if let Some(Slide { from, to, .. }) = slide {
        let crossed =
            screen.crossed_by(from, to).into_iter().filter(|other| !pressed.contains(other));
        touch::add_crossed(call, &mut plan, screen, crossed)?;
    }
    Ok(plan.into_gesture(&[Capability::Tap, Capability::Swipe]))
}

pub(crate) fn note_value(call: &mut Call<'_>, screen: &Screen, slider: usize, proof: Proof) {
    let element = &screen.elements[slider];
    call.note_confirmed(
        format!("{} stands at {}", quote(&element.describe()), element.value),
        proof,
    );
}

/// A finger goes first, since many apps take a value only when a finger lets go. If it leaves the
/// slider a little off, the slider is then told its value.
pub(crate) async fn send_slide(
    call: &mut Call<'_>,
    step: &mut Journaled,
    plan: &Plan,
    before: &Screen,
    slider: usize,
    slide: Slide,
) -> Result<Aftermath> {
    let Slide { from, to, percent } = slide;
    send(call, step, Command::Input(Input::Swipe { from, to, ms: SLIDE_MS }), plan.element())
        .await?;
    let mut aftermath = snapshots::settle(call, Some(before)).await?;
    let mut screen = sight::sight_of(call, &aftermath.seen)?;
    if let Some(index) = screen.same_slider(before, slider)
        && let Some(now) = screen.percent(index)
        && now != percent
    {
        // One that has sprung back may have done its work, and must not do it again.
        let has_followed = Some(now) != before.percent(slider) || now.abs_diff(percent) <= MAX_MISS;
        if has_followed && call.authority.guards(&plan.request)?.is_empty() {
            match step
                .send(call.session(), &Command::Input(Input::SetSlider { point: from, percent }))
                .await
            {
                Ok(_) => {
                    aftermath = snapshots::settle(call, Some(&screen)).await?;
                    screen = sight::sight_of(call, &aftermath.seen)?;
                }
                Err(error) if error.outcome == Outcome::Rejected => {}
                Err(error) => return Err(error),
            }
        }
    }
    let Some(index) =
        screen.same_slider(before, slider).filter(|index| screen.percent(*index).is_some())
    else {
        return Ok(aftermath);
    };
    if !screen.stands_at(index, percent) {
        let value =
            if call.authority.observes() { &screen.elements[index].value } else { "another value" };
        return Err(Error::new(
            code::NOT_VERIFIED,
            format!("the slider stands at {value}, not at {percent}%"),
        ));
    }
    note_value(call, &screen, index, Proof::Counts);
    Ok(aftermath)
}
