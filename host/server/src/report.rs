//! A task as one HTML file. It has no script and fetches nothing; `maud` escapes what phones,
//! skills and models wrote.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;
use sha2::{Digest, Sha256};
use thenar_core::text::{printable, word};
use thenar_core::{Artifact, Check, Error, Round, Step, Task};
use thenar_store::Store;

const STYLE: &str = include_str!("report.css");
/// Past this many bytes in all, artifacts are named and not included.
const MAX_INCLUDED: u64 = 64 << 20;

struct Files<'a> {
    store: &'a Store,
    room: u64,
}

impl Files<'_> {
    fn show(&mut self, artifact: &Artifact) -> Markup {
        let Some(room) = self.room.checked_sub(artifact.bytes) else {
            return html! {
                p.soft { "Too large to include. Get it with: thenar artifact get " (artifact.id) }
            };
        };
        let content = match self.store.artifacts.content(artifact) {
            Ok(content) => content,
            Err(error) => return html! { p.soft { "Not included: " (error.message) "." } },
        };
        self.room = room;
        let data = format!("data:{};base64,{}", artifact.media_type, STANDARD.encode(content));
        html! {
            @match artifact.media_type.split('/').next() {
                Some("image") => img src=(data) alt="The phone's screen";
                Some("video") => video controls src=(data) {}
                Some("audio") => audio controls src=(data) {}
                _ => a href=(data) download=(artifact.file_name()) {
                    "Save " (artifact.file_name())
                }
            }
        }
    }
}

fn problem(error: &Error) -> Markup {
    html! {
        p.bad {
            b { (printable(&error.code)) }
            " " (printable(&error.message)) " (outcome " (word(error.outcome)) ")"
        }
        @if let Some(hint) = &error.hint { p.soft { (printable(hint)) } }
        @if let Some(Value::Array(candidates)) = error.details.get("candidates") {
            ul aria-label="Candidates" {
                @for candidate in candidates.iter().filter_map(Value::as_str) {
                    li { code { (printable(candidate)) } }
                }
            }
        }
    }
}

fn step(step: &Step, picture: Option<Markup>) -> Markup {
    html! {
        li {
            h3 {
                (step.number) ". " (step.action.replace('_', " ")) " "
                (printable(step.element.as_ref().unwrap_or(&step.target)))
            }
            p.soft {
                (word(step.status))
                @if let Some(app) = &step.app { " in " (printable(app)) }
                @if let Some(ms) = step.duration_ms { ", " (ms) " ms" }
            }
            @if let Some(decision) = &step.decision {
                p.soft {
                    "Policy: " (word(decision.effect)) " (" (decision.rule) "), "
                    (printable(&decision.reason))
                }
            }
            @if let Some(error) = &step.error { (problem(error)) }
            @if let Some(picture) = picture { (picture) }
        }
    }
}

fn data(heading: &str, value: &Value) -> Markup {
    let text = thenar_core::text::printable_json(&format!("{value:#}"));
    html! { @if !value.is_null() { h2 { (heading) } pre { (text) } } }
}

fn page_head(task: &Task) -> Markup {
    let style_digest = STANDARD.encode(Sha256::digest(STYLE));
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content={
                "default-src 'none'; img-src data:; media-src data:; "
                "style-src 'sha256-" (style_digest) "'; base-uri 'none'; form-action 'none'"
            };
            title { (task.skill) ", " (task.id) }
            style { (PreEscaped(STYLE)) }
        }
    }
}

fn overview(task: &Task) -> Markup {
    html! {
        h1 { (task.skill) }
        p.verdict.good[task.verified].bad[task.error.is_some()] { (task.verdict()) }
        p.soft {
            "Task " (task.id) " on " (printable(&task.device))
            " for " (printable(&task.caller)) ", at " (task.created_at)
            @if let Some(ms) = task.duration_ms { ", in " (ms) " ms" }
            ". Package sha256 " (task.digest) "."
        }
        @if let Some(error) = &task.error { (problem(error)) }
        @for note in &task.notes { p { (printable(note)) } }
    }
}

fn check_line(check: &Check) -> Markup {
    html! {
        p {
            b.good[check.passed].bad[!check.passed] {
                @if check.passed { "Held " } @else { "Failed " }
            }
            code { (printable(&check.condition)) }
            span.soft { " from the " (word(check.source)) @if !check.counted { ", not counted" } }
        }
    }
}

fn round_line(round: &Round) -> Markup {
    html! {
        p {
            b { (round.number) ". " } (printable(&round.text))
            @for call in &round.calls {
                " " code { (printable(&format!("{} {}", call.skill, call.input))) }
            }
        }
    }
}

fn is_evidence_of(step: &Step, artifact: &Artifact) -> bool {
    step.evidence.as_ref() == Some(&artifact.id)
}

fn step_list(task: &Task, files: &mut Files<'_>) -> Markup {
    let mut items = Vec::new();
    for taken in &task.steps {
        let evidence = task.artifacts.iter().find(|artifact| is_evidence_of(taken, artifact));
        items.push(step(taken, evidence.map(|artifact| files.show(artifact))));
    }
    html! { ol { @for item in items { (item) } } }
}

pub fn report(store: &Store, task: &Task) -> String {
    let mut files = Files { store, room: MAX_INCLUDED };
    let (last_pictures, others): (Vec<&Artifact>, Vec<&Artifact>) = task
        .artifacts
        .iter()
        .filter(|artifact| !task.steps.iter().any(|step| is_evidence_of(step, artifact)))
        .partition(|artifact| artifact.of_failure && artifact.media_type.starts_with("image/"));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            (page_head(task))
            body { main {
                (overview(task))
                    @for picture in last_pictures {
                        h2 { "The screen when it failed" }
                        (files.show(picture))
                    }
                h2 { "Acceptance" }
                @if task.checks.is_empty() { p.soft { "No condition was checked." } }
                @for check in &task.checks { (check_line(check)) }
                h2 { "Steps" }
                @if task.steps.is_empty() { p.soft { "It took no step." } }
                (step_list(task, &mut files))
                @if !task.rounds.is_empty() { h2 { "Rounds" } }
                @for round in &task.rounds { (round_line(round)) }
                @if !others.is_empty() { h2 { "Artifacts" } }
                @for artifact in others {
                    figure {
                        (files.show(artifact))
                        figcaption.soft {
                            (artifact.id) ", " (artifact.bytes) " bytes, sha256 " (artifact.sha256)
                        }
                    }
                }
                (data("Input", &task.input))
                (data("Output", &task.output))
                @if !task.logs.is_empty() {
                    h2 { "Log" }
                    pre {
                        @for line in &task.logs {
                            (printable(&format!("{}: {}", line.level, line.message))) "\n"
                        }
                    }
                }
            } }
        }
    };
    page.into_string()
}
