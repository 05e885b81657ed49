use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::text::{counted, one_line, word};
use thenar_core::{Error, Result, Status, Task};
use thenar_engine::{Difference, Replay};
use thenar_store::{Filter, Store};

use crate::out::{DONE, error_text, say, table};
use crate::{CALLER, Context, report};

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
        /// Write a report as one file, with its pictures [default: ID.html, or standard output if
        /// that is redirected]
        #[arg(long, value_name = "FILE", num_args = 0..=1)]
        html: Option<Option<PathBuf>>,
    },
    /// Stop a task before its next action
    Cancel { id: String },
    /// Delete a task's input, output, steps and artifacts. It stays listed, and in the audit log
    Delete { id: String },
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

fn write_report(
    context: &Context,
    html: &str,
    id: &str,
    file: Option<PathBuf>,
) -> Result<ExitCode> {
    if file.is_none() && !context.out.json && !std::io::stdout().is_terminal() {
        say(html);
        return DONE;
    }
    let file = file.unwrap_or_else(|| format!("{id}.html").into());
    super::write_file(&file, html)?;
    context.out.show(&json!({"file": file.to_string_lossy()}), || {
        one_line(&format!("Wrote {}.", file.display()))
    })
}

fn describe(replay: &Replay) -> String {
    let mut text = String::new();
    for line in &replay.logs {
        text += &format!("log {}: {}\n", line.level, one_line(&line.message));
    }
    let side = |name: &str, value| one_line(&format!("  {name}: {value}"));
    let calls = counted(replay.calls, "call");
    let verdict = match (&replay.difference, &replay.error) {
        (Some(Difference { call, recorded, replayed }), _) => {
            format!(
                "Call {call} differs.\n{}\n{}",
                side("recorded", recorded),
                side("replayed", replayed)
            )
        }
        _ if !replay.complete => format!("The same for {calls}, where the tape ends."),
        (None, Some(error)) => format!("The same {calls} and error.\n{}", error_text(error)),
        (None, None) => format!("The same {calls} and output.\n{}", side("output", &replay.output)),
    };
    text + &verdict
}

fn row(task: &Task) -> [String; 6] {
    let result = match &task.error {
        Some(error) => error.code.as_str(),
        None if task.verified => "verified",
        None => "",
    };
    let started = task.created_at.get(..19).unwrap_or_default().replace('T', " ");
    [
        task.id.clone(),
        started,
        task.skill.clone(),
        task.device.clone(),
        word(task.status),
        result.into(),
    ]
}

async fn list(
    context: &Context,
    filter: &Filter<'_>,
    after: Option<&str>,
    limit: u32,
) -> Result<ExitCode> {
    let site = context.site(&context.machine_to_stop()?).await?;
    let tasks = site.list_tasks(filter, after, limit.saturating_add(1)).await?;
    let (tasks, next) = thenar_core::page(tasks, limit, |task| task.id.clone());
    let is_filtered = filter.status.is_some() || filter.skill.or(filter.device).is_some();
    let none = if is_filtered {
        "No task matches."
    } else if site.kind().is_lab() {
        "The lab has no task of the last day that you may see."
    } else {
        "No tasks yet. Try: thenar demo"
    };
    let heading = ["TASK", "STARTED (UTC)", "SKILL", "DEVICE", "STATUS", "RESULT"];
    context.out.show(&json!({"tasks": tasks, "next": next}), || {
        table(heading, tasks.iter().map(row), none)
    })
}

fn show(context: &Context, store: &Store, task: &Task) -> Result<ExitCode> {
    context.out.show(task, || {
        let mut lines: Vec<String> = task.steps.iter().map(report::step).collect();
        lines.extend(task.rounds.iter().map(report::round));
        lines.push(report::result(task, |artifact| store.artifacts.path(artifact)));
        lines.join("\n")
    })
}

async fn replay(context: &Context, id: &str, other: Option<PathBuf>) -> Result<ExitCode> {
    let machine = context.machine()?;
    let task = machine.tasks.task(id).await?;
    let mut entry = None;
    if let Some(path) = other {
        let package = super::author::load(&path)?;
        entry = Some(package.skill(None).or_else(|_| package.skill(Some(&task.skill)))?);
    }
    let replay = thenar_engine::replay(&machine.catalog, &task, entry.as_deref()).await?;
    context.out.show(&replay, || describe(&replay))?;
    Ok(ExitCode::from(u8::from(!replay.same)))
}

fn delete(context: &Context, id: &str) -> Result<ExitCode> {
    let pruned = context.machine_to_stop()?.store.pruner.delete_task(id, CALLER)?;
    context.out.show(&json!({"deleted": id, "artifacts": pruned.artifacts}), || {
        format!("Deleted the content of {id}, with {}.", counted(pruned.artifacts, "artifact"))
    })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::List { limit, after, status, skill } => {
                let filter = Filter {
                    caller: None,
                    status,
                    skill: skill.as_deref(),
                    device: context.device.as_deref(),
                    search: "",
                };
                list(context, &filter, after.as_deref(), limit).await
            }
            Self::Show { id, html } => {
                let machine = context.machine_to_stop()?;
                let site = context.site(&machine).await?;
                let task = site.tasks().task(&id).await?;
                if html.is_some() || !context.out.json {
                    site.fetch_all(&task).await;
                }
                match html {
                    Some(file) => write_report(
                        context,
                        &thenar_server::report(&machine.store, &task),
                        &id,
                        file,
                    ),
                    None => show(context, &machine.store, &task),
                }
            }
            Self::Cancel { id } => {
                let machine = context.machine_to_stop()?;
                let site = context.site(&machine).await?;
                show(context, &machine.store, &site.tasks().cancel_and_wait(&id).await?)
            }
            Self::Delete { .. } | Self::Replay { .. } if context.lab.is_some() => {
                Err(Error::invalid("a task is deleted or replayed on its node")
                    .hint("Run this there, without --lab. The task has the same id."))
            }
            Self::Delete { id } => delete(context, &id),
            Self::Replay { id, skill } => replay(context, &id, skill).await,
        }
    }
}
