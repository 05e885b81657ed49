//! Installing, stopping, starting and setting up apps.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use thenar_core::text::{counted, quote, shorten};
use thenar_core::{DeviceOp, Error, Result, apps, code};
use thenar_device::{
    Apk, Command, Delivery, Installed, LaunchEntry, LaunchMode, PackageKind, PermissionState, Phone,
};
use thenar_policy::Guard;

use crate::device_ops::app_facts::not_installed;
use crate::device_ops::confirmation::{ChangeReport, confirm};
use crate::device_ops::prepared::{AppChange, Job, PreparedOp, to_json};
use crate::reading::{app_names, snapshots, view};
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::verifier::Proof;

const MAX_URL: usize = 2_000;
/// These name files, providers or whole intents, not an app's pages.
const NO_LINKS: [&str; 6] = ["file", "content", "intent", "android-app", "javascript", "data"];

#[derive(Serialize)]
struct Version {
    version_name: Option<String>,
    version_code: Option<u64>,
}

impl Version {
    fn of(app: &Installed) -> Self {
        Self { version_name: app.version_name.clone(), version_code: app.version_code }
    }

    fn in_words(&self) -> String {
        let name = self
            .version_name
            .as_deref()
            .map_or("of no stated version".into(), |name| shorten(name, 60));
        match self.version_code {
            Some(code) => format!("{name} ({code})"),
            None => name,
        }
    }
}

#[derive(Serialize)]
struct InstallReport<'a> {
    #[serde(flatten)]
    apk: &'a Apk,
    file: &'a str,
    replaced: Option<Version>,
}

#[derive(Serialize)]
struct AppReport<'a> {
    app: &'a str,
}

#[derive(Serialize)]
struct PermissionReport<'a> {
    app: &'a str,
    permission: &'a str,
    granted: bool,
}

fn check_link(url: &str) -> Result<()> {
    let scheme = url.split_once(':').map_or("", |(scheme, _)| scheme).to_lowercase();
    let is_well_formed = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        && !url.contains(|c: char| c.is_whitespace() || c.is_control());
    if is_well_formed && url.len() <= MAX_URL && !NO_LINKS.contains(&scheme.as_str()) {
        return Ok(());
    }
    let refused = NO_LINKS.join(": or ");
    let message =
        format!("a link is a URL of up to {MAX_URL} bytes with no spaces, and no {refused}: one");
    Err(Error::invalid(message).hint("For example: myapp://orders/7"))
}

async fn is_installed(phone: &dyn Phone, app: &str) -> Result<bool> {
    Ok(phone.packages(PackageKind::All).await?.iter().any(|id| id == app))
}

async fn is_stopped(phone: &dyn Phone, app: &str) -> Result<bool> {
    match phone.is_running(app).await? {
        Some(is_running) => Ok(!is_running),
        None => Ok(phone.package(app).await?.is_some_and(|facts| facts.stopped == Some(true))),
    }
}

/// The app's facts, if it is known not to be part of the system. `None` if it is known not to be
/// installed.
async fn unprotected(phone: &dyn Phone, app: &str) -> Result<Option<Installed>> {
    let why = match phone.package(app).await? {
        Some(facts) if facts.system == Some(false) => return Ok(Some(facts)),
        Some(facts) if facts.system == Some(true) => "is a system app",
        None if !is_installed(phone, app).await? => return Ok(None),
        _ => "may be a system app: the phone does not say",
    };
    Err(Error::new(code::SYSTEM_APP_PROTECTED, format!("{app} {why}"))
        .hint("No approval or rule changes this."))
}

/// The app's facts, if it may be started afresh. A preinstalled app may, unless Android itself
/// needs it running.
async fn restartable(phone: &dyn Phone, app: &str) -> Result<Option<Installed>> {
    let is_vital = apps::same(app, apps::SETTINGS)
        || ["android", "com.android.systemui", "com.android.phone"].contains(&app)
        || phone.launcher().await?.as_deref() == Some(app);
    match phone.package(app).await? {
        Some(facts) if facts.system.is_some() && !is_vital => Ok(Some(facts)),
        _ => unprotected(phone, app).await,
    }
}

