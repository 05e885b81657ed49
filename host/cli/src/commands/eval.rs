use std::path::PathBuf;
use std::process::ExitCode;

use std::time::Duration;

use thenar_core::text::one_line;
use thenar_core::{Error, Result, code, junit};
use thenar_machine::Machine;
use thenar_planner::{Provider, Report, Score, Suite, Tally};

use crate::out::{table, tell};
use crate::{CALLER, Context, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// A file of scenarios, or "apps", "settings" or "virtual", which come with thenar
    suite: String,
    /// Only this scenario
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
    /// Attempts at each
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100))]
    repeat: u32,
    /// Score this task, which has run already, and run nothing
    #[arg(long, value_name = "ID", conflicts_with = "repeat")]
    task: Vec<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

fn row(name: &str, tally: &Tally) -> [String; 9] {
    let mut failures = Vec::new();
    for (kind, count) in &tally.failures {
        if *count > 0 {
            failures.push(format!("{count} {kind}"));
        }
    }
    [
        name.into(),
        format!("{}/{}", tally.passed, tally.attempts),
        tally.p50_ms.to_string(),
        tally.p95_ms.to_string(),
        tally.rounds.to_string(),
        tally.calls.to_string(),
        tally.tokens.to_string(),
        tally.retries.to_string(),
        failures.join(", "),
    ]
}

fn describe(report: &Report) -> String {
    let heading = [
        "SCENARIO", "PASSED", "P50 MS", "P95 MS", "ROUNDS", "CALLS", "TOKENS", "RETRIES",
        "FAILURES",
    ];
    let rows = report
        .scenarios
        .iter()
        .map(|line| row(&line.id, &line.tally))
        .chain([row("all", &report.total)]);
    let models: Vec<&str> = report.models.iter().map(String::as_str).collect();
    let planner = if models.is_empty() { "no model".into() } else { models.join(", ") };
    let title = one_line(&format!("{} {}, with {planner}", report.suite, report.version));
    let mut text = format!("{title}\n{}", table(heading, rows, ""));
    for scenario in &report.scenarios {
        for score in &scenario.scores {
            if let Some(problem) = score.problems.first() {
                text += "\n";
                text += &one_line(&format!("{} ({}): {problem}", scenario.id, score.task));
            }
        }
    }
    text
}

fn as_junit(report: &Report) -> String {
    let mut cases = Vec::new();
    for scenario in &report.scenarios {
        for (index, score) in scenario.scores.iter().enumerate() {
            let id = &scenario.id;
            let details = format!("task {}\n{}", score.task, score.problems.join("\n"));
            cases.push(junit::Case {
                suite: format!("{} {}", report.suite, report.version),
                name: if index == 0 { id.clone() } else { format!("{id} #{}", index + 1) },
                duration_ms: score.duration_ms,
                failure: score.problems.first().map(|first| (first.clone(), details)),
                ..junit::Case::default()
            });
        }
    }
    junit::xml(&report.suite, &cases)
}

impl Args {
    async fn score<'a>(
        &self,
        context: &Context,
        machine: &Machine,
        suite: &'a Suite,
    ) -> Result<Vec<(&'a str, Score)>> {
        let mut scores = Vec::new();
        for id in &self.task {
            let task = machine.store.journal.task(id)?;
            let scenario = suite.scenario_of(&task)?;
            scores.push((scenario.id.as_str(), scenario.score(machine, &task)?));
        }
        if !self.task.is_empty() {
            return Ok(scores);
        }
        Provider::of(&machine.config.model).await?;
        let device = match &context.device {
            Some(device) => device.clone(),
            None => machine.devices.default_name().await?,
        };
        for scenario in &suite.scenarios {
            for _ in 0..self.repeat {
                let score = scenario.attempt(machine, &device, CALLER).await?;
                if crate::out::is_interactive() {
                    tell(one_line(&format!(
                        "{} {}",
                        if score.passed { "✓" } else { "✗" },
                        scenario.id
                    )));
                }
                scores.push((&scenario.id, score));
            }
        }
        Ok(scores)
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let mut suite = Suite::open(&self.suite)?;
        let ids: Vec<&String> = suite.scenarios.iter().map(|scenario| &scenario.id).collect();
        if let Some(stray) = self.scenario.iter().find(|id| !ids.contains(id)) {
            return Err(Error::unknown(code::NOT_FOUND, "scenario", stray, ids));
        }
        suite
            .scenarios
            .retain(|scenario| self.scenario.is_empty() || self.scenario.contains(&scenario.id));
        let machine = context.machine()?;
        let scores = tokio::select! {
            scores = self.score(context, &machine, &suite) => scores,
            () = stop_signal() => Err(Error::new(code::CANCELLED, "the evaluation was stopped")),
        };
        machine.tasks.shut_down(Duration::ZERO).await;
        let report = Report::new(&suite, &scores?);
        context.out.show(&report, || describe(&report))?;
        if let Some(file) = &self.junit {
            super::write_file(file, as_junit(&report))?;
        }
        Ok(ExitCode::from(u8::from(report.total.passed < report.total.attempts)))
    }
}
