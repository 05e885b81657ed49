//! Where a finger must land to reach an element.

use std::cmp::Reverse;

use thenar_core::Direction;

use crate::{CoverKind, Point, Rect, Role, Screen, Snapshot};

/// A sliver thinner than this is not worth aiming at, unless the element is no larger itself.
const MIN_SIDE: i32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    At(Point),
    /// Or under the suggestions that came with it. Back closes both.
    UnderKeyboard,
    Covered,
}

/// Which of the controls that overlap an element a tap must keep clear of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Avoid {
    AllControls,
    ControlsOnTop,
}

/// Whether the keyboard and its suggestions are taken as they are, or as if Back had closed them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyboard {
    Unchanged,
    Closed,
}

impl Snapshot {
    /// A stroke from the display's edge is the system's: back, home or the notification shade.
    pub fn away_from_edges(&self) -> Rect {
        let display = self.display();
        let x = display.width() / 12;
        let y = display.height() / 25;
        Rect::new(x, y, display.right - x, display.bottom - y)
    }

    /// For each node, its place in the order of painting: later lies on top.
    fn paint_order(&self) -> Vec<usize> {
        let nodes = &self.hierarchy.nodes;
        let mut children: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
        let mut stack = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            match node.parent {
                Some(parent) => children[parent].push(index),
                None => stack.push(index),
            }
        }
        // Where layers are not known, small windows lie on large ones, and the focused one on its
        // equals.
        let app = self.app();
        stack.sort_by_key(|index| {
            let root = &nodes[*index];
            (Reverse(root.stacking.map(|own| own.layer)), root.bounds.area(), root.package != app)
        });
        let mut order = vec![0; nodes.len()];
        let mut next = 0;
        while let Some(index) = stack.pop() {
            order[index] = next;
            next += 1;
            children[index].sort_by_key(|child| nodes[*child].drawing_order);
            stack.extend(children[index].iter().rev());
        }
        order
    }

    /// The parts of the display that other windows take from the window with this top node.
    pub(crate) fn covers_of(&self, root: usize) -> Vec<(CoverKind, Rect)> {
        let own = &self.hierarchy.nodes[root];
        // A cover that is this window itself, such as the status bar, does not hide it.
        let listed = self.windows.covers.iter().filter(|cover| {
            cover.bounds.intersect(own.bounds) != own.bounds || cover.package != own.package
        });
        let smaller = self.hierarchy.roots().filter(|(_, other)| {
            let layers = other.stacking.zip(own.stacking);
            let lies_beneath = layers.is_some_and(|(other, own)| other.layer < own.layer);
            other.is_visible() && other.bounds.area() < own.bounds.area() && !lies_beneath
        });
        let keyboard_listed =
            self.windows.covers.iter().any(|cover| cover.kind == CoverKind::Keyboard);
        let mut covers: Vec<(CoverKind, Rect)> =
            listed.map(|cover| (cover.kind, cover.bounds)).collect();
        for (_, other) in smaller {
            if self.is_keyboard(other) {
                if !keyboard_listed {
                    covers.push((CoverKind::Keyboard, other.bounds));
                }
            } else if !self.is_popup(other) {
                covers.push((CoverKind::Overlay, other.bounds));
            }
        }
        covers
    }
}

impl Screen {
    /// Whether it is a row whose labels have scrolled out of the list. Nothing then says what a tap
    /// would do.
    fn is_cut_off(&self, element: usize) -> bool {
        let hierarchy = &self.snapshot.hierarchy;
        let own = self.node(element);
        let list = hierarchy
            .ancestors(self.elements[element].node)
            .find(|ancestor| hierarchy.nodes[*ancestor].scrollable);
        let Some(list) = list else { return false };
        if self.elements[element].name().is_some() || self.elements[element].role != Role::Button {
            return false;
        }
        let edges = hierarchy.nodes[list].bounds;
        let is_whole_row = |(index, other): (usize, &crate::Element)| {
            hierarchy.encloses(list, other.node)
                && other.name().is_some()
                && self.node(index).class == own.class
                && other.bounds.height() > own.bounds.height()
        };
        (own.bounds.top <= edges.top || own.bounds.bottom >= edges.bottom)
            && self.content().any(is_whole_row)
    }

