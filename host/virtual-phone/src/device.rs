//! The system around the apps: bars, lock screen, files and connections.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::accessibility::Toast;
use crate::system::System;
use crate::view::{Layer, View, Window, area_contains};
use crate::world::{Event, KEY_POWER, KEY_WAKE_UP, Press, World};
use crate::{Latency, Profile};

pub(crate) const STATUS_BAR: i32 = 110;
pub(crate) const NAVIGATION_BAR: i32 = 64;
pub(crate) const SECOND_DISPLAY: u32 = 2;
pub(crate) const UNUSED_DISPLAY_SIZE: (i32, i32) = (3120, 2600);
pub(crate) const SYSTEM_UI: &str = "com.android.systemui";
const LOG_LINES: usize = 20_000;
const PASSWORD_LETTER_SHOWS: Duration = Duration::from_millis(1_500);
/// How far a flung list moves, in tenths of the stroke.
const FLING: i32 = 19;

pub(crate) struct Device {
    pub world: Box<dyn World>,
    pub profile: Profile,
    pub boot_id: String,
    pub serial: String,
    pub faults: BTreeSet<&'static str>,
    pub latency: Latency,
    pub files: BTreeMap<String, Vec<u8>>,
    /// The system's state is kept here if the world cannot store it.
    pub own_system: System,
    pub shade_is_open: bool,
    /// Commands, requests and input, the oldest first.
    pub log: VecDeque<String>,
    /// Lines for logcat about what adb asked for. They do not outlast this process.
    pub request_log: VecDeque<String>,
    /// The last letter that a key typed, and when.
    pub last_letter: Option<(char, Instant)>,
    /// How often text has been put into a field.
    pub text_changes: u64,
    /// When input last arrived.
    pub last_input: SystemTime,
    /// Cancelled to end the resident server.
    pub resident: Option<CancellationToken>,
    /// The resident server's port closes on `/stop`, while its process lives on.
    pub resident_listens: bool,
    /// The name on which scrcpy's server waits for its one client.
    pub sound_socket: Option<String>,
    pub last_resident_dump: Option<String>,
    /// Cancelled to end thenar's helper.
    pub helper: Option<CancellationToken>,
    /// The latest few, the oldest first.
    pub toasts: VecDeque<Toast>,
    /// How often a client has opened a service or made a request of the helper.
    pub trips: u64,
    /// Cancelled to drop every connection.
    pub connection: CancellationToken,
    pub booted: Instant,
    moving_until: Instant,
}

pub(crate) fn system_window(id: u32, layer: Layer, package: &str, root: View) -> Window {
    Window { id, layer, package: package.into(), activity: String::new(), root }
}

/// What a touch lands on.
#[derive(Default)]
struct TouchTarget {
    /// What the log calls it.
    name: String,
    /// A window above the app, such as an overlay or a bar, keeps the touch from the app.
    is_intercepted: bool,
}

fn touch_target(windows: &[Window], x: i32, y: i32) -> TouchTarget {
    let topmost = windows.iter().rfind(|window| area_contains(window.root.area, x, y));
    let receiver = match topmost {
        Some(window) if window.layer == Layer::Popup => Some(window),
        Some(window) if !window.takes_focus() => {
            return TouchTarget { name: window.package.clone(), is_intercepted: true };
        }
        Some(_) | None => windows.iter().rfind(|window| window.takes_focus()),
    };
    let touched = receiver.and_then(|window| window.root.touched(x, y));
    TouchTarget { name: touched.and_then(first_label).unwrap_or_default(), is_intercepted: false }
}

/// The first text or description in the view or inside it.
fn first_label(view: &View) -> Option<String> {
    let mut labels = view.all().into_iter().flat_map(|view| [&view.text, &view.description]);
    labels.find(|label| !label.is_empty()).cloned()
}

fn new_boot_id() -> String {
    let id = format!("{:032x}", rand::random::<u128>());
    [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]].join("-")
}

impl Device {
    pub fn new(world: Box<dyn World>, profile: Profile) -> Self {
        Self {
            world,
            profile,
            boot_id: new_boot_id(),
            serial: format!("{:016X}", rand::random::<u64>()),
            faults: BTreeSet::new(),
            latency: Latency::default(),
            files: BTreeMap::new(),
            sound_socket: None,
            own_system: System::default(),
            shade_is_open: false,
            log: VecDeque::new(),
            request_log: VecDeque::new(),
            last_letter: None,
            text_changes: 0,
            resident_listens: false,
            last_input: SystemTime::UNIX_EPOCH,
            resident: None,
            last_resident_dump: None,
            helper: None,
            toasts: VecDeque::new(),
            trips: 0,
            connection: CancellationToken::new(),
            booted: Instant::now(),
            moving_until: Instant::now(),
        }
    }

