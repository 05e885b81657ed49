//! What the profiles ask about.

use serde::Serialize;
use thenar_core::{Capability, apps};

use crate::words::Lexicon;
use crate::{Kind, Request, SettingsPage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Guard {
    Pay,
    Send,
    Delete,
    Permission,
    Security,
    Install,
    LockScreen,
    SystemDialog,
    SensitiveField,
    CrossApp,
    Stop,
    ClearData,
    Uninstall,
    Logs,
    Bundle,
    Record,
    VendorSettings,
    Notifications,
    Clipboard,
    PhoneState,
    Disconnect,
    Media,
    /// The strict profile's one question per task.
    Task,
}

impl Guard {
    pub const ALL: [Self; 23] = [
        Self::Pay,
        Self::Send,
        Self::Delete,
        Self::Permission,
        Self::Security,
        Self::Install,
        Self::LockScreen,
        Self::SystemDialog,
        Self::SensitiveField,
        Self::CrossApp,
        Self::Stop,
        Self::ClearData,
        Self::Uninstall,
        Self::Logs,
        Self::Bundle,
        Self::Record,
        Self::VendorSettings,
        Self::Notifications,
        Self::Clipboard,
        Self::PhoneState,
        Self::Disconnect,
        Self::Media,
        Self::Task,
    ];

    /// The capabilities that can set it off.
    pub fn means(self) -> &'static [Capability] {
        use Capability::*;
        match self {
            Self::SensitiveField => &[Text, Tap, Point, Gesture],
            Self::Notifications => &[Notifications],
            Self::Clipboard => &[Clipboard],
            Self::PhoneState | Self::Disconnect => &[State],
            Self::Media => &[Media],
            Self::CrossApp => &[Text],
            Self::VendorSettings => &[],
            Self::Stop | Self::ClearData | Self::Uninstall => &[Lifecycle],
            Self::Logs => &[Logs],
            Self::Bundle => &[Bundle],
            Self::Record => &[Recording],
            Self::Install => &[Install, Tap, Point, Keys, Text, Swipe, Gesture],
            Self::Permission => &[Setup, Tap, Point, Keys, Text, Swipe, Gesture],
            Self::Pay
            | Self::Send
            | Self::Delete
            | Self::Security
            | Self::LockScreen
            | Self::SystemDialog
            | Self::Task => &[Tap, Point, Keys, Text, Swipe, Gesture],
        }
    }

    /// What a skill would be doing.
    pub fn activity(self) -> &'static str {
        match self {
            Self::Pay => "pay",
            Self::Send => "send",
            Self::Delete => "delete",
            Self::Permission => "grant permissions",
            Self::Security => "change security settings",
            Self::Install => "install apps",
            Self::LockScreen => "use the lock screen",
            Self::SystemDialog => "answer system dialogs",
            Self::SensitiveField => "type passwords and codes",
            Self::CrossApp => "type after reading another app",
            Self::Stop => "force apps to stop",
            Self::ClearData => "clear apps' data",
            Self::Uninstall => "uninstall apps",
            Self::Logs => "read the log",
            Self::Bundle => "make bug reports",
            Self::Record => "record the screen and its sound",
            Self::VendorSettings => "use a vendor's pages of Settings",
            Self::Notifications => "read and open notifications",
            Self::Clipboard => "read the clipboard",
            Self::PhoneState => "wake the phone, and change its settings and clipboard",
            Self::Disconnect => "cut the network that adb uses",
            Self::Media => "copy your files to the phone",
            Self::Task => "begin to act",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Pay => "it may pay or buy",
            Self::Send => "it may send or publish something",
            Self::Delete => "it may delete something",
            Self::Permission => "it may grant a permission",
            Self::Security => "it may change a security or account setting",
            Self::Install => "it may install an app",
            Self::LockScreen => "it acts on the lock screen",
            Self::SystemDialog => "it acts in a system dialog",
            Self::SensitiveField => "it types into a password, code or card field",
            Self::CrossApp => "it types after reading another app",
            Self::Stop => "what the app has not saved is lost",
            Self::ClearData | Self::Uninstall => "the app's data is lost for good",
            Self::Logs | Self::Bundle => "logs can hold personal data that redaction misses",
            Self::Record => "a recording shows every app, and nothing in it is masked",
            Self::VendorSettings => {
                "the skill was installed before Settings included this app's pages"
            }
            Self::Notifications => "notifications can hold messages and sign-in codes",
            Self::Clipboard => "the clipboard can hold a password that any app has copied",
            Self::PhoneState => "it changes the state of the whole phone",
            Self::Disconnect => {
                "adb reaches this phone over the network, and thenar cannot turn that on again"
            }
            Self::Media => "every app that reads the phone's media can read the file",
            Self::Task => "the strict profile asks before a task first acts",
        }
    }

    pub(crate) fn reason(self, request: &Request) -> String {
        if self == Self::CrossApp
            && let Some(app) = &request.read_elsewhere
        {
            return format!("it types into {} after reading {app}", request.app);
        }
        self.meaning().into()
    }
}

