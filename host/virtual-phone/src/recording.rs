//! A phone that replays what `thenar virtual record` saved. A move that was not recorded does
//! nothing, and leaves a note.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Deserialize;

use crate::saved::HierarchyFile;
use crate::unrecorded::{Unrecorded, name_at};
use crate::view::{Area, Layer, View, Window, area_contains};
use crate::world::{App, Event, KEY_DELETE, LaunchMode, Press, World};

pub(crate) const MOVES: &str = "moves.jsonl";
const KEYS: [(&str, u32); 17] = [
    ("home", 3),
    ("back", 4),
    ("hide_keyboard", 4),
    ("up", 19),
    ("down", 20),
    ("left", 21),
    ("right", 22),
    ("center", 23),
    ("volume_up", 24),
    ("volume_down", 25),
    ("tab", 61),
    ("space", 62),
    ("enter", 66),
    ("delete", 67),
    ("menu", 82),
    ("escape", 111),
    ("recents", 187),
];

#[derive(Deserialize)]
struct Move {
    #[serde(rename = "do")]
    kind: String,
    #[serde(default)]
    with: String,
    #[serde(default)]
    area: Area,
    from: Option<String>,
    to: String,
}

#[derive(Default)]
struct State {
    current_screen: String,
    /// The move after the last one taken. Of several that fit, the next from here is taken.
    cursor: usize,
    /// The screen has been read since the last move.
    was_read: bool,
    focus: Option<Area>,
    /// How many taps of a double or triple tap have come.
    taps: u32,
    /// The text of the field that is being typed in, until the screen is next read.
    draft: Option<(Area, String)>,
    /// What stands in for a field's recorded text, by its id and that text.
    typed: HashMap<(String, String), String>,
    unrecorded: Unrecorded,
}

pub(crate) struct Recording {
    screens: HashMap<String, Vec<Window>>,
    size: (i32, i32),
    moves: Vec<Move>,
    state: State,
}

fn pixel_count([left, top, right, bottom]: Area) -> i64 {
    i64::from(right - left) * i64::from(bottom - top)
}

fn typed_text_key(window: &Window, field: &View) -> (String, String) {
    let name = if field.id.is_empty() {
        format!("{}{}", field.hint, field.area[0])
    } else {
        field.id.clone()
    };
    (format!("{}{name}", window.activity), field.text.clone())
}

/// From the lowest to the topmost.
fn windows_of(saved: HierarchyFile) -> Vec<Window> {
    let whole = View::new("FrameLayout", saved.display);
    let window = |layer, package: &str, root: View| {
        let activity =
            if package == saved.package { saved.activity.clone() } else { String::new() };
        let hash = thenar_core::sha256(format!("{package}{activity}{:?}", root.area));
        let id = u32::from_str_radix(&hash[..7], 16);
        Window { id: id.unwrap_or_default(), layer, package: package.into(), activity, root }
    };
    let mut windows = Vec::new();
    if !saved.beneath.is_empty() {
        windows.push(window(Layer::Activity, &saved.beneath, whole.clone()));
    }
    // An app that policy hides is recorded with no views.
    let front = saved.windows.last().map_or(whole, |(root, _)| root.clone());
    windows.push(window(Layer::Activity, &saved.package, front));
    if let Some(area) = saved.keyboard {
        let root = View::new("FrameLayout", area);
        windows.push(window(Layer::Keyboard, "com.android.inputmethod.latin", root));
    }
    windows
}