    pub fn has_fault(&self, fault: &str) -> bool {
        self.faults.contains(fault)
    }

    /// Switches off a fault that happens only once, and returns whether it was on.
    pub fn take_fault(&mut self, fault: &str) -> bool {
        self.faults.remove(fault)
    }

    pub fn append_to_log(&mut self, line: String) {
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(line);
    }

    pub fn resident_runs(&self) -> bool {
        self.resident.as_ref().is_some_and(|server| !server.is_cancelled())
    }

    pub fn helper_runs(&self) -> bool {
        self.helper.as_ref().is_some_and(|helper| !helper.is_cancelled())
    }

    /// Android gives its UiAutomation connection to one client at a time.
    pub fn automation_is_taken(&self) -> bool {
        self.has_fault("clash") || self.resident_runs() || self.helper_runs()
    }

    pub fn drop_connections(&mut self) {
        std::mem::take(&mut self.connection).cancel();
    }

    /// Settings, apps and files stay, as on a phone. Unlike a phone's, so does the screen.
    pub fn reboot(&mut self) {
        self.boot_id = new_boot_id();
        self.booted = Instant::now();
        if let Some(server) = self.resident.take() {
            server.cancel();
        }
        self.resident_listens = false;
        self.drop_connections();
    }

    /// Gives it the boot id and the serial number that this text stands for in every process.
    pub fn identify_by(&mut self, twelve_hex_digits: &str) {
        self.boot_id = format!("00000000-0000-4000-8000-{twelve_hex_digits}");
        self.serial = twelve_hex_digits.to_uppercase();
    }

    pub fn rotation(&self) -> u8 {
        let (width, height) = self.world.size();
        u8::from(width > height && self.world.has_bars())
    }

    /// The rotation that the user has chosen. An app can force another.
    pub fn user_rotation(&self) -> u32 {
        self.world.value("rotation").and_then(|turns| turns.parse().ok()).unwrap_or_default()
    }

    pub fn rotation_is_locked(&self) -> bool {
        self.system()
            .settings
            .get("system accelerometer_rotation")
            .is_none_or(|automatic| automatic != "1")
    }

    pub fn is_locked(&self) -> bool {
        ["locked", "pin", "screen-off"].iter().any(|fault| self.has_fault(fault))
    }

    /// The display that the apps are on.
    pub fn display_id(&self) -> u32 {
        if self.has_fault("other-display") { SECOND_DISPLAY } else { 0 }
    }

    fn show_last_letter(&self, view: &mut View) {
        if let Some((letter, typed)) = self.last_letter
            && typed.elapsed() < PASSWORD_LETTER_SHOWS
            && view.password
            && view.focused
            && view.text.ends_with('•')
        {
            view.text.pop();
            view.text.push(letter);
        }
    }

    /// How much longer the screen moves.
    pub fn moving_for(&self) -> Duration {
        self.moving_until.saturating_duration_since(Instant::now())
    }

