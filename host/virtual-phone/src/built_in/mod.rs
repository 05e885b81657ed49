//! The built-in phone: a launcher, Settings, notes and a shop.

mod data;
mod layout;
mod state;

use std::path::PathBuf;

use data::{Item, Kind};
use layout::{Layout, UP};
use state::{Frame, Make, State, UPTIME};
use tokio::time::Instant;

use crate::Profile;
use crate::view::{Layer, View, Window, holds};
use crate::world::{App, Event, Incident, KEY_BACK, KEY_DELETE, KEY_ENTER, KEY_HOME, LaunchMode, Press, World};

const KEY_TAB: u32 = 61;
const KEY_SPACE: u32 = 62;

pub(crate) struct BuiltIn {
    state: State,
    /// Where the state lasts.
    file: Option<PathBuf>,
}

impl BuiltIn {
    pub fn new(profile: Profile, file: Option<PathBuf>) -> Self {
        let mut state = State::default();
        state.make = Make { profile, packages: data::packages_of(&profile), booted: Some(Instant::now()) };
        Self { state, file }
    }

    pub fn add_apps(&mut self, text: &str) -> Result<(), toml::de::Error> {
        data::packages_in(text).map(|packages| self.state.make.packages.extend(packages))
    }

    fn replace_state(&mut self, mut state: State) {
        state.make = std::mem::take(&mut self.state.make);
        self.state = state;
    }

