//! Telling the lab how a task goes that this node has begun.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Event, Outcome, Result, Status, Task, code, text};
use thenar_engine::Follower;
use tokio::time::{Instant, timeout_at};

use super::lease::Lease;
use super::phone::Turn;
use super::shared::{MemberStores, Shared};
use crate::messages::{Part, encode};
use crate::names;

/// Events this close together go in one part, so a quick task needs only one.
const GATHER_FOR: Duration = Duration::from_millis(50);
const MAX_EVENTS: usize = 100;

/// A task that the lab knows to be this node's.
#[derive(Clone)]
pub struct Claim {
    pub shared: Arc<Shared>,
    pub member: String,
    pub stores: MemberStores,
    pub lease: Arc<Lease>,
    pub turn: Arc<Turn>,
}

pub struct Reporter {
    claim: Claim,
    id: String,
    parts: u32,
    uploaded: HashSet<String>,
    notes: Vec<String>,
}

/// Gives the events, and whether they are the last.
async fn next_events(follower: &mut Follower) -> Result<(Vec<Event>, bool)> {
    let Some((_, first)) = follower.next().await? else { return Ok((Vec::new(), true)) };
    let mut events = vec![first];
    let until = Instant::now() + GATHER_FOR;
    while events.len() < MAX_EVENTS {
        let Ok(next) = timeout_at(until, follower.next()).await else { break };
        let Some((_, event)) = next? else { return Ok((events, true)) };
        events.push(event);
    }
    Ok((events, false))
}

impl Reporter {
    pub fn new(claim: Claim, id: &str) -> Self {
        Self { claim, id: id.into(), parts: 0, uploaded: HashSet::new(), notes: Vec::new() }
    }

    async fn upload_artifacts(&mut self, task: &Task) {
        let Claim { shared, stores, .. } = &self.claim;
        for artifact in &task.artifacts {
            if !self.uploaded.insert(artifact.id.clone()) {
                continue;
            }
            let files =
                if artifact.operator_only { &shared.operators_files } else { &stores.artifacts };
            let mut sent = artifact.clone();
            // The lab knows only outermost tasks.
            sent.task = self.id.clone();
            let file = shared.machine.store.artifacts.path(artifact);
            if let Err(error) = files.put_artifact(&sent, &file).await {
                self.notes.push(format!("{} stays on its node: {}.", artifact.id, error.message));
            }
        }
    }

    /// A result that does not fit still ends the task, with where the whole of it is.
    fn fitted(&self, mut part: Part) -> Part {
        let shared = &self.claim.shared;
        let Err(error) = shared.broker.check_size("the task's result", &encode(&part)) else {
            return part;
        };
        let Task { id, skill, device, status, digest, created_at, .. } = part.task;
        part.task = Task { id, skill, device, status, digest, created_at, ..Task::default() };
        if status.is_final() {
            let hint = format!(
                "On the node {}, it is {}: thenar task show {}",
                shared.name,
                text::word(status),
                self.id
            );
            part.task.status = Status::Failed;
            part.task.error = Some(error.hint(hint).outcome(Outcome::Unknown));
        }
        if shared.broker.check_size("", &encode(&part)).is_err() {
            part.events.clear();
        }
        part
    }

    /// It tries until the node's lease lapses, when the lab reports the task as interrupted.
    pub async fn send(&mut self, mut task: Task, events: Vec<Event>) {
        task.id = self.id.clone();
        task.device = self.claim.turn.phone.name.clone();
        task.steps.clear();
        task.notes.extend(self.notes.iter().cloned());
        let part = self.fitted(Part { task, events });
        self.parts += 1;
        let Claim { shared, member, stores, lease, .. } = &self.claim;
        let key = names::part_key(&self.id, self.parts);
        let storing = async {
            while let Err(error) = stores.tasks.put(&key, &part).await {
                tracing::warn!(task = self.id, %error, "it was not reported, and will be again");
            }
            shared.broker.announce(member, &self.id).await;
        };
        tokio::select! {
            biased;
            () = lease.lapsed() => {}
            () = storing => {}
        }
    }

    /// For a task that the engine never had, or whose journal cannot be read.
    pub async fn end(&mut self, mut task: Task, error: Option<Error>) {
        task.status = error.as_ref().map_or(Status::Succeeded, Status::after);
        task.error = error;
        self.claim.shared.machine.engine.metrics.record_end(&task);
        let events = vec![Event::Status { status: task.status }];
        self.send(task, events).await;
    }

    async fn send_progress(&mut self, follower: &mut Follower) -> Result<()> {
        loop {
            let (mut events, has_ended) = next_events(follower).await?;
            let mut task = follower.task()?;
            let Claim { shared, turn, .. } = &self.claim;
            turn.set_waiting(task.status == Status::Waiting);
            shared.rename_task(&mut task);
            for event in &mut events {
                if let Event::Approval { approval } = event {
                    shared.rename_approval(approval);
                }
            }
            if !has_ended {
                // A password in these is hidden once it is typed, and the broker cannot unsee it.
                task.input = Default::default();
                task.rounds.clear();
                task.output = Default::default();
            }
            if !has_ended && task.status.is_final() {
                task.status = Status::Running;
                task.verified = false;
                task.error = None;
            }
            if let Some(error) = &mut task.error
                && error.is(code::APPROVAL_REQUIRED)
            {
                let hint =
                    "A lab ignores --yes. Run it with --wait, so that an operator can approve.";
                error.hint = Some(hint.into());
            }
            self.upload_artifacts(&task).await;
            self.send(task, events).await;
            if has_ended {
                return Ok(());
            }
        }
    }

    /// Reports a task of the engine's until its end. It is stopped if `cancelled` ends first.
    pub async fn follow(&mut self, cancelled: impl Future<Output = ()>) {
        let id = self.id.clone();
        let tasks = self.claim.shared.machine.tasks.clone();
        let lease = self.claim.lease.clone();
        let mut follower = tasks.follow(&id, 0).await;
        let stopping = async {
            tokio::select! {
                () = cancelled => {}
                () = lease.lapsed() => {}
            }
            let _ = tasks.cancel(&id).await;
            std::future::pending().await
        };
        let reported = tokio::select! {
            reported = self.send_progress(&mut follower) => reported,
            () = stopping => Ok(()),
        };
        if let Err(error) = reported {
            let task = tasks.cancel_and_wait(&id).await.unwrap_or_default();
            self.end(task, Some(error.outcome(Outcome::Unknown))).await;
        }
    }
}
