use thenar_core::{Capability, apps};

use crate::{Control, Guard};

/// How a page of another package stands to Settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsPage {
    No,
    /// It is a vendor's page that Settings leads to. Rules that restrict Settings cover it, however
    /// it was opened.
    Possible,
    /// It was reached from Settings, so every rule on Settings covers it.
    Reached,
}

impl SettingsPage {
    /// For a page that is not known to have been reached from Settings.
    pub fn of(app: &str, activity: &str) -> Self {
        if apps::may_be_settings(app, activity) { Self::Possible } else { Self::No }
    }
}

/// The effect that a skill is about to have.
#[derive(Clone, Debug)]
pub struct Request {
    pub skill: String,
    /// Empty unless the publisher is proven.
    pub publisher: String,
    pub capability: Capability,
    /// Others whose effect it has, as a drag has that of a swipe. Their ask and deny rules apply.
    pub also: Vec<Capability>,
    pub device: String,
    /// The same phone's other names. A rule that restricts one of them restricts the phone.
    pub device_aliases: Vec<String>,
    /// The app that owns the target.
    pub app: String,
    pub activity: String,
    pub settings_page: SettingsPage,
    pub title: String,
    /// Whatever the action may press, by touch or by key.
    pub pressed: Vec<Control>,
    /// The field that it types into.
    pub field: Option<Control>,
    /// It only leaves the screen, as Back and Home do, or only scrolls.
    pub passing: bool,
    pub locked: bool,
    /// It acts in a system dialog that the skill's own scope does not name.
    pub borrowed_dialog: bool,
    /// Another app that a third-party skill has read in this task.
    pub read_elsewhere: Option<String>,
    /// The guard that it sets off by its very kind, as installing does.
    pub guard: Option<Guard>,
    /// A person has already let this task act.
    pub task_approved: bool,
}

impl Request {
    pub fn new(skill: &str, capability: Capability, app: &str) -> Self {
        Self {
            skill: skill.into(),
            publisher: String::new(),
            capability,
            also: Vec::new(),
            device: String::new(),
            device_aliases: Vec::new(),
            app: app.into(),
            activity: String::new(),
            settings_page: SettingsPage::of(app, ""),
            title: String::new(),
            pressed: Vec::new(),
            field: None,
            passing: false,
            locked: false,
            borrowed_dialog: false,
            read_elsewhere: None,
            guard: None,
            task_approved: false,
        }
    }
}
