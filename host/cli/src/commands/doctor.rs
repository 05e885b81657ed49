use std::process::ExitCode;

use std::time::Duration;

use console::style;
use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::text::one_line;
use thenar_core::{Result, Task};
use thenar_engine::{Approvals, Request};
use thenar_machine::Machine;
use thenar_readiness::{Health, Readiness};

use crate::out::table;
use crate::{CALLER, Context};

#[derive(clap::Args)]
pub struct Args {
    /// Also open Settings, tap a row, go back, scroll and take a screenshot, and print a report for
    /// a bug
    #[arg(long)]
    exercise: bool,
}

/// One task of the exercise. It holds no text from the phone, since users publish it.
#[derive(Serialize)]
struct Attempt {
    skill: String,
    passed: bool,
    error: Option<String>,
    steps: usize,
    duration_ms: u64,
    notes: Vec<String>,
}

async fn exercise(machine: &Machine, device: &str) -> Result<Vec<Attempt>> {
    let mut attempts = Vec::new();
    let mut attempt = async |skill: &str, input: Value| -> Result<Value> {
        let request = Request {
            device: Some(device.into()),
            approvals: Approvals::Refuse,
            ..Request::new(machine.catalog.skill(skill)?, input, CALLER)
        };
        let Task { skill, error, steps, duration_ms, notes, output, .. } =
            machine.tasks.run(request).await?;
        attempts.push(Attempt {
            skill,
            passed: error.is_none(),
            error: error.map(|error| error.code),
            steps: steps.len(),
            duration_ms: duration_ms.unwrap_or_default(),
            notes,
        });
        Ok(output)
    };
    // Nothing else is tried unless Settings is known to be in front.
    if !attempt("settings.open", json!({})).await?.is_null() {
        attempt("ui.observe", json!({})).await?;
        attempt("ui.screenshot", json!({})).await?;
        // The phone's language is unknown, so the row is picked by its shape: a title and a
        // summary.
        let found =
            attempt("ui.find", json!({"target": "role=button id=title enabled=true"})).await?;
        let rows: Vec<&Value> = found["elements"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|row| row["labels"][1].is_string())
            .collect();
        attempt("ui.scroll", json!({})).await?;
        if let Some(row) = rows.get(rows.len() / 2)
            && !attempt("settings.navigate", json!({"path": row["labels"][0]})).await?.is_null()
        {
            attempt("ui.key", json!({"key": "back"})).await?;
        }
    }
    Ok(attempts)
}

fn describe(readiness: &Readiness) -> String {
    let mut text = format!(
        "thenar {} on {} {}",
        readiness.version,
        std::env::consts::OS,
        std::env::consts::ARCH
    );
    for finding in &readiness.findings {
        let mark = match finding.health {
            Health::Ok => style("✓").green(),
            Health::Warning => style("!").yellow(),
            Health::Problem => style("✗").red(),
        };
        text += &format!("\n{mark} {:<7} {}", finding.name, one_line(&finding.detail));
        if let Some(fix) = &finding.fix {
            text += &format!("\n{:10}{}", "", one_line(fix));
        }
    }
    text
}

fn attempt_row(attempt: &Attempt) -> [String; 5] {
    [
        attempt.skill.clone(),
        attempt.error.clone().unwrap_or("ok".into()),
        attempt.steps.to_string(),
        attempt.duration_ms.to_string(),
        attempt.notes.join(" "),
    ]
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let readiness =
            thenar_readiness::readiness(&machine.engine, context.device.as_deref()).await;
        let mut report = json!(readiness);
        let mut text = describe(&readiness);
        let mut healthy = readiness.ready;
        if self.exercise
            && readiness.ready
            && let Some(device) = &readiness.device
        {
            let facts = thenar_readiness::inspect(&machine.services, device).await?;
            let attempts = exercise(&machine, device).await;
            machine.tasks.shut_down(Duration::ZERO).await;
            let attempts = attempts?;
            healthy = attempts.iter().all(|attempt| attempt.passed);
            text += &format!(
                "\n\ndisplay {}, battery {}\n",
                json!(facts.display),
                json!(facts.battery)
            );
            let heading = ["SKILL", "RESULT", "STEPS", "MS", "NOTES"];
            text += &table(heading, attempts.iter().map(attempt_row), "");
            text += "\nThis report holds no text from the phone's screen.";
            report["phone"] = json!(facts);
            report["exercise"] = json!(attempts);
        }
        context.out.show(&report, || text)?;
        Ok(ExitCode::from(u8::from(!healthy)))
    }
}
