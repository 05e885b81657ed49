//! A request goes in; allow, ask or deny comes out, with the rule that decided.
//! Internal: it has no stable API. It does no I/O.

mod control;
mod guard;
mod misspelled;
mod reading;
mod request;
mod rule;
mod spelling;
mod words;

use serde::{Deserialize, Serialize};
use thenar_core::{Decision, Effect, Error, Result, TomlFile, code, text};

pub use control::{Contact, Control, Kind};
pub use guard::{Guard, is_system_dialog};
pub use request::{Request, SettingsPage};
pub use rule::Rule;
use words::{Lexicon, WordFile};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    #[default]
    Standard,
    ReadOnly,
    Strict,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    profile: Profile,
    #[serde(default)]
    rule: Vec<toml::Spanned<rule::Written>>,
    words: Option<toml::Spanned<WordFile>>,
}

#[derive(Debug, Default)]
pub struct Policy {
    pub profile: Profile,
    pub rules: Vec<Rule>,
    added_words: Option<Lexicon>,
}

#[derive(Serialize)]
pub struct GuardReport {
    pub name: Guard,
    pub meaning: &'static str,
}

/// What is in force.
#[derive(Serialize)]
pub struct PolicyReport<'a> {
    pub profile: Profile,
    pub rules: &'a [Rule],
    pub guards: Vec<GuardReport>,
    pub file: String,
    pub warnings: Vec<&'a Error>,
}

impl Policy {
    pub fn report(&self, file: &std::path::Path) -> PolicyReport<'_> {
        PolicyReport {
            profile: self.profile,
            rules: &self.rules,
            guards: self
                .guards()
                .map(|guard| GuardReport { name: guard, meaning: guard.meaning() })
                .collect(),
            file: file.to_string_lossy().into(),
            warnings: self.warnings().collect(),
        }
    }

    /// About the deny and ask rules that could not match as they are written.
    pub fn warnings(&self) -> impl Iterator<Item = &Error> {
        self.rules.iter().flat_map(|rule| &rule.warnings)
    }

    /// Whether a deny or ask rule names any device.
    pub fn restricts_devices(&self) -> bool {
        self.rules
            .iter()
            .any(|rule| rule.effect != Effect::Allow && rule.when.contains_key("device"))
    }

    /// Whether a deny or ask rule names this one.
    pub fn restricts_device(&self, name: &str) -> bool {
        self.rules.iter().any(|rule| rule.restricts_device(name))
    }

    /// Those that its profile has.
    pub fn guards(&self) -> impl Iterator<Item = Guard> {
        let profile = self.profile;
        let has = move |guard: &Guard| {
            profile != Profile::ReadOnly && (*guard != Guard::Task || profile == Profile::Strict)
        };
        Guard::ALL.into_iter().filter(has)
    }

    /// Errors call the file `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let file = TomlFile::new(name, code::INVALID_CONFIG, bytes);
        let File { profile, rule: written, words } = file.parse()?;
        let mut rules: Vec<Rule> = Vec::new();
        for written in written {
            let span = written.span();
            let rule = Rule::new(&file, span.clone(), written.into_inner())?;
            if rules.iter().any(|earlier| earlier.id == rule.id) {
                return Err(
                    file.error(span, format!("two rules have the id {}", text::quote(&rule.id)))
                );
            }
            rules.push(rule);
        }
        let read = |words: toml::Spanned<WordFile>| {
            let span = words.span();
            Lexicon::new(&[words.into_inner()]).map_err(|cause| file.locate(span, cause))
        };
        Ok(Self { profile, rules, added_words: words.map(read).transpose()? })
    }

    /// Whether the guards have words for the language with this code of Android's.
    pub fn knows_language(&self, code: &str) -> bool {
        let mut lexicons = [Lexicon::built_in()].into_iter().chain(&self.added_words);
        lexicons.any(|lexicon| lexicon.codes.iter().any(|own| own.eq_ignore_ascii_case(code)))
    }

    /// Whether a text holds a sum of money.
    pub fn has_amount(&self, text: &str) -> bool {
        let lexicons: Vec<_> = [Lexicon::built_in()].into_iter().chain(&self.added_words).collect();
        reading::Reading::new(text, &lexicons).has_amount
    }

    /// The guards that the request sets off, even those that a rule lifts.
    pub fn guards_for(&self, request: &Request) -> Vec<Guard> {
        guard::tripped(request, self.added_words.as_ref())
    }

    pub fn decide(&self, request: &Request) -> Decision {
        self.decide_with(request, self.guards_for(request))
    }

    /// The decision if these were the guards that it sets off.
    pub fn decide_with(&self, request: &Request, mut guards: Vec<Guard>) -> Decision {
        let profile = text::word(self.profile);
        let decision = |effect, rule: &str, reason: String, guards: &[Guard]| Decision {
            effect,
            rule: rule.into(),
            reason,
            guards: guards.iter().map(text::word).collect(),
        };
        if self.profile == Profile::Strict && request.capability.acts() && !request.task_approved {
            guards.push(Guard::Task);
        }
        let matching: Vec<&Rule> =
            self.rules.iter().filter(|rule| rule.matches(request, &guards)).collect();
        let with = |effect| matching.iter().find(|rule| rule.effect == effect);
        if let Some(rule) = with(Effect::Deny) {
            return decision(Effect::Deny, &rule.id, rule.reason("denies it"), &[]);
        }
        if self.profile == Profile::ReadOnly && request.capability.acts() {
            return decision(
                Effect::Deny,
                &profile,
                "the read-only profile refuses every action".into(),
                &[],
            );
        }
        let lifter =
            guards.iter().find_map(|guard| matching.iter().find(|rule| rule.lifts(*guard)));
        guards.retain(|guard| !matching.iter().any(|rule| rule.lifts(*guard)));
        let mut reasons: Vec<String> = guards.iter().map(|guard| guard.reason(request)).collect();
        if let Some(rule) = with(Effect::Ask) {
            reasons.push(rule.reason("asks first"));
            return decision(Effect::Ask, &rule.id, reasons.join("; "), &guards);
        }
        match (guards.first(), lifter.or(with(Effect::Allow))) {
            (Some(guard), _) => decision(
                Effect::Ask,
                &format!("{profile}:{}", text::word(guard)),
                reasons.join("; "),
                &guards,
            ),
            (None, Some(rule)) => decision(Effect::Allow, &rule.id, rule.reason("allows it"), &[]),
            (None, None) => {
                decision(Effect::Allow, &profile, "no rule or guard applies".into(), &[])
            }
        }
    }
}
