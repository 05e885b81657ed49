//! The one way that a step takes, whether it is a tap or the install of an app: it is planned,
//! authorized, journaled, sent once, and settled.

use async_trait::async_trait;
use thenar_core::text::shorten;
use thenar_core::{
    Approval, ApprovalRequest, Capability, Decision, Error, Outcome, Result, Step, code,
};
use thenar_policy::{Guard, Request};
use tokio::time::Instant;
use tracing::Instrument;

use crate::reading::pictures;
use crate::reading::snapshots::Freshness;
use crate::stages::{self, Authorized, Journaled, Judgement, Planned};
use crate::state::call::Call;

use crate::{approval, pause};

/// How often a person is asked again because the screen changed while they decided.
const MAX_ASKS: usize = 3;

/// What a plan comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// It sends the phone commands, and is never cut short.
    Input,
    /// It only asks the phone for facts.
    Reading,
    /// What was asked for is so already.
    Nothing,
    /// Another step must come first, so this one is not taken.
    Postponed,
}

pub(crate) struct Proposal<P> {
    pub plan: P,
    /// Its effect, for policy.
    pub request: Request,
    pub work: Work,
}

/// Who wants a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Initiator {
    Skill,
    /// The host needs it in order to do what the skill asked, so it takes no capability.
    Host,
}

/// What differs from one kind of step to another.
#[async_trait]
pub(crate) trait Operation: Sync {
    type Plan: Send + Sync;
    /// What the sending hands on to the settling.
    type Progress: Send;
    type Output: Send;

