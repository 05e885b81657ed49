//! Where Android does otherwise than a driver would like.

use std::time::Duration;

use serde_json::{Value, json};
use thenar_readiness::Health;
use thenar_virtual_phone::{PROFILES, Profile};

use crate::rig::{AWKWARD, Driver, Rig, Told, Way, each_driver, profile, script};

#[tokio::test]
async fn a_tap_never_lands_on_the_keyboard_of_any_make() {
    for profile in PROFILES {
        each_driver(profile, async |rig| {
            rig.go(AWKWARD, &["Form", "id=f1"]).await;
            rig.tap("Keep").await.ok();
            assert_eq!(rig.events().await, ["key 4", "tap Keep"]);
        })
        .await;
    }
}

#[tokio::test]
async fn keyboards_and_the_taskbar_are_not_taken_for_apps() {
    for name in ["pixel", "android10", "samsung", "xiaomi"] {
        each_driver(profile(name), async |rig| {
            assert!(rig.tap("Notes").await.text("diff").contains("Shopping list"));
            rig.go("Notes", &["New note", "Title"]).await;
            let view = rig.view().await;
            assert!(view.ends_with("[keyboard shown]") && !view.contains(" q\n"), "{view}");
            let scoped = script("screenshot", "com.example.notes", "");
            let picture = rig.picture(
                &rig.submit(rig.request(scoped, json!({"steps": [["screenshot"]]}))).await,
            );
            assert_eq!(
                [700, 1_500].map(|y| picture.get_pixel(350, y).0),
                [[248, 249, 252], [64, 64, 64]]
            );
        })
        .await;
    }
}

#[tokio::test]
async fn a_ticking_page_is_read_from_its_pixels_in_the_phones_language() {
    for (name, page, row, title) in [
        ("pixel", "About phone", "Legal information", "Legal information"),
        ("xiaomi", "我的设备", "全部参数", "全部参数"),
    ] {
        let rig = Rig::of(Way::STOCK, profile(name)).await;
        assert!(rig.run("settings.navigate", json!({"path": page})).await.verified);
        rig.control("log clear").await;
        let view = rig.view().await;
        assert!(view.contains(&format!("[ocr] {row}")) && view.contains("never rests"), "{view}");
        assert_eq!(rig.logged("run uiautomator").await.len(), 1);
        assert_eq!(rig.tap(row).await.text("title"), title);
    }
}

#[tokio::test]
async fn the_example_reads_a_ticking_about_page() {
    let rig = Rig::of(Way::STOCK, profile("pixel")).await;
    rig.run("settings.navigate", json!({"path": "About phone"})).await.ok();
    let found = rig.run("ui.find", json!({"target": "Model"})).await;
    assert_eq!(found.ok()["elements"][0]["labels"], json!(["Model", "Virtual Pixel"]));
}

#[tokio::test]
async fn a_ticking_page_is_guarded_and_without_ocr_is_refused() {
    let rig = Rig::of(Way::STOCK, Profile::default()).await;
    rig.go(AWKWARD, &["Timer"]).await;
    assert_eq!(rig.tap("Buy tickets").await.failure(), "APPROVAL_REQUIRED rejected");
    let rig = Rig::with(Way::STOCK, "[ocr]\nenabled = false").await;
    rig.go("Settings", &[]).await;
    rig.fault("animation").await;
    assert_eq!(rig.run("ui.observe", Value::Null).await.failure(), "SCREEN_UNREADABLE rejected");
    assert_eq!(rig.logged("run uiautomator").await.len(), 1);
    rig.run("ui.key", json!({"key": "back"})).await;
    assert_eq!(rig.events().await, ["key 4"]);
}

async fn type_secret(rig: &Rig, value: &str) -> thenar_core::Task {
    rig.lend_secret("shop", "com.example.shop", value).await;
    rig.go("Shop", &["Sign in"]).await;
    rig.approved("ui.type", json!({"target": "Password", "secret": "shop"})).await
}

