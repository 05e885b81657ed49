//! The words that guards look for: a file for each language, and those that the operator adds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::Deserialize;
use thenar_core::text::quote;
use thenar_core::{Error, Result};

use crate::Guard;
use crate::spelling::{Accents, is_unspaced, spell};

macro_rules! files {
    ($($code:literal)*) => { [$(($code, include_str!(concat!("../words/", $code, ".toml")))),*] };
}

const FILES: [(&str, &str); 19] = files!(
    "ar" "de" "en" "es" "fr" "he" "hi" "id" "it" "ja"
    "ko" "nl" "pl" "pt" "ru" "th" "tr" "vi" "zh"
);

/// The guards that words set off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Risk {
    Pay,
    Send,
    Delete,
    Permission,
    Security,
    Install,
}

impl From<Risk> for Guard {
    fn from(risk: Risk) -> Self {
        match risk {
            Risk::Pay => Self::Pay,
            Risk::Send => Self::Send,
            Risk::Delete => Self::Delete,
            Risk::Permission => Self::Permission,
            Risk::Security => Self::Security,
            Risk::Install => Self::Install,
        }
    }
}

/// A language's file, or the table `words` of a policy.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct WordFile {
    language: String,
    codes: Vec<String>,
    keep_accents: bool,
    confirm: Vec<String>,
    decline: Vec<String>,
    sensitive: Vec<String>,
    harmless: Vec<String>,
    currency: Vec<String>,
    control: BTreeMap<Risk, Vec<String>>,
    notice: BTreeMap<Risk, Vec<String>>,
    page: BTreeMap<Risk, Vec<String>>,
}

/// The list that a phrase is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sense {
    Confirm,
    Decline,
    Sensitive,
    /// It cancels the phrases that it overlaps.
    Harmless,
    Currency,
    /// What a control says.
    Control(Guard),
    /// What the text around a button says.
    Notice(Guard),
    /// What the title over a switch says.
    Page(Guard),
}

#[derive(Debug)]
struct Phrase {
    sense: Sense,
    accents: Accents,
    /// It counts only as the whole of a label, amounts aside.
    is_whole: bool,
}

/// A phrase found in spelled text.
#[derive(Clone, Debug)]
pub(crate) struct Hit {
    pub sense: Sense,
    pub is_whole: bool,
    pub place: Range<usize>,
}

/// The phrases of some files, ready to be looked for.
#[derive(Debug)]
pub(crate) struct Lexicon {
    phrases: Vec<Phrase>,
    finder: AhoCorasick,
    /// Android's codes of its languages.
    pub codes: Vec<String>,
}

/// The text to look for. A space stands at each end that must be a word's end.
fn pattern(written: &str, accents: Accents) -> Result<String> {
    let bare = written.trim().trim_start_matches('=');
    let words = spell(bare.trim_matches('*'), accents);
    let words = words.trim();
    if words.is_empty() || bare.trim_matches('*').contains('*') {
        return Err(Error::invalid(format!("the word {} could never match", quote(written)))
            .hint("A word needs a letter, and may have a * only at its start or end."));
    }
    let start = if bare.starts_with('*') || words.starts_with(is_unspaced) { "" } else { " " };
    let end = if bare.ends_with('*') || words.ends_with(is_unspaced) { "" } else { " " };
    Ok(format!("{start}{words}{end}"))
}

impl WordFile {
    fn lists(&self) -> Vec<(Sense, &Vec<String>)> {
        let mut lists = vec![
            (Sense::Confirm, &self.confirm),
            (Sense::Decline, &self.decline),
            (Sense::Sensitive, &self.sensitive),
            (Sense::Harmless, &self.harmless),
            (Sense::Currency, &self.currency),
        ];
        lists
            .extend(self.control.iter().map(|(risk, list)| (Sense::Control((*risk).into()), list)));
        lists.extend(self.notice.iter().map(|(risk, list)| (Sense::Notice((*risk).into()), list)));
        lists.extend(self.page.iter().map(|(risk, list)| (Sense::Page((*risk).into()), list)));
        lists
    }
}

impl Lexicon {
    pub fn new(files: &[WordFile]) -> Result<Self> {
        let mut phrases = Vec::new();
        let mut patterns = Vec::new();
        for file in files {
            let accents = if file.keep_accents { Accents::Kept } else { Accents::Dropped };
            for (sense, list) in file.lists() {
                for written in list {
                    patterns.push(pattern(written, accents)?);
                    phrases.push(Phrase {
                        sense,
                        accents,
                        is_whole: written.starts_with('=') || sense == Sense::Decline,
                    });
                }
            }
        }
        // This kind is the quickest to build, and labels are short.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build(patterns);
        let finder =
            finder.map_err(|cause| Error::invalid(format!("there are too many words: {cause}")))?;
        Ok(Self {
            phrases,
            finder,
            codes: files.iter().flat_map(|file| file.codes.clone()).collect(),
        })
    }

    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Lexicon> = LazyLock::new(|| {
            let read = |(code, text)| {
                toml::from_str(text).unwrap_or_else(|cause| panic!("words/{code}.toml: {cause}"))
            };
            Lexicon::new(&FILES.map(read)).expect("the embedded words are valid")
        });
        &BUILT_IN
    }

    /// The phrases in text that was spelled with these `accents`.
    pub fn find<'a>(
        &'a self,
        spelled: &'a str,
        accents: Accents,
    ) -> impl Iterator<Item = Hit> + 'a {
        self.finder.find_overlapping_iter(spelled).filter_map(move |found| {
            let phrase = &self.phrases[found.pattern().as_usize()];
            let text = &spelled[found.range()];
            if phrase.accents != accents {
                return None;
            }
            // The spaces that mark a word's ends are not a part of the phrase.
            let start = found.start() + usize::from(text.starts_with(' '));
            let end = found.end() - usize::from(text.ends_with(' '));
            Some(Hit { sense: phrase.sense, is_whole: phrase.is_whole, place: start..end })
        })
    }
}
