//! Vendors keep some pages of Settings in apps of their own. Such a page is Settings once it is
//! reached from there.

use thenar_core::{Result, apps};
use thenar_screen::Snapshot;

use crate::state::call::Call;

pub(crate) fn is_settings(snapshot: &Snapshot) -> bool {
    snapshot.from_settings || apps::same(snapshot.app(), apps::SETTINGS)
}

/// Whether the page in front is a vendor's that was reached from Settings: by this task's last
/// action, by an earlier task, or by anyone in Settings' own Android task.
pub(crate) async fn is_from_settings(call: &mut Call<'_>, snapshot: &Snapshot) -> Result<bool> {
    let app = snapshot.app();
    let activity = snapshot.activity();
    if !apps::may_be_settings(app, activity) {
        call.actions.pressed_in_settings &= is_settings(snapshot);
        return Ok(false);
    }
    let window = snapshot.windows.focus.as_ref().map_or("", |focus| &focus.window);
    let subject = format!("settings page {} {window} {activity}", call.task.device.key());
    if call.store().screens.learned(call.device_name(), &subject)?.is_some() {
        return Ok(true);
    }
    let shares_task =
        snapshot.windows.earlier_in_task.iter().any(|earlier| apps::same(earlier, apps::SETTINGS));
    if !call.actions.pressed_in_settings && !shares_task {
        return Ok(false);
    }
    // Anyone can publish an app with another vendor's package id.
    let is_system =
        call.phone().package(app).await?.is_some_and(|facts| facts.system == Some(true));
    if is_system {
        call.store().screens.learn(call.device_name(), &subject, "")?;
    }
    Ok(is_system)
}
