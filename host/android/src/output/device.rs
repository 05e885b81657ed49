//! Facts about a phone's hardware.

use thenar_device::{Battery, Size};

use super::{after, word};
use crate::Attached;

const STATES: [&str; 12] = [
    "device",
    "offline",
    "unauthorized",
    "authorizing",
    "connecting",
    "bootloader",
    "recovery",
    "rescue",
    "sideload",
    "host",
    "no permissions",
    "unknown",
];

/// Reads `adb devices -l`.
pub fn devices(text: &str) -> Vec<Attached> {
    let read = |line: &str| {
        // A serial from mDNS can hold spaces, so the state is looked for.
        let mut gaps = line.match_indices([' ', '\t']).map(|(at, _)| (at, &line[at + 1..]));
        let is_next = |rest: &str, state: &str| {
            rest.strip_prefix(state)
                .is_some_and(|tail| tail.is_empty() || tail.starts_with([' ', ';']))
        };
        let (at, state) = gaps
            .find_map(|(at, rest)| Some((at, STATES.iter().find(|state| is_next(rest, state))?)))?;
        let model = after(line, "model:")
            .next()
            .and_then(|rest| rest.split(" device:").next()?.split(" transport_id:").next());
        Some(Attached {
            serial: line[..at].trim().into(),
            state: (*state).into(),
            model: model.map(|model| model.replace('_', " ")),
        })
    };
    text.lines().filter(|line| !line.starts_with('*')).filter_map(read).collect()
}

/// Reads one line of `getprop`.
pub fn property<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("[{name}]: [");
    text.lines().find_map(|line| line.trim().strip_prefix(&start)?.strip_suffix(']'))
}

fn read_size(text: &str) -> Option<Size> {
    let (width, height) = text.split_once('x')?;
    Some(Size { width: width.trim().parse().ok()?, height: height.trim().parse().ok()? })
}

/// Reads `wm size`.
pub fn size(text: &str) -> Option<Size> {
    read_size(word(text, "Override size: ").or_else(|| word(text, "Physical size: "))?)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Display {
    /// What `screencap -d` takes.
    pub id: Option<String>,
    pub size: Size,
}

/// Reads `dumpsys display`: the first display that is on, else the first.
pub fn active_display(text: &str) -> Option<Display> {
    let displays = || text.lines().filter(|line| line.contains("DisplayDeviceInfo{"));
    let line = displays().find(|line| line.contains("state ON")).or_else(|| displays().next())?;
    let id = word(line, "uniqueId=\"local:")
        .map(|id| id.trim_end_matches('"'))
        .filter(|id| id.parse::<u64>().is_ok());
    Some(Display { id: id.map(Into::into), size: line.split([',', ':']).find_map(read_size)? })
}

/// Reads `dumpsys display`: what `screencap -d` takes for the display with this logical id.
pub fn physical_display(text: &str, logical: u32) -> Option<String> {
    let is_it = |line: &&str| {
        word(line, "displayId ").is_some_and(|id| id.trim_end_matches('"') == logical.to_string())
    };
    let line = text.lines().filter(|line| line.contains("DisplayInfo{")).find(is_it)?;
    let id = word(line, "uniqueId \"local:")?.trim_end_matches('"');
    if id.parse::<u64>().is_ok() { Some(id.into()) } else { None }
}

/// Reads `dumpsys battery`.
pub fn battery(text: &str) -> Option<Battery> {
    let number = |key: &str| {
        text.lines().find_map(|line| {
            line.trim().strip_prefix(key)?.strip_prefix(':')?.trim().parse::<i32>().ok()
        })
    };
    if super::flag(text, "present: ") == Some(false) {
        return None;
    }
    let percent =
        (i64::from(number("level")?) * 100).checked_div(number("scale").unwrap_or(100).into())?;
    Some(Battery {
        percent: percent.try_into().ok()?,
        charging: number("status").filter(|status| *status > 1).map(|status| status == 2),
        celsius: number("temperature").map(|tenths| tenths as f32 / 10.0),
        millivolts: number("voltage"),
    })
}
