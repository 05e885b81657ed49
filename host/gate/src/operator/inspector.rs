//! The elements of a screen, for the operator's inspector.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use thenar_core::{ApprovalRequest, Error, Result, code};
use thenar_device::{Access, Device, Drivers, LeaseRequest, Patience};
use thenar_screen::{Element, Mask, Purpose, Role, Screen, Sight, Snapshot};
use thenar_store::Actor;

use crate::reading::pixels::in_background;
use crate::services::Services;

/// Finding an element's target searches the whole screen.
const MAX_ELEMENTS: usize = 400;
const WAIT_FOR_TASK: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct InspectedElement {
    pub name: String,
    pub role: &'static str,
    pub id: String,
    pub labels: Vec<String>,
    pub states: Vec<&'static str>,
    pub bounds: [i32; 4],
    /// What finds it alone, and should on another day.
    pub target: Option<String>,
}

#[derive(Serialize)]
pub struct InspectedScreen {
    pub app: String,
    pub title: Option<String>,
    pub elements: Vec<InspectedElement>,
    pub left_out: usize,
}

fn describe(screen: &Screen) -> InspectedScreen {
    let describe_element = |(index, element): (usize, &Element)| {
        let purpose = match element.role {
            Role::Field => Purpose::Type,
            Role::List => Purpose::Scroll,
            _ => Purpose::Press,
        };
        InspectedElement {
            name: element.describe(),
            role: element.role.as_str(),
            id: element.id.clone(),
            labels: element.labels().into_iter().map(Into::into).collect(),
            states: element.states(),
            bounds: element.bounds.sides(),
            target: screen.best_target(index, purpose, |text| text.contains(Mask::SHOWN)),
        }
    };
    InspectedScreen {
        app: screen.app().into(),
        title: screen.title.clone(),
        elements: screen.content().take(MAX_ELEMENTS).map(describe_element).collect(),
        left_out: screen.content().skip(MAX_ELEMENTS).count(),
    }
}

async fn read(services: &Services, device: &Device, caller: &str) -> Result<Snapshot> {
    if services.takeovers.state(device)?.open {
        let _input_lock = services.takeovers.lock_for_person(device).await?;
        let mut session = services.leases.new_session(device);
        session.begin(Drivers::Basic).await?;
        return session.read().await;
    }
    // A task that waits for approval lends the phone to its own caller.
    let holder = services.store.journal.holder(&device.key())?;
    let caller = holder.as_ref().map_or(caller, |task| &task.caller);
    let request = LeaseRequest { caller, access: Access::Look, patience: Patience::Limited };
    let acquiring = tokio::time::timeout(WAIT_FOR_TASK, services.leases.acquire(device, request));
    let mut lease = acquiring.await.map_err(|_| {
        Error::new(code::DEVICE_BUSY, format!("a task is using {}", device.name))
            .hint("Wait until it ends, or take the phone over, which pauses it.")
    })??;
    let snapshot = lease.session_mut().read().await;
    lease.session_mut().end();
    services.leases.give_up(lease).await;
    snapshot
}

/// Secrets are masked, but no app is hidden.
pub async fn inspect_screen(
    services: &Services,
    device: &str,
    caller: &str,
) -> Result<InspectedScreen> {
    let device = services.devices.find(Some(device)).await?;
    let (mask, _) = services.mask().await?;
    let snapshot = Arc::new(read(services, &device, caller).await?);
    services.store.audit.append(
        &Actor { device: device.name, ..Actor::operator(caller) },
        "inspect",
        json!({}),
    )?;
    let redact = services.config.redact;
    in_background(move || {
        Ok(describe(&Screen::new(snapshot, &Sight { shows: &|_| true, mask: &mask, redact })))
    })
    .await
}

/// Whether what a question is about still lies where it lay when it was asked.
pub async fn is_target_in_place(
    services: &Services,
    question: &ApprovalRequest,
    caller: &str,
) -> Result<bool> {
    let Some(aim) = &question.aim else { return Ok(false) };
    let device = services.devices.find(Some(&question.device)).await?;
    // A read would hold up the person's input.
    services.takeovers.check_not_taken_over(&device)?;
    let (mask, _) = services.mask().await?;
    let snapshot = Arc::new(read(services, &device, caller).await?);
    let sight = Sight { shows: &|_| true, mask: &mask, redact: services.config.redact };
    let is_target = |element: &Element| {
        element.package == question.app
            && element.bounds.sides() == aim.bounds
            && question.element.as_ref().is_none_or(|name| *name == element.describe())
    };
    Ok(Screen::new(snapshot, &sight).elements.iter().any(is_target))
}
