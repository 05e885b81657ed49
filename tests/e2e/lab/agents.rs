//! Sessions, and the leases that they keep.

use serde_json::{Value, json};

use super::{Lab, fails, open_cart};
use crate::mcp::{Client, REVISIONS};
use crate::program::{eventually, signal};

fn call(client: &mut Client, tool: &str, arguments: Value) -> Value {
    client.call(tool, arguments)["structuredContent"].take()
}

fn phone_of(lab: &Lab, result: &Value) -> String {
    let task = lab.admin.json(&format!("task show {}", result["id"].as_str().unwrap()));
    task["device"].as_str().unwrap().into()
}

#[test]
fn an_agent_keeps_its_phone_from_others_until_it_leaves() {
    let lab = Lab::start();
    let _nodes = [lab.node("a", "--device virtual"), lab.node("b", "--device virtual")];
    let other = lab.member("agent-two");
    other.write("home/config.toml", "busy_seconds = 1");
    let program = lab.member("agent-one");
    let mut agent = Client::start(&program, REVISIONS[3], true);
    let phone = phone_of(&lab, &call(&mut agent, "app_open", json!({"app": "Shop"})));
    for _ in 0..5 {
        assert_eq!(phone_of(&lab, &call(&mut agent, "ui_observe", json!({}))), phone);
        assert_ne!(other.json("run ui.key key=home --device any")["device"], *phone);
    }
    let by_name = call(&mut agent, "ui_observe", json!({"device": phone}));
    assert_eq!(by_name["status"], "succeeded", "{by_name}");
    let named = format!("run ui.key key=home --device {phone}");
    fails(&other, &named, "DEVICE_BUSY", "did not become free");
    assert_eq!(agent.call("ui_screenshot", json!({}))["content"][1]["mimeType"], "image/png");

    // The person behind an agent's credentials is not asked, since they may not approve.
    call(&mut agent, "ui_tap", json!({"target": "Cart"}));
    assert_eq!(call(&mut agent, "ui_tap", json!({"target": "Pay now"}))["status"], "waiting");
    assert!(agent.questions.is_empty());
    agent.close();
    other.write("home/config.toml", "");
    other.ok(&named);
    assert_eq!(program.json("task list --limit 1")["tasks"][0]["status"], "cancelled");
}

#[test]
fn an_operators_agent_can_ask_its_person() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    for (paid, revision) in (1..).zip([REVISIONS[3], REVISIONS[4]]) {
        open_cart(&lab.admin, "any");
        let mut agent = Client::start(&lab.admin, revision, true);
        agent.answer = json!({"action": "accept", "content": {"approve": true}});
        assert_eq!(call(&mut agent, "ui_tap", json!({"target": "Pay now"}))["status"], "succeeded");
        assert_eq!((agent.questions.len(), node.program.payments()), (1, paid));
        agent.close();
    }
}

#[test]
fn a_lease_expires_and_its_agent_is_told_if_another_has_used_the_phone() {
    let lab = Lab::start();
    let _node = lab.node_with("a", "lab.lease_seconds = 6", "--device virtual");
    let program = lab.member("agent-one");
    let mut agent = Client::start(&program, REVISIONS[3], false);
    call(&mut agent, "app_open", json!({"app": "Shop"}));
    let other = lab.member("agent-two");
    fails(&other, "run ui.key key=home --timeout 10", "TIMED_OUT", "before a phone was free");

    signal(&agent.process, "STOP");
    other.ok("run ui.key key=home");
    signal(&agent.process, "CONT");
    let told = call(&mut agent, "ui_tap", json!({"target": "Cart"}));
    assert_eq!(told["error"]["code"], "DEVICE_DISCONNECTED", "{told}");
    assert_eq!(told["error"]["outcome"], "rejected");
    assert_eq!(call(&mut agent, "ui_observe", json!({}))["status"], "succeeded");
}

#[test]
fn a_session_gets_a_clean_emulator_and_keeps_it_from_one_command_to_the_next() {
    let lab = Lab::start();
    let node = lab.node_with("a", "lab.lease_seconds = 1", "--emulators 1 --template virtual");
    let run = |line: &str| lab.member("agent-one").ok(&format!("run {line} -d emulator=true"));
    run("app.open app=Shop --session first");
    eventually(|| (!lab.is_busy("a/private-1")).then_some(()));
    // Its lease has expired, but nobody has used the phone since.
    assert!(run("ui.observe --session first").contains("Desk lamp"));
    assert!(!run("ui.observe --session second").contains("Desk lamp"));

    let emulators = || node.program.json("emulator list")["emulators"].as_array().unwrap().len();
    assert_eq!(emulators(), 1);
    signal(&node.process, "TERM");
    eventually(|| (emulators() == 0).then_some(()));
}
