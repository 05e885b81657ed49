//! A person takes a phone from the agents, uses it, and gives it back.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::{Key, Status};
use thenar_engine::{Answer, Patience, Request};
use thenar_gate::Gesture;

use crate::http::Server;
use crate::mcp::{Client, text};
use crate::program::{Program, eventually};
use crate::rig::{Process, Rig, Told, Way, each_way, script, until};

pub async fn take(rig: &Rig) {
    thenar_machine::take_over(&rig.machine.services, Some(&rig.device), "person").await.unwrap();
}

pub async fn release(rig: &Rig) {
    assert!(
        thenar_machine::release(&rig.machine.services, Some(&rig.device), "person")
            .await
            .unwrap()
            .released
    );
}

/// A frame has none while the input lock is held, as it is for an instant by a child that another
/// test has just forked.
async fn reference(rig: &Rig) -> String {
    let frame = async || rig.machine.live_view.frame(&rig.machine.services, &rig.device).await;
    until(async || frame().await.unwrap().reference).await
}

/// The error's code and outcome, or "sent".
async fn send(rig: &Rig, frame: &str, gesture: Gesture) -> String {
    let thenar_machine::Machine { services, live_view, .. } = &*rig.machine;
    let sent =
        thenar_gate::send_gesture(services, live_view, &rig.device, frame, gesture, "person").await;
    sent.map_or_else(|error| format!("{} {:?}", error.code, error.outcome), |()| "sent".into())
}

pub async fn press(rig: &Rig, label: &str) {
    let survey =
        thenar_gate::inspect_screen(&rig.machine.services, &rig.device, "person").await.unwrap();
    let [left, top, right, bottom] =
        survey.elements.iter().find(|element| element.name == label).unwrap().bounds;
    assert_eq!(
        send(rig, &reference(rig).await, Gesture::Tap([(left + right) / 2, (top + bottom) / 2]))
            .await,
        "sent"
    );
}

pub async fn paused(rig: &Rig, id: &str) {
    until(async || rig.machine.store.journal.task(id).unwrap().paused.then_some(())).await;
}

#[tokio::test]
async fn a_task_stands_still_and_then_sees_what_the_person_left() {
    each_way(async |rig| {
        rig.go("Settings", &[]).await;
        let request = rig.named("ui.wait", json!({"target": "Dark theme", "timeout_ms": 30_000}));
        let id = rig.machine.tasks.start(request).await.unwrap();
        until(async || {
            (rig.machine.store.journal.task(&id).unwrap().status == Status::Running).then_some(())
        })
        .await;
        take(rig).await;
        paused(rig, &id).await;
        rig.control("log clear").await;
        for skill in ["ui.observe", "ui.screenshot", "app.list", "device.logs"] {
            assert_eq!(rig.run(skill, json!({})).await.failure(), "TAKEN_OVER rejected");
        }
        assert_eq!(
            rig.run("device.record", json!({"action": "start"})).await.failure(),
            "TAKEN_OVER rejected"
        );
        assert!(!rig.control("log").await.contains("dump"));
        press(rig, "Display").await;
        assert_eq!(rig.machine.store.journal.task(&id).unwrap().status, Status::Waiting);
        release(rig).await;
        let task = rig.end(&id).await;
        assert!(
            task.text("title") == "Display"
                && task.notes[0].contains("A person took")
                && !task.paused
        );
    })
    .await;
}

