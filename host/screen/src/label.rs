//! The lines of a label.

use thenar_core::text::is_unprintable;

/// The lines of a label, trimmed, with nothing in them that a terminal would act on.
pub(crate) fn lines(label: &str) -> impl Iterator<Item = String> {
    label.split(['\n', '\r', '\u{2028}', '\u{2029}']).filter_map(|line| {
        let line = line.replace('\t', " ").replace(is_unprintable, "");
        let line = line.trim();
        if line.is_empty() { None } else { Some(line.to_owned()) }
    })
}
