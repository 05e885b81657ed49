//! A case of one of thenar's own suites. An attempt is a task for each skill that it names.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_author::{Case, Project, SkillCall, Suite};
use thenar_core::{Error, PhoneCalls, Result, Task, code, locked, sha256};
use thenar_engine::{Entry, HostedSkill, Loaded};
use thenar_gate::Gate;
use thenar_machine::Machine;
use thenar_package::Manifest;
use thenar_screen::Rect;

use crate::baseline::{Shot, in_background};
use crate::outcome::{Failure, MissingTarget, Picture, TargetKind};
use crate::phone::{Phone, hosted_skill};
use crate::settings::{Baselines, Settings};
use crate::source::{Passage, Place, Source};

/// A real phone may take this long to show what a skill has done.
const SHOWS_WITHIN_MS: u32 = 3_000;

/// A suite, with the packages that its cases may name.
pub(crate) struct OwnSuite {
    pub suite: Suite,
    pub source: Arc<Source>,
    /// The package in the suite's folder, with its manifest's file.
    pub tested: Option<(Loaded, Arc<Source>)>,
    others: Vec<Loaded>,
    /// On a lab's node, which builds nothing, the name of the skill in the suite's folder.
    granted_default: Option<String>,
}

/// The `skill.toml` beside the suite, or above it if that is in `tests/`.
pub(crate) fn project_of(suite: &Path) -> Result<Option<Project>> {
    let folder = suite.parent().unwrap_or(Path::new(""));
    let above = if folder.ends_with("tests") { folder.parent() } else { None };
    let found =
        [Some(folder), above].into_iter().flatten().find(|one| one.join("skill.toml").is_file());
    found.map(|folder| Project::open(&Path::new(".").join(folder))).transpose()
}

impl OwnSuite {
    /// Builds its packages. `edited` stands in for the suite's file or its skill's manifest.
    pub fn open(path: &Path, edited: Option<Source>) -> Result<Self> {
        let edited = edited.map(Arc::new);
        let read = |path: &Path| -> Result<Arc<Source>> {
            let source = Source::read(path)?;
            Ok(edited
                .clone()
                .filter(|edited| edited.path == source.path)
                .unwrap_or(Arc::new(source)))
        };
        let source = read(path)?;
        let suite = Suite::parse(&source.path, source.text.as_bytes())?;
        let mut tested = None;
        if let Some(mut project) = project_of(path)? {
            let manifest = read(&project.folder.join("skill.toml"))?;
            let name = manifest.path.to_string_lossy().into_owned();
            if edited.as_ref().is_some_and(|edited| Arc::ptr_eq(edited, &manifest)) {
                project.manifest = Manifest::parse(&name, manifest.text.as_bytes())?;
            }
            tested = Some((Loaded::new(&name, project.build()?)?, manifest));
        }
        Ok(Self { others: suite.load_packages()?, suite, source, tested, granted_default: None })
    }

    /// One that a lab's node was sent. Its cases can name only the skills that are granted there.
    pub fn received(path: &Path, granted_default: Option<String>) -> Result<Self> {
        let source = Arc::new(Source::read(path)?);
        let suite = Suite::parse(&source.path, source.text.as_bytes())?;
        Ok(Self { suite, source, tested: None, others: Vec::new(), granted_default })
    }

    /// With no name, the only skill of the suite's folder.
    pub fn skill(&self, machine: &Machine, name: Option<&str>) -> Result<Arc<Entry>> {
        let tested = self.tested.as_ref().map(|(package, _)| package);
        let Some(name) = name.or(self.granted_default.as_deref()) else {
            let none =
                || Error::invalid("the case names no skill, and there is no skill.toml beside it");
            return tested.ok_or_else(none)?.skill(None);
        };
        let own = tested
            .into_iter()
            .chain(&self.others)
            .find_map(|package| package.skill(Some(name)).ok());
        own.map_or_else(|| machine.catalog.skill(name), Ok)
    }

    pub fn place(&self, span: std::ops::Range<usize>) -> Place {
        self.source.place(self.suite.line(span))
    }

    /// Where the target that the task missed is written, if that is in one place only.
    fn missing_target(&self, task: &Task, screen: &str) -> Option<MissingTarget> {
        let step = task.steps.last()?;
        if !step.error.as_ref()?.is(code::TARGET_NOT_FOUND) {
            return None;
        }
        // An edit gives a package another digest, which must not change who gets a secret.
        let tested = self.tested.as_ref();
        let manifest = tested.filter(|(package, _)| {
            package.manifest.skills.iter().all(|one| one.secrets.is_empty())
        });
        let mut passages = Vec::new();
        for source in [&self.source].into_iter().chain(manifest.map(|(_, source)| source)) {
            for literal in [json!(step.target).to_string(), format!("'{}'", step.target)] {
                let spans =
                    source.text.match_indices(&literal).map(|(at, _)| at..at + literal.len());
                passages.extend(spans.map(|span| Passage { source: source.clone(), span }));
            }
        }
        let [passage] = <[Passage; 1]>::try_from(passages).ok()?;
        // A line of the view has an element's labels, with bars between them.
        let candidates = screen
            .lines()
            .flat_map(|line| line.split(" | "))
            .map(|label| label.trim().into())
            .collect();
        Some(MissingTarget::new(TargetKind::Own, passage, candidates))
    }
}

struct ScreenshotCheck {
    path: PathBuf,
    tolerance: f64,
    masks: Vec<String>,
    mode: Baselines,
}

