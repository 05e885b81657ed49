//! Asking a person.

use std::time::Duration;

use thenar_core::text::one_line;
use thenar_core::{
    Approval, ApprovalRequest, ApprovalStatus, Capability, Decision, Error, Result, code,
};
use thenar_device::Hold;
use thenar_store::ApprovalStore;
use tokio::time::{Instant, timeout_at};

use crate::authority::Authority;
use crate::grant::Origin;
use crate::pause;
use crate::state::call::Call;
use crate::task::Approvals;

/// `doing` follows "wants to". An empty `app` is not mentioned.
pub(crate) fn question(
    authority: &Authority,
    app: &str,
    action: &str,
    doing: &str,
    decision: &Decision,
) -> ApprovalRequest {
    // The person must hear of the stranger, not of the built-in skill that it calls.
    let granted = authority.third_party().unwrap_or(&authority.task.skill);
    let publisher = granted.package.publisher();
    let provenance = match (granted.origin, &granted.key) {
        (Origin::BuiltIn, _) => "built in".into(),
        (_, Some(_)) => format!("{publisher}, signed"),
        (_, None) => format!("{publisher}, unsigned"),
    };
    let skill = &granted.skill.name;
    let device = &authority.task.device.name;
    let place = if app.is_empty() { String::new() } else { format!(" in {app}") };
    let reason = &decision.reason;
    ApprovalRequest {
        summary: one_line(&format!(
            "{skill} ({provenance}) wants to {doing}{place} on {device}: {reason}."
        )),
        skill: skill.clone(),
        publisher: publisher.into(),
        digest: granted.digest().into(),
        device: device.clone(),
        app: app.into(),
        action: action.into(),
        element: None,
        aim: None,
        effect: reason.clone(),
        rule: decision.rule.clone(),
        screen_text: Vec::new(),
        impact: serde_json::Value::Null,
    }
}

fn refusal(code: &str, why: &str, request: &ApprovalRequest) -> Error {
    Error::new(code, format!("{why}: {}", request.summary)).detail("rule", request.rule.as_str())
}

/// Gives the approval once it has been spent.
async fn wait_for_answer(
    approvals: &ApprovalStore,
    asked: &Approval,
    lasts: Duration,
    caller: &str,
) -> Result<Approval> {
    let expires = Instant::now() + lasts;
    let mut changes = approvals.subscribe();
    loop {
        match approvals.get(&asked.id)?.status {
            ApprovalStatus::Pending if Instant::now() < expires => {
                let _ = timeout_at(expires, changes.changed()).await;
            }
            ApprovalStatus::Pending => {
                // An answer may have come at the last moment, which the next round finds.
                let expired = approvals.change_status(
                    &asked.id,
                    ApprovalStatus::Pending,
                    ApprovalStatus::Expired,
                    caller,
                );
                if let Err(error) = expired
                    && error.is(code::STORAGE_FAILED)
                {
                    return Err(error);
                }
            }
            ApprovalStatus::Approved => {
                return approvals.change_status(
                    &asked.id,
                    ApprovalStatus::Approved,
                    ApprovalStatus::Used,
                    caller,
                );
            }
            ApprovalStatus::Expired => {
                return Err(refusal(
                    code::APPROVAL_EXPIRED,
                    "nobody approved this in time",
                    &asked.request,
                ));
            }
            ApprovalStatus::Denied | ApprovalStatus::Used | ApprovalStatus::Interrupted => {
                let declined =
                    refusal(code::APPROVAL_DENIED, "the user declined this", &asked.request);
                return Err(declined.hint("Do not try it another way."));
            }
        }
    }
}

/// Whether the operator has agreed to this before the task began.
pub(crate) fn is_given_in_advance(call: &Call<'_>, app: &str, decision: &Decision) -> bool {
    let in_front = call.screens.history.last().filter(|seen| seen.snapshot.app() == app);
    let beneath = in_front.and_then(|seen| seen.beneath.as_deref());
    call.task.approvals == Approvals::Yes || call.task.suite.approves(app, beneath, decision)
}

/// Gives the approval once a person has agreed and it has been spent. Unless they had agreed in
/// advance, the screen may have changed meanwhile.
pub(crate) async fn ask(
    call: &mut Call<'_>,
    mut request: ApprovalRequest,
    decision: &Decision,
) -> Result<Approval> {
    let task = call.task;
    for text in [&mut request.summary]
        .into_iter()
        .chain(&mut request.element)
        .chain(&mut request.screen_text)
    {
        *text = task.redactor.scrub(text);
    }
    let approvals = &call.store().approvals;
    let lasts = Duration::from_secs(task.services.config.approval_seconds.into());
    let mut approval = Approval {
        id: thenar_core::new_id("a"),
        task: task.id.clone(),
        status: ApprovalStatus::Pending,
        request,
        expires_at: thenar_core::time_in(lasts),
        decided_by: None,
    };
    if is_given_in_advance(call, &approval.request.app, decision) {
        approval.status = ApprovalStatus::Used;
        approval.decided_by = Some("--yes".into());
        approvals.add(&approval, &task.caller)?;
        return Ok(approval);
    }
    if task.approvals == Approvals::Refuse || call.lease.hold == Hold::Borrowed {
        let about_yes = if task.skill.is_planner {
            ". --yes never covers a planner"
        } else {
            ", or with --yes to approve in advance"
        };
        let hint = format!(
            "Run it in a terminal, or with --wait and then thenar approval approve{about_yes}."
        );
        return Err(
            refusal(code::APPROVAL_REQUIRED, "this needs approval", &approval.request).hint(hint)
        );
    }
    // Others may need to read the screen meanwhile, and only one can.
    call.session().release().await;
    call.screens.current = None;
    call.lease.input_lock.release();
    approvals.add(&approval, &task.caller)?;
    task.store_waiting()?;
    tracing::info!(approval = approval.id, "waiting for approval");
    let answer = wait_for_answer(approvals, &approval, lasts, &task.caller).await;
    task.store_running(None)?;
    let approval = answer?;
    task.services.leases.wait_for_borrowers(&task.device).await?;
    pause::checkpoint(call).await?;
    call.authority.check_still_granted()?;
    Ok(approval)
}

/// Asks whether the task may read an app in this way. A yes holds for the rest of the task.
pub(crate) async fn ask_to_read(
    call: &mut Call<'_>,
    capability: Capability,
    app: &str,
    decision: &Decision,
) -> Result<()> {
    let request =
        question(call.authority, app, capability.as_str(), capability.meaning(), decision);
    ask(call, request, decision).await?;
    call.reads.approve(capability, app);
    Ok(())
}
