//! Choosing a phone, and what crosses the broker.

use serde_json::{Value, json};

use super::{Lab, Node, begin, fails, front_end, listening_on, open_cart, outcome};
use crate::clients::{client, succeed};
use crate::http::Server;
use crate::program::{eventually, refused, shell, signal};
use crate::rig::{free_port, tools};

const PAY: &str = "run ui.tap 'target=Pay now' --device a/virtual";

fn names(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|one| one[key].as_str().unwrap().into()).collect()
}

#[test]
fn a_task_goes_to_a_named_phone_to_any_or_to_one_with_some_labels() {
    let lab = Lab::start();
    let a = lab.node("a", "--device virtual --device virtual:android10");
    let _b = lab.node("b", "--device virtual:samsung --label team=shop");
    let agent = lab.member("agent-one");
    let devices = agent.json("devices")["devices"].take();
    assert_eq!(names(&devices, "id"), ["a/virtual", "a/virtual:android10", "b/virtual:samsung"]);
    for (device, phone) in [
        ("a/virtual", "a/virtual"),
        ("api<=29", "a/virtual:android10"),
        ("team=shop,api>=30", "b/virtual:samsung"),
        ("model=virtual_galaxy", "b/virtual:samsung"),
    ] {
        let task = agent.json(&format!("run app.open app=Shop --device {device}"));
        assert_eq!((&task["device"], &task["verified"]), (&json!(phone), &json!(true)), "{task}");
    }
    for device in ["--device any", "--device api>=21", ""] {
        let task = agent.json(&format!("run ui.observe {device}"));
        assert!(names(&devices, "id").contains(&task["device"].as_str().unwrap().into()), "{task}");
    }
    refused(&agent, "run ui.observe --device api=12", "DEVICE_NOT_FOUND", "labels");
    refused(&agent, "run ui.observe --device a/virtal", "DEVICE_NOT_FOUND", "a/virtual");
    refused(&agent, "run ui.tap", "INVALID_ARGUMENT", "target");

    // Another front end reads the task that the node has in its own journal, under the same id.
    let task = agent.json("run ui.tap target=Cart --device a/virtual");
    let id = task["id"].as_str().unwrap();
    assert_eq!(lab.member("agent-one").json(&format!("task show {id}")), task);
    let kept: Value = serde_json::from_str(&a.local(&format!("task show {id} --json"))).unwrap();
    assert_eq!((&kept["steps"], &kept["caller"]), (&task["steps"], &json!("lab:one")));
    let listed = agent.json("task list --limit 2");
    assert_eq!(listed["tasks"][0], task);
    let older = agent.json(&format!("task list --after {}", listed["next"].as_str().unwrap()));
    assert_eq!(older["tasks"].as_array().unwrap().len(), 6);
}

#[test]
fn the_oldest_broker_is_enough_even_with_no_credentials() {
    let (port, data) = (free_port(), tempfile::tempdir().unwrap());
    let mut server = std::process::Command::new(tools().join("oldest-nats/nats-server"));
    server.stderr(std::process::Stdio::null());
    server.args(["-js", "-a", "127.0.0.1", "-p", &port.to_string(), "-sd"]).arg(data.path());
    let _broker = listening_on(port, &mut server);
    let url = format!("nats://127.0.0.1:{port}");
    let user = front_end(&url);
    assert_eq!(user.json("devices"), json!({"devices": [], "problems": []}));
    refused(&user, "run ui.observe", "DEVICE_NOT_FOUND", "thenar lab node");
    refused(&user, "lab node", "INVALID_ARGUMENT", "--name");

    let mut node = Node::start(front_end(&url), "--name desk --device virtual");
    assert_eq!(user.json("run app.open app=Shop --device any")["device"], "desk/virtual");
    assert!(user.ok("run ui.screenshot --session mine").contains("saved "));
    assert_eq!(user.json("task list")["tasks"][1]["verified"], true);
    refused(&user, "lab node --name desk --device virtual", "CONFLICT", "node desk already");
    signal(&node.process, "TERM");
    assert!(node.process.0.wait().unwrap().success());
    assert_eq!(user.json("devices")["devices"], json!([]));
}

#[test]
fn only_an_operator_approves_and_yes_changes_nothing() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    let agent = lab.member("agent-one");
    open_cart(&agent, "a/virtual");
    for program in [&agent, &lab.admin] {
        fails(program, &format!("{PAY} --yes"), "APPROVAL_REQUIRED", "ignores --yes");
    }

    let paying = begin(&agent, &format!("{PAY} --wait"));
    let approval = lab.approval();
    assert!(approval["summary"].as_str().unwrap().contains(" on a/virtual: "), "{approval}");
    let id = approval["id"].as_str().unwrap();
    refused(&agent, &format!("approval approve {id}"), "FORBIDDEN", "operators");
    // Its own member may look meanwhile, and another is told why it cannot act.
    assert!(agent.ok("run ui.observe --device a/virtual").contains("Pay now"));
    fails(&lab.member("agent-two"), "run ui.key key=back -d a/virtual", "DEVICE_BUSY", "approval");
    assert_eq!(node.program.payments(), 0);
    let approved = lab.admin.json(&format!("approval approve {id}"));
    assert_eq!(approved["decided_by"], "lab:admin (cli)");
    assert_eq!(outcome(paying)["status"], "succeeded");
    assert_eq!(node.program.payments(), 1);
    node.program.ok("audit verify");
}

