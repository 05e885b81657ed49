//! A planner's way to the phone: it starts skills, and asks the host whether it has arrived.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use thenar_config::Config;
use thenar_core::{CheckSource, Result, Round, Step, Task};

use thenar_store::{LearnedGoal, Secret};

use crate::catalog::entry::Entry;

/// Works towards goals. It runs as one task, of the only skill in its manifest.
#[async_trait]
pub trait Planner: Send + Sync {
    fn manifest(&self) -> &'static str;

    /// The caller's conditions that are part of the input.
    fn acceptance(&self, input: &Value) -> Vec<String>;

    async fn run(&self, context: Arc<dyn PlannerContext>, input: &Value) -> Result<Value>;

    /// Says which model it would use, or why that cannot be used.
    async fn check_model(&self, config: &Config) -> Result<String>;
}

#[async_trait]
pub trait PlannerContext: Send + Sync {
    fn config(&self) -> &Config;

    fn skills(&self) -> Result<Vec<Arc<Entry>>>;

    /// The skills that a model may be offered.
    fn tools(&self) -> Result<Vec<Arc<Entry>>>;

    /// Those of them that were learned here, each with the goal that it reaches.
    fn learned_tools(&self) -> Result<Vec<(Arc<Entry>, LearnedGoal)>>;

    /// The task's steps so far.
    fn steps(&self) -> Result<Vec<Step>>;

    /// The caller's conditions.
    fn acceptance(&self) -> Vec<String>;

    /// The text without the values of secrets.
    fn mask(&self, text: &str) -> String;

    /// Whether the operator has stored this secret for this skill.
    fn is_secret_for(&self, name: &str, entry: &Entry) -> Result<bool>;

    /// The secrets that the operator has stored, without their values.
    fn secrets(&self) -> Result<Vec<Secret>>;

    /// Says that a value which the model never saw is about to be typed, and which app showed it.
    async fn note_redacted_value(&self, value: &str, app: &str);

    /// The names of the phone's apps.
    async fn app_names(&self) -> Result<Vec<String>>;

    /// The content of an artifact that a call has made.
    fn artifact(&self, call: &Task, id: &str) -> Result<Vec<u8>>;

    /// Runs a skill as a part of this task. An error means that none started, or that the whole
    /// task must end.
    async fn call(&self, skill: &str, input: &Value) -> Result<Task>;

    /// Checks the caller's conditions and these, on a fresh screen. Gives whether they prove
    /// anything.
    async fn finish(&self, conditions: Vec<String>, source: CheckSource) -> Result<bool>;

    fn store_round(&self, round: &Round) -> Result<()>;
}
