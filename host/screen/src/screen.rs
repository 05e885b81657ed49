use std::fmt::Write;
use std::sync::Arc;

use crate::hierarchy::Node;
use crate::{
    CoverKind, Element, Hierarchy, Mask, Pixels, Rect, Role, Windows, element, identity, title, without_clocks,
};

const SYSTEM_UI: &str = "com.android.systemui";

/// One reading of the phone, whole. Only the gate sees it.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub hierarchy: Hierarchy,
    pub windows: Windows,
    /// `None` unless its pixels were looked at.
    pub pixels: Option<Pixels>,
}

impl Snapshot {
    pub(crate) fn is_keyboard(&self, root: &Node) -> bool {
        let named =
            self.windows.covers.iter().any(|cover| cover.kind == CoverKind::Keyboard && cover.package == root.package);
        let in_front = self.windows.focus.as_ref().is_some_and(|focus| focus.package == root.package);
        !in_front && !root.package.is_empty() && (named || root.package.contains(".inputmethod"))
    }

    pub(crate) fn is_system_bar(&self, root: &Node) -> bool {
        let (long, short) =
            (root.bounds.width().max(root.bounds.height()), root.bounds.width().min(root.bounds.height()));
        root.package == SYSTEM_UI && short * 5 < long
    }

    /// The top node of the window in front.
    pub(crate) fn front(&self) -> Option<usize> {
        let candidates =
            || self.hierarchy.roots().filter(|(_, root)| !self.is_keyboard(root) && !self.is_system_bar(root));
        let focused = self.windows.focus.as_ref().map(|focus| &focus.package);
        // The resident server lists windows in no order. Of an app's windows, the small one is on top.
        let of_focus =
            candidates().filter(|(_, root)| Some(&root.package) == focused).min_by_key(|(_, root)| root.bounds.area());
        of_focus.or_else(|| candidates().max_by_key(|(_, root)| root.bounds.area())).map(|(index, _)| index)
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
        self.windows.focus.as_ref().filter(|focus| focus.package == self.app()).map_or("", |focus| &focus.activity)
    }

    /// The packages that have a window here, and the empty name for what belongs to none.
    pub fn packages(&self) -> std::collections::BTreeSet<&str> {
        let roots = self.hierarchy.roots().map(|(_, root)| root.package.as_str());
        let covers = self.windows.covers.iter().chain(&self.windows.toasts).map(|cover| cover.package.as_str());
        roots.chain(covers).chain(self.windows.beneath.as_deref()).chain([""]).collect()
    }

    pub fn is_locked(&self) -> bool {
        let keyguard =
            |node: &Node| node.package == SYSTEM_UI && node.is_visible() && node.id().starts_with("keyguard_");
        self.windows.locked == Some(true) || self.app() == SYSTEM_UI && self.hierarchy.nodes.iter().any(keyguard)
    }

    /// The display as far as it is known.
    pub fn display(&self) -> Rect {
        let reach = |far: Rect, (_, root): (usize, &Node)| {
            Rect::new(0, 0, far.right.max(root.bounds.right), far.bottom.max(root.bounds.bottom))
        };
        self.hierarchy.roots().fold(self.windows.display.unwrap_or_default(), reach)
    }
}

/// What one skill may see.
pub struct Sight<'a> {
    pub shows: &'a (dyn Fn(&str) -> bool + Sync),
    pub mask: &'a Mask,
    /// Also hide personal data.
    pub redact: bool,
}

/// A snapshot as one skill sees it: other apps' windows cut out, and secrets hidden.
#[derive(Debug)]
pub struct Screen {
    pub snapshot: Arc<Snapshot>,
    /// Whether the skill may see the app in front. If not, there are no elements.
    pub in_scope: bool,
    pub elements: Vec<Element>,
    pub title: Option<String>,
    pub hash: String,
    pub(crate) identities: Vec<identity::Identity>,
    /// The top nodes of the windows that it shows.
    pub(crate) roots: Vec<usize>,
    /// There are secrets, which a window that was not read might show.
    pub(crate) has_secrets: bool,
}

