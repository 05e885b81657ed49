use std::process::ExitCode;

use serde_json::json;
use thenar_core::text::word;
use thenar_core::{Error, Result};
use thenar_store::{Role, Token};

use crate::out::table;
use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token. With --device (several, with commas) an agent may use only those
    Create {
        /// An agent runs skills and sees its own tasks. An operator also approves and administers
        #[arg(long, value_parser = ["agent", "operator"])]
        role: String,
        /// A reminder of who has it
        #[arg(long, default_value = "")]
        name: String,
    },
    /// List the tokens, without their text
    List,
    /// Make a token stop working at once, and cancel its tasks
    Revoke { id: String },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = match self {
            Self::Create { .. } => context.machine()?,
            Self::List | Self::Revoke { .. } => context.machine_to_stop()?,
        };
        match self {
            Self::Create { role, name } => {
                let role = if role == "operator" { Role::Operator } else { Role::Agent };
                let devices: Vec<String> = context
                    .device
                    .iter()
                    .flat_map(|list| list.split(','))
                    .map(|device| device.trim().into())
                    .collect();
                if role == Role::Operator && !devices.is_empty() {
                    return Err(Error::invalid("only an agent's token can be limited to devices"));
                }
                let by_key = |name: String| {
                    machine.fleet.registry.get(&name).map_or(name, |emulator| emulator.id)
                };
                let devices = devices.into_iter().map(by_key).collect();
                let (token, text) = machine.store.tokens.create(&name, role, devices, CALLER)?;
                let mut created = json!(token);
                created["token"] = text.as_str().into();
                context.out.show(&created, || text)
            }
            Self::List => {
                let tokens = machine.store.tokens.list()?;
                let row = |token: &Token| {
                    [
                        token.id.clone(),
                        word(token.role),
                        if token.devices.is_empty() {
                            "all".into()
                        } else {
                            token.devices.join(", ")
                        },
                        token.name.clone(),
                    ]
                };
                context.out.show(&json!({"tokens": tokens}), || {
                    table(
                        ["ID", "ROLE", "DEVICES", "NAME"],
                        tokens.iter().map(row),
                        "There are no tokens.",
                    )
                })
            }
            Self::Revoke { id } => {
                machine.store.tokens.revoke(&id, CALLER)?;
                context.out.show(&json!({"revoked": id}), || format!("Revoked {id}."))
            }
        }
    }
}
