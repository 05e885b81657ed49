//! Parsers for what phones print. Each gives `None` for what is not in the output.

mod device;
mod log;
mod notification;
mod package;
mod usage;
mod window;

pub use device::{Display, active_display, battery, devices, physical_display, property, size};
pub use log::{Line, Log, app_of, log_time};
pub use notification::{app_of_key, notification, notifications};
pub use package::{components, installed, launcher_labels, packages};
pub use usage::{cpu_between, cpu_total, load, mebibytes, processes};
pub use window::{resumed_activity, windows};

/// What follows each `key` that starts a word.
fn after<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let starts =
        text.match_indices(key).filter(|(at, _)| !text[..*at].ends_with(char::is_alphanumeric));
    starts.map(|(at, key)| &text[at + key.len()..])
}

/// The word after the first `key`.
fn word<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    after(text, key).next()?.split(|c: char| c.is_whitespace() || ",}".contains(c)).next()
}

/// The value of the first `key` that is followed by true or false.
pub fn flag(text: &str, key: &str) -> Option<bool> {
    word(text, key)?.parse().ok()
}
