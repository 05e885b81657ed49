//! What a policy would decide about the things that a skill may try.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use thenar_core::text::quote;
use thenar_core::{Capability, Effect};
use thenar_package::Skill;
use thenar_policy::{Control, Guard, Policy, Request};

#[derive(Serialize)]
pub struct PolicyPreview {
    pub apps: Vec<String>,
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
}

/// The patterns that rules give for a key. Each matches itself, so it can stand for what it would
/// match.
fn patterns<'a>(policy: &'a Policy, key: &str) -> BTreeSet<&'a String> {
    policy.rules.iter().filter_map(|rule| rule.when.get(key)).flatten().collect()
}

/// The field order decides the order of the previews.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Decisions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

fn decisions_in_app(policy: &Policy, publisher: &str, skill: &Skill, app: &str) -> Decisions {
    let app = thenar_core::apps::expand(app)
        .ok()
        .and_then(|members| members.first().copied())
        .unwrap_or(app);
    let publisher = if publisher == crate::LOCAL { "" } else { publisher };
    let request = |capability| Request {
        publisher: publisher.into(),
        also: match capability {
            Capability::Gesture => vec![Capability::Tap, Capability::Swipe],
            _ => Vec::new(),
        },
        ..Request::new(&skill.name, capability, app)
    };
    let effect =
        |request: &Request, guards: &[Guard]| policy.decide_with(request, guards.into()).effect;
    let mut decided = Vec::new();
    // All that these can do, but for `call`, sets off a guard, so it is listed under that guard.
    let listed_elsewhere = [
        Capability::Call,
        Capability::Install,
        Capability::Lifecycle,
        Capability::Logs,
        Capability::Bundle,
        Capability::Recording,
        Capability::Notifications,
        Capability::Clipboard,
        Capability::State,
        Capability::Media,
    ];
    for &capability in &skill.capabilities {
        if listed_elsewhere.contains(&capability) {
            continue;
        }
        let plain = request(capability);
        let meaning = capability.meaning();
        let usual = effect(&plain, &[]);
        let mut cases: Vec<(Effect, String)> = Vec::new();
        for device in patterns(policy, "device") {
            let on_device = Request { device: device.clone(), ..plain.clone() };
            cases.push((effect(&on_device, &[]), format!("{meaning} on {device}")));
        }
        if capability == Capability::Tap {
            for label in patterns(policy, "label") {
                let pressed = vec![Control { labels: vec![label.clone()], ..Control::default() }];
                let on_label = Request { pressed, ..plain.clone() };
                cases.push((effect(&on_label, &[]), format!("{meaning} {}", quote(label))));
            }
        }
        decided.push((usual, meaning.to_owned()));
        decided.extend(cases.into_iter().filter(|(effect, _)| *effect != usual));
    }
    for guard in Guard::ALL.into_iter().filter(|guard| *guard != Guard::Task) {
        let Some(&capability) = guard.means().iter().find(|capability| skill.has(**capability))
        else {
            continue;
        };
        let plain = request(capability);
        if effect(&plain, &[]) != Effect::Deny || listed_elsewhere.contains(&plain.capability) {
            decided.push((effect(&plain, &[guard]), guard.activity().into()));
        }
    }
    let with_effect = |wanted: Effect| -> Vec<String> {
        decided
            .iter()
            .filter(|(effect, _)| *effect == wanted)
            .map(|(_, what)| what.clone())
            .collect()
    };
    Decisions {
        allow: with_effect(Effect::Allow),
        ask: with_effect(Effect::Ask),
        deny: with_effect(Effect::Deny),
    }
}

pub(super) fn of(policy: &Policy, publisher: &str, skill: &Skill) -> Vec<PolicyPreview> {
    let Ok(scope) = skill.scope() else { return Vec::new() };
    let named_by_rules = patterns(policy, "app").into_iter().filter(|app| scope.contains(app));
    let mut apps_by_decisions: BTreeMap<Decisions, Vec<String>> = BTreeMap::new();
    for app in skill.apps.iter().chain(named_by_rules).collect::<BTreeSet<_>>() {
        let decisions = decisions_in_app(policy, publisher, skill, app);
        apps_by_decisions.entry(decisions).or_default().push(app.clone());
    }
    let groups = apps_by_decisions.into_iter().rev();
    groups
        .map(|(Decisions { allow, ask, deny }, apps)| PolicyPreview { apps, allow, ask, deny })
        .collect()
}
