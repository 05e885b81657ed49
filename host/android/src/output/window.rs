//! `dumpsys window`, from API 25 on.

use thenar_screen::{Cover, CoverKind, Focus, Rect, Windows};

use super::{after, flag, word};

const NOT_TOUCHABLE: u32 = 0x10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Activity,
    Dialog,
    Cover(CoverKind),
    Toast,
    Other,
}

struct Window<'a> {
    id: &'a str,
    package: &'a str,
    kind: Kind,
    visible: bool,
    is_home: bool,
    task: Option<&'a str>,
    process: Option<u32>,
    frame: Option<Rect>,
    touchable: Vec<Rect>,
}

impl Window<'_> {
    fn is_app(&self) -> bool {
        matches!(self.kind, Kind::Activity | Kind::Dialog)
    }
}

/// Splits `5f2 u0 NAME}…` into the id and the name.
fn id_and_name(text: &str) -> Option<(&str, &str)> {
    let mut words = text.lines().next()?.split('}').next()?.splitn(3, ' ');
    Some((words.next()?, words.nth(1)?))
}

fn focus_of(window: &str, name: &str) -> Focus {
    let component = name.split(' ').next().and_then(|name| name.split_once('/'));
    let (package, class) = component
        .filter(|(package, _)| *package == "android" || thenar_core::apps::is_id(package))
        .unwrap_or_default();
    let activity = if class.starts_with('.') { format!("{package}{class}") } else { class.into() };
    Focus { window: window.into(), package: package.into(), activity }
}

fn record(text: &str) -> Option<Focus> {
    let (id, name) = id_and_name(after(text.lines().next()?, "ActivityRecord{").next()?)?;
    Some(focus_of(id, name))
}

/// Reads `dumpsys activity activities`.
pub fn resumed_activity(text: &str) -> Option<Focus> {
    ["topResumedActivity=", "mResumedActivity:", "ResumedActivity:"]
        .iter()
        .find_map(|key| after(text, key).find_map(record))
}

fn touchable(entry: &str, frame: Rect) -> Vec<Rect> {
    let flags = after(entry, "fl=").next().and_then(|rest| rest.lines().next()).unwrap_or_default();
    let bits = u32::from_str_radix(
        flags
            .split([' ', '}'])
            .next()
            .unwrap_or_default()
            .trim_start_matches('#')
            .trim_start_matches("0x"),
        16,
    );
    if flags.contains("NOT_TOUCHABLE") || bits.is_ok_and(|bits| bits & NOT_TOUCHABLE != 0) {
        return Vec::new();
    }
    let inset = |key| {
        let by = word_rect(entry, key).unwrap_or_default();
        vec![Rect::new(
            frame.left + by.left,
            frame.top + by.top,
            frame.right - by.right,
            frame.bottom - by.bottom,
        )]
    };
    let region =
        after(entry, "touchable region=SkRegion(").next().and_then(|rest| rest.lines().next());
    match (word(entry, "mTouchableInsets="), region) {
        (Some("3"), Some(region)) => region.split(')').take(16).filter_map(Rect::parse).collect(),
        (Some("2"), _) => inset("mGivenVisibleInsets="),
        _ => inset("mGivenContentInsets="),
    }
}

fn word_rect(text: &str, key: &str) -> Option<Rect> {
    Rect::parse(after(text, key).next()?.split_whitespace().next()?)
}

