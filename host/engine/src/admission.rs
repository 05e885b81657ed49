//! From a request to a task.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use thenar_core::{Error, Result, Task, code};
use thenar_device::Patience;
use thenar_gate::{Approvals, Conditions, Deadline, Evidence, RunningTask, TaskTerms, conditions};
use thenar_screen::Condition;
use thenar_store::{Admission, NewTask, Twins};
use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

use crate::catalog::index::Catalog;
use crate::live_tasks::LiveTasks;
use crate::metrics::TaskMetrics;
use crate::planner::Planner;
use crate::replay::log::TaskLogs;
use crate::request::Request;
use crate::skill_run::TaskScope;
use crate::task_run::TaskRun;

const MAX_EXPECTED: usize = 32;

pub(crate) struct Intake {
    catalog: Arc<Catalog>,
    planner: Option<Arc<dyn Planner>>,
    live_tasks: Arc<LiveTasks>,
    metrics: Arc<TaskMetrics>,
    /// Its lock is held from counting a device's queue to joining it.
    running: Mutex<TaskTracker>,
}

impl Intake {
    pub fn new(
        catalog: Arc<Catalog>,
        planner: Option<Arc<dyn Planner>>,
        live_tasks: Arc<LiveTasks>,
        metrics: Arc<TaskMetrics>,
    ) -> Self {
        Self { catalog, planner, live_tasks, metrics, running: Mutex::default() }
    }

    /// Takes no more tasks. Gives the means to wait for those that were taken.
    pub async fn close(&self) -> TaskTracker {
        let running = self.running.lock().await;
        running.close();
        running.clone()
    }

    /// Fills in the request's defaults, and gives what must hold at the task's end.
    fn complete(&self, request: &mut Request) -> Result<Conditions> {
        request.input = request.skill.skill.accept(request.input.take())?;
        if let Some(planner) = &self.planner
            && request.skill.is_planner
        {
            request.expect.extend(planner.acceptance(&request.input));
            request.suite.approved_apps = None;
            if request.approvals == Approvals::Yes {
                request.approvals = Approvals::Refuse;
            }
        }
        if self.catalog.services.config.evidence {
            request.evidence = Evidence::PictureOfEachStep;
        }
        if request.expect.len() > MAX_EXPECTED {
            return Err(Error::invalid(format!("a task takes at most {MAX_EXPECTED} conditions")));
        }
        let expected =
            request.expect.iter().map(|text| Condition::parse(text)).collect::<Result<_>>()?;
        conditions(&request.skill.skill, &request.input, expected)
    }

    async fn new_task(&self, request: &Request) -> Result<RunningTask> {
        let services = &self.catalog.services;
        let device = services.devices.find(request.device.as_deref()).await?;
        let (mask, notes) = services.mask().await?;
        let assignment = request.assignment.as_ref();
        let record = Task {
            id: assignment.map_or_else(|| thenar_core::new_id("t"), |given| given.id.clone()),
            skill: request.skill.skill.name.clone(),
            device: device.name.clone(),
            input: request.input.clone(),
            digest: request.skill.digest().into(),
            caller: request.caller.clone(),
            created_at: thenar_core::now(),
            notes,
            ..Task::default()
        };
        let terms = TaskTerms {
            device,
            skill: request.skill.granted.clone(),
            approvals: request.approvals,
            evidence: request.evidence,
            mask,
            suite: request.suite.clone(),
            fence: assignment.map(|given| given.fence.clone()),
        };
        Ok(RunningTask::new(services.clone(), record, terms))
    }

    /// Gives the id of the task that answers the request, which may be an earlier one.
    pub async fn admit(&self, mut request: Request) -> Result<String> {
        let services = &self.catalog.services;
        let journal = &services.store.journal;
        if let Some(problem) = &services.config.problem {
            return Err(problem.clone());
        }
        services.policy.current()?;
        self.catalog.check_grant(&request.skill)?;
        let fingerprint = request.fingerprint();
        let conditions = self.complete(&mut request)?;
        let waits_for_answer = request.approvals == Approvals::Wait
            && request.patience == Patience::Limited
            && request.assignment.is_none();
        let new_task = NewTask {
            caller: &request.caller,
            fingerprint: &fingerprint,
            idempotency_key: request.idempotency_key.as_deref(),
            twins: if waits_for_answer { Twins::Join } else { Twins::StartAnother },
        };
        // A repeat is answered even if its phone has gone or its queue is full.
        if let Some(earlier) = journal.earlier_task(&new_task)? {
            return Ok(earlier);
        }
        let task = Arc::new(self.new_task(&request).await?);

        let running = self.running.lock().await;
        if running.is_closed() {
            return Err(Error::new(code::SHUTTING_DOWN, "thenar is shutting down"));
        }
        let queue = self.live_tasks.open_on(&task.device.name);
        let limit = services.config.server.queue_length;
        if queue.len() > limit {
            let message = format!("{limit} tasks already wait for {}", task.device.name);
            let full =
                Error::new(code::QUEUE_FULL, message).hint("Try again when some have ended.");
            return journal.earlier_task(&new_task)?.ok_or(full);
        }
        let admission = journal.add_task(&new_task, &task.storable_record(), &task.device.key())?;
        if let Admission::Earlier(earlier) = admission {
            return Ok(earlier);
        }
        let scope = TaskScope {
            task: task.clone(),
            catalog: self.catalog.clone(),
            planner: self.planner.clone(),
            acceptance: conditions.iter().map(|(condition, _)| condition.to_string()).collect(),
            replay_logs: TaskLogs::default(),
        };
        let run = TaskRun {
            live: self.live_tasks.add(task.clone()),
            scope: Arc::new(scope),
            entry: request.skill,
            conditions,
            patience: request.patience,
            caller_deadline: request
                .deadline
                .map(|limit| Deadline::after(Duration::ZERO, limit, "its deadline")),
            earlier_queued: queue.last().map(|earlier| earlier.queued.clone()),
            hold: OnceLock::new(),
            metrics: self.metrics.clone(),
            waited_in_lab: request.assignment.map(|given| given.waited).unwrap_or_default(),
        };
        running.spawn(run.run(self.live_tasks.clone()));
        Ok(task.id.clone())
    }
}
