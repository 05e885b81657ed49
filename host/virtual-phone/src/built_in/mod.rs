//! The built-in phone: a launcher, Settings, notes and a shop.

mod data;
mod layout;
mod state;

use std::path::PathBuf;

use data::{Item, Kind};
use layout::{BACK_ARROW_TAG, BackArrow, Layout};
use state::{FactorySetup, StackEntry, State, UPTIME};
use tokio::time::Instant;

use crate::Profile;
use crate::view::{Layer, View, Window, area_contains};
use crate::world::{
    App, Event, Incident, KEY_BACK, KEY_DELETE, KEY_ENTER, KEY_HOME, LaunchMode, Press, World,
};

const KEY_TAB: u32 = 61;
const KEY_SPACE: u32 = 62;
/// How far apart Android's `GestureDetector` wants the two taps of a double tap.
const DOUBLE_TAP_MS: std::ops::RangeInclusive<u128> = 40..=300;

/// The pages of the task in front, the oldest first.
struct SplitStack {
    stopped: Vec<StackEntry>,
    shown: Vec<StackEntry>,
}

pub(crate) struct BuiltIn {
    state: State,
    /// The file in which the state is kept between processes.
    file: Option<PathBuf>,
    /// The item that was tapped last, and when.
    last_tap: Option<(usize, Instant)>,
}

impl BuiltIn {
    pub fn new(profile: Profile, file: Option<PathBuf>) -> Self {
        let mut state = State::default();
        state.factory_setup = FactorySetup {
            profile,
            packages: data::packages_of(&profile),
            booted: Some(Instant::now()),
        };
        Self { state, file, last_tap: None }
    }

    pub fn add_apps(&mut self, text: &str) -> Result<(), toml::de::Error> {
        let packages = data::packages_in(text)?;
        self.state.factory_setup.packages.extend(packages);
        Ok(())
    }

    fn replace_state(&mut self, mut state: State) {
        state.factory_setup = std::mem::take(&mut self.state.factory_setup);
        self.state = state;
    }