fn window(entry: &str) -> Option<Window<'_>> {
    let (id, name) = id_and_name(after(entry, "Window{").next()?)?;
    let kind = match word(entry, "ty=").unwrap_or_default() {
        "INPUT_METHOD" | "2011" => Kind::Cover(CoverKind::Keyboard),
        "STATUS_BAR" | "NAVIGATION_BAR" | "2000" | "2019" => Kind::Cover(CoverKind::SystemBar),
        _ if name == "Taskbar" => Kind::Cover(CoverKind::SystemBar),
        "APPLICATION_OVERLAY"
        | "SYSTEM_ALERT"
        | "PHONE"
        | "NOTIFICATION_SHADE"
        | "ACCESSIBILITY_OVERLAY"
        | "2038"
        | "2003"
        | "2002"
        | "2040"
        | "2032"
            if name != "ShellDropTarget" =>
        {
            Kind::Cover(CoverKind::Overlay)
        }
        "BASE_APPLICATION" | "1" => Kind::Activity,
        "APPLICATION" | "APPLICATION_ATTACHED_DIALOG" | "2" | "1003" => Kind::Dialog,
        "APPLICATION_PANEL"
        | "APPLICATION_SUB_PANEL"
        | "APPLICATION_ABOVE_SUB_PANEL"
        | "1000"
        | "1002"
        | "1005" => Kind::Cover(CoverKind::Popup),
        "TOAST" | "2005" => Kind::Toast,
        _ => Kind::Other,
    };
    let drawn = flag(entry, "mHasSurface=") == Some(true)
        && flag(entry, "isReadyForDisplay()=") != Some(false);
    let frame = word_rect(entry, "mFrame=").or_else(|| word_rect(entry, "frame="));
    Some(Window {
        id,
        package: word(entry, "package=").filter(|package| *package != "null").unwrap_or_default(),
        kind,
        visible: flag(entry, "isVisible=").unwrap_or(drawn),
        is_home: word(entry, "mActivityType=") == Some("home"),
        task: after(entry, "ActivityRecord{")
            .next()
            .and_then(|rest| rest.split([' ', '}']).nth(3))
            .filter(|task| task.starts_with('t')),
        process: after(entry, "mSession=Session{")
            .next()
            .and_then(|session| session.split([' ', ':']).nth(1)?.parse().ok()),
        frame,
        touchable: frame.map(|frame| touchable(entry, frame)).unwrap_or_default(),
    })
}

/// The windows of one display, the topmost first.
fn list<'a>(text: &'a str, display: &str) -> Vec<Window<'a>> {
    let entries = text.split("\n  Window #").skip(1).map(|entry| {
        // Indentation does not mark an entry's end: Android 12L prints some of its lines further
        // left.
        let own = entry.split_inclusive('\n').take_while(|line| !line.trim().is_empty());
        &entry[..own.map(str::len).sum()]
    });
    entries
        .filter(|entry| word(entry, "mDisplayId=").is_none_or(|own| own == display))
        .filter_map(window)
        .collect()
}

fn is_locked(text: &str) -> Option<bool> {
    let restricted = flag(text, "mIsShowing=")
        .map(|showing| showing && flag(text, "mInputRestricted=") == Some(true));
    [flag(text, "mShowingLockscreen="), flag(text, "mDreamingLockscreen="), restricted]
        .into_iter()
        .flatten()
        .reduce(|a, b| a || b)
}

/// The text without its first section, which describes the phone as it was when an app last hung.
fn without_last_anr(text: &str) -> &str {
    let Some((_, rest)) = text.split_once("WINDOW MANAGER LAST ANR") else { return text };
    rest.find("\nWINDOW MANAGER POLICY")
        .or_else(|| rest.find("\nWINDOW MANAGER"))
        .map_or("", |at| &rest[at..])
}

/// What the text says of one display. Displays come in the order of their stacking, whatever their
/// ids.
fn about_display<'a>(text: &'a str, display: &str) -> &'a str {
    let is_it = |part: &&str| part.split_whitespace().next() == Some(display);
    text.split("Display: mDisplayId=").skip(1).find(is_it).unwrap_or(text)
}

fn locked_rotation(display: &str) -> Option<u8> {
    word(display, "mUserRotationMode=").filter(|mode| mode.ends_with("LOCKED"))?;
    let degrees: u32 = word(display, "mUserRotation=ROTATION_")?.parse().ok()?;
    u8::try_from(degrees / 90).ok()
}

