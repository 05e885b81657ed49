//! The operator's rules.

use std::collections::BTreeMap;
use std::ops::Range;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use thenar_core::text::fold;
use thenar_core::{Capability, Effect, Error, Result, TomlFile, code, text};
use toml::Spanned;

use crate::misspelled::meant_by;
use crate::{Contact, Guard, Request, SettingsPage};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Written {
    id: Option<String>,
    effect: Effect,
    reason: Option<String>,
    skill: Option<Spanned<Words>>,
    publisher: Option<Spanned<Words>>,
    capability: Option<Spanned<Words>>,
    app: Option<Spanned<Words>>,
    label: Option<Spanned<Words>>,
    device: Option<Spanned<Words>>,
    guard: Option<Spanned<Words>>,
}

#[derive(Debug, Serialize)]
pub struct Rule {
    pub id: String,
    pub effect: Effect,
    pub line: usize,
    /// Each key that must match, with the patterns of which one must.
    pub when: BTreeMap<&'static str, Vec<String>>,
    pub reason: Option<String>,
    #[serde(skip)]
    globs: BTreeMap<&'static str, GlobSet>,
    /// Its patterns that can match nothing. Release 0.1.0 accepted them, so they do not stop a
    /// task.
    #[serde(skip)]
    pub(crate) warnings: Vec<Error>,
}

fn cannot_match(key: &str, pattern: &str, meant: &[&str]) -> Error {
    let error = Error::invalid(format!(
        "{key} = {} can match nothing as it is written",
        text::quote(pattern)
    ));
    if meant.is_empty() {
        return error.hint(
            "The rule is ignored for it. \
             An app is named by its package id, such as com.example.shop.",
        );
    }
    let list: Vec<String> = meant.iter().map(|item| text::quote(item)).collect();
    error.hint(format!("It is taken to mean this, so write: {key} = [{}]", list.join(", ")))
}

fn add_globs(set: &mut GlobSetBuilder, key: &str, pattern: &str) -> Result<()> {
    let members = if key == "app" { thenar_core::apps::expand(pattern)? } else { vec![pattern] };
    for member in members {
        let glob = GlobBuilder::new(&fold(member)).backslash_escape(true).build();
        set.add(glob.map_err(|cause| Error::invalid(cause.to_string()))?);
    }
    Ok(())
}

/// `meant` are further patterns, which stand in for those that can match nothing.
fn compile(key: &str, patterns: &[String], meant: &[&str]) -> Result<GlobSet> {
    if patterns.is_empty() || patterns.iter().any(String::is_empty) {
        return Err(Error::invalid(format!("{key} is empty, so the rule could never apply")));
    }
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let guards = Guard::ALL.map(text::word);
        match key {
            "capability" => {
                pattern.parse::<Capability>()?;
            }
            "guard" if !guards.contains(pattern) => {
                return Err(Error::unknown(code::INVALID_CONFIG, "guard", pattern, guards));
            }
            "app" | "skill" if !pattern.contains(['.', '*', '?', '@']) && pattern != "android" => {
                let example = if key == "app" {
                    "a package id, such as com.example.shop"
                } else {
                    "a name such as ui.tap"
                };
                return Err(Error::invalid(format!(
                    "no {key} is called {}, so the rule could never apply",
                    text::quote(pattern)
                ))
                .hint(format!("Give {example}.")));
            }
            _ => {}
        }
        add_globs(&mut set, key, pattern)?;
    }
    for pattern in meant {
        // A part of a glob need not be one.
        let _ = add_globs(&mut set, key, pattern);
    }
    set.build().map_err(|cause| Error::invalid(cause.to_string()))
}

impl Rule {
    pub(crate) fn new(file: &TomlFile, span: Range<usize>, written: Written) -> Result<Self> {
        let Written { id, effect, reason, skill, publisher, capability, app, label, device, guard } =
            written;
        let line = file.line(span);
        let id = id.unwrap_or_else(|| format!("line-{line}"));
        let mut rule = Self {
            id,
            effect,
            line,
            reason,
            when: BTreeMap::new(),
            globs: BTreeMap::new(),
            warnings: Vec::new(),
        };
        let keys = ["skill", "publisher", "capability", "app", "label", "device", "guard"];
        for (key, words) in
            keys.into_iter().zip([skill, publisher, capability, app, label, device, guard])
        {
            let Some(words) = words else { continue };
            let span = words.span();
            let patterns: Vec<String> = match words.into_inner() {
                Words::One(word) => vec![word.trim().into()],
                Words::Many(words) => words.iter().map(|word| word.trim().into()).collect(),
            };
            let mut all_meant = Vec::new();
            // Guessing what an allow rule means would give authority that nobody wrote down.
            if effect != Effect::Allow {
                for pattern in &patterns {
                    let Some(meant) = meant_by(key, pattern) else { continue };
                    rule.warnings
                        .push(file.locate(span.clone(), cannot_match(key, pattern, &meant)));
                    all_meant.extend(meant);
                }
            }
            rule.globs.insert(
                key,
                compile(key, &patterns, &all_meant).map_err(|cause| file.locate(span, cause))?,
            );
            rule.when.insert(key, patterns);
        }
        Ok(rule)
    }

    pub(crate) fn matches(&self, request: &Request, tripped: &[Guard]) -> bool {
        // Nobody wants a question before every look, unless the rule says so.
        if self.effect == Effect::Ask
            && !request.capability.acts()
            && !self.globs.contains_key("capability")
        {
            return false;
        }
        let covers_as_settings = match request.settings_page {
            SettingsPage::No => false,
            SettingsPage::Possible => self.effect != Effect::Allow,
            SettingsPage::Reached => true,
        };
        let presses = request
            .pressed
            .iter()
            .any(|control| control.contact != Contact::Crossed || !tripped.is_empty());
        self.globs.iter().all(|(key, set)| {
            let is = |value: &str| set.is_match(fold(value));
            match *key {
                "skill" => is(&request.skill),
                "publisher" => !request.publisher.is_empty() && is(&request.publisher),
                "app" => is(&request.app) || covers_as_settings && is(thenar_core::apps::SETTINGS),
                "device" => {
                    is(&request.device)
                        || request.device_aliases.iter().any(|name| self.restricts_device(name))
                }
                "guard" => tripped.iter().any(|guard| is(&text::word(guard))),
                "label" => request
                    .pressed
                    .iter()
                    .chain(&request.field)
                    .flat_map(|control| &control.labels)
                    .any(|label| is(label)),
                _ => {
                    // A key or a swipe that presses a control has the effect of a tap.
                    let taps = presses || request.capability == Capability::Point;
                    let has_effect =
                        taps && is("tap") || request.also.iter().any(|other| is(other.as_str()));
                    is(request.capability.as_str()) || self.effect != Effect::Allow && has_effect
                }
            }
        })
    }

    pub(crate) fn restricts_device(&self, name: &str) -> bool {
        self.effect != Effect::Allow
            && self.globs.get("device").is_some_and(|set| set.is_match(fold(name)))
    }

    pub(crate) fn lifts(&self, guard: Guard) -> bool {
        self.effect == Effect::Allow
            && self.globs.get("guard").is_some_and(|set| set.is_match(text::word(guard)))
    }

    pub(crate) fn reason(&self, verdict: &str) -> String {
        let why = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        format!(
            "the rule {} on line {} of policy.toml {verdict}{why}",
            text::quote(&self.id),
            self.line
        )
    }
}
