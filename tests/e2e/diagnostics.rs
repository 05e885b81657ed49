//! Logs, metrics, bundles, and the room that they take.

use std::io::Read;

use serde_json::{Value, json};
use thenar_android::output::{self, Log};
use thenar_core::Task;

use crate::apks::{APP, apk};
use crate::http::Server;
use crate::mcp::Client;
use crate::program::Program;
use crate::rig::{Rig, Told, captures, root};

async fn with_app() -> Rig {
    let rig = Rig::new().await;
    rig.put_apk("a.apk", apk(APP, 1));
    rig.approved("app.install", json!({"apk": "a.apk"})).await.ok();
    rig.go("com.example.shop", &[]).await;
    rig.go(APP, &[]).await;
    rig
}

fn content(rig: &Rig, task: &Task) -> Vec<u8> {
    rig.machine
        .store
        .artifacts
        .content(&rig.machine.store.artifacts.get(&task.text("artifact")).unwrap())
        .unwrap()
}

/// Each file by its name, once its digest is seen to be the manifest's.
fn unpacked(bytes: Vec<u8>) -> std::collections::BTreeMap<String, Vec<u8>> {
    let (mut zip, mut files) = (
        zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap(),
        std::collections::BTreeMap::new(),
    );
    for index in 0..zip.len() {
        let (mut file, mut content) = (zip.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut content).unwrap();
        files.insert(file.enclosed_name().unwrap().display().to_string(), content);
    }
    let listed = serde_json::from_slice::<Value>(&files["manifest.json"]).unwrap()["files"].take();
    assert_eq!(listed.as_array().unwrap().len() + 1, files.len());
    listed.as_array().unwrap().iter().for_each(|file| {
        assert_eq!(file["sha256"], thenar_core::sha256(&files[file["name"].as_str().unwrap()]))
    });
    files
}

