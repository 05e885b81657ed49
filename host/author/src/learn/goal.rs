//! Whether the planner may run a learned flow the next time that it is given the same goal.

use std::collections::BTreeSet;

use thenar_core::text::fold;
use thenar_core::{Action, Capability, GoalPattern, Task, TypedInput, apps};
use thenar_gate::ActionTrace;
use thenar_store::LearnedGoal;

use super::flow::Flow;
use super::route::RouteStep;

/// Whether the task opened an app on its way, and neither typed nor set a switch there. What it did
/// next may have depended on what it saw.
fn only_looked_into_an_app(trace: &ActionTrace, route: &[RouteStep], last_app: &str) -> bool {
    let is_changed = |app: &str| {
        route.iter().any(|step| {
            let record = &step.action_record;
            let types = record.action.capability() == Capability::Text;
            apps::same(&record.app, app) && (types || step.toggles())
        })
    };
    trace.actions.iter().any(|record| {
        let opens = matches!(record.action, Action::OpenApp { .. } | Action::OpenSettings { .. });
        let app = match &record.started {
            _ if opens => &record.app,
            Some(activity) => activity.split('/').next().unwrap_or_default(),
            None => return false,
        };
        !apps::same(app, last_app) && !is_changed(app)
    })
}

/// Whether a target or a condition of the flow still has the text in it.
fn steps_depend_on(flow: &Flow, text: &str) -> bool {
    let fields = flow.steps.iter().flatten().filter(|(key, _)| *key != "open" && *key != "type");
    let mut written = fields.filter_map(|(_, value)| value.as_str());
    written.any(|written| fold(written).contains(&fold(text)))
}

/// `task` is the planner's. The error says why the flow is not used for its goal.
pub(super) fn repeatable_goal(
    task: &Task,
    trace: &ActionTrace,
    route: &[RouteStep],
    flow: &Flow,
    last_app: &str,
) -> Result<LearnedGoal, &'static str> {
    if task.output["support"].as_array().is_some_and(|support| !support.is_empty()) {
        return Err("the goal was a question, and a flow gives no answer");
    }
    if only_looked_into_an_app(trace, route, last_app) {
        return Err("what it did may depend on what it saw in another app");
    }
    let typed = flow.inputs.iter().map(|input| TypedInput {
        name: &input.name,
        text: &input.typed,
        is_fixed: steps_depend_on(flow, &input.typed),
    });
    let goal = task.input["goal"].as_str().unwrap_or_default();
    let pattern = GoalPattern::new(goal, &typed.collect::<Vec<_>>())?;
    let replaces: BTreeSet<String> = task.steps.iter().map(|step| step.skill.clone()).collect();
    Ok(LearnedGoal { pattern, replaces: replaces.into_iter().collect() })
}
