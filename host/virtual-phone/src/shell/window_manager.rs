//! `dumpsys window`. Frames, insets and touchable regions are printed only for `-a` and the section
//! `windows`.

use super::Output;
use crate::device::{Device, SECOND_DISPLAY, STATUS_BAR, UNUSED_DISPLAY_SIZE};
use crate::system::pid_of;
use crate::view::{Area, Layer, Window};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Short,
    Full,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Visibility {
    Shown,
    Stopped,
}

fn title(device: &Device, window: &Window) -> String {
    match window.layer {
        Layer::Keyboard => "InputMethod".into(),
        Layer::StatusBar => "StatusBar".into(),
        Layer::NavigationBar if device.profile.has_taskbar => "Taskbar".into(),
        Layer::NavigationBar => "NavigationBar0".into(),
        Layer::Keyguard => "NotificationShade".into(),
        Layer::Popup => format!("PopupWindow:{:x}", window.id),
        Layer::Activity | Layer::Dialog | Layer::Overlay => {
            if window.activity.is_empty() {
                window.package.clone()
            } else {
                format!("{}/{}", window.package, window.activity)
            }
        }
    }
}

fn window_reference(device: &Device, window: &Window) -> String {
    format!("Window{{{:x} u0 {}}}", window.id, title(device, window))
}

pub(super) fn activity_record(window: Option<&Window>) -> String {
    let Some(window) = window else { return "null".into() };
    if window.activity.is_empty() {
        return "null".into();
    }
    let class = window.activity.strip_prefix(&window.package).unwrap_or(&window.activity);
    format!("ActivityRecord{{{:x} u0 {}/{class} t9}}", window.id ^ 0x55, window.package)
}

/// Android 10 wraps an activity's record in its token.
fn activity_token(device: &Device, window: Option<&Window>) -> String {
    let record = activity_record(window);
    if record == "null" || device.profile.api_level > 29 {
        return record;
    }
    format!("AppWindowToken{{5cd8eb9 token=Token{{a45c880 {record}}}}}")
}

fn format_area([left, top, right, bottom]: Area) -> String {
    format!("[{left},{top}][{right},{bottom}]")
}

/// The lines that only a full entry has.
fn geometry(device: &Device, window: &Window) -> Vec<String> {
    let api_level = device.profile.api_level;
    let [left, top, right, bottom] = window.root.area;
    let mut lines = Vec::new();
    if !window.activity.is_empty() {
        let key = if api_level > 29 { "mActivityRecord" } else { "mAppToken" };
        lines.push(format!("{key}={}", activity_token(device, Some(window))));
    }
    // A keyboard's window reaches up to the status bar, and takes touches only where its keys are.
    let frame = if window.layer == Layer::Keyboard {
        lines.push(format!(
            "mGivenContentInsets=[0,{0}][0,0] mGivenVisibleInsets=[0,{0}][0,0]",
            top - STATUS_BAR
        ));
        lines.push("mTouchableInsets=3 mGivenInsetsPending=false".into());
        lines.push(format!("touchable region=SkRegion(({left},{top},{right},{bottom}))"));
        format_area([left, STATUS_BAR, right, bottom])
    } else {
        lines.push("mGivenContentInsets=[0,0][0,0] mGivenVisibleInsets=[0,0][0,0]".into());
        format_area(window.root.area)
    };
    lines.push(if api_level > 32 {
        format!(
            "Frames: parent={frame} display={frame} frame={frame} last={frame} insetsChanged=false"
        )
    } else {
        format!("mFrame={frame} last={frame}")
    });
    lines
}

fn window_entry(
    device: &Device,
    index: usize,
    window: &Window,
    visibility: Visibility,
    detail: Detail,
) -> String {
    let visible = visibility == Visibility::Shown;
    let (kind, flags) = match window.layer {
        Layer::Activity => ("BASE_APPLICATION", "LAYOUT_IN_SCREEN"),
        Layer::Dialog => ("APPLICATION", "DIM_BEHIND"),
        Layer::Popup => {
            ("APPLICATION_SUB_PANEL", "NOT_FOCUSABLE ALT_FOCUSABLE_IM WATCH_OUTSIDE_TOUCH")
        }
        Layer::Keyboard => ("INPUT_METHOD", "NOT_FOCUSABLE LAYOUT_IN_SCREEN"),
        Layer::Overlay => ("APPLICATION_OVERLAY", "NOT_FOCUSABLE"),
        Layer::StatusBar => ("STATUS_BAR", "NOT_FOCUSABLE"),
        Layer::NavigationBar => ("NAVIGATION_BAR", "NOT_FOCUSABLE NOT_TOUCH_MODAL"),
        Layer::Keyguard => ("NOTIFICATION_SHADE", "LAYOUT_IN_SCREEN"),
    };
    let package = if window.package.is_empty() { "null" } else { &window.package };
    let mut lines = vec![
        format!("  Window #{index} {}:", window_reference(device, window)),
        format!(
            "mDisplayId={} rootTaskId=1 mSession=Session{{825fd6e {}:u0a10169}}",
            device.display_id(),
            pid_of(&window.package)
        ),
        format!("mOwnerUid=10169 showForAllUsers=false package={package} appop=NONE"),
        format!("mAttrs={{(0,0)(fillxfill) sim={{adjust=pan}} ty={kind} fmt=TRANSLUCENT"),
        format!("  fl={flags} SPLIT_TOUCH HARDWARE_ACCELERATED}}"),
    ];
    if window.layer == Layer::Popup
        && let Some(parent) = device.focused()
    {
        lines.push(format!(
            "mParentWindow={} mLayoutAttached=true",
            window_reference(device, &parent)
        ));
    }
    if detail == Detail::Full {
        lines.extend(geometry(device, window));
    }
    lines.push(format!(
        "mHasSurface={visible} isReadyForDisplay()={visible} mWindowRemovalAllowed=false"
    ));
    lines.push(format!("isVisible={visible}"));
    lines.join("\n    ")
}

