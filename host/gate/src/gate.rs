//! One skill's way to the phone. Each of its calls starts here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::Value;
use thenar_core::{
    Action, Capability, Change, CheckSource, Collection, Crash, DeviceOp, ElementInfo, Error,
    PhoneCalls, Picture, Result, ScreenInfo, ScreenshotOptions, Search, Task, ViewOptions, locked,
};
use thenar_device::{Hold, Lease};

use crate::authority::{Authority, ChainLink};
use crate::checks::verify::{self, Checks};
use crate::checks::{crashes, failure};
use crate::device_ops::{restoration, rotation};
use crate::grant::GrantedSkill;
use crate::history::recorder::Recorder;
use crate::reading::{pictures, view};
use crate::state::call::{Call, SkillState, TaskState};
use crate::state::verifier::Conditions;
use crate::suite_terms::Restoration;
use crate::task::RunningTask;
use crate::{actions, device_ops, pause, scroll};

/// A leased phone, which a task shares with the skills that it calls.
pub struct TaskPhone(tokio::sync::Mutex<TaskState>);

impl TaskPhone {
    pub fn new(lease: Lease, task: &RunningTask) -> Self {
        Self(tokio::sync::Mutex::new(TaskState {
            recorder: if lease.hold == Hold::Own { Recorder::of(task) } else { None },
            lease,
            screens: Default::default(),
            budget: Default::default(),
            reads: Default::default(),
            actions: Default::default(),
            app_names: HashMap::new(),
            trace: Default::default(),
        }))
    }

    pub fn into_lease(self) -> Lease {
        self.0.into_inner().lease
    }
}

pub struct Gate {
    pub authority: Authority,
    phone: Arc<TaskPhone>,
    skill: tokio::sync::Mutex<SkillState>,
    /// The last error of each code that the skill was given.
    given_errors: Mutex<HashMap<String, Error>>,
}

fn crash_note(crash: &Crash) -> String {
    let what = if crash.kind == "anr" { "stopped responding" } else { "crashed" };
    format!("{} {what} during this task. device.logs has more.", crash.app)
}

impl Gate {
    fn new(authority: Authority, phone: Arc<TaskPhone>, conditions: Conditions) -> Self {
        Self {
            authority,
            phone,
            skill: tokio::sync::Mutex::new(SkillState::new(conditions)),
            given_errors: Mutex::default(),
        }
    }