pub(crate) async fn prepare_install(call: &Call<'_>, file: &str) -> Result<PreparedOp> {
    let apks = call.task.services.apks.clone();
    let name = file.to_owned();
    let read = tokio::task::spawn_blocking(move || apks.read(&name)).await;
    let (apk, content) =
        read.map_err(|_| Error::new(code::INVALID_APK, "the APK's manifest cannot be read"))??;
    call.authority.check_covers(&apk.app, "the app in that APK")?;
    let replaced = unprotected(call.phone(), &apk.app).await?.as_ref().map(Version::of);
    let effect = match &replaced {
        Some(old) => format!("replaces {} and keeps its data", old.in_words()),
        None => "is new on the phone".into(),
    };
    let file = shorten(file.rsplit(std::path::is_separator).next().unwrap_or(file), 80);
    let version =
        Version { version_name: apk.version_name.clone(), version_code: apk.version_code }
            .in_words();
    let Apk { app, bytes, sha256, .. } = &apk;
    let source = format!("{} ({bytes} bytes, SHA-256 {sha256})", quote(&file));
    let doing = format!("install {app} {version} from {source}, which {effect},");
    let change = AppChange::Install { content: Arc::new(content), version_code: apk.version_code };
    Ok(PreparedOp {
        impact: to_json(InstallReport { apk: &apk, file: &file, replaced }),
        ..PreparedOp::new(Job::ChangeApp(change), app, doing).guarded_by(Guard::Install)
    })
}

/// A permission that the app asks for, by its whole name.
fn requested_permission(app: &str, facts: &Installed, given: &str) -> Result<String> {
    let name = if given.contains('.') {
        given.into()
    } else {
        format!("android.permission.{}", given.to_uppercase())
    };
    if !facts.requested.contains(&name) {
        let message = format!("{app} does not ask for {}", quote(&shorten(&name, 100)));
        return Err(Error::invalid(message).suggest(&name, &facts.requested));
    }
    Ok(name)
}

async fn launcher_entry(phone: &dyn Phone, app: &str) -> Result<LaunchEntry> {
    let message = format!("{app} is disabled, or has no screen that a launcher opens");
    phone.entry_of(app).await?.ok_or_else(|| Error::new(code::LAUNCH_FAILED, message))
}

/// For an operation on an installed app, which the skill calls `name`.
pub(crate) async fn prepare_change(
    call: &mut Call<'_>,
    op: &DeviceOp,
    name: &str,
) -> Result<PreparedOp> {
    let app = &app_names::package_named(call, name).await?;
    // Policy's refusal comes before any word on whether the app is there.
    if !call.authority.may_know(op.capability(), app)? {
        return Ok(PreparedOp::new(Job::Denied, app, ""));
    }
    let phone = call.phone();
    let only_starts = matches!(
        op,
        DeviceOp::OpenLink { .. } | DeviceOp::ColdLaunch { .. } | DeviceOp::LaunchWith { .. }
    );
    let facts =
        if only_starts { restartable(phone, app).await? } else { unprotected(phone, app).await? };
    let facts = facts.ok_or_else(|| not_installed(app))?;
    let version = Version::of(&facts);
    let named = format!("{app} {}", version.in_words());
    let change =
        |change: AppChange, doing: String| PreparedOp::new(Job::ChangeApp(change), app, doing);
    let prepared = match op {
        DeviceOp::Stop { .. } => {
            change(AppChange::Stop, format!("force {named} to stop, with its alarms and services,"))
                .guarded_by(Guard::Stop)
        }
        DeviceOp::ClearData { .. } => change(
            AppChange::ClearData,
            format!("delete the accounts, files and settings of {named}"),
        )
        .guarded_by(Guard::ClearData),
        DeviceOp::Uninstall { .. } => {
            change(AppChange::Uninstall, format!("uninstall {named}, with all its data,"))
                .guarded_by(Guard::Uninstall)
        }
        DeviceOp::Permission { permission, granted, .. } => {
            let name = requested_permission(app, &facts, permission)?;
            let state = if *granted { PermissionState::Granted } else { PermissionState::Revoked };
            let doing = match state {
                PermissionState::Granted => format!("grant {name} to {named}"),
                PermissionState::Revoked => format!("revoke {name} from {named}, which stops it,"),
            };
            change(AppChange::Permission { name, state }, doing).guarded_by(Guard::Permission)
        }
        DeviceOp::OpenLink { url, .. } => {
            check_link(url)?;
            let Some(entry) = phone.link_entry(app, url).await? else {
                return Err(Error::new(
                    code::LAUNCH_FAILED,
                    format!("{app} does not handle that link"),
                ));
            };
            let shown = quote(&shorten(&call.task.redactor.scrub(url), 300));
            change(
                AppChange::OpenLink { entry, url: url.clone() },
                format!("open the link {shown} in {app}"),
            )
        }
        DeviceOp::ColdLaunch { .. } => {
            let entry = launcher_entry(phone, app).await?;
            change(AppChange::Restart { entry }, format!("stop {app} and start it again"))
        }
        DeviceOp::LaunchWith { stop_first, arguments, .. } => {
            let entry = launcher_entry(phone, app).await?;
            let doing = format!("start {app} with {}", counted(arguments.len(), "argument"));
            let arguments = arguments.clone();
            change(AppChange::LaunchWith { entry, stop_first: *stop_first, arguments }, doing)
        }
        DeviceOp::Kill { .. } => {
            change(AppChange::Kill, format!("end the background process of {named}"))
                .guarded_by(Guard::Stop)
        }
        _ => return Err(Error::new(code::INTERNAL, format!("{} changes no app", op.describe().0))),
    };
    Ok(PreparedOp { impact: to_json(version), ..prepared })
}

