//! `pm`, `am` and their kin.

use tokio::io::AsyncReadExt;

use super::{Output, Terminal};
use crate::Phone;
use crate::device::Device;
use crate::services::MAX_FILE;
use crate::world::Event;

const CLEAR_TASK: u32 = 0x8000;

fn option<'a>(words: &[&'a str], name: &str) -> Option<&'a str> {
    words.iter().position(|word| *word == name).and_then(|at| words.get(at + 1)).copied()
}

/// The package and class of each app that has an icon.
fn entries(device: &Device) -> Vec<(String, String)> {
    device.apps().into_iter().filter_map(|app| Some((app.package, app.entry?))).collect()
}

fn short((package, class): &(String, String)) -> String {
    format!("{package}/{}", class.strip_prefix(package.as_str()).unwrap_or(class))
}

pub(super) fn start(device: &mut Device, words: &[&str]) -> Output {
    let starting = format!("Starting: Intent {{ act={} }}", option(words, "-a").unwrap_or_default());
    let failed = |why: String| Output { exit: 1, ..Output::lines([&starting, &why]) };
    if let Some(component) = option(words, "-n") {
        let named =
            |entry: &(String, String)| [short(entry), format!("{}/{}", entry.0, entry.1)].contains(&component.into());
        let Some((package, _)) = entries(device).into_iter().find(named) else {
            return failed(format!("Error type 3\nError: Activity class {{{component}}} does not exist."));
        };
        let flags = option(words, "-f").and_then(|flags| u32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
        device.deliver(Event::Launch { package, from_start: flags.is_some_and(|flags| flags & CLEAR_TASK != 0) });
    } else {
        let (action, before) = (option(words, "-a").unwrap_or_default(), device.focused().map(|window| window.id));
        if !device.world.start_action(action) {
            return failed(format!("Error: Activity not started, unable to resolve Intent {{ act={action} }}"));
        }
        device.note(format!("event launch {action}"));
        device.start_transition(before);
    }
    let activity = device.focused().map(|window| short(&(window.package, window.activity))).unwrap_or_default();
    let waited = words
        .contains(&"-W")
        .then(|| format!("Status: ok\nLaunchState: WARM\nActivity: {activity}\nTotalTime: 0\nWaitTime: 0\nComplete"));
    Output::lines(std::iter::once(starting).chain(waited))
}

/// The package, version code and version name in an APK.
fn read_apk(bytes: &[u8]) -> Option<(String, (String, String))> {
    let file = tempfile::NamedTempFile::new().ok()?;
    std::fs::write(&file, bytes).ok()?;
    let apk = apk_info::Apk::new(file.path()).ok()?;
    Some((
        apk.get_package_name()?,
        (apk.get_version_code().unwrap_or_default(), apk.get_version_name().unwrap_or_default()),
    ))
}

pub(super) async fn install(phone: &Phone, words: &[&str], terminal: &mut Terminal) -> Output {
    let mut bytes = words.last().and_then(|path| phone.device().files.get(*path).cloned()).unwrap_or_default();
    if let (Some(size), Some(input)) =
        (option(words, "-S").and_then(|size| size.parse::<usize>().ok()), &mut terminal.input)
    {
        let _ = input.take(size.min(MAX_FILE) as u64).read_to_end(&mut bytes).await;
    }
    match read_apk(&bytes) {
        Some((package, version)) => {
            phone.device().installed.insert(package, version);
            Output::lines(["Success"])
        }
        None => {
            Output { exit: 1, ..Output::lines(["Failure [INSTALL_PARSE_FAILED_NOT_APK: Failed to parse base.apk]"]) }
        }
    }
}

pub(super) fn run(device: &mut Device, words: &[&str]) -> Output {
    let entries = entries(device);
    let entry_of = |package: &str| entries.iter().find(|(own, _)| own == package);
    let heading = "priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=true";
    match words.strip_prefix(&["cmd", "package"]).or(words.strip_prefix(&["pm"])).unwrap_or(words) {
        ["list", "features"] => {
            Output::lines(["feature:android.hardware.touchscreen", "feature:android.hardware.wifi"])
        }
        ["list", "packages", options @ ..] => {
            let listed = device.apps().into_iter().filter(|app| !(app.system && options.contains(&"-3")));
            Output::lines(listed.map(|app| format!("package:{}", app.package)))
        }
        ["resolve-activity", .., package] => Output::lines([
            entry_of(package).map_or("No activity found".into(), |entry| format!("{heading}\n{}", short(entry)))
        ]),
        ["query-activities", options @ ..] => {
            let described = entries.iter().enumerate().map(|(index, entry)| match options.contains(&"--brief") {
                true => format!("  Activity #{index}:\n    {heading}\n    {}", short(entry)),
                false => format!(
                    "  Activity #{index}:\n    {heading}\n    ActivityInfo:\n      name={}\n      packageName={}",
                    entry.1, entry.0
                ),
            });
            Output::lines(std::iter::once(format!("{} activities found:", entries.len())).chain(described))
        }
        ["uninstall", .., package] => match device.installed.remove(*package) {
            Some(_) => Output::lines(["Success"]),
            None => Output { exit: 1, ..Output::lines(["Failure [DELETE_FAILED_INTERNAL_ERROR]"]) },
        },
        ["am", "force-stop", package] => {
            device.deliver(Event::Stop((*package).into()));
            Output::default()
        }
        ["monkey", options @ ..] => match option(options, "-p").and_then(entry_of) {
            Some((package, _)) => {
                // The real monkey turns auto-rotate on as it ends.
                device.settings.insert("system accelerometer_rotation".into(), "1".into());
                device.deliver(Event::Launch { package: package.clone(), from_start: false });
                Output::lines(["Events injected: 1"])
            }
            None => Output { exit: 252, ..Output::lines(["** No activities found to run, monkey aborted."]) },
        },
        ["ps", ..] => {
            let running = device.focused().map(|window| format!("u0_a169 4242 1 0 0 0 0 S {}", window.package));
            Output::lines(std::iter::once("USER PID PPID VSZ RSS WCHAN ADDR S NAME".into()).chain(running))
        }
        _ => Output::failed(255, format!("Unknown command: {}", words.join(" "))),
    }
}
