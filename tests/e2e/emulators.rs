//! The operator's side of emulators, against stand-ins for the SDK's programs.

use std::process::Stdio;

use serde_json::json;

use crate::http::Server;
use crate::program::{Program, eventually, signal};
use crate::rig::Process;
use crate::stand_ins::{Sdk, emulators, kill, processes_with};

#[track_caller]
fn refused(program: &Program, line: &str, exit: i32, words: &str) {
    let ran = program.run(line);
    assert!(
        ran.exit == exit && ran.err.contains(words),
        "{line}: {} {}{}",
        ran.exit,
        ran.out,
        ran.err
    );
}

#[test]
fn setup_needs_an_sdk_a_licence_and_acceleration() {
    let none = Program::new();
    refused(&none, "emulator create --key a", 2, "there is no Android SDK");
    refused(&none, "emulator setup --accept-licence", 2, "there is no Android SDK");
    assert!(none.ok("doctor").contains("there is no Android SDK"));
    assert!(none.ok("emulator setup --plan").contains("✗ sdkmanager"));

    let sdk = Sdk::bare();
    assert!(sdk.ok("emulator setup --plan").contains("✗ system-images;android-34"));
    refused(&sdk, "emulator setup", 3, "--accept-licence");
    sdk.fault("offline", true);
    refused(&sdk, "emulator setup --accept-licence", 1, "did not install platform-tools");
    sdk.fault("offline", false);
    refused(&sdk, "emulator create", 2, "thenar emulator setup");
    assert!(!sdk.ok("emulator setup --accept-licence").contains('✗'));
    sdk.fault("no-kvm", true);
    sdk.ok("emulator create --key a");
    refused(&sdk, "emulator start a", 2, "vmx or svm");
    assert!(sdk.ok("doctor --device virtual").contains("vmx or svm"));
}

#[test]
fn a_template_that_phones_would_share_a_disk_of_is_refused() {
    let sdk = Sdk::installed();
    let folder = sdk.home().join("templates/thenar.avd");
    let config = std::fs::read_to_string(folder.join("config.ini")).unwrap();
    for path in ["/srv/card.img", "../card.img"] {
        std::fs::write(
            folder.join("config.ini"),
            format!("\u{feff}{config}sdcard.path = {path}\r\n"),
        )
        .unwrap();
        refused(&sdk, "emulator create", 2, "sdcard.path is outside its folder");
    }
    std::fs::write(folder.join("config.ini"), config).unwrap();
    std::os::unix::fs::symlink("userdata.img", folder.join("sdcard.img")).unwrap();
    refused(&sdk, "emulator create", 2, "sdcard.img is a link");
    refused(&sdk, "emulator create --template ../thenar", 2, "not an AVD's name");
    assert!(emulators(&sdk).is_empty());
}