/// Whether this package only ever shows questions on behalf of the app beneath it.
pub fn is_system_dialog(package: &str) -> bool {
    let ends = [".permissioncontroller", ".packageinstaller", ".intentresolver"];
    let vendors = ["com.android.", "com.google.android.", "com.samsung.android.", "com.miui."];
    let own_name = vendors.iter().filter_map(|vendor| package.strip_prefix(vendor));
    ["android", "com.lbe.security.miui"].contains(&package)
        || own_name.into_iter().any(|name| ends.iter().any(|end| &end[1..] == name))
}

/// The guards that this request sets off, in a fixed order.
pub(crate) fn tripped(request: &Request, added_words: Option<&Lexicon>) -> Vec<Guard> {
    let by_kind = match request.guard {
        Some(Guard::Disconnect) => vec![Guard::PhoneState, Guard::Disconnect],
        guard => Vec::from_iter(guard),
    };
    if !request.capability.presses() || request.passing {
        return by_kind;
    }
    let app = request.app.as_str();
    let activity = request.activity.as_str();
    let lexicons: Vec<&Lexicon> = [Lexicon::built_in()].into_iter().chain(added_words).collect();
    let in_safety_center =
        request.settings_page == SettingsPage::Reached && apps::is_safety_center(app, activity);
    let grants_permission = app.ends_with(".permissioncontroller") && !in_safety_center
        || apps::is_vendor_permission_page(app, activity)
        || app == "com.lbe.security.miui"
        || activity.contains("GrantPermissions");
    let sets_lock = ["ChooseLock", "ConfirmLock", "ConfirmDeviceCredential", "DeviceAdminAdd"]
        .iter()
        .any(|name| activity.contains(name));
    let installs = app.ends_with(".packageinstaller") && !grants_permission;
    let presses_toggle = request.pressed.iter().any(|control| control.kind == Kind::Toggle);
    let by_place = [
        (grants_permission, Guard::Permission),
        (installs, Guard::Install),
        (sets_lock || in_safety_center && presses_toggle, Guard::Security),
        (request.locked, Guard::LockScreen),
        (request.borrowed_dialog && !grants_permission && !installs, Guard::SystemDialog),
        (
            request.field.as_ref().is_some_and(|field| field.is_sensitive(&lexicons)),
            Guard::SensitiveField,
        ),
        (
            request.capability == Capability::Text && request.read_elsewhere.is_some(),
            Guard::CrossApp,
        ),
    ];
    let mut guards: Vec<Guard> = request
        .pressed
        .iter()
        .flat_map(|control| control.guards(&request.title, &lexicons))
        .collect();
    for (applies, guard) in by_place {
        if applies {
            guards.push(guard);
        }
    }
    guards.extend(by_kind);
    guards.sort();
    guards.dedup();
    guards
}
