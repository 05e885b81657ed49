//! The outermost tasks that this process runs, and those whose end it has yet to store.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Event, Result, Task, locked};
use thenar_gate::RunningTask;
use thenar_store::{Journal, Subscription, Topic};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::follower::TaskFeed;

/// A process that dies writes nothing, so whoever follows its task has to look now and then.
const LOOK_AT_OTHER_PROCESS: Duration = Duration::from_millis(250);

pub(crate) struct LiveTask {
    pub task: Arc<RunningTask>,
    /// Cancelled once the task has its place in the phone's queue.
    pub queued: CancellationToken,
    /// Set when the task has ended and its phone is free, whether or not that could be stored.
    pub ended: watch::Sender<Option<Task>>,
}

impl LiveTask {
    pub fn has_ended(&self) -> bool {
        self.ended.borrow().is_some()
    }
}

/// In the order they were started.
#[derive(Default)]
pub(crate) struct LiveTasks(Mutex<Vec<Arc<LiveTask>>>);

impl LiveTasks {
    pub fn add(&self, task: Arc<RunningTask>) -> Arc<LiveTask> {
        let live = Arc::new(LiveTask {
            task,
            queued: CancellationToken::new(),
            ended: watch::Sender::new(None),
        });
        locked(&self.0).push(live.clone());
        live
    }

    pub fn remove(&self, id: &str) {
        locked(&self.0).retain(|live| live.task.id != id);
    }

    pub fn get(&self, id: &str) -> Option<Arc<LiveTask>> {
        locked(&self.0).iter().find(|live| live.task.id == id).cloned()
    }

    /// Those that have not ended.
    pub fn open(&self) -> Vec<Arc<LiveTask>> {
        locked(&self.0).iter().filter(|live| !live.has_ended()).cloned().collect()
    }

    pub fn open_on(&self, device: &str) -> Vec<Arc<LiveTask>> {
        self.open().into_iter().filter(|live| live.task.device.name == device).collect()
    }

    /// The ids of those that have ended, though the journal does not say so yet.
    pub fn unsaved(&self) -> Vec<String> {
        locked(&self.0)
            .iter()
            .filter(|live| live.has_ended())
            .map(|live| live.task.id.clone())
            .collect()
    }

    pub fn feed(&self, journal: &Journal, id: &str) -> JournalFeed {
        JournalFeed {
            journal: journal.clone(),
            id: id.into(),
            changes: journal.subscribe(Topic::Task(id.into())),
            ended: self.get(id).map(|live| live.ended.subscribe()),
        }
    }
}

pub(crate) struct JournalFeed {
    journal: Journal,
    id: String,
    changes: Subscription,
    /// `None` unless this process runs the task.
    ended: Option<watch::Receiver<Option<Task>>>,
}

#[async_trait]
impl TaskFeed for JournalFeed {
    fn task(&self) -> Result<Task> {
        match self.ended.as_ref().and_then(|ended| ended.borrow().clone()) {
            Some(task) => Ok(task),
            None => self.journal.task(&self.id),
        }
    }

    fn has_ended(&self) -> Result<bool> {
        match &self.ended {
            Some(ended) => Ok(ended.borrow().is_some()),
            None => Ok(self.task()?.status.is_final()),
        }
    }

    fn events(&self, after: u32) -> Result<Vec<(u32, Event)>> {
        self.journal.events(&self.id, after)
    }

    async fn changed(&mut self) {
        let Some(ended) = &mut self.ended else {
            let _ = tokio::time::timeout(LOOK_AT_OTHER_PROCESS, self.changes.changed()).await;
            return;
        };
        let is_abandoned = tokio::select! {
            () = self.changes.changed() => false,
            changed = ended.changed() => changed.is_err(),
        };
        if is_abandoned {
            self.ended = None;
        }
    }
}
