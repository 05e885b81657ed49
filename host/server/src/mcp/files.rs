//! The host tools for artifacts and the room that they take.

use base64::Engine as _;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitResult, ResourceContents,
};
use serde::Deserialize;
use serde_json::json;
use thenar_core::text::{counted, printable};
use thenar_core::told::UNTRUSTED;
use thenar_core::{Error, Result, code};

use super::call::{Call, is_yes, read};
use super::result;

const MAX_BYTES: u64 = 8 << 20;
/// More text than this would crowd a model's context. The end of a log is what matters.
const MAX_TEXT: usize = 16_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    id: String,
    since: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tidy {
    cleanup: Option<bool>,
}

impl Call<'_> {
    pub(super) fn artifact(&self, request: CallToolRequestParams) -> Result<CallToolResult> {
        let Wanted { id, since } = read(request.arguments.unwrap_or_default().into())?;
        let (engine, artifact) = (&self.shared.engine, self.client.artifact(self.shared, &id)?);
        if let Some(since) = since {
            return Ok(result::data(engine.compare(&self.client.artifact(self.shared, &since)?, &artifact)?));
        }
        if artifact.bytes > MAX_BYTES {
            return Err(Error::new(code::TOO_LARGE, format!("{id} is larger than 8 MiB")).hint(format!(
                "The user can run: thenar artifact get {id}. Over REST: GET /v1/artifacts/{id}/content"
            )));
        }
        let (content, mut result) = (engine.store.artifact_content(&artifact)?, result::data(&artifact));
        let encoded = || base64::engine::general_purpose::STANDARD.encode(&content);
        result.content.push(match artifact.media_type.as_str() {
            "text/plain" | "application/json" => {
                let text = String::from_utf8_lossy(&content[content.len().saturating_sub(MAX_TEXT)..]);
                let cut = if content.len() > MAX_TEXT { "Only its end follows.\n" } else { "" };
                ContentBlock::text(format!("{cut}{UNTRUSTED}\n{}", printable(&text)))
            }
            kind if kind.starts_with("image/") => ContentBlock::image(encoded(), kind),
            kind => ContentBlock::resource(
                ResourceContents::blob(encoded(), format!("thenar://artifacts/{id}")).with_mime_type(kind),
            ),
        });
        Ok(result)
    }

    /// Only the person behind the client can agree to a cleanup, and only to the list that they were told of.
    pub(super) async fn storage(&self, request: CallToolRequestParams) -> Result<CallToolResponse> {
        let (Tidy { cleanup }, engine) =
            (read(request.arguments.clone().unwrap_or_default().into())?, &self.shared.engine);
        let storage = engine.store.storage(engine.config.retention_days, self.client.sees())?;
        let (doomed, days) = (storage.doomed(), storage.retention_days);
        if cleanup != Some(true) || doomed.is_empty() {
            let mut summary = json!(storage);
            summary["expired"] = doomed.len().into();
            return Ok(result::data(summary).into());
        }
        let ids: Vec<&str> = doomed.iter().take(20).map(|artifact| artifact.id.as_str()).collect();
        let message = format!(
            "Delete {} ({} bytes) older than {days} days? Oldest first: {}.",
            counted(doomed.len(), "artifact"),
            storage.expired_bytes,
            ids.join(", ")
        );
        if !self.can_elicit() {
            return Err(
                Error::new(code::APPROVAL_REQUIRED, message).hint("Ask the user to run: thenar storage cleanup")
            );
        }
        let list = thenar_core::sha256(json!(doomed).to_string());
        let answer = match self.answer_in(&request)? {
            Some(answer) if request.request_state.as_ref() == Some(&list) => Some(answer),
            _ if self.is_stateless() => return Ok(CallToolResponse::InputRequired(self.ask_back(&message, list)?)),
            _ => self.context.peer.create_elicitation(super::call::question(&message)?).await.ok(),
        };
        if !answer.as_ref().is_some_and(|answer: &ElicitResult| is_yes(answer)) {
            return Err(Error::new(code::APPROVAL_DENIED, "the user did not agree, so nothing was deleted"));
        }
        Ok(result::data(engine.store.clean_up(&doomed, days, &format!("{} (elicitation)", self.client.caller))?).into())
    }
}
