//! `thenar mcp --key`: an agent's own phone, and what becomes of it.

use serde_json::{Value, json};

use crate::mcp::{Client, text};
use crate::program::{Program, eventually};
use crate::stand_ins::{Sdk, emulators, processes_with};

fn connect(program: &Program, words: &str) -> Client {
    Client::of(program, &format!("mcp {words}"), "2025-11-25", false)
}

fn look(client: &mut Client) -> String {
    text(&client.call("ui_observe", json!({}))).into()
}

fn keys(program: &Program) -> Value {
    emulators(program).iter().map(|emulator| emulator["key"].clone()).collect()
}

#[test]
fn agents_reach_only_their_own_phones_and_find_them_again() {
    let mut program = Program::new();
    program.write("home/config.toml", "emulators.template = 'virtual'");
    let (mut ann, mut ben) =
        (connect(&program, "--key ann"), connect(&program, "--template virtual"));
    let task = ann.call("app_open", json!({"app": "Shop"}))["structuredContent"].take();
    assert!(
        look(&mut ben).contains("launcher") && program.ok("run ui.observe").contains("launcher")
    );
    for device in [task["device"].as_str().unwrap(), "virtual", "emulator-5554"] {
        assert!(
            text(&ben.call("ui_observe", json!({"device": device}))).starts_with("FORBIDDEN"),
            "{device}"
        );
    }
    assert!(text(&ben.call("task_get", json!({"id": task["id"]}))).starts_with("NOT_FOUND"));
    assert_eq!(
        ben.call("thenar_devices", json!({}))["structuredContent"]["devices"]
            .as_array()
            .map(Vec::len),
        Some(1)
    );
    let plain = Client::start(&program, "2025-11-25", false)
        .call("ui_observe", json!({"device": task["device"]}));
    assert!(text(&plain).starts_with("FORBIDDEN"));

    let (mut twin, mut third) = (connect(&program, "--key ann"), connect(&program, "--key cy"));
    assert!(
        look(&mut twin).starts_with("DEVICE_BUSY") && look(&mut third).starts_with("AT_CAPACITY")
    );
    twin.close();
    ben.close();
    assert!(look(&mut third).contains("launcher"));
    ann.close();
    program.environment.push(("THENAR_PHONE_KEY", "ann".into()));
    assert!(look(&mut connect(&program, "")).contains("com.example.shop"));
    let entry = program.json("mcp config cursor --key cy --template virtual");
    assert_eq!(
        entry["mcpServers"]["thenar"]["args"],
        json!(["mcp", "--key", "cy", "--template", "virtual", "--tools", "core"])
    );
    program.ok("emulator destroy cy");
    assert!(look(&mut third).contains("Connect again"));
    assert_eq!(
        [program.run("mcp --key ''").exit, program.run("mcp --device virtual").exit],
        [2, 2]
    );
}

#[test]
fn a_phone_outlasts_its_connection_by_five_minutes_unless_the_operator_made_it() {
    let program = Program::new();
    program.ok("emulator create --key kept --template virtual");
    let mut clients =
        ["kept", "brief"].map(|key| connect(&program, &format!("--key {key} --template virtual")));
    assert!(clients.iter_mut().all(|client| look(client).contains("launcher")));
    let age = |seconds| {
        for emulator in emulators(&program) {
            let lock = program
                .home()
                .join(format!("locks/{}.connection", emulator["id"].as_str().unwrap()));
            std::fs::File::open(lock)
                .unwrap()
                .set_modified(
                    std::time::SystemTime::now() - std::time::Duration::from_secs(seconds),
                )
                .unwrap();
        }
        program.ok("task list");
        program.home().join("emulators").read_dir().unwrap().count()
    };
    assert_eq!(age(1_000), 2);
    clients.into_iter().for_each(Client::close);
    assert_eq!([age(270), age(301)], [2, 1]);
    assert_eq!(keys(&program), json!(["kept"]));
}

#[test]
fn the_handshake_does_not_wait_for_a_boot_and_leaving_mid_action_retires_the_phone() {
    let sdk = Sdk::installed();
    sdk.write("home/config.toml", "mcp.wait_seconds = 1");
    for killed in [false, true] {
        sdk.fault("slow", true);
        let mut client = connect(&sdk, "--key a");
        assert!(!client.tools().is_empty());
        let emulator = eventually(|| emulators(&sdk).pop());
        assert_eq!(emulator["state"], "stopped");
        assert!(look(&mut client).contains("still booting"));
        sdk.fault("slow", false);
        eventually(|| look(&mut client).contains("launcher").then_some(()));

        let server = format!("tcp:127.0.0.1:{}", emulators(&sdk)[0]["adb_server_port"]);
        assert!(
            sdk.other("adb")
                .args(["-L", &server, "shell", "virtual latency phone"])
                .output()
                .unwrap()
                .status
                .success()
        );
        client.send(
            "tools/call",
            json!({"name": "settings_navigate", "arguments": {"path": "System > Date & time"}}),
        );
        let steps =
            "SELECT count(*) FROM steps JOIN tasks ON tasks.id = steps.root WHERE NOT ended";
        eventually(|| {
            (sdk.database().query_row(steps, [], |row| row.get::<_, u32>(0)).unwrap() > 0)
                .then_some(())
        });
        if killed {
            drop(client)
        } else {
            client.close()
        }
        // After a kill, the process that waits for the phone to expire may be the one to retire it.
        let is_retired = || {
            keys(&sdk) == json!([]) && processes_with(emulator["id"].as_str().unwrap()).is_empty()
        };
        if killed {
            eventually(|| is_retired().then_some(()));
        }
        assert!(is_retired());
    }
}