/// Reads plain `dumpsys window`, and its `section` called windows.
pub fn windows(whole: &str, section: &str) -> Windows {
    let whole = without_last_anr(whole);
    let display_id = word(section, "mTopFocusedDisplayId=")
        .filter(|id| id.parse::<u32>().is_ok())
        .unwrap_or("0");
    let list = list(section, display_id);
    let text = about_display(whole, display_id);
    // Up to Android 9 these are printed once, outside the part about the display.
    let values_of = |key| after(text, key).chain(after(whole, key));
    let flag_of = |key| flag(text, key).or_else(|| flag(whole, key));
    let app = values_of("mFocusedApp=").find_map(record);
    let focus = values_of("mCurrentFocus=Window{").find_map(id_and_name).map(|(id, name)| {
        let mut focus = focus_of(id, name);
        // A popup's name says nothing of its app.
        if focus.package.is_empty()
            && let Some(own) = list.iter().find(|window| window.id == id)
        {
            focus.package = own.package.into();
            focus.activity = app
                .iter()
                .filter(|app| app.package == own.package)
                .map(|app| app.activity.as_str())
                .collect();
        }
        focus
    });
    let shown: Vec<&Window<'_>> = list.iter().filter(|window| window.visible).collect();
    let focused =
        focus.as_ref().and_then(|focus| shown.iter().position(|window| window.id == focus.window));
    let front =
        focused.or_else(|| shown.iter().position(|window| window.is_app())).unwrap_or(shown.len());
    let covers = shown[..front].iter().flat_map(|window| {
        let kind = match window.kind {
            Kind::Cover(kind) => Some(kind),
            Kind::Activity | Kind::Dialog => Some(CoverKind::Overlay),
            Kind::Toast | Kind::Other => None,
        };
        let areas = window.touchable.iter().filter(|area| !area.is_empty());
        areas.filter_map(move |area| {
            Some(Cover { kind: kind?, package: window.package.into(), bounds: *area })
        })
    });
    // A window that fills the display and takes no touch is a colour filter or a frame.
    let front_area =
        shown.get(front).and_then(|window| window.frame).map_or(i64::MAX, |frame| frame.area());
    let toasts = shown[..front].iter().filter_map(|window| {
        let floats = window.kind == Kind::Cover(CoverKind::Overlay) && window.touchable.is_empty();
        let bounds = window.frame.filter(|frame| {
            window.kind == Kind::Toast || floats && frame.area() < front_area / 2
        })?;
        Some(Cover { kind: CoverKind::Overlay, package: window.package.into(), bounds })
    });
    let own = shown.get(front).map(|window| window.package);
    let beneath =
        shown.iter().skip(front).find(|window| window.is_app() && Some(window.package) != own);
    let focused = focused.map(|place| shown[place]);
    let frame = focused.and_then(|window| window.frame).filter(|frame| !frame.is_empty());
    // An activity that is styled as a dialog is smaller than the one that shows beneath it.
    let lies_beneath = |window: &&Window<'_>| {
        window.is_app()
            && window
                .frame
                .zip(frame)
                .is_some_and(|(page, own)| page != own && page.intersect(own) == own)
    };
    let page = shown.iter().skip(front + 1).copied().find(lies_beneath);
    let is_dialog = page.is_some()
        || focused.is_some_and(|window| window.kind == Kind::Cover(CoverKind::Popup));
    let task = focused.and_then(|window| window.task);
    let further_back =
        list.iter().skip_while(|window| focused.is_none_or(|own| own.id != window.id)).skip(1);
    let earlier_in_task = further_back
        .filter(|window| task.is_some() && window.task == task)
        .filter(|window| focused.is_some_and(|own| own.package != window.package));
    let system = shown.iter().filter_map(|window| match window.kind {
        Kind::Cover(kind @ (CoverKind::SystemBar | CoverKind::Keyboard)) => {
            Some(Cover { kind, package: window.package.into(), bounds: window.frame? })
        }
        _ => None,
    });
    let is_keyboard = |window: &&Window<'_>| window.kind == Kind::Cover(CoverKind::Keyboard);
    let size = word(text, "cur=").and_then(|size| Rect::parse(&format!("0,0,{size}")));
    let bars = list
        .iter()
        .filter(|window| window.kind == Kind::Cover(CoverKind::SystemBar))
        .filter_map(|window| window.frame);
    let bounds = after(section, "mBounds=Rect(")
        .filter_map(|rest| Rect::parse(&rest.split(')').next()?.replace(" - ", ",")))
        .next();
    Windows {
        frame,
        process: focused.and_then(|window| window.process),
        is_dialog,
        page: page.and_then(|window| window.frame),
        is_home: focused.is_some_and(|window| window.is_home),
        earlier_in_task: earlier_in_task.map(|window| window.package.into()).collect(),
        covers: covers.collect(),
        system: system.collect(),
        toasts: toasts.collect(),
        beneath: beneath.map(|window| window.package.into()),
        keyboard: if list.is_empty() { None } else { Some(shown.iter().any(is_keyboard)) },
        locked: is_locked(whole),
        awake: flag_of("mAwake=").or_else(|| flag_of("mScreenOnFully=")),
        rotation: after(text, "DisplayFrames ")
            .filter_map(|rest| word(rest, "r="))
            .chain(values_of("mRotation="))
            .chain(after(section, "mRotation="))
            .find_map(|rest| rest.get(..1)?.parse().ok()),
        locked_rotation: locked_rotation(text),
        display_id: display_id.parse().unwrap_or_default(),
        display: size.or(bounds).filter(|area| !area.is_empty()).or_else(|| {
            bars.reduce(|a, b| Rect::new(0, 0, a.right.max(b.right), a.bottom.max(b.bottom)))
                .filter(|area| area.height() * 4 > area.width())
        }),
        focus,
    }
}
