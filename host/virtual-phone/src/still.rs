//! A phone that shows one captured screen, and reacts to nothing.

use std::path::Path;

use crate::saved::HierarchyFile;
use crate::view::{Layer, Window};
use crate::world::{App, Event, World};

pub(crate) struct StillScreen {
    dump: Vec<u8>,
    windows: Vec<Window>,
}

impl StillScreen {
    pub fn load(path: &Path) -> Result<Self, String> {
        let HierarchyFile { bytes, windows, .. } = HierarchyFile::load(path)?;
        let front = windows.first().map(|(_, package)| package.clone());
        let window = |(id, (root, package)): (u32, (_, String))| {
            let layer = if Some(&package) == front.as_ref() {
                Layer::Activity
            } else if package.contains("inputmethod") {
                Layer::Keyboard
            } else {
                Layer::Overlay
            };
            Window { id, layer, package, activity: String::new(), root }
        };
        Ok(Self { dump: bytes, windows: (1..).zip(windows).map(window).collect() })
    }
}

impl World for StillScreen {
    fn size(&self) -> (i32, i32) {
        self.windows.iter().fold((1, 1), |(width, height), window| {
            (width.max(window.root.area[2]), height.max(window.root.area[3]))
        })
    }

    fn windows(&self) -> Vec<Window> {
        self.windows.clone()
    }

    fn apps(&self) -> Vec<App> {
        let app = |window: &Window| App {
            package: window.package.clone(),
            entry: Some(format!("{}.Main", window.package)),
            ..App::default()
        };
        self.windows.iter().take(1).filter(|window| !window.package.is_empty()).map(app).collect()
    }

    fn handle(&mut self, _: Event) {}

    fn recorded_dump(&self) -> Option<&[u8]> {
        Some(&self.dump)
    }

    fn reset(&mut self) {}
}
