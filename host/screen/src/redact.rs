//! Keeping secrets and personal data out of text.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

/// Replaces e-mail addresses, tokens, phone numbers and long numeric ids with the name of their
/// kind.
pub fn redact(text: &str) -> String {
    redact_with(text, |kind, _| format!("[{kind}]"))
}

/// As [`redact`], but `stand_in` gives what replaces each e-mail address, phone number and id, from
/// its kind and its text. It is never given a token.
pub fn redact_with(text: &str, mut stand_in: impl FnMut(&str, &str) -> String) -> String {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rules = [
            (
                r"[\p{Latin}0-9._%+*-]+@[\p{Latin}0-9-]+(\.[\p{Latin}0-9-]+)*\.[A-Za-z]{2,}",
                "[email]",
            ),
            (r"(?i-u)\b(bearer|basic) +[a-z0-9._~+/=-]{12,}", "$1 [token]"),
            (
                concat!(
                    r#"(?i)((?:token|secret|password|passwd|api[_-]?key)["']? ?[=:] ?["']?)"#,
                    r#"[^\s"'&,]{4,}"#,
                ),
                "$1[token]",
            ),
            (r"eyJ[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]*", "[token]"),
            (
                concat!(
                    r"(?-u)\b(sk|pk|ghp|gho|github_pat|xox[abp]|glpat|thenar)",
                    r"[-_][A-Za-z0-9_-]{12,}|\b(AKIA|AIza)[A-Za-z0-9_-]{12,}",
                ),
                "[token]",
            ),
            (r"\+[0-9]{1,3}([ .\u{a0}-]?\(?[0-9]\)?){7,13}", "[phone]"),
            (r"(?-u)\b[0-9]{4}([ -][0-9]{4}){2,3}\b", "[number]"),
            (r"(?-u)(\([0-9]{2,4}\) ?|\b[0-9]{3}[ .-])[0-9]{3,4}[ .-][0-9]{3,4}\b", "[phone]"),
        ];
        rules
            .map(|(pattern, name)| (Regex::new(pattern).expect("the pattern is valid"), name))
            .into()
    });
    static RUN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Za-z0-9]{24,}|[0-9]{8,}").expect("the pattern is valid"));
    let mut named = text.to_owned();
    for (rule, name) in RULES.iter() {
        let replaced = if name.ends_with("[token]") {
            rule.replace_all(&named, *name)
        } else {
            let kind = name.trim_matches(['[', ']']);
            rule.replace_all(&named, |found: &regex::Captures<'_>| stand_in(kind, &found[0]))
        };
        named = replaced.into_owned();
    }
    // A long run of letters alone is a word or a class name.
    let name_of = |run: &regex::Captures<'_>| {
        let digits = run[0].bytes().filter(u8::is_ascii_digit).count();
        if digits == run[0].len() {
            stand_in("number", &run[0])
        } else if digits <= 1 {
            run[0].to_owned()
        } else {
            "[token]".to_owned()
        }
    };
    RUN.replace_all(&named, name_of).into_owned()
}

/// Hides known values wherever they appear.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    values: Vec<(usize, Regex)>,
}

impl Mask {
    /// What stands in for a value.
    pub const SHOWN: &str = "[secret]";

    /// Fields change case and put spaces, hyphens, brackets or slashes into numbers, so those forms
    /// are hidden too.
    pub fn add(&mut self, value: &str) {
        let is_number = value.contains(char::is_numeric) && !value.contains(char::is_alphabetic);
        let letters: Vec<String> = value
            .chars()
            .filter(|c| !(c.is_whitespace() || *c == '-' || is_number && "()/".contains(*c)))
            .map(|c| match regex::escape(c.encode_utf8(&mut [0; 4])) {
                // The resident server writes two dots for such a character.
                letter if c.len_utf16() == 2 => format!(r"(?:{letter}|\.\.)"),
                letter => letter,
            })
            .collect();
        let between = if is_number { r"[\s()/-]*" } else { r"[\s-]*" };
        let pattern = RegexBuilder::new(&letters.join(between))
            .case_insensitive(true)
            .size_limit(1 << 30)
            .build();
        if let Ok(pattern) = pattern
            && !letters.is_empty()
        {
            // Longest first, or hiding one value would break up another that contains it.
            let place = self.values.partition_point(|(length, _)| *length > letters.len());
            self.values.insert(place, (letters.len(), pattern));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn finds(&self, text: &str) -> bool {
        self.values.iter().any(|(_, value)| value.is_match(text))
    }

    pub fn apply(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, (_, value)| {
            value.replace_all(&text, Self::SHOWN).into_owned()
        })
    }
}