impl Screen {
    pub fn new(snapshot: Arc<Snapshot>, sight: &Sight<'_>) -> Self {
        let (app, nodes) = (snapshot.app(), &snapshot.hierarchy.nodes);
        let in_scope = (sight.shows)(app);
        let owner = |package: &'_ str| if package.is_empty() { app.to_owned() } else { package.to_owned() };
        let mut shown = std::collections::HashMap::new();
        for node in nodes.iter().filter(|_| in_scope) {
            shown.entry(node.package.as_str()).or_insert_with(|| (sight.shows)(&owner(&node.package)));
        }
        let is_shown =
            |node: &Node| shown.get(node.package.as_str()) == Some(&true) && !snapshot.is_keyboard(&nodes[node.root]);
        let mut elements = element::elements(&snapshot.hierarchy, sight, |node| {
            is_shown(node).then_some(if node.package.is_empty() { app } else { &node.package })
        });
        for element in &mut elements {
            element.in_system_bar = snapshot.is_system_bar(&nodes[nodes[element.node].root]);
        }
        // Windows come in any order; the same screen must read the same.
        elements.sort_by_key(|element| {
            let window = nodes[nodes[element.node].root].bounds;
            (element.in_system_bar, -window.area(), window.top, window.left)
        });
        let roots = snapshot.hierarchy.roots().filter(|(_, root)| is_shown(root)).map(|(index, _)| index).collect();
        let title = title::find(&snapshot, &elements);
        let identities = identity::of_all(&snapshot.hierarchy, &elements, title.as_deref());
        let hash = if in_scope {
            hash(app, &elements, snapshot.pixels.as_ref().filter(|pixels| pixels.print.is_some()))
        } else {
            String::new()
        };
        Self { snapshot, in_scope, elements, title, hash, identities, roots, has_secrets: !sight.mask.is_empty() }
    }

    /// Everything in the snapshot, for the host's own use.
    pub fn whole(snapshot: Arc<Snapshot>) -> Self {
        Self::new(snapshot, &Sight { shows: &|_| true, mask: &Mask::default(), redact: false })
    }

    pub fn app(&self) -> &str {
        self.snapshot.app()
    }

    pub(crate) fn node(&self, element: usize) -> &Node {
        &self.snapshot.hierarchy.nodes[self.elements[element].node]
    }

    /// The elements outside the system bars.
    pub fn content(&self) -> impl Iterator<Item = (usize, &Element)> {
        self.elements.iter().enumerate().filter(|(_, element)| !element.in_system_bar)
    }

    /// The control that takes keys.
    pub fn focused(&self) -> Option<usize> {
        self.content()
            .filter(|(_, element)| element.focused && element.role.is_control())
            .map(|(index, _)| index)
            .last()
    }

    /// A field's text as the phone gave it, secrets included. Only for reading back what was typed.
    pub fn raw_text(&self, element: usize) -> &str {
        let node = self.node(element);
        if node.text == node.hint { "" } else { &node.text }
    }

    /// Whether it shows next to nothing but a spinner, or nothing at all.
    pub fn is_loading(&self) -> bool {
        let spinner = self.snapshot.hierarchy.nodes.iter().any(|node| node.is_visible() && node.class == "ProgressBar");
        self.content().count() <= if spinner { 3 } else { 0 }
    }

    /// Whether this is another page than `before`, as opposed to the same page changed.
    pub fn is_new_page_after(&self, before: &Self) -> bool {
        if self.hash == before.hash {
            return false;
        }
        let (now, then) = (&self.snapshot, &before.snapshot);
        if now.app() != then.app() || now.windows.focus != then.windows.focus {
            return true;
        }
        if let (Some(now), Some(then)) = (&self.title, &before.title) {
            return without_clocks(now) != without_clocks(then);
        }
        let names: std::collections::HashSet<&str> = self.content().filter_map(|(_, element)| element.name()).collect();
        let old: Vec<&str> = before.content().filter_map(|(_, element)| element.name()).collect();
        old.iter().filter(|name| names.contains(*name)).count() * 2 < old.len()
    }
}

/// System bars, and clocks in plain text, are left out: they change with nobody acting.
fn hash(app: &str, elements: &[Element], pixels: Option<&Pixels>) -> String {
    let mut text = app.to_owned() + pixels.map_or("", |pixels| &pixels.digest);
    for element in elements.iter().filter(|element| !element.in_system_bar) {
        let labels = element.labels().join("\u{1}");
        let steady = without_clocks(&labels);
        let _ = match element.role {
            Role::Text if steady != labels => write!(text, "\n{steady}"),
            role => write!(
                text,
                "\n{}{labels}\u{2}{}{:?}{}",
                role.as_str(),
                element.value,
                element.states(),
                element.bounds
            ),
        };
    }
    thenar_core::sha256(text)[..12].into()
}
