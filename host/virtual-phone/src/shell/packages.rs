//! `pm`, `am` and their kin.

use tokio::io::AsyncReadExt;

use super::{Output, Terminal};
use crate::Phone;
use crate::device::Device;
use crate::services::MAX_FILE;
use crate::world::{Event, LaunchMode};

const CLEAR_TASK: u32 = 0x8000;

fn option_value<'a>(words: &[&'a str], name: &str) -> Option<&'a str> {
    words.iter().position(|word| *word == name).and_then(|at| words.get(at + 1)).copied()
}

const LAUNCHER: &str = "android.intent.category.LAUNCHER";
const TV_LAUNCHER: &str = "android.intent.category.LEANBACK_LAUNCHER";
const HOME: &str = "android.intent.category.HOME";
const LEAK_CANARY: &str = "leakcanary.internal.activity.LeakLauncherActivity";

/// The package and class of each activity in this category.
fn entries(device: &Device, category: &str) -> Vec<(String, String)> {
    if category == HOME {
        return vec![(
            device.profile.launcher.into(),
            format!("{}.Launcher", device.profile.launcher),
        )];
    }
    let mut entries = Vec::new();
    for app in device.apps() {
        let app_category = if app.for_tv { TV_LAUNCHER } else { LAUNCHER };
        if app_category != category {
            continue;
        }
        if app.has_leak_canary {
            entries.push((app.package.clone(), LEAK_CANARY.to_owned()));
        }
        if let Some(class) = app.entry {
            entries.push((app.package, class));
        }
    }
    entries
}

fn short_component_name((package, class): &(String, String)) -> String {
    match class.strip_prefix(package.as_str()) {
        Some(relative) if relative.starts_with('.') => format!("{package}/{relative}"),
        Some(_) | None => format!("{package}/{class}"),
    }
}

/// Takes the extras out of the words, as `Intent.parseCommandArgs` reads them: an option, a key and
/// a value, whatever those look like.
fn without_extras<'a>(device: &mut Device, mut words: &[&'a str]) -> Vec<&'a str> {
    let mut others = Vec::new();
    loop {
        match words {
            [
                option @ ("--es" | "--ez" | "--ei" | "--el" | "--ef" | "--ed"),
                key,
                value,
                rest @ ..,
            ] => {
                device.append_to_log(format!("extra {option} {key} {value}"));
                words = rest;
            }
            [word, rest @ ..] => {
                others.push(*word);
                words = rest;
            }
            [] => return others,
        }
    }
}

