//! Opening, installing and setting up apps.

use serde::Deserialize;
use thenar_sdk::{self as phone, Change, Result, Search, Value};

phone::skills! {
    "app.open" => open,
    "app.list" => |input: List| phone::list_apps(&input.filter, &input.kind, input.limit),
    "app.inspect" => |input: Input| phone::inspect_app(&input.app),
    "app.install" => |input: Input| phone::install_app(&input.apk),
    "app.uninstall" => |input: Input| phone::uninstall_app(&input.app),
    "app.clear_data" => |input: Input| phone::clear_data(&input.app),
    "app.stop" => |input: Input| phone::stop_app(&input.app),
    "app.restart" => |input: Input| phone::cold_launch(&input.app),
    "app.open_link" => |input: Input| phone::open_link(&input.app, &input.url),
    "app.permission" => |input: Input| phone::set_permission(&input.app, &input.permission, input.granted),
    "app.rotate" => |input: Input| phone::rotate(&input.orientation),
}

#[derive(Deserialize)]
struct List {
    filter: String,
    kind: String,
    limit: u32,
}

/// The host has checked that a skill has those that it requires.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    app: String,
    apk: String,
    url: String,
    permission: String,
    granted: bool,
    orientation: String,
}

#[derive(Deserialize)]
struct Open {
    app: String,
    #[serde(default)]
    from_start: bool,
}

fn open(input: Open) -> Result<Value> {
    let change = match phone::open_app(&input.app, input.from_start) {
        Err(unknown) if unknown.code == "APP_NOT_FOUND" && !is_package_id(&input.app) => {
            match through_launcher(&input.app) {
                Err(missing) if missing.code == "TARGET_NOT_FOUND" => Err(unknown),
                opened => opened,
            }
        }
        opened => opened,
    };
    Ok(change?.to_json())
}

fn is_package_id(name: &str) -> bool {
    name.matches('.').count() > 1 && !name.contains(' ')
}

/// Android tells no app's label to adb, so the icon is looked for on the home screen, then in the drawer.
fn through_launcher(name: &str) -> Result<Change> {
    let icon = phone::label(name) + " role=button nth=1";
    phone::press_key("home")?;
    if !phone::exists(&icon)? {
        phone::swipe("up", None, 70)?;
        phone::scroll_to(&icon, Search::default())
            .or_else(|_| phone::scroll_to(&icon, Search { direction: Some("right"), ..Search::default() }))?;
    }
    phone::tap(&icon)
}
