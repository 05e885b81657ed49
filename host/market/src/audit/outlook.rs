//! What a policy would decide about the things that a skill may try.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use thenar_core::text::quote;
use thenar_core::{Capability, Effect};
use thenar_package::Skill;
use thenar_policy::{Control, Guard, Policy, Request};

#[derive(Serialize)]
pub struct Outlook {
    pub apps: Vec<String>,
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
}

/// The patterns that rules give for a key. Each matches itself, so it can stand for what it would match.
fn patterns<'a>(policy: &'a Policy, key: &str) -> BTreeSet<&'a String> {
    policy.rules.iter().filter_map(|rule| rule.when.get(key)).flatten().collect()
}

/// What is allowed, asked and denied.
fn in_app(policy: &Policy, publisher: &str, skill: &Skill, app: &str) -> [Vec<String>; 3] {
    let app = thenar_core::apps::expand(app).ok().and_then(|members| members.first().copied()).unwrap_or(app);
    let publisher = if publisher == crate::LOCAL { "" } else { publisher };
    let request = |capability| Request { publisher: publisher.into(), ..Request::new(&skill.name, capability, app) };
    let effect = |request: &Request, guards: &[Guard]| policy.decide_with(request, guards.into()).effect;
    let mut decided = Vec::new();
    // All that the last five can do sets off a guard, and is listed under that.
    let told_otherwise = [
        Capability::Call,
        Capability::Install,
        Capability::Lifecycle,
        Capability::Logs,
        Capability::Bundle,
        Capability::Recording,
    ];
    for &capability in skill.capabilities.iter().filter(|capability| !told_otherwise.contains(capability)) {
        let (plain, meaning) = (request(capability), capability.meaning());
        let usual = effect(&plain, &[]);
        let mut cases: Vec<(Effect, String)> = Vec::new();
        for device in patterns(policy, "device") {
            cases.push((
                effect(&Request { device: device.clone(), ..plain.clone() }, &[]),
                format!("{meaning} on {device}"),
            ));
        }
        for label in patterns(policy, "label").into_iter().filter(|_| capability == Capability::Tap) {
            let pressed = vec![Control { labels: vec![label.clone()], ..Control::default() }];
            cases.push((effect(&Request { pressed, ..plain.clone() }, &[]), format!("{meaning} {}", quote(label))));
        }
        decided.push((usual, meaning.to_owned()));
        decided.extend(cases.into_iter().filter(|(effect, _)| *effect != usual));
    }
    for guard in Guard::ALL.into_iter().filter(|guard| *guard != Guard::Task) {
        let Some(plain) = guard.means().iter().find(|capability| skill.has(**capability)).copied().map(request) else {
            continue;
        };
        if effect(&plain, &[]) != Effect::Deny || told_otherwise.contains(&plain.capability) {
            decided.push((effect(&plain, &[guard]), guard.deed().into()));
        }
    }
    [Effect::Allow, Effect::Ask, Effect::Deny]
        .map(|wanted| decided.iter().filter(|(effect, _)| *effect == wanted).map(|(_, what)| what.clone()).collect())
}

pub(super) fn of(policy: &Policy, publisher: &str, skill: &Skill) -> Vec<Outlook> {
    let Ok(scope) = skill.scope() else { return Vec::new() };
    let ruled = patterns(policy, "app").into_iter().filter(|app| scope.contains(app));
    let mut alike: BTreeMap<[Vec<String>; 3], Vec<String>> = BTreeMap::new();
    for app in skill.apps.iter().chain(ruled).collect::<BTreeSet<_>>() {
        alike.entry(in_app(policy, publisher, skill, app)).or_default().push(app.clone());
    }
    alike.into_iter().rev().map(|([allow, ask, deny], apps)| Outlook { apps, allow, ask, deny }).collect()
}
