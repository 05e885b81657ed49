//! All that the built-in phone remembers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::data::{self, Column, Item, Kind, Package, Page, SETTINGS};
use crate::Profile;
use crate::world::{Incident, LaunchMode};

/// In any text, this stands for a count of seconds that never stops.
pub(super) const UPTIME: &str = "uptime";

/// What the phone was made with. No file changes it.
#[derive(Clone, Debug, Default)]
pub(super) struct FactorySetup {
    pub profile: Profile,
    pub packages: Vec<&'static Package>,
    pub booted: Option<Instant>,
}

/// A page on an app's back stack.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StackEntry {
    /// `PACKAGE/PAGE`.
    pub page: String,
    pub scroll: i32,
    pub window: u32,
    /// When the page was opened. It is unknown if another process opened it.
    #[serde(skip)]
    pub opened: Option<Instant>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// The app whose stack is shown. Empty for the launcher.
    pub front: String,
    pub stacks: BTreeMap<String, Vec<StackEntry>>,
    /// The values that differ from a new phone's.
    pub values: BTreeMap<String, String>,
    /// The key of the field that takes text.
    pub focus: Option<String>,
    pub keyboard: bool,
    /// The focused field shows its suggestions.
    pub popup: bool,
    /// An app that has been installed maps to true, and one that has been uninstalled to false.
    pub installed: BTreeMap<String, bool>,
    #[serde(skip)]
    pub incidents: Vec<(Incident, String)>,
    #[serde(skip)]
    pub toasts: Vec<(String, String)>,
    #[serde(skip)]
    pub factory_setup: FactorySetup,
    windows_made: u32,
}

