//! `dumpsys`, for every service but the window manager.

use super::Output;
use super::screen::{DISPLAY, FOLDED_DISPLAY};
use super::window_manager::{self, activity_record};
use crate::device::{Device, SECOND_DISPLAY};
use crate::view::Layer;

/// What Launcher3 adds to its activity's dump.
fn launcher_apps(device: &Device) -> Output {
    let labelled = device.apps().into_iter().filter_map(|app| Some((app.label?, app.package)));
    let lines: Vec<String> = labelled
        .map(|(label, package)| {
            format!(
                "       title=\"{label}\" bitmapIcon=android.graphics.Bitmap@4f1 \
                 componentName={package}"
            )
        })
        .collect();
    Output::lines(std::iter::once(format!("    All apps list: size={}", lines.len())).chain(lines))
}

struct Display {
    logical_id: u32,
    physical_id: &'static str,
    state: &'static str,
}

fn displays(device: &Device) -> Output {
    let (width, height) = device.world.size();
    let state = if device.has_fault("screen-off") { "OFF" } else { "ON" };
    let mut displays = vec![Display { logical_id: 0, physical_id: DISPLAY, state }];
    if device.has_fault("two-displays") {
        displays.insert(0, Display { logical_id: 1, physical_id: FOLDED_DISPLAY, state: "OFF" });
    } else if device.has_fault("other-display") {
        displays.push(Display { logical_id: SECOND_DISPLAY, physical_id: FOLDED_DISPLAY, state });
    }
    let physical = displays.iter().map(|Display { physical_id, state, .. }| {
        format!(
            "  DisplayDeviceInfo{{\"Built-in Screen\": uniqueId=\"local:{physical_id}\", \
             {width} x {height}, modeId 1, type INTERNAL, state {state}}}\n    orientation={}",
            device.rotation()
        )
    });
    let logical = displays.iter().map(|Display { logical_id, physical_id, state }| {
        format!(
            "    mBaseDisplayInfo=DisplayInfo{{\"Built-in Screen\", displayId {logical_id}, \
             state {state}, type INTERNAL, uniqueId \"local:{physical_id}\"}}"
        )
    });
    Output::lines(physical.chain(logical))
}

fn package(device: &Device, id: &str) -> Output {
    let Some(app) = device.apps().into_iter().find(|app| app.package == id) else {
        return Output::lines([format!("Unable to find package: {id}")]);
    };
    let system = device.system();
    let (code, name) = system.installed.get(id).cloned().unwrap_or(("34".into(), "14".into()));
    let installer = if app.system || system.installed.contains_key(id) {
        "null"
    } else {
        "com.android.vending"
    };
    let flags = format!(
        "\n    pkgFlags=[ {}HAS_CODE ALLOW_CLEAR_USER_DATA ]",
        if app.system { "SYSTEM " } else { "" }
    );
    let flags = if device.has_fault("no-flags") { "" } else { flags.as_str() };
    let stopped = system.stopped.contains(id);
    let mut requested = String::new();
    let mut runtime = String::new();
    for permission in &app.permissions {
        let granted = system.granted.contains(&format!("{id} {permission}"));
        requested += &format!("\n      {permission}");
        runtime += &format!("\n        {permission}: granted={granted}, flags=[ USER_SET ]");
    }
    Output::lines([
        format!(
            "Packages:\n  Package [{id}] (5c1d2e7):\n    versionCode={code} minSdk=24 \
             targetSdk=34\n    versionName={name}"
        ),
        format!(
            "    installerPackageName={installer}{flags}\n    requested permissions:\n      \
             android.permission.INTERNET{requested}"
        ),
        "    install permissions:\n      android.permission.INTERNET: granted=true".into(),
        format!(
            "    User 0: ceDataInode=4242 installed=true hidden=false suspended=false \
             stopped={stopped} notLaunched=false enabled=0"
        ),
        format!("      runtime permissions:{runtime}"),
    ])
}

pub(super) fn run(device: &Device, words: &[&str]) -> Output {
    let awake = !device.has_fault("screen-off");
    let physical_ids = if device.has_fault("two-displays") {
        vec![FOLDED_DISPLAY, DISPLAY]
    } else {
        vec![DISPLAY]
    };
    match words {
        ["window", rest @ ..] => window_manager::run(device, rest),
        ["activity", name, "--all"]
            if *name == device.profile.launcher && device.profile.launcher_lists_apps =>
        {
            launcher_apps(device)
        }
        ["activity", ..] => Output::lines([format!(
            "      topResumedActivity={}",
            activity_record(device.focused().as_ref())
        )]),
        ["input_method"] => Output::lines([format!(
            "  mInputShown={}",
            device.windows().iter().any(|window| window.layer == Layer::Keyboard)
        )]),
        ["power"] => Output::lines([format!(
            "  mWakefulness={}\n  mHoldingDisplaySuspendBlocker={awake}",
            if awake { "Awake" } else { "Asleep" }
        )]),
        ["battery"] => Output::lines([
            "Current Battery Service state:\n  AC powered: false\n  status: 3\n  level: 86\n  \
             scale: 100\n  voltage: 4100\n  temperature: 280",
        ]),
        ["package", id] => package(device, id),
        ["SurfaceFlinger", "--display-id"] => {
            Output::lines(physical_ids.iter().enumerate().map(|(port, id)| {
                format!(
                    "Display {id} (HWC display {port}): port={port} pnpId=GGL \
                     displayName=\"EMU_display_{port}\""
                )
            }))
        }
        ["display"] => displays(device),
        _ => Output::failed(0, format!("Can't find service: {}", words.first().unwrap_or(&""))),
    }
}
