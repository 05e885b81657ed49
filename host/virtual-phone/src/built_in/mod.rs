//! The built-in phone: a launcher, Settings, notes and a shop.

mod data;
mod layout;
mod state;

use std::path::PathBuf;

use data::{Item, Kind, PACKAGES, SETTINGS};
use layout::{Layout, UP};
use state::{Frame, State};

use crate::view::{Layer, Window, holds};
use crate::world::{App, Event, Incident, KEY_BACK, KEY_DELETE, KEY_HOME, World};

const KEY_TAB: u32 = 61;
const KEY_SPACE: u32 = 62;
const KEY_ENTER: u32 = 66;

pub(crate) struct BuiltIn {
    state: State,
    /// Where the state lasts.
    file: Option<PathBuf>,
}

impl BuiltIn {
    pub fn new(file: Option<PathBuf>) -> Self {
        Self { state: State::default(), file }
    }

    fn layout(&self, frame: &Frame) -> Layout<'_> {
        let (package, page) = data::page(&frame.page).expect("a stack holds only pages that exist");
        Layout { state: &self.state, package, page, items: self.state.items(&package.id, page), size: self.size() }
    }

    /// The package and items of the page on top.
    fn top(&self) -> (String, Vec<Item>) {
        let stack = self.state.stack();
        let layout = self.layout(&stack[stack.len() - 1]);
        (layout.package.id.clone(), layout.items)
    }

    /// The package and the name of the page that a link opens.
    fn linked(&self, url: &str) -> Option<(&'static data::Package, &'static String)> {
        let mut pages = self.state.packages().flat_map(|package| package.page.iter().map(move |page| (package, page)));
        let found = pages.find(|(_, (_, page))| page.link.as_ref().is_some_and(|start| url.starts_with(start)));
        found.map(|(package, (name, _))| (package, name))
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
            _ if item.disabled => return,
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

    fn touch(&mut self, x: i32, y: i32, long: bool) {
        let Some(window) = self.windows().into_iter().rfind(Window::takes_focus) else { return };
        let (package, items) = self.top();
        match window.root.touched(x, y).and_then(|view| view.tag) {
            Some(UP) => self.state.back(),
            Some(tag) if long && !items[tag].hold.is_empty() => {
                items[tag].hold.iter().for_each(|effect| self.state.apply(effect, &package, &items[tag]))
            }
            Some(tag) => self.press(&package, &items[tag]),
            None if window.layer == Layer::Dialog && !holds(window.root.area, x, y) => self.state.back(),
            None => {}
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
        let mut text = self.state.value(field.key()).to_owned();
        change(&mut text);
        self.state.set(field.key(), text.chars().take(field.max.unwrap_or(usize::MAX)).collect());
    }

    fn key(&mut self, code: u32) {
        let (package, items) = self.top();
        match code {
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
        if self.state.value("rotation") == "1" { (2400, 1080) } else { (1080, 2400) }
    }

    fn windows(&self) -> Vec<Window> {
        let stack = self.state.stack();
        let lowest = stack
            .iter()
            .rposition(|frame| data::page(&frame.page).is_some_and(|(_, page)| !page.dialog))
            .unwrap_or_default();
        let pages =
            stack[lowest..].iter().map(|frame| self.layout(frame).window(frame, !frame.page.ends_with("/home")));
        pages.chain(self.state.keyboard.then(|| layout::keyboard(self.size()))).collect()
    }

    fn apps(&self) -> Vec<App> {
        let app = |package: &data::Package| App {
            package: package.id.clone(),
            entry: (package.label.is_some() || !package.system).then(|| package.activity_of(&package.page["home"])),
            system: package.system,
            permissions: package.permissions.clone(),
        };
        self.state.packages().map(app).collect()
    }

    fn link_entry(&self, url: &str) -> Option<(String, String)> {
        self.linked(url).map(|(package, name)| (package.id.clone(), package.activity_of(&package.page[name])))
    }

    fn runs(&self, package: &str) -> bool {
        self.state.stacks.contains_key(package) || package == data::LAUNCHER
    }

    fn set_installed(&mut self, package: &str, installed: bool) {
        self.state.installed.insert(package.into(), installed);
        self.save();
    }

    fn clear_data(&mut self, package: &str) {
        let Some(package) = data::package(package) else { return };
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
            Event::Touch { x, y, long } => self.touch(x, y, long),
            Event::Drag { from, to } => self.scroll(from, from.1 - to.1),
            Event::Key(code) => self.key(code),
            Event::Text(added) => self.edit(|text| text.push_str(&added)),
            Event::Clear => self.edit(String::clear),
            Event::Launch { package, from_start } => self.state.launch(&package, from_start),
            Event::Stop(package) => self.state.stop(&package),
            Event::Link(url) => {
                let Some((package, name)) = self.linked(&url) else { return };
                self.state.launch(&package.id, false);
                self.state.open(format!("{}/{name}", package.id));
            }
        }
        self.save();
    }

    fn start_action(&mut self, action: &str) -> bool {
        let mut pages = PACKAGES.iter().filter(|package| package.id == SETTINGS).flat_map(|package| &package.page);
        let Some((name, _)) = pages.find(|(_, page)| page.intent.as_deref() == Some(action)) else { return false };
        self.state.stacks.remove(SETTINGS);
        self.state.switch_to(SETTINGS);
        self.state.open(format!("{SETTINGS}/{name}"));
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
            self.state =
                std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        }
    }

    fn reset(&mut self) {
        self.state = State::default();
        self.save();
    }
}
