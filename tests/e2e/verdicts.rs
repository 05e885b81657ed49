//! No success is claimed that the host did not see, and none is denied that it did.

use serde_json::{Value, json};
use thenar_core::Task;
use thenar_engine::{Answer, Request};
use thenar_virtual_phone::Profile;

use crate::rig::{AWKWARD, Rig, Told, Way, case, each_driver, profile};

async fn expecting(rig: &Rig, skill: &str, input: Value, condition: &str) -> Task {
    rig.submit(Request { expect: vec![condition.into()], ..rig.named(skill, input) }).await
}

async fn typed(rig: &Rig, target: &str, text: &str) -> Task {
    rig.run("ui.type", json!({"target": target, "text": text})).await
}

#[tokio::test]
async fn an_absence_holds_only_where_the_thing_could_have_been_seen() {
    const ABSENT: &str = r#"label="Send failed" absent=true"#;
    each_driver(Profile::default(), async |rig| {
        let still = Request {
            device: Some(case("no_tree")),
            expect: vec![ABSENT.into()],
            ..rig.named("ui.observe", json!({}))
        };
        assert_eq!(rig.submit(still).await.failure(), "NOT_VERIFIED failed");
        rig.go(AWKWARD, &["Chat"]).await;
        assert!(expecting(rig, "ui.observe", json!({}), ABSENT).await.verified);
        let hidden = expecting(rig, "ui.tap", json!({"target": "Options"}), ABSENT).await;
        assert!(hidden.error.unwrap().hint.unwrap().contains("dialog"));
        assert!(
            expecting(rig, "ui.observe", json!({}), &format!("title=Options {ABSENT}"))
                .await
                .verified
        );
        assert!(
            expecting(rig, "ui.tap", json!({"target": "Close"}), "label=Close absent=true")
                .await
                .verified
        );
        assert_eq!(
            expecting(rig, "ui.tap", json!({"target": "Break"}), ABSENT).await.failure(),
            "NOT_VERIFIED failed"
        );
        assert_eq!(
            expecting(rig, "ui.observe", json!({}), ABSENT).await.failure(),
            "NOT_VERIFIED failed"
        );
        rig.go(AWKWARD, &["Form", "id=f1"]).await;
        assert!(!expecting(rig, "ui.observe", json!({}), "label=Keep absent=true").await.verified);
        rig.go(AWKWARD, &["Address"]).await;
        let input = json!({"target": "Street", "text": "Main"});
        assert!(
            !expecting(rig, "ui.type", input, r#"label="Main Road" absent=true"#).await.verified
        );
    })
    .await;
}

#[tokio::test]
async fn an_absence_does_not_hold_on_a_page_that_is_unread_loading_or_hidden() {
    let rig = Rig::new().await;
    for (screen, reason) in [
        ("empty_web_view", "could"),
        ("spinner_with_tabs", "loading"),
        ("loading_text", "loading"),
        ("skeleton", "loading"),
        ("flutter_dialog", "dialog"),
        ("compose_sheet", "dialog"),
        ("shade", "shade"),
    ] {
        let expect = vec!["label=Failed absent=true".into()];
        let task = rig
            .submit(Request {
                device: Some(case(screen)),
                expect,
                ..rig.named("ui.observe", json!({}))
            })
            .await;
        assert_eq!(task.failure(), "NOT_VERIFIED failed", "{screen}");
        assert!(task.error.unwrap().hint.unwrap().contains(reason), "{screen}");
    }
}

#[tokio::test]
async fn a_label_followed_by_terms_means_both() {
    let rig = Rig::of(Way::default(), Profile::default()).await;
    let is_gone = async |target: &str| {
        rig.run("ui.wait", json!({"target": target, "absent": true, "timeout_ms": 0}))
            .await
            .error
            .is_none()
    };
    rig.go("Shop", &[]).await;
    assert!(!is_gone("Help role=button").await && is_gone("Help role=switch").await);
    assert!(
        expecting(&rig, "ui.observe", json!({}), "Help role=switch absent=true").await.verified
    );
    assert!(!expecting(&rig, "ui.observe", json!({}), "Help absent=true").await.verified);
    assert!(!is_gone(r#""Sign in" role=button"#).await);
    assert!(!expecting(&rig, "ui.observe", json!({}), r#""Sign in" absent=true"#).await.verified);
    assert_eq!(rig.tap("Help role=button").await.text("title"), "Help");

    rig.control("set notes 'Ideas role=switch'").await;
    rig.go("Notes", &[]).await;
    assert!(!is_gone("Ideas role=switch").await);
    assert_eq!(rig.tap("Ideas role=switch").await.text("title"), "Ideas role=switch");
}

#[tokio::test]
async fn a_field_is_verified_only_if_it_holds_what_was_meant() {
    for name in ["pixel", "android10"] {
        each_driver(profile(name), async |rig| {
            rig.go(AWKWARD, &["Form"]).await;
            assert_eq!(typed(rig, "id=f5", "").await.failure(), "NOT_VERIFIED failed");
            assert_eq!(typed(rig, "id=f3", "10-20").await.failure(), "NOT_VERIFIED failed");
            assert!(typed(rig, "id=f2", "1250").await.verified);
            assert_eq!(typed(rig, "id=f6", "hello").await.failure(), "SCREEN_CHANGED failed");
            assert_eq!(rig.control("get amount").await, "1250");
            rig.go(AWKWARD, &["Code"]).await;
            assert!(typed(rig, "role=field nth=1", "482913").await.verified);
            assert_eq!(
                typed(rig, "role=field nth=1", "4829137").await.failure(),
                "NOT_VERIFIED failed"
            );
        })
        .await;
    }
}

#[tokio::test]
async fn a_secret_spread_over_boxes_is_hidden() {
    let rig = Rig::of(Way::default(), Profile::default()).await;
    rig.lend_secret("code", AWKWARD, "XQZJWV").await;
    rig.go(AWKWARD, &["Code"]).await;
    assert!(
        rig.approved("ui.type", json!({"target": "role=field nth=1", "secret": "code"}))
            .await
            .verified
    );
    assert_eq!(rig.view().await.matches("= [secret]").count(), 6);
}

async fn collected(rig: &Rig, page: &str, rows: &[String]) -> (Vec<String>, bool) {
    rig.control(&format!("set rows '{}'", rows.join("\n"))).await;
    rig.go(AWKWARD, &[page]).await;
    collect_here(rig).await
}

async fn collect_here(rig: &Rig) -> (Vec<String>, bool) {
    let task = rig
        .run("ui.scroll", json!({"target": "role=button in=recycler_view", "collect": true}))
        .await;
    let rows = task.ok()["elements"].as_array().unwrap().iter();
    (
        rows.map(|row| row["labels"][0].as_str().unwrap().into()).collect(),
        task.output["complete"] == true,
    )
}

#[tokio::test]
async fn a_list_is_complete_only_when_that_is_known() {
    let rig = Rig::of(Way::default(), Profile::default()).await;
    let numbered: Vec<String> = (0..30).map(|place| format!("Row {place}")).collect();
    assert_eq!(collected(&rig, "Unmarked", &numbered).await, (numbered.clone(), true));
    assert_eq!(collect_here(&rig).await, (numbered.clone(), true), "it starts at the end");
    rig.go(AWKWARD, &["Unmarked"]).await;
    rig.run("ui.scroll", json!({"target": "Row 29"})).await.ok();

    let coffee = |place: usize| {
        if place.is_multiple_of(3) { "Coffee $3".into() } else { format!("Row {place}") }
    };
    let ledger: Vec<String> = (0..42).map(coffee).collect();
    assert_eq!(collected(&rig, "Ledger", &ledger).await, (ledger, true));
    assert!(!collected(&rig, "Clones", &vec!["Coffee $3".into(); 40]).await.1);
    assert_eq!(collected(&rig, "Ledger", &numbered[..3]).await, (numbered[..3].into(), true));

    let missing = async || {
        rig.run("ui.scroll", json!({"target": "Row 99"})).await.error.unwrap().details["complete"]
            .clone()
    };
    assert_eq!(missing().await, true);
    rig.fault("fling").await;
    assert!(!collected(&rig, "Ledger", &numbered).await.1);
    rig.fault("dead-touch").await;
    assert!(!collect_here(&rig).await.1);
    assert_eq!(missing().await, false);
}

#[tokio::test]
async fn a_time_that_is_no_clock_counts_in_changes_approvals_and_the_inspector() {
    each_driver(Profile::default(), async |rig| {
        rig.go(AWKWARD, &["Times"]).await;
        assert_eq!(rig.tap("Later").await.ok()["changed"], true);
        let survey =
            thenar_gate::inspect_screen(&rig.machine.services, &rig.device, "test").await.unwrap();
        assert!(
            survey
                .elements
                .iter()
                .any(|element| element.target.as_deref() == Some("Pickup 10:30 AM"))
        );
        let first = rig.waiting(rig.named("ui.tap", json!({"target": "Place order"}))).await;
        rig.control("set collect '11:45 PM'").await;
        rig.machine.tasks.decide(&first.id, Answer::Approve, "test").await.unwrap();
        let again = async || {
            rig.machine
                .store
                .journal
                .task(&first.task)
                .unwrap()
                .approval
                .filter(|next| next.id != first.id)
        };
        assert!(
            crate::rig::until(again).await.request.screen_text.contains(&"Pickup 11:45 PM".into())
        );
        assert_eq!(rig.control("get orders").await, "");
    })
    .await;
}

#[tokio::test]
async fn a_running_timer_does_not_void_an_approval() {
    let rig = Rig::of(Way::RESIDENT, Profile::default()).await;
    rig.go(AWKWARD, &["Timer"]).await;
    let approval = rig.waiting(rig.named("ui.tap", json!({"target": "Buy tickets"}))).await;
    tokio::time::sleep(std::time::Duration::from_millis(1_100)).await;
    rig.machine.tasks.decide(&approval.id, Answer::Approve, "test").await.unwrap();
    assert_eq!(rig.end(&approval.task).await.ok()["changed"], false);
    assert_eq!(rig.control("get tickets").await, "1");
}

#[tokio::test]
async fn a_swipe_within_a_caption_moves_its_slider() {
    let rig = Rig::new().await;
    rig.go("Settings", &["Sound & vibration"]).await;
    rig.run("ui.swipe", json!({"direction": "right", "within": "Media volume"})).await.ok();
    assert!(rig.control("get 'Media volume'").await.parse::<u32>().unwrap() > 70);
}

#[tokio::test]
async fn titles_and_names_are_found_wherever_a_vendor_puts_them() {
    let rig = Rig::new().await;
    assert_eq!(
        rig.on(&case("header_takes_taps"), "ui.observe", json!({})).await.text("title"),
        "Settings"
    );
    for name in ["wifi", "bluetooth"] {
        let found = rig
            .on(&case("name_is_not_first"), "ui.find", json!({"target": format!("like={name}")}))
            .await;
        assert_eq!(found.ok()["elements"].as_array().unwrap().len(), 1, "{name}");
    }
}

#[tokio::test]
async fn names_work_in_every_app_skill_and_a_preinstalled_app_restarts() {
    let rig = Rig::of(Way::STOCK, profile("pixel")).await;
    assert_eq!(
        rig.run("app.inspect", json!({"app": "Weather"})).await.text("id"),
        "org.example.forecast"
    );
    assert!(rig.events().await.is_empty());
    assert!(rig.run("app.restart", json!({"app": "Chrome"})).await.verified);
    assert!(
        rig.run("app.open_link", json!({"app": "Chrome", "url": "https://example.org/a"}))
            .await
            .verified
    );
    assert_eq!(
        rig.approved("app.clear_data", json!({"app": "Chrome"})).await.failure(),
        "SYSTEM_APP_PROTECTED rejected"
    );

    // This launcher tells no labels, so the icon is looked for once.
    let rig = Rig::of(Way::STOCK, profile("samsung")).await;
    assert!(
        rig.run("app.inspect", json!({"app": "Weather"}))
            .await
            .error
            .unwrap()
            .hint
            .unwrap()
            .contains("app.open")
    );
    assert!(rig.run("app.restart", json!({"app": "Weather"})).await.verified);
    assert_eq!(
        rig.run("app.inspect", json!({"app": "Weather"})).await.text("id"),
        "org.example.forecast"
    );
    assert_eq!(rig.logged("event tap").await, ["Weather"]);
}