    /// From the lowest to the topmost.
    pub fn windows(&self) -> Vec<Window> {
        let (width, height) = self.world.size();
        let mut windows = self.world.windows();
        if let Some(front) = windows.iter_mut().rfind(|window| window.takes_focus()) {
            let drift = if self.has_fault("animation") {
                self.booted.elapsed().as_millis() / 5 % 97
            } else {
                0
            };
            let shift = (self.moving_for().as_millis() + drift) as i32;
            if shift > 0 {
                for child in &mut front.root.children {
                    child.visit(&mut |view| {
                        view.area[0] += shift;
                        view.area[2] += shift;
                    });
                }
            }
            front.root.visit(&mut |view| self.show_last_letter(view));
        }
        let label =
            |text: &str, id: &str, area| View::label(text, &format!("{SYSTEM_UI}:id/{id}"), area);
        if self.is_locked() {
            let hint = label(
                "Swipe up to open",
                "keyguard_indication_text",
                [240, height - 400, width - 240, height - 320],
            );
            let emergency = View {
                class: "android.widget.Button".into(),
                ..label(
                    "Emergency",
                    "emergency_call_button",
                    [340, height - 280, width - 340, height - 150],
                )
            };
            let root = View::new("FrameLayout", [0, 0, width, height])
                .with([hint, emergency.pressable(0)]);
            windows = vec![system_window(0xa1, Layer::Keyguard, SYSTEM_UI, root)];
        } else if self.shade_is_open {
            windows.push(self.shade());
        }
        if self.has_fault("overlay") {
            let text = View::label(
                "Bank: your code is 482913",
                "com.example.chat:id/message",
                [60, 330, width - 60, 420],
            );
            let root = View::new("FrameLayout", [0, 290, width, 500]).pressable(0).with([text]);
            windows.push(system_window(0xa2, Layer::Overlay, "com.example.chat", root));
        }
        if self.world.has_bars() {
            let minutes = 9 * 60 + 30 + self.booted.elapsed().as_secs() / 60;
            let clock = label(
                &format!("{}:{:02}", minutes / 60 % 24, minutes % 60),
                "clock",
                [50, 25, 200, 85],
            );
            let battery = label("86%", "battery", [width - 160, 25, width - 40, 85]);
            let status = View::new("FrameLayout", [0, 0, width, STATUS_BAR]).with([clock, battery]);
            windows.push(system_window(0xa3, Layer::StatusBar, SYSTEM_UI, status));
            windows.push(system_window(
                0xa4,
                Layer::NavigationBar,
                if self.profile.has_taskbar { self.profile.launcher } else { SYSTEM_UI },
                View::new("FrameLayout", [0, height - NAVIGATION_BAR, width, height]),
            ));
        }
        windows
    }

    pub fn focused(&self) -> Option<Window> {
        self.windows().into_iter().rfind(Window::takes_focus)
    }

    /// Gives an event to the window that Android would give it to.
    pub fn deliver(&mut self, mut event: Event) {
        self.last_letter = None;
        if self.has_fault("fling")
            && let Event::Drag { from, to } = &mut event
        {
            to.1 = from.1 + (to.1 - from.1) * FLING / 10;
        }
        let before = self.windows();
        let is_input = !matches!(event, Event::Launch { .. } | Event::Stop(_) | Event::Link(_));
        let target = match &event {
            Event::Touch { x, y, .. }
            | Event::Drag { from: (x, y), .. }
            | Event::Carry { from: (x, y), .. } => touch_target(&before, *x, *y),
            _ => TouchTarget::default(),
        };
        self.append_to_log(match &event {
            Event::Touch { press: Press::Tap, .. } => format!("event tap {}", target.name),
            Event::Touch { press: Press::Long, .. } => format!("event long-press {}", target.name),
            Event::Drag { .. } => "event swipe".into(),
            Event::Carry { .. } => format!("event drag {}", target.name),
            Event::Pinch { .. } => "event touch with 2 fingers".into(),
            Event::SetProgress { percent, .. } => format!("event set slider {percent}"),
            Event::Fingers(count) => format!("event touch with {count} fingers"),
            Event::Key(code) => format!("event key {code}"),
            Event::Keys(text) | Event::Text(text) => format!("event text {text}"),
            Event::Clear => "event clear".into(),
            Event::Launch { package, .. } => format!("event launch {package}"),
            Event::Link(url) => format!("event link {url}"),
            Event::Stop(package) => format!("event stop {package}"),
        });
        if is_input && self.is_locked() {
            match event {
                Event::Key(KEY_POWER | KEY_WAKE_UP) => {
                    self.take_fault("screen-off");
                }
                Event::Drag { from, to } if to.1 < from.1 && !self.has_fault("screen-off") => {
                    self.take_fault("locked");
                }
                _ => {}
            }
        } else if is_input && self.shade_is_open {
            self.handle_in_shade(&event);
        } else if !(target.is_intercepted || is_input && self.has_fault("dead-touch")) {
            self.shade_is_open = false;
            self.text_changes += u64::from(matches!(event, Event::Text(_) | Event::Keys(_)));
            self.world.handle(event);
            self.log_incidents();
            self.show_toasts();
            let focused_before = before.iter().rfind(|window| window.takes_focus());
            self.start_transition(focused_before.map(|window| window.id));
        }
    }

    /// Sets the front window moving if it is no longer the one with this id.
    pub fn start_transition(&mut self, before: Option<u32>) {
        let delay = if self.has_fault("slow-settle") {
            Duration::from_millis(400)
        } else {
            self.latency.transition
        };
        if !delay.is_zero() && self.focused().map(|window| window.id) != before {
            self.moving_until = Instant::now() + delay;
        }
    }
}
