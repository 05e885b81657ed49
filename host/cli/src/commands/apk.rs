use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::Result;
use thenar_core::text::one_line;
use thenar_gate::ApkSource;
use thenar_machine::{Apks, Overwrite};

use crate::out::table;
use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy an APK to where skills and agents may name it. An earlier build of the same name and
    /// app is replaced
    Add {
        file: PathBuf,
        /// Replace a file of this name even if it is another app
        #[arg(long)]
        replace: bool,
    },
    /// List the APKs that skills and agents may name
    List,
    /// Delete an APK that `add` copied. Phones keep the app
    Remove { name: String },
}

fn with_name(name: &str, mut facts: Value) -> Value {
    facts["name"] = name.into();
    facts
}

fn list(context: &Context, apks: &Apks) -> Result<ExitCode> {
    let mut listed = Vec::new();
    let mut rows = Vec::new();
    for name in apks.names() {
        match apks.read(&name) {
            Ok((apk, _)) => {
                listed.push(with_name(&name, json!(apk)));
                rows.push([name, apk.app, apk.version_name.unwrap_or_default()]);
            }
            Err(error) => {
                listed.push(with_name(&name, json!({"error": error})));
                rows.push([name, error.code, String::new()]);
            }
        }
    }
    context.out.show(&json!({"apks": listed}), || {
        table(["APK", "APP", "VERSION"], rows, "None yet. Add one with: thenar apk add FILE")
    })
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let apks = &context.machine()?.apks;
        match self {
            Self::Add { file, replace } => {
                let overwrite = if replace { Overwrite::Any } else { Overwrite::SameApp };
                let (name, apk) = apks.add(&file, overwrite, CALLER)?;
                context.out.show(&with_name(&name, json!(apk)), || {
                    one_line(&format!(
                        "Added {} {}. Install it with: thenar run app.install apk={}",
                        apk.app,
                        apk.version_name.as_deref().unwrap_or_default(),
                        thenar_android::quote(&name)
                    ))
                })
            }
            Self::List => list(context, apks),
            Self::Remove { name } => {
                apks.remove(&name, CALLER)?;
                context
                    .out
                    .show(&json!({"removed": name}), || one_line(&format!("Removed {name}.")))
            }
        }
    }
}
