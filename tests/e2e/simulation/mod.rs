//! Generated apps, phones, faults and tasks, on simulated time. The phone knows the truth, and each
//! task is held to it.
//!
//! It runs for a minute. `THENAR_TEST_TASKS` sets a count of tasks instead, and `THENAR_TEST_SEED`
//! runs one seed. `THENAR_TEST_FIRST_SEED` lets several processes share a long run.

mod app;
mod gestures;
mod run;
mod scenarios;

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures::FutureExt;

use run::{Run, Tally};

const SCENARIOS_A_SEED: usize = 8;
/// Rare cases that a minute would not reach: an overlay over a counted field, a row under the
/// navigation bar, repeated rows that line up after a fling, and a stale tree of a sliding page.
const RARE_SEEDS: [u64; 4] = [268, 300, 307, 927];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

async fn simulate(seed: u64, tally: &mut Tally) {
    let mut run = Run::new(seed, tally).await;
    for _ in 0..SCENARIOS_A_SEED {
        run.any_scenario().await;
    }
    run.rig.machine.tasks.shut_down(Duration::ZERO).await;
}

#[tokio::test(start_paused = true)]
async fn no_generated_task_breaks_a_promise() {
    let began = Instant::now();
    let mut tally = Tally::default();
    let (only, tasks) = (setting("THENAR_TEST_SEED"), setting("THENAR_TEST_TASKS"));
    let mut failed = Vec::new();
    let first = setting("THENAR_TEST_FIRST_SEED");
    let rare = if first.is_some() { &[] } else { RARE_SEEDS.as_slice() };
    let others = (first.unwrap_or(1)..).filter(|seed| !RARE_SEEDS.contains(seed));
    let seeds = rare.iter().copied().chain(others);
    for seed in only.into_iter().chain(seeds).take(if only.is_some() { 1 } else { usize::MAX }) {
        if tasks.map_or(began.elapsed() > Duration::from_secs(60), |tasks| tally.tasks >= tasks)
            || failed.len() == 10
        {
            break;
        }
        if AssertUnwindSafe(simulate(seed, &mut tally)).catch_unwind().await.is_err() {
            println!("To see that again: THENAR_TEST_SEED={seed} tests/run simulation");
            failed.push(seed);
        }
    }
    let Tally { tasks, achievable, achieved } = tally;
    println!(
        "figure: {tasks} tasks; {achieved} of the {achievable} achievable ones with no fault were achieved"
    );
    assert!(failed.is_empty(), "these seeds broke a promise: {failed:?}");
    assert!(only.is_some() || achievable > 0 && achieved * 100 >= achievable * 95);
}
