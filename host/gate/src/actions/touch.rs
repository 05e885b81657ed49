//! Planning taps, swipes and scrolls.

use std::sync::Arc;

use thenar_core::{Capability, Direction, Error, Result, code};
use thenar_device::Input;
use thenar_policy::{Contact, Control, Request};
use thenar_screen::{Point, Purpose, Role, Screen};

use crate::actions::plan::{Plan, PlannedInput, touch_point};
use crate::reading::controls::control;
use crate::reading::view;
use crate::state::call::Call;

/// A stroke shorter than this many pixels may be taken for a tap.
pub(crate) const TOUCH_SLOP: i32 = 48;
const SWIPE_MS: u32 = 300;

#[derive(Clone, Copy)]
pub(crate) struct Stroke {
    /// The way that the finger moves.
    finger: Direction,
    percent: u32,
    ms: u32,
}

impl Stroke {
    pub fn swipe(finger: Direction, percent: u32) -> Self {
        Self { finger, percent, ms: SWIPE_MS }
    }

    /// Slow enough that a list's fling still leaves some rows of the screen before in sight.
    pub fn scroll(towards: Direction) -> Self {
        Self { finger: towards.opposite(), percent: 60, ms: 700 }
    }
}

/// `press` is a kind of tap, or a long press.
pub(crate) fn plan_tap(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    target: &str,
    press: impl Fn(Point) -> Input,
) -> Result<Plan> {
    let index = view::resolve(call, screen, target, Purpose::Press)?;
    let point = touch_point(call, screen, index)?;
    let input =
        point.map_or(PlannedInput::UnderKeyboard, |point| PlannedInput::Single(press(point)));
    Ok(Plan::on_screen(
        call,
        screen,
        Capability::Tap,
        Some(index),
        &screen.pressed_with(Some(index), point),
        input,
    ))
}

/// A slider that confirms need not look like a control, so whatever a stroke passes over is judged.
pub(crate) fn add_crossed(
    call: &Call<'_>,
    plan: &mut Plan,
    screen: &Screen,
    crossed: impl Iterator<Item = usize>,
) -> Result<()> {
    for index in crossed {
        let control = Control { contact: Contact::Crossed, ..control(screen, index) };
        let alone =
            Request { pressed: vec![control.clone()], ..call.task.request(Capability::Swipe, "") };
        // A person who is asked should hear of what made it risky.
        if plan.element.is_none() && !call.authority.guards(&alone)?.is_empty() {
            plan.element = Some(index);
        }
        plan.request.pressed.push(control);
    }
    Ok(())
}

pub(crate) fn plan_stroke(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    within: Option<usize>,
    stroke: Stroke,
) -> Result<Plan> {
    let Some((from, to)) = screen.stroke(within, stroke.finger, stroke.percent) else {
        return Err(Error::new(code::TARGET_COVERED, "there is no room to swipe there"));
    };
    plan_path(call, screen, within, from, to, stroke.ms)
}

/// A finger's straight way from one point to another.
pub(crate) fn plan_path(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    within: Option<usize>,
    from: Point,
    to: Point,
    ms: u32,
) -> Result<Plan> {
    let is_tiny = (from.x - to.x).abs().max((from.y - to.y).abs()) < TOUCH_SLOP;
    // On a surface, a stroke up or down scrolls, and one across may slide to confirm.
    let is_blind = screen.is_blind();
    let is_sideways = (from.x - to.x).abs() > (from.y - to.y).abs();
    let vertical = if to.y < from.y { Direction::Up } else { Direction::Down };
    // A finger that never leaves a control can press it, or slide it to confirm.
    let stays_on = |index: &usize| {
        let control = &screen.elements[*index];
        is_tiny || !is_blind && control.role != Role::List && control.bounds.contains(to)
    };
    let under = screen.control_at(from).filter(stays_on);
    // A list takes the touch away from a button as soon as the finger moves.
    let scrolls =
        screen.content().any(|(_, element)| element.scrollable && element.bounds.contains(from))
            || !is_sideways
                && !is_blind
                && screen.list(None, vertical).is_some_and(|list| list.area.contains(from));
    let is_pressable = |index: usize| {
        !matches!(screen.elements[index].role, Role::Slider | Role::Field | Role::Opaque)
    };
    if is_tiny || !scrolls && under.is_some_and(is_pressable) {
        call.authority.require(Capability::Tap)?;
    }
    let may_press = is_tiny || under.is_some() || is_blind && is_sideways;
    let pressed =
        if may_press { screen.pressed_with(under.or(within), Some(from)) } else { Vec::new() };
    let input = PlannedInput::Single(Input::Swipe { from, to, ms });
    let mut plan =
        Plan::on_screen(call, screen, Capability::Swipe, under.or(within), &pressed, input);
    let is_aimed = within
        .is_some_and(|index| !matches!(screen.elements[index].role, Role::List | Role::Opaque));
    let only_scrolls =
        !is_sideways && (scrolls || is_blind && !is_aimed) || screen.snapshot.is_launcher();
    if !only_scrolls {
        let crossed =
            screen.crossed_by(from, to).into_iter().filter(|index| !pressed.contains(index));
        add_crossed(call, &mut plan, screen, crossed)?;
    }
    plan.request.passing =
        !is_tiny && plan.request.pressed.is_empty() && under.is_none() && !plan.request.locked;
    Ok(plan)
}
