//! Watching and stopping tasks, whichever process runs them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Approval, ApprovalStatus, Error, Event, Result, Status, Task, code};
use tokio::sync::watch;

use crate::{Engine, locked};

/// How often the journal is read for what other processes have done.
pub(crate) const POLL: Duration = Duration::from_millis(100);

/// Reads one outermost task's events, in order.
pub struct Follower {
    engine: Arc<Engine>,
    id: String,
    after: u32,
    unread: VecDeque<(u32, Event)>,
    /// For a task of this process: changes with each event, and at last holds the task.
    news: Option<watch::Receiver<Option<Task>>>,
}

impl Follower {
    /// The task as it is now. One whose end could not be stored is still told truly.
    pub fn task(&self) -> Result<Task> {
        self.news.as_ref().and_then(|news| news.borrow().clone()).map_or_else(|| self.engine.store.task(&self.id), Ok)
    }

    fn has_ended(&mut self) -> Result<bool> {
        match &mut self.news {
            Some(news) => Ok(news.borrow_and_update().is_some()),
            None => Ok(self.task()?.status.is_final()),
        }
    }

    async fn wait(&mut self) {
        match &mut self.news {
            Some(news) => {
                if let Ok(Err(_)) = tokio::time::timeout(POLL, news.changed()).await {
                    self.news = None;
                }
            }
            None => tokio::time::sleep(POLL).await,
        }
    }

    /// The next event with its number, or `None` after the last. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<(u32, Event)>> {
        while self.unread.is_empty() {
            let ended = self.has_ended()?;
            self.unread = self.engine.store.events(&self.id, self.after)?.into();
            match self.unread.back() {
                Some((last, _)) => self.after = *last,
                None if ended => break,
                None => self.wait().await,
            }
        }
        Ok(self.unread.pop_front())
    }

    pub async fn end(&mut self) -> Result<Task> {
        while !self.has_ended()? {
            self.wait().await;
        }
        self.task()
    }

    /// The task once it has ended or waits for a person.
    pub async fn rest(&mut self) -> Result<Task> {
        while let Some((_, event)) = self.next().await? {
            if matches!(event, Event::Status { status: Status::Waiting })
                && let task @ (Task { approval: Some(_), .. } | Task { paused: true, .. }) = self.task()?
            {
                return Ok(task);
            }
        }
        self.task()
    }
}

impl Engine {
    /// Follows a task from the event after the one numbered `after`.
    pub fn follow(self: &Arc<Self>, id: &str, after: u32) -> Follower {
        let news = locked(&self.live).get(id).map(|run| run.news.subscribe());
        Follower { engine: self.clone(), id: id.into(), after, unread: VecDeque::new(), news }
    }

    /// Has the task stop before its next action. One that has ended is left as it is.
    pub fn cancel(&self, id: &str) -> Result<()> {
        let root = self.store.request_cancel(id)?;
        locked(&self.live)
            .get(&root)
            .iter()
            .for_each(|run| run.stop(Error::new(code::CANCELLED, "the task was cancelled")));
        Ok(())
    }

    /// Cancels a task, and gives it once it has stopped, or as it is after a while.
    pub async fn cancel_and_wait(self: &Arc<Self>, id: &str) -> Result<Task> {
        self.cancel(id)?;
        let mut follower = self.follow(id, 0);
        tokio::time::timeout(Duration::from_secs(20), follower.end()).await.unwrap_or_else(|_| follower.task())
    }

    /// Answers an approval, named by its own id or its task's. Only the operator may call this.
    pub fn decide(&self, id: &str, approve: bool, by: &str) -> Result<Approval> {
        self.store.recover()?;
        let id = self.store.task(id).ok().and_then(|task| task.approval).map_or(id.into(), |approval| approval.id);
        let answer = if approve { ApprovalStatus::Approved } else { ApprovalStatus::Denied };
        self.store.move_approval(&id, ApprovalStatus::Pending, answer, by)
    }

    /// Takes no more tasks, lets running ones go on for `grace`, stops the rest at a safe boundary, and frees
    /// the phones.
    pub async fn shut_down(&self, grace: Duration) {
        let stop = |wanted: fn(Status) -> bool| {
            let live = locked(&self.live);
            self.tasks.close();
            live.values()
                .filter(|run| wanted(run.status()))
                .for_each(|run| run.stop(Error::new(code::CANCELLED, "thenar shut down before the task ended")));
        };
        stop(|status| status != Status::Running);
        if tokio::time::timeout(grace, self.tasks.wait()).await.is_err() {
            stop(|_| true);
            self.tasks.wait().await;
        }
        let slots: Vec<_> = locked(&self.devices.slots).values().cloned().collect();
        futures::future::join_all(slots.iter().map(|slot| slot.release_driver())).await;
    }
}