#[test]
fn each_has_its_own_folder_server_and_environment_until_it_is_destroyed() {
    let mut sdk = Sdk::installed();
    sdk.0.environment.push(("THENAR_MODEL_API_KEY", "sk-private".into()));
    std::fs::write(
        sdk.home().join("templates/thenar.avd/userdata-qemu.img"),
        "what was done on it\n",
    )
    .unwrap();
    let (one, two) = (sdk.boot("one"), sdk.boot("two"));
    refused(&sdk, "emulator create --template virtual", 3, "AT_CAPACITY");
    let (told, folder) =
        (sdk.told(&one)["environment"].take(), sdk.home().join("emulators").join(&one));
    assert!(
        told["HOME"].as_str().unwrap().starts_with(folder.to_str().unwrap())
            && !told.to_string().contains("sk-private"),
        "{told}"
    );
    for (id, emulator) in [&one, &two].iter().zip(emulators(&sdk)) {
        let mut adb = sdk.other("adb");
        let listed = adb
            .args(["-L", &format!("tcp:127.0.0.1:{}", emulator["adb_server_port"]), "devices"])
            .output()
            .unwrap()
            .stdout;
        assert_eq!(
            String::from_utf8(listed).unwrap().trim(),
            format!("List of devices attached\nemulator-{}\tdevice", emulator["port"]),
            "{id}"
        );
    }
    assert_eq!(sdk.json(&format!("run app.open app=Shop -d {one}"))["verified"], true);
    assert!(!sdk.ok(&format!("run ui.observe -d {two}")).contains("com.example.shop"));

    sdk.ok("emulator stop one");
    assert_eq!(processes_with(&one), [""; 0]);
    refused(&sdk, &format!("run ui.observe -d {one}"), 1, "thenar emulator start");
    sdk.ok("emulator start one");
    assert_eq!(
        std::fs::read_to_string(folder.join(format!("avd/{one}.avd/userdata-qemu.img"))).unwrap(),
        "booted\nbooted\n"
    );

    sdk.ok("token create --role agent --device one");
    sdk.ok("emulator destroy one");
    assert_eq!(
        (folder.exists(), processes_with(&one).len(), sdk.json("token list")["tokens"].take()),
        (false, 0, json!([]))
    );
    sdk.ok(&format!("run ui.observe -d {two}"));
    sdk.ok("audit verify");
}

#[test]
fn a_boot_that_crashes_hangs_or_loses_its_port_leaves_nothing_behind() {
    let sdk = Sdk::installed();
    let id = sdk.json("emulator create --key a")["id"].as_str().unwrap().to_owned();
    for (fault, seconds, words) in
        [("crash", 60, "the GPU has gone"), ("slow", 2, "not up within 2 s")]
    {
        sdk.write("home/config.toml", format!("emulators.boot_seconds = {seconds}"));
        sdk.fault(fault, true);
        refused(&sdk, "emulator start a", 1, words);
        sdk.fault(fault, false);
        assert_eq!(
            (&emulators(&sdk)[0]["state"], processes_with(&id).len()),
            (&json!("stopped"), 0)
        );
    }
    sdk.write("home/config.toml", "");
    sdk.fault("slow", true);
    let mut starting =
        Process(sdk.command("emulator start a").stderr(Stdio::piped()).spawn().unwrap());
    eventually(|| (emulators(&sdk)[0]["state"] == "starting").then_some(()));
    sdk.ok("emulator stop a");
    let said = std::io::read_to_string(starting.0.stderr.take().unwrap()).unwrap();
    assert!(said.contains("stopped while it booted") && processes_with(&id).is_empty(), "{said}");
    sdk.fault("slow", false);
    sdk.fault("port-taken", true);
    let ran = sdk.run("emulator start a");
    assert!(ran.exit == 0 && ran.err.contains("starting the emulator"), "{}", ran.err);
    assert!(!sdk.folder.path().join("sdk/faults/port-taken").exists());
}

