//! The built-in skills, with each driver and each transport.

use serde_json::{Value, json};
use thenar_engine::{Evidence, Request};

use crate::rig::{Driver, Rig, Told, each_transport, each_way};

#[tokio::test]
async fn navigate_arrives_from_whatever_was_left_open() {
    each_way(async |rig| {
        rig.go("Settings", &["Display", "Brightness level"]).await;
        for (path, title) in [
            ("network & internet > Internet", "Internet"),
            ("Settings > About phone", "About phone"),
            ("Connected devices > Bluetooth", "Bluetooth"),
        ] {
            let task = rig.run("settings.navigate", json!({"path": path})).await;
            assert_eq!((task.text("title").as_str(), task.verified), (title, true));
        }
        assert_eq!(rig.logged("rpc click").await.is_empty(), rig.way.driver != Driver::Resident);
    })
    .await;
}

#[tokio::test]
async fn navigate_fails_where_no_page_opens() {
    let rig = Rig::new().await;
    let navigate = async |path: &str| rig.run("settings.navigate", json!({"path": path})).await;
    assert_eq!(navigate("Tips & support").await.failure(), "NOT_VERIFIED failed");
    assert_eq!(navigate("Display > Dark theme").await.failure(), "NOT_VERIFIED failed");
    assert_eq!(rig.control("get 'Dark theme'").await, "");
    assert_eq!(navigate("Display >").await.failure(), "INVALID_ARGUMENT rejected");
    let misspelt = navigate("Abuot phone").await;
    assert_eq!(misspelt.error.unwrap().hint.unwrap(), "Did you mean About phone?");
    assert!(misspelt.steps.len() < 10);
    rig.fault("dead-touch").await;
    assert_eq!(navigate("Battery").await.failure(), "NOT_VERIFIED failed");
}

#[tokio::test]
async fn an_action_takes_one_dump_and_typing_up_to_three_and_none_a_screenshot() {
    each_transport(Driver::Stock, async |rig| {
        let steps = json!([
            ["open", "Notes"],
            ["tap", "New note"],
            ["type", "Title", "Eggs"],
            ["type", "Note", "Six"],
            ["tap", "Save"],
            ["verify", "Eggs"]
        ]);
        let script = crate::rig::script("observe launch tap text verify", "com.example.notes", "");
        for request in [
            rig.named("settings.navigate", json!({"path": "System > Date & time"})),
            rig.request(script, json!({"steps": steps})),
        ] {
            rig.control("log clear").await;
            let task = rig.submit(request).await;
            assert!(task.verified && task.steps.len() >= 4, "{task:#?}");
            let typed = task.steps.iter().filter(|step| step.action == "type").count();
            assert!(rig.logged("dump").await.len() <= task.steps.len() + 2 * typed + 2);
            assert!(rig.logged("screenshot").await.is_empty());
        }
    })
    .await;
}

#[tokio::test]
async fn toggle_sets_a_switch_once() {
    each_way(async |rig| {
        for (input, changed, state) in [
            (json!({"target": "Dark theme", "on": true}), true, "on"),
            (json!({"target": "Dark theme", "on": true}), false, "on"),
            (json!({"target": "dark theme", "on": false, "path": "Display"}), true, "off"),
        ] {
            let task = rig.run("settings.toggle", input).await;
            assert_eq!((&task.ok()["changed"], task.verified), (&json!(changed), true));
            assert_eq!(rig.control("get 'Dark theme'").await, state);
        }
        assert!(rig.run("settings.toggle", json!({"target": "Wi-Fi", "on": false})).await.verified);
        let page = rig
            .run(
                "settings.toggle",
                json!({"target": "Brightness level", "on": true, "path": "Display"}),
            )
            .await;
        assert!(page.error.unwrap().hint.unwrap().contains("\"Dark theme\""));
    })
    .await;
}

#[tokio::test]
async fn apps_and_panels_open_by_id_or_name() {
    let rig = Rig::new().await;
    for (name, app) in [
        ("com.example.shop", "com.example.shop"),
        ("notes", "com.example.notes"),
        ("设置", "com.android.settings"),
    ] {
        let task = rig.run("app.open", json!({"app": name})).await;
        assert_eq!((task.text("app").as_str(), task.verified), (app, true));
    }
    let by_label = rig.run("app.open", json!({"app": "Weather"})).await;
    assert_eq!((by_label.text("app").as_str(), by_label.verified), ("org.example.forecast", true));
    assert_eq!(rig.events().await.last().unwrap(), "launch org.example.forecast");
    let missing = rig.run("app.open", json!({"app": "com.example.shopp"})).await;
    assert_eq!(missing.failure(), "APP_NOT_FOUND rejected");
    assert!(missing.error.unwrap().hint.unwrap().starts_with("Did you mean com.example.shop"));
    let misspelt = rig.run("app.open", json!({"app": "Setings"})).await.error.unwrap();
    assert_eq!(misspelt.details["choices"], json!(["com.android.settings"]));
    assert_eq!(rig.run("settings.open", json!({"panel": "Wi-Fi"})).await.text("title"), "Internet");
    assert_eq!(
        rig.run("settings.open", json!({"panel": "airplane"})).await.failure(),
        "LAUNCH_FAILED failed"
    );
    assert_eq!(
        rig.run("settings.open", json!({"panel": "android.intent.action.CALL"})).await.failure(),
        "INVALID_ARGUMENT rejected"
    );
}

