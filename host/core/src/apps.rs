//! Groups of packages that a user thinks of as one app.

use crate::{Error, Result, code};

pub const SETTINGS: &str = "com.android.settings";

/// Settings, with the packages that serve its search and some of its pages.
const SETTINGS_GROUP: [&str; 7] = [
    SETTINGS,
    "com.android.settings.intelligence",
    "com.google.android.settings.intelligence",
    "com.android.tv.settings",
    "com.xiaomi.misettings",
    "com.oplus.wirelesssettings",
    "com.coloros.wirelesssettings",
];

/// The patterns that one entry of an app list stands for.
pub fn expand(pattern: &str) -> Result<Vec<&str>> {
    match pattern {
        "@settings" | SETTINGS => Ok(SETTINGS_GROUP.into()),
        _ if pattern.starts_with('@') => {
            Err(Error::unknown(code::INVALID_ARGUMENT, "app group", pattern, ["@settings"]))
        }
        _ => Ok(vec![pattern]),
    }
}

/// Whether the two packages are the same app to a user.
pub fn same(one: &str, other: &str) -> bool {
    one == other || SETTINGS_GROUP.contains(&one) && SETTINGS_GROUP.contains(&other)
}

/// Whether this has the form of a package id.
pub fn is_id(text: &str) -> bool {
    let word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    text.len() <= 255 && text.contains('.') && text.split('.').all(word)
}
