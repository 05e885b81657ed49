//! Wakes whoever in this process waits for the database to change.

use std::collections::HashMap;
use std::sync::Mutex;

use thenar_core::locked;
use tokio::sync::watch;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// What people do to tasks: approvals, cancellations and takeovers, and the waits for those.
    Control,
    /// The events of the outermost task with this id.
    Task(String),
}

/// Subscribe before reading, so that no change falls between the read and the wait.
pub struct Subscription(watch::Receiver<()>);

impl Subscription {
    /// Ends once the topic may have changed since this last ended. It is safe to cancel.
    pub async fn changed(&mut self) {
        if self.0.changed().await.is_err() {
            // The database has been closed, so nothing will change.
            std::future::pending::<()>().await;
        }
    }
}

#[derive(Default)]
pub(crate) struct Changes(Mutex<HashMap<Topic, watch::Sender<()>>>);

impl Changes {
    pub fn subscribe(&self, topic: Topic) -> Subscription {
        let mut topics = locked(&self.0);
        Subscription(topics.entry(topic).or_insert_with(|| watch::Sender::new(())).subscribe())
    }

    pub fn notify(&self, topic: &Topic) {
        if let Some(sender) = locked(&self.0).get(topic) {
            sender.send_replace(());
        }
    }

    /// For a write by another process, whose topic is not known.
    pub fn notify_all(&self) {
        for sender in locked(&self.0).values() {
            sender.send_replace(());
        }
    }

    /// Also forgets the topics that nobody waits for any more.
    pub fn has_subscribers(&self) -> bool {
        let mut topics = locked(&self.0);
        topics.retain(|_, sender| sender.receiver_count() > 0);
        !topics.is_empty()
    }
}
