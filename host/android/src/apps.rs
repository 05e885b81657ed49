//! Finding apps, and what opens them.

use async_trait::async_trait;
use thenar_core::{Error, Result, code};
use thenar_device::{Apps, Installed, LaunchEntry, PackageKind, Panel};

use crate::output;
use crate::phone::AndroidPhone;
use crate::shell::Shell;

pub(crate) const LINK: [&str; 4] =
    ["-a", "android.intent.action.VIEW", "-c", "android.intent.category.BROWSABLE"];
pub(crate) const MAIN: &str = "android.intent.action.MAIN";
/// The categories of the activities that a launcher shows, on a phone and on a television.
const LAUNCHER: &str = "android.intent.category.LAUNCHER";
const TV_LAUNCHER: &str = "android.intent.category.LEANBACK_LAUNCHER";
const HOME: &str = "android.intent.category.HOME";

const fn panel(name: &'static str, action: &'static str) -> Panel {
    Panel { name, action }
}

const PANELS: [Panel; 22] = [
    panel("home", "android.settings.SETTINGS"),
    panel("wifi", "android.settings.WIFI_SETTINGS"),
    panel("network", "android.settings.WIRELESS_SETTINGS"),
    panel("bluetooth", "android.settings.BLUETOOTH_SETTINGS"),
    panel("airplane", "android.settings.AIRPLANE_MODE_SETTINGS"),
    panel("display", "android.settings.DISPLAY_SETTINGS"),
    panel("sound", "android.settings.SOUND_SETTINGS"),
    panel("date", "android.settings.DATE_SETTINGS"),
    panel("language", "android.settings.LOCALE_SETTINGS"),
    panel("keyboard", "android.settings.INPUT_METHOD_SETTINGS"),
    panel("accessibility", "android.settings.ACCESSIBILITY_SETTINGS"),
    panel("security", "android.settings.SECURITY_SETTINGS"),
    panel("privacy", "android.settings.PRIVACY_SETTINGS"),
    panel("vpn", "android.settings.VPN_SETTINGS"),
    panel("location", "android.settings.LOCATION_SOURCE_SETTINGS"),
    panel("apps", "android.settings.APPLICATION_SETTINGS"),
    panel("storage", "android.settings.INTERNAL_STORAGE_SETTINGS"),
    panel("about", "android.settings.DEVICE_INFO_SETTINGS"),
    panel("notifications", "android.settings.NOTIFICATION_SETTINGS"),
    panel("nfc", "android.settings.NFC_SETTINGS"),
    panel("battery", "android.intent.action.POWER_USAGE_SUMMARY"),
    panel("search", "android.settings.APP_SEARCH_SETTINGS"),
];

/// The user in front. Several commands mean another one, or all of them, unless they are told.
pub(crate) async fn current_user(shell: &Shell) -> Result<u32> {
    Ok(shell.read(&["am", "get-current-user"]).await?.trim().parse().unwrap_or_default())
}

/// Each one's id and name. Empty if the phone does not say.
pub(crate) async fn processes(shell: &Shell) -> Result<Vec<(u32, String)>> {
    let all = output::processes(&shell.read(&["ps", "-A"]).await?);
    // Before Android 8, that flag is taken for a name.
    if all.is_empty() { Ok(output::processes(&shell.read(&["ps"]).await?)) } else { Ok(all) }
}

/// Debug builds have an entry of LeakCanary's beside their own.
pub(crate) fn is_leak_canary(activity: &str) -> bool {
    activity.starts_with("leakcanary.") || activity.starts_with("com.squareup.leakcanary.")
}

fn entries_in(said: &str, category: &'static str) -> impl Iterator<Item = LaunchEntry> {
    let is_own = |component: &String| !component.split('/').skip(1).any(is_leak_canary);
    output::components(said)
        .into_iter()
        .filter(is_own)
        .map(move |component| LaunchEntry { component, category })
}

impl AndroidPhone {
    /// Each app's label and package. Launchers that are built on Launcher3 tell them.
    pub(crate) async fn launcher_labels(&self) -> Result<Vec<(String, String)>> {
        let Some(launcher) = self.launcher().await? else { return Ok(Vec::new()) };
        let said = self.shell.read(&["dumpsys", "activity", &launcher, "--all"]).await?;
        Ok(output::launcher_labels(&said))
    }
}

#[async_trait]
impl Apps for AndroidPhone {
    fn settings_panels(&self) -> &'static [Panel] {
        &PANELS
    }

    async fn packages(&self, kind: PackageKind) -> Result<Vec<String>> {
        let user = current_user(&self.shell).await?.to_string();
        let mut words = vec!["pm", "list", "packages", "--user", &user];
        if kind == PackageKind::InstalledByUser {
            words.push("-3");
        }
        let ids = output::packages(&self.shell.read(&words).await?);
        // Every phone has some.
        if ids.is_empty() && kind == PackageKind::All {
            return Err(Error::new(
                code::DEVICE_UNAVAILABLE,
                "the phone's package manager lists nothing",
            )
            .hint("Wait until it has started."));
        }
        Ok(ids)
    }

    async fn is_running(&self, package: &str) -> Result<Option<bool>> {
        let all = processes(&self.shell).await?;
        if all.is_empty() {
            return Ok(None);
        }
        Ok(Some(all.iter().any(|(_, name)| output::app_of(name) == package)))
    }

    async fn link_entry(&self, package: &str, url: &str) -> Result<Option<LaunchEntry>> {
        let query = [
            &["cmd", "package", "query-activities", "--brief"],
            &LINK[..],
            &["-d", url, "-p", package],
        ];
        let components = output::components(&self.shell.read(&query.concat()).await?);
        let mut entries =
            components.into_iter().map(|component| LaunchEntry { component, category: LINK[3] });
        Ok(entries.find(|entry| entry.package() == package))
    }

    async fn launchables(&self) -> Result<Vec<LaunchEntry>> {
        let query = async |category| {
            self.shell
                .read(&[
                    "cmd",
                    "package",
                    "query-activities",
                    "--brief",
                    "-a",
                    MAIN,
                    "-c",
                    category,
                ])
                .await
        };
        let (for_phones, for_tv) = tokio::try_join!(query(LAUNCHER), query(TV_LAUNCHER))?;
        Ok(entries_in(&for_phones, LAUNCHER).chain(entries_in(&for_tv, TV_LAUNCHER)).collect())
    }

    async fn entry_of(&self, package: &str) -> Result<Option<LaunchEntry>> {
        let own = |entry: &LaunchEntry| entry.package() == package;
        let resolved =
            self.shell.read(&["cmd", "package", "resolve-activity", "--brief", package]).await?;
        match entries_in(&resolved, LAUNCHER).find(own) {
            Some(entry) => Ok(Some(entry)),
            // With several entries, Android names its own chooser.
            None => Ok(self.launchables().await?.into_iter().find(own)),
        }
    }

    async fn launcher(&self) -> Result<Option<String>> {
        let said = self
            .shell
            .read(&["cmd", "package", "resolve-activity", "--brief", "-a", MAIN, "-c", HOME])
            .await?;
        Ok(entries_in(&said, HOME).next().map(|entry| entry.package().into()))
    }

    async fn package(&self, package: &str) -> Result<Option<Installed>> {
        let words = ["dumpsys", "package", package];
        let (said, user) = tokio::try_join!(self.shell.read(&words), current_user(&self.shell))?;
        Ok(output::installed(&said, package, user))
    }
}
