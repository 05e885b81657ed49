//! Asking the person behind a client about something that is no task: a cleanup or an install.

use rmcp::model::{CallToolRequestParams, InputRequiredResult};
use thenar_core::Result;
use thenar_engine::Answer;
use tokio::time::timeout_at;

use super::call::Call;
use super::question;

pub(super) enum Consent {
    Given,
    Refused,
    /// The client cannot ask, or nobody answered in time.
    Unanswered,
    /// A stateless client must be given this, ask, and call again.
    ToBeAsked(Box<InputRequiredResult>),
}

/// An answer counts only for the `subject` that it was given about, which is a digest.
pub(super) async fn ask(
    call: &Call<'_>,
    request: &CallToolRequestParams,
    message: &str,
    subject: &str,
) -> Result<Consent> {
    let answer = match call.returned(request)? {
        _ if !call.can_elicit() => None,
        Some(returned) if returned.subject == subject => returned.answer,
        _ if call.is_stateless() => {
            return Ok(Consent::ToBeAsked(question::ask_and_return(message, subject)?.into()));
        }
        _ => {
            let reply = question::ask_now(message, &call.context).await?;
            timeout_at(call.deadline(), reply).await.unwrap_or_default()
        }
    };
    Ok(match answer {
        Some(Answer::Approve) => Consent::Given,
        Some(Answer::Deny) => Consent::Refused,
        None => Consent::Unanswered,
    })
}
