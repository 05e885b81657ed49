//! Makes a flow of tasks that succeeded, with a test on their own screens.

mod checks;
mod flow;
mod folder;
mod goal;
mod other_steps;
mod route;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use thenar_core::text::{one_line, shorten, word};
use thenar_core::{Error, GoalPattern, Result, Status, Step, Task, sha256};
use thenar_engine::{Engine, Loaded};
use thenar_gate::{ActionTrace, TAKEOVER_NOTE};
use thenar_screen::Screen;
use thenar_store::Filter;

use self::flow::Flow;
use self::folder::SkillFiles;
pub use self::folder::TypedText;
use self::route::RouteStep;
use crate::{Project, Suite, TestResult, TestRunner, names_for};

pub struct Learned {
    folder: PathBuf,
    pub project: Project,
    /// How many actions the tasks took.
    pub actions: usize,
    pub steps: usize,
    /// What its author should look at.
    pub notes: Vec<String>,
    /// The goals for which the planner runs it, once it is installed.
    pub goal: Option<GoalPattern>,
    /// Its checks would pass even if its form were not saved.
    pub passes_unsaved: bool,
}

/// What was learned, and how its test went.
#[derive(Serialize)]
pub struct LearnedSummary {
    pub folder: String,
    pub package: String,
    pub skill: String,
    pub actions: usize,
    pub steps: usize,
    pub notes: Vec<String>,
    pub passed: bool,
    pub problems: Vec<String>,
}

impl Learned {
    /// Runs the test that was written with it.
    pub async fn try_out(&self, engine: &Engine) -> Result<TestResult> {
        let suite = Suite::read(&self.folder.join("tests.toml"))?;
        let package = Loaded::new(&self.folder.to_string_lossy(), self.project.build()?)?;
        TestRunner::new(package, engine.runtime.clone()).run(&suite, &suite.cases[0]).await
    }

    pub fn summary(&self, result: &TestResult) -> LearnedSummary {
        let manifest = &self.project.manifest;
        LearnedSummary {
            folder: self.folder.to_string_lossy().into_owned(),
            package: manifest.package.name.clone(),
            skill: manifest.skills[0].name.clone(),
            actions: self.actions,
            steps: self.steps,
            notes: self.notes.clone(),
            passed: result.passed,
            problems: result.problems.clone(),
        }
    }
}

/// Whether a flow has a step for it. A flow installs, sets up and diagnoses only through a `call`
/// step.
fn is_learnable(step: &Step) -> bool {
    [
        "tap",
        "tap_point",
        "long_press",
        "swipe",
        "scroll",
        "type",
        "type_secret",
        "key",
        "open",
        "open_settings",
        "append",
        "set_slider",
        "drag",
        "pinch",
        "multi_tap",
        "stroke",
        "wake",
        "set_state",
        "set_clipboard",
        "add_media",
    ]
    .contains(&step.action.as_str())
}

fn has_learnable_step(task: &Task) -> bool {
    task.steps.iter().any(is_learnable)
}

fn was_helped(task: &Task) -> bool {
    task.notes.iter().any(|note| note == TAKEOVER_NOTE)
}

/// The ids of the last `count` tasks that succeeded, among those that the filter lets through.
pub fn last_successes(engine: &Engine, count: u32, filter: Filter<'_>) -> Result<Vec<String>> {
    let filter = Filter { status: Some(Status::Succeeded), ..filter };
    let tasks = engine.services.store.journal.tasks(&filter, None, count)?;
    Ok(tasks.into_iter().map(|task| task.id).collect())
}

/// The tasks' traces, one after the other, and what is doubtful about them.
fn join_traces(engine: &Engine, tasks: &[Task]) -> Result<(ActionTrace, Vec<String>)> {
    let mut all = ActionTrace::default();
    let mut doubts = Vec::new();
    for task in tasks {
        if task.status != Status::Succeeded {
            return Err(Error::invalid(format!(
                "the task {} did not succeed: it is {}",
                task.id,
                word(task.status)
            ))
            .hint("Leave it out. Only what worked can be learned."));
        }
        if task.device != tasks[0].device {
            return Err(Error::invalid(format!(
                "the tasks {} and {} ran on different devices",
                tasks[0].id, task.id
            )));
        }
        if was_helped(task) {
            doubts.push(format!(
                "A person took the phone over during {}. The flow lacks what they did, \
                 and may not work without it.",
                task.id
            ));
        }
        if !task.rounds.is_empty() && !task.verified {
            doubts.push(format!(
                "The host did not verify {}. The flow repeats it, and may not reach its goal.",
                task.id
            ));
        }
        if has_learnable_step(task) {
            let mut trace = ActionTrace::load(&engine.services, &task.id)?;
            if let Some(first) = trace.actions.first_mut() {
                first.changes_before.splice(..0, all.last_changes.drain(..));
            }
            all.last_changes.append(&mut trace.last_changes);
            if trace.last.is_empty() {
                continue;
            }
            let start = trace
                .actions
                .first()
                .filter(|record| record.started.is_none())
                .and_then(|record| record.from.as_ref());
            if !all.actions.is_empty() && start.is_some_and(|start| *start != all.last) {
                doubts.push(format!(
                    "The screen changed before {}. If a task did that, name it too.",
                    task.id
                ));
            }
            all.screens.extend(trace.screens);
            all.actions.extend(trace.actions);
            all.last = trace.last;
            all.opened_by = trace.opened_by;
        }
    }
    Ok((all, doubts))
}