/// Checks the screen on which a case ends.
struct Ending {
    /// What is wrong with the result of its skill. The screen is then only kept.
    problem: Option<Error>,
    conditions: Vec<String>,
    screenshot: Option<ScreenshotCheck>,
    pictures: Mutex<Vec<Picture>>,
}

#[async_trait]
impl HostedSkill for Ending {
    async fn run(&self, gate: &Gate) -> Result<Value> {
        let tree = gate.tree().await;
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        for condition in &self.conditions {
            gate.wait_until(condition, SHOWS_WITHIN_MS).await?;
        }
        let Some(check) = &self.screenshot else { return Ok(json!({})) };
        let mut masks = tree?.system_bars;
        for target in &check.masks {
            for element in gate.find(target).await? {
                let [left, top, right, bottom] = element.bounds;
                masks.push(Rect::new(left, top, right, bottom));
            }
        }
        let shot = Shot { image: gate.image().await?.rgb().clone(), masks };
        let ScreenshotCheck { tolerance, mode, .. } = *check;
        let path = check.path.clone();
        let Some(difference) = in_background(move || shot.check(&path, tolerance, mode)).await?
        else {
            return Ok(json!({}));
        };
        *locked(&self.pictures) = difference.pictures;
        Err(difference.error)
    }
}

pub(crate) struct OwnCase {
    pub suite: Arc<OwnSuite>,
    /// Its place among the suite's cases.
    pub index: usize,
    /// With its variables filled in.
    pub case: Case,
    pub place: Place,
}

impl OwnCase {
    pub fn baseline(&self) -> Option<PathBuf> {
        Some(self.suite.source.beside(&self.case.screenshot.as_ref()?.baseline))
    }

    /// `task` is the one whose screen is shown.
    async fn fail(&self, phone: &mut Phone<'_>, mut failure: Failure, task: &Task) {
        if phone.attempt.failure.is_some() {
            return phone
                .attempt
                .warnings
                .push(format!("The tear-down failed too: {}", failure.headline()));
        }
        let frames = task.error.as_ref().and_then(|error| error.details.get("stack")?.as_array());
        let frames = frames.into_iter().flatten().filter_map(Value::as_str);
        failure.places.extend(frames.map(|frame| format!("{frame}, in {}", task.skill)));
        failure.trail =
            task.steps.iter().map(|step| format!("{} {}", step.action, step.target)).collect();
        failure
            .trail
            .extend(task.logs.iter().map(|line| format!("{}: {}", line.level, line.message)));
        phone.add_screen(&mut failure, &task.artifacts);
        failure.missing =
            self.suite.missing_target(task, failure.screen.as_deref().unwrap_or_default());
        phone.add_log(&mut failure, task, None).await;
        phone.attempt.failure = Some(failure);
    }

    /// Gives whether it succeeded.
    async fn call(&self, phone: &mut Phone<'_>, call: &toml::Spanned<SkillCall>) -> Result<bool> {
        let SkillCall { skill, input } = call.get_ref();
        let task =
            phone.run(self.suite.skill(phone.machine, Some(skill))?, input.clone().into()).await;
        let Some(error) = &task.error else { return Ok(true) };
        self.fail(phone, Failure::new(error, skill, &[self.suite.place(call.span())]), &task).await;
        Ok(false)
    }

    fn ending(&self, task: &Task, settings: &Settings) -> Ending {
        let problems = self.case.problems(task);
        let screenshot = self.case.screenshot.as_ref().map(|check| ScreenshotCheck {
            path: self.suite.source.beside(&check.baseline),
            tolerance: check.tolerance,
            masks: check.masks.clone(),
            mode: settings.baselines,
        });
        Ending {
            problem: if problems.is_empty() {
                None
            } else {
                Some(Error::new(code::NOT_VERIFIED, problems.join("; ")))
            },
            conditions: self.case.screen().to_vec(),
            screenshot,
            pictures: Mutex::default(),
        }
    }

    async fn run_and_check(&self, phone: &mut Phone<'_>, settings: &Settings) -> Result<()> {
        for call in &self.case.before {
            if !self.call(phone, call).await? {
                return Ok(());
            }
        }
        let places = std::slice::from_ref(&self.place);
        let skill = self.suite.skill(phone.machine, self.case.skill_name())?;
        let task = phone.run(skill, self.case.input.clone().into()).await;
        if let Some(error) = &task.error
            && self.case.error.as_ref() != Some(&error.code)
        {
            self.fail(phone, Failure::new(error, &task.skill, places), &task).await;
            return Ok(());
        }
        let ending = Arc::new(self.ending(&task, settings));
        if ending.problem.is_none() && ending.conditions.is_empty() && ending.screenshot.is_none() {
            return Ok(());
        }
        let skill = hosted_skill(
            "last_screen",
            &sha256(&self.suite.source.text),
            ending.clone(),
            settings,
        )?;
        let checked = phone.run(skill, json!({})).await;
        if let Some(error) = &checked.error {
            let pictures = std::mem::take(&mut *locked(&ending.pictures));
            let failure = Failure { pictures, ..Failure::new(error, &task.skill, places) };
            let shown = Task { artifacts: checked.artifacts, ..task };
            self.fail(phone, failure, &shown).await;
        }
        Ok(())
    }

    /// The tear-down runs whatever came before it, and has time of its own.
    pub async fn attempt(&self, phone: &mut Phone<'_>, settings: &Settings) -> Result<()> {
        let ran = self.run_and_check(phone, settings).await;
        phone.deadline = None;
        for call in &self.case.after {
            self.call(phone, call).await?;
        }
        let notes = phone.restore().await.unwrap_or_default();
        phone.attempt.warnings.extend(notes);
        ran
    }
}
