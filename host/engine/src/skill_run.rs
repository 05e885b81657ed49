//! Runs one skill, outermost or called, and decides how it ended.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use thenar_config::Config;
use thenar_core::text::shorten;
use thenar_core::{
    Ambient, CheckSource, Error, Outcome, Result, Round, SkillCalls, Status, Step, Task, code,
    locked,
};
use thenar_gate::{Deadline, Gate, Origin, RunningTask, conditions, is_verified};
use thenar_store::LearnedGoal;
use tokio::time::Instant;
use tracing::Instrument;

use crate::catalog::entry::Entry;
use crate::catalog::index::Catalog;
use crate::guest_error::without_false_claims;
use crate::guest_log::GuestLog;
use crate::planner::{Planner, PlannerContext};
use crate::replay::host::{GuestHost, RecordingHost};
use crate::replay::log::{ReplayLog, TaskLogs, value_of};

const MAX_DEPTH: usize = 4;

/// What a task's skill shares with those that it calls.
pub(crate) struct TaskScope {
    pub task: Arc<RunningTask>,
    pub catalog: Arc<Catalog>,
    pub planner: Option<Arc<dyn Planner>>,
    /// The caller's conditions, for a planner to tell its model.
    pub acceptance: Vec<String>,
    pub replay_logs: TaskLogs,
}

/// The limits on a task's time that are not its skill's own.
#[derive(Default)]
pub(crate) struct OuterDeadlines {
    pub caller: Option<Deadline>,
    pub budget: Option<Deadline>,
}

impl OuterDeadlines {
    fn first(&self) -> Option<&Deadline> {
        self.caller.iter().chain(&self.budget).min_by_key(|deadline| deadline.at)
    }

    fn first_with(&self, own: Deadline) -> Deadline {
        // When the skill's limit is the task's budget, it is the skill that ran out.
        let budget =
            self.budget.iter().filter(|budget| budget.at + Duration::from_secs(1) < own.at);
        let all = [&own].into_iter().chain(&self.caller).chain(budget);
        all.min_by_key(|deadline| deadline.at).unwrap_or(&own).clone()
    }
}

/// Whether the skill ran and went wrong, as opposed to asking for something that was not done.
fn is_crash(error: &Error) -> bool {
    [code::SKILL_FAILED, code::SKILL_TRAPPED, code::NOT_VERIFIED].contains(&error.code.as_str())
}

#[derive(Clone)]
pub(crate) struct SkillRun {
    scope: Arc<TaskScope>,
    entry: Arc<Entry>,
    pub gate: Arc<Gate>,
    log: Arc<Mutex<GuestLog>>,
}

impl SkillRun {
    pub fn new(scope: Arc<TaskScope>, entry: Arc<Entry>, gate: Gate) -> Self {
        Self { scope, entry, gate: Arc::new(gate), log: Arc::default() }
    }

    async fn run_guest(&self, input: &Value) -> Result<Value> {
        let skill = &self.entry.skill;
        let code = self.entry.code();
        let input = self.entry.guest_input(input)?;
        let json = input.to_string();
        let ambient = Arc::<Ambient>::default();
        let log = self.scope.replay_logs.begin(ReplayLog {
            task: self.gate.authority.own_task.clone(),
            code: code.digest().into(),
            input,
            limits: skill.limits,
            ambient: ambient.clone(),
            calls: Vec::new(),
            ending: None,
            full: false,
        });
        let host = RecordingHost {
            gate: self.gate.clone(),
            skills: Arc::new(self.clone()),
            log: log.clone(),
        };
        let host = Arc::new(GuestHost::Recording(host));
        let runtime = &self.scope.catalog.runtime;
        let returned =
            runtime.run(code, &skill.name, &json, skill.limits.for_guest(), host, ambient).await;
        log.end(returned.clone().flatten().map(|json| value_of(&json)));
        self.scope.task.control.check_not_stopped()?;
        match returned? {
            Ok(output) => skill.read_output(&output),
            Err(mut claimed) => {
                let stack = claimed.details.remove("stack");
                let mut error = without_false_claims(claimed, &self.gate);
                if skill.name == thenar_package::STEPS_SKILL
                    && let Some(step) = stack.as_ref().and_then(|stack| stack[0].as_str())
                {
                    error.message = format!("{step}: {}", error.message);
                }
                // Where a built-in skill failed is of no use to its caller.
                if let Some(stack) = stack
                    && self.entry.origin != Origin::BuiltIn
                {
                    error.details.insert("stack".into(), stack);
                }
                Err(error)
            }
        }
    }

