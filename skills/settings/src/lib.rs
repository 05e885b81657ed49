//! Android's Settings.

use std::time::Duration;

use serde::Deserialize;
use thenar_sdk::{self as phone, Change, Failure, Result, Search, Value, label, quote};

phone::skills! {
    "settings.navigate" => navigate,
    "settings.open" => open,
    "settings.toggle" => toggle,
}

const MAX_DEPTH: usize = 12;
const PATIENCE: Duration = Duration::from_secs(4);

fn segments(path: &str) -> Result<Vec<&str>> {
    let mut segments: Vec<&str> = path.split(['>', '›', '→']).map(str::trim).collect();
    if segments.len() > MAX_DEPTH || segments.iter().any(|segment| segment.is_empty()) {
        let message = format!("a path is 1 to {MAX_DEPTH} labels with > between them");
        return Err(Failure::new("INVALID_ARGUMENT", message).with_hint("For example: Network & internet > Internet"));
    }
    if segments.len() > 1 && segments[0].eq_ignore_ascii_case("settings") {
        segments.remove(0);
    }
    Ok(segments)
}

/// Opens the first page. Some phones resume the page that was left open even so.
fn open_first_page() -> Result<Change> {
    let mut change = phone::open_app("com.android.settings", true)?;
    for _ in 0..MAX_DEPTH {
        if !phone::exists(r#"desc="Navigate up""#)? {
            break;
        }
        let back = phone::press_key("back")?;
        if !back.screen.in_scope {
            return phone::open_app("com.android.settings", true);
        }
        if !back.changed {
            break;
        }
        change = back;
    }
    Ok(change)
}

fn walk(segments: &[&str]) -> Result<Change> {
    let mut change = open_first_page()?;
    for segment in segments {
        let row = label(segment);
        phone::scroll_to(&row, Search::default())?;
        // A row can have the same word as its summary, as "Connected devices" has "Bluetooth".
        let mut matches = phone::find(&row)?;
        let named =
            |element: &phone::Element| element.labels.first().is_some_and(|name| name.eq_ignore_ascii_case(segment));
        let buttons: Vec<_> = matches.extract_if(.., |element| element.role == "button").collect();
        if buttons.is_empty() && matches.iter().any(|element| element.is("checked") || element.is("unchecked")) {
            return Err(Failure::new("NOT_VERIFIED", format!("{} is a switch, not a page", quote(segment)))
                .with_hint("Set it with settings.toggle."));
        }
        change = match buttons.iter().filter(|button| named(button)).collect::<Vec<_>>().as_slice() {
            [only] if buttons.len() > 1 => phone::tap(&only.target)?,
            _ => phone::tap(&row)?,
        };
        let arrived = format!("title={}", quote(segment));
        if !change.new_page && phone::wait_until(&arrived, Duration::ZERO).is_err() {
            return Err(Failure::new("NOT_VERIFIED", format!("tapping {} opened no page", quote(segment))));
        }
    }
    Ok(change)
}

#[derive(Deserialize)]
struct Navigate {
    path: String,
}

fn navigate(input: Navigate) -> Result<Value> {
    let segments = segments(&input.path)?;
    let change = walk(&segments)?;
    phone::finish_verify(&[&format!("page={}", quote(segments[segments.len() - 1]))])?;
    Ok(change.to_json())
}

#[derive(Deserialize)]
struct Open {
    panel: String,
}

fn open(input: Open) -> Result<Value> {
    Ok(phone::open_settings(&input.panel)?.to_json())
}

/// Opens the page that Settings' own search gives for `name`.
fn search(name: &str) -> Result<()> {
    open_first_page()?;
    phone::tap(if phone::exists("id=search_action_bar")? { "id=search_action_bar" } else { "contains=Search nth=1" })?;
    phone::type_text("role=field nth=1", name)?;
    let result = label(name) + " role=button nth=1";
    if phone::wait_until(&result, PATIENCE).is_err_and(|failure| failure.code == "WAIT_TIMED_OUT") {
        return Err(Failure::new("TARGET_NOT_FOUND", format!("Settings' search does not find {}", quote(name)))
            .with_hint("Give the switch's whole label, or the path of its page."));
    }
    phone::tap(&result).map(drop)
}

#[derive(Deserialize)]
struct Toggle {
    target: String,
    on: bool,
    path: Option<String>,
}

fn toggle(input: Toggle) -> Result<Value> {
    let switch = |on: bool| format!("{} checked={on}", label(&input.target));
    let (set, unset) = (switch(input.on), switch(!input.on));
    match &input.path {
        Some(path) => drop(walk(&segments(path)?)?),
        None if phone::look()?.in_scope && (phone::exists(&set)? || phone::exists(&unset)?) => {}
        None => search(&input.target)?,
    }
    let mut change = phone::scroll_to(&label(&input.target), Search::default())?;
    let name = quote(&input.target);
    match (phone::exists(&set)?, phone::exists(&unset)?) {
        (true, true) => {
            return Err(Failure::new("TARGET_AMBIGUOUS", format!("several switches are called {name}"))
                .with_hint("Tap one with ui.tap."));
        }
        (true, false) => change.changed = false,
        (false, true) => {
            change = phone::tap(&unset)?;
            // A radio can take seconds to come on. If it never does, the host's own check says so.
            let _ = phone::wait_until(&set, if change.new_page { Duration::ZERO } else { PATIENCE });
        }
        (false, false) => {
            let names: Vec<String> = phone::find("role=switch")?
                .iter()
                .filter_map(|switch| switch.labels.first())
                .map(|name| quote(name))
                .collect();
            let failure = Failure::new("TARGET_NOT_FOUND", format!("{name} is not a switch"));
            return Err(if names.is_empty() {
                failure
            } else {
                failure.with_hint(format!("This page has: {}.", names.join(", ")))
            });
        }
    }
    let mut output = change.to_json();
    output["on"] = input.on.into();
    Ok(output)
}
