//! What goes wrong, and what the user is told.

use std::process::Command;

use serde_json::json;

use super::permissions::connect;
use super::{Lab, Node, begin, fails, front_end, listening_on, nats_server, open_cart, outcome};
use crate::clients::succeed;
use crate::http::Server;
use crate::program::{Program, eventually, refused, signal};
use crate::rig::{free_port, root, tools};

#[test]
fn a_broker_that_cannot_be_used_is_named_without_its_password() {
    let port = free_port();
    let user = front_end(format!("nats://me:hunter2@127.0.0.1:{port}"));
    for line in
        ["devices", "run ui.observe", "task list", "mcp", "serve --port 0", "lab node --name a"]
    {
        refused(
            &user,
            line,
            "LAB_UNAVAILABLE",
            &format!("nats://127.0.0.1:{port} does not answer"),
        );
        assert!(!user.run(&format!("{line} -v")).err.contains("hunter2"));
    }
    let _plain =
        listening_on(port, nats_server().args(["-a", "127.0.0.1", "-p", &port.to_string()]));
    refused(&user, "devices", "LAB_UNAVAILABLE", "without JetStream");
    refused(&user, "devices --lab http://127.0.0.1", "INVALID_ARGUMENT", "nats://HOST:PORT");
    refused(&user, "devices --lab missing.toml", "INVALID_ARGUMENT", "cannot be read");
    refused(&user, "doctor --lab missing.toml", "INVALID_ARGUMENT", "takes no --lab");
    // The variable does not keep other commands from working.
    user.ok("policy show");
}

#[test]
fn members_are_added_and_removed_while_the_broker_runs() {
    let lab = Lab::start();
    let two = std::fs::read(lab.file("agent-two")).unwrap();
    lab.admin.ok("lab init lab --agent three --remove two");
    signal(&lab.broker, "HUP");
    eventually(|| (lab.member("agent-three").run("devices").exit == 0).then_some(()));
    lab.member("agent-one").ok("devices");
    lab.admin.write("old.toml", two);
    refused(&lab.admin, "devices --lab old.toml", "UNAUTHENTICATED", "refuses these credentials");
    let plain = format!("devices --lab nats://127.0.0.1:{}", lab.port);
    refused(&lab.admin, &plain, "LAB_UNAVAILABLE", "certificate");

    refused(&lab.admin, "lab init lab --node One", "CONFLICT", "the agent one already");
    refused(&lab.admin, "lab init lab --agent a.b", "INVALID_ARGUMENT", "letters");
    refused(&lab.admin, "lab init lab --broker other", "CONFLICT", "other brokers");
    refused(
        &lab.admin,
        "lab init same --broker x --broker y --broker x",
        "INVALID_ARGUMENT",
        "twice",
    );
    refused(&lab.admin, "devices --lab lab/lab.toml", "INVALID_CONFIG", "agent-NAME.toml");
    refused(&lab.member("node-a"), "lab node --emulators 1 --template virtul", "error", "virtul");
    refused(&lab.admin, "lab init pair --broker x --broker y", "INVALID_ARGUMENT", "three");
    refused(&lab.member("agent-one"), "lab node --name a", "INVALID_ARGUMENT", "credentials");
    refused(&lab.member("node-a"), "devices", "INVALID_ARGUMENT", "credentials of the node");
}

#[test]
fn a_full_queue_refuses_its_own_members_tasks_alone() {
    let lab = Lab::start();
    let _node = lab.node("a", "--device virtual");
    // A session has the only phone, so nothing leaves the queue.
    lab.admin.ok("run ui.observe --session mine");
    let program = lab.member("agent-one");
    program.write("home/config.toml", "server.requests_per_second = 10000");
    let server = Server::of(program);
    let look = json!({"skill": "ui.observe", "device": "any"});
    let mut answers = (0..300).map(|_| server.post("/v1/tasks", look.clone()));
    assert_eq!(answers.position(|answer| answer.status != 202), Some(256));
    assert_eq!(server.post("/v1/tasks", look).refusal(), "429 QUEUE_FULL");
    assert!(server.ask(&server.agent, "GET /metrics").text().contains("thenar_queue_depth 256\n"));
    // One member's queue is not another's.
    fails(&lab.member("agent-two"), "run ui.observe --timeout 1", "TIMED_OUT", "deadline");
}

