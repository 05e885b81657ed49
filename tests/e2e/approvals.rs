//! What asks, and what an approval is good for.

use serde_json::json;
use thenar_core::{ApprovalStatus, Status};
use thenar_engine::{Answer, Approvals, Request};
use thenar_store::ApprovalFilter;

use crate::rig::{Rig, Told, Way, each_way, script, until};

fn pay(rig: &Rig) -> Request {
    rig.named("ui.tap", json!({"target": "Pay now"}))
}

#[tokio::test]
async fn an_approval_is_written_by_the_host_and_works_once() {
    each_way(async |rig| {
        rig.go("Shop", &["Cart"]).await;
        let steps = json!([["tap", "id=pay"], ["key", "back"], ["tap", "Cart"], ["tap", "id=pay"]]);
        let first = rig.waiting(rig.request(script("tap keys", "com.example.shop", ""), json!({"steps": steps}))).await;
        let summary = format!(
            "local.test (local, unsigned) wants to tap \"Pay now\" in com.example.shop on {}: it may pay or buy.",
            rig.device
        );
        assert_eq!(first.request.summary, summary);
        let amounts: Vec<_> = first.request.screen_text.iter().filter(|line| line.contains("$24")).collect();
        assert_eq!(amounts, ["Total: $24.00"]);
        assert!(rig.events().await.is_empty());
        rig.machine.tasks.decide(&first.id, Answer::Approve, "test").await.unwrap();
        let second = until(async || {
            rig.machine.store.journal.task(&first.task).unwrap().approval.filter(|next| next.id != first.id)
        })
        .await;
        assert_eq!(rig.machine.tasks.decide(&first.id, Answer::Approve, "test").await.unwrap_err().code, "CONFLICT");
        rig.machine.tasks.decide(&second.id, Answer::Deny, "test").await.unwrap();
        assert_eq!(rig.end(&first.task).await.failure(), "APPROVAL_DENIED failed");
        assert_eq!(rig.control("get payments").await, "1");
    })
    .await;
}

#[tokio::test]
async fn a_changed_amount_asks_again_and_a_changed_page_is_not_tapped() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let first = rig.waiting(pay(&rig)).await;
    rig.control("set total '$2400.00'").await;
    rig.machine.tasks.decide(&first.id, Answer::Approve, "test").await.unwrap();
    let second = until(async || {
        rig.machine
            .store
            .journal
            .task(&first.task)
            .unwrap()
            .approval
            .filter(|next| next.id != first.id)
    })
    .await;
    assert!(second.request.screen_text.contains(&"Total: $2400.00".into()));
    rig.phone.shell("input keyevent BACK").await.unwrap();
    rig.machine.tasks.decide(&second.id, Answer::Approve, "test").await.unwrap();
    assert_eq!(rig.end(&first.task).await.failure(), "TARGET_NOT_FOUND rejected");
    assert_eq!(rig.control("get payments").await, "0");
}

#[tokio::test]
async fn an_approval_expires_and_the_deadline_stands_still_meanwhile() {
    let rig = Rig::with(Way::default(), "approval_seconds = 4\n[budget]\ntask_seconds = 3").await;
    rig.go("Shop", &["Cart"]).await;
    let approval = rig.waiting(pay(&rig)).await;
    assert_eq!(rig.end(&approval.task).await.failure(), "APPROVAL_EXPIRED rejected");
    assert_eq!(
        rig.machine.tasks.decide(&approval.id, Answer::Approve, "test").await.unwrap_err().code,
        "APPROVAL_EXPIRED"
    );
}

