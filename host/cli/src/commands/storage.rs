use std::process::ExitCode;

use indicatif::HumanBytes;
use thenar_core::text::one_line;
use thenar_core::{Error, Result, code};
use thenar_machine::Machine;
use thenar_store::Storage;

use crate::out::{self, table, tell};
use crate::{CALLER, Context};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what the data folder holds (the default)
    Show,
    /// List the artifacts that are past retention, ask, and delete those
    Cleanup(CleanupArgs),
    /// Delete old tasks with all that they hold, or old artifacts, by an age or a count
    Prune(super::prune::Args),
}

#[derive(clap::Args)]
struct CleanupArgs {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

fn past_retention(storage: &Storage) -> String {
    let count = storage.expired.len();
    let size = HumanBytes(storage.expired_bytes);
    let more = if storage.more { ", and more after those" } else { "" };
    format!("Artifacts older than {} days: {count}, {size}{more}.", storage.retention_days)
}

fn usage(machine: &Machine) -> Result<Storage> {
    machine.store.storage.usage(machine.config.retention_days, None)
}

fn show(context: &Context) -> Result<ExitCode> {
    let storage = usage(&*context.machine()?)?;
    let parts = storage
        .bytes
        .iter()
        .map(|(part, bytes)| (part.as_str(), bytes))
        .chain([("total", &storage.total_bytes)]);
    let rows = parts.map(|(part, bytes)| [part.into(), HumanBytes(*bytes).to_string()]);
    let advice =
        if storage.expired.is_empty() { "" } else { " Delete them with: thenar storage cleanup" };
    context.out.show(&storage, || {
        format!("{}\n{}{advice}", table(["PART", "SIZE"], rows, ""), past_retention(&storage))
    })
}

impl CleanupArgs {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let storage = usage(&machine)?;
        let rows = storage.expired.iter().map(|artifact| {
            [
                artifact.id.clone(),
                artifact.created_at[..10].into(),
                artifact.media_type.clone(),
                HumanBytes(artifact.bytes).to_string(),
            ]
        });
        let listing = table(["ARTIFACT", "MADE", "TYPE", "SIZE"], rows, "");
        tell(format!("{listing}\n{}", past_retention(&storage)).trim_start());
        if !self.yes && !storage.expired.is_empty() {
            if !out::is_interactive() {
                let error = Error::new(code::APPROVAL_REQUIRED, "nothing was deleted")
                    .hint("Run it in a terminal, or with --yes.");
                return Err(error.detail("expired", serde_json::json!(storage.expired)));
            }
            if !out::confirm("Delete them?").await {
                return Err(Error::new(code::APPROVAL_DENIED, "nothing was deleted"));
            }
        }
        let cleanup = machine.store.storage.clean_up(
            &storage.expired_listing(),
            storage.retention_days,
            CALLER,
        )?;
        context.out.show(&cleanup, || {
            let freed = HumanBytes(cleanup.freed_bytes);
            let mut text = format!("Deleted {}, which freed {freed}.", cleanup.deleted.len());
            for (id, why) in &cleanup.kept {
                text += &format!("\nKept {id}: {}", one_line(why));
            }
            text
        })?;
        Ok(ExitCode::from(u8::from(!cleanup.kept.is_empty())))
    }
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self.command {
            None | Some(Command::Show) => show(context),
            Some(Command::Cleanup(args)) => args.run(context).await,
            Some(Command::Prune(args)) => args.run(context).await,
        }
    }
}