    async fn run_and_check(&self, task: &mut Task) -> Result<()> {
        let output = match (&self.scope.planner, self.entry.hosted_code()) {
            (_, Some(code)) => code.run(&self.gate).await,
            (Some(planner), _) if self.entry.is_planner => {
                planner.run(Arc::new(self.clone()), &task.input).await
            }
            _ => self.run_guest(&task.input).await,
        };
        self.scope.task.control.check_not_stopped()?;
        let checks = self.gate.final_checks().await;
        if let Ok(checks) = &checks {
            task.checks = checks.all.clone();
        }
        task.output = output?;
        checks?.failure.map_or(Ok(()), Err)
    }

    async fn run_in_time(&self, task: &mut Task, outer: &OuterDeadlines) -> Result<()> {
        let control = &self.scope.task.control;
        // Compiling is not the skill's time.
        if !self.entry.is_planner && self.entry.hosted_code().is_none() {
            let compiling = self.scope.catalog.runtime.prepare(self.entry.code());
            control.supervise(outer.first(), compiling).await?;
        }
        let limit = Duration::from_secs(self.entry.skill.limits.seconds.into());
        let own = Deadline::after(control.clock(), limit, "the skill's limit");
        control.supervise(Some(&outer.first_with(own)), self.run_and_check(task)).await
    }

    /// Runs the skill on the task's input, and fills in how the task ended.
    pub async fn execute(&self, task: &mut Task, outer: &OuterDeadlines) {
        let sent_before = self.gate.steps_sent().await;
        let ended = self.run_in_time(task, outer).await;
        let has_acted = self.gate.steps_sent().await > sent_before;
        // The step in flight when the task was stopped may have ended in doubt, which outranks the
        // stop.
        task.error = self.scope.task.control.doubt().cloned().or(ended.err());
        if let Some(error) = &mut task.error
            && error.outcome == Outcome::Rejected
            && (has_acted || is_crash(error))
        {
            error.outcome = Outcome::Failed;
        }
        task.status = task.error.as_ref().map_or(Status::Succeeded, Status::after);
        task.verified = task.error.is_none() && is_verified(&task.checks);
        task.logs = std::mem::take(&mut locked(&self.log).lines);
    }

    /// The skill of this name, if this one may call it.
    async fn callee(&self, name: &str) -> Result<Arc<Entry>> {
        self.gate.check_may_call().await?;
        let caller = &self.entry.skill;
        if !self.entry.is_planner && !caller.calls.iter().any(|named| named == name) {
            let message = format!("{} may not call {}", caller.name, shorten(name, 80));
            return Err(Error::new(code::CAPABILITY_DENIED, message)
                .hint(caller.how_to_allow("it", "calls")));
        }
        if self.gate.authority.depth() > MAX_DEPTH {
            let message = format!("skills may call skills {MAX_DEPTH} deep at most");
            return Err(Error::new(code::LIMIT_EXCEEDED, message));
        }
        let entry = if let Some(sibling) = self.entry.sibling(name) {
            sibling
        } else {
            let entry = self.scope.catalog.skill(name)?;
            self.scope.catalog.check_grant(&entry)?;
            entry
        };
        if entry.is_planner {
            return Err(Error::new(code::CAPABILITY_DENIED, "no skill may call the planner"));
        }
        Ok(entry)
    }

