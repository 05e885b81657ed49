//! The actions of some tasks, without their detours.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use thenar_core::text::fold;
use thenar_core::{Action, Key, Result, apps};
use thenar_gate::{ActionRecord, ActionTrace};
use thenar_screen::{Element, Screen};

/// An action, with the screens before and after it parsed.
pub(super) struct RouteStep {
    pub action_record: ActionRecord<String>,
    pub from: Option<Rc<Screen>>,
    pub to: Rc<Screen>,
    /// The index in `from` of the element that the action was aimed at.
    pub element: Option<usize>,
    /// The same for the element on which a drag ended.
    pub destination: Option<usize>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It leads to the same screen from anywhere.
    Jump,
    /// It only moves about.
    Move,
    Toggle,
    /// It may have changed something that no screen shows, so it is never left out.
    Effect,
}

/// Whether an action was done on the launcher's home screen or in an app.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Launcher,
    App,
}

fn is_search(element: &Element) -> bool {
    element
        .name()
        .into_iter()
        .chain([element.id.as_str()])
        .any(|name| fold(name).contains("search"))
}

impl RouteStep {
    pub fn aimed_at(&self) -> Option<&Element> {
        Some(&self.from.as_ref()?.elements[self.element?])
    }

    pub fn toggles(&self) -> bool {
        self.kind == Kind::Toggle
    }

    /// How it changes the back stack's height.
    fn back_stack_change(&self) -> i32 {
        match (&self.action_record.action, self.aimed_at()) {
            (Action::Key(Key::Back), _) => -1,
            (Action::Tap { .. }, Some(element)) if element.is_named("Navigate up") => -1,
            (Action::Tap { .. }, _) => i32::from(self.kind == Kind::Move),
            _ => 0,
        }
    }

    /// The bounds and role of the field, if the action typed into one.
    fn typed_field(&self) -> Option<&([i32; 4], String)> {
        if matches!(self.action_record.action, Action::Type { .. }) {
            self.action_record.element.as_ref()
        } else {
            None
        }
    }

    fn resumes(&self, app: &str) -> bool {
        matches!(self.action_record.action, Action::OpenApp { from_start: false, .. })
            && apps::same(&self.action_record.app, app)
    }

    fn classify(&self, place: Place, previous: Option<&Self>) -> Kind {
        let after_typing = previous.is_some_and(|previous| {
            previous.kind == Kind::Effect
                && matches!(previous.action_record.action, Action::Type { .. })
        });
        // "Add to cart" opens a page too, but not one that is named as the button is.
        let opens_its_page = |element: &Element| {
            let title = fold(self.to.title.as_deref().unwrap_or_default());
            let moved = self.from.as_ref().is_some_and(|from| self.to.is_new_page_after(from));
            moved
                && element
                    .name()
                    .is_some_and(|name| title.contains(&fold(name)) || name == "Navigate up")
        };
        match (&self.action_record.action, self.aimed_at()) {
            _ if !self.action_record.changes_before.is_empty() => Kind::Effect,
            (Action::OpenApp { from_start: true, .. } | Action::OpenSettings { .. }, _) => {
                Kind::Jump
            }
            (Action::Tap { long: false, .. }, Some(element)) if element.checked.is_some() => {
                Kind::Toggle
            }
            _ if self.action_record.guarded => Kind::Effect,
            // Many editors save when they are left.
            (Action::Key(Key::Back), _) | (Action::Tap { .. }, _) if after_typing => Kind::Effect,
            (
                Action::OpenApp { .. }
                | Action::Scroll { .. }
                | Action::Key(Key::Back | Key::Home | Key::HideKeyboard),
                _,
            ) => Kind::Move,
            (Action::Swipe { .. }, _) if place == Place::Launcher => Kind::Move,
            (Action::Tap { long: false, .. }, Some(element))
                if opens_its_page(element) || is_search(element) =>
            {
                Kind::Move
            }
            (Action::Type { .. }, Some(element)) if is_search(element) => Kind::Move,
            _ => Kind::Effect,
        }
    }
}

pub(super) struct Screens<'a> {
    pub trace: &'a ActionTrace,
    read: HashMap<String, Rc<Screen>>,
}

impl<'a> Screens<'a> {
    pub fn of(trace: &'a ActionTrace) -> Self {
        Self { trace, read: HashMap::new() }
    }

    pub fn get(&mut self, name: &str) -> Result<Rc<Screen>> {
        if !self.read.contains_key(name) {
            self.read.insert(name.into(), Rc::new(self.trace.screen(name)?));
        }
        Ok(self.read[name].clone())
    }
}

