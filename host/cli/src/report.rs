//! Tasks, steps, approvals and permissions, as a person reads them.

use console::style;
use serde_json::Value;
use thenar_core::text::{counted, one_line, quote, shorten, word};
use thenar_core::{Approval, Round, RoundCall, Status, Step, StepStatus, Task};
use thenar_market::Permissions;
use thenar_package::Skill;

use crate::review;

use crate::out::error_text;

fn duration(ms: u64) -> String {
    if ms < 1_000 { format!("{ms} ms") } else { format!("{:.1} s", ms as f64 / 1_000.0) }
}

pub fn action(step: &Step) -> String {
    one_line(&format!(
        "{} {}",
        step.action.replace('_', " "),
        step.element.as_ref().filter(|_| step.action != "key" && !step.action.starts_with('s')).unwrap_or(&step.target)
    ))
}

pub fn step(step: &Step) -> String {
    let mark = match step.status {
        StepStatus::Done => style("✓").green(),
        StepStatus::Pending | StepStatus::Unknown => style("?").yellow(),
        StepStatus::Rejected | StepStatus::Failed => style("✗").red(),
    };
    let remarks = [
        step.error.as_ref().map(|error| one_line(&error.code)),
        (step.changed == Some(false)).then(|| "nothing changed".into()),
        step.decision
            .as_ref()
            .filter(|decision| decision.effect == thenar_core::Effect::Ask && step.error.is_none())
            .map(|_| "approved".into()),
        step.duration_ms.map(duration),
    ];
    format!("  {mark} {}  {}", action(step), style(remarks.into_iter().flatten().collect::<Vec<_>>().join(", ")).dim())
}

pub fn round(round: &Round) -> String {
    let call = |call: &RoundCall| format!("{} {}", call.skill, shorten(&call.input.to_string(), 100));
    let said = Some(shorten(&round.text, 160)).filter(|text| !text.is_empty()).map(|text| quote(&text));
    let calls = round.calls.iter().filter(|_| round.model.is_some()).map(call);
    let error = round.error.iter().filter(|_| round.model.is_some()).map(|error| error.code.clone());
    let parts: Vec<String> = said.into_iter().chain(calls).chain(error).collect();
    let what = if parts.is_empty() { counted(round.calls.len(), "call") } else { parts.join(", ") };
    style(one_line(&format!("round {}: {what}", round.number))).dim().to_string()
}

/// Short values first, each on a line, then the screen's text.
fn output(output: &Value) -> Vec<String> {
    let Value::Object(fields) = output else {
        return (!output.is_null()).then(|| one_line(&output.to_string())).into_iter().collect();
    };
    let (mut facts, mut blocks) = (Vec::new(), Vec::new());
    for (key, value) in fields {
        match value {
            Value::Null => {}
            Value::String(text) if text.is_empty() => {}
            Value::Array(items) if items.is_empty() => {}
            Value::String(text) if text.contains('\n') || key == "view" || key == "diff" => {
                blocks.extend(text.lines().map(|line| format!("│ {}", one_line(line))))
            }
            Value::String(text) => facts.push(one_line(&format!("{key}: {text}"))),
            Value::Array(items) => blocks.extend(
                std::iter::once(format!("{}:", one_line(key)))
                    .chain(items.iter().map(|item| format!("│ {}", one_line(&item.to_string())))),
            ),
            value => facts.push(one_line(&format!("{key}: {value}"))),
        }
    }
    (!facts.is_empty()).then(|| style(facts.join(", ")).dim().to_string()).into_iter().chain(blocks).collect()
}

/// All but its steps. `path_of` gives an artifact's file.
pub fn result(task: &Task, path_of: impl Fn(&thenar_core::Artifact) -> std::path::PathBuf) -> String {
    let checks = task.checks.iter().map(|check| {
        let mark = if check.passed { style("✓").green() } else { style("✗").red() };
        let uncounted =
            if check.counted { "" } else { "; not counted, as it was never seen false or replaces one that fails" };
        format!(
            "{mark} check {}  {}",
            one_line(&check.condition),
            style(format!("from the {}{uncounted}", word(check.source))).dim()
        )
    });
    let logs = task
        .logs
        .iter()
        .map(|line| format!("{} {}", style(format!("log {}:", line.level)).dim(), one_line(&line.message)));
    let notes = task.notes.iter().map(|note| format!("note: {}", one_line(note)));
    let artifacts = task.artifacts.iter().map(|artifact| match artifact.deleted_at {
        Some(_) => format!("{} has been deleted", artifact.id),
        None => format!("saved {}", path_of(artifact).display()),
    });
    let body: String = checks
        .chain(logs)
        .chain(output(&task.output))
        .chain(notes)
        .chain(artifacts)
        .map(|line| format!("  {line}\n"))
        .collect();
    let verdict = match task.status {
        Status::Succeeded => style(task.verdict()).green(),
        status if status.is_final() => style(task.verdict()).red(),
        _ => style(task.verdict()).yellow(),
    };
    let about = format!(
        "{} on {}{}{}{}",
        task.skill,
        task.device,
        task.duration_ms.map(|ms| format!(", {}", duration(ms))).unwrap_or_default(),
        if task.id.is_empty() { "" } else { ", task " },
        task.id
    );
    let ending =
        task.error.iter().map(error_text).chain(task.approval.iter().map(approval)).map(|text| format!("\n{text}"));
    format!("{body}{}  {}{}", verdict.bold(), style(one_line(&about)).dim(), ending.collect::<String>())
}

pub fn approval(approval: &Approval) -> String {
    let screen: String = approval.request.screen_text.iter().map(|line| format!("\n  │ {}", one_line(line))).collect();
    format!(
        "{} {}{screen}",
        style(format!("approval {}:", approval.id)).yellow().bold(),
        one_line(&approval.request.summary)
    )
}

/// What the skill may do.
pub fn permissions(skill: &Skill) -> String {
    review::permissions(&Permissions::of(skill)) + &review::row("checked", &skill.postconditions.join(", "))
}
