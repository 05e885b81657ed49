//! A phone that shows one captured screen, and reacts to nothing.

use std::io::Read;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event as Xml};

use crate::view::{Layer, View, Window};
use crate::world::{App, Event, World};

const MAX_BYTES: u64 = 64 << 20;
/// Deeper views are drawn as if they were at this depth.
const DRAWN_DEPTH: usize = 100;
const MAX_SIDE: i32 = 8_000;

pub(crate) struct Still {
    dump: Vec<u8>,
    windows: Vec<Window>,
}

/// A view, and its package.
fn read_view(tag: &BytesStart<'_>) -> (View, String) {
    let (mut view, mut package) = (View::default(), String::new());
    for attribute in tag.attributes().with_checks(false).flatten() {
        let raw: &str = &attribute.value;
        let value = || quick_xml::escape::unescape(raw).map_or_else(|_| raw.into(), |text| text.into_owned());
        match attribute.key.as_ref() {
            "class" => view.class = value(),
            "package" => package = value(),
            "text" => view.text = value(),
            "content-desc" => view.description = value(),
            "clickable" => view.clickable = raw == "true",
            "long-clickable" => view.long_clickable = raw == "true",
            "bounds" => {
                let numbers = raw.split(['[', ']', ',']).filter_map(|number| number.parse::<i32>().ok());
                view.area.iter_mut().zip(numbers).for_each(|(edge, number)| *edge = number.clamp(-MAX_SIDE, MAX_SIDE));
            }
            _ => {}
        }
    }
    (view, package)
}

impl Still {
    pub fn load(path: &Path) -> Result<Self, String> {
        let mut dump = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut dump))
            .map_err(|cause| cause.to_string())?;
        let text = encoding_rs::UTF_8.decode(&dump).0.into_owned();
        let mut reader = Reader::from_str(&text[text.find("<hierarchy").ok_or("it has no <hierarchy> element")?..]);
        reader.config_mut().expand_empty_elements = true;
        let (mut open, mut windows): (Vec<(View, String)>, Vec<Window>) = (Vec::new(), Vec::new());
        // Whatever is wrong with the rest is for the driver to find.
        while let Ok(event @ (Xml::Start(_) | Xml::End(_) | Xml::Text(_) | Xml::Comment(_))) = reader.read_event() {
            match event {
                Xml::Start(tag) => open.push(read_view(&tag)),
                Xml::End(_) if open.len() < 2 => break,
                Xml::End(_) => match (open.pop().unwrap_or_default(), open.len()) {
                    ((root, package), 1) => windows.push(Window {
                        id: windows.len() as u32 + 1,
                        layer: Layer::Activity,
                        package,
                        activity: String::new(),
                        root,
                    }),
                    ((view, _), depth) => open[(depth - 1).min(DRAWN_DEPTH)].0.children.push(view),
                },
                _ => {}
            }
        }
        let size = |window: &Window| {
            i64::from(window.root.area[2] - window.root.area[0]) * i64::from(window.root.area[3] - window.root.area[1])
        };
        windows.sort_by_key(|window| -size(window));
        let front = windows.first().map(|window| window.package.clone());
        for window in windows.iter_mut().filter(|window| Some(&window.package) != front.as_ref()) {
            window.layer = if window.package.contains("inputmethod") { Layer::Keyboard } else { Layer::Overlay };
        }
        Ok(Self { dump, windows })
    }
}

impl World for Still {
    fn size(&self) -> (i32, i32) {
        self.windows
            .iter()
            .fold((1, 1), |(width, height), window| (width.max(window.root.area[2]), height.max(window.root.area[3])))
    }

    fn windows(&self) -> Vec<Window> {
        self.windows.clone()
    }

    fn apps(&self) -> Vec<App> {
        let app = |window: &Window| App {
            package: window.package.clone(),
            entry: Some(format!("{}.Main", window.package)),
            system: false,
        };
        self.windows.iter().take(1).filter(|window| !window.package.is_empty()).map(app).collect()
    }

    fn handle(&mut self, _: Event) {}

    fn recorded_dump(&self) -> Option<&[u8]> {
        Some(&self.dump)
    }

    fn reset(&mut self) {}
}
