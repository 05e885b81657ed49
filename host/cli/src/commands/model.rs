use std::process::ExitCode;

use serde_json::json;
use thenar_core::Result;

use super::secret::read_value;
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Mean the server of [vision], not that of [model]
    #[arg(long, global = true)]
    vision: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Keep the server's key in the OS keyring. It is asked for, or read from standard input
    SaveKey,
    /// Remove the server's key from the OS keyring
    ForgetKey,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let endpoint = if self.vision { &machine.config.vision } else { &machine.config.model };
        let key = thenar_planner::saved_key(endpoint)?;
        let server = &key.server;
        match self.command {
            Command::SaveKey => {
                key.save(&read_value()?).await?;
                context.out.show(&json!({"saved": server}), || {
                    format!("Saved the key for {server}. Try it with: thenar doctor --model")
                })
            }
            Command::ForgetKey => {
                key.forget().await?;
                context
                    .out
                    .show(&json!({"removed": server}), || format!("Removed the key for {server}."))
            }
        }
    }
}
