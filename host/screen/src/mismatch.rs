//! What a screen shows where a condition that does not hold has looked.

use thenar_core::text::{nearest, quote, shorten};

use crate::{Bounds, Condition, Screen, Target};

/// The terms that say how an element should be, as opposed to which one it is.
const STATES: [&str; 11] = [
    "checked", "enabled", "focused", "selected", "value", "number", "matches", "below", "above",
    "left_of", "right_of",
];
const TEXTS: [&str; 6] = ["label", "text", "desc", "hint", "like", "contains"];
const MAX_CHARS: usize = 120;
const MAX_LABELS: usize = 2_000;

/// Each is text in quotes, or a few words.
#[derive(Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub expected: String,
    pub saw: String,
}

fn quoted(text: &str) -> String {
    quote(&shorten(text, MAX_CHARS))
}

fn without(target: &Target, keys: &[&str]) -> Target {
    let mut rest = target.clone();
    rest.terms.retain(|term| !keys.contains(&term.key));
    rest
}

impl Screen {
    fn first_match(&self, target: &Target) -> Option<String> {
        if target.is_empty() {
            return None;
        }
        let index = *self.matches(target).exact.first()?;
        Some(quoted(&self.line(index, None, Bounds::Hidden)))
    }

    fn nearest_label(&self, wanted: &str) -> Option<String> {
        let labels: Vec<&str> =
            self.content().flat_map(|(_, element)| element.labels()).take(MAX_LABELS).collect();
        nearest(wanted, &labels).first().map(|label| quoted(label))
    }

    fn in_place_of(&self, target: &Target) -> Option<Mismatch> {
        let named = without(target, &STATES);
        if let Some(saw) = self.first_match(&named) {
            return Some(Mismatch { expected: shorten(&target.to_string(), MAX_CHARS), saw });
        }
        let wanted = TEXTS.iter().find_map(|key| target.value_of(key))?;
        let placed = without(&named, &TEXTS);
        let with_id =
            if placed.value_of("id").is_some() { self.first_match(&placed) } else { None };
        Some(Mismatch {
            expected: quoted(wanted),
            saw: with_id.or_else(|| self.nearest_label(wanted))?,
        })
    }

    /// `None` if nothing on the screen comes close.
    pub fn mismatch(&self, condition: &Condition) -> Option<Mismatch> {
        if let (Some(wanted), Some(title)) = (condition.title(), &self.title)
            && !thenar_core::text::alike(wanted, title)
        {
            return Some(Mismatch {
                expected: format!("the title {}", quoted(wanted)),
                saw: quoted(title),
            });
        }
        let target = condition.target.readings(&crate::target::TERMS).pop()?;
        if target.is_empty() {
            return None;
        }
        let found = self.matches(&condition.target).exact.len();
        if let Some(count) = condition.count() {
            return Some(Mismatch {
                expected: format!("a count of {count}"),
                saw: found.to_string(),
            });
        }
        if condition.is_absence() {
            return Some(Mismatch {
                expected: "none".into(),
                saw: self.first_match(&condition.target)?,
            });
        }
        if found > 0 { None } else { self.in_place_of(&target) }
    }
}
