//! Opening, installing and setting up apps.

use serde::Deserialize;
use thenar_sdk::{self as phone, Change, Failure, Result, Search, Value};

phone::skills! {
    "app.open" => open,
    "app.list" => |input: List| phone::list_apps(&input.filter, &input.kind, input.limit),
    "app.inspect" => |input: Input| phone::inspect_app(&input.app),
    "app.install" => |input: Input| phone::install_app(&input.apk),
    "app.uninstall" => |input: Input| by_name(&input.app, phone::uninstall_app),
    "app.clear_data" => |input: Input| by_name(&input.app, phone::clear_data),
    "app.stop" => |input: Input| by_name(&input.app, phone::stop_app),
    "app.restart" => |input: Input| by_name(&input.app, phone::cold_launch),
    "app.open_link" => |input: Input| by_name(&input.app, |app| phone::open_link(app, &input.url)),
    "app.permission" => |input: Input| by_name(&input.app, |app| phone::set_permission(app, &input.permission, input.granted)),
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
    let change = phone::open_app(&input.app, input.from_start)
        .or_else(|failure| open_by_icon(&input.app, failure))?;
    Ok(change.to_json())
}

/// Does `work` to an app. If the host does not know the name, opening the app by its icon teaches
/// it.
fn by_name(app: &str, work: impl Fn(&str) -> Result<Value>) -> Result<Value> {
    work(app).or_else(|failure| open_by_icon(app, failure).and_then(|_| work(app)))
}

/// Gives `failure` back unless it is of an unknown name, and an icon has that name.
fn open_by_icon(name: &str, failure: Failure) -> Result<Change> {
    if failure.code != "APP_NOT_FOUND" || is_package_id(name) {
        return Err(failure);
    }
    match through_launcher(name) {
        Err(missing)
            if ["TARGET_NOT_FOUND", "CAPABILITY_DENIED"].contains(&missing.code.as_str()) =>
        {
            Err(failure)
        }
        opened => opened,
    }
}

fn is_package_id(name: &str) -> bool {
    name.matches('.').count() > 1 && !name.contains(' ')
}

/// Looks for the icon on the home screen, then in the drawer.
fn through_launcher(name: &str) -> Result<Change> {
    let icon = phone::label(name) + " role=button nth=1";
    phone::press_key("home")?;
    if !phone::exists(&icon)? {
        phone::swipe("up", None, 70)?;
        phone::scroll_to(&icon, Search::default()).or_else(|_| {
            phone::scroll_to(&icon, Search { direction: Some("right"), ..Search::default() })
        })?;
    }
    phone::tap(&icon)
}
