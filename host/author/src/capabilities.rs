//! Where a manifest asks for less than its callees need, or for more than its tests use.

use std::collections::BTreeSet;

use thenar_core::Capability;
use thenar_gate::UsedCapabilities;
use thenar_package::{Manifest, Skill};

/// What a skill's callees, and theirs, ask of it.
#[derive(Default)]
struct CalleeNeeds {
    capabilities: BTreeSet<Capability>,
    unknown: BTreeSet<String>,
}

fn callee_needs(caller: &Skill, known: &[&Skill]) -> CalleeNeeds {
    let mut needs = CalleeNeeds::default();
    let mut seen = BTreeSet::new();
    let mut waiting: Vec<&String> = caller.calls.iter().collect();
    while let Some(name) = waiting.pop() {
        if !seen.insert(name) {
            continue;
        }
        match known.iter().find(|skill| skill.name == *name) {
            Some(callee) => {
                needs
                    .capabilities
                    .extend(callee.capabilities.iter().filter(|one| one.is_inherited()));
                waiting.extend(&callee.calls);
            }
            None => drop(needs.unknown.insert(name.clone())),
        }
    }
    needs
}

fn listed<'a>(capabilities: impl Iterator<Item = &'a Capability>) -> Option<String> {
    let names: Vec<String> = capabilities.map(|capability| format!("\"{capability}\"")).collect();
    if names.is_empty() { None } else { Some(names.join(", ")) }
}

/// `others` are the skills outside the package. `used` is `None` if its tests did not all pass.
pub fn capability_warnings(
    manifest: &Manifest,
    others: &[&Skill],
    used: Option<&UsedCapabilities>,
) -> Vec<String> {
    let known: Vec<&Skill> = manifest.skills.iter().chain(others.iter().copied()).collect();
    let mut warnings = Vec::new();
    for skill in &manifest.skills {
        let name = &skill.name;
        let line = skill.line_of("capabilities");
        let needs = callee_needs(skill, &known);
        for callee in &needs.unknown {
            warnings.push(format!(
                "{name} calls {callee}, which is not built in, installed or in this package."
            ));
        }
        if let Some(lacking) = listed(needs.capabilities.iter().filter(|one| !skill.has(**one))) {
            warnings.push(format!(
                "The skills that {name} calls also need {lacking}. \
                 Add to its capabilities, on line {line} of skill.toml."
            ));
        }
        let Some(used) = used else { continue };
        let is_unused =
            |one: &&Capability| !needs.capabilities.contains(one) && !used.contains(name, **one);
        if let Some(unused) = listed(skill.capabilities.iter().filter(is_unused)) {
            warnings.push(format!(
                "No test of {name} used {unused}. \
                 Add a test, or ask for less on line {line} of skill.toml."
            ));
        }
    }
    warnings
}
