//! A phone that replays a DroidBot crawl: an action that the crawl made leads where it led then.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::unrecorded::{Unrecorded, name_at};
use crate::view::{Area, Layer, View, Window, area_contains};
use crate::world::{
    App, Event, KEY_BACK, KEY_DELETE, KEY_ENTER, KEY_HOME, KEY_MENU, LaunchMode, Press, World,
};

const MAX_DEPTH: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordedView {
    text: Option<String>,
    content_description: Option<String>,
    resource_id: Option<String>,
    class: Option<String>,
    package: Option<String>,
    bounds: [[i32; 2]; 2],
    visible: Option<bool>,
    enabled: Option<bool>,
    checkable: bool,
    checked: bool,
    clickable: bool,
    long_clickable: bool,
    focused: bool,
    scrollable: bool,
    selected: bool,
    is_password: bool,
    children: Vec<usize>,
}

impl RecordedView {
    fn area(&self) -> Area {
        let [[left, top], [right, bottom]] = self.bounds;
        [left, top, right, bottom].map(|edge| edge.clamp(-8_000, 8_000))
    }
}

#[derive(Deserialize)]
struct State {
    state_str: String,
    foreground_activity: Option<String>,
    views: Vec<RecordedView>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    event_type: String,
    view: Option<RecordedView>,
    name: Option<String>,
    direction: Option<String>,
    intent: Option<String>,
}

impl Input {
    fn stops_app(&self) -> bool {
        self.event_type == "kill_app"
            || self.intent.as_deref().is_some_and(|intent| intent.starts_with("am force-stop"))
    }
}

#[derive(Deserialize)]
struct Transition {
    start_state: String,
    stop_state: String,
    event: Input,
}

/// Where a transition must have started for it to be followed now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    CurrentState,
    AnyState,
}

pub(crate) struct Crawl {
    screens: HashMap<String, Window>,
    transitions: Vec<Transition>,
    first_state: String,
    current_state: String,
    /// The transitions taken, so that a view that led to several states leads to each in turn.
    taken: Vec<usize>,
    focus: Option<Area>,
    /// What was typed, by activity and field.
    typed: HashMap<(String, String), String>,
    unrecorded: Unrecorded,
}

/// Every JSON file in a folder, in the order of their names, which is the order of the crawl.
fn read_all<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>, String> {
    let entries =
        std::fs::read_dir(folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut paths: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == "json"))
        .collect();
    paths.retain(|path| {
        !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
    });
    paths.sort();
    let read = |path: &Path| -> Result<T, Box<dyn std::error::Error>> {
        Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)?)
    };
    paths
        .iter()
        .map(|path| read(path).map_err(|cause| format!("{}: {cause}", path.display())))
        .collect()
}

fn build_view_tree(
    views: &[RecordedView],
    index: usize,
    depth: usize,
    seen: &mut HashSet<usize>,
) -> Option<View> {
    let view = views.get(index)?;
    let is_hidden = depth > 0 && view.visible == Some(false);
    if is_hidden || depth >= MAX_DEPTH {
        return None;
    }
    let is_first_visit = seen.insert(index);
    if !is_first_visit {
        return None;
    }
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    Some(View {
        class: text(&view.class),
        id: text(&view.resource_id),
        text: text(&view.text),
        description: text(&view.content_description),
        area: view.area(),
        clickable: view.clickable,
        long_clickable: view.long_clickable,
        checked: if view.checkable { Some(view.checked) } else { None },
        scrollable: view.scrollable,
        focused: view.focused,
        selected: view.selected,
        password: view.is_password,
        disabled: view.enabled == Some(false),
        children: view
            .children
            .iter()
            .filter_map(|child| build_view_tree(views, *child, depth + 1, seen))
            .collect(),
        ..View::default()
    })
}

fn window(state: &State) -> Option<Window> {
    let (package, class) = state
        .foreground_activity
        .as_deref()
        .and_then(|name| name.split_once('/'))
        .unwrap_or_default();
    let activity = if class.starts_with('.') { format!("{package}{class}") } else { class.into() };
    let root = build_view_tree(&state.views, 0, 0, &mut HashSet::new())?;
    // States with the same activity and the same frame get the same id, so they count as one
    // window.
    let hash = thenar_core::sha256(format!("{activity}{:?}", root.area));
    let id = u32::from_str_radix(&hash[..7], 16).ok()?;
    Some(Window {
        id,
        layer: Layer::Activity,
        package: state.views[0].package.clone().unwrap_or(package.into()),
        activity,
        root,
    })
}

fn field_key(view: &View) -> String {
    format!("{}{:?}", view.id, &view.area[..2])
}

