//! The `skill` commands for those who write skills.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use serde_json::json;
use thenar_author::{Language, Learned, Project, TypedText, scaffold};
use thenar_core::Result;
use thenar_core::text::{counted, one_line, printable};
use thenar_engine::Loaded;

use thenar_store::Filter;

use super::read_file;
use super::skill_build::{Testing, Trial, build, save};
use super::skill_test::{Test, describe_failure, lend_phone};
use crate::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a skill in a new folder, with a manifest and tests
    New {
        folder: PathBuf,
        /// A flow is steps in the manifest, and needs no toolchain
        #[arg(long, default_value = "flow", value_parser = language_parser())]
        lang: Language,
    },
    /// Make a flow, with its test, of tasks that succeeded
    Learn {
        /// The planner's task, or a client's several. They are taken in the order they ran
        #[arg(required_unless_present = "last", value_name = "TASK_ID")]
        tasks: Vec<String>,
        /// Take the last N tasks that succeeded, on --device if that is given
        #[arg(long, value_name = "N", conflicts_with = "tasks")]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=200))]
        last: Option<u32>,
        /// A new folder
        #[arg(long, short, value_name = "FOLDER")]
        output: PathBuf,
    },
    /// Build a folder into a package, and try that as users will run it
    Build {
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// [default: NAME.wasm in the folder]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        testing: Testing,
    },
    /// Run a folder's cases, each on a new virtual phone
    Test(Test),
    /// Serves the Python SDK's pytest fixture
    #[command(hide = true)]
    LendPhone { folder: PathBuf, case: String },
    /// Put your name in the place of `local`, in the manifest, the code and the tests
    Rename {
        /// The acme of acme/display
        publisher: String,
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Make a package of a module or component built any other way
    Pack {
        wasm: PathBuf,
        #[arg(long, default_value = "skill.toml")]
        manifest: PathBuf,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
}

fn language_parser() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(Language::NAMES).try_map(|name| name.parse::<Language>())
}

/// The package in a file, or the one that a folder builds into.
pub fn load(path: &Path) -> Result<Loaded> {
    if path.is_dir() {
        Loaded::new(&path.to_string_lossy(), Project::open(path)?.build()?)
    } else {
        Loaded::read(path)
    }
}

async fn learn(context: &Context, tasks: &[String], folder: &Path) -> Result<ExitCode> {
    let machine = context.machine()?;
    let learned = thenar_author::learn(&machine.engine, tasks, folder, TypedText::KeptAsDefault)?;
    let result = learned.try_out(&machine.engine).await?;
    let Learned { project, actions, steps, notes, .. } = &learned;
    let name = &project.manifest.skills[0].name;
    context.out.show(&learned.summary(&result), || {
        let test = if result.passed {
            "Its test passes, with no model.".into()
        } else {
            format!("Its test fails, so it needs your hand:\n{}", describe_failure(&result))
        };
        let notes: String =
            notes.iter().map(|note| format!("\nnote: {}", one_line(note))).collect();
        let steps = counted(*steps, "step");
        let actions = counted(*actions, "action");
        let made =
            one_line(&format!("Made {name} in {}: {steps} from {actions}.", folder.display()));
        let next = "In that folder, try:\n  thenar run .\n  thenar skill build";
        format!("{}\n{made} {test}{notes}\n{next}", printable(&project.manifest.text))
    })?;
    Ok(ExitCode::from(u8::from(!result.passed)))
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::New { folder, lang } => {
                let manifest = scaffold(&folder, lang)?.manifest;
                let folder = folder.to_string_lossy();
                let package = &manifest.package.name;
                let skill = &manifest.skills[0].name;
                let made = json!({"folder": folder, "package": package, "skill": skill});
                context.out.show(&made, || {
                    let next = "thenar skill test\n  thenar run . --device virtual\n  \
                                thenar skill build";
                    format!("Made {skill} in {}. In that folder, try:\n  {next}", one_line(&folder))
                })
            }
            Self::Build { folder, output, testing } => {
                build(context, &folder, output.as_deref(), &testing).await
            }
            Self::LendPhone { folder, case } => lend_phone(context, &folder, &case).await,
            Self::Rename { publisher, folder } => {
                let renamed = thenar_author::rename(&folder, &publisher)?;
                context.out.show(&renamed, || {
                    let files = counted(renamed.files.len(), "file");
                    let skills = renamed.skills.join(", ");
                    format!("It is now {}, with {skills}. Changed {files}.", renamed.package)
                })
            }
            Self::Learn { mut tasks, last, output } => {
                if let Some(count) = last {
                    let engine = &context.machine()?.engine;
                    let filter = Filter { device: context.device.as_deref(), ..Filter::default() };
                    tasks = thenar_author::last_successes(engine, count, filter)?;
                }
                learn(context, &tasks, &output).await
            }
            Self::Test(test) => test.run(context).await,
            Self::Pack { wasm, manifest, output } => {
                let name = manifest.to_string_lossy();
                let manifest = thenar_author::read_manifest(&name, &manifest)?;
                manifest.check(&name)?;
                let package =
                    thenar_package::pack(&wasm.to_string_lossy(), &read_file(&wasm)?, &manifest)?;
                save(context, &manifest, &package, &output, Trial::default())
            }
        }
    }
}
