//! What the package manager prints.

use serde::Serialize;

use super::{after, flag, word};

/// The lines that are `PACKAGE/ACTIVITY`.
pub fn components(text: &str) -> Vec<String> {
    let is_component = |line: &&str| {
        line.split_once('/')
            .is_some_and(|(package, class)| thenar_core::apps::is_id(package) && !class.contains(char::is_whitespace))
    };
    text.lines().map(str::trim).filter(is_component).map(Into::into).collect()
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Installed {
    pub version_name: Option<String>,
    pub version_code: Option<u64>,
    pub system: Option<bool>,
    pub enabled: Option<bool>,
    pub stopped: Option<bool>,
}

/// Reads `dumpsys package PACKAGE`. `None` if the phone's main user does not have it.
pub fn installed(text: &str, package: &str) -> Option<Installed> {
    // An updated system app is listed again later, with the version that the phone came with.
    let entry = after(text, &format!("Package [{package}] (")).next()?;
    let lines: Vec<&str> = entry
        .lines()
        .skip(1)
        .take_while(|line| line.starts_with("   ") || line.trim().is_empty())
        .map(str::trim)
        .collect();
    let line = |start: &str| lines.iter().find_map(|line| line.strip_prefix(start));
    let user = line("User 0:").unwrap_or_default();
    (flag(user, "installed=") != Some(false)).then(|| Installed {
        version_name: line("versionName=").filter(|name| *name != "null").map(Into::into),
        version_code: line("versionCode=").and_then(|rest| rest.split(' ').next()?.parse().ok()),
        system: line("pkgFlags=[")
            .or_else(|| line("flags=["))
            .map(|flags| flags.split(' ').any(|flag| flag == "SYSTEM")),
        enabled: word(user, "enabled=").map(|state| ["0", "1"].contains(&state)),
        stopped: flag(user, "stopped="),
    })
}