    /// The gate of a task's own skill. End its use with [`Gate::close`].
    pub async fn open(
        task: Arc<RunningTask>,
        phone: Arc<TaskPhone>,
        conditions: Conditions,
    ) -> Self {
        let gate = Self::new(Authority::outermost(task), phone, conditions);
        if gate.authority.task.suite.restoration == Restoration::Deferred {
            return gate;
        }
        // An earlier task may have left something changed. If this fails, closing tries again.
        let _ = gate.with_call(async |call: &mut Call<'_>| restoration::restore(call).await).await;
        let _ = gate.with_call(async |call: &mut Call<'_>| rotation::restore(call).await).await;
        gate
    }

    /// The gate of a skill that this one calls, as the task `task_id`.
    pub async fn for_called_skill(
        &self,
        granted: Arc<GrantedSkill>,
        task_id: &str,
        conditions: Conditions,
    ) -> Result<Self> {
        let budget = &mut self.phone.0.lock().await.budget;
        budget.count_call()?;
        let authority =
            self.authority.for_called(ChainLink { granted, steps_before: budget.steps }, task_id);
        Ok(Self::new(authority, self.phone.clone(), conditions))
    }

    pub async fn check_may_call(&self) -> Result<()> {
        self.authority.task.control.check_not_stopped()?;
        self.authority.require(Capability::Call)?;
        self.authority.check_still_granted()?;
        self.skill.lock().await.verifier.check_not_finished()
    }

    /// Takes note of how a skill that this one called has ended. `None` if it could not start.
    pub async fn note_callee(&self, callee: Option<&Task>) {
        self.with_call(async |call: &mut Call<'_>| verify::note_callee(call, callee).await).await;
    }

    /// How many of the outermost task's steps have reached the phone.
    pub async fn steps_sent(&self) -> u32 {
        self.phone.0.lock().await.actions.sent
    }

    /// Notes an error on its way to the guest, and stops the task if it cannot go on. The error is
    /// not scrubbed: it may repeat the guest's own words, and hiding a secret among those would
    /// confirm a guess.
    pub fn note_error(&self, error: &Error) {
        self.authority.task.control.stop_if_fatal(error);
        locked(&self.given_errors).insert(error.code.clone(), error.clone());
    }

    pub fn last_error(&self, code: &str) -> Option<Error> {
        locked(&self.given_errors).get(code).cloned()
    }

    /// The input lock, which the work takes when it first uses the phone, is free again afterwards.
    async fn with_call<T>(&self, work: impl AsyncFnOnce(&mut Call<'_>) -> T) -> T {
        let mut state = self.phone.0.lock().await;
        let mut skill = self.skill.lock().await;
        let _input = state.lease.input_lock.guard();
        work(&mut Call::new(&self.authority, &mut state, &mut skill)).await
    }

    /// Serves one call of the guest's, which does the work of the built-in skill `work_of`.
    pub(crate) async fn serve<T>(
        &self,
        capability: Capability,
        work_of: &'static str,
        work: impl AsyncFnOnce(&mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        // A guest that only calls the host must still let deadlines and other tasks run.
        tokio::task::consume_budget().await;
        let mut state = self.phone.0.lock().await;
        let mut skill = self.skill.lock().await;
        let _input = state.lease.input_lock.guard();
        if self.authority.begin_work_of(work_of) {
            *locked(&skill.sight) = None;
        }
        let mut call = Call::new(&self.authority, &mut state, &mut skill);
        self.authority.task.control.check_not_stopped()?;
        let served = async {
            // The pipeline checks these for an action, so that its refusal is stored as a step.
            if !capability.acts() {
                self.authority.require(capability)?;
                self.authority.check_still_granted()?;
                pause::checkpoint(&mut call).await?;
            }
            work(&mut call).await
        };
        let served = served.await;
        if let Err(error) = &served {
            self.note_error(error);
            // The skill's work did not end with its callee.
            skill.verifier.verified_callee = None;
        }
        served
    }

    /// Checks the required conditions and these on a fresh screen. Gives whether that proves
    /// anything.
    pub async fn finish(&self, conditions: Vec<String>, source: CheckSource) -> Result<bool> {
        self.serve(Capability::Verify, "ui.wait", async move |call: &mut Call<'_>| {
            verify::finish(call, conditions, source).await
        })
        .await
    }

    /// The apps' names, for a planner's briefing. Like a look at the screen, it is no step.
    pub async fn app_names(&self) -> Result<Vec<String>> {
        self.serve(Capability::Inspect, "app.list", async |call: &mut Call<'_>| {
            crate::device_ops::app_facts::known_names(call).await
        })
        .await
    }

    /// Has typing this value into any app but `app` judged as carrying data between apps.
    pub async fn note_redacted_value(&self, value: &str, app: &str) {
        self.phone.0.lock().await.reads.redacted_values.insert((value.into(), app.into()));
    }

    /// What holds once the guest has returned, whether or not it asked.
    pub async fn final_checks(&self) -> Result<Checks> {
        self.with_call(async |call: &mut Call<'_>| verify::final_checks(call).await).await
    }

    /// Leaves the phone as the task found it, and adds what was learned to the task that has ended.
    pub async fn close(&self, ended: &mut Task) {
        let has_failed = ended.error.is_some();
        let closing = async move |call: &mut Call<'_>| {
            let mut crashes = Vec::new();
            if pause::try_lock_input(call).await.unwrap_or_default() {
                crashes = if has_failed {
                    crashes::crashes(call).await
                } else {
                    crashes::crashes_if_window_changed(call).await
                };
                if has_failed && let Err(error) = failure::keep_last_screen(call).await {
                    tracing::debug!(code = %error.code, "the screen of the failure was not kept");
                }
            }
            let mut notes: Vec<String> = crashes.iter().map(crash_note).collect();
            let restores = call.task.suite.restoration == Restoration::AtItsEnd;
            if restores && let Err(error) = rotation::restore(call).await {
                notes.push(format!(
                    "The display is still turned, and the next task will try again: {}.",
                    error.code
                ));
            }
            if restores && let Err(error) = restoration::restore(call).await {
                notes.push(format!(
                    "A change has not been put back, and the next task will try again: {}.",
                    error.code
                ));
            }
            notes.extend(call.session().end());
            if !has_failed
                && let Err(error) = call.trace.store(call.task, call.screens.history.last())
            {
                notes.push(format!("It cannot be replayed: {}.", error.message));
            }
            for note in notes {
                call.task.add_note(note);
            }
            crashes
        };
        ended.crashes = self.with_call(closing).await;
    }
}

#[async_trait]
impl PhoneCalls for Gate {
    async fn look(&self, options: ViewOptions) -> Result<ScreenInfo> {
        self.serve(Capability::Observe, "ui.observe", async move |call: &mut Call<'_>| {
            view::observe(call, options).await
        })
        .await
    }

    async fn find(&self, target: &str) -> Result<Vec<ElementInfo>> {
        self.serve(Capability::Observe, "ui.find", async move |call: &mut Call<'_>| {
            view::find(call, target).await
        })
        .await
    }

    async fn wait_until(&self, condition: &str, timeout_ms: u32) -> Result<ScreenInfo> {
        self.serve(Capability::Observe, "ui.wait", async move |call: &mut Call<'_>| {
            verify::wait_until(call, condition, timeout_ms).await
        })
        .await
    }

