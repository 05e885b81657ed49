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
    "ui.set" => |input: Set| Ok(phone::set_slider(&input.target, input.percent)?.to_json()),
    "ui.drag" => |input: Drag| Ok(phone::drag(&input.target, &input.to)?.to_json()),
    "ui.pinch" => |input: Pinch| Ok(phone::pinch(input.target.as_deref(), input.scale)?.to_json()),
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
    count: Option<u32>,
}

fn invalid(message: &str) -> Failure {
    Failure::new("INVALID_ARGUMENT", message)
}

fn tap(input: Tap) -> Result<Value> {
    let change = match (input.long, input.count.unwrap_or(1)) {
        (false, 1) => phone::tap(&input.target),
        (true, 1) => phone::long_press(&input.target),
        (false, count) => phone::multi_tap(&input.target, count),
        (true, _) => Err(invalid("ui.tap takes either long or count")),
    };
    Ok(change?.to_json())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Type {
    target: Option<String>,
    text: Option<String>,
    secret: Option<String>,
    append: bool,
    submit: bool,
}

fn type_text(input: Type) -> Result<Value> {
    let target = input.target.as_deref().unwrap_or(phone::FOCUSED_FIELD);
    let change = match (&input.text, &input.secret, input.append) {
        (Some(text), None, false) => phone::type_text(target, text),
        (Some(text), None, true) => phone::append_text(target, text),
        (None, Some(name), false) => phone::type_secret(target, name),
        (None, Some(_), true) => Err(invalid("a secret cannot be appended")),
        _ => Err(invalid("ui.type takes either text or secret")),
    };
    match change {
        Err(miss) if input.target.is_none() && miss.code == "TARGET_NOT_FOUND" => {
            Err(Failure::new("TARGET_NOT_FOUND", "no field has the focus")
                .with_hint("Give the field as target."))
        }
        Ok(_) if input.submit => Ok(phone::press_key("action")?.to_json()),
        change => Ok(change?.to_json()),
    }
}

#[derive(Deserialize)]
struct Swipe {
    direction: Option<String>,
    within: Option<String>,
    percent: u32,
    from: Option<[i32; 2]>,
    to: Option<[i32; 2]>,
    duration_ms: Option<u32>,
}

fn swipe(input: Swipe) -> Result<Value> {
    let within = input.within.as_deref();
    let change = match (&input.direction, input.from, input.to) {
        (Some(direction), None, None) if input.duration_ms.is_none() => {
            phone::swipe(direction, within, input.percent)
        }
        (None, Some(from), Some(to)) if within.is_none() => {
            phone::swipe_between(from, to, input.duration_ms.unwrap_or(300))
        }
        _ => {
            Err(invalid("ui.swipe takes either direction and within, or from, to and duration_ms"))
        }
    };
    Ok(change?.to_json())
}

#[derive(Deserialize)]
struct Set {
    target: String,
    percent: u32,
}

#[derive(Deserialize)]
struct Drag {
    target: String,
    to: String,
}

#[derive(Deserialize)]
struct Pinch {
    target: Option<String>,
    scale: f64,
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
