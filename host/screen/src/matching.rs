//! Which elements a target names.

use thenar_core::text::{alike, nearest, quote, shorten};
use thenar_core::{Error, Result, code};

use crate::element::Source;
use crate::number::{Comparison, first_number};
use crate::target::{PATTERN, TERMS, Term};
use crate::{Element, Role, Screen, Target, fold, ocr_key};

const MAX_CANDIDATES: usize = 10;

/// Indexes into the screen's elements.
#[derive(Debug, Default)]
pub struct Matches {
    pub exact: Vec<usize>,
    /// Those whose label only contains the wanted one.
    pub partial: Vec<usize>,
    /// The exact matches that owe their match to text beside them.
    by_caption: Vec<usize>,
}

/// What the element is wanted for, which settles a tie between a control and plain text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Press,
    Type,
    Scroll,
    Slide,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Partial,
    Caption,
    Exact,
}

/// `wanted` is folded.
fn label_fit(element: &Element, wanted: &str, accepts_source: impl Fn(Source) -> bool) -> Fit {
    if element.ocr && accepts_source(Source::Text) {
        let own = ocr_key(element.name().unwrap_or_default());
        let wanted = ocr_key(wanted);
        if wanted.is_empty() {
            return Fit::No;
        }
        if own == wanted {
            return Fit::Exact;
        }
        if element.passages.iter().any(|passage| ocr_key(passage) == wanted) {
            return Fit::Caption;
        }
        return if own.contains(&wanted) { Fit::Partial } else { Fit::No };
    }
    let fit = |lines: &[String], source: Source| {
        let whole = fold(&lines.join(" "));
        if !whole.contains(wanted) {
            Fit::No
        } else if whole != wanted && !lines.iter().any(|line| fold(line) == wanted) {
            Fit::Partial
        } else if source == Source::Caption {
            Fit::Caption
        } else {
            Fit::Exact
        }
    };
    let labels = element
        .sources
        .iter()
        .filter(|label| accepts_source(label.source))
        .map(|label| fit(&label.lines, label.source));
    if accepts_source(Source::Hint) && element.unshown_hint.as_deref() == Some(wanted) {
        return Fit::Exact;
    }
    let takes_value =
        accepts_source(Source::Text) || element.value_or_hint && accepts_source(Source::Hint);
    let value: Vec<String> =
        if takes_value { element.value.lines().map(Into::into).collect() } else { Vec::new() };
    labels.fold(fit(&value, Source::Text), Fit::max)
}

/// How well an element is called `wanted`, as `like=` compares. A later line of its text only fits
/// in part.
fn likeness(element: &Element, wanted: &str) -> Fit {
    if element.ocr && element.name().is_some_and(|name| ocr_key(name) == ocr_key(wanted)) {
        return Fit::Exact;
    }
    let first_of =
        |source: Source| element.sources.iter().find(|label| label.source == source)?.lines.first();
    // A description often runs on into a state: "Bluetooth, Off".
    let described = first_of(Source::Description).and_then(|text| text.split([',', '，']).next());
    let names = [Source::Text, Source::Description, Source::Hint, Source::Caption].map(first_of);
    if element.name().is_some_and(|name| alike(name, wanted)) {
        Fit::Exact
    } else if names
        .into_iter()
        .flatten()
        .map(String::as_str)
        .chain(described)
        .any(|name| alike(name, wanted))
    {
        Fit::Caption
    } else if element.labels().iter().any(|label| alike(label, wanted)) {
        Fit::Partial
    } else {
        Fit::No
    }
}

/// Whether `wanted` is the element's line in the view: its labels with bars between them, or `#id`
/// if it has none.
fn is_view_line(element: &Element, wanted: &str) -> bool {
    if let Some(id) = wanted.strip_prefix('#')
        && element.name().is_none()
    {
        return !id.is_empty() && fold(&element.id) == id;
    }
    wanted.contains(" | ") && fold(&element.own_labels().join(" | ")) == wanted
}

/// What it holds and what it says, as the skill may see them.
fn texts(element: &Element) -> impl Iterator<Item = &str> {
    let value = if element.value.is_empty() { None } else { Some(element.value.as_str()) };
    value.into_iter().chain(element.own_labels())
}

