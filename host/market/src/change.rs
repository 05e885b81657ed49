//! What an update changes, and whether that is more authority.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::apps;
use thenar_core::text::{one_line, quote};
use thenar_package::{Manifest, Scope, Skill};

use crate::audit::visit_strings;

#[derive(Debug, Serialize)]
pub struct Change {
    pub wider: bool,
    pub what: String,
}

impl Change {
    fn widening(what: String) -> Self {
        Self { wider: true, what }
    }

    fn not_widening(what: String) -> Self {
        Self { wider: false, what }
    }
}

/// The patterns of `new` that can match an app which none of `old` matches.
fn patterns_beyond<'a>(new: &'a [String], old: &[String]) -> Vec<&'a String> {
    // If a pattern of stars matches another pattern read as plain text, it matches all that the
    // other does. That is not true of a `?`, which could match the other's star.
    let stars: Vec<String> = old.iter().filter(|pattern| !pattern.contains('?')).cloned().collect();
    let scope = Scope::new(&stars);
    let old: BTreeSet<&String> = old.iter().collect();
    let inside = |pattern: &str| match (&scope, apps::expand(pattern)) {
        (Ok(scope), Ok(members)) => members.iter().all(|member| scope.contains(member)),
        _ => false,
    };
    new.iter().filter(|pattern| !old.contains(pattern) && !inside(pattern)).collect()
}

/// What people and models read about the skill.
fn wording(skill: &Skill) -> Vec<String> {
    let mut lines = Vec::new();
    let parts = [
        ("description", json!(skill.description)),
        ("input", json!(skill.input)),
        ("output", json!(skill.output)),
        ("postconditions", Value::from(skill.postconditions.clone())),
    ];
    for (place, value) in parts {
        visit_strings(place, &value, &mut |place, text| {
            lines.push(format!("{place} {}", quote(&one_line(text))))
        });
    }
    lines
}

fn missing<'a>(these: &'a [String], from: &[String]) -> Vec<&'a String> {
    let from: BTreeSet<&String> = from.iter().collect();
    these.iter().filter(|item| !from.contains(item)).collect()
}

fn of_skill(old: &Skill, new: &Skill, changes: &mut Vec<Change>) {
    let name = &new.name;
    let may = |skill: &Skill| -> Vec<String> {
        let capabilities =
            skill.capabilities.iter().map(|capability| capability.meaning().to_owned());
        let calls = skill.calls.iter().map(|name| format!("call {name}"));
        capabilities
            .chain(calls)
            .chain(skill.secrets.iter().map(|name| format!("type the secret {name}")))
            .collect()
    };
    let old_powers = may(old);
    let new_powers = may(new);
    for what in missing(&new_powers, &old_powers) {
        changes.push(Change::widening(format!("{name} may now {what}")));
    }
    for what in missing(&old_powers, &new_powers) {
        changes.push(Change::not_widening(format!("{name} may no longer {what}")));
    }

    for app in patterns_beyond(&new.apps, &old.apps) {
        changes.push(Change::widening(format!("{name} now works in {app}")));
    }
    for app in patterns_beyond(&old.apps, &new.apps) {
        changes.push(Change::not_widening(format!("{name} no longer works in {app}")));
    }

    let old_limits = json!(old.limits);
    let new_limits = json!(new.limits);
    for (key, limit) in new_limits.as_object().into_iter().flatten() {
        let old_limit = &old_limits[key];
        if old_limit != limit {
            let what = format!("{name} has limits.{key} {limit}, which was {old_limit}");
            changes.push(Change { wider: limit.as_u64() > old_limit.as_u64(), what });
        }
    }

    let old_wording = wording(old);
    let new_wording = wording(new);
    for line in missing(&old_wording, &new_wording) {
        changes.push(Change::not_widening(format!("{name} loses {line}")));
    }
    for line in missing(&new_wording, &old_wording) {
        changes.push(Change::not_widening(format!("{name} gains {line}")));
    }
}

pub(crate) fn between(old: &Manifest, new: &Manifest) -> Vec<Change> {
    let mut changes = Vec::new();
    for skill in &new.skills {
        match old.skills.iter().find(|other| other.name == skill.name) {
            Some(before) => of_skill(before, skill, &mut changes),
            None => changes.push(Change::widening(format!("{} is a new skill", skill.name))),
        }
    }
    let gone =
        old.skills.iter().filter(|skill| new.skills.iter().all(|other| other.name != skill.name));
    changes.extend(gone.map(|skill| Change::not_widening(format!("{} is gone", skill.name))));
    if old.package.description != new.package.description {
        let what = format!(
            "the package is now described as {}",
            quote(&one_line(&new.package.description))
        );
        changes.push(Change::not_widening(what));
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
            let text = format!(
                "[package]\nname='a/b'\nversion='1.0.0'\n\
                 [[skill]]\nname='a.b'\ndescription='x'\n{lines}"
            );
            Manifest::parse("skill.toml", text.as_bytes()).unwrap()
        };
        let typing = "apps=['*']\ncapabilities=['text']";
        let calling = "apps=['*']\ncapabilities=['call']\ncalls=['ui.tap']";
        for (old, new, wider) in [
            ("apps=['com.a.*']", "apps=['com.a.b', 'com.a.c.*']", false),
            ("apps=['com.a.*']", "apps=['com.*']", true),
            ("apps=['com.a.?']", "apps=['com.a.*']", true),
            ("apps=['com.a.?']", "apps=['com.a.?']", false),
            ("apps=['com.android.*']", "apps=['com.android.settings']", true),
            ("apps=['@settings']", "apps=['com.android.settings']", false),
            (
                "apps=['*']\ncapabilities=['tap', 'text']",
                "apps=['*']\ncapabilities=['text']",
                false,
            ),
            ("apps=['*']\ncapabilities=['tap']", "apps=['*']\ncapabilities=['text']", true),
            (typing, &format!("{typing}\nsecrets=['pin']"), true),
            (calling, &calling.replace("'ui.tap'", "'ui.tap', 'ui.type'"), true),
            ("", "limits={actions=201}", true),
            ("", "limits={actions=5}", false),
            ("", "[[skill]]\nname='a.c'\ndescription='x'", true),
        ] {
            let changes = between(&manifest(old), &manifest(new));
            assert_eq!(
                changes.iter().any(|change| change.wider),
                wider,
                "{old} to {new}: {changes:?}"
            );
        }
    }
}