impl Recording {
    pub fn load(folder: &Path) -> Result<Self, String> {
        let bytes =
            std::fs::read(folder.join(MOVES)).map_err(|cause| format!("{MOVES}: {cause}"))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let moves: Vec<Move> = serde_json::Deserializer::from_str(&text)
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|cause| format!("{MOVES}: {cause}"))?;
        let mut screens = HashMap::new();
        let mut size = (1, 1);
        for name in moves.iter().map(|step| &step.to) {
            if !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
                return Err(format!("{MOVES}: {name} is not a screen's name"));
            }
            if !screens.contains_key(name) {
                let file = format!("screens/{name}.xml");
                let saved = HierarchyFile::load(&folder.join(&file))
                    .map_err(|why| format!("{file}: {why}"))?;
                size = (size.0.max(saved.display[2]), size.1.max(saved.display[3]));
                screens.insert(name.clone(), windows_of(saved));
            }
        }
        let current_screen = moves.first().ok_or("nothing has been recorded in it")?.to.clone();
        Ok(Self { screens, size, moves, state: State { current_screen, ..State::default() } })
    }

    fn front(&self, screen: &str) -> &Window {
        self.screens[screen]
            .iter()
            .rfind(|window| window.takes_focus())
            .expect("every screen has an app's window")
    }

    fn find_move(&self, fits: impl Fn(&Move) -> bool) -> Option<usize> {
        (self.state.cursor..self.moves.len())
            .chain(0..self.state.cursor)
            .find(|index| fits(&self.moves[*index]))
    }

    fn find_move_from_here(&self, fits: impl Fn(&Move) -> bool) -> Option<usize> {
        self.find_move(|step| step.from.as_ref() == Some(&self.state.current_screen) && fits(step))
    }

    /// Makes the move, if there is one, and returns whether there was.
    fn make_move(&mut self, index: Option<usize>) -> bool {
        let Some(index) = index else { return false };
        self.state.current_screen = self.moves[index].to.clone();
        self.state.cursor = index + 1;
        self.state.was_read = false;
        self.state.focus = None;
        true
    }

    fn name_at(&self, area: Area) -> String {
        name_at(&self.front(&self.state.current_screen).root, area)
    }

    fn note_unrecorded(&mut self, action: &str) {
        let from_here = self.moves.iter().filter(|step| {
            step.from.as_ref() == Some(&self.state.current_screen) && step.kind != "wait"
        });
        let describe = |step: &Move| match step.kind.as_str() {
            "tap" | "long_press" | "type" | "gesture" => {
                format!("{} {}", step.kind, self.name_at(step.area))
            }
            kind => format!("{kind} {}", step.with.split('/').next().unwrap_or_default()),
        };
        let recorded = from_here.map(describe).collect();
        self.state.unrecorded.add(action, recorded);
    }

    fn focused_field(&self) -> Option<View> {
        let front = self.windows().into_iter().rfind(Window::takes_focus)?;
        front.root.all().into_iter().find(|view| view.is_field() && view.focused).cloned()
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let Some(field) = self.focused_field() else { return };
        let old = if field.text == field.hint { String::new() } else { field.text };
        let (_, draft_text) = self.state.draft.get_or_insert((field.area, old));
        change(draft_text);
    }

    /// Goes to the screen that typing in the draft's field led to, and shows the new text there. A
    /// move that typed the same text is preferred.
    fn commit_draft(&mut self) {
        let Some((area, text)) = self.state.draft.take() else { return };
        let typing = |step: &Move| step.kind == "type" && step.area == area;
        let shows = |step: &Move| {
            self.front(&step.to).root.all().iter().any(|view| view.focused && view.text == text)
        };
        let with_same_text = self.find_move_from_here(|step| typing(step) && shows(step));
        let with_any_text = self.find_move_from_here(typing);
        let moved = self.make_move(with_same_text.or(with_any_text));
        let front = self.front(&self.state.current_screen);
        let field =
            front.root.all().into_iter().find(|view| {
                view.is_field() && if moved { view.focused } else { view.area == area }
            });
        if let Some(key) = field.map(|field| typed_text_key(front, field)) {
            self.state.typed.insert(key, text);
        }
    }

    fn touch(&mut self, x: i32, y: i32, kind: &str) {
        let views = self.front(&self.state.current_screen).root.all();
        let under = views
            .into_iter()
            .filter(|view| area_contains(view.area, x, y) && (view.clickable || view.is_field()));
        let smallest = under.min_by_key(|view| pixel_count(view.area));
        let area = smallest.map(|view| view.area);
        let is_field = smallest.is_some_and(|view| view.is_field());
        let fits = |step: &Move| {
            step.kind == kind
                && area_contains(step.area, x, y)
                && area.is_none_or(|area| pixel_count(step.area) <= pixel_count(area))
        };
        if self.make_move(self.find_move_from_here(fits)) {
            return;
        }
        // The move of a double or triple tap has its count.
        if let Some(index) = self.gesture_at((x, y))
            && let Ok(count) = self.moves[index].with.parse::<u32>()
        {
            self.state.taps = (self.state.taps + 1) % count.max(1);
            if self.state.taps == 0 {
                self.make_move(Some(index));
            }
            return;
        }
        if is_field {
            self.state.focus = area;
            return;
        }
        // A field that the app draws has no view to edit, so it shows the text that was typed
        // during the recording.
        let typing =
            self.find_move_from_here(|step| step.kind == "type" && area_contains(step.area, x, y));
        if !self.make_move(typing) {
            let target = self.name_at(area.unwrap_or([x, y, x, y]));
            self.note_unrecorded(&format!("{kind} {target}"));
        }
    }

    /// Makes a move that leads to the same place from any screen.
    fn make_move_from_anywhere(&mut self, fits: impl Fn(&Move) -> bool) -> bool {
        self.make_move(self.find_move_from_here(&fits).or(self.find_move(&fits)))
    }

    fn swipe(&mut self, from: (i32, i32), to: (i32, i32)) {
        let across = to.0 - from.0;
        let down = to.1 - from.1;
        let direction = if down.abs() > across.abs() {
            if down > 0 { "down" } else { "up" }
        } else if across > 0 {
            "right"
        } else {
            "left"
        };
        let swipe = self.find_move_from_here(|step| step.kind == "swipe" && step.with == direction);
        if !self.make_move(swipe.or(self.gesture_at(from))) {
            self.note_unrecorded(&format!("swipe {direction}"));
        }
    }

    /// One with no area was made on the whole page.
    fn gesture_at(&self, (x, y): (i32, i32)) -> Option<usize> {
        self.find_move_from_here(|step| {
            step.kind == "gesture" && (step.area == [0; 4] || area_contains(step.area, x, y))
        })
    }

    fn press_key(&mut self, code: u32) {
        let pressed = |step: &Move| step.kind == "key" && KEYS.contains(&(&step.with, code));
        if !self.make_move(self.find_move_from_here(pressed))
            && !self.make_move_from_anywhere(|step| pressed(step) && step.with == "home")
            && let Some((key, _)) = KEYS.iter().find(|(_, known)| *known == code)
        {
            self.note_unrecorded(&format!("key {key}"));
        }
    }

    fn launch(&mut self, package: &str, mode: LaunchMode) {
        if mode == LaunchMode::Resume && self.front(&self.state.current_screen).package == package {
            return;
        }
        let opens = |step: &Move, kind: &str| {
            step.kind == kind && step.with.split('/').next() == Some(package)
        };
        let [preferred, fallback] = match mode {
            LaunchMode::Restart => ["open", "resume"],
            LaunchMode::Resume => ["resume", "open"],
        };
        if !self.make_move_from_anywhere(|step| opens(step, preferred))
            && !self.make_move_from_anywhere(|step| opens(step, fallback))
        {
            self.note_unrecorded(&format!("open {package}"));
        }
    }
}

