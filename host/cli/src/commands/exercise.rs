//! A harmless pass through Settings that uses each of the driver's operations.

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Result, Task};
use thenar_engine::{Approvals, Request};
use thenar_machine::Machine;

use crate::CALLER;

/// One task of the exercise. It holds no text from the phone, since users publish it.
#[derive(Serialize)]
pub struct Attempt {
    /// What of the driver's it tries.
    tries: &'static str,
    skill: String,
    pub passed: bool,
    error: Option<String>,
    steps: usize,
    duration_ms: u64,
    notes: Vec<String>,
}

impl Attempt {
    pub const HEADING: [&str; 6] = ["TRIES", "SKILL", "RESULT", "STEPS", "MS", "NOTES"];

    /// Whether the driver failed, and another did its work.
    pub fn has_changed_driver(&self) -> bool {
        self.notes.iter().any(|note| note.starts_with("Using the "))
    }

    pub fn row(&self) -> [String; 6] {
        [
            self.tries.into(),
            self.skill.clone(),
            self.error.clone().unwrap_or("ok".into()),
            self.steps.to_string(),
            self.duration_ms.to_string(),
            self.notes.join(" "),
        ]
    }
}

#[derive(Default)]
pub struct Report {
    pub attempts: Vec<Attempt>,
    /// What could not be tried on this phone, and why.
    pub skipped: Vec<&'static str>,
}

struct Exercise<'a> {
    machine: &'a Machine,
    device: &'a str,
    report: Report,
}

fn elements(found: &Value) -> impl Iterator<Item = &Value> {
    found["elements"].as_array().into_iter().flatten()
}

impl Exercise<'_> {
    /// Gives the task's output, which is null if it failed.
    async fn attempt(&mut self, tries: &'static str, skill: &str, input: Value) -> Result<Value> {
        let request = Request {
            device: Some(self.device.into()),
            approvals: Approvals::Refuse,
            ..Request::new(self.machine.catalog.skill(skill)?, input, CALLER)
        };
        let Task { skill, error, steps, duration_ms, notes, output, .. } =
            self.machine.tasks.run(request).await?;
        self.report.attempts.push(Attempt {
            tries,
            skill,
            passed: error.is_none(),
            error: error.map(|error| error.code),
            steps: steps.len(),
            duration_ms: duration_ms.unwrap_or_default(),
            notes,
        });
        Ok(output)
    }

    async fn open_settings(&mut self) -> Result<bool> {
        Ok(!self.attempt("settle", "settings.open", json!({})).await?.is_null())
    }

    /// The phone's language is unknown, so the row is picked by its shape: a title and a summary.
    async fn visit_a_page(&mut self) -> Result<()> {
        let target = json!({"target": "role=button id=title enabled=true"});
        let found = self.attempt("screen", "ui.find", target).await?;
        let rows: Vec<&Value> =
            elements(&found).filter(|row| row["labels"][1].is_string()).collect();
        self.attempt("stroke", "ui.scroll", json!({})).await?;
        let Some(row) = rows.get(rows.len() / 2) else {
            self.report.skipped.push("tap and key: no row of Settings has a summary");
            return Ok(());
        };
        let path = json!({"path": row["labels"][0]});
        if !self.attempt("tap", "settings.navigate", path).await?.is_null() {
            self.attempt("key", "ui.key", json!({"key": "back"})).await?;
        }
        Ok(())
    }

    async fn type_in_search(&mut self) -> Result<()> {
        let found = self.attempt("screen", "ui.find", json!({"target": "role=button"})).await?;
        let is_search =
            |button: &&Value| button["id"].as_str().is_some_and(|id| id.contains("search"));
        let mut search = elements(&found).find(is_search).cloned();
        if search.is_none() {
            let named = json!({"target": "like=\"Search settings\""});
            search = elements(&self.attempt("screen", "ui.find", named).await?).next().cloned();
        }
        let Some(search) = search else {
            self.report.skipped.push("text: Settings shows no search button");
            return Ok(());
        };
        if self.attempt("tap", "ui.tap", json!({"target": search["ref"]})).await?.is_null() {
            return Ok(());
        }
        let driver = thenar_readiness::inspect(&self.machine.services, self.device).await?.driver;
        let text = if driver == "stock" { "thenar" } else { "thenar 茶" };
        self.attempt("text", "ui.type", json!({"target": "role=field nth=1", "text": text}))
            .await?;
        if driver == "helper" {
            self.attempt(
                "two fingers",
                "ui.pinch",
                json!({"target": "role=field nth=1", "scale": 2}),
            )
            .await?;
        }
        self.open_settings().await.map(drop)
    }
}

pub async fn run(machine: &Machine, device: &str) -> Result<Report> {
    let mut exercise = Exercise { machine, device, report: Report::default() };
    // Nothing else is tried unless Settings is known to be in front.
    if exercise.open_settings().await? {
        exercise.attempt("screen", "ui.observe", json!({})).await?;
        exercise.attempt("screenshot", "ui.screenshot", json!({})).await?;
        exercise.attempt("labels", "app.list", json!({"limit": 1})).await?;
        exercise.visit_a_page().await?;
        if exercise.open_settings().await? {
            exercise.type_in_search().await?;
        }
    }
    Ok(exercise.report)
}
