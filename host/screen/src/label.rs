//! The lines of a label, and the clocks in it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use thenar_core::text::is_unprintable;

/// The lines of a label, trimmed, with nothing in them that a terminal would act on.
pub(crate) fn lines(label: &str) -> impl Iterator<Item = String> {
    label.split(['\n', '\r', '\u{2028}', '\u{2029}']).filter_map(|line| {
        let line = line.replace('\t', " ").replace(is_unprintable, "");
        Some(line.trim().to_owned()).filter(|line| !line.is_empty())
    })
}

/// Replaces times of day and running timers, which change with nobody acting.
pub fn without_clocks(label: &str) -> Cow<'_, str> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9]{1,2}(:[0-5][0-9]){1,2}([ \u{a0}\u{202f}]?[AaPp][Mm])?").expect("the pattern is valid")
    });
    if label.contains(':') { CLOCK.replace_all(label, "◷") } else { label.into() }
}
