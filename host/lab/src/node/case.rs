//! A test case that the node was sent. Each of its tasks is reported like any other.

use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Approval, Error, Event, Result, Status, Task};
use thenar_engine::{Assignment, Request};
use thenar_testing::{CaseResult, Operator, Receiver, SentCase, TaskStarter};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::report::{Claim, Reporter};
use super::shared::caller_of;
use crate::messages::{TaskState, encode};
use crate::names;

pub struct CaseRun<'a> {
    pub claim: &'a Claim,
    /// As the node stored it when it began the case.
    pub state: &'a TaskState,
    pub waits_for_approval: bool,
    pub reporter: Mutex<Reporter>,
    pub reports: TaskTracker,
}

impl CaseRun<'_> {
    fn record(&self) -> Task {
        Task { skill: self.state.skill.clone(), status: Status::Running, ..Task::default() }
    }

    async fn attempt(&self, folder: &std::path::Path, stop: &CancellationToken) -> Result<()> {
        let Claim { shared, stores, turn, .. } = self.claim;
        let machine = &*shared.machine;
        let sent: SentCase =
            stores.parcels.take_parcel(&names::case_parcel(&self.state.id)).await?;
        let device = turn.boot(machine).await?;
        let folder = tempfile::tempdir_in(folder)
            .map_err(|cause| Error::storage(folder.display(), cause))?;
        let receiver = Receiver { machine, starter: self, operator: self, stop };
        let report = receiver.run(&sent, &device, folder.path()).await?;
        let name = names::report_parcel(&self.state.id);
        stores.parcels.put_parcel(&name, &encode(&report)).await.map_err(Error::after_input)?;
        report.failure().map_or(Ok(()), |error| Err(error.detail("report", name)))
    }

    pub async fn run(self, folder: &std::path::Path, stop: &CancellationToken) {
        let running = vec![Event::Status { status: Status::Running }];
        self.reporter.lock().await.send(self.record(), running).await;
        let ran = self.attempt(folder, stop).await;
        self.reports.close();
        self.reports.wait().await;
        self.reporter.lock().await.end(self.record(), ran.err()).await;
    }
}

#[async_trait]
impl TaskStarter for CaseRun<'_> {
    async fn start(&self, mut request: Request) -> Result<String> {
        let claim = self.claim.clone();
        let id = thenar_core::new_id("t");
        let state = TaskState {
            id: id.clone(),
            skill: request.skill.skill.name.clone(),
            created_at: jiff::Timestamp::now(),
            ..self.state.clone()
        };
        claim.stores.tasks.put(&names::state_key(&id), &state).await?;
        request.caller = caller_of(&claim.member);
        request.assignment =
            Some(Assignment { id: id.clone(), waited: Duration::ZERO, fence: claim.lease.clone() });
        let mut reporter = Reporter::new(claim.clone(), &id);
        if let Err(error) = claim.shared.machine.tasks.start(request).await {
            reporter.end(Task::default(), Some(error.clone())).await;
            return Err(error);
        }
        let cancelled = claim.shared.open_job(&claim.member, &id).unwrap_or_default();
        self.reports.spawn(async move {
            reporter.follow(cancelled.cancelled()).await;
            claim.shared.close_job(&claim.member, &state.id);
        });
        Ok(id)
    }
}

#[async_trait]
impl Operator for CaseRun<'_> {
    fn can_be_asked(&self) -> bool {
        self.waits_for_approval
    }

    async fn ask(&self, approval: &Approval) {
        let mut approval = Box::new(approval.clone());
        self.claim.shared.rename_approval(&mut approval);
        self.reporter.lock().await.send(self.record(), vec![Event::Approval { approval }]).await;
    }

    fn case_ended(&self, _: &CaseResult) {}
}
