//! A password that is given as plain text reaches the phone, and neither a file nor the log.

use std::process::Stdio;

use serde_json::json;

use crate::http::Server;
use crate::mcp::Client;
use crate::program::{Program, eventually};
use crate::rig::Process;

const PASSWORD: &str = "Tr0ub4dor-3";
const TYPE: &str = "run ui.type target=Password text=Tr0ub4dor-3 --yes";

fn at_login(program: &Program) {
    program.ok("run app.open app=Shop from_start=true");
    program.ok("run ui.tap 'target=Sign in'");
}

#[track_caller]
fn assert_is_in_no_file(program: &Program) {
    assert_eq!(program.files_with(PASSWORD), [""; 0]);
}

#[test]
fn it_is_not_stored_while_a_reader_blocks_the_database_or_after_the_app_shows_it() {
    let program = Program::new();
    at_login(&program);
    let reader = program.database();
    reader.execute_batch("BEGIN; SELECT count(*) FROM audit").unwrap();
    let task = program.json(TYPE);
    assert_eq!(
        (&task["status"], &task["input"]["text"]),
        (&json!("succeeded"), &json!("[secret]"))
    );
    assert_is_in_no_file(&program);
    drop(reader);

    program.ok("run ui.tap 'target=Show password'");
    assert!(program.ok("run ui.observe").contains("You typed [secret]"));
    program.ok("run ui.tap target=contains=typed");
    program.write("home/policy.toml", "[[rule]]\neffect = 'ask'\ncapability = 'tap'");
    program.ok("run ui.tap target=contains=typed --yes");
    assert_is_in_no_file(&program);

    let count = "SELECT count(*) FROM recent_passwords";
    let hashes = || program.database().query_row(count, [], |row| row.get::<_, u32>(0)).unwrap();
    assert_eq!(hashes(), 1);
    program.database().execute("UPDATE recent_passwords SET expires_at = '2020'", []).unwrap();
    program.ok("task list");
    assert_eq!(hashes(), 0);
}

#[test]
fn it_is_not_stored_if_its_field_is_never_found_or_its_task_never_runs() {
    let server = Server::start("");
    let program = &server.program;
    at_login(program);
    let mistyped = program.json(&TYPE.replace("=Password", "=Pasword"));
    assert_eq!(mistyped["error"]["code"], "TARGET_NOT_FOUND");
    assert_eq!(
        program.json(&format!("task replay {}", mistyped["id"].as_str().unwrap()))["same"],
        true
    );

    let _holder = Process(
        program.command("run ui.wait target=Never timeout_ms=60000 --json").spawn().unwrap(),
    );
    eventually(|| program.json("task list --status running")["tasks"].get(0).cloned());
    let body = json!({"skill": "ui.type", "input": {"target": "Password", "text": PASSWORD}});
    let queued =
        server.with(&server.agent, "POST /v1/tasks", "Idempotency-Key: a\r\n", body).json();
    let cancelled = program.json(&format!("task cancel {}", queued["id"].as_str().unwrap()));
    assert_eq!(
        (&cancelled["status"], &cancelled["input"]["text"]),
        (&json!("cancelled"), &json!("[withheld]"))
    );
    assert_is_in_no_file(program);
}

#[test]
fn a_flow_that_fails_before_it_types_keeps_no_password_and_still_replays() {
    let program = Program::new();
    at_login(&program);
    for steps in [
        "{ tap = 'Nothing', seconds = 0 }, \
         { call = 'ui.type', input = { target = 'Password', text = '{word}' } }",
        "{ type = 'my {word}', into = 'Nothing', seconds = 0 }",
    ] {
        let manifest = format!(
            "[package]\nname = 'local/a'\nversion = '1.0.0'\n\
             [[skill]]\nname = 'local.a'\ndescription = 'a'\napps = ['*']\ncalls = ['ui.type']\n\
             capabilities = ['observe', 'tap', 'text', 'call']\nsteps = [{steps}]\n\
             input = {{ type = 'object', properties.word.type = 'string' }}"
        );
        program.write("skill.toml", manifest);
        let task = program.json(&format!("run . word={PASSWORD}"));
        assert_eq!(task["error"]["code"], "TARGET_NOT_FOUND", "{task:#}");
        assert_is_in_no_file(&program);
        let replay = program.json(&format!("task replay {}", task["id"].as_str().unwrap()));
        assert_eq!(replay["same"], true, "{replay:#}");
    }
}

