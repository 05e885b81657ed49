//! A screen as a hierarchy file, for a recording.

use std::fmt::Write;

use quick_xml::escape::escape;

use crate::{CoverKind, Rect, Screen};

impl Screen {
    /// The windows that it shows, without the system bars. `clean` takes what is private out of a
    /// text.
    pub fn to_xml(&self, clean: impl Fn(&str) -> String) -> String {
        let snapshot = &self.snapshot;
        let nodes = &self.snapshot.hierarchy.nodes;
        let attribute_value =
            |text: &str| escape(text).replace('\n', "&#10;").replace(char::is_control, " ");
        let windows = &snapshot.windows;
        let keyboard = windows
            .covers
            .iter()
            .find(|cover| cover.kind == CoverKind::Keyboard)
            .map(|cover| cover.bounds);
        let keyboard = if windows.keyboard == Some(true) {
            keyboard.unwrap_or_default().to_string()
        } else {
            String::new()
        };
        let mut xml = format!(
            "<hierarchy package=\"{}\" activity=\"{}\" beneath=\"{}\" keyboard=\"{}\" \
             bounds=\"{}\">\n",
            attribute_value(snapshot.app()),
            attribute_value(snapshot.activity()),
            attribute_value(windows.beneath.as_deref().unwrap_or_default()),
            keyboard,
            snapshot.display(),
        );
        for root in self.roots.iter().copied().filter(|root| !snapshot.is_system_bar(&nodes[*root]))
        {
            let mut open: Vec<usize> = Vec::new();
            for (index, node) in nodes.iter().enumerate().take(nodes[root].end).skip(root) {
                let hidden = node.password && node.text != node.hint;
                let text = if hidden {
                    "•".repeat(node.text.chars().count())
                } else {
                    clean(&node.text)
                };
                let description = if node.description == node.text {
                    text.clone()
                } else {
                    clean(&node.description)
                };
                let texts = [
                    ("class", &node.class),
                    ("package", &node.package),
                    ("resource-id", &node.resource_id),
                    ("text", &text),
                    ("content-desc", &description),
                    ("hint", &clean(&node.hint)),
                ];
                let flags = [
                    ("clickable", node.clickable),
                    ("long-clickable", node.long_clickable),
                    ("checkable", node.checkable),
                    ("checked", node.checked),
                    ("scrollable", node.scrollable),
                    ("focusable", node.focusable),
                    ("focused", node.focused),
                    ("selected", node.selected),
                    ("password", node.password),
                ];
                xml.push_str("<node");
                for (key, value) in texts.iter().filter(|(_, value)| !value.is_empty()) {
                    let _ = write!(xml, " {key}=\"{}\"", attribute_value(value));
                }
                for (key, _) in flags.iter().filter(|(_, set)| *set) {
                    let _ = write!(xml, " {key}=\"true\"");
                }
                let enabled = !node.disabled;
                let bounds = if node.hidden { Rect::default() } else { node.bounds };
                let _ = writeln!(
                    xml,
                    " enabled=\"{enabled}\" drawing-order=\"{}\" bounds=\"{bounds}\">",
                    node.drawing_order
                );
                open.push(node.end);
                while open.pop_if(|end| *end == index + 1).is_some() {
                    xml.push_str("</node>\n");
                }
            }
        }
        xml + "</hierarchy>\n"
    }
}
