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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: i32,
    end: i32,
}

impl Span {
    fn length(self) -> i32 {
        self.end - self.start
    }
}

/// How many of a list's marks are where a move would have put them, and how many are not.
struct Agreement {
    found: usize,
    missing: usize,
}

fn along(bounds: Rect, direction: Direction) -> Span {
    if direction.is_vertical() {
        Span { start: bounds.top, end: bounds.bottom }
    } else {
        Span { start: bounds.left, end: bounds.right }
    }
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

/// A list as one screen shows it.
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
    /// Combines the parts of one element that two screens showed.
    pub fn join(self, other: Self) -> Self {
        let start = self.along.start.min(other.along.start);
        let end = self.along.end.max(other.along.end);
        Self { along: Span { start, end }, ..self }
    }

    /// Whether both are places of the same element. A row at the edge shows only a part of itself.
    pub fn is_same(self, other: Self) -> bool {
        let shared = self.along.end.min(other.along.end) - self.along.start.max(other.along.start);
        let shorter = self.along.length().min(other.along.length());
        self.side == other.side
            && self.depth == other.depth
            && shared * 2 > shorter
            && (self.across.start - other.across.start).abs() <= TOLERANCE
    }
}

impl List {
    fn span(&self) -> Span {
        along(self.area, self.direction)
    }

    fn row_lengths(&self) -> Vec<i32> {
        let mut lengths: Vec<i32> = self.rows.iter().map(|row| row.length()).collect();
        lengths.sort_unstable();
        lengths
    }

    /// Whether its rows leave no room for another.
    pub fn is_full(&self) -> bool {
        let Some(first) = self.rows.first() else { return false };
        let Some(last) = self.rows.last() else { return false };
        let usual = self.row_lengths()[self.rows.len() / 2];
        first.start - self.span().start < usual * 2 && self.span().end - last.end < usual
    }

    /// Whether its last row runs up to its edge, as a row that goes on past it would.
    pub fn reaches_edge(&self) -> bool {
        self.rows.last().is_some_and(|last| last.end >= self.visible_end)
    }

    /// Whether the row at the edge that lies in `direction` is shorter than the rest, which are all
    /// alike.
    pub fn has_cut_row(&self, direction: Direction) -> bool {
        let [first, middle @ .., last] = self.rows.as_slice() else { return false };
        let (row, is_at_edge) = match direction {
            Direction::Up | Direction::Left => (first, first.start <= self.span().start),
            Direction::Down | Direction::Right => (last, last.end >= self.span().end),
        };
        let are_alike =
            middle.len() > 1 && middle.iter().all(|other| other.length() == middle[0].length());
        is_at_edge && are_alike && row.length() < middle[0].length()
    }

    /// Compares its marks with those of `later`, supposing that the list has moved by `pixels`.
    fn agreement(&self, later: &Self, pixels: i32) -> Agreement {
        let Span { start, end } = later.span();
        let in_sight = self
            .marks
            .iter()
            .filter(|mark| mark.span.start - pixels > start && mark.span.end - pixels < end);
        let is_there = |mark: &&Mark| {
            later.marks.iter().any(|other| {
                (mark.span.start - pixels - other.span.start).abs() <= TOLERANCE
                    && other.text == mark.text
            })
        };
        let (found, missing): (Vec<&Mark>, Vec<&Mark>) = in_sight.partition(is_there);
        Agreement { found: found.len(), missing: missing.len() }
    }

    /// Compares it with the same list on a later screen, after a scroll towards `direction`.
    pub fn shift_to(&self, later: &Self, direction: Direction) -> Shift {
        let shift = self.shift_by_marks(later, direction);
        // If the whole list has moved sideways, as on a page that was still sliding in, each row
        // has a new place and would be taken for another.
        let sideways = across(self.area, direction).start - across(later.area, direction).start;
        Shift { is_certain: shift.is_certain && sideways.abs() <= TOLERANCE, ..shift }
    }

    fn shift_by_marks(&self, later: &Self, direction: Direction) -> Shift {
        let sign = if matches!(direction, Direction::Down | Direction::Right) { 1 } else { -1 };
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for mark in self.marks.iter().chain(&later.marks) {
            *counts.entry(&mark.text).or_default() += 1;
        }
        // `moves` holds each distance that would bring a text onto an equal one. `anchored` holds
        // those that rest on a text which is not repeated.
        let mut moves = BTreeSet::new();
        let mut anchored = BTreeSet::new();
        for mark in &self.marks {
            for other in later.marks.iter().filter(|other| other.text == mark.text) {
                let pixels = mark.span.start - other.span.start;
                if pixels * sign >= 0 {
                    moves.insert(pixels);
                    if counts[mark.text.as_str()] == 2 {
                        anchored.insert(pixels);
                    }
                }
            }
        }
        let least = if counts.values().all(|count| *count <= 2) { 1 } else { 2 };
        let scored = anchored.into_iter().map(|pixels| (self.agreement(later, pixels), pixels));
        let sound = scored.filter(|(agreement, _)| {
            agreement.found >= least && agreement.missing * 2 <= agreement.found
        });
        if let Some((_, pixels)) = sound.max_by_key(|(agreement, _)| agreement.found) {
            return Shift { pixels, is_certain: true };
        }
        let fits = |pixels: &i32| {
            let agreement = self.agreement(later, *pixels);
            agreement.found >= 2 && agreement.missing == 0
        };
        let fitting: Vec<i32> = moves.into_iter().take(MAX_MARKS).filter(fits).collect();
        let length = self.span().length();
        let likeliest =
            fitting.iter().copied().min_by_key(|pixels| (pixels.abs() - length / 2).abs());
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
        let spans: BTreeSet<Span> =
            self.children(node).map(|row| along(nodes[row].bounds, direction)).collect();
        spans.into_iter().collect()
    }

