//! A screen as it is kept.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thenar_core::{Capability, Effect};
use thenar_policy::Policy;
use thenar_screen::{Screen, Sight, Snapshot, redact};

use crate::task::RunningTask;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeptApps {
    Any,
    /// Those that the task's skill names.
    InScope,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Still {
    pub app: String,
    pub activity: String,
    pub(crate) display: [i32; 4],
    /// The app in front alone, with secrets hidden.
    pub xml: String,
}

impl Still {
    /// With its name, which equal screens share. It has no views unless its app is one to be kept
    /// and policy lets the task look.
    pub(crate) fn of(
        task: &RunningTask,
        policy: &Policy,
        snapshot: &Arc<Snapshot>,
        kept: KeptApps,
    ) -> (String, Self) {
        let app = snapshot.app();
        let activity = snapshot.activity();
        let redacts = task.services.config.redact;
        let request = task.request_on(snapshot, Capability::Observe, app);
        let is_wanted = kept == KeptApps::Any || task.skill.covers_on(snapshot, app);
        let has_views = is_wanted && task.skill.judge(policy, &request).effect == Effect::Allow;
        let shows = |owner: &str| has_views && owner == app;
        let screen = Screen::new(
            snapshot.clone(),
            &Sight { shows: &shows, mask: &task.redactor.mask, redact: redacts },
        );
        let name = thenar_core::sha256(format!(
            "{:?}",
            (app, activity, &screen.hash, snapshot.windows.keyboard)
        ));
        let xml = screen.to_xml(|text| {
            let scrubbed = task.redactor.scrub(text);
            if redacts { redact(&scrubbed) } else { scrubbed }
        });
        let still = Self {
            app: app.into(),
            activity: activity.into(),
            display: snapshot.display().sides(),
            xml,
        };
        (name[..12].into(), still)
    }
}