impl Screen {
    fn fit(&self, index: usize, term: &Term, folded: &str) -> Fit {
        let element = &self.elements[index];
        let wants_true = term.value == "true";
        let holds = match term.key {
            "label" if is_view_line(element, folded) => true,
            "label" => return label_fit(element, folded, |_| true),
            "text" => {
                return label_fit(element, folded, |source| {
                    matches!(source, Source::Text | Source::Caption)
                });
            }
            "desc" => return label_fit(element, folded, |source| source == Source::Description),
            "hint" => return label_fit(element, folded, |source| source == Source::Hint),
            "like" => return likeness(element, &term.value),
            "contains" => label_fit(element, folded, |source| source != Source::Caption) != Fit::No,
            "value" => {
                element.role == Role::Field && !element.password && element.value == term.value
            }
            "id" => std::iter::once(&element.node)
                .chain(&element.parts)
                .any(|node| self.has_id(*node, &term.value)),
            "number" => {
                let number = texts(element).find_map(first_number);
                number
                    .zip(Comparison::parse(&term.value))
                    .is_some_and(|(number, wanted)| wanted.holds_for(number))
            }
            "ocr" => element.ocr == wants_true,
            // OCR cannot tell a button or a field from plain text.
            "role" if element.ocr => ["text", "button"].contains(&term.value.as_str()),
            "role" => element.role.as_str() == term.value,
            "checked" => element.checked == Some(wants_true),
            "enabled" => element.disabled != wants_true,
            "focused" => element.focused == wants_true,
            "selected" => element.selected == wants_true,
            _ => true,
        };
        if holds { Fit::Exact } else { Fit::No }
    }

    fn has_id(&self, node: usize, wanted: &str) -> bool {
        let node = &self.snapshot.hierarchy.nodes[node];
        node.id() == wanted || node.resource_id == wanted
    }

    fn labelled(&self, label: &str) -> impl Iterator<Item = &Element> {
        let wanted = fold(label);
        self.elements
            .iter()
            .filter(move |element| label_fit(element, &wanted, |_| true) == Fit::Exact)
    }

    /// For each node, whether it lies inside one that has this id or label.
    fn inside(&self, name: &str) -> Vec<bool> {
        let nodes = &self.snapshot.hierarchy.nodes;
        let mut marks: Vec<bool> = (0..nodes.len()).map(|node| self.has_id(node, name)).collect();
        for element in self.labelled(name) {
            marks[element.node] = true;
        }
        let mut inside = vec![false; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            inside[index] = node.parent.is_some_and(|parent| marks[parent] || inside[parent]);
        }
        inside
    }

    /// Keeps, for each element labelled `label`, the candidate closest to it; its own row comes
    /// first.
    fn keep_nearest(&self, candidates: &mut Vec<(usize, Fit)>, label: &str) {
        let mut kept = Vec::new();
        for anchor in self.labelled(label).take(MAX_CANDIDATES) {
            let others = candidates.iter().map(|(index, _)| *index);
            let distance = |index: &usize| {
                let own = anchor.bounds;
                let other = self.elements[*index].bounds;
                let across = (own.left - other.right).max(other.left - own.right).max(0);
                let down = (own.top - other.bottom + 1).max(other.top - own.bottom + 1).max(0);
                (down, across, (own.centre().y - other.centre().y).abs())
            };
            kept.extend(
                others
                    .filter(|index| self.elements[*index].role != Role::List)
                    .min_by_key(distance),
            );
        }
        candidates.retain(|(index, _)| kept.contains(index));
    }

    pub fn matches(&self, target: &Target) -> Matches {
        let mut matches = Matches::default();
        for reading in target.readings(&TERMS) {
            matches = self.matches_of(&reading);
            if !matches.exact.is_empty() {
                break;
            }
        }
        matches
    }