    fn list_at(&self, node: usize, direction: Direction) -> List {
        let nodes = &self.snapshot.hierarchy.nodes;
        let own = &nodes[node];
        let Span { start, end } = along(own.bounds, direction);
        let inside = || nodes[node + 1..own.end].iter().filter(|inner| inner.is_visible());
        let mark = |inner: &Node| {
            let span = along(inner.bounds, direction);
            let text = format!("{}{}", inner.text, inner.description);
            if !text.is_empty() && span.start > start && span.end < end {
                Some(Mark { text, span })
            } else {
                None
            }
        };
        let bars = self
            .snapshot
            .windows
            .system
            .iter()
            .filter(|window| window.kind == CoverKind::SystemBar);
        let bar_starts = bars
            .filter(|bar| bar.bounds.overlaps(own.bounds))
            .map(|bar| along(bar.bounds, direction).start);
        List {
            node,
            visible_end: bar_starts.filter(|bar_start| *bar_start > start).fold(end, i32::min),
            area: own.bounds,
            is_marked: own.scrollable,
            is_loading: inside().any(|inner| {
                inner.class == "ProgressBar" && inner.bounds.width() < inner.bounds.height() * 2
            }),
            direction,
            rows: self.rows_of(node, direction),
            marks: inside().filter_map(mark).take(MAX_MARKS).collect(),
        }
    }

    /// A container that its rows fill, though it does not say that it scrolls.
    fn unmarked_list(&self, direction: Direction) -> Option<List> {
        let root = self.snapshot.front()?;
        let nodes = &self.snapshot.hierarchy.nodes;
        let has_rows = |node: &usize| {
            let rows = self.rows_of(*node, direction);
            let room = along(nodes[*node].bounds, direction).length();
            let is_list_class =
                LIST_CLASSES.iter().any(|class| nodes[*node].class.ends_with(class));
            let are_stacked = rows.windows(2).all(|pair| pair[1].start >= pair[0].end - TOLERANCE);
            // A toolbar, a page and a bar beneath it are stacked too, but one of them takes most of
            // the room.
            let are_rows = rows.len() >= 3 && rows.iter().all(|row| row.length() * 2 <= room);
            are_stacked && (are_rows || is_list_class && rows.len() >= 2)
        };
        let is_large = |node: &usize| nodes[*node].bounds.area() * 5 >= nodes[root].bounds.area();
        let containers = (root..nodes[root].end).filter(is_large).take(MAX_MARKS).filter(has_rows);
        let lists = containers.map(|node| self.list_at(node, direction)).filter(List::is_full);
        lists.max_by_key(|list| (list.rows.len(), list.node))
    }

    /// What a scroll in `direction` would move: the element `within`, else the likeliest list, else
    /// a surface.
    pub fn list(&self, within: Option<usize>, direction: Direction) -> Option<List> {
        if let Some(root) = self.snapshot.front()
            && self.is_blind()
        {
            return Some(self.list_at(root, direction));
        }
        match within.or(self.main_list(direction)).map(|element| self.elements[element].node) {
            Some(node) => Some(self.list_at(node, direction)),
            None => self.unmarked_list(direction),
        }
    }

    /// The container that is in the place of a list on an earlier screen.
    pub fn same_list(&self, earlier: &List) -> Option<List> {
        let node =
            self.snapshot.hierarchy.nodes.iter().rposition(|node| node.bounds == earlier.area)?;
        Some(self.list_at(node, earlier.direction))
    }

    /// Where an element is, if `list` has moved by `offset` since it was first seen.
    pub fn place_of(&self, element: usize, list: Option<&List>, offset: i32) -> Place {
        let hierarchy = &self.snapshot.hierarchy;
        let own = &self.elements[element];
        let direction = list.map_or(Direction::Down, |list| list.direction);
        let side = match list {
            Some(list) if own.node != list.node && hierarchy.encloses(list.node, own.node) => {
                std::cmp::Ordering::Equal
            }
            Some(list) if own.node > list.node => std::cmp::Ordering::Greater,
            Some(_) | None => std::cmp::Ordering::Less,
        };
        let offset = if side.is_eq() { offset } else { 0 };
        let on_screen = along(own.bounds, direction);
        let in_list = Span { start: on_screen.start + offset, end: on_screen.end + offset };
        let depth = hierarchy.ancestors(own.node).count();
        Place { side, along: in_list, across: across(own.bounds, direction), depth }
    }
}
