//! Whether a field shows what was typed. Formatting may be added; the value may not change.

use thenar_core::text::fold;

const SEPARATORS: [char; 9] = [' ', '\u{a0}', '\u{202f}', '-', '(', ')', '/', ':', '.'];
const CURRENCY_SIGNS: &str = "$€£¥₹₩₽₺₪₫฿₱₦₴元円원%";
const CURRENCY_WORDS: [&str; 18] = [
    "usd", "eur", "gbp", "chf", "inr", "jpy", "cny", "pln", "brl", "us", "r", "rp", "rs", "rm",
    "kr", "zł", "tl", "руб",
];

/// Whether a password field shows dots for this text. Its last letter can stay in clear for a
/// moment.
pub(crate) fn dots_stand_for(shown: &str, typed: &str) -> bool {
    let lengths = [typed.chars().count(), typed.encode_utf16().count()];
    let hidden = typed.chars().last().and_then(|last| shown.strip_suffix(last)).unwrap_or(shown);
    lengths.contains(&shown.chars().count()) && !hidden.contains(char::is_alphanumeric)
}

struct Ungrouped {
    /// The text without its separators.
    bare: String,
    /// The places in `bare` where the separators stood.
    gaps: Vec<usize>,
}

fn ungrouped(text: &str) -> Ungrouped {
    let mut bare = String::new();
    let mut gaps = Vec::new();
    for c in text.trim_matches([' ', '(', ')']).chars() {
        if SEPARATORS.contains(&c) { gaps.push(bare.len()) } else { bare.push(c) }
    }
    gaps.dedup();
    Ungrouped { bare, gaps }
}

/// Whether both are one phone, card or account number, or one date, in different groups.
fn is_regrouped(shown: &str, typed: &str) -> bool {
    // One dot, or a dash in front, is part of a value.
    if [shown, typed].iter().any(|text| text.matches('.').count() == 1 || text.starts_with('-')) {
        return false;
    }
    let Ungrouped { bare: shown_bare, gaps: shown_gaps } = ungrouped(shown);
    let Ungrouped { bare, gaps } = ungrouped(typed);
    let is_code = bare.contains(|c: char| c.is_ascii_digit())
        && bare
            .trim_start_matches('+')
            .chars()
            .all(|c| c.is_ascii_digit() || c.is_ascii_uppercase());
    // A long number in several groups is the same without them. 10-20 is not 1020.
    let may_lose_gaps = bare.len() >= 8 && (gaps.len() >= 2 || !typed.contains(['-', '/', ':']));
    is_code
        && shown_bare == bare
        && (may_lose_gaps || gaps.iter().all(|gap| shown_gaps.contains(gap)))
}

/// The amount's whole digits and its fraction, if `point` is its decimal mark.
fn amount(text: &str, point: char) -> Option<(String, &str)> {
    let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split([',', '.', ' ', '\'']).collect();
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    // India groups by two before the last three.
    let well_grouped = match groups.as_slice() {
        [_] => true,
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        [] => false,
    };
    let is_amount = well_grouped
        && !whole.is_empty()
        && groups.iter().all(|group| is_digits(group))
        && is_digits(fraction);
    if !is_amount {
        return None;
    }
    Some((groups.concat(), fraction.trim_end_matches('0')))
}

/// Whether the field shows the typed number as an amount, perhaps with its currency.
fn is_same_amount(shown: &str, typed: &str) -> bool {
    let shown = fold(shown);
    let typed = fold(typed);
    let is_unit = |c: char| !c.is_ascii_digit();
    let number = shown.trim_matches(is_unit);
    let typed_number = typed.trim_start_matches('-');
    if number.is_empty() {
        return false;
    }
    let Some((before, after)) = shown.split_once(number) else { return false };
    let is_currency = |side: &str| {
        let word = side.trim_matches(|c: char| c == ' ' || CURRENCY_SIGNS.contains(c));
        word.is_empty() || CURRENCY_WORDS.contains(&word.trim_end_matches('.'))
    };
    if before.contains('-') != typed.starts_with('-')
        || !is_currency(&before.replace('-', ""))
        || !is_currency(after)
    {
        return false;
    }
    let typed_number = typed_number.trim_matches(|c: char| CURRENCY_SIGNS.contains(c));
    let wanted = amount(typed_number, '.').or_else(|| amount(typed_number, ','));
    wanted.is_some() && ['.', ','].into_iter().any(|point| amount(number, point) == wanted)
}

/// Whether a field that shows `shown` holds `typed`.
pub(crate) fn shows(shown: &str, typed: &str) -> bool {
    // The resident server writes two dots for a character outside the first plane.
    let dumped: String = typed
        .chars()
        .flat_map(|c| if c.len_utf16() == 2 { vec!['.', '.'] } else { vec![c] })
        .collect();
    shown == typed || shown == dumped || is_regrouped(shown, typed) || is_same_amount(shown, typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_that_keeps_the_value_is_fine() {
        for (shown, typed) in [
            ("(555) 010-0199", "5550100199"),
            ("(555) 010-0199", "555-010-0199"),
            ("4111111111111111", "4111 1111 1111 1111"),
            ("DE89 3704 0044", "DE8937040044"),
            ("12/28", "1228"),
            ("01.02.2024", "01022024"),
            ("$1,250", "1250"),
            ("$1,250.00", "1250"),
            ("1.250,50\u{a0}€", "1250.5"),
            ("1\u{202f}250 руб.", "1250"),
            ("₹1,25,000", "125000"),
            ("-$5.00", "-5"),
            ("15%", "15"),
            ("1250", "1,250"),
            ("hi ..", "hi 😀"),
        ] {
            assert!(shows(shown, typed), "{shown} for {typed}");
        }
    }

    #[test]
    fn formatting_that_changes_the_value_is_not() {
        for (shown, typed) in [
            ("1020", "10-20"),
            ("10002000", "1000-2000"),
            ("1228", "12/28"),
            ("$12.50", "1250"),
            ("12,50 €", "1250"),
            ("125", "12.5"),
            ("1250", "1.250"),
            ("$.5", "5"),
            ("5", "-5"),
            ("-5", "5"),
            ("7", "007"),
            ("Left1250", "1250"),
            ("1250k", "1250"),
            ("Hello", "hello"),
            ("a b", "ab"),
            ("", "0"),
        ] {
            assert!(!shows(shown, typed), "{shown} for {typed}");
        }
    }

    #[test]
    fn dots_are_counted_and_only_the_last_letter_may_show() {
        assert!(dots_stand_for("••••••••", "hunter22") && dots_stand_for("•••••••2", "hunter22"));
        assert!(
            !["Password", "•••••••", "•••••••3"]
                .iter()
                .any(|shown| dots_stand_for(shown, "hunter22"))
        );
    }
}
