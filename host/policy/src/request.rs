use thenar_core::Capability;

use crate::Guard;

/// An element as policy sees it.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The first is its name.
    pub labels: Vec<String>,
    pub id: String,
    pub password: bool,
    /// A switch, checkbox or radio button.
    pub toggle: bool,
    /// The text of the dialog that it answers, or else its page's title.
    pub question: Vec<String>,
}

/// The effect that a skill is about to have.
#[derive(Clone, Debug)]
pub struct Request {
    pub skill: String,
    /// Empty unless the publisher is proven.
    pub publisher: String,
    pub capability: Capability,
    pub device: String,
    /// The app that owns the target.
    pub app: String,
    pub activity: String,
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
    /// Whether a guard is set off, even one that a rule lifts.
    pub fn is_guarded(&self) -> bool {
        !crate::guard::tripped(self).is_empty()
    }

    /// Whether it types into a password, code or card field.
    pub fn is_sensitive(&self) -> bool {
        crate::guard::tripped(self).contains(&Guard::SensitiveField)
    }

    pub fn new(skill: &str, capability: Capability, app: &str) -> Self {
        Self {
            skill: skill.into(),
            publisher: String::new(),
            capability,
            device: String::new(),
            app: app.into(),
            activity: String::new(),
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
