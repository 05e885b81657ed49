//! What users of a release rely on: the files that it made, and its commands, tools and routes.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::http::Server;
use crate::mcp::Client;
use crate::program::Program;
use crate::rig::{root, snapshot};

/// The folders that `tests/fixtures/make` has written.
fn releases() -> Vec<PathBuf> {
    let folders =
        root().join("tests/fixtures").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = folders.filter(|folder| folder.join("home").exists()).collect();
    assert!(!releases.is_empty());
    releases
}

/// Release 0.1.0 kept no learned skill, idempotency key, lab or skill with every import.
fn releases_after_the_first() -> Vec<PathBuf> {
    let mut releases = releases();
    releases.retain(|release| !release.ends_with("0.1.0"));
    assert!(!releases.is_empty());
    releases
}

fn with_copy_of(release: &std::path::Path) -> Program {
    let mut program = Program::new();
    program.environment.push(("SHOP_PASSWORD", "correct-horse".into()));
    assert!(
        program.other("cp").arg("-R").arg(release.join(".")).arg(".").status().unwrap().success()
    );
    program
}

/// An object may gain keys, and nothing else may change.
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().for_each(|(key, then)| {
            assert_holds(
                now.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone")),
                then,
                &format!("{path}.{key}"),
            );
        }),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter()
                .zip(then)
                .for_each(|(now, then)| assert_holds(now, then, &format!("{path}[]")));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn a_released_data_folder_opens_whole_and_goes_on_working() {
    for release in releases() {
        let program = with_copy_of(&release);
        let shown: Value =
            serde_json::from_slice(&std::fs::read(release.join("shown.json")).unwrap()).unwrap();
        for (command, then) in shown.as_object().unwrap() {
            assert_holds(&program.json(command), then, command);
        }
        let tasks = shown["task list"]["tasks"].as_array().unwrap();
        let screenshot = tasks.iter().find(|task| task["skill"] == "ui.screenshot").unwrap();
        let picture = screenshot["artifacts"][0]["id"].as_str().unwrap();
        let file =
            program.json(&format!("artifact get {picture}"))["file"].as_str().unwrap().to_owned();
        image::open(program.folder.path().join(file)).unwrap();

        assert_eq!(program.payments(), 1);
        assert_eq!(program.json("run app.open app=Weather")["error"]["code"], "POLICY_DENIED");
        for skill in ["acme.rust", "acme.flow"] {
            assert_eq!(program.json(&format!("run {skill}"))["verified"], true);
        }
        assert_eq!(program.json("emulator start ann")["state"], "running");
        program.ok("audit verify");
        let widened = "SELECT count(*) FROM packages WHERE covers_vendor_settings";
        let widened: i64 = program.database().query_row(widened, [], |row| row.get(0)).unwrap();
        assert!(widened == 0 || !release.ends_with("0.1.0"));
        let token = std::fs::read_to_string(release.join("token")).unwrap();
        assert_eq!(Server::of(program).ask(token.trim(), "GET /v1/tasks").status, 200);
    }
}

#[test]
fn a_released_signed_skill_installs_and_runs() {
    for release in releases() {
        let program = with_copy_of(&release);
        std::fs::remove_dir_all(program.home()).unwrap();
        program.ok("skill install rust.wasm --yes");
        assert!(program.json("skill show acme.rust")["key"].is_string());
        assert_eq!(program.json("run acme.rust page=Display")["verified"], true);
    }
}

#[test]
fn a_released_skill_that_imports_the_whole_wit_runs() {
    for release in releases_after_the_first() {
        let steps = json!([
            ["open", "Settings"],
            ["info"],
            ["tap", "Battery"],
            ["verify", "Battery Saver"]
        ]);
        let input = json!({"steps": steps});
        let task = with_copy_of(&release).json(&format!("run ./script.wasm --input '{input}'"));
        assert_eq!(
            (&task["verified"], &task["output"][1]["api_level"]),
            (&json!(true), &json!(34))
        );
    }
}

