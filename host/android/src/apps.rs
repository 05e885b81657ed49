//! Finding and starting apps. No caller can pass an intent.

use thenar_core::text::shorten;
use thenar_core::{Error, Outcome, Result, code};

use crate::shell::SLOW;
use crate::{Driver, Session, output};

const MAIN: &str = "android.intent.action.MAIN";
/// The categories of the activities that a launcher shows, on a phone and on a television.
const LAUNCHER: &str = "android.intent.category.LAUNCHER";
const TV_LAUNCHER: &str = "android.intent.category.LEANBACK_LAUNCHER";
const HOME: &str = "android.intent.category.HOME";
/// NEW_TASK and RESET_TASK_IF_NEEDED, as a launcher sets them.
const RESUME: &str = "0x10200000";
/// Those and CLEAR_TASK.
const FROM_START: &str = "0x10208000";

/// The panels of Settings, with the action that opens each.
pub const PANELS: [(&str, &str); 22] = [
    ("home", "android.settings.SETTINGS"),
    ("wifi", "android.settings.WIFI_SETTINGS"),
    ("network", "android.settings.WIRELESS_SETTINGS"),
    ("bluetooth", "android.settings.BLUETOOTH_SETTINGS"),
    ("airplane", "android.settings.AIRPLANE_MODE_SETTINGS"),
    ("display", "android.settings.DISPLAY_SETTINGS"),
    ("sound", "android.settings.SOUND_SETTINGS"),
    ("date", "android.settings.DATE_SETTINGS"),
    ("language", "android.settings.LOCALE_SETTINGS"),
    ("keyboard", "android.settings.INPUT_METHOD_SETTINGS"),
    ("accessibility", "android.settings.ACCESSIBILITY_SETTINGS"),
    ("security", "android.settings.SECURITY_SETTINGS"),
    ("privacy", "android.settings.PRIVACY_SETTINGS"),
    ("vpn", "android.settings.VPN_SETTINGS"),
    ("location", "android.settings.LOCATION_SOURCE_SETTINGS"),
    ("apps", "android.settings.APPLICATION_SETTINGS"),
    ("storage", "android.settings.INTERNAL_STORAGE_SETTINGS"),
    ("about", "android.settings.DEVICE_INFO_SETTINGS"),
    ("notifications", "android.settings.NOTIFICATION_SETTINGS"),
    ("nfc", "android.settings.NFC_SETTINGS"),
    ("battery", "android.intent.action.POWER_USAGE_SUMMARY"),
    ("search", "android.settings.APP_SEARCH_SETTINGS"),
];

/// An activity that a launcher would show, or that a link opens.
#[derive(Clone, Debug, Default)]
pub struct LaunchEntry {
    /// `PACKAGE/ACTIVITY`.
    pub component: String,
    pub(crate) category: &'static str,
}

impl LaunchEntry {
    pub fn package(&self) -> &str {
        self.component.split('/').next().unwrap_or_default()
    }
}

/// Debug builds have an entry of LeakCanary's beside their own.
fn entries_in(said: &str, category: &'static str) -> impl Iterator<Item = LaunchEntry> {
    let is_own =
        |component: &String| !component.contains("/leakcanary.") && !component.contains("/com.squareup.leakcanary.");
    output::components(said).into_iter().filter(is_own).map(move |component| LaunchEntry { component, category })
}

impl Driver {
    pub async fn launchables(&self) -> Result<Vec<LaunchEntry>> {
        let query = async |category| {
            self.shell.read(&["cmd", "package", "query-activities", "--brief", "-a", MAIN, "-c", category]).await
        };
        let (for_phones, for_tv) = tokio::try_join!(query(LAUNCHER), query(TV_LAUNCHER))?;
        Ok(entries_in(&for_phones, LAUNCHER).chain(entries_in(&for_tv, TV_LAUNCHER)).collect())
    }

    /// What opens this package, if anything does.
    pub async fn entry_of(&self, package: &str) -> Result<Option<LaunchEntry>> {
        let own = |entry: &LaunchEntry| entry.package() == package;
        let resolved = self.shell.read(&["cmd", "package", "resolve-activity", "--brief", package]).await?;
        match entries_in(&resolved, LAUNCHER).find(own) {
            Some(entry) => Ok(Some(entry)),
            // With several entries, Android names its own chooser.
            None => Ok(self.launchables().await?.into_iter().find(own)),
        }
    }

    /// The package of the home screen.
    pub async fn launcher(&self) -> Result<Option<String>> {
        let said = self.shell.read(&["cmd", "package", "resolve-activity", "--brief", "-a", MAIN, "-c", HOME]).await?;
        Ok(entries_in(&said, HOME).next().map(|entry| entry.package().into()))
    }

    /// Each app's label and package, if the launcher tells them, as those built on Launcher3 do.
    pub async fn labels(&self) -> Result<Vec<(String, String)>> {
        let Some(launcher) = self.launcher().await? else { return Ok(Vec::new()) };
        Ok(output::launcher_labels(&self.shell.read(&["dumpsys", "activity", &launcher, "--all"]).await?))
    }

    pub async fn package(&self, package: &str) -> Result<Option<output::Installed>> {
        let words = ["dumpsys", "package", package];
        let (said, user) = tokio::try_join!(self.shell.read(&words), self.user())?;
        Ok(output::installed(&said, package, user))
    }
}

impl Session {
    /// Gives the milliseconds until the first frame, if Android tells them.
    pub(crate) async fn start(&mut self, intent: &[&str]) -> Result<Option<u64>> {
        self.check_connection()?;
        let said = self.driver.shell.run(&[&["am", "start", "-W"], intent].concat(), SLOW).await?.text;
        // It repeats the intent and the activity, whose names may hold any word.
        let own_words = || {
            said.lines().map(str::trim).filter(|line| !line.starts_with("Starting:") && !line.starts_with("Activity:"))
        };
        let refusals = || own_words().filter(|line| line.starts_with("Error") || line.contains("Exception"));
        match refusals().next_back() {
            Some(why) => {
                Err(Error::new(code::LAUNCH_FAILED, format!("Android did not open it: {}", shorten(why, 240)))
                    .outcome(Outcome::Failed))
            }
            None => Ok(own_words().find_map(|line| line.strip_prefix("TotalTime: ")?.parse().ok())),
        }
    }

    pub async fn launch(&mut self, entry: &LaunchEntry, from_start: bool) -> Result<Option<u64>> {
        let flags = if from_start { FROM_START } else { RESUME };
        self.start(&["-a", MAIN, "-c", entry.category, "-f", flags, "-n", &entry.component]).await
    }

    /// `panel` is an index into [`PANELS`].
    pub async fn open_panel(&mut self, panel: usize) -> Result<()> {
        self.start(&["-a", PANELS[panel].1, "-f", FROM_START]).await.map(drop)
    }
}
