//! Judging a scenario by what a virtual phone holds, whatever its screen or the planner says.

use std::collections::BTreeMap;

use serde::Deserialize;
use thenar_core::text::{fold, quote};
use thenar_virtual_phone::Phone;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Is(String),
    Contains(Vec<String>),
    Lacks(Vec<String>),
}

/// By the name of one of the phone's values.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct WantedState(BTreeMap<String, Wanted>);

impl Wanted {
    fn holds_for(&self, value: &str) -> bool {
        let value = fold(value);
        match self {
            Self::Is(whole) => value == fold(whole),
            Self::Contains(parts) => parts.iter().all(|part| value.contains(&fold(part))),
            Self::Lacks(parts) => !parts.iter().any(|part| value.contains(&fold(part))),
        }
    }
}

impl WantedState {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One line for each value that is not as wanted.
    pub fn problems(&self, phone: &Phone) -> Vec<String> {
        let mut problems = Vec::new();
        for (name, wanted) in &self.0 {
            let value = phone.value(name);
            if !wanted.holds_for(&value) {
                problems.push(format!("the phone's {} is {}", quote(name), quote(&value)));
            }
        }
        problems
    }
}
