//! Makes a flow of tasks that succeeded, with a test on their own screens.

mod flow;
mod other_steps;
mod route;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use thenar_core::text::{one_line, shorten, word};
use thenar_core::{Error, Result, Status, Step, Task};
use thenar_engine::{Engine, Loaded};
use thenar_gate::{ActionTrace, TAKEOVER_NOTE};
use thenar_store::Filter;

use self::flow::{Flow, Input};
use crate::{Names, Project, Suite, TestResult, TestRunner, files, names_for};

pub struct Learned {
    folder: PathBuf,
    pub project: Project,
    /// How many actions the tasks took.
    pub actions: usize,
    pub steps: usize,
    /// What its author should look at.
    pub notes: Vec<String>,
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
        TestRunner { package, runtime: engine.runtime.clone(), phone: None }
            .run(&suite, &suite.cases[0])
            .await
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

/// The ids of the last `count` tasks that succeeded.
pub fn last_successes(engine: &Engine, count: u32, device: Option<&str>) -> Result<Vec<String>> {
    let filter = Filter { status: Some(Status::Succeeded), device, ..Filter::default() };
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

fn toml_list<T: ToString>(items: impl IntoIterator<Item = T>) -> toml::Value {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().into()
}

fn manifest_text(package: &str, skill: &str, description: &str, flow: &Flow) -> String {
    let description = toml::Value::from(description);
    let mut text = format!(
        "[package]\nname = \"local/{package}\"\nversion = \"0.1.0\"\n\
         description = {description}\n\n\
         [[skill]]\nname = \"local.{skill}\"\ndescription = {description}\n\
         capabilities = {}\napps = {}\n",
        toml_list(&flow.capabilities),
        toml_list(&flow.apps),
    );
    if !flow.secrets.is_empty() {
        text += &format!("secrets = {}\n", toml_list(flow.secrets.keys()));
    }
    for Input { name, typed, field_label } in &flow.inputs {
        let description = format!("Typed into {field_label}");
        let schema = [
            ("type", "string"),
            ("default", typed.as_str()),
            ("description", description.as_str()),
        ];
        let schema: toml::Table =
            schema.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        text += &format!("input.properties.{name} = {}\n", toml::Value::from(schema));
    }
    let steps: String =
        flow.steps.iter().map(|step| format!("  {},\n", toml::Value::from(step.clone()))).collect();
    format!("{text}steps = [\n{steps}]\n")
}

fn suite_text(flow: &Flow) -> String {
    let mut text = String::from(
        "[[case]]\nname = \"on the recorded screens\"\nphone = \"phone\"\nverified = true\n",
    );
    if flow.needs_approval {
        text += "approve = true\n";
    }
    for (name, app) in &flow.secrets {
        let name = toml::Value::from(name.as_str());
        let app = toml::Value::from(app.as_str());
        text += &format!("secrets.{name} = {{ app = {app}, value = \"not-the-real-one\" }}\n");
    }
    text
}

/// `folder` must be new or empty.
pub fn learn(engine: &Engine, ids: &[String], folder: &Path) -> Result<Learned> {
    let Names { package, skill } = names_for(folder)?;
    let ids: BTreeSet<&String> = ids.iter().collect();
    let mut tasks = ids
        .into_iter()
        .map(|id| engine.services.store.journal.task(id))
        .collect::<Result<Vec<_>>>()?;
    tasks.sort_by(|one, other| one.created_at.cmp(&other.created_at));
    let (trace, doubts) = join_traces(engine, &tasks)?;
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

    let reached = tasks.iter().filter(|task| !task.rounds.is_empty() && task.verified);
    let goals: Vec<&str> = reached.filter_map(|task| task.input["goal"].as_str()).collect();
    let fields: Vec<&str> = flow.inputs.iter().map(|input| input.name.as_str()).collect();
    let mut description = if !goals.is_empty() {
        goals.join(", then ")
    } else if !fields.is_empty() {
        format!("Enters {} in {}", fields.join(", "), last.app())
    } else {
        format!("Goes to {} in {}", last.title.as_deref().unwrap_or("a page"), last.app())
    };
    if tasks.iter().any(was_helped) {
        description.insert_str(0, "[lacks steps that a person took] ");
    }
    files::write(
        &folder.join("skill.toml"),
        manifest_text(&package, &skill, &shorten(&one_line(&description), 300), &flow),
    )?;
    files::write(&folder.join("tests.toml"), suite_text(&flow))?;
    files::write(
        &folder.join("phone/moves.jsonl"),
        flow.moves.iter().map(|step| format!("{step}\n")).collect::<String>(),
    )?;
    let shown = trace
        .screens
        .iter()
        .filter(|(name, _)| flow.moves.iter().any(|step| step["to"] == name.as_str()));
    for (name, still) in shown {
        files::write(&folder.join(format!("phone/screens/{name}.xml")), &still.xml)?;
    }

    let mut notes = doubts;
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
    let left_out = tasks.iter().flat_map(|task| &task.steps).filter(|step| !is_learnable(step));
    let left_out: BTreeSet<String> = left_out
        .map(|step| {
            format!(
                "It leaves out {} of {}. Add a call step if it is needed.",
                step.action, step.skill
            )
        })
        .collect();
    notes.extend(left_out);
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
    Ok(Learned {
        folder: folder.into(),
        project: Project::open(folder)?,
        actions: trace.actions.len(),
        steps: flow.steps.len(),
        notes,
    })
}
