//! What works, what does not, and how to fix it. Nothing here reads a screen's content or sends input.

use serde::Serialize;
use serde_json::Value;
use thenar_core::text::{counted, one_line, word};
use thenar_core::{Error, Result};
use utoipa::ToSchema;

use crate::Engine;
use crate::devices::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Finding {
    pub name: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Readiness {
    /// No finding is a problem.
    pub ready: bool,
    pub version: String,
    pub device: Option<String>,
    pub findings: Vec<Finding>,
}

/// Facts about one phone. `null` means that the phone's output does not say.
#[derive(Debug, Serialize, ToSchema)]
pub struct Inspection {
    pub id: String,
    pub model: String,
    pub android: String,
    pub api_level: Option<u32>,
    pub emulator: bool,
    #[schema(value_type = Value)]
    pub display: Value,
    #[schema(value_type = Value)]
    pub battery: Value,
    pub awake: Option<bool>,
    pub locked: Option<bool>,
    /// `stock` or `resident`.
    pub driver: String,
    /// The task that holds its lease.
    pub held_by: Option<String>,
    /// A person has it, and agents can neither see nor act.
    pub taken_over: bool,
}

fn finding(name: &str, health: Health, detail: impl Into<String>, fix: Option<&str>) -> Finding {
    Finding { name: name.into(), health, detail: detail.into(), fix: fix.map(Into::into) }
}

fn problem(name: &str, health: Health, error: Error) -> Finding {
    finding(name, health, error.message, error.hint.as_deref())
}

impl Engine {
    async fn inspection(&self, device: &Device) -> Result<Inspection> {
        let (driver, identity) = (&device.driver, device.identity.clone());
        let (windows, display, battery) = tokio::try_join!(driver.windows(), driver.display(), driver.battery())?;
        Ok(Inspection {
            id: device.name.clone(),
            model: identity.model,
            android: identity.android,
            api_level: identity.api_level,
            emulator: identity.emulator,
            display: serde_json::json!(display),
            battery: serde_json::json!(battery),
            awake: windows.awake,
            locked: windows.locked,
            driver: if self.resident_for(device).is_ok() { "resident" } else { "stock" }.into(),
            held_by: self.store.holder(&device.key())?.map(|task| task.id),
            taken_over: self.turn(device)?.open,
        })
    }

    pub async fn inspect(&self, device: &str) -> Result<Inspection> {
        self.inspection(&self.device(Some(device)).await?).await
    }

    async fn examine(&self, device: &Device) -> Result<Vec<Finding>> {
        let facts = self.inspection(device).await?;
        let kind = if facts.emulator { "emulated" } else { "physical" };
        let screen = match (facts.awake, facts.locked) {
            (Some(false), _) => finding(
                "screen",
                Health::Problem,
                "the screen is off",
                Some("Wake and unlock the phone. \"Stay awake\" in Developer options keeps it on."),
            ),
            (_, Some(true)) => finding("screen", Health::Problem, "the phone is locked", Some("Unlock it.")),
            (None, _) | (_, None) => finding(
                "screen",
                Health::Warning,
                "whether it is on and unlocked is not in this phone's output",
                Some("Look at the phone."),
            ),
            _ => finding("screen", Health::Ok, "on and unlocked", None),
        };
        let driver = match self.resident_for(device) {
            Ok(_) => {
                finding("driver", Health::Ok, "resident: fast reads, types any text, reads screens that move", None)
            }
            Err(why) => finding(
                "driver",
                Health::Warning,
                "stock: about 2 s a read on a phone, types only ASCII, needs OCR for a screen that never rests",
                Some(&format!("It is in use because {why}.")),
            ),
        };
        let lease = match self.store.holder(&device.key())? {
            _ if facts.taken_over => problem("lease", Health::Problem, crate::takeover::taken_over(device)),
            Some(task) => {
                let detail = format!("held by {} ({}, {}) for {}", task.id, task.skill, word(task.status), task.caller);
                finding(
                    "lease",
                    Health::Warning,
                    detail,
                    Some(&format!("Wait, or run: thenar task cancel {}", task.id)),
                )
            }
            None => finding("lease", Health::Ok, "free", None),
        };
        let phone = finding(
            "device",
            Health::Ok,
            format!("{}: {}, Android {}, {kind}, authorised", facts.id, facts.model, facts.android),
            None,
        );
        Ok([phone, screen, driver, lease].into_iter().chain(self.warnings_about(device).await?).collect())
    }

    /// What will surprise the operator of this phone.
    async fn warnings_about(&self, device: &Device) -> Result<Vec<Finding>> {
        let (identity, mut findings) = (&device.identity, Vec::new());
        if !identity.locale.is_empty() && self.policy().is_ok_and(|policy| !policy.knows_language(identity.language()))
        {
            let detail = format!(
                "the guards have no words for the phone's language, {}, so they may not ask before a payment",
                one_line(&identity.locale)
            );
            let fix = "Add its words and its code under [words] in policy.toml, or change the phone's language.";
            findings.push(finding("language", Health::Warning, detail, Some(fix)));
        }
        if let Ok((tesseract, Some(missing))) = self.tesseract_for(identity).await
            && tesseract.check().await.is_ok()
        {
            findings.push(problem("ocr-language", Health::Warning, missing));
        }
        if device.driver.has_accessibility_service().await? {
            let detail =
                "an accessibility service such as TalkBack is on, and is suspended while thenar reads the screen";
            findings.push(finding("accessibility", Health::Warning, detail, Some("It resumes when thenar is idle.")));
        }
        Ok(findings)
    }

    pub async fn readiness(&self, device: Option<&str>) -> Readiness {
        let (budget, serial) = (&self.config.budget, crate::devices::serial_variable());
        let device = device.or(serial.as_deref());
        let mut findings = vec![match self.policy() {
            Ok(policy) => finding(
                "policy",
                Health::Ok,
                format!("profile {}, {}", word(policy.profile), counted(policy.rules.len(), "rule")),
                None,
            ),
            Err(error) => problem("policy", Health::Problem, error),
        }];
        findings.push(match self.skills() {
            Ok(skills) => finding(
                "skills",
                Health::Ok,
                format!(
                    "{}; a task may take {} actions and {} s",
                    skills.len(),
                    budget.task_actions,
                    budget.task_seconds
                ),
                None,
            ),
            Err(error) => problem("skills", Health::Problem, error),
        });
        if let Some(planner) = self.catalog.planner.get() {
            findings.push(planner.examine(&self.config).await);
        }
        findings.push(match async { self.config.tesseract()?.check().await }.await {
            Ok(()) => {
                finding("ocr", Health::Ok, format!("tesseract, with {}", self.config.ocr.languages.join(", ")), None)
            }
            Err(error) => problem("ocr", Health::Warning, error),
        });
        findings.extend(self.config.vision.base_url.iter().map(|address| {
            finding(
                "vision",
                Health::Ok,
                format!("masked screenshots go to {} when a skill needs it", crate::Endpoint::shown(address)),
                None,
            )
        }));
        findings.push(match async { crate::Sdk::find()?.acceleration().await }.await {
            Ok(words) => finding("emulator", Health::Ok, words, None),
            Err(error) => problem("emulator", Health::Warning, error),
        });
        // These need no adb server of the user's, and none is started for their sake.
        if device.is_some_and(|name| crate::is_emulator(name) || name == "virtual" || name.starts_with("virtual:")) {
            findings.push(thenar_android::find_adb().map_or_else(
                |error| problem("adb", Health::Warning, error),
                |_| finding("adb", Health::Ok, "installed", None),
            ));
        } else {
            let (phones, problems) = self.devices().await;
            let health = if phones.len() > 1 { Health::Warning } else { Health::Problem };
            findings.extend(problems.is_empty().then(|| {
                finding(
                    "adb",
                    Health::Ok,
                    format!("its server answers, with {}", counted(phones.len() - 1, "phone")),
                    None,
                )
            }));
            findings.extend(problems.into_iter().map(|error| problem("adb", health, error)));
        }
        let device = self.device(device).await;
        let examined = match &device {
            Ok(device) => self.examine(device).await,
            Err(error) => Err(error.clone()),
        };
        match examined {
            Ok(more) => findings.extend(more),
            Err(error) if findings.iter().any(|known| known.detail == error.message) => {}
            Err(error) => findings.push(problem("device", Health::Problem, error)),
        }
        let ready = findings.iter().all(|finding| finding.health != Health::Problem);
        Readiness {
            ready,
            version: env!("CARGO_PKG_VERSION").into(),
            device: device.ok().map(|device| device.name),
            findings,
        }
    }
}
