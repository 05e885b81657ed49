//! From a request to a task.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::{Error, Result, Task, code};
use thenar_screen::{Condition, Mask};
use thenar_store::{Admission, NewTask};

use crate::run::Run;
use crate::{Engine, Entry, gate, locked};

const MAX_EXPECTED: usize = 32;

/// What happens when policy asks. The adapter chooses; no skill or model can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approvals {
    /// The task ends with `APPROVAL_REQUIRED`.
    Refuse,
    /// The task waits for a person.
    Wait,
    /// The operator has said yes to all of them. For a planner it means `Refuse`: nobody knows what it will do.
    Yes,
}

pub struct Request {
    pub skill: Arc<Entry>,
    pub input: Value,
    pub device: Option<String>,
    /// Conditions that must hold at the end.
    pub expect: Vec<String>,
    /// The client, whose budget pays.
    pub caller: String,
    pub approvals: Approvals,
    /// Counted from now, time in the queue included.
    pub deadline: Option<Duration>,
    pub evidence: bool,
    /// Stay in the device's queue however long that takes.
    pub patient: bool,
    pub idempotency_key: Option<String>,
}

impl Request {
    pub fn new(skill: Arc<Entry>, input: Value, caller: &str) -> Self {
        let (device, expect, deadline, idempotency_key) = Default::default();
        Self {
            skill,
            input,
            device,
            expect,
            caller: caller.into(),
            approvals: Approvals::Wait,
            deadline,
            evidence: false,
            patient: false,
            idempotency_key,
        }
    }

    /// Equal for equal requests.
    pub fn fingerprint(&self) -> String {
        let mut parts = json!([
            self.caller,
            self.skill.skill.name,
            self.skill.digest(),
            self.device,
            self.input,
            self.expect,
            self.deadline
        ]);
        parts.sort_all_objects();
        thenar_core::sha256(parts.to_string())
    }
}

impl Engine {
    /// Hides every secret whose value this process can get, with a note for each that it cannot.
    pub async fn mask(&self) -> Result<(Mask, Vec<String>)> {
        let (mut mask, mut notes) = (Mask::default(), Vec::new());
        for secret in self.store.secrets()? {
            match self.secret_value(&secret).await {
                Ok(value) => mask.add(&value),
                Err(error) => {
                    notes.push(format!("A secret would not be hidden if the screen showed it: {}.", error.message))
                }
            }
        }
        Ok((mask, notes))
    }

    /// Starts a task, and gives its id. An error means that there is no task.
    pub async fn start(self: &Arc<Self>, mut request: Request) -> Result<String> {
        self.policy()?;
        self.check_grant(&request.skill)?;
        let fingerprint = request.fingerprint();
        request.input = request.skill.skill.accept(request.input)?;
        if let Some(planner) = &request.skill.planner {
            request.expect.extend(planner.acceptance(&request.input));
            if request.approvals == Approvals::Yes {
                request.approvals = Approvals::Refuse;
            }
        }
        if request.expect.len() > MAX_EXPECTED {
            return Err(Error::invalid(format!("a task takes at most {MAX_EXPECTED} conditions")));
        }
        let expected = request.expect.iter().map(|text| Condition::parse(text)).collect::<Result<Vec<_>>>()?;
        let conditions = gate::conditions(&request.skill, &request.input, expected)?;
        if let (Approvals::Wait, false, Some(twin)) =
            (request.approvals, request.patient, self.store.waiting_twin(&fingerprint)?)
        {
            return Ok(twin.id);
        }
        let (device, (mask, notes)) = (self.device(request.device.as_deref()).await?, self.mask().await?);
        let mut task = Task {
            id: thenar_core::new_id("t"),
            skill: request.skill.skill.name.clone(),
            device: device.name.clone(),
            input: request.input.clone(),
            digest: request.skill.digest().into(),
            caller: request.caller.clone(),
            created_at: thenar_core::now(),
            notes,
            ..Task::default()
        };
        thenar_core::text::map_strings(&mut task.input, &|text| mask.apply(text));
        let mut live = locked(&self.live);
        if self.tasks.is_closed() {
            return Err(Error::new(code::SHUTTING_DOWN, "thenar is shutting down"));
        }
        let key = request.idempotency_key.as_deref();
        let limit = self.config.server.queue_length;
        if live.values().filter(|run| run.device.name == device.name).count() > limit
            && !self.store.knows_key(&task.caller, key)?
        {
            return Err(Error::new(code::QUEUE_FULL, format!("{limit} tasks already wait for {}", device.name))
                .hint("Try again when some have ended."));
        }
        match self.store.add_task(&NewTask {
            task: &task,
            root: &task.id,
            fingerprint: &fingerprint,
            idempotency_key: key,
        })? {
            Admission::Added => {}
            Admission::Repeat(id) => return Ok(id),
            Admission::Conflict => {
                return Err(Error::new(code::CONFLICT, "this idempotency key was used for another request"));
            }
        }
        let id = task.id.clone();
        let run = Arc::new(Run::new(self.clone(), device, request, task, mask));
        // Tasks reach a phone's queue in the order they were started, whichever thread runs them first.
        let earlier = live
            .values()
            .filter(|other| other.device.name == run.device.name)
            .max_by_key(|other| other.started)
            .map(|other| other.queued.clone());
        live.insert(id.clone(), run.clone());
        self.tasks.spawn(run.drive(conditions, earlier));
        Ok(id)
    }

    /// Starts a task and waits for its end.
    pub async fn run(self: &Arc<Self>, request: Request) -> Result<Task> {
        let id = self.start(request).await?;
        self.follow(&id, 0).end().await
    }
}