#[tokio::test]
async fn time_in_a_persons_hands_is_not_the_tasks_and_a_queued_task_waits_its_turn() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    rig.run("ui.wait", json!({"target": "Display"})).await.ok();
    let waits = rig.named("ui.wait", json!({"target": "Dark theme"}));
    let first = rig
        .machine
        .tasks
        .start(Request { deadline: Some(Duration::from_secs(3)), ..waits })
        .await
        .unwrap();
    until(async || {
        (rig.machine.store.journal.task(&first).unwrap().status == Status::Running).then_some(())
    })
    .await;
    take(&rig).await;
    let home =
        Request { patience: Patience::Unlimited, ..rig.named("ui.key", json!({"key": "home"})) };
    let second = rig.machine.tasks.start(home).await.unwrap();
    tokio::time::sleep(Duration::from_millis(3_200)).await;
    press(&rig, "Display").await;
    assert_eq!(rig.machine.store.journal.task(&second).unwrap().status, Status::Queued);
    release(&rig).await;
    rig.end(&first).await.ok();
    rig.end(&second).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn the_action_in_flight_ends_first_and_no_other_follows_it() {
    let rig = Rig::new().await;
    rig.go("Settings", &["Display"]).await;
    rig.control("latency phone").await;
    let taps = json!({"steps": vec![["tap", "Dark theme"]; 3]});
    let id = rig.machine.tasks.start(rig.request(script("tap", "*", ""), taps)).await.unwrap();
    until(async || (!rig.machine.store.journal.task(&id).unwrap().steps.is_empty()).then_some(()))
        .await;
    take(&rig).await;
    assert_eq!(json!(rig.machine.store.journal.task(&id).unwrap().steps[0].status), "done");
    rig.control("latency none").await;
    paused(&rig, &id).await;
    let toggled = rig.events().await;
    rig.control("log clear").await;
    let task = rig.machine.tasks.cancel_and_wait(&id).await.unwrap();
    assert_eq!(
        (task.failure().as_str(), task.steps.len(), task.paused),
        ("CANCELLED failed", 1, false),
        "{toggled:?}"
    );
    assert_eq!(rig.control("log").await, "");
}

#[tokio::test]
async fn an_approval_does_not_act_until_the_release_nor_on_a_screen_that_the_person_changed() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let approval = rig.waiting(rig.named("ui.tap", json!({"target": "Pay now"}))).await;
    take(&rig).await;
    assert_eq!(rig.run("ui.observe", json!({})).await.failure(), "TAKEN_OVER rejected");
    rig.machine.tasks.decide(&approval.id, Answer::Approve, "person").await.unwrap();
    paused(&rig, &approval.task).await;
    assert_eq!(rig.events().await, [""; 0]);
    assert_eq!(send(&rig, &reference(&rig).await, Gesture::Key(Key::Home)).await, "sent");
    release(&rig).await;
    assert_eq!(rig.end(&approval.task).await.failure(), "TARGET_NOT_FOUND rejected");
}

#[tokio::test]
async fn each_input_spends_a_fresh_frame_and_is_never_sent_again() {
    let rig = Rig::with(Way::ADB, "").await;
    rig.go("Notes", &["New note", "Title"]).await;
    let typed = |text: &str| Gesture::Text(text.into());
    assert!(
        rig.machine
            .live_view
            .frame(&rig.machine.services, &rig.device)
            .await
            .unwrap()
            .reference
            .is_none()
    );
    assert_eq!(send(&rig, "", typed("a")).await, "CONFLICT Rejected");
    take(&rig).await;
    let (older, newer) = (reference(&rig).await, reference(&rig).await);
    assert_eq!(send(&rig, &newer, Gesture::Tap([1080, 5])).await, "INVALID_ARGUMENT Rejected");

    let raced =
        tokio::join!(send(&rig, &newer, typed("a'$(b)")), send(&rig, &newer, typed("a'$(b)")));
    assert_eq!(
        [raced.0.clone().min(raced.1.clone()), raced.0.max(raced.1)],
        ["STALE_FRAME Rejected", "sent"]
    );
    assert_eq!(send(&rig, &older, typed("c")).await, "STALE_FRAME Rejected");
    assert_eq!(rig.logged("event text").await, ["a'$(b)"]);

    let before = reference(&rig).await;
    rig.phone.shell("input keyevent 3").await.unwrap();
    assert_eq!(send(&rig, &before, typed("d")).await, "STALE_FRAME Rejected");
    let of_last_turn = reference(&rig).await;
    release(&rig).await;
    take(&rig).await;
    assert_eq!(send(&rig, &of_last_turn, typed("e")).await, "STALE_FRAME Rejected");

    let frame = reference(&rig).await;
    rig.control("log clear").await;
    rig.fault("drop-after-input").await;
    assert_eq!(send(&rig, &frame, Gesture::Key(Key::Back)).await, "DEVICE_DISCONNECTED Unknown");
    assert_eq!(rig.events().await.len(), 1);
    let mut audit = Vec::new();
    rig.machine.store.audit.export(&mut audit).unwrap();
    let audit = String::from_utf8(audit).unwrap();
    assert!(audit.matches("\"kind\":\"input\"").count() == 2 && !audit.contains("$(b)"));
}

