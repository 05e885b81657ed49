//! A policy, a grant or a journal that cannot be trusted stops input, and never the operator.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_engine::{Approvals, Evidence, Loaded, Request};

use crate::http::Server;
use crate::mcp::{Client, text};
use crate::program::{Program, eventually};
use crate::rig::{Process, Rig, Told, Way, guest, manifest, package, script, until};

const SHOP: &str = "com.example.shop";
const DENY_TAPS: &str = "[[rule]]\neffect = 'deny'\ncapability = 'tap'\n";

fn pending_approval(program: &Program) -> Value {
    eventually(|| program.json("approval list")["approvals"].get(0).cloned())
}

#[tokio::test]
async fn evidence_is_no_way_around_a_rule_on_screenshots() {
    let rig = Rig::new().await;
    let pictures_with = async |policy: &str| {
        rig.policy(policy);
        let request = rig.named("app.open", json!({"app": "Shop", "from_start": true}));
        let task = rig.submit(Request { evidence: Evidence::PictureOfEachStep, ..request }).await;
        task.ok();
        task.artifacts.len()
    };
    assert_eq!(pictures_with("profile = 'standard'").await, 1);
    for effect in ["ask", "deny"] {
        let rule = format!("[[rule]]\neffect = '{effect}'\ncapability = 'screenshot'");
        assert_eq!(pictures_with(&rule).await, 0, "{effect}");
    }
}

#[tokio::test]
async fn an_error_after_input_is_never_called_rejected() {
    for (skill, input) in
        [("app.restart", json!({"app": "Shop"})), ("ui.tap", json!({"target": "Cart"}))]
    {
        let rig = Rig::new().await;
        rig.go("Shop", &[]).await;
        rig.control("latency phone").await;
        let break_policy = async {
            until(async || rig.events().await.pop()).await;
            rig.policy("profile = ");
        };
        let (task, ()) = tokio::join!(rig.approved(skill, input), break_policy);
        assert_eq!(task.failure(), "INVALID_CONFIG failed", "{skill}");
        assert_eq!(task.steps[0].status, thenar_core::StepStatus::Failed, "{skill}");
    }
}

#[tokio::test]
async fn a_tap_that_a_broken_policy_stops_is_stored_as_refused() {
    let rig = Rig::new().await;
    let id = rig.machine.tasks.start(rig.named("ui.tap", json!({"target": "Shop"}))).await.unwrap();
    rig.policy("profile = ");
    let task = rig.end(&id).await;
    assert_eq!(task.failure(), "INVALID_CONFIG rejected");
    assert_eq!(task.steps[0].status, thenar_core::StepStatus::Rejected);
}

#[test]
fn a_key_that_joined_a_waiting_task_is_spent_on_it() {
    let server = Server::start("");
    server.program.open_cart();
    let invoke = |key: &str, target: &str| {
        let header = format!("Idempotency-Key: {key}\r\n");
        let body = json!({"input": {"target": target}});
        server.with(&server.agent, "POST /v1/skills/ui.tap/invoke", &header, body)
    };
    assert_eq!(invoke("spent", "Nothing").status, 200);
    let id = invoke("a", "Pay now").json()["id"].take();
    assert_eq!(invoke("b", "Pay now").json()["id"], id);
    assert_eq!(invoke("spent", "Pay now").refusal(), "409 CONFLICT");
    server.program.ok(&format!("approval approve {}", id.as_str().unwrap()));
    eventually(|| (invoke("a", "Pay now").status == 200).then_some(()));

    server.program.open_cart();
    let again = invoke("b", "Pay now");
    assert_eq!((again.status, &again.json()["id"]), (200, &id));
    assert_eq!(invoke("b", "Cart").refusal(), "409 CONFLICT");
    assert_eq!(server.program.payments(), 1);
}

#[test]
fn a_rule_that_cannot_match_fails_the_check_and_applies_to_what_it_names() {
    let program = Program::new();
    program.ok("run app.open app=Shop");
    for app in
        [format!("com.example.notes, {SHOP}"), format!("{SHOP}/.Main"), format!("package:{SHOP}")]
    {
        program.write("home/policy.toml", format!("{DENY_TAPS}app = '{app}'"));
        let check = program.run("policy check");
        assert!(check.exit != 0 && check.err.contains(SHOP), "{app}: {}", check.err);
        let task = program.json("run ui.tap target=Cart");
        assert_eq!(task["error"]["code"], "POLICY_DENIED", "{app}");
        assert!(task["notes"][0].as_str().unwrap().contains("policy.toml"), "{task:#}");
    }
}

