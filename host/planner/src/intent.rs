//! The goals that need no model.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, code};

const MAX_WORDS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Intent {
    App(String),
    Page(String),
    Switch { name: String, on: bool },
}

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).case_insensitive(true).build().expect("the pattern is valid")
}

impl Intent {
    pub fn of(goal: &str) -> Result<Self> {
        static FORMS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
            let open = "(?:open|launch|start|go to)";
            let the = "(?:(?:the|my) )?";
            [
                format!("^{open} {the}settings(?: app)?$"),
                format!("^{open} {the}(?<page>.+?) (?:page )?(?:in |of )?settings(?: page)?$"),
                format!("^{open} {the}(?<app>.+?)(?: app)?$"),
                format!("^(?:turn|switch) (?<state>on|off) {the}(?<switch>.+?)(?: in settings)?$"),
                format!("^(?:turn|switch) {the}(?<switch>.+) (?<state>on|off)$"),
                format!("^(?<state>enable|disable) {the}(?<switch>.+?)(?: in settings)?$"),
            ]
            .map(|form| pattern(&form))
        });
        // Doing the first half of a goal must not pass for doing it.
        static SECOND_CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"[,;] | (then|if|unless|when|after|before|until|but) ",
                r"| and (open|go|turn|switch|enable|disable|set|tap|type) ",
            ))
        });
        let plain = goal.split_whitespace().collect::<Vec<_>>().join(" ");
        let plain =
            pattern("^please,? |(,? (please|for me|now))+[.!]*$|[.!]+$").replace_all(&plain, "");
        if !SECOND_CLAUSE.is_match(&plain)
            && let Some(parts) = FORMS.iter().find_map(|form| form.captures(&plain))
            && let Some(intent) = Self::from_parts(&parts)
        {
            return Ok(intent);
        }
        let goal = quote(&shorten(&one_line(goal), 100));
        let message = format!("{goal} is beyond the rule planner, and no model is configured");
        Err(Error::new(code::GOAL_UNSUPPORTED, message).hint(
            "It takes \"open APP\", \"open PAGE settings\" and \"turn SWITCH on\" or off. \
             For other goals set THENAR_MODEL_BASE_URL and THENAR_MODEL.",
        ))
    }

    fn from_parts(parts: &regex::Captures<'_>) -> Option<Self> {
        let part = |name: &str| {
            Some(parts.name(name)?.as_str().trim_matches(['"', '\'', '“', '”']).to_owned())
        };
        let names_nothing =
            |name: &str| ["", "it", "this", "that", "them"].contains(&name.to_lowercase().trim());
        let is_name = |name: &str| !names_nothing(name) && name.split(' ').count() <= MAX_WORDS;
        let is_single_name = |name: &str| is_name(name) && !name.to_lowercase().contains(" and ");
        if let Some(page) = part("page") {
            return if is_name(&page) { Some(Self::Page(page)) } else { None };
        }
        if let Some(app) = part("app") {
            return if is_single_name(&app) { Some(Self::App(app)) } else { None };
        }
        if let Some(name) = part("switch") {
            let on = ["on", "enable"].contains(&part("state")?.to_lowercase().as_str());
            return if is_single_name(&name) { Some(Self::Switch { name, on }) } else { None };
        }
        Some(Self::App("Settings".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn goals_are_read_whole_or_not_at_all() {
        let switch = |name: &str, on| Some(Intent::Switch { name: name.into(), on });
        for (goal, wanted) in [
            ("Open the Notes app.", Some(Intent::App("Notes".into()))),
            ("open settings", Some(Intent::App("Settings".into()))),
            ("please go to date and time settings", Some(Intent::Page("date and time".into()))),
            ("open Battery in Settings", Some(Intent::Page("Battery".into()))),
            ("TURN ON  “Dark theme”", switch("Dark theme", true)),
            (
                "turn notification dot on app icon off",
                switch("notification dot on app icon", false),
            ),
            ("disable Wi-Fi, please", switch("Wi-Fi", false)),
            ("turn off wifi for me, please", switch("wifi", false)),
            ("turn it on", None),
            ("don't turn on wifi", None),
            ("turn on wifi and bluetooth", None),
            ("turn off wifi if it is on", None),
            ("open notes and write hello", None),
            ("open shop then open battery settings", None),
            ("buy a lamp", None),
            ("open \"\"", None),
        ] {
            assert_eq!(Intent::of(goal).ok(), wanted, "{goal}");
        }
    }
}
