//! What a model reads. The host's own words come first, and untrusted text last, under a line that
//! says so.

use base64::Engine as _;
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::model_text::{UNTRUSTED, error_lines, output_lines};
use thenar_core::text::{one_line, word};
use thenar_core::{Artifact, Error, Status, Task, code};

use super::options::ResultForm;

fn result(text: String, structured: Value, error: Option<&Error>) -> CallToolResult {
    let content = vec![ContentBlock::text(text)];
    let mut result = if error.is_some() {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    };
    result.structured_content = Some(structured);
    result
}

/// The answer of a host tool.
pub(super) fn data(value: impl Serialize) -> CallToolResult {
    let value = json!(value);
    result(value.to_string(), value, None)
}

/// A call that started no task.
pub(super) fn failure(error: Error) -> CallToolResult {
    let text = format!("{}: {}", error.code, error_lines(&error).join("\n"));
    result(text, json!({"status": Status::Failed, "verified": false, "error": error}), Some(&error))
}

/// The part of a task that is worth a model's attention.
pub(super) fn brief(task: &Task) -> Value {
    let steps = task
        .steps
        .iter()
        .map(|step| json!({"action": step.action, "target": step.target, "status": step.status}));
    json!({
        "id": task.id,
        "skill": task.skill,
        "device": task.device,
        "status": task.status,
        "verified": task.verified,
        "checks": task.checks,
        "output": task.output,
        "error": task.error,
        "steps": steps.collect::<Vec<_>>(),
        "crashes": task.crashes,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StartedBy {
    ThisCall,
    EarlierCall,
}

fn verdict(task: &Task) -> String {
    const HOW_TO_WAIT: &str = "Call task_get with wait_seconds for its result.";
    let id = &task.id;
    let status = word(task.status);
    match &task.error {
        Some(error) => {
            format!("{} (task {id} {status}, outcome {})", error.code, word(error.outcome))
        }
        None if task.status == Status::Succeeded && task.verified => "succeeded, verified".into(),
        None if task.status == Status::Succeeded => "succeeded, not verified".into(),
        None if task.paused => {
            format!("task {id} is paused while a person has the phone. {HOW_TO_WAIT}")
        }
        None => format!("task {id} is {status}. {HOW_TO_WAIT}"),
    }
}

pub(super) fn of_task(
    mut task: Task,
    started_by: StartedBy,
    picture: Option<ContentBlock>,
    form: ResultForm,
) -> CallToolResult {
    let mut how_to_approve = None;
    if let Some(approval) = &task.approval {
        let hint = format!(
            "Ask the user to run: thenar approval approve {}. \
             Then call task_get with id {}; nothing will be done twice.",
            approval.id, task.id
        );
        let error = Error::new(code::APPROVAL_REQUIRED, approval.request.summary.clone());
        task.error = Some(
            error
                .hint(&hint)
                .detail("task", task.id.as_str())
                .detail("approval", approval.id.as_str()),
        );
        how_to_approve = Some(hint);
    }
    let mut lines = vec![verdict(&task)];
    // Every other verdict names the task.
    let mut id_line = None;
    if task.status == Status::Succeeded {
        id_line = Some(format!("task {}", task.id));
    }
    if form == ResultForm::Text {
        lines.extend(id_line.take());
    }
    if started_by == StartedBy::EarlierCall && task.status.is_final() {
        lines.push(
            "This is the result of your earlier, identical call. Nothing was done again.".into(),
        );
    }
    // What the host asks of the model must not stand among text that it is told to distrust.
    lines.extend(how_to_approve);
    lines.extend(task.notes.iter().map(|note| one_line(note)));

    let mut untrusted = match &task.error {
        Some(error) => error_lines(error),
        None => Vec::new(),
    };
    untrusted.extend(output_lines(&task.output));
    if !untrusted.is_empty() {
        untrusted.retain(|line| !lines.contains(line));
        lines.push(UNTRUSTED.into());
        lines.extend(untrusted);
    }
    let mut result = result(lines.join("\n"), brief(&task), task.error.as_ref());
    result.content.extend(picture);
    // Programs read the text and the picture by their places, so for them the id comes after both.
    result.content.extend(id_line.map(ContentBlock::text));
    result
}

/// The last that the skill took itself, as opposed to a step's evidence or a failure's picture.
pub(super) fn last_picture(task: &Task) -> Option<&Artifact> {
    let is_evidence =
        |id: &String| task.steps.iter().any(|step| step.evidence.as_ref() == Some(id));
    task.artifacts.iter().rfind(|artifact| {
        artifact.media_type.starts_with("image/")
            && !artifact.of_failure
            && !is_evidence(&artifact.id)
    })
}

pub(super) fn image(bytes: &[u8], media_type: &str) -> ContentBlock {
    ContentBlock::image(base64::engine::general_purpose::STANDARD.encode(bytes), media_type)
}
