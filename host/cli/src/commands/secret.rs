use std::io::IsTerminal;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::{Error, Result};
use thenar_store::Secret;

use crate::out::{table, tell};
use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a secret in the OS keyring. The value is asked for, or read from standard input
    Set {
        name: String,
        /// The one app that it may be typed into
        #[arg(long)]
        app: String,
        /// A skill that may have it typed, or a glob that starts with a publisher, such as acme.*
        #[arg(long, default_value = "ui.type")]
        skill: Vec<String>,
        /// Read it from this environment variable whenever it is needed, instead of storing it
        #[arg(long, value_name = "VARIABLE")]
        env: Option<String>,
    },
    /// List the secrets, without their values
    List,
    /// Forget a secret
    Remove { name: String },
}

pub(super) fn read_value() -> Result<String> {
    let read = if std::io::stdin().is_terminal() {
        tell("The value (it is not shown):");
        console::Term::stderr().read_secure_line()
    } else {
        std::io::read_to_string(std::io::stdin())
    };
    let value =
        read.map_err(|cause| Error::invalid(format!("the value cannot be read: {cause}")))?;
    Ok(value.trim_end_matches(['\r', '\n']).into())
}

fn describe(secret: &Secret) -> String {
    let skills = secret.skills.join(" and ");
    let mut text = format!("{skills} may have {} typed into {}.", secret.name, secret.app);
    if let Some(name) = &secret.variable {
        text += &format!(
            "\nOnly a thenar that has ${name} can type it or hide it, \
             so give that to MCP clients too."
        );
    }
    text
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        match self {
            Self::Set { name, app, skill, env } => {
                let value = if env.is_none() { Some(read_value()?) } else { None };
                let has_globs = skill.iter().any(|skill| skill.contains(['*', '?', '[', '{']));
                let secret = Secret { name, app, skills: skill, variable: env, has_globs };
                machine.secrets.set(&secret, value, CALLER).await?;
                context.out.show(&secret, || describe(&secret))
            }
            Self::List => {
                let secrets = machine.store.secrets.list()?;
                let row = |secret: &Secret| {
                    [
                        secret.name.clone(),
                        secret.app.clone(),
                        secret.skills.join(", "),
                        secret
                            .variable
                            .as_ref()
                            .map_or("keyring".into(), |name| format!("${name}")),
                    ]
                };
                context.out.show(&json!({"secrets": secrets}), || {
                    table(
                        ["SECRET", "APP", "SKILLS", "KEPT IN"],
                        secrets.iter().map(row),
                        "There are no secrets.",
                    )
                })
            }
            Self::Remove { name } => {
                machine.secrets.remove(&name, CALLER).await?;
                context.out.show(&json!({"removed": name}), || format!("Removed {name}."))
            }
        }
    }
}
