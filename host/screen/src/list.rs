//! Lists: which part of a screen scrolls, how far it has moved, and whether it may hold more.

use std::collections::{BTreeSet, HashMap};

use thenar_core::Direction;

use crate::hierarchy::Node;
use crate::{CoverKind, Rect, Screen};

/// OCR places one text a little differently in two pictures.
const TOLERANCE: i32 = 6;
/// Comparing two screens costs the square of this at worst.
const MAX_MARKS: usize = 150;
const LIST_CLASSES: [&str; 4] = ["RecyclerView", "ListView", "ScrollView", "GridView"];

/// Where something starts and ends along the way that a list moves.
type Span = (i32, i32);

fn along(bounds: Rect, direction: Direction) -> Span {
    if direction.is_vertical() { (bounds.top, bounds.bottom) } else { (bounds.left, bounds.right) }
}

fn across(bounds: Rect, direction: Direction) -> Span {
    along(bounds, if direction.is_vertical() { Direction::Right } else { Direction::Down })
}

/// A text that is wholly in sight. It shows how far the list has moved.
#[derive(Debug)]
struct Mark {
    text: String,
    span: Span,
}

/// One screen's sight of a list.
#[derive(Debug)]
pub struct List {
    node: usize,
    pub area: Rect,
    /// The phone says that it scrolls.
    pub is_marked: bool,
    /// It shows a spinner, so more rows may be on their way.
    pub is_loading: bool,
    direction: Direction,
    /// Where it ends, or goes under the navigation bar, beneath which a dump can leave rows out.
    visible_end: i32,
    rows: Vec<Span>,
    marks: Vec<Mark>,
}

/// How far a list's content has moved towards its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift {
    pub pixels: i32,
    /// False if rows may have gone by unseen, or cannot be told apart.
    pub is_certain: bool,
}

/// Where an element is in a list, wherever that is scrolled. The order is that of reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Before the list, in it, or after it.
    side: std::cmp::Ordering,
    along: Span,
    across: Span,
    depth: usize,
}

impl Place {
    /// All that two sights of one element have shown of it.
    pub fn join(self, other: Self) -> Self {
        Self { along: (self.along.0.min(other.along.0), self.along.1.max(other.along.1)), ..self }
    }

    /// Whether both are sights of one element. A row at the edge shows only a part of itself.
    pub fn is_same(self, other: Self) -> bool {
        let shared = self.along.1.min(other.along.1) - self.along.0.max(other.along.0);
        let shorter = (self.along.1 - self.along.0).min(other.along.1 - other.along.0);
        (self.side, self.depth) == (other.side, other.depth)
            && shared * 2 > shorter
            && (self.across.0 - other.across.0).abs() <= TOLERANCE
    }
}

impl List {
    fn span(&self) -> Span {
        along(self.area, self.direction)
    }

    fn row_lengths(&self) -> Vec<i32> {
        let mut lengths: Vec<i32> = self.rows.iter().map(|(start, end)| end - start).collect();
        lengths.sort_unstable();
        lengths
    }

    /// Whether its rows leave no room for another.
    pub fn is_full(&self) -> bool {
        let (Some(first), Some(last)) = (self.rows.first(), self.rows.last()) else { return false };
        let usual = self.row_lengths()[self.rows.len() / 2];
        first.0 - self.span().0 < usual * 2 && self.span().1 - last.1 < usual
    }

    /// Whether its last row runs up to its edge, as a row that goes on past it would.
    pub fn reaches_edge(&self) -> bool {
        self.rows.last().is_some_and(|last| last.1 >= self.visible_end)
    }

    /// Whether the row at the edge that lies in `direction` is shorter than the rest, which are all alike.
    pub fn has_cut_row(&self, direction: Direction) -> bool {
        let [first, middle @ .., last] = self.rows.as_slice() else { return false };
        let length = |row: &Span| row.1 - row.0;
        let (row, is_at_edge) = match direction {
            Direction::Up | Direction::Left => (first, first.0 <= self.span().0),
            Direction::Down | Direction::Right => (last, last.1 >= self.span().1),
        };
        let are_alike = middle.len() > 1 && middle.iter().all(|other| length(other) == length(&middle[0]));
        is_at_edge && are_alike && length(row) < length(&middle[0])
    }

