//! Reaches a goal by calling skills, with a model or by rules, and scores how that went.
//! Internal: it has no stable API. It knows nothing of the driver.

mod api;
mod briefing;
mod conversation;
mod draft;
mod evaluate;
mod goal;
mod goal_run;
mod intent;
mod model_loop;
mod new_target;
mod own_tools;
mod phone_state;
mod placeholders;
mod prompt;
mod provider;
mod refusal;
mod reply;
mod reuse;
mod rules;
mod saved_key;
mod status;
mod suite;
mod tally;
mod vision;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_config::Config;
use thenar_core::{Error, Result};
use thenar_engine::{Planner, PlannerContext};

pub use draft::{Draft, compile};
pub use evaluate::{Criteria, Score, evaluate};
pub use goal::{Acceptance, Goal};
pub use new_target::new_target;
pub use provider::{Provider, saved_key};
pub use saved_key::SavedKey;
pub use status::{ProviderStatus, try_tool_call};
pub use suite::{Scenario, Suite};
pub use tally::{Report, Tally};

use crate::goal_run::{GoalRun, Reached};

/// The planner's skill.
pub const SKILL: &str = "agent.run";

fn output(goal_run: &GoalRun, planner: &str, reached: Reached) -> Value {
    json!({
        "planner": planner,
        "model": goal_run.model,
        "acceptance": reached.checked_by,
        "summary": reached.summary,
        "support": reached.support,
        "rounds": goal_run.round.number,
        "tokens": goal_run.tokens,
    })
}

pub struct Agent;

#[async_trait]
impl Planner for Agent {
    fn manifest(&self) -> &'static str {
        include_str!("../skill.toml")
    }

    fn acceptance(&self, input: &Value) -> Vec<String> {
        Goal::read(input).map(|goal| goal.acceptance().conditions()).unwrap_or_default()
    }

    async fn run(&self, context: Arc<dyn PlannerContext>, input: &Value) -> Result<Value> {
        let goal = Goal::read(input)?;
        if goal.goal.trim().is_empty() {
            return Err(Error::invalid("the goal is empty"));
        }
        let mut goal_run = GoalRun::new(context, goal)?;
        if let Some(found) = reuse::find(&goal_run)?
            && let Some(reached) = reuse::reach_goal(&mut goal_run, &found).await?
        {
            let mut output = output(&goal_run, "learned", reached);
            output["skill"] = found.entry.skill.name.as_str().into();
            return Ok(output);
        }
        let provider = Provider::of(&goal_run.context.config().model).await?;
        goal_run.model = provider.as_ref().map(|provider| provider.model.clone());
        let reached = match &provider {
            Some(provider) => model_loop::reach_goal(&mut goal_run, provider).await,
            None => rules::reach_goal(&mut goal_run).await,
        };
        let reached = goal_run.end_round(reached)?;
        Ok(output(&goal_run, if provider.is_some() { "model" } else { "rules" }, reached))
    }

    async fn check_model(&self, config: &Config) -> Result<String> {
        let status = ProviderStatus::probe(&config.model).await;
        if let Some(error) = status.error {
            return Err(error);
        }
        let (Some(model), Some(address)) = (status.model, status.base_url) else {
            return Ok("none is configured, so goals go to the rule planner".into());
        };
        let key = match status.key_variable {
            Some(name) => format!("the key in {name}"),
            None if status.has_key => "the key in the OS keyring".into(),
            None => "no key".into(),
        };
        Ok(format!("{model} at {address}, which answers, with {key}"))
    }
}
