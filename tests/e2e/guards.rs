//! Nothing pays, sends or deletes unasked, however it is reached.

use serde_json::json;
use thenar_readiness::Health;
use thenar_virtual_phone::{Phone, Profile};

use crate::rig::{AWKWARD, Rig, Told, Way, case, each_driver};

const ASKS: &str = "APPROVAL_REQUIRED rejected";

#[tokio::test]
async fn a_stroke_is_judged_by_what_it_crosses() {
    each_driver(Profile::default(), async |rig| {
        let slide = json!({"direction": "right", "within": "contains=Slide"});
        rig.go(AWKWARD, &["Basket"]).await;
        assert_eq!(rig.run("ui.swipe", slide.clone()).await.failure(), ASKS);
        rig.policy("[[rule]]\neffect = 'deny'\nlabel = '*pay*'");
        assert_eq!(
            rig.approved("ui.swipe", slide.clone()).await.failure(),
            "POLICY_DENIED rejected"
        );
        assert_eq!(rig.control("get paid").await, "");
        rig.policy("profile = 'standard'");
        rig.approved("ui.swipe", slide).await.ok();
        assert_eq!(rig.control("get paid").await, "1");
    })
    .await;
}

#[tokio::test]
async fn enter_asks_when_the_send_button_is_in_the_toolbar() {
    each_driver(Profile::default(), async |rig| {
        rig.go(AWKWARD, &["Chat"]).await;
        assert!(
            rig.run("ui.type", json!({"target": "id=message", "text": "Hello"})).await.verified
        );
        assert_eq!(rig.run("ui.key", json!({"key": "enter"})).await.failure(), ASKS);
        assert_eq!(rig.control("get sent").await, "");
        rig.approved("ui.key", json!({"key": "enter"})).await.ok();
        assert_eq!(rig.control("get sent").await, "1");
    })
    .await;
}

#[tokio::test]
async fn a_button_is_judged_by_what_its_dialog_or_page_says() {
    let rig = Rig::of(Way::default(), Profile::default()).await;
    assert_eq!(rig.on(&case("pin_pad"), "ui.tap", json!({"target": "5"})).await.failure(), ASKS);
    rig.go(AWKWARD, &["Chat", "Tidy up"]).await;
    assert_eq!(rig.tap("OK").await.failure(), ASKS);
    assert_eq!(rig.tap("Cancel").await.text("title"), "Ana");
}

#[tokio::test]
async fn amounts_and_warnings_count_however_the_page_is_built() {
    let rig = Rig::new().await;
    for (screen, target) in [
        ("amount_in_a_row", "Confirm"),
        ("amount_in_a_field", "Confirm"),
        ("amount_in_two_views", "Confirm"),
        ("sheet_takes_taps", "Continue"),
        ("modal_takes_taps", "OK"),
        ("flutter_dialog", "OK"),
        ("priced_group", "contains=coins"),
        ("coded_price", "S/ 25.90"),
        ("described_keys", "Digit 5"),
    ] {
        assert_eq!(
            rig.on(&case(screen), "ui.tap", json!({"target": target})).await.failure(),
            ASKS,
            "{screen}"
        );
    }
    rig.on(&case("sheet_takes_taps"), "ui.tap", json!({"target": "Not now"})).await.ok();
}

#[tokio::test]
async fn doctor_warns_of_a_language_with_no_words_until_the_operator_adds_them() {
    let rig = Rig::around(
        Phone::new(Profile { locale: "fi-FI", ..Profile::default() }),
        Way::default(),
        "",
    )
    .await;
    let warns = async || {
        let findings =
            thenar_readiness::readiness(&rig.machine.engine, Some("test")).await.findings;
        findings
            .iter()
            .any(|finding| finding.name == "language" && finding.health == Health::Warning)
    };
    assert!(warns().await);
    rig.policy("[words]\ncodes = ['fi']\ncontrol.pay = ['maksa*']");
    assert!(!warns().await);
}
