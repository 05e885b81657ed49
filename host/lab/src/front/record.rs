//! A task as the broker has it: its state, and the parts that its node has reported.

use std::collections::BTreeMap;

use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Event, Outcome, Result, Status, StepStatus, Task, code};

use super::link::{Link, MemberTasks};
use crate::choice::Choice;
use crate::messages::{Ask, Part, Stage, TaskState};
use crate::names;

#[derive(Clone)]
pub struct Record {
    pub place: MemberTasks,
    pub state: TaskState,
    revision: u64,
    /// Its caller as this front end shows it. Another member's has that member's name before it.
    pub caller: String,
    /// That of the last part that has been read.
    reported: Option<Task>,
    parts: u32,
    events: Vec<Event>,
}

pub fn no_such_task(id: &str) -> Error {
    Error::new(code::NOT_FOUND, format!("there is no task {}", quote(&shorten(id, 80))))
        .hint("The lab keeps a task for a day. Its node keeps it longer.")
}

fn interrupted(node: &str) -> Error {
    Error::new(code::INTERRUPTED, format!("the node {node} was lost after it had begun this task"))
        .hint("Nothing is sent again. Look at the phone before starting over.")
        .outcome(Outcome::Unknown)
}

impl Record {
    pub fn new(link: &Link, place: MemberTasks, state: TaskState, revision: u64) -> Self {
        let caller = if place.member == link.name {
            state.caller.clone()
        } else {
            format!("{}/{}", place.member, state.caller)
        };
        Self { place, state, revision, caller, reported: None, parts: 0, events: Vec::new() }
    }

    /// With its state alone.
    pub async fn open(link: &Link, place: &MemberTasks, id: &str) -> Result<Option<Self>> {
        let Some(stored) = place.bucket.get(&names::state_key(id)).await? else { return Ok(None) };
        let state = stored.read::<TaskState>().filter(|state| state.id == id);
        Ok(state.map(|state| Self::new(link, place.clone(), state, stored.revision)))
    }

    /// The task with this id that the front end may see, as it is now.
    pub async fn find(link: &Link, id: &str) -> Result<Self> {
        if !names::is_id("t", id) {
            return Err(no_such_task(id));
        }
        let mut found = None;
        if let Some(own) = link.own_tasks_if_any().await? {
            found = Self::open(link, &own, id).await?;
        }
        if found.is_none() {
            for place in link.others_tasks().await? {
                found = found.or(Self::open(link, &place, id).await?);
            }
        }
        let mut record = found.ok_or_else(|| no_such_task(id))?;
        record.settle(link).await?;
        Ok(record)
    }

    /// The node and the phone, once it has been begun.
    pub fn placement(&self) -> Option<(&str, &str)> {
        match &self.state.stage {
            Stage::Begun { node, phone, .. } | Stage::Abandoned { node, phone, .. } => {
                Some((node, phone))
            }
            Stage::Queued | Stage::Dropped(_) => None,
        }
    }

    pub fn cancellation(&self) -> Ask {
        Ask::Cancel { member: self.place.member.clone(), task: self.state.id.clone() }
    }

    pub fn has_reports(&self) -> bool {
        self.reported.is_some()
    }

    fn has_reported_end(&self) -> bool {
        self.reported.as_ref().is_some_and(|task| task.status.is_final())
    }