fn description(tasks: &[Task], flow: &Flow, last: &Screen, typed_text: TypedText) -> String {
    let reached = tasks.iter().filter(|task| !task.rounds.is_empty() && task.verified);
    let goals: Vec<&str> = reached.filter_map(|task| task.input["goal"].as_str()).collect();
    let fields: Vec<&str> = flow.inputs.iter().map(|input| input.name.as_str()).collect();
    let goals = goals.join(", then ");
    let gives_away = typed_text == TypedText::LeftOut
        && flow.inputs.iter().any(|one| goals.contains(&one.typed));
    let mut description = if !goals.is_empty() && !gives_away {
        goals
    } else if !fields.is_empty() {
        format!("Enters {} in {}", fields.join(", "), last.app())
    } else {
        format!("Goes to {} in {}", last.title.as_deref().unwrap_or("a page"), last.app())
    };
    if tasks.iter().any(was_helped) {
        description.insert_str(0, "[lacks steps that a person took] ");
    }
    description
}

/// Why the flow may not do what the tasks did.
fn gaps(tasks: &[Task], flow: &Flow, first: &RouteStep) -> Vec<String> {
    let mut notes = Vec::new();
    if flow.passes_unsaved {
        notes.push(
            "Nothing on its last screen tells it from the unsaved form. Add a check that does."
                .into(),
        );
    }
    if let Some(screen) = &first.from
        && first.action_record.started.is_none()
    {
        let page = screen.title.as_deref().unwrap_or("a page");
        notes.push(format!("It opens no app: it starts on {page} in {}.", screen.app()));
    }
    let mut left_out = BTreeSet::new();
    for step in tasks.iter().flat_map(|task| &task.steps).filter(|step| !is_learnable(step)) {
        let Step { action, skill, .. } = step;
        left_out
            .insert(format!("It leaves out {action} of {skill}. Add a call step if it is needed."));
    }
    notes.extend(left_out);
    notes
}

/// What its user must do before it runs, or before they share it.
fn reminders(flow: &Flow, skill: &str) -> Vec<String> {
    let mut notes = Vec::new();
    for (number, name) in flow.checks_tied_to_inputs() {
        notes.push(format!(
            "The check in step {number} holds the text that was typed for {name}, \
             so it will not follow another value. Edit it, with {{{name}}} for that value."
        ));
    }
    if flow.capabilities.contains(&thenar_core::Capability::Media) {
        notes.push("Its test needs the files that it adds, in media/ beside tests.toml.".into());
    }
    for (name, app) in &flow.secrets {
        notes.push(format!("It needs: thenar secret set {name} --app {app} --skill local.{skill}"));
    }
    notes.push(
        "The folder holds what was typed and the screens' text. Read it before you share it."
            .into(),
    );
    notes
}

/// `folder` must be new or empty.
pub fn learn(
    engine: &Engine,
    ids: &[String],
    folder: &Path,
    typed_text: TypedText,
) -> Result<Learned> {
    let names = names_for(folder)?;
    let ids: BTreeSet<&String> = ids.iter().collect();
    let mut tasks = ids
        .into_iter()
        .map(|id| engine.services.store.journal.task(id))
        .collect::<Result<Vec<_>>>()?;
    tasks.sort_by(|one, other| one.created_at.cmp(&other.created_at));
    let (trace, mut notes) = join_traces(engine, &tasks)?;
    let mut screens = route::Screens::of(&trace);
    let route = route::route(&mut screens)?;
    let Some(first) = route.first() else {
        return Err(Error::invalid(
            "there is nothing to learn: these tasks took no action, \
             came back to where they began, or were deleted",
        ));
    };
    // Only the checks made since the last action say something about the last screen.
    let final_tasks = tasks.iter().rev().take_while(|task| !has_learnable_step(task)).count() + 1;
    let checks: Vec<_> =
        tasks[tasks.len() - final_tasks..].iter().flat_map(|task| task.checks.clone()).collect();
    let last = screens.get(&trace.last)?;
    let flow = Flow::new(&route, &checks, &trace, &last)?;
    notes.extend(gaps(&tasks, &flow, first));

    let mut goal = None;
    if let [task] = tasks.as_slice()
        && !task.rounds.is_empty()
        && notes.is_empty()
    {
        match goal::repeatable_goal(task, &trace, &route, &flow, last.app()) {
            Ok(repeatable) => {
                let pattern = &repeatable.pattern;
                notes.push(format!("Once it is installed, the planner runs it for: {pattern}"));
                goal = Some(repeatable);
            }
            Err(why) => notes.push(format!("The planner will not run it by itself: {why}.")),
        }
    }
    notes.extend(reminders(&flow, &names.skill));

    let description = match &goal {
        Some(goal) if typed_text == TypedText::LeftOut => goal.pattern.to_string(),
        _ => description(&tasks, &flow, &last, typed_text),
    };
    let description = &shorten(&one_line(&description), 300);
    SkillFiles { names: &names, description, flow: &flow, typed_text }.write(folder, &trace)?;
    let project = Project::open(folder)?;
    engine.services.store.learned.add(&sha256(project.build()?), goal.as_ref())?;
    Ok(Learned {
        folder: folder.into(),
        project,
        actions: trace.actions.len(),
        steps: flow.steps.len(),
        notes,
        goal: goal.map(|goal| goal.pattern),
        passes_unsaved: flow.passes_unsaved,
    })
}
