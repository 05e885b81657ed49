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

/// Vendors' system apps that have pages of Settings among their own.
const SETTINGS_HOSTS: [&str; 21] = [
    "com.google.android.apps.wallpaper",
    "com.google.android.apps.wellbeing",
    "com.android.wallpaper",
    "com.samsung.android.lool",
    "com.samsung.android.sm",
    "com.samsung.android.sm_cn",
    "com.samsung.android.forest",
    "com.samsung.android.app.dressroom",
    "com.samsung.accessibility",
    "com.miui.securitycenter",
    "com.miui.powerkeeper",
    "com.miui.notification",
    "com.android.thememanager",
    "com.oplus.battery",
    "com.oplus.wallpapers",
    "com.oplus.notificationmanager",
    "com.coloros.oppoguardelf",
    "com.huawei.systemmanager",
    "com.hihonor.systemmanager",
    "com.iqoo.powersaving",
    "com.motorola.personalize",
];
const PERMISSION_CONTROLLERS: [&str; 2] =
    ["com.android.permissioncontroller", "com.google.android.permissioncontroller"];

/// Whether this activity of a vendor's app grants permissions.
pub fn is_vendor_permission_page(package: &str, activity: &str) -> bool {
    let activity = activity.to_lowercase();
    SETTINGS_HOSTS.contains(&package)
        && ["permission", "permcenter", "grant"].iter().any(|word| activity.contains(word))
}

/// Whether this is the permission controller's part of Settings, as opposed to one of its dialogs.
pub fn is_safety_center(package: &str, activity: &str) -> bool {
    PERMISSION_CONTROLLERS.contains(&package) && activity.contains(".safetycenter.")
}

/// Whether this activity counts as Settings when it is reached from there.
pub fn may_be_settings(package: &str, activity: &str) -> bool {
    is_safety_center(package, activity)
        || SETTINGS_HOSTS.contains(&package) && !is_vendor_permission_page(package, activity)
}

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
