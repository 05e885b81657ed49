//! The planner for when there is no model. Beyond the common switches it knows no place, and reads
//! Settings' own rows and search.
//!
//! A row can be an action, so it taps only those of the first page and those that mention what it
//! seeks.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use thenar_core::text::{alike, fold, gist, quote};
use thenar_core::{CheckSource, Error, Result, apps, code, setting_names};

use crate::goal_run::{FINISH, GoalRun, Reached};
use crate::intent::Intent;

const MAX_DEPTH: usize = 3;
const MAX_SCROLLS: u32 = 8;
const SEARCH_MS: u32 = 2_500;
/// Errors that only mean that this is the wrong page, so the search goes on.
const WRONG_PAGE_ERRORS: [&str; 8] = [
    code::TARGET_NOT_FOUND,
    code::TARGET_AMBIGUOUS,
    code::TARGET_COVERED,
    code::TARGET_DISABLED,
    code::NOT_VERIFIED,
    code::WAIT_TIMED_OUT,
    code::OUT_OF_SCOPE,
    code::UNSUPPORTED_TEXT,
];

struct Row {
    name: String,
    labels: Vec<String>,
    is_switch: bool,
    is_search: bool,
}

fn rows_of(elements: &Value) -> Vec<Row> {
    let row = |element: &Value| {
        let labels: Vec<String> = serde_json::from_value(element["labels"].clone()).ok()?;
        let is_switch = element["role"] == "switch" || element["role"] == "checkbox";
        let name = labels.first()?.clone();
        let is_search =
            element["id"].as_str()?.contains("search") || alike(&name, "Search settings");
        if !is_switch && element["role"] != "button" {
            return None;
        }
        Some(Row { name, labels, is_switch, is_search })
    };
    elements.as_array().into_iter().flatten().filter_map(row).collect()
}

fn label(name: &str) -> String {
    format!("label={}", quote(name))
}

/// The condition that shows the goal reached, once it is.
type Found = Option<String>;

struct SettingsSearch<'a> {
    goal_run: &'a mut GoalRun,
    wanted: String,
    /// The state to put the switch in, or `None` if a page is sought.
    on: Option<bool>,
    /// The names of all that could have been meant.
    seen: BTreeSet<String>,
}

async fn call(goal_run: &mut GoalRun, skill: &str, input: Value) -> Result<Value> {
    goal_run.record_call(skill, &input)?;
    let task = goal_run.run(skill, &input).await?;
    goal_run.update_last_call(|call| call.changed = task.output["changed"].as_bool());
    match task.error {
        Some(error) => Err(error),
        None => Ok(task.output),
    }
}

impl<'a> SettingsSearch<'a> {
    fn new(goal_run: &'a mut GoalRun, wanted: &str, on: Option<bool>) -> Self {
        Self { goal_run, wanted: wanted.into(), on, seen: BTreeSet::new() }
    }

    async fn attempt(&mut self, skill: &str, input: Value) -> Result<Option<Value>> {
        match call(self.goal_run, skill, input).await {
            Err(error) if WRONG_PAGE_ERRORS.contains(&error.code.as_str()) => Ok(None),
            other => other.map(Some),
        }
    }

    fn is_wanted(&self, row: &Row) -> bool {
        alike(&row.name, &self.wanted)
    }

    fn mentions(&self, row: &Row) -> bool {
        let wanted = gist(&self.wanted);
        !wanted.is_empty() && row.labels.iter().any(|label| gist(label).contains(&wanted))
    }

    /// The rows of the page. It scrolls only if the wanted one is not in sight.
    async fn rows(&mut self) -> Result<Vec<Row>> {
        let mut input = json!({"target": "enabled=true"});
        let mut rows =
            rows_of(&self.attempt("ui.find", input.clone()).await?.unwrap_or_default()["elements"]);
        if !rows.iter().any(|row| self.is_wanted(row)) {
            input["collect"] = true.into();
            input["direction"] = "down".into();
            input["max_scrolls"] = MAX_SCROLLS.into();
            if let Some(all) = self.attempt("ui.scroll", input).await? {
                rows = rows_of(&all["elements"]);
            }
        }
        self.seen.extend(
            rows.iter()
                .filter(|row| row.is_switch == self.on.is_some())
                .map(|row| row.name.clone()),
        );
        Ok(rows)
    }