fn window_list(device: &Device, windows: &[Window], detail: Detail) -> String {
    let mut lines: Vec<String> = Vec::new();
    for window in windows.iter().rev() {
        lines.push(window_entry(device, lines.len(), window, Visibility::Shown, detail));
    }
    for window in device.world.stopped_windows().iter().rev() {
        lines.push(window_entry(device, lines.len(), window, Visibility::Stopped, detail));
    }
    lines.push(format!("\n  mTopFocusedDisplayId={}", device.display_id()));
    if detail == Detail::Full {
        let rotation = if device.display_id() == 0 { device.rotation() } else { 0 };
        lines.push(format!("  mRotation={rotation}"));
    }
    lines.join("\n")
}

fn display(
    device: &Device,
    id: u32,
    (width, height): (i32, i32),
    rotation: u8,
    focus: Option<&Window>,
) -> String {
    let awake = !device.has_fault("screen-off");
    let mode = if device.rotation_is_locked() { "LOCKED" } else { "FREE" };
    let mut lines = vec![
        format!("Display: mDisplayId={id}"),
        format!("  init={width}x{height} 420dpi cur={width}x{height} app={width}x{height}"),
        format!(
            "mCurrentFocus={}",
            focus.map_or("null".into(), |window| window_reference(device, window))
        ),
        format!("mFocusedApp={}", activity_token(device, focus)),
        format!("DisplayFrames w={width} h={height} r={rotation}"),
        "DisplayPolicy".into(),
        format!("  mAwake={awake} mScreenOnEarly={awake} mScreenOnFully={awake}"),
        format!("  mShowingDream=false mDreamingLockscreen={}", device.is_locked()),
        "DisplayRotation".into(),
        format!(
            "  mUserRotationMode=USER_ROTATION_{mode} mUserRotation=ROTATION_{}",
            device.user_rotation() * 90
        ),
    ];
    if device.profile.api_level > 29 {
        lines.push(format!("  mRotation={rotation} mDeferredRotationPauseCount=0"));
    }
    format!("  {}", lines.join("\n  "))
}

/// The display with the focus comes last.
fn displays(device: &Device, windows: &[Window]) -> String {
    let focus = windows.iter().rfind(|window| window.takes_focus());
    let in_use =
        display(device, device.display_id(), device.world.size(), device.rotation(), focus);
    let unused = match device.display_id() {
        0 if device.has_fault("casting") => SECOND_DISPLAY,
        0 => return in_use,
        _ => 0,
    };
    format!("{}\n\n{in_use}", display(device, unused, UNUSED_DISPLAY_SIZE, 0, None))
}

pub(super) fn run(device: &Device, words: &[&str]) -> Output {
    let section = words.iter().find(|word| !word.starts_with('-')).copied();
    let detail = if words.first() == Some(&"-a") || section == Some("windows") {
        Detail::Full
    } else {
        Detail::Short
    };
    let windows = device.windows();
    let locked = device.is_locked();
    let sections = [
        ("LAST ANR", "lastanr", "  <no ANR has occurred since boot>".into()),
        (
            "POLICY STATE",
            "policy",
            format!(
                "    KeyguardStateMonitor\n      mIsShowing={locked}\n      \
                 mInputRestricted={locked}"
            ),
        ),
        ("DISPLAY CONTENTS", "displays", displays(device, &windows)),
        ("WINDOWS", "windows", window_list(device, &windows, detail)),
    ];
    let wanted =
        sections.iter().filter(|(_, name, _)| section.is_none_or(|section| section == *name));
    Output::lines(wanted.map(|(title, name, text)| {
        format!("WINDOW MANAGER {title} (dumpsys window {name})\n{text}\n")
    }))
}

/// The same text, for a client that asks the service itself.
pub(crate) fn dump_window(device: &Device, section: Option<&str>) -> String {
    String::from_utf8_lossy(&run(device, section.as_slice()).out).into_owned()
}
