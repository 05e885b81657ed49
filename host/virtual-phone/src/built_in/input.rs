//! What touches, strokes and keys do on the built-in phone.

use tokio::time::Instant;

use super::BuiltIn;
use super::data::{Item, Kind};
use super::layout::BACK_ARROW_TAG;
use crate::view::{Layer, Window, area_contains};
use crate::world::{Event, KEY_BACK, KEY_DELETE, KEY_ENTER, KEY_HOME, LaunchMode, Press, World};

const KEY_TAB: u32 = 61;
const KEY_SPACE: u32 = 62;
/// How far apart Android's `GestureDetector` wants the two taps of a double tap.
const DOUBLE_TAP_MS: std::ops::RangeInclusive<u128> = 40..=300;

impl BuiltIn {
    pub(super) fn apply(&mut self, event: Event) {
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

    pub(super) fn focused_item(&self) -> Option<Item> {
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
