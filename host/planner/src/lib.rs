//! Reaches a goal by calling skills, with a model or by rules, and scores how that went.
//! Internal: it has no stable API. It knows nothing of the driver.

mod conversation;
mod draft;
mod evaluate;
mod goal;
mod intent;
mod provider;
mod pursuit;
mod reply;
mod rules;
mod suite;
mod tally;
mod turns;
mod vision;

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_core::{Error, Result};
use thenar_engine::{Config, Finding, Health, Pilot, Planner};

pub use draft::{Draft, compile};
pub use evaluate::{Criteria, Score, evaluate};
pub use goal::{Acceptance, Goal};
pub use provider::{Provider, ProviderStatus};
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

    async fn pursue(&self, pilot: Pilot, input: &Value) -> Result<Value> {
        let goal = Goal::read(input)?;
        if goal.goal.trim().is_empty() {
            return Err(Error::invalid("the goal is empty"));
        }
        let provider = Provider::of(&pilot.config().model)?;
        let mut pursuit = pursuit::Pursuit::new(pilot, goal, provider.as_ref().map(|provider| provider.model.clone()))?;
        let reached = match &provider {
            Some(provider) => turns::pursue(&mut pursuit, provider).await,
            None => rules::pursue(&mut pursuit).await,
        };
        let (checked_by, summary) = pursuit.end_round(reached)?;
        Ok(json!({
            "planner": if provider.is_some() { "model" } else { "rules" }, "model": pursuit.round.model,
            "acceptance": checked_by, "summary": summary, "rounds": pursuit.round.number, "tokens": pursuit.tokens,
        }))
    }

    async fn examine(&self, config: &Config) -> Finding {
        let status = ProviderStatus::probe(&config.model).await;
        let (health, detail, fix) = match (status.error, status.model, status.base_url) {
            (Some(error), ..) => (Health::Warning, error.message, error.hint),
            (_, Some(model), Some(address)) => {
                let key = status.key_variable.map_or("no key".into(), |name| format!("the key in {name}"));
                (Health::Ok, format!("{model} at {address}, which answers, with {key}"), None)
            }
            _ => (Health::Ok, "none is configured, so goals go to the rule planner".into(), None),
        };
        Finding { name: "model".into(), health, detail, fix }
    }
}
