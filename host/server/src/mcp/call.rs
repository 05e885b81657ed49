//! One tool call: start or find its task, report progress, and ask the person when policy does.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use thenar_core::text::one_line;
use thenar_core::{Approval, ApprovalStatus, Error, Event, Result, Status, StepStatus, code};
use thenar_engine::Follower;
use thenar_store::Filter;
use tokio::time::Instant;

use super::{result, tools};
use crate::Shared;
use crate::client::Client;

const ANSWER: &str = "approve";

pub(super) struct Call<'a> {
    pub shared: &'a Shared,
    pub client: Client,
    pub context: RequestContext<RoleServer>,
}

/// The arguments of the host tools.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    id: Option<String>,
    device: Option<String>,
    wait_seconds: Option<u32>,
    limit: Option<u32>,
    after: Option<String>,
}

pub(super) fn read<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|cause| Error::invalid(format!("the arguments are wrong: {cause}")))
}

fn wording(approval: &Approval) -> String {
    let screen: String = approval.request.screen_text.iter().map(|line| format!("\n> {}", one_line(line))).collect();
    format!("{}{screen}", approval.request.summary)
}

pub(super) fn is_yes(answer: &ElicitResult) -> bool {
    answer.action == ElicitationAction::Accept && answer.content.as_ref().is_some_and(|content| content[ANSWER] == true)
}

pub(super) fn question(message: &str) -> Result<ElicitRequestParams> {
    let schema = json!({"type": "object", "properties": {ANSWER: {"type": "boolean", "title": "Allow this once"}}, "required": [ANSWER]});
    Ok(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: message.into(),
        requested_schema: read::<ElicitationSchema>(schema)?,
    })
}

