//! The guards that a control's own words, and those around it, set off.

use crate::Guard;
use crate::reading::Reading;
use crate::spelling::words_of_id;
use crate::words::{Lexicon, Sense};

/// A label with more words is a sentence, which can mention paying without being a pay button.
const BUTTON_WORDS: usize = 10;
const SUMMARY_WORDS: usize = 4;
const MAX_LABELS: usize = 24;
/// The id that Android gives to a dialog's positive button.
const POSITIVE_BUTTON: &str = "button1";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A row, a card, a field, or plain text.
    #[default]
    Other,
    Button,
    /// A button in a dialog.
    Answer,
    /// A switch, checkbox or radio button.
    Toggle,
    /// A digit of a keypad.
    Key,
}

/// How an action gets to a control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contact {
    #[default]
    Pressed,
    /// A stroke passes over it.
    Crossed,
    /// Enter in a field elsewhere on the page may do what it does.
    Implied,
}

/// An element as policy sees it.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The first is its name.
    pub labels: Vec<String>,
    pub id: String,
    pub password: bool,
    pub kind: Kind,
    pub contact: Contact,
    /// The text that it answers: its dialog's, or its page's title and the lines before it.
    pub question: Vec<String>,
    /// The rest of its page's text.
    pub page: Vec<String>,
}

fn control_guards(senses: impl Iterator<Item = Sense>) -> Vec<Guard> {
    senses
        .filter_map(|sense| if let Sense::Control(guard) = sense { Some(guard) } else { None })
        .collect()
}

/// In a sentence, every form of a word counts.
fn notice_guards(lines: &[Reading]) -> Vec<Guard> {
    let guard = |sense| {
        if let Sense::Control(guard) | Sense::Notice(guard) = sense { Some(guard) } else { None }
    };
    lines.iter().flat_map(Reading::senses).filter_map(guard).collect()
}

fn read_all(texts: &[String], lexicons: &[&Lexicon]) -> Vec<Reading> {
    texts.iter().map(|text| Reading::new(text, lexicons)).collect()
}

impl Control {
    fn guards_of_labels(&self, labels: &[Reading]) -> Vec<Guard> {
        let mut guards = Vec::new();
        for (place, label) in labels.iter().enumerate() {
            let is_summary = place > 0
                && matches!(self.kind, Kind::Other | Kind::Toggle)
                && label.words > SUMMARY_WORDS;
            if label.words <= BUTTON_WORDS {
                for guard in control_guards(label.senses()) {
                    if !is_summary || matches!(guard, Guard::Pay | Guard::Delete) {
                        guards.push(guard);
                    }
                }
            }
            if !is_summary || label.words <= BUTTON_WORDS {
                guards.extend(control_guards(label.outer_senses()));
            }
        }
        guards
    }

    /// Whether it offers something at a price: "$4.99", "$4.99 a month", or a button with an amount
    /// on it.
    fn is_price(&self, labels: &[Reading]) -> bool {
        let is_bare =
            |label: &Reading| label.words == 0 || label.starts_with_amount && label.words <= 2;
        self.contact == Contact::Pressed
            && labels.iter().any(|label| label.has_amount)
            && (labels.iter().all(is_bare) || matches!(self.kind, Kind::Button | Kind::Answer))
    }

    /// `title` is that of its page.
    pub(crate) fn guards(&self, title: &str, lexicons: &[&Lexicon]) -> Vec<Guard> {
        let mut labels = read_all(&self.labels[..self.labels.len().min(MAX_LABELS)], lexicons);
        if labels.iter().all(|label| label.words == 0) {
            labels.push(Reading::new(&words_of_id(&self.id), lexicons));
        }
        let declines =
            labels.iter().any(|label| label.has(Sense::Decline)) && self.id != POSITIVE_BUTTON;
        labels.retain(|label| !label.has(Sense::Decline));
        let mut guards = self.guards_of_labels(&labels);
        let says_yes = |label: &Reading| {
            label.words <= BUTTON_WORDS && label.outer_senses().any(|sense| sense == Sense::Confirm)
        };
        let agrees =
            self.id == POSITIVE_BUTTON || self.kind != Kind::Toggle && labels.iter().any(says_yes);
        let confirms =
            !declines && (agrees || self.kind == Kind::Answer && self.contact == Contact::Pressed);
        if self.is_price(&labels) || confirms && labels.iter().any(|label| label.has_amount) {
            guards.push(Guard::Pay);
        }
        if confirms || self.kind == Kind::Key {
            let question = read_all(&self.question, lexicons);
            let page = read_all(&self.page, lexicons);
            guards.extend(
                notice_guards(&question)
                    .into_iter()
                    .filter(|guard| confirms || *guard == Guard::Pay),
            );
            // What a page charges can stand far above its button.
            if agrees && question.iter().chain(&page).any(|line| line.has_amount) {
                guards.push(Guard::Pay);
            }
            if self.kind == Kind::Key && question.iter().any(|line| line.has(Sense::Sensitive)) {
                guards.push(Guard::SensitiveField);
            }
        }
        // A switch's own label rarely says what it changes, but its page's title does.
        if self.contact == Contact::Pressed && (self.kind == Kind::Toggle || agrees && !declines) {
            let title = Reading::new(title, lexicons);
            for sense in title.senses() {
                if let Sense::Page(guard) = sense
                    && (self.kind == Kind::Toggle || guard == Guard::Security)
                {
                    guards.push(guard);
                }
            }
        }
        if self.contact == Contact::Implied {
            guards.retain(|guard| matches!(guard, Guard::Pay | Guard::Send));
        }
        guards
    }

    /// Whether it is a field for a password, a code or a card.
    pub(crate) fn is_sensitive(&self, lexicons: &[&Lexicon]) -> bool {
        let id = words_of_id(&self.id);
        let mut texts = self.labels.iter().take(MAX_LABELS).chain(&self.question).chain([&id]);
        self.password || texts.any(|text| Reading::new(text, lexicons).has(Sense::Sensitive))
    }
}
