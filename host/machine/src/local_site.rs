//! This machine as the place where tasks run.

use std::collections::HashSet;

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_core::{Approval, Artifact, Error, Result, Status, Task};
use thenar_device::DeviceDirectory;
use thenar_engine::{Load, TaskService};
use thenar_gate::Frame;
use thenar_store::{ApprovalFilter, Filter};

use crate::machine::Machine;
use crate::site::{Activity, DeviceCall, DeviceList, Site, SiteKind};
use crate::takeover::{release, take_over};

const MAX_APPROVALS: u32 = 200;

#[async_trait]
impl Site for Machine {
    fn kind(&self) -> SiteKind {
        SiteKind::ThisMachine
    }

    fn tasks(&self) -> &dyn TaskService {
        &*self.tasks
    }

    async fn list_tasks(
        &self,
        filter: &Filter<'_>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Task>> {
        self.store.journal.tasks(filter, after, limit)
    }

    async fn list_approvals(
        &self,
        filter: ApprovalFilter,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Approval>> {
        self.store.journal.recover()?;
        self.store.approvals.list(filter, after, limit)
    }

    async fn approval(&self, id: &str) -> Result<Approval> {
        self.store.approvals.get(id)
    }

    async fn activity(&self) -> Result<Activity> {
        Ok(Activity {
            approvals: self.list_approvals(ApprovalFilter::Pending, None, MAX_APPROVALS).await?,
            takeovers: self.store.takeovers.list()?,
            tasks: self.store.journal.open_tasks(None)?,
        })
    }

    async fn artifact(&self, id: &str) -> Result<Artifact> {
        self.store.artifacts.get(id)
    }

    async fn fetch(&self, _: &Artifact) -> Result<()> {
        Ok(())
    }

    async fn is_taken_over(&self, task: &str) -> Result<bool> {
        self.store.takeovers.covers_task(task)
    }

    async fn list_devices(&self) -> Result<DeviceList> {
        let (mut devices, problems) = self.devices.list().await;
        devices.extend(self.devices.emulators());
        Ok(DeviceList { devices, problems })
    }

    async fn call(&self, device: Option<&str>, call: DeviceCall, caller: &str) -> Result<Value> {
        let Self { services, live_view, .. } = self;
        let named = device.ok_or_else(|| Error::invalid("name a device"));
        Ok(match call {
            DeviceCall::Readiness => json!(thenar_readiness::readiness(&self.engine, device).await),
            DeviceCall::Facts => json!(thenar_readiness::inspect(services, named?).await?),
            DeviceCall::TakeOver => json!(take_over(services, device, caller).await?),
            DeviceCall::Release => json!(release(services, device, caller).await?),
            DeviceCall::Input { frame, gesture } => {
                thenar_gate::send_gesture(services, live_view, named?, &frame, gesture, caller)
                    .await?;
                Value::Null
            }
            DeviceCall::Glance => json!(live_view.glance(services, named?).await?),
            DeviceCall::Elements => {
                json!(thenar_gate::inspect_screen(services, named?, caller).await?)
            }
            DeviceCall::IsTargetInPlace(question) => {
                json!(thenar_gate::is_target_in_place(services, &question, caller).await?)
            }
        })
    }

    async fn frame(&self, device: &str) -> Result<Frame> {
        self.live_view.frame(&self.services, device).await
    }

    async fn metrics(&self) -> Result<String> {
        self.store.journal.recover()?;
        let open = self.store.journal.open_tasks(None)?;
        let (queued, begun): (Vec<_>, Vec<_>) =
            open.iter().partition(|task| task.status == Status::Queued);
        let busy: HashSet<&String> = begun.iter().map(|task| &task.device).collect();
        let devices = self.list_devices().await?.devices;
        Ok(self.engine.metrics.text(Load {
            queued_tasks: Some(queued.len() as u64),
            phones: devices.iter().filter(|device| device.state == "device").count(),
            busy_phones: busy.len(),
        }))
    }
}