impl Call<'_> {
    /// Whether the client must be given a question and call again, instead of being asked in the middle of its call.
    pub(super) fn is_stateless(&self) -> bool {
        self.context
            .protocol_version()
            .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
    }

    pub(super) fn ask_back(&self, message: &str, state: String) -> Result<InputRequiredResult> {
        let request = InputRequest::Elicitation(ElicitRequest::new(question(message)?));
        Ok(InputRequiredResult::new(Some([(ANSWER.into(), request)].into()), Some(state)))
    }

    /// The person's answer, if the client is back with one and may give it.
    pub(super) fn answer_in(&self, request: &CallToolRequestParams) -> Result<Option<ElicitResult>> {
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(ANSWER));
        answer.filter(|_| self.can_elicit()).cloned().map(read).transpose()
    }

    pub(super) fn can_elicit(&self) -> bool {
        let elicitation = self.context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        self.client.approves && elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    /// Gives whether the person decided. A dismissed question leaves the approval open.
    fn take_answer(&self, approval: &str, answer: &ElicitResult) -> bool {
        let yes = is_yes(answer);
        let decided = answer.action != ElicitationAction::Cancel;
        // If it has expired or been answered elsewhere, the task says so.
        decided.then(|| self.shared.engine.decide(approval, yes, &format!("{} (elicitation)", self.client.caller)));
        decided
    }

    /// Asks an older client, in the middle of its call. Gives whether the approval is settled.
    async fn elicit(&self, approval: &Approval) -> Result<bool> {
        let settled_elsewhere = async {
            while self
                .shared
                .engine
                .store
                .approval(&approval.id)
                .is_ok_and(|approval| approval.status == ApprovalStatus::Pending)
            {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        tokio::select! {
            answer = self.context.peer.create_elicitation(question(&wording(approval))?) => Ok(answer.is_ok_and(|answer| self.take_answer(&approval.id, &answer))),
            () = settled_elsewhere => Ok(true),
        }
    }

    /// Follows a task until it ends, needs a person that this call cannot reach, or `patience` runs out. Gives
    /// a question if the client must ask it and call again.
    async fn follow(
        &self,
        follower: &mut Follower,
        patience: Duration,
        stop_at_approval: bool,
    ) -> Result<Option<InputRequiredResult>> {
        let (mut until, progress) = (Instant::now() + patience, self.context.meta.get_progress_token());
        while let Ok(next) = tokio::time::timeout_at(until, follower.next()).await {
            match (next?, &progress) {
                (None, _) => break,
                (Some((_, Event::Step { step })), Some(token)) if step.status == StepStatus::Pending => {
                    let note = ProgressNotificationParam::new(token.clone(), step.number.into())
                        .with_message(one_line(&format!("{} {}", step.action, step.target)));
                    let _ = self.context.peer.notify_progress(note).await;
                }
                (Some((_, Event::Status { status: Status::Waiting })), _) if stop_at_approval => {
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

    fn deliver(&self, follower: &Follower, earlier: bool) -> Result<CallToolResponse> {
        let task = follower.task()?;
        if task.status.is_final() {
            self.shared.parked.delivered(&task.id);
        }
        Ok(result::of_task(&self.shared.engine.store, task, earlier).into())
    }

    /// A private phone starts when it is first used.
    async fn boot(&self) -> Result<()> {
        match &self.shared.private {
            Some(private) => private.boot().await,
            None => Ok(()),
        }
    }

    async fn run_skill(&self, request: CallToolRequestParams) -> Result<CallToolResponse> {
        let (engine, parked) = (&self.shared.engine, &self.shared.parked);
        let offered = engine.offered()?;
        let unknown = || {
            Error::unknown(
                code::SKILL_NOT_FOUND,
                "tool",
                &request.name,
                offered.iter().map(|entry| entry.skill.tool_name()),
            )
        };
        let entry = offered.iter().find(|entry| entry.skill.tool_name() == request.name).ok_or_else(unknown)?;
        let mut input: Map<String, Value> = request.arguments.clone().unwrap_or_default();
        let device = read(input.shift_remove("device").unwrap_or_default())?;
        let new = self.client.request(self.shared, entry.clone(), input.into(), device)?;
        self.boot().await?;
        let (fingerprint, mut may_ask) = (new.fingerprint(), true);
        let earlier = request.request_state.is_none().then(|| parked.task_of(&fingerprint)).flatten();
        let id = match (&request.request_state, &earlier) {
            // The client is back with the person's answer.
            (Some(approval), _) => {
                let id = self.client.task(self.shared, &engine.store.approval(approval)?.task)?.id;
                may_ask = self.answer_in(&request)?.is_none_or(|answer| self.take_answer(approval, &answer));
                id
            }
            (None, Some(id)) => id.clone(),
            (None, None) => {
                if entry.skill.acts() {
                    parked.moved_on(&self.client.caller, |task| {
                        engine.store.task(task).is_ok_and(|task| task.status.is_final())
                    });
                }
                engine.start(new).await?
            }
        };
        let mut follower = engine.follow(&id, 0);
        let patience = Duration::from_secs(if may_ask { engine.config.mcp.wait_seconds.into() } else { 0 });
        let Some(followed) = self.context.ct.run_until_cancelled(self.follow(&mut follower, patience, may_ask)).await
        else {
            parked.delivered(&id);
            engine.cancel(&id)?;
            return Err(Error::new(code::CANCELLED, "the call was cancelled"));
        };
        if !follower.task()?.status.is_final() {
            parked.park(fingerprint, &self.client.caller, &id);
        }
        // If the journal cannot be read, the task's own error says why.
        followed.ok().flatten().map_or_else(
            || self.deliver(&follower, earlier.is_some()),
            |question| Ok(CallToolResponse::InputRequired(question)),
        )
    }

    pub async fn answer(&self, request: CallToolRequestParams) -> Result<CallToolResponse> {
        let (shared, client, engine) = (self.shared, &self.client, &self.shared.engine);
        let arguments = || read::<Arguments>(request.arguments.clone().unwrap_or_default().into());
        let task = || client.task(shared, &arguments()?.id.ok_or_else(|| Error::invalid("give the task's id"))?);
        match &*request.name {
            tools::READINESS => {
                self.boot().await?;
                Ok(result::data(client.readiness(shared, arguments()?.device).await?).into())
            }
            tools::DEVICES => {
                let (devices, problems) = client.devices(shared).await;
                Ok(result::data(
                    json!({"devices": devices, "problems": problems, "default": client.device(shared, None).ok()}),
                )
                .into())
            }
            tools::ARTIFACT => self.artifact(request).map(Into::into),
            tools::STORAGE => self.storage(request).await,
            tools::TASK_LIST => {
                let Arguments { limit, after, .. } = arguments()?;
                let filter = Filter { caller: client.sees(), ..Filter::default() };
                let fetch = |limit| engine.store.tasks(&filter, after.as_deref(), limit);
                let (tasks, next) = thenar_core::page(limit.unwrap_or(10).min(100), fetch, |task| task.id.clone())?;
                let listed = tasks.iter().map(|task| json!({"id": task.id, "skill": task.skill, "status": task.status, "verified": task.verified}));
                Ok(result::data(json!({"tasks": listed.collect::<Vec<_>>(), "next": next})).into())
            }
            tools::TASK_GET => {
                let task = task()?;
                // Just after an approval the task is about to end, and that is what its caller wants to read.
                let wait = arguments()?
                    .wait_seconds
                    .unwrap_or(if task.approval.is_some() { 0 } else { 5 })
                    .min(engine.config.mcp.wait_seconds.max(1));
                let mut follower = engine.follow(&task.id, 0);
                self.context
                    .ct
                    .run_until_cancelled(self.follow(&mut follower, Duration::from_secs(wait.into()), false))
                    .await;
                self.deliver(&follower, false)
            }
            tools::TASK_CANCEL => {
                let task = engine.cancel_and_wait(&task()?.id).await?;
                shared.parked.delivered(&task.id);
                Ok(result::data(json!({"id": task.id, "status": task.status})).into())
            }
            _ => self.run_skill(request).await,
        }
    }
}
