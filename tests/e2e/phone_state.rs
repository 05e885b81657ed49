//! Waking, notifications, the clipboard, settings and media.

use serde_json::{Value, json};
use thenar_core::Task;
use thenar_engine::{Approvals, Request};
use thenar_virtual_phone::Profile;

use crate::rig::{Driver, Rig, Told, Way, each_driver, profile, script};

const SHOP: &str = "com.example.shop";

fn titles(task: &Task) -> Vec<&str> {
    task.ok()["notifications"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["title"].as_str().unwrap())
        .collect()
}

async fn run_script(rig: &Rig, capabilities: &str, apps: &str, steps: Value) -> Task {
    rig.submit(Request {
        approvals: Approvals::Yes,
        ..rig.request(script(capabilities, apps, ""), json!({"steps": steps}))
    })
    .await
}

fn add_picture(rig: &Rig) {
    std::fs::create_dir_all(rig.home.path().join("media")).unwrap();
    std::fs::write(rig.home.path().join("media/Ana's cat.png"), "picture").unwrap();
}

#[tokio::test]
async fn each_asks_by_default_and_only_its_own_guard_lifts_that() {
    let rig = Rig::new().await;
    add_picture(&rig);
    rig.fault("locked").await;
    for (skill, input, guard) in [
        ("device.wake", json!({}), "phone-state"),
        ("device.notifications", json!({}), "notifications"),
        ("device.clipboard", json!({}), "clipboard"),
        ("device.clipboard", json!({"text": "a"}), "phone-state"),
        ("device.set", json!({"dark_mode": true}), "phone-state"),
        ("device.add_media", json!({"file": "Ana's cat.png"}), "media"),
    ] {
        rig.policy("[[rule]]\neffect = 'allow'\nskill = 'device.*'\n[[rule]]\neffect = 'allow'\nguard = ['pay', 'security', 'logs', 'lock-screen']");
        assert_eq!(rig.run(skill, input.clone()).await.failure(), "APPROVAL_REQUIRED rejected");
        rig.policy(&format!("[[rule]]\neffect = 'allow'\nguard = '{guard}'"));
        rig.run(skill, input).await.ok();
    }
    rig.policy("profile = 'read-only'");
    assert_eq!(
        rig.approved("device.set", json!({"dark_mode": false})).await.failure(),
        "POLICY_DENIED rejected"
    );
    rig.approved("device.notifications", json!({})).await.ok();
}