#[tokio::test]
async fn a_task_says_that_its_app_crashed_and_the_log_says_why() {
    let rig = with_app().await;
    for (button, kind) in [("Crash", "crash"), ("Freeze", "anr")] {
        let task = rig.tap(button).await;
        assert_eq!(
            task.crashes
                .iter()
                .map(|crash| (&*crash.app, &*crash.kind, &crash.summary))
                .collect::<Vec<_>>(),
            [(APP, kind, &None)]
        );
        assert!(task.notes[0].starts_with(APP));
        assert!(rig.run("app.restart", json!({"app": APP})).await.crashes.is_empty());
    }
    assert_eq!(
        rig.run("device.logs", json!({"app": APP})).await.failure(),
        "APPROVAL_REQUIRED rejected"
    );
    let log = async |input: Value| {
        let task = rig.approved("device.logs", input).await;
        (String::from_utf8(content(&rig, &task)).unwrap(), task.output)
    };
    let (text, summary) = log(json!({"app": APP, "level": "debug"})).await;
    assert_eq!(
        json!([summary["crashes"][0]["summary"], summary["crashes"][1]["kind"]]),
        json!(["java.lang.IllegalStateException: no order for [email]", "anr"])
    );
    assert!(
        text.contains("of [email], token=[token]")
            && text.contains("MainActivity.java:42")
            && !text.contains("shop"),
        "{text}"
    );
    let (text, summary) = log(json!({"level": "error", "lines": 2})).await;
    assert!(
        text.lines().count() == 2
            && text.ends_with("dispatching timed out\n")
            && summary["truncated"] == true,
        "{text}"
    );
    assert!(log(json!({"level": "debug"})).await.0.contains("com.example.shop restored"));
    rig.policy("[[rule]]\neffect = 'deny'\napp = 'com.example.shop'");
    assert!(!log(json!({"level": "debug"})).await.0.contains("shop"));
    for wrong in [json!({"level": "loud"}), json!({"lines": 0}), json!({"lines": 10_001})] {
        assert_eq!(rig.approved("device.logs", wrong).await.failure(), "INVALID_ARGUMENT rejected");
    }
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn captured_outputs_are_read() {
    let captures = captures();
    let read = |name: &str| {
        String::from_utf8_lossy(&std::fs::read(captures.join("outputs").join(name)).unwrap())
            .into_owned()
    };
    let text = read("logcat_threadtime_api25.txt");
    let log = Log::read(&text);
    assert_eq!(log.lines.len(), text.lines().filter(|line| line.starts_with("06-05")).count());
    assert_eq!((log.owners(&[])[&3989], log.crashes().len()), ("com.google.android.calendar", 0));
    let twice = text.repeat(2);
    let (kept, count) = Log::read(&twice).tail(usize::MAX, 1 << 20, str::to_owned);
    assert!((1_040_000..=1 << 20).contains(&kept.len()) && count == kept.lines().count());
    assert!(kept.trim_end().ends_with(text.trim_end().lines().last().unwrap()));
    assert!(!log.tail(usize::MAX, 1 << 20, thenar_screen::redact).0.contains("@gmail.com"));

    assert_eq!(
        output::mebibytes(&read("proc_meminfo.txt"), "MemAvailable:"),
        Some(2_243_756.0 / 1_024.0)
    );
    let gms =
        output::installed(&read("dumpsys_package_gms.txt"), "com.google.android.gms", 0).unwrap();
    assert!(gms.granted.contains(&"android.permission.READ_SMS".into()));
    let k9 = output::installed(&read("dumpsys_package_k9_api25.txt"), "com.fsck.k9", 0).unwrap();
    assert!(
        k9.requested.contains(&"android.permission.READ_CONTACTS".into())
            && k9.granted.iter().all(|name| k9.requested.contains(name))
    );
}

#[tokio::test]
async fn snapshots_leave_out_what_the_phone_withholds_and_compare_by_threshold() {
    let rig = with_app().await;
    let snapshot = async |device: &str| {
        let task = rig.on(device, "device.performance", json!({})).await;
        (
            rig.machine.store.artifacts.get(&task.text("artifact")).unwrap(),
            task.output["metrics"].clone(),
        )
    };
    let (before, metrics) = snapshot("test").await;
    assert_eq!(
        (
            metrics.as_object().unwrap().len(),
            &metrics["battery_celsius"],
            &metrics["memory_used_percent"]
        ),
        (9, &json!(28.0), &json!(42.5))
    );
    rig.approved("app.stop", json!({"app": APP})).await.ok();
    let directions = |after| {
        let rows = thenar_machine::compare(&rig.machine.store.artifacts, &before, after)
            .unwrap()
            .metrics
            .into_iter()
            .skip(2);
        rows.map(|row| row.direction).collect::<Vec<_>>().join(" ")
    };
    let (after, _) = snapshot("test").await;
    assert_eq!(directions(&after), "up down stable stable stable stable stable");
    rig.fault("no-proc").await;
    let (bare, metrics) = snapshot("test").await;
    assert_eq!(metrics, json!({"battery_celsius": 28.0, "battery_percent": 86.0}));
    assert_eq!(directions(&bare), "unknown unknown unknown unknown unknown stable stable");
    assert!(
        thenar_machine::compare(
            &rig.machine.store.artifacts,
            &before,
            &snapshot("virtual").await.0
        )
        .unwrap_err()
        .message
        .contains("two devices")
    );
}

#[tokio::test]
async fn a_bundle_has_fixed_names_and_says_what_it_lacks() {
    let rig = with_app().await;
    rig.run("settings.navigate", json!({"path": "About phone"})).await.ok();
    assert_eq!(rig.run("device.bundle", json!({})).await.failure(), "APPROVAL_REQUIRED rejected");
    let files = unpacked(content(&rig, &rig.approved("device.bundle", json!({})).await));
    assert_eq!(
        files.keys().collect::<Vec<_>>(),
        ["hierarchy.xml", "logs.txt", "manifest.json", "performance.json", "screenshot.png"]
    );
    assert_eq!(image::load_from_memory(&files["screenshot.png"]).unwrap().height(), 2_400);
    let text =
        String::from_utf8([&files["hierarchy.xml"][..], &files["logs.txt"]].concat()).unwrap();
    assert!(
        text.contains("[phone]")
            && text.contains("[email]")
            && !text.contains("010-0199")
            && !text.contains("ana@")
    );

    let task = rig.approved("device.bundle", json!({"app": APP})).await;
    assert_eq!(
        unpacked(content(&rig, &task)).keys().collect::<Vec<_>>(),
        ["app.json", "logs.txt", "manifest.json", "performance.json"]
    );
    assert_eq!(task.output["missing"]["screenshot.png"], "com.acme.app is not in front");
}

/// The rule and the calls are those in `docs/apps.md`.
#[test]
fn with_one_rule_an_agent_tests_its_own_app_unattended() {
    let (program, page) =
        (Program::new(), std::fs::read_to_string(root().join("docs/apps.md")).unwrap());
    let block = |kind: &str| {
        page.split(&format!("```{kind}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
    };
    program.write("home/policy.toml", block("toml"));
    program.write("app-debug.apk", apk(APP, 1));
    program.write("home/other.apk", apk("com.other.app", 1));
    program.ok("apk add home/other.apk");
    let ran: Vec<Value> = block("sh")
        .lines()
        .map(|line| program.json(&line.replace("thenar ", "").replace('"', "'")))
        .collect();
    assert!(ran.iter().all(|task| task["error"].is_null()), "{ran:#?}");
    assert!(ran.iter().any(|task| task["crashes"][0]["app"] == APP));
    let bundle = ran.last().unwrap()["output"]["artifact"].as_str().unwrap();
    program.ok(&format!("artifact get {bundle} -o report.zip"));
    assert!(
        String::from_utf8_lossy(
            &unpacked(std::fs::read(program.folder.path().join("report.zip")).unwrap())["logs.txt"]
        )
        .contains("FATAL")
    );
    assert_eq!(
        program.json(&format!("artifact get {bundle} -o app-debug.apk"))["error"]["code"],
        "CONFLICT"
    );
    assert_eq!(program.json("approval list")["approvals"], json!([]));
    for other in [
        "app.install apk=other.apk",
        "app.uninstall app=Shop",
        "device.logs",
        "device.bundle app=Shop",
    ] {
        assert_eq!(program.run(&format!("run {other}")).exit, 3);
    }

    let mut client = Client::start(&program, "2025-11-25", false);
    let log =
        client.call("device_logs", json!({"app": APP}))["structuredContent"]["output"]["artifact"]
            .take();
    assert!(
        client.call("thenar_artifact", json!({"id": log}))["content"][1]["text"]
            .as_str()
            .unwrap()
            .contains("MainActivity.java:42")
    );
    assert_eq!(
        client.call("thenar_artifact", json!({"id": bundle}))["isError"],
        true,
        "it is another caller's"
    );
}

fn age(program: &Program, artifact: &Value) {
    let sql = "UPDATE artifacts SET record = json_set(record, '$.created_at', ?) WHERE id = ?";
    program
        .database()
        .execute(sql, [&thenar_core::days_ago(8), artifact.as_str().unwrap()])
        .unwrap();
}

#[test]
fn cleanup_deletes_what_was_approved_and_nothing_else() {
    let server = Server::start("");
    let (program, measure) = (&server.program, || {
        server.post("/v1/skills/device.performance/invoke", json!({})).json()["artifacts"][0].take()
    });
    let [old, late, changed, new] = [(); 4].map(|()| measure());
    let compared = server
        .post("/v1/performance/compare", json!({"before": old["id"], "after": new["id"]}))
        .json();
    assert_eq!(
        compared,
        program.json(&format!(
            "artifact compare {} {}",
            old["id"].as_str().unwrap(),
            new["id"].as_str().unwrap()
        ))
    );
    program.write("a.apk", apk(APP, 1));
    program.ok("apk add a.apk");
    [&old, &changed].iter().for_each(|artifact| age(program, &artifact["id"]));
    assert_eq!(program.run("storage cleanup").exit, 3);
    let preview = server.ask(&server.operator, "GET /v1/storage").json();
    assert_eq!(
        json!([preview["expired"][0]["id"], preview["expired"][1]["id"], preview["expired"][2]]),
        json!([old["id"], changed["id"], null])
    );

    age(program, &late["id"]);
    program.write(
        &format!("home/artifacts/{}.json", changed["id"].as_str().unwrap()),
        "something else",
    );
    let named = |artifact: &Value| json!({"id": artifact["id"], "sha256": artifact["sha256"]});
    let body = json!({"artifacts": [named(&old), named(&changed), named(&new), {"id": late["id"], "sha256": "0"}, {"id": "../apks/a.apk", "sha256": ""}]});
    assert_eq!(server.post("/v1/storage/cleanup", body.clone()).refusal(), "403 FORBIDDEN");
    let done = server.with(&server.operator, "POST /v1/storage/cleanup", "", body).json();
    assert_eq!(
        (&done["deleted"], done["kept"].as_object().unwrap().len()),
        (&json!([old["id"]]), 4)
    );
    assert_eq!(program.json("storage cleanup --yes")["deleted"], json!([late["id"]]));
    assert_eq!(program.home().join("artifacts").read_dir().unwrap().count(), 2);
    assert_eq!(
        (
            program.json("task list")["tasks"].as_array().unwrap().len(),
            program.json("apk list")["apks"][0]["app"].as_str()
        ),
        (4, Some(APP))
    );
    assert!(
        program.ok("audit export").contains("\"cleanup\"") && program.run("audit verify").exit == 0
    );
}

#[test]
fn over_mcp_only_the_person_can_agree_to_a_cleanup() {
    let program = Program::new();
    for revision in ["2025-11-25", "2026-07-28"] {
        let (mut client, mut mute) =
            (Client::start(&program, revision, true), Client::start(&program, revision, false));
        let id =
            client.call("device_performance", json!({}))["structuredContent"]["output"]["artifact"]
                .take();
        assert_eq!(
            client.call("thenar_artifact", json!({"id": id, "since": id}))["structuredContent"]["metrics"]
                [0]["direction"],
            "stable"
        );
        age(&program, &id);
        assert_eq!(client.call("thenar_storage", json!({}))["structuredContent"]["expired"], 1);
        let clean = |client: &mut Client| {
            client.call("thenar_storage", json!({"cleanup": true}))["structuredContent"].take()
        };
        assert_eq!(clean(&mut mute)["error"]["code"], "APPROVAL_REQUIRED");
        client.answer = json!({"action": "decline"});
        assert_eq!(clean(&mut client)["error"]["code"], "APPROVAL_DENIED");
        client.answer = json!({"action": "accept", "content": {"approve": true}});
        assert_eq!(clean(&mut client)["deleted"], json!([id]));
    }
}
