//! Watching a task, wherever it runs.

use std::collections::VecDeque;

use async_trait::async_trait;
use thenar_core::{Event, Result, Status, Task};

/// Where news of one task comes from.
#[async_trait]
pub trait TaskFeed: Send + Sync {
    fn task(&self) -> Result<Task>;

    fn has_ended(&self) -> Result<bool>;

    /// The events after the one with this number, each with its own.
    fn events(&self, after: u32) -> Result<Vec<(u32, Event)>>;

    /// Ends once there may be news. It is safe to cancel.
    async fn changed(&mut self);
}

/// Reads one outermost task's events, in order.
pub struct Follower {
    feed: Box<dyn TaskFeed>,
    after: u32,
    unread: VecDeque<(u32, Event)>,
}

impl Follower {
    /// It starts with the event after the one numbered `after`.
    pub fn new(feed: Box<dyn TaskFeed>, after: u32) -> Self {
        Self { feed, after, unread: VecDeque::new() }
    }

    /// The task as it is now.
    pub fn task(&self) -> Result<Task> {
        self.feed.task()
    }

    /// The next event with its number, or `None` after the last. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<(u32, Event)>> {
        while self.unread.is_empty() {
            let has_ended = self.feed.has_ended()?;
            self.unread = self.feed.events(self.after)?.into();
            match self.unread.back() {
                Some((last, _)) => self.after = *last,
                None if has_ended => break,
                None => self.feed.changed().await,
            }
        }
        Ok(self.unread.pop_front())
    }

    pub async fn end(&mut self) -> Result<Task> {
        while !self.feed.has_ended()? {
            self.feed.changed().await;
        }
        self.task()
    }

    /// The task once it has ended or waits for a person.
    pub async fn end_or_wait(&mut self) -> Result<Task> {
        loop {
            match self.next().await {
                Ok(Some((_, Event::Status { status: Status::Waiting }))) => {
                    let task = self.task()?;
                    if task.approval.is_some() || task.paused {
                        return Ok(task);
                    }
                }
                Ok(Some(_)) => {}
                // If the journal cannot be read, the task's own error says why.
                Ok(None) | Err(_) => return self.end().await,
            }
        }
    }
}
