//! Planning drags, pinches, double taps and strokes between points.

use std::sync::Arc;

use thenar_core::text::quote;
use thenar_core::{Capability, Error, Gesture, Result, code};
use thenar_device::{Feature, Input};
use thenar_policy::{Contact, Control};
use thenar_screen::{Point, Purpose, Rect, Screen};

use crate::actions::plan::{Plan, PlannedInput, touch_point};
use crate::actions::{slider, touch};
use crate::reading::controls::control;
use crate::reading::view;
use crate::state::call::Call;
use crate::state::verifier::Proof;

const MAX_STROKE_MS: u32 = 10_000;
/// A finger that has not moved this many pixels after this many milliseconds has pressed and held.
const LONG_PRESS: (u32, u32) = (24, 400);
/// Two fingers come no closer than this many pixels.
const MIN_SPAN: f64 = 80.0;

fn plan_multi_tap(call: &Call<'_>, screen: &Arc<Screen>, target: &str, count: u32) -> Result<Plan> {
    if !(2..=3).contains(&count) {
        return Err(Error::invalid("count must be 2 or 3"));
    }
    let plan = touch::plan_tap(call, screen, target, |point| Input::MultiTap { point, count })?;

    Ok(plan.into_gesture(&[Capability::Tap]))
}

/// A list makes room only once the dragged row has passed the other, so it goes a little further.
fn drop_point(from: Point, middle: Point, place: Rect) -> Point {
    let (across, down) = (middle.x - from.x, middle.y - from.y);
    let beyond = if down.abs() >= across.abs() {
        Point { y: middle.y + down.signum() * place.height() / 4, ..middle }
    } else {
        Point { x: middle.x + across.signum() * place.width() / 4, ..middle }
    };
    if place.contains(beyond) { beyond } else { middle }
}

fn plan_drag(call: &Call<'_>, screen: &Arc<Screen>, target: &str, to: &str) -> Result<Plan> {
    let source = view::resolve(call, screen, target, Purpose::Press)?;
    let destination = view::resolve(call, screen, to, Purpose::Press)?;
    let place = &screen.elements[destination];
    if source == destination || screen.elements[source].package != place.package {
        return Err(Error::invalid("a drag goes from one element to another of the same app"));
    }
    let from = touch_point(call, screen, source)?;
    let input = match from.zip(touch_point(call, screen, destination)?) {
        Some((from, middle)) => {
            PlannedInput::Single(Input::Drag { from, to: drop_point(from, middle, place.bounds) })
        }
        None => PlannedInput::UnderKeyboard,
    };
    let mut plan = Plan::on_screen(
        call,
        screen,
        Capability::Gesture,
        Some(source),
        &screen.pressed_with(Some(source), from),
        input,
    );
    for index in screen.pressed_with(Some(destination), None) {
        plan.request.pressed.push(Control { contact: Contact::Crossed, ..control(screen, index) });
    }
    if let PlannedInput::Single(Input::Drag { from, to }) = plan.input {
        let is_vertical = (from.y - to.y).abs() > (from.x - to.x).abs();
        let is_in_list =
            screen.content().any(|(_, list)| list.scrollable && list.bounds.contains(from));
        // Rows that are carried past one another do nothing.
        if !(is_vertical && is_in_list) {
            touch::add_crossed(call, &mut plan, screen, screen.crossed_by(from, to).into_iter())?;
        }
    }
    plan.destination = Some(destination);
    Ok(plan.into_gesture(&[Capability::Tap, Capability::Swipe]))
}

/// Notes it as the host's check if what was dragged now lies where it was dropped.
pub(crate) fn confirm_drop(call: &mut Call<'_>, plan: &Plan, after: &Screen) {
    let (
        PlannedInput::Single(Input::Drag { to, .. }),
        Some(before),
        Some(source),
        Some(destination),
    ) = (&plan.input, &plan.screen, plan.element, plan.destination)
    else {
        return;
    };
    let now = |index: usize| {
        after.find_identity(before.identity(index)).map(|index| after.elements[index].bounds)
    };
    let [dragged, place] = [source, destination].map(|index| &before.elements[index]);
    let has_arrived =
        now(source).is_some_and(|bounds| bounds.contains(*to)) && !dragged.bounds.contains(*to);
    // A list that has only scrolled keeps its rows as far apart as they were.
    let offset = |one: Rect, other: Rect| (one.left - other.left, one.top - other.top);
    let has_passed = now(source)
        .zip(now(destination))
        .is_some_and(|(one, other)| offset(one, other) != offset(dragged.bounds, place.bounds));
    if has_arrived && has_passed {
        call.note_confirmed(
            format!("{} lies where {} was", quote(&dragged.describe()), quote(&place.describe())),
            Proof::Counts,
        );
    }
}

