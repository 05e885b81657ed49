//! The state of one phone.

use serde::Serialize;
use thenar_core::Result;
use thenar_core::text::{one_line, word};
use thenar_device::{Battery, Device, DriverChoice, Size, taken_over};
use thenar_gate::Services;
use utoipa::ToSchema;

use crate::finding::{Finding, Health};

/// Facts about one phone. `null` means that the phone's output does not say.
#[derive(Debug, Serialize, ToSchema)]
pub struct Inspection {
    pub id: String,
    pub model: String,
    pub android: String,
    pub api_level: Option<u32>,
    pub emulator: bool,
    #[schema(value_type = Value, required)]
    pub display: Option<Size>,
    #[schema(value_type = Value, required)]
    pub battery: Option<Battery>,
    pub awake: Option<bool>,
    pub locked: Option<bool>,
    /// `helper`, `resident` or `stock`.
    pub driver: String,
    /// The task that holds its lease.
    pub held_by: Option<String>,
    /// A person has it, and agents can neither see nor act.
    pub taken_over: bool,
}

fn driver_choice(services: &Services, device: &Device) -> DriverChoice {
    device.phone.driver_choice(&device.identity, &device.driver_files(services.store.home()))
}

async fn inspection(services: &Services, device: &Device) -> Result<Inspection> {
    let phone = &device.phone;
    let identity = device.identity.clone();
    let (windows, display, battery) =
        tokio::try_join!(phone.windows(), phone.display(), phone.battery())?;
    Ok(Inspection {
        id: device.name.clone(),
        driver: driver_choice(services, device).abilities.name.into(),
        model: identity.model,
        android: identity.android,
        api_level: identity.api_level,
        emulator: identity.emulator,
        display,
        battery,
        awake: windows.awake,
        locked: windows.locked,
        held_by: services.store.journal.holder(&device.key())?.map(|task| task.id),
        taken_over: services.takeovers.state(device)?.open,
    })
}

/// Has the next task try the helper, even if that has failed on this phone lately.
pub async fn retry_helper(services: &Services, device: &str) -> Result<()> {
    let device = services.devices.find(Some(device)).await?;
    // Mostly there is none.
    let _ = std::fs::remove_file(device.driver_files(services.store.home()).helper_failure);
    Ok(())
}

pub async fn inspect(services: &Services, device: &str) -> Result<Inspection> {
    inspection(services, &services.devices.find(Some(device)).await?).await
}

fn screen(facts: &Inspection) -> Finding {
    match (facts.awake, facts.locked) {
        (Some(false), _) => {
            let fix = "Wake and unlock the phone. \"Stay awake\" in Developer options keeps it on.";
            Finding::problem("screen", "the screen is off", fix)
        }
        (_, Some(true)) => Finding::problem("screen", "the phone is locked", "Unlock it."),
        (None, _) | (_, None) => {
            let detail = "whether it is on and unlocked is not in this phone's output";
            Finding::warning("screen", detail, "Look at the phone.")
        }
        (Some(true), Some(false)) => Finding::ok("screen", "on and unlocked"),
    }
}

fn driver(services: &Services, device: &Device) -> Finding {
    let DriverChoice { abilities, held_back_by } = driver_choice(services, device);
    let description = if abilities.checks_target {
        "fast reads, types any text, checks each target on the phone"
    } else if abilities.reads_moving_screens {
        "fast reads, types any text, reads screens that move"
    } else {
        "about 2 s a read on a phone, types only ASCII, needs OCR for a screen that never rests"
    };
    let detail = format!("{}: {description}", abilities.name);
    match held_back_by {
        None => Finding::ok("driver", detail),
        Some(why) => Finding::warning("driver", detail, &format!("It is in use because {why}.")),
    }
}

fn lease(services: &Services, device: &Device) -> Result<Finding> {
    if services.takeovers.state(device)?.open {
        return Ok(Finding::of_error("lease", Health::Problem, taken_over(device)));
    }
    let Some(task) = services.store.journal.holder(&device.key())? else {
        return Ok(Finding::ok("lease", "free"));
    };
    let status = word(task.status);
    let detail = format!("held by {} ({}, {status}) for {}", task.id, task.skill, task.caller);
    Ok(Finding::warning("lease", detail, &format!("Wait, or run: thenar task cancel {}", task.id)))
}

/// What will surprise the operator of this phone.
async fn surprises(services: &Services, device: &Device) -> Result<Vec<Finding>> {
    let identity = &device.identity;
    let mut findings = Vec::new();
    if !identity.locale.is_empty()
        && let Ok(policy) = services.policy.current()
        && !policy.knows_language(identity.language())
    {
        let detail = format!(
            "the guards have no words for the phone's language, {}, \
             so they may not ask before a payment",
            one_line(&identity.locale)
        );
        let fix = "Add its words and its code under [words] in policy.toml, \
                   or change the phone's language.";
        findings.push(Finding::warning("language", detail, fix));
    }
    if let Ok(ocr) = services.ocr.for_phone(identity).await
        && let Some(missing) = ocr.missing_language
        && ocr.tesseract.check().await.is_ok()
    {
        findings.push(Finding::of_error("ocr-language", Health::Warning, missing));
    }
    if !driver_choice(services, device).abilities.keeps_accessibility_services
        && device.phone.has_accessibility_service().await?
    {
        let detail = "an accessibility service such as TalkBack is on, \
                      and is suspended while thenar reads the screen";
        findings.push(Finding::warning("accessibility", detail, "It resumes when thenar is idle."));
    }
    Ok(findings)
}

pub(crate) async fn examine(services: &Services, device: &Device) -> Result<Vec<Finding>> {
    let facts = inspection(services, device).await?;
    let Inspection { id, model, android, .. } = &facts;
    let kind = if facts.emulator { "emulated" } else { "physical" };
    let phone =
        Finding::ok("device", format!("{id}: {model}, Android {android}, {kind}, authorised"));
    let mut findings =
        vec![phone, screen(&facts), driver(services, device), lease(services, device)?];
    findings.extend(surprises(services, device).await?);
    Ok(findings)
}