    fn layout(&self, stack_entry: &StackEntry) -> Layout<'_> {
        let (package, page) =
            self.state.page(&stack_entry.page).expect("a stack holds only pages that exist");
        Layout {
            state: &self.state,
            package,
            page,
            items: self.state.items(&package.id, page),
            size: self.size(),
        }
    }

    fn top_page(&self) -> Option<&'static data::Page> {
        let stack = self.state.stack();
        let (_, page) = self.state.page(&stack.last()?.page)?;
        Some(page)
    }

    fn split_stack(&self) -> SplitStack {
        let mut stack = self.state.stack();
        let fills_screen = |stack_entry: &StackEntry| {
            self.state.page(&stack_entry.page).is_some_and(|(_, page)| !page.dialog)
        };
        let shown = stack.split_off(stack.iter().rposition(fills_screen).unwrap_or_default());
        SplitStack { stopped: stack, shown }
    }

    fn window_of(&self, stack_entry: &StackEntry) -> Window {
        let back_arrow =
            if stack_entry.page.ends_with("/home") { BackArrow::Hidden } else { BackArrow::Shown };
        self.layout(stack_entry).window(stack_entry, back_arrow)
    }

    fn popup_over(&self, window: &Window) -> Option<Window> {
        if !self.state.popup {
            return None;
        }
        let field = window.root.all().into_iter().find(|view| view.focused)?;
        Some(layout::popup(&window.package, field.area, &self.focused_item()?.suggests))
    }

    /// The package and items of the page on top.
    fn top_package_and_items(&self) -> (String, Vec<Item>) {
        let stack = self.state.stack();
        let layout = self.layout(&stack[stack.len() - 1]);
        (layout.package.id.clone(), layout.items)
    }

    /// The package and the name of the first page that fits.
    fn find_page(
        &self,
        fits: impl Fn(&data::Page) -> bool,
    ) -> Option<(&'static data::Package, &'static String)> {
        for package in self.state.packages() {
            for (name, page) in &package.page {
                if fits(page) {
                    return Some((package, name));
                }
            }
        }
        None
    }

    fn page_for_link(&self, url: &str) -> Option<(&'static data::Package, &'static String)> {
        self.find_page(|page| page.link.as_ref().is_some_and(|start| url.starts_with(start)))
    }

    fn save(&self) {
        let Some(file) = &self.file else { return };
        let Some(folder) = file.parent() else { return };
        // If the disk is full the next refresh undoes the change, as if the phone had ignored the
        // input.
        if let Ok(next) = tempfile::NamedTempFile::new_in(folder)
            && std::fs::write(&next, serde_json::to_vec(&self.state).unwrap_or_default()).is_ok()
        {
            let _ = next.persist(file);
        }
    }

    fn press(&mut self, package: &str, item: &Item) {
        if item.disabled || item.inert {
            return;
        }
        match item.kind {
            Kind::Field(_) => {
                self.state.focus = Some(item.key().into());
                self.state.keyboard = true;
                return;
            }
            Kind::Switch(_) => {
                let flipped = if self.state.value(item.key()) == "on" { "off" } else { "on" };
                self.state.set(item.key(), flipped.into());
            }
            _ => {}
        }
        for effect in &item.effects {
            self.state.apply(effect, package, item);
        }
        if let Some(page) = &item.to {
            self.state.apply(&format!("open {page}"), package, item);
        }
    }

    fn touch(&mut self, x: i32, y: i32, press: Press) {
        let Some(window) = self.windows().into_iter().rfind(Window::takes_focus) else { return };
        let picked =
            self.popup_over(&window).and_then(|popup| Some(popup.root.touched(x, y)?.text.clone()));
        self.state.popup = false;
        if let Some(suggestion) = picked
            && let Some(field) = self.focused_item()
        {
            self.state.set(field.key(), suggestion);
            return;
        }
        let (package, items) = self.top_package_and_items();
        match window.root.touched(x, y).and_then(|view| view.tag) {
            Some(BACK_ARROW_TAG) => self.state.back(),
            Some(tag) if press == Press::Long && !items[tag].hold.is_empty() => {
                for effect in &items[tag].hold {
                    self.state.apply(effect, &package, &items[tag]);
                }
            }
            Some(tag) if !items[tag].double.is_empty() => {
                let earlier = self.last_tap.replace((tag, Instant::now()));
                if earlier.is_some_and(|(other, at)| {
                    other == tag && DOUBLE_TAP_MS.contains(&at.elapsed().as_millis())
                }) {
                    for effect in &items[tag].double {
                        self.state.apply(effect, &package, &items[tag]);
                    }
                }
            }
            Some(tag) if matches!(items[tag].kind, Kind::Slider(_)) => self.slide((x, y), x),
            Some(tag) => self.press(&package, &items[tag]),
            None if window.layer == Layer::Dialog && !area_contains(window.root.area, x, y) => {
                self.state.back()
            }
            None => {}
        }
    }

    fn drag(&mut self, from: (i32, i32), to: (i32, i32)) {
        let is_vertical = (to.0 - from.0).abs() <= (to.1 - from.1).abs();
        if is_vertical {
            self.scroll(from, from.1 - to.1);
        } else {
            self.slide(from, to.0);
        }
    }

    fn item_at(&self, (x, y): (i32, i32)) -> Option<Item> {
        let window = self.windows().into_iter().rfind(Window::takes_focus)?;
        self.top_package_and_items().1.get(window.root.touched(x, y)?.tag?).cloned()
    }

    fn reorder(&mut self, from: (i32, i32), to: (i32, i32)) {
        let (Some(moved), Some(place), Some(page)) =
            (self.item_at(from), self.item_at(to), self.top_page())
        else {
            return;
        };
        for item in &page.items {
            let Kind::Each(key) = &item.kind else { continue };
            let mut lines: Vec<&str> = self.state.value(key).lines().collect();
            let position = |item: &Item| lines.iter().position(|line| *line == item.label());
            if let (Some(old), Some(new)) = (position(&moved), position(&place)) {
                let line = lines.remove(old);
                lines.insert(new, line);
                self.state.set(key, lines.join("\n"));
            }
        }
    }

    fn zoom(&mut self, scale: f64) {
        for item in self.top_package_and_items().1.iter().filter(|item| item.zooms) {
            let percent: f64 = self.state.value(item.key()).parse().unwrap_or_default();
            self.state.set(item.key(), format!("{:.0}", percent * scale));
        }
    }

    /// A finger goes down at `from`, and across to `end`.
    fn slide(&mut self, from: (i32, i32), end: i32) {
        let Some(window) = self.windows().into_iter().rfind(Window::takes_focus) else { return };
        let mut under =
            window.root.all().into_iter().filter(|view| area_contains(view.area, from.0, from.1));
        let Some(dragged) = under.rfind(|view| view.tag.is_some()) else { return };
        let Some(tag) = dragged.tag else { return };
        let [left, _, right, _] = dragged.area;
        let (package, items) = self.top_package_and_items();
        match items.get(tag) {
            Some(item @ Item { kind: Kind::Slide(_), .. }) if end > from.0 => {
                self.press(&package, item)
            }
            Some(item @ Item { kind: Kind::Slider(_), .. }) => {
                // A SeekBar's track ends 16 dp inside it.
                let (left, right) = (left + 42, right - 42);
                let percent =
                    (((end - left) * 100 + (right - left) / 2) / (right - left)).clamp(0, 100);
                self.state.set(item.key(), percent.to_string());
            }
            _ => {}
        }
    }

    fn scroll(&mut self, (x, y): (i32, i32), by: i32) {
        let stack = self.state.stack();
        let layout = self.layout(&stack[stack.len() - 1]);
        if !area_contains(layout.list_area(), x, y) || layout.page.dialog {
            return;
        }
        let max_scroll = layout.max_scroll();
        if let Some(stack_entry) =
            self.state.stacks.get_mut(&self.state.front).and_then(|stack| stack.last_mut())
        {
            stack_entry.scroll = (stack_entry.scroll + by).clamp(0, max_scroll);
        }
    }

    fn focused_item(&self) -> Option<Item> {
        let (_, items) = self.top_package_and_items();
        items.into_iter().find(|item| self.state.focus.as_deref() == Some(item.key()))
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let Some(field) = self.focused_item() else { return };
        if !matches!(field.kind, Kind::Field(_)) {
            return;
        }
        let old = self.state.value(field.key());
        let mut text = old.to_owned();
        change(&mut text);
        if text.chars().count() < field.keeps {
            text = old.chars().take(field.keeps).collect();
        }
        let taken = text.chars().filter(|c| field.mask.is_none() || c.is_ascii_digit());
        let text: String = taken.take(field.max.unwrap_or(usize::MAX)).collect();
        self.state.popup = !field.suggests.is_empty() && !text.is_empty();
        let is_filled = !text.is_empty();
        self.state.set(field.key(), text);
        if is_filled && field.column.is_some_and(|column| column.place + 1 < column.count) {
            self.key(KEY_TAB);
        }
    }

    fn key(&mut self, code: u32) {
        let (package, items) = self.top_package_and_items();
        match code {
            KEY_BACK if self.state.popup => self.state.popup = false,
            KEY_BACK if self.state.keyboard => self.state.keyboard = false,
            KEY_BACK => self.state.back(),
            KEY_HOME => self.state.switch_to(""),
            KEY_DELETE => self.edit(|text| {
                text.pop();
            }),
            KEY_SPACE => self.edit(|text| text.push(' ')),
            KEY_ENTER => {
                let Some(field) = self.focused_item() else { return };
                for effect in &field.effects {
                    self.state.apply(effect, &package, &field);
                }
            }
            KEY_TAB => {
                let fields: Vec<&str> = items
                    .iter()
                    .filter(|item| matches!(item.kind, Kind::Field(_)))
                    .map(Item::key)
                    .collect();
                let current =
                    fields.iter().position(|key| Some(*key) == self.state.focus.as_deref());
                let next = current.map_or(0, |current| (current + 1) % fields.len());
                self.state.focus = fields.get(next).map(|key| (*key).into());
            }
            _ => {}
        }
    }
}

