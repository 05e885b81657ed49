//! The lab's subjects, streams and keys. The broker's permissions go by these names, so a subject
//! that holds a member's name proves who wrote to it.

use thenar_core::text::word;

use crate::member::Role;

/// It rises when a name or a message changes in a way that an earlier release could misread.
pub const PROTOCOL: u32 = 1;
/// The work queue of tasks that no node has begun.
pub const WORK: &str = "thenar_work";
/// Each node's advert, which is also its lease.
pub const NODES: &str = "thenar_nodes";
/// The artifacts that their tasks' callers may not read.
pub const OPERATORS_FILES: &str = "thenar_operators_files";
pub const TASKS_PREFIX: &str = "thenar_tasks_";

/// The member writes its tasks' states and its sessions here, and only nodes write the parts.
pub fn tasks(member: &str) -> String {
    format!("{TASKS_PREFIX}{member}")
}

/// Nodes write the member's artifacts here.
pub fn artifacts(member: &str) -> String {
    format!("thenar_artifacts_{member}")
}

/// For whatever is too large for a message between the member and a node.
pub fn parcels(member: &str) -> String {
    format!("thenar_parcels_{member}")
}

pub fn state_key(task: &str) -> String {
    format!("state.{task}")
}

pub fn part_key(task: &str, number: u32) -> String {
    format!("part.{task}.{number}")
}

pub fn session_key(session: &str) -> String {
    format!("session.{session}")
}

pub fn case_parcel(task: &str) -> String {
    format!("{task}.case")
}

pub fn report_parcel(task: &str) -> String {
    format!("{task}.report")
}

pub fn work(member: &str, queue: &str) -> String {
    format!("thenar.work.{member}.{queue}")
}

/// The subject is the one thing in a message that its sender cannot lie about.
pub fn member_of_work(subject: &str) -> &str {
    subject.split('.').nth(2).unwrap_or_default()
}

/// An empty message here says that the task's record has changed.
pub fn news(member: &str, task: &str) -> String {
    format!("thenar.news.{member}.{task}")
}

pub fn ask(node: &str, role: Role, member: &str) -> String {
    format!("thenar.ask.{node}.{}.{member}", word(role))
}

pub fn inbox(member: &str) -> String {
    format!("_INBOX_{member}")
}

/// A node of another protocol has other queues, and so never takes a task that it cannot read.
fn queue(kind: &str, of: &str) -> String {
    format!("{kind}-{PROTOCOL}-{}", &thenar_core::sha256(of)[..16])
}

/// Every phone takes from it.
pub fn any_queue() -> String {
    queue("any", "")
}

/// The phones that are alike in all that `likeness` says take from it.
pub fn pool_queue(likeness: &str) -> String {
    queue("pool", likeness)
}

pub fn phone_queue(phone: &str) -> String {
    queue("phone", phone)
}

/// Whether this is an id such as `t_9f2c41d07ab3e650`, and so safe in a key or a file's name.
pub fn is_id(prefix: &str, id: &str) -> bool {
    let digits = id.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('_'));
    digits.is_some_and(|digits| digits.len() == 16 && digits.bytes().all(|c| c.is_ascii_hexdigit()))
}