#[test]
fn the_planner_still_uses_a_skill_that_a_release_learned() {
    for release in releases_after_the_first() {
        let program = with_copy_of(&release);
        program.ok("run settings.toggle target='Dark theme' on=false");
        let task = program.json("agent 'turn on dark theme'");
        assert_eq!(task["verified"], true);
        let steps = task["steps"].as_array().unwrap();
        assert!(steps.iter().any(|step| step["skill"] == "local.dark"), "{task:#}");
    }
}

#[test]
fn a_key_that_was_spent_with_a_release_still_leads_to_its_task() {
    for release in releases_after_the_first() {
        let read = |name: &str| std::fs::read_to_string(release.join(name)).unwrap();
        let then: Value = serde_json::from_str(&read("keyed-task.json")).unwrap();
        let server = Server::of(with_copy_of(&release));
        let submit = |path: &str| {
            let line = "POST /v1/skills/settings.navigate/invoke";
            let body = json!({"input": {"path": path}});
            server.with(read("token").trim(), line, "Idempotency-Key: kept\r\n", body)
        };
        assert_holds(&submit("Battery").json(), &then, "the task");
        assert_eq!(submit("Display").status, 409);
    }
}

#[test]
fn a_released_lab_takes_a_new_member_and_keeps_its_others() {
    for release in releases_after_the_first() {
        let program = with_copy_of(&release);
        program.ok("lab init lab --agent new");
        let now = |name: &str| std::fs::read_to_string(program.folder.path().join(name)).unwrap();
        assert!(now("lab/nats.conf").contains("new"));
        for member in ["lab/agent-ci.toml", "lab/node-desk.toml", "lab/operator-admin.toml"] {
            let then = std::fs::read_to_string(release.join(member)).unwrap();
            let [now, then] = [now(member), then].map(|text| toml::from_str(&text).unwrap());
            assert_holds(&now, &then, member);
        }
    }
}

/// The help of a command and of all below it.
fn helps(program: &Program, command: &str) -> String {
    let help = program
        .command(&format!("{command} --help"))
        .env("COLUMNS", "100")
        .output()
        .unwrap()
        .stdout;
    let help = String::from_utf8(help).unwrap();
    // The outermost help lists its commands under several headings.
    let first_heading = if command.is_empty() { "Get started:\n" } else { "Commands:\n" };
    let rest = help.split_once(first_heading).map_or("", |(_, rest)| rest);
    let listed = rest.split("Options:").next().unwrap().split("Arguments:").next().unwrap();
    let below = listed
        .lines()
        .filter(|line| line.starts_with("  ") && !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let below: String = below
        .filter(|name| *name != "help")
        .map(|name| helps(program, &format!("{command} {name}")))
        .collect();
    // Every command has the global options, so they stand once.
    let is_global = |line: &str| {
        ["-d, --device", "--lab <", "--json", "-h, --help"]
            .iter()
            .any(|option| line.trim().starts_with(option))
    };
    let mut skipping = false;
    let own = help.lines().filter(|line| {
        skipping =
            !command.is_empty() && (is_global(line) || skipping && line.starts_with("        "));
        !skipping && !line.trim().is_empty()
    });
    format!(
        "$ thenar{command}\n{}\n{below}",
        own.map(|line| format!("{}\n", line.trim_end())).collect::<String>()
    )
}

#[test]
fn the_commands_are_as_they_were() {
    snapshot(
        "tests/fixtures/surface/cli.txt",
        &format!("{}\n", helps(&Program::new(), "").trim_end()),
    );
}

#[test]
fn the_tools_are_as_they_were() {
    let program = Program::new();
    let tools = Client::start(&program, "2025-06-18", false).tools();
    snapshot("tests/fixtures/surface/tools.json", &format!("{:#}\n", json!(tools)));
}

#[test]
fn the_routes_are_as_they_were() {
    let document = Server::start("").ask("", "GET /openapi.json").json();
    snapshot("tests/fixtures/surface/openapi.json", &format!("{document:#}\n"));
}
