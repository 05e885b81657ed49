//! What an honest skill may need, and its user should notice.

use thenar_core::Capability;
use thenar_core::text::shorten;
use thenar_package::{BUILT_IN, Manifest, Skill};

use super::{Basis, Finding};

pub const WARNINGS: [&str; 5] =
    ["look-alike", "wildcard", "sensitive-app", "privileged", "cross-app"];

/// Apps that guard money, accounts, messages or the phone itself.
const SENSITIVE_APPS: [&str; 14] = [
    "com.android.settings",
    "com.android.systemui",
    "com.android.vending",
    "com.android.chrome",
    "com.android.mms",
    "com.google.android.gm",
    "com.google.android.gms",
    "com.google.android.apps.messaging",
    "com.tencent.mm",
    "com.whatsapp",
    "com.venmo",
    "com.x8bit.bitwarden",
    "org.telegram.messenger",
    "org.thoughtcrime.securesms",
];
const SENSITIVE_WORDS: [&str; 13] = [
    "authenticator",
    "authy",
    "bank",
    "coin",
    "crypto",
    "installer",
    "keepass",
    "mail",
    "messag",
    "password",
    "pay",
    "permission",
    "wallet",
];

fn looks_like(name: &str, other: &str) -> bool {
    let shape = |name: &str| {
        unicode_security::skeleton(&name.replace('-', "")).collect::<String>().to_lowercase()
    };
    if name == other {
        return false;
    }
    let has_same_shape = shape(name) == shape(other);
    let is_one_edit_away = other.len() >= 4 && strsim::osa_distance(name, other) == 1;
    let contains_as_word = name.split('-').any(|word| word == other);
    has_same_shape || is_one_edit_away || contains_as_word
}

fn of_skill(skill: &Skill) -> Vec<Finding> {
    let list = |items: &[&str]| shorten(&items.join(", "), 200);
    let apps = || skill.apps.iter().map(String::as_str);
    let wildcards: Vec<&str> = apps().filter(|app| app.contains(['*', '?'])).collect();
    let scope = skill.scope();
    let mut sensitive: Vec<&str> = apps()
        .filter(|app| SENSITIVE_WORDS.iter().any(|word| app.to_lowercase().contains(word)))
        .collect();
    sensitive.extend(
        SENSITIVE_APPS.iter().filter(|app| scope.as_ref().is_ok_and(|scope| scope.contains(app))),
    );
    sensitive.sort_unstable();
    sensitive.dedup();
    let secrets: Vec<&str> = skill.secrets.iter().map(String::as_str).collect();
    let privileged: Vec<&str> = skill
        .capabilities
        .iter()
        .filter(|own| own.is_privileged())
        .map(|own| own.meaning())
        .collect();
    let types_across_apps =
        skill.has(Capability::Text) && (skill.apps.len() > 1 || !wildcards.is_empty());

    let types_what_was_copied = skill.has(Capability::Text) && skill.has(Capability::Clipboard);
    let mut findings = Vec::new();
    let mut warn = |check: &str, basis: Basis, what: &str| {
        findings.push(Finding::warn(check, basis, format!("{} {what}", skill.name)));
    };
    if !wildcards.is_empty() {
        let what = format!("works in any app that matches {}, now or later", list(&wildcards));
        warn("wildcard", Basis::Exact, &what);
    }
    if !sensitive.is_empty() {
        let what = format!("works in sensitive apps: {}", list(&sensitive));
        warn("sensitive-app", Basis::Heuristic, &what);
    }
    if !privileged.is_empty() {
        warn("privileged", Basis::Exact, &format!("can {}", privileged.join("; ")));
    }
    if !secrets.is_empty() {
        warn("privileged", Basis::Exact, &format!("types your secrets: {}", list(&secrets)));
    }
    if types_across_apps || types_what_was_copied {
        warn("cross-app", Basis::Exact, "can type into one app what it saw in another");
    }
    findings
}

pub(super) fn findings(manifest: &Manifest, publishers: &[String]) -> Vec<Finding> {
    let own = manifest.package.publisher();
    let mut known = [BUILT_IN, "android", "google", "settings"]
        .into_iter()
        .chain(publishers.iter().map(String::as_str));
    let mut findings = Vec::new();
    if own != crate::LOCAL
        && let Some(other) = known.find(|other| looks_like(own, other))
    {
        let message = format!("the publisher {own} can be mistaken for {other}");
        findings.push(Finding::warn("look-alike", Basis::Heuristic, message));
    }
    findings.extend(manifest.skills.iter().flat_map(of_skill));
    findings
}
