//! What the helper is asked.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::Key;
use thenar_device::{Input, Privacy};
use thenar_screen::Point;

use crate::driver::{DRAG_MS, KEY_MOVE_END, LONG_PRESS_MS, key_code};
use crate::shell::as_length;

/// How long one key may take, where a field has to be filled by keys.
const PER_KEY: Duration = Duration::from_millis(150);

const PINCH_MS: u32 = 500;
/// A drag rests this long before it lets go, or a list would fling.
const DROP_MS: u32 = 200;
/// The helper sends no more keys after this long.
const MAX_TYPING: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Waits {
    /// How long an app gets to show a change.
    pub react_ms: u64,
    /// How long it gets to come to rest.
    pub limit_ms: u64,
}

/// What must be as it was for a key to be pressed.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum KeyCheck {
    Focus,
    Windows,
    Nothing,
}

/// What every input has.
#[derive(Serialize)]
pub(super) struct Aim {
    /// The request that was answered with the screen that policy judged.
    screen: u64,
    #[serde(flatten)]
    waits: Waits,
}

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(super) enum Operation<'a> {
    Screen,
    Settle(Waits),
    Touch {
        display: u32,
        /// Each finger's path, as its x and y at so many milliseconds.
        fingers: Vec<Vec<(i32, i32, u32)>>,
        count: u32,
        #[serde(flatten)]
        aim: Aim,
    },
    Range {
        display: u32,
        x: i32,
        y: i32,
        percent: u8,
        #[serde(flatten)]
        aim: Aim,
    },
    Key {
        code: u32,
        /// The field's own action takes the key's place, if it has one.
        action: bool,
        check: KeyCheck,
        #[serde(flatten)]
        aim: Aim,
    },
    Text {
        text: &'a str,
        old: usize,
        at_once: bool,
        private: bool,
        #[serde(flatten)]
        aim: Aim,
    },
    Clipboard,
    SetClipboard {
        text: &'a str,
    },
    Screenshot,
    Apps,
}

/// Whether the input needs no screen. Home works from anywhere, and Back from a screen that cannot
/// be read.
pub(crate) fn needs_no_screen(input: &Input) -> bool {
    matches!(input, Input::Key(Key::Home | Key::Back))
}

/// The longest that sending the input should take.
pub(super) fn duration_of(input: &Input) -> Duration {
    match input {
        Input::Tap(_)
        | Input::LongPress(_)
        | Input::MultiTap { .. }
        | Input::Pinch(_)
        | Input::SetSlider { .. }
        | Input::Key(_)
        | Input::MoveToEnd => Duration::ZERO,
        Input::Drag { .. } => Duration::from_millis((LONG_PRESS_MS + DRAG_MS).into()),
        Input::Swipe { ms, .. } => Duration::from_millis((*ms).into()),
        Input::Text(typing) => {
            let keys = typing.text.chars().count() + 2 * typing.old;
            MAX_TYPING.min(PER_KEY * keys as u32)
        }
    }
}

impl<'a> Operation<'a> {
    pub fn input(input: &'a Input, display: u32, screen: Option<u64>, waits: Waits) -> Self {
        // No screen has the id 0, so the helper refuses what must be checked against it.
        let aim = Aim { screen: screen.unwrap_or_default(), waits };
        let at = |point: &Point, ms: u32| (point.x, point.y, ms);
        let path = match input {
            Input::Tap(point) | Input::MultiTap { point, .. } => vec![at(point, 0)],
            Input::Drag { from, to } => {
                let arrival = LONG_PRESS_MS + DRAG_MS;
                vec![
                    at(from, 0),
                    at(from, LONG_PRESS_MS),
                    at(to, arrival),
                    at(to, arrival + DROP_MS),
                ]
            }
            Input::Pinch(ends) => {
                let fingers = ends.map(|(from, to)| vec![at(&from, 0), at(&to, PINCH_MS)]).into();
                return Self::Touch { display, fingers, count: 1, aim };
            }
            Input::SetSlider { point: Point { x, y }, percent } => {
                return Self::Range { display, x: *x, y: *y, percent: *percent, aim };
            }
            Input::MoveToEnd => {
                return Self::Key {
                    code: KEY_MOVE_END,
                    action: false,
                    check: KeyCheck::Focus,
                    aim,
                };
            }
            Input::LongPress(point) => vec![at(point, 0), at(point, LONG_PRESS_MS)],
            Input::Swipe { from, to, ms } => vec![at(from, 0), at(to, *ms)],
            Input::Key(key) => {
                let check = match key {
                    Key::Home | Key::Recents | Key::VolumeUp | Key::VolumeDown => KeyCheck::Nothing,
                    Key::Back if screen.is_none() => KeyCheck::Nothing,
                    Key::Back | Key::HideKeyboard => KeyCheck::Windows,
                    _ => KeyCheck::Focus,
                };
                return Self::Key { code: key_code(*key), action: *key == Key::Action, check, aim };
            }
            Input::Text(typing) => {
                return Self::Text {
                    text: &typing.text,
                    old: typing.old,
                    at_once: typing.at_once,
                    private: typing.privacy != Privacy::Open,
                    aim,
                };
            }
        };
        let count = if let Input::MultiTap { count, .. } = input { *count } else { 1 };
        Self::Touch { display, fingers: vec![path], count, aim }
    }

    pub fn to_json(&self, id: u64) -> Value {
        let mut request = json!(self);
        request["id"] = id.into();
        request
    }

    /// The request as the log may show it, with typed text as its length.
    pub fn loggable(&self) -> String {
        match self {
            Self::Screen => "helper screen".into(),
            Self::Settle(_) => "helper settle".into(),
            Self::Touch { fingers, .. } => format!("helper touch {}", json!(fingers)),
            Self::Key { code, .. } => format!("helper key {code}"),
            Self::Text { text, .. } => format!("helper text {}", as_length(text)),
            Self::Screenshot => "helper screenshot".into(),
            Self::Apps => "helper apps".into(),
            Self::Range { x, y, percent, .. } => format!("helper range {x} {y} {percent}"),
            Self::Clipboard => "helper clipboard".into(),
            Self::SetClipboard { text } => format!("helper set_clipboard {}", as_length(text)),
        }
    }
}
