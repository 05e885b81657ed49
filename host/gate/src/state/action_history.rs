//! What a task's actions have done so far.

use std::collections::BTreeSet;

use tokio::time::Instant;

#[derive(Default)]
pub(crate) struct ActionHistory {
    /// How many steps have reached the phone.
    pub sent: u32,
    /// How many of those may have paid.
    pub payments: u32,
    pub first_at: Option<Instant>,
    pub apps: BTreeSet<String>,
    /// A skill has asked for text to be typed, so what a field holds may be the task's own.
    pub may_have_typed: bool,
    /// The app in which the last action should have had its effect.
    pub expected_app: Option<String>,
    /// The last action pressed something in Settings, or opened one of its panels.
    pub pressed_in_settings: bool,
    /// A person has let this task act.
    pub is_approved: bool,
}

impl ActionHistory {
    /// `app` is empty for an action on the whole phone.
    pub fn begin(&mut self, app: &str) {
        self.first_at.get_or_insert_with(Instant::now);
        self.apps.insert(app.into());
        self.expected_app = if app.is_empty() { None } else { Some(app.into()) };
        self.pressed_in_settings = false;
    }
}
