//! Keeping a session on the phone that began its first task. The lease itself is that node's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use thenar_core::{Result, locked};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::link::Link;
use super::record::Record;
use super::tracker::Trackers;
use crate::messages::Ask;
use crate::names;

/// An agent that has been idle for this long no longer keeps others from its phone.
const RENEWED_FOR: Duration = Duration::from_secs(600);
const LOOK_FOR_PLACEMENT: Duration = Duration::from_millis(50);

#[derive(Clone, Serialize, Deserialize)]
pub struct Placement {
    pub node: String,
    pub phone: String,
}

/// What the broker holds of a session. Each task writes it anew, so it lasts while it is in use.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    FirstTask(String),
    Placed(Placement),
}

enum Found {
    Nothing,
    FirstTask(Box<Record>),
    Placed(Placement),
}

async fn find(link: &Link, session: &str) -> Result<Found> {
    let Some(tasks) = link.own_tasks_if_any().await? else { return Ok(Found::Nothing) };
    Ok(match tasks.bucket.read(&names::session_key(session)).await? {
        Some(Entry::Placed(placement)) => Found::Placed(placement),
        Some(Entry::FirstTask(id)) if names::is_id("t", &id) => {
            let first = Record::open(link, &tasks, &id).await?;
            first.map_or(Found::Nothing, |first| Found::FirstTask(first.into()))
        }
        Some(Entry::FirstTask(_)) | None => Found::Nothing,
    })
}

pub async fn store(link: &Link, session: &str, entry: &Entry) -> Result<()> {
    link.own_tasks().await?.bucket.put(&names::session_key(session), entry).await
}

fn placement_of(record: &Record) -> Option<Placement> {
    record.placement().map(|(node, phone)| Placement { node: node.into(), phone: phone.into() })
}

/// The session's phone. If its first task is still queued, this waits to see where that goes.
pub async fn placement(link: &Link, session: &str) -> Result<Option<Placement>> {
    let mut first = match find(link, session).await? {
        Found::Nothing => return Ok(None),
        Found::Placed(placement) => return Ok(Some(placement)),
        Found::FirstTask(first) => first,
    };
    while first.placement().is_none() && !first.has_ended() {
        sleep(LOOK_FOR_PLACEMENT).await;
        first.read_state().await?;
        first.settle(link).await?;
    }
    Ok(placement_of(&first))
}

async fn tell_node(link: &Link, session: &str, ask: Ask) -> Result<()> {
    let placement = match find(link, session).await? {
        Found::Nothing => None,
        Found::Placed(placement) => Some(placement),
        Found::FirstTask(first) => placement_of(&first),
    };
    match placement {
        Some(Placement { node, .. }) => link.ask(&node, &ask).await,
        None => Ok(()),
    }
}

/// The next task with this session takes a phone anew.
pub async fn forget(link: &Link, session: &str) -> Result<()> {
    link.own_tasks().await?.bucket.delete(&names::session_key(session)).await
}

/// The sessions that this process uses.
#[derive(Default)]
pub struct Sessions {
    /// Those that it renews and ends, each with its last task and when that was started.
    own: Mutex<HashMap<String, (String, Instant)>>,
    /// Two first tasks at once would get two phones.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Sessions {
    pub async fn turn(&self, session: &str) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = locked(&self.turns);
            turns.retain(|_, turn| Arc::strong_count(turn) > 1);
            turns.entry(session.into()).or_default().clone()
        };
        turn.lock_owned().await
    }

    pub fn note_own(&self, session: &str, task: &str) {
        locked(&self.own).insert(session.into(), (task.into(), Instant::now()));
    }

    /// Each with its last task.
    pub fn own(&self) -> Vec<(String, String)> {
        let own = locked(&self.own);
        own.iter().map(|(session, (task, _))| (session.clone(), task.clone())).collect()
    }

    /// A renewal that fails is made up for by the next.
    pub async fn renew(&self, link: &Link, trackers: &Trackers) {
        let is_running = |task: &str| trackers.feed(task).is_some();
        locked(&self.own).retain(|_, (task, used)| {
            if is_running(task) {
                *used = Instant::now();
            }
            used.elapsed() < RENEWED_FOR
        });
        let active = locked(&self.own).clone();
        let renew = |session: &'_ String| Ask::RenewLease { session: session.clone() };
        join_all(active.keys().map(|session| tell_node(link, session, renew(session)))).await;
    }

    /// If the node cannot be told, the lease expires.
    pub async fn end(&self, link: &Link, session: &str) {
        if locked(&self.own).remove(session).is_some() {
            let _ = tell_node(link, session, Ask::EndLease { session: session.into() }).await;
            let _ = forget(link, session).await;
        }
    }
}
