//! Makes a flow of tasks that succeeded, with a test on their own screens.

mod flow;
mod route;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use thenar_core::text::{one_line, shorten, word};
use thenar_core::{Error, Result, Status, Step, Task};
use thenar_engine::{Engine, Loaded, Trail};

use self::flow::Flow;
use crate::{Bench, Project, Suite, Trial, files, names_for};

pub struct Learned {
    folder: PathBuf,
    pub project: Project,
    /// How many actions the tasks took.
    pub actions: usize,
    pub steps: usize,
    /// What its author should look at.
    pub notes: Vec<String>,
}

impl Learned {
    /// Runs the test that was written with it.
    pub async fn try_out(&self, engine: &Engine) -> Result<Trial> {
        let suite = Suite::read(&self.folder.join("tests.toml"))?;
        let package = Loaded::new(&self.folder.to_string_lossy(), self.project.build()?)?;
        Bench { package, runtime: engine.runtime.clone(), phone: None }.run(&suite, &suite.cases[0]).await
    }

    pub fn to_json(&self, trial: &Trial) -> Value {
        let manifest = &self.project.manifest;
        json!({
            "folder": self.folder.to_string_lossy(), "package": manifest.package.name, "skill": manifest.skills[0].name,
            "actions": self.actions, "steps": self.steps, "notes": self.notes, "passed": trial.passed, "problems": trial.problems,
        })
    }
}

/// Whether a flow has a step for it. Installing, setting up and diagnosing are for `call`.
fn is_learnable(step: &Step) -> bool {
    ["tap", "tap_point", "long_press", "swipe", "scroll", "type", "type_secret", "key", "open", "open_settings"]
        .contains(&step.action.as_str())
}

fn is_on_screen(task: &Task) -> bool {
    task.steps.iter().any(is_learnable)
}

