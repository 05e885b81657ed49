//! Listing, installing, stopping and setting up apps.

use serde_json::{Value, json};
use thenar_android::Driver;
use thenar_android::output::{Installed, app_of};
use thenar_core::text::{fold, one_line, quote, shorten};
use thenar_core::{Capability, Chore, Effect, Error, Outcome, Result, apps, code};
use thenar_policy::Guard;

use super::chore::Order;
use super::read_back::begun;
use super::{Gate, Seat};

const MAX_LISTED: u32 = 500;
const MAX_URL: usize = 2_000;
/// These name files, providers or whole intents, not an app's pages.
const NO_LINKS: [&str; 6] = ["file", "content", "intent", "android-app", "javascript", "data"];

fn version(name: Option<&str>, code: Option<u64>) -> String {
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    format!("{}{code}", name.map_or("of no stated version".into(), |name| shorten(name, 60)))
}

fn full_name(permission: &str) -> String {
    if permission.contains('.') {
        permission.into()
    } else {
        format!("android.permission.{}", permission.to_uppercase())
    }
}

fn check_link(url: &str) -> Result<()> {
    let scheme = url.split_once(':').map_or("", |(scheme, _)| scheme).to_lowercase();
    let well_formed = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        && !url.contains(|c: char| c.is_whitespace() || c.is_control());
    match well_formed && url.len() <= MAX_URL && !NO_LINKS.contains(&scheme.as_str()) {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "a link is a URL of up to {MAX_URL} bytes with no spaces, and no {} one",
            NO_LINKS.join(": or ") + ":"
        ))
        .hint("For example: myapp://orders/7")),
    }
}

/// `None` if the phone does not say.
async fn runs(driver: &Driver, app: &str) -> Result<Option<bool>> {
    let all = driver.processes().await?;
    Ok((!all.is_empty()).then(|| all.iter().any(|(_, name)| app_of(name) == app)))
}

async fn is_stopped(driver: &Driver, app: &str) -> Result<bool> {
    match runs(driver, app).await? {
        Some(running) => Ok(!running),
        None => Ok(driver.package(app).await?.is_some_and(|facts| facts.stopped == Some(true))),
    }
}

/// The app's facts, if it is known not to be part of the system. `None` if it is known not to be installed.
async fn unprotected(driver: &Driver, app: &str) -> Result<Option<Installed>> {
    let why = match driver.package(app).await? {
        Some(facts) if facts.system == Some(false) => return Ok(Some(facts)),
        Some(facts) if facts.system == Some(true) => "is a system app",
        None if !driver.packages(&[]).await?.iter().any(|id| id == app) => return Ok(None),
        _ => "may be a system app: the phone does not say",
    };
    Err(Error::new(code::SYSTEM_APP_PROTECTED, format!("{app} {why}")).hint("No approval or rule changes this."))
}

/// The app's facts, if it may be started afresh. A preinstalled app may, unless Android itself needs it running.
async fn restartable(driver: &Driver, app: &str) -> Result<Option<Installed>> {
    let is_vital = apps::same(app, apps::SETTINGS)
        || ["android", "com.android.systemui", "com.android.phone"].contains(&app)
        || driver.launcher().await?.as_deref() == Some(app);
    match driver.package(app).await? {
        Some(facts) if facts.system.is_some() && !is_vital => Ok(Some(facts)),
        _ => unprotected(driver, app).await,
    }
}

fn missing(app: &str) -> Error {
    Error::new(code::APP_NOT_FOUND, format!("{app} is not installed"))
}

impl Gate {
    /// Whether the skill may know of this app.
    pub(super) fn may_know(&self, capability: Capability, app: &str) -> Result<bool> {
        Ok(self.covers(app)
            && self.decide(&*self.run.engine.policy()?, &self.request(capability, app)).effect != Effect::Deny)
    }

    pub(super) async fn app_state(&self, driver: &Driver, app: &str) -> Result<Value> {
        let facts = driver.package(app).await?.ok_or_else(|| missing(app))?;
        let focus = driver.windows().await?.focus.filter(|focus| !focus.package.is_empty());
        let text = |text: &Option<String>| text.as_deref().map(|text| shorten(&one_line(text), 200));
        Ok(json!({
            "id": app, "version_name": text(&facts.version_name), "version_code": facts.version_code,
            "installer": text(&facts.installer), "enabled": facts.enabled, "system": facts.system,
            "running": runs(driver, app).await?, "foreground": focus.map(|focus| focus.package == app), "stopped": facts.stopped,
        }))
    }

