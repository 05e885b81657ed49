//! The phone's own state, and what a phone and its driver can do.

use serde::{Deserialize, Serialize};
use thenar_core::{Error, code};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DarkMode {
    On,
    Off,
    /// A schedule of the user's, in the phone's own word.
    Other(String),
}

/// A setting with its value. Its JSON is stored until a change has been put back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    DarkMode(DarkMode),
    FontScale(f64),
    AirplaneMode(bool),
    /// With no tags, the app follows the phone.
    Language {
        app: String,
        tags: String,
    },
    /// Latitude and longitude. `None` leaves it to the phone.
    Location(Option<[f64; 2]>),
}

impl Setting {
    /// Whether the two are values of one setting.
    pub fn is_same_setting(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Language { app, .. }, Self::Language { app: other, .. }) => app == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether the phone, which rounds numbers and respells tags, shows this value as `shown`.
    pub fn is_shown_as(&self, shown: &Self) -> bool {
        let is_close = |one: f64, other: f64| (one - other).abs() < 1e-5;
        match (self, shown) {
            (Self::FontScale(own), Self::FontScale(shown)) => is_close(*own, *shown),
            (Self::Location(Some(own)), Self::Location(Some(shown))) => {
                is_close(own[0], shown[0]) && is_close(own[1], shown[1])
            }
            (Self::Language { tags, .. }, Self::Language { tags: shown, .. }) => {
                tags.eq_ignore_ascii_case(shown)
            }
            _ => self == shown,
        }
    }

    /// What a phone must have for it to be set.
    pub fn feature(&self) -> Feature {
        match self {
            Self::DarkMode(_) => Feature::DarkMode,
            Self::FontScale(_) => Feature::FontScale,
            Self::AirplaneMode(_) => Feature::AirplaneMode,
            Self::Language { .. } => Feature::Language,
            Self::Location(_) => Feature::Location,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification {
    /// The phone's name for it, which holds text of the app's choice.
    pub key: String,
    pub app: String,
    pub title: String,
    pub text: String,
    /// Since 1970, by the phone's clock.
    pub posted_ms: u64,
}

/// Something that not every phone or driver can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    TypeAnyText,
    AppendAnyText,
    MultiTap,
    Drag,
    Pinch,
    SliderValues,
    Toasts,
    Clipboard,
    DarkMode,
    FontScale,
    AirplaneMode,
    Language,
    Location,
}

impl Feature {
    pub const ALL: [Self; 13] = [
        Self::TypeAnyText,
        Self::AppendAnyText,
        Self::MultiTap,
        Self::Drag,
        Self::Pinch,
        Self::SliderValues,
        Self::Toasts,
        Self::Clipboard,
        Self::DarkMode,
        Self::FontScale,
        Self::AirplaneMode,
        Self::Language,
        Self::Location,
    ];

    /// The subject of a sentence.
    pub fn activity(self) -> &'static str {
        match self {
            Self::TypeAnyText => "typing more than ASCII",
            Self::AppendAnyText => "appending more than ASCII",
            Self::MultiTap => "a double tap",
            Self::Drag => "dragging",
            Self::Pinch => "pinching",
            Self::SliderValues => "reading a slider",
            Self::Toasts => "reading toasts",
            Self::Clipboard => "using the clipboard",
            Self::DarkMode => "setting dark mode",
            Self::FontScale => "setting the font scale",
            Self::AirplaneMode => "setting airplane mode",
            Self::Language => "setting an app's language",
            Self::Location => "setting the location",
        }
    }

    /// The refusal where the phone or its driver lacks it.
    pub fn unsupported(self, needs: &str) -> Error {
        Error::new(code::UNSUPPORTED, format!("{} needs {needs}", self.activity()))
            .hint("device.info says what this phone can do, and thenar doctor checks its driver.")
    }
}
