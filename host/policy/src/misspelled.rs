//! Patterns that can match nothing as they are written, and what their authors evidently meant.

use thenar_core::apps;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// The items of what is really a list. A comma inside a glob's braces separates nothing.
fn items(pattern: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0;
    let splits = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0 && is_separator(c)
    };
    let is_padding = |c: char| c.is_whitespace() || "\"'“”‘’".contains(c);
    pattern
        .split(splits)
        .map(|item| item.trim_matches(is_padding))
        .filter(|item| !item.is_empty())
        .collect()
}

/// The package in a component, in a line of `pm list packages` or in a link to the Play Store.
fn package_in(item: &str) -> &str {
    if let Some((_, rest)) = item.split_once("id=") {
        return rest.split('&').next().unwrap_or(rest);
    }
    let item = item.strip_prefix("package:").unwrap_or(item);
    let item = item.rsplit('=').next().unwrap_or(item);
    item.split(['/', ':']).next().unwrap_or(item).trim_matches('.')
}

/// As a glob, a list in brackets stands for one letter.
fn without_brackets(pattern: &str) -> &str {
    match pattern.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(list) if !list.contains(']') => list,
        _ => pattern,
    }
}

fn could_match_a_package(pattern: &str) -> bool {
    let is_regular_expression = pattern.starts_with('^') || pattern.contains("..");
    if is_regular_expression {
        return false;
    }
    if pattern.contains(WILDCARDS) {
        return pattern.chars().all(|c| c.is_ascii_alphanumeric() || "._*?[]{},!^-\\".contains(c));
    }
    apps::is_id(pattern) || ["android", "@settings"].contains(&pattern)
}

/// `None` if the pattern can match as it is. Otherwise the patterns that it evidently stands for,
/// of which there may be none.
pub(crate) fn meant_by<'a>(key: &str, pattern: &'a str) -> Option<Vec<&'a str>> {
    let separates_names = |c: char| c.is_whitespace() || ",;|，、".contains(c);
    let meant: Vec<&str> = match key {
        "app" => {
            let packages =
                items(without_brackets(pattern), separates_names).into_iter().map(package_in);
            packages
                .filter(|package| !package.is_empty() && could_match_a_package(package))
                .collect()
        }
        "skill" => items(pattern, separates_names),
        "publisher" => items(pattern, separates_names)
            .into_iter()
            .filter_map(|item| item.split('/').next())
            .collect(),
        // A virtual phone's name is a path, which can hold anything.
        "device" if !pattern.starts_with("virtual:") => items(pattern, |c| c == ','),
        _ => return None,
    };
    if meant == [pattern] { None } else { Some(meant) }
}

#[cfg(test)]
mod tests {
    use super::meant_by;

    #[test]
    fn what_is_evidently_meant_is_found() {
        for (key, pattern, meant) in [
            ("app", "a.b, c.d", &["a.b", "c.d"][..]),
            ("app", "a.b c.*;@settings", &["a.b", "c.*", "@settings"]),
            ("app", "a.b/.Main", &["a.b"]),
            ("app", "a.b:remote", &["a.b"]),
            ("app", "package:a.b", &["a.b"]),
            ("app", "package:/data/app/base.apk=a.b", &["a.b"]),
            ("app", "https://play.google.com/store/apps/details?id=a.b&hl=en", &["a.b"]),
            ("app", "a.b.", &["a.b"]),
            ("app", "[a.b, 'c.d']", &["a.b", "c.d"]),
            ("app", "a.b-c", &[]),
            ("app", r"^a\.b", &[]),
            ("app", r"a\..*", &[]),
            ("skill", "ui.tap, ui.type", &["ui.tap", "ui.type"]),
            ("publisher", "acme/tools", &["acme"]),
            ("device", "R58M, 10.0.0.2:5555", &["R58M", "10.0.0.2:5555"]),
        ] {
            assert_eq!(meant_by(key, pattern).as_deref(), Some(meant), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_can_match_is_left_alone() {
        for (key, pattern) in [
            ("app", "a.b"),
            ("app", "*"),
            ("app", "*.bank.*"),
            ("app", "a.{b,c}"),
            ("app", "[ab].[cd]"),
            ("app", "android"),
            ("app", "@settings"),
            ("device", "lab/10.0.0.2:5555"),
            ("label", "Yes, pay"),
        ] {
            assert_eq!(meant_by(key, pattern), None, "{pattern}");
        }
    }
}