impl State {
    /// A package that the phone came with, or else the stand-in for an app from an APK.
    pub fn package(&self, id: &str) -> Option<&'static Package> {
        self.factory_setup
            .packages
            .iter()
            .copied()
            .find(|package| package.id == id)
            .or_else(|| data::stand_in(id))
    }

    /// The page at `PACKAGE/PAGE`.
    pub fn page(&self, address: &str) -> Option<(&'static Package, &'static Page)> {
        let (id, name) = address.split_once('/')?;
        let package = self.package(id)?;
        Some((package, package.page.get(name)?))
    }

    pub fn packages(&self) -> impl Iterator<Item = &'static Package> {
        let preinstalled = self
            .factory_setup
            .packages
            .iter()
            .copied()
            .filter(|package| !self.installed.contains_key(&package.id));
        let added = self
            .installed
            .iter()
            .filter(|(_, is_installed)| **is_installed)
            .filter_map(|(id, _)| self.package(id));
        preinstalled.chain(added)
    }

    pub fn stop(&mut self, app: &str) {
        self.stacks.remove(app);
        if self.front == app {
            self.switch_to("");
        }
    }

    pub fn value(&self, key: &str) -> &str {
        self.values
            .get(key)
            .or_else(|| self.packages().find_map(|package| package.values.get(key)))
            .map_or("", String::as_str)
    }

    pub fn set(&mut self, key: &str, value: String) {
        self.values.insert(key.into(), value);
    }

    /// Replaces each `{key}`.
    pub fn fill(&self, text: &str) -> String {
        let mut parts = text.split('{');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (key, rest) = part.split_once('}').unwrap_or(("", part));
            if key == UPTIME {
                filled += &self.uptime();
            } else {
                filled += self.value(key);
            }
            filled += rest;
        }
        filled
    }

    fn uptime(&self) -> String {
        let seconds =
            3_700 + self.factory_setup.booted.map_or(0, |booted| booted.elapsed().as_secs());
        format!("{}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60)
    }

    fn meets_condition(&self, condition: &str) -> bool {
        if let Some((key, value)) = condition.split_once("!=") {
            return self.value(key) != value;
        }
        if let Some((key, value)) = condition.split_once('=') {
            return self.value(key) == value;
        }
        if let Some(key) = condition.strip_prefix('!') {
            return self.value(key).is_empty();
        }
        !self.value(condition).is_empty()
    }

    fn search_results(&self, query: &str) -> Vec<Item> {
        // Settings' index treats every hyphen alike.
        let normalize = |text: &str| text.trim().to_lowercase().replace(['-', '\u{2011}'], "");
        let query = normalize(query);
        if query.is_empty() {
            return Vec::new();
        }
        let settings = self.packages().filter(|package| package.id == SETTINGS);
        let mut results = Vec::new();
        for (name, page) in settings.flat_map(|package| &package.page) {
            if page.dialog {
                continue;
            }
            for item in &page.items {
                let is_setting = matches!(item.kind, Kind::Row(_) | Kind::Switch(_));
                if is_setting && normalize(item.label()).contains(&query) {
                    results.push(Item {
                        summary: Some(page.title.clone()),
                        to: Some(format!("{SETTINGS}/{name}")),
                        ..Item::of(Kind::Row(item.label().into()))
                    });
                }
            }
        }
        results
    }

    /// The page's items as they are now.
    pub fn items(&self, package: &str, page: &Page) -> Vec<Item> {
        let mut icons = Vec::new();
        if package == self.factory_setup.profile.launcher {
            for app in self.packages() {
                let Some(label) = &app.label else { continue };
                let effects = vec![format!("launch {}", app.id)];
                icons.push(Item { effects, ..Item::of(Kind::Icon(label.clone())) });
            }
        }
        let shown = page
            .items
            .iter()
            .filter(|item| item.when.iter().all(|condition| self.meets_condition(condition)));
        let expanded = shown.flat_map(|item| {
            let filled = |kind| Item {
                kind,
                summary: item.summary.as_deref().map(|text| self.fill(text)),
                ..item.clone()
            };
            match &item.kind {
                Kind::Results(key) => self.search_results(self.value(key)),
                Kind::Each(key) => {
                    self.value(key).lines().map(|line| filled(Kind::Row(line.into()))).collect()
                }
                Kind::Text(text) => vec![filled(Kind::Text(self.fill(text)))],
                Kind::Boxes(key) => {
                    let count = item.max.unwrap_or(6);
                    let box_at = |place: usize| Item {
                        key: Some(format!("{key}{place}")),
                        max: Some(1),
                        column: Some(Column { place, count }),
                        ..filled(Kind::Field(String::new()))
                    };
                    (0..count).map(box_at).collect()
                }
                kind => vec![filled(kind.clone())],
            }
        });
        icons.into_iter().chain(expanded).collect()
    }

    /// The pages of the app in front, the last on top.
    pub fn stack(&self) -> Vec<StackEntry> {
        let stack: Vec<StackEntry> = self
            .stacks
            .get(&self.front)
            .into_iter()
            .flatten()
            .filter(|stack_entry| self.page(&stack_entry.page).is_some())
            .cloned()
            .collect();
        if stack.is_empty() {
            vec![StackEntry {
                page: format!("{}/home", self.factory_setup.profile.launcher),
                scroll: 0,
                window: 0x100,
                opened: None,
            }]
        } else {
            stack
        }
    }

    pub fn switch_to(&mut self, app: &str) {
        self.front = app.into();
        self.focus = None;
        self.keyboard = false;
        self.popup = false;
    }

    pub fn open(&mut self, page: String) {
        self.windows_made = self.windows_made.wrapping_add(1);
        self.focus = self.page(&page).and_then(|(_, page)| page.focus.clone());
        self.keyboard = self.focus.is_some();
        self.popup = false;
        let window = self.windows_made.wrapping_add(0x100_0000);
        let stack_entry = StackEntry { page, scroll: 0, window, opened: Some(Instant::now()) };
        self.stacks.entry(self.front.clone()).or_default().push(stack_entry);
    }

    pub fn back(&mut self) {
        let app = self.front.clone();
        let stack = self.stacks.entry(app.clone()).or_default();
        stack.pop();
        let has_left_app = stack.is_empty();
        self.switch_to(if has_left_app { "" } else { &app });
    }

    pub fn launch(&mut self, app: &str, mode: LaunchMode) {
        if self.front != app {
            self.switch_to(app);
        }
        if !self.stacks.contains_key(app) {
            self.incidents.push((Incident::Start, app.into()));
        }
        if mode == LaunchMode::Restart || self.stacks.get(app).is_none_or(Vec::is_empty) {
            self.stacks.remove(app);
            self.open(format!("{app}/home"));
        }
    }

    /// Does one effect of an item in `package`. `{item}` stands for the item's label.
    pub fn apply(&mut self, effect: &str, package: &str, item: &Item) {
        let mut words = effect.splitn(3, ' ');
        let verb = words.next().unwrap_or_default();
        let key = words.next().unwrap_or_default();
        let value = match words.next().unwrap_or_default() {
            "{item}" => item.label().into(),
            text => self.fill(text),
        };
        let lines = || self.value(key).lines().map(str::to_owned);
        match verb {
            "back" => self.back(),
            "crash" => {
                self.incidents.push((Incident::Crash, package.into()));
                self.stop(package);
            }
            // Android ends an app that does not respond, if it is told not to show the dialog.
            "freeze" => {
                self.incidents.push((Incident::Freeze, package.into()));
                self.stop(package);
            }
            "launch" => self.launch(key, LaunchMode::Resume),
            "open" => {
                self.open(if key.contains('/') { key.into() } else { format!("{package}/{key}") })
            }
            "toast" => self.toasts.push((key.into(), value)),
            "set" => self.set(key, value),
            "count" => {
                let count = self.value(key).parse::<u32>().unwrap_or_default();
                self.set(key, (count + 1).to_string());
            }
            "add" if !value.is_empty() => {
                let mut new_lines = vec![value.replace('\n', " ")];
                new_lines.extend(lines());
                self.set(key, new_lines.join("\n"));
            }
            "remove" => {
                let kept_lines: Vec<String> = lines().filter(|line| *line != value).collect();
                self.set(key, kept_lines.join("\n"));
            }
            _ => {}
        }
    }
}
