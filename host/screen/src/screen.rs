use std::fmt::Write;
use std::sync::Arc;

use crate::clock::{self, Timers, without_times};
use crate::hierarchy::Node;
use crate::{Element, Mask, Pixels, Role, Snapshot, Toast, element, field, identity, title};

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
    /// Those of the apps that the skill may see, each on one line.
    pub toasts: Vec<Toast>,
    pub title: Option<String>,
    pub hash: String,
    /// What the hash is of.
    fingerprint: String,
    pub(crate) identities: Vec<identity::Identity>,
    /// The top nodes of the windows that it shows.
    pub(crate) roots: Vec<usize>,
    /// There are secrets, which a window that was not read might show.
    pub(crate) has_secrets: bool,
    /// The same screen with less hidden, if policy must judge that one.
    pub judged_as: Option<Box<Screen>>,
}

impl Screen {
    pub fn new(snapshot: Arc<Snapshot>, sight: &Sight<'_>) -> Self {
        let app = snapshot.app();
        let nodes = &snapshot.hierarchy.nodes;
        let in_scope = (sight.shows)(app);
        let owner =
            |package: &'_ str| if package.is_empty() { app.to_owned() } else { package.to_owned() };
        let mut shown = std::collections::HashMap::new();
        if in_scope {
            for node in nodes {
                shown
                    .entry(node.package.as_str())
                    .or_insert_with(|| (sight.shows)(&owner(&node.package)));
            }
        }
        let is_shown = |node: &Node| {
            shown.get(node.package.as_str()) == Some(&true)
                && !snapshot.is_keyboard(&nodes[node.root])
        };
        let mut elements = element::elements(&snapshot.hierarchy, sight, |node| {
            if !is_shown(node) {
                return None;
            }
            Some(if node.package.is_empty() { app } else { &node.package })
        });
        for element in &mut elements {
            element.in_system_bar = snapshot.is_system_bar(&nodes[nodes[element.node].root]);
            element.is_clock = element.role == Role::Text
                && clock::is_clock(&nodes[element.node], snapshot.minute_of_day);
        }
        field::mask_boxes(&snapshot.hierarchy, &mut elements, sight.mask);
        // Windows come in any order; the same screen must read the same.
        elements.sort_by_key(|element| {
            let window = nodes[nodes[element.node].root].bounds;
            (element.in_system_bar, -window.area(), window.top, window.left)
        });
        let roots = snapshot
            .hierarchy
            .roots()
            .filter(|(_, root)| is_shown(root))
            .map(|(index, _)| index)
            .collect();
        let title = title::find(&snapshot, &elements);
        let identities = identity::of_all(&snapshot.hierarchy, &elements, title.as_deref());
        let fingerprint = fingerprint(
            app,
            &elements,
            snapshot.pixels.as_ref().filter(|pixels| pixels.print.is_some()),
        );
        let hash =
            if in_scope { thenar_core::sha256(&fingerprint)[..12].into() } else { String::new() };
        let has_secrets = !sight.mask.is_empty();
        let toasts = if in_scope { shown_toasts(&snapshot, sight) } else { Vec::new() };
        Self {
            snapshot,
            in_scope,
            elements,
            toasts,
            title,
            hash,
            fingerprint,
            identities,
            roots,
            has_secrets,
            judged_as: None,
        }
    }

    /// The screen that policy judges, and the same element on it.
    pub fn judged(&self, element: usize) -> (&Self, usize) {
        let node = self.elements[element].node;
        if let Some(judged) = &self.judged_as
            && let Some(same) = judged.elements.iter().position(|other| other.node == node)
        {
            return (judged, same);
        }
        (self, element)
    }

    /// Everything in the snapshot, for the host's own use.
    pub fn whole(snapshot: Arc<Snapshot>) -> Self {
        Self::new(snapshot, &Sight { shows: &|_| true, mask: &Mask::default(), redact: false })
    }

    pub fn app(&self) -> &str {
        self.snapshot.app()
    }

