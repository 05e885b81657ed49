//! Installing, stopping and setting up apps.

use serde_json::{Value, json};
use thenar_engine::{Answer, Approvals, Loaded, Request};

use crate::apks::{APP, apk};
use crate::program::{Program, eventually};
use crate::rig::{Driver, Process, Rig, Told, each_transport, root, script, until};

const SHOP: &str = "com.example.shop";

fn app(id: &str) -> Value {
    json!({"app": id})
}

#[tokio::test(flavor = "multi_thread")]
async fn an_app_is_installed_used_stopped_cleared_and_removed() {
    each_transport(Driver::Stock, async |rig| {
        rig.put_apk("a.apk", apk(APP, 1));
        assert_eq!(rig.run("app.install", json!({"apk": "a.apk"})).await.failure(), "APPROVAL_REQUIRED rejected");
        assert!(rig.approved("app.install", json!({"apk": "a.apk"})).await.verified);
        rig.go(APP, &["Add one"]).await;
        let state = json!({
            "id": APP, "version_name": "1.0", "version_code": 1, "installer": null, "enabled": true, "system": false,
            "running": true, "foreground": true, "stopped": false,
        });
        assert_eq!(rig.run("app.inspect", app(APP)).await.ok(), &state);
        for skill in ["app.stop", "app.clear_data", "app.uninstall"] {
            assert_eq!(rig.run(skill, app(APP)).await.failure(), "APPROVAL_REQUIRED rejected");
        }
        assert_eq!(rig.events().await, [""; 0]);
        assert!(rig.approved("app.stop", app(APP)).await.verified);
        let state = rig.run("app.inspect", app(APP)).await.output;
        assert_eq!(json!([state["running"], state["foreground"], state["stopped"]]), json!([false, false, true]));
        assert!(rig.run("app.restart", app(APP)).await.text("diff").contains("Count: 1"));
        assert!(rig.approved("app.clear_data", app(APP)).await.verified);
        assert!(rig.run("app.restart", app(APP)).await.text("diff").contains("Count: 0"));
        let listed = rig.run("app.list", json!({"kind": "user", "filter": "COM.", "limit": 1})).await;
        assert_eq!(listed.ok(), &json!({"total": 3, "truncated": true, "apps": [{"id": APP, "system": false}]}));
        assert!(rig.approved("app.uninstall", app(APP)).await.verified);
        assert_eq!(rig.run("app.inspect", app(APP)).await.failure(), "APP_NOT_FOUND rejected");
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_shows_the_impact_and_is_bound_to_the_digest() {
    let (rig, input) = (Rig::new().await, json!({"apk": "a.apk"}));
    rig.put_apk("a.apk", apk(APP, 1));
    rig.approved("app.install", input.clone()).await.ok();
    let new = apk(APP, 2);
    rig.put_apk("a.apk", new.clone());
    let approval = rig.waiting(rig.named("app.install", input.clone())).await;
    let wanted = format!(
        "{APP} 2.0 (2) from \"a.apk\" ({} bytes, SHA-256 {}), which replaces 1.0 (1)",
        new.len(),
        thenar_core::sha256(&new)
    );
    assert!(approval.request.summary.contains(&wanted), "{}", approval.request.summary);
    rig.put_apk("a.apk", [new.clone(), vec![0]].concat());
    rig.machine.tasks.decide(&approval.id, Answer::Approve, "test").await.unwrap();
    assert_eq!(rig.end(&approval.task).await.failure(), "TAMPERED rejected");
    assert_eq!(rig.logged("event install").await.len(), 1);

    let approval = rig.waiting(rig.named("app.install", input)).await;
    rig.machine.tasks.decide(&approval.id, Answer::Approve, "test").await.unwrap();
    assert_eq!(rig.end(&approval.task).await.ok()["replaced"]["version_code"], 1);
}

#[tokio::test]
async fn system_apps_and_those_of_unknown_status_are_protected_from_any_approval() {
    let rig = Rig::new().await;
    rig.policy(
        "[[rule]]\neffect = 'allow'\nguard = ['stop', 'uninstall', 'clear-data', 'install']",
    );
    for id in ["com.android.settings", SHOP] {
        rig.put_apk("a.apk", apk(id, 99));
        for skill in ["app.stop", "app.clear_data", "app.uninstall", "app.restart"] {
            assert_eq!(
                rig.approved(skill, app(id)).await.failure(),
                "SYSTEM_APP_PROTECTED rejected"
            );
        }
        assert_eq!(
            rig.approved("app.install", json!({"apk": "a.apk"})).await.failure(),
            "SYSTEM_APP_PROTECTED rejected"
        );
        rig.fault("no-flags").await;
    }
    assert_eq!(rig.run("app.inspect", app(SHOP)).await.ok()["system"], Value::Null);
    assert_eq!(rig.events().await, [""; 0]);
}

#[tokio::test]
async fn androids_word_is_checked_and_nothing_is_sent_twice() {
    let (rig, input) = (Rig::new().await, json!({"apk": "a.apk"}));
    rig.put_apk("a.apk", apk(APP, 2));
    rig.fault("drop-after-input").await;
    assert_eq!(
        rig.approved("app.install", input.clone()).await.failure(),
        "DEVICE_DISCONNECTED unknown"
    );
    for (content, code, hint) in [
        (apk(APP, 1), "VERSION_DOWNGRADE", "Raise versionCode"),
        (apk(SHOP, 99), "UPDATE_INCOMPATIBLE", "Uninstall it first"),
    ] {
        rig.put_apk("a.apk", content);
        let error = rig.approved("app.install", input.clone()).await.error.unwrap();
        assert!(
            error.details["android_code"] == format!("INSTALL_FAILED_{code}")
                && error.hint.unwrap().starts_with(hint)
        );
    }
    assert_eq!(rig.logged("run cmd package install").await.len(), 3);

    let lie = async |skill: &str, input: Value| {
        let rig = Rig::new().await;
        rig.put_apk("a.apk", apk(APP, 1));
        rig.go(SHOP, &[]).await;
        rig.fault("false-success").await;
        assert_eq!(rig.approved(skill, input).await.failure(), "NOT_VERIFIED failed", "{skill}");
    };
    let grant = json!({"app": SHOP, "permission": "ACCESS_FINE_LOCATION", "granted": true});
    tokio::join!(
        lie("app.install", input),
        lie("app.stop", app(SHOP)),
        lie("app.clear_data", app(SHOP)),
        lie("app.uninstall", app(SHOP)),
        lie("app.permission", grant)
    );
}

#[tokio::test]
async fn a_strangers_skill_needs_the_capability_and_the_app() {
    let rig = Rig::new().await;
    rig.put_apk("a.apk", apk(APP, 1));
    let steps = |app: &str| json!({"steps": [["inspect?", app], ["stop?", app], ["restart?", app], ["logs?", app], ["bundle?", app], ["logs?"], ["install?", "a.apk"]]});
    let run = async |capabilities: &str, steps: Value| {
        rig.submit(Request {
            approvals: Approvals::Yes,
            ..rig.request(script(capabilities, SHOP, ""), steps)
        })
        .await
        .output
    };
    let all = "inspect lifecycle setup logs bundle install";
    assert_eq!(run("observe tap launch", steps(SHOP)).await, json!(vec!["CAPABILITY_DENIED"; 7]));
    for other in ["com.example.notes", "com.absent.app"] {
        assert_eq!(run(all, steps(other)).await, json!(vec!["OUT_OF_SCOPE"; 7]));
    }
    assert_eq!(rig.events().await, [""; 0]);
    let allowed = run(all, steps(SHOP)).await;
    assert!((0..5).all(|place| allowed[place].is_object()), "{allowed}");
    assert_eq!(allowed[2]["diff"], "", "it has no observe");
    assert_eq!(
        run(all, json!({"steps": [["list"]]})).await[0]["apps"],
        json!([{"id": SHOP, "label": "Shop", "system": false}])
    );

    rig.policy("[[rule]]\neffect = 'deny'\napp = 'com.example.shop'");
    assert_eq!(rig.run("app.list", json!({"filter": "shop"})).await.ok()["total"], 0);
    assert_eq!(rig.approved("app.inspect", app(SHOP)).await.failure(), "POLICY_DENIED rejected");
    rig.policy("profile = 'read-only'");
    assert_eq!(rig.approved("app.stop", app(SHOP)).await.failure(), "POLICY_DENIED rejected");
    rig.run("app.inspect", app(SHOP)).await.ok();
}

#[tokio::test]
async fn a_package_built_before_these_interfaces_still_runs() {
    let (rig, package) =
        (Rig::new().await, Loaded::read(&root().join("tests/fixtures/demo-1.0.0.wasm")).unwrap());
    assert_eq!(
        rig.submit(rig.request(package.skill(None).unwrap(), json!({}))).await.failure(),
        "OUT_OF_SCOPE rejected"
    );
}

#[tokio::test]
async fn a_link_goes_only_to_its_app_and_a_permission_asks() {
    let rig = Rig::new().await;
    let open =
        async |id: &str, url: &str| rig.run("app.open_link", json!({"app": id, "url": url})).await;
    let url = "https://shop.example.com/lamp?Exception=';reboot;$(id)&b=2";
    assert_eq!(open("com.example.notes", url).await.failure(), "LAUNCH_FAILED rejected");
    for wrong in ["intent://a#Intent;end", "FILE:///sdcard/a", "content://sms", "--es a", "lamp"] {
        assert_eq!(open(SHOP, wrong).await.failure(), "INVALID_ARGUMENT rejected");
    }
    let task = open(SHOP, url).await;
    assert_eq!(
        (task.text("title"), task.verified, rig.events().await),
        ("Desk lamp".into(), true, vec![format!("link {url}")])
    );

    let set = |permission: &str, granted: bool| json!({"app": "Shop", "permission": permission, "granted": granted});
    assert_eq!(
        rig.run("app.permission", set("access_fine_location", true)).await.failure(),
        "APPROVAL_REQUIRED rejected"
    );
    assert_eq!(
        rig.approved("app.permission", set("CAMERA", true)).await.failure(),
        "INVALID_ARGUMENT rejected"
    );
    assert_eq!(
        rig.approved("app.permission", set("INTERNET", false)).await.failure(),
        "ANDROID_REFUSED failed"
    );
    for granted in [true, false] {
        assert!(
            rig.approved("app.permission", set("ACCESS_FINE_LOCATION", granted)).await.verified
        );
        assert_eq!(
            rig.phone
                .shell("dumpsys package com.example.shop")
                .await
                .unwrap()
                .contains("LOCATION: granted=true"),
            granted
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn rotation_lasts_for_the_task_however_it_ends() {
    let rig = Rig::new().await;
    rig.phone.shell("settings put system accelerometer_rotation 1").await.unwrap();
    let settings = async || {
        rig.phone
            .shell("settings get system accelerometer_rotation; settings get system user_rotation")
            .await
            .unwrap()
    };
    let turning = |more: Value| {
        rig.request(
            script("observe setup", SHOP, ""),
            json!({"steps": [["rotate", "landscape"], more]}),
        )
    };
    assert_eq!(rig.submit(turning(json!(["look"]))).await.failure(), "OUT_OF_SCOPE rejected");
    rig.go(SHOP, &[]).await;
    assert_eq!(rig.submit(turning(json!(["find", "Cart"]))).await.ok()[1][0]["bounds"][2], 2_400);
    assert_eq!(settings().await, "1\n0");
    let id = rig.machine.tasks.start(turning(json!(["wait", "Never", 60_000]))).await.unwrap();
    until(async || (settings().await == "0\n1").then_some(())).await;
    rig.machine.tasks.cancel_and_wait(&id).await.unwrap();
    assert_eq!(settings().await, "1\n0");
}

#[test]
fn the_next_task_turns_back_what_a_dead_process_left_turned() {
    let program = Program::new();
    let steps = "steps = [{ call = 'app.rotate', input = { orientation = 'landscape' } }, { wait = 'Never', seconds = 60 }]";
    let skill = "[[skill]]\nname = 'local.a'\ndescription = 'a'\napps = ['*']\ncapabilities = ['observe', 'call', 'setup']\ncalls = ['app.rotate']";
    program.write(
        "skill.toml",
        format!("[package]\nname = 'local/a'\nversion = '1.0.0'\n{skill}\n{steps}"),
    );
    let running = Process(program.command("run . --json").spawn().unwrap());
    let is_turned = || {
        std::fs::read_to_string(program.home().join("virtual-phone.json"))
            .is_ok_and(|state| state.contains(r#""rotation":"1""#))
    };
    eventually(|| is_turned().then_some(()));
    drop(running);
    assert!(is_turned());
    program.ok("run ui.observe");
    assert!(!is_turned());
}
