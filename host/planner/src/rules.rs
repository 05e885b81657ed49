//! The planner for when there is no model. Beyond the common switches it knows no place, and reads Settings' own rows and search.
//!
//! A row can be an action, so it taps only those of the first page and those that mention what it seeks.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use thenar_core::text::{alike, fold, gist, quote};
use thenar_core::{CheckSource, Error, Result, apps, code, setting_names};

use crate::intent::Intent;
use crate::pursuit::{FINISH, Pursuit, Reached};

const MAX_DEPTH: usize = 3;
const MAX_SCROLLS: u32 = 8;
const SEARCH_MS: u32 = 2_500;
/// What a page that is not the one may give.
const MISSES: [&str; 8] = [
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
        let is_search = element["id"].as_str()?.contains("search") || alike(&name, "Search settings");
        (is_switch || element["role"] == "button").then_some(Row { name, labels, is_switch, is_search })
    };
    elements.as_array().into_iter().flatten().filter_map(row).collect()
}

fn label(name: &str) -> String {
    format!("label={}", quote(name))
}

/// The condition that shows the goal reached, once it is.
type Found = Option<String>;

struct Seeker<'a> {
    pursuit: &'a mut Pursuit,
    wanted: String,
    /// `None` if a page is sought.
    on: Option<bool>,
    /// The names of all that could have been meant.
    seen: BTreeSet<String>,
}

async fn call(pursuit: &mut Pursuit, skill: &str, input: Value) -> Result<Value> {
    pursuit.note(skill, &input)?;
    let task = pursuit.run(skill, &input).await?;
    pursuit.amend(|call| call.changed = task.output["changed"].as_bool());
    task.error.map_or(Ok(task.output), Err)
}

