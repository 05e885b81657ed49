//! The one gate between guests and phones: lease, target, policy, intent, input, settle, result.
//!
//! Only this module can reach a leased phone's [`thenar_android::Session`].

mod absence;
mod act;
mod approve;
mod chore;
mod diagnose;
mod drawn_field;
mod execute;
mod judge;
mod launch;
mod lifecycle;
mod live;
mod look;
mod pause;
mod person;
mod picture;
mod pilot;
mod pixels;
mod placeholders;
mod plan;
mod read_back;
mod recording;
mod rotation;
mod scroll;
mod settings_page;
mod spot;
mod survey;
mod typing;
mod verify;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use thenar_core::{
    Action, Capability, Change, Check, CheckSource, Chore, Collection, ElementInfo, Error, Host, Outcome, Picture,
    Result, ScreenInfo, Search, ViewOptions, code,
};
use thenar_screen::{Screen, Snapshot};
use tokio::time::Instant;

pub use judge::{control, explain};
pub use live::Frame;
pub(crate) use live::Live;
pub use person::Gesture;
pub use pilot::{Pilot, Planner};
pub(crate) use settings_page::request_on;
pub use spot::Locator;
pub use survey::Survey;
pub(crate) use verify::{Conditions, conditions};

use crate::lease::{Hold, Lease};
use crate::log::Log;
use crate::record::Recorder;
use crate::run::Run;
use crate::trail::Deeds;
use crate::{Entry, Origin, locked};

/// A screen that the host has read.
#[derive(Clone)]
struct Seen {
    snapshot: Arc<Snapshot>,
    /// The labels of the element whose tap opened this page.
    opened_by: Vec<String>,
    /// The app that a system dialog stands over.
    beneath: Option<String>,
    at: Instant,
}

/// A leased phone, and what the task and those it calls have done with it.
struct Seat {
    run: Arc<Run>,
    lease: Lease,
    recorder: Option<Recorder>,
    deeds: Deeds,
    /// The screen now, if no input has been sent since it was read.
    last: Option<Seen>,
    /// When the windows were read with `last`, unless a step or a screenshot has begun since.
    probed_at: Option<Instant>,
    history: Vec<Seen>,
    opened_by: Vec<String>,
    steps: u32,
    /// How many steps have reached the phone.
    sent: u32,
    calls: u32,
    pictures: u32,
    /// A skill has asked for OCR, whatever the tree says.
    wants_ocr: bool,
    /// What the vision model found for the step with this number.
    found: Option<(u32, spot::Frame)>,
    /// How many logs and bundles it has kept.
    diagnoses: u32,
    /// When it first acted, and the apps that it has acted in.
    acted_at: Option<Instant>,
    acted_in: BTreeSet<String>,
    /// The app in which the last action should have had its effect.
    acted_on: Option<String>,
    /// The last action pressed something in Settings, or opened one of its panels.
    pressed_in_settings: bool,
    apps_read: BTreeSet<String>,
    /// The apps that a person has let this task read, where a rule asks.
    reads_approved: BTreeSet<String>,
    /// The refusals to read an app that the audit log has.
    reads_denied: Vec<(Capability, String)>,
    task_approved: bool,
    was_taken_over: bool,
    /// The hash of the screen in the last evidence, and that artifact's id.
    pictured: Option<(String, String)>,
    /// The app that was in front, if the task began with a launch and so never read that screen.
    first_app: Option<String>,
    /// The package that the Home key led to.
    launcher: Option<String>,
    /// The package behind each name that was resolved, or seen on an icon.
    names: HashMap<String, String>,
}

pub(crate) struct Phone(tokio::sync::Mutex<Seat>);

impl Phone {
    pub fn new(lease: Lease, run: &Arc<Run>) -> Self {
        let (history, opened_by, apps_read, reads_approved, names) = Default::default();
        let seat = Seat {
            recorder: Recorder::of(run).filter(|_| lease.hold == Hold::Own),
            lease,
            deeds: Deeds::default(),
            last: None,
            probed_at: None,
            history,
            opened_by,
            steps: 0,
            sent: 0,
            calls: 0,
            pictures: 0,
            run: run.clone(),
            wants_ocr: false,
            found: None,
            diagnoses: 0,
            acted_at: None,
            acted_in: BTreeSet::new(),
            acted_on: None,
            pressed_in_settings: false,
            apps_read,
            reads_approved,
            reads_denied: Vec::new(),
            task_approved: false,
            was_taken_over: false,
            pictured: None,
            first_app: None,
            launcher: None,
            names,
        };
        Self(tokio::sync::Mutex::new(seat))
    }

    pub fn into_lease(self) -> Lease {
        self.0.into_inner().lease
    }
}

/// What one skill's instance has done.
#[derive(Default)]
struct Own {
    /// Its sight of the last screen, with the policy that shaped it.
    screen: Option<(Arc<Screen>, Arc<thenar_policy::Policy>)>,
    /// The conditions that it last offered to `finish-verify`.
    offered: Conditions,
    /// A model's conditions that have failed.
    unmet: Vec<thenar_screen::Condition>,
    finished: bool,
    /// A field's read-back, with the count of steps sent at that time.
    read_back: Option<(u32, Check)>,
    /// The last error of each code that the host gave it.
    given: HashMap<String, Error>,
    log: Log,
}

