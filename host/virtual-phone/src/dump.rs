//! Which windows and views each dumper reports.

use crate::device::{Device, STATUS_BAR, UNUSED_DISPLAY_SIZE, system_window};
use crate::view::{self, Dumper, Format, Layer, View, Window};
use crate::world::{Event, LaunchMode};

impl Device {
    /// A window of the launcher's that is not the one in use.
    fn idle_launcher(&self, (width, height): (i32, i32)) -> Window {
        let icon = View::label("Calendar", "", [40, 400, 290, 680]).pressable(0);
        let root = View::new("FrameLayout", [0, 0, width, height]).with([icon]);
        system_window(0xa5, Layer::Activity, self.profile.launcher, root)
    }

    fn dumped_windows(&self, dumper: Dumper) -> Vec<Window> {
        if self.has_fault("wrong-dump") {
            return vec![self.idle_launcher(self.world.size())];
        }
        // Android reports no window beneath a modal one.
        let mut windows = self.windows();
        let topmost_modal = windows.iter().rposition(Window::takes_focus).unwrap_or_default();
        let mut windows = windows.split_off(topmost_modal);
        if dumper == Dumper::Stock {
            windows.truncate(1);
            return windows;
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

    pub fn dump(&mut self, dumper: Dumper) -> Vec<u8> {
        self.append_to_log("dump".into());
        self.world.before_dump();
        if let Some(recorded) = self.world.recorded_dump()
            && !self.is_locked()
        {
            return recorded.into();
        }
        let mut windows = self.dumped_windows(dumper);
        let is_web = |view: &View| view.class.ends_with("WebView");
        let has_web_view = windows.iter().any(|window| window.root.all().into_iter().any(is_web));
        if has_web_view && self.take_fault("blank-web-view") {
            for window in &mut windows {
                window.root.visit(&mut |view| {
                    if is_web(view) {
                        view.children.clear();
                    }
                });
            }
        }
        let format =
            Format { dumper, api_level: self.profile.api_level, display: self.display_id() };
        let mut windows: Vec<(Window, Format)> =
            windows.into_iter().map(|window| (window, format)).collect();
        if dumper == Dumper::Resident && format.display != 0 {
            windows
                .push((self.idle_launcher(UNUSED_DISPLAY_SIZE), Format { display: 0, ..format }));
        }
        let xml = view::hierarchy(&windows, self.rotation());
        if self.take_fault("steal-focus") {
            self.world.handle(Event::Launch {
                package: "com.example.shop".into(),
                mode: LaunchMode::Resume,
            });
        }
        xml.into_bytes()
    }
}
