//! A Maestro flow as a case. One attempt is one task, which holds the phone throughout.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_core::{Error, Result, apps, locked, sha256};
use thenar_engine::HostedSkill;
use thenar_gate::{Gate, VideoRecorder as _};

use crate::maestro::command::Flow;
use crate::maestro::run::{self, Record, UnderWay};
use crate::maestro::script::Scripts;
use crate::outcome::Failure;
use crate::phone::{Phone, hosted_skill};
use crate::settings::Settings;

pub(crate) fn stem_of(flow: &Flow) -> String {
    flow.source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn scripts_for(flow: &Flow, device: &str, settings: &Settings, hosts: Vec<String>) -> Scripts {
    let mut scripts = Scripts::new(hosts, settings.mask());
    scripts.variables = settings.variables.clone();
    let built_in = [
        ("MAESTRO_FILENAME", stem_of(flow)),
        ("MAESTRO_DEVICE_UDID", device.into()),
        ("MAESTRO_SHARD_ID", "1".into()),
        ("MAESTRO_SHARD_INDEX", "0".into()),
    ];
    scripts.variables.extend(built_in.map(|(name, value)| (name.into(), value)));
    scripts
}

/// What the headers say once their variables are filled in. It is settled before the flow runs, so
/// nothing that a screen or a server says can add an app.
pub(crate) struct Header {
    pub name: String,
    /// The `appId` of the flow, and then those of its subflows.
    pub apps: Vec<String>,
}

pub(crate) async fn header_of(flow: &Arc<Flow>, settings: &Settings) -> Header {
    let mut scripts = scripts_for(flow, "", settings, Vec::new());
    // A variable that needs HTTP, or fails, fails again in the flow, which says so.
    for variable in flow.env.chunks(1) {
        let _ = scripts.define(variable).await;
    }
    let mut flows = vec![flow.clone()];
    let mut apps = Vec::new();
    let mut done = 0;
    while let Some(next) = flows.get(done).cloned() {
        if let Ok(app) = scripts.fill(&next.app).await
            && apps::is_id(&app)
            && !apps.contains(&app)
        {
            apps.push(app);
        }
        for subflow in &next.subflows {
            if !flows.iter().any(|known| Arc::ptr_eq(known, subflow)) {
                flows.push(subflow.clone());
            }
        }
        done += 1;
    }
    let name = match &flow.name {
        Some(name) => scripts.fill(name).await.unwrap_or_else(|_| name.clone()),
        None => stem_of(flow),
    };
    Header { name, apps }
}

struct FlowSkill {
    flow: Arc<Flow>,
    settings: Settings,
    record: Mutex<Record>,
}

#[async_trait]
impl HostedSkill for FlowSkill {
    async fn run(&self, gate: &Gate) -> Result<Value> {
        let Self { flow, settings, record } = self;
        let device = &gate.authority.task.device.name;
        let scripts = scripts_for(flow, device, settings, settings.hosts.clone());
        run::run(flow, gate, scripts, settings, record).await?;
        Ok(json!({"file": flow.source.path}))
    }
}

fn failure_of(error: &Error, failed: UnderWay) -> Failure {
    let steps = failed.steps.iter().rev();
    let places: Vec<_> =
        failed.script_line.into_iter().chain(steps.map(|(place, _)| place.clone())).collect();
    let step = failed.steps.last().map_or("", |(_, brief)| brief);
    Failure {
        pictures: failed.pictures,
        missing: failed.missing,
        ..Failure::new(error, step, &places)
    }
}

pub(crate) async fn attempt(
    phone: &mut Phone<'_>,
    flow: &Arc<Flow>,
    own_app: Option<&str>,
    settings: &Settings,
) -> Result<()> {
    let code = Arc::new(FlowSkill {
        flow: flow.clone(),
        settings: settings.clone(),
        record: Mutex::default(),
    });
    let skill = hosted_skill(&stem_of(flow), &sha256(&flow.source.text), code.clone(), settings)?;
    let task = phone.run(skill, json!({})).await;
    let mut record = std::mem::take(&mut *locked(&code.record));
    if let Some((id, _)) = &record.recording {
        // The task was stopped before it could. The recording stays among the artifacts.
        let _ = phone.machine.videos.stop(id).await;
    }
    phone.attempt.warnings.extend(flow.warnings.iter().cloned().chain(record.warnings));
    if let Some(error) = &task.error {
        record.interrupted.push(record.under_way);
        let mut failed = record.interrupted.swap_remove(0);
        let earlier_screen = std::mem::take(&mut failed.screen);
        let mut failure = failure_of(error, failed);
        failure.trail = record.trail.into();
        phone.add_screen(
            &mut failure,
            if earlier_screen.is_empty() { &task.artifacts } else { &earlier_screen },
        );
        phone.add_log(&mut failure, &task, own_app).await;
        phone.attempt.failure = Some(failure);
    }
    if let Some(task) = record.task {
        phone.attempt.scrub(|text| task.redactor.scrub(text));
    }
    Ok(())
}
