//! The shipped dex: what it is built from, what it names, and whole tasks through it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use thenar_virtual_phone::{Phone, Profile};

use super::client::Client;
use super::jvm::{JvmPhone, build, shipped_dex};
use crate::rig::{AWKWARD, Rig, Told, Way, root};

/// Only the helper may be used, so that no test passes on another driver.
async fn rig_on(api_level: u32, quirks: &'static str) -> Rig {
    println!("API {api_level} {quirks}");
    let phone = Phone::with_apps(Profile::default(), include_str!("../awkward.toml")).unwrap();
    let rig = Rig::around(phone.clone(), Way::default(), "driver.mode = 'helper'").await;
    rig.machine.devices.attach("test", JvmPhone { phone, api_level, quirks });
    rig
}

async fn type_in(rig: &Rig, target: &str, text: &str) -> thenar_core::Task {
    rig.run("ui.type", json!({"target": target, "text": text})).await
}

#[test]
fn the_dex_is_what_its_source_builds() {
    build("--check");
}

#[test]
fn every_android_name_in_the_dex_has_been_checked_against_aosp() {
    let table = root().join("host/android/helper/android-members.tsv");
    let table = std::fs::read_to_string(table).unwrap();
    let rows = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let checked: BTreeSet<&str> =
        rows.filter(|row| row[1] == "dex" && row[4] != "unread").map(|row| row[0]).collect();
    assert_eq!(build("--members").lines().collect::<BTreeSet<_>>(), checked);
}

#[test]
fn the_dex_names_nothing_that_opens_a_socket_runs_a_command_or_logs() {
    let dex = shipped_dex();
    let names = |name: &str| dex.windows(name.len()).any(|bytes| bytes == name.as_bytes());
    assert!(names("Landroid/app/UiAutomation;"));
    // A string in a dex follows its length, and ends with a zero.
    for name in
        ["java/net/", "android/net/", "ProcessBuilder", "\x04exec\0", "ShellCommand", "util/Log;"]
    {
        assert!(!names(name), "{name}");
    }
}

#[tokio::test]
async fn it_does_whole_tasks_on_every_version_of_android() {
    for api_level in 24..=36 {
        let rig = rig_on(api_level, "").await;
        rig.go("Awkward", &["Form"]).await;
        assert!(type_in(&rig, "id=f1", "茶 😀").await.verified);
        // An empty field, whose hint Android 7 gives as its text.
        assert!(type_in(&rig, "id=f3", "1020").await.verified);
        rig.tap("Keep").await.ok();
        assert_eq!(
            (rig.control("get name").await, rig.control("get kept").await),
            ("茶 😀".into(), "1".into())
        );
        assert!(rig.run("ui.screenshot", Value::Null).await.notes.is_empty());
        assert_eq!(rig.logged("android ").await, [""; 0]);
        assert!(
            rig.logged("run ")
                .await
                .iter()
                .all(|line| !line.contains("input") && !line.contains("screencap"))
        );
    }
}

#[tokio::test]
async fn it_works_on_phones_that_differ_from_aosp() {
    for (api_level, quirks) in [
        (33, "miui,vanishing-nodes"),
        (34, "samsung,root,slow-input"),
        (28, "no-dump,no-window-list"),
    ] {
        let rig = rig_on(api_level, quirks).await;
        rig.go("Awkward", &["Form"]).await;
        rig.fault("no-set-text").await;
        assert!(type_in(&rig, "id=f1", "Zoë").await.verified);
        assert!(rig.run("ui.screenshot", Value::Null).await.notes.is_empty());
        assert_eq!(rig.logged("android ").await, [""; 0]);
    }
}

#[tokio::test]
async fn what_a_phone_withholds_is_done_another_way_or_refused() {
    for quirks in
        ["no-context,no-screenshot", "no-clipboard,no-screenshot", "second-user,no-screenshot"]
    {
        let rig = rig_on(34, quirks).await;
        rig.go(AWKWARD, &["Form"]).await;
        let picture = rig.run("ui.screenshot", Value::Null).await;
        assert_eq!(rig.picture(&picture).height() > 0, picture.notes[0].contains("screenshot"));
        assert!(
            rig.run("app.list", json!({"filter": "Awkward"})).await.ok()["apps"][0]["label"]
                == "Awkward"
        );
        rig.fault("no-set-text").await;
        assert_eq!(type_in(&rig, "id=f1", "Zoë").await.failure(), "ANDROID_REFUSED failed");
        assert_eq!(rig.control("get name").await, "John");
    }
    let hung = rig_on(34, "hung-app").await.run("ui.observe", Value::Null).await;
    assert_eq!(hung.failure(), "SCREEN_UNREADABLE rejected");
    assert!(hung.error.unwrap().message.contains("does not respond"));
}

#[tokio::test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
async fn it_reports_each_captured_screen_as_the_stand_in_does_and_loses_no_label() {
    let (real, pretend) = (Phone::built_in(), Phone::built_in());
    let jvm = JvmPhone { phone: real.clone(), api_level: 34, quirks: "" };
    let (mut dex, mut stand_in) = (Client::start(&jvm).await.0, Client::start(&pretend).await.0);
    for (file, dumped) in crate::captures::screens() {
        println!("{}", file.display());
        real.show(&file).unwrap();
        pretend.show(&file).unwrap();
        dex.look().await;
        stand_in.look().await;
        assert_eq!(dex.windows(), stand_in.windows());

        // With several windows, Android leaves out what they cover.
        if crate::captures::Raw::windows(&file).len() == 1 {
            let windows = serde_json::from_value(dex.screen["windows"].take()).unwrap();
            let hierarchy =
                thenar_screen::Hierarchy::of_windows(windows, thenar_screen::Hints::Given);
            let snapshot =
                thenar_screen::Snapshot { hierarchy: hierarchy.unwrap(), ..Default::default() };
            let reported = thenar_screen::Screen::whole(snapshot.into());
            let labels = |screen: &thenar_screen::Screen| -> Vec<String> {
                let others =
                    screen.elements.iter().filter(|each| each.role != thenar_screen::Role::Field);
                others.map(|element| format!("{:?} {}", element.labels(), element.bounds)).collect()
            };
            assert_eq!(labels(&reported), labels(&dumped));
        }
    }
}

#[tokio::test]
async fn it_does_gestures_and_the_action_key_on_old_and_new_versions() {
    for api_level in [24, 29, 36] {
        let rig = rig_on(api_level, "").await;
        let steps = json!([
            {"open_settings": "sound"}, {"set": "Media volume", "percent": 13}, {"open": "Notes"},
            {"drag": "Shopping list", "to": "Ideas for the weekend"},
            {"open": "Shop"}, {"tap": "Store map"}, {"pinch": 2}, {"expect": "Zoom: 200%"},
            {"set_clipboard": "Ulm"}, {"clipboard": true, "as": "city"},
            {"open": "Shop"}, {"tap": "Delivery address"}, {"type": "Neu-", "into": "id=city"},
            {"type": "{city}", "append": true, "submit": true}, {"expect": "contains=Neu-Ulm"},
        ]);
        let task = rig.approved("ui.steps", json!({"steps": steps})).await;
        assert!(task.verified && task.text("title") == "Address saved", "{task:#?}");
        assert_eq!(rig.control("get 'Media volume'").await, "13");
        assert!(rig.control("get notes").await.starts_with("Ideas"));
    }
}
