//! Reaching a goal with a skill that was learned from it, and with no planning.

use std::sync::Arc;

use serde_json::{Value, json};
use thenar_core::{CheckSource, Error, Result, Step, StepStatus, code};
use thenar_engine::Entry;

use crate::goal::names_skill;
use crate::goal_run::{FINISH, GoalRun, Reached};

/// The skill no longer fits the phone. Any other error would stop a planner too.
const MISFITS: [&str; 12] = [
    code::TARGET_NOT_FOUND,
    code::TARGET_AMBIGUOUS,
    code::TARGET_COVERED,
    code::TARGET_DISABLED,
    code::NOT_VERIFIED,
    code::WAIT_TIMED_OUT,
    code::OUT_OF_SCOPE,
    code::APP_NOT_FOUND,
    code::SCREEN_UNREADABLE,
    code::UNSUPPORTED_TEXT,
    code::INVALID_ARGUMENT,
    code::SKILL_FAILED,
];

pub(crate) struct Match {
    pub entry: Arc<Entry>,
    input: Value,
}

/// The learned skill for this goal, if the planner would be allowed to do what it does.
pub(crate) fn find(goal_run: &GoalRun) -> Result<Option<Match>> {
    let GoalRun { context, goal, .. } = goal_run;
    for (entry, learned) in context.learned_tools()? {
        let Some(input) = learned.pattern.inputs_for(&goal.goal) else { continue };
        let skill = &entry.skill;
        let mut used = learned.replaces.iter().chain([&skill.name]);
        let is_forbidden = used.any(|name| names_skill(&goal.forbid, name));
        let mut has_its_secrets = true;
        for name in &skill.secrets {
            has_its_secrets &= context.is_secret_for(name, &entry)?;
        }
        if !is_forbidden && has_its_secrets {
            return Ok(Some(Match { entry: entry.clone(), input: input.into() }));
        }
    }
    Ok(None)
}

/// Opening an app and scrolling leave nothing that a second attempt could do twice. Any tap may.
fn may_have_had_effect(step: &Step) -> bool {
    let only_moves = ["open", "open_settings", "scroll", "wake"].contains(&step.action.as_str());
    step.status != StepStatus::Rejected && !only_moves
}

async fn run(goal_run: &mut GoalRun, Match { entry, input }: &Match) -> Result<Reached> {
    let name = &entry.skill.name;
    goal_run.record_call(name, input)?;
    let task = goal_run.run(name, input).await?;
    if let Some(error) = task.error {
        return Err(error);
    }
    let closing = task.checks.into_iter().filter(|check| check.source == CheckSource::Manifest);
    let conditions: Vec<String> = closing.map(|check| check.condition).collect();
    goal_run.record_call(FINISH, &json!({"conditions": conditions}))?;
    let checked_by = goal_run.finish(conditions, CheckSource::Manifest).await?;
    Ok(Reached { checked_by, summary: format!("Ran {name}."), support: Vec::new() })
}

/// `None` if the skill failed before any effect, so that the goal can still be planned.
pub(crate) async fn reach_goal(goal_run: &mut GoalRun, found: &Match) -> Result<Option<Reached>> {
    goal_run.begin_round()?;
    let reached = run(goal_run, found).await;
    let error = match goal_run.end_round(reached) {
        Ok(reached) => return Ok(Some(reached)),
        Err(error) if MISFITS.contains(&error.code.as_str()) => error,
        Err(error) => return Err(error),
    };
    if !goal_run.context.steps()?.iter().any(may_have_had_effect) {
        return Ok(None);
    }
    let name = &found.entry.skill.name;
    let message = format!("the learned skill {name} failed after it acted: {}", error.message);
    let hint = format!("Look at the phone. To plan the goal instead, forbid {name}.");
    Err(Error { message, ..error }.hint(hint))
}
