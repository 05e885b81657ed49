//! From tesseract's words to the phrases that a person would take for labels.

use thenar_screen::{Phrase, Rect};

use crate::ink::Page;

const MAX_PHRASES: usize = 300;
/// How many phrases a label can run over.
const MAX_PHRASES_IN_LABEL: usize = 6;
/// Below this confidence, out of 100, a short word at a phrase's end is more likely an icon.
const CONFIDENT: f32 = 60.0;
const MIN_CONFIDENCE: f32 = 35.0;

struct Word {
    text: String,
    bounds: Rect,
    confidence: f32,
    starts_phrase: bool,
}

fn parse_word(row: &str, origin: Rect) -> Option<Word> {
    let fields: Vec<&str> = row.splitn(12, '\t').collect();
    let ["5", _, _, _, _, _, left, top, width, height, confidence, text] = fields[..] else {
        return None;
    };
    let [left, top, width, height] =
        [left, top, width, height].map(|number| number.parse::<u16>().map(i32::from).ok());
    let left = origin.left + left?;
    let top = origin.top + top?;
    let bounds = Rect::new(left, top, left + width?, top + height?);
    let text = text.trim();
    if text.is_empty() {
        return None;
    }
    Some(Word {
        text: text.into(),
        bounds,
        confidence: confidence.parse().ok()?,
        starts_phrase: false,
    })
}

/// A name and its value are often two views with no gap between them, as in `Version:1.2`.
fn split_name_and_value(word: Word) -> Vec<Word> {
    let Some((name, value)) = word.text.split_once(':') else { return vec![word] };
    if !name.ends_with(char::is_alphabetic) || value.is_empty() || value.starts_with('/') {
        return vec![word];
    }
    let chars_before_cut = name.chars().count() as i32 + 1;
    let chars_in_word = word.text.chars().count() as i32;
    let cut = word.bounds.left + word.bounds.width() * chars_before_cut / chars_in_word;
    vec![
        Word { text: format!("{name}:"), bounds: Rect { right: cut, ..word.bounds }, ..word },
        Word {
            text: value.into(),
            bounds: Rect { left: cut, ..word.bounds },
            starts_phrase: true,
            ..word
        },
    ]
}

fn is_on_same_line(one: Rect, other: Rect) -> bool {
    (one.bottom.min(other.bottom) - one.top.max(other.top)) * 2 > one.height().min(other.height())
}

/// Whether `next` follows on the same line, after no more than a wide space.
fn follows(one: Rect, next: Rect) -> bool {
    is_on_same_line(one, next)
        && next.left > one.left
        && next.left - one.right < one.height().max(next.height())
}

/// Chinese and Japanese have no spaces between words.
fn join(text: String, more: &str) -> String {
    let is_wide =
        |c: char| ('\u{3000}'..='\u{9fff}').contains(&c) || ('\u{ff00}'..='\u{ffef}').contains(&c);
    let gap = if text.is_empty() || text.ends_with(is_wide) && more.starts_with(is_wide) {
        ""
    } else {
        " "
    };
    text + gap + more
}

fn phrase(mut words: &[Word]) -> Option<Phrase> {
    let text_height = words
        .iter()
        .filter(|word| word.text.chars().count() > 2)
        .map(|word| word.bounds.height())
        .max();
    let is_icon = |word: &Word| {
        let is_taller_than_text =
            text_height.is_some_and(|height| word.bounds.height() * 10 > height * 14);
        let letters =
            word.text.chars().filter(|c| c.is_alphanumeric() || "$€£¥%".contains(*c)).count();
        letters == 0 || letters <= 2 && (word.confidence < CONFIDENT || is_taller_than_text)
    };
    while let [first, rest @ ..] = words
        && is_icon(first)
    {
        words = rest;
    }
    while let [rest @ .., last] = words
        && is_icon(last)
    {
        words = rest;
    }
    let bounds = words.iter().map(|word| word.bounds).reduce(Rect::union)?;
    let text = words.iter().fold(String::new(), |text, word| join(text, &word.text));
    let confidence = words.iter().map(|word| word.confidence).sum::<f32>() / words.len() as f32;
    if confidence >= MIN_CONFIDENCE {
        Some(Phrase { text, bounds, passages: Vec::new() })
    } else {
        None
    }
}

/// The phrase that carries this one's sentence on: beside it, or at the start of the next line.
fn continuation(phrases: &[Phrase], line: Rect, own: Rect) -> Option<&Phrase> {
    let below = |next: &&Phrase| {
        let gap = next.bounds.top - line.bottom;
        let tall = line.height().max(next.bounds.height());
        !is_on_same_line(line, next.bounds)
            && (-tall / 4..tall * 3 / 2).contains(&gap)
            && next.bounds.left < line.right
            && line.left < next.bounds.right
    };
    phrases.iter().find(|next| follows(own, next.bounds)).or_else(|| phrases.iter().find(below))
}

/// `table` is tesseract's TSV for the page.
pub(crate) fn of(table: &str, page: &Page) -> Vec<Phrase> {
    let mut words: Vec<Word> = table
        .lines()
        .filter_map(|row| parse_word(row, page.area))
        .flat_map(split_name_and_value)
        .take(MAX_PHRASES * 20)
        .collect();
    words.sort_by_key(|word| word.bounds.left);
    let mut runs: Vec<Vec<Word>> = Vec::new();
    for word in words {
        let continues = |last: &Word| {
            !word.starts_phrase
                && follows(last.bounds, word.bounds)
                && !page.inks_differ(last.bounds, word.bounds)
        };
        match runs.iter_mut().find(|run| run.last().is_some_and(continues)) {
            Some(run) => run.push(word),
            None => runs.push(vec![word]),
        }
    }
    let mut phrases: Vec<Phrase> = runs.iter().filter_map(|run| phrase(run)).collect();
    phrases.sort_by_key(|phrase| phrase.bounds.centre().y);
    phrases.truncate(MAX_PHRASES);
    for row in phrases.chunk_by_mut(|one, next| is_on_same_line(one.bounds, next.bounds)) {
        row.sort_by_key(|phrase| phrase.bounds.left);
    }
    let with_passages = |first: &Phrase| {
        let mut passages = vec![first.text.clone()];
        let mut line = first.bounds;
        let mut last = first.bounds;
        while passages.len() < MAX_PHRASES_IN_LABEL
            && let Some(next) = continuation(&phrases, line, last)
        {
            passages.push(join(passages[passages.len() - 1].clone(), &next.text));
            line = if is_on_same_line(line, next.bounds) {
                line.union(next.bounds)
            } else {
                next.bounds
            };
            last = next.bounds;
        }
        Phrase { passages: passages.split_off(1), ..first.clone() }
    };
    phrases.iter().map(with_passages).collect()
}
