//! The screens that a task has read.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use thenar_policy::is_system_dialog;
use thenar_screen::{Print, Snapshot};
use tokio::time::Instant;

/// How long a screen may serve again, if the windows are the same.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// How long a probe of the windows answers for reads. An action or a screenshot makes its own.
const PROBED_FOR: Duration = Duration::from_millis(50);
const KEPT_SCREENS: usize = 64;

/// A screen that the host has read.
#[derive(Clone)]
pub(crate) struct Observation {
    pub snapshot: Arc<Snapshot>,
    /// The labels of the element whose tap opened this page.
    pub opened_by: Vec<String>,
    /// The app that a system dialog stands over.
    pub beneath: Option<String>,
    pub at: Instant,
}

/// What the display was like when a picture of it was handed out.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PictureFrame {
    pub app: String,
    pub window: String,
    /// The picture's own width and height.
    pub size: (u32, u32),
    pub print: Print,
    /// For what the vision model found: where, in the display's pixels, and by what description.
    pub found: Option<([i32; 4], String)>,
}

/// The picture that was last kept as a step's evidence.
pub(crate) struct LastEvidence {
    pub screen_hash: String,
    pub artifact: String,
}

#[derive(Default)]
pub(crate) struct ScreenCache {
    /// The screen now, if no input has been sent since it was read.
    pub current: Option<Observation>,
    /// When the windows were read with `current`, unless a step or a screenshot has begun since.
    probed_at: Option<Instant>,
    pub history: Vec<Observation>,
    /// The labels of the element whose tap opened the page in front.
    pub opened_by: Vec<String>,
    /// The app that was in front, if the task began with a launch and so never read that screen.
    pub first_app: Option<String>,
    /// A skill has asked for OCR, whatever the tree says.
    pub wants_ocr: bool,
    /// What the vision model found for the step with this number.
    pub located: Option<(u32, PictureFrame)>,
    pub last_evidence: Option<LastEvidence>,
}

impl ScreenCache {
    pub fn add(&mut self, snapshot: Arc<Snapshot>) -> Observation {
        let mut beneath = None;
        if is_system_dialog(snapshot.app()) && !snapshot.from_settings {
            let earlier = self.history.last();
            let earlier_app = earlier
                .map(|seen| seen.beneath.clone().unwrap_or_else(|| seen.snapshot.app().into()));
            beneath = snapshot.windows.beneath.clone().or(earlier_app);
        }
        let observation = Observation {
            snapshot,
            opened_by: self.opened_by.clone(),
            beneath,
            at: Instant::now(),
        };
        if self.history.len() == KEPT_SCREENS {
            // The first screens are the likeliest to show a condition false.
            self.history.remove(KEPT_SCREENS / 4);
        }
        self.history.push(observation.clone());
        self.probed_at = Some(observation.at);
        self.current.insert(observation).clone()
    }

    /// Changes the screen that was read last.
    pub fn revise_last(&mut self, revise: impl Fn(&mut Observation)) {
        for observation in self.history.last_mut().into_iter().chain(&mut self.current) {
            revise(observation);
        }
    }

    /// The current screen, if it is young enough to serve again.
    pub fn fresh(&self) -> Option<Observation> {
        self.current.clone().filter(|current| current.at.elapsed() < FRESH_FOR)
    }

    pub fn was_just_probed(&self) -> bool {
        self.probed_at.is_some_and(|at| at.elapsed() < PROBED_FOR)
    }

    /// Has the next use of the current screen check that the windows are still the same.
    pub fn require_probe(&mut self) {
        self.probed_at = None;
    }

    pub fn was_read_since(&self, time: Instant) -> bool {
        self.current.as_ref().is_some_and(|current| current.at >= time)
    }

    /// From here on, each screen of the task is read by OCR too.
    pub fn want_ocr(&mut self) {
        self.wants_ocr = true;
        self.current.take_if(|current| current.snapshot.pixels.is_none());
    }

    /// A person has used the phone, so nothing is known of its screen.
    pub fn forget_after_takeover(&mut self) {
        self.current = None;
        self.located = None;
        self.opened_by.clear();
    }
}
