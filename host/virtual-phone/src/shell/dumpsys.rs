//! `dumpsys`, in the shapes of Android 14.

use super::Output;
use super::screen::{DISPLAY, FOLDED_DISPLAY};
use crate::device::Device;
use crate::view::{Layer, Window};

fn name(window: &Window) -> String {
    match window.layer {
        Layer::Keyboard => "InputMethod".into(),
        Layer::StatusBar => "StatusBar".into(),
        Layer::NavigationBar => "NavigationBar0".into(),
        Layer::Keyguard => "NotificationShade".into(),
        _ if window.activity.is_empty() => window.package.clone(),
        _ => format!("{}/{}", window.package, window.activity),
    }
}

fn handle(window: &Window) -> String {
    format!("Window{{{:x} u0 {}}}", window.id, name(window))
}

fn record(window: Option<&Window>) -> String {
    window.filter(|window| !window.activity.is_empty()).map_or("null".into(), |window| {
        let class = window.activity.strip_prefix(&window.package).unwrap_or(&window.activity);
        format!("ActivityRecord{{{:x} u0 {}/{class} t9}}", window.id ^ 0x55, window.package)
    })
}

fn entry((index, window): (usize, &Window)) -> String {
    let kind = match window.layer {
        Layer::Activity => "BASE_APPLICATION",
        Layer::Dialog => "APPLICATION",
        Layer::Keyboard => "INPUT_METHOD",
        Layer::Overlay => "APPLICATION_OVERLAY",
        Layer::StatusBar => "STATUS_BAR",
        Layer::NavigationBar => "NAVIGATION_BAR",
        Layer::Keyguard => "NOTIFICATION_SHADE",
    };
    let [left, top, right, bottom] = window.root.area;
    let frame = format!("[{left},{top}][{right},{bottom}]");
    [
        format!("  Window #{index} {}:", handle(window)),
        "    mDisplayId=0 rootTaskId=1".into(),
        format!("    mOwnerUid=10169 showForAllUsers=false package={} appop=NONE", if window.package.is_empty() { "null" } else { &window.package }),
        format!("    mAttrs={{(0,0)(fillxfill) sim={{adjust=pan}} ty={kind} fmt=TRANSLUCENT\n      fl=LAYOUT_IN_SCREEN SPLIT_TOUCH HARDWARE_ACCELERATED\n      bhv=DEFAULT}}"),
        "    mGivenContentInsets=[0,0][0,0] mGivenVisibleInsets=[0,0][0,0]".into(),
        "    mHasSurface=true isReadyForDisplay()=true mWindowRemovalAllowed=false".into(),
        format!("    Frames: parent={frame} display={frame} frame={frame} last={frame} insetsChanged=false"),
        "    isVisible=true".into(),
    ]
    .join("\n")
}

fn window_manager(device: &Device, section: Option<&str>) -> Output {
    let (windows, (width, height)) = (device.windows(), device.world.size());
    let (focus, awake) = (windows.iter().rfind(|window| window.takes_focus()), !device.has("screen-off"));
    let locked = device.has("locked") || !awake;
    let policy = format!("    KeyguardStateMonitor\n      mIsShowing={locked}\n      mInputRestricted={locked}");
    let displays = format!(
        "  Display: mDisplayId=0\n    init={width}x{height} 420dpi cur={width}x{height} app={width}x{height}\n  mCurrentFocus={}\n  mFocusedApp={}\n  \
         DisplayPolicy\n    mAwake={awake} mScreenOnEarly={awake} mScreenOnFully={awake}\n    mShowingDream=false mDreamingLockscreen={locked}\n  DisplayRotation\n    mRotation={}",
        focus.map_or("null".into(), handle),
        record(focus),
        device.rotation(),
    );
    let list = windows.iter().rev().enumerate().map(entry).collect::<Vec<_>>().join("\n");
    let sections = [
        ("LAST ANR", "lastanr", "  <no ANR has occurred since boot>".into()),
        ("POLICY STATE", "policy", policy),
        ("DISPLAY CONTENTS", "displays", displays),
        ("WINDOWS", "windows", list),
    ];
    let wanted = sections.iter().filter(|(_, name, _)| section.is_none_or(|section| section == *name));
    Output::lines(wanted.map(|(title, name, text)| format!("WINDOW MANAGER {title} (dumpsys window {name})\n{text}\n")))
}

