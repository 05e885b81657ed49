//! One tool call: following its task, reporting progress, and asking the person when policy does.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult,
    ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use thenar_core::text::one_line;
use thenar_core::{Approval, Error, Event, Result, Status, Step, StepStatus};
use thenar_engine::{Answer, Follower};
use tokio::time::{Instant, timeout_at};

use super::result::{self, StartedBy};
use crate::client::Client;
use crate::shared::Shared;

const ANSWER: &str = "approve";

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

pub(super) fn is_yes(answer: &ElicitResult) -> bool {
    answer.action == ElicitationAction::Accept
        && answer.content.as_ref().is_some_and(|content| content[ANSWER] == true)
}

pub(super) fn question(message: &str) -> Result<ElicitRequestParams> {
    let schema = json!({
        "type": "object",
        "properties": {ANSWER: {"type": "boolean", "title": "Allow this once"}},
        "required": [ANSWER],
    });
    Ok(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: message.into(),
        requested_schema: read::<ElicitationSchema>(schema)?,
    })
}

/// What a call does when its task needs approval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnApproval {
    AskOrReturn,
    KeepWaiting,
}

pub(super) struct Call<'a> {
    pub shared: &'a Shared,
    pub client: Client,
    pub context: RequestContext<RoleServer>,
}

impl Call<'_> {
    /// Whether the client must be given a question and call again, instead of being asked in the
    /// middle of its call.
    pub fn is_stateless(&self) -> bool {
        self.context
            .protocol_version()
            .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
    }

    pub fn ask_back(&self, message: &str, state: String) -> Result<InputRequiredResult> {
        let request = InputRequest::Elicitation(ElicitRequest::new(question(message)?));
        Ok(InputRequiredResult::new(Some([(ANSWER.into(), request)].into()), Some(state)))
    }

    /// The person's answer, if the client is back with one and may give it.
    pub fn answer_in(&self, request: &CallToolRequestParams) -> Result<Option<ElicitResult>> {
        match request.input_responses.as_ref().and_then(|answers| answers.get(ANSWER)) {
            Some(answer) if self.can_elicit() => read(answer.clone()).map(Some),
            _ => Ok(None),
        }
    }

    pub fn can_elicit(&self) -> bool {
        let elicitation =
            self.context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        self.client.approves
            && elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    /// Gives whether the person decided. A dismissed question leaves the approval open.
    pub fn take_answer(&self, approval: &str, reply: &ElicitResult) -> bool {
        if reply.action == ElicitationAction::Cancel {
            return false;
        }
        let answer = if is_yes(reply) { Answer::Approve } else { Answer::Deny };
        let by = format!("{} (elicitation)", self.client.caller);
        // If it has expired or been answered elsewhere, the task says so.
        let _ = self.shared.machine.tasks.decide(approval, answer, &by);
        true
    }

    /// Asks an older client, in the middle of its call. Gives whether the approval is settled.
    async fn elicit(&self, approval: &Approval) -> Result<bool> {
        let asking = self.context.peer.create_elicitation(question(&wording(approval))?);
        tokio::select! {
            reply = asking => Ok(reply.is_ok_and(|reply| self.take_answer(&approval.id, &reply))),
            () = self.shared.machine.tasks.answered(&approval.id) => Ok(true),
        }
    }

    async fn report_progress(&self, step: &Step) {
        if let Some(token) = self.context.meta.get_progress_token() {
            let message = one_line(&format!("{} {}", step.action, step.target));
            let note =
                ProgressNotificationParam::new(token, step.number.into()).with_message(message);
            let _ = self.context.peer.notify_progress(note).await;
        }
    }

    /// Follows a task until it ends, needs a person that this call cannot reach, or `patience` runs
    /// out. Gives a question if the client must ask it and call again.
    pub async fn follow(
        &self,
        follower: &mut Follower,
        patience: Duration,
        on_approval: OnApproval,
    ) -> Result<Option<InputRequiredResult>> {
        let mut until = Instant::now() + patience;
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
                    if self.can_elicit() && self.is_stateless() {
                        return self.ask_back(&wording(&approval), approval.id).map(Some);
                    }
                    if !self.can_elicit() || !self.elicit(&approval).await? {
                        break;
                    }
                    until = Instant::now() + patience;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The task as it is now, for the model.
    pub fn deliver(&self, follower: &Follower, started_by: StartedBy) -> Result<CallToolResult> {
        let task = follower.task()?;
        if task.status.is_final() {
            self.shared.parked.delivered(&task.id);
        }
        let mut picture = None;
        if let Some(artifact) = result::last_picture(&task)
            && self.client.check_may_download(self.shared, &task.id).is_ok()
            && let Ok(bytes) = self.shared.machine.store.artifacts.content(artifact)
        {
            picture = Some(result::image(&bytes, &artifact.media_type));
        }
        let mut result = result::of_task(task, started_by);
        result.content.extend(picture);
        Ok(result)
    }

    /// A private phone starts when it is first used.
    pub async fn boot(&self) -> Result<()> {
        match &self.shared.private {
            Some(private) => private.boot().await,
            None => Ok(()),
        }
    }
}
