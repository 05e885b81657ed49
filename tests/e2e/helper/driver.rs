//! The helper as the default driver, on the virtual phone's stand-in for it.

use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::StepStatus;
use thenar_virtual_phone::Profile;

use crate::rig::{
    AWKWARD, Driver, Rig, Told, Way, each_transport, open_machine, profile, script, tools, until,
};

async fn on_panel() -> Rig {
    let rig = Rig::of(Way::default(), Profile::default()).await;
    rig.phone.shell("am start -d awkward://panel").await.unwrap();
    rig.view().await;
    rig.control("log clear").await;
    rig
}

async fn trips(rig: &Rig) -> u64 {
    rig.control("trips").await.parse().unwrap()
}

#[tokio::test]
async fn a_task_of_one_action_takes_two_trips() {
    each_transport(Driver::Helper, async |rig| {
        rig.go("Settings", &[]).await;
        for (skill, input) in [
            ("ui.tap", json!({"target": "Display"})),
            ("ui.tap", json!({"target": "Dark theme"})),
            ("ui.key", json!({"key": "back"})),
            ("ui.scroll", json!({})),
        ] {
            let before = trips(rig).await;
            assert_eq!(rig.run(skill, input).await.ok()["changed"], true);
            assert_eq!(trips(rig).await - before, 2, "{:?}", rig.control("log").await);
        }
    })
    .await;
}

#[tokio::test]
async fn a_row_that_moves_after_it_was_judged_is_looked_for_again() {
    for (way, tapped) in [(Way::STOCK, "tap Storage"), (Way::default(), "tap Battery")] {
        let rig = Rig::with(way, "").await;
        rig.go("Settings", &[]).await;
        rig.fault("shift-after-dump").await;
        let task = rig.tap("Battery").await;
        // The stock driver shows that the list really moves.
        assert_eq!(rig.events().await, [tapped]);
        if way.driver == Driver::Helper {
            let statuses: Vec<_> = task.steps.iter().map(|step| step.status).collect();
            assert_eq!(statuses, [StepStatus::Rejected, StepStatus::Done]);
        }
    }
}

#[tokio::test]
async fn another_app_that_comes_between_the_look_and_the_tap_is_not_tapped() {
    let rig = on_panel().await;
    // The window manager has been asked by then, so only the phone can notice.
    rig.fault("steal-focus-late").await;
    assert_eq!(rig.tap("Save").await.failure(), "SCREEN_CHANGED rejected");
    assert_eq!(rig.events().await, [""; 0]);
}

#[tokio::test]
async fn views_have_toasts_of_the_skills_apps_and_sliders_but_no_status_bar() {
    let rig = on_panel().await;
    rig.control("set Volume 40").await;
    let view = rig.view().await;
    assert!(view.contains("[slider] Volume = 40%") && !view.contains("86%"), "{view}");

    let request = rig.named("ui.tap", json!({"target": "Save"}));
    let saved =
        rig.submit(thenar_engine::Request { expect: vec!["All saved".into()], ..request }).await;
    assert!(saved.verified && saved.ok()["changed"] == true, "{saved:#?}");
    let skill = script("observe tap", AWKWARD, "");
    let scoped =
        rig.submit(rig.request(skill, json!({"steps": [["tap", "Save"], ["look"]]}))).await;
    let told = scoped.ok().to_string();
    assert!(told.contains("[toast] All saved") && !told.contains("4821"), "{told}");
}

#[tokio::test]
async fn a_secret_of_any_letters_is_typed_and_is_in_no_log_or_clipboard() {
    let rig = on_panel().await;
    rig.lend_secret("phrase", AWKWARD, "sésame 茶").await;
    let input = json!({"target": "Passphrase", "secret": "phrase"});
    rig.approved("ui.type", input.clone()).await.ok();
    assert_eq!(rig.control("get phrase").await, "sésame 茶");
    assert!(!rig.phone.shell("logcat -d").await.unwrap().contains("same"));

    rig.fault("no-set-text").await;
    assert_eq!(rig.approved("ui.type", input).await.failure(), "UNSUPPORTED_TEXT failed");
    assert_eq!(rig.logged("clipboard").await, [""; 0]);
}

#[tokio::test]
async fn apps_are_known_by_label_where_the_launcher_does_not_tell() {
    let rig = Rig::of(Way::default(), profile("xiaomi")).await;
    let listed = rig.run("app.list", json!({"filter": "设置"})).await;
    let settings = json!([{"id": "com.android.settings", "label": "设置", "system": true}]);
    assert_eq!(listed.ok()["apps"], settings);
    rig.run("app.open", json!({"app": "Player"})).await.ok();
    assert_eq!(rig.events().await, ["launch org.example.films"]);
}

