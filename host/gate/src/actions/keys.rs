//! Planning the press of a key.

use std::sync::Arc;

use thenar_core::{Capability, Error, Key, Result, code};
use thenar_device::Input;
use thenar_policy::{Contact, Control};
use thenar_screen::{Role, Screen, Snapshot};

use crate::actions::plan::{Plan, PlannedInput};
use crate::reading::controls::control;
use crate::reading::sight;
use crate::reading::snapshots::Freshness;
use crate::state::call::Call;

pub(crate) fn plan_key(call: &Call<'_>, screen: &Arc<Screen>, key: Key) -> Result<Plan> {
    let field = screen.focused().filter(|index| screen.elements[*index].role == Role::Field);
    let edited = if matches!(key, Key::Space | Key::Delete | Key::Enter | Key::Action) {
        field
    } else {
        None
    };
    // Part of a secret would no longer be recognised, and so no longer hidden.
    if !matches!(key, Key::Enter | Key::Action)
        && edited
            .is_some_and(|index| screen.elements[index].masked || screen.elements[index].password)
    {
        return Err(Error::new(
            code::POLICY_DENIED,
            "keys may not edit a field that holds a secret or a password",
        )
        .hint("Replace its whole text instead."));
    }
    let holds_redacted_value = |index: usize| {
        call.reads.redacted_values.iter().any(|(value, _)| screen.raw_text(index).contains(value))
    };
    if matches!(key, Key::Space | Key::Delete) && edited.is_some_and(holds_redacted_value) {
        return Err(Error::new(
            code::POLICY_DENIED,
            "keys may not edit a field that holds a redacted value",
        )
        .hint("Replace its whole text instead."));
    }
    let presses = matches!(key, Key::Enter | Key::Action | Key::Center)
        || key == Key::Space && field.is_none();
    let pressed = if presses { screen.pressed_by_enter() } else { Vec::new() };
    // With no keyboard to close, that key would go back a page.
    let is_needless = key == Key::HideKeyboard && screen.snapshot.windows.keyboard != Some(true);
    let input =
        if is_needless { PlannedInput::Nothing } else { PlannedInput::Single(Input::Key(key)) };
    let element = if presses { screen.focused() } else { edited };
    let mut plan = Plan::on_screen(call, screen, Capability::Keys, element, &pressed, input);
    if !presses {
        plan.request.field = edited.map(|index| control(screen, index));
    } else if field.is_some() {
        let distant = screen.fixed_buttons().into_iter().filter(|index| !pressed.contains(index));
        plan.request.pressed.extend(
            distant.map(|index| Control { contact: Contact::Implied, ..control(screen, index) }),
        );
    }
    if key == Key::Action {
        plan.request.also = vec![Capability::Text];
    }
    plan.request.passing = matches!(
        key,
        Key::Back | Key::Home | Key::Recents | Key::HideKeyboard | Key::VolumeUp | Key::VolumeDown
    );
    Ok(plan)
}

/// Home works from anywhere, and Back from a screen of the skill's that cannot be read.
pub(crate) async fn plan_escape(
    call: &mut Call<'_>,
    key: Key,
    freshness: Freshness,
) -> Result<Plan> {
    let screen = match sight::screen(call, freshness).await {
        Ok(screen) if screen.in_scope => {
            if key != Key::Home {
                sight::check_focus(call, &screen)?;
            }
            return plan_key(call, &screen, key);
        }
        Ok(screen) if key != Key::Home => return Err(sight::refusal(call, &screen.snapshot)),
        Ok(screen) => Some(screen),
        Err(error) if error.is(code::SCREEN_UNREADABLE) => None,
        Err(error) => return Err(error),
    };
    let mut app = String::new();
    if key != Key::Home {
        let snapshot = Snapshot { windows: call.phone().windows().await?, ..Snapshot::default() };
        app = snapshot.app().into();
        if !call.authority.covers(&app) {
            return Err(sight::refusal(call, &snapshot));
        }
    }
    let mut plan =
        Plan::in_app(call, Capability::Keys, &app, PlannedInput::Single(Input::Key(key)));
    plan.request.passing = true;
    Ok(Plan { screen, ..plan })
}