#[test]
fn equal_requests_leave_different_hashes_in_two_data_folders() {
    let [first, second] = [(); 2].map(|()| {
        let program = Program::new();
        at_login(&program);
        let mut typing = program.command(&TYPE.replace("--yes", "--wait"));
        let _waiting = Process(typing.stderr(Stdio::null()).spawn().unwrap());
        let sql = "SELECT fingerprint FROM tasks WHERE status = 'waiting'";
        eventually(|| program.database().query_row(sql, [], |row| row.get::<_, String>(0)).ok())
    });
    assert_ne!(first, second);
}

#[test]
fn the_log_has_tasks_steps_and_commands_and_of_typed_text_only_its_length() {
    let program = Program::new();
    at_login(&program);
    assert_eq!(program.run("run ui.observe").err, "");
    let log = program.run("run ui.type target=Email text=ana@example.org -v").err;
    let has_line =
        |parts: &[&str]| log.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has_line(&["task{", "skill=ui.type", "close", "time.busy"]), "{log}");
    assert!(has_line(&["step{", "action=type", "close", "time.busy"]), "{log}");
    assert!(has_line(&["step{", "command{", "helper touch", "time.busy"]), "{log}");
    assert!(has_line(&["command{", "15 characters"]) && !log.contains("ana@"), "{log}");

    let with_filter = |filter: &str, line: &str| {
        let ran = program.command(line).env("THENAR_LOG", filter).output().unwrap();
        (ran.status.code().unwrap(), String::from_utf8_lossy(&ran.stderr).contains("command{"))
    };
    assert_eq!(with_filter("info", "run ui.observe"), (0, false));
    assert_eq!(with_filter("info", "run ui.observe -v"), (0, true));
    assert_eq!(with_filter("verbose", "run ui.observe"), (2, false));
}

#[test]
fn no_level_of_the_log_has_a_password_a_secret_or_a_key() {
    for driver in ["helper", "stock", "resident"] {
        let mut program = Program::new();
        program
            .ok(&format!("driver install --from {}", crate::rig::tools().join("u2.jar").display()));
        program.ok("secret set shop --app com.example.shop --env SHOP_PASSWORD");
        at_login(&program);
        program.environment.extend([
            ("THENAR_DRIVER", driver.into()),
            ("THENAR_LOG", "trace,rmcp=trace,hyper=trace".into()),
            ("SHOP_PASSWORD", "C0rrect-h0rse".into()),
            ("THENAR_MODEL", "a".into()),
            (
                "THENAR_MODEL_BASE_URL",
                format!("http://127.0.0.1:{}/v1?key=sk-inAddress", crate::rig::free_port()),
            ),
            ("THENAR_MODEL_API_KEY", "sk-inVariable".into()),
        ]);
        let lines = [
            TYPE,
            "run ui.type target=Password secret=shop --yes",
            "run ui.tap 'target=Show password'",
            "agent sign in --json",
            "doctor",
        ];
        let mut log: String = lines.map(|line| program.run(line).err).concat();

        let file = program.folder.path().join("log");
        let mut client = Client::logging_to(&program, std::fs::File::create(&file).unwrap());
        client.call("ui_type", json!({"target": "Email", "text": PASSWORD}));
        client.close();
        log += &std::fs::read_to_string(file).unwrap();
        assert_eq!(log.matches("task ended").count(), 5, "{log}");
        let encoded =
            base64::Engine::encode(&base64::engine::general_purpose::STANDARD_NO_PAD, PASSWORD);
        for hidden in ["Tr0ub", &encoded, "C0rrect", "sk-in"] {
            assert_eq!(log.lines().find(|line| line.contains(hidden)), None);
        }
    }
}
