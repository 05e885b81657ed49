//! One goal's rounds and calls, whoever chooses them. It keeps the journal and the bounds.

use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::text::{counted, shorten};
use thenar_core::{CheckSource, Error, Result, Round, RoundCall, RoundStatus, Task, code};
use thenar_engine::Pilot;

use crate::goal::{Goal, names};

pub(crate) const FINISH: &str = "finish";

/// Whose conditions the end was checked against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckedBy {
    Caller,
    Model,
    Rules,
    None,
}

/// With the planner's summary.
pub(crate) type Reached = (CheckedBy, String);

pub(crate) struct Pursuit {
    pub pilot: Pilot,
    pub goal: Goal,
    /// The latest. Its number is 0 before the first.
    pub round: Round,
    pub tokens: u64,
    began: Instant,
}

impl Pursuit {
    pub fn new(pilot: Pilot, goal: Goal, model: Option<String>) -> Result<Self> {
        let known: Vec<String> = pilot.skills()?.iter().map(|entry| entry.skill.name.clone()).collect();
        // A misspelt name would forbid nothing.
        if let Some(stray) = goal.forbid.chunks(1).find(|one| !known.iter().any(|skill| names(one, skill))) {
            return Err(Error::unknown(code::INVALID_ARGUMENT, "skill to forbid,", &stray[0], known));
        }
        Ok(Self { pilot, goal, round: Round { model, ..Round::default() }, tokens: 0, began: Instant::now() })
    }

    pub fn keep(&self) -> Result<()> {
        self.pilot.keep(&self.round)
    }

    /// Ends the round before, if there is one.
    pub fn begin_round(&mut self) -> Result<()> {
        self.end_round(Ok(()))?;
        let limit = self.pilot.config().budget.agent_rounds.min(self.goal.max_rounds.unwrap_or(u32::MAX));
        if self.round.number >= limit {
            let error = Error::new(
                code::BUDGET_EXCEEDED,
                format!("the goal was not reached in {}", counted(limit as usize, "round")),
            );
            return Err(error
                .hint("Raise max_rounds, or budget.agent_rounds in config.toml.")
                .detail("limit", "rounds"));
        }
        let (number, model) = (self.round.number + 1, self.round.model.take());
        self.round = Round { number, model, started_at: thenar_core::now(), ..Round::default() };
        self.began = Instant::now();
        self.keep()
    }

    /// Stores how the round ended, unless it has ended already, and passes `result` on.
    pub fn end_round<T>(&mut self, result: Result<T>) -> Result<T> {
        let round = &mut self.round;
        if round.number == 0 || round.status != RoundStatus::Running {
            return result;
        }
        let of_call = || round.calls.iter().find_map(|call| call.error.clone());
        round.error = result.as_ref().err().cloned().or(round.error.clone()).or_else(of_call);
        round.status = if round.error.is_some() { RoundStatus::Failed } else { RoundStatus::Done };
        round.duration_ms = Some(self.began.elapsed().as_millis() as u64);
        let kept = self.keep();
        result.and_then(|value| kept.map(|()| value))
    }

    /// Stores that this call is being made.
    pub fn note(&mut self, skill: &str, input: &Value) -> Result<()> {
        let text = input.as_str().map_or_else(|| input.to_string(), Into::into);
        let input = if text.len() > 16_000 { shorten(&text, 1_000).into() } else { input.clone() };
        self.round.calls.push(RoundCall { skill: shorten(skill, 80), input, ..RoundCall::default() });
        self.keep()
    }

    /// Adds to the call that was noted last.
    pub fn amend(&mut self, change: impl FnOnce(&mut RoundCall)) {
        if let Some(call) = self.round.calls.last_mut() {
            change(call);
        }
    }

    /// Runs the call that was noted last.
    pub async fn run(&mut self, skill: &str, input: &Value) -> Result<Task> {
        let ran = match names(&self.goal.forbid, skill) {
            true => Err(Error::new(code::CAPABILITY_DENIED, format!("the caller has forbidden {skill}"))),
            false => self.pilot.call(skill, input).await,
        };
        self.amend(|call| match &ran {
            Ok(task) => (call.task, call.error) = (Some(task.id.clone()), task.error.clone()),
            Err(error) => call.error = Some(error.clone()),
        });
        ran
    }

    /// Has the host check the caller's acceptance, or with none these conditions.
    pub async fn finish(&mut self, own: Vec<String>, source: CheckSource) -> Result<CheckedBy> {
        let (own, checked_by) = match source {
            _ if !self.pilot.acceptance().is_empty() => (Vec::new(), CheckedBy::Caller),
            _ if own.is_empty() => (own, CheckedBy::None),
            CheckSource::Model => (own, CheckedBy::Model),
            _ => (own, CheckedBy::Rules),
        };
        self.pilot.finish(own, source).await.map(|_| checked_by)
    }

    /// What the screen shows now. It is no call of the planner's choosing, so it is in no round.
    pub async fn look(&self) -> Result<Sight> {
        let task = self.pilot.call("ui.observe", &json!({})).await?;
        let text = |key: &str| task.output[key].as_str().unwrap_or_default().to_owned();
        Ok(match &task.error {
            Some(error) => {
                Sight { view: format!("[the screen cannot be read: {}]", error.message), ..Sight::default() }
            }
            None => Sight { app: text("app"), title: text("title"), hash: text("hash"), view: text("view") },
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sight {
    pub app: String,
    pub title: String,
    /// Empty if the screen cannot be read.
    pub hash: String,
    pub view: String,
}

impl Sight {
    /// Equal for screens that differ only in their clocks.
    pub fn state(&self) -> String {
        format!("{} {}", self.hash, self.view.contains("\n[keyboard shown]"))
    }
}
