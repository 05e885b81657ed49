//! Sliders, drags, pinches, double taps and strokes, and typing at the focus.

use serde_json::{Value, json};
use thenar_core::Task;
use thenar_virtual_phone::Profile;

use crate::mcp::{Client, text};
use crate::program::Program;
use crate::rig::{Driver, Rig, Told, Way, each_driver, profile};

const BRIGHTNESS: [&str; 2] = ["Display", "Brightness level"];

async fn set(rig: &Rig, percent: u32) -> Task {
    rig.run("ui.set", json!({"target": "Display brightness", "percent": percent})).await
}

#[test]
fn everyday_errands_end_verified_over_mcp() {
    let program = Program::new();
    let mut client = Client::start(&program, "2025-11-25", true);
    client.answer = json!({"action": "accept", "content": {"approve": true}});
    let mut verified = |tool: &str, input: Value| {
        let result = client.call(tool, input);
        assert!(text(&result).starts_with("succeeded, verified"), "{result:#}");
        result["structuredContent"]["output"].clone()
    };
    verified("settings_navigate", json!({"path": "Display > Brightness level"}));
    verified("ui_set", json!({"target": "Display brightness", "percent": 50}));
    verified("device_wake", json!({}));
    let newest = verified("device_notifications", json!({"limit": 1}));
    assert_eq!(newest["notifications"][0]["title"], "Your order has shipped");
    verified("app_open", json!({"app": "Notes"}));
    let below = r#"label="Shopping list" below="Ideas for the weekend""#;
    verified(
        "ui_drag",
        json!({"target": "Shopping list", "to": "Ideas for the weekend", "expect": below}),
    );
    let steps = json!([{"open": "Shop"}, {"tap": "Delivery address"},
        {"type": "茶", "into": "Name"}, {"type": "1 Long Road", "into": "Street"},
    {"type": "Kyoto", "into": "City", "submit": true}, {"expect": "茶, 1 Long Road, Kyoto"}]);
    assert_eq!(verified("ui_steps", json!({"steps": steps}))["title"], "Address saved");
}

#[tokio::test(start_paused = true)]
async fn a_slider_is_verified_only_where_the_phone_tells_its_value() {
    each_driver(Profile::default(), async |rig| {
        rig.go("Settings", &BRIGHTNESS).await;
        let is_told = rig.way.driver == Driver::Helper;
        for percent in [50, 0, 100, 13, 14] {
            let task = set(rig, percent).await;
            task.ok();
            let value: u32 = rig.control("get 'Display brightness'").await.parse().unwrap();
            assert_eq!(task.verified, is_told);
            assert!(
                value.abs_diff(percent) <= if is_told { 0 } else { 2 },
                "{value} for {percent}"
            );
        }
    })
    .await;
    let rig = Rig::new().await;
    rig.go("Settings", &BRIGHTNESS).await;
    assert!(set(&rig, 83).await.verified && rig.events().await.is_empty());
    rig.fault("dead-touch").await;
    let stuck = set(&rig, 20).await;
    assert_eq!(stuck.failure(), "NOT_VERIFIED failed");
    assert_eq!(stuck.error.unwrap().message, "the slider stands at 83%, not at 20%");
}