    pub(super) async fn read_apps(&self, seat: &Seat, chore: &Chore, order: &Order) -> Result<Value> {
        let driver = seat.lease.session.driver();
        let Chore::ListApps { filter, kind, limit } = chore else { return self.app_state(driver, &order.app).await };
        let (all, users, filter) = (driver.packages(&[]).await?, driver.packages(&["-3"]).await?, fold(filter));
        let mut apps = Vec::new();
        for id in all.iter().filter(|id| id.to_lowercase().contains(&filter)) {
            let system = !users.contains(id);
            if (kind == "all" || system == (kind == "system")) && self.may_know(Capability::Inspect, id)? {
                apps.push((system, id));
            }
        }
        apps.sort();
        let shown: Vec<Value> =
            apps.iter().take(*limit as usize).map(|(system, id)| json!({"id": id, "system": system})).collect();
        Ok(json!({"total": apps.len(), "truncated": shown.len() < apps.len(), "apps": shown}))
    }

    async fn order_install(&self, driver: &Driver, file: &str) -> Result<Order> {
        let (engine, name) = (self.run.engine.clone(), file.to_owned());
        let read = tokio::task::spawn_blocking(move || engine.apk(&name)).await;
        let (apk, content) = read.map_err(|_| Error::new(code::INVALID_APK, "the APK's manifest cannot be read"))??;
        self.check_covers(&apk.app, "the app in that APK")?;
        let old = unprotected(driver, &apk.app).await?;
        let replaces = old.as_ref().map_or("is new on the phone".into(), |old| {
            format!("replaces {} and keeps its data", version(old.version_name.as_deref(), old.version_code))
        });
        let file = shorten(file.rsplit(std::path::is_separator).next().unwrap_or(file), 80);
        let mut impact = json!(apk);
        impact["file"] = file.as_str().into();
        impact["replaced"] =
            json!(old.map(|old| json!({"version_name": old.version_name, "version_code": old.version_code})));
        let (new, file) = (version(apk.version_name.as_deref(), apk.version_code), quote(&file));
        let doing = format!(
            "install {} {new} from {file} ({} bytes, SHA-256 {}), which {replaces},",
            apk.app, apk.bytes, apk.sha256
        );
        Ok(Order { app: apk.app, guard: Some(Guard::Install), doing, impact, apk: content, ..Order::default() })
    }

    pub(super) async fn order_for_app(&self, seat: &mut Seat, chore: &Chore) -> Result<Order> {
        let driver = seat.lease.session.driver().clone();
        let app = match chore {
            Chore::Install { apk } => return self.order_install(&driver, apk).await,
            Chore::ListApps { kind, .. } if !["all", "user", "system"].contains(&kind.as_str()) => {
                return Err(Error::unknown(code::INVALID_ARGUMENT, "kind of app", kind, ["all", "user", "system"]));
            }
            Chore::ListApps { limit: 1..=MAX_LISTED, .. } => {
                return Ok(Order { doing: "list the apps".into(), ..Order::default() });
            }
            Chore::ListApps { .. } => return Err(Error::invalid(format!("limit must be from 1 to {MAX_LISTED}"))),
            Chore::OpenLink { app, .. } | Chore::Permission { app, .. } => app,
            other => other.describe().1,
        };
        let app = self.package_named(seat, app).await.map_err(|error| match (chore, &error.hint) {
            (Chore::Inspect { .. }, Some(hint)) if error.is(code::APP_NOT_FOUND) => {
                let hint = format!("{hint} If it is an icon's label, app.open learns which app that is.");
                error.hint(hint)
            }
            _ => error,
        })?;
        // Policy's refusal comes before any word on whether the app is there.
        if matches!(chore, Chore::Inspect { .. }) || !self.may_know(chore.capability(), &app)? {
            return Ok(Order { doing: format!("read the state of {app}"), app, ..Order::default() });
        }
        let facts = match chore {
            Chore::OpenLink { .. } | Chore::ColdLaunch { .. } => restartable(&driver, &app).await?,
            _ => unprotected(&driver, &app).await?,
        };
        let facts = facts.ok_or_else(|| missing(&app))?;
        let named = format!("{app} {}", version(facts.version_name.as_deref(), facts.version_code));
        let (guard, doing, entry) = match chore {
            Chore::Stop { .. } => {
                (Some(Guard::Stop), format!("force {named} to stop, with its alarms and services,"), None)
            }
            Chore::ClearData { .. } => {
                (Some(Guard::ClearData), format!("delete the accounts, files and settings of {named}"), None)
            }
            Chore::Uninstall { .. } => (Some(Guard::Uninstall), format!("uninstall {named}, with all its data,"), None),
            Chore::Permission { permission, granted, .. } => {
                let name = full_name(permission);
                if !facts.requested.contains(&name) {
                    return Err(Error::invalid(format!("{app} does not ask for {}", quote(&shorten(&name, 100))))
                        .suggest(&name, &facts.requested));
                }
                let doing = if *granted {
                    format!("grant {name} to {named}")
                } else {
                    format!("revoke {name} from {named}, which stops it,")
                };
                (Some(Guard::Permission), doing, None)
            }
            Chore::OpenLink { url, .. } => {
                check_link(url)?;
                let unknown = || Error::new(code::LAUNCH_FAILED, format!("{app} does not handle that link"));
                let entry = driver.link_entry(&app, url).await?.ok_or_else(unknown)?;
                (None, format!("open the link {} in {app}", quote(&shorten(&self.run.scrub(url), 300))), Some(entry))
            }
            _ => {
                let closed = || {
                    Error::new(
                        code::LAUNCH_FAILED,
                        format!("{app} is disabled, or has no screen that a launcher opens"),
                    )
                };
                (None, format!("stop {app} and start it again"), Some(driver.entry_of(&app).await?.ok_or_else(closed)?))
            }
        };
        let impact = json!({"version_name": facts.version_name, "version_code": facts.version_code});
        Ok(Order { app, guard, doing, impact, entry: entry.unwrap_or_default(), apk: Vec::new() })
    }

