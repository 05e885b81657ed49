//! Keeping up with a task until it ends, once for all in this process who follow it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::Subscriber;
use async_trait::async_trait;
use futures::StreamExt;
use thenar_core::{Error, Event, Outcome, Result, Task, locked};
use thenar_engine::{TaskFeed, TaskMetrics};
use tokio::sync::watch;
use tokio::time::timeout;

use super::link::Link;
use super::record::Record;
use crate::names;

/// News can be lost, and a node that dies sends none.
const LOOK_EVERY: Duration = Duration::from_secs(1);

type View = Result<Record>;

#[derive(Clone)]
pub struct Feed(watch::Receiver<View>);

impl Feed {
    pub fn fixed(view: View) -> Self {
        Self(watch::channel(view).1)
    }

    fn read<T>(&self, read: impl FnOnce(&Record) -> T) -> Result<T> {
        self.0.borrow().as_ref().map(read).map_err(Error::clone)
    }
}

#[async_trait]
impl TaskFeed for Feed {
    fn task(&self) -> Result<Task> {
        self.read(Record::task)
    }

    fn has_ended(&self) -> Result<bool> {
        self.read(Record::has_ended)
    }

    fn events(&self, after: u32) -> Result<Vec<(u32, Event)>> {
        self.read(|record| record.events_after(after))
    }

    async fn changed(&mut self) {
        // The last view is an end or an error, after which nobody waits.
        let _ = self.0.changed().await;
    }
}

pub async fn subscribe(link: &Link, member: &str, task: &str) -> Result<Subscriber> {
    let subscribed = link.broker.client.subscribe(names::news(member, task)).await;
    subscribed.map_err(|cause| link.broker.unreachable(cause))
}

async fn catch_up(link: &Link, record: &mut Record, news: &mut Subscriber) -> Result<()> {
    let has_news = matches!(timeout(LOOK_EVERY, news.next()).await, Ok(Some(_)));
    if has_news && record.read_new_parts().await? {
        return Ok(());
    }
    record.read_state().await?;
    record.settle(link).await
}

/// Whatever keeps a front end from seeing a task says nothing of what the task has done.
pub fn lost_sight(error: Error, id: &str) -> Error {
    let hint = format!("The task may go on. Once the broker is back: thenar task show {id}");
    error.hint(hint).outcome(Outcome::Unknown).detail("task", id)
}

#[derive(Clone, Default)]
pub struct Trackers(Arc<Mutex<HashMap<String, Feed>>>);

impl Trackers {
    pub fn feed(&self, id: &str) -> Option<Feed> {
        locked(&self.0).get(id).cloned()
    }

    /// The wait and the end of a task that this process has started go into its `metrics`.
    pub fn track(
        &self,
        link: Arc<Link>,
        mut record: Record,
        mut news: Subscriber,
        metrics: Option<Arc<TaskMetrics>>,
    ) -> Feed {
        let id = record.state.id.clone();
        let (view, feed) = watch::channel(Ok(record.clone()));
        locked(&self.0).insert(id.clone(), Feed(feed.clone()));
        let trackers = self.clone();
        let started = tokio::time::Instant::now();
        tokio::spawn(async move {
            let mut waited = None;
            while !record.has_ended() {
                if let Err(error) = catch_up(&link, &mut record, &mut news).await {
                    drop(view.send_replace(Err(lost_sight(error, &id))));
                    break;
                }
                if record.has_reports() || record.has_ended() {
                    waited.get_or_insert(started.elapsed());
                }
                if let Some(metrics) = &metrics
                    && record.has_ended()
                {
                    metrics.record_wait(waited.unwrap_or_default());
                    metrics.record_end(&record.task());
                }
                drop(view.send_replace(Ok(record.clone())));
            }
            locked(&trackers.0).remove(&id);
        });
        Feed(feed)
    }
}
