//! The host tools for phones and tasks.

use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::Deserialize;
use serde_json::{Value, json};
use thenar_core::{Error, Result, Task};
use thenar_machine::{DeviceCall, DeviceList};
use thenar_store::Filter;

use super::call::{Call, OnApproval, arguments};
use super::result::{self, StartedBy};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    id: Option<String>,
    device: Option<String>,
    wait_seconds: Option<u32>,
    limit: Option<u32>,
    after: Option<String>,
}

async fn named_task(call: &Call<'_>, id: Option<String>) -> Result<Task> {
    call.client.task(call.shared, &id.ok_or_else(|| Error::invalid("give the task's id"))?).await
}

pub(super) async fn readiness(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResult> {
    call.boot().await?;
    let Arguments { device, .. } = arguments(request)?;
    Ok(result::data(call.client.call(call.shared, device, DeviceCall::Readiness).await?))
}

pub(super) async fn devices(call: &Call<'_>) -> Result<CallToolResult> {
    let DeviceList { devices, problems } = call.client.devices(call.shared).await?;
    let default = call.client.device(call.shared, None).ok();
    Ok(result::data(json!({"devices": devices, "problems": problems, "default": default})))
}

fn list_entry(task: &Task) -> Value {
    json!({"id": task.id, "skill": task.skill, "status": task.status, "verified": task.verified})
}

pub(super) async fn list_tasks(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResult> {
    let Arguments { limit, after, .. } = arguments(request)?;
    let limit = limit.unwrap_or(10).min(100);
    let filter = Filter { caller: call.client.sees(), ..Filter::default() };
    let tasks = call.shared.site.list_tasks(&filter, after.as_deref(), limit + 1).await?;
    let (tasks, next) = thenar_core::page(tasks, limit, |task| task.id.clone());
    let tasks: Vec<Value> = tasks.iter().map(list_entry).collect();
    Ok(result::data(json!({"tasks": tasks, "next": next})))
}

pub(super) async fn get_task(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResult> {
    let machine = &call.shared.machine;
    let Arguments { id, wait_seconds, .. } = arguments(request)?;
    let task = named_task(call, id).await?;
    // Just after an approval the task is about to end, and that is what its caller wants to read.
    let by_default = if task.approval.is_some() { 0 } else { 5 };
    let seconds = wait_seconds.unwrap_or(by_default).min(machine.config.mcp.wait_seconds.max(1));
    let mut follower = call.shared.site.tasks().follow(&task.id, 0).await;
    let until = call.started + Duration::from_secs(seconds.into());
    let following = call.follow(&mut follower, until, OnApproval::KeepWaiting);
    call.context.ct.run_until_cancelled(following).await;
    call.deliver(&follower, StartedBy::ThisCall).await
}

pub(super) async fn cancel_task(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResult> {
    let Arguments { id, .. } = arguments(request)?;
    let id = named_task(call, id).await?.id;
    let tasks = call.shared.site.tasks();
    // Even a client that waits for nothing else is told whether the task has stopped.
    let until = call.deadline().max(call.started + Duration::from_secs(1));
    let stopping = tokio::time::timeout_at(until, tasks.cancel_and_wait(&id));
    let task = match stopping.await {
        Ok(stopped) => stopped?,
        Err(_) => tasks.task(&id).await?,
    };
    call.shared.parked.delivered(&task.id);
    Ok(result::data(json!({"id": task.id, "status": task.status})))
}
