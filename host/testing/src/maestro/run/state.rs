//! What a flow has while it runs, and what it leaves for its report.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use thenar_core::text::{quote, shorten};
use thenar_core::{Artifact, Error, Result, locked};
use thenar_gate::{Gate, RunningTask};

use crate::maestro::command::Step;
use crate::maestro::script::Scripts;
use crate::maestro::selector::Selector;
use crate::outcome::{MissingTarget, Picture};
use crate::settings::Settings;
use crate::source::Place;

/// How long Maestro waits for a view, and how long for one that need not come.
pub const LOOKUP: Duration = Duration::from_secs(17);
pub const SHORT_LOOKUP: Duration = Duration::from_secs(7);
const KEPT_LINES: usize = 40;

/// The steps that have begun and not ended well, and what is known of their failure.
#[derive(Default)]
pub struct UnderWay {
    /// The outermost first, each as it is written.
    pub steps: Vec<(Place, String)>,
    pub script_line: Option<Place>,
    /// As it was before any hook tidied up.
    pub screen: Vec<Artifact>,
    pub pictures: Vec<Picture>,
    pub missing: Option<MissingTarget>,
}

/// It outlasts a run that is cut short.
#[derive(Default)]
pub struct Record {
    pub under_way: UnderWay,
    /// Failures whose `onFlowComplete` is running, the first one first.
    pub interrupted: Vec<UnderWay>,
    pub trail: VecDeque<String>,
    pub warnings: Vec<String>,
    /// The id of the recording that is under way, and the file that it is for.
    pub recording: Option<(String, PathBuf)>,
    /// It knows the passwords that were typed.
    pub task: Option<Arc<RunningTask>>,
}

impl Record {
    pub(super) fn add_to_trail(&mut self, line: String) {
        if self.trail.len() == KEPT_LINES {
            self.trail.pop_front();
        }
        self.trail.push_back(line);
    }

    /// Gives how many steps it lies within.
    pub(super) fn begin(&mut self, step: &Step) -> usize {
        self.add_to_trail(format!("{}: {}", step.place, step.brief));
        self.under_way.steps.push((step.place.clone(), step.brief.clone()));
        self.under_way.steps.len() - 1
    }
}

pub(super) struct Run<'a> {
    pub gate: &'a Gate,
    /// The `appId` of the outermost flow, as it is written.
    pub main_app: &'a str,
    pub scripts: Scripts,
    pub settings: &'a Settings,
    pub record: &'a Mutex<Record>,
    /// By the task's clock.
    pub last_interaction: Duration,
    pub interactions: u64,
}

impl Run<'_> {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        locked(self.record)
    }

    /// A value as an error shows it. It is cut last, since a part of a credential is not recognised.
    pub fn shown(&self, value: &str) -> String {
        quote(&shorten(&self.gate.authority.task.redactor.scrub(value), 80))
    }

    /// The warning names the step that is under way.
    pub fn warn(&self, warning: String) {
        let mut record = self.record();
        let line = match record.under_way.steps.last() {
            Some((place, _)) => format!("{place}: {warning}"),
            None => warning,
        };
        if record.warnings.len() < KEPT_LINES && !record.warnings.contains(&line) {
            record.warnings.push(line);
        }
    }

    /// Forgets a failure inside the step at this depth, and says why.
    pub fn pass_over(&self, depth: usize, why: &str, error: &Error) {
        self.warn(format!("{}. {why}.", error.message));
        let under_way = &mut self.record().under_way;
        let mut steps = std::mem::take(&mut under_way.steps);
        steps.truncate(depth);
        *under_way = UnderWay { steps, ..UnderWay::default() };
    }

    /// When a wait ends, by the task's clock. Maestro counts it from the last interaction.
    pub fn deadline(&self, wait: Duration) -> Duration {
        self.last_interaction.saturating_add(wait)
    }

    pub async fn filled(&mut self, selector: &Selector) -> Result<Selector> {
        let mut selector = selector.clone();
        for template in selector.templates() {
            *template = self.scripts.fill(template).await?;
        }
        Ok(selector)
    }

    pub async fn number(&mut self, template: Option<&str>) -> Result<Option<f64>> {
        let Some(template) = template else { return Ok(None) };
        let text = self.scripts.fill(template).await?;
        match text.replace('_', "").trim().parse() {
            Ok(number) if f64::is_finite(number) => Ok(Some(number)),
            _ => Err(Error::invalid(format!("{template} is {}, not a number", self.shown(&text)))),
        }
    }

    pub async fn milliseconds(
        &mut self,
        template: Option<&str>,
        default: Duration,
    ) -> Result<Duration> {
        Ok(match self.number(template).await? {
            Some(number) if number >= 0.0 => Duration::from_millis(number as u64),
            _ => default,
        })
    }
}