/// The element with these bounds and this role.
fn element_of(screen: &Screen, (sides, role): &([i32; 4], String)) -> Option<usize> {
    screen
        .elements
        .iter()
        .rposition(|element| element.bounds.sides() == *sides && element.role.as_str() == role)
}

fn read_steps(screens: &mut Screens<'_>) -> Result<Vec<RouteStep>> {
    let mut route_steps: Vec<RouteStep> = Vec::new();
    let mut opened = BTreeSet::new();
    let mut launcher: Option<String> = None;
    for mut action_record in screens.trace.actions.clone() {
        let from = action_record.from.as_deref().map(|name| screens.get(name)).transpose()?;
        let to = screens.get(&action_record.to)?;
        let on_launcher =
            action_record.app.contains("launcher") || launcher.as_ref() == Some(&action_record.app);
        match action_record.action {
            Action::Key(Key::Home) => launcher = Some(to.app().to_owned()),
            // A tap on an icon becomes a launch, because icons lie elsewhere on other phones.
            Action::Tap { long: false, .. } if on_launcher && to.app() != action_record.app => {
                action_record.app = to.app().into();
                action_record.started = Some(format!("{}/{}", to.app(), to.snapshot.activity()));
                action_record.action =
                    Action::OpenApp { app: action_record.app.clone(), from_start: false };
            }
            Action::OpenApp { .. }
            | Action::OpenSettings { .. }
            | Action::Type { .. }
            | Action::TypeSecret { .. }
            | Action::Gesture(_) => {}
            _ if !action_record.changed
                && !action_record.guarded
                && action_record.changes_before.is_empty() =>
            {
                continue;
            }
            _ => {}
        }
        // An app that came up on its first page is best opened there, wherever it was left.
        if let Action::OpenApp { from_start, .. } = &mut action_record.action {
            let is_first_page = !to.elements.iter().any(|element| element.is_named("Navigate up"));
            *from_start |= !opened.contains(&action_record.app) && is_first_page;
        }
        opened.insert(action_record.app.clone());
        action_record.from =
            action_record.from.or(route_steps.last().map(|last| last.action_record.to.clone()));
        let [element, destination] = [&action_record.element, &action_record.destination]
            .map(|element| element_of(from.as_ref()?, element.as_ref()?));
        let mut route_step =
            RouteStep { action_record, from, to, element, destination, kind: Kind::Effect };
        let place = if on_launcher { Place::Launcher } else { Place::App };
        route_step.kind = route_step.classify(place, route_steps.last());
        route_steps.push(route_step);
    }
    Ok(route_steps)
}

/// The same screen can lie on another back stack, from which Back leads elsewhere.
fn keeps_back_stack(route_steps: &[RouteStep]) -> bool {
    let mut height = 0;
    for route_step in route_steps {
        height += route_step.back_stack_change();
        if height < 0 {
            return false;
        }
    }
    height == 0
}

pub(super) fn route(screens: &mut Screens<'_>) -> Result<Vec<RouteStep>> {
    let mut kept: Vec<RouteStep> = Vec::new();
    let mut ahead = read_steps(screens)?.into_iter();
    while let Some(mut route_step) = ahead.next() {
        let comes_back_to = |app: &str| {
            !apps::same(app, &route_step.action_record.app)
                && ahead.as_slice().iter().any(|later| later.resumes(app))
        };
        let needless = |last: &mut RouteStep| {
            matches!(last.kind, Kind::Jump | Kind::Move) && !comes_back_to(&last.action_record.app)
        };
        while route_step.kind == Kind::Jump && kept.pop_if(needless).is_some() {}
        // Typing replaces a field's text, so only the last typing into a field matters.
        let is_overwritten = |last: &mut RouteStep| {
            last.action_record.changes_before.is_empty()
                && last.typed_field().is_some()
                && last.typed_field() == route_step.typed_field()
        };
        if let Some(replaced) = kept.pop_if(is_overwritten) {
            route_step.action_record.from = replaced.action_record.from;
            route_step.from = replaced.from;
            route_step.element = replaced.element;
        }
        let kind = route_step.kind;
        let arrival = route_step.action_record.to.clone();
        kept.push(route_step);
        // Moves that come back to where they began are left out, and so is a switch that is set
        // back.
        if !matches!(kind, Kind::Move | Kind::Toggle) {
            continue;
        }
        let same_kind = kept.iter().rev().take_while(|earlier| earlier.kind == kind).count();
        let starts_detour = |index: &usize| {
            kept[*index].action_record.from.as_ref() == Some(&arrival)
                && keeps_back_stack(&kept[*index..])
        };
        let detour_start = (kept.len() - same_kind..kept.len()).find(starts_detour);
        if let Some(start) = detour_start {
            kept.truncate(start);
        }
    }
    Ok(kept)
}
