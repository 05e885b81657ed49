use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::text::one_line;
use thenar_core::{Artifact, Error, Result, code};
use thenar_store::ArtifactStore;

use crate::Context;
use crate::out::table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a screenshot, a log, a snapshot or a bundle
    Get {
        id: String,
        /// A file that does not exist yet, or a folder [default: ID.TYPE here]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Compare two snapshots that device.performance took of one device
    Compare { before: String, after: String },
}

fn save(
    context: &Context,
    artifacts: &ArtifactStore,
    artifact: &Artifact,
    output: PathBuf,
) -> Result<ExitCode> {
    let content = artifacts.content(artifact)?;
    let file = if output.is_dir() { output.join(artifact.file_name()) } else { output };
    let has_content = file.metadata().is_ok_and(|old| old.is_file() && old.len() > 0);
    if has_content && super::read_file(&file)? != content {
        return Err(Error::new(code::CONFLICT, format!("{} exists already", file.display()))
            .hint("Name another file with -o."));
    }
    super::write_file(&file, content)?;
    let saved = json!({"artifact": artifact, "file": file.to_string_lossy()});
    context.out.show(&saved, || one_line(&format!("Saved {}", file.display())))
}

fn compare(
    context: &Context,
    artifacts: &ArtifactStore,
    before: &Artifact,
    after: &Artifact,
) -> Result<ExitCode> {
    let comparison = thenar_machine::compare(artifacts, before, after)?;
    let number = |value: Option<f64>| value.map_or("-".into(), |value| value.to_string());
    let rows = comparison.metrics.iter().map(|row| {
        [
            row.metric.clone(),
            number(row.before),
            number(row.after),
            row.direction.clone(),
            format!("±{}", row.threshold),
        ]
    });
    let heading = ["METRIC", "BEFORE", "AFTER", "DIRECTION", "STABLE WITHIN"];
    context.out.show(&comparison, || {
        format!("{}\n{}", table(heading, rows, "The phone gave no metrics."), comparison.caveat)
    })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let artifacts = &machine.store.artifacts;
        let site = context.site(&machine).await?;
        let fetched = async |id: String| {
            let artifact = site.artifact(&id).await?;
            site.fetch(&artifact).await.and(Ok(artifact))
        };
        match self {
            Self::Get { id, output } => {
                save(context, artifacts, &fetched(id).await?, output.unwrap_or(".".into()))
            }
            Self::Compare { before, after } => {
                compare(context, artifacts, &fetched(before).await?, &fetched(after).await?)
            }
        }
    }
}
