//! An action's way through the pipeline.

use async_trait::async_trait;
use thenar_core::{
    Action, ApprovalRequest, Capability, Change, Decision, Effect, Error, Gesture, Key, Outcome,
    Press, Result, Step, apps, code,
};
use thenar_device::{Command, Input, LaunchEntry, LaunchMode, TARGET_MOVED};
use thenar_policy::Guard;
use thenar_screen::{Focus, Role};

use crate::actions::plan::{Plan, PlannedInput, send};
use crate::actions::read_back::{self, Field};
use crate::actions::{drawn_field, gesture, planning, question, slider};
use crate::authority::denial;
use crate::history::trace::ActionRecord;
use crate::pipeline::{self, Initiator, Operation, Proposal, Work};
use crate::reading::settings_pages::is_settings;
use crate::reading::snapshots::{self, Aftermath, Freshness};
use crate::reading::{app_names, pixels, sight, view};
use crate::stages::Journaled;
use crate::state::call::Call;

/// A list of suggestions closes first, and then the keyboard.
const MAX_KEYBOARD_CLOSINGS: usize = 2;

/// How often an action is planned anew because its target moved before anything was sent.
const MAX_REPLANS: usize = 2;

struct ScreenAction<'a>(&'a Action);

enum Progress {
    NothingSent,
    /// The screen that follows has yet to be read. `resumed_over` was in front before a resume.
    Sent {
        resumed_over: Option<Focus>,
    },
    /// Typing and sliding read the screen themselves, to check what they have set.
    ReadBack(Aftermath),
}

/// Notes where the plan's effect belongs, and whether what it opens is reached from Settings.
fn begin_acting(call: &mut Call<'_>, plan: &Plan) {
    let beneath = call.screens.current.as_ref().and_then(|seen| seen.beneath.clone());
    call.begin_acting(&plan.request.app);
    let actions = &mut *call.actions;
    let Some(screen) = &plan.screen else {
        actions.pressed_in_settings = matches!(plan.input, PlannedInput::Panel(_));
        return;
    };
    actions.pressed_in_settings = is_settings(&screen.snapshot) && !plan.request.passing;
    if screen.snapshot.is_launcher() {
        actions.expected_app = None;
    } else if screen.snapshot.from_settings {
        actions.expected_app = Some(apps::SETTINGS.into());
    } else if beneath.is_some() {
        actions.expected_app = beneath;
    }
}

fn field_of(plan: &Plan) -> Result<Field> {
    match (&plan.screen, plan.element) {
        (Some(screen), Some(index)) => Ok(Field { screen: screen.clone(), index }),
        _ => Err(Error::new(code::INTERNAL, "this plan has no element to set")),
    }
}

async fn launch(
    call: &mut Call<'_>,
    step: &mut Journaled,
    entry: &LaunchEntry,
    mode: LaunchMode,
) -> Result<Progress> {
    let focus = call.phone().windows().await?.focus;
    if call.screens.history.is_empty() {
        call.screens.first_app =
            focus.as_ref().map(|focus| focus.package.clone()).filter(|app| !app.is_empty());
    }
    send(call, step, Command::Launch { entry: entry.clone(), mode }, None).await?;
    Ok(Progress::Sent { resumed_over: if mode == LaunchMode::Resume { focus } else { None } })
}

/// Which app an icon opens is known only afterwards, so that is when policy hears of it.
fn judge_opened_app(call: &mut Call<'_>, labels: &[String], app: &str) -> Result<()> {
    app_names::learn_icon(call, labels, app)?;
    let decision = call.authority.decide(&call.task.request(Capability::Launch, app))?;
    if decision.effect == Effect::Deny {
        let error = denial("opening the app behind that icon", &decision).after_input();
        call.task.control.stop(error.clone());
        return Err(error);
    }
    Ok(())
}

