//! Planning the opening of an app, or of a panel of Settings.

use thenar_core::text::{fold, shorten};
use thenar_core::{Capability, Error, Result, apps, code, setting_names};
use thenar_device::{LaunchEntry, LaunchMode};

use crate::actions::plan::{Plan, PlannedInput};
use crate::reading::app_names;
use crate::state::call::Call;

pub(crate) fn plan_panel(call: &Call<'_>, name: &str) -> Result<Plan> {
    call.authority.check_covers(apps::SETTINGS, "Settings")?;
    let panels = call.phone().settings_panels();
    let wanted = fold(&shorten(name, 80)).replace('-', "");
    let named = |wanted: &str| panels.iter().find(|panel| panel.name == wanted);
    let Some(panel) = named(&wanted).or_else(|| named(setting_names::panel_of(&wanted)?)) else {
        return Err(Error::unknown(
            code::INVALID_ARGUMENT,
            "panel",
            name,
            panels.iter().map(|panel| panel.name),
        ));
    };
    Ok(Plan::in_app(call, Capability::Launch, apps::SETTINGS, PlannedInput::Panel(*panel)))
}

pub(crate) async fn plan_launch(call: &mut Call<'_>, name: &str, mode: LaunchMode) -> Result<Plan> {
    let package = app_names::package_named(call, name).await?;
    if let Some(entry) = call.phone().entry_of(&package).await? {
        return Ok(Plan::in_app(
            call,
            Capability::Launch,
            &package,
            PlannedInput::Launch { entry, mode },
        ));
    }
    if package == apps::SETTINGS {
        return plan_panel(call, "home");
    }
    if call.phone().package(&package).await?.is_some() {
        let message = format!("{package} is disabled, or has no screen that a launcher opens");
        return Err(Error::new(code::LAUNCH_FAILED, message));
    }
    let entries = call.phone().launchables().await?;
    let known = entries.iter().map(LaunchEntry::package).filter(|app| call.authority.covers(app));
    Err(Error::new(code::APP_NOT_FOUND, format!("{package} is not installed"))
        .suggest(&package, known))
}
