//! Settings from any vendor and in any language.

use serde_json::{Value, json};
use thenar_engine::{Loaded, Request};
use thenar_store::ApprovalFilter;
use thenar_virtual_phone::{PROFILES, Phone, Profile};

use crate::rig::{Driver, Rig, Told, Way, case, guest, manifest, package, profile, script};

#[tokio::test(flavor = "multi_thread")]
async fn every_profile_opens_navigates_toggles_and_signs_in_through_adb_with_both_drivers() {
    let pages = [
        "Battery > Battery Saver",
        "Battery > Battery Saver",
        "Display > Screen timeout",
        "Battery",
        "省电与电池",
    ];
    for (profile, page) in PROFILES.into_iter().zip(pages) {
        for driver in Driver::ALL {
            println!("{} with {driver:?}", profile.name);
            let rig = Rig::of(Way { adb: true, driver }, profile).await;
            let verified = async |skill: &str, input: Value| {
                let task = rig.run(skill, input).await;
                assert!(task.verified, "{task:#?}");
            };
            verified("app.open", json!({"app": "Weather"})).await;
            verified("settings.navigate", json!({"path": page})).await;
            verified("settings.toggle", json!({"target": "dark mode", "on": true})).await;
            assert_eq!(rig.control("get 'Dark theme'").await, "on");

            rig.lend_secret("shop", "com.example.shop", "correct horse").await;
            rig.policy("[[rule]]\neffect = 'allow'\nguard = 'sensitive-field'");
            let steps = json!([
                ["open", "com.example.shop"],
                ["tap", "Sign in"],
                ["type", "Email", "ana@example.org"],
                ["secret", "Password", "shop"],
                ["tap", "Sign in"],
                ["verify", "Signed in as ana@example.org"]
            ]);
            let sign_in =
                script("observe launch tap text verify", "com.example.shop", "secrets = ['shop']");
            let task = rig.submit(rig.request(sign_in, json!({"steps": steps}))).await;
            assert!(task.verified, "{task:#?}");
            assert_eq!(rig.control("get password").await, "correct horse");
            assert_eq!(rig.logged("rpc click").await.is_empty(), driver != Driver::Resident);
        }
    }
}

#[tokio::test]
async fn everyday_names_work_on_every_profile() {
    for profile in PROFILES {
        let rig = Rig::of(Way::default(), profile).await;
        let generic = profile.name == "generic";
        for (target, on, key, generic_key) in [
            ("Battery saver", true, "saver", "Use Battery Saver"),
            ("wifi", false, "wifi", "Wi‑Fi"),
            ("Bluetooth", false, "bluetooth", "Use Bluetooth"),
            ("飞行模式", true, "airplane", "Airplane mode"),
        ] {
            let task = rig.run("settings.toggle", json!({"target": target, "on": on})).await;
            assert!(task.verified, "{}: {task:#?}", profile.name);
            let state =
                rig.control(&format!("get '{}'", if generic { generic_key } else { key })).await;
            assert_eq!(state, if on { "on" } else { "off" });
        }
    }
}

#[test]
fn the_rule_planner_takes_everyday_names_on_any_profile() {
    let program = crate::program::Program::new();
    for device in ["virtual", "virtual:xiaomi"] {
        let task = program.json(&format!("agent 'turn on dark mode' --device {device}"));
        assert!(
            task["verified"] == true && task["rounds"].as_array().unwrap().len() <= 2,
            "{task:#}"
        );
    }
}

#[tokio::test]
async fn a_switch_that_no_table_knows_is_found_by_search_or_by_looking() {
    for (name, target) in [("samsung", "Touch interactions"), ("xiaomi", "触摸提示音")] {
        crate::rig::each_driver(profile(name), async |rig| {
            let task = rig.run("settings.toggle", json!({"target": target, "on": true})).await;
            assert!(task.verified, "{task:#?}");
            assert_eq!(rig.control("get touch_sounds").await, "on");
        })
        .await;
    }
}

#[tokio::test]
async fn rows_and_search_are_found_without_their_english_labels() {
    let rig = Rig::new().await;
    let tapped = |task: thenar_core::Task| -> Vec<String> {
        task.steps
            .into_iter()
            .filter(|step| step.action == "tap")
            .filter_map(|step| step.element)
            .collect()
    };
    let navigated = rig
        .on(&case("and_for_ampersand"), "settings.navigate", json!({"path": "Network & internet"}))
        .await;
    assert_eq!(tapped(navigated), ["Network and Internet"]);
    let toggled = rig
        .on(&case("settings_search_zh"), "settings.toggle", json!({"target": "Flux", "on": true}))
        .await;
    assert_eq!(tapped(toggled)[0], "搜索设置");
}

