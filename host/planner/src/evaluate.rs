//! Scores a task that has ended. It only reads the journal, so the phone may have moved on.

use serde::{Deserialize, Serialize};
use thenar_core::text::word;
use thenar_core::{Error, Result, Status, Task, apps, code};
use thenar_engine::Engine;
use thenar_gate::ActionTrace;
use thenar_screen::Condition;
use utoipa::ToSchema;

use crate::Acceptance;
use crate::goal::names_skill;

/// With no acceptance, the task's own checks must have verified it.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Criteria {
    pub app: Option<String>,
    pub activity: Option<String>,
    pub expect: Vec<String>,
    /// Skills that it must not have called. `ui.*` is a group.
    pub forbid: Vec<String>,
    #[schema(minimum = 1, maximum = 4_294_967_295_u32)]
    pub max_rounds: Option<u32>,
}

impl Criteria {
    pub fn acceptance(&self) -> Acceptance {
        Acceptance {
            app: self.app.clone(),
            activity: self.activity.clone(),
            expect: self.expect.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Score {
    pub task: String,
    pub passed: bool,
    /// Why not.
    pub problems: Vec<String>,
    /// `no_progress`, `model`, `policy`, `budget`, `forbidden`, `acceptance`, `setup` or `other`.
    pub failure: Option<String>,
    /// Null if rules planned it, or nothing did.
    pub model: Option<String>,
    pub duration_ms: u64,
    pub rounds: u32,
    /// The planner's calls of skills.
    pub calls: u32,
    pub steps: u32,
    pub tokens: u64,
    pub retries: u32,
}

fn kind_of(error: &Error) -> &'static str {
    match error.code.as_str() {
        code::NO_PROGRESS => "no_progress",
        code::MODEL_UNAVAILABLE | code::MODEL_FAILED => "model",
        code::BUDGET_EXCEEDED | code::TIMED_OUT => "budget",
        code::NOT_VERIFIED => "acceptance",
        code::CAPABILITY_DENIED => "forbidden",
        other if code::is_refusal(other) => "policy",
        _ => "other",
    }
}

/// Why the condition cannot be said to have held at the task's end.
fn why_unmet(engine: &Engine, task: &Task, condition: &Condition) -> Result<Option<String>> {
    if task.checks.iter().any(|check| check.passed && check.condition == condition.to_string()) {
        return Ok(None);
    }
    let trace = match ActionTrace::load(&engine.services, &task.id) {
        Ok(trace) => trace,
        Err(error) => return Ok(Some(format!("{condition} cannot be checked: {}", error.message))),
    };
    let screen = trace.screen(&trace.last)?;
    let app = condition.app();
    if app.is_some_and(|app| !apps::is_id(app)) {
        return Ok(Some(format!("{condition} cannot be checked afterwards: give the package id")));
    }
    let is_in_app = app.is_none_or(|app| apps::same(app, screen.app()));
    if is_in_app && condition.holds(&screen, &trace.opened_by) {
        return Ok(None);
    }
    Ok(Some(format!("this does not hold on its last screen: {condition}")))
}

pub fn evaluate(engine: &Engine, task: &Task, criteria: &Criteria) -> Result<Score> {
    evaluate_with(engine, task, criteria, None)
}

/// `state_problems` is what is wrong with the phone's own state, if that was checked. The task then
/// need not have verified anything itself.
pub(crate) fn evaluate_with(
    engine: &Engine,
    task: &Task,
    criteria: &Criteria,
    state_problems: Option<Vec<String>>,
) -> Result<Score> {
    let conditions = criteria.acceptance().parse()?;
    if criteria.max_rounds == Some(0) {
        return Err(Error::invalid("max_rounds is at least 1"));
    }
    if !task.status.is_final() {
        return Err(Error::new(
            code::CONFLICT,
            format!("the task {} is still {}", task.id, word(task.status)),
        ));
    }
    let calls = || {
        task.rounds.iter().flat_map(|round| &round.calls).filter(|call| {
            ![crate::goal_run::FINISH, crate::own_tools::NOTE].contains(&&*call.skill)
        })
    };
    let mut faults: Vec<(&str, String)> =
        task.error.iter().map(|error| (kind_of(error), error.to_string())).collect();
    let used = calls()
        .map(|call| &call.skill)
        .chain(task.steps.iter().map(|step| &step.skill))
        .chain([&task.skill]);
    let forbidden: std::collections::BTreeSet<&String> =
        used.filter(|skill| names_skill(&criteria.forbid, skill)).collect();
    faults.extend(
        forbidden
            .into_iter()
            .map(|skill| ("forbidden", format!("it called {skill}, which is forbidden"))),
    );
    let rounds = task.rounds.len() as u32;
    if let Some(limit) = criteria.max_rounds
        && rounds > limit
    {
        faults.push(("budget", format!("it took {rounds} rounds, not at most {limit}")));
    }
    if task.status == Status::Succeeded {
        for condition in &conditions {
            if let Some(why) = why_unmet(engine, task, condition)? {
                faults.push(("acceptance", why));
            }
        }
        if let Some(problems) = state_problems {
            faults.extend(problems.into_iter().map(|why| ("acceptance", why)));
        } else if conditions.is_empty() && !task.verified {
            faults.push(("acceptance", "the host did not verify it".into()));
        }
    }
    Ok(Score {
        task: task.id.clone(),
        passed: faults.is_empty(),
        failure: faults.first().map(|(kind, _)| (*kind).into()),
        problems: faults.into_iter().map(|(_, why)| why).collect(),
        model: task.rounds.first().and_then(|round| round.model.clone()),
        duration_ms: task.duration_ms.unwrap_or_default(),
        rounds,
        calls: calls().count() as u32,
        steps: task.steps.len() as u32,
        tokens: task.rounds.iter().map(|round| round.prompt_tokens + round.completion_tokens).sum(),
        retries: task.rounds.iter().map(|round| round.retries).sum(),
    })
}
