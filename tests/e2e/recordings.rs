//! `device.record`, with real ffmpeg and ffprobe, and a stand-in for scrcpy.

use base64::Engine as _;
use serde_json::{Value, json};

use crate::http::Server;
use crate::mcp::{Client, text};
use crate::program::{Program, eventually};
use crate::rig::Process;
use crate::stand_ins::{Sdk, kill, processes_with};

/// The latest recording, once it has ended by itself.
fn ended(program: &Program, device: &str) -> Value {
    let latest = || {
        program.json(&format!("run device.record action=list -d {device}"))["output"]["recordings"]
            [0]
        .take()
    };
    eventually(|| Some(latest()).filter(|clip| clip["status"] != "recording"))
}

fn tracks(program: &Program, clip: &Value) -> String {
    let id = clip["artifact"].as_str().unwrap_or_else(|| panic!("{clip}"));
    program.ok(&format!("artifact get {id} -o {id}"));
    let mut probe = program.other("ffprobe");
    let listed = probe
        .args(["-v", "error", "-show_entries", "stream=codec_type", "-of", "csv=p=0", id])
        .output()
        .unwrap()
        .stdout;
    String::from_utf8(listed).unwrap().trim().replace('\n', " ")
}

#[test]
fn it_asks_runs_beside_other_tasks_and_is_read_over_mcp() {
    let program = Program::new();
    assert_eq!(
        program.json("run device.record action=start")["error"]["code"],
        "APPROVAL_REQUIRED"
    );
    program.open_cart();
    let holder =
        Process(program.command("run ui.tap 'target=Pay now' --wait --json").spawn().unwrap());
    eventually(|| program.json("approval list")["approvals"].as_array().unwrap().first().map(drop));

    let mut client = Client::start(&program, "2025-11-25", true);
    client.answer = json!({"action": "accept", "content": {"approve": true}});
    let started = client.call("device_record", json!({"action": "start"}));
    assert_eq!(started["structuredContent"]["output"]["tool"], "screenrecord", "{started}");
    assert_eq!(program.json("run device.record action=start --yes")["error"]["code"], "CONFLICT");
    drop(holder);
    program.ok("run ui.key key=back");
    let mut other = Client::of(&program, "mcp --client other", "2025-11-25", false);
    assert!(text(&other.call("device_record", json!({"action": "stop"}))).starts_with("NOT_FOUND"));

    let clip =
        client.call("device_record", json!({"action": "stop"}))["structuredContent"]["output"]
            .take();
    assert_eq!((&clip["status"], tracks(&program, &clip).as_str()), (&json!("complete"), "video"));
    let read =
        client.call("thenar_artifact", json!({"id": clip["artifact"]}))["content"][1]["resource"]
            .take();
    let bytes =
        base64::engine::general_purpose::STANDARD.decode(read["blob"].as_str().unwrap()).unwrap();
    assert_eq!((&read["mimeType"], &json!(bytes.len())), (&json!("video/mp4"), &clip["bytes"]));
}

#[test]
fn nothing_that_must_stay_hidden_is_recorded() {
    let program = Program::new();
    for (words, why) in [
        ("seconds=181", "from 1 to 180"),
        ("video=false", "video, audio or both"),
        ("audio=true", "scrcpy"),
    ] {
        let ran = program.run(&format!("run device.record action=start {words} --yes"));
        assert!(ran.exit != 0 && (ran.out + &ran.err).contains(why), "{words}");
    }
    program.write(
        "home/policy.toml",
        "[[rule]]\nid = 'a'\neffect = 'deny'\napp = 'com.example.notes'",
    );
    assert_eq!(
        program.json("run device.record action=start --yes")["error"]["code"],
        "POLICY_DENIED"
    );
    program.write("home/policy.toml", "[[rule]]\nid = 'a'\neffect = 'allow'\nguard = 'record'");
    program.ok("run app.open app=Shop");
    program.ok("run ui.tap 'target=Sign in'");
    program.write("home/config.toml", "recordings.max_seconds = 20");
    assert_eq!(program.json("run device.record action=start")["output"]["max_seconds"], 20);
    let task = program.json("run ui.type target=id=password secret=shop --yes");
    program.ok("run device.record action=stop");
    assert!(task["error"]["message"].as_str().unwrap().contains("being recorded"), "{task}");
}

