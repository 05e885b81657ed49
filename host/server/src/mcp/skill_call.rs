//! A call of a tool that is a skill: it starts a task, or finds the one that it started before.

use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use thenar_core::{Error, Result, code};
use thenar_engine::Request;

use super::call::{Call, OnApproval, read};
use super::result::StartedBy;

fn task_request(call: &Call<'_>, request: &CallToolRequestParams) -> Result<Request> {
    let offered = call.shared.machine.catalog.offered()?;
    let Some(entry) = offered.iter().find(|entry| entry.skill.tool_name() == request.name) else {
        let names = offered.iter().map(|entry| entry.skill.tool_name());
        return Err(Error::unknown(code::SKILL_NOT_FOUND, "tool", &request.name, names));
    };
    let mut input = request.arguments.clone().unwrap_or_default();
    let device = read(input.shift_remove("device").unwrap_or_default())?;
    let input = input.into();
    entry.check_steps_offered(&input, &offered)?;
    call.client.request(call.shared, entry.clone(), input, device)
}

pub(super) async fn run_skill(
    call: &Call<'_>,
    request: CallToolRequestParams,
) -> Result<CallToolResponse> {
    let machine = &call.shared.machine;
    let parked = &call.shared.parked;
    let new = task_request(call, &request)?;
    call.boot().await?;
    let fingerprint = new.fingerprint();
    let mut patience = Duration::from_secs(machine.config.mcp.wait_seconds.into());
    let mut on_approval = OnApproval::AskOrReturn;
    let mut started_by = StartedBy::ThisCall;
    let id = if let Some(approval) = &request.request_state {
        // The client is back with the person's answer.
        let task = call.client.task(call.shared, &machine.store.approvals.get(approval)?.task)?;
        if let Some(reply) = call.answer_in(&request)?
            && !call.take_answer(approval, &reply)
        {
            patience = Duration::ZERO;
            on_approval = OnApproval::KeepWaiting;
        }
        task.id
    } else if let Some(earlier) = parked.task_of(&fingerprint) {
        started_by = StartedBy::EarlierCall;
        earlier
    } else {
        if new.skill.skill.acts() {
            let has_ended =
                |task: &str| machine.tasks.task(task).is_ok_and(|task| task.status.is_final());
            parked.moved_on(&call.client.caller, has_ended);
        }
        machine.tasks.start(new).await?
    };

    let mut follower = machine.tasks.follow(&id, 0);
    let following = call.follow(&mut follower, patience, on_approval);
    let Some(followed) = call.context.ct.run_until_cancelled(following).await else {
        parked.delivered(&id);
        machine.tasks.cancel(&id)?;
        return Err(Error::new(code::CANCELLED, "the call was cancelled"));
    };
    if !follower.task()?.status.is_final() {
        parked.park(fingerprint, &call.client.caller, &id);
    }
    match followed {
        Ok(Some(question)) => Ok(CallToolResponse::InputRequired(question)),
        Ok(None) | Err(_) => Ok(call.deliver(&follower, started_by)?.into()),
    }
}