    /// How many of its marks are in `later` after a move by `pixels`, and how many should be and are not.
    fn agreement(&self, later: &Self, pixels: i32) -> (usize, usize) {
        let (start, end) = later.span();
        let in_sight = self.marks.iter().filter(|mark| mark.span.0 - pixels > start && mark.span.1 - pixels < end);
        let is_there = |mark: &&Mark| {
            later
                .marks
                .iter()
                .any(|other| (mark.span.0 - pixels - other.span.0).abs() <= TOLERANCE && other.text == mark.text)
        };
        let (found, missing): (Vec<&Mark>, Vec<&Mark>) = in_sight.partition(is_there);
        (found.len(), missing.len())
    }

    /// Compares it with a later sight of it, after a scroll towards `direction`.
    pub fn shift_to(&self, later: &Self, direction: Direction) -> Shift {
        let sign = if matches!(direction, Direction::Down | Direction::Right) { 1 } else { -1 };
        let mut counts: HashMap<&str, usize> = HashMap::new();
        self.marks.iter().chain(&later.marks).for_each(|mark| *counts.entry(&mark.text).or_default() += 1);
        // The moves that would bring some text to its equal, and those of them that rest on a text with no twin.
        let (mut moves, mut anchored) = (BTreeSet::new(), BTreeSet::new());
        for mark in &self.marks {
            for other in later.marks.iter().filter(|other| other.text == mark.text) {
                let pixels = mark.span.0 - other.span.0;
                if pixels * sign >= 0 {
                    moves.insert(pixels);
                    anchored.extend((counts[mark.text.as_str()] == 2).then_some(pixels));
                }
            }
        }
        let least = if counts.values().all(|count| *count <= 2) { 1 } else { 2 };
        let scored = anchored.into_iter().map(|pixels| (self.agreement(later, pixels), pixels));
        let sound = scored.filter(|((found, missing), _)| *found >= least && missing * 2 <= *found);
        if let Some((_, pixels)) = sound.max_by_key(|((found, _), _)| *found) {
            return Shift { pixels, is_certain: true };
        }
        let fits = |pixels: &i32| matches!(self.agreement(later, *pixels), (2.., 0));
        let fitting: Vec<i32> = moves.into_iter().take(MAX_MARKS).filter(fits).collect();
        let length = self.span().1 - self.span().0;
        let likeliest = fitting.iter().copied().min_by_key(|pixels| (pixels.abs() - length / 2).abs());
        // Repeated rows can line up by chance after a fling that left no row in sight.
        Shift { pixels: likeliest.unwrap_or(length * sign), is_certain: fitting == [0] }
    }
}

