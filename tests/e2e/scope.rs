//! Capabilities, app scope, rules, calls and verification, allowed and denied.

use serde_json::{Value, json};
use thenar_core::{Capability, Task};

use crate::rig::{Driver, Rig, Told, Way, each_way, profile, script};

const ALL: &str = "observe tap swipe text keys launch verify screenshot";

async fn run(rig: &Rig, capabilities: &str, apps: &str, steps: Value) -> Task {
    rig.submit(rig.request(script(capabilities, apps, ""), json!({"steps": steps}))).await
}

#[tokio::test]
async fn each_capability_works_only_when_declared() {
    let rig = Rig::new().await;
    let calls = json!([
        ["look"],
        ["tap", "Note"],
        ["swipe", "up", "Note", 100],
        ["type", "Title", "a"],
        ["key", "tab"],
        ["open", "Notes"],
        ["verify", "Save"],
        ["screenshot"]
    ]);
    for (capability, call) in ALL.split(' ').zip(calls.as_array().unwrap()) {
        rig.go("Notes", &["New note"]).await;
        let others: Vec<&str> = ALL.split(' ').filter(|other| *other != capability).collect();
        assert_eq!(
            run(&rig, &others.join(" "), "*", json!([call])).await.failure(),
            "CAPABILITY_DENIED rejected",
            "{capability}"
        );
        assert!(rig.events().await.is_empty());
        run(&rig, capability, "*", json!([call])).await.ok();
    }
}

/// A call of each function of the capability's interface.
fn calls_needing(capability: Capability) -> Value {
    let app = "com.example.notes";
    match capability {
        Capability::Observe => json!([
            ["look"],
            ["look_with"],
            ["find", "Save"],
            ["wait", "Save", 0],
            ["scroll_to", "Save"],
            ["collect", "Save"],
        ]),
        Capability::Tap => json!([["tap", "Save"], ["long_press", "Save"]]),
        Capability::Swipe => json!([
            ["swipe", "up", "Note", 100],
            ["scroll", "down"],
            ["scroll_to", "Save"],
            ["collect", "Save"],
        ]),
        Capability::Text => {
            json!([["type", "Title", "a"], ["append", "Title", "a"], ["secret", "Title", "pin"]])
        }
        Capability::Keys => json!([["key", "tab"]]),
        Capability::Launch => json!([["open", app], ["settings", "wifi"]]),
        Capability::Verify => json!([["verify", "Save"]]),
        Capability::Screenshot => json!([["screenshot"]]),
        Capability::Call => json!([["call", "ui.observe", {}]]),
        Capability::Inspect => json!([["list"], ["inspect", app]]),
        Capability::Install => json!([["install", "notes.apk"]]),
        Capability::Lifecycle => json!([["stop", app], ["clear", app], ["uninstall", app]]),
        Capability::Setup => json!([
            ["restart", app],
            ["link", app, "notes://new"],
            ["rotate", "landscape"],
            ["permit", app, "android.permission.CAMERA"],
        ]),
        Capability::Logs => json!([["logs", app]]),
        Capability::Metrics => json!([["measure"]]),
        Capability::Bundle => json!([["bundle", app]]),
        Capability::Vision => json!([["ocr"], ["locate", "the button"]]),
        Capability::Point => json!([["point", 500, 800]]),
        Capability::Recording => json!([["record"], ["end_recording"], ["recordings"]]),
        Capability::Gesture => json!([
            ["slide", "Save"],
            ["drag", "Title", "Save"],
            ["pinch"],
            ["double_tap", "Save"],
            ["stroke"],
        ]),
        Capability::Notifications => json!([["notifications"], ["notification", "1"]]),
        Capability::Clipboard => json!([["clipboard"]]),
        Capability::State => json!([["wake"], ["state", "dark_mode", "on"], ["copy", "a"]]),
        Capability::Media => json!([["media", "cat.png"]]),
        Capability::Info => json!([["info"]]),
    }
}

#[tokio::test]
async fn no_other_capability_stands_in_for_a_missing_one() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    for missing in Capability::ALL {
        let others = Capability::ALL.iter().filter(|other| *other != missing);
        let others: Vec<&str> = others.map(|other| other.as_str()).collect();
        for call in calls_needing(*missing).as_array().unwrap() {
            let task = run(&rig, &others.join(" "), "*", json!([call])).await;
            assert_eq!(task.failure(), "CAPABILITY_DENIED rejected", "{call}");
            let message = &task.error.unwrap().message;
            assert!(message.contains(missing.as_str()), "{call}: {message}");
            assert!(rig.events().await.is_empty(), "{call}");
        }
    }
}