impl Crawl {
    pub fn load(folder: &Path) -> Result<Self, String> {
        let states: Vec<State> = read_all(&folder.join("states"))?;
        let screens: HashMap<String, Window> = states
            .iter()
            .filter_map(|state| Some((state.state_str.clone(), window(state)?)))
            .collect();
        let mut transitions: Vec<Transition> = read_all(&folder.join("events"))?;
        // A state with no file was caught while the screen was still changing. The state from which
        // the crawl went on takes its place.
        for index in (1..transitions.len()).rev() {
            let Transition { start_state, stop_state, .. } = &transitions[index];
            let settled =
                if screens.contains_key(start_state) { start_state } else { stop_state }.clone();
            let step = &mut transitions[index - 1];
            if !screens.contains_key(&step.stop_state)
                && step.event.event_type != "key"
                && !step.event.stops_app()
            {
                step.stop_state = settled;
            }
        }
        transitions.retain(|transition| screens.contains_key(&transition.stop_state));
        let first_state = states
            .into_iter()
            .map(|state| state.state_str)
            .find(|name| screens.contains_key(name))
            .ok_or("it has no states")?;
        Ok(Self {
            screens,
            transitions,
            current_state: first_state.clone(),
            first_state,
            taken: Vec::new(),
            focus: None,
            typed: HashMap::new(),
            unrecorded: Unrecorded::default(),
        })
    }

    fn screen(&self) -> Window {
        let mut window = self.screens[&self.current_state].clone();
        window.root.visit(&mut |view| {
            if !view.is_field() {
                return;
            }
            view.focused = self.focus.map_or(view.focused, |area| area == view.area);
            if let Some(text) = self.typed.get(&(window.activity.clone(), field_key(view))) {
                view.text = if view.password {
                    "•".repeat(text.encode_utf16().count())
                } else {
                    text.clone()
                };
            }
        });
        window
    }

    /// Follows the least used of the transitions that fit. From the current state, one that leads
    /// to another state is preferred. Gives whether there was one.
    fn follow(&mut self, origin: Origin, fits: impl Fn(&Input) -> bool) -> bool {
        let from_anywhere = origin == Origin::AnyState;
        let fitting = self.transitions.iter().enumerate().filter(|(_, step)| {
            (from_anywhere || step.start_state == self.current_state) && fits(&step.event)
        });
        let uses = |index: usize| self.taken.iter().filter(|taken| **taken == index).count();
        let best = fitting.min_by_key(|(index, step)| {
            let leads_nowhere = !from_anywhere && step.stop_state == self.current_state;
            (leads_nowhere, uses(*index))
        });
        let Some((index, step)) = best else { return false };
        if self.screens[&step.stop_state].id != self.screens[&self.current_state].id {
            self.focus = None;
        }
        self.current_state.clone_from(&step.stop_state);
        self.taken.push(index);
        true
    }

    /// The same, and leaves a note of the `action` if there was none.
    fn follow_or_note(&mut self, origin: Origin, action: &str, fits: impl Fn(&Input) -> bool) {
        if self.follow(origin, fits) {
            return;
        }
        let root = &self.screens[&self.current_state].root;
        let describe = |Transition { event, .. }: &Transition| {
            let word = event.direction.clone().or(event.name.clone());
            let object = word.or_else(|| Some(name_at(root, event.view.as_ref()?.area())))?;
            Some(format!("{} {object}", event.event_type))
        };
        let from_here =
            self.transitions.iter().filter(|step| step.start_state == self.current_state);
        self.unrecorded.add(action, from_here.filter_map(describe).collect());
    }

    fn edit(&mut self, change: impl Fn(&mut String)) {
        let screen = self.screen();
        let Some(field) =
            screen.root.all().into_iter().find(|view| view.is_field() && view.focused)
        else {
            return;
        };
        let text = self
            .typed
            .entry((screen.activity.clone(), field_key(field)))
            .or_insert_with(|| field.text.clone());
        change(text);
        if !text.is_empty() {
            self.focus = Some(field.area);
            self.follow(Origin::CurrentState, |input| {
                input.event_type == "set_text"
                    && input.view.as_ref().is_some_and(|view| view.area() == field.area)
            });
        }
    }

