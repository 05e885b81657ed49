//! Runs one case, in a data folder of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Error, Result, Runtime, Task, code};
use thenar_engine::{Approvals, Entry, Loaded, Request};
use thenar_gate::UsedCapabilities;
use thenar_machine::{Machine, Parts};
use thenar_package::Manifest;
use thenar_sandbox::Bridge;
use thenar_store::Secret;
use toml::Spanned;

use crate::source_run::{Source, SourceRuntime};
use crate::{Case, Debugging, Interpreter, SkillCall, Suite};

const CALLER: &str = "test";
/// The time limit of a skill that a person may be stepping through.
const SECONDS_IN_DEBUGGER: u32 = 86_400;

/// What all cases of a package share.
pub struct TestRunner {
    pub package: Loaded,
    /// The phone of cases that name none, if not the built-in one.
    pub phone: Option<PathBuf>,
    /// What the cases so far have used.
    pub used: Arc<UsedCapabilities>,
    runtime: Arc<dyn Runtime>,
    debugging: Debugging,
}

#[derive(Serialize)]
pub struct TestResult {
    pub file: String,
    pub line: usize,
    pub name: String,
    pub passed: bool,
    /// How the result differs from the case.
    pub problems: Vec<String>,
    pub task: Task,
    /// The view of the last screen, if the case failed.
    pub screen: Option<String>,
    pub duration_ms: u64,
}

fn request(skill: Arc<Entry>, input: Value, approvals: Approvals) -> Request {
    Request { device: Some(CALLER.into()), approvals, ..Request::new(skill, input, CALLER) }
}

impl TestRunner {
    pub fn new(package: Loaded, runtime: Arc<dyn Runtime>) -> Self {
        Self { package, runtime, phone: None, used: Arc::default(), debugging: Debugging::Off }
    }

    fn of_source(mut manifest: Manifest, source: Source, sandbox: Arc<dyn Runtime>) -> Self {
        let debugging = match &source {
            Source::Spawned(_, debugging) => *debugging,
            Source::Connected(_) => Debugging::On,
        };
        if debugging == Debugging::On {
            manifest.skills.iter_mut().for_each(|skill| skill.limits.seconds = SECONDS_IN_DEBUGGER);
        }
        let package = Loaded::without_code(manifest);
        let runtime = SourceRuntime { digest: package.digest().into(), source, sandbox };
        Self { debugging, ..Self::new(package, Arc::new(runtime)) }
    }

    /// Runs the package's code in the interpreter, and the skills that it calls in the sandbox.
    pub fn interpreted(
        manifest: Manifest,
        interpreter: Interpreter,
        debugging: Debugging,
        sandbox: Arc<dyn Runtime>,
    ) -> Self {
        Self::of_source(manifest, Source::Spawned(interpreter, debugging), sandbox)
    }

    /// Lends the authority of the skill `name` to a process that connects to the bridge. That
    /// process calls functions as it likes, so the skill's input, output and postconditions are not
    /// checked.
    pub fn lending(
        mut manifest: Manifest,
        name: &str,
        bridge: Bridge,
        sandbox: Arc<dyn Runtime>,
    ) -> Self {
        for skill in manifest.skills.iter_mut().filter(|skill| skill.name == name) {
            skill.keep_only_authority();
        }
        Self::of_source(manifest, Source::Connected(bridge), sandbox)
    }

    async fn run_call(&self, machine: &Machine, call: &SkillCall) -> Result<()> {
        let name = &call.skill;
        let skill = self.package.skill(Some(name)).or_else(|_| machine.catalog.skill(name))?;
        let task =
            machine.tasks.run(request(skill, call.input.clone().into(), Approvals::Yes)).await?;
        match task.error {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    async fn prepare(&self, machine: &Machine, suite: &Suite, case: &Case) -> Result<()> {
        let phone = suite.phone(case, self.phone.as_deref())?;
        machine.devices.attach(CALLER, phone.clone());
        for package in suite.load_packages()? {
            machine.catalog.install(&[&package], CALLER).await?;
        }
        for (name, lent) in &case.secrets {
            let skills = self.package.skills.iter().map(|entry| entry.skill.name.clone()).collect();
            let secret = Secret {
                name: name.clone(),
                app: lent.app.clone(),
                skills,
                variable: None,
                has_globs: false,
            };
            machine.secrets.lend(&secret, lent.value.clone(), CALLER).await?;
        }
        for before in &case.before {
            self.run_call(machine, before.get_ref())
                .await
                .map_err(|cause| suite.file.locate(before.span(), cause))?;
        }
        for fault in &case.faults {
            phone.shell(&format!("virtual fault {} on", fault.get_ref())).await?;
        }
        Ok(())
    }

    /// An error is a mistake in the suite, not a failed case.
    pub async fn run(&self, suite: &Suite, case: &Spanned<Case>) -> Result<TestResult> {
        let place = case.span();
        let case = case.get_ref();
        if case.screenshot.is_some() {
            let error = Error::invalid("only thenar test compares screenshots");
            return Err(suite.file.locate(place, error.hint("Run: thenar test --device virtual")));
        }
        let began = Instant::now();
        let skill = self.package.skill(case.skill_name()).map_err(|cause| {
            suite.file.locate(case.skill.as_ref().map_or(place.clone(), Spanned::span), cause)
        })?;
        let home =
            tempfile::tempdir().map_err(|cause| Error::storage("a temporary folder", cause))?;
        let media = std::path::absolute(suite.beside("media")).unwrap_or_default();
        let mut config =
            format!("media.folders = [{}]\n", toml::Value::from(&*media.to_string_lossy()));
        let mut deadline = case.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        if self.debugging == Debugging::On {
            config += &format!("budget.task_seconds = {SECONDS_IN_DEBUGGER}\n");
            deadline = None;
        }
        crate::files::write(&home.path().join("config.toml"), config)?;
        let machine = Machine::open(home.path(), Parts::with_runtime(self.runtime.clone()))?;
        self.prepare(&machine, suite, case).await?;
        let approvals = if case.approve { Approvals::Yes } else { Approvals::Refuse };
        let mut tested = request(skill.clone(), case.input.clone().into(), approvals);
        tested.deadline = deadline;
        tested.suite.used = Some(self.used.clone());
        let task = match machine.tasks.run(tested).await {
            Err(error) if error.is(code::INVALID_ARGUMENT) => {
                Task::unstarted(&skill.skill.name, CALLER, CALLER, error)
            }
            other => other?,
        };
        let run_built_in = async |skill: &str, input| {
            machine
                .tasks
                .run(request(machine.catalog.skill(skill)?, input, Approvals::Refuse))
                .await
        };
        let mut problems = case.problems(&task);
        for condition in case.screen() {
            if run_built_in("ui.wait", json!({"target": condition, "timeout_ms": 0}))
                .await?
                .error
                .is_some()
            {
                problems.push(format!("this does not hold on the last screen: {condition}"));
            }
        }
        let screen = if problems.is_empty() {
            None
        } else {
            run_built_in("ui.observe", json!({})).await?.output["view"].as_str().map(Into::into)
        };
        for call in &case.after {
            if let Err(error) = self.run_call(&machine, call.get_ref()).await {
                problems.push(format!("{} failed afterwards: {error}", call.get_ref().skill));
            }
        }
        machine.tasks.shut_down(Duration::ZERO).await;
        Ok(TestResult {
            file: suite.path.to_string_lossy().into(),
            line: suite.file.line(place),
            name: case.name.clone(),
            passed: problems.is_empty(),
            problems,
            task,
            screen,
            duration_ms: began.elapsed().as_millis() as u64,
        })
    }
}
