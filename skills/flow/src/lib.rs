//! Runs a flow: the steps that `thenar-package` has checked and compiled from a manifest.

mod values;

use std::time::Duration;

use serde::Deserialize;
use thenar_sdk::{self as phone, Element, Failure, Result, Search, Value, json};

use crate::values::{MISSING, Values};

struct Interpreter;

impl phone::bindings::Guest for Interpreter {
    fn run(_skill: String, input: String) -> Result<String> {
        phone::run(run, &input)
    }
}

phone::bindings::export!(Interpreter with_types_in phone::bindings);

#[derive(Deserialize)]
struct Flow {
    steps: Vec<Step>,
    input: serde_json::Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    verb: String,
    value: Value,
    /// Its line in the manifest.
    at: u32,
    /// How long its target may take to show. `None` if the flow cannot look.
    wait_ms: Option<u64>,
    resume: bool,
    into: String,
    within: Option<String>,
    r#as: Option<String>,
    line: Option<usize>,
    all: bool,
    input: Option<Value>,
    until: Option<String>,
    steps: Vec<Step>,
    optional: bool,
}

/// What an optional step may come up against. A refusal is never among them.
const SKIPPED: [&str; 6] = [
    "TARGET_NOT_FOUND",
    "TARGET_DISABLED",
    "APP_NOT_FOUND",
    "WAIT_TIMED_OUT",
    "NOT_VERIFIED",
    MISSING,
];

fn run(flow: Flow) -> Result<Value> {
    let mut values = Values::new(flow.input);
    match run_steps(&flow.steps, &mut values) {
        Ok(()) => Ok(values.into_output()),
        Err(failure) if failure.code == MISSING => {
            Err(Failure { code: "INVALID_ARGUMENT".into(), ..failure })
        }
        Err(failure) => Err(failure),
    }
}

fn run_steps(steps: &[Step], values: &mut Values) -> Result<()> {
    const FILE: &str = "skill.toml, line";
    for step in steps {
        let place = format!("{FILE} {}", step.at);
        match step.run(values) {
            Ok(()) => {}
            Err(failure) if step.optional && SKIPPED.contains(&failure.code.as_str()) => {
                phone::log(&format!("skipped the step on line {}: {}", step.at, failure.message));
            }
            Err(failure) => {
                let inner = failure.extra.iter().find(|(_, stack)| stack.starts_with(FILE));
                let stack = inner.map_or(place.clone(), |(_, inner)| format!("{inner}\n{place}"));
                return Err(failure.at(stack));
            }
        }
    }
    Ok(())
}

fn holds(condition: &str, patience: Duration) -> Result<bool> {
    match phone::wait_until(condition, patience) {
        Err(failure) if failure.code == "WAIT_TIMED_OUT" => Ok(false),
        other => other.map(|_| true),
    }
}

fn not_found(target: &str) -> Failure {
    Failure::new("TARGET_NOT_FOUND", format!("nothing on the screen matches {target}"))
}

impl Step {
    fn patience(&self) -> Duration {
        Duration::from_millis(self.wait_ms.unwrap_or_default())
    }

    /// Fills a target in and gives it time to show. If it does not, the action's own error lists
    /// what does.
    fn awaited(&self, template: &str, values: &Values) -> Result<String> {
        let target = values.target(template)?;
        if self.wait_ms.is_some() && !holds(&target, self.patience())? && self.optional {
            return Err(not_found(&target));
        }
        Ok(target)
    }

    fn read(&self, target: &str) -> Result<Value> {
        let text = |element: &Element| match self.line {
            None => Ok(element.text.clone()),
            Some(line) => element.labels.get(line - 1).cloned().ok_or_else(|| {
                Failure::new(
                    "TARGET_NOT_FOUND",
                    format!("{target} has no line {line}, only {}", element.labels.len()),
                )
            }),
        };
        let mut found = phone::find(target)?;
        found.retain(|element| !element.is_partial());
        match found.as_slice() {
            all if self.all => Ok(all.iter().filter_map(|element| text(element).ok()).collect()),
            [only] => text(only).map(Value::from),
            [] => Err(not_found(target)),
            several => Err(Failure::new(
                "TARGET_AMBIGUOUS",
                format!("{} elements match {target}", several.len()),
            )
            .with_hint("Add nth=1 to read the first, or all = true to read them all.")),
        }
    }

    fn repeat(&self, values: &mut Values) -> Result<()> {
        let rounds = self.value.as_u64().unwrap_or_default();
        let Some(until) = &self.until else {
            return (0..rounds).try_for_each(|_| run_steps(&self.steps, values));
        };
        let until = values.target(until)?;
        for round in 0..=rounds {
            if holds(&until, Duration::ZERO)? {
                return Ok(());
            }
            if round < rounds {
                run_steps(&self.steps, values)?;
            }
        }
        Err(Failure::new("NOT_VERIFIED", format!("{until} did not hold after {rounds} rounds")))
    }

    fn run(&self, values: &mut Values) -> Result<()> {
        let value = self.value.as_str().unwrap_or_default();
        let within = self.within.as_deref().map(|within| values.target(within)).transpose()?;
        let within = within.as_deref();
        match self.verb.as_str() {
            "open" => drop(phone::open_app(&values.text(value)?, !self.resume)?),
            "open_settings" => drop(phone::open_settings(&values.text(value)?)?),
            "tap" => drop(phone::tap(&self.awaited(value, values)?)?),
            "long_press" => drop(phone::long_press(&self.awaited(value, values)?)?),
            "type" => {
                let text = values.text(value)?;
                phone::type_text(&self.awaited(&self.into, values)?, &text)?;
            }
            "secret" => drop(phone::type_secret(&self.awaited(&self.into, values)?, value)?),
            "key" => drop(phone::press_key(&values.text(value)?)?),
            "swipe" => drop(phone::swipe(&values.text(value)?, within, 60)?),
            "scroll" => drop(phone::scroll(&values.text(value)?, within)?),
            "scroll_to" => drop(phone::scroll_to(
                &values.target(value)?,
                Search { within, ..Search::default() },
            )?),
            "wait" => drop(phone::wait_until(&values.target(value)?, self.patience())?),
            "expect" => {
                let condition = values.target(value)?;
                if !holds(&condition, self.patience())? {
                    return Err(Failure::new(
                        "NOT_VERIFIED",
                        format!("this does not hold on the screen: {condition}"),
                    ));
                }
            }
            "read" => {
                let read = self.read(&self.awaited(value, values)?)?;
                values.keep(self.r#as.as_deref(), read);
            }
            "call" => {
                let output =
                    phone::call(value, values.json(self.input.as_ref().unwrap_or(&json!({})))?)?;
                values.keep(self.r#as.as_deref(), output);
            }
            "repeat" => self.repeat(values)?,
            verb => return Err(Failure::new("SKILL_FAILED", format!("there is no step {verb}"))),
        }
        Ok(())
    }
}
