use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::text::{shorten, word};
use thenar_core::{Error, Result, code};
use thenar_engine::{Entry, Loaded};

use super::run::find_skill;
use crate::out::{self, table, tell};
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
    /// Show a package's permissions, ask, and grant them to that file. It also upgrades
    Install {
        file: PathBuf,
        /// Grant without asking
        #[arg(long, short)]
        yes: bool,
    },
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
        let kind = schema.get("enum").map_or_else(|| schema["type"].as_str().unwrap_or("any").into(), Value::to_string);
        let need = if skill.requires(name) {
            "required".into()
        } else {
            schema.get("default").map(Value::to_string).unwrap_or_default()
        };
        [name.clone(), kind, need, schema["description"].as_str().unwrap_or_default().into()]
    };
    let (package, limits) = (&entry.package, skill.limits);
    format!(
        "{}\n  limits   {} actions, {} s, {} MiB of memory\n  package  {} {}, {}, sha256 {}\n\n{}",
        report::permissions(skill),
        limits.actions,
        limits.seconds,
        limits.memory_mb,
        package.name,
        package.version,
        word(entry.origin).replace('_', " "),
        entry.digest(),
        table(["INPUT", "TYPE", "DEFAULT", ""], skill.inputs().map(input), "It declares no inputs."),
    )
}

async fn install(context: &Context, file: &Path, yes: bool) -> Result<ExitCode> {
    let (engine, loaded) = (context.engine()?, Loaded::read(file)?);
    engine.check_names(&loaded)?;
    let (about, all) = (&loaded.manifest.package, engine.skills()?);
    let replaces = all
        .iter()
        .find(|entry| entry.package.name == about.name)
        .map(|old| format!(", replacing {}", old.package.version))
        .unwrap_or_default();
    tell(format!(
        "{} {}{replaces}\nUnsigned: nothing proves who made it. sha256 {}\n",
        about.name,
        about.version,
        loaded.digest()
    ));
    loaded.manifest.skills.iter().for_each(|skill| tell(report::permissions(skill) + "\n"));
    if !yes && !out::is_interactive() {
        return Err(Error::new(code::APPROVAL_REQUIRED, format!("installing {} needs approval", about.name))
            .hint("Run this in a terminal, or add --yes."));
    }
    if !yes && !out::confirm("Grant this and install?").await {
        return Err(Error::new(code::APPROVAL_DENIED, "nothing was installed"));
    }
    engine.install(&loaded, CALLER).await?;
    let skills: Vec<&str> = loaded.manifest.skills.iter().map(|skill| skill.name.as_str()).collect();
    let installed =
        json!({"package": about.name, "version": about.version, "digest": loaded.digest(), "skills": skills});
    context.out.show(&installed, || format!("Installed {}.", skills.join(", ")))
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::List => {
                let skills = context.engine()?.skills()?;
                let rows = skills.iter().map(|entry| {
                    [entry.skill.name.clone(), entry.package.name.clone(), shorten(&entry.skill.description, 100)]
                });
                let listed: Vec<Value> = skills.iter().map(|entry| entry.to_json()).collect();
                context.out.show(&json!({"skills": listed}), || table(["SKILL", "PACKAGE", ""], rows, ""))
            }
            Self::Show { skill } => {
                let entry = find_skill(&*context.engine()?, &skill, Loaded::read)?;
                context.out.show(&entry.to_json(), || describe(&entry))
            }
            Self::Install { file, yes } => install(context, &file, yes).await,
            Self::Remove { name } => {
                let package = context.engine()?.remove(&name, CALLER)?;
                context.out.show(&json!({"removed": package}), || format!("Removed {package}."))
            }
            Self::Author(command) => command.run(context).await,
        }
    }
}
