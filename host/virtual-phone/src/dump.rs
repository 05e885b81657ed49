//! Which windows and views each dumper reports.

use crate::device::{Device, STATUS_BAR, UNUSED_DISPLAY_SIZE, system_window};
use crate::view::{self, Dumper, Format, Layer, View, Window};
use crate::world::{Event, LaunchMode};

/// That of a row with a summary.
const ROW_HEIGHT: i32 = 210;

impl Device {
    /// A window of the launcher's that is not the one in use.
    pub fn idle_launcher(&self, (width, height): (i32, i32)) -> Window {
        let icon = View::label("Calendar", "", [40, 400, 290, 680]).pressable(0);
        let root = View::new("FrameLayout", [0, 0, width, height]).with([icon]);
        system_window(0xa5, Layer::Activity, self.profile.launcher, root)
    }

    pub fn dumped_windows(&self, dumper: Dumper) -> Vec<Window> {
        if self.has_fault("wrong-dump") {
            return vec![self.idle_launcher(self.world.size())];
        }
        // Android reports no window beneath a modal one.
        let mut windows = self.windows();
        let topmost_modal = windows.iter().rposition(Window::takes_focus).unwrap_or_default();
        let mut windows = windows.split_off(topmost_modal);
        match dumper {
            Dumper::Stock => return windows.into_iter().take(1).collect(),
            Dumper::Helper => return windows,
            Dumper::Resident => {}
        }
        // While windows are tracked, a view that another window covers is not visible to the user.
        for above in 1..windows.len() {
            let cover = windows[above].root.area;
            for window in &mut windows[..above] {
                window.root.remove_covered(cover);
            }
        }
        for keyboard in windows.iter_mut().filter(|window| window.layer == Layer::Keyboard) {
            keyboard.root.area[1] = STATUS_BAR;
        }
        windows.sort_by_key(|window| window.id.wrapping_mul(0x9e37_79b9));
        windows
    }

    /// Empties the web views in these windows, if that fault is on.
    pub fn blank_web_views(&mut self, roots: Vec<&mut View>) {
        let is_web = |view: &View| view.class.ends_with("WebView");
        let has_web_view = roots.iter().any(|root| root.all().into_iter().any(is_web));
        if !has_web_view || !self.take_fault("blank-web-view") {
            return;
        }
        for root in roots {
            root.visit(&mut |view| {
                if is_web(view) {
                    view.children.clear();
                }
            });
        }
    }

    /// Brings the shop to the front, if this fault is on.
    pub fn steal_focus_on(&mut self, fault: &str) {
        if self.take_fault(fault) {
            let package = "com.example.shop".into();
            self.world.handle(Event::Launch { package, mode: LaunchMode::Resume });
        }
    }

    /// Logs a dump, and lets the faults happen that wait for one.
    pub fn after_dump(&mut self) {
        self.append_to_log("dump".into());
        self.steal_focus_on("steal-focus");
        if self.take_fault("shift-after-dump") {
            let (width, height) = self.world.size();
            let (x, y) = (width / 2, height / 2);
            self.world.handle(Event::Drag { from: (x, y), to: (x, y - ROW_HEIGHT) });
        }
    }

    /// The same for a screenshot.
    pub fn after_screenshot(&mut self) {
        self.append_to_log("screenshot".into());
        if self.take_fault("redraw-after-screenshot") {
            self.world.handle(Event::Link("arcade://worlds".into()));
        }
    }

    pub fn dump(&mut self, dumper: Dumper) -> Vec<u8> {
        self.world.before_dump();
        if let Some(recorded) = self.world.recorded_dump()
            && !self.is_locked()
        {
            let recorded = recorded.into();
            self.after_dump();
            return recorded;
        }
        let mut windows = self.dumped_windows(dumper);
        self.blank_web_views(windows.iter_mut().map(|window| &mut window.root).collect());
        let format =
            Format { dumper, api_level: self.profile.api_level, display: self.display_id() };
        let mut windows: Vec<(Window, Format)> =
            windows.into_iter().map(|window| (window, format)).collect();
        if dumper == Dumper::Resident && format.display != 0 {
            windows
                .push((self.idle_launcher(UNUSED_DISPLAY_SIZE), Format { display: 0, ..format }));
        }
        let xml = view::hierarchy(&windows, self.rotation());
        self.after_dump();
        xml.into_bytes()
    }
}
