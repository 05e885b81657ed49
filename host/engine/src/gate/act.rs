//! One step: judged, journalled, sent once, and journalled again.

use serde_json::json;
use thenar_android::{Input, PANELS, Privacy};
use thenar_core::text::{fold, shorten};
use thenar_core::{Action, Capability, Change, Effect, Error, Key, Outcome, Result, Step, StepStatus, apps, code};
use thenar_policy::Guard;
use thenar_screen::{Element, Refs, Screen, redact};
use thenar_store::Actor;
use tokio::time::Instant;

use super::approve::Binding;
use super::judge::denial;
use super::plan::{Plan, Send};
use super::settings_page::is_settings;
use super::{Gate, Seat, Seen};
use crate::{Deed, locked};

const EVIDENCE_SIDE: u32 = 1_000;
/// How often a person is asked again because the screen changed while they decided.
const MAX_ASKS: usize = 3;
/// A list of suggestions closes first, and then the keyboard.
const MAX_UNCOVERINGS: usize = 2;

impl Seat {
    /// `on` is the element that the input is aimed at.
    pub(super) async fn send(&mut self, input: &Input, on: Option<&Element>) -> Result<()> {
        self.lease.session.send(input).await?;
        self.recorder.iter_mut().for_each(|recorder| recorder.sent(input, on.map(|on| on.bounds).unwrap_or_default()));
        Ok(())
    }

    /// The last screen is no longer the screen now.
    pub(super) fn begin_acting(&mut self, app: &str) {
        self.last = None;
        self.acted_at.get_or_insert_with(Instant::now);
        self.acted_in.insert(app.into());
        (self.acted_on, self.pressed_in_settings) = (Some(app.to_owned()).filter(|app| !app.is_empty()), false);
    }

    /// Notes where the plan's effect belongs, and whether what it opens is reached from Settings.
    fn begin_plan(&mut self, plan: &Plan) {
        let beneath = self.last.as_ref().and_then(|seen| seen.beneath.clone());
        self.begin_acting(&plan.request.app);
        let Some(screen) = &plan.screen else {
            self.pressed_in_settings = matches!(plan.send, Send::Panel(_));
            return;
        };
        self.pressed_in_settings = is_settings(&screen.snapshot) && !plan.request.passing;
        if screen.snapshot.is_launcher() {
            self.acted_on = None;
        } else if screen.snapshot.from_settings {
            self.acted_on = Some(apps::SETTINGS.into());
        } else if beneath.is_some() {
            self.acted_on = beneath;
        }
    }

    fn note_deed(&mut self, action: &Action, plan: &Plan, guarded: bool, changed: bool) {
        let Some(now) = self.history.last() else { return };
        self.deeds.add(Deed {
            action: action.clone(),
            app: plan.request.app.clone(),
            element: plan.element().map(|element| (element.bounds.sides(), element.role.as_str().into())),
            started: match &plan.send {
                Send::Launch { entry, .. } => Some(entry.component.clone()),
                Send::Panel(panel) => Some(PANELS[*panel].1.into()),
                _ => None,
            },
            guarded,
            changed,
            from: plan.screen.as_ref().map(|screen| screen.snapshot.clone()),
            to: now.snapshot.clone(),
        });
    }

    /// Reads the screen after input. `before` is the screen that the input was aimed at.
    pub(super) async fn settle(&mut self, before: Option<&Screen>) -> Result<(Seen, bool)> {
        let (before, resident) = (before.map(|screen| &*screen.snapshot), self.lease.session.uses_resident());
        let settled = async {
            let (snapshot, tree_rests) = self.lease.session.settle(before).await?;
            let (mut snapshot, digest) =
                (self.annotated(snapshot).await?, before.and_then(|before| before.pixels.as_ref()));
            let pixels_rest = self.add_pixels(&mut snapshot, Some(digest.map(|pixels| pixels.digest.as_str()))).await?;
            // An empty tree looks like one that is still loading.
            let rests = pixels_rest && (tree_rests || !resident && snapshot.pixels.is_some());
            Ok::<_, Error>((snapshot, rests))
        };
        let settled = settled.await;
        let (snapshot, settled) = settled.map_err(|error| {
            Error { message: format!("the input was sent, but then {}", error.message), ..error }
                .outcome(Outcome::Failed)
        })?;
        let seen = self.remember(snapshot);
        if !settled {
            self.last = None;
        }
        Ok((seen, settled))
    }
}

impl Gate {
    pub(super) fn check_not_finished(&self) -> Result<()> {
        match locked(&self.own).finished {
            true => Err(Error::new(code::ALREADY_FINISHED, "the skill may not act after finish-verify")),
            false => Ok(()),
        }
    }

