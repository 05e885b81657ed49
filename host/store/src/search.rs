//! Looking for words in SQL, whose own functions know the case of ASCII letters only.

use crate::database::json;

const MAX_WORDS: usize = 16;
const MAX_WORD_CHARS: usize = 200;

/// A condition that holds if `text` has every word of the parameter, which [`words`] makes.
pub(crate) fn has_all(text: &str, parameter: &str) -> String {
    format!(
        "NOT EXISTS (SELECT 1 FROM json_each({parameter}) AS word WHERE NOT ({text}) GLOB word.value)"
    )
}

/// For each word, a pattern that finds it in any case.
pub(crate) fn words(search: &str) -> String {
    let in_any_case = |c: char| match c {
        '*' | '?' | '[' => format!("[{c}]"),
        c if c.is_alphabetic() => format!("[{c}{}{}]", c.to_lowercase(), c.to_uppercase()),
        c => c.into(),
    };
    let pattern = |word: &str| {
        format!("*{}*", word.chars().take(MAX_WORD_CHARS).map(in_any_case).collect::<String>())
    };
    json(&search.split_whitespace().take(MAX_WORDS).map(pattern).collect::<Vec<_>>())
}
