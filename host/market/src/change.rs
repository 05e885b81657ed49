//! What an update changes, and whether that is more authority.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::apps;
use thenar_core::text::{one_line, quote};
use thenar_package::{Manifest, Scope, Skill};

use crate::audit::strings;

#[derive(Debug, Serialize)]
pub struct Change {
    pub wider: bool,
    pub what: String,
}

/// The patterns of `new` that can match an app which none of `old` matches.
fn beyond<'a>(new: &'a [String], old: &[String]) -> Vec<&'a String> {
    // Stars that match another pattern, read as plain text, match all that it does. A `?` could match its star.
    let stars: Vec<String> = old.iter().filter(|pattern| !pattern.contains('?')).cloned().collect();
    let (scope, old) = (Scope::new(&stars), old.iter().collect::<BTreeSet<_>>());
    let inside = |pattern: &str| match (&scope, apps::expand(pattern)) {
        (Ok(scope), Ok(members)) => members.iter().all(|member| scope.contains(member)),
        _ => false,
    };
    new.iter().filter(|pattern| !old.contains(pattern) && !inside(pattern)).collect()
}

/// What people and models read about it.
fn wording(skill: &Skill) -> Vec<String> {
    let mut lines = Vec::new();
    let parts =
        [("description", json!(skill.description)), ("input", json!(skill.input)), ("output", json!(skill.output))];
    for (place, value) in parts.into_iter().chain([("postconditions", Value::from(skill.postconditions.clone()))]) {
        strings(place, &value, &mut |place, text| lines.push(format!("{place} {}", quote(&one_line(text)))));
    }
    lines
}

fn missing<'a>(these: &'a [String], from: &[String]) -> Vec<&'a String> {
    let from: BTreeSet<&String> = from.iter().collect();
    these.iter().filter(|item| !from.contains(item)).collect()
}

fn of_skill(old: &Skill, new: &Skill, changes: &mut Vec<Change>) {
    let mut note = |wider, what: String| changes.push(Change { wider, what: format!("{} {what}", new.name) });
    let may = |skill: &Skill| -> Vec<String> {
        let capabilities = skill.capabilities.iter().map(|capability| capability.meaning().to_owned());
        let calls = skill.calls.iter().map(|name| format!("call {name}"));
        capabilities.chain(calls).chain(skill.secrets.iter().map(|name| format!("type the secret {name}"))).collect()
    };
    let (before, after) = (may(old), may(new));
    missing(&after, &before).into_iter().for_each(|what| note(true, format!("may now {what}")));
    missing(&before, &after).into_iter().for_each(|what| note(false, format!("may no longer {what}")));
    beyond(&new.apps, &old.apps).into_iter().for_each(|app| note(true, format!("now works in {app}")));
    beyond(&old.apps, &new.apps).into_iter().for_each(|app| note(false, format!("no longer works in {app}")));
    let (before, after) = (json!(old.limits), json!(new.limits));
    for (key, limit) in after.as_object().into_iter().flatten().filter(|(key, limit)| before[key] != **limit) {
        note(limit.as_u64() > before[key].as_u64(), format!("has limits.{key} {limit}, which was {}", before[key]));
    }
    let (before, after) = (wording(old), wording(new));
    missing(&before, &after).into_iter().for_each(|line| note(false, format!("loses {line}")));
    missing(&after, &before).into_iter().for_each(|line| note(false, format!("gains {line}")));
}

pub(crate) fn between(old: &Manifest, new: &Manifest) -> Vec<Change> {
    let mut changes = Vec::new();
    for skill in &new.skills {
        match old.skills.iter().find(|other| other.name == skill.name) {
            Some(before) => of_skill(before, skill, &mut changes),
            None => changes.push(Change { wider: true, what: format!("{} is a new skill", skill.name) }),
        }
    }
    let gone = old.skills.iter().filter(|skill| new.skills.iter().all(|other| other.name != skill.name));
    changes.extend(gone.map(|skill| Change { wider: false, what: format!("{} is gone", skill.name) }));
    if old.package.description != new.package.description {
        let what = format!("the package is now described as {}", quote(&one_line(&new.package.description)));
        changes.push(Change { wider: false, what });
    }
    changes.sort_by_key(|change| !change.wider);
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_more_authority_is_wider() {
        let manifest = |lines: &str| {
            let text =
                format!("[package]\nname='a/b'\nversion='1.0.0'\n[[skill]]\nname='a.b'\ndescription='x'\n{lines}");
            Manifest::parse("skill.toml", text.as_bytes()).unwrap()
        };
        let (typing, calling) =
            ("apps=['*']\ncapabilities=['text']", "apps=['*']\ncapabilities=['call']\ncalls=['ui.tap']");
        for (old, new, wider) in [
            ("apps=['com.a.*']", "apps=['com.a.b', 'com.a.c.*']", false),
            ("apps=['com.a.*']", "apps=['com.*']", true),
            ("apps=['com.a.?']", "apps=['com.a.*']", true),
            ("apps=['com.a.?']", "apps=['com.a.?']", false),
            ("apps=['com.android.*']", "apps=['com.android.settings']", true),
            ("apps=['@settings']", "apps=['com.android.settings']", false),
            ("apps=['*']\ncapabilities=['tap', 'text']", "apps=['*']\ncapabilities=['text']", false),
            ("apps=['*']\ncapabilities=['tap']", "apps=['*']\ncapabilities=['text']", true),
            (typing, &format!("{typing}\nsecrets=['pin']"), true),
            (calling, &calling.replace("'ui.tap'", "'ui.tap', 'ui.type'"), true),
            ("", "limits={actions=201}", true),
            ("", "limits={actions=5}", false),
            ("", "[[skill]]\nname='a.c'\ndescription='x'", true),
        ] {
            let changes = between(&manifest(old), &manifest(new));
            assert_eq!(changes.iter().any(|change| change.wider), wider, "{old} to {new}: {changes:?}");
        }
    }
}
