//! What a reading of the screen may have missed. An absence proves nothing there.

use crate::hierarchy::Node;
use crate::{Cover, CoverKind, Element, Rect, Role, Screen, Snapshot, Source};

/// The ids of the frames that Android's and Material's dialogs and sheets are built in.
const DIALOG_IDS: [&str; 4] = ["alertTitle", "parentPanel", "design_bottom_sheet", "touch_outside"];

impl Snapshot {
    /// Whether a dialog, menu or sheet is in front, and hides the page beneath it from the dump.
    pub fn is_dialog(&self) -> bool {
        let Some(root) = self.front() else { return false };
        let nodes = &self.hierarchy.nodes;
        let window = nodes[root].bounds;
        // Flutter and Compose draw a modal in the page's own window, over a labelled scrim that
        // closes it.
        let is_scrim = |index: usize| {
            let node = &nodes[index];
            let is_leaf_before_more = node.end == index + 1 && node.end < nodes[root].end;
            let fills_top = node.bounds.top == window.top && node.bounds.width() == window.width();
            let is_plain = node.class == "View" && node.clickable && !node.description.is_empty();
            is_plain && is_leaf_before_more && fills_top && node.bounds.area() * 3 >= window.area()
        };
        self.windows.is_dialog
            || (root..nodes[root].end).any(is_scrim)
            || window.left > 0 && window.top > 0
            || window.top > self.display().height() / 8
            || nodes[root..nodes[root].end].iter().any(|node| DIALOG_IDS.contains(&node.id()))
    }

    /// Whether the home screen is in front.
    pub fn is_launcher(&self) -> bool {
        self.windows.is_home || self.app().contains("launcher") || self.app() == "com.miui.home"
    }

    /// The windows that are large enough to hide a control of the one in front. Cursor handles are
    /// not.
    fn large_covers(&self) -> impl Iterator<Item = &Cover> {
        let front = self.front_area();
        let is_large =
            move |cover: &&Cover| cover.bounds.intersect(front).area() * 25 > front.area();
        self.windows
            .covers
            .iter()
            .filter(|cover| cover.kind != CoverKind::SystemBar)
            .filter(is_large)
    }

    /// Whether something like a list of suggestions is open.
    pub fn has_popup(&self) -> bool {
        self.large_covers().any(|cover| cover.kind == CoverKind::Popup)
    }

    /// Whether a popup is open that the dump leaves out.
    pub fn has_unread_popup(&self) -> bool {
        self.source == Source::ActiveWindow && self.has_popup()
    }

    /// The large windows under which the dump shows nothing.
    fn hiding_covers(&self) -> impl Iterator<Item = &Cover> {
        self.large_covers().filter(|cover| match self.source {
            Source::ActiveWindow => false,
            Source::AllWindowsAndUnderKeyboard => cover.kind != CoverKind::Keyboard,
            Source::AllWindows | Source::NoTree(_) => true,
        })
    }

    /// Whether the dump leaves out what lies under the keyboard or another window.
    pub fn leaves_out_covered(&self) -> bool {
        self.hiding_covers().next().is_some()
    }

    /// Whether the dump may leave out something that comes before this area, so that counting up to
    /// it goes wrong.
    pub(crate) fn may_leave_out_before(&self, area: Rect) -> bool {
        let lies_before =
            |cover: &Cover| cover.bounds.top < area.top && cover.bounds.intersect(area) != area;
        self.hiding_covers().any(lies_before)
    }
}

impl Screen {
    /// Whether the page's own content may be still to come, though its bars are there.
    fn awaits_content(&self) -> bool {
        let window = self.snapshot.front_area();
        let middle = window.grown(-window.width() / 3, -window.height() / 4);
        let is_spinner = |node: &Node| {
            let is_round_and_small =
                node.bounds.width() < (node.bounds.height() * 2).min(window.width() / 3);
            node.class == "ProgressBar"
                && is_round_and_small
                && middle.contains(node.bounds.centre())
        };
        let is_skeleton = |node: &Node| {
            let names = format!("{} {}", node.class, node.id()).to_lowercase();
            (names.contains("shimmer") || names.contains("skeleton"))
                && node.bounds.area() * 4 >= window.area()
        };
        let mut nodes = self.snapshot.hierarchy.nodes.iter().filter(|node| node.is_visible());
        // A message such as "Loading…" ends in an ellipsis in every language.
        let ends_in_ellipsis = |element: &Element| {
            element.role == Role::Text
                && element.name().is_some_and(|name| name.ends_with('…') || name.ends_with("..."))
        };
        self.is_loading()
            || nodes.any(|node| is_spinner(node) || is_skeleton(node))
            || self.content().count() <= 3
                && self.content().any(|(_, element)| ends_in_ellipsis(element))
    }

    /// Whether a large web view or surface shows nothing that the tree or OCR could read.
    fn has_unread_area(&self) -> bool {
        let is_read = |area: Rect| {
            let mut others = self
                .content()
                .map(|(_, element)| element)
                .filter(|element| element.role != Role::Opaque);
            others.any(|element| element.name().is_some() && area.contains(element.bounds.centre()))
        };
        let opaque = self
            .content()
            .map(|(_, element)| element)
            .filter(|element| element.role == Role::Opaque);
        let mut large = opaque
            .filter(|element| element.bounds.area() * 4 >= self.snapshot.front_area().area())
            .take(4);
        large.any(|element| !is_read(element.bounds))
    }

    /// Why something could be on this page and not among its elements.
    pub fn blind_spot(&self) -> Option<&'static str> {
        let snapshot = &self.snapshot;
        let says_something = self.content().any(|(_, element)| {
            element.role != Role::Opaque
                && (element.name().is_some() || element.role == Role::Field)
        });
        let pixels_unread = snapshot.pixels.as_ref().is_none_or(|pixels| pixels.lack.is_some());
        let reasons = [
            (
                snapshot.is_locked() || snapshot.windows.awake == Some(false),
                "the phone is locked or its screen is off",
            ),
            (!says_something, "nothing on the screen could be read"),
            (self.awaits_content(), "the page is still loading"),
            (pixels_unread && self.is_blind(), "the screen's pixels could not be read"),
            (self.has_unread_area(), "a web view or surface shows nothing that could be read"),
            (snapshot.has_unread_popup(), "a popup is open that this driver cannot read"),
            (
                snapshot.leaves_out_covered(),
                "the keyboard or another window hides a part of the page",
            ),
        ];
        reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
    }
}
