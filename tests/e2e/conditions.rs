//! Patterns, numbers, counts and positions, in targets and in conditions.

use serde_json::json;

use crate::rig::{Rig, Told};

async fn holds(rig: &Rig, condition: &str) -> bool {
    let task = rig.run("ui.wait", json!({"target": condition, "timeout_ms": 0})).await;
    assert!(task.error.as_ref().is_none_or(|error| error.is("WAIT_TIMED_OUT")), "{task:#?}");
    task.error.is_none()
}

#[tokio::test]
async fn patterns_numbers_counts_and_positions_are_checked() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    for (condition, is_true) in [
        (r#"matches="^Total: \$\d{2}\.00$""#, true),
        (r"matches=\d{3}", false),
        ("matches=(?i)PAY role=button", true),
        ("id=total number=24", true),
        ("id=total number>=24.5", false),
        ("id=total number>20 number<25", true),
        ("id=total number!=24", false),
        ("role=field count=1", true),
        ("role=field count>1", false),
        ("role=switch count=0", true),
        ("Pay now count<=1", true),
        (r#"id=total below="Desk lamp" above="Pay now""#, true),
        (r#"id=total above="Desk lamp""#, false),
        (r#"text=Cart right_of="Navigate up""#, true),
        (r#"text=Cart left_of="Navigate up""#, false),
        ("id=total below=Nothing", false),
    ] {
        assert_eq!(holds(&rig, condition).await, is_true, "{condition}");
    }
    for wrong in [
        "matches=(",
        "matches=(a{999}){999}",
        "id=total number=many",
        "count=1",
        "id=a count=1 absent=true",
    ] {
        assert_eq!(
            rig.run("ui.wait", json!({"target": wrong})).await.failure(),
            "INVALID_ARGUMENT rejected"
        );
    }
}

#[tokio::test]
async fn an_action_takes_the_closest_element_on_that_side() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    assert_eq!(rig.tap("role=button below=Apps").await.text("title"), "Notifications");
}

#[tokio::test]
async fn no_pattern_or_number_tells_of_what_is_masked() {
    let rig = Rig::with(Default::default(), "redact = true").await;
    rig.lend_secret("code", "com.example.shop", "771204").await;
    rig.control("set total 771204").await;
    rig.go("Shop", &["Cart"]).await;
    for probe in ["matches=771", r"id=total matches=\d", "id=total number>0"] {
        assert!(!holds(&rig, probe).await, "{probe}");
    }
    rig.control("set total ana@example.org").await;
    assert!(holds(&rig, "matches=Total").await && !holds(&rig, "matches=ana@").await);
}
