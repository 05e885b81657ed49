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

/// Whether each element's line ends with the element's bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Shown,
    Hidden,
}

impl Screen {
    /// One element, as `@e5 [switch off] Airplane mode`. A plain button or text has no brackets.
    pub fn line(&self, index: usize, number: Option<u64>, bounds: Bounds) -> String {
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
        let tags: Vec<&str> =
            tags.into_iter().filter(|(applies, _)| *applies).map(|(_, tag)| tag).collect();
        let mut words: Vec<String> = Vec::new();
        if let Some(number) = number {
            words.push(format!("@e{number}"));
        }
        if !tags.is_empty() {
            words.push(format!("[{}]", tags.join(" ")));
        }
        let own_labels = element.own_labels();
        let labels = if own_labels.is_empty() || element.checked.is_some() {
            element.labels()
        } else {
            own_labels
        };
        let shown: Vec<String> =
            labels.iter().take(LINE_LABELS).map(|label| shorten(label, LABEL_CHARS)).collect();
        let mut text = shown.join(" | ");
        if labels.len() > LINE_LABELS {
            text.push_str(" …");
        }
        if words.is_empty() && text.starts_with(['@', '[']) {
            // Plain text must not pass for a control or a note.
            words.push(format!("'{text}'"));
        } else if !text.is_empty() {
            words.push(text);
        } else if element.role == Role::Opaque {
            if !self.elements.iter().any(|other| other.ocr) {
                words.push("no text is readable here; take a screenshot".into());
            }
        } else if element.role.is_control() {
            if element.id.is_empty() {
                let centre = element.bounds.centre();
                words.push(format!("({},{})", centre.x, centre.y));
            } else {
                words.push(format!("#{}", shorten(&element.id, 40)));
            }
        }
        if !element.value.is_empty() {
            words.push(format!("= {}", shorten(&element.value.replace('\n', " | "), LABEL_CHARS)));
        }
        if !element.state.is_empty() {
            words.push(format!("({})", shorten(&element.state, LABEL_CHARS)));
        }
        if bounds == Bounds::Shown {
            words.push(element.bounds.to_string());
        }
        words.join(" ")
    }

    /// The whole view, however long.
    pub fn view(&self, refs: &Refs, bounds: Bounds) -> String {
        let mut lines: Vec<String> = (0..self.elements.len())
            .map(|index| self.line(index, refs.get(&index).copied(), bounds))
            .collect();
        let windows = &self.snapshot.windows;
        let notes = [
            (lines.is_empty(), "[no elements; take a screenshot]"),
            (
                self.in_scope && self.snapshot.has_unread_popup(),
                "[a popup is open that this driver cannot read]",
            ),
            (windows.keyboard == Some(true), "[keyboard shown]"),
            (windows.awake == Some(false), "[screen off]"),
            (self.snapshot.is_locked(), "[locked]"),
        ];
        lines
            .extend(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()));
        for toast in &self.toasts {
            lines.push(format!("[toast] {}", shorten(&toast.text, LABEL_CHARS)));
        }
        if let Source::NoTree(why) = self.snapshot.source {
            lines.insert(0, format!("[read from the pixels, because {why}]"));
        }
        if self.in_scope
            && let Some(pixels) = &self.snapshot.pixels
            && let Some(lack) = &pixels.lack
        {
            lines.push(format!("[{lack}]"));
        }
        lines.join("\n")
    }
}

/// As much of a view as is worth reading at once, after its first `skip` lines.
pub fn page(view: &str, skip: usize) -> String {
    let mut bytes = 0;
    let mut shown: Vec<&str> = Vec::new();
    for line in view.lines().skip(skip) {
        bytes += line.len() + 1;
        // The first line is shown however long it is, so that paging always moves on.
        if bytes > PAGE_BYTES && !shown.is_empty() {
            break;
        }
        shown.push(line);
    }
    match view.lines().count().saturating_sub(skip.saturating_add(shown.len())) {
        0 => shown.join("\n"),
        more => format!(
            "{}\n[{more} more lines: ui.observe skip={}]",
            shown.join("\n"),
            skip + shown.len()
        ),
    }
}

/// The lines that went and came, or the new view if that is shorter.
pub fn diff(before: &str, after: &str) -> String {
    fn only_in(view: &str, other: &str, sign: char) -> Vec<String> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for line in other.lines() {
            *counts.entry(line).or_default() += 1;
        }
        let mut unmatched = Vec::new();
        for line in view.lines() {
            match counts.get_mut(line) {
                Some(count) if *count > 0 => *count -= 1,
                Some(_) | None => unmatched.push(format!("{sign} {line}")),
            }
        }
        unmatched
    }
    let changes = [only_in(before, after, '-'), only_in(after, before, '+')].concat().join("\n");
    if changes.len() > after.len().min(PAGE_BYTES) { page(after, 0) } else { changes }
}
