//! Reads a hierarchy file into views.

use std::io::Read;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::view::{Area, View};

const MAX_BYTES: u64 = 64 << 20;
/// Deeper views are taken to be at this depth.
const MAX_DEPTH: usize = 100;
const MAX_SIDE: i32 = 8_000;

#[derive(Default)]
pub(crate) struct Saved {
    pub bytes: Vec<u8>,
    /// Each window's top view and package, the largest first.
    pub windows: Vec<(View, String)>,
    // A recording's files also say these, on the `hierarchy` element.
    pub package: String,
    pub activity: String,
    pub beneath: String,
    pub keyboard: Option<Area>,
    pub display: Area,
}

fn attributes(tag: &BytesStart<'_>, mut take: impl FnMut(&str, String)) {
    for attribute in tag.attributes().with_checks(false).flatten() {
        let raw: &str = &attribute.value;
        take(
            attribute.key.as_ref(),
            quick_xml::escape::unescape(raw).map_or_else(|_| raw.into(), |text| text.into_owned()),
        );
    }
}

fn area(text: &str) -> Area {
    let mut numbers = text.split(['[', ']', ',']).filter_map(|number| number.parse::<i32>().ok());
    [(); 4].map(|()| numbers.next().unwrap_or_default().clamp(-MAX_SIDE, MAX_SIDE))
}

/// A view, and its package.
fn read_view(tag: &BytesStart<'_>) -> (View, String) {
    let (mut view, mut package, mut checkable, mut checked) = (View::default(), String::new(), false, false);
    attributes(tag, |key, value| match (key, value == "true") {
        ("class", _) => view.class = value,
        ("package", _) => package = value,
        ("resource-id", _) => view.id = value,
        ("text", _) => view.text = value,
        ("content-desc", _) => view.description = value,
        ("hint", _) => view.hint = value,
        ("bounds", _) => view.area = area(&value),
        ("drawing-order", _) => view.order = value.parse().ok(),
        ("clickable", yes) => view.clickable = yes,
        ("long-clickable", yes) => view.long_clickable = yes,
        ("checkable", yes) => checkable = yes,
        ("checked", yes) => checked = yes,
        ("scrollable", yes) => view.scrollable = yes,
        ("focusable", yes) => view.focusable = yes,
        ("focused", yes) => view.focused = yes,
        ("selected", yes) => view.selected = yes,
        ("password", yes) => view.password = yes,
        ("enabled", yes) => view.disabled = !yes,
        _ => {}
    });
    (View { checked: checkable.then_some(checked), ..view }, package)
}

impl Saved {
    pub fn load(path: &Path) -> Result<Self, String> {
        let mut saved = Self::default();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut saved.bytes))
            .map_err(|cause| cause.to_string())?;
        let text = encoding_rs::UTF_8.decode(&saved.bytes).0.into_owned();
        let mut reader = Reader::from_str(&text[text.find("<hierarchy").ok_or("it has no <hierarchy> element")?..]);
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<(View, String)> = Vec::new();
        // Whatever is wrong with the rest is for the driver to find.
        while let Ok(event @ (Event::Start(_) | Event::End(_) | Event::Text(_) | Event::Comment(_))) =
            reader.read_event()
        {
            match event {
                Event::Start(tag) if open.is_empty() => {
                    attributes(&tag, |key, value| match key {
                        "package" => saved.package = value,
                        "activity" => saved.activity = value,
                        "beneath" => saved.beneath = value,
                        "keyboard" if !value.is_empty() => saved.keyboard = Some(area(&value)),
                        "bounds" => saved.display = area(&value),
                        _ => {}
                    });
                    open.push(Default::default());
                }
                Event::Start(tag) => open.push(read_view(&tag)),
                Event::End(_) if open.len() < 2 => break,
                Event::End(_) => match (open.pop().unwrap_or_default(), open.len()) {
                    (window, 1) => saved.windows.push(window),
                    ((view, _), depth) => open[(depth - 1).min(MAX_DEPTH)].0.children.push(view),
                },
                _ => {}
            }
        }
        let size = |[left, top, right, bottom]: Area| i64::from(right - left) * i64::from(bottom - top);
        saved.windows.sort_by_key(|(root, _)| -size(root.area));
        Ok(saved)
    }
}