#[test]
fn a_task_is_cancelled_in_the_queue_or_on_its_node_by_another_front_end() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    let agent = lab.member("agent-one");
    open_cart(&agent, "a/virtual");
    let waiting = begin(&agent, &format!("{PAY} --wait"));
    let running = lab.approval()["task"].take();
    let queued = begin(&agent, "run ui.key key=home --device any");
    let id = eventually(|| {
        agent.json("task list --status queued")["tasks"][0]["id"].as_str().map(String::from)
    });

    assert_eq!(lab.member("agent-one").json(&format!("task cancel {id}"))["status"], "cancelled");
    assert_eq!(outcome(queued)["error"]["outcome"], "rejected");
    let cancel = format!("task cancel {}", running.as_str().unwrap());
    refused(&lab.member("agent-two"), &cancel, "NOT_FOUND", "no task");
    assert_eq!(lab.admin.json(&cancel)["status"], "cancelled");
    assert_eq!(outcome(waiting)["status"], "cancelled");
    // The phone has since been offered the cancelled task, and has not gone home.
    assert!(agent.ok("run ui.observe --device any").contains("Pay now"));
    assert_eq!(node.program.payments(), 0);
}

#[test]
fn an_artifact_outlasts_its_node_and_is_its_own_members_alone() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    let task = lab.member("agent-one").json("run ui.screenshot");
    drop(node);
    let artifact = &task["artifacts"][0];
    let get = format!("artifact get {} -o shot.png", artifact["id"].as_str().unwrap());
    for reader in [&lab.member("agent-one"), &lab.admin] {
        reader.ok(&get);
        let bytes = std::fs::read(reader.folder.path().join("shot.png")).unwrap();
        assert_eq!(thenar_core::sha256(bytes), artifact["sha256"].as_str().unwrap());
    }
    let other = lab.member("agent-two");
    refused(&other, &get, "NOT_FOUND", "no artifact");
    assert_eq!(other.json("task list")["tasks"], json!([]));
    assert_eq!(lab.admin.json("task list")["tasks"][0]["caller"], "one/cli");
    let report = lab.admin.ok(&format!("task show {} --html", task["id"].as_str().unwrap()));
    assert!(report.contains("data:image/png;base64,iVBOR"));
}

#[test]
fn a_node_runs_only_the_skills_that_its_operator_has_granted() {
    let lab = Lab::start();
    let _a = lab.node("a", "--device virtual");
    let b = lab.node("b", "--device virtual");
    let agent = lab.member("agent-one");
    let make = r#"unset THENAR_LAB; "$THENAR" skill new mine; "$THENAR" skill build mine -o mine.wasm
        "$THENAR" skill install mine.wasm --yes"#;
    shell(&agent, make);
    refused(&agent, "run local.mine", "SKILL_NOT_FOUND", "no skill");
    refused(&agent, "run ./mine", "SKILL_NOT_FOUND", "no skill from a file");

    shell(&b.program, make);
    eventually(|| (agent.run("run local.mine").exit == 0).then_some(()));
    for _ in 0..4 {
        assert_eq!(agent.json("run local.mine --device any")["device"], "b/virtual");
    }
    refused(&agent, "run local.mine --device a/virtual", "SKILL_NOT_FOUND", "granted");
    b.program
        .write("home/policy.toml", "[[rule]]\nid = 'none'\neffect = 'deny'\nskill = 'local.*'");
    assert_eq!(agent.run("run local.mine --yes").exit, 3);
}

#[test]
fn revoking_a_token_either_way_cancels_its_tasks_and_no_others() {
    let lab = Lab::start();
    let _node = lab.node("a", "--device virtual --device virtual:android10");
    let server = Server::of(lab.member("agent-one"));
    let stop = |token: &str, device: &str| {
        let body = json!({"device": device, "input": {"app": "com.example.shop"}});
        let task = server.with(token, "POST /v1/skills/app.stop/invoke", "", body).json();
        assert_eq!(task["status"], "waiting", "{task:#}");
        task
    };
    let status_of = |task: &Value| {
        lab.admin.json(&format!("task show {}", task["id"].as_str().unwrap()))["status"].take()
    };
    let other = stop(&server.agent, "a/virtual:android10");
    for is_over_rest in [false, true] {
        let task = stop(server.program.ok("token create --role agent").trim(), "a/virtual");
        let tokens = server.program.json("token list");
        let id = names(&tokens["tokens"], "id").pop().unwrap();
        if is_over_rest {
            let answer = server.ask(&server.operator, &format!("DELETE /v1/tokens/{id}"));
            assert_eq!(answer.status, 204);
        } else {
            server.program.ok(&format!("token revoke {id}"));
        }
        eventually(|| (status_of(&task) == "cancelled").then_some(()));
        assert_eq!(status_of(&other), "waiting");
    }
}