#[tokio::test]
async fn no_secret_or_password_reaches_logcat() {
    each_driver(profile("samsung"), async |rig| {
        assert!(type_secret(rig, "Tr0ub'4dor $x").await.verified);
        assert_eq!(rig.control("get password").await, "Tr0ub'4dor $x");
        assert!(
            rig.approved("ui.type", json!({"target": "Password", "text": "hunter22"}))
                .await
                .verified
        );
        rig.run("ui.type", json!({"target": "Email", "text": "ordinary"})).await.ok();
        let log = rig.phone.shell("logcat -d").await.unwrap();
        assert!(!log.contains("Tr0ub") && !log.contains("hunter22"), "{log}");
        // The helper logs no text at all.
        assert_eq!(log.contains("ordinary"), rig.way.driver != Driver::Helper);
        if rig.way.driver != Driver::Helper {
            assert_eq!(type_secret(rig, "pässwort").await.failure(), "UNSUPPORTED_TEXT rejected");
        }
    })
    .await;
}

#[tokio::test]
async fn a_secret_is_refused_where_every_path_logs_it() {
    let rig = Rig::of(Way::STOCK, Profile { api_level: 26, ..Profile::default() }).await;
    assert_eq!(type_secret(&rig, "hunter22").await.failure(), "UNSUPPORTED_TEXT rejected");
    let rig = Rig::of(Way::STOCK, Profile::default()).await;
    rig.fault("old-shell").await;
    assert_eq!(type_secret(&rig, "hunter22").await.failure(), "UNSUPPORTED_TEXT rejected");
    let rig = Rig::of(Way::STOCK, profile("android10")).await;
    rig.fault("old-shell").await;
    assert!(type_secret(&rig, "hunter22").await.verified);
}

#[tokio::test]
async fn apps_are_listed_and_installed_beside_secure_folder() {
    let rig = Rig::of(Way::default(), profile("samsung")).await;
    assert_eq!(rig.run("app.list", json!({"filter": "shop"})).await.ok()["total"], 1);
    rig.put_apk("a.apk", crate::apks::apk(crate::apks::APP, 1));
    assert!(rig.approved("app.install", json!({"apk": "a.apk"})).await.verified);
}

#[tokio::test]
async fn a_placeholder_is_no_value_gets_no_deletes_and_sets_off_its_guard() {
    let rig = Rig::of(Way::STOCK, profile("android10")).await;
    rig.go(AWKWARD, &["Form"]).await;
    let view = rig.view().await;
    assert!(view.contains("[field value-or-hint] #f2 = Amount"), "{view}");
    let typed = async |id: &str, text: &str| {
        rig.run("ui.type", json!({"target": format!("id={id}"), "text": text})).await
    };
    assert_eq!(typed("f4", "4111").await.failure(), "APPROVAL_REQUIRED rejected");
    assert!(typed("f2", "12").await.verified);
    assert!(rig.logged("event key").await.is_empty());
    assert!(rig.view().await.contains("[field focused] Amount = $12"));
    assert!(typed("f1", "Ana").await.verified);
    assert_eq!(rig.control("get name").await, "Ana");
    assert!(typed("f1", "").await.verified && typed("f3", "").await.verified);
    assert_eq!(
        (rig.control("get name").await.as_str(), rig.control("get range").await.as_str()),
        ("", "")
    );

    rig.go("Notes", &["New note", "Note"]).await;
    rig.fault("dead-touch").await;
    assert!(!typed("body", "Note").await.verified);
}

#[tokio::test]
async fn a_tap_beneath_a_list_of_suggestions_picks_none() {
    each_driver(Profile::default(), async |rig| {
        rig.go(AWKWARD, &["Address"]).await;
        assert!(rig.run("ui.type", json!({"target": "Street", "text": "Main"})).await.verified);
        assert_eq!(rig.view().await.contains("Main Square"), rig.way.driver != Driver::Stock);
        rig.tap("Look up").await.ok();
        assert_eq!(
            (rig.control("get street").await.as_str(), rig.control("get lookups").await.as_str()),
            ("Main", "1")
        );
    })
    .await;
}

