//! The text of the `inputRandom` commands.

use rand::seq::IndexedRandom;

const COUNTRIES: [&str; 8] =
    ["Brazil", "Canada", "Egypt", "France", "India", "Japan", "Kenya", "Peru"];
const CITIES: [&str; 8] =
    ["Cairo", "Delhi", "Lima", "Lyon", "Nairobi", "Osaka", "Recife", "Toronto"];
const COLOURS: [&str; 8] = ["black", "blue", "green", "grey", "orange", "purple", "red", "yellow"];
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";

#[derive(Clone, Copy, Debug)]
pub enum RandomText {
    Letters(usize),
    Digits(usize),
    Email,
    Person,
    City,
    Country,
    Colour,
}

fn drawn(count: usize, alphabet: &str) -> String {
    (0..count)
        .filter_map(|_| alphabet.as_bytes().choose(&mut rand::rng()))
        .map(|c| char::from(*c))
        .collect()
}

fn one_of(words: &[&str]) -> String {
    words.choose(&mut rand::rng()).copied().unwrap_or_default().into()
}

fn name() -> String {
    let syllables: String = (0..2).map(|_| drawn(1, "aeiou") + &drawn(1, "dlmnrst")).collect();
    drawn(1, "BDKLMNRST") + &syllables
}

impl RandomText {
    pub fn draw(self) -> String {
        match self {
            Self::Letters(count) => drawn(count, LETTERS),
            Self::Digits(count) => drawn(1, "123456789") + &drawn(count - 1, "0123456789"),
            Self::Email => drawn(12, LETTERS) + "@example.com",
            Self::Person => format!("{} {}", name(), name()),
            Self::City => one_of(&CITIES),
            Self::Country => one_of(&COUNTRIES),
            Self::Colour => one_of(&COLOURS),
        }
    }
}