/// One skill's way to the phone.
struct Gate {
    run: Arc<Run>,
    phone: Arc<Phone>,
    task: String,
    /// The outermost skill first and this one last, each with the count of steps at its start.
    chain: Vec<(Arc<Entry>, u32)>,
    /// The caller's and the manifest's.
    conditions: Conditions,
    own: Mutex<Own>,
}

/// Whether the task cannot go on after this error, however the guest handles it.
fn is_fatal(error: &Error) -> bool {
    use code::*;
    let codes = [
        APPROVAL_REQUIRED,
        APPROVAL_DENIED,
        APPROVAL_EXPIRED,
        BUDGET_EXCEEDED,
        DEVICE_DISCONNECTED,
        REVOKED,
        TAKEN_OVER,
        STORAGE_FAILED,
        INVALID_CONFIG,
    ];
    error.outcome == Outcome::Unknown || codes.contains(&error.code.as_str())
}

impl Gate {
    fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.chain.iter().map(|(entry, _)| entry)
    }

    fn entry(&self) -> &Arc<Entry> {
        &self.chain[self.chain.len() - 1].0
    }

    /// The outermost skill that is not a planner, which only chooses skills as any client does.
    fn principal(&self) -> &Arc<Entry> {
        self.entries().find(|entry| !entry.plans()).unwrap_or(self.entry())
    }

    fn is_third_party(&self) -> bool {
        self.entries().any(|entry| entry.origin != Origin::BuiltIn)
    }

    /// A called skill holds only what every skill above it holds too.
    fn require(&self, capability: Capability) -> Result<()> {
        // These two give no authority of their own, so a caller need not hold them for the skills it calls.
        let skipped =
            if matches!(capability, Capability::Verify | Capability::Call) { self.chain.len() - 1 } else { 0 };
        match self.entries().skip(skipped).find(|entry| !entry.skill.has(capability)) {
            Some(entry) => Err(entry.skill.lacks(capability)),
            None => Ok(()),
        }
    }

    /// Notes an error on its way to the guest. It is not scrubbed: it may repeat the guest's own words, and hiding
    /// a secret among those would confirm a guess.
    fn give<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if is_fatal(error) {
                self.run.stop(error.clone());
            }
            locked(&self.own).given.insert(error.code.clone(), error.clone());
        })
    }

    /// Serves one call of the guest's.
    async fn serve<T>(&self, capability: Capability, work: impl AsyncFnOnce(&mut Seat) -> Result<T>) -> Result<T> {
        // A guest that only calls the host must still let deadlines and other tasks run.
        tokio::task::consume_budget().await;
        let mut seat = self.phone.0.lock().await;
        self.run.check_not_stopped()?;
        // An action's refusal is journalled with its step.
        let allowed = if capability.acts() { Ok(()) } else { self.require(capability) };
        let _grip = seat.grip();
        let served = async {
            allowed?;
            seat.boundary().await?;
            work(&mut seat).await
        };
        self.give(served.await)
    }
}

#[async_trait]
impl Host for Gate {
    async fn look(&self, options: ViewOptions) -> Result<ScreenInfo> {
        self.serve(Capability::Observe, async move |seat: &mut Seat| self.observe(seat, options).await).await
    }

    async fn find(&self, target: &str) -> Result<Vec<ElementInfo>> {
        self.serve(Capability::Observe, async move |seat: &mut Seat| self.find_elements(seat, target).await).await
    }

    async fn wait_until(&self, condition: &str, timeout_ms: u32) -> Result<ScreenInfo> {
        self.serve(Capability::Observe, async move |seat: &mut Seat| self.wait(seat, condition, timeout_ms).await).await
    }

    async fn act(&self, action: Action) -> Result<Change> {
        self.serve(action.capability(), async move |seat: &mut Seat| self.perform(seat, &action).await).await
    }

    async fn scroll_to(&self, search: Search) -> Result<Change> {
        self.serve(Capability::Observe, async move |seat: &mut Seat| self.scroll_until(seat, search).await).await
    }

    async fn collect(&self, search: Search) -> Result<Collection> {
        self.serve(Capability::Observe, async move |seat: &mut Seat| self.scroll_through(seat, search).await).await
    }

    async fn finish_verify(&self, conditions: Vec<String>) -> Result<bool> {
        self.serve(Capability::Verify, async move |seat: &mut Seat| {
            self.finish(seat, conditions, CheckSource::Skill).await
        })
        .await
    }

    async fn screenshot(&self, max_side: Option<u32>, marks: bool) -> Result<Picture> {
        self.serve(Capability::Screenshot, async move |seat: &mut Seat| self.capture(seat, max_side, marks).await).await
    }

    async fn attend(&self, chore: Chore) -> Result<serde_json::Value> {
        self.serve(chore.capability(), async move |seat: &mut Seat| self.do_chore(seat, &chore).await).await
    }

    async fn read_text(&self, bounds: bool) -> Result<ScreenInfo> {
        self.serve(Capability::Vision, async move |seat: &mut Seat| self.read_drawn(seat, bounds).await).await
    }

    async fn locate(&self, description: &str) -> Result<ElementInfo> {
        self.serve(Capability::Vision, async move |seat: &mut Seat| self.locate_element(seat, description).await).await
    }

    async fn call_skill(&self, name: &str, input: &str) -> Result<String> {
        self.give(self.call(name, input).await)
    }

    fn log(&self, level: &str, message: &str) -> Result<()> {
        locked(&self.own).log.write(level, message, |text| self.run.scrub(text))
    }
}
