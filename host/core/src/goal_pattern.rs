//! A goal with places for a skill's inputs, and which other goals equal it apart from those.
//!
//! A wrong match would do the wrong thing and call it verified, while a missed one only costs a
//! call to the model. So every doubt is a miss.

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::sha256;

const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('“', '”'), ('«', '»'), ('「', '」')];
/// Text with no quotes around it may always have this many words.
const FEW_WORDS: usize = 4;
/// The lists below are English, so they are trusted only in a goal that has one of these.
const ENGLISH: &str = "the with to my this for called named titled saying";
/// What a goal does depends on what the phone shows.
const CONDITIONAL: &str = "if unless when whenever whether otherwise depending until toggle";
/// These go on with the sentence, so the text has ended before them.
const JOINING: &str = "and or but then not no never without except instead only also after before \
    twice again dont cannot in on at with to for from via using into tomorrow later";
/// Text that starts so describes what to type, instead of being it.
const DESCRIBING: &str = "a an the my your its his her their our this that these those it today \
    current what whatever which something anything nothing some any random same";

/// What may stand in an input's place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Slot {
    /// Only the text that was typed.
    Same,
    Number,
    Text {
        words: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    input: String,
    slot: Slot,
    /// Of the text that was typed.
    digest: String,
    /// The goal's own words, up to the next place.
    after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GoalPattern {
    start: String,
    places: Vec<Place>,
}

/// Text that was typed on the way to a goal.
pub struct TypedInput<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// The skill's steps depend on this very text.
    pub is_fixed: bool,
}

