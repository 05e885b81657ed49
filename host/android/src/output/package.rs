//! What the package manager prints.

use thenar_device::Installed;

use super::{after, flag, word};

/// The lines that are `PACKAGE/ACTIVITY`.
pub fn components(text: &str) -> Vec<String> {
    let is_component = |line: &&str| {
        line.split_once('/').is_some_and(|(package, class)| {
            thenar_core::apps::is_id(package) && !class.contains(char::is_whitespace)
        })
    };
    text.lines().map(str::trim).filter(is_component).map(Into::into).collect()
}

/// Reads Launcher3's dump: each app's label and package.
pub fn launcher_labels(text: &str) -> Vec<(String, String)> {
    let read = |line: &str| {
        let (before, package) =
            line.trim().strip_prefix("title=\"")?.rsplit_once(" componentName=")?;
        let (label, _) = before.rsplit_once("\" ")?;
        if thenar_core::apps::is_id(package) { Some((label.into(), package.into())) } else { None }
    };
    text.lines().filter_map(read).collect()
}

/// Reads `pm list packages`.
pub fn packages(text: &str) -> Vec<String> {
    let ids = text.lines().filter_map(|line| line.trim().strip_prefix("package:"));
    ids.filter(|id| *id == "android" || thenar_core::apps::is_id(id)).map(Into::into).collect()
}

/// Reads `dumpsys package PACKAGE`. `None` if the user with this number does not have it.
pub fn installed(text: &str, package: &str, user: u32) -> Option<Installed> {
    // An updated system app is listed again later, with the version that the phone came with.
    let entry = after(text, &format!("Package [{package}] (")).next()?;
    let lines: Vec<&str> = entry
        .lines()
        .skip(1)
        .take_while(|line| line.starts_with("   ") || line.trim().is_empty())
        .map(str::trim)
        .collect();
    let line = |start: &str| lines.iter().find_map(|line| line.strip_prefix(start));
    let heading = format!("User {user}:");
    let user = line(&heading).unwrap_or_default();
    if flag(user, "installed=") == Some(false) {
        return None;
    }
    let name = |line: &&str| line.split(':').next().unwrap_or_default().to_owned();
    let requested = lines.iter().skip_while(|line| **line != "requested permissions:").skip(1);
    // Apps that share a user id have their grants listed with that.
    let shared: Vec<&str> =
        after(text, "Shared users:").take(1).flat_map(str::lines).map(str::trim).collect();
    let mut granted = Vec::new();
    for section in [&lines, &shared] {
        let mut is_others = false;
        for line in section {
            if line.starts_with("User ") {
                is_others = !line.starts_with(&heading);
            } else if !is_others && line.contains(": granted=true") {
                granted.push(name(line));
            }
        }
    }
    Some(Installed {
        version_name: line("versionName=").filter(|name| *name != "null").map(Into::into),
        version_code: line("versionCode=").and_then(|rest| rest.split(' ').next()?.parse().ok()),
        system: line("pkgFlags=[")
            .or_else(|| line("flags=["))
            .map(|flags| flags.split(' ').any(|flag| flag == "SYSTEM")),
        enabled: word(user, "enabled=").map(|state| ["0", "1"].contains(&state)),
        stopped: flag(user, "stopped="),
        installer: line("installerPackageName=").filter(|name| *name != "null").map(Into::into),
        requested: requested
            .map(name)
            .take_while(|name| name.contains('.') && !name.contains(' '))
            .collect(),
        granted,
    })
}