    fn layout(&self, frame: &Frame) -> Layout<'_> {
        let (package, page) = self.state.page(&frame.page).expect("a stack holds only pages that exist");
        Layout { state: &self.state, package, page, items: self.state.items(&package.id, page), size: self.size() }
    }

    fn top_page(&self) -> Option<&'static data::Page> {
        Some(self.state.page(&self.state.stack().last()?.page)?.1)
    }

    /// The pages of the task in front: those that are stopped, and those that show.
    fn split_stack(&self) -> (Vec<Frame>, Vec<Frame>) {
        let mut stack = self.state.stack();
        let is_whole = |frame: &Frame| self.state.page(&frame.page).is_some_and(|(_, page)| !page.dialog);
        let shown = stack.split_off(stack.iter().rposition(is_whole).unwrap_or_default());
        (stack, shown)
    }

    fn window_of(&self, frame: &Frame) -> Window {
        self.layout(frame).window(frame, !frame.page.ends_with("/home"))
    }

    fn popup_over(&self, window: &Window) -> Option<Window> {
        if !self.state.popup {
            return None;
        }
        let field = window.root.all().into_iter().find(|view| view.focused)?;
        Some(layout::popup(&window.package, field.area, &self.focused()?.suggests))
    }

    /// The package and items of the page on top.
    fn top(&self) -> (String, Vec<Item>) {
        let stack = self.state.stack();
        let layout = self.layout(&stack[stack.len() - 1]);
        (layout.package.id.clone(), layout.items)
    }

    /// The package and the name of the first page that fits.
    fn find_page(&self, fits: impl Fn(&data::Page) -> bool) -> Option<(&'static data::Package, &'static String)> {
        let mut pages = self.state.packages().flat_map(|package| package.page.iter().map(move |page| (package, page)));
        pages.find(|(_, (_, page))| fits(page)).map(|(package, (name, _))| (package, name))
    }

    fn linked(&self, url: &str) -> Option<(&'static data::Package, &'static String)> {
        self.find_page(|page| page.link.as_ref().is_some_and(|start| url.starts_with(start)))
    }

    fn save(&self) {
        let Some((file, folder)) = self.file.as_ref().and_then(|file| Some((file, file.parent()?))) else { return };
        // If the disk is full the next refresh undoes the change, as if the phone had ignored the input.
        if let Ok(next) = tempfile::NamedTempFile::new_in(folder)
            && std::fs::write(&next, serde_json::to_vec(&self.state).unwrap_or_default()).is_ok()
        {
            let _ = next.persist(file);
        }
    }

    fn press(&mut self, package: &str, item: &Item) {
        match item.kind {
            _ if item.disabled || item.inert => return,
            Kind::Field(_) => return (self.state.focus, self.state.keyboard) = (Some(item.key().into()), true),
            Kind::Switch(_) => {
                self.state.set(item.key(), if self.state.value(item.key()) == "on" { "off" } else { "on" }.into())
            }
            _ => {}
        }
        for effect in item.effects.iter().cloned().chain(item.to.iter().map(|page| format!("open {page}"))) {
            self.state.apply(&effect, package, item);
        }
    }

    fn touch(&mut self, x: i32, y: i32, press: Press) {
        let Some(window) = self.windows().into_iter().rfind(Window::takes_focus) else { return };
        let picked = self.popup_over(&window).and_then(|popup| Some(popup.root.touched(x, y)?.text.clone()));
        self.state.popup = false;
        if let (Some(suggestion), Some(field)) = (picked, self.focused()) {
            return self.state.set(field.key(), suggestion);
        }
        let (package, items) = self.top();
        match window.root.touched(x, y).and_then(|view| view.tag) {
            Some(UP) => self.state.back(),
            Some(tag) if press == Press::Long && !items[tag].hold.is_empty() => {
                items[tag].hold.iter().for_each(|effect| self.state.apply(effect, &package, &items[tag]))
            }
            Some(tag) => self.press(&package, &items[tag]),
            None if window.layer == Layer::Dialog && !holds(window.root.area, x, y) => self.state.back(),
            None => {}
        }
    }

    fn drag(&mut self, from: (i32, i32), to: (i32, i32)) {
        if (to.0 - from.0).abs() <= (to.1 - from.1).abs() {
            return self.scroll(from, from.1 - to.1);
        }
        let Some(window) = self.windows().into_iter().rfind(Window::takes_focus) else { return };
        let mut under = window.root.all().into_iter().filter(|view| holds(view.area, from.0, from.1));
        let Some((tag, [left, _, right, _])) =
            under.rfind(|view| view.tag.is_some()).and_then(|view| Some((view.tag?, view.area)))
        else {
            return;
        };
        let (package, items) = self.top();
        match items.get(tag) {
            Some(item @ Item { kind: Kind::Slide(_), .. }) if to.0 > from.0 => self.press(&package, item),
            Some(item @ Item { kind: Kind::Slider(_), .. }) => {
                self.state.set(item.key(), ((to.0 - left) * 100 / (right - left)).clamp(0, 100).to_string());
            }
            _ => {}
        }
    }

    fn scroll(&mut self, (x, y): (i32, i32), by: i32) {
        let stack = self.state.stack();
        let layout = self.layout(&stack[stack.len() - 1]);
        let travel = if holds(layout.list_area(), x, y) && !layout.page.dialog { layout.travel() } else { return };
        if let Some(frame) = self.state.stacks.get_mut(&self.state.front).and_then(|stack| stack.last_mut()) {
            frame.scroll = (frame.scroll + by).clamp(0, travel);
        }
    }

    fn focused(&self) -> Option<Item> {
        self.top().1.into_iter().find(|item| self.state.focus.as_deref() == Some(item.key()))
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let Some(field) = self.focused().filter(|item| matches!(item.kind, Kind::Field(_))) else { return };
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
        if is_filled && field.column.is_some_and(|(place, count)| place + 1 < count) {
            self.key(KEY_TAB);
        }
    }

    fn key(&mut self, code: u32) {
        let (package, items) = self.top();
        match code {
            KEY_BACK if self.state.popup => self.state.popup = false,
            KEY_BACK if self.state.keyboard => self.state.keyboard = false,
            KEY_BACK => self.state.back(),
            KEY_HOME => self.state.switch_to(""),
            KEY_DELETE => self.edit(|text| _ = text.pop()),
            KEY_SPACE => self.edit(|text| text.push(' ')),
            KEY_ENTER => self
                .focused()
                .iter()
                .for_each(|field| field.effects.iter().for_each(|effect| self.state.apply(effect, &package, field))),
            KEY_TAB => {
                let fields: Vec<&str> =
                    items.iter().filter(|item| matches!(item.kind, Kind::Field(_))).map(Item::key).collect();
                let now = fields.iter().position(|key| Some(*key) == self.state.focus.as_deref());
                self.state.focus = fields.get(now.map_or(0, |now| (now + 1) % fields.len())).map(|key| (*key).into());
            }
            _ => {}
        }
    }
}

