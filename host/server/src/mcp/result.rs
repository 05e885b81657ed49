//! What a model reads. The host's own words come first, and untrusted text last, under a line that says so.

use base64::Engine as _;
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::text::{one_line, word};
use thenar_core::told::{UNTRUSTED, error_lines, output_lines};
use thenar_core::{Error, Status, Task, code};
use thenar_store::Store;

fn result(text: String, structured: Value, failed: bool) -> CallToolResult {
    let content = vec![ContentBlock::text(text)];
    let mut result = if failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = Some(structured);
    result
}

/// The answer of a host tool.
pub(super) fn data(value: impl Serialize) -> CallToolResult {
    let value = json!(value);
    result(value.to_string(), value, false)
}

/// A call that started no task.
pub(super) fn failure(error: Error) -> CallToolResult {
    let text = format!("{}: {}", error.code, error_lines(&error).join("\n"));
    result(text, json!({"status": Status::Failed, "verified": false, "error": error}), true)
}

/// The part of a task that is worth a model's attention.
pub(super) fn brief(task: &Task) -> Value {
    let steps =
        task.steps.iter().map(|step| json!({"action": step.action, "target": step.target, "status": step.status}));
    json!({
        "id": task.id, "skill": task.skill, "device": task.device, "status": task.status, "verified": task.verified,
        "checks": task.checks, "output": task.output, "error": task.error, "steps": steps.collect::<Vec<_>>(),
        "crashes": task.crashes,
    })
}

/// `earlier` says that an earlier call started the task.
pub(super) fn of_task(store: &Store, mut task: Task, earlier: bool) -> CallToolResult {
    let id = task.id.clone();
    if let Some(approval) = &task.approval {
        let hint = format!(
            "Ask the user to run: thenar approval approve {}. Then call task_get with id {id}; nothing will be done twice.",
            approval.id
        );
        let error = Error::new(code::APPROVAL_REQUIRED, approval.request.summary.clone());
        task.error = Some(error.hint(hint).detail("task", id.as_str()).detail("approval", approval.id.as_str()));
    }
    let verdict = match (&task.error, task.status) {
        (Some(error), status) => {
            format!("{} (task {id} {}, outcome {})", error.code, word(status), word(error.outcome))
        }
        (None, Status::Succeeded) => {
            if task.verified { "succeeded, verified" } else { "succeeded, not verified" }.into()
        }
        (None, _) if task.paused => {
            format!("task {id} is paused while a person has the phone. Call task_get with wait_seconds for its result.")
        }
        (None, status) => format!("task {id} is {}. Call task_get with wait_seconds for its result.", word(status)),
    };
    let repeated = (earlier && task.status.is_final())
        .then(|| "This is the result of your earlier, identical call. Nothing was done again.".into());
    let untrusted: Vec<String> = task.error.iter().flat_map(error_lines).chain(output_lines(&task.output)).collect();
    // What the host asks of the model must not stand among text that it is told to distrust.
    let asked = task.error.iter().filter(|_| task.approval.is_some()).filter_map(|error| error.hint.clone());
    let trusted: Vec<String> = [verdict]
        .into_iter()
        .chain(repeated)
        .chain(asked)
        .chain(task.notes.iter().map(|note| one_line(note)))
        .collect();
    let marked = (!untrusted.is_empty())
        .then(|| UNTRUSTED.into())
        .into_iter()
        .chain(untrusted.into_iter().filter(|line| !trusted.contains(line)));
    let text = trusted.iter().cloned().chain(marked).collect::<Vec<_>>().join("\n");
    let mut result = result(text, brief(&task), task.error.is_some());
    let is_evidence = |id: &String| task.steps.iter().any(|step| step.evidence.as_ref() == Some(id));
    if let Some(picture) =
        task.artifacts.iter().rfind(|artifact| artifact.media_type.starts_with("image/") && !is_evidence(&artifact.id))
        && let Ok(bytes) = store.artifact_content(picture)
    {
        result
            .content
            .push(ContentBlock::image(base64::engine::general_purpose::STANDARD.encode(bytes), &picture.media_type));
    }
    result
}
