//! What the window manager knows and the hierarchy does not.

use crate::Rect;

/// The window that takes keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Focus {
    /// Differs between two windows, even of one activity.
    pub window: String,
    /// Empty if the phone does not say.
    pub package: String,
    /// The class's full name. Empty for a window that is no activity's.
    pub activity: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoverKind {
    Keyboard,
    SystemBar,
    Overlay,
    /// The app's own list of suggestions, or a handle of its cursor.
    Popup,
}

/// Part of the display where touches go to another window than the focused one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cover {
    pub kind: CoverKind,
    pub package: String,
    pub bounds: Rect,
}

/// Each `None` means that the phone's output did not say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Windows {
    pub focus: Option<Focus>,
    /// That of the window with the focus.
    pub frame: Option<Rect>,
    /// The id of that window's process.
    pub process: Option<u32>,
    /// The window with the focus lies over a page.
    pub is_dialog: bool,
    /// The frame of that page, if it is known.
    pub page: Option<Rect>,
    /// It is the launcher's.
    pub is_home: bool,
    /// The other packages that have an activity further back in its task.
    pub earlier_in_task: Vec<String>,
    pub covers: Vec<Cover>,
    /// The frames of the bars and the keyboard, whether or not they take touches.
    pub system: Vec<Cover>,
    /// Small windows that are drawn on top and take no touch.
    pub toasts: Vec<Cover>,
    /// The app whose window shows beneath the focused app's.
    pub beneath: Option<String>,
    pub keyboard: Option<bool>,
    pub locked: Option<bool>,
    pub awake: Option<bool>,
    /// Quarter turns.
    pub rotation: Option<u8>,
    /// The rotation that the user has locked the display at.
    pub locked_rotation: Option<u8>,
    /// The logical id of the display with the focus. All else here is about that display.
    pub display_id: u32,
    /// The display, as it is turned now.
    pub display: Option<Rect>,
}
