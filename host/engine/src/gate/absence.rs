//! An absence holds only where the thing could have been seen.

use thenar_core::{Result, apps};
use thenar_screen::Condition;

use super::settings_page::is_settings;
use super::{Gate, Seat, Seen};

impl Gate {
    /// Whether the task saw the condition's target in this very window, before it went.
    fn saw_it_here(&self, seat: &Seat, condition: &Condition, seen: &Seen) -> Result<bool> {
        for earlier in
            seat.history.iter().filter(|earlier| earlier.snapshot.windows.focus == seen.snapshot.windows.focus)
        {
            if !self.sight_of(seat, earlier)?.matches(&condition.target).exact.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Why it proves nothing that the target is not on this screen. `expected` is the app where it would have shown.
    pub(super) fn doubt_about_absence(
        &self,
        seat: &Seat,
        condition: &Condition,
        seen: &Seen,
        expected: Option<&str>,
    ) -> Result<Option<&'static str>> {
        let snapshot = &seen.snapshot;
        if let Some(reason) = self.sight_of(seat, seen)?.blind_spot() {
            return Ok(Some(reason));
        }
        if seen.beneath.is_some() {
            return Ok(Some("a system dialog hides the app"));
        }
        if condition.target.wants_ocr() && snapshot.pixels.as_ref().is_none_or(|pixels| pixels.lack.is_some()) {
            return Ok(Some("the screen's pixels could not be read"));
        }
        let is_expected =
            |app: &str| apps::same(app, snapshot.app()) || apps::same(app, apps::SETTINGS) && is_settings(snapshot);
        let reason = if snapshot.is_dialog() && !condition.names_page() {
            "a dialog hides the page. To mean the dialog, add title="
        } else if condition.app().is_some() {
            return Ok(None);
        } else if snapshot.is_launcher() {
            "the home screen is in front. To mean that, add app="
        } else if snapshot.app() == "com.android.systemui" {
            "the notification shade or another system window is in front. To mean that, add app="
        } else if expected.is_some_and(|app| !is_expected(app)) {
            "another app has come to the front. To mean that one, add app="
        } else {
            return Ok(None);
        };
        Ok((!self.saw_it_here(seat, condition, seen)?).then_some(reason))
    }
}
