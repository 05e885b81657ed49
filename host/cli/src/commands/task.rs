use std::path::PathBuf;
use std::process::ExitCode;

use thenar_core::text::{one_line, word};
use thenar_core::{Result, Task};
use thenar_engine::{Difference, Replay};

use crate::out::{error_text, table};
use crate::{Context, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List tasks, the newest first
    List {
        #[arg(long, default_value_t = 20)]
        limit: u32,
        /// Start after this task
        #[arg(long, value_name = "ID")]
        after: Option<String>,
    },
    /// Show a task with its steps
    Show { id: String },
    /// Stop a task before its next action
    Cancel { id: String },
    /// Run a task's skill again on the replies that it got, with no phone
    Replay {
        id: String,
        /// Run this file or folder instead, to see whether it does the same
        #[arg(long, value_name = "FILE")]
        skill: Option<PathBuf>,
    },
}

fn describe(replay: &Replay) -> String {
    let logs = replay.logs.iter().map(|line| format!("log {}: {}", line.level, one_line(&line.message)));
    let side = |name: &str, value| one_line(&format!("  {name}: {value}"));
    let verdict = match (&replay.difference, &replay.error) {
        (Some(Difference { call, recorded, replayed }), _) => {
            format!("Call {call} differs.\n{}\n{}", side("recorded", recorded), side("replayed", replayed))
        }
        _ if !replay.complete => format!("The same for {} calls, where the tape ends.", replay.calls),
        (None, Some(error)) => format!("The same {} calls and error.\n{}", replay.calls, error_text(error)),
        (None, None) => format!("The same {} calls and output.\n{}", replay.calls, side("output", &replay.output)),
    };
    logs.chain([verdict]).collect::<Vec<_>>().join("\n")
}

fn row(task: &Task) -> [String; 6] {
    let result = task.error.as_ref().map_or(if task.verified { "verified" } else { "" }, |error| &error.code);
    let started = task.created_at.get(..19).unwrap_or_default().replace('T', " ");
    [task.id.clone(), started, task.skill.clone(), task.device.clone(), word(task.status), result.into()]
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let engine = context.engine()?;
        let task = match self {
            Self::List { limit, after } => {
                let tasks = engine.store.tasks(None, after.as_deref(), limit)?;
                let heading = ["TASK", "STARTED (UTC)", "SKILL", "DEVICE", "STATUS", "RESULT"];
                return context.out.show(&serde_json::json!({"tasks": tasks}), || {
                    table(heading, tasks.iter().map(row), "No tasks yet. Try: thenar demo")
                });
            }
            Self::Replay { id, skill } => {
                let task = engine.store.task(&id)?;
                let package = skill.as_deref().map(super::author::load).transpose()?;
                let other = package.map(|package| package.skill(None).or_else(|_| package.skill(Some(&task.skill))));
                let replay = engine.replay(&task, other.transpose()?.as_deref()).await?;
                context.out.show(&replay, || describe(&replay))?;
                return Ok(ExitCode::from(u8::from(!replay.same)));
            }
            Self::Show { id } => engine.store.task(&id)?,
            Self::Cancel { id } => engine.cancel_and_wait(&id).await?,
        };
        context.out.show(&task, || {
            let lines = task.steps.iter().map(report::step).chain(task.rounds.iter().map(report::round));
            lines.map(|line| line + "\n").collect::<String>()
                + &report::result(&task, |artifact| engine.store.artifact_path(artifact))
        })
    }
}