#[test]
fn what_does_not_fit_in_a_message_says_so_and_a_picture_goes_another_way() {
    let (port, node) = (free_port(), Program::new());
    let config = node.folder.path().join("small.conf");
    let data = node.folder.path().join("data");
    let text =
        format!("listen: 127.0.0.1:{port}\nmax_payload: 3000\njetstream {{store_dir: {data:?}}}");
    node.write("small.conf", text);
    let _broker = listening_on(port, nats_server().arg("-c").arg(config));
    let url = format!("nats://127.0.0.1:{port}");
    let node = Node::start(node, &format!("--lab {url} --name a --device virtual"));
    let user = front_end(url);
    let long = format!("run ui.type text={}", "x".repeat(3_000));
    refused(&user, &long, "TOO_LARGE", "max_payload");
    user.ok("run app.open app=Notes");
    user.ok("run ui.tap 'target=New note'");
    // The result has both the text and the screen that shows it.
    let task = user.json(&format!("run ui.type target=id=body text={}", "x".repeat(2_000)));
    assert_eq!(task["error"]["code"], "TOO_LARGE", "{task}");
    assert!(
        node.local(&format!("task show {}", task["id"].as_str().unwrap())).contains("verified")
    );
    let server = Server::of(user);
    let frame = server.ask(&server.operator, "GET /v1/devices/a%2Fvirtual/frame");
    assert!(frame.body.len() > 3_000 && image::load_from_memory(&frame.body).is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_of_another_version_is_named_and_gets_no_task() {
    let lab = Lab::start();
    let _node = lab.node("a", "--device virtual");
    let advert = json!({"protocol": 2, "release": "9.0.0", "phones": "of another shape"});
    let (node, _) = connect(&lab, "node-b").await;
    node.request("$KV.thenar_nodes.b", advert.to_string().into()).await.unwrap();
    let agent = lab.member("agent-one");
    assert_eq!(agent.json("devices")["problems"][0]["code"], "VERSION_MISMATCH");
    refused(&agent, "run ui.observe --device b/virtual", "VERSION_MISMATCH", "thenar 9.0.0");
    assert_eq!(agent.json("run ui.observe --device any")["device"], "a/virtual");
}

#[test]
fn a_task_that_a_dead_node_had_begun_is_interrupted_and_one_that_it_had_not_goes_elsewhere() {
    let lab = Lab::start();
    let Node { process, program, .. } = lab.node("a", "--device virtual");
    let agent = lab.member("agent-one");
    open_cart(&agent, "a/virtual");
    let begun = begin(&agent, "run ui.tap 'target=Pay now' --device any --wait");
    lab.approval();
    let queued = begin(&agent, "run app.open app=Notes --device any");
    eventually(|| agent.json("task list --status queued")["tasks"].get(0).cloned());
    drop(process);
    let _b = lab.node("b", "--device virtual");
    assert_eq!(outcome(queued)["device"], "b/virtual");

    // It may come back at once under its own name.
    let again = Node::start(program, "--device virtual");
    let task = outcome(begun);
    assert_eq!(
        (&task["status"], &task["error"]["outcome"]),
        (&json!("interrupted"), &json!("unknown"))
    );
    assert_eq!(agent.json(&format!("task show {}", task["id"].as_str().unwrap())), task);
    assert_eq!(again.program.payments(), 0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs network namespaces")]
fn kills_and_cut_links_in_a_cluster_lose_no_task_and_double_no_tap() {
    let path = format!("{}:{}", tools().join("bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(tools().join("venv/bin/python"));
    command.env("PATH", path).arg("-B").arg(root().join("tests/bench/lab_kills.py"));
    println!("figure: {}", succeed(command.arg(env!("CARGO_BIN_EXE_thenar"))));
}