#[tokio::test]
async fn a_rule_on_a_device_holds_under_the_phones_other_names() {
    let [emulated, physical] = [(); 2].map(|()| thenar_virtual_phone::Phone::built_in());
    physical.shell("virtual fault physical on").await.unwrap();
    for phone in [emulated, physical] {
        deny_by_each_name(&Rig::around(phone, Way::ADB, "").await).await;
    }

    let program = Program::new();
    program.write("home/policy.toml", "[[rule]]\neffect = 'deny'\ndevice = 'virtual'");
    let other_name = thenar_virtual_phone::Profile::default().name;
    assert_eq!(
        program.json(&format!("policy explain --app a.b -d virtual:{other_name}"))["effect"],
        "deny"
    );
}

async fn deny_by_each_name(rig: &Rig) {
    let adb = rig.adb.as_ref().unwrap();
    let first = adb.connect(&rig.phone).await;
    let second = format!("lab/{}", adb.connect(&rig.phone).await);
    let stranger = format!("lab/{}", adb.connect(&thenar_virtual_phone::Phone::built_in()).await);
    let open_on = async |device: &str| rig.on(device, "app.open", json!({"app": "Shop"})).await;
    let deny =
        |device: &str| rig.policy(&format!("[[rule]]\neffect = 'deny'\ndevice = '{device}'"));

    deny(&format!("lab/{first}"));
    assert_eq!(open_on(&second).await.failure(), "POLICY_DENIED rejected");
    open_on(&stranger).await.ok();
    // The name in the rule is no longer attached.
    adb.run(&["disconnect", &first]).await;
    assert_eq!(open_on(&second).await.failure(), "POLICY_DENIED rejected");
    // Over USB its name would be its serial number.
    deny(&rig.phone.shell("getprop ro.serialno").await.unwrap());
    assert_eq!(open_on(&second).await.failure(), "POLICY_DENIED rejected");
    assert_eq!(rig.events().await, [""; 0]);
}

#[test]
fn a_data_folder_that_no_shell_expanded_is_never_a_new_one() {
    let mut program = Program::new();
    program.write("home/policy.toml", "[[rule]]\neffect = 'deny'");
    program.environment.push(("HOME", program.folder.path().display().to_string()));
    for (home, code) in [
        ("~/home", "POLICY_DENIED"),
        ("$HOME/home", "INVALID_CONFIG"),
        ("${HOME}/home", "INVALID_CONFIG"),
    ] {
        program.environment.push(("THENAR_HOME", home.into()));
        assert_eq!(program.json("run app.open app=Shop")["error"]["code"], code, "{home}");
    }
    assert_eq!(program.folder.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_policy_in_the_middle_of_a_save_is_not_an_empty_one() {
    let rig = Rig::new().await;
    rig.policy(DENY_TAPS);
    rig.go("Shop", &[]).await;
    rig.policy("");
    assert_eq!(
        rig.machine
            .tasks
            .start(rig.named("ui.tap", json!({"target": "Cart"})))
            .await
            .unwrap_err()
            .code,
        "INVALID_CONFIG"
    );

    let file = rig.home.path().join("policy.toml");
    std::fs::remove_file(&file).unwrap();
    let editor = std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(50));
        std::fs::write(file, DENY_TAPS).unwrap();
    });
    assert_eq!(rig.tap("Cart").await.failure(), "POLICY_DENIED rejected");
    editor.join().unwrap();
    assert_eq!(rig.events().await, [""; 0]);
}

#[test]
fn a_deleted_database_stops_taps_and_tokens() {
    let server = Server::start("");
    let program = &server.program;
    program.ok("run app.open app=Shop");
    let mut client = Client::start(program, "2025-11-25", false);
    assert!(text(&client.call("ui_observe", json!({}))).contains("Cart"));
    std::fs::remove_file(program.home().join("thenar.db")).unwrap();
    let phone = || std::fs::read(program.home().join("virtual-phone.json")).unwrap();
    let before = phone();
    let tap = json!({"target": "Cart"});
    assert!(text(&client.call("ui_tap", tap.clone())).starts_with("STORAGE_FAILED"));
    assert_eq!(
        server.post("/v1/skills/ui.tap/invoke", json!({"input": tap})).refusal(),
        "503 STORAGE_FAILED"
    );
    assert_eq!(server.ask(&server.operator, "GET /v1/tasks").refusal(), "503 STORAGE_FAILED");
    assert!(phone() == before);
}

