//! `thenar test --lab`.

use serde_json::{Value, json};

use super::{Lab, Node};
use crate::program::{Program, refused, shell};
use crate::rig::root;

const SHOP: &str = "lab.suite_apps = ['com.example.shop']";
const TRUSTS_SHOP: &str = "[[rule]]\nid = 'shop'\neffect = 'allow'\napp = 'com.example.shop'\n\
    guard = ['clear-data', 'permission', 'sensitive-field', 'pay', 'stop']";

fn trusting_node(lab: &Lab) -> Node {
    let node = lab.node_with("a", SHOP, "--device virtual");
    node.program.write("home/policy.toml", TRUSTS_SHOP);
    node
}

fn flow(program: &Program, name: &str, commands: &str) {
    program.write(name, format!("appId: com.example.shop\n---\n{commands}"));
}

fn statuses(results: &Value) -> Vec<&str> {
    results["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["status"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn failure(program: &Program, line: &str) -> String {
    let results = program.json(&format!("test {line}"));
    let failure = &results["cases"][0]["failures"][0];
    assert!(failure.is_object(), "{results}");
    format!("{} {}", failure["code"], failure["message"])
}

#[test]
fn the_shops_suite_is_shared_among_nodes_whose_policy_alone_decides() {
    let lab = Lab::start();
    let nodes = ["a", "b"].map(|name| lab.node_with(name, SHOP, "--device virtual"));
    let team = lab.member("agent-one");
    shell(&team, &format!("cp -r '{}/examples/shop-suite' suite", root().display()));
    let asked = failure(&team, "suite/flows/checkout.yaml --yes");
    assert!(asked.contains("APPROVAL_REQUIRED"), "{asked}");

    for node in &nodes {
        node.program.write("home/policy.toml", TRUSTS_SHOP);
    }
    let results = team.json("test suite --all-devices");
    assert_eq!(statuses(&results), ["passed"; 5], "{results:#}");
    let cases = results["cases"].as_array().unwrap();
    for phone in ["a/virtual", "b/virtual"] {
        assert!(cases.iter().any(|case| case["device"] == phone));
    }
    // A case of several tasks has kept one phone.
    for task in cases[0]["tasks"].as_array().unwrap() {
        let task = team.json(&format!("task show {}", task.as_str().unwrap()));
        assert_eq!(task["device"], cases[0]["device"]);
    }
    assert_eq!(nodes.iter().map(|node| node.program.payments()).sum::<u32>(), 1);
}

#[test]
fn pictures_baselines_and_a_failures_evidence_come_back() {
    let lab = Lab::start();
    let node = trusting_node(&lab);
    let team = lab.member("agent-one");
    shell(&team, "mkdir flows steps");
    flow(&team, "steps/open.yaml", "- launchApp\n- tapOn: ${PAGE}");
    let commands = "- runFlow: ../steps/open.yaml\n- takeScreenshot: cart\n- assertScreenshot:\n    \
        path: right\n    thresholdPercentage: 100";
    flow(&team, "flows/cart.yaml", commands);
    team.ok("test flows/cart.yaml -e PAGE=Cart --update-baselines --output out");
    for file in ["flows/right.png", "out/cart.png"] {
        image::open(team.folder.path().join(file)).unwrap();
    }
    team.ok("test flows/cart.yaml -e PAGE=Cart");

    let results = team.json("test flows/cart.yaml -e PAGE=Help --html report.html");
    assert_eq!(results["cases"][0]["failures"][0]["places"], json!(["flows/cart.yaml, line 5"]));
    let report = std::fs::read_to_string(team.folder.path().join("report.html")).unwrap();
    assert!(report.contains("Difference") && report.contains("data:image/png"));
    assert!(!report.contains("lab-cases"));
    assert_eq!(node.program.home().join("lab-cases").read_dir().unwrap().count(), 0);
}

#[test]
fn a_sent_case_stays_within_the_listed_apps_and_its_own_files() {
    let lab = Lab::start();
    let node = trusting_node(&lab);
    let team = lab.member("agent-one");
    team.write("notes.yaml", "appId: com.example.notes\n---\n- launchApp");
    assert!(failure(&team, "notes.yaml").contains("runs suites for com.example.notes"));
    flow(&team, "stray.yaml", "- launchApp: com.example.notes");
    assert!(failure(&team, "stray.yaml").contains("OUT_OF_SCOPE"));

    // On this one machine, a whole path leads the node to a file that is not the case's.
    flow(&node.program, "own.yaml", "- launchApp");
    let own = node.program.folder.path().join("own.yaml");
    flow(&team, "reads.yaml", &format!("- runFlow: {}", own.display()));
    assert!(failure(&team, "reads.yaml").contains("not sent with the case"));
    let picture = node.program.folder.path().join("own.png");
    node.program.write("own.png", "the operator's");
    let replacing = format!("- launchApp\n- assertScreenshot: {}", picture.display());
    flow(&team, "writes.yaml", &replacing);
    team.ok("test writes.yaml --update-baselines");
    assert_eq!(std::fs::read(picture).unwrap(), b"the operator's");

    flow(&team, "calls.yaml", "- evalScript: ${http.get('http://127.0.0.1:1/')}");
    assert!(failure(&team, "calls.yaml --allow-host 127.0.0.1").contains("may not"));
}

#[test]
fn a_flow_that_asks_for_a_recording_runs_without_one_and_says_so() {
    let lab = Lab::start();
    let _node = trusting_node(&lab);
    let team = lab.member("agent-one");
    flow(&team, "film.yaml", "- startRecording: film\n- launchApp\n- stopRecording");
    let results = team.json("test film.yaml");
    assert_eq!(statuses(&results), ["passed"], "{results:#}");
    let warnings = results["cases"][0]["warnings"].to_string();
    assert!(warnings.contains("a lab does not record the screen"), "{warnings}");
}

#[test]
fn a_flow_types_a_nodes_secret_and_never_has_its_value() {
    let lab = Lab::start();
    let mut program = lab.member("node-a");
    program.environment.push(("SHOP_LOGIN", "correct-horse".into()));
    program.write("home/config.toml", SHOP);
    program.write("home/policy.toml", TRUSTS_SHOP);
    program
        .ok("secret set PASSWORD --app com.example.shop --env SHOP_LOGIN --skill 'local.test_*'");
    let node = Node::start(program, "--device virtual");
    let team = lab.member("agent-one");
    let commands = "- launchApp\n- tapOn: Sign in\n- tapOn:\n    id: password\n- inputText: ${PASSWORD}\n\
        - assertVisible: ${PASSWORD.split('').reverse().join('')}\n";
    flow(&team, "in.yaml", &commands.replace("assertVisible", "assertNotVisible"));
    refused(&team, "test in.yaml -e PASSWORD=hunter2", "INVALID_ARGUMENT", "secret set PASSWORD");
    team.ok("test in.yaml");
    let phone = std::fs::read_to_string(node.program.home().join("virtual-phone.json")).unwrap();
    assert!(phone.contains("correct-horse"));

    flow(&team, "leak.yaml", "- assertTrue: ${(() => { throw PASSWORD.split('').join(' ') })()}");
    let leaked = failure(&team, "leak.yaml");
    assert!(leaked.contains("s e c r e t") && !leaked.contains("h o r s e"), "{leaked}");
    let stored = format!("! grep -r correct-horse '{}'", lab.admin.folder.path().display());
    shell(&team, &stored);
}
