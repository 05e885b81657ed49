//! A screen as its tree of views, for test flows whose selectors are written against that.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use thenar_core::ViewKey;

use crate::hierarchy::Node;
use crate::{CoverKind, Element, Point, Reach, Rect, Role, Screen, Sight, Source};

#[derive(Clone, Debug, Default)]
pub struct View {
    pub parent: Option<usize>,
    /// With its package, if the app gives that.
    pub id: String,
    pub text: String,
    pub description: String,
    pub hint: String,
    /// The part of it that is on the display. A toast has none.
    pub bounds: Rect,
    pub clickable: bool,
    pub enabled: bool,
    pub selected: bool,
    pub checked: bool,
    pub focused: bool,
    pub is_under_keyboard: bool,
    pub key: ViewKey,
}

#[derive(Clone, Debug)]
pub struct FocusedField {
    pub length: usize,
    /// `None` for a password or a secret.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Those that are on the display, parents before children.
    pub views: Vec<View>,
    pub display: Rect,
    /// Where a swipe may start.
    pub away_from_edges: Rect,
    pub system_bars: Vec<Rect>,
    pub focused_field: Option<FocusedField>,
    /// The phone gave no tree, so a view that is not here may still show.
    pub is_missing: bool,
}

fn key_of(node: &Node) -> ViewKey {
    let mut hasher = DefaultHasher::new();
    (&node.package, &node.class, &node.resource_id, &node.text, &node.description)
        .hash(&mut hasher);
    ViewKey { digest: hasher.finish(), bounds: node.bounds.sides() }
}

impl Screen {
    /// The nodes that a tenth or more of is on the display, and their ancestors.
    fn shown_nodes(&self) -> Vec<usize> {
        let nodes = &self.snapshot.hierarchy.nodes;
        let display = self.snapshot.display();
        let mut packages = HashSet::from([""]);
        packages.extend(self.elements.iter().map(|element| element.package.as_str()));
        packages.extend(self.roots.iter().map(|root| nodes[*root].package.as_str()));
        let mut is_shown = vec![false; nodes.len()];
        for root in &self.roots {
            for index in (*root..nodes[*root].end).rev() {
                let node = &nodes[index];
                let on_display = node.bounds.intersect(display).area();
                is_shown[index] |= node.is_visible()
                    && on_display * 10 >= node.bounds.area()
                    && packages.contains(node.package.as_str());
                if let Some(parent) = node.parent {
                    is_shown[parent] |= is_shown[index];
                }
            }
        }
        (0..nodes.len()).filter(|index| is_shown[*index]).collect()
    }

    fn focused_field(&self) -> Option<FocusedField> {
        let index = self.focused().filter(|index| self.elements[*index].role == Role::Field)?;
        let field = &self.elements[index];
        let raw = self.raw_text(index);
        let text = if field.password || field.masked { None } else { Some(raw.into()) };
        Some(FocusedField { length: raw.chars().count(), text })
    }