async fn read_effect(
    call: &mut Call<'_>,
    plan: &Plan,
    resumed_over: Option<Focus>,
) -> Result<Change> {
    let before = plan.screen.as_deref();
    let opened_before = std::mem::take(&mut call.screens.opened_by);
    let aftermath = snapshots::settle(call, before).await?;
    let seen = &aftermath.seen;
    let mut change = view::change_after_input(call, before, &aftermath)?;
    if resumed_over.is_some() && resumed_over == seen.snapshot.windows.focus {
        change.changed = false;
        change.new_page = false;
    }
    let tapped_labels: Vec<String> = match (&plan.input, plan.element()) {
        (PlannedInput::Single(Input::Tap(_)), Some(element)) => {
            element.labels().into_iter().map(Into::into).collect()
        }
        _ => Vec::new(),
    };
    let after = sight::sight_of(call, seen)?;
    gesture::confirm_drop(call, plan, &after);
    let acted_in = &plan.request.app;
    if matches!(plan.input, PlannedInput::Single(Input::Key(Key::Home))) {
        call.reads.launcher = Some(after.app().into());
        call.reads.apps_read.remove(after.app());
    } else if call.reads.launcher.as_ref() == Some(acted_in)
        && after.app() != acted_in
        && aftermath.at_rest
    {
        let opened = seen.beneath.as_deref().filter(|app| app != acted_in).unwrap_or(after.app());
        judge_opened_app(call, &tapped_labels, opened)?;
    }
    let opened_by = if change.new_page { tapped_labels } else { opened_before };
    call.screens.revise_last(|seen| seen.opened_by.clone_from(&opened_by));
    call.screens.opened_by = opened_by;
    Ok(change)
}

#[async_trait]
impl Operation for ScreenAction<'_> {
    type Plan = Plan;
    type Progress = Progress;
    type Output = Change;

    fn describe(&self) -> (&'static str, &str) {
        self.0.describe()
    }

    fn capability(&self) -> Capability {
        self.0.capability()
    }

    async fn plan(
        &self,
        call: &mut Call<'_>,
        freshness: Freshness,
        step: &mut Step,
    ) -> Result<Proposal<Plan>> {
        let plan = planning::plan(call, self.0, freshness).await?;
        step.app = Some(plan.request.app.clone()).filter(|app| !app.is_empty());
        let element = plan.element().filter(|element| element.role != Role::List);
        step.element = element.map(|element| call.task.redactor.scrub(&element.describe()));
        step.point = plan.point().map(|point| vec![point.x, point.y]);
        step.aim = plan.aim(call.screens.last_evidence.as_ref());
        let work = match plan.input {
            PlannedInput::Nothing => Work::Nothing,
            PlannedInput::UnderKeyboard => Work::Postponed,
            _ => Work::Input,
        };
        Ok(Proposal { request: plan.request.clone(), plan, work })
    }

    fn question(&self, call: &Call<'_>, plan: &Plan, decision: &Decision) -> ApprovalRequest {
        question::question(call, self.0, plan, decision)
    }

    fn is_covered(&self, earlier: &Plan, later: &Plan) -> Result<bool> {
        Ok(question::is_same_effect(earlier, later))
    }

    async fn confirm(&self, call: &mut Call<'_>, plan: &Plan) -> Result<()> {
        let touches = matches!(
            plan.input,
            PlannedInput::Single(
                Input::Tap(_) | Input::LongPress(_) | Input::MultiTap { .. } | Input::Drag { .. }
            ) | PlannedInput::DrawnText { .. }
        );
        match (&plan.screen, plan.element) {
            (Some(screen), Some(index)) if touches && screen.elements[index].ocr => {
                pixels::confirm_drawn(call, screen, index).await
            }
            _ => Ok(()),
        }
    }

    async fn send(
        &self,
        call: &mut Call<'_>,
        plan: &Plan,
        step: &mut Journaled,
    ) -> Result<Progress> {
        if !matches!(plan.input, PlannedInput::Nothing) {
            begin_acting(call, plan);
        }
        let command = match &plan.input {
            PlannedInput::Nothing | PlannedInput::UnderKeyboard => {
                return Ok(Progress::NothingSent);
            }
            PlannedInput::Text(text) => {
                return read_back::send_text(call, step, plan, field_of(plan)?, text)
                    .await
                    .map(Progress::ReadBack);
            }
            PlannedInput::DrawnText { point, text } => {
                let typed =
                    drawn_field::send_drawn_text(call, step, plan, field_of(plan)?, *point, text)
                        .await;
                return typed.map(Progress::ReadBack);
            }
            PlannedInput::Slide(slide) => {
                let Field { screen, index } = field_of(plan)?;
                return slider::send_slide(call, step, plan, &screen, index, *slide)
                    .await
                    .map(Progress::ReadBack);
            }
            PlannedInput::Launch { entry, mode } => return launch(call, step, entry, *mode).await,
            PlannedInput::Single(input) => Command::Input(input.clone()),
            PlannedInput::Panel(panel) => Command::OpenPanel(*panel),
        };
        send(call, step, command, plan.element()).await?;
        Ok(Progress::Sent { resumed_over: None })
    }

    async fn settle(&self, call: &mut Call<'_>, plan: &Plan, progress: Progress) -> Result<Change> {
        let before = plan.screen.as_deref();
        match progress {
            Progress::NothingSent => {
                if let (Action::Gesture(Gesture::SetSlider { .. }), Some(screen), Some(index)) =
                    (self.0, before, plan.element)
                {
                    slider::note_value(call, screen, index, call.proof_of_unchanged());
                }
                before.map_or(Ok(Change::default()), |screen| view::change(call, before, screen))
            }
            Progress::Sent { resumed_over } => read_effect(call, plan, resumed_over).await,
            Progress::ReadBack(aftermath) => view::change_after_input(call, before, &aftermath),
        }
    }

    fn conclude(&self, call: &mut Call<'_>, plan: &Plan, change: &Change, step: &mut Step) {
        step.changed = Some(change.changed);
        let Some(now) = call.screens.history.last() else { return };
        let was_asked =
            step.decision.as_ref().is_some_and(|decision| decision.effect == Effect::Ask);
        // A view's key means nothing to a later task, and a skill that is learned needs a target.
        let action = match self.0 {
            Action::PressView { press: Press::DoubleTap, .. } => {
                Action::Gesture(Gesture::MultiTap { target: String::new(), count: 2 })
            }
            Action::PressView { press, .. } => {
                Action::Tap { target: String::new(), long: *press == Press::Long }
            }
            other => other.clone(),
        };
        call.trace.add(ActionRecord {
            action,
            app: plan.request.app.clone(),
            element: plan
                .element()
                .map(|element| (element.bounds.sides(), element.role.as_str().into())),
            destination: plan.screen.as_ref().zip(plan.destination).map(|(screen, index)| {
                let place = &screen.elements[index];
                (place.bounds.sides(), place.role.as_str().into())
            }),
            changes_before: Vec::new(),
            started: match &plan.input {
                PlannedInput::Launch { entry, .. } => Some(entry.component.clone()),
                PlannedInput::Panel(panel) => Some(panel.action.into()),
                _ => None,
            },
            guarded: was_asked
                || call.authority.guards(&plan.request).is_ok_and(|guards| !guards.is_empty()),
            changed: change.changed,
            from: plan.screen.as_ref().map(|screen| screen.snapshot.clone()),
            to: now.snapshot.clone(),
        });
    }
}

