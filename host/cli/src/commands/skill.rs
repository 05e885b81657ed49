use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::Result;
use thenar_core::text::{shorten, word};
use thenar_engine::{Entry, Loaded};

use super::run::find_skill;
use crate::out::table;
use crate::{CALLER, Context, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the skills that can be run
    List,
    /// Show a skill's inputs and permissions
    Show {
        /// A skill's name, or a package's file
        skill: String,
    },
    #[command(flatten)]
    Install(super::install::Command),
    /// Remove an installed package
    Remove {
        /// The package's name, or one of its skills'
        name: String,
    },
    #[command(flatten)]
    Author(super::author::Command),
}

fn describe(entry: &Entry) -> String {
    let skill = &entry.skill;
    let input = |(name, schema): (&String, &Value)| {
        let kind = match schema.get("enum") {
            Some(choices) => choices.to_string(),
            None => schema["type"].as_str().unwrap_or("any").to_owned(),
        };
        let need = if skill.requires(name) {
            "required".into()
        } else {
            schema.get("default").map(Value::to_string).unwrap_or_default()
        };
        [name.clone(), kind, need, schema["description"].as_str().unwrap_or_default().into()]
    };
    let package = &entry.package;
    let limits = skill.limits;
    format!(
        "{}\n  limits   {} actions, {} s, {} MiB of memory\n  package  {} {}, {}, sha256 {}\n\n{}",
        report::permissions(skill),
        limits.actions,
        limits.seconds,
        limits.memory_mib,
        package.name,
        package.version,
        word(entry.origin).replace('_', " "),
        entry.digest(),
        table(
            ["INPUT", "TYPE", "DEFAULT", ""],
            skill.inputs().map(input),
            "It declares no inputs."
        ),
    )
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::List => {
                let machine = context.machine()?;
                let skills = machine.catalog.skills()?;
                let rows = skills.iter().map(|entry| {
                    let is_revoked = machine.catalog.check_not_revoked(entry).is_err();
                    let about = if is_revoked {
                        "REVOKED".into()
                    } else {
                        shorten(&entry.skill.description, 100)
                    };
                    [entry.skill.name.clone(), entry.package.name.clone(), about]
                });
                let listed: Vec<_> = skills.iter().map(|entry| entry.info()).collect();
                context
                    .out
                    .show(&json!({"skills": listed}), || table(["SKILL", "PACKAGE", ""], rows, ""))
            }
            Self::Show { skill } => {
                let entry = find_skill(&*context.machine()?, &skill, Loaded::read)?;
                context.out.show(&entry.info(), || describe(&entry))
            }
            Self::Install(command) => command.run(context).await,
            Self::Remove { name } => {
                let package = context.machine_to_stop()?.catalog.remove(&name, CALLER)?;
                context.out.show(&json!({"removed": package}), || format!("Removed {package}."))
            }
            Self::Author(command) => command.run(context).await,
        }
    }
}
