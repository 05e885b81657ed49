//! The makes and versions of Android that the built-in phone can be.

/// How a vendor builds a row with a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwitchStyle {
    /// The row takes the touch, and its `Switch` only shows the state.
    InRow,
    /// The `Switch` takes touches itself, and repeats the row's name as its description.
    OwnTarget,
    /// The row takes the touch, and a `CheckBox` shows the state.
    CheckBox,
}

#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub name: &'static str,
    pub api_level: u32,
    pub android: &'static str,
    pub manufacturer: &'static str,
    pub model: &'static str,
    pub locale: &'static str,
    pub launcher: &'static str,
    /// The launcher's dump lists every app's label, as Launcher3's does.
    pub launcher_lists_apps: bool,
    /// The navigation bar is the launcher's `Taskbar`.
    pub has_taskbar: bool,
    pub keyboard: &'static str,
    /// A user that the shell may not see, such as Secure Folder's.
    pub hidden_user: Option<u32>,
    pub switch_style: SwitchStyle,
    /// The description of the toolbar's back arrow.
    pub up_label: &'static str,
    /// Its own Settings, launcher and system apps.
    pub apps: &'static str,
}

const GENERIC: Profile = Profile {
    name: "generic",
    api_level: 34,
    android: "14",
    manufacturer: "thenar",
    model: "Virtual Phone",
    locale: "en-US",
    launcher: "com.google.android.apps.nexuslauncher",
    launcher_lists_apps: true,
    has_taskbar: false,
    keyboard: "com.google.android.inputmethod.latin",
    hidden_user: None,
    switch_style: SwitchStyle::InRow,
    up_label: "Navigate up",
    apps: include_str!("../apps/profiles/generic.toml"),
};

/// The first is the default.
pub const PROFILES: [Profile; 5] = [
    GENERIC,
    Profile {
        name: "pixel",
        api_level: 36,
        android: "16",
        manufacturer: "Google",
        model: "Virtual Pixel",
        has_taskbar: true,
        apps: include_str!("../apps/profiles/pixel.toml"),
        ..GENERIC
    },
    Profile {
        name: "android10",
        api_level: 29,
        android: "10",
        model: "Virtual Ten",
        launcher: "com.android.launcher3",
        keyboard: "com.touchtype.swiftkey",
        apps: include_str!("../apps/profiles/android10.toml"),
        ..GENERIC
    },
    Profile {
        name: "samsung",
        manufacturer: "samsung",
        model: "Virtual Galaxy",
        locale: "en-GB",
        launcher: "com.sec.android.app.launcher",
        launcher_lists_apps: false,
        keyboard: "com.samsung.android.honeyboard",
        hidden_user: Some(150),
        switch_style: SwitchStyle::OwnTarget,
        apps: include_str!("../apps/profiles/samsung.toml"),
        ..GENERIC
    },
    Profile {
        name: "xiaomi",
        api_level: 33,
        android: "13",
        manufacturer: "Xiaomi",
        model: "Virtual Xiaomi",
        locale: "zh-CN",
        launcher: "com.miui.home",
        launcher_lists_apps: false,
        keyboard: "com.baidu.input_mi",
        switch_style: SwitchStyle::CheckBox,
        up_label: "返回",
        apps: include_str!("../apps/profiles/xiaomi.toml"),
        ..GENERIC
    },
];

impl Default for Profile {
    fn default() -> Self {
        GENERIC
    }
}

impl Profile {
    /// The profile that `virtual:PATH` means. A file or folder of that name comes first.
    pub fn instead_of(path: &std::path::Path) -> Option<Self> {
        if path.exists() { None } else { Self::named(path.to_str()?) }
    }

    pub fn named(name: &str) -> Option<Self> {
        PROFILES.into_iter().find(|profile| profile.name == name)
    }
}
