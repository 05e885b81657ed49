use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, code};

/// An enum that people spell as one of a few words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $kind:literal, { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                let is_it = |known: &&Self| known.as_str().eq_ignore_ascii_case(word.trim());
                let unknown = || Error::unknown(code::INVALID_ARGUMENT, $kind, word, [$($word),*]);
                Self::ALL.iter().find(is_it).copied().ok_or_else(unknown)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

words! {
    /// A kind of authority. Each is one WIT interface of the same name.
    Capability, "capability", {
        Observe = "observe",
        Tap = "tap",
        Swipe = "swipe",
        Text = "text",
        Keys = "keys",
        Launch = "launch",
        Verify = "verify",
        Screenshot = "screenshot",
        Call = "call",
        Inspect = "inspect",
        Install = "install",
        Lifecycle = "lifecycle",
        Setup = "setup",
        Logs = "logs",
        Metrics = "metrics",
        Bundle = "bundle",
        Vision = "vision",
        Point = "point",
        Recording = "recording",
        Gesture = "gesture",
        Notifications = "notifications",
        Clipboard = "clipboard",
        State = "state",
        Media = "media",
        Info = "info",
    }
}

impl Capability {
    /// Whether a caller must hold it for the skills that it calls. The two exceptions give no
    /// authority of their own.
    pub fn is_inherited(self) -> bool {
        !matches!(self, Self::Verify | Self::Call)
    }

    /// Whether it changes anything on the phone.
    pub fn acts(self) -> bool {
        use Capability::*;
        self.presses() || matches!(self, Launch | Install | Lifecycle | Setup | State | Media)
    }

    /// Whether it sends input to the screen.
    pub fn presses(self) -> bool {
        matches!(
            self,
            Self::Tap | Self::Swipe | Self::Text | Self::Keys | Self::Point | Self::Gesture
        )
    }

    /// Whether a person should look twice before granting it.
    pub fn is_privileged(self) -> bool {
        use Capability::*;
        matches!(
            self,
            Screenshot
                | Install
                | Lifecycle
                | Setup
                | Logs
                | Bundle
                | Point
                | Recording
                | Notifications
                | Clipboard
                | State
                | Media
        )
    }

    /// What it lets a skill do, for a person who decides whether to install one.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Observe => "read the screen",
            Self::Tap => "tap",
            Self::Swipe => "swipe and scroll",
            Self::Text => "type text",
            Self::Keys => "press keys",
            Self::Launch => "open its apps",
            Self::Verify => "have its result checked",
            Self::Screenshot => "take screenshots",
            Self::Call => "call other skills",
            Self::Inspect => "list its apps",
            Self::Install => "install its apps",
            Self::Lifecycle => "stop, clear and uninstall its apps",
            Self::Setup => "restart its apps, open their links and set their permissions",
            Self::Logs => "keep its apps' logs",
            Self::Metrics => "measure the phone",
            Self::Bundle => "keep bug reports",
            Self::Vision => "ask for OCR and the vision model",
            Self::Point => "tap any point",
            Self::Recording => "record the whole screen and its sound",
            Self::Gesture => "drag, pinch, double tap and set sliders",
            Self::Notifications => "read its apps' notifications",
            Self::Clipboard => "read the clipboard",
            Self::State => "wake the phone, and change its settings and clipboard",
            Self::Media => "copy files from your media folders to the phone",
            Self::Info => "read the phone's model and state",
        }
    }
}

words! {
    Direction, "direction", {
        Up = "up",
        Down = "down",
        Left = "left",
        Right = "right",
    }
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    pub fn is_vertical(self) -> bool {
        matches!(self, Self::Up | Self::Down)
    }
}

words! {
    /// The keys that a skill may press. Power, call and paste are left out on purpose.
    Key, "key", {
        Back = "back",
        Home = "home",
        Recents = "recents",
        Enter = "enter",
        Tab = "tab",
        Space = "space",
        Delete = "delete",
        Escape = "escape",
        Menu = "menu",
        Up = "up",
        Down = "down",
        Left = "left",
        Right = "right",
        Center = "center",
        VolumeUp = "volume_up",
        VolumeDown = "volume_down",
        HideKeyboard = "hide_keyboard",
        Action = "action",
    }
}

