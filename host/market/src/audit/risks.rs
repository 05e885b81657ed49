//! What an honest skill may need, and its user should notice.

use thenar_core::Capability;
use thenar_core::text::shorten;
use thenar_package::{BUILT_IN, Manifest, Skill};

use super::{Basis, Finding};

pub const WARNINGS: [&str; 5] = ["look-alike", "wildcard", "sensitive-app", "privileged", "cross-app"];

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
    let shape = |name: &str| unicode_security::skeleton(&name.replace('-', "")).collect::<String>().to_lowercase();
    name != other
        && (shape(name) == shape(other)
            || other.len() >= 4 && strsim::osa_distance(name, other) == 1
            || name.split('-').any(|word| word == other))
}

fn of_skill(skill: &Skill) -> impl Iterator<Item = Finding> {
    let (name, list) = (&skill.name, |items: &[&str]| shorten(&items.join(", "), 200));
    let apps = || skill.apps.iter().map(String::as_str);
    let wild: Vec<&str> = apps().filter(|app| app.contains(['*', '?'])).collect();
    let scope = skill.scope();
    let mut sensitive: Vec<&str> =
        apps().filter(|app| SENSITIVE_WORDS.iter().any(|word| app.to_lowercase().contains(word))).collect();
    sensitive.extend(SENSITIVE_APPS.iter().filter(|app| scope.as_ref().is_ok_and(|scope| scope.contains(app))));
    sensitive.sort_unstable();
    sensitive.dedup();
    let secrets: Vec<&str> = skill.secrets.iter().map(String::as_str).collect();
    let privileged: Vec<&str> =
        skill.capabilities.iter().filter(|own| own.is_privileged()).map(|own| own.meaning()).collect();
    let carries = skill.has(Capability::Text) && (skill.apps.len() > 1 || !wild.is_empty());
    [
        (
            !wild.is_empty(),
            "wildcard",
            Basis::Exact,
            format!("works in any app that matches {}, now or later", list(&wild)),
        ),
        (
            !sensitive.is_empty(),
            "sensitive-app",
            Basis::Heuristic,
            format!("works in sensitive apps: {}", list(&sensitive)),
        ),
        (!privileged.is_empty(), "privileged", Basis::Exact, format!("can {}", privileged.join("; "))),
        (!secrets.is_empty(), "privileged", Basis::Exact, format!("types your secrets: {}", list(&secrets))),
        (carries, "cross-app", Basis::Exact, "can type into one app what it saw in another".into()),
    ]
    .into_iter()
    .filter(|(applies, ..)| *applies)
    .map(move |(_, check, basis, what)| Finding::warn(check, basis, format!("{name} {what}")))
}

pub(super) fn findings(manifest: &Manifest, publishers: &[String]) -> Vec<Finding> {
    let own = manifest.package.publisher();
    let mut known =
        [BUILT_IN, "android", "google", "settings"].into_iter().chain(publishers.iter().map(String::as_str));
    let twin = known.find(|other| own != crate::LOCAL && looks_like(own, other));
    let twin = twin.map(|other| {
        Finding::warn("look-alike", Basis::Heuristic, format!("the publisher {own} can be mistaken for {other}"))
    });
    twin.into_iter().chain(manifest.skills.iter().flat_map(of_skill)).collect()
}