impl World for BuiltIn {
    fn size(&self) -> (i32, i32) {
        let is_turned = self.state.value("rotation") == "1"
            || self.top_page().is_some_and(|page| page.landscape);
        if is_turned { (2400, 1080) } else { (1080, 2400) }
    }

    fn windows(&self) -> Vec<Window> {
        let mut windows: Vec<Window> = self
            .split_stack()
            .shown
            .iter()
            .map(|stack_entry| self.window_of(stack_entry))
            .collect();
        if let Some(popup) = windows.last().and_then(|front| self.popup_over(front)) {
            windows.push(popup);
        }
        if self.state.keyboard {
            windows.push(layout::keyboard(self.state.factory_setup.profile.keyboard, self.size()));
        }
        windows
    }

    fn stopped_windows(&self) -> Vec<Window> {
        let (width, height) = self.size();
        let stopped = |stack_entry: &StackEntry| {
            let (package, page) = self.state.page(&stack_entry.page)?;
            let root = View::new("FrameLayout", [0, 0, width, height]);
            let activity = package.activity_of(page);
            Some(Window {
                id: stack_entry.window,
                layer: Layer::Activity,
                package: package.id.clone(),
                activity,
                root,
            })
        };
        self.split_stack().stopped.iter().filter_map(stopped).collect()
    }

