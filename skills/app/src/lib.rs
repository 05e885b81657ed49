//! Opening apps.

use serde::Deserialize;
use thenar_sdk::{self as phone, Change, Result, Search, Value};

phone::skills! { "app.open" => open }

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
