//! The `skill` commands for those who write skills.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::{strip_ansi_codes, style};
use serde_json::json;
use thenar_author::{
    Language, Learned, Project, Suite, TestResult, TestRunner, TypedText, scaffold,
};
use thenar_core::text::{counted, one_line, printable};
use thenar_core::{Error, Result, junit};
use thenar_engine::Loaded;
use thenar_package::Manifest;
use thenar_store::Filter;

use super::{read_file, write_file};
use crate::out::say;
use crate::{Context, report};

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

fn save(context: &Context, manifest: &Manifest, package: &[u8], file: &Path) -> Result<ExitCode> {
    write_file(file, package)?;
    let name = &manifest.package.name;
    let digest = thenar_core::sha256(package);
    let saved = json!({"package": name, "file": file.to_string_lossy(), "digest": digest});
    let size = package.len().div_ceil(1024);
    context
        .out
        .show(&saved, || one_line(&format!("Packed {name} into {} ({size} KiB).", file.display())))
}

/// Why a case failed: its steps, the guest's log and stack, and the last screen.
fn describe_failure(result: &TestResult) -> String {
    let mut lines: Vec<String> = Vec::new();
    for problem in &result.problems {
        lines.push(one_line(&format!("{}, line {}: {problem}", result.file, result.line)));
    }
    lines.extend(result.task.steps.iter().map(report::step));
    lines.push(report::result(&result.task, |_| PathBuf::new()));
    lines.push("The last screen:".into());
    for line in result.screen.as_deref().unwrap_or_default().lines() {
        lines.push(format!("  │ {}", one_line(line)));
    }
    lines.join("\n")
}

fn describe_result(result: &TestResult) -> String {
    let name = one_line(&result.name);
    if result.passed {
        return format!("{} {name}", style("✓").green());
    }
    format!("{} {name}\n  {}", style("✗").red(), describe_failure(result).replace('\n', "\n  "))
}

fn junit_case(result: &TestResult) -> junit::Case {
    let failure = result
        .problems
        .first()
        .map(|first| (first.clone(), strip_ansi_codes(&describe_failure(result)).into_owned()));
    junit::Case {
        suite: result.file.clone(),
        name: result.name.clone(),
        duration_ms: result.duration_ms,
        failure,
        ..junit::Case::default()
    }
}

/// `None` for the built-in phone.
fn virtual_phone_path(device: Option<&str>) -> Result<Option<PathBuf>> {
    match device {
        None | Some("virtual") => Ok(None),
        Some(device) => match device.strip_prefix("virtual:") {
            Some(path) => Ok(Some(PathBuf::from(path))),
            None => Err(Error::invalid("tests run on virtual phones only")
                .hint("Record this one first: thenar virtual record DIR")),
        },
    }
}

impl Test {
    fn suites(&self) -> Result<Vec<Suite>> {
        if !self.suite.is_empty() {
            return self.suite.iter().map(|path| Suite::read(path)).collect();
        }
        if self.folder.is_file() {
            return Suite::all_in(self.folder.parent().unwrap_or(Path::new(".")));
        }
        Project::open(&self.folder)?;
        Suite::all_in(&self.folder)
    }

    async fn run(self, context: &Context) -> Result<ExitCode> {
        let phone = virtual_phone_path(context.device.as_deref())?;
        let suites = self.suites()?;
        let all =
            || suites.iter().flat_map(|suite| suite.cases.iter().map(move |case| (suite, case)));
        let chosen: Vec<_> =
            all().filter(|(_, case)| case.get_ref().name.contains(&self.case)).collect();
        if chosen.is_empty() {
            let names = all().map(|(_, case)| &case.get_ref().name);
            return Err(Error::unknown(thenar_core::code::NOT_FOUND, "case", &self.case, names));
        }
        let machine = context.machine()?;
        let mut results = Vec::new();
        let runner =
            TestRunner { package: load(&self.folder)?, runtime: context.sandbox()?, phone };
        for (suite, case) in chosen {
            let result = runner.run(suite, case).await?;
            if !context.out.json {
                say(describe_result(&result));
            }
            results.push(result);
        }
        machine.catalog.prune_compiled()?;
        if let Some(file) = &self.junit {
            let cases: Vec<junit::Case> = results.iter().map(junit_case).collect();
            write_file(file, junit::xml(&runner.package.manifest.package.name, &cases))?;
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
        format!("{}\n{made} {test}{notes}", printable(&project.manifest.text))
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
            Self::Build { folder, output } => {
                let project = Project::open(&folder)?;
                save(
                    context,
                    &project.manifest,
                    &project.build()?,
                    &output.unwrap_or_else(|| project.default_output()),
                )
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
                save(context, &manifest, &package, &output)
            }
        }
    }
}
