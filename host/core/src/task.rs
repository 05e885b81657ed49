//! The records that the journal keeps and that the CLI, MCP and REST show.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Error, Round, RoundStatus, code};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Queued,
    Running,
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
    TimedOut,
    Interrupted,
}

impl Status {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Waiting)
    }

    /// The status of a task that ended with this error from the host.
    pub fn after(error: &Error) -> Self {
        match error.code.as_str() {
            code::CANCELLED => Self::Cancelled,
            code::TIMED_OUT => Self::TimedOut,
            code::INTERRUPTED => Self::Interrupted,
            _ => Self::Failed,
        }
    }
}

/// One run of one skill on one device.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Task {
    pub id: String,
    pub skill: String,
    pub device: String,
    pub status: Status,
    /// The host checked at least one condition after the last action, and all held.
    pub verified: bool,
    pub checks: Vec<Check>,
    #[schema(value_type = Value)]
    pub output: Value,
    pub error: Option<Error>,
    /// Its actions and those of the skills it called, in order.
    pub steps: Vec<Step>,
    /// The planner's, if it is a planner's task.
    pub rounds: Vec<Round>,
    #[schema(value_type = Value)]
    pub input: Value,
    /// SHA-256 of the skill's package.
    pub digest: String,
    pub caller: String,
    /// The task that called this one.
    pub parent: Option<String>,
    /// What it is waiting for.
    pub approval: Option<Approval>,
    /// It waits for a person to release the phone.
    pub paused: bool,
    pub artifacts: Vec<Artifact>,
    /// Those of the apps that it acted in.
    pub crashes: Vec<Crash>,
    /// What the host wants known, such as a change of driver.
    pub notes: Vec<String>,
    pub logs: Vec<LogLine>,
    pub created_at: String,
    pub duration_ms: Option<u64>,
}

impl Task {
    /// Stands for a request that was refused before it became a task. It has no id.
    pub fn unstarted(skill: &str, device: &str, caller: &str, error: Error) -> Self {
        Self {
            skill: skill.into(),
            device: device.into(),
            caller: caller.into(),
            status: Status::Failed,
            error: Some(error),
            ..Self::default()
        }
    }

    /// How it stands, for a person.
    pub fn verdict(&self) -> String {
        match self.status {
            Status::Succeeded if !self.verified => "succeeded, not verified".into(),
            Status::Succeeded
                if self.checks.iter().all(|check| check.source == CheckSource::Model) =>
            {
                "succeeded, verified only against the model's own conditions".into()
            }
            Status::Succeeded => "succeeded, verified by the host".into(),
            _ if self.paused => "paused while a person has the phone".into(),
            status => crate::text::word(status).replace('_', " "),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckSource {
    Caller,
    Manifest,
    /// Offered by the guest through `finish-verify`.
    Skill,
    /// Offered by the planner's model through `finish`.
    Model,
    /// The host's own, such as reading a field back, or what the rule planner reads from a goal.
    Host,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub condition: String,
    pub source: CheckSource,
    pub passed: bool,
    #[doc = "False for a skill's or a model's own condition that the host never saw false, or \
             that replaces one that fails."]
    pub counted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    /// Stored, and about to be sent.
    #[default]
    Pending,
    Done,
    Rejected,
    Failed,
    Unknown,
}

/// Where an element was, in the display's pixels.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Aim {
    /// Left, top, right and bottom.
    pub bounds: [i32; 4],
    /// Width and height.
    pub display: [i32; 2],
    /// The id of an earlier step's evidence, if that shows this very screen.
    pub picture: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Step {
    /// Its place in the outermost task, from 1.
    pub number: u32,
    pub task: String,
    pub skill: String,
    pub action: String,
    /// As the skill gave it.
    pub target: String,
    pub status: StepStatus,
    pub app: Option<String>,
    /// The name of the element that the target resolved to.
    pub element: Option<String>,
    /// Where the finger went down, as x and y.
    pub point: Option<Vec<i32>>,
    pub aim: Option<Aim>,
    pub decision: Option<Decision>,
    pub changed: Option<bool>,
    pub error: Option<Error>,
    /// The id of a screenshot taken after it.
    pub evidence: Option<String>,
    pub duration_ms: Option<u64>,
}

/// Ordered from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

/// What policy says about one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Decision {
    pub effect: Effect,
    /// The id of the operator's rule, or `PROFILE` or `PROFILE:GUARD`.
    pub rule: String,
    pub reason: String,
    /// The guards that ask.
    pub guards: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalStatus {
    Pending,
    Approved,
    /// Approved, and spent on its one action.
    Used,
    Denied,
    Expired,
    /// Its task ended first.
    Interrupted,
}

/// What a person is asked to allow. The host writes all of it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApprovalRequest {
    pub skill: String,
    pub publisher: String,
    pub digest: String,
    pub device: String,
    pub app: String,
    pub action: String,
    pub element: Option<String>,
    pub aim: Option<Aim>,
    /// Why it needs approval.
    pub effect: String,
    pub rule: String,
    /// Text on the screen, such as an amount.
    pub screen_text: Vec<String>,
    /// For a step that is not on the screen, such as an APK's size, digest and version.
    #[schema(value_type = Value)]
    pub impact: Value,
    /// All of that in a sentence.
    pub summary: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub id: String,
    pub task: String,
    pub status: ApprovalStatus,
    #[serde(flatten)]
    pub request: ApprovalRequest,
    pub expires_at: String,
    pub decided_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub id: String,
    pub task: String,
    pub media_type: String,
    pub bytes: u64,
    pub sha256: String,
    pub created_at: String,
    /// When a cleanup deleted its content.
    pub deleted_at: Option<String>,
    /// It shows the screen on which its task failed, and is deleted after `tape_hours`.
    #[serde(default)]
    pub of_failure: bool,
    /// The skill could not have made it, so only the operator may read it.
    #[serde(default)]
    pub operator_only: bool,
    /// It was made on a lab's node, so a file of it here is a copy that is deleted after `tape_hours`.
    #[serde(skip)]
    pub is_remote: bool,
}

impl Artifact {
    pub fn file_name(&self) -> String {
        format!(
            "{}.{}",
            self.id,
            self.media_type.rsplit('/').next().unwrap_or_default().replace("plain", "txt")
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Crash {
    pub app: String,
    /// `crash`, `native_crash` or `anr`.
    pub kind: String,
    /// By the phone's clock, as its log has it.
    pub at: String,
    /// The exception or the reason, redacted. Only logs and bundles give it.
    pub summary: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    pub level: String,
    pub message: String,
}

/// Something that happened in a task.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Status { status: Status },
    Step { step: Box<Step> },
    Approval { approval: Box<Approval> },
    Round { number: u32, status: RoundStatus },
}
