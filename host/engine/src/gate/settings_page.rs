//! Vendors keep some pages of Settings in apps of their own. Such a page is Settings once it is reached from there.

use thenar_core::{Capability, Result, apps};
use thenar_policy::{Guard, Request, SettingsPage};
use thenar_screen::Snapshot;

use super::{Gate, Seat};
use crate::Entry;

pub(super) fn is_settings(snapshot: &Snapshot) -> bool {
    snapshot.from_settings || apps::same(snapshot.app(), apps::SETTINGS)
}

/// A request about a window of `app` on this screen.
pub(crate) fn request_on(device: &str, snapshot: &Snapshot, capability: Capability, app: &str) -> Request {
    let activity = if app == snapshot.app() { snapshot.activity() } else { "" };
    let is_reached = snapshot.from_settings && app == snapshot.app();
    Request {
        device: device.into(),
        activity: activity.into(),
        settings_page: if is_reached { SettingsPage::Reached } else { SettingsPage::of(app, activity) },
        ..Request::new("", capability, app)
    }
}

impl Entry {
    /// Whether its manifest names the windows that `app` has on this screen.
    pub(crate) fn covers_on(&self, snapshot: &Snapshot, app: &str) -> bool {
        self.covers(app) || snapshot.from_settings && app == snapshot.app() && self.covers(apps::SETTINGS)
    }
}

impl Seat {
    /// Whether the page in front is a vendor's that was reached from Settings: by this task's last action, by an
    /// earlier task, or by anyone in Settings' own Android task.
    pub(super) async fn is_from_settings(&mut self, snapshot: &Snapshot) -> Result<bool> {
        let (app, activity) = (snapshot.app(), snapshot.activity());
        if !apps::may_be_settings(app, activity) {
            self.pressed_in_settings &= is_settings(snapshot);
            return Ok(false);
        }
        let (store, device) = (&self.run.engine.store, &self.run.device);
        let window = snapshot.windows.focus.as_ref().map_or("", |focus| &focus.window);
        let subject = format!("settings page {} {window} {activity}", device.key());
        if store.learned(&device.name, &subject)?.is_some() {
            return Ok(true);
        }
        let shares_task = snapshot.windows.earlier_in_task.iter().any(|earlier| apps::same(earlier, apps::SETTINGS));
        if !self.pressed_in_settings && !shares_task {
            return Ok(false);
        }
        // Anyone can publish an app with another vendor's package id.
        let is_system = device.driver.package(app).await?.is_some_and(|facts| facts.system == Some(true));
        if is_system {
            store.learn(&device.name, &subject, "")?;
        }
        Ok(is_system)
    }
}

impl Gate {
    /// Whether every manifest in the chain names the windows that `app` has on this screen.
    pub(super) fn covers_on(&self, snapshot: &Snapshot, app: &str) -> bool {
        self.entries().all(|entry| entry.covers_on(snapshot, app))
    }

    pub(super) fn request_on(&self, snapshot: &Snapshot, capability: Capability, app: &str) -> Request {
        let request = request_on(&self.run.device.name, snapshot, capability, app);
        let is_beyond_grant = |entry: &std::sync::Arc<Entry>| !entry.covers_vendor_settings && !entry.covers(app);
        let asks = capability == Capability::Observe
            && request.settings_page == SettingsPage::Reached
            && self.entries().any(is_beyond_grant);
        Request { guard: asks.then_some(Guard::VendorSettings), ..request }
    }
}
