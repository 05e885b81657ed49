use std::process::ExitCode;

use thenar_core::text::word;
use thenar_core::{Result, Task};

use crate::out::table;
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
            Self::Show { id } => engine.store.task(&id)?,
            Self::Cancel { id } => engine.cancel_and_wait(&id).await?,
        };
        context.out.show(&task, || {
            let steps: String = task.steps.iter().map(|step| report::step(step) + "\n").collect();
            steps + &report::result(&task, |artifact| engine.store.artifact_path(artifact))
        })
    }
}