impl Seeker<'_> {
    async fn attempt(&mut self, skill: &str, input: Value) -> Result<Option<Value>> {
        match call(self.pursuit, skill, input).await {
            Err(error) if MISSES.contains(&error.code.as_str()) => Ok(None),
            other => other.map(Some),
        }
    }

    fn is_it(&self, row: &Row) -> bool {
        alike(&row.name, &self.wanted)
    }

    fn mentions(&self, row: &Row) -> bool {
        let wanted = gist(&self.wanted);
        !wanted.is_empty() && row.labels.iter().any(|label| gist(label).contains(&wanted))
    }

    /// The rows of the page. It scrolls only if the wanted one is not in sight.
    async fn rows(&mut self) -> Result<Vec<Row>> {
        let mut input = json!({"target": "enabled=true"});
        let mut rows = rows_of(&self.attempt("ui.find", input.clone()).await?.unwrap_or_default()["elements"]);
        if !rows.iter().any(|row| self.is_it(row)) {
            (input["collect"], input["direction"], input["max_scrolls"]) =
                (true.into(), "down".into(), MAX_SCROLLS.into());
            rows = self.attempt("ui.scroll", input).await?.map_or(rows, |all| rows_of(&all["elements"]));
        }
        self.seen.extend(rows.iter().filter(|row| row.is_switch == self.on.is_some()).map(|row| row.name.clone()));
        Ok(rows)
    }

    async fn bring_into_sight(&mut self, target: &str) -> Result<bool> {
        Ok(self.attempt("ui.scroll", json!({"target": target, "direction": "up"})).await?.is_some())
    }

    /// Ends the search, if this page has the switch, or the row of the page.
    async fn take(&mut self, rows: &[Row]) -> Result<Found> {
        let named = |is_switch: bool| {
            let mut all = rows.iter().filter(|row| row.is_switch == is_switch && self.is_it(row));
            all.clone().find(|row| fold(&row.name) == fold(&self.wanted)).or(all.next()).map(|row| row.name.clone())
        };
        let (switch, page) = (named(true), named(false));
        if let Some(page) = page.filter(|_| self.on.is_none())
            && self.enter(&page).await?
        {
            return Ok(Some(format!("page={}", quote(&page))));
        }
        let Some(switch) = switch else { return Ok(None) };
        self.bring_into_sight(&label(&switch)).await?;
        // A switch with no page of its own is set on the page that holds it.
        let Some(on) = self.on else { return Ok(Some(label(&switch))) };
        call(self.pursuit, "settings.toggle", json!({"target": switch, "on": on})).await?;
        Ok(Some(format!("{} checked={on}", label(&switch))))
    }

    /// Gives whether the row opened a page.
    async fn enter(&mut self, name: &str) -> Result<bool> {
        let row = format!("{} role=button", label(name));
        if !self.bring_into_sight(&row).await? {
            return Ok(false);
        }
        let tapped =
            self.attempt("ui.tap", json!({"target": format!("like={} role=button nth=1", quote(name))})).await?;
        Ok(tapped.is_some_and(|change| change["new_page"] == true))
    }

    /// Looks at the page at `path`, and at those below it that mention what is sought.
    async fn walk(&mut self, path: Vec<String>) -> Result<Found> {
        let mut paths = vec![path];
        while let Some(path) = paths.pop() {
            self.pursuit.begin_round()?;
            if self.attempt("settings.navigate", json!({"path": path.join(" > ")})).await?.is_none() {
                continue;
            }
            let rows = self.rows().await?;
            if let found @ Some(_) = self.take(&rows).await? {
                return Ok(found);
            }
            let below = rows.iter().filter(|row| !row.is_switch && self.mentions(row) && path.len() < MAX_DEPTH);
            paths.extend(below.take(3).map(|row| [path.clone(), vec![row.name.clone()]].concat()));
        }
        Ok(None)
    }

    async fn open_first_page(&mut self) -> Result<Value> {
        self.pursuit.begin_round()?;
        call(self.pursuit, "app.open", json!({"app": apps::SETTINGS, "from_start": true})).await
    }

    async fn search(&mut self, bar: &str) -> Result<Found> {
        self.open_first_page().await?;
        // Its "and" may be an ampersand there.
        let field = json!({"target": "role=field nth=1", "text": self.wanted.split(" and ").next()});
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
        if let Some(title) = last["title"].as_str().filter(|title| self.on.is_none() && alike(title, &self.wanted)) {
            return Ok(Some(format!("title={}", quote(title))));
        }
        for _ in 0..2 {
            let rows = self.rows().await?;
            let page = rows.iter().find(|row| !row.is_switch && self.is_it(row));
            match (self.take(&rows).await?, page) {
                (None, Some(page)) if self.on.is_some() && self.enter(&page.name).await? => {}
                (found, _) => return Ok(found),
            }
        }
        Ok(None)
    }

    async fn seek(&mut self) -> Result<String> {
        // The skill knows where the common switches are.
        if let Some(on) = self.on.filter(|_| setting_names::panel_of(&self.wanted).is_some()) {
            self.pursuit.begin_round()?;
            if self.attempt("settings.toggle", json!({"target": self.wanted, "on": on})).await?.is_some() {
                return Ok(format!("like={} checked={on}", quote(&self.wanted)));
            }
        }
        self.open_first_page().await?;
        let mut rows = self.rows().await?;
        if let Some(found) = self.take(&rows).await? {
            return Ok(found);
        }
        let bar = rows.iter().position(|row| row.is_search).map(|place| rows.remove(place));
        let (likely, others): (Vec<&Row>, Vec<&Row>) =
            rows.iter().filter(|row| !row.is_switch).partition(|row| self.mentions(row));
        let ways = likely.into_iter().map(|row| (row, false)).chain(bar.iter().map(|bar| (bar, true)));
        for (row, is_search) in ways.chain(others.into_iter().map(|row| (row, false))) {
            let found = if is_search { self.search(&row.name).await } else { self.walk(vec![row.name.clone()]).await };
            if let Some(found) = found? {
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

pub(crate) async fn pursue(pursuit: &mut Pursuit) -> Result<Reached> {
    let intent = Intent::of(&pursuit.goal.goal)?;
    let mut seek =
        async |wanted: &String, on| Seeker { pursuit, wanted: wanted.clone(), on, seen: BTreeSet::new() }.seek().await;
    let (condition, summary) = match &intent {
        Intent::Page(page) => (seek(page, None).await?, format!("Opened {page} in Settings.")),
        Intent::Switch { name, on } => {
            (seek(name, Some(*on)).await?, format!("{name} is {}.", if *on { "on" } else { "off" }))
        }
        Intent::App(app) => {
            pursuit.begin_round()?;
            call(pursuit, "app.open", json!({"app": app})).await.map_err(|error| match &error.hint {
                Some(hint) if error.is(code::APP_NOT_FOUND) => {
                    let hint =
                        format!("{hint} For a page of Settings, say {}.", quote(&format!("open {app} settings")));
                    error.hint(hint)
                }
                _ => error,
            })?;
            (format!("app={}", quote(app)), format!("Opened {app}."))
        }
    };
    pursuit.note(FINISH, &json!({"conditions": [condition]}))?;
    Ok((pursuit.finish(vec![condition], CheckSource::Host).await?, summary))
}
