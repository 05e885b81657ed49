//! A planner's way to the phone: it starts skills, and asks the host whether it has arrived.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use thenar_core::{Capability, CheckSource, Result, Round, Task};

use super::{Gate, Seat};
use crate::{Config, Engine, Entry, Finding};

/// Pursues goals. It runs as one task, of the only skill in its manifest.
#[async_trait]
pub trait Planner: Send + Sync {
    fn manifest(&self) -> &'static str;
    /// The caller's conditions that are part of the input.
    fn acceptance(&self, input: &Value) -> Vec<String>;
    async fn pursue(&self, pilot: Pilot, input: &Value) -> Result<Value>;
    async fn examine(&self, config: &Config) -> Finding;
}

pub struct Pilot(pub(super) Arc<Gate>);

impl Pilot {
    fn engine(&self) -> &Engine {
        &self.0.run.engine
    }

    pub fn config(&self) -> &Config {
        &self.engine().config
    }

    pub fn skills(&self) -> Result<Vec<Arc<Entry>>> {
        self.engine().skills()
    }

    /// The skills that a model may be offered.
    pub fn tools(&self) -> Result<Vec<Arc<Entry>>> {
        Ok(self.engine().offered()?.into_iter().filter(|entry| !entry.plans()).collect())
    }

    /// The caller's conditions.
    pub fn acceptance(&self) -> Vec<String> {
        self.0.conditions.iter().map(|(condition, _)| condition.to_string()).collect()
    }

    /// The text without the values of secrets.
    pub fn mask(&self, text: &str) -> String {
        self.0.run.mask.apply(text)
    }

    /// Runs a skill as a child task. An error means that none started, or that the whole task must end.
    pub async fn call(&self, skill: &str, input: &Value) -> Result<Task> {
        let task = self.0.give(self.0.start_child(skill, &input.to_string()).await)?;
        self.0.run.check_not_stopped().map(|()| task)
    }

    /// Checks the caller's conditions and these, on a fresh screen. Gives whether they prove anything.
    pub async fn finish(&self, conditions: Vec<String>, source: CheckSource) -> Result<bool> {
        let gate = &self.0;
        gate.serve(Capability::Verify, async move |seat: &mut Seat| gate.finish(seat, conditions, source).await).await
    }

    pub fn keep(&self, round: &Round) -> Result<()> {
        self.0.run.keep_round(round.clone())
    }
}
