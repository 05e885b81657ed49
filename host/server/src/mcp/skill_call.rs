//! A call of a tool that is a skill: it starts a task, or finds the one that it started before.

use rmcp::model::{CallToolRequestParams, CallToolResponse, JsonObject};
use serde::Deserialize;
use thenar_core::{Error, Result, code};
use thenar_engine::{Request, Session};

use super::call::{Call, OnApproval, arguments, read};
use super::result::StartedBy;
use super::tools;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunArguments {
    skill: String,
    input: Option<JsonObject>,
    device: Option<String>,
}

/// The call that one of `skill_run` stands for. From here on nothing tells the two apart.
pub(super) fn named_call(
    call: &Call<'_>,
    mut request: CallToolRequestParams,
) -> Result<CallToolRequestParams> {
    let RunArguments { skill, input, device } = arguments(&request)?;
    let tool = skill.replace('.', "_");
    if call.shared.machine.catalog.hides(&tool) {
        return Err(Error::new(code::SKILL_NOT_FOUND, "the operator has hidden that skill"));
    }
    let mut input = input.unwrap_or_default();
    if let Some(device) = device {
        input.insert("device".into(), device.into());
    }
    request.name = tool.into();
    request.arguments = Some(input);
    Ok(request)
}

fn task_request(call: &Call<'_>, request: &CallToolRequestParams) -> Result<Request> {
    let offered = tools::offered(&call.shared.machine, call.options.access)?;
    let Some(entry) = offered.iter().find(|entry| entry.skill.tool_name() == request.name) else {
        let names = offered.iter().map(|entry| entry.skill.tool_name());
        return Err(Error::unknown(code::SKILL_NOT_FOUND, "tool", &request.name, names));
    };
    let mut input = request.arguments.clone().unwrap_or_default();
    let device = read(input.shift_remove("device").unwrap_or_default())?;
    let input = input.into();
    entry.check_steps_offered(&input, &offered)?;
    let request = call.client.request(call.shared, entry.clone(), input, device)?;
    Ok(Request { session: Some(Session::OfProcess(call.shared.mcp_session.clone())), ..request })
}

pub(super) async fn run_skill(
    call: &Call<'_>,
    request: CallToolRequestParams,
) -> Result<CallToolResponse> {
    let tasks = call.shared.site.tasks();
    let parked = &call.shared.parked;
    let new = task_request(call, &request)?;
    call.boot().await?;
    let fingerprint = new.fingerprint();
    let mut until = call.deadline();
    let mut on_approval = OnApproval::AskOrReturn;
    let mut started_by = StartedBy::ThisCall;
    let id = if let Some(returned) = call.returned(&request)? {
        let approval = call.shared.site.approval(&returned.subject).await?;
        let task = call.client.task(call.shared, &approval.task).await?;
        if let Some(answer) = returned.answer {
            call.decide(&approval.id, answer).await;
        } else if task.approval.is_some() {
            until = call.started;
            on_approval = OnApproval::KeepWaiting;
        }
        task.id
    } else if let Some(earlier) = parked.task_of(&fingerprint) {
        started_by = StartedBy::EarlierCall;
        earlier
    } else {
        if new.skill.skill.acts() {
            // The caller has gone on to other actions, so an earlier call would now mean a new one.
            for id in parked.tasks_of(&call.client.caller) {
                if tasks.task(&id).await.is_ok_and(|task| task.status.is_final()) {
                    parked.delivered(&id);
                }
            }
        }
        tasks.start(new).await?
    };

    let mut follower = tasks.follow(&id, 0).await;
    let following = call.follow(&mut follower, until, on_approval);
    let Some(followed) = call.context.ct.run_until_cancelled(following).await else {
        // A client's timeout looks like any other cancellation. A task that waits for a person does
        // nothing until they answer, so it is left to them.
        if follower.task()?.approval.is_some() {
            parked.park(fingerprint, &call.client.caller, &id);
        } else {
            parked.delivered(&id);
            tasks.cancel(&id).await?;
        }
        return Err(Error::new(code::CANCELLED, "the call was cancelled"));
    };
    if !follower.task()?.status.is_final() {
        parked.park(fingerprint, &call.client.caller, &id);
    }
    match followed {
        Ok(Some(question)) => Ok(CallToolResponse::InputRequired(question)),
        Ok(None) | Err(_) => Ok(call.deliver(&follower, started_by).await?.into()),
    }
}
