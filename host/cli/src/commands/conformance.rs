//! `thenar driver check`: the exercise of `thenar doctor`, with each driver in turn.

use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use thenar_android::jar;
use thenar_config::DriverMode;
use thenar_core::Result;
use thenar_core::text::{one_line, word};
use thenar_device::{Device, DeviceDirectory, DeviceKind};
use thenar_machine::Machine;

use super::exercise::{self, Attempt};
use crate::Context;
use crate::out::table;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Passed,
    Failed,
    Skipped,
}

#[derive(Serialize)]
struct DriverReport {
    driver: DriverMode,
    status: Verdict,
    exercise: Vec<Attempt>,
    /// What was not tried, and why.
    skipped: Vec<String>,
}

impl DriverReport {
    fn describe(&self) -> String {
        let mut text = format!("The {} driver: {}", word(self.driver), word(self.status));
        if !self.exercise.is_empty() {
            text += &format!(
                "\n{}",
                table(Attempt::HEADING, self.exercise.iter().map(Attempt::row), "")
            );
        }
        for untried in &self.skipped {
            text += &format!("\nSkipped {}.", one_line(untried));
        }
        text
    }
}

/// A check must not start the resident server on a phone whose operator has not agreed to that.
fn obstacle_to_resident(machine: &Machine, device: &Device) -> Option<String> {
    let settings = &machine.config.driver;
    let is_allowed = device.identity.emulator
        || DeviceKind::of(&device.name) != DeviceKind::Attached
        || settings.mode == DriverMode::Resident
        || settings.resident_on.contains(&device.name);
    if !machine.devices.jar_path().is_file() {
        Some("everything: run thenar driver install first".into())
    } else if !is_allowed {
        Some(format!("everything: the phone is not in driver.resident_on, and {}", jar::WHY_OPT_IN))
    } else {
        None
    }
}

async fn check(context: &Context, device: &Device, driver: DriverMode) -> Result<DriverReport> {
    if driver == DriverMode::Resident
        && let Some(why) = obstacle_to_resident(&*context.machine()?, device)
    {
        let skipped = vec![why];
        return Ok(DriverReport {
            driver,
            status: Verdict::Skipped,
            exercise: Vec::new(),
            skipped,
        });
    }
    let machine = context.machine_with_driver(driver)?;
    thenar_readiness::retry_helper(&machine.services, &device.name).await?;
    let exercised = exercise::run(&machine, &device.name).await;
    machine.tasks.shut_down(Duration::ZERO).await;
    let exercise::Report { attempts, skipped } = exercised?;
    let has_passed = attempts.iter().all(|attempt| attempt.passed && !attempt.has_changed_driver());
    Ok(DriverReport {
        driver,
        status: if has_passed { Verdict::Passed } else { Verdict::Failed },
        exercise: attempts,
        skipped: skipped.into_iter().map(Into::into).collect(),
    })
}

pub async fn run(context: &Context) -> Result<ExitCode> {
    let device = context.machine()?.devices.find(context.device.as_deref()).await?;
    let mut drivers = Vec::new();
    for driver in [DriverMode::Helper, DriverMode::Resident, DriverMode::Stock] {
        drivers.push(check(context, &device, driver).await?);
    }
    let identity = &device.identity;
    let version = env!("CARGO_PKG_VERSION");
    let report = json!({
        "version": version,
        "model": identity.model,
        "android": identity.android,
        "api_level": identity.api_level,
        "drivers": drivers,
    });
    context.out.show(&report, || {
        let heading =
            format!("thenar {version} on {}, Android {}", identity.model, identity.android);
        let mut parts = vec![one_line(&heading)];
        parts.extend(drivers.iter().map(DriverReport::describe));
        parts.push("This report holds no text from the phone's screen.".into());
        parts.join("\n\n")
    })?;
    Ok(ExitCode::from(u8::from(drivers.iter().any(|one| one.status == Verdict::Failed))))
}