    /// `sight` is the one that the screen was made with.
    pub fn tree(&self, sight: &Sight<'_>) -> Tree {
        let snapshot = &self.snapshot;
        let windows = &snapshot.windows;
        let display = snapshot.display();
        let clean = |text: &str| {
            let text = sight.mask.apply(text);
            if sight.redact { crate::redact(&text) } else { text }
        };
        let fields = self.elements.iter().filter(|element| element.role == Role::Field);
        let fields: HashMap<usize, &Element> = fields.map(|field| (field.node, field)).collect();
        let keyboard = windows.covers.iter().find(|cover| cover.kind == CoverKind::Keyboard);
        let mut places = HashMap::new();
        let mut views = Vec::new();
        for index in self.shown_nodes() {
            let node = &snapshot.hierarchy.nodes[index];
            let text = match fields.get(&index) {
                Some(field) if field.masked => field.value.clone(),
                Some(field)
                    if field.password && field.unshown_hint.is_none() && node.text != node.hint =>
                {
                    "•".repeat(node.text.chars().count())
                }
                _ => clean(&node.text),
            };
            let bounds = node.bounds.intersect(display);
            places.insert(index, views.len());
            views.push(View {
                parent: node.parent.map(|parent| places[&parent]),
                id: sight.mask.apply(&node.resource_id),
                description: if node.description == node.text {
                    text.clone()
                } else {
                    clean(&node.description)
                },
                text,
                hint: clean(&node.hint),
                bounds,
                clickable: node.clickable,
                enabled: !node.disabled,
                selected: node.selected,
                checked: node.checked,
                focused: node.focused,
                is_under_keyboard: keyboard
                    .is_some_and(|keys| keys.bounds.intersect(bounds) == bounds),
                key: key_of(node),
            });
        }
        let toast = |text: &String| View { text: text.clone(), enabled: true, ..View::default() };
        views.extend(self.toasts.iter().map(|shown| toast(&shown.text)));
        let bars = windows.system.iter().filter(|window| window.kind == CoverKind::SystemBar);
        Tree {
            views,
            display,
            away_from_edges: snapshot.away_from_edges(),
            system_bars: bars.map(|bar| bar.bounds).collect(),
            focused_field: self.focused_field(),
            is_missing: matches!(snapshot.source, Source::NoTree(_)),
        }
    }

    /// The same view on this screen: the one in the same place, or else the only one like it.
    fn find_view(&self, key: &ViewKey) -> Option<usize> {
        let nodes = &self.snapshot.hierarchy.nodes;
        let mut alike = self.shown_nodes();
        alike.retain(|index| key_of(&nodes[*index]).digest == key.digest);
        let unmoved = alike.iter().find(|index| nodes[**index].bounds.sides() == key.bounds);
        match (unmoved, alike.as_slice()) {
            (Some(index), _) | (None, [index]) => Some(*index),
            (None, _) => None,
        }
    }

    /// Where a finger reaches the view: at `offset` from its corner, or else in the middle of the
    /// part that no window covers. `None` if it has gone.
    pub fn reach_view(&self, key: &ViewKey, offset: Option<[i32; 2]>) -> Option<Reach> {
        let node = &self.snapshot.hierarchy.nodes[self.find_view(key)?];
        let mut area = node.bounds.intersect(self.snapshot.display());
        if let Some([across, down]) = offset {
            let (x, y) = (area.left + across, area.top + down);
            area = area.intersect(Rect::new(x, y, x + 1, y + 1));
        }
        let covers = self.snapshot.covers_of(node.root);
        let free = area.largest_part_outside(covers.iter().map(|(_, cover)| *cover));
        let is_under_keys =
            covers.iter().any(|(kind, cover)| *kind == CoverKind::Keyboard && cover.overlaps(area));
        Some(match free {
            Some(free) if !free.is_empty() => Reach::At(free.centre()),
            _ if is_under_keys => Reach::UnderKeyboard,
            _ => Reach::Covered,
        })
    }

    /// The same for a point of the display, which may lie in any window that the screen shows.
    pub fn reach_point(&self, point: Point) -> Reach {
        let nodes = &self.snapshot.hierarchy.nodes;
        let is_free_in = |root: &usize| {
            nodes[*root].bounds.contains(point)
                && !self.snapshot.covers_of(*root).iter().any(|(_, cover)| cover.contains(point))
        };
        // A tap beside a dialog goes to the dialog too, and closes it. One outside the dialog's page
        // would go to another app of a split screen.
        let is_uncovered =
            !self.snapshot.windows.covers.iter().any(|one| one.bounds.contains(point));
        let is_beside_dialog =
            is_uncovered && self.snapshot.windows.page.is_some_and(|page| page.contains(point));
        if self.roots.iter().any(is_free_in) || is_beside_dialog {
            Reach::At(point)
        } else {
            Reach::Covered
        }
    }
}
