//! The syntax of targets.

use std::fmt;

use regex::{Regex, RegexBuilder};
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, code};

use crate::Role;
use crate::number::Comparison;

const MAX_CHARS: usize = 2_000;
const MAX_TERMS: usize = 12;
/// This bounds the time that a regular expression takes for each character.
const MAX_PATTERN_BYTES: usize = 1 << 20;
/// The term whose value is a regular expression.
pub(crate) const PATTERN: &str = "matches";

/// Its value is a whole label if the screen has that, and otherwise a label followed by terms.
pub(crate) const SHORT_FORM: &str = "target";

pub(crate) const TERMS: [&str; 24] = [
    SHORT_FORM, "ocr", "label", "like", "text", "desc", "hint", "contains", "value", "id", "role",
    "checked", "enabled", "focused", "selected", "in", "near", "nth", PATTERN, "number", "below",
    "above", "left_of", "right_of",
];

/// A `key=value` pair, its value unquoted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub key: &'static str,
    pub value: String,
}

/// A way to name elements: a ref, a label, or terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    number: Option<u64>,
    /// What the ref stands for, once the host has looked it up.
    pub(crate) identity: Option<String>,
    pub(crate) terms: Vec<Term>,
}

fn starts_with_term(text: &str) -> bool {
    text.split_once('=').is_some_and(|(word, _)| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    })
}

/// A term's key, and the text from its value on. `count>3` is short for `count=">3"`.
fn key_and_rest(text: &str) -> Option<(&str, &str)> {
    for key in ["count", "number"] {
        if let Some(rest) = text.strip_prefix(key)
            && rest.starts_with(['<', '>', '!'])
        {
            return Some((key, rest));
        }
    }
    if starts_with_term(text) { text.split_once('=') } else { None }
}

