//! Scenarios: a goal and how it is judged, never a path to it.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use thenar_core::text::{fold, quote};
use thenar_core::{Error, Result, Task, TomlFile, code};
use thenar_engine::{Approvals, Request};
use thenar_machine::Machine;
use thenar_virtual_phone::Phone;
use toml::Spanned;

use crate::evaluate::evaluate_with;
use crate::phone_state::WantedState;
use crate::{Criteria, Goal, SKILL, Score};

const SHIPPED: [(&str, &str); 3] = [
    ("apps", include_str!("../suites/apps.toml")),
    ("settings", include_str!("../suites/settings.toml")),
    ("virtual", include_str!("../suites/virtual.toml")),
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Before {
    skill: String,
    #[serde(default)]
    input: Map<String, Value>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub id: String,
    pub goal: String,
    app: Option<String>,
    activity: Option<String>,
    #[serde(default)]
    expect: Vec<String>,
    #[serde(default)]
    forbid: Vec<String>,
    max_rounds: u32,
    /// Puts the phone in its first state. The planner learns nothing of it.
    #[serde(default)]
    before: Vec<Before>,
    /// What a virtual phone must hold at the end. The planner learns nothing of this either.
    #[serde(default)]
    state: WantedState,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    format: Option<Spanned<u32>>,
    name: String,
    version: String,
    #[serde(default)]
    scenario: Vec<Spanned<Scenario>>,
}

pub struct Suite {
    pub name: String,
    pub version: String,
    pub scenarios: Vec<Scenario>,
}

impl Suite {
    /// A file, or a suite that comes with thenar.
    pub fn open(named: &str) -> Result<Self> {
        let bytes = match SHIPPED.iter().find(|(name, _)| *name == named) {
            Some((_, text)) if !Path::new(named).is_file() => text.as_bytes().to_vec(),
            _ => std::fs::read(named).map_err(|cause| {
                Error::invalid(format!("{named} cannot be read: {cause}"))
                    .hint("Name a file, or apps, settings or virtual.")
            })?,
        };
        let file = TomlFile::new(named, code::INVALID_ARGUMENT, &bytes);
        let SuiteFile { format, name, version, scenario: written } = file.parse()?;
        if let Some(format) = format.filter(|format| *format.get_ref() != 1) {
            return Err(file
                .error(format.span(), "this thenar reads suites of format 1")
                .hint("Upgrade thenar."));
        }
        let mut scenarios: Vec<Scenario> = Vec::new();
        for scenario in written {
            let span = scenario.span();
            let scenario = scenario.into_inner();
            let conditions = scenario
                .criteria()
                .acceptance()
                .parse()
                .map_err(|cause| file.locate(span.clone(), cause))?;
            let faults = [
                (
                    conditions.is_empty() && scenario.state.is_empty(),
                    "needs app, activity or expect, or a state",
                ),
                (scenario.goal.trim().is_empty(), "needs a goal"),
                (scenario.max_rounds == 0, "needs max_rounds of at least 1"),
                (
                    scenarios.iter().any(|earlier| earlier.id == scenario.id),
                    "has the id of an earlier one",
                ),
            ];
            if let Some((_, fault)) = faults.iter().find(|(found, _)| *found) {
                return Err(
                    file.error(span, format!("the scenario {} {fault}", quote(&scenario.id)))
                );
            }
            scenarios.push(scenario);
        }
        if scenarios.is_empty() {
            return Err(file.error(0..0, "there is no [[scenario]]"));
        }
        Ok(Self { name, version, scenarios })
    }

    /// The scenario that a task was an attempt at: the one with its goal, or else the only one.
    pub fn scenario_of(&self, task: &Task) -> Result<&Scenario> {
        let goal = fold(task.input["goal"].as_str().unwrap_or_default());
        let with_goal: Vec<&Scenario> =
            self.scenarios.iter().filter(|scenario| fold(&scenario.goal) == goal).collect();
        if let [scenario] = with_goal.as_slice() {
            return Ok(*scenario);
        }
        if let [scenario] = self.scenarios.as_slice() {
            return Ok(scenario);
        }
        let message = format!("no single scenario has the goal of the task {}", task.id);
        Err(Error::invalid(message).hint("Name one with --scenario."))
    }
}

impl Scenario {
    fn criteria(&self) -> Criteria {
        Criteria {
            app: self.app.clone(),
            activity: self.activity.clone(),
            expect: self.expect.clone(),
            forbid: self.forbid.clone(),
            max_rounds: Some(self.max_rounds),
        }
    }

    /// Scores a task that has run already.
    pub fn score(&self, machine: &Machine, task: &Task) -> Result<Score> {
        if !self.state.is_empty() {
            return Err(self.needs_virtual_phone().hint("Leave out --task."));
        }
        evaluate_with(&machine.engine, task, &self.criteria(), None)
    }

    fn needs_virtual_phone(&self) -> Error {
        let id = quote(&self.id);
        Error::invalid(format!("the scenario {id} is judged by the state of a fresh virtual phone"))
    }

    /// Starts from the home screen. A virtual phone starts afresh, and `virtual`'s own state is
    /// left alone. Nobody is asked for approval.
    pub async fn attempt(&self, machine: &Machine, device: &str, caller: &str) -> Result<Score> {
        let fresh = match device.strip_prefix("virtual:") {
            Some(path) => Some(Phone::from_path(Path::new(path))?),
            None if device == "virtual" => Some(Phone::built_in()),
            None => None,
        };
        let name = if fresh.is_some() { format!("{device} (eval)") } else { device.into() };
        if let Some(phone) = &fresh {
            machine.devices.attach(&name, phone.clone());
        } else if !self.state.is_empty() {
            return Err(self.needs_virtual_phone().hint("Add --device virtual."));
        }
        let run = async |skill: &str, input: Value| {
            let request = Request::new(machine.catalog.skill(skill)?, input, caller);
            machine
                .tasks
                .run(Request {
                    device: Some(name.clone()),
                    approvals: Approvals::Refuse,
                    ..request
                })
                .await
        };
        let before =
            self.before.iter().map(|before| (before.skill.as_str(), before.input.clone().into()));
        for (skill, input) in before.chain([("ui.key", json!({"key": "home"}))]) {
            let named = |error: Error| Error {
                message: format!("the scenario {}: {}", quote(&self.id), error.message),
                ..error
            };
            if let Task { id, error: Some(error), .. } = run(skill, input).await.map_err(named)? {
                let problems = vec![format!("its set-up failed in {skill}: {error}")];
                return Ok(Score {
                    task: id,
                    problems,
                    failure: Some("setup".into()),
                    ..Score::default()
                });
            }
        }
        let criteria = self.criteria();
        let goal = Goal::new(&self.goal, criteria.acceptance());
        let goal =
            Goal { max_rounds: criteria.max_rounds, forbid: criteria.forbid.clone(), ..goal };
        let task = run(SKILL, json!(goal)).await?;
        let state_problems = match &fresh {
            Some(phone) if !self.state.is_empty() => Some(self.state.problems(phone)),
            _ => None,
        };
        evaluate_with(&machine.engine, &task, &criteria, state_problems)
    }
}
