//! Getting to a page of Settings. Nothing here depends on the phone's language.

use std::time::Duration;

use thenar_sdk::{self as phone, Change, Element, Failure, Result, Search, label, quote};

const SETTINGS: &str = "com.android.settings";
const MAX_DEPTH: usize = 12;

/// A target for a name as people say it, in any language that the host knows it in.
pub fn like(name: &str) -> String {
    format!("like={}", quote(name))
}

pub fn exact_matches(target: &str) -> Result<Vec<Element>> {
    Ok(phone::find(target)?.into_iter().filter(|element| !element.is_partial()).collect())
}

pub fn segments(path: &str) -> Result<Vec<&str>> {
    let mut segments: Vec<&str> = path.split(['>', '›', '→']).map(str::trim).collect();
    if segments.len() > MAX_DEPTH || segments.iter().any(|segment| segment.is_empty()) {
        let message = format!("a path is 1 to {MAX_DEPTH} labels with > between them");
        return Err(Failure::new("INVALID_ARGUMENT", message)
            .with_hint("For example: Network & internet > Internet"));
    }
    if segments.len() > 1 && segments[0].eq_ignore_ascii_case("settings") {
        segments.remove(0);
    }
    Ok(segments)
}

/// The arrow that leads up is a small button in the top left corner.
fn is_up_arrow(button: &Element) -> bool {
    let bounds = &button.bounds;
    bounds.left <= 40
        && bounds.right <= 240
        && bounds.bottom <= 400
        && !button.id.contains("search")
}

/// Opens the first page, and gives its change. Some phones resume the page that was left open even
/// so.
pub fn open_first_page() -> Result<Change> {
    let mut change = phone::open_app(SETTINGS, true)?;
    for _ in 0..MAX_DEPTH {
        if !change.screen.activity.ends_with("SubSettings")
            && !exact_matches("role=button")?.iter().any(is_up_arrow)
        {
            break;
        }
        let back = phone::press_key("back")?;
        if !back.screen.in_scope {
            return phone::open_app(SETTINGS, true);
        }
        if !back.changed {
            break;
        }
        change = back;
    }
    Ok(change)
}

/// Taps the row that opens the page of this name. Its very label comes before a name that is only
/// like it.
fn enter(name: &str) -> Result<Change> {
    phone::scroll_to(&like(name), Search::default())?;
    let is_button = |element: &Element| element.role == "button";
    let row =
        if exact_matches(&label(name))?.iter().any(is_button) { label(name) } else { like(name) };
    let (buttons, others): (Vec<Element>, Vec<Element>) =
        exact_matches(&row)?.into_iter().partition(is_button);
    if buttons.is_empty()
        && others.iter().any(|element| element.is("checked") || element.is("unchecked"))
    {
        return Err(Failure::new(
            "NOT_VERIFIED",
            format!("{} is a switch, not a page", quote(name)),
        )
        .with_hint("Set it with settings.toggle."));
    }
    // A row can have the same word as its summary, as "Connected devices" has "Bluetooth".
    let named =
        if buttons.len() > 1 { exact_matches(&(like(name) + " role=button"))? } else { Vec::new() };
    let change = phone::tap(if let [only] = named.as_slice() { &only.target } else { &row })?;
    if !change.new_page
        && phone::wait_until(&format!("title={}", quote(name)), Duration::ZERO).is_err()
    {
        return Err(Failure::new(
            "NOT_VERIFIED",
            format!("tapping {} opened no page", quote(name)),
        ));
    }
    Ok(change)
}

pub fn walk(segments: &[&str]) -> Result<Change> {
    let mut change = open_first_page()?;
    for segment in segments {
        change = enter(segment)?;
    }
    Ok(change)
}

/// Opens Settings' own search: by its entry on the first page, else by its intent.
pub fn open_search() -> Result<()> {
    open_first_page()?;
    let is_entry = |element: &Element| {
        element.role == "field" || element.role == "button" && element.id.contains("search")
    };
    let entry = match exact_matches("enabled=true")?.into_iter().find(is_entry) {
        Some(entry) => Some(entry),
        None => exact_matches(&like("Search settings"))?.into_iter().next(),
    };
    entry
        .map_or_else(|| phone::open_settings("search"), |entry| phone::tap(&entry.target))
        .map(drop)
}
