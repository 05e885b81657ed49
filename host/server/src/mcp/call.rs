//! One tool call: following its task, reporting progress, and asking the person when policy does.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, InputRequiredResult, ProgressNotificationParam,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use serde_json::Value;
use thenar_core::text::one_line;
use thenar_core::{Approval, Error, Event, Result, Status, Step, StepStatus, locked};
use thenar_engine::{Answer, Follower};
use tokio::time::{Instant, timeout_at};

use super::options::McpOptions;
use super::question::{self, Returned};
use super::result::{self, StartedBy};
use crate::client::Client;
use crate::shared::Shared;

pub(super) fn read<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value)
        .map_err(|cause| Error::invalid(format!("the arguments are wrong: {cause}")))
}

pub(super) fn arguments<T: DeserializeOwned>(request: &CallToolRequestParams) -> Result<T> {
    read(request.arguments.clone().unwrap_or_default().into())
}

fn wording(approval: &Approval) -> String {
    let mut text = approval.request.summary.clone();
    for line in &approval.request.screen_text {
        text += &format!("\n> {}", one_line(line));
    }
    text
}

async fn decide(shared: &Shared, approval: &str, answer: Answer, caller: &str) {
    // If it has expired or been answered elsewhere, the task says so.
    let _ = shared.site.tasks().decide(approval, answer, &format!("{caller} (elicitation)")).await;
}

/// What a call does when its task needs approval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnApproval {
    AskOrReturn,
    KeepWaiting,
}

pub(super) struct Call<'a> {
    pub shared: &'a Arc<Shared>,
    pub client: Client,
    pub context: RequestContext<RoleServer>,
    pub options: McpOptions,
    pub started: Instant,
}

impl Call<'_> {
    /// When the call stops waiting, whatever for.
    pub fn deadline(&self) -> Instant {
        self.started + Duration::from_secs(self.shared.machine.config.mcp.wait_seconds.into())
    }
    /// Whether the client must be given a question and call again, instead of being asked in the
    /// middle of its call.
    pub fn is_stateless(&self) -> bool {
        self.context
            .protocol_version()
            .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
    }

    /// What the client is back with, if it was given a question. An answer that it may not give is
    /// dropped.
    pub fn returned(&self, request: &CallToolRequestParams) -> Result<Option<Returned>> {
        let mut returned = Returned::read(request, &self.context)?;
        if !self.can_elicit()
            && let Some(returned) = &mut returned
        {
            returned.answer = None;
        }
        Ok(returned)
    }

    pub fn can_elicit(&self) -> bool {
        let elicitation =
            self.context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        self.client.approves
            && self.shared.site.kind().may_approve()
            && elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    pub async fn decide(&self, approval: &str, answer: Answer) {
        decide(self.shared, approval, answer, &self.client.caller).await;
    }

    /// Asks an older client, in the middle of its call. Gives whether the approval is settled. The
    /// person's answer counts even if the call has stopped waiting for it.
    async fn elicit(&self, approval: &Approval) -> Result<bool> {
        let id = approval.id.clone();
        if locked(&self.shared.open_questions).contains(&id) {
            self.shared.site.tasks().answered(&id).await;
            return Ok(true);
        }
        let reply = question::ask_now(&wording(approval), &self.context).await?;
        locked(&self.shared.open_questions).insert(id.clone());
        let shared = self.shared.clone();
        let caller = self.client.caller.clone();
        let settling = tokio::spawn(async move {
            let is_settled = tokio::select! {
                answer = reply => {
                    if let Some(answer) = answer {
                        decide(&shared, &id, answer, &caller).await;
                    }
                    answer.is_some()
                }
                () = shared.site.tasks().answered(&id) => true,
            };
            locked(&shared.open_questions).remove(&id);
            is_settled
        });
        Ok(settling.await.unwrap_or_default())
    }

    async fn report_progress(&self, step: &Step) {
        if let Some(token) = self.context.meta.get_progress_token() {
            let message = one_line(&format!("{} {}", step.action, step.target));
            let note =
                ProgressNotificationParam::new(token, step.number.into()).with_message(message);
            let _ = self.context.peer.notify_progress(note).await;
        }
    }

    /// Follows a task until it ends, needs a person that this call cannot reach, or `until` has
    /// come. Gives a question if the client must ask it and call again.
    pub async fn follow(
        &self,
        follower: &mut Follower,
        until: Instant,
        on_approval: OnApproval,
    ) -> Result<Option<InputRequiredResult>> {
        while let Ok(next) = timeout_at(until, follower.next()).await {
            let Ok(next) = next else {
                // If the journal cannot be read, the task's own error says why.
                let _ = timeout_at(until, follower.end()).await;
                break;
            };
            let Some((_, event)) = next else { break };
            match event {
                Event::Step { step } if step.status == StepStatus::Pending => {
                    self.report_progress(&step).await
                }
                Event::Status { status: Status::Waiting }
                    if on_approval == OnApproval::AskOrReturn =>
                {
                    let Some(approval) = follower.task()?.approval else { continue };
                    if !self.can_elicit() {
                        break;
                    }
                    if self.is_stateless() {
                        return question::ask_and_return(&wording(&approval), &approval.id)
                            .map(Some);
                    }
                    let is_settled = timeout_at(until, self.elicit(&approval)).await;
                    if !is_settled.unwrap_or(Ok(false))? {
                        break;
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The task as it is now, for the model.
    pub async fn deliver(
        &self,
        follower: &Follower,
        started_by: StartedBy,
    ) -> Result<CallToolResult> {
        let task = follower.task()?;
        if task.status.is_final() {
            self.shared.parked.delivered(&task.id);
        }
        let mut picture = None;
        if let Some(artifact) = result::last_picture(&task)
            && self.client.check_may_download(self.shared, &task.id).await.is_ok()
            && self.shared.site.fetch(artifact).await.is_ok()
            && let Ok(bytes) = self.shared.machine.store.artifacts.content(artifact)
        {
            picture = Some(result::image(&bytes, &artifact.media_type));
        }
        Ok(result::of_task(task, started_by, picture, self.options.result_form(&self.context)))
    }

    /// A private phone starts when it is first used.
    pub async fn boot(&self) -> Result<()> {
        match &self.shared.private {
            Some(private) => private.boot().await,
            None => Ok(()),
        }
    }
}
