//! The built-in phone: a launcher, Settings, notes and a shop.

mod data;
mod input;
mod layout;
mod state;

use std::path::PathBuf;

use data::Item;
use layout::{BackArrow, Layout};
use state::{FactorySetup, StackEntry, State, UPTIME};
use tokio::time::Instant;

use crate::Profile;
use crate::view::{Layer, View, Window};
use crate::world::{App, Event, Incident, World};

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
        self.apply(event);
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
