use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use thenar_core::text::{counted, one_line, word};
use thenar_core::{Result, Status, Task};
use thenar_engine::{Difference, Replay};
use thenar_store::Filter;

use crate::out::{DONE, error_text, say, table};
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
        /// Such as failed or waiting
        #[arg(long, value_parser = status)]
        status: Option<Status>,
        /// Only skills whose names contain this
        #[arg(long, value_name = "TEXT")]
        skill: Option<String>,
    },
    /// Show a task with its steps
    Show {
        id: String,
        /// Write a report as one file, with its pictures [default: ID.html, or standard output if that is redirected]
        #[arg(long, value_name = "FILE", num_args = 0..=1)]
        html: Option<Option<PathBuf>>,
    },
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

fn status(word: &str) -> serde_json::Result<Status> {
    serde_json::from_value(word.into())
}

fn write_report(context: &Context, html: &str, id: &str, file: Option<PathBuf>) -> Result<ExitCode> {
    if file.is_none() && !context.out.json && !std::io::stdout().is_terminal() {
        say(html);
        return DONE;
    }
    let file = file.unwrap_or_else(|| format!("{id}.html").into());
    super::write_file(&file, html)?;
    context
        .out
        .show(&serde_json::json!({"file": file.to_string_lossy()}), || one_line(&format!("Wrote {}.", file.display())))
}

fn describe(replay: &Replay) -> String {
    let logs = replay.logs.iter().map(|line| format!("log {}: {}", line.level, one_line(&line.message)));
    let side = |name: &str, value| one_line(&format!("  {name}: {value}"));
    let calls = counted(replay.calls, "call");
    let verdict = match (&replay.difference, &replay.error) {
        (Some(Difference { call, recorded, replayed }), _) => {
            format!("Call {call} differs.\n{}\n{}", side("recorded", recorded), side("replayed", replayed))
        }
        _ if !replay.complete => format!("The same for {calls}, where the tape ends."),
        (None, Some(error)) => format!("The same {calls} and error.\n{}", error_text(error)),
        (None, None) => format!("The same {calls} and output.\n{}", side("output", &replay.output)),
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
            Self::List { limit, after, status, skill } => {
                let filter =
                    Filter { caller: None, status, skill: skill.as_deref(), device: context.device.as_deref() };
                let is_filtered = status.is_some() || filter.skill.or(filter.device).is_some();
                let fetch = |limit| engine.store.tasks(&filter, after.as_deref(), limit);
                let (tasks, next) = thenar_core::page(limit, fetch, |task| task.id.clone())?;
                let heading = ["TASK", "STARTED (UTC)", "SKILL", "DEVICE", "STATUS", "RESULT"];
                return context.out.show(&serde_json::json!({"tasks": tasks, "next": next}), || {
                    table(
                        heading,
                        tasks.iter().map(row),
                        if is_filtered { "No task matches." } else { "No tasks yet. Try: thenar demo" },
                    )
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
            Self::Show { id, html: Some(file) } => {
                return write_report(
                    context,
                    &thenar_server::report(&engine.store, &engine.store.task(&id)?),
                    &id,
                    file,
                );
            }
            Self::Show { id, .. } => engine.store.task(&id)?,
            Self::Cancel { id } => engine.cancel_and_wait(&id).await?,
        };
        context.out.show(&task, || {
            let lines = task.steps.iter().map(report::step).chain(task.rounds.iter().map(report::round));
            lines.map(|line| line + "\n").collect::<String>()
                + &report::result(&task, |artifact| engine.store.artifact_path(artifact))
        })
    }
}