impl World for BuiltIn {
    fn size(&self) -> (i32, i32) {
        let is_turned = self.state.value("rotation") == "1" || self.top_page().is_some_and(|page| page.landscape);
        if is_turned { (2400, 1080) } else { (1080, 2400) }
    }

    fn windows(&self) -> Vec<Window> {
        let mut windows: Vec<Window> = self.split_stack().1.iter().map(|frame| self.window_of(frame)).collect();
        windows.extend(windows.last().and_then(|front| self.popup_over(front)));
        windows.extend(self.state.keyboard.then(|| layout::keyboard(self.state.make.profile.keyboard, self.size())));
        windows
    }

    fn stopped_windows(&self) -> Vec<Window> {
        let (width, height) = self.size();
        let stopped = |frame: &Frame| {
            let (package, page) = self.state.page(&frame.page)?;
            let root = View::new("FrameLayout", [0, 0, width, height]);
            let activity = package.activity_of(page);
            Some(Window { id: frame.window, layer: Layer::Activity, package: package.id.clone(), activity, root })
        };
        self.split_stack().0.iter().filter_map(stopped).collect()
    }

    fn ticks(&self) -> bool {
        let counts = |text: &str| text.contains(&format!("{{{UPTIME}}}"));
        let mut items = self.top_page().into_iter().flat_map(|page| &page.items);
        items.any(|item| counts(item.label()) || item.summary.as_deref().is_some_and(counts))
    }

    fn apps(&self) -> Vec<App> {
        let app = |package: &data::Package| App {
            package: package.id.clone(),
            entry: (package.label.is_some() || !package.system).then(|| package.activity_of(&package.page["home"])),
            label: package.label.clone(),
            system: package.system,
            for_tv: package.for_tv,
            has_leak_canary: package.has_leak_canary,
            permissions: package.permissions.clone(),
        };
        self.state.packages().map(app).collect()
    }

    fn link_entry(&self, url: &str) -> Option<(String, String)> {
        self.linked(url).map(|(package, name)| (package.id.clone(), package.activity_of(&package.page[name])))
    }

    fn runs(&self, package: &str) -> bool {
        self.state.stacks.contains_key(package) || package == self.state.make.profile.launcher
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
        let items = || package.page.values().flat_map(|page| &page.items);
        let written = items()
            .flat_map(|item| item.effects.iter().chain(&item.hold))
            .filter_map(|effect| effect.split(' ').nth(1));
        written.chain(items().map(Item::key)).for_each(|key| drop(self.state.values.remove(key)));
        self.save();
    }

    fn incidents(&mut self) -> Vec<(Incident, String)> {
        std::mem::take(&mut self.state.incidents)
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Touch { x, y, press } => self.touch(x, y, press),
            Event::Drag { from, to } => self.drag(from, to),
            Event::Key(code) => self.key(code),
            Event::Keys(letters) => letters.chars().for_each(|letter| self.edit(|text| text.push(letter))),
            Event::Text(added) => self.edit(|text| text.push_str(&added)),
            Event::Clear => self.edit(String::clear),
            Event::Launch { package, mode } => self.state.launch(&package, mode),
            Event::Stop(package) => self.state.stop(&package),
            Event::Link(url) => {
                let Some((package, name)) = self.linked(&url) else { return };
                self.state.launch(&package.id, LaunchMode::Resume);
                self.state.open(format!("{}/{name}", package.id));
            }
        }
        self.save();
    }

    fn start_action(&mut self, action: &str) -> bool {
        let Some((package, name)) = self.find_page(|page| page.intent.as_deref() == Some(action)) else { return false };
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
            let saved = std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            self.replace_state(saved.unwrap_or_default());
        }
    }

    fn reset(&mut self) {
        self.replace_state(State::default());
        self.save();
    }
}