fn plan_pinch(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    target: Option<&str>,
    scale: f64,
) -> Result<Plan> {
    if !(0.1..=10.0).contains(&scale) || scale == 1.0 {
        return Err(Error::invalid("scale must be from 0.1 to 10, and not 1"));
    }
    let within =
        target.map(|target| view::resolve(call, screen, target, Purpose::Scroll)).transpose()?;
    let bounds = within.map_or(screen.snapshot.front_area(), |index| screen.elements[index].bounds);
    let direction = if bounds.width() >= bounds.height() {
        thenar_core::Direction::Right
    } else {
        thenar_core::Direction::Down
    };
    let no_room = || Error::new(code::TARGET_COVERED, "there is no room for two fingers there");
    let (one_end, other_end) = screen.stroke(within, direction, 90).ok_or_else(no_room)?;
    let wide = f64::from(other_end.x - one_end.x + other_end.y - one_end.y);
    if wide < MIN_SPAN * 1.5 {
        return Err(no_room());
    }
    let narrow = (wide / scale.max(1.0 / scale)).max(MIN_SPAN);
    let inset = ((wide - narrow) / 2.0) as i32;
    let (across, down) = if direction.is_vertical() { (0, inset) } else { (inset, 0) };
    let inner = [
        Point { x: one_end.x + across, y: one_end.y + down },
        Point { x: other_end.x - across, y: other_end.y - down },
    ];
    let (starts, ends) =
        if scale > 1.0 { (inner, [one_end, other_end]) } else { ([one_end, other_end], inner) };
    let mut pressed: Vec<usize> =
        starts.iter().flat_map(|start| screen.pressed_with(None, Some(*start))).collect();
    pressed.dedup();
    let input = PlannedInput::Single(Input::Pinch([(starts[0], ends[0]), (starts[1], ends[1])]));
    let mut plan = Plan::on_screen(call, screen, Capability::Gesture, within, &pressed, input);
    for (start, end) in starts.into_iter().zip(ends) {
        touch::add_crossed(call, &mut plan, screen, screen.crossed_by(start, end).into_iter())?;
    }
    Ok(plan.into_gesture(&[Capability::Swipe]))
}

fn plan_between(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    from: Point,
    to: Point,
    ms: u32,
) -> Result<Plan> {
    if !(1..=MAX_STROKE_MS).contains(&ms) {
        return Err(Error::invalid(format!("a swipe takes 1 to {MAX_STROKE_MS} ms")));
    }
    let inner = screen.snapshot.away_from_edges();
    if !inner.contains(from) || !screen.snapshot.display().contains(to) {
        return Err(Error::invalid(format!(
            "a swipe starts inside {inner}, and ends on the display"
        ))
        .hint("One from the display's edge is the system's. Use the back or home key."));
    }
    let distance = from.x.abs_diff(to.x).max(from.y.abs_diff(to.y));
    if distance < touch::TOUCH_SLOP.unsigned_abs() || distance * LONG_PRESS.1 <= LONG_PRESS.0 * ms {
        return Err(Error::invalid("a swipe so short or so slow would be taken for a press"));
    }
    if !screen.is_free_at(from) {
        return Err(Error::new(
            code::TARGET_COVERED,
            "it starts outside the app's window, or under the keyboard or another window",
        ));
    }
    // The caller has chosen the points, and a finger that ends on or just beside what it began on
    // presses that. Where the tree is blind, this is a tap on any point.
    if screen.is_blind() {
        call.authority.require(Capability::Point)?;
    }
    let mut plan = touch::plan_path(call, screen, None, from, to, ms)?;
    let pressed = screen.pressed_with(screen.element_at(from), Some(from));
    plan.request.pressed.extend(pressed.iter().map(|index| control(screen, *index)));
    plan.request.passing &= pressed.is_empty();
    plan.element = plan.element.or(pressed.first().copied());
    Ok(plan.into_gesture(&[Capability::Swipe, Capability::Point]))
}

pub(crate) async fn plan_gesture(
    call: &mut Call<'_>,
    screen: &Arc<Screen>,
    gesture: &Gesture,
) -> Result<Plan> {
    match gesture {
        Gesture::SetSlider { target, percent } => {
            slider::plan_slider(call, screen, target, *percent)
        }
        Gesture::Drag { target, to } => {
            call.require_feature(Feature::Drag).await?;
            plan_drag(call, screen, target, to)
        }
        Gesture::Pinch { target, scale } => {
            call.require_feature(Feature::Pinch).await?;
            plan_pinch(call, screen, target.as_deref(), *scale)
        }
        Gesture::MultiTap { target, count } => {
            call.require_feature(Feature::MultiTap).await?;
            plan_multi_tap(call, screen, target, *count)
        }
        Gesture::Stroke { from, to, ms } => {
            let [from, to] = [*from, *to].map(|[x, y]| Point { x, y });
            plan_between(call, screen, from, to, *ms)
        }
    }
}