    /// Where a tap would reach this element and nothing else.
    pub fn reach(&self, element: usize) -> Reach {
        if self.is_cut_off(element) {
            return Reach::Covered;
        }
        let snapshot = &self.snapshot;
        let own = self.elements[element].node;
        let hierarchy = &snapshot.hierarchy;
        let nodes = &snapshot.hierarchy.nodes;
        // Dumpers cut bounds to a display without its bars, yet leave a node whole that lies
        // entirely past that cut.
        let window = nodes[nodes[own].root].bounds;
        let display = snapshot.display();
        let past_cut = window.top == 0
            && nodes[own].bounds.top >= window.bottom
            && (display.bottom - window.bottom) * 8 < display.bottom;
        let uncut = |node: usize| {
            let bounds = nodes[node].bounds;
            if past_cut && bounds.bottom == window.bottom {
                Rect { bottom: display.bottom, ..bounds }
            } else {
                bounds
            }
        };
        let area = nodes[own].bounds.intersect(uncut(nodes[own].root)).intersect(display);
        let order = snapshot.paint_order();
        let overlapping_controls: Vec<usize> = (0..nodes.len())
            .filter(|other| {
                nodes[*other].is_visible()
                    && nodes[*other].takes_touch()
                    && nodes[*other].bounds.overlaps(area)
            })
            .filter(|other| {
                !hierarchy.encloses(*other, own)
                    && !snapshot.is_keyboard(&nodes[nodes[*other].root])
            })
            .filter(|other| {
                nodes[*other].root == nodes[own].root
                    || !snapshot.is_popup(&nodes[nodes[*other].root])
            })
            .collect();
        let covers = snapshot.covers_of(nodes[own].root);
        // With no keyboard showing, Back might leave the page instead of closing a popup.
        let typing = snapshot.windows.keyboard == Some(true);
        let is_closed_by_back =
            |kind: CoverKind| kind == CoverKind::Keyboard || kind == CoverKind::Popup && typing;
        let aim = |area: Rect, avoid: Avoid, keyboard: Keyboard| {
            let overlapping_controls = overlapping_controls
                .iter()
                .filter(|other| avoid == Avoid::AllControls || order[**other] > order[own])
                .map(|other| nodes[*other].bounds);
            let windows = covers
                .iter()
                .filter(|(kind, _)| keyboard == Keyboard::Unchanged || !is_closed_by_back(*kind))
                .map(|(_, bounds)| *bounds);
            let free = area.largest_part_outside(overlapping_controls.chain(windows))?;
            let is_wide_enough = free.width() >= MIN_SIDE.min(area.width());
            let is_tall_enough = free.height() >= MIN_SIDE.min(area.height());
            if is_wide_enough && is_tall_enough { Some(free.centre()) } else { None }
        };
        // Web pages do not list elements in the order they are painted, so a spot shared with
        // nothing is safest.
        let clipped =
            hierarchy.ancestors(own).fold(area, |area, ancestor| area.intersect(uncut(ancestor)));
        let in_lists = hierarchy.ancestors(own).filter(|ancestor| nodes[*ancestor].scrollable);
        let scrolled_in = in_lists.fold(area, |area, list| area.intersect(uncut(list)));
        let point = aim(clipped, Avoid::AllControls, Keyboard::Unchanged)
            .or_else(|| aim(clipped, Avoid::ControlsOnTop, Keyboard::Unchanged))
            .or_else(|| aim(scrolled_in, Avoid::ControlsOnTop, Keyboard::Unchanged));
        if let Some(point) = point {
            return Reach::At(point);
        }
        if aim(scrolled_in, Avoid::ControlsOnTop, Keyboard::Closed).is_some() {
            Reach::UnderKeyboard
        } else {
            Reach::Covered
        }
    }

    /// Whether a touch at the element's centre would reach it.
    pub fn has_free_centre(&self, element: usize) -> bool {
        let centre = self.elements[element].bounds.centre();
        self.control_at(centre).is_none_or(|index| index == element)
            && !self
                .snapshot
                .covers_of(self.node(element).root)
                .iter()
                .any(|(_, cover)| cover.contains(centre))
    }

    /// The control that a touch at this point goes to.
    pub fn control_at(&self, point: Point) -> Option<usize> {
        let order = self.snapshot.paint_order();
        let under = (0..self.elements.len()).filter(|index| {
            self.node(*index).takes_touch() && self.elements[*index].bounds.contains(point)
        });
        under.max_by_key(|index| order[self.elements[*index].node])
    }

    /// The smallest element at this point.
    pub fn element_at(&self, point: Point) -> Option<usize> {
        let under = self
            .content()
            .filter(|(_, element)| element.role != Role::List && element.bounds.contains(point));
        under.min_by_key(|(_, element)| element.bounds.area()).map(|(index, _)| index)
    }

    /// Whether a touch at this point goes to the window in front.
    pub fn is_free_at(&self, point: Point) -> bool {
        let covers = self.snapshot.front().map(|root| self.snapshot.covers_of(root));
        self.snapshot.front_area().contains(point)
            && covers.is_some_and(|covers| !covers.iter().any(|(_, cover)| cover.contains(point)))
    }

    /// The list that scrolling in `direction` most likely means.
    pub fn main_list(&self, direction: Direction) -> Option<usize> {
        let front = self.snapshot.front();
        let lists = self
            .content()
            .filter(|(index, element)| element.scrollable && Some(self.node(*index).root) == front);
        lists.map(|(index, _)| index).max_by_key(|index| {
            let class = &self.node(*index).class;
            let bounds = self.elements[*index].bounds;
            let sideways = class.contains("Horizontal")
                || class.contains("Pager")
                || bounds.height() * 3 < bounds.width();
            (sideways != direction.is_vertical(), bounds.area())
        })
    }

    /// Where a finger starts and ends to move across `percent` of an element, else of a list that
    /// does not say that it scrolls, else of the front window.
    pub fn stroke(
        &self,
        within: Option<usize>,
        direction: Direction,
        percent: u32,
    ) -> Option<(Point, Point)> {
        let snapshot = &self.snapshot;
        let root = within.map(|element| self.node(element).root).or(snapshot.front())?;
        let window = snapshot.hierarchy.nodes[root].bounds;
        let inner = snapshot.away_from_edges();
        let area = match within {
            Some(element) => self.elements[element].bounds,
            None if self.main_list(direction).is_some() => window,
            None => self.list(None, direction).map_or(window, |list| list.area),
        };
        let area = area.intersect(window).intersect(inner);
        let area = area
            .largest_part_outside(snapshot.covers_of(root).into_iter().map(|(_, bounds)| bounds))?;
        let span = if direction.is_vertical() { area.height() } else { area.width() };
        let half = (span - 1) * percent.min(100) as i32 / 200;
        let Point { x, y } = area.centre();
        let moved = |distance: i32| match direction {
            Direction::Up => Point { x, y: y - distance },
            Direction::Down => Point { x, y: y + distance },
            Direction::Left => Point { x: x - distance, y },
            Direction::Right => Point { x: x + distance, y },
        };
        Some((moved(-half), moved(half)))
    }
}
