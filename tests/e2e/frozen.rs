//! Today's product against what each release had: its surface, its example suites and a policy.
//!
//! The files in `tests/fixtures/frozen` are never written again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::program::Program;
use crate::rig::{captures, root};

fn releases() -> Vec<PathBuf> {
    let folders = root().join("tests/fixtures/frozen").read_dir().unwrap();
    let releases: Vec<PathBuf> = folders.map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    releases
}

fn text(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_str(&text(path)).unwrap()
}

/// The tests in `released.rs` keep this equal to what the product has.
fn todays(name: &str) -> PathBuf {
    root().join("tests/fixtures/surface").join(name)
}

fn is_optional_argument(line: &str) -> bool {
    line.strip_prefix('[').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// What each command takes: its usage line, options, arguments, choices and environment variables.
fn command_facts(helps: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for help in helps.split("$ ").skip(1) {
        let command = help.lines().next().unwrap();
        for line in help.lines().map(str::trim) {
            if let Some(choice) = line.strip_prefix("- ") {
                facts.insert(format!("{command}: {}", choice.split(':').next().unwrap()));
            } else if line.starts_with(['-', '<'])
                || line.starts_with("Usage:")
                || is_optional_argument(line)
            {
                facts.insert(format!(
                    "{command}: {}",
                    line.split("  ").next().unwrap().replace(" [OPTIONS]", "")
                ));
            }
        }
        let flowing = help.split_whitespace().collect::<Vec<_>>().join(" ");
        for start in ["[possible values: ", "[env: "] {
            let lists = flowing.split(start).skip(1).map(|rest| rest.split(']').next().unwrap());
            facts.extend(
                lists.flat_map(|list| list.split(", ")).map(|word| format!("{command}: {word}")),
            );
        }
    }
    facts
}

/// Notes each part of `then` that `now` lacks. Prose may change, and objects and lists may gain.
fn find_losses(now: &Value, then: &Value, path: &str, losses: &mut Vec<String>) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let is_prose = then.is_string()
                    && ["description", "summary", "version"].contains(&key.as_str());
                if !is_prose {
                    find_losses(
                        now.get(key).unwrap_or(&Value::Null),
                        then,
                        &format!("{path}/{key}"),
                        losses,
                    );
                }
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            for (place, then) in then.iter().enumerate() {
                if !now.iter().any(|now| losses_of(now, then).is_empty()) {
                    losses.push(format!("{path}/{place}"));
                }
            }
        }
        _ if now != then => losses.push(path.into()),
        _ => {}
    }
}

fn losses_of(now: &Value, then: &Value) -> Vec<String> {
    let mut losses = Vec::new();
    find_losses(now, then, "", &mut losses);
    losses
}

#[test]
fn every_command_option_and_choice_is_still_there() {
    let now = command_facts(&text(&todays("cli.txt")));
    for release in releases() {
        let then = command_facts(&text(&release.join("surface/cli.txt")));
        assert!(
            then.contains("thenar virtual serve: dead-touch")
                && then.contains("thenar open: --no-browser")
        );
        // An argument that was required may have become optional.
        let relaxed = |fact: &String| match fact.strip_suffix(">...") {
            Some(start) => {
                start.rsplit_once('<').map(|(before, name)| format!("{before}[{name}]..."))
            }
            None => None,
        };
        let mut lost: Vec<_> = then.difference(&now).collect();
        lost.retain(|fact| !relaxed(fact).is_some_and(|relaxed| now.contains(&relaxed)));
        assert_eq!(lost, [""; 0]);
    }
}

#[test]
fn every_tool_is_still_there_and_requires_no_more() {
    let by_name = |tools: Value| -> BTreeMap<String, Value> {
        tools
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap().into(), tool.clone()))
            .collect()
    };
    let required = |tool: &Value| tool["inputSchema"].get("required").cloned().unwrap_or(json!([]));
    let now = by_name(read_json(&todays("tools.json")));
    for release in releases() {
        for (name, mut then) in by_name(read_json(&release.join("surface/tools.json"))) {
            assert_eq!(
                losses_of(&required(&then), &required(&now[&name])),
                [""; 0],
                "{name} requires more"
            );
            then["inputSchema"].as_object_mut().unwrap().remove("required");
            assert_eq!(losses_of(&now[&name], &then), [""; 0], "{name}");
        }
    }
}

#[test]
fn every_route_and_field_is_still_there() {
    for release in releases() {
        let (mut now, then) =
            (read_json(&todays("openapi.json")), read_json(&release.join("surface/openapi.json")));
        assert_eq!(losses_of(&now, &then), [""; 0]);
        now["components"]["schemas"]["Task"]["properties"]
            .as_object_mut()
            .unwrap()
            .remove("verified");
        assert_eq!(losses_of(&now, &then), ["/components/schemas/Task/properties/verified"]);
    }
}

/// A copy of the release's files is the working folder, so that no build lands among them.
fn with_copy_of(release: &Path) -> Program {
    let program = Program::new();
    assert!(
        program.other("cp").arg("-R").arg(release.join(".")).arg(".").status().unwrap().success()
    );
    program
}

#[test]
fn the_example_suites_still_pass() {
    for release in releases() {
        let program = with_copy_of(&release);
        program.ok("skill test about-phone");
        program.ok("skill test template");
    }
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn the_example_suite_for_a_real_crawl_still_passes() {
    let crawl = captures().join("graphs/k9_to_settings_lock_api25");
    for release in releases() {
        let program = with_copy_of(&release);
        program.ok(&format!("skill test k9-setup --device 'virtual:{}'", crawl.display()));
    }
}

#[test]
fn a_suite_of_maestro_flows_still_passes_with_every_setting_written_out() {
    // Release 0.1.0 had no `thenar test`.
    let mut releases = releases();
    releases.retain(|release| !release.ends_with("0.1.0"));
    assert!(!releases.is_empty());
    for release in releases {
        let program = with_copy_of(&release);
        program.write("home/config.toml", text(&release.join("config.toml")));
        let report = program.json("test shop-suite --yes");
        let cases = report["cases"].as_array().unwrap();
        assert!(
            cases.len() >= 5 && cases.iter().all(|case| case["status"] == "passed"),
            "{report:#}"
        );
    }
}

#[test]
fn the_rule_planner_still_passes_the_scenarios_that_it_passed() {
    for release in releases() {
        let program = with_copy_of(&release);
        for (suite, passed) in read_json(&release.join("planner/passed.json")).as_object().unwrap()
        {
            let report = program.json(&format!("eval planner/{suite}.toml"));
            for id in passed.as_array().unwrap() {
                let scenario = report["scenarios"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|scenario| scenario["id"] == *id);
                assert_eq!(scenario.unwrap()["passed"], 1, "{:#}", scenario.unwrap());
            }
        }
    }
}

#[test]
fn a_policy_still_decides_as_it_did() {
    for release in releases() {
        let program = Program::new();
        program.write("home/policy.toml", text(&release.join("policy.toml")));
        for (question, then) in read_json(&release.join("decisions.json")).as_object().unwrap() {
            let decision = program.json(&format!("policy explain {question}"));
            let now = format!(
                "{} {}",
                decision["effect"].as_str().unwrap(),
                decision["rule"].as_str().unwrap()
            );
            assert_eq!(now, *then, "{question}");
        }
    }
}
