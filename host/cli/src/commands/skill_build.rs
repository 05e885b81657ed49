//! Making a package's file, and trying it as the component that users will get.

use std::path::Path;
use std::process::ExitCode;

use serde_json::json;
use thenar_author::{Project, Suite, TestResult, TestRunner, capability_warnings, check_starts};
use thenar_core::text::{counted, one_line};
use thenar_core::{Error, Result, code};
use thenar_engine::Loaded;
use thenar_market::signature::{SKILL, signer};
use thenar_package::Manifest;

use super::skill_test::describe_result;
use super::write_file;
use crate::Context;
use crate::out::tell;

#[derive(clap::Args)]
pub struct Testing {
    /// Only check that each skill starts, and do not run the package's tests
    #[arg(long)]
    no_test: bool,
}

/// Shows the cases that fail.
async fn run_suites(
    context: &Context,
    runner: &TestRunner,
    suites: &[Suite],
) -> Result<Vec<TestResult>> {
    let mut results = Vec::new();
    for suite in suites {
        // Only `thenar test` compares screenshots.
        for case in suite.cases.iter().filter(|case| case.get_ref().screenshot.is_none()) {
            let result = runner.run(suite, case).await?;
            if !result.passed && !context.out.json {
                tell(describe_result(&result));
            }
            results.push(result);
        }
    }
    Ok(results)
}

/// `None` if all passed.
fn failures(results: &[TestResult]) -> Option<String> {
    let failed = results.iter().filter(|result| !result.passed);
    let names: Vec<&str> = failed.map(|result| result.name.as_str()).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!("fails {} as a component: {}", counted(names.len(), "test"), names.join("; ")))
}

fn suites_in(folder: &Path) -> Result<Vec<Suite>> {
    Suite::paths_in(folder).iter().map(|path| Suite::read(path)).collect()
}

fn stale_signature(file: &Path) -> Result<Option<String>> {
    let (bytes, Some(signature)) = thenar_market::read_package(file)? else { return Ok(None) };
    if signer("", SKILL, &bytes, &signature).is_ok() {
        return Ok(None);
    }
    let file = file.display();
    Ok(Some(format!("{file}.sig is a stale signature. Sign again: thenar skill sign {file}")))
}

/// What trying a package found.
#[derive(Default)]
pub struct Trial {
    tests_passed: usize,
    warnings: Vec<String>,
}

pub fn save(
    context: &Context,
    manifest: &Manifest,
    package: &[u8],
    file: &Path,
    Trial { tests_passed, mut warnings }: Trial,
) -> Result<ExitCode> {
    write_file(file, package)?;
    if file.is_file() {
        warnings.extend(stale_signature(file)?);
    }
    let name = &manifest.package.name;
    let saved = json!({
        "package": name,
        "file": file.to_string_lossy(),
        "digest": thenar_core::sha256(package),
        "tests_passed": tests_passed,
        "warnings": warnings,
    });
    context.out.show(&saved, || {
        for warning in &warnings {
            tell(format!("warning {}", one_line(warning)));
        }
        let size = package.len().div_ceil(1024);
        let mut text = format!("Packed {name} into {} ({size} KiB).", file.display());
        if tests_passed > 0 {
            text += &format!(" It passes {}.", counted(tests_passed, "test"));
        }
        one_line(&text)
    })
}

async fn try_out(
    context: &Context,
    project: &Project,
    package: Loaded,
    testing: &Testing,
) -> Result<Trial> {
    let machine = context.machine()?;
    let sandbox = context.sandbox()?;
    check_starts(&package, &sandbox).await?;
    let runner = TestRunner::new(package, sandbox);
    let mut others = machine.catalog.skills()?;
    let run_tests = async {
        let mut suites = if testing.no_test { Vec::new() } else { suites_in(&project.folder)? };
        // Building a flow runs nothing outside the sandbox, and its tests must not either.
        suites.retain(|suite| project.manifest.needs_code() || !suite.builds_code());
        for suite in &suites {
            others.extend(suite.load_packages()?.into_iter().flat_map(|package| package.skills));
        }
        run_suites(context, &runner, &suites).await
    };
    let mut warnings = Vec::new();
    let results = run_tests.await.unwrap_or_else(|error| {
        warnings.push(format!("The tests could not be run: {}", error.message));
        Vec::new()
    });
    warnings.extend(failures(&results).map(|failures| format!("The package {failures}")));
    let tests_passed = results.iter().filter(|result| result.passed).count();
    let used = if warnings.is_empty() && tests_passed > 0 { Some(&*runner.used) } else { None };
    let others: Vec<_> = others.iter().map(|entry| &entry.skill).collect();
    warnings.extend(capability_warnings(&project.manifest, &others, used));
    machine.catalog.prune_compiled()?;
    Ok(Trial { tests_passed, warnings })
}

pub async fn build(
    context: &Context,
    folder: &Path,
    output: Option<&Path>,
    testing: &Testing,
) -> Result<ExitCode> {
    let project = Project::open(folder)?;
    let bytes = project.build()?;
    let package = Loaded::new(&folder.to_string_lossy(), bytes.clone())?;
    let trial = try_out(context, &project, package, testing).await?;
    save(context, &project.manifest, &bytes, output.unwrap_or(&project.default_output()), trial)
}

pub async fn check_can_start(context: &Context, package: &Loaded) -> Result<()> {
    // Opening it makes the folder that keeps compiled code.
    context.machine()?;
    check_starts(package, &*context.sandbox()?).await
}

/// Refuses a package that cannot start, or that fails the tests in its file's folder. It may be a
/// stranger's, so nothing runs outside the sandbox. Gives a sentence that says what was tried.
pub async fn try_before_publishing(
    context: &Context,
    file: &Path,
    package: Loaded,
    testing: &Testing,
) -> Result<String> {
    check_can_start(context, &package).await?;
    let folder = file.parent().unwrap_or(Path::new(""));
    let name = package.manifest.package.name.clone();
    let is_its_folder =
        Project::open(folder).is_ok_and(|project| project.manifest.package.name == name);
    let mut suites =
        if is_its_folder && !testing.no_test { suites_in(folder)? } else { Vec::new() };
    let found = suites.len();
    suites.retain(|suite| suite.is_contained_in(folder));
    let results =
        run_suites(context, &TestRunner::new(package, context.sandbox()?), &suites).await?;
    if let Some(failures) = failures(&results) {
        return Err(Error::new(code::AUDIT_FAILED, format!("{name} {failures}"))
            .hint("Fix it, or add --no-test if the test is what is wrong."));
    }
    let mut tried = match results.len() {
        0 => "It starts, and no tests were run.".into(),
        count => format!("It passes {}.", counted(count, "test")),
    };
    if suites.len() < found {
        tried += " A suite that builds other code, or reaches outside the folder, was skipped.";
    }
    Ok(tried)
}
