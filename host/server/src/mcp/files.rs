//! The host tools for artifacts and the room that they take.

use base64::Engine as _;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ResourceContents,
};
use serde::Deserialize;
use serde_json::json;
use thenar_core::model_text::UNTRUSTED;
use thenar_core::text::{counted, printable};
use thenar_core::{Error, Result, code};

use super::call::{Call, arguments};
use super::consent::{self, Consent};
use super::result;

const MAX_BYTES: u64 = 8 << 20;
/// More text than this would crowd a model's context. The end of a log is what matters.
const MAX_TEXT: usize = 16_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArtifactArguments {
    id: String,
    since: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StorageArguments {
    cleanup: Option<bool>,
}

fn content_block(id: &str, media_type: &str, content: &[u8]) -> ContentBlock {
    match media_type {
        "text/plain" | "application/json" => {
            let text = String::from_utf8_lossy(&content[content.len().saturating_sub(MAX_TEXT)..]);
            let cut = if content.len() > MAX_TEXT { "Only its end follows.\n" } else { "" };
            ContentBlock::text(format!("{cut}{UNTRUSTED}\n{}", printable(&text)))
        }
        _ if media_type.starts_with("image/") => result::image(content, media_type),
        _ => {
            let encoded = base64::engine::general_purpose::STANDARD.encode(content);
            let blob = ResourceContents::blob(encoded, format!("thenar://artifacts/{id}"));
            ContentBlock::resource(blob.with_mime_type(media_type))
        }
    }
}

pub(super) async fn artifact(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResult> {
    let ArtifactArguments { id, since } = arguments(request)?;
    let artifacts = &call.shared.machine.store.artifacts;
    let artifact = call.client.readable_artifact(call.shared, &id).await?;
    if let Some(since) = since {
        let before = call.client.readable_artifact(call.shared, &since).await?;
        return Ok(result::data(thenar_machine::compare(artifacts, &before, &artifact)?));
    }
    if artifact.bytes > MAX_BYTES {
        let hint = format!(
            "The user can run: thenar artifact get {id}. Over REST: GET /v1/artifacts/{id}/content"
        );
        return Err(Error::new(code::TOO_LARGE, format!("{id} is larger than 8 MiB")).hint(hint));
    }
    let mut result = result::data(&artifact);
    result.content.push(content_block(&id, &artifact.media_type, &artifacts.content(&artifact)?));
    Ok(result)
}

/// Only the person behind the client can agree to a cleanup, and only to the list that they were
/// told of.
pub(super) async fn storage(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResponse> {
    call.shared.check_not_lab()?;
    let StorageArguments { cleanup } = arguments(request)?;
    let machine = &call.shared.machine;
    let days = machine.config.retention_days;
    let storage = machine.store.storage.usage(days, call.client.sees())?;
    let expired = storage.expired_listing();
    if cleanup != Some(true) || expired.is_empty() {
        let mut summary = json!(storage);
        summary["expired"] = expired.len().into();
        return Ok(result::data(summary).into());
    }
    let ids: Vec<&str> = expired.iter().take(20).map(|artifact| artifact.id.as_str()).collect();
    let message = format!(
        "Delete {} ({} bytes) older than {days} days? Oldest first: {}.",
        counted(expired.len(), "artifact"),
        storage.expired_bytes,
        ids.join(", ")
    );
    let list = thenar_core::sha256(json!(expired).to_string());
    match consent::ask(call, request, &message, &list).await? {
        Consent::Given => {}
        Consent::ToBeAsked(question) => return Ok(CallToolResponse::InputRequired(*question)),
        Consent::Refused => {
            return Err(Error::new(
                code::APPROVAL_DENIED,
                "the user did not agree, so nothing was deleted",
            ));
        }
        Consent::Unanswered => {
            return Err(Error::new(code::APPROVAL_REQUIRED, message)
                .hint("Ask the user to run: thenar storage cleanup"));
        }
    }
    let by = format!("{} (elicitation)", call.client.caller);
    Ok(result::data(machine.store.storage.clean_up(&expired, days, &by)?).into())
}
