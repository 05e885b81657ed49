//! Planning a press on a view of the tree, or on a point. Policy judges what lies under the finger.

use std::sync::Arc;

use thenar_core::{Capability, Error, Press, Result, Spot, code};
use thenar_device::{Feature, Input};
use thenar_screen::{Point, Reach, Screen};

use crate::actions::plan::{Plan, PlannedInput};
use crate::state::call::Call;

pub(crate) async fn plan_press(
    call: &mut Call<'_>,
    screen: &Arc<Screen>,
    spot: &Spot,
    press: Press,
) -> Result<Plan> {
    let (capability, reach) = match spot {
        Spot::CentreOf(key) => (Capability::Tap, screen.reach_view(key, None)),
        Spot::Inside(key, offset) => (Capability::Point, screen.reach_view(key, Some(*offset))),
        Spot::Point([x, y]) => {
            (Capability::Point, Some(screen.reach_point(Point { x: *x, y: *y })))
        }
    };
    let point = match reach {
        Some(Reach::At(point)) => point,
        Some(Reach::UnderKeyboard) => {
            let input = PlannedInput::UnderKeyboard;
            return Ok(Plan::on_screen(call, screen, capability, None, &[], input));
        }
        Some(Reach::Covered) => {
            return Err(Error::new(code::TARGET_COVERED, "another window lies over that place"));
        }
        None => {
            return Err(Error::new(code::TARGET_NOT_FOUND, "the view has gone from the screen"));
        }
    };
    let input = match press {
        Press::Tap => Input::Tap(point),
        Press::Long => Input::LongPress(point),
        Press::DoubleTap => {
            call.require_feature(Feature::MultiTap).await?;
            Input::MultiTap { point, count: 2 }
        }
    };
    // The page beneath a dialog may have a smaller element at the same point.
    let element = screen.control_at(point).or(screen.element_at(point));
    let mut pressed = screen.pressed_with(screen.element_at(point), Some(point));
    pressed.sort_by_key(|index| Some(*index) != element);
    let input = PlannedInput::Single(input);
    let mut plan = Plan::on_screen(call, screen, capability, element, &pressed, input);
    plan.request.also = vec![Capability::Tap];
    if press == Press::DoubleTap {
        plan.request.also.push(Capability::Gesture);
    }
    Ok(plan)
}
