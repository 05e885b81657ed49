//! One look or one action at a time.

use std::time::Duration;

use serde::Deserialize;
use thenar_sdk::{self as phone, Element, Failure, Result, Search, Value, json};

phone::skills! {
    "ui.observe" => observe,
    "ui.find" => find,
    "ui.wait" => wait,
    "ui.tap" => tap,
    "ui.type" => type_text,
    "ui.swipe" => swipe,
    "ui.scroll" => scroll,
    "ui.key" => key,
    "ui.screenshot" => screenshot,
    "ui.locate" => |input: Locate| Ok(phone::locate(&input.description)?.to_json()),
    "ui.tap_point" => |input: Point| Ok(phone::tap_point(input.x, input.y, input.picture.as_deref())?.to_json()),
}

#[derive(Deserialize)]
struct Observe {
    since: Option<String>,
    #[serde(default)]
    bounds: bool,
    #[serde(default)]
    skip: u32,
    #[serde(default)]
    ocr: bool,
}

fn observe(input: Observe) -> Result<Value> {
    if input.ocr {
        // From here on, this task's looks have what OCR finds.
        phone::read_text(false)?;
    }
    let screen = phone::look_with(input.since.as_deref(), input.bounds, input.skip)?;
    if !screen.in_scope {
        // Asking for an element makes the host say why.
        phone::find("role=text")?;
    }
    Ok(
        json!({"app": screen.app, "activity": screen.activity, "title": screen.title, "hash": screen.hash, "view": screen.view}),
    )
}

#[derive(Deserialize)]
struct Find {
    target: String,
}

fn find(input: Find) -> Result<Value> {
    let (partial, exact): (Vec<Element>, Vec<Element>) =
        phone::find(&input.target)?.into_iter().partition(Element::is_partial);
    let listed = |elements: &[Element]| elements.iter().map(Element::to_json).collect::<Vec<_>>();
    Ok(json!({"found": !exact.is_empty(), "elements": listed(&exact), "partial": listed(&partial)}))
}

#[derive(Deserialize)]
struct Wait {
    target: String,
    #[serde(default)]
    absent: bool,
    timeout_ms: u64,
}

fn wait(input: Wait) -> Result<Value> {
    let condition =
        if input.absent { phone::terms(&input.target) + " absent=true" } else { input.target };
    let screen = phone::wait_until(&condition, Duration::from_millis(input.timeout_ms))?;
    Ok(json!({"holds": true, "app": screen.app, "title": screen.title, "hash": screen.hash}))
}

#[derive(Deserialize)]
struct Tap {
    target: String,
    #[serde(default)]
    long: bool,
}

fn tap(input: Tap) -> Result<Value> {
    Ok(if input.long { phone::long_press(&input.target) } else { phone::tap(&input.target) }?
        .to_json())
}

#[derive(Deserialize)]
struct Type {
    target: String,
    text: Option<String>,
    secret: Option<String>,
}

fn type_text(input: Type) -> Result<Value> {
    let change = match (input.text, input.secret) {
        (Some(text), None) => phone::type_text(&input.target, &text),
        (None, Some(name)) => phone::type_secret(&input.target, &name),
        _ => Err(Failure::new("INVALID_ARGUMENT", "ui.type takes either text or secret")),
    };
    Ok(change?.to_json())
}

#[derive(Deserialize)]
struct Swipe {
    direction: String,
    within: Option<String>,
    percent: u32,
}

fn swipe(input: Swipe) -> Result<Value> {
    Ok(phone::swipe(&input.direction, input.within.as_deref(), input.percent)?.to_json())
}

#[derive(Deserialize)]
struct Scroll {
    direction: Option<String>,
    within: Option<String>,
    target: Option<String>,
    #[serde(default)]
    collect: bool,
    max_scrolls: u32,
}

fn scroll(input: Scroll) -> Result<Value> {
    let search = Search {
        direction: input.direction.as_deref(),
        within: input.within.as_deref(),
        max_scrolls: input.max_scrolls,
    };
    match (&input.target, input.collect) {
        (None, false) => {
            Ok(phone::scroll(search.direction.unwrap_or("down"), search.within)?.to_json())
        }
        (None, true) => Err(Failure::new("INVALID_ARGUMENT", "collect needs a target")
            .with_hint("For example: target=role=button")),
        (Some(target), false) => Ok(phone::scroll_to(target, search)?.to_json()),
        (Some(target), true) => {
            let collection = phone::collect(target, search)?;
            let mut output = collection.change.to_json();
            output["elements"] = collection.elements.iter().map(Element::to_json).collect();
            output["complete"] = collection.complete.into();
            Ok(output)
        }
    }
}

#[derive(Deserialize)]
struct Key {
    key: String,
}

fn key(input: Key) -> Result<Value> {
    Ok(phone::press_key(&input.key)?.to_json())
}

#[derive(Deserialize)]
struct Screenshot {
    max_side: Option<u32>,
    #[serde(default)]
    marks: bool,
}

fn screenshot(input: Screenshot) -> Result<Value> {
    let picture = phone::screenshot(input.max_side, input.marks)?;
    Ok(
        json!({"artifact": picture.artifact, "media_type": picture.media_type, "width": picture.width, "height": picture.height}),
    )
}

#[derive(Deserialize)]
struct Locate {
    description: String,
}

#[derive(Deserialize)]
struct Point {
    x: u32,
    y: u32,
    picture: Option<String>,
}