#[tokio::test]
async fn it_holds_for_the_phones_other_serial_and_can_be_released_once_the_phone_has_gone() {
    let rig = Rig::with(Way::ADB, "").await;
    let other = format!("lab/{}", rig.adb.as_ref().unwrap().connect(&rig.phone).await);
    take(&rig).await;
    assert_eq!(rig.on(&other, "ui.observe", json!({})).await.failure(), "TAKEN_OVER rejected");
    rig.on("virtual", "ui.observe", json!({})).await.ok();
    // A restart gives it another boot id.
    drop(rig.phone.clone().named("another boot"));
    assert_eq!(rig.run("ui.observe", json!({})).await.failure(), "TAKEN_OVER rejected");
    take(&rig).await;
    assert_eq!(rig.on(&other, "ui.observe", json!({})).await.failure(), "TAKEN_OVER rejected");
    rig.adb.as_ref().unwrap().run(&["disconnect"]).await;
    release(&rig).await;
    assert!(rig.machine.store.takeovers.list().unwrap().is_empty());
}

#[test]
fn it_reaches_other_processes_stops_recordings_and_outlives_them_all() {
    let program = Program::new();
    program.ok("run device.record action=start --yes");
    let mut command = program.command("run ui.wait 'target=Dark theme' timeout_ms=60000");
    let waiting = Process(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let latest = || program.json("task list --skill wait")["tasks"][0].clone();
    eventually(|| (latest()["status"] == "running").then_some(()));
    let is_taken = || program.json("device list")["devices"][0]["taken_over"] == true;
    assert!(!is_taken());
    assert_eq!(program.json("device takeover"), program.json("device takeover"));
    assert!(is_taken());
    let live: u32 = program
        .database()
        .query_row("SELECT count(*) FROM clips WHERE live", [], |row| row.get(0))
        .unwrap();
    assert_eq!(live, 0);
    eventually(|| (latest()["paused"] == true).then_some(()));
    drop(waiting);
    assert_eq!((&latest()["status"], &latest()["paused"]), (&json!("interrupted"), &json!(false)));

    assert_eq!(program.run("run ui.observe").exit, 3);
    assert!(
        program.run("doctor").out.contains("taken over")
            && program.ok("devices").contains("taken over")
    );
    assert!(
        text(&Client::start(&program, "2025-11-25", false).call("ui_observe", json!({})))
            .starts_with("TAKEN_OVER")
    );
    let server = Server::of(program);
    for line in ["GET frame", "POST release", "POST takeover"]
        .map(|line| line.replace(' ', " /v1/devices/virtual/"))
    {
        assert_eq!(server.ask(&server.agent, &line).refusal(), "403 FORBIDDEN");
    }
    let head = server.ask(&server.operator, "GET /v1/devices/virtual/frame").head;
    let frame = head.lines().find_map(|line| line.strip_prefix("thenar-frame: ")).unwrap();
    let input = |token: &str| -> u16 {
        let body: Value = json!({"frame": frame, "input": {"key": "home"}});
        server.with(token, "POST /v1/devices/virtual/input", "", body).status
    };
    assert_eq!(
        [input(&server.agent), input(&server.operator), input(&server.operator)],
        [403, 204, 409]
    );
    assert_eq!(server.program.json("device release")["released"], true);
    assert_eq!(
        server.program.json("run device.record action=list")["output"]["recordings"][0]["status"],
        "complete"
    );
    assert_eq!(server.program.json("device release")["released"], false);
}

#[tokio::test]
async fn a_person_types_any_text_with_the_helper_but_adds_none_to_a_password() {
    for (way, outcomes) in [
        (Way::ADB, ["sent", "UNSUPPORTED_TEXT Rejected"]),
        (Way::STOCK, ["UNSUPPORTED_TEXT Rejected"; 2]),
    ] {
        let rig = Rig::with(way, "").await;
        rig.go("Shop", &["Sign in", "id=password"]).await;
        take(&rig).await;
        for outcome in outcomes {
            assert_eq!(
                send(&rig, &reference(&rig).await, Gesture::Text("é".into())).await,
                outcome
            );
        }
        assert_eq!(rig.phone.value("password") == "é", outcomes[0] == "sent");
    }
}
