use std::path::PathBuf;
use std::process::ExitCode;

use std::time::Duration;

use thenar_core::text::one_line;
use thenar_core::{Error, Result, code, junit};
use thenar_machine::Machine;
use thenar_planner::{Provider, Report, Score, Suite, Tally, evaluate};

use crate::out::{table, tell};
use crate::{CALLER, Context, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// A file of scenarios, or "settings" or "virtual", which come with thenar
    suite: String,
    /// Only this scenario
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
    /// Attempts at each
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    repeat: u32,
    /// Score this task, which has run already, and run nothing
    #[arg(long, value_name = "ID", conflicts_with = "repeat")]
    task: Vec<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

fn row(name: &str, tally: &Tally) -> [String; 9] {
    let failures =
        tally.failures.iter().filter(|(_, count)| **count > 0).map(|(kind, count)| format!("{count} {kind}"));
    let [p50, p95, rounds, calls, tokens, retries] =
        [tally.p50_ms, tally.p95_ms, tally.rounds, tally.calls, tally.tokens, tally.retries].map(|sum| sum.to_string());
    let passed = format!("{}/{}", tally.passed, tally.attempts);
    [name.into(), passed, p50, p95, rounds, calls, tokens, retries, failures.collect::<Vec<_>>().join(", ")]
}

fn describe(report: &Report) -> String {
    let heading = ["SCENARIO", "PASSED", "P50 MS", "P95 MS", "ROUNDS", "CALLS", "TOKENS", "RETRIES", "FAILURES"];
    let rows = report.scenarios.iter().map(|line| row(&line.id, &line.tally)).chain([row("all", &report.total)]);
    let failed = report.scenarios.iter().flat_map(|line| line.scores.iter().map(move |score| (line, score)));
    let why = failed.filter_map(|(line, score)| {
        Some(format!("\n{}", one_line(&format!("{} ({}): {}", line.id, score.task, score.problems.first()?))))
    });
    let models: Vec<&str> = report.models.iter().map(String::as_str).collect();
    let planner = if models.is_empty() { "no model".into() } else { models.join(", ") };
    let title = one_line(&format!("{} {}, with {planner}", report.suite, report.version));
    format!("{title}\n{}{}", table(heading, rows, ""), why.collect::<String>())
}

fn as_junit(report: &Report) -> String {
    let cases = report.scenarios.iter().flat_map(|line| {
        line.scores.iter().enumerate().map(|(place, score)| junit::Case {
            suite: format!("{} {}", report.suite, report.version),
            name: if place == 0 { line.id.clone() } else { format!("{} #{}", line.id, place + 1) },
            duration_ms: score.duration_ms,
            failure: score
                .problems
                .first()
                .map(|first| (first.clone(), format!("task {}\n{}", score.task, score.problems.join("\n")))),
        })
    });
    junit::xml(&report.suite, &cases.collect::<Vec<_>>())
}

impl Args {
    async fn score<'a>(&self, context: &Context, machine: &Machine, suite: &'a Suite) -> Result<Vec<(&'a str, Score)>> {
        let mut scores = Vec::new();
        for id in &self.task {
            let task = machine.store.journal.task(id)?;
            let scenario = suite.scenario_of(&task)?;
            scores.push((scenario.id.as_str(), evaluate(&machine.engine, &task, &scenario.criteria())?));
        }
        if !self.task.is_empty() {
            return Ok(scores);
        }
        Provider::of(&machine.config.model)?;
        let device = match &context.device {
            Some(device) => device.clone(),
            None => machine.devices.default_name().await?,
        };
        for scenario in suite.scenarios.iter().flat_map(|scenario| (0..self.repeat).map(move |_| scenario)) {
            let score = scenario.attempt(machine, &device, CALLER).await?;
            if crate::out::is_interactive() {
                tell(one_line(&format!("{} {}", if score.passed { "✓" } else { "✗" }, scenario.id)));
            }
            scores.push((&scenario.id, score));
        }
        Ok(scores)
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let mut suite = Suite::open(&self.suite)?;
        let ids: Vec<&String> = suite.scenarios.iter().map(|scenario| &scenario.id).collect();
        if let Some(stray) = self.scenario.iter().find(|id| !ids.contains(id)) {
            return Err(Error::unknown(code::NOT_FOUND, "scenario", stray, ids));
        }
        suite.scenarios.retain(|scenario| self.scenario.is_empty() || self.scenario.contains(&scenario.id));
        let machine = context.machine()?;
        let scores = tokio::select! {
            scores = self.score(context, &machine, &suite) => scores,
            () = stop_signal() => Err(Error::new(code::CANCELLED, "the evaluation was stopped")),
        };
        machine.tasks.shut_down(Duration::ZERO).await;
        let report = Report::new(&suite, &scores?);
        context.out.show(&report, || describe(&report))?;
        self.junit.iter().try_for_each(|file| super::write_file(file, as_junit(&report)))?;
        Ok(ExitCode::from(u8::from(report.total.passed < report.total.attempts)))
    }
}