#[tokio::test]
async fn input_and_pictures_follow_the_display_with_the_focus() {
    each_driver(Profile::default(), async |rig| {
        for fault in ["casting", "other-display"] {
            rig.fault(fault).await;
            assert!(
                rig.run("settings.navigate", json!({"path": "System > Date & time"}))
                    .await
                    .verified,
                "{fault}"
            );
            assert!(!rig.view().await.contains("Calendar"));
            assert_eq!(
                rig.tap("Use 24-hour format").await.steps[0].aim.as_ref().unwrap().display,
                [1_080, 2_400]
            );
            let picture = rig.picture(&rig.run("ui.screenshot", Value::Null).await);
            assert_eq!(picture.get_pixel(350, 900).0, [248, 249, 252]);
            rig.control(&format!("fault {fault} off")).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_dump_of_another_app_is_not_acted_on() {
    each_driver(Profile::default(), async |rig| {
        rig.go("Shop", &[]).await;
        rig.fault("wrong-dump").await;
        assert_eq!(rig.tap("Calendar").await.failure(), "TARGET_NOT_FOUND rejected");
        assert_eq!(rig.tap("Help").await.steps[0].app.as_deref(), Some("com.example.shop"));
        assert_eq!(rig.events().await, ["tap Help"]);
    })
    .await;
}

#[tokio::test]
async fn a_passwords_last_letter_is_neither_a_failure_nor_shown() {
    each_driver(Profile::default(), async |rig| {
        rig.go("Shop", &["Sign in"]).await;
        let task = rig.approved("ui.type", json!({"target": "Password", "text": "hunter2Z"})).await;
        assert!(task.verified && !task.output.to_string().contains('Z'), "{task:#?}");
    })
    .await;
}

#[tokio::test]
async fn tv_apps_and_debug_builds_open_on_their_own_page() {
    let rig = Rig::of(Way::default(), Profile::default()).await;
    for (app, title) in [("films", "Films"), ("org.example.debug", "Debug build")] {
        assert_eq!(rig.run("app.open", json!({"app": app})).await.text("title"), title);
    }
    assert_eq!(rig.events().await, ["launch org.example.films", "launch org.example.debug"]);
}

#[tokio::test]
async fn a_locked_rotation_outlasts_a_dump_and_talkback_is_warned_of() {
    let rig = Rig::of(Way::STOCK, Profile::default()).await;
    rig.go(AWKWARD, &["Video"]).await;
    rig.view().await;
    assert_eq!(rig.phone.shell("settings get system user_rotation").await.unwrap(), "0");
    let warns = async || {
        let findings =
            thenar_readiness::readiness(&rig.machine.engine, Some("test")).await.findings;
        findings
            .iter()
            .any(|finding| finding.name == "accessibility" && finding.health == Health::Warning)
    };
    assert!(!warns().await);
    rig.phone
        .shell("settings put secure enabled_accessibility_services a.talkback/.Service")
        .await
        .unwrap();
    assert!(warns().await);
}

#[tokio::test]
async fn the_resident_servers_false_is_believed_and_a_stopped_one_is_ended() {
    let rig = Rig::of(Way::RESIDENT, Profile::default()).await;
    rig.go("Settings", &[]).await;
    rig.fault("false-input").await;
    assert_eq!(rig.tap("Battery").await.failure(), "INPUT_REFUSED unknown");
    rig.control("fault false-input off").await;
    // Another process finds the server that the first has left idle.
    let other = crate::rig::open_machine(rig.home.path());
    other.devices.attach("test", rig.phone.clone());
    assert_eq!(
        other
            .tasks
            .run(rig.named("ui.tap", json!({"target": "Battery"})))
            .await
            .unwrap()
            .text("title"),
        "Battery"
    );
    other.tasks.shut_down(Duration::ZERO).await;
}
