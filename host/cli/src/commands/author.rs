//! The `skill` commands for those who write skills.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::{strip_ansi_codes, style};
use serde_json::json;
use thenar_author::{Language, Learned, Project, Suite, TestResult, TestRunner, scaffold};
use thenar_core::text::{counted, one_line, printable};
use thenar_core::{Error, Result, junit};
use thenar_engine::Loaded;
use thenar_package::Manifest;

use super::{read_file, write_file};
use crate::out::say;
use crate::{Context, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a skill in a new folder, with a manifest and tests
    New {
        folder: PathBuf,
        /// A flow is steps in the manifest, and needs no toolchain
        #[arg(long, default_value = "flow", value_parser = PossibleValuesParser::new(Language::NAMES).try_map(|name| name.parse::<Language>()))]
        lang: Language,
    },
    /// Make a flow, with its test, of tasks that succeeded
    Learn {
        /// The planner's task, or a client's several. They are taken in the order they ran
        #[arg(required = true, value_name = "TASK_ID")]
        tasks: Vec<String>,
        /// A new folder
        #[arg(long, short, value_name = "FOLDER")]
        output: PathBuf,
    },
    /// Build a folder into a package
    Build {
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// [default: NAME.wasm in the folder]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Build a folder and run its cases, each on a new virtual phone
    Test(Test),
    /// Make a package of a module or component built any other way
    Pack {
        wasm: PathBuf,
        #[arg(long, default_value = "skill.toml")]
        manifest: PathBuf,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Test {
    /// A skill's folder, or a package's file
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// [default: tests.toml and tests/*.toml in the folder]
    #[arg(long, value_name = "FILE")]
    suite: Vec<PathBuf>,
    /// Run only the cases whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    case: String,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// The package in a file, or the one that a folder builds into.
pub fn load(path: &Path) -> Result<Loaded> {
    match path.is_dir() {
        true => Loaded::new(&path.to_string_lossy(), Project::open(path)?.build()?),
        false => Loaded::read(path),
    }
}

fn save(context: &Context, manifest: &Manifest, package: &[u8], file: &Path) -> Result<ExitCode> {
    write_file(file, package)?;
    let name = &manifest.package.name;
    let saved = json!({"package": name, "file": file.to_string_lossy(), "digest": thenar_core::sha256(package)});
    let size = package.len().div_ceil(1024);
    context.out.show(&saved, || one_line(&format!("Packed {name} into {} ({size} KiB).", file.display())))
}

/// Why a case failed: its steps, the guest's log and stack, and the last screen.
fn describe_failure(result: &TestResult) -> String {
    let problems =
        result.problems.iter().map(|problem| one_line(&format!("{}, line {}: {problem}", result.file, result.line)));
    let task = result.task.steps.iter().map(report::step).chain([report::result(&result.task, |_| PathBuf::new())]);
    let view = result.screen.iter().flat_map(|view| view.lines()).map(|line| format!("  │ {}", one_line(line)));
    problems.chain(task).chain(["The last screen:".into()]).chain(view).collect::<Vec<_>>().join("\n")
}

impl Test {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        let phone = match context.device.as_deref() {
            None | Some("virtual") => None,
            Some(device) => Some(device.strip_prefix("virtual:").map(PathBuf::from).ok_or_else(|| {
                Error::invalid("tests run on virtual phones only")
                    .hint("Record this one first: thenar virtual record DIR")
            })?),
        };
        let suites = match self.suite.as_slice() {
            [] if self.folder.is_file() => Suite::all_in(self.folder.parent().unwrap_or(Path::new(".")))?,
            [] => Project::open(&self.folder).and_then(|_| Suite::all_in(&self.folder))?,
            named => named.iter().map(|path| Suite::read(path)).collect::<Result<_>>()?,
        };
        let all = || suites.iter().flat_map(|suite| suite.cases.iter().map(move |case| (suite, case)));
        let chosen: Vec<_> = all().filter(|(_, case)| case.get_ref().name.contains(&self.case)).collect();
        if chosen.is_empty() {
            let names = all().map(|(_, case)| &case.get_ref().name);
            return Err(Error::unknown(thenar_core::code::NOT_FOUND, "case", &self.case, names));
        }
        let (machine, mut results) = (context.machine()?, Vec::new());
        let runner = TestRunner { package: load(&self.folder)?, runtime: context.sandbox()?, phone };
        for (suite, case) in chosen {
            let result = runner.run(suite, case).await?;
            match (context.out.json, result.passed, one_line(&result.name)) {
                (true, ..) => {}
                (_, true, name) => say(format!("{} {name}", style("✓").green())),
                (_, false, name) => {
                    say(format!("{} {name}\n  {}", style("✗").red(), describe_failure(&result).replace('\n', "\n  ")))
                }
            }
            results.push(result);
        }
        machine.catalog.prune_compiled()?;
        if let Some(file) = &self.junit {
            let case = |result: &TestResult| junit::Case {
                suite: result.file.clone(),
                name: result.name.clone(),
                duration_ms: result.duration_ms,
                failure: result
                    .problems
                    .first()
                    .map(|first| (first.clone(), strip_ansi_codes(&describe_failure(result)).into())),
            };
            write_file(
                file,
                junit::xml(&runner.package.manifest.package.name, &results.iter().map(case).collect::<Vec<_>>()),
            )?;
        }
        let failed = results.iter().filter(|result| !result.passed).count();
        let passed = results.len() - failed;
        let summary = json!({"passed": passed, "failed": failed, "cases": results});
        context.out.show(&summary, || format!("{passed} passed, {failed} failed"))?;
        Ok(ExitCode::from(u8::from(failed > 0)))
    }
}

async fn learn(context: &Context, tasks: &[String], folder: &Path) -> Result<ExitCode> {
    let machine = context.machine()?;
    let learned = thenar_author::learn(&machine.engine, tasks, folder)?;
    let result = learned.try_out(&machine.engine).await?;
    let Learned { project, actions, steps, notes, .. } = &learned;
    let name = &project.manifest.skills[0].name;
    context.out.show(&learned.summary(&result), || {
        let test = match result.passed {
            true => "Its test passes, with no model.".into(),
            false => format!("Its test fails, so it needs your hand:\n{}", describe_failure(&result)),
        };
        let notes: String = notes.iter().map(|note| format!("\nnote: {}", one_line(note))).collect();
        let (steps, actions) = (counted(*steps, "step"), counted(*actions, "action"));
        let made = one_line(&format!("Made {name} in {}: {steps} from {actions}.", folder.display()));
        format!("{}\n{made} {test}{notes}", printable(&project.manifest.text))
    })?;
    Ok(ExitCode::from(u8::from(!result.passed)))
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::New { folder, lang } => {
                let (manifest, folder) = (scaffold(&folder, lang)?.manifest, folder.to_string_lossy());
                let made =
                    json!({"folder": folder, "package": manifest.package.name, "skill": manifest.skills[0].name});
                context.out.show(&made, || {
                    let next = "thenar skill test\n  thenar run . --device virtual\n  thenar skill build";
                    format!("Made {} in {}. In that folder, try:\n  {next}", manifest.skills[0].name, one_line(&folder))
                })
            }
            Self::Build { folder, output } => {
                let project = Project::open(&folder)?;
                save(context, &project.manifest, &project.build()?, &output.unwrap_or_else(|| project.default_output()))
            }
            Self::Learn { tasks, output } => learn(context, &tasks, &output).await,
            Self::Test(test) => test.run(context).await,
            Self::Pack { wasm, manifest, output } => {
                let name = manifest.to_string_lossy();
                let manifest = Manifest::parse(&name, &read_file(&manifest)?)?;
                manifest.check(&name)?;
                let package = thenar_package::pack(&wasm.to_string_lossy(), &read_file(&wasm)?, &manifest)?;
                save(context, &manifest, &package, &output)
            }
        }
    }
}