#[tokio::test]
async fn one_that_cannot_start_or_disagrees_is_replaced_once_for_every_process() {
    for (fault, why, next) in [
        ("helper-broken", "did not start: it ended with the status 134: Aborted", "stock"),
        ("old-shell", "needs Android 7", "stock"),
        ("helper-wrong-screen", "another screen than the window manager", "resident"),
    ] {
        let mut rig = Rig::new().await;
        if next == "resident" {
            std::fs::copy(tools().join("u2.jar"), rig.machine.devices.jar_path()).unwrap();
        }
        rig.phone.shell("am start -a android.settings.SETTINGS").await.unwrap();
        rig.fault(fault).await;
        let first = rig.tap("Battery").await;
        let note = &first.notes[0];
        assert!(
            note.starts_with(&format!("Using the {next} driver")) && note.contains(why),
            "{note}"
        );
        assert_eq!(first.text("title"), "Battery");

        rig.machine.tasks.shut_down(Duration::ZERO).await;
        rig.machine = open_machine(rig.home.path());
        rig.machine.devices.attach("test", rig.phone.clone());
        rig.control("log clear").await;
        assert!(rig.tap("Battery Saver").await.notes.is_empty());
        assert!(!rig.control("log").await.contains("helper"));
        let findings =
            thenar_readiness::readiness(&rig.machine.engine, Some("test")).await.findings;
        assert!(findings.iter().flat_map(|finding| &finding.fix).any(|fix| fix.contains(why)));

        rig.control(&format!("fault {fault} off")).await;
        rig.machine.tasks.shut_down(Duration::ZERO).await;
        rig.control("reboot").await;
        rig.machine = open_machine(rig.home.path());
        rig.machine.devices.attach("test", rig.phone.clone());
        rig.view().await;
        assert_eq!(rig.logged("helper screen").await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_hangs_prints_or_sends_too_much_gives_a_clear_error() {
    for (fault, failure, message) in [
        ("helper-broken", "DRIVER_FAILED rejected", "did not start"),
        ("helper-hangs", "DEVICE_TIMED_OUT rejected", "a request to the helper within 30 s"),
        ("helper-noise", "DRIVER_FAILED rejected", "printed text in place of a reply: java.io."),
        ("helper-huge-frame", "DRIVER_FAILED rejected", "4095 MiB, and the limit is 64 MiB"),
    ] {
        let rig = Rig::with(Way::default(), "driver.mode = 'helper'").await;
        rig.fault(fault).await;
        let task = rig.tap("Settings").await;
        assert_eq!(task.failure(), failure);
        assert!(task.error.unwrap().message.contains(message));
        assert_eq!(rig.events().await, [""; 0]);
        rig.control(&format!("fault {fault} off")).await;
        rig.fault("stack-trace").await;
        assert_eq!(rig.tap("Settings").await.text("title"), "Settings");
    }
}

#[tokio::test(start_paused = true)]
async fn input_is_not_repeated_when_it_dies_or_hangs_in_the_middle() {
    for (fault, failure) in
        [("helper-dies", "DRIVER_FAILED unknown"), ("hang-after-input", "DEVICE_TIMED_OUT unknown")]
    {
        let rig = on_panel().await;
        rig.fault(fault).await;
        assert_eq!(rig.tap("Save").await.failure(), failure);
        assert_eq!(rig.events().await, ["tap Save"]);
        let next = rig.run("ui.observe", Value::Null).await;
        assert!(next.text("view").contains("Volume") && next.notes.is_empty());
        assert_eq!(rig.events().await, ["tap Save"]);
    }
}

#[tokio::test]
async fn a_file_with_another_digest_is_replaced_before_it_is_run() {
    let rig = Rig::with(Way::ADB, "driver.idle_seconds = 0").await;
    rig.view().await;
    let path = rig.logged("push").await.remove(0);
    let other = rig.home.path().join("other.dex");
    std::fs::write(&other, "dex\n037\0another program").unwrap();
    let serial = rig.device.trim_start_matches("lab/");
    let adb = rig.adb.as_ref().unwrap();
    assert!(
        adb.run(&["-s", serial, "push", other.to_str().unwrap(), &path]).await.status.success()
    );
    for pushes in [1, 0] {
        // Once it is idle, another tool can have the phone.
        until(async || rig.phone.shell("uiautomator dump").await.ok()).await;
        rig.control("log clear").await;
        rig.view().await;
        assert_eq!(rig.logged("push").await.len(), pushes);
    }
}

#[tokio::test]
async fn thenar_processes_take_turns_whatever_their_drivers_and_data_folders() {
    let rig = Rig::new().await;
    let same_folder = open_machine(rig.home.path());
    same_folder.devices.attach("test", rig.phone.clone());
    let other_folder = Rig::around(rig.phone.clone(), Way::default(), "").await;
    let stock = Rig::around(rig.phone.clone(), Way::STOCK, "").await;
    for machine in [&same_folder, &other_folder.machine, &stock.machine] {
        for machine in [&rig.machine, machine, &rig.machine] {
            let task = machine.tasks.run(rig.named("ui.observe", Value::Null)).await.unwrap();
            assert!(task.text("view").contains("Settings") && task.notes.is_empty());
        }
    }
    rig.machine.tasks.shut_down(Duration::ZERO).await;
    rig.phone.shell("uiautomator dump").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn only_a_new_toast_of_the_app_in_use_verifies_a_tap() {
    let rig = on_panel().await;
    for (target, toast) in [("Save", "Your code is 4821"), ("Basket", "All saved")] {
        rig.tap("Save").await.ok();
        let request = rig.named("ui.tap", json!({"target": target}));
        let task =
            rig.submit(thenar_engine::Request { expect: vec![toast.into()], ..request }).await;
        assert_eq!(task.failure(), "NOT_VERIFIED failed");
    }
}

#[tokio::test]
async fn being_ended_by_another_program_is_a_conflict_and_is_not_held_against_it() {
    let rig = Rig::new().await;
    rig.fault("helper-evicted").await;
    assert_eq!(rig.tap("Settings").await.failure(), "DRIVER_CONFLICT rejected");
    rig.control("fault helper-evicted off").await;
    assert!(rig.tap("Settings").await.notes.is_empty());
    assert_eq!(rig.logged("helper touch").await.len(), 1);
}
