//! What came of each attempt, each case and the run.

use serde::{Deserialize, Serialize};
use thenar_core::{Error, junit};

use crate::source::{Passage, Place};

#[derive(Clone, Debug)]
pub(crate) struct Picture {
    pub caption: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

/// How a step names its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TargetKind {
    MaestroText,
    MaestroId,
    Own,
}

/// The target of an action that was not on the screen, and where it is written.
#[derive(Clone, Debug)]
pub(crate) struct MissingTarget {
    pub kind: TargetKind,
    pub passage: Passage,
    /// The labels or ids that are on the screen.
    pub candidates: Vec<String>,
    /// The lines of the passage's file, which are scrubbed with the failure.
    pub shown_lines: Vec<String>,
}

impl MissingTarget {
    pub fn new(kind: TargetKind, passage: Passage, candidates: Vec<String>) -> Self {
        let shown_lines = passage.source.text.split_inclusive('\n').map(String::from).collect();
        Self { kind, passage, candidates, shown_lines }
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.candidates.iter_mut().chain(&mut self.shown_lines)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    /// The step, as it is written.
    pub step: String,
    /// Where the step is, and then each step that led to it.
    pub places: Vec<String>,
    pub expected: Option<String>,
    pub saw: Option<String>,
    pub crashes: Vec<String>,
    /// The step's line, and the lines around it.
    #[serde(skip)]
    pub(crate) source: Option<(usize, Vec<(usize, String)>)>,
    #[serde(skip)]
    pub(crate) screen: Option<String>,
    #[serde(skip)]
    pub(crate) pictures: Vec<Picture>,
    /// The app's log, or why there is none.
    #[serde(skip)]
    pub(crate) log: String,
    /// The last steps that were done, and what scripts logged.
    #[serde(skip)]
    pub(crate) trail: Vec<String>,
    #[serde(skip)]
    pub(crate) missing: Option<MissingTarget>,
}

impl Failure {
    /// `places` starts with the step's own.
    pub(crate) fn new(error: &Error, step: &str, places: &[Place]) -> Self {
        let detail = |key: &str| Some(error.details.get(key)?.as_str()?.to_owned());
        Self {
            code: error.code.clone(),
            message: error.message.clone(),
            hint: error.hint.clone(),
            step: step.into(),
            places: places.iter().map(ToString::to_string).collect(),
            expected: detail("expected"),
            saw: detail("saw"),
            source: places.first().map(|place| (place.line, place.excerpt())),
            ..Self::default()
        }
    }

    pub fn headline(&self) -> String {
        match self.places.first() {
            Some(place) => format!("{place}: {}", self.message),
            None => self.message.clone(),
        }
    }

    /// All but its pictures, screen and log.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("{}: {}", self.code, self.headline())];
        if !self.step.is_empty() {
            lines.push(format!("step: {}", self.step));
        }
        lines.extend(self.places.iter().skip(1).map(|place| format!("from: {place}")));
        lines.extend(self.expected.iter().map(|expected| format!("expected: {expected}")));
        lines.extend(self.saw.iter().map(|saw| format!("saw: {saw}")));
        lines.extend(self.crashes.iter().cloned());
        lines.extend(self.hint.clone());
        lines
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let excerpt = self.source.iter_mut().flat_map(|(_, lines)| lines).map(|(_, line)| line);
        let optional = [&mut self.hint, &mut self.expected, &mut self.saw, &mut self.screen];
        [&mut self.message, &mut self.step, &mut self.log]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(&mut self.places)
            .chain(&mut self.crashes)
            .chain(&mut self.trail)
            .chain(excerpt)
            .chain(self.missing.iter_mut().flat_map(MissingTarget::texts))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub device: String,
    pub tasks: Vec<String>,
    pub duration_ms: u64,
    /// Some input has reached the phone.
    pub has_acted: bool,
    pub warnings: Vec<String>,
    pub failure: Option<Failure>,
}

impl Attempt {
    pub fn scrub(&mut self, scrub: impl Fn(&str) -> String) {
        for text in self.failure.iter_mut().flat_map(Failure::texts).chain(&mut self.warnings) {
            *text = scrub(text);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    Failed,
    Flaky,
    Skipped,
    Passed,
}

/// A fix that a model proposed. No file is changed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Repair {
    /// A unified diff, if there is a proposal.
    pub diff: Option<String>,
    /// The case passed with it.
    pub checked: bool,
    pub note: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub file: String,
    /// That of its last attempt.
    pub device: Option<String>,
    pub status: CaseStatus,
    pub attempts: u32,
    pub duration_ms: u64,
    pub tasks: Vec<String>,
    pub warnings: Vec<String>,
    /// One for each attempt that failed.
    pub failures: Vec<Failure>,
    /// Why it did not run to its end.
    pub skipped: Option<String>,
    pub repair: Option<Repair>,
}

impl CaseResult {
    pub(crate) fn new(name: &str, file: &str) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            device: None,
            status: CaseStatus::Skipped,
            attempts: 0,
            duration_ms: 0,
            tasks: Vec::new(),
            warnings: Vec::new(),
            failures: Vec::new(),
            skipped: None,
            repair: None,
        }
    }

    pub(crate) fn add(&mut self, attempt: Attempt) {
        self.status = match attempt.failure {
            Some(_) => CaseStatus::Failed,
            None if self.failures.is_empty() => CaseStatus::Passed,
            None => CaseStatus::Flaky,
        };
        self.device = Some(attempt.device);
        self.attempts += 1;
        self.duration_ms += attempt.duration_ms;
        self.tasks.extend(attempt.tasks);
        self.warnings = attempt.warnings;
        self.failures.extend(attempt.failure);
    }

    fn as_junit(&self) -> junit::Case {
        let described = |failure: &Failure| (failure.headline(), failure.lines().join("\n"));
        let mut failures: Vec<_> = self.failures.iter().map(described).collect();
        junit::Case {
            suite: self.file.clone(),
            name: self.name.clone(),
            duration_ms: self.duration_ms,
            failure: if self.status == CaseStatus::Failed { failures.pop() } else { None },
            earlier_failures: failures,
            skipped: self.skipped.clone(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Results {
    pub cases: Vec<CaseResult>,
    /// False if the run was stopped, or ran out of phones.
    pub complete: bool,
    /// Such as a phone that dropped out.
    pub notes: Vec<String>,
    pub started_at: String,
    pub duration_ms: u64,
}

impl Results {
    pub fn count(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }

    pub fn summary(&self) -> String {
        use CaseStatus::*;
        let counts = [Passed, Flaky, Failed, Skipped]
            .map(|status| format!("{} {}", self.count(status), thenar_core::text::word(status)));
        format!("{} in {:.1} s", counts.join(", "), self.duration_ms as f64 / 1000.0)
    }

    pub fn junit(&self) -> String {
        junit::xml("thenar test", &self.cases.iter().map(CaseResult::as_junit).collect::<Vec<_>>())
    }
}