    async fn bring_into_sight(&mut self, target: &str) -> Result<bool> {
        Ok(self.attempt("ui.scroll", json!({"target": target, "direction": "up"})).await?.is_some())
    }

    /// The name of the wanted row. An exact match is preferred to one that is only alike.
    fn wanted_name<'r>(&self, rows: impl Iterator<Item = &'r Row>) -> Option<String> {
        let matching: Vec<&Row> = rows.filter(|row| self.is_wanted(row)).collect();
        let exact = matching.iter().find(|row| fold(&row.name) == fold(&self.wanted));
        exact.or(matching.first()).map(|row| row.name.clone())
    }

    /// Ends the search, if this page has the switch, or the row of the page.
    async fn finish_on_this_page(&mut self, rows: &[Row]) -> Result<Found> {
        let switch = self.wanted_name(rows.iter().filter(|row| row.is_switch));
        let page = self.wanted_name(rows.iter().filter(|row| !row.is_switch));
        if self.on.is_none()
            && let Some(page) = page
            && self.enter(&page).await?
        {
            return Ok(Some(format!("page={}", quote(&page))));
        }
        let Some(switch) = switch else { return Ok(None) };
        self.bring_into_sight(&label(&switch)).await?;
        // A switch with no page of its own is set on the page that holds it.
        let Some(on) = self.on else { return Ok(Some(label(&switch))) };
        call(self.goal_run, "settings.toggle", json!({"target": switch, "on": on})).await?;
        Ok(Some(format!("{} checked={on}", label(&switch))))
    }

    /// Gives whether the row opened a page.
    async fn enter(&mut self, name: &str) -> Result<bool> {
        let row = format!("{} role=button", label(name));
        if !self.bring_into_sight(&row).await? {
            return Ok(false);
        }
        let tapped = self
            .attempt("ui.tap", json!({"target": format!("like={} role=button nth=1", quote(name))}))
            .await?;
        Ok(tapped.is_some_and(|change| change["new_page"] == true))
    }

    /// Looks at the page at `path`, and at those below it that mention what is sought.
    async fn walk(&mut self, path: Vec<String>) -> Result<Found> {
        let mut paths = vec![path];
        while let Some(path) = paths.pop() {
            self.goal_run.begin_round()?;
            if self.attempt("settings.navigate", json!({"path": path.join(" > ")})).await?.is_none()
            {
                continue;
            }
            let rows = self.rows().await?;
            if let Some(found) = self.finish_on_this_page(&rows).await? {
                return Ok(Some(found));
            }
            if path.len() < MAX_DEPTH {
                let below = rows.iter().filter(|row| !row.is_switch && self.mentions(row));
                paths.extend(
                    below.take(3).map(|row| [path.clone(), vec![row.name.clone()]].concat()),
                );
            }
        }
        Ok(None)
    }

    async fn open_first_page(&mut self) -> Result<Value> {
        self.goal_run.begin_round()?;
        call(self.goal_run, "app.open", json!({"app": apps::SETTINGS, "from_start": true})).await
    }

    async fn use_search_bar(&mut self, bar: &str) -> Result<Found> {
        self.open_first_page().await?;
        // Only the words before an "and" are typed, since Settings may spell it as an ampersand.
        let field =
            json!({"target": "role=field nth=1", "text": self.wanted.split(" and ").next()});
        let result = format!("like={} role=button nth=1", quote(&self.wanted));
        let steps = [
            ("ui.scroll", json!({"target": label(bar), "direction": "up"})),
            ("ui.tap", json!({"target": format!("{} nth=1", label(bar))})),
            ("ui.type", field),
            ("ui.wait", json!({"target": result, "timeout_ms": SEARCH_MS})),
            ("ui.tap", json!({"target": result})),
        ];
        let mut last = Value::Null;
        for (skill, input) in steps {
            let Some(output) = self.attempt(skill, input).await? else { return Ok(None) };
            last = output;
        }
        // A result opens either the page itself or the one that has its row.
        if self.on.is_none()
            && let Some(title) = last["title"].as_str()
            && alike(title, &self.wanted)
        {
            return Ok(Some(format!("title={}", quote(title))));
        }
        for _ in 0..2 {
            let rows = self.rows().await?;
            if let Some(found) = self.finish_on_this_page(&rows).await? {
                return Ok(Some(found));
            }
            // A switch may be on a page of its own name.
            let page = rows.iter().find(|row| !row.is_switch && self.is_wanted(row));
            let Some(page) = page else { return Ok(None) };
            if self.on.is_none() || !self.enter(&page.name).await? {
                return Ok(None);
            }
        }
        Ok(None)
    }

    async fn seek(&mut self) -> Result<String> {
        // The skill knows where the common switches are.
        if let Some(on) = self.on
            && setting_names::panel_of(&self.wanted).is_some()
        {
            self.goal_run.begin_round()?;
            if self
                .attempt("settings.toggle", json!({"target": self.wanted, "on": on}))
                .await?
                .is_some()
            {
                return Ok(format!("like={} checked={on}", quote(&self.wanted)));
            }
        }
        self.open_first_page().await?;
        let mut rows = self.rows().await?;
        if let Some(found) = self.finish_on_this_page(&rows).await? {
            return Ok(found);
        }
        let bar = rows.iter().position(|row| row.is_search).map(|place| rows.remove(place));
        let (likely, others): (Vec<&Row>, Vec<&Row>) =
            rows.iter().filter(|row| !row.is_switch).partition(|row| self.mentions(row));
        for row in likely {
            if let Some(found) = self.walk(vec![row.name.clone()]).await? {
                return Ok(found);
            }
        }
        if let Some(bar) = &bar
            && let Some(found) = self.use_search_bar(&bar.name).await?
        {
            return Ok(found);
        }
        for row in others {
            if let Some(found) = self.walk(vec![row.name.clone()]).await? {
                return Ok(found);
            }
        }
        let kind = if self.on.is_some() { "switch" } else { "page" };
        let error = Error::new(
            code::TARGET_NOT_FOUND,
            format!("no {kind} called {} was found in Settings", quote(&self.wanted)),
        );
        Err(error.suggest(&self.wanted, &self.seen))
    }
}