fn package(device: &Device, id: &str) -> Output {
    let Some(app) = device.apps().into_iter().find(|app| app.package == id) else {
        return Output::lines([format!("Unable to find package: {id}")]);
    };
    let system = device.system();
    let (code, name) = system.installed.get(id).cloned().unwrap_or(("34".into(), "14".into()));
    let installer = if app.system || system.installed.contains_key(id) { "null" } else { "com.android.vending" };
    let flags = format!("\n    pkgFlags=[ {}HAS_CODE ALLOW_CLEAR_USER_DATA ]", if app.system { "SYSTEM " } else { "" });
    let (flags, stopped) = (if device.has("no-flags") { "" } else { &flags }, system.stopped.contains(id));
    let listed = |line: &dyn Fn(&String) -> String| app.permissions.iter().map(line).collect::<String>();
    let requested = listed(&|name| format!("\n      {name}"));
    let runtime = listed(&|name| {
        format!("\n        {name}: granted={}, flags=[ USER_SET ]", system.granted.contains(&format!("{id} {name}")))
    });
    Output::lines([
        format!(
            "Packages:\n  Package [{id}] (5c1d2e7):\n    versionCode={code} minSdk=24 targetSdk=34\n    versionName={name}"
        ),
        format!(
            "    installerPackageName={installer}{flags}\n    requested permissions:\n      android.permission.INTERNET{requested}"
        ),
        "    install permissions:\n      android.permission.INTERNET: granted=true".into(),
        format!(
            "    User 0: ceDataInode=4242 installed=true hidden=false suspended=false stopped={stopped} notLaunched=false enabled=0"
        ),
        format!("      runtime permissions:{runtime}"),
    ])
}

pub(super) fn run(device: &Device, words: &[&str]) -> Output {
    let (awake, (width, height)) = (!device.has("screen-off"), device.world.size());
    let folded = device.has("two-displays").then_some((FOLDED_DISPLAY, "OFF"));
    let displays = folded.into_iter().chain([(DISPLAY, if awake { "ON" } else { "OFF" })]);
    match words {
        ["window", section @ ..] => window_manager(device, section.first().copied()),
        ["activity", ..] => Output::lines([format!("      topResumedActivity={}", record(device.focused().as_ref()))]),
        ["input_method"] => Output::lines([format!("  mInputShown={}", device.windows().iter().any(|window| window.layer == Layer::Keyboard))]),
        ["power"] => Output::lines([format!("  mWakefulness={}\n  mHoldingDisplaySuspendBlocker={awake}", if awake { "Awake" } else { "Asleep" })]),
        ["battery"] => Output::lines(["Current Battery Service state:\n  AC powered: false\n  status: 3\n  level: 86\n  scale: 100\n  voltage: 4100\n  temperature: 280"]),
        ["package", id] => package(device, id),
        ["SurfaceFlinger", "--display-id"] => {
            Output::lines(displays.enumerate().map(|(port, (id, _))| format!("Display {id} (HWC display {port}): port={port} pnpId=GGL displayName=\"EMU_display_{port}\"")))
        }
        ["display"] => Output::lines(displays.map(|(id, state)| {
            let rotation = device.rotation();
            format!("  DisplayDeviceInfo{{\"Built-in Screen\": uniqueId=\"local:{id}\", {width} x {height}, modeId 1, type INTERNAL, state {state}}}\n    orientation={rotation}")
        })),
        _ => Output::failed(0, format!("Can't find service: {}", words.first().unwrap_or(&""))),
    }
}