#[tokio::test(start_paused = true)]
async fn a_drag_is_verified_once_its_row_has_taken_the_others_place() {
    each_driver(Profile::default(), async |rig| {
        rig.control("set notes 'A1\nB2\nC3'").await;
        rig.go("Notes", &[]).await;
        for (target, to, order) in [("A1", "C3", "B2\nC3\nA1"), ("C3", "B2", "C3\nB2\nA1")] {
            assert!(rig.run("ui.drag", json!({"target": target, "to": to})).await.verified);
            assert_eq!(rig.control("get notes").await, order);
        }
        rig.go("Settings", &[]).await;
        let fixed = rig.run("ui.drag", json!({"target": "Apps", "to": "Battery"})).await;
        assert!(fixed.ok()["changed"] == false && !fixed.verified);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn pinches_and_double_taps_work_or_say_what_they_need() {
    each_driver(Profile::default(), async |rig| {
        rig.go("Shop", &["Store map"]).await;
        let twice = json!({"target": "Floor plan", "count": 2, "expect": "Zoom: 200%"});
        assert!(rig.run("ui.tap", twice).await.verified);
        let pinch = rig
            .run("ui.pinch", json!({"target": "Floor plan", "scale": 0.5, "expect": "Zoom: 100%"}))
            .await;
        if rig.way.driver == Driver::Helper {
            assert!(pinch.verified, "{pinch:#?}");
        } else {
            assert_eq!(pinch.failure(), "UNSUPPORTED rejected");
            assert!(pinch.error.unwrap().message.contains("needs the helper"));
        }
    })
    .await;
    let old = Rig::of(Way::STOCK, profile("android10")).await;
    old.go("Shop", &["Store map"]).await;
    assert_eq!(
        old.run("ui.tap", json!({"target": "Floor plan", "count": 2})).await.failure(),
        "UNSUPPORTED rejected"
    );
    assert_eq!(old.events().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_swipe_between_points_is_no_way_to_press_or_to_reach_the_system() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    let swipe = async |from: [i32; 2], to: [i32; 2], ms: u32| {
        rig.run("ui.swipe", json!({"from": from, "to": to, "duration_ms": ms})).await
    };
    for (from, to, ms) in [
        ([500, 900], [510, 905], 100),
        ([500, 900], [500, 800], 5_000),
        ([500, 5], [500, 900], 300),
        ([500, 900], [i32::MIN, 900], 300),
    ] {
        assert_eq!(swipe(from, to, ms).await.failure(), "INVALID_ARGUMENT rejected");
    }
    assert_eq!(rig.events().await, [""; 0]);
    assert_eq!(swipe([500, 1_800], [520, 700], 900).await.ok()["changed"], true);
}

#[tokio::test(start_paused = true)]
async fn gestures_are_judged_by_what_they_touch_and_by_the_older_rules() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let pay = rig.run("ui.find", json!({"target": "Pay now"})).await.ok()["elements"][0].clone();
    let y = pay["bounds"][1].as_i64().unwrap() + 20;
    let gestures = [
        ("ui.tap", json!({"target": "Pay now", "count": 2}), "tap"),
        ("ui.drag", json!({"target": "Desk lamp", "to": "Pay now"}), "swipe"),
        ("ui.pinch", json!({"target": "Pay now", "scale": 2}), "swipe"),
        ("ui.swipe", json!({"from": [200, y], "to": [900, y]}), "swipe"),
        ("ui.swipe", json!({"from": [200, y], "to": [200, y - 50]}), "point"),
    ];
    for (skill, input, older) in gestures {
        rig.policy("profile = 'standard'");
        let asked = rig.run(skill, input.clone()).await;
        assert_eq!(asked.failure(), "APPROVAL_REQUIRED rejected");
        assert_eq!(asked.error.unwrap().details["rule"], "standard:pay");
        for capability in [older, "tap"] {
            rig.policy(&format!("[[rule]]\neffect = 'deny'\ncapability = '{capability}'"));
            assert_eq!(rig.run(skill, input.clone()).await.failure(), "POLICY_DENIED rejected");
        }
    }
    rig.policy("[[rule]]\neffect = 'deny'\ncapability = 'text'");
    for (skill, input) in [
        ("ui.type", json!({"target": "Coupon", "text": "A", "append": true})),
        ("ui.key", json!({"key": "action"})),
    ] {
        assert_eq!(rig.run(skill, input).await.failure(), "POLICY_DENIED rejected");
    }
    assert_eq!(rig.events().await, [""; 0]);
    rig.go("Settings", &BRIGHTNESS).await;
    rig.policy("[[rule]]\neffect = 'ask'\ncapability = 'swipe'");
    assert_eq!(set(&rig, 10).await.failure(), "APPROVAL_REQUIRED rejected");
}

#[tokio::test(start_paused = true)]
async fn typing_goes_to_the_focus_and_can_keep_what_is_there() {
    for phone in ["generic", "pixel"] {
        each_driver(profile(phone), async |rig| {
            rig.go("Shop", &["Delivery address"]).await;
            let nowhere = rig.run("ui.type", json!({"text": "Ana"})).await;
            assert_eq!(nowhere.error.unwrap().message, "no field has the focus");
            rig.tap("id=street").await.ok();
            for text in ["Long", " Road"] {
                assert!(
                    rig.run(
                        "ui.type",
                        json!({"text": text,
    "append": true})
                    )
                    .await
                    .verified
                );
            }
            assert_eq!(rig.control("get street").await, "Long Road");
            // A driver that cannot read or type this must not write it back.
            rig.control("set street '😀 Straße'").await;
            assert!(rig.run("ui.type", json!({"text": " 5", "append": true})).await.verified);
            assert_eq!(rig.control("get street").await, "😀 Straße 5");
            let submitted = json!({"target": "id=city", "text": "Ulm", "submit": true,
    "expect": ["title=\"Address saved\""]});
            assert!(rig.run("ui.type", submitted).await.verified);

            rig.control("set password hunter22").await;
            rig.go("Shop", &["Sign in"]).await;
            let appended = rig
                .approved(
                    "ui.type",
                    json!({"target": "id=password", "text": "x",
    "append": true}),
                )
                .await;
            assert_eq!(appended.failure(), "POLICY_DENIED rejected");
        })
        .await;
    }
}
