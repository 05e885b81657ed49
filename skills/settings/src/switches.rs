//! Finding a switch, wherever the phone's maker has put it.

use std::time::Duration;

use thenar_sdk::{self as phone, Failure, Result, Search, quote};

use crate::pages::{exact_matches, like, open_search};

pub const PATIENCE: Duration = Duration::from_secs(4);
/// Where most switches are, for when search cannot be used.
const PANELS: [&str; 8] = [
    "display",
    "sound",
    "network",
    "battery",
    "notifications",
    "location",
    "date",
    "accessibility",
];

/// A target for the switch of this name while it is in this state.
pub fn switch(name: &str, on: bool) -> String {
    format!("{} checked={on}", like(name))
}

pub fn is_in_sight(name: &str) -> Result<bool> {
    Ok(phone::exists(&switch(name, true))? || phone::exists(&switch(name, false))?)
}

/// `None` if it failed with one of these codes.
fn unless<T>(codes: &[&str], result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(failure) if codes.contains(&failure.code.as_str()) => Ok(None),
        other => other.map(Some),
    }
}

/// Brings the switch into sight: on this page, or on the page that a row of its name opens.
pub fn show_here(name: &str) -> Result<()> {
    phone::scroll_to(&like(name), Search::default())?;
    if is_in_sight(name)? {
        return Ok(());
    }
    let others = exact_matches("checked=true")?.into_iter().chain(exact_matches("checked=false")?);
    let others: Vec<String> =
        others.filter_map(|other| other.labels.first().map(|name| quote(name))).collect();
    if let Some(row) = exact_matches(&(like(name) + " role=button"))?.first()
        && phone::tap(&row.target)?.screen.in_scope
        && is_in_sight(name)?
    {
        return Ok(());
    }
    let failure = Failure::new("TARGET_NOT_FOUND", format!("{} is not a switch", quote(name)));
    Err(if others.is_empty() {
        failure
    } else {
        failure.with_hint(format!("Its page has: {}.", others.join(", ")))
    })
}

fn is_in_panel(panel: &str, name: &str) -> Result<bool> {
    let shown = phone::open_settings(panel).and_then(|_| show_here(name));
    Ok(unless(&["INVALID_ARGUMENT", "LAUNCH_FAILED", "OUT_OF_SCOPE", "TARGET_NOT_FOUND"], shown)?
        .is_some())
}

/// Brings the switch into sight from anywhere.
pub fn show(name: &str) -> Result<()> {
    // The host knows the panel of a common setting by any of its names.
    if phone::look()?.in_scope && is_in_sight(name)? || is_in_panel(name, name)? {
        return Ok(());
    }
    let typed = open_search().and_then(|()| phone::type_text("role=field nth=1", name));
    if unless(&["LAUNCH_FAILED", "TARGET_NOT_FOUND", "UNSUPPORTED_TEXT"], typed)?.is_some() {
        let result = like(name) + " role=button nth=1";
        if unless(&["WAIT_TIMED_OUT"], phone::wait_until(&result, PATIENCE))?.is_some() {
            phone::tap(&result)?;
            return show_here(name);
        }
    } else {
        for panel in PANELS {
            if is_in_panel(panel, name)? {
                return Ok(());
            }
        }
    }
    Err(Failure::new(
        "TARGET_NOT_FOUND",
        format!("no switch called {} was found in Settings", quote(name)),
    )
    .with_hint("Give the switch's whole label, or the path of its page."))
}
