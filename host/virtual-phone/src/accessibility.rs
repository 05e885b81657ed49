//! What Android's accessibility service gives a client that asks for every window.

use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::device::{Device, STATUS_BAR};
use crate::view::{Area, DRAWN, Dumper, Layer, SURFACE, View, Window};
use crate::world::Event;

const KEY_PASTE: u32 = 279;

// The types of `AccessibilityWindowInfo`.
pub(crate) const APPLICATION: u8 = 1;
pub(crate) const INPUT_METHOD: u8 = 2;
const SYSTEM: u8 = 3;

pub(crate) struct Toast {
    pub number: u64,
    pub package: String,
    pub text: String,
    pub shown: Instant,
}

impl Toast {
    pub fn to_json(&self) -> Value {
        json!({"number": self.number, "package": self.package, "text": self.text})
    }
}

#[derive(Clone)]
pub(crate) struct AccessibleWindow {
    pub id: u32,
    pub kind: u8,
    pub layer: usize,
    pub display: u32,
    pub focused: bool,
    pub bounds: Area,
    pub package: String,
    pub root: View,
}

/// Android leaves out an empty text, and the helper a flag that is not set.
fn without_defaults(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !(value.is_null() || *value == "" || *value == false));
    }
    object
}

/// From Android 11, a switch and a slider put their state into words.
fn state_description(view: &View) -> String {
    match (view.checked, view.percent) {
        (Some(true), _) if view.class.ends_with("Switch") => "ON".into(),
        (Some(false), _) if view.class.ends_with("Switch") => "OFF".into(),
        (_, Some(percent)) => format!("{percent}%"),
        _ => String::new(),
    }
}

#[derive(Serialize)]
struct WindowJson {
    id: u32,
    r#type: u8,
    layer: usize,
    display: u32,
    focused: bool,
    bounds: Area,
    nodes: Vec<Value>,
}

impl AccessibleWindow {
    pub fn to_json(&self, api_level: u32) -> Value {
        let mut nodes = Vec::new();
        let mut pending = vec![(&self.root, 0, 0)];
        while let Some((view, depth, index)) = pending.pop() {
            nodes.push(without_defaults(json!({
                "depth": depth,
                "bounds": view.area,
                "order": view.order.unwrap_or(index + 1),
                "class": view.class,
                "package": self.package,
                "id": view.id,
                "text": if view.is_field() && view.text == view.hint { "" } else { &view.text },
                "description": view.description,
                "hint": view.hint,
                "state": if api_level >= 30 { state_description(view) } else { String::new() },
                "range": view.percent.map(|percent| [0, 100, percent]),
                "clickable": view.clickable,
                "long_clickable": view.long_clickable,
                "checkable": view.checked.is_some(),
                "checked": view.checked == Some(true),
                "scrollable": view.scrollable,
                "focusable": view.clickable || view.focusable,
                "focused": view.focused,
                "selected": view.selected,
                "editable": view.is_field(),
                "password": view.password,
                "disabled": view.disabled,
                "hidden": view.hidden,
            })));
            let children = view.children.iter().enumerate().rev();
            pending.extend(children.map(|(index, child)| (child, depth + 1, index)));
        }
        let Self { id, kind, layer, display, focused, bounds, .. } = *self;
        json!(WindowJson { id, r#type: kind, layer, display, focused, bounds, nodes })
    }
}

/// The event that a key comes to.
pub(crate) fn key_event(device: &Device, code: u32) -> Event {
    if code == KEY_PASTE { Event::Text(device.system().clipboard) } else { Event::Key(code) }
}

impl Device {
    /// The topmost comes first. Views that other windows cover are still in them.
    pub fn accessible_windows(&self) -> Vec<AccessibleWindow> {
        let windows = if self.has_fault("helper-wrong-screen") {
            vec![self.idle_launcher(self.world.size())]
        } else {
            self.dumped_windows(Dumper::Helper)
        };
        let focus = windows.iter().rposition(Window::takes_focus);
        let describe = |(layer, window): (usize, Window)| {
            let Window { id, package, mut root, .. } = window;
            let bounds = root.area;
            let kind = match window.layer {
                Layer::Activity | Layer::Dialog | Layer::Popup => APPLICATION,
                Layer::Keyboard => INPUT_METHOD,
                Layer::Overlay | Layer::StatusBar | Layer::NavigationBar | Layer::Keyguard => {
                    SYSTEM
                }
            };
            if kind == INPUT_METHOD {
                root.area[1] = STATUS_BAR;
            }
            root.visit(&mut |view| {
                let is_surface = view.class == SURFACE;
                view.children.retain(|child| !is_surface && !child.class.ends_with(DRAWN));
            });
            let display = self.display_id();
            let focused = focus == Some(layer);
            AccessibleWindow { id, kind, layer, display, focused, bounds, package, root }
        };
        windows.into_iter().enumerate().map(describe).rev().collect()
    }

    pub fn focused_field(&self) -> Option<View> {
        let window = self.focused()?;
        window.root.all().into_iter().find(|view| view.focused && view.is_field()).cloned()
    }

    /// What `ACTION_SET_TEXT` on the focused field comes to. `None` if the field refuses it.
    pub fn set_text_events(&self, text: &str) -> Option<Vec<Event>> {
        if self.focused_field()?.disabled {
            return None;
        }
        if self.has_fault("no-set-text") {
            return Some(Vec::new());
        }
        let mut events = vec![Event::Clear, Event::Text(text.into())];
        if self.has_fault("clears-text") {
            events.push(Event::Clear);
        }
        Some(events)
    }

    /// The activities that a launcher shows, with their labels.
    pub fn labelled_apps(&self) -> Vec<Value> {
        let mut apps = Vec::new();
        for app in self.apps() {
            let Some(activity) = app.entry else { continue };
            // Android calls an activity with no label by its name.
            let label = app.label.unwrap_or_else(|| activity.clone());
            apps.push(json!({
                "package": app.package, "activity": activity, "label": label, "for_tv": app.for_tv,
            }));
        }
        apps
    }
}
