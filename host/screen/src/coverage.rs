//! What a reading of the screen may have missed. An absence proves nothing there.

use crate::{Cover, CoverKind, Rect, Role, Screen, Snapshot, Source};

/// The ids of the frames that Android's and Material's dialogs and sheets are built in.
const DIALOG_IDS: [&str; 4] = ["alertTitle", "parentPanel", "design_bottom_sheet", "touch_outside"];

impl Snapshot {
    /// Whether a dialog, menu or sheet is in front, and hides the page beneath it from the dump.
    pub fn is_dialog(&self) -> bool {
        let Some(root) = self.front() else { return false };
        let nodes = &self.hierarchy.nodes;
        let window = nodes[root].bounds;
        self.windows.is_dialog
            || window.left > 0 && window.top > 0
            || window.top > self.display().height() / 8
            || nodes[root..nodes[root].end].iter().any(|node| DIALOG_IDS.contains(&node.id()))
    }

    /// Whether the home screen is in front.
    pub fn is_launcher(&self) -> bool {
        self.windows.is_home || self.app().contains("launcher") || self.app() == "com.miui.home"
    }

    /// The windows that are large enough to hide a control of the one in front. Cursor handles are not.
    fn large_covers(&self) -> impl Iterator<Item = &Cover> {
        let front = self.front_area();
        let is_large = move |cover: &&Cover| cover.bounds.intersect(front).area() * 25 > front.area();
        self.windows.covers.iter().filter(|cover| cover.kind != CoverKind::SystemBar).filter(is_large)
    }

    /// Whether something like a list of suggestions is open.
    pub fn has_popup(&self) -> bool {
        self.large_covers().any(|cover| cover.kind == CoverKind::Popup)
    }

    /// Whether a popup is open that the dump leaves out.
    pub fn has_unread_popup(&self) -> bool {
        self.source == Source::ActiveWindow && self.has_popup()
    }

    /// Whether the dump leaves out what lies under the keyboard or another window.
    pub fn leaves_out_covered(&self) -> bool {
        self.source != Source::ActiveWindow && self.large_covers().next().is_some()
    }

    /// Whether the dump may leave out something that comes before this area, so that counting up to it goes wrong.
    pub(crate) fn may_leave_out_before(&self, area: Rect) -> bool {
        let lies_before = |cover: &Cover| cover.bounds.top < area.top && cover.bounds.intersect(area) != area;
        self.source != Source::ActiveWindow && self.large_covers().any(lies_before)
    }
}

impl Screen {
    /// Why something could be on this page and not among its elements.
    pub fn blind_spot(&self) -> Option<&'static str> {
        let snapshot = &self.snapshot;
        let says_something = self.content().any(|(_, element)| {
            element.role != Role::Opaque && (element.name().is_some() || element.role == Role::Field)
        });
        let pixels_unread = snapshot.pixels.as_ref().is_none_or(|pixels| pixels.lack.is_some());
        let reasons = [
            (snapshot.is_locked() || snapshot.windows.awake == Some(false), "the phone is locked or its screen is off"),
            (!says_something, "nothing on the screen could be read"),
            (self.is_loading(), "the page is still loading"),
            (pixels_unread && self.is_blind(), "the screen's pixels could not be read"),
            (snapshot.has_unread_popup(), "a popup is open that this driver cannot read"),
            (snapshot.leaves_out_covered(), "the keyboard or another window hides a part of the page"),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }
}
