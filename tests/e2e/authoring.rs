//! An author's loop: watching, debuggers, what a build warns of, and what may be published.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::languages::{author, copy};
use crate::program::{Program, refused, shell};
use crate::publisher::{key, source};
use crate::rig::{Process, root};

/// A new skill named `local.mine`, in the folder `mine`.
fn new_skill(language: &str) -> Program {
    let program = author();
    program.ok(&format!("skill new mine --lang {language}"));
    program
}

fn edit(program: &Program, file: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(program.folder.path().join(file)).unwrap();
    assert!(text.contains(old), "{old}: {text}");
    program.write(file, text.replace(old, new));
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part}\n{text}");
    }
}

#[test]
fn watch_runs_again_on_each_save_and_outlasts_a_broken_file() {
    let program = new_skill("python");
    let mut command = program.command("skill test mine --watch --json");
    let mut process =
        Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let results = BufReader::new(process.0.stdout.take().unwrap());
    let mut results =
        serde_json::Deserializer::from_reader(results).into_iter::<serde_json::Value>();
    let mut next = || results.next().unwrap().unwrap();
    assert_eq!(next()["passed"], 2);
    edit(&program, "mine/skill.py", "def ", "fed ");
    assert_eq!(next()["error"]["code"], "BUILD_FAILED");
    edit(&program, "mine/skill.py", "fed ", "def ");
    assert_eq!(next()["passed"], 2);
    edit(&program, "mine/skill.toml", ", \"tap\"", "");
    assert_eq!(next()["cases"][0]["task"]["error"]["code"], "CAPABILITY_DENIED");
    assert!(!program.folder.path().join("mine/.thenar/component.wasm").exists());
}

#[test]
fn pdb_stops_at_a_breakpoint_and_where_the_skill_fails() {
    let program = new_skill("python");
    edit(&program, "mine/skill.py", "    return", "    breakpoint()\n    return");
    program.ok("skill test mine");
    let mut command = program.command("skill test mine --debug");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Each case is a process of its own, which would read the next one's lines too.
    let mut input = child.stdin.take().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut read_until = |part: &str| assert!(said.any(|line| line.contains(part)), "{part}");
    writeln!(input, "p 'at ' + phone.look().title\np phone.press_key('home')\nc").unwrap();
    read_until("'at Battery'");
    read_until("CAPABILITY_DENIED");
    read_until("TARGET_NOT_FOUND");
    writeln!(input, "p page.upper()\nc").unwrap();
    read_until("TELEPORT");
    let ended = child.wait_with_output().unwrap();
    has(&String::from_utf8_lossy(&ended.stdout), &["2 passed"]);
}

