//! Numbers in labels, and what `number=` and `count=` compare them with.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::LazyLock;

use regex::Regex;

/// A sign, perhaps a currency, and digits with their separators.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\B-\p{Sc}?)?([0-9]+(?:[ '][0-9]{3}\b|[.,][0-9]+)*)").expect("it is valid")
});

const OPERATORS: [(&str, &[Ordering]); 6] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("", &[Equal]),
];

#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    accepted: &'static [Ordering],
    bound: f64,
}

impl Comparison {
    /// Reads `3`, `>=3` or the like.
    pub fn parse(text: &str) -> Option<Self> {
        OPERATORS.iter().find_map(|(operator, accepted)| {
            let bound: f64 = text.trim().strip_prefix(operator)?.trim().parse().ok()?;
            if bound.is_finite() { Some(Self { accepted, bound }) } else { None }
        })
    }

    pub fn holds_for(self, number: f64) -> bool {
        number.partial_cmp(&self.bound).is_some_and(|order| self.accepted.contains(&order))
    }
}

/// The last point or comma starts the fraction, unless it is one of several alike, or a lone comma
/// before three digits.
fn decimal_mark(digits: &str) -> Option<char> {
    let mark = digits.chars().rfind(|c| matches!(c, '.' | ','))?;
    let (whole, fraction) = digits.rsplit_once(mark)?;
    let groups_thousands =
        mark == ',' && fraction.len() == 3 && whole != "0" && !whole.contains(['.', ' ']);
    if whole.contains(mark) || groups_thousands { None } else { Some(mark) }
}

pub(crate) fn first_number(text: &str) -> Option<f64> {
    let text = crate::fold(text);
    let found = NUMBER.captures(&text)?;
    let mark = decimal_mark(&found[2]);
    let mut plain = String::from(if found.get(1).is_some() { "-" } else { "" });
    for c in found[2].chars() {
        if c.is_ascii_digit() {
            plain.push(c);
        } else if Some(c) == mark {
            plain.push('.');
        }
    }
    plain.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        for (text, number) in [
            ("Total: $1,250.50", 1250.5),
            ("1.250,50 €", 1250.5),
            ("1\u{202f}250,5 руб.", 1250.5),
            ("1,250", 1250.0),
            ("0,125", 0.125),
            ("24,5", 24.5),
            ("1.250.000", 1_250_000.0),
            ("₹1,25,000", 125_000.0),
            ("−$5.00", -5.0),
            ("Room A-12", 12.0),
            ("3 of 20.", 3.0),
            ("４０％", 40.0),
        ] {
            assert_eq!(first_number(text), Some(number), "{text}");
        }
        assert_eq!(first_number("[secret]"), None);
    }
}
