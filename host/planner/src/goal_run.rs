//! One goal's rounds and calls, whoever chooses them. It keeps the journal and the bounds.

use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::text::{counted, shorten};
use thenar_core::{CheckSource, Error, Result, Round, RoundCall, RoundStatus, Task, code};
use thenar_engine::PlannerContext;

use crate::goal::{Goal, names_skill};

pub(crate) const FINISH: &str = "finish";

/// Whose conditions the end was checked against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckedBy {
    Caller,
    Model,
    Rules,
    /// The closing checks of a learned skill.
    Skill,
    None,
}

pub(crate) struct Reached {
    pub checked_by: CheckedBy,
    pub summary: String,
    /// The phone's text that the model gave for its answer, all of which the host has seen.
    pub support: Vec<String>,
}

pub(crate) struct GoalRun {
    pub context: Arc<dyn PlannerContext>,
    pub goal: Goal,
    /// The model that chooses the calls from the next round on.
    pub model: Option<String>,
    /// The latest round. Its number is 0 before the first.
    pub round: Round,
    pub tokens: u64,
    began: Instant,
}

impl GoalRun {
    pub fn new(context: Arc<dyn PlannerContext>, goal: Goal) -> Result<Self> {
        let known: Vec<String> =
            context.skills()?.iter().map(|entry| entry.skill.name.clone()).collect();
        // A misspelt name would forbid nothing.
        if let Some(stray) =
            goal.forbid.chunks(1).find(|one| !known.iter().any(|skill| names_skill(one, skill)))
        {
            return Err(Error::unknown(
                code::INVALID_ARGUMENT,
                "skill to forbid,",
                &stray[0],
                known,
            ));
        }
        Ok(Self {
            context,
            goal,
            model: None,
            round: Round::default(),
            tokens: 0,
            began: Instant::now(),
        })
    }

    pub fn save_round(&self) -> Result<()> {
        self.context.store_round(&self.round)
    }

    /// Ends the round before, if there is one.
    pub fn begin_round(&mut self) -> Result<()> {
        self.end_round(Ok(()))?;
        let limit =
            self.context.config().budget.agent_rounds.min(self.goal.max_rounds.unwrap_or(u32::MAX));
        if self.round.number >= limit {
            let error = Error::new(
                code::BUDGET_EXCEEDED,
                format!("the goal was not reached in {}", counted(limit as usize, "round")),
            );
            return Err(error
                .hint("Raise max_rounds, or budget.agent_rounds in config.toml.")
                .detail("limit", "rounds"));
        }
        let number = self.round.number + 1;
        let model = self.model.clone();
        self.round = Round { number, model, started_at: thenar_core::now(), ..Round::default() };
        self.began = Instant::now();
        self.save_round()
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
        // The round's own error matters more than a failure to store it.
        let saved = self.save_round();
        let value = result?;
        saved?;
        Ok(value)
    }

    /// Stores that this call is being made.
    pub fn record_call(&mut self, skill: &str, input: &Value) -> Result<()> {
        let text = input.as_str().map_or_else(|| input.to_string(), Into::into);
        let input = if text.len() > 16_000 { shorten(&text, 1_000).into() } else { input.clone() };
        self.round.calls.push(RoundCall {
            skill: shorten(skill, 80),
            input,
            ..RoundCall::default()
        });
        self.save_round()
    }

    /// Adds to the call that was recorded last.
    pub fn update_last_call(&mut self, change: impl FnOnce(&mut RoundCall)) {
        if let Some(call) = self.round.calls.last_mut() {
            change(call);
        }
    }

    /// Runs the call that was recorded last.
    pub async fn run(&mut self, skill: &str, input: &Value) -> Result<Task> {
        let ran = if names_skill(&self.goal.forbid, skill) {
            Err(Error::new(code::CAPABILITY_DENIED, format!("the caller has forbidden {skill}")))
        } else {
            self.context.call(skill, input).await
        };
        self.update_last_call(|call| match &ran {
            Ok(task) => {
                call.task = Some(task.id.clone());
                call.error = task.error.clone();
            }
            Err(error) => call.error = Some(error.clone()),
        });
        ran
    }

    /// Has the host check the caller's acceptance. If the caller gave none, the planner's `own`
    /// conditions are checked.
    pub async fn finish(&mut self, mut own: Vec<String>, source: CheckSource) -> Result<CheckedBy> {
        let checked_by = if !self.context.acceptance().is_empty() {
            own.clear();
            CheckedBy::Caller
        } else if own.is_empty() {
            CheckedBy::None
        } else if matches!(source, CheckSource::Model) {
            CheckedBy::Model
        } else if matches!(source, CheckSource::Manifest) {
            CheckedBy::Skill
        } else {
            CheckedBy::Rules
        };
        self.context.finish(own, source).await?;
        Ok(checked_by)
    }

    /// What the screen shows now. It is no call of the planner's choosing, so it is in no round.
    pub async fn observe(&self) -> Result<Observation> {
        let task = self.context.call("ui.observe", &json!({})).await?;
        let text = |key: &str| task.output[key].as_str().unwrap_or_default().to_owned();
        Ok(match &task.error {
            Some(error) => Observation {
                view: format!("[the screen cannot be read: {}]", error.message),
                ..Observation::default()
            },
            None => Observation {
                app: text("app"),
                title: text("title"),
                hash: text("hash"),
                view: text("view"),
            },
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Observation {
    pub app: String,
    pub title: String,
    /// Empty if the screen cannot be read.
    pub hash: String,
    pub view: String,
}

impl Observation {
    /// Equal for screens that differ only in their clocks.
    pub fn state(&self) -> String {
        format!("{} {}", self.hash, self.view.contains("\n[keyboard shown]"))
    }
}
