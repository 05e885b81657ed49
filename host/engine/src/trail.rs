//! What a task did and on which screens. It is kept beside the task's tape, to learn from and to score.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thenar_core::{Action, Error, Result, Task, code};
use thenar_screen::{Focus, Hierarchy, Mask, Rect, Screen, Sight, Snapshot, Windows};

use crate::Engine;
use crate::record::Still;
use crate::run::Run;

const MAX_DEEDS: usize = 500;
const MAX_BYTES: usize = 32 << 20;

/// An action that was done. `S` stands for a screen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deed<S> {
    /// The target of a tap or of typing is left out: `element` says what it meant.
    pub action: Action,
    /// The app that it acted in, or opened.
    pub app: String,
    /// The bounds and role of the element that it was aimed at.
    pub element: Option<([i32; 4], String)>,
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
pub struct Trail {
    /// By name.
    pub screens: BTreeMap<String, Still>,
    pub deeds: Vec<Deed<String>>,
    /// The screen at the end.
    pub last: String,
    /// The labels of the element whose tap opened that page.
    pub opened_by: Vec<String>,
}

impl Trail {
    pub fn screen(&self, name: &str) -> Result<Screen> {
        let still = self
            .screens
            .get(name)
            .ok_or_else(|| Error::new(code::NOT_FOUND, format!("the screen {name} was not kept")))?;
        let focus = Focus { package: still.app.clone(), activity: still.activity.clone(), ..Focus::default() };
        let [left, top, right, bottom] = still.display;
        let windows =
            Windows { focus: Some(focus), display: Some(Rect::new(left, top, right, bottom)), ..Windows::default() };
        // An app that the task could not see was kept with no views.
        let in_scope = still.xml.contains("<node");
        let hierarchy = if in_scope { Hierarchy::parse(still.xml.as_bytes())? } else { Hierarchy::default() };
        let sight = Sight { shows: &|_| in_scope, mask: &Mask::default(), redact: false };
        Ok(Screen::new(Arc::new(Snapshot { hierarchy, windows, ..Snapshot::default() }), &sight))
    }
}

#[derive(Default)]
pub(crate) struct Deeds(Vec<Deed<Arc<Snapshot>>>);

impl Deeds {
    pub fn add(&mut self, deed: Deed<Arc<Snapshot>>) {
        if self.0.len() <= MAX_DEEDS {
            self.0.push(deed);
        }
    }

    /// Only at the end is every password known that must be taken out. A trail past the limits is not kept.
    pub fn keep(self, run: &Run, last: &Arc<Snapshot>, opened_by: &[String]) -> Result<()> {
        let hours = run.engine.config.tape_hours;
        if hours == 0 || self.0.len() > MAX_DEEDS || self.0.is_empty() && !run.request.skill.plans() {
            return Ok(());
        }
        let (policy, mut screens, mut names) = (run.engine.policy()?, BTreeMap::new(), HashMap::new());
        let mut name = |snapshot: &Arc<Snapshot>| -> String {
            let name = names.entry(Arc::as_ptr(snapshot)).or_insert_with(|| {
                let (name, still) =
                    Still::of(run, &policy, snapshot, run.request.skill.covers_on(snapshot, snapshot.app()));
                screens.insert(name.clone(), still);
                name
            });
            name.clone()
        };
        let named = |deed: &Deed<Arc<Snapshot>>| Deed {
            action: match &deed.action {
                Action::Type { text, .. } => Action::Type { target: String::new(), text: run.scrub(text) },
                Action::Tap { long, .. } => Action::Tap { target: String::new(), long: *long },
                Action::TapPoint { .. } => Action::Tap { target: String::new(), long: false },
                other => other.clone(),
            },
            app: deed.app.clone(),
            element: deed.element.clone(),
            started: deed.started.clone(),
            guarded: deed.guarded,
            changed: deed.changed,
            from: deed.from.as_ref().map(&mut name),
            to: name(&deed.to),
        };
        let deeds = self.0.iter().map(named).collect();
        let (last, opened_by) = (name(last), opened_by.iter().map(|label| run.scrub(label)).collect());
        match serde_json::to_vec(&Trail { screens, deeds, last, opened_by }).unwrap_or_default() {
            bytes if bytes.len() > MAX_BYTES => Ok(()),
            bytes => run.engine.store.keep_tape(&format!("{}.trail", run.id), &bytes, hours),
        }
    }
}

impl Engine {
    pub fn trail(&self, task: &Task) -> Result<Trail> {
        let hours = self.config.tape_hours;
        let missing = |why: String| Error::new(code::NOT_FOUND, format!("the screens of the task {} {why}", task.id));
        let bytes = self.store.tape(&format!("{}.trail", task.id), hours).ok_or_else(|| {
            missing("were not kept".into()).hint(format!(
                "An outermost task that succeeds in up to {MAX_DEEDS} actions keeps them for tape_hours ({hours})."
            ))
        })?;
        serde_json::from_slice(&bytes).map_err(|cause| missing(format!("cannot be read: {cause}")))
    }
}
