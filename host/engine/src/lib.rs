//! Runs tasks: one skill, with its input, on one device. A request is admitted, waits for its
//! phone, and runs in the sandbox with the gate as its host.
//! Internal: it has no stable API. It knows nothing of wasmtime, Android, emulators or HTTP.

// Each group of modules imports only the groups below it.
mod engine;

mod admission;
mod task_run;

mod live_tasks;
mod skill_run;

mod guest_error;
mod planner;
mod replay;
mod service;

mod catalog;
mod explain;
mod follower;
mod guest_log;
mod hosted;
mod metrics;
mod request;

pub use catalog::entry::{Entry, SkillInfo};
pub use catalog::index::Catalog;
pub use catalog::loaded::Loaded;
pub use catalog::remote::{RemotePackage, RemoteSkills};
pub use catalog::tools::ToolDescription;
pub use engine::Engine;
pub use explain::DescribedAction;
pub use follower::{Follower, TaskFeed};
pub use hosted::HostedSkill;
pub use metrics::{Load, METRICS_MEDIA_TYPE, TaskMetrics};
pub use planner::{Planner, PlannerContext};
pub use replay::rerun::{Difference, Replay, replay};
pub use request::{Assignment, Request, Session};
pub use service::{Answer, TaskService};
pub use task_run::cancelled;
pub use thenar_device::Patience;
pub use thenar_gate::{Approvals, Evidence, OPERATOR, Origin};