impl World for Recording {
    fn size(&self) -> (i32, i32) {
        self.size
    }

    fn windows(&self) -> Vec<Window> {
        let mut windows = self.screens[&self.state.current_screen].clone();
        let front = self.front(&self.state.current_screen);
        for window in &mut windows {
            window.root.visit(&mut |view| {
                if !view.is_field() {
                    return;
                }
                view.focused = self.state.focus.map_or(view.focused, |area| area == view.area);
                if let Some(text) = self.state.typed.get(&typed_text_key(front, view)) {
                    view.text = if view.password {
                        "•".repeat(text.encode_utf16().count())
                    } else {
                        text.clone()
                    };
                }
            });
        }
        windows
    }

    fn apps(&self) -> Vec<App> {
        let opened =
            self.moves.iter().filter(|step| ["open", "resume"].contains(&step.kind.as_str()));
        let entries =
            opened.filter_map(|step| step.with.split_once('/')).map(|(package, class)| {
                (
                    package,
                    Some(if class.starts_with('.') {
                        format!("{package}{class}")
                    } else {
                        class.into()
                    }),
                )
            });
        let shown = self.screens.keys().map(|screen| (self.front(screen).package.as_str(), None));
        let apps: BTreeMap<&str, Option<String>> = shown.chain(entries).collect();
        apps.into_iter()
            .map(|(package, entry)| App {
                package: package.into(),
                entry,
                system: false,
                ..App::default()
            })
            .collect()
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Keys(added) | Event::Text(added) => self.edit(|text| text.push_str(&added)),
            Event::Clear => self.edit(String::clear),
            Event::Key(KEY_DELETE) if self.focused_field().is_some() => self.edit(|text| {
                text.pop();
            }),
            Event::Key(code) if !KEYS.iter().any(|(_, known)| *known == code) => {}
            Event::Key(code) => {
                self.commit_draft();
                self.press_key(code);
            }
            Event::Touch { x, y, press } => {
                self.commit_draft();
                let kind = match press {
                    Press::Tap => "tap",
                    Press::Long => "long_press",
                };
                self.touch(x, y, kind);
            }
            Event::Drag { from, to } => {
                self.commit_draft();
                self.swipe(from, to);
            }
            Event::Launch { package, mode } => {
                self.commit_draft();
                self.launch(&package, mode);
            }
            Event::Carry { from: point, .. } | Event::Pinch { centre: point, .. } => {
                self.commit_draft();
                if !self.make_move(self.gesture_at(point)) {
                    self.note_unrecorded("a gesture");
                }
            }
            Event::Stop(_) | Event::Link(_) | Event::Fingers(_) | Event::SetProgress { .. } => {
                self.commit_draft()
            }
        }
    }

    fn start_action(&mut self, action: &str) -> bool {
        self.make_move_from_anywhere(|step| step.kind == "panel" && step.with == action)
    }

    fn take_notes(&mut self) -> Vec<String> {
        self.state.unrecorded.take()
    }

    /// A screen that changed by itself does so when it is read a second time.
    fn before_dump(&mut self) {
        self.commit_draft();
        if self.state.was_read
            && let Some(index) = self.find_move_from_here(|_| true)
            && self.moves[index].kind == "wait"
        {
            self.make_move(Some(index));
        }
        self.state.was_read = true;
    }

    fn reset(&mut self) {
        self.state = State { current_screen: self.moves[0].to.clone(), ..State::default() };
    }
}