    /// Reads the screen that a start has led to, which must be the app's.
    async fn arrive(&self, seat: &mut Seat, app: &str) -> Result<Value> {
        let (seen, settled) = seat.settle(None).await?;
        let in_front = seen.snapshot.app() == app || seen.beneath.as_deref() == Some(app);
        if !in_front {
            return Err(Error::new(code::NOT_VERIFIED, format!("{app} was started, but is not in front"))
                .outcome(Outcome::Failed));
        }
        self.confirm(seat.sent, format!("{app} is in front"), || async { Ok(true) }).await?;
        Ok(self.change(None, &*self.reveal(seat, &seen)?, settled)?.to_json())
    }

    pub(super) async fn change_app(&self, seat: &mut Seat, chore: &Chore, order: &Order) -> Result<Value> {
        let (app, sent, driver) = (order.app.as_str(), seat.sent, &seat.lease.session.driver().clone());
        let (session, mut report) = (&mut seat.lease.session, json!({"app": app}));
        match chore {
            Chore::Install { .. } => {
                session.install(&order.apk).await?;
                let code = order.impact["version_code"].as_u64();
                let has_it = || async {
                    Ok(driver.package(app).await?.is_some_and(|now| code.is_none() || now.version_code == code))
                };
                self.confirm(sent, format!("{app} is installed, with the APK's version code"), has_it).await?;
                report = order.impact.clone();
            }
            Chore::Uninstall { .. } => {
                session.uninstall(app).await?;
                let is_gone = || async { Ok(!driver.packages(&[]).await?.iter().any(|id| id == app)) };
                self.confirm(sent, format!("{app} is not installed"), is_gone).await?;
            }
            Chore::ClearData { .. } => {
                session.clear_data(app).await?;
                self.confirm(sent, format!("{app} is stopped, and Android says that its data is cleared"), || {
                    is_stopped(driver, app)
                })
                .await?;
            }
            Chore::Stop { .. } => {
                session.force_stop(app).await?;
                self.confirm(sent, format!("{app} is stopped"), || is_stopped(driver, app)).await?;
            }
            Chore::Permission { permission, granted, .. } => {
                let name = full_name(permission);
                session.set_permission(app, &name, *granted).await?;
                let is_set = || async {
                    Ok(driver.package(app).await?.is_some_and(|now| now.granted.contains(&name) == *granted))
                };
                self.confirm(sent, format!("{app} {} {name}", if *granted { "has" } else { "does not have" }), is_set)
                    .await?;
                (report["permission"], report["granted"]) = (name.into(), (*granted).into());
            }
            Chore::OpenLink { url, .. } => {
                session.open_link(&order.entry, url).await?;
                report = self.arrive(seat, app).await?;
            }
            _ => {
                session.force_stop(app).await?;
                let took = session.launch(&order.entry, true).await.map_err(begun)?;
                report = self.arrive(seat, app).await?;
                took.into_iter().for_each(|ms| report["launch_ms"] = ms.into());
            }
        }
        Ok(report)
    }
}
