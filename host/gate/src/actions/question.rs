//! What a person is asked about an action, and what their yes covers.

use thenar_core::text::{quote, shorten};
use thenar_core::{Action, ApprovalRequest, Decision, Gesture, Press};

use crate::actions::plan::{Plan, PlannedInput};
use crate::approval;
use crate::state::call::Call;

pub(crate) fn question(
    call: &Call<'_>,
    action: &Action,
    plan: &Plan,
    decision: &Decision,
) -> ApprovalRequest {
    let element = plan.element().map(|element| element.describe());
    let name = element.as_deref().map_or("the screen".into(), quote);
    let word = action.describe().0;
    let scrub = |text: &str| call.task.redactor.scrub(text);
    // Data from another app could stand at the end of a long text.
    let shown_chars = if plan.request.read_elsewhere.is_some() { usize::MAX } else { 200 };
    // The skill's own words for its target are left out: it could write anything there.
    let doing = match (action, &plan.input) {
        (Action::Tap { long: false, .. }, _) => format!("tap {name}"),
        (Action::Tap { long: true, .. }, _) => format!("press and hold {name}"),
        (Action::PressView { press, .. }, _) => match press {
            Press::Tap => format!("tap {name}"),
            Press::DoubleTap => format!("tap {name} twice"),
            Press::Long => format!("press and hold {name}"),
        },
        (Action::TapPoint { .. }, _) => format!("tap a point on or by {name}"),
        (Action::Swipe { direction, .. } | Action::Scroll { direction, .. }, _) => {
            format!("{word} {direction} on {name}")
        }
        (Action::TypeSecret { name: secret, .. }, _) => {
            format!("have the secret {} typed into {name}", quote(secret))
        }
        (Action::Type { text, .. } | Action::Append { text, .. }, PlannedInput::Text(planned))
            if planned.is_password =>
        {
            format!("type {} characters into {name}", text.chars().count())
        }
        (Action::Type { text, .. }, _) => {
            format!("type {} into {name}", quote(&shorten(&scrub(text), shown_chars)))
        }
        (Action::Append { text, .. }, _) => {
            format!("add {} to {name}", quote(&shorten(&scrub(text), shown_chars)))
        }
        (Action::Gesture(gesture), _) => match gesture {
            Gesture::SetSlider { percent, .. } => format!("set {name} to {percent}%"),
            Gesture::Drag { .. } => {
                let place = plan
                    .screen
                    .as_ref()
                    .zip(plan.destination)
                    .map(|(screen, index)| screen.elements[index].describe());
                format!("drag {name} to {}", quote(&place.unwrap_or_default()))
            }
            Gesture::Pinch { .. } => format!("pinch {name}"),
            Gesture::MultiTap { count, .. } => format!("tap {name} {count} times"),
            Gesture::Stroke { .. } => format!("swipe on {name}"),
        },
        (Action::Key(key), _) => format!("press the {key} key on {name}"),
        (_, PlannedInput::Panel(panel)) => format!("open the {} panel", panel.name),
        (Action::OpenApp { .. } | Action::OpenSettings { .. }, _) => "open the app".into(),
    };
    // A total can be far from its button, or be a row that takes a tap itself.
    let policy = call.policy();
    let has_amount = |text: &str| policy.as_ref().is_ok_and(|policy| policy.has_amount(text));
    let around = plan.screen.iter().flat_map(|screen| screen.text_around(plan.element, has_amount));
    ApprovalRequest {
        element,
        aim: plan.aim(None),
        screen_text: around.map(|line| scrub(&line)).collect(),
        ..approval::question(call.authority, &plan.request.app, word, &doing, decision)
    }
}

/// Whether two plans for one action have the same effect, on screens that say the same.
pub(crate) fn is_same_effect(earlier: &Plan, later: &Plan) -> bool {
    earlier.request.app == later.request.app
        && match (&earlier.screen, &later.screen) {
            (Some(then), Some(now)) => {
                let is_same = |one: Option<usize>, other: Option<usize>| {
                    one.map(|index| then.identity(index)) == other.map(|index| now.identity(index))
                };
                let is_same_element = is_same(earlier.element, later.element)
                    && is_same(earlier.destination, later.destination);
                is_same_element && now.says_the_same_as(then)
            }
            (then, now) => then.is_none() && now.is_none(),
        }
}
