//! The compact view: what a model reads.

use std::collections::HashMap;

use thenar_core::text::shorten;

use crate::{Role, Screen, Source};

/// Longer text is shortened; `find` gives it whole.
const LABEL_CHARS: usize = 100;
const LINE_LABELS: usize = 24;
const PAGE_BYTES: usize = 8_000;

/// The ref number of each element that has one, by its index.
pub type Refs = HashMap<usize, u64>;

impl Screen {
    /// One element, as `@e5 [switch off] Airplane mode`. A plain button or text has no brackets.
    pub fn line(&self, index: usize, number: Option<u64>, bounds: bool) -> String {
        let element = &self.elements[index];
        let tags = [
            (!matches!(element.role, Role::Button | Role::Text), element.role.as_str()),
            (element.ocr, "ocr"),
            (element.checked == Some(true), "on"),
            (element.checked == Some(false), "off"),
            (element.password, "password"),
            (element.password && !self.raw_text(index).is_empty(), "filled"),
            (element.disabled, "disabled"),
            (element.focused && element.role.is_control(), "focused"),
            (element.value_or_hint, "value-or-hint"),
            (element.selected, "selected"),
            (element.scrollable && element.role != Role::List, "scrollable"),
        ];
        let tags: Vec<&str> = tags.into_iter().filter_map(|(holds, tag)| holds.then_some(tag)).collect();
        let mut words: Vec<String> = number.map(|number| format!("@e{number}")).into_iter().collect();
        if !tags.is_empty() {
            words.push(format!("[{}]", tags.join(" ")));
        }
        let labels = Some(element.own_labels())
            .filter(|own| !own.is_empty() && element.checked.is_none())
            .unwrap_or_else(|| element.labels());
        let shown: Vec<String> = labels.iter().take(LINE_LABELS).map(|label| shorten(label, LABEL_CHARS)).collect();
        match shown.join(" | ") + if labels.len() > LINE_LABELS { " …" } else { "" } {
            // Plain text must not pass for a control or a note.
            text if words.is_empty() && text.starts_with(['@', '[']) => words.push(format!("'{text}'")),
            text if !text.is_empty() => words.push(text),
            _ if element.role == Role::Opaque && self.elements.iter().any(|other| other.ocr) => {}
            _ if element.role == Role::Opaque => words.push("no text is readable here; take a screenshot".into()),
            _ if !element.role.is_control() => {}
            _ if !element.id.is_empty() => words.push(format!("#{}", shorten(&element.id, 40))),
            _ => words.push(format!("({},{})", element.bounds.centre().x, element.bounds.centre().y)),
        }
        if !element.value.is_empty() {
            words.push(format!("= {}", shorten(&element.value.replace('\n', " | "), LABEL_CHARS)));
        }
        if bounds {
            words.push(element.bounds.to_string());
        }
        words.join(" ")
    }

    /// The whole view, however long.
    pub fn view(&self, refs: &Refs, bounds: bool) -> String {
        let mut lines: Vec<String> =
            (0..self.elements.len()).map(|index| self.line(index, refs.get(&index).copied(), bounds)).collect();
        let windows = &self.snapshot.windows;
        let notes = [
            (lines.is_empty(), "[no elements; take a screenshot]"),
            (self.in_scope && self.snapshot.has_unread_popup(), "[a popup is open that this driver cannot read]"),
            (windows.keyboard == Some(true), "[keyboard shown]"),
            (windows.awake == Some(false), "[screen off]"),
            (self.snapshot.is_locked(), "[locked]"),
        ];
        lines.extend(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()));
        if let Source::NoTree(why) = self.snapshot.source {
            lines.insert(0, format!("[read from the pixels, because {why}]"));
        }
        let lack = self.snapshot.pixels.iter().filter(|_| self.in_scope).filter_map(|pixels| pixels.lack.as_ref());
        lines.extend(lack.map(|lack| format!("[{lack}]")));
        lines.join("\n")
    }
}

/// As much of a view as is worth reading at once, after its first `skip` lines.
pub fn page(view: &str, skip: usize) -> String {
    let mut bytes = 0;
    let fits = |line: &&str| {
        bytes += line.len() + 1;
        bytes <= PAGE_BYTES || bytes == line.len() + 1
    };
    let shown: Vec<&str> = view.lines().skip(skip).take_while(fits).collect();
    match view.lines().count().saturating_sub(skip.saturating_add(shown.len())) {
        0 => shown.join("\n"),
        more => format!("{}\n[{more} more lines: ui.observe skip={}]", shown.join("\n"), skip + shown.len()),
    }
}

/// The lines that went and came, or the new view if that is shorter.
pub fn diff(before: &str, after: &str) -> String {
    fn only_in(view: &str, other: &str, sign: char) -> Vec<String> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        other.lines().for_each(|line| *counts.entry(line).or_default() += 1);
        let unmatched =
            |line: &&str| counts.get_mut(*line).filter(|count| **count > 0).map(|count| *count -= 1).is_none();
        view.lines().filter(unmatched).map(|line| format!("{sign} {line}")).collect()
    }
    let changes = [only_in(before, after, '-'), only_in(after, before, '+')].concat().join("\n");
    if changes.len() > after.len().min(PAGE_BYTES) { page(after, 0) } else { changes }
}
