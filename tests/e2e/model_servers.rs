//! The planner against each API and each server's rules, and its key in a real keyring.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::clients::client;
use crate::model::{KEY, Model, Say, call, text};
use crate::program::{Program, eventually};
use crate::rig::{Process, tools};

/// Starts a program, and gives the first line that it prints.
fn started(command: &mut Command) -> (Process, String) {
    let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (process, line)
}

#[test]
fn each_api_and_each_strict_server_takes_two_rounds() {
    let host = Program::new();
    let (_server, address) = started(&mut client(&host, &tools(), "strict_models.py"));
    for (api, path, corrections) in [
        ("chat", "openai/v1", [1, 0]),
        ("chat", "mistral/v1", [1, 1]),
        ("chat", "deepseek/v1", [0, 0]),
        ("chat", "openrouter/v1", [0, 0]),
        ("responses", "openai/v1/", [0, 0]),
        ("anthropic", "anthropic/v1/messages", [0, 0]),
        ("gemini", "gemini/v1beta", [0, 0]),
        ("ollama", "ollama/v1", [0, 0]),
    ] {
        let mut program = Program::new();
        program.environment.extend([
            ("THENAR_MODEL_BASE_URL", format!("{address}/{path}")),
            ("THENAR_MODEL", "m".into()),
            ("THENAR_MODEL_API", api.into()),
            ("THENAR_MODEL_API_KEY", KEY.into()),
        ]);
        program.write("home/config.toml", "model.screenshots = true");
        let doctor = program.run("doctor --model");
        assert!(doctor.exit == 0 && doctor.out.contains("which answers"), "{path}: {}", doctor.out);

        let task = program.json("agent 'open notes' --app Notes");
        assert_eq!(task["verified"], true, "{path}: {}", task["error"]);
        assert_eq!(task["output"]["tokens"], 220, "{path}");
        let retries = [0, 1].map(|round| task["rounds"][round]["retries"].clone());
        assert_eq!(retries, corrections, "{path}");

        let task = program.json("agent 'think too long'");
        assert!(task["error"]["message"].as_str().unwrap().contains("cut off"), "{path}: {task}");
        assert_eq!(task["steps"], json!([]));
    }
}

#[test]
fn a_refusal_is_read_where_each_server_puts_it() {
    let (model, program) = Model::with_program();
    let busy = json!([{"error": {"message": "Quota", "details": [{}, {"retryDelay": "1.2s"}]}}]);
    let busy = Say::Raw(429, "", busy.to_string());
    let open = call("app_open", json!({"app": "Notes"}));
    model.will(&[busy.clone(), busy, open, call("finish", json!({}))]);
    assert_eq!(program.json("agent notes --app Notes")["rounds"][0]["retries"], 2);
    let heard = model.heard();
    assert!((heard[2].at - heard[0].at).as_millis() >= 2_400);

    let routed = json!({"error": {"message": "Provider error", "metadata": {"raw": "No credit"}}});
    let moved = json!({"error": {"message": "This model is only supported in v1/responses"}});
    for (status, headers, body, said, requests) in [
        (400, "", routed, "No credit", 1),
        (404, "", moved, "api = \"responses\"", 1),
        (429, "retry-after: 0\r\n", json!({}), "HTTP 429", 4),
        (400, "", json!({"error": "max_completion_tokens reasoning_effort"}), "HTTP 400", 3),
    ] {
        model.will(&[Say::Raw(status, headers, body.to_string())]);
        let ran = program.run("agent notes");
        assert!((ran.out + &ran.err).contains(said), "{}", ran.err);
        assert_eq!(model.heard().len(), requests);
    }
}

#[test]
fn the_operator_adds_and_removes_request_fields() {
    let (model, mut program) = Model::with_program();
    program.write(
        "home/config.toml",
        "[model]\nomit = ['max_completion_tokens', 'a.b']\nextra = { temperature = 0.5, a = { b = 1, c = [2] } }",
    );
    model.will(&[text("No.")]);
    let doctor = program.run("doctor --model");
    assert!(doctor.exit == 1 && doctor.out.contains("made no tool call"), "{}", doctor.out);
    let body = model.heard().remove(0).body;
    assert_eq!((&body["temperature"], &body["a"]), (&json!(0.5), &json!({"c": [2]})));
    assert!(body.get("max_completion_tokens").is_none());
    program.environment.push(("THENAR_MODEL_API", KEY.into()));
    let ran = program.run("agent notes");
    assert!(ran.exit == 2 && ran.err.contains("anthropic") && !ran.err.contains(KEY));
}

fn with_input(command: &mut Command, input: &str) -> Process {
    let mut process = Process(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    process.0.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    process
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs GNOME Keyring")]
fn a_key_and_a_secret_are_kept_in_a_real_secret_service() {
    let (model, mut program) = Model::with_program();
    let home = program.folder.path().display().to_string();
    // This bus starts no service by itself, so only the keyring below can answer.
    program.write(
        "bus.conf",
        format!(
            "<busconfig><listen>unix:path={home}/bus</listen><policy context='default'>\
             <allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/>\
             </policy></busconfig>"
        ),
    );
    let (_bus, address) =
        started(program.other("dbus-daemon").args(["--config-file=bus.conf", "--print-address"]));
    program.environment.extend([
        ("THENAR_MODEL_API_KEY", String::new()),
        ("DBUS_SESSION_BUS_ADDRESS", address),
        ("HOME", home.clone()),
        ("XDG_DATA_HOME", home.clone()),
        ("XDG_RUNTIME_DIR", home),
    ]);
    let gives = |line: &str, input: &str| {
        with_input(&mut program.command(line), input).0.wait().unwrap().success()
    };
    assert!(!gives("model save-key", KEY) && program.ok("doctor").contains("HTTP 401"));

    let words = ["--foreground", "--unlock", "--components=secrets"];
    let _keyring = with_input(program.other("gnome-keyring-daemon").args(words), "login");
    eventually(|| gives("model save-key", &format!("{KEY}\r\n")).then_some(()));
    assert!(program.ok("doctor").contains("which answers, with the key in the OS keyring"));
    assert!(gives("secret set shop --app com.example.shop", "correct-horse\n"));
    program.ok("run app.open app=Shop");
    program.ok("run ui.tap target='Sign in'");
    program.ok("run ui.type target=Password secret=shop --yes");
    assert!(program.files_with(KEY).is_empty());

    program.environment.push(("THENAR_MODEL_BASE_URL", Model::start().url));
    assert!(program.ok("doctor").contains("HTTP 401"));
    program.environment.push(("THENAR_MODEL_BASE_URL", model.url));
    program.ok("model forget-key");
    assert!(program.ok("doctor").contains("HTTP 401"));
}
