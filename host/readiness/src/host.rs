//! The state of this machine, with that of one phone.

use serde::Serialize;
use thenar_config::Endpoint;
use thenar_core::text::{counted, word};
use thenar_core::{Error, Result, code};
use thenar_device::DeviceKind;
use thenar_emulator::Sdk;
use thenar_engine::Engine;
use thenar_gate::Services;
use utoipa::ToSchema;

use crate::finding::{Finding, Health};
use crate::phone;

#[derive(Debug, Serialize, ToSchema)]
pub struct Readiness {
    /// No finding is a problem.
    pub ready: bool,
    pub version: String,
    pub device: Option<String>,
    pub findings: Vec<Finding>,
}

fn policy(services: &Services) -> Vec<Finding> {
    let policy = match services.policy.current() {
        Ok(policy) => policy,
        Err(error) => return vec![Finding::of_error("policy", Health::Problem, error)],
    };
    let rules = counted(policy.rules.len(), "rule");
    let mut findings =
        vec![Finding::ok("policy", format!("profile {}, {rules}", word(policy.profile)))];
    for warning in policy.warnings() {
        findings.push(Finding::of_error("policy", Health::Warning, warning.clone()));
    }
    findings
}

fn skills(engine: &Engine) -> Result<String> {
    let count = engine.catalog.skills()?.len();
    let budget = &engine.services.config.budget;
    let actions = budget.task_actions;
    Ok(format!("{count}; a task may take {actions} actions and {} s", budget.task_seconds))
}

fn storage(engine: &Engine) -> Result<String> {
    engine.services.store.storage.check_writable()?;
    let unsaved = engine.unsaved_tasks();
    if !unsaved.is_empty() {
        let message = format!("the end of {} is not stored yet", counted(unsaved.len(), "task"));
        return Err(Error::new(code::STORAGE_FAILED, message)
            .hint("Make room on the disk. thenar keeps trying."));
    }
    Ok("the data folder can be written".into())
}

async fn ocr(services: &Services) -> Result<String> {
    services.ocr.configured()?.check().await?;
    Ok(format!("tesseract, with {}", services.config.ocr.languages.join(", ")))
}

async fn emulator() -> Result<String> {
    Sdk::find()?.acceleration().await
}

async fn adb(services: &Services, device: Option<&str>) -> Vec<Finding> {
    // These need no adb server of the user's, and none is started for their sake.
    if device.is_some_and(|name| DeviceKind::of(name) != DeviceKind::Attached) {
        let installed = thenar_android::find_adb().map(|_| "installed".into());
        return vec![Finding::of("adb", Health::Warning, installed)];
    }
    let (devices, problems) = services.devices.list().await;
    let attached =
        devices.iter().filter(|device| DeviceKind::of(&device.id) == DeviceKind::Attached).count();
    if problems.is_empty() {
        return vec![Finding::ok(
            "adb",
            format!("its server answers, with {}", counted(attached, "phone")),
        )];
    }
    let health = if attached > 0 { Health::Warning } else { Health::Problem };
    problems.into_iter().map(|error| Finding::of_error("adb", health, error)).collect()
}

pub async fn readiness(engine: &Engine, device: Option<&str>) -> Readiness {
    let services = &*engine.services;
    let config = &services.config;
    let default_serial = thenar_android::default_serial();
    let device = device.or(default_serial.as_deref());

    let mut findings = policy(services);
    findings.push(Finding::of("skills", Health::Problem, skills(engine)));
    findings.push(Finding::of("storage", Health::Problem, storage(engine)));
    if let Some(planner) = &engine.planner {
        findings.push(Finding::of("model", Health::Warning, planner.check_model(config).await));
    }
    findings.push(Finding::of("ocr", Health::Warning, ocr(services).await));
    if let Some(address) = &config.vision.base_url {
        let address = Endpoint::shown(address);
        findings.push(Finding::ok(
            "vision",
            format!("masked screenshots go to {address} when a skill needs it"),
        ));
    }
    findings.push(Finding::of("emulator", Health::Warning, emulator().await));
    findings.extend(adb(services, device).await);

    let device = services.devices.find(device).await;
    let examined = match &device {
        Ok(device) => phone::examine(services, device).await,
        Err(error) => Err(error.clone()),
    };
    match examined {
        Ok(more) => findings.extend(more),
        Err(error) if findings.iter().any(|known| known.detail == error.message) => {}
        Err(error) => findings.push(Finding::of_error("device", Health::Problem, error)),
    }
    Readiness {
        ready: findings.iter().all(|finding| finding.health != Health::Problem),
        version: env!("CARGO_PKG_VERSION").into(),
        device: device.ok().map(|device| device.name),
        findings,
    }
}
