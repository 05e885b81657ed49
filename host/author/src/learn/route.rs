//! The actions of some tasks, without their detours.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use thenar_core::text::fold;
use thenar_core::{Action, Key, Result, apps};
use thenar_engine::{Deed, Trail};
use thenar_screen::{Element, Screen};

/// An action, with its screens read.
pub(super) struct Hop {
    pub deed: Deed<String>,
    pub from: Option<Rc<Screen>>,
    pub to: Rc<Screen>,
    /// In `from`.
    pub element: Option<usize>,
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

fn is_search(element: &Element) -> bool {
    element.name().into_iter().chain([element.id.as_str()]).any(|name| fold(name).contains("search"))
}

impl Hop {
    pub fn aimed_at(&self) -> Option<&Element> {
        Some(&self.from.as_ref()?.elements[self.element?])
    }

    pub fn toggles(&self) -> bool {
        self.kind == Kind::Toggle
    }

    /// How it changes the back stack's height.
    fn climb(&self) -> i32 {
        match (&self.deed.action, self.aimed_at()) {
            (Action::Key(Key::Back), _) => -1,
            (Action::Tap { .. }, Some(element)) if element.is_named("Navigate up") => -1,
            (Action::Tap { .. }, _) => i32::from(self.kind == Kind::Move),
            _ => 0,
        }
    }

    fn resumes(&self, app: &str) -> bool {
        matches!(self.deed.action, Action::OpenApp { from_start: false, .. }) && apps::same(&self.deed.app, app)
    }

    fn classify(&self, on_launcher: bool, after_typing: bool) -> Kind {
        // "Add to cart" opens a page too, but not one that is named as the button is.
        let opens_its_page = |element: &Element| {
            let title = fold(self.to.title.as_deref().unwrap_or_default());
            let moved = self.from.as_ref().is_some_and(|from| self.to.is_new_page_after(from));
            moved && element.name().is_some_and(|name| title.contains(&fold(name)) || name == "Navigate up")
        };
        match (&self.deed.action, self.aimed_at()) {
            (Action::OpenApp { from_start: true, .. } | Action::OpenSettings { .. }, _) => Kind::Jump,
            (Action::Tap { long: false, .. }, Some(element)) if element.checked.is_some() => Kind::Toggle,
            _ if self.deed.guarded => Kind::Effect,
            // Many editors save when they are left.
            (Action::Key(Key::Back), _) | (Action::Tap { .. }, _) if after_typing => Kind::Effect,
            (
                Action::OpenApp { .. } | Action::Scroll { .. } | Action::Key(Key::Back | Key::Home | Key::HideKeyboard),
                _,
            ) => Kind::Move,
            (Action::Swipe { .. }, _) if on_launcher => Kind::Move,
            (Action::Tap { long: false, .. }, Some(element)) if opens_its_page(element) || is_search(element) => {
                Kind::Move
            }
            (Action::Type { .. }, Some(element)) if is_search(element) => Kind::Move,
            _ => Kind::Effect,
        }
    }
}

pub(super) struct Screens<'a> {
    pub trail: &'a Trail,
    read: HashMap<String, Rc<Screen>>,
}

impl<'a> Screens<'a> {
    pub fn of(trail: &'a Trail) -> Self {
        Self { trail, read: HashMap::new() }
    }

    pub fn get(&mut self, name: &str) -> Result<Rc<Screen>> {
        if !self.read.contains_key(name) {
            self.read.insert(name.into(), Rc::new(self.trail.screen(name)?));
        }
        Ok(self.read[name].clone())
    }
}

/// The element with these bounds and this role.
fn element_of(screen: &Screen, (sides, role): &([i32; 4], String)) -> Option<usize> {
    screen.elements.iter().rposition(|element| element.bounds.sides() == *sides && element.role.as_str() == role)
}

