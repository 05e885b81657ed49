//! Starting and managing apps, and the settings that a test changes. Nothing here is ever sent
//! twice, and no caller can pass an intent.

use std::time::Duration;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, LaunchArgument, Outcome, Result, code};
use tokio::io::AsyncWriteExt;

use thenar_device::{Delivery, LaunchEntry, LaunchMode, Panel, PermissionState, Rotation};
use tracing::Instrument;

use crate::apps::{LINK, MAIN, current_user};
use crate::shell::{SLOW, Shell, command_span, disconnected, read_all, within};

const INSTALLING: Duration = Duration::from_secs(240);
/// NEW_TASK and RESET_TASK_IF_NEEDED, as a launcher sets them.
const RESUME: &str = "0x10200000";
/// Those and CLEAR_TASK.
const FROM_START: &str = "0x10208000";
const START: [&str; 3] = ["am", "start", "-W"];
/// Whether the display turns by itself, and else how it is turned.
pub(crate) const ROTATION: [&str; 2] = ["accelerometer_rotation", "user_rotation"];

/// A part of Android's code, what it means, and what to do.
const FAILURES: [(&str, &str, &str); 15] = [
    (
        "UPDATE_INCOMPATIBLE",
        "the installed app is signed with another key",
        "Uninstall it first, which deletes its data.",
    ),
    (
        "VERSION_DOWNGRADE",
        "the installed version is newer",
        "Raise versionCode, or uninstall the app first.",
    ),
    ("ALREADY_EXISTS", "the app is installed already", "Uninstall it first."),
    (
        "TEST_ONLY",
        "the APK is marked testOnly, as Android Studio's Run button marks it",
        "Build it with ./gradlew assembleDebug.",
    ),
    ("INSUFFICIENT_STORAGE", "the phone has no room for it", "Free some space."),
    (
        "NO_MATCHING_ABIS",
        "its native code is for another processor",
        "Build it for this phone's ABI.",
    ),
    ("OLDER_SDK", "it needs a newer Android", "Lower minSdk, or use a newer phone."),
    ("DEPRECATED_SDK", "it targets an Android that is too old for this phone", "Raise targetSdk."),
    ("NO_CERTIFICATES", "it is not signed, or its signature is broken", "Sign it with apksigner."),
    ("MISSING_SPLIT", "it needs the other splits of its bundle", "Build a universal APK."),
    (
        "CONFLICTING_PROVIDER",
        "another app has one of its content providers",
        "Uninstall the other variant of the app.",
    ),
    (
        "USER_RESTRICTED",
        "the phone or its user declined",
        "Turn on \"Install via USB\" in Developer options, and watch for a prompt.",
    ),
    (
        "VERIFICATION_FAILURE",
        "Play Protect or another verifier blocked it",
        "Look for a prompt on the phone.",
    ),
    (
        "DEVICE_POLICY_MANAGER",
        "the app is a device administrator",
        "Deactivate it in Settings first.",
    ),
    ("PARSE_FAILED", "Android cannot read the file", "Build it again."),
];

fn refused(action: &str, said: &str) -> Error {
    let mut lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
    let failure =
        lines.clone().find(|line| line.contains("Failure [") || line.contains("Exception: "));
    let Some(line) = failure.or(lines.next()) else {
        return disconnected(format_args!("Android gave no answer to the request to {action}"))
            .outcome(Outcome::Unknown);
    };
    let android = line.split_once("Failure [").and_then(|(_, rest)| rest.split([':', ']']).next());
    let android = android.filter(|name| {
        name.len() < 80 && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    let known = FAILURES.iter().find(|(part, ..)| android.is_some_and(|name| name.contains(part)));
    // The rest of its words can hold paths on the phone.
    let why = match (android, known) {
        (Some(name), Some((_, meaning, _))) => format!("{meaning} ({name})"),
        (Some(name), None) => name.into(),
        _ => shorten(&one_line(line), 200),
    };
    let error = Error::new(code::ANDROID_REFUSED, format!("Android did not {action}: {why}"))
        .outcome(Outcome::Failed);
    Error { hint: known.map(|(.., hint)| (*hint).into()), ..error }.detail("android_code", android)
}

fn succeeded(action: &str, said: &str) -> Result<()> {
    if said.lines().any(|line| line.trim() == "Success") {
        Ok(())
    } else {
        Err(refused(action, said))
    }
}

async fn change(shell: &Shell, words: &[&str]) -> Result<String> {
    Ok(shell.run(words, SLOW * 2).await?.text)
}

/// For the commands that say nothing when they work.
pub(crate) async fn change_quietly(shell: &Shell, action: &str, words: &[&str]) -> Result<()> {
    let said = change(shell, words).await?;
    if ["Exception", "Error", "Failure"].iter().any(|word| said.contains(word)) {
        return Err(refused(action, &said));
    }
    Ok(())
}

/// A `pm` command for the user in front. Without `--user` these mean the first user.
fn pm<'a>(verb: &'a str, user: &'a str, rest: &[&'a str]) -> Vec<&'a str> {
    let user_flag: &[&str] = if user == "0" { &[] } else { &["--user", user] };
    [&["pm", verb], user_flag, rest].concat()
}

async fn start(shell: &Shell, intent: &[&str]) -> Result<Delivery> {
    read_start(&shell.run(&[&START, intent].concat(), SLOW).await?.text)
}