#[tokio::test(start_paused = true)]
async fn waking_passes_only_a_lock_screen_with_no_credential() {
    each_driver(Profile::default(), async |rig| {
        rig.fault("screen-off").await;
        rig.fault("locked").await;
        assert!(rig.approved("device.wake", Value::Null).await.verified);
        assert!(rig.view().await.contains("Settings"));
        // Nobody is asked about what changes nothing, and it proves nothing for a stranger.
        assert!(rig.run("device.wake", Value::Null).await.verified);
        assert!(!run_script(rig, "state", "*", json!([["wake"]])).await.verified);
        rig.fault("pin").await;
        assert_eq!(rig.approved("device.wake", Value::Null).await.failure(), "LOCKED failed");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn notifications_are_cut_to_the_skills_apps_and_masked() {
    for phone in ["generic", "pixel", "android10"] {
        each_driver(profile(phone), async |rig| {
            rig.lend_secret("code", SHOP, "771204").await;
            rig.control("notify com.example.notes 'Ana (2)' 'Use 771204\nto sign in :)'").await;
            let all = rig.approved("device.notifications", json!({})).await;
            assert_eq!(titles(&all), ["Ana (2)", "Your order has shipped", "Rain later"]);
            let listed = &all.output["notifications"];
            assert_eq!(listed[0]["text"], "Use [secret]\nto sign in :)");

            let steps = json!([
                ["notifications"],
                ["notification?", listed[0]["id"]],
                ["notification", listed[1]["id"]]
            ]);
            let own = run_script(rig, "notifications tap observe", SHOP, steps).await;
            assert_eq!(
                (&own.ok()[0]["total"], &own.output[1], &own.output[2]["app"]),
                (&json!(1), &json!("NOT_FOUND"), &json!(SHOP))
            );
            assert!(own.verified && !own.output.to_string().contains("Rain"));

            for rule in [
                "effect = 'deny'",
                "effect = 'deny'\nguard = 'notifications'",
                "effect = 'ask'\ncapability = 'notifications'",
            ] {
                rig.policy(&format!("[[rule]]\napp = 'com.example.notes'\n{rule}"));
                assert_eq!(
                    titles(&rig.approved("device.notifications", json!({})).await),
                    ["Rain later"]
                );
            }
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_notification_is_not_opened_where_another_could_be_meant_or_taps_are_denied() {
    let rig = Rig::new().await;
    let id = rig.approved("device.notifications", json!({})).await.ok()["notifications"][0]["id"]
        .clone();
    let unanswered = rig.run("device.notifications", json!({"open": id})).await;
    assert!(
        unanswered.failure() == "APPROVAL_REQUIRED rejected"
            && !json!(unanswered).to_string().contains("shipped")
    );
    rig.policy("[[rule]]\neffect = 'deny'\ncapability = 'tap'");
    assert_eq!(
        rig.approved("device.notifications", json!({"open": id})).await.failure(),
        "POLICY_DENIED rejected"
    );
    rig.policy("profile = 'standard'");
    rig.control(
        "notify com.example.notes 'Your order has shipped' 'The desk lamp arrives on Friday.'",
    )
    .await;
    assert_eq!(
        rig.approved("device.notifications", json!({"open": id})).await.failure(),
        "TARGET_AMBIGUOUS rejected"
    );
    assert_eq!(rig.events().await, [""; 0]);
}

#[tokio::test]
async fn the_clipboard_needs_the_helper_and_counts_as_another_app() {
    let rig = Rig::new().await;
    assert!(rig.approved("device.clipboard", json!({"text": "茶 $(x)"})).await.verified);
    assert_eq!(rig.approved("device.clipboard", json!({})).await.text("text"), "茶 $(x)");
    rig.go("Shop", &["Delivery address"]).await;
    let pasted =
        run_script(&rig, "clipboard text", SHOP, json!([["clipboard"], ["type", "id=name", "a"]]))
            .await;
    assert_eq!(pasted.steps[1].decision.as_ref().unwrap().guards, ["cross-app"]);

    let stock = Rig::stock().await;
    assert_eq!(stock.run("device.clipboard", json!({})).await.failure(), "UNSUPPORTED rejected");
    let info = stock.run("device.info", Value::Null).await;
    assert_eq!((&info.ok()["driver"], &info.output["api_level"]), (&json!("stock"), &json!(34)));
    assert_eq!(info.output["cannot"]["clipboard"], "needs the helper as its driver");
    assert_eq!(rig.run("device.info", Value::Null).await.ok()["cannot"], json!({}));
}

async fn state(rig: &Rig) -> String {
    let reads = [
        "cmd uimode night",
        "settings get system font_scale",
        "settings get system user_rotation",
        "cmd connectivity airplane-mode",
        "cmd locale get-app-locales com.example.shop",
        "dumpsys location | grep mock",
    ];
    rig.phone.shell(&(reads.join("; ") + "; true")).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_setting_lasts_or_is_put_back() {
    let rig = Rig::new().await;
    rig.phone.shell("settings put system font_scale 1.15").await.unwrap();
    let before = state(&rig).await;
    let mut all = json!({"dark_mode": true, "font_scale": 1.3, "orientation": "landscape",
        "airplane_mode": true, "language": "de-DE", "app": "Shop", "location": "52.52,-13.405",
        "restore": true});
    let restored = rig.approved("device.set", all.clone()).await;
    assert!(restored.verified && restored.steps.len() == 6, "{restored:#?}");
    assert_eq!(state(&rig).await, before);

    let twice = json!([{"set_state": "dark_mode", "to": "on", "restore": true},
        {"set_state": "dark_mode", "to": "on"}]);
    let first = rig.waiting(rig.named("ui.steps", json!({"steps": twice}))).await;
    rig.machine.tasks.decide(&first.id, thenar_engine::Answer::Approve, "test").await.unwrap();
    let second = crate::rig::until(async || {
        rig.machine
            .tasks
            .task(&first.task)
            .await
            .unwrap()
            .approval
            .filter(|asked| asked.id != first.id)
    })
    .await;
    rig.machine.tasks.decide(&second.id, thenar_engine::Answer::Deny, "test").await.unwrap();
    rig.end(&first.task).await;
    assert_eq!(state(&rig).await, before);

    all["restore"] = false.into();
    assert!(rig.approved("device.set", all).await.verified);
    rig.view().await;
    let after = state(&rig).await;
    for part in ["mode: yes", "\n1.3\n1\nenabled", "[de-DE]", "52.520000,-13.405000"] {
        assert!(after.contains(part), "{after}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_task_could_not_put_back_the_next_one_does() {
    let rig = Rig::new().await;
    rig.go("Shop", &[]).await;
    rig.fault("drop-after-input").await;
    let task =
        run_script(&rig, "state tap", SHOP, json!([["state", "dark_mode", "on"], ["tap", "Cart"]]))
            .await;
    assert!(task.notes.iter().any(|note| note.contains("has not been put back")), "{task:#?}");
    assert_eq!(rig.control("get 'Dark theme'").await, "on");
    rig.view().await;
    assert_eq!(rig.control("get 'Dark theme'").await, "off");
}

#[tokio::test]
async fn a_setting_that_is_wrong_or_beyond_the_phone_is_refused_with_the_reason() {
    let rig = Rig::of(Way::default(), profile("android10")).await;
    for (input, failure, part) in [
        (json!({}), "INVALID_ARGUMENT", "something to set"),
        (json!({"font_scale": 9}), "INVALID_ARGUMENT", "from 0.5 to 3"),
        (json!({"language": "de"}), "INVALID_ARGUMENT", "needs the app"),
        (json!({"language": "de; reboot", "app": SHOP}), "INVALID_ARGUMENT", "such as de-DE"),
        (json!({"language": "de", "app": SHOP}), "UNSUPPORTED", "needs Android 13"),
        (json!({"location": "1,2"}), "UNSUPPORTED", "an emulator with Android 12"),
    ] {
        let task = rig.run("device.set", input).await;
        assert_eq!(task.failure(), format!("{failure} rejected"));
        assert!(task.error.unwrap().message.contains(part));
    }
    let other =
        run_script(&rig, "state", SHOP, json!([["state", "language", "de", "com.example.notes"]]))
            .await;
    assert_eq!(other.failure(), "OUT_OF_SCOPE rejected");
}

#[tokio::test]
async fn cutting_the_network_that_adb_uses_has_a_guard_of_its_own() {
    let rig = Rig::with(Way { adb: true, driver: Driver::Stock }, "").await;
    rig.policy("[[rule]]\neffect = 'allow'\nguard = 'phone-state'");
    let error = rig.run("device.set", json!({"airplane_mode": true})).await.error.unwrap();
    assert!(
        error.details["rule"] == "standard:disconnect"
            && error.message.contains("over the network"),
        "{error}"
    );
    assert!(rig.run("device.set", json!({"dark_mode": true})).await.verified);
}

#[tokio::test]
async fn only_a_file_in_the_operators_folders_is_added() {
    for phone in ["generic", "android10"] {
        let rig = Rig::of(Way::default(), profile(phone)).await;
        add_picture(&rig);
        std::os::unix::fs::symlink("../config.toml", rig.home.path().join("media/link.png"))
            .unwrap();
        for file in ["../config.toml", "link.png", "/etc/hostname", "", "none.png"] {
            assert_eq!(
                rig.approved("device.add_media", json!({"file": file})).await.failure(),
                "INVALID_ARGUMENT rejected"
            );
        }
        for restore in [true, false] {
            let added = rig
                .approved("device.add_media", json!({"file": "Ana's cat.png", "restore": restore}))
                .await;
            assert!(
                added.verified && added.text("path") == "/sdcard/Pictures/thenar/Ana_s_cat.png",
                "{added:#?}"
            );
            assert_eq!(
                rig.phone.shell(&format!("cat {}", added.text("path"))).await.is_ok(),
                !restore
            );
        }
    }
}
