use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use serde_json::{Map, Value};
use thenar_core::text::{quote, shorten};
use thenar_core::{
    Approval, ApprovalStatus, Error, Event, Result, RoundStatus, Status, StepStatus, Task, code,
};
use thenar_engine::{
    Answer, Approvals, Entry, Evidence, Follower, Loaded, Origin, Request, Session,
};
use thenar_machine::{Machine, Site, SiteKind};

use crate::out::{self, Out, say, tell};
use crate::{CALLER, Context, report, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name, a package's file, or a folder to build: PATH, or PATH#SKILL if it holds
    /// several
    skill: String,
    /// The skill's input
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
    /// The skill's input as a JSON object
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

/// How a task is run, whatever its skill.
#[derive(Default, clap::Args)]
pub struct RunOptions {
    /// A condition that must hold at the end
    #[arg(long, value_name = "TARGET")]
    expect: Vec<String>,
    /// Approve whatever policy asks about. It never covers a planner
    #[arg(long, short)]
    yes: bool,
    /// With no terminal, wait for `thenar approval approve` instead of failing
    #[arg(long, conflicts_with = "yes")]
    wait: bool,
    /// Keep a screenshot of each step
    #[arg(long)]
    evidence: bool,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// In a lab, commands with the same session and device keep one phone
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
}

/// The skill that a name or a path means. `load` reads a path.
pub fn find_skill(
    machine: &Machine,
    named: &str,
    load: fn(&Path) -> Result<Loaded>,
) -> Result<Arc<Entry>> {
    let (path, wanted) = match named.rsplit_once('#') {
        Some(parts) if !Path::new(named).exists() => parts,
        _ => (named, ""),
    };
    // A file in the working folder must not stand in for a skill of the same name.
    let by_name = machine.catalog.skill(named);
    // Building runs the folder's code outside the sandbox, so a folder must be written as a path.
    let is_path = path.contains(std::path::is_separator)
        || [".", ".."].contains(&path)
        || path.ends_with(".wasm");
    if by_name.is_ok() || !(is_path || Path::new(path).is_file()) {
        let is_folder = Path::new(path).join("skill.toml").exists();
        return by_name.map_err(|error| {
            if is_folder { error.hint(format!("For the folder, write ./{path}")) } else { error }
        });
    }
    if let Ok(grant) = machine.catalog.grant(path)
        && !Path::new(path).exists()
    {
        let skills = machine.catalog.skills()?;
        let own = skills
            .iter()
            .filter(|entry| entry.package.name == grant.name)
            .map(|entry| &entry.skill.name);
        return Err(Error::new(
            code::SKILL_NOT_FOUND,
            format!("{path} is a package. Name one of its skills"),
        )
        .suggest("", own));
    }
    let package = load(Path::new(path))?;
    if !wanted.is_empty() {
        return package.skill(Some(wanted));
    }
    package.skill(None).map_err(|error| Error {
        message: format!("{}: add #NAME to its path", error.message),
        ..error
    })
}

impl Args {
    /// A value is text wherever the schema wants text, so that `text=007` keeps its zeros. With no
    /// type, so is a number that would not be written the same again, such as `1.10`.
    fn input(&self, entry: &Entry) -> Result<Value> {
        let mut input: Map<String, Value> = match &self.input {
            Some(text) if text.starts_with('\'') => {
                return Err(Error::invalid("--input starts with a single quote")
                    .hint("cmd.exe keeps those. Use KEY=\"some words\" instead."));
            }
            Some(text) => serde_json::from_str(text).map_err(|cause| {
                Error::invalid(format!("--input is not a JSON object: {cause}"))
            })?,
            None => Map::new(),
        };
        for pair in &self.pairs {
            let Some((key, text)) = pair.split_once('=') else {
                let example = entry.skill.inputs().next().map_or("key", |(name, _)| name);
                return Err(Error::invalid(format!(
                    "{} is not KEY=VALUE",
                    quote(&shorten(pair, 60))
                ))
                .hint(format!("For example: {example}=\"some words\"")));
            };
            let schema = entry.skill.inputs().find(|(name, _)| *name == key);
            let kind = schema.and_then(|(_, schema)| schema.get("type"));
            let is_text = |value: &Value| match kind {
                Some(kind) => kind == "string",
                None => value.as_number().is_some_and(|number| number.to_string() != text),
            };
            let value = match serde_json::from_str::<Value>(text) {
                Ok(value) if !is_text(&value) => value,
                _ => Value::from(text),
            };
            if input.insert(key.into(), value).is_some() {
                return Err(Error::invalid(format!("{key} is given twice")));
            }
        }
        Ok(input.into())
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        self.options.run(context, &self.skill, |entry| self.input(entry)).await
    }
}

impl RunOptions {
    fn approvals(&self, skill: &Entry, site: SiteKind) -> Approvals {
        if self.yes && !skill.is_planner && !site.is_lab() {
            Approvals::Yes
        } else if self.wait || out::is_interactive() {
            Approvals::Wait
        } else {
            Approvals::Refuse
        }
    }

    async fn task(
        &self,
        context: &Context,
        skill: &str,
        input: impl Fn(&Entry) -> Result<Value>,
    ) -> Result<(Arc<Machine>, Task)> {
        let machine = context.machine()?;
        let site = context.site(&machine).await?;
        let skill = find_skill(&machine, skill, super::author::load)?;
        let request = Request {
            device: context.device.clone(),
            expect: self.expect.clone(),
            approvals: self.approvals(&skill, site.kind()),
            session: self.session.clone().map(Session::Named),
            evidence: if self.evidence { Evidence::PictureOfEachStep } else { Evidence::None },
            deadline: self.timeout.map(|seconds| Duration::from_secs(seconds.into())),
            ..Request::new(skill.clone(), input(&skill)?, CALLER)
        };
        let task = watch(&*site, context.out, request).await;
        site.tasks().shut_down(Duration::ZERO).await;
        if let Ok(task) = &task
            && !context.out.json
        {
            site.fetch_all(task).await;
        }
        if skill.origin == Origin::File {
            let _ = machine.catalog.prune_compiled();
        }
        Ok((machine, task?))
    }

    pub async fn run(
        &self,
        context: &Context,
        skill: &str,
        input: impl Fn(&Entry) -> Result<Value>,
    ) -> Result<ExitCode> {
        let task = match self.task(context, skill, input).await {
            Ok((machine, task)) => {
                context.out.show(&task, || {
                    report::result(&task, |artifact| machine.store.artifacts.path(artifact))
                })?;
                task
            }
            // A program that reads the task finds the error where it always is.
            Err(error) if context.out.json => {
                let task = Task::unstarted(
                    skill,
                    context.device.as_deref().unwrap_or_default(),
                    CALLER,
                    error,
                );
                say(out::json(&task));
                task
            }
            Err(error) => return Err(error),
        };
        Ok(task.error.as_ref().map_or(ExitCode::SUCCESS, out::exit_code))
    }
}

/// Asks at the terminal, unless the answer comes from elsewhere first.
pub async fn prompt(site: &dyn Site, approval: &Approval) {
    tell(report::approval(approval));
    if !out::is_interactive() || !site.kind().may_approve() {
        return tell(format!("  Waiting for: thenar approval approve {}", approval.id));
    }

    tokio::select! {
        // If it has expired meanwhile, the task says so.
        yes = out::confirm("Allow it?") => {
            let answer = if yes { Answer::Approve } else { Answer::Deny };
            let _ = site.tasks().decide(&approval.id, answer, "terminal").await;
        }
        () = site.tasks().answered(&approval.id) => tell(""),
    }
}

async fn show_progress(
    site: &dyn Site,
    out: Out,
    follower: &mut Follower,
    spinner: &ProgressBar,
) -> Result<()> {
    while let Some((_, event)) = follower.next().await? {
        match event {
            Event::Status { status: Status::Queued } => {
                spinner.set_message("waiting for the phone")
            }
            Event::Status { status: Status::Waiting } if follower.task()?.paused => {
                spinner.set_message("paused");
                let notice =
                    "  Paused: a person has the phone. It goes on after: thenar device release";
                spinner.suspend(|| tell(notice));
            }
            Event::Status { .. } => spinner.set_message("running"),
            Event::Step { step } if step.status == StepStatus::Pending => {
                spinner.set_message(report::action(&step))
            }
            Event::Step { step } if !out.json => spinner.suspend(|| say(report::step(&step))),
            Event::Round { number, status: RoundStatus::Running } => {
                spinner.set_message(format!("round {number}"))
            }
            Event::Round { number, .. } if !out.json => {
                let rounds = follower.task()?.rounds;
                if let Some(round) = rounds.get(number as usize - 1) {
                    spinner.suspend(|| say(report::round(round)));
                }
            }
            Event::Approval { approval } if approval.status == ApprovalStatus::Pending => {
                spinner.disable_steady_tick();
                spinner.finish_and_clear();
                prompt(site, &approval).await;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Runs a task, printing each step as it ends. Ctrl+C stops it at a safe boundary.
pub async fn watch(site: &dyn Site, out: Out, request: Request) -> Result<Task> {
    let id = site.tasks().start(request).await?;
    let mut follower = site.tasks().follow(&id, 0).await;
    let spinner = if out.json { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    tokio::select! {
        // If the journal cannot be read, the task's own error says why.
        _ = show_progress(site, out, &mut follower, &spinner) => {}
        () = stop_signal() => site.tasks().cancel(&id).await?,
    }
    spinner.finish_and_clear();
    tokio::select! {
        task = follower.end() => task,
        () = stop_signal() => std::process::exit(4),
    }
}