/// A step of the host's own. Gives whether anything closed.
pub(crate) async fn close_keyboard(call: &mut Call<'_>) -> Result<bool> {
    let closed =
        pipeline::run(call, &ScreenAction(&Action::Key(Key::HideKeyboard)), Initiator::Host)
            .await?;
    Ok(closed.is_some_and(|change| change.changed))
}

/// If an action has led to a page that is beyond the skill's grant, asks now, and gives that page.
async fn enter_page_beyond_grant(call: &mut Call<'_>, change: Change) -> Result<Change> {
    let is_beyond_grant = call.screens.history.last().is_some_and(|seen| {
        let request =
            call.authority.request_on(&seen.snapshot, Capability::Observe, seen.snapshot.app());
        request.guard == Some(Guard::VendorSettings)
    });
    if change.screen.in_scope || !is_beyond_grant {
        return Ok(change);
    }
    let screen = sight::screen(call, Freshness::Recent).await?;
    Ok(Change { settled: change.settled, ..view::change(call, None, &screen)? })
}

/// Each try is a step of its own, which policy judges on a new screen.
async fn follow_target(call: &mut Call<'_>, action: &Action) -> Result<Option<Change>> {
    let has_moved = |error: &Error| {
        error.outcome == Outcome::Rejected && error.details.contains_key(TARGET_MOVED)
    };
    for _ in 0..MAX_REPLANS {
        match pipeline::run(call, &ScreenAction(action), Initiator::Skill).await {
            Err(error) if has_moved(&error) => {}
            done => return done,
        }
    }
    pipeline::run(call, &ScreenAction(action), Initiator::Skill).await
}

/// Does an action that a skill asks for, closing the keyboard first if that is in the way.
pub(crate) async fn perform(call: &mut Call<'_>, action: &Action) -> Result<Change> {
    if let Action::Type { text, .. } | Action::Append { text, .. } = action {
        call.task.redactor.suspect(text);
    }
    for closings in 0..=MAX_KEYBOARD_CLOSINGS {
        if closings > 0 && !close_keyboard(call).await? {
            break;
        }
        if let Some(change) = follow_target(call, action).await? {
            return enter_page_beyond_grant(call, change).await;
        }
    }
    Err(Error::new(code::TARGET_COVERED, "the keyboard lies over the target, and does not close"))
}
