//! Listing apps, and reading one's state.

use std::collections::HashMap;

use serde::Serialize;
use thenar_core::text::{fold, one_line, shorten};
use thenar_core::{Capability, Error, Result, code};
use thenar_device::{PackageKind, Phone};

use crate::device_ops::prepared::{AppKind, Job, PreparedOp};
use crate::reading::app_names;
use crate::state::call::Call;

const MAX_LISTED: u32 = 500;

/// A fact is null where the phone does not say.
#[derive(Serialize)]
pub(crate) struct AppState {
    id: String,
    version_name: Option<String>,
    version_code: Option<u64>,
    installer: Option<String>,
    enabled: Option<bool>,
    system: Option<bool>,
    running: Option<bool>,
    foreground: Option<bool>,
    stopped: Option<bool>,
}

#[derive(Serialize)]
struct ListedApp {
    id: String,
    /// What its icon says, if the phone tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    system: bool,
}

#[derive(Serialize)]
pub(crate) struct AppList {
    total: usize,
    truncated: bool,
    apps: Vec<ListedApp>,
}

pub(crate) fn not_installed(app: &str) -> Error {
    Error::new(code::APP_NOT_FOUND, format!("{app} is not installed"))
}

pub(crate) fn prepare_list(filter: &str, kind: &str, limit: u32) -> Result<PreparedOp> {
    let kind = match kind {
        "all" => AppKind::All,
        "user" => AppKind::User,
        "system" => AppKind::System,
        _ => {
            return Err(Error::unknown(
                code::INVALID_ARGUMENT,
                "kind of app",
                kind,
                ["all", "user", "system"],
            ));
        }
    };
    if !(1..=MAX_LISTED).contains(&limit) {
        return Err(Error::invalid(format!("limit must be from 1 to {MAX_LISTED}")));
    }
    Ok(PreparedOp::new(
        Job::ListApps { filter: fold(filter), kind, limit: limit as usize },
        "",
        "list the apps",
    ))
}

pub(crate) async fn prepare_inspection(call: &mut Call<'_>, name: &str) -> Result<PreparedOp> {
    let app = app_names::package_named(call, name).await.map_err(|error| match &error.hint {
        Some(hint) if error.is(code::APP_NOT_FOUND) => {
            let hint =
                format!("{hint} If it is an icon's label, app.open learns which app that is.");
            error.hint(hint)
        }
        _ => error,
    })?;
    Ok(PreparedOp::new(Job::Inspect, &app, format!("read the state of {app}")))
}

pub(crate) async fn app_state(phone: &dyn Phone, app: &str) -> Result<AppState> {
    let facts = phone.package(app).await?.ok_or_else(|| not_installed(app))?;
    let focus = phone.windows().await?.focus.filter(|focus| !focus.package.is_empty());
    let as_text = |text: Option<String>| text.map(|text| shorten(&one_line(&text), 200));
    Ok(AppState {
        id: app.into(),
        version_name: as_text(facts.version_name),
        version_code: facts.version_code,
        installer: as_text(facts.installer),
        enabled: facts.enabled,
        system: facts.system,
        running: phone.is_running(app).await?,
        foreground: focus.map(|focus| focus.package == app),
        stopped: facts.stopped,
    })
}

/// The names by which a person knows the apps that `app.list` could give without asking.
pub(crate) async fn known_names(call: &mut Call<'_>) -> Result<Vec<String>> {
    const MAX_NAMES: usize = 150;
    let policy = call.policy()?;
    let mut names = Vec::new();
    for app in list_apps(call, "", AppKind::All, usize::MAX).await?.apps {
        let mut request = call.task.request(Capability::Inspect, &app.id);
        request.skill = "app.list".into();
        if policy.decide(&request).effect != thenar_core::Effect::Allow {
            continue;
        }
        match app.label {
            Some(label) => names.push(label),
            // A system package with no label is nothing that a person opens.
            None if app.system => {}
            None => names.push(app.id),
        }
    }
    names.truncate(MAX_NAMES);
    Ok(names)
}

/// The user's own come first.
pub(crate) async fn list_apps(
    call: &mut Call<'_>,
    filter: &str,
    kind: AppKind,
    limit: usize,
) -> Result<AppList> {
    let all = call.phone().packages(PackageKind::All).await?;
    let by_user = call.phone().packages(PackageKind::InstalledByUser).await?;
    let mut labels = HashMap::new();
    for (label, id) in call.session().app_labels().await? {
        labels.entry(id).or_insert_with(|| shorten(&one_line(&label), 100));
    }
    let mut apps = Vec::new();
    for id in all {
        let label = labels.remove(&id);
        if ![Some(&id), label.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| fold(name).contains(filter))
        {
            continue;
        }
        let system = !by_user.contains(&id);
        let is_wanted = kind == AppKind::All || system == (kind == AppKind::System);
        if is_wanted && call.authority.may_know(Capability::Inspect, &id)? {
            apps.push(ListedApp { id, label, system });
        }
    }
    apps.sort_by(|one, other| (one.system, &one.id).cmp(&(other.system, &other.id)));
    let total = apps.len();
    apps.truncate(limit);
    Ok(AppList { total, truncated: apps.len() < total, apps })
}
