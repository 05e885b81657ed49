//! The command line, as a newcomer and a script use it.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};
use thenar_virtual_phone::Phone;

use crate::program::{Program, eventually, signal};
use crate::rig::{Adb, Process, free_port, guest, manifest, package, tools};

#[test]
fn the_demo_needs_no_phone_and_leaves_its_tasks_in_the_journal() {
    let program = Program::new();
    let told = program.ok("demo");
    assert_eq!(
        (told.matches("verified by the host").count(), told.matches("OUT_OF_SCOPE:").count()),
        (2, 1)
    );
    let tasks = program.json("task list")["tasks"].clone();
    assert_eq!(
        tasks.as_array().unwrap().iter().map(|task| &task["skill"]).collect::<Vec<_>>(),
        ["demo.trespass", "settings.navigate", "app.open"]
    );
    assert!(
        program
            .ok(&format!("task show {}", tasks[1]["id"].as_str().unwrap()))
            .contains("✓ tap Internet")
    );
    for path in ["", "thenar.db"].map(|name| program.home().join(name)) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn each_failure_has_its_exit_code_its_json_and_its_nearest_choice() {
    let program = Program::new();
    program.open_cart();
    let cases = [
        ("run settings.navigat path=a", 2, "SKILL_NOT_FOUND", "settings.navigate"),
        ("run ui.tap targt=a", 2, "INVALID_ARGUMENT", "Did you mean target?"),
        ("run ui.tap Cart", 2, "INVALID_ARGUMENT", "target="),
        ("run ui.key key=bakc", 2, "INVALID_ARGUMENT", "Did you mean back?"),
        ("run ui.observe --input [", 2, "INVALID_ARGUMENT", "--input"),
        ("run ui.observe --expect rol=x", 2, "INVALID_ARGUMENT", "Did you mean role?"),
        ("run ui.observe --device virtaul", 2, "DEVICE_NOT_FOUND", "Did you mean virtual?"),
        ("run ui.observe --device virtual:absent.xml", 2, "DEVICE_NOT_FOUND", "absent.xml"),
        ("run ui.observe --device R58M", 2, "ADB_UNAVAILABLE", "platform-tools"),
        ("run ui.observe --bogus", 2, "INVALID_ARGUMENT", "--bogus"),
        ("task show t_0", 2, "NOT_FOUND", "task list"),
        ("run ui.tap target=Pay", 1, "TARGET_NOT_FOUND", "Pay now"),
        ("run ui.observe --expect Receipt", 1, "NOT_VERIFIED", "Receipt"),
        ("run ui.tap 'target=Pay now'", 3, "APPROVAL_REQUIRED", "--yes"),
    ];
    for (line, exit, code, help) in cases {
        let (plain, json) = (program.run(line), program.run(&format!("{line} --json")));
        assert_eq!(
            (plain.exit, json.exit, &json.json()["error"]["code"]),
            (exit, exit, &json!(code)),
            "{line}"
        );
        assert!((plain.out + &plain.err).contains(help), "{line}");
    }
    program.ok("run ui.tap 'target=Pay now' --yes");
    assert_eq!(program.payments(), 1);
    program.ok("virtual reset");
    assert_eq!(program.payments(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn phones_are_found_through_adb_and_their_troubles_named() {
    let (adb, phone) = (Adb::start().await, Phone::built_in());
    let program = Program::with_adb(adb.port);
    assert_eq!(program.json("run ui.observe")["error"]["message"], "no phone is attached");
    let serial = adb.connect(&phone).await;
    let lost = program.json("run ui.observe --device 127.0.0.1:1");
    assert_eq!(lost["error"]["code"], "DEVICE_NOT_FOUND");
    assert!(lost["error"]["hint"].as_str().unwrap().contains("adb connect 127.0.0.1:1."));
    assert!(
        program
            .ok("run settings.navigate 'path=Network & internet > Internet'")
            .contains("verified by the host")
    );
    assert!(program.ok("devices").contains(&format!("{serial}  device  Virtual Phone")));
    // The helper is tried again, though it has just failed.
    phone.shell("virtual fault helper-broken on").await.unwrap();
    assert!(program.json("run ui.observe")["notes"][0].is_string());
    phone.shell("virtual fault helper-broken off; virtual log clear").await.unwrap();
    let exercised = program.json("doctor --exercise");
    let attempts = exercised["exercise"].as_array().unwrap();
    assert!(attempts.iter().all(|each| each["passed"] == true), "{exercised:#}");
    assert_eq!(exercised["phone"]["driver"], "helper");
    let log = phone.shell("virtual log").await.unwrap();
    for operation in ["screen", "settle", "touch", "key", "text", "screenshot", "apps"] {
        assert!(log.lines().any(|line| line == format!("helper {operation}")), "{operation}");
    }
    phone.shell("virtual fault locked on").await.unwrap();
    assert!(program.run("doctor").out.contains("the phone is locked"));
    phone.shell("virtual fault locked off; virtual fault drop-after-input on").await.unwrap();
    let ran = program.run("run ui.key key=home");
    assert_eq!(ran.exit, 4, "{}{}", ran.out, ran.err);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let offline = silent.local_addr().unwrap().to_string();
    let _connecting = Process(
        program.other("adb").args(["connect", &offline]).stdout(Stdio::null()).spawn().unwrap(),
    );
    let error = eventually(|| {
        Some(program.json(&format!("run ui.observe --device {offline}"))["error"].clone())
            .filter(|error| error["code"] == "DEVICE_UNAVAILABLE")
    });
    assert!(
        error["message"].as_str().unwrap().ends_with("is offline") && error["hint"].is_string()
    );
    assert_eq!(program.json("run ui.observe")["error"]["message"], "2 phones are attached");
}

#[test]
fn the_adb_server_is_started_when_it_is_not_running() {
    let program = Program::with_adb(free_port());
    let listed = program.json("devices");
    assert!(program.other("adb").arg("kill-server").status().unwrap().success());
    assert_eq!(listed["problems"], json!([]));
}

#[test]
fn doctor_and_config_work_without_adb() {
    let mut program = Program::new();
    assert_eq!(program.json("doctor")["ready"], true);
    program
        .environment
        .extend([("ANDROID_SERIAL", String::new()), ("THENAR_DRIVER", "stock".into())]);
    let ran = program.run("doctor");
    assert!(ran.exit == 1 && ran.out.contains("platform-tools"), "{}", ran.out);
    program.write("home/config.toml", "\u{feff}[budget]\r\ntask_actions = 7\r\n");
    let settings = program.json("config show")["settings"].clone();
    for (key, value, source) in [
        ("budget.task_actions", json!(7), "config.toml"),
        ("budget.task_seconds", json!(300), "default"),
        ("driver.mode", json!("stock"), "THENAR_DRIVER"),
    ] {
        assert!(
            settings
                .as_array()
                .unwrap()
                .contains(&json!({"key": key, "value": value, "source": source})),
            "{key}"
        );
    }
    program.write("home/config.toml", "\nredcat = true");
    assert!(program.run("config show").err.contains("config.toml, line 2"));
}

#[test]
fn only_the_pinned_jar_is_installed() {
    let program = Program::new();
    program.write("home/config.toml", "driver.mode = 'resident'");
    program.write("u2.jar", "something else");
    assert!(program.run("driver install --from u2.jar").err.contains("is not the pinned u2.jar"));
    let tools = tools();
    assert!(
        program
            .ok(&format!("driver install --from '{}'", tools.join("u2.jar").display()))
            .contains("network interfaces")
    );
    program.ok("run app.open app=Notes");
    program.ok("run ui.tap 'target=New note'");
    assert!(program.ok("run ui.type target=Title text=你好").contains("= 你好"));
    program.ok("driver remove");
    assert_eq!(
        program.json("run ui.type target=id=title text=你好")["error"]["code"],
        "UNSUPPORTED_TEXT"
    );
}

#[test]
fn a_refusal_to_read_is_in_the_audit_log_once_for_a_task() {
    let program = Program::new();
    program.ok("run app.open app=Shop");
    for (rule, skill, action) in [
        ("", "ui.observe", "observe"),
        ("", "ui.wait target=Cart timeout_ms=500", "observe"),
        ("capability = 'screenshot'", "ui.screenshot", "screenshot"),
    ] {
        program.write(
            "home/policy.toml",
            format!("[[rule]]\nid = 'no'\neffect = 'deny'\napp = '*.shop'\n{rule}"),
        );
        let (task, log) = (program.json(&format!("run {skill}")), program.json("audit export"));
        let own =
            log["entries"].as_array().unwrap().iter().filter(|entry| entry["task"] == task["id"]);
        let details: Vec<Value> = own
            .map(|entry| serde_json::from_str(entry["detail"].as_str().unwrap()).unwrap())
            .collect();
        let refusal = json!({"action": action, "app": "com.example.shop", "effect": "deny", "rule": "no", "error": "POLICY_DENIED"});
        assert_eq!(details, [refusal], "{skill}");
    }
    assert_eq!(program.json("policy show")["guards"][0]["name"], "pay");
}

#[test]
fn installing_shows_the_permissions_asks_and_grants_to_that_digest() {
    let program = Program::new();
    program.write(
        "a.wasm",
        package(&guest("script"), &manifest("observe tap", "com.example.shop", "")),
    );
    let refused = program.run("skill install a.wasm");
    assert!(
        refused.exit == 3
            && refused.err.contains("read the screen, tap")
            && refused.err.contains("EVERY APP"),
        "{}",
        refused.err
    );
    assert_eq!(program.run("run local.test").exit, 2);
    let digest = program.json("skill install a.wasm --yes")["digest"].as_str().unwrap().to_owned();
    assert_eq!(program.json("run local.test")["digest"], digest);
    assert!(
        program
            .ok("audit export")
            .lines()
            .any(|entry| entry.contains("\"grant\"") && entry.contains(&digest))
    );
    program.write(&format!("home/packages/{digest}.wasm"), package(&guest("claim_success"), ""));
    assert_eq!(program.json("run local.test")["error"]["code"], "TAMPERED");
    program.ok("skill install a.wasm");
    assert_eq!(program.json("run local.test")["output"], json!([]));
    assert!(program.run("run local/test").err.contains("local.test"));
    program.ok("skill remove local/test");
    assert_eq!(program.run("run local.test").exit, 2);
    program.write("b.wasm", include_bytes!("../../skills/dist/ui.wasm"));
    assert!(program.run("skill install b.wasm --yes").err.contains("reserved"));
}

#[test]
fn terminal_escapes_from_a_skill_are_spelled_out() {
    let program = Program::new();
    program.write("a.wasm", package(&guest("terminal_escapes"), &manifest("tap", "*", "")));
    for line in [
        "run a.wasm#local.test",
        "run a.wasm#local.test fail=true",
        "run a.wasm#local.test --json",
        "task list --json",
    ] {
        let ran = program.run(line);
        assert!(
            ran.out.contains("[2J")
                && !(ran.out + &ran.err).contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{line}"
        );
    }
    assert!(!program.ok("audit export").contains(['\u{1b}', '\u{9b}', '\u{202e}']));
}

#[test]
fn an_approval_comes_from_the_terminal_or_from_another_process() {
    let program = Program::new();
    for (answer, payments) in [("\n", 0), ("y\n", 1)] {
        program.open_cart();
        let terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn([os.environ['THENAR'], 'run', 'ui.tap', 'target=Pay now'])))";
        let mut asking = Process(
            program
                .other("python3")
                .args(["-c", terminal])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        );
        eventually(|| program.ok("approval list").contains("Total: $24.00").then_some(()));
        asking.0.stdin.as_mut().unwrap().write_all(answer.as_bytes()).unwrap();
        assert_eq!(
            (eventually(|| asking.0.try_wait().unwrap()).success(), program.payments()),
            (payments == 1, payments)
        );
    }
    for (command, exit) in
        [("approval deny", 3), ("task cancel", 1), ("", 1), ("approval approve", 0)]
    {
        program.open_cart();
        let mut waiting = Process(
            program
                .command("run ui.tap 'target=Pay now' --wait")
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let task = eventually(|| {
            program.json("approval list")["approvals"][0]["task"].as_str().map(str::to_owned)
        });
        eventually(|| {
            program
                .ok("doctor")
                .contains(&format!("held by {task} (ui.tap, waiting)"))
                .then_some(())
        });
        program.ok("run ui.observe");
        if command.is_empty() {
            signal(&waiting, "INT")
        } else {
            drop(program.ok(&format!("{command} {task}")))
        }
        assert_eq!(waiting.0.wait().unwrap().code(), Some(exit), "{command}");
    }
    assert_eq!(program.payments(), 2);
}

#[test]
fn policy_explain_names_the_rule() {
    let program = Program::new();
    program
        .write("home/policy.toml", "[[rule]]\nid = 'no-bank'\neffect = 'deny'\napp = 'com.bank.*'");
    let cases = [
        ("--app com.bank.one", "deny", "no-bank"),
        ("--app a.b --label Display", "allow", "standard"),
        ("--app a.b --label OK --context 'Delete it?'", "ask", "standard:delete"),
        ("--app a.b --skill ui.type --password", "ask", "standard:sensitive-field"),
        ("--app a.b --skill device.notifications", "ask", "standard:notifications"),
        ("--app a.b --skill device.set", "ask", "standard:phone-state"),
        ("--app a.b --skill ui.drag --label Trash", "ask", "standard:delete"),
        ("--app a.b --skill settings.navigate", "deny", "manifest"),
    ];
    for (question, effect, rule) in cases {
        let decision = program.json(&format!("policy explain {question}"));
        assert_eq!((&decision["effect"], &decision["rule"]), (&json!(effect), &json!(rule)));
    }
    program.write("bad.toml", "[[rule]]\neffect = 'no'");
    assert_eq!(
        (program.run("policy check").exit, program.run("policy check bad.toml").exit),
        (0, 2)
    );
}

#[test]
fn the_audit_log_shows_any_edit_and_survives_archiving() {
    let edits = [
        "UPDATE audit SET caller = 'x' WHERE seq = 2",
        "DELETE FROM audit WHERE seq = 1",
        "DELETE FROM audit WHERE seq = 3",
        "DELETE FROM audit WHERE seq = (SELECT max(seq) FROM audit)",
        "DELETE FROM audit",
        "UPDATE audit SET seq = -seq WHERE seq IN (2, 3); UPDATE audit SET seq = 5 + seq WHERE seq < 0",
        "UPDATE audit_marks SET (seq, hash) = (SELECT seq, hash FROM audit WHERE seq = 1) WHERE name = 'anchor'; DELETE FROM audit WHERE seq = 1",
    ];
    for edit in edits {
        let program = Program::new();
        program.open_cart();
        program.ok("audit verify");
        program.database().execute_batch(edit).unwrap();
        assert_eq!(program.run("audit verify").exit, 1, "{edit}");
    }
    let program = Program::new();
    program.open_cart();
    let (whole, head) = (
        program.ok("audit export"),
        program.json("audit verify")["head"].as_str().unwrap().to_owned(),
    );
    program.ok("audit archive old.jsonl --keep 1");
    let kept = std::fs::read_to_string(program.folder.path().join("old.jsonl")).unwrap()
        + &program.ok("audit export");
    assert!(kept.starts_with(&whole));
    program.ok(&format!("audit verify --head {head}"));
    assert_eq!(
        (program.run("audit verify --head 00").exit, program.run("audit archive old.jsonl").exit),
        (1, 2)
    );
}
