//! Deleting tasks and artifacts, and reading a data folder that cannot be written.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use crate::http::Server;
use crate::program::{Program, eventually};
use crate::rig::Process;

fn listed(program: &Program) -> Vec<Value> {
    program.json("task list")["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["id"].clone())
        .collect()
}

fn pictures(program: &Program) -> usize {
    program.home().join("artifacts").read_dir().unwrap().count()
}

#[test]
fn deleting_a_task_leaves_its_audit_entries_and_its_spent_key() {
    let server = Server::start("");
    let program = &server.program;
    program.ok("run app.open app=Notes");
    program.ok("run ui.tap 'target=New note'");
    let body = json!({"input": {"target": "Note", "text": "my-own-words"}, "evidence": true});
    let invoke = || {
        server
            .with(
                &server.agent,
                "POST /v1/skills/ui.type/invoke",
                "Idempotency-Key: a\r\n",
                body.clone(),
            )
            .json()
    };
    let id = invoke()["id"].as_str().unwrap().to_owned();
    let audit = program.ok("audit export");
    assert!(pictures(program) == 1 && !program.files_with("my-own-words").is_empty());

    assert_eq!(
        server.ask(&server.agent, &format!("DELETE /v1/tasks/{id}")).refusal(),
        "403 FORBIDDEN"
    );
    assert_eq!(server.ask(&server.operator, &format!("DELETE /v1/tasks/{id}")).status, 204);
    assert_eq!((pictures(program), program.files_with("my-own-words")), (0, vec![]));
    program.ok("storage prune --keep 0 --yes");
    let again = invoke();
    assert_eq!(
        [&again["id"], &again["status"], &again["steps"]],
        [&json!(id), &json!("succeeded"), &json!([])]
    );
    assert!(program.ok(&format!("task show {id}")).contains("verified by the host"));
    assert!(program.ok("audit export").starts_with(&audit));
    program.ok("audit verify");
}

#[test]
fn pruning_goes_by_age_or_count_asks_first_and_spares_running_tasks() {
    let program = Program::new();
    for _ in 0..4 {
        program.ok("run ui.screenshot");
    }
    let ids = listed(&program);
    let backdate = "UPDATE tasks SET record = json_set(record, '$.created_at', ?) WHERE id = ?";
    let long_ago = thenar_core::days_ago(40);
    program.database().execute(backdate, [&long_ago, ids[3].as_str().unwrap()]).unwrap();
    for wrong in ["", "--older-than 30", "--older-than=-1d", "--keep many"] {
        assert_eq!(program.run(&format!("storage prune --yes {wrong}")).exit, 2, "{wrong}");
    }
    assert_eq!(program.json("storage prune --keep 0")["error"]["code"], "APPROVAL_REQUIRED");

    assert_eq!(program.json("storage prune --older-than 30d --keep 4 --yes")["tasks"], 0);
    assert_eq!(program.json("storage prune --older-than 30d --yes")["tasks"], 1);
    assert_eq!(program.json("storage prune --artifacts --keep 1 --yes")["artifacts"], 2);
    assert_eq!((listed(&program), pictures(&program)), (ids[..3].to_vec(), 1));
    program.ok("storage prune --keep 2 --yes");
    assert_eq!(listed(&program), ids[..2]);

    let _running = Process(
        program.command("run ui.wait target=Never timeout_ms=60000 --json").spawn().unwrap(),
    );
    let running =
        eventually(|| program.json("task list --status running")["tasks"].get(0).cloned());
    let id = running["id"].as_str().unwrap();
    assert_eq!(program.json(&format!("task delete {id}"))["error"]["code"], "CONFLICT");
    program.ok("storage prune --keep 0 --yes");
    assert_eq!((listed(&program), pictures(&program)), (vec![json!(id)], 0));
}

#[test]
fn a_read_only_data_folder_can_be_verified_and_exported() {
    const NOBODY: u32 = 65_534;
    let program = Program::new();
    // While it is open, the last entries are only in the write-ahead log.
    let _server = program.listening("serve --port 0");
    program.ok("run app.open app=Shop");
    let exported = program.ok("audit export");
    let copy = program.folder.path().join("thenar");
    std::fs::copy(env!("CARGO_BIN_EXE_thenar"), &copy).unwrap();
    let chmod = |mode: &str| {
        assert!(program.other("chmod").args(["-R", mode, "."]).status().unwrap().success())
    };
    let run = |line: &str| {
        let mut command = program.other(&copy);
        command.args(line.split(' '));
        // No permission stops root.
        if copy.metadata().unwrap().uid() == 0 {
            command.uid(NOBODY);
        }
        // Another test's child may hold the new file open for a moment.
        eventually(|| command.output().ok())
    };
    chmod("a=rX");
    let [verified, again, changed] =
        ["audit verify", "audit export", "run app.open app=Notes"].map(run);
    chmod("u+w");
    assert!(verified.status.success(), "{verified:?}");
    assert_eq!(String::from_utf8_lossy(&again.stdout), exported);
    assert!(String::from_utf8_lossy(&changed.stderr).contains("read-only"), "{changed:?}");
}
