//! All that the CLI, MCP, REST and the planner's suites need in order to run tasks.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use thenar_core::{Approval, Result, Task};

use crate::follower::Follower;
use crate::request::Request;

/// For the action in flight to end.
const CANCEL_TAKES: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Approve,
    Deny,
}

#[async_trait]
pub trait TaskService: Send + Sync {
    /// Starts a task, and gives its id. An error means that there is no task.
    async fn start(&self, request: Request) -> Result<String>;

    async fn task(&self, id: &str) -> Result<Task>;

    /// Follows a task from the event after the one numbered `after`.
    async fn follow(&self, id: &str, after: u32) -> Follower;

    /// Has the task stop before its next action. One that has ended is left as it is.
    async fn cancel(&self, id: &str) -> Result<()>;

    /// Answers an approval, named by its own id or its task's. Only the operator may call this.
    async fn decide(&self, id: &str, answer: Answer, by: &str) -> Result<Approval>;

    /// Ends once the approval no longer waits for an answer.
    async fn answered(&self, approval: &str);

    /// Takes no more tasks, lets running ones go on for `grace`, stops the rest at a safe boundary,
    /// and frees the phones.
    async fn shut_down(&self, grace: Duration);

    /// Starts a task and waits for its end.
    async fn run(&self, request: Request) -> Result<Task> {
        let id = self.start(request).await?;
        self.follow(&id, 0).await.end().await
    }

    /// Cancels a task, and gives it once it has stopped, or as it is after a while.
    async fn cancel_and_wait(&self, id: &str) -> Result<Task> {
        self.cancel(id).await?;
        let mut follower = self.follow(id, 0).await;
        tokio::time::timeout(CANCEL_TAKES, follower.end()).await.unwrap_or_else(|_| follower.task())
    }
}
