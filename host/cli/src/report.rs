//! Tasks, steps, approvals and permissions, as a person reads them.

use console::style;
use serde_json::Value;
use thenar_core::text::{counted, one_line, quote, shorten, word};
use thenar_core::{Approval, Check, Effect, Round, Status, Step, StepStatus, Task};
use thenar_market::Permissions;
use thenar_package::Skill;

use crate::out::error_text;
use crate::review;

fn duration(ms: u64) -> String {
    if ms < 1_000 { format!("{ms} ms") } else { format!("{:.1} s", ms as f64 / 1_000.0) }
}

pub fn action(step: &Step) -> String {
    let target = match &step.element {
        Some(element) if step.action != "key" && !step.action.starts_with('s') => element,
        _ => &step.target,
    };
    one_line(&format!("{} {target}", step.action.replace('_', " ")))
}

pub fn step(step: &Step) -> String {
    let mark = match step.status {
        StepStatus::Done => style("✓").green(),
        StepStatus::Pending | StepStatus::Unknown => style("?").yellow(),
        StepStatus::Rejected | StepStatus::Failed => style("✗").red(),
    };
    let mut remarks: Vec<String> = Vec::new();
    if let Some(error) = &step.error {
        remarks.push(one_line(&error.code));
    }
    if step.changed == Some(false) {
        remarks.push("nothing changed".into());
    }
    let was_asked = step.decision.as_ref().is_some_and(|decision| decision.effect == Effect::Ask);
    if was_asked && step.error.is_none() {
        remarks.push("approved".into());
    }
    if let Some(ms) = step.duration_ms {
        remarks.push(duration(ms));
    }
    format!("  {mark} {}  {}", action(step), style(remarks.join(", ")).dim())
}

pub fn round(round: &Round) -> String {
    let mut parts: Vec<String> = Vec::new();
    let said = shorten(&round.text, 160);
    if !said.is_empty() {
        parts.push(quote(&said));
    }
    if round.model.is_some() {
        for call in &round.calls {
            parts.push(format!("{} {}", call.skill, shorten(&call.input.to_string(), 100)));
        }
        if let Some(error) = &round.error {
            parts.push(error.code.clone());
        }
    }
    let what = if parts.is_empty() { counted(round.calls.len(), "call") } else { parts.join(", ") };
    style(one_line(&format!("round {}: {what}", round.number))).dim().to_string()
}

/// Short values first, each on a line, then the screen's text.
fn output(output: &Value) -> Vec<String> {
    if output.is_null() {
        return Vec::new();
    }
    let Value::Object(fields) = output else {
        return vec![one_line(&output.to_string())];
    };
    let mut facts: Vec<String> = Vec::new();
    let mut lines: Vec<String> = Vec::new();
    for (key, value) in fields {
        match value {
            Value::Null => {}
            Value::String(text) if text.is_empty() => {}
            Value::Array(items) if items.is_empty() => {}
            Value::String(text) if text.contains('\n') || key == "view" || key == "diff" => {
                lines.extend(text.lines().map(|line| format!("│ {}", one_line(line))))
            }
            Value::String(text) => facts.push(one_line(&format!("{key}: {text}"))),
            Value::Array(items) => {
                lines.push(format!("{}:", one_line(key)));
                for item in items {
                    lines.push(format!("│ {}", one_line(&item.to_string())));
                }
            }
            value => facts.push(one_line(&format!("{key}: {value}"))),
        }
    }
    if !facts.is_empty() {
        lines.insert(0, style(facts.join(", ")).dim().to_string());
    }
    lines
}

fn check_line(check: &Check) -> String {
    let mark = if check.passed { style("✓").green() } else { style("✗").red() };
    let mut source = format!("from the {}", word(check.source));
    if !check.counted {
        source +=
            "; not counted, as it was never seen false, replaces one that fails or may be a draft";
    }
    format!("{mark} check {}  {}", one_line(&check.condition), style(source).dim())
}

/// All but its steps. `path_of` gives an artifact's file.
pub fn result(
    task: &Task,
    path_of: impl Fn(&thenar_core::Artifact) -> std::path::PathBuf,
) -> String {
    let mut text = String::new();
    for check in &task.checks {
        text += &format!("  {}\n", check_line(check));
    }
    for line in &task.logs {
        let level = style(format!("log {}:", line.level)).dim();
        text += &format!("  {level} {}\n", one_line(&line.message));
    }
    for line in output(&task.output) {
        text += &format!("  {line}\n");
    }
    for note in &task.notes {
        text += &format!("  note: {}\n", one_line(note));
    }
    for artifact in &task.artifacts {
        if artifact.deleted_at.is_some() {
            text += &format!("  {} has been deleted\n", artifact.id);
        } else if artifact.of_failure {
            text += &format!("  last screen: {}\n", path_of(artifact).display());
        } else {
            text += &format!("  saved {}\n", path_of(artifact).display());
        }
    }
    text += &verdict_line(task);
    if let Some(error) = &task.error {
        text += &format!("\n{}", error_text(error));
    }
    if let Some(pending) = &task.approval {
        text += &format!("\n{}", approval(pending));
    }
    text
}

fn verdict_line(task: &Task) -> String {
    let verdict = match task.status {
        Status::Succeeded => style(task.verdict()).green(),
        status if status.is_final() => style(task.verdict()).red(),
        _ => style(task.verdict()).yellow(),
    };
    let mut about = format!("{} on {}", task.skill, task.device);
    if let Some(ms) = task.duration_ms {
        about += &format!(", {}", duration(ms));
    }
    if !task.id.is_empty() {
        about += &format!(", task {}", task.id);
    }
    format!("{}  {}", verdict.bold(), style(one_line(&about)).dim())
}

pub fn approval(approval: &Approval) -> String {
    let heading = style(format!("approval {}:", approval.id)).yellow().bold();
    let mut text = format!("{heading} {}", one_line(&approval.request.summary));
    for line in &approval.request.screen_text {
        text += &format!("\n  │ {}", one_line(line));
    }
    text
}

/// What the skill may do.
pub fn permissions(skill: &Skill) -> String {
    review::permissions(&Permissions::of(skill))
        + &review::row("checked", &skill.postconditions.join(", "))
}
