//! Conveniences on the values that the host gives and takes.

use crate::{Change, Element, Failure, Value, json};

/// A literal for a target or condition. Whatever `text` holds, it stays one value.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// A target for this label, even if it looks like a ref or a term.
pub fn label(text: &str) -> String {
    format!("label={}", quote(text))
}

/// The text with the hyphens, spaces and quotes of a keyboard. Android writes "Wi-Fi" with another
/// hyphen.
pub fn plain(text: &str) -> String {
    let plain_form = |c: char| match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' => Some(' '),
        '\u{2018}' | '\u{2019}' => Some('\''),
        '\u{201c}' | '\u{201d}' => Some('"'),
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' => None,
        c => Some(c),
    };
    text.chars().filter_map(plain_form).collect()
}

/// The same target, in a form that further terms can follow.
pub fn terms(target: &str) -> String {
    let target = target.trim();
    let is_key =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    if target.starts_with('@') || target.split_once('=').is_some_and(|(word, _)| is_key(word)) {
        target.into()
    } else if target.contains('=') {
        // It may be a label followed by terms. The host tries both readings.
        format!("target={}", quote(target))
    } else {
        label(target)
    }
}

impl Failure {
    #[track_caller]
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        let (hint, outcome, details) = Default::default();
        Self {
            code: code.into(),
            message: message.into(),
            hint,
            outcome,
            details,
            extra: Vec::new(),
        }
        .at(std::panic::Location::caller())
    }

    /// Says where it failed, for `details.stack`.
    pub fn at(mut self, place: impl std::fmt::Display) -> Self {
        self.extra.retain(|(key, _)| key != "stack");
        self.extra.push(("stack".into(), place.to_string()));
        self
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

impl Element {
    /// Whether it is in a state such as `checked`. The view's `on` and `off` work too.
    pub fn is(&self, state: &str) -> bool {
        let state = match state {
            "on" => "checked",
            "off" => "unchecked",
            other => other,
        };
        self.states.iter().any(|own| own == state)
    }

    /// Whether this is one of its labels, whatever the case and the kinds of hyphen, space and quote.
    pub fn is_named(&self, name: &str) -> bool {
        let wanted = plain(name).to_lowercase();
        self.labels.iter().any(|own| plain(own).to_lowercase() == wanted)
    }

    /// Whether its label only contains the one that was asked for.
    pub fn is_partial(&self) -> bool {
        self.extra.iter().any(|(key, value)| key == "match" && value == "partial")
    }

    pub fn to_json(&self) -> Value {
        let bounds = [self.bounds.left, self.bounds.top, self.bounds.right, self.bounds.bottom];
        json!({
            "ref": self.target, "role": self.role, "labels": self.labels, "text": self.text, "id": self.id,
            "states": self.states, "bounds": bounds,
        })
    }
}

impl Change {
    /// In the form that every built-in action gives.
    pub fn to_json(&self) -> Value {
        json!({
            "changed": self.changed, "new_page": self.new_page, "settled": self.settled, "app": self.screen.app,
            "title": self.screen.title, "hash": self.screen.hash, "diff": self.diff,
        })
    }
}