    async fn act(&self, action: Action) -> Result<Change> {
        self.serve(action.capability(), action.skill(), async move |call: &mut Call<'_>| {
            actions::operation::perform(call, &action).await
        })
        .await
    }

    async fn scroll_to(&self, search: Search) -> Result<Change> {
        self.serve(Capability::Observe, "ui.scroll", async move |call: &mut Call<'_>| {
            scroll::scroll_to(call, search).await
        })
        .await
    }

    async fn collect(&self, search: Search) -> Result<Collection> {
        self.serve(Capability::Observe, "ui.scroll", async move |call: &mut Call<'_>| {
            scroll::collect(call, search).await
        })
        .await
    }

    async fn finish_verify(&self, conditions: Vec<String>) -> Result<bool> {
        self.finish(conditions, CheckSource::Skill).await
    }

    async fn screenshot(&self, options: ScreenshotOptions) -> Result<Picture> {
        self.serve(Capability::Screenshot, "ui.screenshot", async move |call: &mut Call<'_>| {
            pictures::capture(call, options).await
        })
        .await
    }

    async fn run_device_op(&self, op: DeviceOp) -> Result<Value> {
        self.serve(op.capability(), op.skill(), async move |call: &mut Call<'_>| {
            device_ops::operation::perform(call, &op).await
        })
        .await
    }

    async fn read_text(&self, options: ViewOptions) -> Result<ScreenInfo> {
        self.serve(Capability::Vision, "ui.observe", async move |call: &mut Call<'_>| {
            call.authority.require(Capability::Observe)?;
            call.screens.want_ocr();
            view::observe(call, options).await
        })
        .await
    }

    async fn payments(&self) -> Result<u32> {
        self.authority.task.control.check_not_stopped()?;
        Ok(self.phone.0.lock().await.actions.payments)
    }

    async fn locate(&self, description: &str) -> Result<ElementInfo> {
        self.serve(Capability::Vision, "ui.locate", async move |call: &mut Call<'_>| {
            actions::point_target::locate(call, description).await
        })
        .await
    }
}
