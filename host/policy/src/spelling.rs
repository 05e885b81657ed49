//! The one spelling in which labels and the guards' words are compared.

use thenar_core::text::fold;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Capitals often lose their accents, so most languages are compared without. In Vietnamese they
/// tell words apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accents {
    Dropped,
    Kept,
}

/// Chinese, Japanese and Thai put no spaces between words, and Korean joins endings to them.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{e01}'..='\u{e4e}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
    )
}

/// Accents, the vowel points of Hebrew and Arabic, the tatweel and the nukta. Other scripts' marks
/// are letters.
fn is_optional_mark(c: char) -> bool {
    is_combining_mark(c) && matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{670}' | '\u{93c}')
        || c == '\u{640}'
}

/// The text's words in lower case, with a space before and after each. Unspaced letters run
/// together.
pub(crate) fn spell(text: &str, accents: Accents) -> String {
    let mut folded = fold(text);
    if accents == Accents::Dropped && !folded.is_ascii() {
        folded = folded.nfd().filter(|c| !is_optional_mark(*c)).nfc().collect();
        folded = folded.replace('ß', "ss").replace('ı', "i").replace('ł', "l");
    }
    let mut spelled = String::new();
    let mut last = ' ';
    let mut is_gap = true;
    for c in folded.chars() {
        if !c.is_alphanumeric() && !is_combining_mark(c) {
            is_gap = true;
            continue;
        }
        let runs_on = is_unspaced(c) && is_unspaced(last);
        if !runs_on
            && (is_gap
                || is_unspaced(c) != is_unspaced(last)
                || c.is_numeric() != last.is_numeric())
        {
            spelled.push(' ');
        }
        spelled.push(c);
        last = c;
        is_gap = false;
    }
    spelled + " "
}

/// Splits `sendButton` and `send_button` alike.
pub(crate) fn words_of_id(id: &str) -> String {
    let mut words = String::new();
    for c in id.chars() {
        if c.is_uppercase() && words.ends_with(char::is_lowercase) {
            words.push(' ');
        }
        words.push(c);
    }
    words
}
