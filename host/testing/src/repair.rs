//! A model's fix for a step whose target is gone. It is tried in memory, and no file is changed.

use std::sync::Arc;

use serde_json::json;
use thenar_core::text::quote;
use thenar_core::{Error, Result};
use thenar_planner::Provider;

use crate::attempt::Attempts;
use crate::discovery::{Case, Kind};
use crate::maestro::loader::Loader;
use crate::outcome::{Failure, MissingTarget, Repair, TargetKind};
use crate::own_case::OwnSuite;
use crate::settings::{Baselines, Consent, Settings};
use crate::source::{Passage, Source};

const CONTEXT_LINES: usize = 3;

/// The target as its file must have it, so that it is only ever a literal.
fn written(kind: TargetKind, text: &str) -> Result<String> {
    if text.contains(['{', '}', '\n']) {
        return Err(Error::invalid("the model's target could be read as a script or a variable"));
    }
    let is_special = |c: char| r"\.+*?()|[]^$".contains(c);
    let escaped = text.chars().map(|c| if is_special(c) { format!("\\{c}") } else { c.into() });
    Ok(match kind {
        TargetKind::MaestroText | TargetKind::MaestroId => {
            json!(escaped.collect::<String>()).to_string()
        }
        TargetKind::Own => toml::Value::from(format!("label={}", quote(text))).to_string(),
    })
}

/// A unified diff of two texts that differ in one place. `shown` has the old one's lines
/// without their passwords.
fn diff(path: &str, old: &str, new: &str, shown: &[String]) -> String {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let before = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
    let same_ends = old[before..].iter().rev().zip(new[before..].iter().rev());
    let after = same_ends.take_while(|(one, other)| one == other).count();
    let first = before.saturating_sub(CONTEXT_LINES);
    let unshown = after.saturating_sub(CONTEXT_LINES);
    let range = |lines: &[&str]| format!("{},{}", first + 1, lines.len() - unshown - first);
    let shown: Vec<&str> = shown.iter().map(String::as_str).collect();
    let mut diff = format!("--- {path}\n+++ {path}\n@@ -{} +{} @@\n", range(&old), range(&new));
    for (mark, lines) in [
        (' ', &shown[first..before]),
        ('-', &old[before..old.len() - after]),
        ('+', &new[before..new.len() - after]),
        (' ', &shown[old.len() - after..old.len() - unshown]),
    ] {
        for line in lines {
            diff += &format!("{mark}{line}");
            if !line.ends_with('\n') {
                diff += "\n\\ No newline at end of file\n";
            }
        }
    }
    diff
}

async fn edited(model: &Provider, failure: &Failure, missing: &MissingTarget) -> Result<Source> {
    let Passage { source, span } = &missing.passage;
    let line = source.text[..span.start].matches('\n').count();
    if source.text.split_inclusive('\n').nth(line) != Some(&missing.shown_lines[line]) {
        return Err(Error::invalid("its line holds a password"));
    }
    let screen =
        failure.screen.as_deref().ok_or_else(|| Error::invalid("its screen was not kept"))?;
    let step = format!("{}: {}", failure.step, failure.message);
    let target = thenar_planner::new_target(model, &step, screen, &missing.candidates).await?;
    let mut text = source.text.clone();
    text.replace_range(span.clone(), &written(missing.kind, &target)?);
    Ok(Source { path: source.path.clone(), text })
}

async fn with_edit(case: &Case, edit: Source, attempts: Attempts<'_>) -> Result<Case> {
    if let Kind::Own(own) = &case.kind {
        let suite = Arc::new(OwnSuite::open(&case.file, Some(edit))?);
        return Case::of_suite(&suite, own.index, attempts.machine, attempts.settings);
    }
    let flow = Loader::with_edited(edit).load(&case.file)?;
    match flow.problems.first() {
        Some(problem) => Err(Error::invalid(problem)),
        None => Ok(Case::of_flow(flow, attempts.settings).await),
    }
}

/// `None` if the failure is not that of an action whose target is gone.
pub(crate) async fn propose(
    attempts: Attempts<'_>,
    model: &Provider,
    case: &Case,
    failure: &Failure,
    device: &str,
) -> Option<Repair> {
    let missing = failure.missing.as_ref()?;
    let edit = match attempts.stop.run_until_cancelled(edited(model, failure, missing)).await? {
        Ok(edit) => edit,
        Err(error) => {
            return Some(Repair {
                note: format!("No fix is proposed: {}.", error.message),
                ..Repair::default()
            });
        }
    };
    let old = &missing.passage.source;
    let diff = diff(&old.path.to_string_lossy(), &old.text, &edit.text, &missing.shown_lines);
    let diff = attempts.settings.mask().apply(&diff);
    // The operator's yes was to the case as they wrote it, and not to a model's choice.
    let settings = Settings {
        consent: Consent::Ask,
        baselines: Baselines::Compare,
        ..attempts.settings.clone()
    };
    let attempts = Attempts { settings: &settings, ..attempts };
    let problem = match with_edit(case, edit, attempts).await {
        Ok(fixed) => attempts.run(&fixed, device).await.failure.map(|failure| failure.headline()),
        Err(error) => Some(error.message),
    };
    let note = match &problem {
        Some(problem) => format!("The case did not pass with this change: {problem}"),
        None => "The case passed with this change. No file was changed.".into(),
    };
    Some(Repair { diff: Some(diff), checked: problem.is_none(), note })
}
