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
    }
}

impl Capability {
    /// Whether it changes anything on the phone.
    pub fn acts(self) -> bool {
        self.presses()
            || matches!(self, Self::Launch | Self::Install | Self::Lifecycle | Self::Setup)
    }

    /// Whether it sends input to the screen.
    pub fn presses(self) -> bool {
        matches!(self, Self::Tap | Self::Swipe | Self::Text | Self::Keys | Self::Point)
    }

    /// Whether a person should look twice before granting it.
    pub fn is_privileged(self) -> bool {
        use Capability::*;
        matches!(self, Screenshot | Install | Lifecycle | Setup | Logs | Bundle | Point | Recording)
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
    }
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
            Self::TapPoint { .. } => Capability::Point,
            Self::Swipe { .. } | Self::Scroll { .. } => Capability::Swipe,
            Self::Type { .. } | Self::TypeSecret { .. } => Capability::Text,
            Self::Key(_) => Capability::Keys,
            Self::OpenApp { .. } | Self::OpenSettings { .. } => Capability::Launch,
        }
    }

    /// The action's word in the journal, and what it is aimed at.
    pub fn describe(&self) -> (&'static str, &str) {
        match self {
            Self::Tap { target, long } => (if *long { "long_press" } else { "tap" }, target),
            Self::TapPoint { picture, .. } => ("tap_point", picture.as_deref().unwrap_or_default()),
            Self::Swipe { direction, .. } => ("swipe", direction.as_str()),
            Self::Scroll { direction, .. } => ("scroll", direction.as_str()),
            Self::Type { target, .. } => ("type", target),
            Self::TypeSecret { target, .. } => ("type_secret", target),
            Self::Key(key) => ("key", key.as_str()),
            Self::OpenApp { app, .. } => ("open", app),
            Self::OpenSettings { panel } => ("open_settings", panel),
        }
    }
}