#[tokio::test]
async fn while_a_task_waits_its_caller_may_look_and_nobody_may_act() {
    each_way(async |rig| {
        rig.go("Shop", &["Cart"]).await;
        let approval = rig.waiting(pay(rig)).await;
        assert!(rig.view().await.contains("Pay now"));
        assert_eq!(rig.waiting(pay(rig)).await.id, approval.id);
        let stranger = Request { caller: "other".into(), ..rig.named("ui.observe", json!({})) };
        for busy in [rig.tap("Navigate up").await, rig.submit(stranger).await] {
            assert_eq!(
                (busy.failure().as_str(), &busy.error.unwrap().details["task"]),
                ("DEVICE_BUSY rejected", &json!(approval.task))
            );
        }
        assert_eq!(
            rig.machine.tasks.cancel_and_wait(&approval.task).await.unwrap().status,
            Status::Cancelled
        );
        assert_eq!(
            rig.machine.store.approvals.get(&approval.id).unwrap().status,
            ApprovalStatus::Interrupted
        );
        assert!(rig.events().await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn every_way_of_pressing_is_judged_like_the_button() {
    let rig = Rig::new().await;
    let cases = [
        ("Shop", vec!["Cart"], "ui.tap", json!({"target": "id=pay", "long": true})),
        (
            "Shop",
            vec!["Cart"],
            "ui.swipe",
            json!({"direction": "left", "within": "Pay now", "percent": 1}),
        ),
        (
            "Shop",
            vec!["Cart"],
            "ui.swipe",
            json!({"direction": "right", "within": "Pay now", "percent": 90}),
        ),
        ("Shop", vec!["Cart"], "ui.key", json!({"key": "center"})),
        ("Shop", vec!["Cart", "Coupon"], "ui.key", json!({"key": "enter"})),
        ("Shop", vec!["Sign in"], "ui.type", json!({"target": "Password", "text": "hunter22"})),
    ];
    for (app, labels, skill, input) in cases {
        rig.go(app, &labels).await;
        assert_eq!(
            rig.run(skill, input.clone()).await.failure(),
            "APPROVAL_REQUIRED rejected",
            "{input}"
        );
        assert!(rig.events().await.is_empty());
    }
    rig.go("Notes", &[]).await;
    rig.run("ui.tap", json!({"target": "Shopping list", "long": true})).await.ok();
    assert_eq!(rig.tap("OK").await.steps[0].decision.as_ref().unwrap().rule, "standard:delete");
    rig.tap("Cancel").await.ok();
    rig.run("settings.navigate", json!({"path": "About phone > Device name"})).await.ok();
    rig.tap("OK").await.ok();
    assert!(
        rig.machine
            .tasks
            .start(rig.named("ui.tap", json!({"target": "Pay now", "yes": true})))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_stranger_that_has_read_one_app_asks_before_typing_into_another() {
    let rig = Rig::new().await;
    let typing = [
        json!(["open", "Notes"]),
        json!(["tap", "New note"]),
        json!(["call", "ui.type", {"target": "Title", "text": "x"}]),
    ];
    let skill = script("observe launch tap text call", "com.example.*", "calls = ['ui.type']");
    rig.submit(rig.request(skill.clone(), json!({"steps": typing}))).await.ok();
    let task =
        rig.submit(rig.request(
            skill,
            json!({"steps": ([&[json!(["open", "Shop"])], &typing[..]].concat())}),
        ))
        .await;
    assert!(
        task.error
            .unwrap()
            .message
            .ends_with("it types into com.example.notes after reading com.example.shop.")
    );
}

#[tokio::test]
async fn strict_asks_once_for_a_task_and_a_rule_can_lift_a_guard_or_ask_before_reading() {
    let rig = Rig::new().await;
    let asked = || rig.machine.store.approvals.list(ApprovalFilter::All, None, 100).unwrap().len();
    rig.policy("profile = 'strict'");
    assert_eq!(rig.tap("Settings").await.failure(), "APPROVAL_REQUIRED rejected");
    let task = rig
        .submit(Request {
            approvals: Approvals::Yes,
            ..rig.named("settings.navigate", json!({"path": "Battery > Battery Saver"}))
        })
        .await;
    assert_eq!((task.verified, asked()), (true, 1));
    rig.policy("[[rule]]\neffect = 'allow'\napp = 'com.example.shop'\nguard = 'pay'");
    rig.go("Shop", &["Cart", "Pay now"]).await;
    assert_eq!((rig.control("get payments").await.as_str(), asked()), ("1", 1));
    rig.policy("[[rule]]\neffect = 'ask'\napp = 'com.example.shop'\ncapability = 'observe'");
    assert_eq!(rig.run("ui.observe", json!({})).await.failure(), "APPROVAL_REQUIRED rejected");
    assert!(rig.approved("ui.observe", json!({})).await.text("view").contains("Thank you"));
}

#[tokio::test]
async fn a_task_that_only_looks_gives_way_to_the_approved_action() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let approval = rig.waiting(pay(&rig)).await;
    rig.control("log clear").await;
    let looker = rig
        .machine
        .tasks
        .start(rig.named("ui.wait", json!({"target": "Never", "timeout_ms": 240000})))
        .await
        .unwrap();
    crate::rig::until(async || rig.logged("dump").await.pop()).await;
    rig.machine.tasks.decide(&approval.id, Answer::Approve, "test").await.unwrap();
    assert_eq!(rig.end(&looker).await.failure(), "DEVICE_BUSY rejected");
    rig.end(&approval.task).await.ok();
}