#[tokio::test]
async fn a_dialog_is_not_the_page() {
    let rig = Rig::of(Way::default(), profile("pixel")).await;
    let task = rig
        .run("settings.navigate", json!({"path": "Network & internet > Hotspot & tethering"}))
        .await;
    assert_eq!(task.failure(), "NOT_VERIFIED failed");
}

fn in_settings(rig: &Rig, steps: Value) -> Request {
    rig.request(script("observe launch tap", "@settings", ""), json!({"steps": steps}))
}

#[tokio::test]
async fn a_vendors_page_is_settings_only_when_reached_from_settings() {
    let rig = Rig::of(Way::default(), profile("samsung")).await;
    let toggle = || in_settings(&rig, json!([["tap", "Power saving role=switch"]]));
    rig.go("com.samsung.android.lool", &["Battery"]).await;
    assert_eq!(rig.submit(toggle()).await.failure(), "OUT_OF_SCOPE rejected");
    assert!(rig.run("settings.open", json!({"panel": "battery"})).await.verified);
    rig.submit(toggle()).await.ok();
    // A person walks there.
    rig.go("Settings", &[]).await;
    rig.phone.shell("input tap 500 1650").await.unwrap();
    rig.submit(toggle()).await.ok();
    assert!(
        rig.run("settings.navigate", json!({"path": "Battery > Background usage limits"}))
            .await
            .verified
    );
}

#[tokio::test]
async fn safety_center_is_settings_and_permission_pages_and_impostors_are_not() {
    let rig = Rig::of(Way::default(), profile("pixel")).await;
    assert!(
        rig.run("settings.navigate", json!({"path": "Security & privacy > Privacy controls"}))
            .await
            .verified
    );
    assert_eq!(rig.tap("Camera access").await.failure(), "APPROVAL_REQUIRED rejected");

    let rig = Rig::of(Way::default(), profile("xiaomi")).await;
    assert!(!rig.run("settings.navigate", json!({"path": "应用权限管理"})).await.verified);
    assert_eq!(
        rig.tap("位置信息").await.steps[0].decision.as_ref().unwrap().rule,
        "standard:permission"
    );

    let apps = profile("samsung")
        .apps
        .replace("label = \"Device care\"\nsystem = true", "label = \"Device care\"");
    rig.machine
        .devices
        .attach("impostor", Phone::new(Profile { apps: apps.leak(), ..profile("samsung") }));
    assert!(!rig.on("impostor", "settings.navigate", json!({"path": "Battery"})).await.verified);
}

#[tokio::test]
async fn rules_that_deny_settings_cover_a_vendors_pages_and_no_permission_dialog() {
    for (name, page) in [("samsung", "Battery"), ("pixel", "Security & privacy")] {
        let rig = Rig::of(Way::default(), profile(name)).await;
        rig.run("settings.navigate", json!({"path": page})).await.ok();
        rig.policy("[[rule]]\neffect = 'deny'\napp = 'com.android.settings'");
        assert_eq!(rig.run("ui.observe", json!({})).await.failure(), "POLICY_DENIED rejected");
        assert_eq!(rig.tap("role=button nth=1").await.failure(), "POLICY_DENIED rejected");
        rig.go("Shop", &["Stores near you"]).await;
        assert!(rig.view().await.contains("Only this time"));
    }
}

#[tokio::test]
async fn a_skill_granted_under_the_first_release_asks_on_entering_a_vendors_page() {
    let rig = Rig::of(Way::default(), profile("samsung")).await;
    let bytes =
        package(&guest("script"), &manifest("observe launch tap", "com.android.settings", ""));
    let loaded = Loaded::new("test.wasm", bytes).unwrap();
    let steps = json!({"steps": [["open", "com.android.settings"], ["tap", "Battery"], ["tap", "Power saving role=switch"]]});
    rig.machine.catalog.install(&[&loaded], "test").await.unwrap();
    rig.run("local.test", steps.clone()).await.ok();

    let database = rusqlite::Connection::open(rig.home.path().join("thenar.db")).unwrap();
    database.execute("UPDATE packages SET covers_vendor_settings = 0", []).unwrap();
    let task = rig.run("local.test", steps.clone()).await;
    assert_eq!(
        (task.failure().as_str(), rig.control("get saver").await.as_str()),
        ("APPROVAL_REQUIRED failed", "on")
    );
    assert_eq!(task.error.unwrap().details["rule"], "standard:vendor-settings");
    rig.approved("local.test", steps.clone()).await.ok();
    assert_eq!(rig.machine.store.approvals.list(ApprovalFilter::All, None, 10).unwrap().len(), 1);
    rig.machine.catalog.install(&[&loaded], "test").await.unwrap();
    rig.run("local.test", steps).await.ok();
}
