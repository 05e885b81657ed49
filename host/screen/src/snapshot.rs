//! One reading of the phone: its hierarchy and its windows.

use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::hierarchy::Node;
use crate::{CoverKind, Hierarchy, Pixels, Rect, Windows};

const SYSTEM_UI: &str = "com.android.systemui";
/// Parts of keyboards' package ids, for a hierarchy that comes with no list of windows.
const KEYBOARDS: [&str; 3] = [".inputmethod", ".honeyboard", ".swiftkey"];

fn is_bar_shaped(area: Rect) -> bool {
    area.width().min(area.height()) * 5 < area.width().max(area.height())
}

/// What a snapshot's hierarchy is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// The window with the focus, whole.
    #[default]
    ActiveWindow,
    /// Every window, without the views that another window covers.
    AllWindows,
    /// The same, but with the views that the keyboard covers.
    AllWindowsAndUnderKeyboard,
    /// Nothing, for this reason. Only the pixels can be read.
    NoTree(&'static str),
}

/// A short message that an app has shown. It is in no window that can be read.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Toast {
    /// It tells a toast from an earlier one with the same text.
    pub number: u64,
    pub package: String,
    pub text: String,
    /// Its app is neither in front nor one that the task has acted in.
    #[serde(skip)]
    pub is_unrelated: bool,
}

/// One reading of the phone, whole. Only the gate sees it.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub hierarchy: Hierarchy,
    pub windows: Windows,
    /// `None` unless its pixels were looked at.
    pub pixels: Option<Pixels>,
    pub source: Source,
    /// Those of the last few seconds, if the driver hears of them.
    pub toasts: Vec<Toast>,
    /// `None` unless it was read from a phone.
    pub read_at: Option<Instant>,
    /// By the phone's clock.
    pub minute_of_day: Option<u32>,
    /// The page in front is a vendor's, and was reached from Settings.
    pub from_settings: bool,
}

impl Snapshot {
    pub(crate) fn time_since(&self, earlier: &Self) -> Duration {
        self.read_at
            .zip(earlier.read_at)
            .map_or(Duration::ZERO, |(now, then)| now.duration_since(then))
    }

    pub(crate) fn is_keyboard(&self, root: &Node) -> bool {
        let mut known = self.windows.system.iter().chain(&self.windows.covers);
        let is_listed = known
            .any(|window| window.kind == CoverKind::Keyboard && window.package == root.package);
        let in_front =
            self.windows.focus.as_ref().is_some_and(|focus| focus.package == root.package);
        !in_front
            && !root.package.is_empty()
            && (is_listed || KEYBOARDS.iter().any(|part| root.package.contains(part)))
    }

    pub(crate) fn is_system_bar(&self, root: &Node) -> bool {
        let mut bars =
            self.windows.system.iter().filter(|window| window.kind == CoverKind::SystemBar);
        let is_listed =
            bars.any(|bar| bar.package == root.package && bar.bounds.overlaps(root.bounds));
        // The brightness dialog has a bar's shape and owner too, but it takes the focus.
        let is_in_front =
            self.windows.focus.as_ref().is_some_and(|focus| focus.package == root.package)
                && self.windows.frame.is_some_and(|frame| {
                    is_bar_shaped(frame) && frame.contains(root.bounds.centre())
                });
        (root.package == SYSTEM_UI || is_listed) && is_bar_shaped(root.bounds) && !is_in_front
    }

    /// Takes the status bar and the navigation bar out of the hierarchy.
    pub fn drop_system_bars(&mut self) {
        let frames: Vec<Rect> = self
            .windows
            .system
            .iter()
            .filter(|window| window.kind == CoverKind::SystemBar)
            .map(|bar| bar.bounds)
            .collect();
        // The volume panel has a bar's shape and owner too.
        let lies_in_bar = |root: &Node| {
            frames.is_empty() || frames.iter().any(|frame| frame.contains(root.bounds.centre()))
        };
        let bars = self
            .hierarchy
            .roots()
            .filter(|(_, root)| self.is_system_bar(root) && lies_in_bar(root));
        self.hierarchy.drop_windows(&bars.map(|(index, _)| index).collect());
    }

    pub(crate) fn is_popup(&self, root: &Node) -> bool {
        let mut popups = self.windows.covers.iter().filter(|cover| cover.kind == CoverKind::Popup);
        popups.any(|popup| {
            popup.package == root.package && popup.bounds.intersect(root.bounds) == root.bounds
        })
    }

    /// Whether the hierarchy is of another app than the one with the focus.
    pub fn is_of_other_app(&self) -> bool {
        let Some(focus) = self.windows.focus.as_ref().filter(|focus| !focus.package.is_empty())
        else {
            return false;
        };
        let mut windows = self.hierarchy.roots().filter(|(_, root)| !self.is_system_bar(root));
        !windows.any(|(_, root)| root.package == focus.package || root.package.is_empty())
    }

    /// The top node of the window in front.
    pub(crate) fn front(&self) -> Option<usize> {
        let takes_focus = |root: &Node| {
            !self.is_keyboard(root) && !self.is_system_bar(root) && !self.is_popup(root)
        };
        let candidates = || self.hierarchy.roots().filter(|(_, root)| takes_focus(root));
        let focused = self.windows.focus.as_ref().map(|focus| &focus.package);
        // The resident server does not say which has the focus. Of an app's windows, the small one
        // is on top.
        let of_focus = candidates().filter(|(_, root)| Some(&root.package) == focused).min_by_key(
            |(_, root)| (!root.stacking.is_some_and(|own| own.has_focus), root.bounds.area()),
        );
        of_focus
            .or_else(|| candidates().max_by_key(|(_, root)| root.bounds.area()))
            .map(|(index, _)| index)
    }

    /// The package in the foreground. Empty if the phone does not say.
    pub fn app(&self) -> &str {
        match self.front().map(|root| self.hierarchy.nodes[root].package.as_str()) {
            Some(package) if !package.is_empty() => package,
            _ => self.windows.focus.as_ref().map_or("", |focus| &focus.package),
        }
    }

    /// The class of the activity in the foreground, if known.
    pub fn activity(&self) -> &str {
        self.windows
            .focus
            .as_ref()
            .filter(|focus| focus.package == self.app())
            .map_or("", |focus| &focus.activity)
    }

    /// The packages that have a window here, and the empty name for what belongs to none.
    pub fn packages(&self) -> std::collections::BTreeSet<&str> {
        let roots = self.hierarchy.roots().map(|(_, root)| root.package.as_str());
        let covers = self
            .windows
            .covers
            .iter()
            .chain(&self.windows.toasts)
            .map(|cover| cover.package.as_str());
        roots.chain(covers).chain(self.windows.beneath.as_deref()).chain([""]).collect()
    }

    pub fn is_locked(&self) -> bool {
        let keyguard = |node: &Node| {
            node.package == SYSTEM_UI && node.is_visible() && node.id().starts_with("keyguard_")
        };
        self.windows.locked == Some(true)
            || self.app() == SYSTEM_UI && self.hierarchy.nodes.iter().any(keyguard)
    }

    /// The display as far as it is known.
    pub fn display(&self) -> Rect {
        let reach = |far: Rect, (_, root): (usize, &Node)| {
            Rect::new(0, 0, far.right.max(root.bounds.right), far.bottom.max(root.bounds.bottom))
        };
        self.hierarchy.roots().fold(self.windows.display.unwrap_or_default(), reach)
    }
}