    /// Why it ended, if its node is not the one to say.
    fn outside_end(&self) -> Option<Error> {
        match &self.state.stage {
            _ if self.has_reported_end() => None,
            Stage::Dropped(error) if !self.has_reports() => Some(error.clone()),
            Stage::Abandoned { node, .. } => Some(interrupted(node)),
            Stage::Queued | Stage::Begun { .. } | Stage::Dropped(_) => None,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.has_reported_end() || self.outside_end().is_some()
    }

    /// Each with its number.
    pub fn events_after(&self, after: u32) -> Vec<(u32, Event)> {
        let queued = Event::Status { status: Status::Queued };
        let end = self.outside_end().map(|error| Event::Status { status: Status::after(&error) });
        let all = [&queued].into_iter().chain(&self.events).chain(&end);
        (1..).zip(all).skip(after as usize).map(|(number, event)| (number, event.clone())).collect()
    }

    pub fn task(&self) -> Task {
        let state = &self.state;
        let mut task = self.reported.clone().unwrap_or_else(|| Task {
            device: self.placement().map_or(&*state.device, |(_, phone)| phone).into(),
            status: if self.placement().is_some() { Status::Running } else { Status::Queued },
            ..Task::default()
        });
        task.id = state.id.clone();
        if task.skill.is_empty() {
            task.skill = state.skill.clone();
        }
        task.caller = self.caller.clone();
        task.created_at = format!("{:.3}", state.created_at);
        let mut steps = BTreeMap::new();
        for event in &self.events {
            if let Event::Step { step } = event {
                steps.insert(step.number, (**step).clone());
            }
        }
        task.steps = steps.into_values().collect();
        for artifact in &mut task.artifacts {
            artifact.is_remote = true;
        }
        if let Some(error) = self.outside_end() {
            for step in task.steps.iter_mut().filter(|step| step.status == StepStatus::Pending) {
                step.status = StepStatus::Unknown;
                step.error = Some(error.clone());
            }
            task.status = Status::after(&error);
            task.verified = false;
            task.paused = false;
            task.approval = None;
            task.error = Some(error);
        }
        task
    }

    /// Gives whether there were any.
    pub async fn read_new_parts(&mut self) -> Result<bool> {
        let before = self.parts;
        // A node that comes back may report more, but the task has been given up by then.
        let last = match self.state.stage {
            Stage::Abandoned { parts, .. } => parts,
            _ => u32::MAX,
        };
        while self.parts < last && !self.has_reported_end() {
            let key = names::part_key(&self.state.id, self.parts + 1);
            let Some(part) = self.place.bucket.read::<Part>(&key).await? else { break };
            self.parts += 1;
            self.reported = Some(part.task);
            let is_new = |event: &Event| !matches!(event, Event::Status { status: Status::Queued });
            self.events.extend(part.events.into_iter().filter(is_new));
        }
        Ok(self.parts > before)
    }

    pub async fn read_state(&mut self) -> Result<()> {
        let key = names::state_key(&self.state.id);
        let stored = self.place.bucket.get_from(&key, self.revision).await?;
        let stored = stored.ok_or_else(|| no_such_task(&self.state.id))?;
        self.state = stored.read().ok_or_else(|| no_such_task(&self.state.id))?;
        self.revision = stored.revision;
        Ok(())
    }

    /// If another has changed the state first, that stands, and is read.
    pub async fn try_stage(&mut self, link: &Link, stage: Stage) -> Result<()> {
        let next = self.state.at(stage);
        let key = names::state_key(&next.id);
        self.place.bucket.swap(&key, self.revision, &next).await?;
        self.read_state().await?;
        link.broker.announce(&self.place.member, &self.state.id).await;
        Ok(())
    }

    async fn reason_to_drop(&self, link: &Link) -> Result<Option<Error>> {
        if let Ok(Choice::Named { node, phone }) = Choice::parse(&self.state.device)
            && link.is_gone(&node, None).await?
        {
            let message = format!("the node of {phone} left the lab before it began this task");
            return Ok(Some(Error::new(code::DEVICE_UNAVAILABLE, message)));
        }
        Ok(self.state.expiry())
    }

    /// Reads its parts, and ends it if no node will. Whoever looks at a task does this, so the lab
    /// needs no process that watches over the others.
    pub async fn settle(&mut self, link: &Link) -> Result<()> {
        self.read_new_parts().await?;
        if self.has_ended() {
            return Ok(());
        }
        match self.state.stage.clone() {
            Stage::Queued => {
                if let Some(reason) = self.reason_to_drop(link).await? {
                    self.try_stage(link, Stage::Dropped(reason)).await?;
                }
            }
            Stage::Begun { node, lease, phone } => {
                if link.is_gone(&node, Some(&lease)).await? {
                    // It may have reported the end just before it left.
                    self.read_new_parts().await?;
                    if !self.has_reported_end() {
                        // An old leader can make a live node look gone, and its task must then stop.
                        let _ = link.ask::<()>(&node, &self.cancellation()).await;
                        let abandoned = Stage::Abandoned { node, phone, parts: self.parts };
                        self.try_stage(link, abandoned).await?;
                    }
                }
            }
            Stage::Dropped(_) | Stage::Abandoned { .. } => {}
        }
        Ok(())
    }
}
