//! A skill whose code is the host's own, such as the reader of Maestro's flows.

use async_trait::async_trait;
use serde_json::Value;
use thenar_core::Result;
use thenar_gate::Gate;

/// It reaches the phone only through the gate, under its manifest. Dropping the future ends it.
#[async_trait]
pub trait HostedSkill: Send + Sync {
    async fn run(&self, gate: &Gate) -> Result<Value>;
}
