//! A run as one HTML file. It has no script and fetches nothing; `maud` escapes what phones, flows
//! and models wrote.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use thenar_core::text::{printable, word};

use crate::outcome::{CaseResult, CaseStatus, Failure, Results};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

fn folded(heading: &str, text: &str) -> Markup {
    html! { @if !text.is_empty() { details { summary { (heading) } pre { (printable(text)) } } } }
}

fn excerpt(failure: &Failure) -> Markup {
    let Some((failed, lines)) = &failure.source else { return html! {} };
    html! {
        pre {
            @for (number, line) in lines {
                @let line = format!("{number:>4}  {}\n", printable(line));
                @if number == failed { mark { (line) } } @else { (line) }
            }
        }
    }
}

fn failure(failure: &Failure) -> Markup {
    let mut facts = vec![("Step", &failure.step)];
    facts.extend(failure.places.iter().take(1).map(|place| ("At", place)));
    facts.extend(failure.places.iter().skip(1).map(|place| ("From", place)));
    facts.extend(failure.expected.iter().map(|expected| ("Expected", expected)));
    facts.extend(failure.saw.iter().map(|saw| ("Saw", saw)));
    facts.extend(failure.crashes.iter().map(|crash| ("Crash", crash)));
    facts.extend(failure.hint.iter().map(|hint| ("Hint", hint)));
    html! {
        div.failure {
            div {
                p.failed { b { (failure.code) } " " (printable(&failure.message)) }
                dl { @for (name, fact) in facts { dt { (name) } dd { (printable(fact)) } } }
                (excerpt(failure))
                (folded("The last steps", &failure.trail.join("\n")))
                (folded("The screen's text", failure.screen.as_deref().unwrap_or_default()))
                (folded("The app's log", &failure.log))
                @if failure.pictures.is_empty() {
                    p.soft {
                        "No picture is kept of a task that was stopped, of a screen that policy hides, "
                        "or after a password that came from no variable."
                    }
                }
            }
            div.pictures {
                @for picture in &failure.pictures {
                    @let data = format!("data:{};base64,{}", picture.media_type, STANDARD.encode(&picture.bytes));
                    figure { img src=(data) alt=(picture.caption); figcaption { (picture.caption) } }
                }
            }
        }
    }
}

fn details(number: usize, case: &CaseResult) -> Markup {
    html! {
        article id={ "case-" (number) } {
            h3 { span class=(word(case.status)) { (word(case.status)) } " " (printable(&case.name)) }
            p.soft {
                (printable(&case.file)) " on " (printable(case.device.as_deref().unwrap_or_default()))
                ", tasks " (case.tasks.join(", "))
            }
            @for (attempt, one) in (1..).zip(&case.failures) {
                @if case.attempts > 1 { h4 { "Attempt " (attempt) " of " (case.attempts) } }
                (failure(one))
            }
            @if let Some(repair) = &case.repair {
                h4 { "A model's fix" }
                p { (printable(&repair.note)) }
                @if let Some(diff) = &repair.diff { pre { (printable(diff)) } }
            }
        }
    }
}

fn table(cases: &[(usize, &CaseResult)]) -> Markup {
    html! {
        table {
            tr { th { "Result" } th { "Case" } th { "File" } th { "Phone" } th { "Time" } }
            @for (number, case) in cases {
                tr {
                    td class=(word(case.status)) { (word(case.status)) }
                    td {
                        @if case.failures.is_empty() { (printable(&case.name)) }
                        @else { a href={ "#case-" (number) } { (printable(&case.name)) } }
                        @if let Some(why) = &case.skipped { p.soft { (why) } }
                        (folded("Warnings", &case.warnings.join("\n")))
                    }
                    td { (printable(&case.file)) }
                    td { (printable(case.device.as_deref().unwrap_or_default())) }
                    td { (format!("{:.1} s", case.duration_ms as f64 / 1000.0)) }
                }
            }
        }
    }
}

pub fn html(results: &Results) -> String {
    use CaseStatus::*;
    let mut cases: Vec<(usize, &CaseResult)> = (1..).zip(&results.cases).collect();
    cases.sort_by_key(|(_, case)| case.status);
    let (troubled, others) =
        cases.split_at(cases.partition_point(|(_, case)| case.status <= Flaky));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "thenar test: " (results.summary()) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body { main {
                h1 { "Test run" }
                p.counts {
                    @for status in [Passed, Flaky, Failed, Skipped] {
                        span class=(word(status)) { (results.count(status)) " " (word(status)) }
                    }
                }
                p.soft { "Started " (results.started_at) ", took " (format!("{:.1} s", results.duration_ms as f64 / 1000.0)) }
                @for note in &results.notes { p.flaky { (printable(note)) } }
                @if !troubled.is_empty() {
                    h2 { "Failed and flaky cases" }
                    (table(troubled))
                    @for (number, case) in troubled { (details(*number, case)) }
                }
                @if !others.is_empty() {
                    h2 { "Skipped and passed cases" }
                    (table(others))
                }
            } }
        }
    };
    page.into_string()
}
