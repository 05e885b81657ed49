//! What the caller asks for.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::text::quote;
use thenar_core::{Error, Result};
use thenar_screen::Condition;
use utoipa::ToSchema;

const MAX_TARGETS: usize = 30;

/// What must be so at the end: all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Acceptance {
    /// The app in front, by its package id or its name.
    pub app: Option<String>,
    pub activity: Option<String>,
    /// Targets on the screen, or any other conditions.
    pub expect: Vec<String>,
}

impl Acceptance {
    pub fn conditions(&self) -> Vec<String> {
        let terms = [("app", &self.app), ("activity", &self.activity)].into_iter();
        let terms =
            terms.filter_map(|(key, value)| Some(format!("{key}={}", quote(value.as_ref()?))));
        terms.chain(self.expect.iter().cloned()).collect()
    }

    pub fn parse(&self) -> Result<Vec<Condition>> {
        if self.expect.len() > MAX_TARGETS {
            return Err(Error::invalid(format!("expect takes at most {MAX_TARGETS} conditions")));
        }
        self.conditions().iter().map(|text| Condition::parse(text)).collect()
    }
}

/// The input of the planner's skill.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Goal {
    pub goal: String,
    pub app: Option<String>,
    pub activity: Option<String>,
    pub expect: Vec<String>,
    pub max_rounds: Option<u32>,
    pub forbid: Vec<String>,
}

impl Goal {
    pub fn new(goal: &str, Acceptance { app, activity, expect }: Acceptance) -> Self {
        Self { goal: goal.into(), app, activity, expect, ..Self::default() }
    }

    pub(crate) fn read(input: &Value) -> Result<Self> {
        Self::deserialize(input)
            .map_err(|cause| Error::invalid(format!("the planner's input is wrong: {cause}")))
    }

    pub(crate) fn acceptance(&self) -> Acceptance {
        Acceptance {
            app: self.app.clone(),
            activity: self.activity.clone(),
            expect: self.expect.clone(),
        }
    }
}

/// Whether the list names this skill, or with `ui.*` its group.
pub(crate) fn names_skill(list: &[String], skill: &str) -> bool {
    list.iter().any(|named| match named.strip_suffix('*') {
        Some(group) => skill.starts_with(group),
        None => named == skill,
    })
}
