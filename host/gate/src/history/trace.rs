//! What a task did and on which screens. It is kept beside the task's replay log, to learn from and
//! to score.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thenar_core::{Action, DeviceOp, Error, Result, code};
use thenar_screen::{Focus, Hierarchy, Mask, Rect, Screen, Sight, Snapshot, Windows};

use crate::history::still::{KeptApps, Still};
use crate::services::Services;
use crate::task::RunningTask;

const MAX_ACTIONS: usize = 500;
const MAX_BYTES: usize = 32 << 20;

fn stored_name(task: &str) -> String {
    format!("{task}.trail")
}

/// An action that was done. `S` stands for a screen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionRecord<S> {
    /// The target of a tap or of typing is left out: `element` says what it meant.
    pub action: Action,
    /// The app that it acted in, or opened.
    pub app: String,
    /// The bounds and role of the element that it was aimed at.
    pub element: Option<([i32; 4], String)>,
    /// The same for the element on which a drag ended.
    #[serde(default)]
    pub destination: Option<([i32; 4], String)>,
    /// The changes of the phone's state since the action before it.
    #[serde(default)]
    pub changes_before: Vec<DeviceOp>,
    /// The activity or the intent that it started.
    pub started: Option<String>,
    /// Policy asked, or would have but for a rule.
    pub guarded: bool,
    pub changed: bool,
    /// A launch is made without a look.
    pub from: Option<S>,
    pub to: S,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ActionTrace {
    /// By name.
    pub screens: BTreeMap<String, Still>,
    #[serde(rename = "deeds")]
    pub actions: Vec<ActionRecord<String>>,
    /// The changes of the phone's state since the last action.
    #[serde(default)]
    pub last_changes: Vec<DeviceOp>,
    /// The screen at the end. Empty if the task read none.
    pub last: String,
    /// The labels of the element whose tap opened that page.
    pub opened_by: Vec<String>,
}

impl ActionTrace {
    pub fn load(services: &Services, task: &str) -> Result<Self> {
        let hours = services.config.tape_hours;
        let missing = |why: &str| {
            Error::new(code::NOT_FOUND, format!("the screens of the task {task} {why}"))
        };
        let Some(bytes) = services.store.replay_logs.get(&stored_name(task), hours) else {
            return Err(missing("were not kept").hint(format!(
                "An outermost task that succeeds in up to {MAX_ACTIONS} actions \
                 keeps them for tape_hours ({hours})."
            )));
        };
        serde_json::from_slice(&bytes).map_err(|cause| missing(&format!("cannot be read: {cause}")))
    }

    pub fn screen(&self, name: &str) -> Result<Screen> {
        let Some(still) = self.screens.get(name) else {
            return Err(Error::new(code::NOT_FOUND, format!("the screen {name} was not kept")));
        };
        let focus = Focus {
            package: still.app.clone(),
            activity: still.activity.clone(),
            ..Focus::default()
        };
        let [left, top, right, bottom] = still.display;
        let display = Rect::new(left, top, right, bottom);
        let windows = Windows { focus: Some(focus), display: Some(display), ..Windows::default() };
        // An app that the task could not see was kept with no views.
        let in_scope = still.xml.contains("<node");
        let hierarchy =
            if in_scope { Hierarchy::parse(still.xml.as_bytes())? } else { Hierarchy::default() };
        let sight = Sight { shows: &|_| in_scope, mask: &Mask::default(), redact: false };
        Ok(Screen::new(Arc::new(Snapshot { hierarchy, windows, ..Snapshot::default() }), &sight))
    }
}

#[derive(Default)]
pub(crate) struct TraceBuilder {
    actions: Vec<ActionRecord<Arc<Snapshot>>>,
    last_changes: Vec<DeviceOp>,
}

fn scrubbed(task: &RunningTask, changes: &[DeviceOp]) -> Vec<DeviceOp> {
    let scrub = |change: &DeviceOp| match change {
        DeviceOp::SetClipboard { text } => {
            DeviceOp::SetClipboard { text: task.redactor.scrub(text) }
        }
        other => other.clone(),
    };
    changes.iter().map(scrub).collect()
}

impl TraceBuilder {
    pub fn add(&mut self, mut record: ActionRecord<Arc<Snapshot>>) {
        record.changes_before = std::mem::take(&mut self.last_changes);
        if self.actions.len() <= MAX_ACTIONS {
            self.actions.push(record);
        }
    }

    pub fn add_change(&mut self, change: DeviceOp) {
        self.last_changes.push(change);
    }

    /// Only at the task's end is every password known that must be taken out. A trace past the
    /// limits is not kept.
    pub fn store(
        &self,
        task: &RunningTask,
        last: Option<&crate::state::screen_cache::Observation>,
    ) -> Result<()> {
        let hours = task.services.config.tape_hours;
        let has_acted = !self.actions.is_empty() || !self.last_changes.is_empty();
        if hours == 0 || self.actions.len() > MAX_ACTIONS || !has_acted && !task.skill.is_planner {
            return Ok(());
        }
        let policy = task.policy()?;
        let mut screens = BTreeMap::new();
        let mut names = HashMap::new();
        let mut name_of = |snapshot: &Arc<Snapshot>| -> String {
            let name = names.entry(Arc::as_ptr(snapshot)).or_insert_with(|| {
                let (name, still) = Still::of(task, &policy, snapshot, KeptApps::InScope);
                screens.insert(name.clone(), still);
                name
            });
            name.clone()
        };
        let mut actions = Vec::new();
        for record in &self.actions {
            let action = match &record.action {
                Action::Type { text, .. } => {
                    Action::Type { target: String::new(), text: task.redactor.scrub(text) }
                }
                Action::Append { text, .. } => {
                    Action::Append { target: String::new(), text: task.redactor.scrub(text) }
                }
                Action::Tap { long, .. } => Action::Tap { target: String::new(), long: *long },
                Action::TapPoint { .. } => Action::Tap { target: String::new(), long: false },
                other => other.clone(),
            };
            actions.push(ActionRecord {
                action,
                app: record.app.clone(),
                element: record.element.clone(),
                destination: record.destination.clone(),
                changes_before: scrubbed(task, &record.changes_before),
                started: record.started.clone(),
                guarded: record.guarded,
                changed: record.changed,
                from: record.from.as_ref().map(&mut name_of),
                to: name_of(&record.to),
            });
        }
        let opened_by = last.iter().flat_map(|seen| &seen.opened_by);
        let last = last.map(|seen| name_of(&seen.snapshot)).unwrap_or_default();
        let last_changes = scrubbed(task, &self.last_changes);
        let opened_by = opened_by.map(|label| task.redactor.scrub(label)).collect();
        let bytes =
            serde_json::to_vec(&ActionTrace { screens, actions, last_changes, last, opened_by })
                .unwrap_or_default();
        if bytes.len() > MAX_BYTES {
            return Ok(());
        }
        task.services.store.replay_logs.keep(&stored_name(&task.id), &bytes, hours)
    }
}