/// An app that is not found may have been meant as a page of Settings.
fn with_settings_hint(error: Error, app: &str) -> Error {
    if error.is(code::APP_NOT_FOUND)
        && let Some(hint) = &error.hint
    {
        let goal = quote(&format!("open {app} settings"));
        let hint = format!("{hint} For a page of Settings, say {goal}.");
        return error.hint(hint);
    }
    error
}

pub(crate) async fn reach_goal(goal_run: &mut GoalRun) -> Result<Reached> {
    let intent = Intent::of(&goal_run.goal.goal)?;
    let (condition, summary) = match &intent {
        Intent::Page(page) => {
            let condition = SettingsSearch::new(goal_run, page, None).seek().await?;
            (condition, format!("Opened {page} in Settings."))
        }
        Intent::Switch { name, on } => {
            let condition = SettingsSearch::new(goal_run, name, Some(*on)).seek().await?;
            (condition, format!("{name} is {}.", if *on { "on" } else { "off" }))
        }
        Intent::App(app) => {
            goal_run.begin_round()?;
            call(goal_run, "app.open", json!({"app": app}))
                .await
                .map_err(|error| with_settings_hint(error, app))?;
            (format!("app={}", quote(app)), format!("Opened {app}."))
        }
    };
    goal_run.record_call(FINISH, &json!({"conditions": [condition]}))?;
    let checked_by = goal_run.finish(vec![condition], CheckSource::Host).await?;
    Ok(Reached { checked_by, summary, support: Vec::new() })
}
