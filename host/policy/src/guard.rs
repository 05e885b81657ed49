//! What the profiles ask about.

use serde::Serialize;
use thenar_core::Capability;

use crate::words::{self, Phrases, Words};
use crate::{Control, Request};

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
    /// The strict profile's one question per task.
    Task,
}

impl Guard {
    pub const ALL: [Self; 17] = [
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
        Self::Task,
    ];

    /// The capabilities that can set it off.
    pub fn means(self) -> &'static [Capability] {
        use Capability::*;
        match self {
            Self::SensitiveField | Self::CrossApp => &[Text],
            Self::Stop | Self::ClearData | Self::Uninstall => &[Lifecycle],
            Self::Logs => &[Logs],
            Self::Bundle => &[Bundle],
            Self::Record => &[Recording],
            Self::Install => &[Install, Tap, Point, Keys, Text, Swipe],
            Self::Permission => &[Setup, Tap, Point, Keys, Text, Swipe],
            _ => &[Tap, Point, Keys, Text, Swipe],
        }
    }

    /// What a skill would be doing.
    pub fn deed(self) -> &'static str {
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
            Self::Task => "the strict profile asks before a task first acts",
        }
    }

    pub(crate) fn reason(self, request: &Request) -> String {
        match (self, &request.read_elsewhere) {
            (Self::CrossApp, Some(app)) => format!("it types into {} after reading {app}", request.app),
            _ => self.meaning().into(),
        }
    }
}

const BY_WORD: [(Guard, Phrases); 6] = [
    (Guard::Pay, words::PAY),
    (Guard::Send, words::SEND),
    (Guard::Delete, words::DELETE),
    (Guard::Permission, words::PERMISSION),
    (Guard::Security, words::SECURITY),
    (Guard::Install, words::INSTALL),
];

/// Whether this package only ever shows questions on behalf of the app beneath it.
pub fn is_system_dialog(package: &str) -> bool {
    let ends = [".permissioncontroller", ".packageinstaller", ".intentresolver"];
    let vendors = ["com.android.", "com.google.android.", "com.samsung.android.", "com.miui."];
    let own_name = vendors.iter().filter_map(|vendor| package.strip_prefix(vendor));
    ["android", "com.lbe.security.miui"].contains(&package)
        || own_name.into_iter().any(|name| ends.iter().any(|end| &end[1..] == name))
}

fn of_control(control: &Control, request: &Request) -> Vec<Guard> {
    let labels: Vec<Words> = control.labels.iter().take(8).map(|label| Words::new(label)).collect();
    let id = Words::of_id(&control.id);
    let name = labels.first().filter(|name| !name.is_empty()).unwrap_or(&id);
    if name.is(words::DECLINE) {
        return Vec::new();
    }
    let says = |phrases: Phrases| {
        // A sentence that mentions paying is no pay button, but one that starts with the verb may be.
        (if name.is_short() { name.has(phrases) } else { name.starts_with(phrases) })
            || labels.iter().skip(1).any(|label| label.is_short() && label.starts_with(phrases))
    };
    let confirms = name.is_short() && name.starts_with(words::CONFIRM) || control.id == "button1";
    let question: Vec<Words> = control.question.iter().filter(|_| confirms).map(|line| Words::new(line)).collect();
    let asked = |phrases: Phrases| question.iter().any(|line| line.has(phrases));
    let mut guards: Vec<Guard> =
        BY_WORD.iter().filter(|(_, phrases)| says(phrases) || asked(phrases)).map(|(guard, _)| *guard).collect();
    if asked(words::PAYMENT) {
        guards.push(Guard::Pay);
    }
    // What a switch changes is told by its page.
    let page = Words::new(&request.title);
    if (control.toggle || confirms) && page.has(words::SECURITY_PAGE) {
        guards.push(Guard::Security);
    }
    if control.toggle && page.has(words::PERMISSION_PAGE) {
        guards.push(Guard::Permission);
    }
    guards
}

fn is_sensitive(field: &Control) -> bool {
    field.password
        || field
            .labels
            .iter()
            .map(|label| Words::new(label))
            .chain([Words::of_id(&field.id)])
            .any(|words| words.has(words::SENSITIVE))
}

/// The guards that this request sets off, in a fixed order.
pub(crate) fn tripped(request: &Request) -> Vec<Guard> {
    if !request.capability.presses() || request.passing {
        return request.guard.into_iter().collect();
    }
    let (app, activity) = (request.app.as_str(), request.activity.as_str());
    let grants = app.ends_with(".permissioncontroller")
        || app == "com.lbe.security.miui"
        || activity.contains("GrantPermissions");
    let sets_lock = ["ChooseLock", "ConfirmLock", "ConfirmDeviceCredential", "DeviceAdminAdd"]
        .iter()
        .any(|name| activity.contains(name));
    let installs = app.ends_with(".packageinstaller") && !grants;
    let by_place = [
        (grants, Guard::Permission),
        (installs, Guard::Install),
        (sets_lock, Guard::Security),
        (request.locked, Guard::LockScreen),
        (request.borrowed_dialog && !grants && !installs, Guard::SystemDialog),
        (request.field.as_ref().is_some_and(is_sensitive), Guard::SensitiveField),
        (request.capability == Capability::Text && request.read_elsewhere.is_some(), Guard::CrossApp),
    ];
    let mut guards: Vec<Guard> = request.pressed.iter().flat_map(|control| of_control(control, request)).collect();
    guards.extend(by_place.into_iter().filter_map(|(holds, guard)| holds.then_some(guard)));
    guards.sort();
    guards.dedup();
    guards
}