#[test]
fn scrcpy_gives_the_tracks_that_were_asked_for_or_the_recording_fails() {
    let sdk = Sdk::installed();
    let id = sdk.boot("a");
    let record = |words: &str| {
        sdk.run(&format!("run device.record action=start seconds=1 {words} --yes -d {id}"));
        ended(&sdk, &id)
    };
    for (words, wanted) in
        [("", "video"), ("audio=true", "video audio"), ("audio=true video=false", "audio")]
    {
        let clip = record(words);
        assert_eq!(
            (tracks(&sdk, &clip).as_str(), &clip["tool"], &clip["ended_by"]),
            (wanted, &json!("scrcpy"), &json!("time"))
        );
    }
    sdk.write("home/config.toml", "recordings.max_mib = 1");
    for (fault, why) in [
        ("mute", "no audio track"),
        ("garbage", "ffprobe cannot read"),
        ("huge", "past its 1 MiB"),
        ("broken", "Server connection failed"),
    ] {
        sdk.fault(fault, true);
        let clip = record("audio=true");
        assert!(
            clip["status"] == "failed"
                && clip["artifact"].is_null()
                && clip["error"].to_string().contains(why),
            "{clip}"
        );
        sdk.fault(fault, fault == "broken");
    }
    let clip = record("");
    assert_eq!((tracks(&sdk, &clip).as_str(), &clip["tool"]), ("video", &json!("screenrecord")));
    sdk.fault("broken", false);
    sdk.fault("old", true);
    let refused = sdk.json(&format!("run device.record action=start audio=true --yes -d {id}"));
    assert_eq!(refused["error"]["message"], "scrcpy 2.4 is too old: recording sound needs 2.5");
    sdk.fault("old", false);

    let start = || sdk.json(&format!("run device.record action=start --yes -d {id}"));
    let clip = start()["output"]["id"].as_str().unwrap().to_owned();
    let scrcpy =
        std::fs::read_to_string(format!("/proc/{}/stat", processes_with(&clip)[0])).unwrap();
    kill(scrcpy.split(' ').nth(3).unwrap());
    assert_eq!(ended(&sdk, &id)["status"], "interrupted");
    eventually(|| processes_with(&clip).is_empty().then_some(()));
    start();
    sdk.ok("emulator stop a");
    sdk.ok("emulator start a");
    assert_eq!(ended(&sdk, &id)["ended_by"], "stop");
    assert_eq!(sdk.home().join("recording").read_dir().unwrap().count(), 0);
    sdk.write("home/config.toml", "recordings.total_mib = 1");
    assert_eq!(start()["error"]["code"], "LIMIT_EXCEEDED");
}

#[test]
fn one_that_nears_its_size_ends_whole_and_is_too_large_for_mcp_but_not_for_rest() {
    let sdk = Sdk::installed();
    let id = sdk.boot("a");
    sdk.write("home/config.toml", "recordings.max_mib = 20");
    sdk.fault("busy", true);
    let mut client = Client::of(&sdk, "mcp --key a", "2025-11-25", true);
    client.answer = json!({"action": "accept", "content": {"approve": true}});
    client.call("device_record", json!({"action": "start"}));
    let clip = ended(&sdk, &id);
    assert_eq!((tracks(&sdk, &clip).as_str(), &clip["ended_by"]), ("video", &json!("size")));
    assert!(
        text(&client.call("thenar_artifact", json!({"id": clip["artifact"]})))
            .starts_with("TOO_LARGE")
    );

    let server = Server::of(Program {
        folder: tempfile::tempdir().unwrap(),
        environment: sdk.environment.clone(),
    });
    let got = server.ask(
        &server.operator,
        &format!("GET /v1/artifacts/{}/content", clip["artifact"].as_str().unwrap()),
    );
    assert_eq!((got.status, json!(got.body.len())), (200, clip["bytes"].clone()));
}