pub(crate) async fn send(
    call: &mut Call<'_>,
    step: &mut Journaled,
    app: &str,
    change: &AppChange,
) -> Result<Delivery> {
    let app = app.to_owned();
    let command = match change {
        AppChange::Install { content, .. } => Command::Install(content.clone()),
        AppChange::Uninstall => Command::Uninstall { app },
        AppChange::ClearData => Command::ClearData { app },
        AppChange::Stop => Command::ForceStop { app },
        AppChange::Kill => Command::Kill { app },
        AppChange::LaunchWith { entry, stop_first, arguments } => {
            let mut mode = LaunchMode::Resume;
            if *stop_first {
                step.send(call.session(), &Command::ForceStop { app }).await?;
                mode = LaunchMode::FromStart;
            }
            Command::LaunchWith { entry: entry.clone(), mode, arguments: arguments.clone() }
        }
        AppChange::Permission { name, state } => {
            Command::SetPermission { app, permission: name.clone(), state: *state }
        }
        AppChange::OpenLink { entry, url } => {
            Command::OpenLink { entry: entry.clone(), url: url.clone() }
        }
        AppChange::Restart { entry } => {
            step.send(call.session(), &Command::ForceStop { app }).await?;
            Command::Launch { entry: entry.clone(), mode: LaunchMode::FromStart }
        }
    };
    step.send(call.session(), &command).await
}

/// Reads the screen that a start has led to, which must be the app's.
async fn confirm_arrival(call: &mut Call<'_>, app: &str, launch_ms: Option<u64>) -> Result<Value> {
    let aftermath = snapshots::settle(call, None).await?;
    if aftermath.seen.snapshot.app() != app && aftermath.seen.beneath.as_deref() != Some(app) {
        return Err(Error::new(
            code::NOT_VERIFIED,
            format!("{app} was started, but is not in front"),
        ));
    }
    call.note_confirmed(format!("{app} is in front"), Proof::Counts);
    Ok(to_json(ChangeReport::new(view::change_after_input(call, None, &aftermath)?, launch_ms)))
}

pub(crate) async fn confirm_change(
    call: &mut Call<'_>,
    prepared: &PreparedOp,
    change: &AppChange,
    delivery: Delivery,
) -> Result<Value> {
    let phone = call.phone();
    let app = prepared.app.as_str();
    match change {
        AppChange::Install { version_code, .. } => {
            let is_that_version =
                |now: Installed| version_code.is_none() || now.version_code == *version_code;
            let has_it = || async { Ok(phone.package(app).await?.is_some_and(is_that_version)) };
            confirm(call, format!("{app} is installed, with the APK's version code"), has_it)
                .await?;
            Ok(prepared.impact.clone())
        }
        AppChange::Uninstall => {
            let is_gone = || async { Ok(!is_installed(phone, app).await?) };
            confirm(call, format!("{app} is not installed"), is_gone).await?;
            Ok(to_json(AppReport { app }))
        }
        AppChange::ClearData => {
            let condition = format!("{app} is stopped, and Android says that its data is cleared");
            confirm(call, condition, || is_stopped(phone, app)).await?;
            Ok(to_json(AppReport { app }))
        }
        AppChange::Stop => {
            confirm(call, format!("{app} is stopped"), || is_stopped(phone, app)).await?;
            Ok(to_json(AppReport { app }))
        }
        AppChange::Permission { name, state } => {
            let granted = *state == PermissionState::Granted;
            let is_set = || async {
                Ok(phone
                    .package(app)
                    .await?
                    .is_some_and(|now| now.granted.contains(name) == granted))
            };
            let verb = if granted { "has" } else { "does not have" };
            confirm(call, format!("{app} {verb} {name}"), is_set).await?;
            Ok(to_json(PermissionReport { app, permission: name, granted }))
        }
        AppChange::OpenLink { .. } => confirm_arrival(call, app, None).await,
        AppChange::Restart { .. } | AppChange::LaunchWith { .. } => {
            confirm_arrival(call, app, delivery.launch_ms).await
        }
        // Android may rightly keep the process, so there is nothing to confirm.
        AppChange::Kill => Ok(to_json(AppReport { app })),
    }
}
