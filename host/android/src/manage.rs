//! The package manager, and the settings that a test changes. Nothing here is ever sent twice.

use std::time::Duration;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Outcome, Result, code};
use tokio::io::AsyncWriteExt;

use crate::shell::{SLOW, disconnected, read_all, within};
use crate::{Driver, LaunchEntry, Session, output};

const INSTALLING: Duration = Duration::from_secs(240);
const LINK: [&str; 4] = ["-a", "android.intent.action.VIEW", "-c", "android.intent.category.BROWSABLE"];
/// Whether the display turns by itself, and else how it is turned.
const ROTATION: [&str; 2] = ["accelerometer_rotation", "user_rotation"];

/// A part of Android's code, what it means, and what to do.
const FAILURES: [(&str, &str, &str); 15] = [
    (
        "UPDATE_INCOMPATIBLE",
        "the installed app is signed with another key",
        "Uninstall it first, which deletes its data.",
    ),
    ("VERSION_DOWNGRADE", "the installed version is newer", "Raise versionCode, or uninstall the app first."),
    ("ALREADY_EXISTS", "the app is installed already", "Uninstall it first."),
    (
        "TEST_ONLY",
        "the APK is marked testOnly, as Android Studio's Run button marks it",
        "Build it with ./gradlew assembleDebug.",
    ),
    ("INSUFFICIENT_STORAGE", "the phone has no room for it", "Free some space."),
    ("NO_MATCHING_ABIS", "its native code is for another processor", "Build it for this phone's ABI."),
    ("OLDER_SDK", "it needs a newer Android", "Lower minSdk, or use a newer phone."),
    ("DEPRECATED_SDK", "it targets an Android that is too old for this phone", "Raise targetSdk."),
    ("NO_CERTIFICATES", "it is not signed, or its signature is broken", "Sign it with apksigner."),
    ("MISSING_SPLIT", "it needs the other splits of its bundle", "Build a universal APK."),
    ("CONFLICTING_PROVIDER", "another app has one of its content providers", "Uninstall the other variant of the app."),
    (
        "USER_RESTRICTED",
        "the phone or its user declined",
        "Turn on \"Install via USB\" in Developer options, and watch for a prompt.",
    ),
    ("VERIFICATION_FAILURE", "Play Protect or another verifier blocked it", "Look for a prompt on the phone."),
    ("DEVICE_POLICY_MANAGER", "the app is a device administrator", "Deactivate it in Settings first."),
    ("PARSE_FAILED", "Android cannot read the file", "Build it again."),
];