fn hops(screens: &mut Screens<'_>) -> Result<Vec<Hop>> {
    let (mut hops, mut opened, mut launcher) = (Vec::<Hop>::new(), BTreeSet::new(), None);
    for mut deed in screens.trail.deeds.clone() {
        let (from, to) = (deed.from.as_deref().map(|name| screens.get(name)).transpose()?, screens.get(&deed.to)?);
        let on_launcher = deed.app.contains("launcher") || launcher.as_ref() == Some(&deed.app);
        match deed.action {
            Action::Key(Key::Home) => launcher = Some(to.app().to_owned()),
            // Icons are in other places on other phones.
            Action::Tap { long: false, .. } if on_launcher && to.app() != deed.app => {
                (deed.app, deed.started) = (to.app().into(), Some(format!("{}/{}", to.app(), to.snapshot.activity())));
                deed.action = Action::OpenApp { app: deed.app.clone(), from_start: false };
            }
            Action::OpenApp { .. } | Action::OpenSettings { .. } | Action::Type { .. } | Action::TypeSecret { .. } => {}
            _ if !deed.changed && !deed.guarded => continue,
            _ => {}
        }
        // An app that came up on its first page is best opened there, wherever it was left.
        if let Action::OpenApp { from_start, .. } = &mut deed.action {
            *from_start |=
                !opened.contains(&deed.app) && !to.elements.iter().any(|element| element.is_named("Navigate up"));
        }
        opened.insert(deed.app.clone());
        deed.from = deed.from.or(hops.last().map(|last| last.deed.to.clone()));
        let element =
            from.as_ref().zip(deed.element.as_ref()).and_then(|(screen, element)| element_of(screen, element));
        let mut hop = Hop { deed, from, to, element, kind: Kind::Effect };
        let typed = |last: &Hop| last.kind == Kind::Effect && matches!(last.deed.action, Action::Type { .. });
        hop.kind = hop.classify(on_launcher, hops.last().is_some_and(typed));
        hops.push(hop);
    }
    Ok(hops)
}

/// The same screen can lie on another back stack, from which Back leads elsewhere.
fn keeps_back_stack(hops: &[Hop]) -> bool {
    hops.iter().try_fold(0, |height, hop| Some(height + hop.climb()).filter(|height| *height >= 0)) == Some(0)
}

pub(super) fn route(screens: &mut Screens<'_>) -> Result<Vec<Hop>> {
    let (mut kept, mut ahead) = (Vec::<Hop>::new(), hops(screens)?.into_iter());
    while let Some(mut hop) = ahead.next() {
        let comes_back_to =
            |app: &str| !apps::same(app, &hop.deed.app) && ahead.as_slice().iter().any(|later| later.resumes(app));
        let needless = |last: &mut Hop| matches!(last.kind, Kind::Jump | Kind::Move) && !comes_back_to(&last.deed.app);
        while hop.kind == Kind::Jump && kept.pop_if(needless).is_some() {}
        // Typing replaces a field's text.
        let field = |hop: &Hop| hop.deed.element.clone().filter(|_| matches!(hop.deed.action, Action::Type { .. }));
        if let Some(replaced) = kept.pop_if(|last| field(last).is_some() && field(last) == field(&hop)) {
            (hop.deed.from, hop.from, hop.element) = (replaced.deed.from, replaced.from, replaced.element);
        }
        let (kind, arrival) = (hop.kind, hop.deed.to.clone());
        kept.push(hop);
        // Moves that come back to where they began, or a switch that is set back.
        let same_kind = kept
            .iter()
            .rev()
            .take_while(|earlier| earlier.kind == kind && matches!(kind, Kind::Move | Kind::Toggle))
            .count();
        if let Some(start) = (kept.len() - same_kind..kept.len())
            .find(|place| kept[*place].deed.from.as_ref() == Some(&arrival) && keeps_back_stack(&kept[*place..]))
        {
            kept.truncate(start);
        }
    }
    Ok(kept)
}