    /// Refused steps count too, or a guest could fill the journal with them.
    fn check_budget(&self, seat: &Seat) -> Result<()> {
        let (engine, client) = (&self.run.engine, &self.run.request.caller);
        let spent = |whose: &str, limit: u32, hint: &str| {
            Err(Error::new(code::BUDGET_EXCEEDED, format!("{whose} has used its budget of {limit} actions")).hint(hint))
        };
        if let Some((entry, _)) =
            self.chain.iter().find(|(entry, first)| seat.steps - first > entry.skill.limits.actions)
        {
            return spent(
                &entry.skill.name,
                entry.skill.limits.actions,
                "Its author can raise limits.actions in skill.toml.",
            );
        }
        let budget = &engine.config.budget;
        if seat.steps > budget.task_actions {
            return spent(
                "the task",
                budget.task_actions,
                "The operator can raise budget.task_actions in config.toml.",
            );
        }
        match budget.client_actions {
            Some(limit) if engine.store.usage(Some(client))?.pop().unwrap_or_default().actions >= limit.into() => {
                spent(&format!("the client {client}"), limit, "Only the operator can reset it: thenar budget reset")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn actor(&self) -> Actor {
        let (run, entry) = (&self.run, self.entry());
        Actor {
            caller: run.request.caller.clone(),
            skill: entry.skill.name.clone(),
            digest: entry.digest().into(),
            device: run.device.name.clone(),
            task: run.id.clone(),
        }
    }

    pub(super) fn journal(&self, step: &Step) -> Result<()> {
        let (run, actor) = (&self.run, self.actor());
        let failure = step.error.as_ref().map(|error| &error.code);
        let (kind, detail) = match step.status {
            StepStatus::Pending | StepStatus::Rejected => (
                if step.status == StepStatus::Pending { "action" } else { "decision" },
                json!({
                    "step": step.number, "action": step.action, "target": redact(&step.target), "app": step.app,
                    "element": step.element.as_deref().map(redact), "effect": step.decision.as_ref().map(|decision| decision.effect),
                    "rule": step.decision.as_ref().map(|decision| &decision.rule), "error": failure,
                }),
            ),
            status => {
                ("result", json!({"step": step.number, "status": status, "changed": step.changed, "error": failure}))
            }
        };
        run.engine.store.save_step(&run.id, step, &actor, kind, detail)?;
        run.announce();
        Ok(())
    }

    /// A plan that policy, and a person if need be, has allowed on the screen as it is now.
    async fn authorise(&self, seat: &mut Seat, action: &Action, step: &mut Step) -> Result<Plan> {
        let (began, mut anew, mut approved, mut asks) = (Instant::now(), false, None::<Binding>, 0);
        loop {
            let planned = self.plan(seat, action, anew).await;
            let is_old = !anew && seat.last.as_ref().is_some_and(|seen| seen.at < began);
            let plan = match planned {
                Err(error) if is_old && error.is(code::TARGET_NOT_FOUND) => {
                    anew = true;
                    continue;
                }
                planned => planned?,
            };
            let decision = self.decide(&*self.run.engine.policy()?, &plan.request);
            let risky = !self.guards(&plan.request)?.is_empty()
                || decision.effect == Effect::Ask
                || matches!(plan.send, Send::Text { privacy: Privacy::Secret, .. });
            if is_old && risky && plan.screen.is_some() {
                anew = true;
                continue;
            }
            step.app = Some(plan.request.app.clone()).filter(|app| !app.is_empty());
            step.element = plan
                .element()
                .filter(|element| element.role != thenar_screen::Role::List)
                .map(|element| element.describe());
            step.point = plan.point().map(|point| vec![point.x, point.y]);
            step.aim = plan.aim(seat.pictured.as_ref());
            step.decision = Some(decision.clone());
            match decision.effect {
                Effect::Deny => return Err(denial(&format!("this {}", step.action.replace('_', " ")), &decision)),
                Effect::Ask if !matches!(plan.send, Send::Uncover | Send::Nothing) => {}
                _ => return Ok(plan),
            }
            let binding = Binding::new(action, &plan, &decision);
            if !approved.as_ref().is_some_and(|approved| approved.covers(&binding)) {
                asks += 1;
                if asks > MAX_ASKS {
                    return Err(Error::new(
                        code::SCREEN_CHANGED,
                        "the screen changed each time that the action was approved",
                    ));
                }
                if self.ask(seat, self.question(action, &plan, &decision)).await? {
                    (approved, anew) = (Some(binding), true);
                    continue;
                }
            }
            seat.task_approved = true;
            return Ok(plan);
        }
    }

    async fn authorise_and_confirm(&self, seat: &mut Seat, action: &Action, step: &mut Step) -> Result<Plan> {
        let plan = self.authorise(seat, action, step).await?;
        let touches = matches!(plan.send, Send::Input(Input::Tap(_) | Input::LongPress(_)) | Send::DrawnText { .. });
        if let Some((screen, index)) =
            plan.screen.as_ref().zip(plan.element).filter(|(screen, index)| touches && screen.elements[*index].ocr)
        {
            seat.confirm_drawn(screen, index).await?;
        }
        Ok(plan)
    }

    /// Sends the plan's input, and reads the screen that follows.
    async fn send(&self, seat: &mut Seat, plan: &Plan) -> Result<Change> {
        let before = plan.screen.as_deref();
        let session = &mut seat.lease.session;
        let mut focus_before = None;
        match &plan.send {
            Send::Nothing | Send::Uncover => {
                return before.map_or(Ok(Change::default()), |screen| self.change(before, screen, true));
            }
            Send::Text { .. } => return self.send_text(seat, plan).await,
            Send::DrawnText { point, text } => return self.send_drawn_text(seat, plan, *point, text).await,
            Send::Input(input) => seat.send(input, plan.element()).await?,
            Send::Panel(panel) => {
                session.open_panel(*panel).await?;
                seat.recorder.iter_mut().for_each(|recorder| recorder.launched("panel", PANELS[*panel].1));
            }
            Send::Launch { entry, from_start } => {
                let focus = session.driver().windows().await?.focus;
                if seat.history.is_empty() {
                    seat.first_app = focus.as_ref().map(|focus| focus.package.clone()).filter(|app| !app.is_empty());
                }
                focus_before = focus.filter(|_| !from_start);
                session.launch(entry, *from_start).await?;
                let how = if *from_start { "open" } else { "resume" };
                seat.recorder.iter_mut().for_each(|recorder| recorder.launched(how, &entry.component));
            }
        }
        let opened_before = std::mem::take(&mut seat.opened_by);
        let (seen, settled) = seat.settle(before).await?;
        let after = self.reveal(seat, &seen)?;
        let mut change = self.change(before, &after, settled)?;
        if focus_before.is_some() && focus_before == seen.snapshot.windows.focus {
            (change.changed, change.new_page) = (false, false);
        }
        let tapped = plan.element().filter(|_| matches!(plan.send, Send::Input(Input::Tap(_))));
        let labels: Vec<String> = tapped.iter().flat_map(|element| element.labels()).map(Into::into).collect();
        if matches!(plan.send, Send::Input(Input::Key(Key::Home))) {
            seat.launcher = Some(after.app().into());
            seat.apps_read.remove(after.app());
        } else if seat.launcher.as_ref() == Some(&plan.request.app) && after.app() != plan.request.app && settled {
            let opened = seen.beneath.as_deref().filter(|app| *app != plan.request.app).unwrap_or(after.app());
            seat.names.extend(labels.iter().map(|label| (fold(label), opened.into())));
            if let [label] = labels.as_slice() {
                self.learn_name(label, opened)?;
            }
            // Which app an icon opens is known only now.
            let decision = self.decide(&*self.run.engine.policy()?, &self.request(Capability::Launch, opened));
            if decision.effect == Effect::Deny {
                let error = denial("opening the app behind that icon", &decision).outcome(Outcome::Failed);
                self.run.stop(error.clone());
                return Err(error);
            }
        }
        seat.opened_by = if change.new_page { labels } else { opened_before };
        seat.history
            .last_mut()
            .into_iter()
            .chain(&mut seat.last)
            .for_each(|seen| seen.opened_by.clone_from(&seat.opened_by));
        Ok(change)
    }

    /// A new step, and whether the skill may take one that needs this capability.
    pub(super) fn begin_step(
        &self,
        seat: &mut Seat,
        (word, target): (&str, &str),
        needs: Option<Capability>,
    ) -> Result<(Step, Result<()>)> {
        self.run.check_not_stopped()?;
        seat.steps += 1;
        seat.probed_at = None;
        let step = Step {
            number: seat.steps,
            task: self.task.clone(),
            skill: self.entry().skill.name.clone(),
            action: word.into(),
            target: shorten(&self.run.scrub(&shorten(target, 4_000)), 300),
            ..Step::default()
        };
        let allowed = self
            .check_budget(seat)
            .and_then(|()| self.check_not_finished())
            .and_then(|()| self.entries().try_for_each(|entry| self.run.engine.check_not_revoked(entry)))
            .and_then(|()| needs.map_or(Ok(()), |capability| self.require(capability)));
        Ok((step, allowed))
    }

    pub(super) fn reject<T>(&self, step: &Step, error: Error) -> Result<T> {
        let error = error.outcome(Outcome::Rejected);
        let stored = error.clone().map_text(|text| self.run.scrub(text));
        self.journal(&Step { status: StepStatus::Rejected, error: Some(stored), ..step.clone() }).and(Err(error))
    }

    pub(super) fn end_step<T>(&self, mut step: Step, began: Instant, done: Result<T>) -> Result<T> {
        step.status = match done.as_ref().map_err(|error| error.outcome) {
            Ok(_) => StepStatus::Done,
            Err(Outcome::Rejected) => StepStatus::Rejected,
            Err(Outcome::Failed) => StepStatus::Failed,
            Err(Outcome::Unknown) => StepStatus::Unknown,
        };
        (step.error, step.duration_ms) = (done.as_ref().err().cloned(), Some(began.elapsed().as_millis() as u64));
        self.journal(&step).map_err(|error| error.outcome(Outcome::Unknown)).and(done)
    }

    /// `None` if the keyboard must be closed first. With `implied`, the host chose the action and the skill
    /// needs no capability for it.
    pub(super) async fn step(&self, seat: &mut Seat, action: &Action, implied: bool) -> Result<Option<Change>> {
        let began = Instant::now();
        let (mut step, allowed) = self.begin_step(seat, action.describe(), (!implied).then(|| action.capability()))?;
        let planned = match allowed {
            Ok(()) => self.authorise_and_confirm(seat, action, &mut step).await,
            Err(error) => Err(error),
        };
        let plan = match planned {
            Ok(Plan { send: Send::Uncover, .. }) => {
                seat.steps -= 1;
                return Ok(None);
            }
            Ok(plan) => plan,
            Err(error) => return self.reject(&step, error),
        };
        let _acting = self.run.acting.lock().await;
        self.run.check_not_stopped()?;
        self.journal(&step)?;
        if !matches!(plan.send, Send::Nothing) {
            seat.begin_plan(&plan);
        }
        let sent = self.give(self.send(seat, &plan).await.map_err(|error| {
            // The phone's complaint may repeat what was typed.
            let error = error.map_text(|text| self.run.scrub(text));
            match error.is(code::STORAGE_FAILED) || error.is(code::INVALID_CONFIG) {
                true => error.outcome(Outcome::Failed),
                false => error,
            }
        }));
        seat.sent += u32::from(!sent.as_ref().is_err_and(|error| error.outcome == Outcome::Rejected));
        step.changed = sent.as_ref().ok().map(|change| change.changed);
        if let Some(changed) = step.changed {
            let asked = step.decision.as_ref().is_some_and(|decision| decision.effect == Effect::Ask);
            let guarded = asked || self.guards(&plan.request).is_ok_and(|guards| !guards.is_empty());
            seat.note_deed(action, &plan, guarded, changed);
        }
        step.evidence = self.evidence(seat).await;
        self.end_step(step, began, sent).map(Some)
    }

    /// A step is done whether or not its picture can be taken.
    pub(super) async fn evidence(&self, seat: &mut Seat) -> Option<String> {
        let seen = seat.last.clone().filter(|_| self.run.request.evidence || self.run.engine.config.evidence)?;
        let screen = self.sight_of(seat, &seen).ok().filter(|screen| screen.in_scope)?;
        let artifact = self.picture(seat, screen.clone(), EVIDENCE_SIDE, Refs::new()).await.ok()?.0.artifact;
        seat.pictured = Some((screen.hash.clone(), artifact.clone()));
        Some(artifact)
    }

    /// If the action has led to a page that is beyond the skill's grant, asks now, and gives that page.
    async fn enter(&self, seat: &mut Seat, change: Change) -> Result<Change> {
        let is_beyond_grant = |seen: &Seen| {
            self.request_on(&seen.snapshot, Capability::Observe, seen.snapshot.app()).guard
                == Some(Guard::VendorSettings)
        };
        if change.screen.in_scope || !seat.history.last().is_some_and(is_beyond_grant) {
            return Ok(change);
        }
        let screen = self.screen(seat, false).await?;
        self.change(None, &screen, change.settled)
    }

    pub(super) async fn perform(&self, seat: &mut Seat, action: &Action) -> Result<Change> {
        for closed in 0..=MAX_UNCOVERINGS {
            if closed > 0
                && !self.step(seat, &Action::Key(Key::HideKeyboard), true).await?.is_some_and(|change| change.changed)
            {
                break;
            }
            if let Some(change) = self.step(seat, action, false).await? {
                return self.enter(seat, change).await;
            }
        }
        Err(Error::new(code::TARGET_COVERED, "the keyboard lies over the target, and does not close"))
    }
}
