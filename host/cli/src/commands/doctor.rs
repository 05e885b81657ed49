use std::process::ExitCode;

use std::time::Duration;

use console::style;
use serde_json::json;
use thenar_core::Result;
use thenar_core::text::one_line;
use thenar_readiness::{Health, Readiness};

use super::exercise::{self, Attempt};
use crate::Context;
use crate::out::{error_text, table};

#[derive(clap::Args)]
pub struct Args {
    /// Also try each of the driver's operations in Settings, and print a report for a bug
    #[arg(long)]
    exercise: bool,
    /// Also have the planner's model make one tool call, which costs a few tokens
    #[arg(long)]
    model: bool,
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
            thenar_readiness::retry_helper(&machine.services, device).await?;
            let exercised = exercise::run(&machine, device).await;
            machine.tasks.shut_down(Duration::ZERO).await;
            let exercise::Report { attempts, skipped } = exercised?;
            let facts = thenar_readiness::inspect(&machine.services, device).await?;
            healthy = attempts.iter().all(|attempt| attempt.passed);
            text += &format!(
                "\n\nExercised with the {} driver. API level {}, display {}, battery {}\n",
                facts.driver,
                json!(facts.api_level),
                json!(facts.display),
                json!(facts.battery)
            );
            text += &table(Attempt::HEADING, attempts.iter().map(Attempt::row), "");
            for untried in &skipped {
                text += &format!("\nSkipped {untried}.");
            }
            text += "\nThis report holds no text from the phone's screen.";
            report["phone"] = json!(facts);
            report["exercise"] = json!(attempts);
            report["skipped"] = json!(skipped);
        }
        if self.model {
            let failure = thenar_planner::try_tool_call(&machine.config.model).await.err();
            healthy &= failure.is_none();
            text += &match &failure {
                None => "\n\nThe model made a tool call, and its server took the result.".into(),
                Some(error) => format!("\n\nThe model's test failed. {}", error_text(error)),
            };
            report["tool_call"] = json!({"passed": failure.is_none(), "error": failure});
        }
        context.out.show(&report, || text)?;
        Ok(ExitCode::from(u8::from(!healthy)))
    }
}
