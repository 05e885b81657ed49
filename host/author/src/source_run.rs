//! Runs a Python or JavaScript skill from its source, in the author's own interpreter. Nothing is
//! compiled, and debuggers work.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Ambient, Component, Error, GuestLimits, Host, Result, Runtime, code};
use thenar_sandbox::Bridge;

use crate::toolchain::find_tool;
use crate::{Language, Project};

/// The exit status by which the SDK's runner says that the skill's own code does not load.
const DOES_NOT_LOAD: i32 = 65;
/// The one by which it says that the code needs what only a component has.
const ONLY_AS_COMPONENT: i32 = 69;
const LOADS_WITHIN: Duration = Duration::from_secs(10);
const MAX_PRINTED: u64 = 32 * 1024;
/// A process that has ended may have sent a result that has not been read yet.
const LAST_MESSAGE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Debugging {
    Off,
    /// The skill has the terminal, and as much time as it likes.
    On,
}

/// An interpreter that can load a folder's code.
pub struct Interpreter {
    folder: PathBuf,
    program: &'static str,
    arguments: Vec<&'static str>,
}

impl Interpreter {
    /// `None` if the code runs only as a component here. The interpreter's messages go to standard
    /// error.
    pub async fn find(project: &Project) -> Result<Option<Self>> {
        if !project.manifest.needs_code() {
            return Ok(None);
        }
        let (main, language) = Language::of(&project.folder)?;
        let (programs, arguments): (&[&str], _) = match language {
            Language::Python => {
                (&["python3", "python"], vec!["-B", "-u", ".thenar/sdk/python/run_from_source.py"])
            }
            Language::Js => (&["node"], node_arguments(main)),
            Language::Rust | Language::C | Language::Go | Language::Flow => return Ok(None),
        };
        project.write_sdk(language)?;
        for program in programs {
            let found =
                Self { folder: project.folder.clone(), program, arguments: arguments.clone() };
            let Some(command) = found.command("load") else { continue };
            let loading = tokio::process::Command::from(command).kill_on_drop(true).status();
            let Ok(loaded) = tokio::time::timeout(LOADS_WITHIN, loading).await else {
                let message = format!("{main} did not load within {} s", LOADS_WITHIN.as_secs());
                return Err(Error::new(code::BUILD_FAILED, message)
                    .hint("Look for a loop outside its functions."));
            };
            let Ok(status) = loaded else { continue };
            if status.success() {
                return Ok(Some(found));
            }
            if status.code() == Some(DOES_NOT_LOAD) {
                return Err(Error::new(code::BUILD_FAILED, format!("{main} cannot be loaded"))
                    .hint("The interpreter's messages are above, on standard error."));
            }
            if status.code() == Some(ONLY_AS_COMPONENT) {
                break;
            }
        }
        Ok(None)
    }

    fn command(&self, job: &str) -> Option<Command> {
        let mut command = find_tool(&self.folder, self.program)?;
        command.args(&self.arguments).arg(job).stdout(Stdio::null());
        Some(command)
    }

    async fn run(&self, debugging: Debugging, call: SkillStart<'_>) -> Result<Result<String>> {
        let failed = |cause: std::io::Error| {
            Error::new(code::SKILL_TRAPPED, format!("{} cannot be run: {cause}", self.program))
        };
        let job = if debugging == Debugging::On { "debug" } else { "run" };
        let command =
            self.command(job).ok_or_else(|| failed(std::io::ErrorKind::NotFound.into()))?;
        let mut command = tokio::process::Command::from(command);
        let printed = tempfile::NamedTempFile::new().map_err(failed)?;
        if debugging == Debugging::On {
            command.stdin(Stdio::inherit()).stdout(std::io::stderr());
        } else {
            let file = || printed.as_file().try_clone().map_err(failed);
            command.stdout(file()?).stderr(file()?);
        }
        let bridge = Bridge::open().await?;
        command.env("THENAR_BRIDGE", bridge.ticket()).env("PYTHONUTF8", "1");
        let mut process = command.kill_on_drop(true).spawn().map_err(failed)?;
        let ended = async {
            let status = process.wait().await;
            tokio::time::sleep(LAST_MESSAGE).await;
            status
        };
        let result = tokio::select! {
            result = bridge.run(call.skill, call.input, call.limits, call.host.clone()) => result,
            status = ended => {
                let message = format!("{} ended early, with {}", self.program, status.map_err(failed)?);
                Err(Error::new(code::SKILL_TRAPPED, message))
            }
        };
        // The next case may need the debugger's port.
        let _ = process.kill().await;

        let mut bytes = Vec::new();
        printed
            .reopen()
            .map_err(failed)?
            .take(MAX_PRINTED)
            .read_to_end(&mut bytes)
            .map_err(failed)?;
        let _ = String::from_utf8_lossy(&bytes)
            .lines()
            .try_for_each(|line| call.host.log("info", line));
        result
    }
}

fn node_arguments(main: &'static str) -> Vec<&'static str> {
    let mut arguments = vec!["--no-warnings", "--experimental-detect-module"];
    if main.ends_with(".ts") {
        arguments.push("--experimental-strip-types");
    }
    arguments.extend([".thenar/sdk/js/source/run.js", main]);
    arguments
}

struct SkillStart<'a> {
    skill: &'a str,
    input: &'a str,
    limits: GuestLimits,
    host: Arc<dyn Host>,
}

/// Where a package's code runs instead of in a component.
pub enum Source {
    /// In a new process for each skill.
    Spawned(Interpreter, Debugging),
    /// In a process that is running already, such as pytest.
    Connected(Bridge),
}

/// Runs one package from its source, and all others in the sandbox.
pub(crate) struct SourceRuntime {
    pub digest: String,
    pub source: Source,
    pub sandbox: Arc<dyn Runtime>,
}

#[async_trait]
impl Runtime for SourceRuntime {
    async fn prepare(&self, component: Arc<dyn Component>) -> Result<()> {
        if component.digest() == self.digest {
            return Ok(());
        }
        self.sandbox.prepare(component).await
    }

    async fn run(
        &self,
        component: Arc<dyn Component>,
        skill: &str,
        input: &str,
        limits: GuestLimits,
        host: Arc<dyn Host>,
        ambient: Arc<Ambient>,
    ) -> Result<Result<String>> {
        if component.digest() != self.digest {
            return self.sandbox.run(component, skill, input, limits, host, ambient).await;
        }
        match &self.source {
            Source::Spawned(interpreter, debugging) => {
                interpreter.run(*debugging, SkillStart { skill, input, limits, host }).await
            }
            Source::Connected(bridge) => bridge.run(skill, input, limits, host).await,
        }
    }

    fn forget_all_but(&self, digests: &[&str]) {
        self.sandbox.forget_all_but(digests);
    }
}
