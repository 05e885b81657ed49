//! One turn of a planner, as the journal keeps it. `docs/round.schema.json` is made from these
//! types.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoundStatus {
    #[default]
    Running,
    Done,
    Failed,
}

/// A planner's choice of what to do next, and what came of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Round {
    /// From 1.
    pub number: u32,
    pub status: RoundStatus,
    /// The model's name. Null if rules chose.
    pub model: Option<String>,
    /// What the planner said beside its calls.
    pub text: String,
    pub calls: Vec<RoundCall>,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// The server gave no counts, so a token is taken to be four bytes.
    pub tokens_estimated: bool,
    /// Requests to the model that were sent again.
    pub retries: u32,
    pub error: Option<Error>,
    pub started_at: String,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct RoundCall {
    /// A skill's name, `finish`, or whatever else the model called.
    pub skill: String,
    #[schema(value_type = Value)]
    pub input: Value,
    /// The child task. Null if none started, or it was cut short.
    pub task: Option<String>,
    /// Whether the screen was another afterwards. Null for a call that does not act.
    pub changed: Option<bool>,
    pub error: Option<Error>,
}
