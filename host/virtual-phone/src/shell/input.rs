//! The `input` command.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::{Output, pause};
use crate::Phone;
use crate::world::{Event, Press};

/// A finger that moves less than this has not moved.
const TOUCH_SLOP: i32 = 21;
const REFUSAL: &str = "java.lang.SecurityException: Injecting input events requires the caller \
    (or the source of the instrumentation, if any) to have the INJECT_EVENTS permission.";
const NON_ASCII_FAILURE: &str = "\nException occurred while executing 'text':\n\
    java.lang.NullPointerException: Attempt to get length of null array";
const KEYS: [(&str, u32); 16] = [
    ("HOME", 3),
    ("BACK", 4),
    ("DPAD_UP", 19),
    ("DPAD_DOWN", 20),
    ("DPAD_CENTER", 23),
    ("VOLUME_UP", 24),
    ("VOLUME_DOWN", 25),
    ("POWER", 26),
    ("TAB", 61),
    ("SPACE", 62),
    ("ENTER", 66),
    ("DEL", 67),
    ("MENU", 82),
    ("FORWARD_DEL", 112),
    ("MOVE_END", 123),
    ("WAKEUP", 224),
];

pub(crate) fn stroke(from: (i32, i32), to: (i32, i32), ms: i32) -> Event {
    let distance = (from.0 - to.0).abs().max((from.1 - to.1).abs());
    if distance < TOUCH_SLOP {
        Event::Touch { x: from.0, y: from.1, press: Press::from_duration_ms(ms) }
    } else {
        Event::Drag { from, to }
    }
}

/// A finger's first place and its last.
type Ends = ((i32, i32), (i32, i32));

/// `held_ms` is how long the first finger stayed where it went down.
pub(crate) fn strokes(fingers: &[Ends], ms: i32, held_ms: i32) -> Event {
    let span = |one: (i32, i32), other: (i32, i32)| {
        f64::from(one.0 - other.0).hypot(f64::from(one.1 - other.1))
    };
    match *fingers {
        [(from, to)] => match stroke(from, to, ms) {
            Event::Drag { from, to } if Press::from_duration_ms(held_ms) == Press::Long => {
                Event::Carry { from, to }
            }
            event => event,
        },
        [(one, one_end), (other, other_end)] => Event::Pinch {
            centre: ((one.0 + other.0) / 2, (one.1 + other.1) / 2),
            scale: span(one_end, other_end) / span(one, other).max(1.0),
        },
        _ => Event::Fingers(fingers.len()),
    }
}

/// Input that needs the permission to inject. The error is the exception that Android throws.
pub(crate) async fn inject(
    phone: &Phone,
    events: Vec<Event>,
    display: u32,
    delay: Duration,
) -> Result<(), &'static str> {
    if phone.device().has_fault("no-injection") {
        return Err(REFUSAL);
    }
    deliver_input(phone, events, display, delay).await;
    Ok(())
}

/// Touches go to `display`, and keys to the focus.
pub(crate) async fn deliver_input(
    phone: &Phone,
    events: Vec<Event>,
    display: u32,
    delay: Duration,
) {
    pause(delay).await;
    let reply_is_lost = {
        let mut device = phone.device();
        device.last_input = SystemTime::now();
        for event in events {
            if matches!(
                event,
                Event::Touch { .. }
                    | Event::Drag { .. }
                    | Event::Carry { .. }
                    | Event::Pinch { .. }
            ) && display != device.display_id()
            {
                device.append_to_log(format!("event touch on display {display}"));
            } else {
                device.deliver(event);
            }
        }
        let dropped = device.take_fault("drop-after-input");
        if dropped {
            device.drop_connections();
        }
        dropped || device.has_fault("hang-after-input")
    };
    if reply_is_lost {
        std::future::pending::<()>().await;
    }
}

fn key_code(word: &str) -> u32 {
    if let Ok(code) = word.parse::<u32>() {
        return code;
    }
    let name = word.trim_start_matches("KEYCODE_");
    KEYS.iter().find(|(known, _)| *known == name).map_or(0, |(_, code)| *code)
}

/// Android types each letter as a key. A password field shows the last one for a moment, and
/// versions before Android 10 write each one to logcat.
fn record_typed_keys(phone: &Phone, text: &str) {
    let mut device = phone.device();
    device.last_letter = text.chars().last().map(|letter| (letter, Instant::now()));
    if device.profile.api_level < 29 {
        for letter in text.to_uppercase().chars() {
            let event = format!(
                "injectKeyEvent: KeyEvent {{ action=ACTION_DOWN, keyCode=KEYCODE_{letter} }}"
            );
            device.log_request('I', "Input", &event);
        }
    }
}

pub(super) async fn run(phone: &Phone, words: &[&str]) -> Output {
    let (display, words) = match words {
        ["-d", display, rest @ ..] if phone.device().profile.api_level >= 29 => {
            (display.parse().unwrap_or_default(), rest)
        }
        _ => (0, words),
    };
    let numbers: Vec<i32> = words
        .iter()
        .skip(1)
        .filter_map(|word| word.parse::<f32>().ok())
        .map(|number| number.clamp(-1e6, 1e6) as i32)
        .collect();
    let events = match (words, numbers.as_slice()) {
        (["tap", ..], &[x, y]) => vec![Event::Touch { x, y, press: Press::Tap }],
        (["swipe", ..], &[x, y, to_x, to_y, ref ms @ ..]) => {
            vec![stroke((x, y), (to_x, to_y), ms.first().copied().unwrap_or(300))]
        }
        (["draganddrop", ..], &[x, y, to_x, to_y, ..])
            if phone.device().profile.api_level >= 26 =>
        {
            vec![Event::Carry { from: (x, y), to: (to_x, to_y) }]
        }
        (["keyevent", keys @ ..], _) => keys
            .iter()
            .filter(|key| !key.starts_with("--"))
            .map(|key| Event::Key(key_code(key)))
            .collect(),
        (["text", text, ..], _) if text.is_ascii() => vec![Event::Keys(text.replace("%s", " "))],
        (["text", _, ..], _) => return Output::failed(255, NON_ASCII_FAILURE),
        _ => {
            return Output::failed(
                255,
                "java.lang.IllegalArgumentException: Invalid arguments for command",
            );
        }
    };
    let delay = phone.device().latency.stock_input;
    if let Err(trace) = inject(phone, events, display, delay).await {
        return Output::failed(255, trace);
    }
    if let ["text", text, ..] = words {
        record_typed_keys(phone, &text.replace("%s", " "));
    }
    Output::default()
}
