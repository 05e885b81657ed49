//! Names for the values that a model is not shown, such as `[phone#1]`, by which it can still have
//! them typed or given in its answer. They last for one task.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use thenar_core::{Error, Result};
use thenar_screen::redact_with;

/// Past this, a value is redacted with no name.
const MAX_VALUES: usize = 500;

/// A shorter start of a value says little, and would hide much else.
const MIN_PART_CHARS: usize = 4;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(email|phone|number)#[0-9]+\]").expect("the pattern is valid"));

pub(crate) struct Hidden {
    placeholder: String,
    pub value: String,
    /// Where it was first seen.
    pub source: String,
    was_typed: bool,
}

impl Hidden {
    fn hide_in(&self, text: &str) -> String {
        let mut text = text.replace(&self.value, &self.placeholder);
        // A field that is full takes only the start of what is typed.
        if self.was_typed {
            let ends: Vec<_> = self.value.char_indices().skip(MIN_PART_CHARS).collect();
            for (end, _) in ends.into_iter().rev() {
                text = text.replace(&self.value[..end], "[cut off]");
            }
        }
        text
    }
}

#[derive(Default)]
pub(crate) struct Placeholders(Vec<Hidden>);

pub(crate) fn has_placeholder(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}

impl Placeholders {
    pub fn redact(&mut self, text: &str, source: &str) -> String {
        let text = redact_with(text, |kind, value| self.name(kind, value, source));
        // A value that was typed beside other text may no longer look like its kind.
        self.0.iter().fold(text, |text, hidden| hidden.hide_in(&text))
    }

    fn name(&mut self, kind: &str, value: &str, source: &str) -> String {
        if let Some(known) = self.0.iter().find(|hidden| hidden.value == value) {
            return known.placeholder.clone();
        }
        if self.0.len() == MAX_VALUES {
            return format!("[{kind}]");
        }
        let placeholder = format!("[{kind}#{}]", self.0.len() + 1);
        self.0.push(Hidden {
            placeholder: placeholder.clone(),
            value: value.into(),
            source: source.into(),
            was_typed: false,
        });
        placeholder
    }

    fn named(&self, placeholder: &str) -> Option<&Hidden> {
        self.0.iter().find(|hidden| hidden.placeholder == placeholder)
    }

    /// What the text's placeholders stand for. One that was never given out is an error.
    pub fn used_in(&self, text: &str) -> Result<Vec<&Hidden>> {
        let unknown =
            |name: &str| Error::invalid(format!("{name} stands for nothing in this task"));
        let names = PLACEHOLDER.find_iter(text).map(|found| found.as_str());
        names.map(|name| self.named(name).ok_or_else(|| unknown(name))).collect()
    }

    pub fn note_typed(&mut self, text: &str) {
        for hidden in &mut self.0 {
            hidden.was_typed |= text.contains(&hidden.placeholder);
        }
    }

    pub fn resolve(&self, text: &str) -> String {
        let value = |found: &Captures<'_>| {
            self.named(&found[0]).map_or(&found[0], |hidden| &hidden.value).to_owned()
        };
        PLACEHOLDER.replace_all(text, value).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_its_name_even_where_it_no_longer_looks_like_one() {
        let mut placeholders = Placeholders::default();
        let text = "Call 555-010-0199 or a@example.com";
        let shown = placeholders.redact(text, "a.b");
        assert_eq!(shown, "Call [phone#2] or [email#1]");
        assert_eq!(placeholders.resolve(&shown), text);
        assert_eq!(placeholders.redact("x555-010-0199x", "c.d"), "x[phone#2]x");
        assert_eq!(placeholders.used_in("[phone#2]").unwrap()[0].source, "a.b");
        assert!(placeholders.used_in("[phone#3]").is_err());
        assert_eq!(placeholders.redact("token=abcdefgh", "a.b"), "token=[token]");
    }
}
