//! One step, as `thenar-package` has compiled it.

use std::time::Duration;

use serde::Deserialize;
use thenar_sdk::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Step {
    pub verb: String,
    pub value: Value,
    /// Where it is written, for a person.
    pub place: String,
    /// How long its target may take to show. `None` if the flow cannot look.
    pub wait_ms: Option<u64>,
    pub resume: bool,
    pub into: Option<String>,
    pub append: bool,
    pub submit: bool,
    pub count: Option<u32>,
    pub percent: Value,
    pub to: Value,
    pub duration_ms: Option<u32>,
    pub within: Option<String>,
    pub app: Option<String>,
    pub restore: bool,
    pub r#as: Option<String>,
    pub line: Option<usize>,
    pub all: bool,
    pub input: Option<Value>,
    pub until: Option<String>,
    pub when: Option<String>,
    pub steps: Vec<Step>,
    pub r#else: Vec<Step>,
    pub optional: bool,
}

impl Step {
    pub fn text(&self) -> &str {
        self.value.as_str().unwrap_or_default()
    }

    pub fn patience(&self) -> Duration {
        Duration::from_millis(self.wait_ms.unwrap_or_default())
    }
}