/// Reads a literal whose opening quote has been read, and gives the text after it too. A regular
/// expression keeps the backslashes that are its own.
fn read_quoted<'a>(key: &str, text: &'a str) -> Result<(String, &'a str)> {
    let mut value = String::new();
    let mut chars = text.char_indices();
    while let Some((index, c)) = chars.next() {
        match c {
            '"' => return Ok((value, &text[index + 1..])),
            '\\' if key == PATTERN && !text[index + 1..].starts_with(['"', '\\', '}']) => {
                value.push(c)
            }
            '\\' => value.extend(chars.next().map(|(_, escaped)| escaped)),
            c => value.push(c),
        }
    }
    Err(Error::invalid("a quote in the target is never closed")
        .hint(r#"Inside quotes, write \" for a quote and \\ for a backslash."#))
}

/// Splits `Help role=button` into its label and its terms, if it ends in valid terms that are all
/// among `keys`.
pub(crate) fn split(text: &str, keys: &[&'static str]) -> Option<Vec<Term>> {
    let keys: Vec<&'static str> = keys.iter().copied().filter(|key| *key != SHORT_FORM).collect();
    let starts_known_term =
        |rest: &str| key_and_rest(rest).is_some_and(|(word, _)| keys.contains(&word));
    let is_valid = |term: &Term| !term.names().is_empty() || term.check().is_ok();
    text.match_indices(char::is_whitespace).find_map(|(at, space)| {
        let rest = &text[at + space.len()..];
        if !starts_known_term(rest) {
            return None;
        }
        let terms =
            read_terms(rest, &keys, rest).ok().filter(|terms| terms.iter().all(is_valid))?;
        let label = text[..at].trim();
        let unquoted = label.strip_prefix('"').and_then(|quoted| read_quoted("label", quoted).ok());
        let value = match unquoted {
            Some((value, "")) => value,
            _ => label.into(),
        };
        Some([vec![Term { key: "label", value }], terms].concat())
    })
}

fn as_label(text: &str) -> String {
    format!("To mean a label, write label={}.", quote(&shorten(text.trim(), 60)))
}

/// `whole` is the target that `rest` is the end of.
fn read_terms(mut rest: &str, keys: &[&'static str], whole: &str) -> Result<Vec<Term>> {
    let mut terms: Vec<Term> = Vec::new();
    while !rest.is_empty() {
        let Some((word, after)) = key_and_rest(rest) else {
            return Err(Error::invalid(format!(
                "expected key=value at {}",
                quote(&shorten(rest, 40))
            ))
            .hint(r#"Put quotes around a value with spaces: text="Dark theme"."#));
        };
        let Some(key) = keys.iter().find(|key| **key == word) else {
            let error = Error::unknown(code::INVALID_ARGUMENT, "target term", word, keys);
            let hint = format!("{} {}", error.hint.as_deref().unwrap_or_default(), as_label(whole));
            return Err(error.hint(hint));
        };
        let (value, after) = match after.strip_prefix('"') {
            Some(quoted) => read_quoted(key, quoted)?,
            None => {
                let (value, after) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
                (value.to_owned(), after)
            }
        };
        if *key == SHORT_FORM && terms.iter().any(|term| term.key == SHORT_FORM) {
            return Err(Error::invalid("target= is given twice"));
        }
        if terms.len() == MAX_TERMS {
            return Err(Error::invalid(format!("the target has more than {MAX_TERMS} terms")));
        }
        terms.push(Term { key, value });
        rest = after.trim_start();
    }
    Ok(terms)
}

impl Term {
    pub fn regex(&self) -> Result<Regex> {
        RegexBuilder::new(&self.value).size_limit(MAX_PATTERN_BYTES).build().map_err(|cause| {
            let cause = cause.to_string();
            let why = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::invalid(format!("{PATTERN}= is not a regular expression: {why}"))
        })
    }

    /// The `{name}`s in its value. In a regular expression, braces are its own.
    pub fn names(&self) -> Vec<String> {
        if self.key == PATTERN { Vec::new() } else { crate::names_in(&self.value) }
    }

    pub fn check(&self) -> Result<()> {
        let Self { key, value } = self;
        match *key {
            "role" if !Role::ALL.iter().any(|role| role.as_str() == value) => Err(Error::unknown(
                code::INVALID_ARGUMENT,
                "role",
                value,
                Role::ALL.map(Role::as_str),
            )),
            "checked" | "enabled" | "focused" | "selected" | "absent" | "ocr"
                if value != "true" && value != "false" =>
            {
                Err(Error::invalid(format!("{key}= takes true or false, not {}", quote(value))))
            }
            PATTERN if !value.is_empty() => self.regex().map(drop),
            "number" | "count" if Comparison::parse(value).is_none() => {
                Err(Error::invalid(format!("{key}= takes a number, not {}", quote(value)))
                    .hint(format!("For example: {key}=3, {key}>=3 or {key}!=0.")))
            }
            "nth" if !value.parse::<usize>().is_ok_and(|nth| nth > 0) => {
                Err(Error::invalid(format!("nth= takes a number from 1, not {}", quote(value))))
            }
            _ if *key != "value" && crate::fold(value).is_empty() => {
                Err(Error::invalid(format!("{key}= is empty")))
            }
            _ => Ok(()),
        }
    }
}

impl Target {
    pub fn parse(text: &str) -> Result<Self> {
        let target = Self::read(text, &TERMS)?;
        for term in &target.terms {
            term.check()?;
        }
        Ok(target)
    }

    /// Reads the syntax, taking `keys` as terms and leaving their values unchecked.
    pub(crate) fn read(text: &str, keys: &[&'static str]) -> Result<Self> {
        let mut rest = text.trim();
        if rest.is_empty() {
            return Err(Error::invalid("the target is empty")
                .hint("Give a label, a ref such as @e7, or terms such as id=search."));
        }
        if rest.chars().nth(MAX_CHARS).is_some() {
            return Err(Error::invalid(format!(
                "the target is longer than {MAX_CHARS} characters"
            )));
        }

        let mut target = Self::default();
        if rest.starts_with('@') {
            let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            let number = word.strip_prefix("@e").and_then(|digits| digits.parse::<u32>().ok());
            let number = number.ok_or_else(|| {
                Error::invalid(format!("{} is not a ref such as @e7", shorten(word, 60)))
                    .hint(as_label(text))
            })?;
            target.number = Some(number.into());
            rest = after.trim_start();
        } else if !starts_with_term(rest) {
            match split(rest, keys) {
                None => target.terms.push(Term { key: "label", value: rest.into() }),
                // What is filled into a template must never be split, so this is done first.
                Some(terms) if !crate::names_in(rest).is_empty() => target.terms = terms,
                Some(_) => target.terms.push(Term { key: SHORT_FORM, value: rest.into() }),
            }
            return Ok(target);
        }
        target.terms = read_terms(rest, keys, text)?;
        Ok(target)
    }

    /// The ways to read it, of which the first that matches anything is meant.
    pub(crate) fn readings(&self, keys: &[&'static str]) -> Vec<Self> {
        let Some(place) = self.terms.iter().position(|term| term.key == SHORT_FORM) else {
            return vec![self.clone()];
        };
        let whole = &self.terms[place].value;
        let with = |terms: Vec<Term>| {
            let mut reading = self.clone();
            reading.terms.splice(place..=place, terms);
            reading
        };
        let as_label = vec![Term { key: "label", value: whole.clone() }];
        let mut readings = vec![with(as_label)];
        if let Some(terms) = split(whole, keys) {
            readings.push(with(terms));
        }
        readings
    }

    /// The number in its ref, if it has one.
    pub fn ref_number(&self) -> Option<u64> {
        self.number
    }

    /// Says what its ref stands for. Until then a ref matches nothing.
    pub fn bind(&mut self, identity: Option<String>) {
        self.identity = identity;
    }

    /// What its ref stands for.
    pub fn identity(&self) -> Option<&str> {
        self.identity.as_deref()
    }

    /// Whether it names text that only OCR finds.
    pub fn wants_ocr(&self) -> bool {
        self.readings(&TERMS).iter().any(|reading| reading.value_of("ocr") == Some("true"))
            || self.identity().is_some_and(|identity| identity.starts_with(crate::identity::OCR))
    }

    /// Its label, if it asks for nothing else.
    pub fn only_label(&self) -> Option<&str> {
        if self.number.is_some() || self.terms.len() != 1 || self.value_of("like").is_some() {
            return None;
        }
        self.label()
    }

    /// The label that it asks for, if any.
    pub fn label(&self) -> Option<&str> {
        ["label", "text", "desc", "hint", "like", SHORT_FORM]
            .iter()
            .find_map(|key| self.value_of(key))
    }

    pub fn is_empty(&self) -> bool {
        self.number.is_none() && self.terms.is_empty()
    }

    pub(crate) fn value_of(&self, key: &str) -> Option<&str> {
        self.terms.iter().find(|term| term.key == key).map(|term| term.value.as_str())
    }
}

/// The key that this text would get if it were written with no `key=` before it.
fn key_of_bare_text(text: &str) -> &'static str {
    if split(text, &crate::condition::KEYS).is_some() { SHORT_FORM } else { "label" }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.number.is_none()
            && let [Term { key, value }] = self.terms.as_slice()
            && *key == key_of_bare_text(value)
            && !value.starts_with('@')
            && !starts_with_term(value)
            && value.trim() == value
        {
            return f.write_str(value);
        }
        let terms = self.terms.iter().map(|Term { key, value }| {
            let bare = !value.is_empty()
                && value.chars().all(|c| c.is_alphanumeric() || "._@*".contains(c));
            format!("{key}={}", if bare { value.clone() } else { quote(value) })
        });
        let mut words: Vec<String> = Vec::new();
        if let Some(number) = self.number {
            words.push(format!("@e{number}"));
        }
        words.extend(terms);
        f.write_str(&words.join(" "))
    }
}
