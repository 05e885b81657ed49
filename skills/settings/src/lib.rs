//! Android's Settings.

mod pages;
mod switches;

use std::time::Duration;

use serde::Deserialize;
use thenar_sdk::{self as phone, Failure, Result, Search, Value, quote};

use pages::{segments, walk};
use switches::{PATIENCE, switch};

phone::skills! {
    "settings.navigate" => navigate,
    "settings.open" => open,
    "settings.toggle" => toggle,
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

#[derive(Deserialize)]
struct Toggle {
    target: String,
    on: bool,
    path: Option<String>,
}

fn toggle(input: Toggle) -> Result<Value> {
    let name = &input.target;
    match &input.path {
        Some(path) => walk(&segments(path)?).and_then(|_| switches::show_here(name))?,
        None => switches::show(name)?,
    }
    let (set, unset) = (switch(name, input.on), switch(name, !input.on));
    let mut change;
    if !phone::exists(&unset)? {
        change = phone::scroll_to(&set, Search::default())?;
        change.changed = false;
    } else if phone::exists(&set)? {
        return Err(Failure::new(
            "TARGET_AMBIGUOUS",
            format!("several switches are called {}", quote(name)),
        )
        .with_hint("Tap one with ui.tap."));
    } else {
        phone::scroll_to(&unset, Search::default())?;
        change = phone::tap(&unset)?;
        // A radio can take seconds to come on. If it never does, the host's own check says so.
        let _ = phone::wait_until(&set, if change.new_page { Duration::ZERO } else { PATIENCE });
    }
    let mut output = change.to_json();
    output["on"] = input.on.into();
    Ok(output)
}
