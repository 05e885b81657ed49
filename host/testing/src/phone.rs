//! One phone during one attempt at a case: running its tasks, and gathering what they leave.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_core::{
    Approval, ApprovalStatus, Artifact, Error, Event, Result, StepStatus, Task, code,
};
use thenar_engine::{Approvals, Entry, Follower, HostedSkill, OPERATOR, Request};
use thenar_gate::SuiteTerms;
use thenar_machine::Machine;
use thenar_package::Manifest;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::outcome::{Attempt, CaseResult, Failure, Picture};
use crate::settings::Settings;

const LOG_LINES: u32 = 200;

/// The person who started the run.
#[async_trait]
pub trait Operator: Sync {
    fn can_be_asked(&self) -> bool;
    /// Ends once the approval has been answered, here or elsewhere.
    async fn ask(&self, approval: &Approval);
    fn case_ended(&self, case: &CaseResult);
}

/// Puts each of the task's questions to the operator, until the task ends.
pub async fn put_questions(operator: &dyn Operator, follower: &mut Follower) {
    // If the events cannot be read, the task's own end says why.
    while let Ok(Some((_, event))) = follower.next().await {
        if let Event::Approval { approval } = event
            && approval.status == ApprovalStatus::Pending
        {
            operator.ask(&approval).await;
        }
    }
}

/// Starts a case's tasks on this machine's engine.
#[async_trait]
pub trait TaskStarter: Sync {
    async fn start(&self, request: Request) -> Result<String>;
}

#[async_trait]
impl TaskStarter for Machine {
    async fn start(&self, request: Request) -> Result<String> {
        self.tasks.start(request).await
    }
}

/// A skill named `local.test_NAME`, which may do whatever a flow can in any app that policy allows,
/// or in those that a node's operator lists.
pub(crate) fn hosted_skill(
    name: &str,
    digest: &str,
    code: Arc<dyn HostedSkill>,
    settings: &Settings,
) -> Result<Arc<Entry>> {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    let name: String = name.chars().take(40).map(plain).collect();
    let (apps, secrets) = match &settings.confinement {
        Some(confinement) => (json!(confinement.apps), json!(["*"])),
        None => (json!(["*"]), json!([])),
    };
    let text = format!(
        include_str!("skill.toml"),
        name = name,
        digest = digest,
        apps = apps,
        secrets = secrets
    );
    Ok(Entry::hosted(Manifest::parse("a test's manifest", text.as_bytes())?, code))
}

pub(crate) struct Phone<'a> {
    pub machine: &'a Machine,
    pub starter: &'a dyn TaskStarter,
    pub operator: &'a dyn Operator,
    pub stop: &'a CancellationToken,
    pub terms: SuiteTerms,
    /// When the case's time is up.
    pub deadline: Option<Instant>,
    pub attempt: Attempt,
}

impl Phone<'_> {
    async fn submit(&self, request: Request) -> Result<Task> {
        if self.stop.is_cancelled() {
            return Err(Error::new(code::CANCELLED, "the run was stopped"));
        }
        let tasks = &self.machine.tasks;
        let id = self.starter.start(request).await?;
        let mut follower = tasks.follow(&id, 0).await;
        if self
            .stop
            .run_until_cancelled(put_questions(self.operator, &mut follower))
            .await
            .is_none()
        {
            tasks.cancel(&id).await?;
        }
        follower.end().await
    }

    fn request(&self, skill: Arc<Entry>, input: Value) -> Request {
        Request {
            device: Some(self.attempt.device.clone()),
            approvals: Approvals::Refuse,
            suite: self.terms.clone(),
            ..Request::new(skill, input, OPERATOR)
        }
    }

    /// A request that is refused comes back as a task that did not start.
    pub async fn run(&mut self, skill: Arc<Entry>, input: Value) -> Task {
        let name = skill.skill.name.clone();
        let mut request = self.request(skill, input);
        if self.operator.can_be_asked() {
            request.approvals = Approvals::Wait;
        }
        let left = |deadline: Instant| deadline.duration_since(Instant::now()).as_secs_f64().ceil();
        request.deadline = self.deadline.map(|deadline| Duration::from_secs_f64(left(deadline)));
        let task = match self.submit(request).await {
            Ok(task) => task,
            Err(error) => return Task::unstarted(&name, &self.attempt.device, OPERATOR, error),
        };
        self.attempt.tasks.push(task.id.clone());
        self.attempt.has_acted |= task.steps.iter().any(|step| step.status != StepStatus::Rejected);
        self.attempt.warnings.extend(task.notes.iter().cloned());
        task
    }

    /// Adds the screen that these artifacts hold.
    pub fn add_screen(&self, failure: &mut Failure, artifacts: &[Artifact]) {
        for artifact in artifacts.iter().filter(|artifact| artifact.of_failure) {
            let Ok(bytes) = self.machine.store.artifacts.content(artifact) else { continue };
            if artifact.media_type == "text/plain" {
                failure.screen = Some(String::from_utf8_lossy(&bytes).into_owned());
            } else if failure.pictures.is_empty() {
                let media_type = artifact.media_type.clone();
                failure.pictures.push(Picture { caption: "The screen".into(), media_type, bytes });
            }
        }
    }

    async fn run_unasked(&self, skill: &str, input: Value) -> Result<Task> {
        let mut task = self.submit(self.request(self.machine.catalog.skill(skill)?, input)).await?;
        task.error.take().map_or(Ok(task), Err)
    }

    async fn read_log(&self, app: &str) -> Result<(String, Value)> {
        let mut task =
            self.run_unasked("device.logs", json!({"app": app, "lines": LOG_LINES})).await?;
        let artifacts = &self.machine.store.artifacts;
        let artifact = artifacts.get(task.output["artifact"].as_str().unwrap_or_default())?;
        let log = String::from_utf8_lossy(&artifacts.content(&artifact)?).into_owned();
        Ok((log, task.output["crashes"].take()))
    }

    /// Adds the task's crashes, and the app's log if that can be had with nobody being asked.
    pub async fn add_log(&self, failure: &mut Failure, task: &Task, own_app: Option<&str>) {
        let crashed = task.crashes.first().map(|crash| crash.app.as_str());
        let acted_in = task.steps.iter().rev().find_map(|step| step.app.as_deref());
        let Some(app) = crashed.or(own_app).or(acted_in) else { return };
        let (log, logged_crashes) = match self.read_log(app).await {
            Ok(read) => read,
            Err(error) if error.is(code::APPROVAL_REQUIRED) => (
                "The log is kept with --yes, or if a rule lifts the guard logs.".into(),
                Value::Null,
            ),
            Err(error) => (format!("The log was not kept: {}.", error.message), Value::Null),
        };
        failure.log = log;
        for crash in &task.crashes {
            let logged = logged_crashes.as_array().into_iter().flatten();
            let summary =
                logged.filter(|one| one["at"] == *crash.at).find_map(|one| one["summary"].as_str());
            let what = if crash.kind == "anr" { "stopped responding" } else { "crashed" };
            let cause = summary.map(|summary| format!(": {summary}")).unwrap_or_default();
            failure.crashes.push(format!("{} {what} at {}{cause}", crash.app, crash.at));
        }
    }

    /// Puts back what earlier tasks changed until then. It does so even if the run has been stopped.
    pub async fn restore(&self) -> Result<Vec<String>> {
        let mut request = self.request(self.machine.catalog.skill("device.info")?, json!({}));
        request.suite = SuiteTerms::default();
        let id = self.starter.start(request).await?;
        Ok(self.machine.tasks.follow(&id, 0).await.end().await?.notes)
    }
}
