//! How the CLI, MCP, REST and the workbench reach tasks and phones, on this machine or in a lab.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::{Approval, ApprovalRequest, Artifact, Error, Result, Task};
use thenar_device::DeviceInfo;
use thenar_engine::TaskService;
use thenar_gate::{Frame, Gesture};
use thenar_store::{ApprovalFilter, Filter, Takeover};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    ThisMachine,
    LabAsOperator,
    LabAsAgent,
}

impl SiteKind {
    pub fn is_lab(self) -> bool {
        self != Self::ThisMachine
    }

    pub fn may_approve(self) -> bool {
        self != Self::LabAsAgent
    }
}

#[derive(Default, Serialize)]
pub struct DeviceList {
    pub devices: Vec<DeviceInfo>,
    /// Why some could not be listed.
    pub problems: Vec<Error>,
}

/// What goes on now.
#[derive(Default, Serialize, Deserialize)]
pub struct Activity {
    pub approvals: Vec<Approval>,
    pub takeovers: Vec<Takeover>,
    /// Those that have not ended, without their steps.
    pub tasks: Vec<Task>,
}

/// A call about one phone that is no task. Its answer is the JSON that the caller shows.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceCall {
    Readiness,
    Facts,
    TakeOver,
    Release,
    Input { frame: String, gesture: Gesture },
    Glance,
    Elements,
    IsTargetInPlace(Box<ApprovalRequest>),
}

impl DeviceCall {
    pub fn needs_operator(&self) -> bool {
        !matches!(self, Self::Readiness | Self::Facts)
    }
}

/// This machine, or a lab. Lists have the newest first, and start after the id `after`.
#[async_trait]
pub trait Site: Send + Sync {
    fn kind(&self) -> SiteKind;

    fn tasks(&self) -> &dyn TaskService;

    async fn list_tasks(
        &self,
        filter: &Filter<'_>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Task>>;

    async fn list_approvals(
        &self,
        filter: ApprovalFilter,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Approval>>;

    async fn approval(&self, id: &str) -> Result<Approval>;

    async fn activity(&self) -> Result<Activity>;

    async fn artifact(&self, id: &str) -> Result<Artifact>;

    /// Afterwards the artifact's file is where this machine's store says that it is.
    async fn fetch(&self, artifact: &Artifact) -> Result<()>;

    /// Whether a person has the phone that this task ran on.
    async fn is_taken_over(&self, task: &str) -> Result<bool>;

    async fn list_devices(&self) -> Result<DeviceList>;

    async fn call(&self, device: Option<&str>, call: DeviceCall, caller: &str) -> Result<Value>;

    /// Only the operator may call this.
    async fn frame(&self, device: &str) -> Result<Frame>;

    /// In Prometheus's text format.
    async fn metrics(&self) -> Result<String>;

    /// Fetches what it can. Whoever reads one that is missing is told so then.
    async fn fetch_all(&self, task: &Task) {
        for artifact in &task.artifacts {
            let _ = self.fetch(artifact).await;
        }
    }
}
