//! How labels are compared.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use thenar_core::text::is_unprintable;
use unicode_normalization::UnicodeNormalization;

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}')
        || (is_unprintable(c) && !c.is_whitespace())
}

/// The form in which labels are compared: no case, and one kind of space, hyphen and apostrophe.
pub fn fold(label: &str) -> String {
    let plain: String = label
        .nfkc()
        .filter(|c| !is_invisible(*c))
        .map(|c| match c {
            '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
            '\u{2018}' | '\u{2019}' | '\u{2bc}' | '`' => '\'',
            '\u{201c}' | '\u{201d}' => '"',
            c => c,
        })
        .flat_map(char::to_lowercase)
        .collect();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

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