    fn ticks(&self) -> bool {
        let Some(page) = self.top_page() else { return false };
        let shows_uptime = |text: &str| text.contains(&format!("{{{UPTIME}}}"));
        page.items.iter().any(|item| {
            shows_uptime(item.label()) || item.summary.as_deref().is_some_and(shows_uptime)
        })
    }

    fn apps(&self) -> Vec<App> {
        let app = |package: &data::Package| {
            let is_launchable = package.label.is_some() || !package.system;
            let entry =
                if is_launchable { Some(package.activity_of(&package.page["home"])) } else { None };
            App {
                package: package.id.clone(),
                entry,
                label: package.label.clone(),
                system: package.system,
                for_tv: package.for_tv,
                has_leak_canary: package.has_leak_canary,
                permissions: package.permissions.clone(),
            }
        };
        self.state.packages().map(app).collect()
    }

    fn link_entry(&self, url: &str) -> Option<(String, String)> {
        self.page_for_link(url)
            .map(|(package, name)| (package.id.clone(), package.activity_of(&package.page[name])))
    }

    fn runs(&self, package: &str) -> bool {
        self.state.stacks.contains_key(package)
            || package == self.state.factory_setup.profile.launcher
    }

    fn install(&mut self, package: &str) {
        self.state.installed.insert(package.into(), true);
        self.save();
    }

    fn uninstall(&mut self, package: &str) {
        self.state.installed.insert(package.into(), false);
        self.save();
    }

    fn clear_data(&mut self, package: &str) {
        let Some(package) = self.state.package(package) else { return };
        for item in package.page.values().flat_map(|page| &page.items) {
            for effect in item.effects.iter().chain(&item.hold) {
                // An effect's second word is the key that it writes to.
                if let Some(key) = effect.split(' ').nth(1) {
                    self.state.values.remove(key);
                }
            }
            self.state.values.remove(item.key());
        }
        self.save();
    }

    fn incidents(&mut self) -> Vec<(Incident, String)> {
        std::mem::take(&mut self.state.incidents)
    }

    fn toasts(&mut self) -> Vec<(String, String)> {
        std::mem::take(&mut self.state.toasts)
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Fingers(_) => {}
            Event::Carry { from, to } => self.reorder(from, to),
            Event::Pinch { scale, .. } => self.zoom(scale),
            Event::SetProgress { x, y, percent } => {
                if let Some(item @ Item { kind: Kind::Slider(_), .. }) = self.item_at((x, y)) {
                    self.state.set(item.key(), percent.to_string());
                }
            }
            Event::Touch { x, y, press } => self.touch(x, y, press),
            Event::Drag { from, to } => self.drag(from, to),
            Event::Key(code) => self.key(code),
            Event::Keys(letters) => {
                for letter in letters.chars() {
                    self.edit(|text| text.push(letter));
                }
            }
            Event::Text(added) => self.edit(|text| text.push_str(&added)),
            Event::Clear => self.edit(String::clear),
            Event::Launch { package, mode } => self.state.launch(&package, mode),
            Event::Stop(package) => self.state.stop(&package),
            Event::Link(url) => {
                let Some((package, name)) = self.page_for_link(&url) else { return };
                self.state.launch(&package.id, LaunchMode::Resume);
                self.state.open(format!("{}/{name}", package.id));
            }
        }
        self.save();
    }

    fn start_action(&mut self, action: &str) -> bool {
        let Some((package, name)) = self.find_page(|page| page.intent.as_deref() == Some(action))
        else {
            return false;
        };
        self.state.stacks.remove(&package.id);
        self.state.switch_to(&package.id);
        self.state.open(format!("{}/{name}", package.id));
        self.save();
        true
    }

    fn has_bars(&self) -> bool {
        true
    }

    fn value(&self, key: &str) -> Option<String> {
        Some(self.state.value(key).into())
    }

    fn set_value(&mut self, key: &str, value: &str) {
        self.state.set(key, value.into());
        self.save();
    }

    fn refresh(&mut self) {
        if let Some(file) = &self.file {
            let saved =
                std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            self.replace_state(saved.unwrap_or_default());
        }
    }

    fn reset(&mut self) {
        self.replace_state(State::default());
        self.save();
    }
}
