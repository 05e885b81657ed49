//! `skill test`: a folder's cases, each on a new virtual phone.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use console::{strip_ansi_codes, style};
use serde_json::{Map, Value, json};
use thenar_author::{Debugging, Interpreter, Project, SavedFiles, Suite, TestResult, TestRunner};
use thenar_core::text::one_line;
use thenar_core::{Error, Result, Task, junit};
use thenar_engine::Loaded;
use thenar_sandbox::Bridge;

use super::author::load;
use super::write_file;
use crate::out::{DONE, say, tell};
use crate::{Context, report};

const WATCH_PACE: Duration = Duration::from_millis(150);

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
    /// Run again whenever a file is saved, until Ctrl+C
    #[arg(long)]
    watch: bool,
    /// Run Python under pdb, or JavaScript under Node's inspector, with no time limit
    #[arg(long, conflicts_with = "component")]
    debug: bool,
    /// Build Python or JavaScript and run it in the sandbox, instead of in your own interpreter
    #[arg(long)]
    component: bool,
}

/// Why a case failed: its steps, the guest's log and stack, and the last screen.
pub fn describe_failure(result: &TestResult) -> String {
    let mut lines: Vec<String> = Vec::new();
    for problem in &result.problems {
        lines.push(one_line(&format!("{}, line {}: {problem}", result.file, result.line)));
    }
    lines.extend(result.task.steps.iter().map(report::step));
    // Its artifacts went with the case's data folder.
    let task = Task { artifacts: Vec::new(), ..result.task.clone() };
    lines.push(report::result(&task, |_| PathBuf::new()));
    lines.push("The last screen:".into());
    for line in result.screen.as_deref().unwrap_or_default().lines() {
        lines.push(format!("  │ {}", one_line(line)));
    }
    lines.join("\n")
}

pub fn describe_result(result: &TestResult) -> String {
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

    async fn runner(&self, context: &Context) -> Result<TestRunner> {
        let sandbox = context.sandbox()?;
        if self.folder.is_dir() && !self.component {
            let project = Project::open(&self.folder)?;
            if let Some(interpreter) = Interpreter::find(&project).await? {
                let debugging = if self.debug { Debugging::On } else { Debugging::Off };
                return Ok(TestRunner::interpreted(
                    project.manifest,
                    interpreter,
                    debugging,
                    sandbox,
                ));
            }
        }
        if self.debug {
            return Err(Error::invalid("only Python or JavaScript source that your interpreter loads can be debugged")
.hint("Fix any error above. Name the skill's folder, and have Python 3.10 or Node.js 22, or newer, on PATH."));
        }
        Ok(TestRunner::new(load(&self.folder)?, sandbox))
    }

    async fn run_once(&self, context: &Context) -> Result<ExitCode> {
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
        let mut runner = self.runner(context).await?;
        runner.phone = phone;
        let mut results = Vec::new();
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

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        if !self.watch {
            return self.run_once(context).await;
        }
        let watched = [std::slice::from_ref(&self.folder), &self.suite].concat();
        loop {
            // Taken first, so that a file that is saved during the run causes another.
            let tested = SavedFiles::in_paths(&watched);
            if let Err(error) = self.run_once(context).await {
                context.out.fail(&error);
            }
            tell("Waiting for a file to be saved. Ctrl+C stops.\n");
            while SavedFiles::in_paths(&watched) == tested {
                tokio::time::sleep(WATCH_PACE).await;
            }
            // An editor may empty a file before it writes it.
            tokio::time::sleep(WATCH_PACE).await;
        }
    }
}

/// Runs one case, whose keys are given as JSON, for the SDK's pytest fixture. It prints the bridge's
/// ticket, and at the end the task's error. It gives up when its standard input ends.
pub async fn lend_phone(context: &Context, folder: &Path, keys: &str) -> Result<ExitCode> {
    let invalid =
        |cause: &dyn std::fmt::Display| Error::invalid(format!("the case is wrong: {cause}"));
    let mut keys: Map<String, Value> =
        serde_json::from_str(keys).map_err(|cause| invalid(&cause))?;
    keys.insert("name".into(), "pytest".into());
    let text = toml::to_string(&json!({"case": [keys]})).map_err(|cause| invalid(&cause))?;
    let suite = Suite::parse(&folder.join("pytest.mark.phone"), text.as_bytes())?;
    let case = &suite.cases[0];
    let manifest = Project::open(folder)?.manifest;
    let skill = Loaded::without_code(manifest.clone()).skill(case.get_ref().skill_name())?;
    let bridge = Bridge::open().await?;
    say(bridge.ticket());
    // Opening it makes the folder that keeps the built-in skills' compiled code.
    context.machine()?;
    let runner = TestRunner::lending(manifest, &skill.skill.name, bridge, context.sandbox()?);
    let mut input = tokio::io::stdin();
    let mut nowhere = tokio::io::sink();
    let result = tokio::select! {
        result = runner.run(&suite, case) => result?,
        _ = tokio::io::copy(&mut input, &mut nowhere) => return DONE,
    };
    say(json!({"error": result.task.error}).to_string());
    if !result.passed {
        tell(describe_failure(&result));
    }
    Ok(ExitCode::from(u8::from(!result.passed)))
}
