//! Runs a flow: the steps that `thenar-package` has checked and compiled.

mod calls;
mod step;
mod values;

use std::time::Duration;

use serde::Deserialize;
use thenar_sdk::{self as phone, Failure, Result, Screen, Value, json};

use crate::step::Step;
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
    /// The output has the last screen, with what was read under `values`.
    #[serde(default)]
    shows_screen: bool,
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

/// What may go better a second time. A refusal is not among these either.
const RETRIED: [&str; 8] = [
    "TARGET_NOT_FOUND",
    "TARGET_DISABLED",
    "TARGET_COVERED",
    "WAIT_TIMED_OUT",
    "NOT_VERIFIED",
    "SCREEN_CHANGED",
    "SCREEN_UNREADABLE",
    "LAUNCH_FAILED",
];

struct Run {
    values: Values,
    /// The last that the host gave.
    screen: Option<Screen>,
    /// The places of the step that is failing and of those around it, the innermost first.
    failed_at: Vec<String>,
}

fn run(flow: Flow) -> Result<Value> {
    let mut run = Run { values: Values::new(flow.input), screen: None, failed_at: Vec::new() };
    if let Err(mut failure) = run.steps(&flow.steps) {
        if failure.code == MISSING {
            failure.code = "INVALID_ARGUMENT".into();
        }
        return Err(failure.at(run.failed_at.join("\n")));
    }
    let values = run.values.into_output();
    if !flow.shows_screen {
        return Ok(values);
    }
    let mut output = json!({});
    if values != json!({}) {
        output["values"] = values;
    }
    if let Some(Screen { app, title, hash, view, .. }) = run.screen {
        for (key, text) in [("app", app), ("title", title), ("hash", hash), ("view", view)] {
            output[key] = text.into();
        }
    }
    Ok(output)
}

impl Run {
    fn steps(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            match self.step(step) {
                Ok(()) => {}
                Err(failure) if step.optional && SKIPPED.contains(&failure.code.as_str()) => {
                    self.failed_at.clear();
                    let place = step.place.replace("skill.toml, ", "");
                    phone::log(&format!("skipped the step on {place}: {}", failure.message));
                }
                Err(failure) => {
                    self.failed_at.push(step.place.clone());
                    return Err(failure);
                }
            }
        }
        Ok(())
    }

    fn applies(&mut self, step: &Step) -> Result<bool> {
        let Some(when) = &step.when else { return Ok(true) };
        if let Some(is_true) = self.values.is_true(when) {
            return Ok(is_true);
        }
        let patience = if step.verb == "when" { step.patience() } else { Duration::ZERO };
        self.holds(&self.values.target(when)?, patience)
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        if !self.applies(step)? {
            return self.steps(&step.r#else);
        }
        match step.verb.as_str() {
            "when" | "include" => self.steps(&step.steps),
            "repeat" => self.repeat(step),
            "for_each" => self.for_each(step),
            "retry" => self.retry(step),
            _ => self.call_host(step),
        }
    }

    fn repeat(&mut self, step: &Step) -> Result<()> {
        let rounds = step.value.as_u64().unwrap_or_default();
        let Some(until) = &step.until else {
            return (0..rounds).try_for_each(|_| self.steps(&step.steps));
        };
        let until = self.values.target(until)?;
        for round in 0..=rounds {
            if self.holds(&until, Duration::ZERO)? {
                return Ok(());
            }
            if round < rounds {
                self.steps(&step.steps)?;
            }
        }
        Err(Failure::new("NOT_VERIFIED", format!("{until} did not hold after {rounds} rounds")))
    }

    fn for_each(&mut self, step: &Step) -> Result<()> {
        let Value::Array(items) = self.values.json(&step.value)? else {
            return Err(Failure::new("INVALID_ARGUMENT", "for_each takes a list"));
        };
        let name = step.r#as.as_deref();
        let done = items.into_iter().try_for_each(|item| {
            self.values.keep(name, item);
            self.steps(&step.steps)
        });
        self.values.forget(name.unwrap_or_default());
        done
    }

    fn retry(&mut self, step: &Step) -> Result<()> {
        let payments = phone::payments()?;
        for _ in 0..step.value.as_u64().unwrap_or_default() {
            let failure = match self.steps(&step.steps) {
                Err(failure)
                    if failure.outcome != "unknown" && RETRIED.contains(&failure.code.as_str()) =>
                {
                    failure
                }
                done => return done,
            };
            if phone::payments()? > payments {
                phone::log("not tried again, because a step may have paid");
                return Err(failure);
            }
            self.failed_at.clear();
            phone::log(&format!("trying again, because {}", failure.message));
        }
        self.steps(&step.steps)
    }
}
