//! Processes that are killed, that contend, and that cannot write. `THENAR_TEST_KILLS` sets how
//! many are killed.

use std::collections::HashSet;
use std::io::Read;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use thenar_virtual_phone::Phone;

use crate::program::{Program, eventually};
use crate::rig::{Adb, Process, guest, manifest, package, until};

const STEPS: usize = 4;

/// A served phone with a note's field focused, and a program that has the script installed.
async fn bench() -> (Adb, Phone, Program) {
    // Its dump has hints, so each text goes in one piece.
    let (adb, phone) = (Adb::start().await, Phone::new(crate::rig::profile("pixel")));
    adb.connect(&phone).await;
    let program = Program::with_adb(adb.port);
    program.write("a.wasm", package(&guest("script"), &manifest("text", "*", "")));
    for line in [
        "skill install a.wasm --yes",
        "run app.open app=Notes",
        "run ui.tap 'target=New note'",
        "run ui.tap target=Note",
    ] {
        program.ok(line);
    }
    phone.shell("virtual log clear").await.unwrap();
    (adb, phone, program)
}

/// Starts a task that types `NAME.0`, `NAME.1` and so on.
fn typist(program: &Program, name: usize) -> Process {
    let steps: Vec<Value> =
        (0..STEPS).map(|step| json!(["type", "id=body", format!("{name}.{step}")])).collect();
    Process(
        program
            .command(&format!("run local.test name={name} steps={}", json!(steps)))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    )
}

async fn typed(phone: &Phone) -> Vec<String> {
    let log = phone.shell("virtual log clear").await.unwrap();
    log.lines().filter_map(|line| line.strip_prefix("event text ")).map(Into::into).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn eight_contending_processes_killed_at_random_lose_and_repeat_nothing() {
    let kills: usize =
        std::env::var("THENAR_TEST_KILLS").map_or(16, |count| count.parse().unwrap());
    let (_adb, phone, program) = bench().await;
    let began = Instant::now();
    typist(&program, 0).0.wait().unwrap();
    let (takes, names, killed) = (began.elapsed(), AtomicUsize::new(1), AtomicUsize::new(0));
    // Each name, with the number of steps that its process printed as done.
    let contend = |seed: u64| {
        let (mut random, mut told) = (rand::rngs::StdRng::seed_from_u64(seed), Vec::new());
        while killed.load(Ordering::Relaxed) < kills {
            let name = names.fetch_add(1, Ordering::Relaxed);
            let (mut process, mut out) = (typist(&program, name), String::new());
            // Some die as they start or queue; most are left until they hold the phone.
            if random.random_bool(0.8) {
                let begun = "SELECT count(*) FROM tasks WHERE phone IS NOT NULL AND record ->> '$.input.name' = ?";
                let database = program.database();
                eventually(|| {
                    (database.query_row(begun, [name as i64], |row| row.get::<_, i64>(0)).unwrap()
                        > 0)
                    .then_some(())
                });
            }
            std::thread::sleep(takes.mul_f64(random.random()));
            process.0.kill().unwrap();
            process.0.stdout.take().unwrap().read_to_string(&mut out).unwrap();
            killed.fetch_add(
                usize::from(process.0.wait().unwrap().code().is_none()),
                Ordering::Relaxed,
            );
            told.push((name, out.matches("✓ type").count()));
        }
        told
    };
    let mut arrived = Vec::new();
    let told: Vec<(usize, usize)> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|seed| scope.spawn(move || contend(seed))).collect();
        // The phone's log has a bound, so it is emptied along the way.
        while !threads.iter().all(|thread| thread.is_finished()) {
            std::thread::sleep(Duration::from_millis(200));
            arrived.extend(futures::executor::block_on(typed(&phone)));
        }
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    program.ok("run ui.observe");
    arrived.extend(typed(&phone).await);
    assert_eq!(arrived.iter().collect::<HashSet<_>>().len(), arrived.len(), "input was repeated");
    let mut turns: Vec<&str> = arrived.iter().map(|text| text.split('.').next().unwrap()).collect();
    turns.dedup();
    assert_eq!(
        turns.iter().collect::<HashSet<_>>().len(),
        turns.len(),
        "tasks were interleaved: {arrived:?}"
    );
    let (tasks, mut in_doubt) = (program.json("task list --limit 100000")["tasks"].clone(), 0);
    for (name, acknowledged) in told {
        let task = tasks
            .as_array()
            .unwrap()
            .iter()
            .find(|task| task["input"]["name"] == name)
            .cloned()
            .unwrap_or(json!({"status": "interrupted", "steps": []}));
        let count = |status: &str| {
            task["steps"].as_array().unwrap().iter().filter(|step| step["status"] == status).count()
        };
        let (done, unknown, sent) = (
            count("done"),
            count("unknown"),
            arrived.iter().filter(|text| text.starts_with(&format!("{name}."))).count(),
        );
        assert!(
            task["status"] == "interrupted" || task["status"] == "succeeded" && done == STEPS,
            "{task:#}"
        );
        assert!(
            acknowledged <= done
                && (done..=done + unknown).contains(&sent)
                && count("pending") == 0,
            "{sent} sent: {task:#}"
        );
        assert_eq!(unknown == 1, task["error"]["outcome"] == "unknown");
        in_doubt += unknown;
    }
    println!(
        "figure: {killed:?} kills, {in_doubt} with an action in flight, {} inputs",
        arrived.len()
    );
    program.ok("audit verify");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_action_in_flight_at_a_kill_reads_unknown() {
    let (_adb, phone, program) = bench().await;
    phone.shell("virtual fault hang-after-input on").await.unwrap();
    let process = typist(&program, 1);
    until(async || typed(&phone).await.pop()).await;
    drop(process);
    let task = program.json("task list")["tasks"][0].clone();
    assert_eq!(
        [&task["status"], &task["error"]["outcome"], &task["steps"][0]["status"]],
        ["interrupted", "unknown", "unknown"]
    );
    assert!(program.ok("run ui.observe").contains("= 1.0") && typed(&phone).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_journal_that_cannot_grow_stops_actions() {
    let (_adb, phone, program) = bench().await;
    let (mut stopped_midway, mut recorded) = (0, 0);
    for blocks in (100..1_200).step_by(100) {
        // Past this size a write fails as it does on a full disk.
        let steps = json!(vec![["type?", "id=body", "x"]; 12]);
        let line = format!(
            "trap '' XFSZ; ulimit -f {blocks}; exec \"$THENAR\" run local.test --json 'steps={steps}'"
        );
        let task: Value = serde_json::from_slice(
            &program.other("sh").args(["-c", &line]).output().unwrap().stdout,
        )
        .unwrap();
        assert!(
            task["status"] == "succeeded" || task["error"]["code"] == "STORAGE_FAILED",
            "{task:#}"
        );
        let sent = typed(&phone).await.len();
        stopped_midway += usize::from((1..12).contains(&sent));
        let intents = program
            .ok("audit export")
            .lines()
            .filter(|entry| entry.contains(r#""kind":"action""#) && entry.contains("local.test"))
            .count();
        assert_eq!(intents - std::mem::replace(&mut recorded, intents), sent);
    }
    assert!(stopped_midway > 0);
    program.ok("audit verify");
}