#[test]
fn rest_runs_tasks_in_a_lab_and_a_person_takes_a_phone_over() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual --metrics 127.0.0.1:0");
    let server = Server::of(lab.member("operator-admin"));
    let open = json!({"skill": "app.open", "device": "any", "input": {"app": "Shop"}});
    let start = |body| server.with(&server.agent, "POST /v1/tasks", "Idempotency-Key: k\r\n", body);
    let id = start(open.clone()).json()["id"].as_str().unwrap().to_owned();
    assert_eq!(start(open).json()["id"], id);
    assert_eq!(start(json!({"skill": "ui.observe"})).refusal(), "409 CONFLICT");
    let events = server.ask(&server.agent, &format!("GET /v1/tasks/{id}/events")).text();
    let order = ["queued", "running", "pending", "done", "succeeded"].map(|word| events.find(word));
    assert!(order[0].is_some() && order.is_sorted(), "{events}");
    assert_eq!(server.ask(&server.agent, "GET /v1/devices/a%2Fvirtual").json()["id"], "a/virtual");
    assert_eq!(server.ask(&server.operator, "GET /ui/api/policy").refusal(), "409 UNSUPPORTED");

    let phone = "/v1/devices/a%2Fvirtual";
    assert_eq!(server.post(&format!("{phone}/takeover"), json!({})).status, 403);
    assert_eq!(server.ask(&server.operator, &format!("POST {phone}/takeover")).status, 200);
    let agent = lab.member("agent-one");
    fails(&agent, "run ui.observe --device a/virtual", "TAKEN_OVER", "a person");
    refused(&agent, "device release", "FORBIDDEN", "operators");
    let frame = server.ask(&server.operator, &format!("GET {phone}/frame"));
    assert!(frame.body.starts_with(b"\x89PNG"));
    let reference = frame.head.lines().find_map(|line| line.strip_prefix("thenar-frame: "));
    let home = json!({"frame": reference.unwrap(), "input": {"key": "home"}});
    let input = || server.with(&server.operator, &format!("POST {phone}/input"), "", home.clone());
    assert_eq!(input().status, 204);
    assert_eq!(input().refusal(), "409 STALE_FRAME");
    assert_eq!(lab.admin.json("device release"), json!({"device": "a/virtual", "released": true}));
    assert!(agent.ok("run ui.observe --device any").contains("launcher"));

    // Prometheus's own parser reads both pages.
    let of_node = node.said.trim().rsplit(' ').next().unwrap();
    let of_server = format!("http://{}/metrics", server.address);
    let read = |url: &str| -> Value {
        let said = succeed(client(&agent, &tools(), "read_metrics.py").args([url, &server.agent]));
        serde_json::from_str(&said).unwrap()
    };
    let verified = "thenar_tasks_total outcome=done status=succeeded verified=true";
    for (metrics, tasks) in [(read(of_node), 3.0), (read(&of_server), 1.0)] {
        assert_eq!(metrics[verified], 1.0, "{metrics}");
        assert_eq!(metrics["thenar_wait_seconds_count"], tasks);
        assert_eq!(
            (&metrics["thenar_phones"], &metrics["thenar_queue_depth"]),
            (&json!(1), &json!(0))
        );
    }
}

#[test]
fn a_server_with_no_lab_gives_metrics_too() {
    let server = Server::start("");
    server.program.open_cart();
    let pay = json!({"input": {"target": "Pay now"}});
    assert_eq!(server.post("/v1/skills/ui.tap/invoke", pay).status, 202);
    server.post("/v1/tasks", json!({"skill": "ui.key", "input": {"key": "back"}}));
    let metrics = server.ask(&server.agent, "GET /metrics").text();
    assert!(metrics.contains("\nthenar_queue_depth 1\n"), "{metrics}");
    assert!(metrics.contains("\nthenar_busy_phones 1\n"), "{metrics}");
    assert_eq!(server.ask("none", "GET /metrics").status, 401);
}

#[test]
fn the_workbench_runs_approves_and_takes_over_in_chromium() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    open_cart(&lab.admin, "a/virtual");
    succeed(&mut client(&lab.admin, &tools(), "workbench/lab.mjs"));
    assert_eq!(node.program.payments(), 1);
}

#[test]
fn a_task_that_one_kind_of_phone_has_run_leaves_the_queue_of_another() {
    let lab = Lab::start();
    let _node = lab.node("a", "--device virtual --device virtual:samsung --label team=shop");
    lab.admin.ok("device takeover --device a/virtual");
    let server = Server::of(lab.member("agent-one"));
    // The phone's last request for work lasts 2 s.
    std::thread::sleep(std::time::Duration::from_secs(3));
    for _ in 0..5 {
        let task = server.post("/v1/skills/ui.observe/invoke", json!({"device": "team=shop"}));
        assert_eq!(task.json()["device"], "a/virtual:samsung");
    }
    let depth = || server.ask(&server.agent, "GET /metrics").text();
    eventually(|| depth().contains("\nthenar_queue_depth 0\n").then_some(()));
}
