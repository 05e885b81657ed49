use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::Result;
use thenar_core::text::one_line;

use crate::out::table;
use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy an APK to where skills and agents may name it. An earlier build of the same name and app is replaced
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

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let engine = context.engine()?;
        let named = |name: &str, mut facts: Value| (facts["name"] = name.into(), facts).1;
        if let Self::Remove { name } = &self {
            engine.remove_apk(name, CALLER)?;
            return context.out.show(&json!({"removed": name}), || one_line(&format!("Removed {name}.")));
        }
        let Self::Add { file, replace } = self else {
            let describe = |name: &String| {
                named(name, engine.apk(name).map_or_else(|error| json!({"error": error}), |(apk, _)| json!(apk)))
            };
            let apks: Vec<Value> = engine.apk_names().iter().map(describe).collect();
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let rows = apks.iter().map(|apk| {
                [text(&apk["name"]), text(&apk["app"]) + &text(&apk["error"]["code"]), text(&apk["version_name"])]
            });
            return context.out.show(&json!({"apks": apks}), || {
                table(["APK", "APP", "VERSION"], rows, "None yet. Add one with: thenar apk add FILE")
            });
        };
        let (name, apk) = engine.add_apk(&file, replace, CALLER)?;
        context.out.show(&named(&name, json!(apk)), || {
            let version = apk.version_name.as_deref().unwrap_or_default();
            one_line(&format!(
                "Added {} {version}. Install it with: thenar run app.install apk={}",
                apk.app,
                thenar_android::quote(&name)
            ))
        })
    }
}
