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
pub(crate) struct HierarchyFile {
    pub bytes: Vec<u8>,
    /// Each window's top view and package, the largest first.
    pub windows: Vec<(View, String)>,
    // A recording's files also give the following fields, as attributes of the `hierarchy` element.
    pub package: String,
    pub activity: String,
    pub beneath: String,
    pub keyboard: Option<Area>,
    pub display: Area,
}

fn read_attributes(tag: &BytesStart<'_>, mut take: impl FnMut(&str, String)) {
    for attribute in tag.attributes().with_checks(false).flatten() {
        let raw: &str = &attribute.value;
        let value: String = match quick_xml::escape::unescape(raw) {
            Ok(text) => text.into_owned(),
            Err(_) => raw.into(),
        };
        take(attribute.key.as_ref(), value);
    }
}

fn parse_area(text: &str) -> Area {
    let mut numbers = text.split(['[', ']', ',']).filter_map(|number| number.parse::<i32>().ok());
    std::array::from_fn(|_| numbers.next().unwrap_or_default().clamp(-MAX_SIDE, MAX_SIDE))
}

/// A view, and its package.
fn read_view(tag: &BytesStart<'_>) -> (View, String) {
    let mut view = View::default();
    let mut package = String::new();
    let mut checkable = false;
    let mut checked = false;
    read_attributes(tag, |key, value| {
        let is_true = value == "true";
        match key {
            "class" => view.class = value,
            "package" => package = value,
            "resource-id" => view.id = value,
            "text" => view.text = value,
            "content-desc" => view.description = value,
            "hint" => view.hint = value,
            "bounds" => view.area = parse_area(&value),
            "drawing-order" => view.order = value.parse().ok(),
            "clickable" => view.clickable = is_true,
            "long-clickable" => view.long_clickable = is_true,
            "checkable" => checkable = is_true,
            "checked" => checked = is_true,
            "scrollable" => view.scrollable = is_true,
            "focusable" => view.focusable = is_true,
            "focused" => view.focused = is_true,
            "selected" => view.selected = is_true,
            "password" => view.password = is_true,
            "enabled" => view.disabled = !is_true,
            "visible-to-user" | "displayed" => view.hidden = !is_true,
            _ => {}
        }
    });
    if checkable {
        view.checked = Some(checked);
    }
    (view, package)
}

impl HierarchyFile {
    pub fn load(path: &Path) -> Result<Self, String> {
        let mut saved = Self::default();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut saved.bytes))
            .map_err(|cause| cause.to_string())?;
        let text = encoding_rs::UTF_8.decode(&saved.bytes).0.into_owned();
        let start = text.find("<hierarchy").ok_or("it has no <hierarchy> element")?;
        let mut reader = Reader::from_str(&text[start..]);
        reader.config_mut().expand_empty_elements = true;
        let mut open_elements: Vec<(View, String)> = Vec::new();
        // Reading stops quietly at an error, because it is the driver's job to report a broken
        // file.
        while let Ok(
            event @ (Event::Start(_) | Event::End(_) | Event::Text(_) | Event::Comment(_)),
        ) = reader.read_event()
        {
            match event {
                Event::Start(tag) if open_elements.is_empty() => {
                    read_attributes(&tag, |key, value| match key {
                        "package" => saved.package = value,
                        "activity" => saved.activity = value,
                        "beneath" => saved.beneath = value,
                        "keyboard" if !value.is_empty() => {
                            saved.keyboard = Some(parse_area(&value))
                        }
                        "bounds" => saved.display = parse_area(&value),
                        _ => {}
                    });
                    open_elements.push(Default::default());
                }
                Event::Start(tag) => open_elements.push(read_view(&tag)),
                Event::End(_) if open_elements.len() < 2 => break,
                Event::End(_) => {
                    let (view, package) = open_elements.pop().unwrap_or_default();
                    let depth = open_elements.len();
                    if depth == 1 {
                        saved.windows.push((view, package));
                    } else {
                        let (parent, _) = &mut open_elements[(depth - 1).min(MAX_DEPTH)];
                        parent.children.push(view);
                    }
                }
                _ => {}
            }
        }
        let size =
            |[left, top, right, bottom]: Area| i64::from(right - left) * i64::from(bottom - top);
        saved.windows.sort_by_key(|(root, _)| -size(root.area));
        Ok(saved)
    }
}
