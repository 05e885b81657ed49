//! Times that change with nobody acting, as opposed to times that say something.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};

use crate::hierarchy::Node;

const MINUTES_A_DAY: u32 = 24 * 60;
/// How far a timer may be from the host's own count, which starts when a reading has come back.
const SLACK_SECONDS: u64 = 2;
/// The last words of the ids that apps give to running clocks and timers.
const CLOCK_IDS: [&str; 8] = [
    "clock",
    "chronometer",
    "timer",
    "countdown",
    "stopwatch",
    "elapsed",
    "uptime",
    "exo_position",
];

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9]))?(?:[ \u{a0}\u{202f}]?([AaPp])[Mm])?")
        .expect("the pattern is valid")
});

/// Replaces every time, whether or not it runs.
pub(crate) fn without_times(label: &str) -> Cow<'_, str> {
    if label.contains(':') { TIME.replace_all(label, "◷") } else { label.into() }
}

fn part(time: &Captures<'_>, group: usize) -> Option<u32> {
    time.get(group)?.as_str().parse().ok()
}

/// Whether the text is the time of day and no more. It may be a minute behind.
fn shows_time_of_day(text: &str, now: u32) -> bool {
    let Some(time) = TIME.captures(text) else { return false };
    if time[0] != *text.trim() {
        return false;
    }
    let shown = part(&time, 1).unwrap_or_default() * 60 + part(&time, 2).unwrap_or_default();
    // With no AM or PM, it may still count twelve hours.
    (now + MINUTES_A_DAY - shown % MINUTES_A_DAY) % (MINUTES_A_DAY / 2) <= 1
}

/// Whether a plain text is a running clock, by its class, by its id, or by showing the phone's
/// `minute_of_day`.
pub(crate) fn is_clock(node: &Node, minute_of_day: Option<u32>) -> bool {
    if !node.text.contains(':') {
        return false;
    }
    let id = node.id().to_lowercase();
    let class = node.class.to_lowercase();
    let id = id.trim_end_matches("view").trim_end_matches("text").trim_end_matches('_');
    CLOCK_IDS.iter().any(|word| id.ends_with(word) || class.ends_with(word))
        || minute_of_day.is_some_and(|now| shows_time_of_day(&node.text, now))
}

/// Which times may be taken for running timers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timers {
    /// After a tap, 7:00 may have become 7:01 because of the tap.
    WithHours,
    /// Nobody has acted, so a time that kept pace with the host's clock is a timer.
    Any,
}

fn seconds(time: &Captures<'_>, timers: Timers) -> Option<u64> {
    let first = u64::from(part(time, 1)?);
    let second = u64::from(part(time, 2)?);
    match part(time, 3) {
        Some(third) => Some((first * 60 + second) * 60 + u64::from(third)),
        None if timers == Timers::Any && time.get(4).is_none() => Some(first * 60 + second),
        None => None,
    }
}

/// Whether two texts differ only by timers that have run for `elapsed`.
pub(crate) fn only_timers_ran(
    before: &str,
    after: &str,
    elapsed: Duration,
    timers: Timers,
) -> bool {
    let kept_pace = |(then, now): (Captures<'_>, Captures<'_>)| {
        if then[0] == now[0] {
            return true;
        }
        let Some(seconds_then) = seconds(&then, timers) else { return false };
        let Some(seconds_now) = seconds(&now, timers) else { return false };
        seconds_then.abs_diff(seconds_now).abs_diff(elapsed.as_secs()) <= SLACK_SECONDS
    };
    before == after
        || without_times(before) == without_times(after)
            && TIME.captures_iter(before).zip(TIME.captures_iter(after)).all(kept_pace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_keeps_pace_and_an_appointment_does_not() {
        let ran = |before, after, seconds, timers| {
            only_timers_ran(before, after, Duration::from_secs(seconds), timers)
        };
        assert!(ran("Held for 09:59", "Held for 09:20", 40, Timers::Any));
        assert!(ran("1:01:40", "1:01:41", 0, Timers::WithHours));
        assert!(!ran("7:00", "7:01", 0, Timers::WithHours));
        assert!(!ran("7:00", "7:30", 5, Timers::Any));
        assert!(!ran("7:00 PM", "7:30 PM", 30, Timers::Any));
        assert!(!ran("09:59 for $5", "09:58 for $6", 1, Timers::Any));
    }

    #[test]
    fn only_the_bare_time_of_day_is_a_clock_by_its_text() {
        let now = 21 * 60 + 30;
        assert!(
            ["21:30", "9:29", "9:30\u{202f}PM"].iter().all(|text| shows_time_of_day(text, now))
        );
        assert!(!["21:31", "7:00", "Pickup 21:30"].iter().any(|text| shows_time_of_day(text, now)));
    }
}
