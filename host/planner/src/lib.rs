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
mod own_tools;
mod phone_state;
mod placeholders;
mod prompt;
mod provider;
mod refusal;
mod reply;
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
pub use provider::{Provider, saved_key};
pub use saved_key::SavedKey;
pub use status::{ProviderStatus, try_tool_call};
pub use suite::{Scenario, Suite};
pub use tally::{Report, Tally};

/// The planner's skill.
pub const SKILL: &str = "agent.run";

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
        let provider = Provider::of(&context.config().model).await?;
        let model = provider.as_ref().map(|provider| provider.model.clone());
        let mut goal_run = goal_run::GoalRun::new(context, goal, model)?;
        let reached = match &provider {
            Some(provider) => model_loop::reach_goal(&mut goal_run, provider).await,
            None => rules::reach_goal(&mut goal_run).await,
        };
        let reached = goal_run.end_round(reached)?;
        Ok(json!({
            "planner": if provider.is_some() { "model" } else { "rules" },
            "model": goal_run.round.model,
            "acceptance": reached.checked_by,
            "summary": reached.summary,
            "support": reached.support,
            "rounds": goal_run.round.number,
            "tokens": goal_run.tokens,
        }))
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