    fn matches_of(&self, target: &Target) -> Matches {
        let mut found: Vec<(usize, Fit)> = Vec::new();
        if target.ref_number().is_none() {
            found.extend((0..self.elements.len()).map(|index| (index, Fit::Exact)));
        } else if let Some(key) = &target.identity
            && let Some(index) = self.find_identity(key)
        {
            found.push((index, Fit::Exact));
        }
        for term in &target.terms {
            if term.key == PATTERN {
                let regex = term.regex();
                let fits = |text: &str| regex.as_ref().is_ok_and(|regex| regex.is_match(text));
                found.retain(|(index, _)| texts(&self.elements[*index]).any(fits));
                continue;
            }
            let folded = fold(&term.value);
            let inside = if term.key == "in" { Some(self.inside(&term.value)) } else { None };
            // A later label counts as the name only where nothing is called so outright, whatever
            // its state.
            let takes_any_label = term.key == "like"
                && self.elements.iter().all(|element| {
                    element.role == Role::Text || likeness(element, &term.value) <= Fit::Partial
                });
            found.retain_mut(|(index, fit)| {
                *fit = match self.fit(*index, term, &folded) {
                    Fit::Partial if takes_any_label => Fit::Caption.min(*fit),
                    own => own.min(*fit),
                };
                *fit != Fit::No
                    && inside.as_ref().is_none_or(|inside| inside[self.elements[*index].node])
            });
        }
        let (mut exact, partial): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|(_, fit)| *fit > Fit::Partial);
        let had_exact_match = !exact.is_empty();
        // Only some drivers see the system bars, so an app's "Home" must not become ambiguous with
        // theirs.
        if exact.iter().any(|(index, _)| !self.elements[*index].in_system_bar) {
            exact.retain(|(index, _)| !self.elements[*index].in_system_bar);
        }
        self.keep_placed(&mut exact, target);
        if let Some(label) = target.value_of("near") {
            self.keep_nearest(&mut exact, label);
        }
        if let Some(nth) = target.value_of("nth").and_then(|nth| nth.parse::<usize>().ok()) {
            exact = exact.into_iter().skip(nth - 1).take(1).collect();
        }
        Matches {
            by_caption: exact
                .iter()
                .filter(|(_, fit)| *fit == Fit::Caption)
                .map(|(index, _)| *index)
                .collect(),
            exact: exact.into_iter().map(|(index, _)| index).collect(),
            partial: if had_exact_match {
                Vec::new()
            } else {
                partial.into_iter().map(|(index, _)| index).collect()
            },
        }
    }

    /// The one element that `target` names. `line` describes a candidate in an error.
    pub fn resolve(
        &self,
        target: &Target,
        purpose: Purpose,
        line: impl Fn(usize) -> String,
    ) -> Result<usize> {
        let Matches { mut exact, partial, by_caption } = self.matches(target);
        let mut prefer = |better: &dyn Fn(usize) -> bool| {
            if exact.iter().any(|index| better(*index)) {
                exact.retain(|index| better(*index));
            }
        };
        prefer(&|index| match purpose {
            // The heading above a field that has its own name is more likely the form's.
            Purpose::Press
                if self.elements[index].role == Role::Field
                    && by_caption.binary_search(&index).is_ok() =>
            {
                self.elements[index].own_labels().is_empty()
            }
            Purpose::Press => self.elements[index].role.is_control(),
            Purpose::Type => self.elements[index].role == Role::Field,
            Purpose::Scroll => self.elements[index].scrollable,
            Purpose::Slide => self.elements[index].role == Role::Slider,
        });
        // A stroke along a caption is meant for what it names.
        if purpose == Purpose::Scroll {
            prefer(&|index| {
                self.elements[index].role == Role::Slider || self.elements[index].checked.is_some()
            });
        }
        prefer(&|index| by_caption.binary_search(&index).is_err());
        if exact.len() > 1
            && let Some(reading) = target.readings(&TERMS).last()
        {
            self.keep_closest(&mut exact, reading);
        }
        let lines = |indexes: &[usize]| {
            indexes.iter().take(MAX_CANDIDATES).map(|index| line(*index)).collect::<Vec<_>>()
        };
        let shown = quote(&shorten(&target.to_string(), 120));
        let uses_nth =
            target.readings(&TERMS).iter().any(|reading| reading.value_of("nth").is_some());
        match exact.as_slice() {
            [only]
                if uses_nth && self.snapshot.may_leave_out_before(self.elements[*only].bounds) =>
            {
                Err(Error::new(
                    code::TARGET_COVERED,
                    format!("another window may hide earlier matches of {shown}"),
                )
                .hint("Close that window, or use a ref or an id in place of nth=.")
                .detail("uncounted", true))
            }
            [only] => Ok(*only),
            [] if target.ref_number().is_some() => Err(Error::new(
                code::TARGET_NOT_FOUND,
                format!("{target} is not on this screen"),
            )
            .hint("A ref works only while its element is shown. Look again and use a new one.")
            .detail("stale", true)),
            [] => {
                let near = if partial.is_empty() { self.look_alikes(target) } else { partial };
                let hint = match near.first() {
                    Some(index) => format!(
                        "Did you mean {}? A label must match whole; contains= matches a part.",
                        quote(&self.elements[*index].describe())
                    ),
                    None => "Look at the screen, or scroll to it.".into(),
                };
                Err(Error::new(
                    code::TARGET_NOT_FOUND,
                    format!("nothing on the screen matches {shown}"),
                )
                .hint(hint)
                .detail("candidates", lines(&near)))
            }
            several => Err(Error::new(
                code::TARGET_AMBIGUOUS,
                format!("{} elements match {shown}", several.len()),
            )
            .hint("Use a candidate's ref, or add role=, near=, in= or nth=.")
            .detail("candidates", lines(several))),
        }
    }

    /// A target for this element alone that should find it on another day: no ref, and no place if
    /// it can be helped. Labels that `avoids` finds are not used.
    pub fn best_target(
        &self,
        index: usize,
        purpose: Purpose,
        avoids: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let element = &self.elements[index];
        let usable = |label: &&str| !avoids(label) && label.chars().count() <= 80;
        let has_stable_name =
            |element: &'_ Element| element.name().filter(usable).is_some() && !element.is_clock;
        let label = match element.name() {
            Some(name) if has_stable_name(element) => Some(format!("label={}", quote(name))),
            Some(_) | None => None,
        };
        let id =
            if element.id.is_empty() { None } else { Some(format!("id={}", quote(&element.id))) };
        let role = format!("role={}", element.role.as_str());
        // A field's label is often a placeholder, which goes once it holds text.
        let names = if element.role == Role::Field { [&id, &label] } else { [&label, &id] };
        let mut plain: Vec<String> = names.into_iter().flatten().cloned().collect();
        if let Some(label) = &label {
            plain.push(format!("{label} {role}"));
            if let Some(id) = &id {
                plain.push(format!("{label} {id}"));
            }
        }
        let base = plain.first().map_or(role.clone(), |name| format!("{name} {role}"));
        let beside = self.elements[index.saturating_sub(3)..index]
            .iter()
            .rev()
            .filter(|other| has_stable_name(other))
            .filter_map(Element::name);
        let near = beside.map(|name| format!("{base} near={}", quote(name)));
        let all =
            Target::parse(&base).map(|target| self.matches(&target).exact).unwrap_or_default();
        let nth = all
            .iter()
            .position(|found| *found == index)
            .map(|place| format!("{base} nth={}", place + 1));
        let finds = |target: &Target| self.resolve(target, purpose, |_| String::new()) == Ok(index);
        let targets = plain
            .into_iter()
            .chain(near)
            .chain([role])
            .chain(nth)
            .filter_map(|text| Target::parse(&text).ok());
        targets.into_iter().find(finds).map(|target| target.to_string())
    }

    fn look_alikes(&self, target: &Target) -> Vec<usize> {
        let Some(wanted) = target.label() else { return Vec::new() };
        let names: Vec<&str> = self
            .elements
            .iter()
            .take(2_000)
            .map(|element| element.name().unwrap_or_default())
            .collect();
        nearest(wanted, &names)
            .iter()
            .filter_map(|near| names.iter().position(|name| name == near))
            .collect()
    }
}