fn refused(deed: &str, said: &str) -> Error {
    let mut lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
    let telling = lines.clone().find(|line| line.contains("Failure [") || line.contains("Exception: "));
    let Some(line) = telling.or(lines.next()) else {
        return disconnected(format_args!("Android gave no answer to the request to {deed}")).outcome(Outcome::Unknown);
    };
    let android = line.split_once("Failure [").and_then(|(_, rest)| rest.split([':', ']']).next());
    let android =
        android.filter(|name| name.len() < 80 && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'));
    let known = FAILURES.iter().find(|(part, ..)| android.is_some_and(|name| name.contains(part)));
    // The rest of its words can hold paths on the phone.
    let why = match (android, known) {
        (Some(name), Some((_, meaning, _))) => format!("{meaning} ({name})"),
        (Some(name), None) => name.into(),
        _ => shorten(&one_line(line), 200),
    };
    let error = Error::new(code::ANDROID_REFUSED, format!("Android did not {deed}: {why}")).outcome(Outcome::Failed);
    Error { hint: known.map(|(.., hint)| (*hint).into()), ..error }.detail("android_code", android)
}

fn succeeded(deed: &str, said: &str) -> Result<()> {
    if said.lines().any(|line| line.trim() == "Success") { Ok(()) } else { Err(refused(deed, said)) }
}

impl Driver {
    /// The user in front. Several commands mean another one, or all of them, unless they are told.
    pub(crate) async fn user(&self) -> Result<u32> {
        Ok(self.shell.read(&["am", "get-current-user"]).await?.trim().parse().unwrap_or_default())
    }

    /// The ids that `pm list packages` gives with these flags.
    pub async fn packages(&self, flags: &[&str]) -> Result<Vec<String>> {
        let user = self.user().await?.to_string();
        let said = self.shell.read(&[&["pm", "list", "packages", "--user", &user], flags].concat()).await?;
        match output::packages(&said) {
            // Every phone has some.
            ids if ids.is_empty() && flags.is_empty() => {
                Err(Error::new(code::DEVICE_UNAVAILABLE, "the phone's package manager lists nothing")
                    .hint("Wait until it has started."))
            }
            ids => Ok(ids),
        }
    }

    /// Each one's id and name. Empty if the phone does not say.
    pub async fn processes(&self) -> Result<Vec<(u32, String)>> {
        let all = output::processes(&self.shell.read(&["ps", "-A"]).await?);
        // Before Android 8, that flag is taken for a name.
        if all.is_empty() { Ok(output::processes(&self.shell.read(&["ps"]).await?)) } else { Ok(all) }
    }

    /// The activity of this package that a browser could hand this link to.
    pub async fn link_entry(&self, package: &str, url: &str) -> Result<Option<LaunchEntry>> {
        let said = self
            .shell
            .read(
                &[&["cmd", "package", "query-activities", "--brief"], &LINK[..], &["-d", url, "-p", package]].concat(),
            )
            .await?;
        let mut entries =
            output::components(&said).into_iter().map(|component| LaunchEntry { component, category: LINK[3] });
        Ok(entries.find(|entry| entry.package() == package))
    }

    /// What [`Session::set_rotation`] takes to put things back. `None` is a setting with no value.
    pub async fn rotation(&self) -> Result<[Option<u8>; 2]> {
        let get = async |key| {
            self.shell.read(&["settings", "get", "system", key]).await.map(|value| value.trim().parse().ok())
        };
        Ok([get(ROTATION[0]).await?, get(ROTATION[1]).await?])
    }
}

impl Session {
    async fn change(&mut self, words: &[&str]) -> Result<String> {
        self.check_connection()?;
        Ok(self.driver.shell.run(words, SLOW * 2).await?.text)
    }

    /// The start of a `pm` command for the user in front. Without `--user` these mean the first user.
    async fn pm(&self, verb: &str) -> Result<Vec<String>> {
        let command = ["pm".to_owned(), verb.into()];
        Ok(match self.driver.user().await? {
            0 => command.into(),
            user => [command, ["--user".into(), user.to_string()]].concat(),
        })
    }

    /// For the commands that say nothing when they work.
    async fn quietly(&mut self, deed: &str, words: &[&str]) -> Result<()> {
        let said = self.change(words).await?;
        if ["Exception", "Error", "Failure"].iter().any(|word| said.contains(word)) {
            Err(refused(deed, &said))
        } else {
            Ok(())
        }
    }

    pub async fn install(&mut self, apk: &[u8]) -> Result<()> {
        self.check_connection()?;
        let size = apk.len().to_string();
        let said = within(INSTALLING, "installing", async {
            let mut stream = self.driver.shell.start(&["cmd", "package", "install", "-r", "-S", &size]).await?;
            // A phone that stops reading has already said why.
            let _ = stream.write_all(apk).await;
            read_all(stream).await
        });
        succeeded("install it", &String::from_utf8_lossy(&said.await?))
    }

    pub async fn uninstall(&mut self, package: &str) -> Result<()> {
        succeeded("uninstall it", &self.change(&["pm", "uninstall", package]).await?)
    }

    pub async fn clear_data(&mut self, package: &str) -> Result<()> {
        let start = self.pm("clear").await?;
        let words: Vec<&str> = start.iter().map(String::as_str).chain([package]).collect();
        succeeded("clear its data", &self.change(&words).await?)
    }

    pub async fn force_stop(&mut self, package: &str) -> Result<()> {
        self.quietly("stop it", &["am", "force-stop", package]).await
    }

    pub async fn set_permission(&mut self, package: &str, permission: &str, granted: bool) -> Result<()> {
        let verb = if granted { "grant" } else { "revoke" };
        let start = self.pm(verb).await?;
        let words: Vec<&str> = start.iter().map(String::as_str).chain([package, permission]).collect();
        self.quietly(&format!("{verb} it"), &words).await
    }

    /// `entry` is from [`Driver::link_entry`].
    pub async fn open_link(&mut self, entry: &LaunchEntry, url: &str) -> Result<()> {
        self.start(&[&LINK[..], &["-d", url, "-n", &entry.component]].concat()).await.map(drop)
    }

    pub async fn set_rotation(&mut self, values: [Option<u8>; 2]) -> Result<()> {
        // This change is meant, so the next dump must not undo it.
        self.windows = None;
        for (key, value) in ROTATION.into_iter().zip(values) {
            match value {
                Some(value) => {
                    self.quietly("turn the display", &["settings", "put", "system", key, &value.to_string()]).await?
                }
                None => self.quietly("turn the display", &["settings", "delete", "system", key]).await?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn androids_codes_are_explained_without_its_paths() {
        let said = "Performing Streamed Install\nFailure [INSTALL_FAILED_NO_MATCHING_ABIS: Failed in /data/app/vmdl1.tmp, res=-113]\r\n";
        let error = succeeded("install it", said).unwrap_err();
        assert_eq!(
            error.message,
            "Android did not install it: its native code is for another processor (INSTALL_FAILED_NO_MATCHING_ABIS)"
        );
        assert_eq!(
            succeeded("install it", "Failure [INSTALL_FAILED_NEW: Success]").unwrap_err().details["android_code"],
            "INSTALL_FAILED_NEW"
        );
        assert_eq!(succeeded("install it", "").unwrap_err().outcome, Outcome::Unknown);
        assert_eq!(succeeded("install it", "\tpkg: a.apk\r\nSuccess\r\n"), Ok(()));
    }
}