fn read_start(said: &str) -> Result<Delivery> {
    // It repeats the intent and the activity, whose names may hold any word.
    let own_words = || {
        said.lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("Starting:") && !line.starts_with("Activity:"))
    };
    if let Some(why) =
        own_words().rfind(|line| line.starts_with("Error") || line.contains("Exception"))
    {
        let message = format!("Android did not open it: {}", shorten(why, 240));
        return Err(Error::new(code::LAUNCH_FAILED, message).outcome(Outcome::Failed));
    }
    Ok(Delivery {
        launch_ms: own_words().find_map(|line| line.strip_prefix("TotalTime: ")?.parse().ok()),
    })
}

pub(crate) async fn launch(
    shell: &Shell,
    entry: &LaunchEntry,
    mode: LaunchMode,
    arguments: &[(String, LaunchArgument)],
) -> Result<Delivery> {
    let flags = match mode {
        LaunchMode::Resume => RESUME,
        LaunchMode::FromStart => FROM_START,
    };
    let mut intent = vec!["-a", MAIN, "-c", entry.category, "-f", flags, "-n", &entry.component];
    let extras: Vec<_> = arguments.iter().map(|(name, value)| (name, extra(value))).collect();
    for (name, (option, value)) in &extras {
        intent.extend([option, name.as_str(), value.as_str()]);
    }
    // An argument may be a credential, which adbd must not log.
    if !extras.is_empty()
        && let Some(said) = shell.run_unlogged(&[&START, &intent[..]].concat(), SLOW).await?
    {
        return read_start(&said.text);
    }
    start(shell, &intent).await
}

/// The option of `am` for a value of this type, and the value as a word.
fn extra(value: &LaunchArgument) -> (&'static str, String) {
    match value {
        LaunchArgument::Text(text) => ("--es", text.clone()),
        LaunchArgument::Flag(flag) => ("--ez", flag.to_string()),
        LaunchArgument::Whole(whole) if i32::try_from(*whole).is_ok() => {
            ("--ei", whole.to_string())
        }
        LaunchArgument::Whole(whole) => ("--el", whole.to_string()),
        LaunchArgument::Decimal(decimal) => ("--ed", decimal.to_string()),
    }
}

pub(crate) async fn kill(shell: &Shell, package: &str) -> Result<()> {
    change_quietly(shell, "kill it", &["am", "kill", package]).await
}

pub(crate) async fn open_panel(shell: &Shell, panel: Panel) -> Result<Delivery> {
    start(shell, &["-a", panel.action, "-f", FROM_START]).await
}

pub(crate) async fn open_link(shell: &Shell, entry: &LaunchEntry, url: &str) -> Result<Delivery> {
    start(shell, &[&LINK[..], &["-d", url, "-n", &entry.component]].concat()).await
}

pub(crate) async fn install(shell: &Shell, apk: &[u8]) -> Result<()> {
    let size = apk.len().to_string();
    let words = ["cmd", "package", "install", "-r", "-S", &size];
    let installing = within(INSTALLING, "installing", async {
        let mut stream = shell.start(&words).await?;
        // A phone that stops reading has already said why.
        let _ = stream.write_all(apk).await;
        read_all(stream).await
    });
    let said = installing.instrument(command_span(&words)).await?;
    succeeded("install it", &String::from_utf8_lossy(&said))
}

pub(crate) async fn uninstall(shell: &Shell, package: &str) -> Result<()> {
    succeeded("uninstall it", &change(shell, &["pm", "uninstall", package]).await?)
}

pub(crate) async fn clear_data(shell: &Shell, package: &str) -> Result<()> {
    let user = current_user(shell).await?.to_string();
    succeeded("clear its data", &change(shell, &pm("clear", &user, &[package])).await?)
}

pub(crate) async fn force_stop(shell: &Shell, package: &str) -> Result<()> {
    change_quietly(shell, "stop it", &["am", "force-stop", package]).await
}

pub(crate) async fn set_permission(
    shell: &Shell,
    package: &str,
    permission: &str,
    state: PermissionState,
) -> Result<()> {
    let verb = match state {
        PermissionState::Granted => "grant",
        PermissionState::Revoked => "revoke",
    };
    let user = current_user(shell).await?.to_string();
    change_quietly(shell, &format!("{verb} it"), &pm(verb, &user, &[package, permission])).await
}

async fn set_rotation_setting(shell: &Shell, key: &str, value: Option<u8>) -> Result<()> {
    let action = "turn the display";
    match value {
        Some(value) => {
            change_quietly(shell, action, &["settings", "put", "system", key, &value.to_string()])
                .await
        }
        None => change_quietly(shell, action, &["settings", "delete", "system", key]).await,
    }
}

pub(crate) async fn set_rotation(shell: &Shell, rotation: Rotation) -> Result<()> {
    set_rotation_setting(shell, ROTATION[0], rotation.automatic).await?;
    set_rotation_setting(shell, ROTATION[1], rotation.quarter_turns)
        .await
        .map_err(Error::after_input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn androids_codes_are_explained_without_its_paths() {
        let said = "Performing Streamed Install\nFailure [INSTALL_FAILED_NO_MATCHING_ABIS: \
                    Failed in /data/app/vmdl1.tmp, res=-113]\r\n";
        let error = succeeded("install it", said).unwrap_err();
        assert_eq!(
            error.message,
            "Android did not install it: its native code is for another processor \
             (INSTALL_FAILED_NO_MATCHING_ABIS)"
        );
        let error = succeeded("install it", "Failure [INSTALL_FAILED_NEW: Success]").unwrap_err();
        assert_eq!(error.details["android_code"], "INSTALL_FAILED_NEW");
        assert_eq!(succeeded("install it", "").unwrap_err().outcome, Outcome::Unknown);
        assert_eq!(succeeded("install it", "\tpkg: a.apk\r\nSuccess\r\n"), Ok(()));
    }
}
