use std::process::ExitCode;

use serde_json::json;
use thenar_core::{Error, Result, code};
use thenar_store::Usage;

use crate::out::table;
use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what each client has used, against the limits in config.toml
    Show,
    /// Start counting again
    Reset {
        /// [default: every client]
        client: Option<String>,
    },
}

fn used_of_limit(used: u64, limit: Option<u32>) -> String {
    match limit {
        Some(limit) => format!("{used} of {limit}"),
        None => used.to_string(),
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let clients = machine.store.budgets.usage(None)?;
        let limits = &machine.config.budget;
        match self {
            Self::Show => {
                let row = |usage: &Usage| {
                    [
                        usage.client.clone(),
                        used_of_limit(usage.actions, limits.client_actions),
                        used_of_limit(usage.duration_ms / 1_000, limits.client_seconds),
                    ]
                };
                context.out.show(&json!({"limits": limits, "clients": clients}), || {
                    table(
                        ["CLIENT", "ACTIONS", "SECONDS"],
                        clients.iter().map(row),
                        "Nothing has been used.",
                    )
                })
            }
            Self::Reset { client: Some(client) }
                if clients.iter().all(|usage| usage.client != client) =>
            {
                Err(Error::unknown(
                    code::NOT_FOUND,
                    "client",
                    &client,
                    clients.iter().map(|usage| &usage.client),
                ))
            }
            Self::Reset { client } => {
                let count = machine.store.budgets.reset(client.as_deref(), CALLER)?;
                context.out.show(&json!({"reset": count}), || {
                    format!("Reset the budget of {}.", client.as_deref().unwrap_or("every client"))
                })
            }
        }
    }
}
