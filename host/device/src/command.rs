//! Everything that changes a phone.

use std::sync::Arc;

use thenar_core::{Key, LaunchArgument};
use thenar_screen::Point;

use crate::facts::{LaunchEntry, Panel, Rotation};
use crate::state::Setting;

/// How carefully text must be kept out of the phone's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privacy {
    Open,
    /// It takes a path that is not logged, if the phone has one.
    Private,
    /// It is refused unless the phone has one.
    Secret,
}

/// Replaces the `old` characters of the focused field. It has no `Debug`, so it cannot be logged.
#[derive(Clone)]
pub struct Typing {
    pub text: String,
    pub old: usize,
    /// A driver may set the whole text at once.
    pub at_once: bool,
    /// A driver may touch the field's centre first, since nothing lies over it.
    pub has_free_centre: bool,
    pub privacy: Privacy,
}

/// What can be sent to the screen.
#[derive(Clone)]
pub enum Input {
    Tap(Point),
    LongPress(Point),
    Swipe {
        from: Point,
        to: Point,
        ms: u32,
    },
    /// Taps that follow closely enough to count as one gesture.
    MultiTap {
        point: Point,
        count: u32,
    },
    /// The finger holds still first, for the app to pick the thing up.
    Drag {
        from: Point,
        to: Point,
    },
    /// Where each of two fingers starts and ends.
    Pinch([(Point, Point); 2]),
    /// Has the slider at the point set itself.
    SetSlider {
        point: Point,
        percent: u8,
    },
    Key(Key),
    /// Moves the cursor to the end of its line.
    MoveToEnd,
    Text(Typing),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchMode {
    /// The app comes back as it was left.
    Resume,
    FromStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionState {
    Granted,
    Revoked,
}

#[derive(Clone)]
pub enum Command {
    Input(Input),
    Launch {
        entry: LaunchEntry,
        mode: LaunchMode,
    },
    LaunchWith {
        entry: LaunchEntry,
        mode: LaunchMode,
        arguments: Vec<(String, LaunchArgument)>,
    },
    OpenPanel(Panel),
    OpenLink {
        entry: LaunchEntry,
        url: String,
    },
    Install(Arc<Vec<u8>>),
    Uninstall {
        app: String,
    },
    ClearData {
        app: String,
    },
    ForceStop {
        app: String,
    },
    /// It has no effect on the app in front.
    Kill {
        app: String,
    },
    SetPermission {
        app: String,
        permission: String,
        state: PermissionState,
    },
    Rotate(Rotation),
    Wake,
    /// It has no effect on a lock screen with a credential, but to show its prompt.
    DismissLock,
    OpenShade,
    CloseShade,
    SetClipboard(String),
    Set(Setting),
    AddMedia {
        name: String,
        content: Arc<Vec<u8>>,
    },
    RemoveMedia {
        name: String,
    },
}

/// What a phone says of a command that it has taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delivery {
    /// After a launch, the milliseconds until the first frame.
    pub launch_ms: Option<u64>,
}
