//! Which planner an action goes to, and on which screen.

use std::sync::Arc;

use thenar_core::{Action, Effect, Error, Gesture, Key, Result, code};
use thenar_device::{Input, LaunchMode, Privacy};
use thenar_screen::{Purpose, Screen, Target};
use tokio::time::Instant;

use crate::actions::plan::{Plan, PlannedInput};
use crate::actions::touch::Stroke;
use crate::actions::typing::TextSource;
use crate::actions::{drawn_field, gesture, keys, launch, point_target, touch, typing, view_press};
use crate::reading::snapshots::Freshness;
use crate::reading::{sight, view};
use crate::state::call::Call;

fn area(call: &Call<'_>, screen: &Screen, within: Option<&str>) -> Result<Option<usize>> {
    within.map(|target| view::resolve(call, screen, target, Purpose::Scroll)).transpose()
}

async fn plan_typing(
    call: &mut Call<'_>,
    screen: &Arc<Screen>,
    target: &str,
    source: TextSource<'_>,
) -> Result<Plan> {
    let index = view::resolve(call, screen, target, Purpose::Type)?;
    if screen.elements[index].ocr {
        if matches!(source, TextSource::Appended(_)) {
            return Err(Error::new(
                code::UNSUPPORTED,
                "appending needs a field that the tree shows",
            )
            .hint("Replace its whole text instead."));
        }
        return drawn_field::plan_drawn_text(call, screen, index, source);
    }
    typing::plan_text(call, screen, index, source).await
}

/// For the actions that are aimed at something on the skill's own screen.
async fn plan_on_own_screen(
    call: &mut Call<'_>,
    action: &Action,
    freshness: Freshness,
) -> Result<Plan> {
    if let Action::Tap { target, .. }
    | Action::Type { target, .. }
    | Action::TypeSecret { target, .. }
    | Action::Gesture(Gesture::MultiTap { target, .. } | Gesture::Drag { target, .. }) = action
    {
        view::enable_ocr_for(call, &Target::parse(target)?)?;
    }
    let asked = Instant::now();
    let screen = sight::own_screen(call, freshness).await?;
    let is_new = call.screens.was_read_since(asked);
    let planned = match action {
        Action::Tap { target, long: false } => touch::plan_tap(call, &screen, target, Input::Tap),
        Action::Tap { target, long: true } => {
            touch::plan_tap(call, &screen, target, Input::LongPress)
        }
        Action::Swipe { direction, within, percent } => area(call, &screen, within.as_deref())
            .and_then(|within| {
                touch::plan_stroke(call, &screen, within, Stroke::swipe(*direction, *percent))
            }),
        Action::Scroll { direction, within } => {
            let list = area(call, &screen, within.as_deref())?.or(screen.main_list(*direction));
            touch::plan_stroke(call, &screen, list, Stroke::scroll(*direction))
        }
        Action::Key(key) => keys::plan_key(call, &screen, *key),
        Action::PressView { spot, press, .. } => {
            view_press::plan_press(call, &screen, spot, *press).await
        }
        Action::Gesture(gesture) => gesture::plan_gesture(call, &screen, gesture).await,
        Action::Append { target, text } => {
            plan_typing(call, &screen, target, TextSource::Appended(text)).await
        }
        Action::Type { target, text } => {
            plan_typing(call, &screen, target, TextSource::Given(text)).await
        }
        Action::TypeSecret { target, name } => {
            plan_typing(call, &screen, target, TextSource::Secret(name)).await
        }
        Action::TapPoint { .. } | Action::OpenApp { .. } | Action::OpenSettings { .. } => {
            return Err(Error::new(code::INTERNAL, "this action has no target"));
        }
    };
    let keyboard_may_hide =
        screen.snapshot.leaves_out_covered() && screen.snapshot.windows.keyboard == Some(true);
    let may_be_hidden = |miss: &Error| {
        is_new && miss.is(code::TARGET_NOT_FOUND) || miss.details.contains_key("uncounted")
    };
    match planned {
        Err(miss) if keyboard_may_hide && may_be_hidden(&miss) => Ok(Plan::on_screen(
            call,
            &screen,
            action.capability(),
            None,
            &[],
            PlannedInput::UnderKeyboard,
        )),
        Err(miss) if is_new && matches!(action, Action::Tap { .. }) => {
            point_target::plan_by_sight(call, action, &screen, miss).await
        }
        planned => planned,
    }
}

async fn plan_once(call: &mut Call<'_>, action: &Action, freshness: Freshness) -> Result<Plan> {
    match action {
        Action::OpenApp { app, from_start } => {
            let mode = if *from_start { LaunchMode::FromStart } else { LaunchMode::Resume };
            launch::plan_launch(call, app, mode).await
        }
        Action::OpenSettings { panel } => launch::plan_panel(call, panel),
        Action::Key(key @ (Key::Home | Key::Back)) => {
            keys::plan_escape(call, *key, freshness).await
        }
        Action::Swipe { percent: 0 | 101.., .. } => {
            Err(Error::invalid("percent must be from 1 to 100"))
        }
        Action::TapPoint { x, y, picture } => {
            point_target::plan_point(call, action, *x, *y, picture.as_deref()).await
        }
        Action::Tap { target, .. } => match point_target::plan_located(call, action, target).await?
        {
            Some(plan) => Ok(plan),
            None => plan_on_own_screen(call, action, freshness).await,
        },
        Action::Swipe { .. }
        | Action::Scroll { .. }
        | Action::Type { .. }
        | Action::TypeSecret { .. }
        | Action::Append { .. }
        | Action::PressView { .. }
        | Action::Gesture(_)
        | Action::Key(_) => plan_on_own_screen(call, action, freshness).await,
    }
}

fn is_risky(call: &Call<'_>, plan: &Plan) -> Result<bool> {
    Ok(matches!(&plan.input, PlannedInput::Text(text) if text.privacy == Privacy::Secret)
        || !call.authority.guards(&plan.request)?.is_empty()
        || call.authority.decide(&plan.request)?.effect == Effect::Ask)
}

/// A screen from an earlier call serves only if the target is on it and the action is harmless.
pub(crate) async fn plan(
    call: &mut Call<'_>,
    action: &Action,
    freshness: Freshness,
) -> Result<Plan> {
    let began = Instant::now();
    let planned = plan_once(call, action, freshness).await;
    let used_old_screen = call.screens.current.as_ref().is_some_and(|seen| seen.at < began);
    if freshness == Freshness::New || !used_old_screen {
        return planned;
    }
    let needs_new_screen = match &planned {
        Ok(plan) => plan.screen.is_some() && is_risky(call, plan)?,
        Err(error) => error.is(code::TARGET_NOT_FOUND),
    };
    if needs_new_screen { plan_once(call, action, Freshness::New).await } else { planned }
}
