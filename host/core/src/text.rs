//! Text from phones, skills and users, made fit to show and to compare.

use serde::Serialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// Whether a character could move a terminal's cursor or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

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

/// The form in which "wifi" is "Wi‑Fi", and "bluetooth" is "Use Bluetooth": letters and digits,
/// without filler words.
pub fn gist(label: &str) -> String {
    let folded = fold(label);
    let mut words: Vec<&str> =
        folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.len() > 1 && ["use", "the", "my"].contains(&words[0]) {
        words.remove(0);
    }
    words.into_iter().filter(|word| *word != "and").collect()
}

/// Whether the two labels have the same [`gist`], or are two names of one setting.
pub fn alike(one: &str, other: &str) -> bool {
    let gist_of_one = gist(one);
    fold(one) == fold(other)
        || (!gist_of_one.is_empty() && gist_of_one == gist(other))
        || crate::setting_names::are_synonyms(one, other)
}

/// Spells out what a terminal would act on, line breaks included.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

/// Like [`one_line`], keeping line breaks.
pub fn printable(text: &str) -> String {
    text.split('\n').map(one_line).collect::<Vec<_>>().join("\n")
}

/// The same JSON, with escapes for the characters that JSON leaves bare and a terminal acts on.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && is_unprintable(c) {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)))
        } else {
            safe.push(c)
        }
    }
    safe
}

/// At most `limit` characters, ending in `…` if some were dropped.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A literal in double quotes, as targets spell it.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Up to three of `known` that look like `given`, best first.
pub fn nearest<S: AsRef<str>>(given: &str, known: &[S]) -> Vec<String> {
    let comparable = |text: &str| shorten(text, 80).to_lowercase();
    let given = comparable(given);
    let mut scored: Vec<(f64, &str)> = known
        .iter()
        .map(|choice| {
            let other = comparable(choice.as_ref());
            let inside = given.len().min(other.len()) > 2
                && (other.contains(&given) || given.contains(&other));
            let likeness = strsim::normalized_damerau_levenshtein(&given, &other);
            (if inside { likeness.max(0.7) } else { likeness }, choice.as_ref())
        })
        .filter(|(score, _)| *score >= 0.55)
        .collect();
    // A slip is rarely in the first letter.
    let starts_otherwise = |choice: &str| comparable(choice).chars().next() != given.chars().next();
    scored.sort_by(|a, b| {
        b.0.total_cmp(&a.0).then((starts_otherwise(a.1), a.1).cmp(&(starts_otherwise(b.1), b.1)))
    });
    scored.dedup();
    scored.into_iter().take(3).map(|(_, choice)| choice.into()).collect()
}

/// Rewrites every string value inside a JSON value.
pub fn map_strings(value: &mut Value, rewrite: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, rewrite)),
        Value::Object(fields) => fields.values_mut().for_each(|field| map_strings(field, rewrite)),
        _ => {}
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The word that a unit enum variant has in JSON.
pub fn word(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(Value::String(word)) => word,
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_controls_are_spelled_out() {
        assert_eq!(
            printable("a\u{1b}[2J\u{9b}\r\n\u{202e}设置"),
            "a\\u{1b}[2J\\u{9b}\\r\n\\u{202e}设置"
        );
    }

    #[test]
    fn nearest_finds_typos_and_parts() {
        let known = ["settings.navigate", "settings.open", "ui.tap"];
        assert_eq!(nearest("ui.tpa", &known), ["ui.tap"]);
        assert_eq!(nearest("navigate", &known), ["settings.navigate"]);
        assert!(nearest("zzz", &known).is_empty());
    }
}