#[tokio::test]
async fn outside_its_apps_a_skill_learns_nothing() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let steps = json!([
        ["look"],
        ["find?", "Cart"],
        ["tap?", "Pay now"],
        ["key?", "back"],
        ["screenshot?"],
        ["open?", "Shop"],
        ["open?", "Nothing"],
        ["wait?", "label=x absent=true"]
    ]);
    let task = run(&rig, ALL, "com.android.settings", steps).await;
    assert_eq!(
        task.ok().as_array().unwrap()[1..],
        json!([
            "OUT_OF_SCOPE",
            "OUT_OF_SCOPE",
            "OUT_OF_SCOPE",
            "OUT_OF_SCOPE",
            "OUT_OF_SCOPE",
            "OUT_OF_SCOPE",
            "WAIT_TIMED_OUT"
        ])
        .as_array()
        .unwrap()[..]
    );
    assert!(!json!([task.output, task.steps]).to_string().contains("example.shop"));
    assert!(rig.events().await.is_empty());
}

#[tokio::test]
async fn another_apps_window_is_cut_from_views_taps_and_pictures() {
    each_way(async |rig| {
        rig.go("Settings", &[]).await;
        rig.fault("overlay").await;
        let task = run(
            rig,
            ALL,
            "@settings",
            json!([
                ["look"],
                ["tap?", "contains=Bank"],
                ["tap?", "Search settings"],
                ["screenshot"]
            ]),
        )
        .await;
        assert!(!task.ok().to_string().contains("482913"));
        assert_eq!(task.output[1], "TARGET_NOT_FOUND");
        // Where windows are tracked, Android leaves out what is wholly covered.
        assert_eq!(
            task.output[2],
            if rig.way.driver != Driver::Stock { "TARGET_NOT_FOUND" } else { "TARGET_COVERED" }
        );
        let image = rig.picture(&task);
        assert!((200..320).all(|y| (0..700).all(|x| image.get_pixel(x, y).0 == [64, 64, 64])));
        assert!(rig.events().await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_system_dialog_over_its_app_is_visible_and_acting_in_it_asks() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Stores near you"]).await;
    assert!(
        run(&rig, ALL, "com.example.shop", json!([["look"]]))
            .await
            .ok()
            .to_string()
            .contains("While using the app")
    );
    assert_eq!(
        run(&rig, ALL, "com.example.shop", json!([["tap", "Only this time"]])).await.failure(),
        "APPROVAL_REQUIRED rejected"
    );
    assert_eq!(
        run(&rig, ALL, "com.example.notes", json!([["tap", "Only this time"]])).await.failure(),
        "OUT_OF_SCOPE rejected"
    );
    assert_eq!(rig.control("get location").await, "");
}

#[tokio::test]
async fn without_observe_actions_tell_nothing_of_the_screen() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    let task = run(&rig, "tap", "*", json!([["tap", "Display"], ["tap", "Dark"]])).await;
    assert!(!json!([task.output, task.error]).to_string().contains("theme"), "{task:#?}");
}

#[tokio::test]
async fn rules_deny_by_app_and_label_and_a_broken_policy_stops_everything() {
    let rig = Rig::new().await;
    rig.go("Shop", &[]).await;
    rig.policy("[[rule]]\nid = 'no-shop'\neffect = 'deny'\napp = 'com.example.s*'\n[[rule]]\neffect = 'deny'\nlabel = 'battery'");
    for (skill, input) in [
        ("ui.observe", json!({})),
        ("ui.tap", json!({"target": "Cart"})),
        ("ui.screenshot", json!({})),
        ("app.open", json!({"app": "Shop"})),
    ] {
        let task = rig.run(skill, input).await;
        assert_eq!(
            (task.failure().as_str(), &task.error.unwrap().details["rule"]),
            ("POLICY_DENIED rejected", &json!("no-shop"))
        );
    }
    assert!(rig.events().await.is_empty());
    assert_eq!(
        rig.run("settings.navigate", json!({"path": "Battery"})).await.failure(),
        "POLICY_DENIED failed"
    );
    rig.policy("profile = 'read-only'");
    assert_eq!(rig.tap("Display").await.failure(), "POLICY_DENIED rejected");
    assert!(rig.view().await.contains("Display"));
    rig.policy("\nprofile = readonly");
    assert!(
        rig.machine
            .tasks
            .start(rig.named("ui.observe", Value::Null))
            .await
            .unwrap_err()
            .message
            .contains("policy.toml, line 2")
    );
}

#[tokio::test]
async fn a_called_skill_is_a_child_task_on_the_same_lease() {
    let rig = Rig::new().await;
    let caller =
        script("observe launch tap call", "com.android.settings", "calls = ['settings.navigate']");
    let task = rig
        .submit(rig.request(
            caller,
            json!({"steps": [["call", "settings.navigate", {"path": "Display"}], ["tap", "Dark theme"]]}),
        ))
        .await;
    assert_eq!(task.ok()[0]["title"], "Display");
    assert_eq!(
        task.steps.iter().map(|step| step.skill.as_str()).collect::<Vec<_>>(),
        ["settings.navigate", "settings.navigate", "local.test"]
    );
    let child = rig.machine.store.journal.task(&task.steps[0].task).unwrap();
    assert_eq!(
        (child.parent, child.verified, child.steps.len(), task.verified),
        (Some(task.id), true, 2, false)
    );
}

#[tokio::test]
async fn a_condition_counts_if_the_host_saw_it_turn_or_the_manifest_has_it() {
    let rig = Rig::new().await;
    for (steps, verified) in [
        (json!([["open", "Notes"], ["verify", "Shopping list"]]), true),
        (json!([["open", "Notes"], ["verify", "Shopping list"]]), false),
        (json!([["tap", "New note"], ["verify?", "Eggs"], ["verify", "Save"]]), true),
        (json!([["key", "home"], ["open", "Notes"], ["verify", "app=com.example.notes"]]), false),
    ] {
        let task = run(&rig, ALL, "com.example.notes", steps).await;
        assert_eq!(
            (task.ok().as_array().unwrap().last().unwrap(), task.verified),
            (&json!(verified), verified),
            "{task:#?}"
        );
    }
    for (title, verified) in [("Notes", true), ("Notes\" absent=true label=\"x", false)] {
        let task = rig
            .submit(rig.request(
                script("observe", "*", "postconditions = ['title=\"{page}\"']"),
                json!({"page": title}),
            ))
            .await;
        assert_eq!((task.verified, task.error.is_none()), (verified, verified));
    }
}

#[tokio::test]
async fn budgets_hold_for_the_task_and_the_client_until_reset() {
    let rig = Rig::with(Way::default(), "[budget]\ntask_actions = 3\nclient_actions = 5").await;
    let keys = |count| json!(vec![["key?", "home"]; count]);
    assert_eq!(run(&rig, "keys", "*", keys(4)).await.failure(), "BUDGET_EXCEEDED failed");
    assert_eq!(run(&rig, "keys", "*", keys(3)).await.failure(), "BUDGET_EXCEEDED failed");
    assert_eq!(run(&rig, "keys", "*", keys(1)).await.failure(), "BUDGET_EXCEEDED rejected");
    assert_eq!(rig.events().await.len(), 5);
    rig.machine.store.budgets.reset(Some("test"), "operator").unwrap();
    run(&rig, "keys", "*", keys(3)).await.ok();
    let rig = Rig::with(Way::default(), "[budget]\nclient_seconds = 1").await;
    for _ in 0..2 {
        assert_eq!(
            rig.run("ui.wait", json!({"target": "Never"})).await.failure(),
            "BUDGET_EXCEEDED rejected"
        );
    }
}

#[tokio::test]
async fn an_icon_does_not_get_round_a_rule_against_launching() {
    // The Pixel's launcher lists its labels. On the Samsung, only the helper or a tap shows which
    // app an icon opens.
    for (way, phone, failure) in [
        (Way::STOCK, "pixel", "POLICY_DENIED rejected"),
        (Way::STOCK, "samsung", "POLICY_DENIED failed"),
        (Way::default(), "samsung", "POLICY_DENIED rejected"),
    ] {
        let rig = Rig::of(way, profile(phone)).await;
        rig.policy(
            "[[rule]]\neffect = 'deny'\ncapability = 'launch'\napp = 'org.example.forecast'",
        );
        assert_eq!(rig.run("app.open", json!({"app": "Weather"})).await.failure(), failure);
    }
}

#[tokio::test]
async fn a_swipe_that_stays_on_a_button_needs_the_capability_to_tap() {
    let rig = Rig::new().await;
    rig.go("Notes", &[]).await;
    let steps = json!([["swipe", "right", "New note", 60]]);
    assert_eq!(
        run(&rig, "swipe", "*", steps.clone()).await.failure(),
        "CAPABILITY_DENIED rejected"
    );
    run(&rig, "swipe tap", "*", steps).await.ok();
}

#[tokio::test]
async fn what_is_hidden_is_not_absent_and_the_status_bar_does_not_count() {
    each_way(async |rig| {
        let wait = async |target: &str| {
            rig.run("ui.wait", json!({"target": target, "timeout_ms": 0})).await
        };
        rig.go("Shop", &["Stores near you"]).await;
        assert_eq!(wait("label=Cart absent=true").await.failure(), "WAIT_TIMED_OUT rejected");
        assert_eq!(wait("86%").await.failure(), "WAIT_TIMED_OUT rejected");
        rig.fault("locked").await;
        assert_eq!(wait("label=Cart absent=true").await.failure(), "WAIT_TIMED_OUT rejected");
    })
    .await;
}
