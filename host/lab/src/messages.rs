//! What crosses the broker, as JSON.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::{Error, Event, Task, code};
use thenar_device::DeviceInfo;
use thenar_engine::Answer;
use thenar_machine::DeviceCall;

use crate::names::{self, PROTOCOL};

/// The fields that every protocol's advert has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub protocol: u32,
    pub release: String,
}

impl Version {
    pub fn own() -> Self {
        Self { protocol: PROTOCOL, release: env!("CARGO_PKG_VERSION").into() }
    }

    pub fn mismatch(&self, node: &str) -> Error {
        let Self { protocol, release } = self;
        let message = format!(
            "the node {node} runs thenar {release} with lab protocol {protocol}, and this is \
             thenar {} with protocol {PROTOCOL}",
            env!("CARGO_PKG_VERSION"),
        );
        Error::new(code::VERSION_MISMATCH, message).hint("Upgrade the older of the two.")
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OfferedPhone {
    #[serde(flatten)]
    pub info: DeviceInfo,
    /// The queue that it shares with the phones that are like it.
    pub pool: String,
}

/// What a node offers. It is in the lab for as long as it keeps writing this.
#[derive(Clone, Serialize, Deserialize)]
pub struct Advert {
    #[serde(flatten)]
    pub version: Version,
    pub name: String,
    /// The same each time that it starts on one data folder.
    pub installation: String,
    /// Another each time that it joins. The tasks of an earlier one have stopped.
    pub lease: String,
    pub phones: Vec<OfferedPhone>,
    /// The digests of the packages that its operator has granted.
    pub packages: Vec<String>,
    /// It changes when its skills or secrets do.
    pub skills_version: String,
    pub suite_apps: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Queued,
    /// A node has stored this before it sent any input, so no other will.
    Begun {
        node: String,
        lease: String,
        phone: String,
    },
    /// No node began it, and now none can.
    Dropped(Error),
    /// Its node was lost after it had reported this many parts.
    Abandoned {
        node: String,
        phone: String,
        parts: u32,
    },
}

/// Where a task stands. It changes only by compare-and-set, so of all who try to begin or drop a
/// task, one succeeds.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskState {
    pub id: String,
    pub skill: String,
    /// As it was asked for, or the phone of its session.
    pub device: String,
    /// The front end's client.
    pub caller: String,
    pub created_at: Timestamp,
    /// No node begins it after this.
    pub expires_at: Timestamp,
    /// It expires because the caller's deadline comes, and not because the wait is too long.
    pub expires_at_deadline: bool,
    /// Equal for equal requests with the same idempotency key.
    pub fingerprint: Option<String>,
    pub stage: Stage,
    /// Tells a writer whose answer was lost that the stored state is its own.
    pub nonce: String,
}

impl TaskState {
    /// A node must be able to store it again, with more in it.
    pub fn is_small(&self) -> bool {
        encode(self).len() <= 2_000
    }

    pub fn at(&self, stage: Stage) -> Self {
        Self { stage, nonce: thenar_core::new_id("n"), ..self.clone() }
    }

    /// The error of a task that has been queued for too long.
    pub fn expiry(&self) -> Option<Error> {
        if Timestamp::now() < self.expires_at {
            return None;
        }
        if self.expires_at_deadline {
            return Some(Error::new(code::TIMED_OUT, "its deadline came before a phone was free"));
        }
        let waited = self.expires_at.duration_since(self.created_at).as_secs();
        let message = format!("{} did not become free within {waited} s", self.device);
        let hint = "Nothing was done. thenar devices shows which phones are busy or leased.";
        Some(Error::new(code::DEVICE_BUSY, message).hint(hint))
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionUse {
    /// The phone that begins the task is leased to this session.
    Start(String),
    /// The task runs only if nobody else has used the phone since this session did.
    Continue(String),
}

/// A client has a session for each device that it asks for. The id is `OWNER-DEVICE`, as two hashes.
pub fn session_id(caller: &str, session: &str, device: &str) -> String {
    let owner = thenar_core::sha256(serde_json::json!([caller, session]).to_string());
    format!("{}-{}", &owner[..24], &thenar_core::sha256(device)[..8])
}

/// A phone is leased to the owner, which may so name the phone that it got as `any`.
pub fn owner_of(session: &str) -> &str {
    session.split('-').next().unwrap_or_default()
}

impl SessionUse {
    pub fn id(&self) -> &str {
        let (Self::Start(id) | Self::Continue(id)) = self;
        id
    }
}

#[derive(Serialize, Deserialize)]
pub struct SkillWork {
    /// That of an installed skill's package.
    pub digest: Option<String>,
    pub input: Value,
    pub expect: Vec<String>,
    pub deadline_ms: Option<u64>,
    pub evidence: bool,
    /// It waits behind an approval or a takeover, instead of failing.
    pub is_patient: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Skill(SkillWork),
    /// One attempt at a test case, which lies among the member's parcels.
    Case,
}

/// A message of the work queue. It has no way to approve anything in advance.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub state: TaskState,
    /// The revision at which that state is stored.
    pub revision: u64,
    pub session: Option<SessionUse>,
    /// If policy asks, the task waits for an operator instead of failing.
    pub waits_for_approval: bool,
    pub work: Work,
}

impl Job {
    pub fn is_well_formed(&self) -> bool {
        let is_plain = |c: char| c.is_ascii_hexdigit() || c == '-';
        let session = self.session.as_ref().map_or("0", SessionUse::id);
        names::is_id("t", &self.state.id)
            && self.state.is_small()
            && (1..64).contains(&session.len())
            && session.chars().all(is_plain)
    }
}

/// What a node reports of a task. Each part follows the one before it.
#[derive(Serialize, Deserialize)]
pub struct Part {
    /// Without its steps, which the events hold. The last part's has ended.
    pub task: Task,
    pub events: Vec<Event>,
}

/// What a front end asks of one node, outside the queue.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// Makes the asker's buckets, since whoever may make a stream can copy any other.
    Join,
    Skills,
    Cancel {
        member: String,
        task: String,
    },
    RenewLease {
        session: String,
    },
    EndLease {
        session: String,
    },
    Approval {
        id: String,
    },
    Approvals {
        all: bool,
    },
    Decide {
        id: String,
        answer: Answer,
        by: String,
    },
    Activity,
    Call {
        phone: String,
        call: DeviceCall,
        caller: String,
    },
    Frame {
        phone: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done(Value),
    Failed(Error),
    /// The value is too large for a message, and is in the parcel of this name.
    InParcel(String),
}

#[derive(Serialize, Deserialize)]
pub struct SentFrame {
    /// In base64.
    pub png: String,
    pub reference: Option<String>,
    pub window: Option<String>,
}

pub fn lease_ended(phone: &str) -> Error {
    Error::new(code::DEVICE_DISCONNECTED, format!("this session's lease on {phone} has ended"))
        .hint("Nothing was done. The next call takes a phone anew, so look before you act.")
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    // These types have only text for keys, so this cannot fail.
    serde_json::to_vec(message).unwrap_or_default()
}