words! {
    /// What of the phone's state a skill may set.
    StateName, "state", {
        DarkMode = "dark_mode",
        FontScale = "font_scale",
        Orientation = "orientation",
        AirplaneMode = "airplane_mode",
        Language = "language",
        Location = "location",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gesture {
    SetSlider {
        target: String,
        percent: u32,
    },
    Drag {
        target: String,
        to: String,
    },
    Pinch {
        target: Option<String>,
        scale: f64,
    },
    MultiTap {
        target: String,
        count: u32,
    },
    /// In the display's pixels.
    Stroke {
        from: [i32; 2],
        to: [i32; 2],
        ms: u32,
    },
}

impl Gesture {
    fn describe(&self) -> (&'static str, &str) {
        match self {
            Self::SetSlider { target, .. } => ("set_slider", target),
            Self::Drag { target, .. } => ("drag", target),
            Self::Pinch { target, .. } => ("pinch", target.as_deref().unwrap_or_default()),
            Self::MultiTap { target, .. } => ("multi_tap", target),
            Self::Stroke { .. } => ("stroke", ""),
        }
    }
}

/// One view of a screen's tree, by which a later screen's same view is found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewKey {
    /// Of its class, id and texts.
    pub digest: u64,
    pub bounds: [i32; 4],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Spot {
    CentreOf(ViewKey),
    /// So many pixels from the view's top left corner.
    Inside(ViewKey, [i32; 2]),
    /// In the display's pixels.
    Point([i32; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Press {
    Tap,
    DoubleTap,
    Long,
}

/// A walk through a list, looking for `target`.
#[derive(Clone, Debug, Serialize)]
pub struct Search {
    pub target: String,
    pub direction: Option<Direction>,
    pub within: Option<String>,
    pub max_scrolls: u32,
}

/// Something a skill asks to have done to the phone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Tap {
        target: String,
        long: bool,
    },
    /// A test flow's press on a view that it has picked from the tree. No guest can ask for it.
    PressView {
        spot: Spot,
        press: Press,
        /// What the flow calls it.
        name: String,
    },
    /// In the pixels of a picture, or with none of the caller's last.
    TapPoint {
        x: u32,
        y: u32,
        picture: Option<String>,
    },
    Swipe {
        direction: Direction,
        within: Option<String>,
        percent: u32,
    },
    Scroll {
        direction: Direction,
        within: Option<String>,
    },
    Type {
        target: String,
        text: String,
    },
    TypeSecret {
        target: String,
        name: String,
    },
    Append {
        target: String,
        text: String,
    },
    Gesture(Gesture),
    Key(Key),
    OpenApp {
        app: String,
        from_start: bool,
    },
    OpenSettings {
        panel: String,
    },
}

impl Action {
    pub fn capability(&self) -> Capability {
        match self {
            Self::Tap { .. } => Capability::Tap,
            Self::PressView { spot: Spot::CentreOf(_), .. } => Capability::Tap,
            Self::TapPoint { .. } | Self::PressView { .. } => Capability::Point,
            Self::Swipe { .. } | Self::Scroll { .. } => Capability::Swipe,
            Self::Type { .. } | Self::TypeSecret { .. } | Self::Append { .. } => Capability::Text,
            Self::Gesture(_) => Capability::Gesture,
            Self::Key(_) => Capability::Keys,
            Self::OpenApp { .. } | Self::OpenSettings { .. } => Capability::Launch,
        }
    }

    /// The built-in skill that does only this.
    pub fn skill(&self) -> &'static str {
        match self {
            Self::Tap { .. } | Self::Gesture(Gesture::MultiTap { .. }) => "ui.tap",
            Self::PressView { spot: Spot::CentreOf(_), .. } => "ui.tap",
            Self::TapPoint { .. } | Self::PressView { .. } => "ui.tap_point",
            Self::Swipe { .. } | Self::Gesture(Gesture::Stroke { .. }) => "ui.swipe",
            Self::Scroll { .. } => "ui.scroll",
            Self::Type { .. } | Self::TypeSecret { .. } | Self::Append { .. } => "ui.type",
            Self::Gesture(Gesture::SetSlider { .. }) => "ui.set",
            Self::Gesture(Gesture::Drag { .. }) => "ui.drag",
            Self::Gesture(Gesture::Pinch { .. }) => "ui.pinch",
            Self::Key(_) => "ui.key",
            Self::OpenApp { .. } => "app.open",
            Self::OpenSettings { .. } => "settings.open",
        }
    }

    /// The action's word in the journal, and what it is aimed at.
    pub fn describe(&self) -> (&'static str, &str) {
        match self {
            Self::Tap { target, long } => (if *long { "long_press" } else { "tap" }, target),
            Self::PressView { press: Press::Tap, name, .. } => ("tap", name),
            Self::PressView { press: Press::DoubleTap, name, .. } => ("multi_tap", name),
            Self::PressView { press: Press::Long, name, .. } => ("long_press", name),
            Self::TapPoint { picture, .. } => ("tap_point", picture.as_deref().unwrap_or_default()),
            Self::Swipe { direction, .. } => ("swipe", direction.as_str()),
            Self::Scroll { direction, .. } => ("scroll", direction.as_str()),
            Self::Type { target, .. } => ("type", target),
            Self::TypeSecret { target, .. } => ("type_secret", target),
            Self::Append { target, .. } => ("append", target),
            Self::Gesture(gesture) => gesture.describe(),
            Self::Key(key) => ("key", key.as_str()),
            Self::OpenApp { app, .. } => ("open", app),
            Self::OpenSettings { panel } => ("open_settings", panel),
        }
    }
}