#[test]
fn after_a_crash_only_what_proves_itself_is_adopted_or_ended() {
    let sdk = Sdk::installed();
    let id = sdk.json("emulator create --key a")["id"].as_str().unwrap().to_owned();
    sdk.fault("slow", true);
    let starting = Process(sdk.command("emulator start a").stderr(Stdio::null()).spawn().unwrap());
    eventually(|| sdk.folder.path().join(format!("sdk/{id}.json")).exists().then_some(()));
    assert_eq!(emulators(&sdk)[0]["state"], "starting");
    drop(starting);
    assert_eq!(emulators(&sdk)[0]["state"], "interrupted");
    refused(&sdk, &format!("run ui.observe -d {id}"), 1, "thenar emulator recover");
    sdk.fault("slow", false);
    let port = eventually(|| {
        emulators(&sdk).pop().filter(|emulator| emulator["state"] == "running")
    })["port"]
        .as_u64()
        .unwrap();
    sdk.ok(&format!("run ui.observe -d {id}"));

    // The emulator dies. A stranger gets its port, its command line, and the process id in its lock
    // file.
    kill(&sdk.told(&id)["pid"]);
    let console = eventually(|| std::net::TcpListener::bind(("127.0.0.1", port as u16)).ok());
    let mut stranger = std::process::Command::new("sh");
    let mut stranger = Process(
        stranger
            .args(["-c", "read line", "emulator", "-avd", &id])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let lock = sdk.home().join(format!("emulators/{id}/avd/{id}.avd/hardware-qemu.ini.lock/pid"));
    std::fs::write(lock, stranger.0.id().to_string()).unwrap();
    assert_eq!(sdk.json("emulator recover a")["state"], "stopped");
    assert_eq!((stranger.0.try_wait().unwrap(), processes_with(&id).len()), (None, 0));
    sdk.ok("emulator start a");
    drop(console);
}

#[test]
fn the_routes_are_the_operators_and_serve_stops_only_what_it_started() {
    let mut server = Server::start("");
    let (program, operator) = (&server.program, &server.operator);
    assert_eq!(server.ask(&server.agent, "GET /v1/emulators").status, 403);
    assert_eq!(server.post("/v1/emulators", json!({"template": "virtual"})).status, 403);
    let made =
        server.with(operator, "POST /v1/emulators", "", json!({"key": "a", "template": "virtual"}));
    let id = made.json()["id"].as_str().unwrap().to_owned();
    assert_eq!(
        (
            made.status,
            server.ask(operator, &format!("POST /v1/emulators/{id}/start")).json()["state"].take()
        ),
        (201, json!("running"))
    );
    assert_eq!(server.ask(operator, "GET /v1/emulators/a").json()["id"], json!(id));
    assert_eq!(server.ask(&server.agent, "GET /v1/emulators/a").status, 403);
    let open = json!({"device": id, "input": {"app": "Shop"}});
    assert_eq!(server.post("/v1/skills/app.open/invoke", open.clone()).status, 403);
    assert!(!server.ask(&server.agent, "GET /v1/devices").text().contains(&id));
    let own = program.ok(&format!("token create --role agent --device {id}"));
    assert_eq!(
        server.with(own.trim(), "POST /v1/skills/app.open/invoke", "", open).json()["verified"],
        true
    );
    program.ok("emulator create --key b --template virtual");
    program.ok("emulator start b");

    signal(&server.process, "TERM");
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(
        emulators(program).iter().map(|emulator| &emulator["state"]).collect::<Vec<_>>(),
        ["stopped", "running"]
    );
    program.ok("emulator start a");
    assert!(program.ok(&format!("run ui.observe -d {id}")).contains("com.example.shop"));
}

/// `THENAR_TEST_SDK` is an SDK's folder, and `THENAR_TEST_AVD` a clean AVD of the user's.
#[test]
#[cfg_attr(not(feature = "test-emulator"), ignore = "needs THENAR_TEST_SDK")]
fn a_real_emulator_boots_records_and_goes() {
    let folder = crate::rig::folder_in("THENAR_TEST_SDK");
    let mut sdk = Sdk(Program::with_adb(crate::rig::free_port()));
    let avds = std::env::var("ANDROID_AVD_HOME")
        .unwrap_or(format!("{}/.android/avd", std::env::var("HOME").unwrap()));
    sdk.0
        .environment
        .extend([("ANDROID_HOME", folder.display().to_string()), ("ANDROID_AVD_HOME", avds)]);
    sdk.write(
        "home/config.toml",
        format!("emulators.template = '{}'", std::env::var("THENAR_TEST_AVD").unwrap()),
    );
    let id = sdk.boot("real");
    sdk.ok(&format!("run device.record action=start --yes -d {id}"));
    assert_eq!(sdk.json(&format!("run app.open app=Settings -d {id}"))["verified"], true);
    assert_eq!(
        sdk.json(&format!("run device.record action=stop -d {id}"))["output"]["status"],
        "complete"
    );
}