#[test]
fn nodes_inspector_stops_in_a_skill_and_can_call_the_phone() {
    let mut program = new_skill("js");
    program.environment.push(("NODE_OPTIONS", "--inspect-port=127.0.0.1:0".into()));
    edit(&program, "mine/skill.js", "  return", "  debugger;\n  return");
    let mut command = program.command("skill test mine --debug --case battery");
    let mut process =
        Process(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let mut said = BufReader::new(process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address = said.find_map(|line| Some(line[line.find("ws://")?..].to_owned())).unwrap();
    let script = root().join("tests/clients/use-inspector.mjs");
    let expression = "`${page} in ${phone.look().app}`";
    let answer = shell(&program, &format!("node {} {address} '{expression}'", script.display()));
    assert_eq!(answer.trim(), "Battery in com.android.settings");
    assert!(process.0.wait().unwrap().success());
}

#[test]
fn pytest_calls_a_skills_functions_through_the_gate() {
    let program = new_skill("python");
    edit(
        &program,
        "mine/skill.toml",
        "\"com.android.settings\"",
        "\"com.android.settings\", \"com.example.shop\"",
    );
    program.write(
        "mine/test_gate.py",
        std::fs::read(root().join("tests/sdks/gate_checks.py")).unwrap(),
    );
    let said = shell(&program, "cd mine; pytest -q -rA -p no:schemathesis || true");
    has(
        &said,
        &[
            "5 passed, 2 errors",
            "ERROR test_gate.py::test_a_wrong_screen",
            "ERROR test_gate.py::test_a_wrong_key",
        ],
    );
}

#[test]
fn code_that_node_cannot_load_is_built_instead() {
    let program = new_skill("js");
    program.write("mine/names.json", r#"{"app": "com.android.settings"}"#);
    program.write("mine/more.js", "export { default as names } from './names.json';");
    edit(
        &program,
        "mine/skill.js",
        "phone.skill(",
        "import { names } from './more';\nphone.skill(",
    );
    edit(&program, "mine/skill.js", "\"com.android.settings\"", "names.app");
    program.ok("skill test mine");
    assert!(!program.folder.path().join("mine/.thenar/component.wasm").exists());
    edit(&program, "mine/skill.js", "'./more'", "'./missing'");
    let ran = program.run("skill test mine");
    has(&ran.err, &["so it is built instead", "BUILD_FAILED"]);
}

#[test]
fn a_build_names_what_callees_need_what_no_test_used_and_a_stale_signature() {
    let program = Program::new();
    let warnings = || program.json("skill build -o a.wasm")["warnings"].clone();
    program.write(
        "skill.toml",
        source("acme/a", "1.0.0", "'call'")
            .replace("steps = [", "calls = ['settings.toggle']\nsteps = ["),
    );
    has(
        warnings()[0].as_str().unwrap(),
        &["acme.a calls also need", "\"tap\"", "\"swipe\"", "\"keys\"", "line 8"],
    );

    program.write("skill.toml", source("acme/a", "1.0.0", "'screenshot', 'tap'"));
    assert_eq!(warnings(), json!([]));
    program.write("tests.toml", "[[case]]\nname = 'opens'");
    has(warnings()[0].as_str().unwrap(), &["No test of acme.a used \"screenshot\", \"tap\"."]);

    program.ok(&format!("skill sign a.wasm --key {}", key(&program, "acme")));
    assert_eq!(warnings().as_array().unwrap().len(), 1);
    program.write("skill.toml", source("acme/a", "1.0.1", ""));
    has(&program.run("skill build -o a.wasm").err, &["a.wasm.sig is a stale signature"]);
}

#[test]
fn a_package_is_renamed_and_is_published_only_if_it_starts_and_passes() {
    let program = new_skill("c");
    program.ok(&format!("market init shop --key {}", key(&program, "key")));
    let publish = "market publish mine/mine.wasm --market shop --key key";
    let build = |line: &str| {
        program.ok(line);
        program.ok("skill sign mine/mine.wasm --key key");
    };
    build("skill build mine");
    refused(&program, publish, "INVALID_ARGUMENT", "thenar skill rename");
    refused(&program, "skill rename Not_A_Name mine", "INVALID_ARGUMENT", "Not_A_Name");
    assert_eq!(program.json("skill rename acme mine")["skills"], json!(["acme.mine"]));

    // The code still has the old name.
    build("skill pack mine/.thenar/component.wasm --manifest mine/skill.toml -o mine/mine.wasm");
    for line in [publish, "market check mine/mine.wasm --market shop"] {
        refused(
            &program,
            line,
            "INVALID_PACKAGE",
            "acme/mine cannot start: acme.mine is in skill.toml",
        );
    }

    edit(&program, "mine/tests.toml", "Battery Saver", "Battery Spender");
    build("skill build mine");
    refused(
        &program,
        publish,
        "AUDIT_FAILED",
        "fails 1 test as a component: opens the battery page",
    );
    edit(&program, "mine/tests.toml", "Battery Spender", "Battery Saver");
    program.ok("market check mine/mine.wasm --market shop");
    assert!(!program.folder.path().join("shop/packages").exists());
    has(&program.ok(publish), &["Published acme/mine 0.1.0. It passes 2 tests."]);
}

#[test]
fn a_caller_that_ends_with_a_verified_callee_is_verified() {
    let program = Program::new();
    let toggle = r#"{ call = "settings.toggle", input = { target = "Dark theme", on = true } }"#;
    let open = r#"{ open = "com.example.shop" }"#;
    for (steps, is_verified) in [
        (toggle.to_owned(), true),
        (format!(r#"{toggle}, {{ key = "volume_up" }}"#), false),
        (
            format!(
                r#"{open}, {{ call = "ui.tap", input = {{ target = "Cart", expect = "Pay now" }} }}"#
            ),
            true,
        ),
        (r#"{ call = "ui.key", input = { key = "volume_up", expect = "Pay now" } }"#.into(), false),
    ] {
        let calls = r#""settings.toggle", "ui.tap", "ui.key""#;
        program.write("skill.toml", crate::flows::flow(&steps).replace("\"ui.find\"", calls));
        let task = program.json("run . --yes");
        assert_eq!(
            (&task["status"], &task["verified"]),
            (&json!("succeeded"), &json!(is_verified)),
            "{steps}: {task}"
        );
    }
}

#[test]
fn an_empty_list_shows_in_the_text_that_a_model_reads() {
    let program = Program::new();
    let mut client = crate::mcp::Client::start(&program, "2025-11-25", false);
    let result = client.call("app_list", json!({"filter": "nothing"}));
    has(result["content"][0]["text"].as_str().unwrap(), &["apps=[]"]);
}

#[test]
fn the_example_market_is_published_as_its_page_says_and_passes_on_every_make() {
    let mut program = Program::new();
    copy(&root().join("examples/market"), &program.folder.path().join("flows"));
    program.environment.retain(|(name, _)| *name != "HOME");
    program.environment.push(("HOME", program.folder.path().display().to_string()));
    shell(&program, "mkdir .ssh");
    key(&program, ".ssh/id_ed25519");
    let page = std::fs::read_to_string(root().join("examples/market/README.md")).unwrap();
    // Publishing runs each flow's tests, so the build need not.
    let commands = page
        .split("```sh")
        .nth(2)
        .unwrap()
        .replace("```", "")
        .replace("skill build", "skill build --no-test");
    let said = shell(&program, &format!("PATH=${{THENAR%/*}}:$PATH; cd flows\n{commands}"));
    assert_eq!(said.matches("It passes").count(), 10, "{said}");
    for flow in root()
        .join("examples/market")
        .read_dir()
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir())
    {
        let tests = std::fs::read_to_string(flow.path().join("tests.toml")).unwrap();
        for profile in thenar_virtual_phone::PROFILES {
            has(&tests, &[&format!("phone = \"{}\"", profile.name)]);
        }
    }
    assert_eq!(program.json("market add shop")["packages"], 10);
    program.ok("skill install acme/dark-theme --yes");
    assert_eq!(program.json("run acme.dark_theme on=true")["verified"], true);
}

#[test]
fn a_failure_that_is_caught_after_a_verified_callee_ends_its_proof() {
    let program = new_skill("python");
    edit(
        &program,
        "mine/skill.toml",
        "\"tap\"]",
        "\"tap\", \"keys\", \"text\", \"call\"]\ncalls = ['settings.navigate']",
    );
    edit(&program, "mine/skill.toml", "postconditions", "# postconditions");
    for (last, is_verified) in
        [("pass", true), ("phone.tap('Nowhere')", false), ("phone.call('ui.tap')", false)]
    {
        let code = format!(
            "import thenar as phone\n@phone.skill('local.mine')\ndef run(page):\n  phone.call('settings.navigate', path=page)\n  \
             try: {last}\n  except phone.Failure: pass"
        );
        program.write("mine/skill.py", code);
        program.write("mine/tests.toml", format!("[[case]]\nname = 'a'\nverified = {is_verified}"));
        program.ok("skill test mine");
    }
}

#[test]
fn code_that_does_not_load_is_named_without_a_build() {
    let program = new_skill("python");
    for (code, words) in [
        ("import jsn", "No module named 'jsn'"),
        ("import time; time.sleep(99)", "did not load within"),
    ] {
        program.write("mine/skill.py", code);
        refused(&program, "skill test mine", "BUILD_FAILED", words);
    }
    assert!(!program.folder.path().join("mine/.thenar/entry").exists());
    program.write("mine/tests.toml", b"\xff\xfe#\0");
    refused(&program, "skill rename acme mine", "INVALID_ARGUMENT", "tests.toml is UTF-16");
}

#[test]
fn a_strangers_suite_builds_and_reads_nothing_outside_its_folder() {
    let program = new_skill("python");
    shell(
        &program,
        "mkdir -p flow/tests mine/.venv/bin; mkfifo pipe; printf '#!/bin/sh\ntouch ran' > mine/.venv/bin/componentize-py; chmod +x mine/.venv/bin/*",
    );
    program.write("flow/skill.toml", source("acme/a", "1.0.0", ""));
    program.write("flow/tests/builds.toml", "packages = ['../../mine']\n[[case]]\nname = 'a'");
    program.ok("skill build flow");
    program.write("flow/tests/reads.toml", "[[case]]\nname = 'a'\nphone = '../../pipe'");
    program.ok(&format!("market init shop --key {}", key(&program, "key")));
    program.ok("skill sign flow/a.wasm --key key");
    has(
        &program.ok("market publish flow/a.wasm --market shop --key key"),
        &["no tests were run", "was skipped"],
    );
    assert!(!program.folder.path().join("mine/ran").exists());
}

#[test]
fn a_package_that_crashes_before_its_first_call_is_not_published() {
    let program = Program::new();
    let module = r#"(module (memory (export "memory") 1)
        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 64)
        (func (export "run") (param i32 i32 i32 i32) (result i32) unreachable))"#;
    program.write("module.wasm", wat::parse_str(module).unwrap());
    program.write("skill.toml", source("acme/a", "1.0.0", "").replace("steps =", "# steps ="));
    program.ok("skill pack module.wasm --manifest skill.toml -o a.wasm");
    program.ok(&format!("market init shop --key {}", key(&program, "key")));
    program.ok("skill sign a.wasm --key key");
    refused(
        &program,
        "market publish a.wasm --market shop --key key",
        "INVALID_PACKAGE",
        "cannot start",
    );
}
