//! The commands that read and change the phone's own state.

use super::Output;
use crate::device::Device;

const LOCATION: &str = "mock location";
const MOCKING: &str = "appop mock_location";
const PROVIDER: &str = "test provider";

fn stored(device: &Device, key: &str) -> Option<String> {
    device.system().settings.remove(key)
}

fn store(device: &mut Device, key: &str, value: Option<&str>) -> Output {
    device.change_system(|system| match value {
        Some(value) => {
            system.settings.insert(key.into(), value.into());
        }
        None => {
            system.settings.remove(key);
        }
    });
    Output::default()
}

/// Settings shows it as the switch of this name, if the phone has that app.
fn is_on(device: &Device, switch: &str) -> bool {
    device.world.value(switch).or_else(|| stored(device, switch)).is_some_and(|value| value == "on")
}

fn set_switch(device: &mut Device, switch: &str, value: &str) -> Output {
    device.world.set_value(switch, value);
    store(device, switch, Some(value))
}

fn night_mode(device: &mut Device, words: &[&str]) -> Output {
    match words {
        [] => {}
        ["yes"] => drop(set_switch(device, "Dark theme", "on")),
        ["no"] => drop(set_switch(device, "Dark theme", "off")),
        _ => return Output::failed(255, "Error: mode must be 'yes', 'no', or 'auto'"),
    }
    Output::lines([format!(
        "Night mode: {}",
        if is_on(device, "Dark theme") { "yes" } else { "no" }
    )])
}

fn providers(device: &mut Device, words: &[&str]) -> Output {
    let thrown = |what: &str| {
        Output::failed(255, format!("\nException occurred while executing 'providers':\n{what}"))
    };
    if stored(device, MOCKING).as_deref() != Some("allow") {
        return thrown(
            "java.lang.SecurityException: uid 2000 not allowed to perform MOCK_LOCATION",
        );
    }
    match words {
        ["add-test-provider", "gps"] => store(device, PROVIDER, Some("gps")),
        ["remove-test-provider", "gps"] => {
            store(device, LOCATION, None);
            store(device, PROVIDER, None)
        }
        _ if stored(device, PROVIDER).is_none() => {
            thrown("java.lang.IllegalArgumentException: gps provider is not a test provider")
        }
        ["set-test-provider-enabled", "gps", _] => Output::default(),
        ["set-test-provider-location", "gps", "--location", place] => {
            let numbers = place
                .split(',')
                .map(|number| format!("{:.6}", number.parse::<f64>().unwrap_or_default()));
            store(device, LOCATION, Some(&numbers.collect::<Vec<_>>().join(",")))
        }
        _ => Output::failed(255, "Unknown command"),
    }
}

/// The files that the media scanner has been told of, and that the selection fits.
fn selected(device: &Device, selection: &str) -> Vec<String> {
    let fits = |path: &String| {
        selection == format!("_data='{}'", path.replace("/sdcard/", "/storage/emulated/0/"))
    };
    device.system().media.into_iter().filter(fits).collect()
}

fn scan(device: &mut Device, path: &str) {
    if device.files.contains_key(path) {
        device.change_system(|system| {
            system.media.insert(path.into());
        });
    }
}

/// `None` for any other command.
pub(super) fn run(device: &mut Device, words: &[&str]) -> Option<Output> {
    let api_level = device.profile.api_level;
    Some(match words {
        ["wm", "dismiss-keyguard"] => {
            if !device.has_fault("screen-off") {
                device.take_fault("locked");
            }
            Output::default()
        }
        ["cmd", "statusbar", verb @ ("expand-notifications" | "collapse")] => {
            device.shade_is_open = *verb != "collapse";
            Output::default()
        }
        ["cmd", "notification", "list"] if api_level >= 30 => {
            Output::lines(device.notifications().iter().map(|own| own.key()))
        }
        ["cmd", "notification", "get", key] if api_level >= 30 => {
            match device.notifications().iter().find(|own| own.key() == *key) {
                Some(found) => Output::lines([found.record(api_level, "")]),
                None => {
                    Output::failed(1, format!("error: no active notification matching key: {key}"))
                }
            }
        }
        ["dumpsys", "notification", "--noredact"] => {
            let records =
                device.notifications().into_iter().rev().map(|own| own.record(api_level, "    "));
            Output::lines(
                ["Current Notification Manager state:\n  Notification List:".to_owned()]
                    .into_iter()
                    .chain(records),
            )
        }
        ["cmd", "uimode", "night", rest @ ..] if api_level >= 29 => night_mode(device, rest),
        ["cmd", "connectivity", "airplane-mode"] => {
            Output::lines([if is_on(device, "Airplane mode") { "enabled" } else { "disabled" }])
        }
        ["cmd", "connectivity", "airplane-mode", "enable"] => {
            set_switch(device, "Airplane mode", "on")
        }
        ["cmd", "connectivity", "airplane-mode", "disable"] => {
            set_switch(device, "Airplane mode", "off")
        }
        ["cmd", "locale", "get-app-locales", app, ..] if api_level >= 33 => {
            let tags = stored(device, &format!("locales {app}")).unwrap_or_default();
            Output::lines([format!("Locales for {app} for user 0 are [{tags}]")])
        }
        ["cmd", "locale", "set-app-locales", app, options @ ..] if api_level >= 33 => {
            let tags = options.iter().skip_while(|word| **word != "--locales").nth(1);
            store(device, &format!("locales {app}"), tags.copied())
        }
        ["appops", "set", "com.android.shell", "android:mock_location", mode] => {
            store(device, MOCKING, Some(mode))
        }
        ["cmd", "location", "providers", rest @ ..] if api_level >= 31 => providers(device, rest),
        ["dumpsys", "location"] => {
            let mock = stored(device, LOCATION).map(|place| {
                format!("      last mock location=Location[gps {place} hAcc=100.0 et=+1h mock]")
            });
            Output::lines(
                ["Location Manager State:\n  Location Providers:\n    gps provider:".to_owned()]
                    .into_iter()
                    .chain(mock),
            )
        }
        ["content", "call", "--uri", "content://media", "--method", "scan_file", "--arg", path]
            if api_level >= 30 =>
        {
            scan(device, path);
            Output::lines(["Result: Bundle[mParcelledData.dataSize=184]"])
        }
        ["am", "broadcast", "-a", "android.intent.action.MEDIA_SCANNER_SCAN_FILE", "-d", uri] => {
            if api_level < 30 {
                scan(device, uri.trim_start_matches("file://"));
            }
            Output::lines(["Broadcast completed: result=0"])
        }
        ["content", "query", .., "--where", selection] => match selected(device, selection).len() {
            0 => Output::lines(["No result found."]),
            rows => Output::lines((0..rows).map(|row| format!("Row: {row} _id={}", 1_000 + row))),
        },
        ["content", "delete", .., "--where", selection] => {
            let gone = selected(device, selection);
            device.change_system(|system| system.media.retain(|path| !gone.contains(path)));
            Output::default()
        }
        _ => return None,
    })
}