pub(super) fn start(device: &mut Device, words: &[&str]) -> Output {
    let words = &without_extras(device, words)[..];
    let starting =
        format!("Starting: Intent {{ act={} }}", option_value(words, "-a").unwrap_or_default());
    let failed = |why: String| Output { exit: 1, ..Output::lines([&starting, &why]) };
    if let Some(url) = option_value(words, "-d") {
        let wanted = |entry: &(String, String)| {
            option_value(words, "-n")
                .is_none_or(|component| component == short_component_name(entry))
        };
        let resolves = device.world.link_entry(url).as_ref().is_some_and(wanted);
        if !resolves {
            return failed(format!(
                "Error: Activity not started, unable to resolve Intent {{ dat={url} }}"
            ));
        }
        device.deliver(Event::Link(url.into()));
    } else if let Some(component) = option_value(words, "-n") {
        let named = |entry: &(String, String)| {
            [short_component_name(entry), format!("{}/{}", entry.0, entry.1)]
                .contains(&component.into())
        };
        let all =
            [LAUNCHER, TV_LAUNCHER].into_iter().flat_map(|category| entries(device, category));
        let Some((package, class)) = all.into_iter().find(named) else {
            return failed(format!(
                "Error type 3\nError: Activity class {{{component}}} does not exist."
            ));
        };
        let flags = option_value(words, "-f")
            .and_then(|flags| u32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
        if class == LEAK_CANARY {
            device.append_to_log("event launch LeakCanary".into());
        } else {
            let clears_task = flags.is_some_and(|flags| flags & CLEAR_TASK != 0);
            let mode = if clears_task { LaunchMode::Restart } else { LaunchMode::Resume };
            device.deliver(Event::Launch { package, mode });
        }
    } else {
        let action = option_value(words, "-a").unwrap_or_default();
        let before = device.focused().map(|window| window.id);
        if !device.world.start_action(action) {
            return failed(format!(
                "Error: Activity not started, unable to resolve Intent {{ act={action} }}"
            ));
        }
        device.append_to_log(format!("event launch {action}"));
        device.start_transition(before);
    }
    if !words.contains(&"-W") {
        return Output::lines([starting]);
    }
    let activity = device
        .focused()
        .map(|window| short_component_name(&(window.package, window.activity)))
        .unwrap_or_default();
    let status = format!(
        "Status: ok\nLaunchState: WARM\nActivity: {activity}\nTotalTime: 0\nWaitTime: 0\nComplete"
    );
    Output::lines([starting, status])
}

struct ApkIdentity {
    package: String,
    version_code: String,
    version_name: String,
}

fn read_apk(bytes: &[u8]) -> Option<ApkIdentity> {
    let file = tempfile::NamedTempFile::new().ok()?;
    std::fs::write(&file, bytes).ok()?;
    let apk = apk_info::Apk::new(file.path()).ok()?;
    Some(ApkIdentity {
        package: apk.get_package_name()?,
        version_code: apk.get_version_code().unwrap_or_default(),
        version_name: apk.get_version_name().unwrap_or_default(),
    })
}

fn failure(why: &str) -> Output {
    Output { exit: 1, ..Output::lines([format!("Failure [{why}]")]) }
}

pub(super) async fn install(phone: &Phone, words: &[&str], terminal: &mut Terminal) -> Output {
    let mut bytes =
        words.last().and_then(|path| phone.device().files.get(*path).cloned()).unwrap_or_default();
    let streamed_size = option_value(words, "-S").and_then(|size| size.parse::<usize>().ok());
    if let Some(size) = streamed_size
        && let Some(input) = &mut terminal.input
    {
        let _ = input.take(size.min(MAX_FILE) as u64).read_to_end(&mut bytes).await;
    }
    let mut device = phone.device();
    let Some(ApkIdentity { package, version_code, version_name }) = read_apk(&bytes) else {
        return failure(
            "INSTALL_PARSE_FAILED_NOT_APK: Failed to parse /data/app/vmdl1.tmp/base.apk",
        );
    };
    if device.has_fault("full-disk") {
        return failure("INSTALL_FAILED_INSUFFICIENT_STORAGE");
    }
    let installed_version = device.system().installed.remove(&package);
    let number = |code: &str| code.parse::<u64>().unwrap_or_default();
    match installed_version {
        Some((installed_code, _)) if number(&installed_code) > number(&version_code) => {
            return failure("INSTALL_FAILED_VERSION_DOWNGRADE: Downgrade detected");
        }
        None if device.apps().iter().any(|app| app.package == package) => {
            return failure(&format!(
                "INSTALL_FAILED_UPDATE_INCOMPATIBLE: Existing package {package} \
                 signatures do not match"
            ));
        }
        _ => {}
    }
    if !device.has_fault("false-success") {
        device.append_to_log(format!("event install {package}"));
        device.world.handle(Event::Stop(package.clone()));
        device.world.install(&package);
        device.change_system(|system| {
            system.installed.insert(package, (version_code, version_name));
        });
    }
    if device.take_fault("drop-after-input") {
        device.drop_connections();
        return Output::default();
    }
    Output::lines(["Success"])
}

fn stop(device: &mut Device, package: &str) {
    device.deliver(Event::Stop(package.into()));
    device.change_system(|system| {
        system.stopped.insert(package.into());
    });
}

fn remove_data_and_grants(device: &mut Device, package: &str) {
    device.world.clear_data(package);
    device.change_system(|system| {
        system.granted.retain(|grant| grant.split(' ').next() != Some(package))
    });
}

fn clear(device: &mut Device, package: &str) -> Output {
    if !device.apps().iter().any(|app| app.package == package) {
        return Output::failed(1, "Failed");
    }
    if device.has_fault("false-success") {
        return Output::lines(["Success"]);
    }
    stop(device, package);
    device.append_to_log(format!("event clear {package}"));
    remove_data_and_grants(device, package);
    Output::lines(["Success"])
}

fn uninstall(device: &mut Device, package: &str) -> Output {
    let Some(app) = device.apps().into_iter().find(|app| app.package == package) else {
        return failure("DELETE_FAILED_INTERNAL_ERROR");
    };
    if device.has_fault("false-success") {
        return Output::lines(["Success"]);
    }
    if app.system {
        return failure("DELETE_FAILED_INTERNAL_ERROR");
    }
    stop(device, package);
    device.append_to_log(format!("event uninstall {package}"));
    remove_data_and_grants(device, package);
    device.world.uninstall(package);
    device.change_system(|system| {
        system.installed.remove(package);
    });
    Output::lines(["Success"])
}

fn change_permission(device: &mut Device, verb: &str, package: &str, permission: &str) -> Output {
    let is_requested = device
        .apps()
        .iter()
        .any(|app| app.package == package && app.permissions.iter().any(|own| own == permission));
    if !is_requested {
        let why = format!(
            "java.lang.SecurityException: Permission {permission} requested by {package} \
             is not a changeable permission type"
        );
        return Output::failed(
            255,
            format!("\nException occurred while executing '{verb}':\n{why}"),
        );
    }
    if device.has_fault("false-success") {
        return Output::default();
    }
    let grant = format!("{package} {permission}");
    let mut was_revoked = false;
    device.change_system(|system| {
        if verb == "grant" {
            system.granted.insert(grant);
        } else {
            was_revoked = system.granted.remove(&grant);
        }
    });
    if was_revoked {
        device.deliver(Event::Stop(package.into()));
    }
    Output::default()
}

/// Android 13 and 14 list every user's packages unless one is named, and stop at a user that is
/// closed to the shell.
fn refusal_to_list(device: &Device) -> Option<Output> {
    if !(33..=34).contains(&device.profile.api_level) {
        return None;
    }
    let user = device.profile.hidden_user?;
    let why = format!(
        "java.lang.SecurityException: Shell does not have permission to access user {user}"
    );
    Some(Output::failed(255, format!("\nException occurred while executing 'list':\n{why}")))
}

pub(super) fn run(device: &mut Device, words: &[&str]) -> Output {
    let user_option_at = words.iter().position(|word| *word == "--user");
    let words_without_user: Vec<&str> = match user_option_at {
        Some(at) => [&words[..at], words.get(at + 2..).unwrap_or_default()].concat(),
        None => words.to_vec(),
    };
    let words = words_without_user.as_slice();
    let entries = match option_value(words, "-d") {
        Some(url) => device
            .world
            .link_entry(url)
            .into_iter()
            .filter(|(own, _)| option_value(words, "-p").is_none_or(|wanted| wanted == own))
            .collect(),
        None => entries(device, option_value(words, "-c").unwrap_or(LAUNCHER)),
    };
    let entry_of = |package: &str| entries.iter().find(|(own, _)| own == package);
    let heading = "priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=true";
    match words.strip_prefix(&["cmd", "package"]).or(words.strip_prefix(&["pm"])).unwrap_or(words) {
        ["list", "features"] => {
            Output::lines(["feature:android.hardware.touchscreen", "feature:android.hardware.wifi"])
        }
        ["am", "get-current-user"] => Output::lines(["0"]),
        ["list", "packages", options @ ..] => {
            if user_option_at.is_none()
                && let Some(refusal) = refusal_to_list(device)
            {
                return refusal;
            }
            let listed = device.apps().into_iter().filter(|app| {
                let excluding_option = if app.system { "-3" } else { "-s" };
                !options.contains(&excluding_option)
            });
            Output::lines(listed.map(|app| format!("package:{}", app.package)))
        }
        ["resolve-activity", .., last] => {
            let fitting: Vec<_> =
                entries.iter().filter(|(own, _)| own == last || *last == HOME).collect();
            Output::lines([match fitting[..] {
                [] => "No activity found".into(),
                [only] => format!("{heading}\n{}", short_component_name(only)),
                _ => format!("{heading}\nandroid/com.android.internal.app.ResolverActivity"),
            }])
        }
        ["query-activities", options @ ..] => {
            let described = entries.iter().enumerate().map(|(index, entry)| {
                if options.contains(&"--brief") {
                    return format!(
                        "  Activity #{index}:\n    {heading}\n    {}",
                        short_component_name(entry)
                    );
                }
                let (package, class) = entry;
                format!(
                    "  Activity #{index}:\n    {heading}\n    ActivityInfo:\n      \
                     name={class}\n      packageName={package}"
                )
            });
            Output::lines(
                std::iter::once(format!("{} activities found:", entries.len())).chain(described),
            )
        }
        ["uninstall", .., package] => uninstall(device, package),
        ["clear", .., package] => clear(device, package),
        [verb @ ("grant" | "revoke"), package, permission] => {
            change_permission(device, verb, package, permission)
        }
        // Android keeps a killed app's pages, and makes them again when it is opened.
        ["am", "kill", package] => {
            if device.focused().is_none_or(|window| window.package != *package) {
                device.append_to_log(format!("event kill {package}"));
            }
            Output::default()
        }
        ["am", "force-stop", package] => {
            if !device.has_fault("false-success") {
                stop(device, package);
            }
            Output::default()
        }
        ["monkey", options @ ..] => match option_value(options, "-p").and_then(entry_of) {
            Some((package, _)) => {
                // The real monkey turns auto-rotate on as it ends.
                device.change_system(|system| {
                    system.settings.insert("system accelerometer_rotation".into(), "1".into());
                });
                device
                    .deliver(Event::Launch { package: package.clone(), mode: LaunchMode::Resume });
                Output::lines(["Events injected: 1"])
            }
            None => Output {
                exit: 252,
                ..Output::lines(["** No activities found to run, monkey aborted."])
            },
        },
        _ => Output::failed(255, format!("Unknown command: {}", words.join(" "))),
    }
}