    /// Its word in the journal, and what it is aimed at.
    fn describe(&self) -> (&'static str, &str);

    fn capability(&self) -> Capability;

    /// Works out the exact effect on the phone as it is now, and notes its place in `step`.
    async fn plan(
        &self,
        call: &mut Call<'_>,
        freshness: Freshness,
        step: &mut Step,
    ) -> Result<Proposal<Self::Plan>>;

    fn question(&self, call: &Call<'_>, plan: &Self::Plan, decision: &Decision) -> ApprovalRequest;

    /// Whether an approval of the earlier plan covers the later. An error ends the step instead of
    /// asking again.
    fn is_covered(&self, earlier: &Self::Plan, later: &Self::Plan) -> Result<bool>;

    /// A last look at the phone before the intent is stored.
    async fn confirm(&self, _call: &mut Call<'_>, _plan: &Self::Plan) -> Result<()> {
        Ok(())
    }

    async fn send(
        &self,
        call: &mut Call<'_>,
        plan: &Self::Plan,
        step: &mut Journaled,
    ) -> Result<Self::Progress>;

    /// Finds out what came of it.
    async fn settle(
        &self,
        call: &mut Call<'_>,
        plan: &Self::Plan,
        progress: Self::Progress,
    ) -> Result<Self::Output>;

    /// Notes a step that has been done.
    fn conclude(
        &self,
        _call: &mut Call<'_>,
        _plan: &Self::Plan,
        _output: &Self::Output,
        _step: &mut Step,
    ) {
    }
}

/// What a person has agreed to.
struct Approved<P> {
    plan: P,
    app: String,
    guards: Vec<String>,
    approval: Approval,
}

/// `None` if the step is postponed.
type Admitted<P> = Option<(Proposal<P>, Authorized)>;

/// A plan that policy, and a person if need be, has allowed on the phone as it is now.
async fn authorize<O: Operation>(
    call: &mut Call<'_>,
    operation: &O,
    step: &mut Step,
) -> Result<Admitted<O::Plan>> {
    let mut approved: Option<Approved<O::Plan>> = None;
    for asks in 0..=MAX_ASKS {
        let freshness = if approved.is_some() { Freshness::New } else { Freshness::Recent };
        let mut proposal = operation.plan(call, freshness, step).await?;
        proposal.request.task_approved = call.actions.is_approved;
        let judgement = Planned { step, request: &proposal.request }.judge(call.authority)?;
        if approved.is_none() {
            pause::check_same_app(call, &proposal.request)?;
        }
        if let Some(earlier) = &approved
            && !operation.is_covered(&earlier.plan, &proposal.plan)?
        {
            // Policy might let it into the other app unasked, though it was never meant for that.
            if earlier.app != proposal.request.app {
                return Err(pause::meant_for_another_app());
            }
            approved = None;
        }
        let unapproved = match judgement {
            _ if proposal.work == Work::Postponed => return Ok(None),
            Judgement::Allowed(authorized) => return Ok(Some((proposal, authorized))),
            Judgement::NeedsApproval(unapproved) if proposal.work == Work::Nothing => {
                return Ok(Some((proposal, unapproved.without_input())));
            }
            Judgement::NeedsApproval(unapproved) => unapproved,
        };
        let approval = match approved.take() {
            Some(earlier) if earlier.guards == unapproved.decision.guards => earlier.approval,
            _ if asks == MAX_ASKS => break,
            _ => {
                let question = operation.question(call, &proposal.plan, &unapproved.decision);
                let decision = &unapproved.decision;
                let waits = !approval::is_given_in_advance(call, &question.app, decision);
                let approval = approval::ask(call, question, decision).await?;
                if waits {
                    // The phone may have changed while the person decided, so it is planned again.
                    approved = Some(Approved {
                        plan: proposal.plan,
                        app: proposal.request.app,
                        guards: unapproved.decision.guards,
                        approval,
                    });
                    continue;
                }
                approval
            }
        };
        call.actions.is_approved |= operation.capability().acts();

        return Ok(Some((proposal, unapproved.approve(&approval)?)));
    }
    Err(Error::new(
        code::SCREEN_CHANGED,
        "the screen changed each time that the action was approved",
    ))
}

/// All that can refuse a step, before anything is stored as an intent.
async fn admit<O: Operation>(
    call: &mut Call<'_>,
    operation: &O,
    initiator: Initiator,
    step: &mut Step,
) -> Result<Admitted<O::Plan>> {
    pause::checkpoint(call).await?;
    call.budget.check_steps(call.authority)?;
    call.verifier.check_not_finished()?;
    call.authority.check_still_granted()?;
    if initiator == Initiator::Skill {
        call.authority.require(operation.capability())?;
    }
    let admitted = authorize(call, operation, step).await?;
    if let Some((proposal, _)) = &admitted {
        operation.confirm(call, &proposal.plan).await?;
    }
    Ok(admitted)
}

async fn take_step<O: Operation>(
    call: &mut Call<'_>,
    operation: &O,
    initiator: Initiator,
    mut step: Step,
) -> Result<Option<O::Output>> {
    let began = Instant::now();
    let task = call.task;
    let authority = call.authority;
    let (Proposal { plan, work, request }, authorized) =
        match admit(call, operation, initiator, &mut step).await {
            Ok(Some(admitted)) => admitted,
            Ok(None) => {
                call.budget.steps -= 1;
                return Ok(None);
            }
            Err(error) => return Err(stages::refuse(step, error, authority)),
        };

    let acts = work != Work::Reading;
    let _acting = if acts { Some(task.control.begin_acting().await) } else { None };
    task.control.check_not_stopped()?;
    let may_pay = authority.guards(&request)?.contains(&Guard::Pay);
    let mut journaled = authorized.journal(authority)?;
    let progress = operation.send(call, &plan, &mut journaled).await;
    let mut settled =
        journaled.close(progress).settle(|progress| operation.settle(call, &plan, progress)).await;

    // The phone's complaint may repeat what was typed.
    settled.result =
        settled.result.map_err(|error| error.map_text(|text| task.redactor.scrub(text)));
    match &settled.result {
        Ok(output) => operation.conclude(call, &plan, output, &mut settled.step),
        Err(error) => task.control.stop_if_fatal(error),
    }
    if acts {
        let was_refused =
            settled.result.as_ref().is_err_and(|error| error.outcome == Outcome::Rejected);
        call.actions.sent += u32::from(!was_refused);
        call.actions.payments += u32::from(may_pay && !was_refused);
        // A step is done whether or not its picture can be taken.
        settled.step.evidence = pictures::evidence(call).await.unwrap_or_default();
    }
    settled.record(began.elapsed(), authority).map(Some)
}

/// Takes one step. `None` if it is postponed.
pub(crate) async fn run<O: Operation>(
    call: &mut Call<'_>,
    operation: &O,
    initiator: Initiator,
) -> Result<Option<O::Output>> {
    call.task.control.check_not_stopped()?;
    call.budget.steps += 1;
    if !call.session().abilities().checks_target {
        call.screens.require_probe();
    }
    let (action, target) = operation.describe();
    let step = Step {
        number: call.budget.steps,
        task: call.authority.own_task.clone(),
        skill: call.authority.name_of(call.authority.own_skill()).into(),
        action: action.into(),
        target: shorten(&call.task.redactor.scrub(&shorten(target, 4_000)), 300),
        ..Step::default()
    };
    // The target is not logged, since it can name what was typed.
    let span = tracing::info_span!("step", number = step.number, action = %action);
    take_step(call, operation, initiator, step).instrument(span).await
}