impl Screen {
    fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let nodes = &self.snapshot.hierarchy.nodes;
        std::iter::successors(Some(parent + 1), |child| Some(nodes.get(*child)?.end))
            .take_while(move |child| *child < nodes[parent].end)
            .filter(|child| nodes[*child].is_visible())
    }

    /// The spans of a list's rows. They can lie inside wrappers, and side by side.
    fn rows_of(&self, mut node: usize, direction: Direction) -> Vec<Span> {
        while let [only] = self.children(node).take(2).collect::<Vec<_>>()[..] {
            node = only;
        }
        let nodes = &self.snapshot.hierarchy.nodes;
        let spans: BTreeSet<Span> = self.children(node).map(|row| along(nodes[row].bounds, direction)).collect();
        spans.into_iter().collect()
    }

    fn list_at(&self, node: usize, direction: Direction) -> List {
        let nodes = &self.snapshot.hierarchy.nodes;
        let (own, (start, end)) = (&nodes[node], along(nodes[node].bounds, direction));
        let inside = || nodes[node + 1..own.end].iter().filter(|inner| inner.is_visible());
        let mark = |inner: &Node| {
            let (span, text) = (along(inner.bounds, direction), format!("{}{}", inner.text, inner.description));
            (!text.is_empty() && span.0 > start && span.1 < end).then_some(Mark { text, span })
        };
        let bars = self.snapshot.windows.system.iter().filter(|window| window.kind == CoverKind::SystemBar);
        let bar_starts = bars.filter(|bar| bar.bounds.overlaps(own.bounds)).map(|bar| along(bar.bounds, direction).0);
        List {
            node,
            visible_end: bar_starts.filter(|bar_start| *bar_start > start).fold(end, i32::min),
            area: own.bounds,
            is_marked: own.scrollable,
            is_loading: inside()
                .any(|inner| inner.class == "ProgressBar" && inner.bounds.width() < inner.bounds.height() * 2),
            direction,
            rows: self.rows_of(node, direction),
            marks: inside().filter_map(mark).take(MAX_MARKS).collect(),
        }
    }

    /// A container that its rows fill, though it does not say that it scrolls.
    fn unmarked_list(&self, direction: Direction) -> Option<List> {
        let (root, nodes) = (self.snapshot.front()?, &self.snapshot.hierarchy.nodes);
        let has_rows = |node: &usize| {
            let (rows, (start, end)) = (self.rows_of(*node, direction), along(nodes[*node].bounds, direction));
            let is_list_class = LIST_CLASSES.iter().any(|class| nodes[*node].class.ends_with(class));
            let are_stacked = rows.windows(2).all(|pair| pair[1].0 >= pair[0].1 - TOLERANCE);
            // A toolbar, a page and a bar beneath it are stacked too, but one of them takes most of the room.
            let are_rows = rows.len() >= 3 && rows.iter().all(|row| (row.1 - row.0) * 2 <= end - start);
            are_stacked && (are_rows || is_list_class && rows.len() >= 2)
        };
        let is_large = |node: &usize| nodes[*node].bounds.area() * 5 >= nodes[root].bounds.area();
        let containers = (root..nodes[root].end).filter(is_large).take(MAX_MARKS).filter(has_rows);
        let lists = containers.map(|node| self.list_at(node, direction)).filter(List::is_full);
        lists.max_by_key(|list| (list.rows.len(), list.node))
    }

    /// What a scroll in `direction` would move: the element `within`, else the likeliest list, else a surface.
    pub fn list(&self, within: Option<usize>, direction: Direction) -> Option<List> {
        let drawn_on = self.snapshot.front().filter(|_| self.is_blind());
        match within.or(self.main_list(direction)).map(|element| self.elements[element].node) {
            _ if drawn_on.is_some() => drawn_on.map(|root| self.list_at(root, direction)),
            Some(node) => Some(self.list_at(node, direction)),
            None => self.unmarked_list(direction),
        }
    }

    /// The container that is in the place of a list on an earlier screen.
    pub fn same_list(&self, earlier: &List) -> Option<List> {
        let node = self.snapshot.hierarchy.nodes.iter().rposition(|node| node.bounds == earlier.area)?;
        Some(self.list_at(node, earlier.direction))
    }

    /// Where an element is, if `list` has moved by `offset` since it was first seen.
    pub fn place_of(&self, element: usize, list: Option<&List>, offset: i32) -> Place {
        let (hierarchy, own) = (&self.snapshot.hierarchy, &self.elements[element]);
        let direction = list.map_or(Direction::Down, |list| list.direction);
        let side = match list {
            Some(list) if own.node != list.node && hierarchy.encloses(list.node, own.node) => std::cmp::Ordering::Equal,
            Some(list) if own.node > list.node => std::cmp::Ordering::Greater,
            _ => std::cmp::Ordering::Less,
        };
        let ((start, end), offset) = (along(own.bounds, direction), if side.is_eq() { offset } else { 0 });
        let depth = hierarchy.ancestors(own.node).count();
        Place { side, along: (start + offset, end + offset), across: across(own.bounds, direction), depth }
    }
}