    /// The toasts that may be the result of what the task did.
    pub fn related_toasts(&self) -> impl Iterator<Item = &Toast> {
        self.toasts.iter().filter(|toast| !toast.is_unrelated)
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

    /// Whether more has changed since `before` than clocks and timers.
    pub fn differs_from(&self, before: &Self) -> bool {
        let elapsed = self.snapshot.time_since(&before.snapshot);
        self.hash != before.hash
            && !clock::only_timers_ran(
                &before.fingerprint,
                &self.fingerprint,
                elapsed,
                Timers::WithHours,
            )
    }

    /// All the text outside the system bars, clocks aside.
    fn wording(&self) -> String {
        let line = |(index, element): (usize, &Element)| {
            if element.is_clock {
                return String::new();
            }
            let raw_text = self.raw_text(index);
            let text = if element.password {
                raw_text.chars().count().to_string()
            } else {
                raw_text.to_owned()
            };
            format!("{}\u{1}{text}\u{1}{:?}\n", element.labels().join("\u{1}"), element.checked)
        };
        self.content().map(line).collect()
    }

    /// Whether it says what `before` said, with nobody acting in between. An approval holds only
    /// then.
    pub fn says_the_same_as(&self, before: &Self) -> bool {
        let elapsed = self.snapshot.time_since(&before.snapshot);
        clock::only_timers_ran(&before.wording(), &self.wording(), elapsed, Timers::Any)
    }

    /// Whether it shows next to nothing but a spinner, or nothing at all.
    pub fn is_loading(&self) -> bool {
        let spinner = self
            .snapshot
            .hierarchy
            .nodes
            .iter()
            .any(|node| node.is_visible() && node.class == "ProgressBar");
        let most_elements = if spinner { 3 } else { 0 };
        self.content().count() <= most_elements
    }

    /// Whether this is another page than `before`, as opposed to the same page changed.
    pub fn is_new_page_after(&self, before: &Self) -> bool {
        if self.hash == before.hash {
            return false;
        }
        let now = &self.snapshot;
        let then = &before.snapshot;
        if now.app() != then.app() || now.windows.focus != then.windows.focus {
            return true;
        }
        if let (Some(now), Some(then)) = (&self.title, &before.title) {
            return without_times(now) != without_times(then);
        }
        let names: std::collections::HashSet<&str> =
            self.content().filter_map(|(_, element)| element.name()).collect();
        let old: Vec<&str> = before.content().filter_map(|(_, element)| element.name()).collect();
        old.iter().filter(|name| names.contains(*name)).count() * 2 < old.len()
    }
}

fn shown_toasts(snapshot: &Snapshot, sight: &Sight<'_>) -> Vec<Toast> {
    let clean = |toast: &Toast| {
        let text = sight.mask.apply(&toast.text);
        let text = if sight.redact { crate::redact(&text) } else { text };
        Toast { text: thenar_core::text::one_line(&text), ..toast.clone() }
    };
    let is_shown = |toast: &&Toast| !toast.package.is_empty() && (sight.shows)(&toast.package);
    snapshot.toasts.iter().filter(is_shown).map(clean).collect()
}

/// System bars and clocks are left out: they change with nobody acting.
fn fingerprint(app: &str, elements: &[Element], pixels: Option<&Pixels>) -> String {
    let mut text = app.to_owned() + pixels.map_or("", |pixels| &pixels.digest);
    for element in elements.iter().filter(|element| !element.in_system_bar) {
        let labels = element.labels().join("\u{1}");
        if element.is_clock {
            let _ = write!(text, "\n{}", without_times(&labels));
        } else if element.role == Role::Text && without_times(&labels) != labels {
            // A timer's width changes with its digits.
            let _ = write!(text, "\n{labels} {}", element.bounds.top);
        } else {
            let role = element.role.as_str();
            let states = element.states();
            let Element { value, state, bounds, .. } = element;
            let _ = write!(text, "\n{role}{labels}\u{2}{value}{state}{states:?}{bounds}");
        }
    }
    text
}
