//! What a skill that runs in the host may read beyond what a guest can. Each call needs a
//! capability, and is held to scope and policy, as a guest's is.

use std::time::Duration;

use thenar_core::{Artifact, Capability, Effect, Result, StateName};
use thenar_device::{DarkMode, Installed, Setting};
use thenar_policy::{Guard, Request};
use thenar_screen::{Image, Sight, Tree};

use crate::approval;
use crate::checks::failure;
use crate::gate::Gate;
use crate::reading::snapshots::Freshness;
use crate::reading::{pictures, sight};
use crate::state::call::Call;

async fn tree(call: &mut Call<'_>) -> Result<Tree> {
    let screen = sight::own_screen(call, Freshness::Recent).await?;
    let policy = call.policy()?;
    let snapshot = &screen.snapshot;
    let beneath = call.screens.history.last().and_then(|seen| seen.beneath.as_deref());
    let shows = |app: &str| sight::shows(call, &policy, snapshot, beneath, app);
    let task = call.task;
    let sight =
        Sight { shows: &shows, mask: &task.secrets_mask, redact: task.services.config.redact };
    // The flow was given the credentials, and may look for them on the screen.
    Ok(screen.judged_as.as_deref().unwrap_or(&screen).tree(&sight))
}

impl Gate {
    /// How long the task has run, without its waits for a person.
    pub fn clock(&self) -> Duration {
        self.authority.task.control.clock()
    }

    pub async fn tree(&self) -> Result<Tree> {
        self.serve(Capability::Observe, "ui.observe", async |call: &mut Call<'_>| tree(call).await)
            .await
    }

    /// A masked screenshot at its whole size.
    pub async fn image(&self) -> Result<Image> {
        self.serve(Capability::Screenshot, "ui.screenshot", async |call: &mut Call<'_>| {
            let screen = pictures::screen_to_compare(call).await?;
            pictures::masked(call, &screen).await
        })
        .await
    }

    /// Keeps the screen as that of the task's failure, before the task tidies up.
    pub async fn keep_failed_screen(&self) -> Result<Vec<Artifact>> {
        self.serve(Capability::Observe, "ui.observe", async |call: &mut Call<'_>| {
            failure::keep_last_screen(call).await
        })
        .await
    }

    /// `None` if the app is not installed, or the skill may not know of it.
    pub async fn installed(&self, app: &str) -> Result<Option<Installed>> {
        self.serve(Capability::Inspect, "app.inspect", async move |call: &mut Call<'_>| {
            if !call.authority.may_know(Capability::Inspect, app)? {
                return Ok(None);
            }
            call.phone().package(app).await
        })
        .await
    }

    /// Whether the app's permissions can be set with nobody being asked.
    pub async fn may_set_permissions(&self, app: &str) -> Result<bool> {
        self.serve(Capability::Inspect, "app.permission", async move |call: &mut Call<'_>| {
            let request = Request {
                guard: Some(Guard::Permission),
                ..call.task.request(Capability::Setup, app)
            };
            let decision = call.authority.decide(&request)?;
            Ok(match decision.effect {
                Effect::Allow => true,
                Effect::Ask => approval::is_given_in_advance(call, app, &decision),
                Effect::Deny => false,
            })
        })
        .await
    }

    /// For airplane mode, or else dark mode.
    pub async fn is_on(&self, name: StateName) -> Result<bool> {
        let on = if name == StateName::AirplaneMode {
            Setting::AirplaneMode(true)
        } else {
            Setting::DarkMode(DarkMode::On)
        };
        self.serve(Capability::Info, "device.info", async move |call: &mut Call<'_>| {
            call.require_feature(on.feature()).await?;
            Ok(on.is_shown_as(&call.phone().setting(&on).await?))
        })
        .await
    }
}