    fn touch(&mut self, x: i32, y: i32, press: Press) {
        let screen = self.screen();
        let Some(touched) = screen
            .root
            .touched(x, y)
            .or_else(|| screen.root.all().into_iter().rfind(|view| area_contains(view.area, x, y)))
        else {
            return;
        };
        if touched.is_field() {
            self.focus = Some(touched.area);
            return;
        }
        // The crawl may have aimed at a label inside the control that took the touch.
        let is_same_target = |view: &RecordedView| {
            let [left, top, right, bottom] = view.area();
            if let Some(aimed) = screen.root.touched((left + right) / 2, (top + bottom) / 2)
                && !aimed.scrollable
                && !aimed.class.ends_with("ListView")
            {
                return aimed.area == touched.area;
            }
            area_contains(view.area(), x, y)
        };
        let event_type = match press {
            Press::Tap => "touch",
            Press::Long => "long_touch",
        };
        let action = format!("{event_type} {}", name_at(&screen.root, touched.area));
        self.follow_or_note(Origin::CurrentState, &action, |input| {
            input.event_type == event_type && input.view.as_ref().is_some_and(is_same_target)
        });
    }

    /// The activity that the crawl started for each package.
    fn entries(&self) -> BTreeMap<String, String> {
        let started = self.transitions.iter().filter_map(|step| {
            step.event.intent.as_deref()?.strip_prefix("am start ")?.trim().split_once('/')
        });
        started.map(|(package, class)| (package.into(), class.into())).collect()
    }
}

impl World for Crawl {
    fn size(&self) -> (i32, i32) {
        self.screens.values().fold((1, 1), |(width, height), window| {
            (width.max(window.root.area[2]), height.max(window.root.area[3]))
        })
    }

    fn windows(&self) -> Vec<Window> {
        let front = self.screen();
        // A crawl records only the window in front. A request for a permission stands over the app
        // that made it.
        if front.activity.ends_with("GrantPermissionsActivity")
            && let Some((package, activity)) = self.entries().pop_first()
        {
            let (width, height) = self.size();
            let root = View::new("FrameLayout", [0, 0, width, height]);
            let requesting_app = Window { id: 1, layer: Layer::Activity, package, activity, root };
            return vec![requesting_app, front];
        }
        vec![front]
    }

    fn apps(&self) -> Vec<App> {
        let mut entries = self.entries();
        let packages: std::collections::BTreeSet<&String> =
            self.screens.values().map(|window| &window.package).collect();
        packages
            .into_iter()
            .map(|package| App {
                package: package.clone(),
                entry: entries.remove(package),
                system: false,
                ..App::default()
            })
            .collect()
    }

    fn handle(&mut self, event: Event) {
        let has_intent = |input: &Input, start: String| {
            input.intent.as_deref().is_some_and(|intent| intent.starts_with(&start))
        };
        match event {
            Event::Link(_)
            | Event::Fingers(_)
            | Event::Carry { .. }
            | Event::Pinch { .. }
            | Event::SetProgress { .. } => {}
            Event::Touch { x, y, press } => self.touch(x, y, press),
            Event::Drag { from, to } => {
                let across = to.0 - from.0;
                let down = to.1 - from.1;
                // DroidBot names the way that the content scrolls, which is against the finger.
                let direction = if down.abs() > across.abs() {
                    if down < 0 { "DOWN" } else { "UP" }
                } else if across < 0 {
                    "RIGHT"
                } else {
                    "LEFT"
                };
                self.follow_or_note(
                    Origin::CurrentState,
                    &format!("scroll {direction}"),
                    |input| {
                        input.event_type == "scroll"
                            && input
                                .direction
                                .as_deref()
                                .is_some_and(|own| own.eq_ignore_ascii_case(direction))
                    },
                );
            }
            Event::Key(KEY_DELETE) => self.edit(|text| {
                text.pop();
            }),
            Event::Key(code) => {
                let name = match code {
                    KEY_BACK => "BACK",
                    KEY_HOME => "HOME",
                    KEY_ENTER => "ENTER",
                    KEY_MENU => "MENU",
                    _ => return,
                };
                let origin = if code == KEY_HOME { Origin::AnyState } else { Origin::CurrentState };
                self.follow_or_note(origin, &format!("key {name}"), |input| {
                    input.name.as_deref() == Some(name)
                });
            }
            Event::Keys(added) | Event::Text(added) => self.edit(|text| text.push_str(&added)),
            Event::Clear => self.edit(String::clear),
            Event::Launch { package, mode } => {
                if mode == LaunchMode::Restart
                    || self.screens[&self.current_state].package != package
                {
                    self.taken.clear();
                    self.follow(Origin::AnyState, |input| {
                        has_intent(input, format!("am start {package}/"))
                    });
                }
            }
            Event::Stop(package) => {
                self.follow(Origin::AnyState, |input| {
                    has_intent(input, format!("am force-stop {package}"))
                });
            }
        }
    }

    fn take_notes(&mut self) -> Vec<String> {
        self.unrecorded.take()
    }

    fn reset(&mut self) {
        self.current_state = self.first_state.clone();
        self.taken = Vec::new();
        self.focus = None;
        self.typed = HashMap::new();
    }
}
