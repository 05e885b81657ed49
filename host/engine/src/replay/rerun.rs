//! Runs a guest again on its task's log.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Component, Error, LogLine, Result, Task, code, locked};
use thenar_gate::{Deadline, Services};

use crate::catalog::entry::Entry;
use crate::catalog::index::Catalog;
use crate::replay::host::{GuestHost, ReplayingHost};
use crate::replay::log::{ReplayLog, value_of};

/// The first thing that the guest did otherwise. Each side is a call, or how the guest ended.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The call's place, from 1.
    pub call: usize,
    pub recorded: Value,
    pub replayed: Value,
}

#[derive(Debug, Serialize)]
pub struct Replay {
    pub task: String,
    pub skill: String,
    pub same: bool,
    /// False if the log ends before the guest did, because the host stopped it or the log was full.
    pub complete: bool,
    /// How many calls were the same.
    pub calls: usize,
    pub difference: Option<Difference>,
    pub output: Value,
    pub error: Option<Error>,
    pub logs: Vec<LogLine>,
}

/// Code that is in no package here. It runs if it is still compiled.
struct RemovedCode {
    digest: String,
}

impl Component for RemovedCode {
    fn digest(&self) -> &str {
        &self.digest
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        Err(Error::new(code::SKILL_NOT_FOUND, "the package that this task ran is no longer here")
            .hint("Name its file with --skill."))
    }
}

/// Stack traces and hints are left out: moving a line of code is no difference.
fn ending(result: &Result<Value>) -> Value {
    match result {
        Ok(output) => json!({"output": output}),
        Err(error) => json!({"error": {"code": error.code, "message": error.message}}),
    }
}

fn log_of(services: &Services, task: &str) -> Result<ReplayLog> {
    let hours = services.config.tape_hours;
    let Some(bytes) = services.store.replay_logs.get(task, hours) else {
        let hint = format!(
            "A task gets one when its skill has run and ended, \
             and keeps it for tape_hours ({hours}) unless it is deleted."
        );
        return Err(Error::new(code::NOT_FOUND, format!("the task {task} has no tape")).hint(hint));
    };
    serde_json::from_slice(&bytes).map_err(|cause| {
        Error::new(code::NOT_FOUND, format!("the tape of {task} cannot be read: {cause}"))
    })
}

/// With `other`, that skill runs in place of the task's own.
pub async fn replay(catalog: &Catalog, task: &Task, other: Option<&Entry>) -> Result<Replay> {
    let mut log = log_of(&catalog.services, &task.id)?;
    let name = other.map_or(&task.skill, |entry| &entry.skill.name);
    let component = if let Some(entry) = other {
        log.input = entry.guest_input(&task.input)?;
        log.limits = entry.skill.limits;
        entry.code()
    } else {
        let known = catalog.all_code()?.into_iter().find(|code| code.digest() == log.code);
        known.unwrap_or_else(|| Arc::new(RemovedCode { digest: log.code }))
    };
    catalog.runtime.prepare(component.clone()).await?;

    let total = log.calls.len();
    let host =
        Arc::new(ReplayingHost { calls_left: Mutex::new(log.calls.into()), ..Default::default() });
    let guest_host = Arc::new(GuestHost::Replaying(host.clone()));
    let input = log.input.to_string();
    let running = catalog.runtime.run(
        component,
        name,
        &input,
        log.limits.for_guest(),
        guest_host,
        log.ambient,
    );
    let limit = Duration::from_secs(log.limits.seconds.into());
    let deadline = Deadline::after(Duration::ZERO, limit, "the skill's limit");
    let returned = tokio::select! {
        ran = running => ran.flatten().map(|json| value_of(&json)),
        () = host.has_strayed.notified() => Ok(Value::Null),
        () = tokio::time::sleep(deadline.at) => Err(deadline.error),
    };

    let mut calls_left = locked(&host.calls_left);
    let calls = total - calls_left.len();
    let recorded = calls_left.pop_front().map(|call| call.ask).or(log.ending.as_ref().map(ending));
    let replayed = locked(&host.stray_call).take().unwrap_or_else(|| ending(&returned));
    let difference = match recorded {
        Some(recorded) if recorded != replayed => {
            Some(Difference { call: calls + 1, recorded, replayed })
        }
        _ => None,
    };
    Ok(Replay {
        task: task.id.clone(),
        skill: name.clone(),
        same: difference.is_none(),
        complete: log.ending.is_some(),
        calls,
        difference,
        output: returned.clone().unwrap_or_default(),
        error: returned.err(),
        logs: std::mem::take(&mut locked(&host.guest_log).lines),
    })
}
