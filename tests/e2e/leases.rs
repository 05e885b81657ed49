//! One task at a time on a phone, and many phones at once.

use std::time::Duration;

use serde_json::json;
use thenar_core::{Status, StepStatus};
use thenar_engine::{Patience, Request};
use thenar_virtual_phone::Phone;

use crate::rig::{Rig, Told, Way, script, until};

#[tokio::test(flavor = "multi_thread")]
async fn tasks_take_a_phone_in_the_order_they_came() {
    let rig = Rig::new().await;
    rig.go("Notes", &["New note"]).await;
    rig.run("ui.type", json!({"target": "Note", "text": "first"})).await.ok();
    rig.control("log clear").await;
    let mut ids = Vec::new();
    for number in 0..30 {
        ids.push(
            rig.machine
                .tasks
                .start(
                    rig.named(
                        "ui.type",
                        json!({"target": "id=body", "text": format!("n{number}")}),
                    ),
                )
                .await
                .unwrap(),
        );
    }
    for id in ids {
        rig.end(&id).await.ok();
    }
    assert_eq!(
        rig.logged("event text").await,
        (0..30).map(|number| format!("n{number}")).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn the_lease_is_on_the_phone_and_not_on_its_serial() {
    let rig = Rig::with(Way::ADB, "").await;
    let adb = rig.adb.as_ref().unwrap();
    let (second_serial, other_phone) =
        (adb.connect(&rig.phone).await, adb.connect(&Phone::built_in()).await);
    rig.go("Shop", &["Cart"]).await;
    rig.waiting(rig.named("ui.tap", json!({"target": "Pay now"}))).await;
    let home = json!({"key": "home"});
    assert_eq!(
        rig.on(&format!("lab/{second_serial}"), "ui.key", home.clone()).await.failure(),
        "DEVICE_BUSY rejected"
    );
    rig.on(&format!("lab/{other_phone}"), "ui.key", home).await.ok();
}

#[tokio::test]
async fn cancelling_waits_for_the_action_in_flight_and_stops_the_next() {
    let rig = Rig::new().await;
    rig.go("Settings", &["Display"]).await;
    rig.control("latency phone").await;
    let skill = script("tap call", "*", "calls = ['local.test']");
    let id = rig
        .machine
        .tasks
        .start(rig.request(
            skill,
            json!({"steps": [["call?", "local.test", {"steps": vec![["tap?", "Dark theme"]; 3]}]]}),
        ))
        .await
        .unwrap();
    until(async || rig.events().await.pop()).await;
    let task = rig.machine.tasks.cancel_and_wait(&id).await.unwrap();
    assert_eq!(
        (task.status, task.steps.len(), task.steps[0].status),
        (Status::Cancelled, 1, StepStatus::Done)
    );
    assert_eq!(
        rig.machine.store.journal.task(&task.steps[0].task).unwrap().status,
        Status::Cancelled
    );
    assert_eq!(rig.events().await.len(), 1);
}

#[tokio::test]
async fn a_queue_has_a_length_a_patience_and_deadlines() {
    let rig = Rig::with(Way::default(), "busy_seconds = 0\n[server]\nqueue_length = 1").await;
    let wait = || rig.named("ui.wait", json!({"target": "Never", "timeout_ms": 60_000}));
    rig.machine.tasks.start(wait()).await.unwrap();
    assert_eq!(rig.submit(wait()).await.failure(), "DEVICE_BUSY rejected");
    let late = rig
        .submit(Request {
            patience: Patience::Unlimited,
            deadline: Some(Duration::from_millis(300)),
            ..wait()
        })
        .await;
    assert_eq!(late.status, Status::TimedOut);
    rig.machine.tasks.start(Request { patience: Patience::Unlimited, ..wait() }).await.unwrap();
    assert_eq!(rig.machine.tasks.start(wait()).await.unwrap_err().code, "QUEUE_FULL");
}
