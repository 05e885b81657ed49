//! From an app's name to its package.

use thenar_core::text::{fold, nearest, quote, shorten};
use thenar_core::{Error, Result, apps, code, setting_names};
use thenar_device::LaunchEntry;

use crate::state::call::Call;

/// Apps whose package does not hold their name. The first that the phone has is meant.
const ALIASES: [(&str, &[&str]); 9] = [
    ("settings", &[apps::SETTINGS, "com.android.tv.settings"]),
    ("gmail", &["com.google.android.gm"]),
    ("play store", &["com.android.vending"]),
    (
        "clock",
        &[
            "com.google.android.deskclock",
            "com.android.deskclock",
            "com.sec.android.app.clockpackage",
        ],
    ),
    ("phone", &["com.google.android.dialer", "com.samsung.android.dialer", "com.android.dialer"]),
    (
        "messages",
        &["com.google.android.apps.messaging", "com.samsung.android.messaging", "com.android.mms"],
    ),
    (
        "camera",
        &["com.google.android.GoogleCamera", "com.sec.android.app.camera", "com.android.camera2"],
    ),
    (
        "files",
        &[
            "com.google.android.apps.nbu.files",
            "com.google.android.documentsui",
            "com.sec.android.app.myfiles",
        ],
    ),
    ("wechat", &["com.tencent.mm"]),
];

fn icon_subject(folded_label: &str) -> String {
    format!("icon {folded_label}")
}

/// Only the last word of an id names the app: com.google.android.apps.maps is not "Google".
fn own_word(package: &str) -> Option<String> {
    package
        .rsplit('.')
        .find(|part| !["android", "app", "mobile", "client"].contains(part))
        .map(str::to_lowercase)
}

fn package_by_alias<'a>(folded: &str, known: &[&'a str]) -> Option<&'a str> {
    let is_meant = |alias: &str| {
        alias == folded || alias == "settings" && setting_names::are_synonyms(alias, folded)
    };
    let aliases = ALIASES.iter().filter(|(alias, _)| is_meant(alias));
    aliases
        .flat_map(|(_, packages)| packages.iter().copied())
        .find(|package| known.contains(package))
}

/// The one app among `known` whose icon has this label, by the phone's own word or by an earlier
/// tap on it.
async fn package_by_label(
    call: &mut Call<'_>,
    folded: &str,
    known: &[&str],
) -> Result<Option<String>> {
    let labels = call.session().app_labels().await?.into_iter();
    let mut packages: Vec<String> =
        labels.filter(|(label, _)| fold(label) == folded).map(|(_, package)| package).collect();
    if packages.is_empty() {
        packages.extend(call.store().screens.learned(call.device_name(), &icon_subject(folded))?);
    }
    packages.retain(|package| known.contains(&package.as_str()));
    packages.dedup();
    Ok(if packages.len() == 1 { packages.pop() } else { None })
}

/// The package that a name means. A skill learns nothing of apps outside its scope, not even that
/// they exist.
pub(crate) async fn package_named(call: &mut Call<'_>, name: &str) -> Result<String> {
    let name = name.trim();
    let folded = fold(&shorten(name, 300));
    let given = match call.app_names.get(&folded) {
        Some(package) => Some(package.clone()),
        None if apps::is_id(name) => Some(name.to_owned()),
        None => None,
    };
    if let Some(package) = given {
        call.authority.check_covers(&package, name)?;
        return Ok(package);
    }
    let entries = call.phone().launchables().await?;
    let mut known: Vec<&str> =
        entries.iter().map(LaunchEntry::package).filter(|app| call.authority.covers(app)).collect();
    known.sort_unstable();
    known.dedup();
    let word = folded.replace(' ', "");
    let by_word: Vec<&str> =
        known.iter().copied().filter(|app| own_word(app).as_ref() == Some(&word)).collect();
    let package = match (package_by_alias(&folded, &known), by_word.as_slice()) {
        (Some(package), _) | (None, &[package]) => Some(package.to_owned()),
        _ => package_by_label(call, &folded, &known).await?,
    };
    if let Some(package) = package {
        call.app_names.insert(folded, package.clone());
        return Ok(package);
    }
    call.authority.check_covers("", name)?;
    let near: Vec<&str> = known
        .iter()
        .copied()
        .filter(|app| !nearest(&word, own_word(app).as_slice()).is_empty())
        .collect();
    let choices = [by_word, near].into_iter().find(|apps| !apps.is_empty()).unwrap_or(known);
    let message = format!("no one app is known as {}", quote(&shorten(name, 80)));
    Err(Error::new(code::APP_NOT_FOUND, message).suggest(name, choices))
}

/// Notes which app an icon with these labels has opened.
pub(crate) fn learn_icon(call: &mut Call<'_>, labels: &[String], package: &str) -> Result<()> {
    call.app_names.extend(labels.iter().map(|label| (fold(label), package.into())));
    // A stranger's skill could pick what it taps so as to mislead later tasks.
    if let [label] = labels
        && call.authority.third_party().is_none()
    {
        call.store().screens.learn(call.device_name(), &icon_subject(&fold(label)), package)?;
    }
    Ok(())
}