#[tokio::test]
async fn observing_gives_refs_hashes_and_diffs() {
    let rig = Rig::new().await;
    rig.go("Settings", &["Display"]).await;
    let seen = rig.run("ui.observe", Value::Null).await;
    let view = seen.text("view");
    let switch =
        view.lines().find_map(|line| line.strip_suffix(" [switch off] Dark theme")).unwrap();
    let diff = format!("- {switch} [switch off] Dark theme\n+ {switch} [switch on] Dark theme");
    assert_eq!(rig.tap(switch).await.text("diff"), diff);
    assert_eq!(rig.run("ui.observe", json!({"since": seen.text("hash")})).await.text("view"), diff);
    assert!(
        rig.run("ui.observe", json!({"bounds": true}))
            .await
            .text("view")
            .contains("Navigate up [0,126][148,274]")
    );
    let found = rig.run("ui.find", json!({"target": "Dark"})).await;
    assert_eq!(
        (&found.ok()["found"], &found.output["partial"][0]["ref"]),
        (&json!(false), &json!(switch))
    );
    let ambiguous = rig.tap("role=switch").await;
    assert_eq!(ambiguous.failure(), "TARGET_AMBIGUOUS rejected");
    assert_eq!(ambiguous.error.unwrap().details["candidates"].as_array().unwrap().len(), 3);
    rig.tap("Navigate up").await.ok();
    assert_eq!(rig.tap(switch).await.failure(), "TARGET_NOT_FOUND rejected");
}

#[tokio::test]
async fn scrolling_finds_and_collects_each_row_once() {
    each_way(async |rig| {
        rig.go("Settings", &[]).await;
        let all = rig.run("ui.scroll", json!({"target": "role=button", "collect": true})).await;
        let names: Vec<&str> = all.ok()["elements"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["labels"][0].as_str().unwrap())
            .collect();
        assert_eq!(
            (names.len(), names[0], names[17], &all.output["complete"]),
            (18, "Search settings", "Tips & support", &json!(true))
        );
        assert!(
            rig.run("ui.scroll", json!({"target": "Apps", "direction": "up"}))
                .await
                .text("diff")
                .contains("Apps | Recent")
        );
        assert_eq!(
            rig.run("ui.scroll", json!({"target": "About phone", "max_scrolls": 0}))
                .await
                .failure(),
            "TARGET_NOT_FOUND rejected"
        );
    })
    .await;
}

#[tokio::test]
async fn waiting_ends_when_the_screen_changes_or_time_is_up() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let later = async {
        crate::rig::until(async || (rig.logged("dump").await.len() > 1).then_some(())).await;
        rig.control("set total '$9.00'").await
    };
    tokio::join!(rig.run("ui.wait", json!({"target": "Total: $24.00", "absent": true})), later)
        .0
        .ok();
    assert_eq!(
        rig.run("ui.wait", json!({"target": "Total: $24.00", "timeout_ms": 0})).await.failure(),
        "WAIT_TIMED_OUT rejected"
    );
}

#[tokio::test]
async fn the_callers_expectation_decides_and_evidence_is_kept() {
    let rig = Rig::new().await;
    for (expected, holds) in [("Brightness level", true), ("Battery Saver", false)] {
        rig.go("Settings", &[]).await;
        let task = rig
            .submit(Request {
                expect: vec![expected.into()],
                evidence: Evidence::PictureOfEachStep,
                ..rig.named("ui.tap", json!({"target": "Display"}))
            })
            .await;
        assert_eq!(
            (task.verified, task.error.is_none(), task.checks[0].passed),
            (holds, holds, holds)
        );
        assert_eq!(task.steps[0].evidence.as_ref(), Some(&task.artifacts[0].id));
        assert_eq!(json!(rig.machine.store.journal.task(&task.id).unwrap()), json!(task));
    }
    assert!(!rig.tap("Dark theme").await.verified);
}
