//! Finding and starting apps. No caller can pass an intent.

use thenar_core::text::shorten;
use thenar_core::{Error, Outcome, Result, code};

use crate::shell::SLOW;
use crate::{Driver, Session, output};

const MAIN: [&str; 4] = ["-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER"];
/// NEW_TASK and RESET_TASK_IF_NEEDED, as a launcher sets them.
const RESUME: &str = "0x10200000";
/// Those and CLEAR_TASK.
const FROM_START: &str = "0x10208000";

/// The panels of Settings, with the action that opens each.
pub const PANELS: [(&str, &str); 21] = [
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
];

impl Driver {
    /// Each app that a launcher would show, as `PACKAGE/ACTIVITY`.
    pub async fn launchables(&self) -> Result<Vec<String>> {
        Ok(output::components(
            &self.shell.read(&[&["cmd", "package", "query-activities", "--brief"], &MAIN[..]].concat()).await?,
        ))
    }

    /// The `PACKAGE/ACTIVITY` that opens this package, if it has one.
    pub async fn entry_of(&self, package: &str) -> Result<Option<String>> {
        let own = |component: &String| component.split('/').next() == Some(package);
        let resolved = self.shell.read(&["cmd", "package", "resolve-activity", "--brief", package]).await?;
        match output::components(&resolved).into_iter().find(own) {
            Some(component) => Ok(Some(component)),
            // With several entries, Android names its own chooser.
            None => Ok(self.launchables().await?.into_iter().find(own)),
        }
    }

    pub async fn package(&self, package: &str) -> Result<Option<output::Installed>> {
        Ok(output::installed(&self.shell.read(&["dumpsys", "package", package]).await?, package))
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

    /// `entry` is from [`Driver::entry_of`].
    pub async fn launch(&mut self, entry: &str, from_start: bool) -> Result<Option<u64>> {
        self.start(&[&MAIN[..], &["-f", if from_start { FROM_START } else { RESUME }, "-n", entry]].concat()).await
    }

    /// `panel` is an index into [`PANELS`].
    pub async fn open_panel(&mut self, panel: usize) -> Result<()> {
        self.start(&["-a", PANELS[panel].1, "-f", FROM_START]).await.map(drop)
    }
}
