//! What one label or line says, in the guards' terms.

use std::ops::Range;

use thenar_core::text::shorten;

use crate::spelling::{Accents, is_unspaced, spell};
use crate::words::{Hit, Lexicon, Sense};

const MAX_CHARS: usize = 600;

#[derive(Debug)]
struct Found {
    sense: Sense,
    /// Only numbers and currencies come before it.
    at_start: bool,
    /// Only numbers and currencies come after it.
    at_end: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Reading {
    found: Vec<Found>,
    /// About how many words it has, besides numbers and currencies.
    pub words: usize,
    pub has_amount: bool,
    pub starts_with_amount: bool,
}

fn is_currency_sign(c: char) -> bool {
    matches!(c, '$' | '£' | '¥' | '฿' | '﷼' | '＄' | '￥' | '￦' | '\u{20a0}'..='\u{20c0}')
}

/// Whether a currency's sign stands beside a digit.
fn has_signed_amount(text: &str) -> bool {
    let letters: Vec<char> =
        text.chars().filter(|c| c.is_alphanumeric() || is_currency_sign(*c)).collect();
    letters.windows(2).any(|pair| {
        pair.iter().any(|c| is_currency_sign(*c)) && pair.iter().any(|c| c.is_numeric())
    })
}

/// Whether it is only a price in a currency that no list has, such as "S/ 25.90" or "RM12.90".
fn is_coded_price(text: &str) -> bool {
    let number = text.trim().trim_start_matches(|c: char| c.is_ascii_uppercase());
    let code_length = text.trim().len() - number.len();
    let number = number.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
    let is_number = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_digit() || c == ',' || c == ' ')
    };
    let has_cents = number
        .rsplit_once(['.', ','])
        .is_some_and(|(whole, cents)| is_number(whole) && cents.len() == 2 && is_number(cents));
    (1..=3).contains(&code_length) && has_cents
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Reading {
    pub fn new(text: &str, lexicons: &[&Lexicon]) -> Self {
        let text = shorten(text, MAX_CHARS);
        let has_amount = has_signed_amount(&text) || is_coded_price(&text);
        let mut reading = Self { words: usize::MAX, has_amount, ..Self::default() };
        for accents in [Accents::Dropped, Accents::Kept] {
            let spelled = spell(&text, accents);
            let hits: Vec<Hit> =
                lexicons.iter().flat_map(|lexicon| lexicon.find(&spelled, accents)).collect();
            reading.add(&spelled, &hits);
        }
        let opening: String = text.chars().take(5).collect();
        reading.starts_with_amount = reading.has_amount && opening.contains(char::is_numeric);
        reading
    }

    fn add(&mut self, spelled: &str, hits: &[Hit]) {
        let is_by_number = |hit: &&Hit| {
            spelled[..hit.place.start].trim_end().ends_with(char::is_numeric)
                || spelled[hit.place.end..].trim_start().starts_with(char::is_numeric)
        };
        let currencies: Vec<&Hit> =
            hits.iter().filter(|hit| hit.sense == Sense::Currency).filter(is_by_number).collect();
        self.has_amount |= !currencies.is_empty();
        let is_wording = |(at, c): &(usize, char)| {
            *c != ' '
                && !c.is_numeric()
                && !currencies.iter().any(|currency| currency.place.contains(at))
        };
        let wording: Vec<(usize, char)> = spelled.char_indices().filter(is_wording).collect();
        let spaced_words = wording
            .iter()
            .filter(|(at, c)| !is_unspaced(*c) && spelled[..*at].ends_with(' '))
            .count();
        // A Thai word has about five letters, and a Chinese one two.
        let unspaced_word_tenths: usize = wording
            .iter()
            .filter(|(_, c)| is_unspaced(*c))
            .map(|(_, c)| if *c < '\u{3000}' { 2 } else { 5 })
            .sum();
        self.words = self.words.min(spaced_words + unspaced_word_tenths.div_ceil(10));
        for hit in hits {
            let is_cancelled = !matches!(hit.sense, Sense::Decline | Sense::Harmless)
                && hits.iter().any(|other| {
                    other.sense == Sense::Harmless && overlap(&other.place, &hit.place)
                });
            let at_start = wording.first().is_none_or(|(at, _)| hit.place.start <= *at);
            // The rest of a word that a stem starts is still that word.
            let rest = &spelled[hit.place.end..];
            let end = hit.place.end + rest.find(|c| c == ' ' || is_unspaced(c)).unwrap_or_default();
            let at_end = wording.last().is_none_or(|(at, _)| *at < end);
            if !is_cancelled && (!hit.is_whole || at_start && at_end) {
                self.found.push(Found { sense: hit.sense, at_start, at_end });
            }
        }
    }

    pub fn senses(&self) -> impl Iterator<Item = Sense> {
        self.found.iter().map(|found| found.sense)
    }

    /// The senses of the phrases at its start or end, which is where a sentence has its verb.
    pub fn outer_senses(&self) -> impl Iterator<Item = Sense> {
        self.found.iter().filter(|found| found.at_start || found.at_end).map(|found| found.sense)
    }

    pub fn has(&self, sense: Sense) -> bool {
        self.senses().any(|own| own == sense)
    }
}
