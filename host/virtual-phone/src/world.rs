//! The apps of a phone: what they show, and how they react.

use crate::view::Window;

pub(crate) const KEY_HOME: u32 = 3;
pub(crate) const KEY_BACK: u32 = 4;
pub(crate) const KEY_POWER: u32 = 26;
pub(crate) const KEY_ENTER: u32 = 66;
pub(crate) const KEY_DELETE: u32 = 67;
pub(crate) const KEY_MENU: u32 = 82;
pub(crate) const KEY_WAKE_UP: u32 = 224;
const LONG_PRESS_MS: i32 = 500;

#[derive(Clone, Debug, Default)]
pub(crate) struct App {
    pub package: String,
    /// The class that a launcher starts.
    pub entry: Option<String>,
    /// What its icon says.
    pub label: Option<String>,
    pub system: bool,
    /// Its entry is in the category for televisions only.
    pub for_tv: bool,
    /// A debug build, to which LeakCanary adds an entry.
    pub has_leak_canary: bool,
    /// The runtime permissions that it asks for.
    pub permissions: Vec<String>,
}

/// What an app does that Android logs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Incident {
    Start,
    Crash,
    Freeze,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Press {
    Tap,
    Long,
}

impl Press {
    pub fn from_duration_ms(duration_ms: i32) -> Self {
        if duration_ms >= LONG_PRESS_MS { Self::Long } else { Self::Tap }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaunchMode {
    /// The app comes back on the page where it was left.
    Resume,
    /// The app starts again from its first page.
    Restart,
}

#[derive(Clone, Debug)]
pub(crate) enum Event {
    Touch {
        x: i32,
        y: i32,
        press: Press,
    },
    Drag {
        from: (i32, i32),
        to: (i32, i32),
    },
    Key(u32),
    /// A drag whose finger held still first.
    Carry {
        from: (i32, i32),
        to: (i32, i32),
    },
    /// Two fingers, whose distance has grown by this factor.
    Pinch {
        centre: (i32, i32),
        scale: f64,
    },
    /// An accessibility action on the slider at the point.
    SetProgress {
        x: i32,
        y: i32,
        percent: i32,
    },
    /// A touch with more than two fingers, to which no app reacts.
    Fingers(usize),
    /// A key for each letter. The focus can move between them.
    Keys(String),
    /// Adds to the focused field, all at once.
    Text(String),
    /// Empties the focused field.
    Clear,
    Launch {
        package: String,
        mode: LaunchMode,
    },
    Stop(String),
    Link(String),
}

pub(crate) trait World: Send {
    /// Width and height, as it is turned now.
    fn size(&self) -> (i32, i32);

    /// The windows that show, from the lowest to the topmost.
    fn windows(&self) -> Vec<Window>;

    /// The windows of the activities further back in the task, the oldest first.
    fn stopped_windows(&self) -> Vec<Window> {
        Vec::new()
    }

    /// Whether a label on the screen changes every second.
    fn ticks(&self) -> bool {
        false
    }

    fn apps(&self) -> Vec<App>;

    fn handle(&mut self, event: Event);

    /// Starts the activity for an intent's action. False if there is none.
    fn start_action(&mut self, _action: &str) -> bool {
        false
    }

    /// The package and class that handle a link.
    fn link_entry(&self, _url: &str) -> Option<(String, String)> {
        None
    }

    /// Whether the app has a process.
    fn runs(&self, package: &str) -> bool {
        self.windows().iter().any(|window| window.package == package)
    }

    fn install(&mut self, _package: &str) {}

    fn uninstall(&mut self, _package: &str) {}

    fn clear_data(&mut self, _package: &str) {}

    /// Takes the incidents since the last call, each with its app.
    fn incidents(&mut self) -> Vec<(Incident, String)> {
        Vec::new()
    }

    /// Takes the toasts since the last call, each as its app and its text.
    fn toasts(&mut self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Takes what a task's caller should know of the events since the last call.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }

    fn before_dump(&mut self) {}

    /// The dump to give word for word, instead of one written from the windows.
    fn recorded_dump(&self) -> Option<&[u8]> {
        None
    }

    /// Whether the phone adds its own status and navigation bars.
    fn has_bars(&self) -> bool {
        false
    }

    /// A value that its apps keep, such as a switch's state.
    fn value(&self, _key: &str) -> Option<String> {
        None
    }

    fn set_value(&mut self, _key: &str, _value: &str) {}

    /// Takes in what other processes have done to the phone.
    fn refresh(&mut self) {}

    fn reset(&mut self);
}