fn words(text: &str) -> Vec<String> {
    let parts = text.split(|c: char| !c.is_alphanumeric());
    parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn has_listed(text: &str, list: &str) -> bool {
    words(text).iter().any(|word| is_listed(word, list))
}

fn is_number(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    text.split(['.', ',']).all(is_digits)
}

fn without_full_stop(goal: &str) -> &str {
    goal.trim().trim_end_matches(['.', '!'])
}

fn unquoted(text: &str) -> Option<&str> {
    QUOTES.iter().find_map(|(open, close)| {
        let inner = text.strip_prefix(*open)?.strip_suffix(*close)?;
        if inner.contains([*open, *close]) { None } else { Some(inner) }
    })
}

/// Where the text stands in the goal as whole words, with any quotes around it. "5" is not in "15"
/// or in "5.50".
fn spans_of(text: &str, goal: &str) -> Vec<std::ops::Range<usize>> {
    fn goes_on(mut beside: impl Iterator<Item = char>) -> bool {
        match beside.next() {
            Some('.' | ',' | '-' | '\'' | ':') => beside.next().is_some_and(char::is_alphanumeric),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    let mut spans = Vec::new();
    for (start, _) in goal.match_indices(text) {
        let end = start + text.len();
        let (before, after) = (&goal[..start], &goal[end..]);
        let quotes = QUOTES
            .iter()
            .find(|(open, close)| before.ends_with(*open) && after.starts_with(*close));
        if let Some((open, close)) = quotes {
            spans.push(start - open.len_utf8()..end + close.len_utf8());
        } else if !goes_on(before.chars().rev()) && !goes_on(after.chars()) {
            spans.push(start..end);
        }
    }
    spans
}

/// Whether English text with no quotes around it can only be meant to be typed as it stands.
fn is_plainly_literal(text: &str, max_words: usize) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || " -_#@%$°".contains(c);
    let all = words(text);
    text.chars().all(is_plain)
        && !text.contains(" - ")
        && all.len() <= max_words.max(FEW_WORDS)
        && all.first().is_some_and(|first| !is_listed(first, DESCRIBING))
        && !has_listed(text, JOINING)
        && !has_listed(text, CONDITIONAL)
}

impl GoalPattern {
    /// The error says why no other run of this goal may simply repeat this one.
    pub fn new(goal: &str, inputs: &[TypedInput<'_>]) -> Result<Self, &'static str> {
        let goal = without_full_stop(goal);
        let mut found = Vec::new();
        for input in inputs {
            let spans = spans_of(input.text, goal);
            // Of two places with the same text, one may have been tapped and not typed.
            let slot = match spans.len() {
                0 => return Err("it typed text that the goal does not give"),
                2.. => Slot::Same,
                1 if input.is_fixed => Slot::Same,
                1 if is_number(input.text) => Slot::Number,
                1 => Slot::Text { words: words(input.text).len() },
            };
            found.extend(spans.into_iter().map(|span| (span, input, slot.clone())));
        }
        found.sort_by_key(|(span, ..)| span.start);
        let start_of = |index: usize| found.get(index).map_or(goal.len(), |(span, ..)| span.start);
        let mut places = Vec::new();
        for (index, (span, input, slot)) in found.iter().enumerate() {
            let after = goal.get(span.end..start_of(index + 1));
            places.push(Place {
                input: input.name.into(),
                slot: slot.clone(),
                digest: sha256(input.text),
                after: after.ok_or("two texts that it typed overlap in the goal")?.into(),
            });
        }
        let pattern = Self { start: goal[..start_of(0)].into(), places };
        if has_listed(&pattern.own_words(), CONDITIONAL) {
            return Err("what the goal asks for depends on what the phone shows");
        }
        Ok(pattern)
    }

    fn own_words(&self) -> String {
        let after = self.places.iter().map(|place| place.after.as_str());
        [self.start.as_str()].into_iter().chain(after).collect::<Vec<_>>().join(" ")
    }

    /// What stands in each place, if `any_text` is the expression for one.
    fn split<'a>(&self, goal: &'a str, any_text: &str) -> Option<Vec<&'a str>> {
        let literal = |text: &str| regex::escape(text).replace(' ', " +");
        let mut expression = format!("(?i)^{}", literal(&self.start));
        for place in &self.places {
            expression += &format!("({any_text}){}", literal(&place.after));
        }
        let found = Regex::new(&format!("{expression}$")).ok()?.captures(goal)?;
        Some(found.iter().skip(1).flatten().map(|part| part.as_str().trim()).collect())
    }

    fn takes(&self, place: &Place, written: &str) -> bool {
        let quoted = unquoted(written);
        let text = quoted.unwrap_or(written);
        if sha256(text) == place.digest {
            return true;
        }
        match place.slot {
            Slot::Same => false,
            Slot::Number => is_number(text),
            Slot::Text { .. } if quoted.is_some() => !text.is_empty(),
            Slot::Text { words } => {
                has_listed(&self.own_words(), ENGLISH) && is_plainly_literal(text, words)
            }
        }
    }

    /// The skill's input for this goal, if the goal equals the learned one apart from that.
    pub fn inputs_for(&self, goal: &str) -> Option<Map<String, Value>> {
        let goal = without_full_stop(goal);
        let parts = self.split(goal, ".+?")?;
        // A goal that can be split in two ways is not understood.
        if self.split(goal, ".+")? != parts {
            return None;
        }
        let mut inputs = Map::new();
        for (place, written) in self.places.iter().zip(parts) {
            if !self.takes(place, written) {
                return None;
            }
            inputs.insert(place.input.clone(), unquoted(written).unwrap_or(written).into());
        }
        Some(inputs)
    }
}

impl std::fmt::Display for GoalPattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.start)?;
        self.places.iter().try_for_each(|place| write!(out, "{{{}}}{}", place.input, place.after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learn(goal: &str, typed: &[&str]) -> Result<GoalPattern, &'static str> {
        let inputs = ["a", "b"].iter().zip(typed);
        let inputs = inputs.map(|(name, text)| TypedInput { name, text, is_fixed: false });
        GoalPattern::new(goal, &inputs.collect::<Vec<_>>())
    }

    fn inputs(pattern: &GoalPattern, goal: &str) -> Option<String> {
        let inputs = pattern.inputs_for(goal)?;
        Some(inputs.values().filter_map(Value::as_str).collect::<Vec<_>>().join("|"))
    }

    #[test]
    fn other_text_fits_only_where_it_can_mean_nothing_else() {
        let pattern = learn("Make a note titled Call the dentist.", &["Call the dentist"]).unwrap();
        assert_eq!(pattern.to_string(), "Make a note titled {a}");
        for (goal, title) in [
            ("make a  note titled Call the plumber", "Call the plumber"),
            ("Make a note titled Eggs!", "Eggs"),
            ("Make a note titled \"Tea, and no sugar\"", "Tea, and no sugar"),
        ] {
            assert_eq!(inputs(&pattern, goal).as_deref(), Some(title));
        }
        for goal in [
            "Do not make a note titled Eggs",
            "Make a note titled Eggs but do not save",
            "Make a note titled Eggs, then delete it",
            "Make a note titled Eggs. Don't save",
            "Make a note titled Eggs if missing",
            "Make a note titled Eggs twice",
            "Make a note titled Eggs in Work",
            "Make a note titled Eggs tomorrow",
            "Make a note titled today's temperature",
            "Make a note titled the battery level",
            "Make a note titled \"Eggs\" and \"Ham\"",
            "Make a note titled Eggs\nUndo",
            "Make a note titled",
        ] {
            assert_eq!(inputs(&pattern, goal), None, "{goal}");
        }
    }

    #[test]
    fn an_amount_changes_only_if_it_was_typed() {
        let typed = learn("Send $5 to Sam", &["5"]).unwrap();
        assert_eq!(inputs(&typed, "Send $50.25 to Sam").as_deref(), Some("50.25"));
        for goal in ["Send $5k to Sam", "Send $-5 to Sam", "Send €5 to Sam", "Send $5 to Pam"] {
            assert_eq!(inputs(&typed, goal), None, "{goal}");
        }
        let tapped = learn("Set the timeout to 2 minutes", &[]).unwrap();
        assert_eq!(inputs(&tapped, "Set the timeout to 20 minutes"), None);
        let both = learn("Buy 2 lamps and note 2", &["2"]).unwrap();
        assert_eq!(inputs(&both, "Buy 2 lamps and note 2").as_deref(), Some("2"));
        assert_eq!(inputs(&both, "Buy 3 lamps and note 3"), None);
        assert!(learn("Send $5.50 to Sam", &["5"]).is_err());
    }

    #[test]
    fn another_language_needs_quotes() {
        let pattern = learn("Schreibe eine Notiz «Milch»", &["Milch"]).unwrap();
        assert_eq!(inputs(&pattern, "Schreibe eine Notiz «Brot»").as_deref(), Some("Brot"));
        assert_eq!(inputs(&pattern, "Schreibe eine Notiz Milch").as_deref(), Some("Milch"));
        assert_eq!(inputs(&pattern, "Schreibe eine Notiz lieber nicht"), None);
    }

    #[test]
    fn a_goal_that_rests_on_the_phone_or_splits_two_ways_is_not_repeated() {
        assert!(learn("Note the temperature", &["21 °C"]).is_err());
        assert!(learn("If it is sunny, turn on dark theme", &[]).is_err());
        assert!(learn("Note Lab 7", &["Lab 7", "7"]).is_err());
        let pattern = learn("Send Hello to Sam", &["Hello", "Sam"]).unwrap();
        assert_eq!(inputs(&pattern, "Send Hi to Pam").as_deref(), Some("Hi|Pam"));
        assert_eq!(inputs(&pattern, "Send Go to bed to Pam"), None);
    }
}