/// The tasks' trails, one after the other, and what is doubtful about them.
fn joined(engine: &Engine, tasks: &[Task]) -> Result<(Trail, Vec<String>)> {
    let (mut all, mut doubts) = (Trail::default(), Vec::new());
    for task in tasks {
        if task.status != Status::Succeeded {
            return Err(Error::invalid(format!("the task {} did not succeed: it is {}", task.id, word(task.status)))
                .hint("Leave it out. Only what worked can be learned."));
        }
        if task.device != tasks[0].device {
            return Err(Error::invalid(format!("the tasks {} and {} ran on different devices", tasks[0].id, task.id)));
        }
        if !task.rounds.is_empty() && !task.verified {
            doubts
                .push(format!("The host did not verify {}. The flow repeats it, and may not reach its goal.", task.id));
        }
        if is_on_screen(task) {
            let trail = engine.trail(task)?;
            let start = trail.deeds.first().filter(|deed| deed.started.is_none()).and_then(|deed| deed.from.as_ref());
            if !all.deeds.is_empty() && start.is_some_and(|start| *start != all.last) {
                doubts.push(format!("The screen changed before {}. If a task did that, name it too.", task.id));
            }
            all.screens.extend(trail.screens);
            all.deeds.extend(trail.deeds);
            (all.last, all.opened_by) = (trail.last, trail.opened_by);
        }
    }
    Ok((all, doubts))
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> toml::Value {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().into()
}

fn manifest(package: &str, skill: &str, description: &str, flow: &Flow) -> String {
    let description = toml::Value::from(description);
    let mut text = format!(
        "[package]\nname = \"local/{package}\"\nversion = \"0.1.0\"\ndescription = {description}\n\n[[skill]]\n\
         name = \"local.{skill}\"\ndescription = {description}\ncapabilities = {}\napps = {}\n",
        list(&flow.capabilities),
        list(&flow.apps),
    );
    text.extend((!flow.secrets.is_empty()).then(|| format!("secrets = {}\n", list(flow.secrets.keys()))));
    for (name, typed, field) in &flow.inputs {
        let schema = [("type", "string"), ("default", typed), ("description", &format!("Typed into {field}"))];
        let schema: toml::Table = schema.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        text += &format!("input.properties.{name} = {}\n", toml::Value::from(schema));
    }
    let steps: String = flow.steps.iter().map(|step| format!("  {},\n", toml::Value::from(step.clone()))).collect();
    format!("{text}steps = [\n{steps}]\n")
}

fn suite(flow: &Flow) -> String {
    let mut text = "[[case]]\nname = \"on the recorded screens\"\nphone = \"phone\"\nverified = true\n".to_owned();
    text.extend(flow.asks.then_some("approve = true\n"));
    for (name, app) in &flow.secrets {
        let (name, app) = (toml::Value::from(name.as_str()), toml::Value::from(app.as_str()));
        text += &format!("secrets.{name} = {{ app = {app}, value = \"not-the-real-one\" }}\n");
    }
    text
}

/// `folder` must be new or empty.
pub fn learn(engine: &Engine, ids: &[String], folder: &Path) -> Result<Learned> {
    let (package, skill) = names_for(folder)?;
    let ids: BTreeSet<&String> = ids.iter().collect();
    let mut tasks = ids.into_iter().map(|id| engine.store.task(id)).collect::<Result<Vec<_>>>()?;
    tasks.sort_by(|one, other| one.created_at.cmp(&other.created_at));
    let (trail, doubts) = joined(engine, &tasks)?;
    let mut screens = route::Screens::of(&trail);
    let route = route::route(&mut screens)?;
    let Some(first) = route.first() else {
        return Err(Error::invalid(
            "there is nothing to learn: these tasks took no action, or came back to where they began",
        ));
    };
    let checks = tasks.iter().rev().take_while(|task| !is_on_screen(task)).count() + 1;
    let checks: Vec<_> = tasks[tasks.len() - checks..].iter().flat_map(|task| task.checks.clone()).collect();
    let last = screens.get(&trail.last)?;
    let flow = Flow::new(&route, &checks, (&trail.last, &last), &trail.opened_by)?;

    let reached = tasks.iter().filter(|task| !task.rounds.is_empty() && task.verified);
    let goals: Vec<&str> = reached.filter_map(|task| task.input["goal"].as_str()).collect();
    let fields: Vec<&str> = flow.inputs.iter().map(|(name, ..)| name.as_str()).collect();
    let description = match goals.as_slice() {
        [] if !fields.is_empty() => format!("Enters {} in {}", fields.join(", "), last.app()),
        [] => format!("Goes to {} in {}", last.title.as_deref().unwrap_or("a page"), last.app()),
        goals => goals.join(", then "),
    };
    files::write(
        &folder.join("skill.toml"),
        manifest(&package, &skill, &shorten(&one_line(&description), 300), &flow),
    )?;
    files::write(&folder.join("tests.toml"), suite(&flow))?;
    files::write(
        &folder.join("phone/moves.jsonl"),
        flow.moves.iter().map(|step| format!("{step}\n")).collect::<String>(),
    )?;
    let shown = trail.screens.iter().filter(|(name, _)| flow.moves.iter().any(|step| step["to"] == name.as_str()));
    for (name, still) in shown {
        files::write(&folder.join(format!("phone/screens/{name}.xml")), &still.xml)?;
    }

    let start = first.from.as_ref().filter(|_| first.deed.started.is_none()).map(|screen| {
        format!("It opens no app: it starts on {} in {}.", screen.title.as_deref().unwrap_or("a page"), screen.app())
    });
    let secrets = flow
        .secrets
        .iter()
        .map(|(name, app)| format!("It needs: thenar secret set {name} --app {app} --skill local.{skill}"));
    let private = "The folder holds what was typed and the screens' text. Read it before you share it.".to_owned();
    let others = tasks.iter().flat_map(|task| &task.steps).filter(|step| !is_learnable(step));
    let others =
        others.map(|step| format!("It leaves out {} of {}. Add a call step if it is needed.", step.action, step.skill));
    let notes = doubts
        .into_iter()
        .chain(start)
        .chain(others.collect::<BTreeSet<_>>())
        .chain(secrets)
        .chain([private])
        .collect();
    Ok(Learned {
        folder: folder.into(),
        project: Project::open(folder)?,
        actions: trail.deeds.len(),
        steps: flow.steps.len(),
        notes,
    })
}