    /// Runs a skill to its end. The task is as its guest left it, not as it is stored.
    async fn run_callee(&self, name: &str, input: &str) -> Result<Task> {
        let outermost = &self.scope.task;
        let entry = self.callee(name).await?;
        let input =
            serde_json::from_str(if input.is_empty() { "{}" } else { input }).map_err(|cause| {
                Error::invalid(format!("the input for {name} is not JSON: {cause}"))
            })?;
        outermost.redactor.suspect_inputs(&entry.skill, &input);
        let input = entry.skill.accept(input)?;
        let mut task = Task {
            id: thenar_core::new_id("t"),
            skill: name.into(),
            device: outermost.device.name.clone(),
            status: Status::Running,
            digest: entry.digest().into(),
            caller: outermost.caller.clone(),
            parent: Some(self.gate.authority.own_task.clone()),
            created_at: thenar_core::now(),
            ..Task::default()
        };
        let conditions = conditions(&entry.skill, &input, Vec::new())?;
        let gate = self.gate.for_called_skill(entry.granted.clone(), &task.id, conditions).await?;
        // Its input is stored only at its end, once the passwords in it are known.
        let journal = &outermost.services.store.journal;
        journal.add_called_task(&outermost.id, &task)?;
        task.input = input;

        let began = Instant::now();
        let span = tracing::info_span!("call", id = %task.id, skill = %name);
        Self::new(self.scope.clone(), entry, gate)
            .execute(&mut task, &OuterDeadlines::default())
            .instrument(span)
            .await;
        task.duration_ms = Some(began.elapsed().as_millis() as u64);
        let mut stored = task.clone();
        outermost.redactor.scrub_task(&mut stored);
        journal.save_task(&stored, None)?;
        Ok(task)
    }
}

#[async_trait]
impl SkillCalls for SkillRun {
    async fn call_skill(&self, name: &str, input: &str) -> Result<String> {
        let called = self.run_callee(name, input).await;
        self.gate.note_callee(called.as_ref().ok()).await;
        let output = called.and_then(|task| match task.error {
            Some(error) => Err(error),
            None => Ok(task.output.to_string()),
        });
        output.inspect_err(|error| self.gate.note_error(error))
    }

    fn log(&self, level: &str, message: &str) -> Result<()> {
        locked(&self.log).write(level, message, |text| self.scope.task.redactor.scrub(text))
    }
}

#[async_trait]
impl PlannerContext for SkillRun {
    fn config(&self) -> &Config {
        &self.scope.task.services.config
    }

    fn skills(&self) -> Result<Vec<Arc<Entry>>> {
        self.scope.catalog.skills()
    }

    fn tools(&self) -> Result<Vec<Arc<Entry>>> {
        Ok(self.scope.catalog.offered()?.into_iter().filter(|entry| !entry.is_planner).collect())
    }

    fn learned_tools(&self) -> Result<Vec<(Arc<Entry>, LearnedGoal)>> {
        let tools = self.tools()?;
        let mut learned = Vec::new();
        for (digest, goal) in self.scope.task.services.store.learned.installed_goals()? {
            if let Some(entry) = tools.iter().find(|entry| entry.digest() == digest) {
                learned.push((entry.clone(), goal));
            }
        }
        Ok(learned)
    }

    fn steps(&self) -> Result<Vec<Step>> {
        let task = &self.scope.task;
        Ok(task.services.store.journal.task(&task.id)?.steps)
    }

    fn acceptance(&self) -> Vec<String> {
        self.scope.acceptance.clone()
    }

    fn mask(&self, text: &str) -> String {
        self.scope.task.redactor.mask.apply(text)
    }

    fn is_secret_for(&self, name: &str, entry: &Entry) -> Result<bool> {
        self.scope.task.services.store.secrets.is_for(name, &entry.skill.name, entry.digest())
    }

    fn secrets(&self) -> Result<Vec<thenar_store::Secret>> {
        self.scope.task.services.store.secrets.list()
    }

    async fn note_redacted_value(&self, value: &str, app: &str) {
        self.gate.note_redacted_value(value, app).await;
    }

    async fn app_names(&self) -> Result<Vec<String>> {
        self.gate.app_names().await
    }

    fn artifact(&self, call: &Task, id: &str) -> Result<Vec<u8>> {
        let artifacts = &self.scope.task.services.store.artifacts;
        let artifact = artifacts.get(id)?;
        if artifact.task != call.id || artifact.operator_only {
            return Err(Error::new(code::NOT_FOUND, "there is no such artifact"));
        }
        artifacts.content(&artifact)
    }

    async fn call(&self, skill: &str, input: &Value) -> Result<Task> {
        let task = self
            .run_callee(skill, &input.to_string())
            .await
            .inspect_err(|error| self.gate.note_error(error))?;
        self.scope.task.control.check_not_stopped()?;
        Ok(task)
    }

    async fn finish(&self, conditions: Vec<String>, source: CheckSource) -> Result<bool> {
        self.gate.finish(conditions, source).await
    }

    fn store_round(&self, round: &Round) -> Result<()> {
        self.scope.task.store_round(round.clone())
    }
}
