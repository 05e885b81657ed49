//! From an app's name to a launch.

use thenar_android::{LaunchEntry, PANELS};
use thenar_core::text::{fold, nearest, quote, shorten};
use thenar_core::{Capability, Error, Result, apps, code, setting_names};
use thenar_policy::Request;

use super::plan::{Plan, Send};
use super::{Gate, Seat};

/// Apps whose package does not hold their name. The first that the phone has is meant.
const ALIASES: [(&str, &[&str]); 9] = [
    ("settings", &[apps::SETTINGS, "com.android.tv.settings"]),
    ("gmail", &["com.google.android.gm"]),
    ("play store", &["com.android.vending"]),
    ("clock", &["com.google.android.deskclock", "com.android.deskclock", "com.sec.android.app.clockpackage"]),
    ("phone", &["com.google.android.dialer", "com.samsung.android.dialer", "com.android.dialer"]),
    ("messages", &["com.google.android.apps.messaging", "com.samsung.android.messaging", "com.android.mms"]),
    ("camera", &["com.google.android.GoogleCamera", "com.sec.android.app.camera", "com.android.camera2"]),
    ("files", &["com.google.android.apps.nbu.files", "com.google.android.documentsui", "com.sec.android.app.myfiles"]),
    ("wechat", &["com.tencent.mm"]),
];

fn icon_subject(folded_label: &str) -> String {
    format!("icon {folded_label}")
}

impl Gate {
    pub(super) fn check_covers(&self, app: &str, named: &str) -> Result<()> {
        match self.entries().find(|entry| !entry.covers(app)) {
            Some(entry) => Err(Error::new(
                code::OUT_OF_SCOPE,
                format!("{} is outside the apps of {}", shorten(named, 80), entry.skill.name),
            )
            .hint(format!(
                "It may use only: {}. {}",
                entry.skill.apps.join(", "),
                entry.skill.how_to_allow("others", "apps")
            ))),
            None => Ok(()),
        }
    }

    /// The package that a name means. A skill learns nothing of apps outside its scope, not even that they exist.
    pub(super) async fn package_named(&self, seat: &mut Seat, name: &str) -> Result<String> {
        let (name, folded) = (name.trim(), fold(&shorten(name, 300)));
        if let Some(package) = seat.names.get(&folded).cloned().or_else(|| apps::is_id(name).then(|| name.into())) {
            return self.check_covers(&package, name).map(|()| package);
        }
        let entries = seat.lease.session.driver().launchables().await?;
        let mut known: Vec<&str> = entries.iter().map(LaunchEntry::package).filter(|app| self.covers(app)).collect();
        known.sort_unstable();
        known.dedup();
        let aliased = ALIASES
            .iter()
            .filter(|(alias, _)| {
                *alias == folded || *alias == "settings" && setting_names::are_synonyms(alias, &folded)
            })
            .flat_map(|(_, packages)| *packages)
            .find(|package| known.contains(package));
        // Only the last word of an id names the app: com.google.android.apps.maps is not "Google".
        let word = folded.replace(' ', "");
        let own_word = |app: &str| {
            app.rsplit('.').find(|part| !["android", "app", "mobile", "client"].contains(part)).map(str::to_lowercase)
        };
        let by_word: Vec<&str> = known.iter().copied().filter(|app| own_word(app).as_ref() == Some(&word)).collect();
        let package = match (aliased, by_word.as_slice()) {
            (Some(package), _) | (None, [package]) => Some((*package).to_owned()),
            _ => self.package_labelled(&folded, &known).await?,
        };
        if let Some(package) = package {
            seat.names.insert(folded, package.clone());
            return Ok(package);
        }
        self.check_covers("", name)?;
        let alike = |app: &&str| !nearest(&word, own_word(app).as_slice()).is_empty();
        let near: Vec<&str> = known.iter().copied().filter(alike).collect();
        let choices = [by_word, near].into_iter().find(|apps| !apps.is_empty()).unwrap_or(known);
        Err(Error::new(code::APP_NOT_FOUND, format!("no one app is known as {}", quote(&shorten(name, 80))))
            .suggest(name, choices))
    }

    /// The one app among `known` whose icon has this label, by the launcher's own list or by an earlier tap on it.
    async fn package_labelled(&self, folded: &str, known: &[&str]) -> Result<Option<String>> {
        let device = &self.run.device;
        let labels = device.driver.labels().await?.into_iter();
        let mut packages: Vec<String> =
            labels.filter(|(label, _)| fold(label) == folded).map(|(_, package)| package).collect();
        if packages.is_empty() {
            packages.extend(self.run.engine.store.learned(&device.name, &icon_subject(folded))?);
        }
        packages.retain(|package| known.contains(&package.as_str()));
        packages.dedup();
        Ok(packages.pop().filter(|_| packages.is_empty()))
    }

    /// Keeps which app an icon opened. A stranger's skill could pick what it taps so as to mislead later tasks.
    pub(super) fn learn_name(&self, label: &str, package: &str) -> Result<()> {
        if self.is_third_party() {
            return Ok(());
        }
        self.run.engine.store.learn(&self.run.device.name, &icon_subject(&fold(label)), package)
    }

    fn plan_start(&self, seat: &Seat, app: &str, send: Send) -> Plan {
        Plan {
            send,
            request: Request { task_approved: seat.task_approved, ..self.request(Capability::Launch, app) },
            screen: None,
            element: None,
        }
    }

    pub(super) async fn plan_launch(&self, seat: &mut Seat, name: &str, from_start: bool) -> Result<Plan> {
        let package = self.package_named(seat, name).await?;
        let driver = seat.lease.session.driver();
        match driver.entry_of(&package).await? {
            Some(entry) => Ok(self.plan_start(seat, &package, Send::Launch { entry, from_start })),
            None if package == apps::SETTINGS => self.plan_panel(seat, "home"),
            None if driver.package(&package).await?.is_some() => Err(Error::new(
                code::LAUNCH_FAILED,
                format!("{package} is disabled, or has no screen that a launcher opens"),
            )),
            None => {
                let entries = driver.launchables().await?;
                let known = entries.iter().map(LaunchEntry::package).filter(|app| self.covers(app));
                Err(Error::new(code::APP_NOT_FOUND, format!("{package} is not installed")).suggest(&package, known))
            }
        }
    }

    pub(super) fn plan_panel(&self, seat: &Seat, panel: &str) -> Result<Plan> {
        self.check_covers(apps::SETTINGS, "Settings")?;
        let wanted = fold(&shorten(panel, 80)).replace('-', "");
        let unknown = || Error::unknown(code::INVALID_ARGUMENT, "panel", panel, PANELS.map(|(name, _)| name));
        let place = |wanted: &str| PANELS.iter().position(|(name, _)| *name == wanted);
        let index = place(&wanted).or_else(|| place(setting_names::panel_of(&wanted)?)).ok_or_else(unknown)?;
        Ok(self.plan_start(seat, apps::SETTINGS, Send::Panel(index)))
    }
}