#[test]
fn the_operator_can_stop_things_whatever_is_wrong_with_the_settings() {
    let program = Program::new();
    program.open_cart();
    for (config, stop, code) in
        [("nonsense = 1", "task cancel", "CANCELLED"), ("[[", "approval deny", "APPROVAL_DENIED")]
    {
        program.write("home/config.toml", "");
        let mut paying = program.command("run ui.tap 'target=Pay now' --wait --json");
        let paying = paying.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let task = pending_approval(&program)["task"].take();
        program.write("home/config.toml", config);
        let stopped = program.run(&format!("{stop} {}", task.as_str().unwrap()));
        assert!(stopped.exit == 0 && stopped.err.contains("config.toml"), "{}", stopped.err);
        let ended: Value =
            serde_json::from_slice(&paying.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(ended["error"]["code"], code);
        program.ok("device takeover");
        program.ok("device release");
        assert_eq!(program.json("run ui.observe")["error"]["code"], "INVALID_CONFIG");
    }
    assert_eq!(program.payments(), 0);
}

#[tokio::test]
async fn a_removed_package_takes_no_further_action() {
    let rig = Rig::new().await;
    let lines = manifest("observe keys", "*", "");
    let loaded = Loaded::new("test.wasm", package(&guest("script"), &lines)).unwrap();
    rig.machine.catalog.install(&[&loaded], "test").await.unwrap();
    rig.control("latency phone").await;
    let remove = async {
        until(async || rig.events().await.pop()).await;
        rig.machine.catalog.remove("local/test", "test").unwrap();
        rig.events().await.len()
    };
    let presses = json!({"steps": vec![["key?", "home"]; 30]});
    let (task, before) = tokio::join!(rig.run("local.test", presses), remove);
    assert_eq!(task.failure(), "REVOKED failed");
    assert_eq!(rig.events().await.len(), before);
}

/// A limit on the size of the server's files stands for the full disk.
#[cfg(target_os = "linux")]
#[test]
fn a_task_that_ends_on_a_full_disk_is_told_truly_and_stored_later() {
    use std::io::{BufRead, BufReader};

    let program = Program::new();
    program.ok("run ui.wait target=Shop");
    let agent = program.ok("token create --role agent").trim().to_owned();
    let mut serve = program.other("sh");
    serve.args(["-c", "trap '' XFSZ; exec \"$THENAR\" serve --port 0"]).stdout(Stdio::piped());
    let mut process = Process(serve.spawn().unwrap());
    let first = BufReader::new(process.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = first.rsplit('/').next().unwrap().into();
    let server = Server { process, program, address, operator: String::new(), agent };
    let limit_files = |bytes: &str| {
        let words = [format!("--pid={}", server.process.0.id()), format!("--fsize={bytes}:")];
        assert!(server.program.other("prlimit").args(words).status().unwrap().success());
    };
    let is_ready = || server.ask(&server.agent, "GET /v1/readiness").json()["ready"] == true;
    assert!(is_ready());

    let waiting = json!({"skill": "ui.wait", "input": {"target": "Never", "timeout_ms": 3000}});
    let id = server.post("/v1/tasks", waiting).json()["id"].as_str().unwrap().to_owned();
    let status =
        || server.ask(&server.agent, &format!("GET /v1/tasks/{id}")).json()["status"].take();
    eventually(|| (status() == "running").then_some(()));
    limit_files("0");
    eventually(|| (status() == "failed").then_some(()));
    let stored = || server.program.json(&format!("task show {id}"))["status"].take();
    assert!(!is_ready() && stored() == "running");
    limit_files("unlimited");
    eventually(|| (stored() == "failed" && is_ready()).then_some(()));
}

#[test]
fn damaged_compiled_code_is_compiled_again() {
    let program = Program::new();
    program.ok("run ui.observe");
    let mut damaged = 0;
    for file in program.home().join("cache").read_dir().unwrap() {
        let path = file.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        if let Some(code) = bytes.get_mut(4_096..200_000) {
            code.fill(0);
            std::fs::write(path, bytes).unwrap();
            damaged += 1;
        }
    }
    assert!(damaged > 0);
    assert!(program.ok("run ui.observe").contains("launcher"));
}

#[test]
fn during_a_takeover_agents_get_no_artifact() {
    let server = Server::start("");
    let task = server.post("/v1/skills/ui.screenshot/invoke", json!({})).json();
    let content =
        format!("GET /v1/artifacts/{}/content", task["artifacts"][0]["id"].as_str().unwrap());
    let report = format!("GET /v1/tasks/{}/report", task["id"].as_str().unwrap());
    let mut client = Client::start(&server.program, "2025-11-25", false);
    let own = client.call("ui_screenshot", json!({}))["structuredContent"].take();
    let mut over_mcp = || {
        let read = client.call("thenar_artifact", json!({"id": own["output"]["artifact"]}));
        let got = client.call("task_get", json!({"id": own["id"]}));
        [read, got].map(|result| result["content"][1]["type"] == "image")
    };

    server.program.ok("device takeover");
    for line in [&content, &report] {
        assert_eq!(server.ask(&server.agent, line).refusal(), "409 TAKEN_OVER");
        assert_eq!(server.ask(&server.operator, line).status, 200);
    }
    assert_eq!(
        server.with(&server.agent, &content, "Range: bytes=0-9\r\n", Value::Null).status,
        409
    );
    assert_eq!(over_mcp(), [false, false]);
    server.program.ok("device release");
    assert_eq!((server.ask(&server.agent, &content).status, over_mcp()), (200, [true, true]));
}

#[test]
fn a_takeover_under_the_phones_other_name_keeps_its_recordings_from_agents() {
    let server = Server::start("");
    server.program.write("home/policy.toml", "[[rule]]\neffect = 'allow'\nguard = 'record'");
    let record = |action: &str| {
        server.post("/v1/skills/device.record/invoke", json!({"input": {"action": action}})).json()
    };
    record("start");
    let video = record("stop")["output"]["artifact"].take();
    let other_name = thenar_virtual_phone::Profile::default().name;
    server.program.ok(&format!("device takeover -d virtual:{other_name}"));
    let line = format!("GET /v1/artifacts/{}/content", video.as_str().unwrap());
    assert_eq!(server.ask(&server.agent, &line).refusal(), "409 TAKEN_OVER");
}

#[tokio::test]
async fn auto_rotate_comes_back_after_a_reboot() {
    for is_physical in [false, true] {
        let rig = Rig::new().await;
        if is_physical {
            rig.fault("physical").await;
        }
        rig.phone.shell("settings put system accelerometer_rotation 1").await.unwrap();
        let automatic =
            async || rig.phone.shell("settings get system accelerometer_rotation").await.unwrap();
        rig.go("Shop", &[]).await;
        let steps = json!({"steps": [["rotate", "landscape"], ["wait", "Never", 20_000]]});
        let request = rig.request(script("observe setup", "*", ""), steps);
        let id = rig
            .machine
            .tasks
            .start(Request { approvals: Approvals::Yes, ..request })
            .await
            .unwrap();
        until(async || rig.machine.tasks.task(&id).await.unwrap().steps.first()?.duration_ms).await;
        rig.control("reboot").await;
        assert_eq!(rig.end(&id).await.failure(), "DEVICE_DISCONNECTED failed");
        assert_eq!(automatic().await, "0");
        rig.view().await;
        assert_eq!(automatic().await, "1");
    }
}

#[test]
fn a_private_phone_and_its_recordings_go_on_time_with_no_other_thenar_running() {
    for is_killed in [false, true] {
        let program = Program::new();
        program.write("home/config.toml", "emulators.keep_seconds = 2");
        let mut client = Client::of(&program, "mcp --key a --template virtual", "2025-11-25", true);
        client.answer = json!({"action": "accept", "content": {"approve": true}});
        client.call("device_record", json!({"action": "start"}));
        client.call("device_record", json!({"action": "stop"}));
        let count = |folder: &str| program.home().join(folder).read_dir().unwrap().count();
        assert_eq!([count("emulators"), count("artifacts")], [1, 1]);
        if is_killed {
            drop(client)
        } else {
            client.close()
        }
        eventually(|| (count("emulators") == 0).then_some(()));
        assert_eq!(count("artifacts"), 0);
    }
}
