//! What goes wrong with phones in the field, one kind of fault at a time.

use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::StepStatus;
use thenar_engine::{Answer, Request};

use crate::rig::{Driver, Rig, Told, Way, each_transport, each_way, script, until};

#[tokio::test]
async fn a_screen_that_never_rests_is_read_by_ocr_with_stock_and_is_unsettled_with_resident() {
    each_way(async |rig| {
        rig.go("Settings", &[]).await;
        rig.fault("animation").await;
        if rig.way.driver != Driver::Stock {
            let task = rig.tap("Battery").await;
            return assert_eq!(
                (&task.ok()["settled"], task.text("title").as_str()),
                (&json!(false), "Battery")
            );
        }
        assert!(rig.view().await.contains("[ocr] Battery"));
        assert_eq!(rig.logged("run uiautomator").await.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn quirks_of_reading_change_nothing() {
    each_way(async |rig| {
        for fault in
            ["stack-trace", "null-root", "no-tty", "old-shell", "blank-web-view", "slow-settle"]
        {
            rig.go("Shop", &[]).await;
            rig.fault(fault).await;
            let task = rig.tap("Help").await;
            assert!(
                task.text("diff").contains("Returns are free") && task.output["settled"] == true,
                "{fault}: {task:#?}"
            );
            rig.control(&format!("fault {fault} off")).await;
            assert_eq!(
                rig.run("ui.observe", Value::Null).await.text("hash"),
                task.text("hash"),
                "{fault}"
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_tap_that_does_nothing_is_sent_once() {
    each_way(async |rig| {
        rig.go("Settings", &[]).await;
        rig.fault("dead-touch").await;
        assert_eq!(rig.tap("Battery").await.ok()["changed"], false);
        assert_eq!(rig.events().await, ["tap Battery"]);
    })
    .await;
}

#[tokio::test]
async fn a_stale_tree_is_not_believed() {
    each_transport(Driver::Resident, async |rig| {
        rig.go("Settings", &[]).await;
        rig.fault("stale-tree").await;
        assert_eq!(rig.tap("Battery").await.text("title"), "Battery");
    })
    .await;
}

#[tokio::test]
async fn the_resident_server_is_restarted_replaced_and_released() {
    each_transport(Driver::Resident, async |rig| {
        rig.go("Settings", &[]).await;
        rig.fault("resident-dies").await;
        assert!(rig.tap("Battery").await.notes.is_empty());
        assert_eq!(
            (rig.logged("run app_process").await.len(), rig.logged("push").await.len()),
            (1, 0)
        );
        rig.fault("resident-broken").await;
        rig.fault("resident-dies").await;
        let fallen = rig.tap("Battery Saver").await;
        assert!(
            fallen.text("title") == "Battery Saver"
                && fallen.notes[0].starts_with("Using the stock driver"),
            "{fallen:#?}"
        );
        rig.control("fault resident-broken off").await;
        rig.view().await;
        assert_eq!(rig.phone.shell("uiautomator dump").await.unwrap_err().message, "Killed");
        rig.machine.tasks.shut_down(Duration::ZERO).await;
        rig.phone.shell("uiautomator dump").await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn the_resident_server_is_opt_in_on_a_physical_phone_and_stops_when_idle() {
    for (config, used) in
        [("", false), ("[driver]\nresident_on = ['test']\nidle_seconds = 0", true)]
    {
        let rig = Rig::with(Way::default(), config).await;
        std::fs::copy(crate::rig::tools().join("u2.jar"), rig.machine.devices.jar_path()).unwrap();
        rig.fault("helper-broken").await;
        rig.fault("physical").await;
        rig.view().await;
        assert_eq!(!rig.logged("rpc").await.is_empty(), used);
        let findings =
            thenar_readiness::readiness(&rig.machine.engine, Some("test")).await.findings;
        assert_eq!(findings.iter().any(|finding| finding.detail.starts_with("resident")), used);
        until(async || rig.phone.shell("uiautomator dump").await.ok()).await;
    }
}

#[tokio::test]
async fn a_clash_and_a_refusal_of_input_are_named() {
    each_way(async |rig| {
        rig.fault("clash").await;
        assert_eq!(rig.tap("Settings").await.failure(), "DRIVER_CONFLICT rejected");
        rig.control("fault clash off").await;
        rig.fault("no-injection").await;
        let refused = rig.tap("Settings").await;
        assert_eq!(refused.failure(), "INPUT_REFUSED rejected");
        assert!(refused.error.unwrap().hint.unwrap().contains("USB debugging (Security Settings)"));
    })
    .await;
}

#[tokio::test]
async fn text_arrives_as_typed_or_is_refused_untouched() {
    each_way(async |rig| {
        rig.go("Notes", &["New note"]).await;
        let typed =
            async |text: &str| rig.run("ui.type", json!({"target": "id=body", "text": text})).await;
        for text in
            ["it's \"$(virtual reset)\"; `id` | a&b \\ 100%s %%s", "-d", &"long ".repeat(90), ""]
        {
            assert!(typed(text).await.verified, "{text}");
            assert_eq!(rig.control("get body").await, text.trim_end());
        }
        rig.control("log clear").await;
        let foreign = typed("שלום 你好 😀\nñ").await;
        if rig.way.driver != Driver::Stock {
            assert!(foreign.verified);
            assert_eq!(rig.control("get body").await, "שלום 你好 😀\nñ");
        } else {
            assert_eq!(
                (foreign.failure().as_str(), rig.events().await.len()),
                ("UNSUPPORTED_TEXT rejected", 0)
            );
        }
        assert_eq!(
            rig.run("ui.type", json!({"target": "id=title", "text": "x".repeat(81)}))
                .await
                .failure(),
            "NOT_VERIFIED failed"
        );
        rig.run("app.open", json!({"app": "a.b; virtual set body gone"})).await.failure();
        assert_ne!(rig.control("get body").await, "gone");
        assert!(rig.logged("run ").await.iter().all(|line| {
            !["monkey", "ime", "settings"].iter().any(|start| line.starts_with(start))
        }));
    })
    .await;
}

#[tokio::test]
async fn the_keyboard_is_closed_only_when_it_shows_and_covers_the_target() {
    each_way(async |rig| {
        rig.go("Notes", &["New note"]).await;
        assert_eq!(rig.run("ui.key", json!({"key": "hide_keyboard"})).await.ok()["changed"], false);
        rig.run("ui.type", json!({"target": "Title", "text": "Eggs"})).await.ok();
        rig.control("log clear").await;
        assert!(rig.tap("Done").await.text("diff").contains("Eggs"));
        assert_eq!(rig.events().await, ["key 4", "tap Done"]);
    })
    .await;
}

#[tokio::test]
async fn taps_land_after_rotation() {
    each_way(async |rig| {
        rig.go("Settings", &[]).await;
        rig.control("set rotation 1").await;
        assert_eq!(
            rig.run("settings.navigate", json!({"path": "Display > Screen timeout"}))
                .await
                .text("title"),
            "Screen timeout"
        );
    })
    .await;
}

#[tokio::test]
async fn a_screenshot_is_small_and_of_the_display_that_is_on() {
    each_transport(Driver::Stock, async |rig| {
        rig.fault("two-displays").await;
        let image = rig.picture(&rig.run("ui.screenshot", Value::Null).await);
        assert_eq!(
            (image.dimensions(), image.get_pixel(350, 900).0),
            ((706, 1568), [248, 249, 252])
        );
    })
    .await;
}

#[tokio::test]
async fn input_whose_reply_is_lost_is_unknown_and_never_sent_again() {
    each_way(async |rig| {
        rig.go("Settings", &["Display"]).await;
        rig.fault("drop-after-input").await;
        let steps = json!([["tap?", "Dark theme"], ["tap?", "Dark theme"]]);
        let task = rig.submit(rig.request(script("tap", "*", ""), json!({"steps": steps}))).await;
        assert!(task.failure().ends_with(" unknown"));
        assert_eq!(
            task.steps.iter().map(|step| step.status).collect::<Vec<_>>(),
            [StepStatus::Unknown]
        );
        assert_eq!(rig.events().await, ["tap Dark theme"]);
    })
    .await;
}

#[tokio::test]
async fn a_phone_that_never_answers_times_out() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    rig.fault("hang-after-input").await;
    assert_eq!(rig.tap("Battery").await.failure(), "DEVICE_TIMED_OUT unknown");
}

#[tokio::test]
async fn a_phone_is_asked_who_it_is_once_for_each_connection() {
    let rig = Rig::new().await;
    let asked = async || rig.control("log").await.matches("boot_id").count();
    rig.go("Settings", &["Display"]).await;
    rig.tap("Dark theme").await.ok();
    assert_eq!(asked().await, 0);
    rig.control("reconnect").await;
    until(async || {
        let _ = thenar_readiness::inspect(&rig.machine.services, &rig.device).await;
        (asked().await == 1).then_some(())
    })
    .await;
    rig.tap("Dark theme").await.ok();
    assert_eq!(asked().await, 1);
}

#[tokio::test]
async fn a_phone_that_reconnects_ends_the_task() {
    each_way(async |rig| {
        rig.go("Shop", &["Cart"]).await;
        let approval = rig.waiting(rig.named("ui.tap", json!({"target": "Pay now"}))).await;
        rig.control("reconnect").await;
        if let Some(adb) = &rig.adb {
            let serial = rig.device.trim_start_matches("lab/");
            adb.run(&["disconnect", serial]).await;
            adb.run(&["connect", serial]).await;
        }
        until(async || thenar_readiness::inspect(&rig.machine.services, &rig.device).await.ok())
            .await;
        rig.machine.tasks.decide(&approval.id, Answer::Approve, "test").await.unwrap();
        assert_eq!(rig.end(&approval.task).await.failure(), "DEVICE_DISCONNECTED rejected");
        assert_eq!(rig.control("get payments").await, "0");
        assert!(rig.view().await.contains("Pay now"));
    })
    .await;
}

#[tokio::test]
async fn a_locked_phone_is_named_and_acting_on_it_asks() {
    let rig = Rig::new().await;
    rig.fault("locked").await;
    for (skill, input) in
        [("settings.navigate", json!({"path": "Battery"})), ("app.open", json!({"app": "Shop"}))]
    {
        assert!(rig.run(skill, input).await.error.unwrap().hint.unwrap().contains("locked"));
    }
    assert_eq!(
        rig.run("ui.swipe", json!({"direction": "up"})).await.failure(),
        "APPROVAL_REQUIRED rejected"
    );
    assert!(
        rig.submit(Request {
            approvals: thenar_engine::Approvals::Yes,
            ..rig.named("ui.swipe", json!({"direction": "up"}))
        })
        .await
        .text("title")
            == "Shop"
    );
}

#[tokio::test]
async fn dots_that_were_there_before_verify_nothing() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Sign in"]).await;
    assert!(rig.approved("ui.type", json!({"target": "Password", "text": "first"})).await.verified);
    rig.fault("dead-touch").await;
    assert!(
        !rig.approved("ui.type", json!({"target": "Password", "text": "other"})).await.verified
    );
    // The focus is still in the password field, which must not get this.
    rig.control("log clear").await;
    assert_eq!(
        rig.run("ui.type", json!({"target": "Email", "text": "a"})).await.failure(),
        "SCREEN_CHANGED failed"
    );
    assert!(rig.logged("event text").await.is_empty());
}
