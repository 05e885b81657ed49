//! Deleting old tasks or artifacts, by an age or a count.

use std::process::ExitCode;
use std::time::Duration;

use indicatif::HumanBytes;
use jiff::{Span, SpanRelativeTo};
use thenar_core::text::counted;
use thenar_core::{Error, Result, code};
use thenar_store::{Pruned, Pruner, Retention};

use crate::out::{self, tell};
use crate::{CALLER, Context};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
pub struct Args {
    /// Delete only what is older than this, such as 30d or 12h
    #[arg(long, value_name = "AGE", value_parser = parse_age, group = "limit")]
    older_than: Option<Duration>,
    /// Keep this many of the newest, however old
    #[arg(long, value_name = "N", group = "limit")]
    keep: Option<u32>,
    /// Delete artifacts alone, and leave their tasks
    #[arg(long)]
    artifacts: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

fn parse_age(text: &str) -> Result<Duration, String> {
    let age = text
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from);
    age.map_err(|_| "give a number and a unit, such as 4w, 30d, 12h or 90m".into())
}

fn describe(pruned: &Pruned) -> String {
    let tasks = counted(pruned.tasks, "task");
    let artifacts = counted(pruned.artifacts, "artifact");
    format!("{tasks} and {artifacts} ({})", HumanBytes(pruned.artifact_bytes))
}

impl Args {
    async fn confirm(&self, planned: &Pruned) -> Result<()> {
        if self.yes || planned.tasks + planned.artifacts == 0 {
            return Ok(());
        }
        tell(format!("This deletes {}. The audit log stays as it is.", describe(planned)));
        if !out::is_interactive() {
            return Err(Error::new(code::APPROVAL_REQUIRED, "nothing was deleted")
                .hint("Run it in a terminal, or with --yes.")
                .detail("would_delete", serde_json::json!(planned)));
        }
        if !out::confirm("Delete them?").await {
            return Err(Error::new(code::APPROVAL_DENIED, "nothing was deleted"));
        }
        Ok(())
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let store = &context.machine()?.store;
        store.journal.recover()?;
        let retention = Retention { younger_than: self.older_than, newest: self.keep };
        let pruned = if self.artifacts {
            let old = store.pruner.old_artifacts(retention)?;
            self.confirm(&Pruner::measure_artifacts(&old)).await?;
            store.pruner.prune_artifacts(&old, CALLER)?
        } else {
            let old = store.pruner.old_tasks(retention)?;
            self.confirm(&store.pruner.measure_tasks(&old)?).await?;
            store.pruner.prune_tasks(&old, CALLER)?
        };
        context.out.show(&pruned, || format!("Deleted {}.", describe(&pruned)))
    }
}
