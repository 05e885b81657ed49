//! The task service of this process.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Approval, ApprovalStatus, Error, Result, Runtime, Status, Task, code};
use thenar_gate::Services;

use crate::admission::Intake;
use crate::catalog::index::Catalog;
use crate::follower::Follower;
use crate::live_tasks::LiveTasks;
use crate::metrics::TaskMetrics;
use crate::planner::Planner;
use crate::request::Request;
use crate::service::{Answer, TaskService};
use crate::task_run::cancelled;

pub struct Engine {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub runtime: Arc<dyn Runtime>,
    pub planner: Option<Arc<dyn Planner>>,
    pub metrics: Arc<TaskMetrics>,
    intake: Intake,
    live_tasks: Arc<LiveTasks>,
}

impl Engine {
    pub fn new(
        services: Arc<Services>,
        runtime: Arc<dyn Runtime>,
        planner: Option<Arc<dyn Planner>>,
    ) -> Self {
        let planner_manifest = planner.as_ref().map(|planner| planner.manifest());
        let catalog = Arc::new(Catalog::new(services.clone(), runtime.clone(), planner_manifest));
        let live_tasks = Arc::<LiveTasks>::default();
        let metrics = Arc::<TaskMetrics>::default();
        let intake =
            Intake::new(catalog.clone(), planner.clone(), live_tasks.clone(), metrics.clone());
        Self { services, catalog, runtime, planner, metrics, intake, live_tasks }
    }

    /// Whether a task of this process is changing the phone right now.
    pub fn is_acting_on(&self, device: &str) -> bool {
        self.live_tasks
            .open_on(device)
            .iter()
            .any(|live| live.task.status() == Status::Running && live.task.skill.skill.acts())
    }

    /// The ids of the tasks whose end could not be stored yet.
    pub fn unsaved_tasks(&self) -> Vec<String> {
        self.live_tasks.unsaved()
    }

    fn stop_tasks(&self, is_wanted: fn(Status) -> bool) {
        for live in self.live_tasks.open() {
            if is_wanted(live.task.status()) {
                let reason = Error::new(code::CANCELLED, "thenar shut down before the task ended");
                live.task.control.stop(reason);
            }
        }
    }
}

#[async_trait]
impl TaskService for Engine {
    async fn start(&self, request: Request) -> Result<String> {
        self.intake.admit(request).await
    }

    async fn task(&self, id: &str) -> Result<Task> {
        match self.live_tasks.get(id).and_then(|live| live.ended.borrow().clone()) {
            Some(unsaved) => Ok(unsaved),
            None => self.services.store.journal.task(id),
        }
    }

    async fn follow(&self, id: &str, after: u32) -> Follower {
        Follower::new(Box::new(self.live_tasks.feed(&self.services.store.journal, id)), after)
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        // A journal that cannot be written must not keep a task of this process from stopping.
        let outermost = match self.live_tasks.get(id) {
            Some(live) => Some(live),
            None => self.live_tasks.get(&self.services.store.journal.request_cancel(id)?),
        };
        if let Some(live) = outermost {
            live.task.control.stop(cancelled());
        }
        Ok(())
    }

    async fn decide(&self, id: &str, answer: Answer, by: &str) -> Result<Approval> {
        let store = &self.services.store;
        store.journal.recover()?;
        let of_task = store.journal.task(id).ok().and_then(|task| task.approval);
        let id = of_task.as_ref().map_or(id, |approval| &approval.id);
        let status = match answer {
            Answer::Approve => ApprovalStatus::Approved,
            Answer::Deny => ApprovalStatus::Denied,
        };
        store.approvals.change_status(id, ApprovalStatus::Pending, status, by)
    }

    async fn answered(&self, approval: &str) {
        let approvals = &self.services.store.approvals;
        let mut changes = approvals.subscribe();
        while approvals.get(approval).is_ok_and(|now| now.status == ApprovalStatus::Pending) {
            changes.changed().await;
        }
    }

    async fn shut_down(&self, grace: Duration) {
        let running = self.intake.close().await;
        self.stop_tasks(|status| status != Status::Running);
        if tokio::time::timeout(grace, running.wait()).await.is_err() {
            self.stop_tasks(|_| true);
            running.wait().await;
        }
        self.services.leases.release_drivers().await;
    }
}
