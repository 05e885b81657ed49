use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::{Error, Result};

use crate::{CALLER, Context, out};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check that no entry was edited, removed or reordered, and print the head
    Verify {
        /// A head that an earlier run printed. The chain must still pass through it
        #[arg(long, value_name = "HASH")]
        head: Option<String>,
    },
    /// Print the entries as JSON Lines, or with --json as one value
    Export,
    /// Move old entries to a new file, keeping the chain whole
    Archive {
        file: PathBuf,
        /// How many of the newest entries stay
        #[arg(long, default_value_t = 1_000)]
        keep: u32,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine_to_stop()?;
        machine.store.journal.recover()?;
        match self {
            Self::Verify { head } => {
                let (head, entries) = machine.store.audit.verify(head.as_deref().map(str::trim))?;
                if entries == 0 {
                    let home = machine.store.home().display();
                    out::tell(format!("The log in {home} is empty. Is that the folder you mean?"));
                }
                let text =
                    || format!("The audit log is whole. Entries: {entries}.\nhead {}", head.hash);
                let verified = json!({
                    "valid": true,
                    "entries": entries,
                    "seq": head.seq,
                    "head": head.hash,
                });
                context.out.show(&verified, text)
            }
            Self::Export if context.out.json => {
                let mut entries = machine.store.audit.entries("", i64::MAX, u32::MAX)?;
                entries.reverse();
                context.out.show(&json!({"entries": entries}), String::new)
            }
            Self::Export => {
                let mut lines = std::io::BufWriter::new(std::io::stdout().lock());
                machine.store.audit.export(&mut lines)?;
                lines.flush().map_err(|cause| Error::storage("the export", cause)).and(out::DONE)
            }
            Self::Archive { file, keep } => {
                if file.exists() {
                    return Err(Error::invalid(format!("{} exists already", file.display()))
                        .hint("An archive is never overwritten. Name a new file."));
                }
                let moved = machine.store.audit.archive(
                    thenar_store::private_file(&file)?,
                    keep,
                    CALLER,
                )?;
                context.out.show(&json!({"archived": moved}), || {
                    format!("Moved {moved} entries to {}.", file.display())
                })
            }
        }
    }
}
