//! Putting a question to the person behind a client, and reading what comes back.

use std::time::Duration;

use rmcp::model::{
    ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    InputRequest, InputRequiredResult, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{RoleServer, model::CallToolRequestParams};
use serde_json::json;
use thenar_core::{Error, Result, code};
use thenar_engine::Answer;

use super::options::may_decline_unseen;

const FIELD: &str = "approve";
/// Nobody reads a question and refuses it in less.
const READING_TAKES: Duration = Duration::from_secs(1);

fn request(message: &str) -> Result<ElicitRequest> {
    let schema = json!({
        "type": "object",
        "properties": {FIELD: {"type": "boolean", "title": "Allow this once"}},
        "required": [FIELD],
    });
    Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: message.into(),
        requested_schema: serde_json::from_value(schema)
            .map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?,
    }))
}

/// `None` if the person dismissed the question, or the client refused it for them.
fn answer_of(
    reply: &ElicitResult,
    asked_at: jiff::Timestamp,
    context: &RequestContext<RoleServer>,
) -> Option<Answer> {
    let is_ticked = reply.content.as_ref().is_some_and(|content| content[FIELD] == true);
    if reply.action == ElicitationAction::Accept && is_ticked {
        return Some(Answer::Approve);
    }
    let took = jiff::Timestamp::now().duration_since(asked_at).unsigned_abs();
    let is_automatic = took < READING_TAKES && may_decline_unseen(context);
    if is_automatic || reply.action == ElicitationAction::Cancel {
        return None;
    }
    Some(Answer::Deny)
}

/// Asks an older client, in the middle of its call. The answer can be awaited after that call has
/// returned.
pub(super) async fn ask_now(
    message: &str,
    context: &RequestContext<RoleServer>,
) -> Result<impl Future<Output = Option<Answer>> + use<>> {
    let question = ServerRequest::ElicitRequest(request(message)?);
    let asked_at = jiff::Timestamp::now();
    let sent = context.peer.send_cancellable_request(question, PeerRequestOptions::default()).await;
    let context = context.clone();
    Ok(async move {
        let Ok(ClientResult::ElicitResult(reply)) = sent.ok()?.await_response().await else {
            return None;
        };
        answer_of(&reply, asked_at, &context)
    })
}

/// The result that has a stateless client ask and call again. `subject` comes back with that call.
pub(super) fn ask_and_return(message: &str, subject: &str) -> Result<InputRequiredResult> {
    let question = InputRequest::Elicitation(request(message)?);
    let state = format!("{subject} {}", jiff::Timestamp::now());
    Ok(InputRequiredResult::new(Some([(FIELD.into(), question)].into()), Some(state)))
}

/// What a stateless client brings back when it calls again.
pub(super) struct Returned {
    pub subject: String,
    pub answer: Option<Answer>,
}

impl Returned {
    /// `None` for a first call.
    pub fn read(
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Option<Self>> {
        let Some(state) = &request.request_state else { return Ok(None) };
        let (subject, asked_at) = state.split_once(' ').unwrap_or((state, ""));
        let mut answer = None;
        if let Some(reply) = request.input_responses.as_ref().and_then(|all| all.get(FIELD)) {
            let reply = serde_json::from_value(reply.clone())
                .map_err(|cause| Error::invalid(format!("the answer is wrong: {cause}")))?;
            answer = answer_of(&reply, asked_at.parse().unwrap_or_default(), context);
        }
        Ok(Some(Self { subject: subject.into(), answer }))
    }
}
