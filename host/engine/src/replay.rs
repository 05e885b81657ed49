//! Runs a guest again on its task's tape, with no phone.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Component, Error, LogLine, Result, Task, code};
use tokio::sync::Notify;

use crate::log::Log;
use crate::tape::{Call, Deck, Tape, value_of};
use crate::{Engine, Entry, locked};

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
    /// False if the tape ends before the guest did, because the host stopped it or the tape was full.
    pub complete: bool,
    /// How many calls were the same.
    pub calls: usize,
    pub difference: Option<Difference>,
    pub output: Value,
    pub error: Option<Error>,
    pub logs: Vec<LogLine>,
}

pub(crate) struct Player {
    left: Mutex<VecDeque<Call>>,
    /// A call that the tape has no answer to.
    stray: Mutex<Option<Value>>,
    stopped: Notify,
    pub log: Mutex<Log>,
}

impl Player {
    /// Never ends if the guest asks for something else than it did then.
    pub async fn answer(&self, ask: Value) -> Result<Value> {
        if let Some(call) = locked(&self.left).pop_front_if(|call| call.ask == ask) {
            return call.reply;
        }
        *locked(&self.stray) = Some(ask);
        self.stopped.notify_one();
        std::future::pending().await
    }
}

/// Code that is in no package here. It runs if it is still compiled.
struct Gone(String);

impl Component for Gone {
    fn digest(&self) -> &str {
        &self.0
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

impl Engine {
    fn tape_of(&self, task: &Task) -> Result<Tape> {
        let hours = self.config.tape_hours;
        let bytes = self.store.tape(&task.id, hours).ok_or_else(|| {
            Error::new(code::NOT_FOUND, format!("the task {} has no tape", task.id)).hint(format!(
                "A task gets one when its skill has run and ended, and keeps it for tape_hours ({hours})."
            ))
        })?;
        serde_json::from_slice(&bytes)
            .map_err(|cause| Error::new(code::NOT_FOUND, format!("the tape of {} cannot be read: {cause}", task.id)))
    }

    /// With `other`, that skill runs in place of the task's own.
    pub async fn replay(&self, task: &Task, other: Option<&Entry>) -> Result<Replay> {
        let tape = self.tape_of(task)?;
        let (component, name, input, limits) = match other {
            Some(entry) => (entry.code(), &entry.skill.name, entry.guest_input(&task.input)?, entry.skill.limits),
            None => {
                let known = self.code_by_digest(&tape.code)?.unwrap_or_else(|| Arc::new(Gone(tape.code)));
                (known, &task.skill, tape.input, tape.limits)
            }
        };
        self.runtime.prepare(component.clone()).await?;
        let (total, (stray, stopped, log)) = (tape.calls.len(), Default::default());
        let player = Arc::new(Player { left: Mutex::new(tape.calls.into()), stray, stopped, log });
        let (deck, input) = (Arc::new(Deck::Playing(player.clone())), input.to_string());
        let limit = Duration::from_secs(limits.seconds.into());
        let returned = tokio::select! {
            ran = self.runtime.run(component, name, &input, limits.for_guest(), deck, tape.ambient) => ran.flatten().map(|json| value_of(&json)),
            () = player.stopped.notified() => Ok(Value::Null),
            () = tokio::time::sleep(limit) => Err(crate::run::timed_out("the skill's limit", limit)),
        };
        let mut left = locked(&player.left);
        let calls = total - left.len();
        let recorded = left.pop_front().map(|call| call.ask).or(tape.ending.as_ref().map(ending));
        let replayed = locked(&player.stray).take().unwrap_or_else(|| ending(&returned));
        let difference = recorded.filter(|recorded| *recorded != replayed).map(|recorded| Difference {
            call: calls + 1,
            recorded,
            replayed,
        });
        Ok(Replay {
            task: task.id.clone(),
            skill: name.clone(),
            same: difference.is_none(),
            complete: tape.ending.is_some(),
            calls,
            difference,
            output: returned.clone().unwrap_or_default(),
            error: returned.err(),
            logs: std::mem::take(&mut locked(&player.log).lines),
        })
    }
}
