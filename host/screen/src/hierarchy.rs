//! Reads the XML that `uiautomator dump`, the resident server and Appium write.

use std::collections::HashSet;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use thenar_core::{Error, Result, code};

use crate::{Hints, Rect};

pub const MAX_BYTES: usize = 32 << 20;
pub const MAX_NODES: usize = 100_000;
pub const MAX_DEPTH: usize = 5_000;

/// A window's place among the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stacking {
    /// A greater one lies on top.
    pub layer: i32,
    pub has_focus: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub parent: Option<usize>,
    /// The top node of its window.
    pub root: usize,
    /// One past its last descendant.
    pub end: usize,
    /// Without its Java package.
    pub class: String,
    pub package: String,
    pub resource_id: String,
    pub text: String,
    pub description: String,
    pub hint: String,
    /// Its state in the app's own words, such as "Expanded".
    pub state: String,
    /// How far along a slider or a progress bar is.
    pub percent: Option<u8>,
    /// How far apart its stops are.
    pub percent_step: u8,
    pub bounds: Rect,
    pub drawing_order: i32,
    pub clickable: bool,
    pub long_clickable: bool,
    pub checkable: bool,
    pub checked: bool,
    pub scrollable: bool,
    pub focusable: bool,
    pub focused: bool,
    pub selected: bool,
    pub password: bool,
    pub disabled: bool,
    pub hidden: bool,
    /// It is a field, and the dump does not tell its text from a placeholder.
    pub may_be_placeholder: bool,
    pub display: Option<u32>,
    /// Only a window's top node has it, and only if the driver tells.
    pub stacking: Option<Stacking>,
}

impl Node {
    pub fn id(&self) -> &str {
        self.resource_id.split_once(":id/").map_or(&self.resource_id, |(_, id)| id)
    }

    pub fn is_visible(&self) -> bool {
        !self.hidden && !self.bounds.is_empty()
    }

    pub fn is_field(&self) -> bool {
        self.password
            || ["EditText", "AutoCompleteTextView", "SearchAutoComplete"]
                .iter()
                .any(|end| self.class.ends_with(end))
    }

    pub fn is_slider(&self) -> bool {
        ["SeekBar", "Slider", "RatingBar"].iter().any(|end| self.class.ends_with(end))
    }

    /// Whether a touch on it stops there.
    pub fn takes_touch(&self) -> bool {
        self.clickable || self.long_clickable || self.is_field() || self.is_slider()
    }
}

/// The nodes of every window, parents before children.
#[derive(Clone, Debug, Default)]
pub struct Hierarchy {
    pub(crate) nodes: Vec<Node>,
    pub(crate) has_hints: bool,
}

pub(crate) fn short_class(class: &str) -> String {
    class.rsplit('.').next().unwrap_or_default().to_owned()
}

pub(crate) fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::new(code::SCREEN_UNREADABLE, format!("the screen's hierarchy {why}"))
}

impl Hierarchy {
    /// Text before `<hierarchy>` and after its end is ignored: phones print both.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(unreadable(format_args!("is larger than {} MiB", MAX_BYTES >> 20)));
        }
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let start =
            text.find("<hierarchy").ok_or_else(|| unreadable("has no <hierarchy> element"))?;
        let mut reader = Reader::from_str(&text[start..]);
        reader.config_mut().expand_empty_elements = true;
        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut inside = false;
        loop {
            match reader
                .read_event()
                .map_err(|cause| unreadable(format_args!("is not valid XML: {cause}")))?
            {
                Event::Start(_) if !inside => inside = true,
                Event::Start(tag) => {
                    if nodes.len() == MAX_NODES {
                        return Err(unreadable(format_args!("has more than {MAX_NODES} nodes")));
                    }
                    if open.len() == MAX_DEPTH {
                        return Err(unreadable(format_args!(
                            "is more than {MAX_DEPTH} levels deep"
                        )));
                    }
                    let mut node = read_node(&tag)?;
                    node.parent = open.last().copied();
                    node.root = open.first().copied().unwrap_or(nodes.len());
                    if let Some(parent) = node.parent
                        && node.package.is_empty()
                    {
                        node.package.clone_from(&nodes[parent].package);
                    }
                    open.push(nodes.len());
                    nodes.push(node);
                }
                Event::End(_) => match open.pop() {
                    Some(index) => nodes[index].end = nodes.len(),
                    None => {
                        let has_hints = text[start..].contains(" hint=\"");
                        let hints = if has_hints { Hints::Given } else { Hints::Missing };
                        return Ok(Self::of_nodes(nodes, hints));
                    }
                },
                Event::Eof => return Err(unreadable("is cut short")),
                _ => {}
            }
        }
    }

    pub(crate) fn of_nodes(nodes: Vec<Node>, hints: Hints) -> Self {
        let mut hierarchy = Self { nodes, has_hints: hints == Hints::Given };
        if hints == Hints::Missing {
            hierarchy.mark_possible_placeholders();
        }
        hierarchy
    }

    /// A window of which nothing is known but its app and its place.
    pub fn blank(package: &str, bounds: Rect) -> Self {
        let window = Node { end: 1, package: package.into(), bounds, ..Node::default() };
        Self { nodes: vec![window], has_hints: true }
    }

    /// Drops the windows that are known to be on another display.
    pub fn keep_display(&mut self, display: u32) {
        let elsewhere =
            self.roots().filter(|(_, root)| root.display.is_some_and(|own| own != display));
        self.drop_windows(&elsewhere.map(|(index, _)| index).collect());
    }

    /// Drops the windows that have these top nodes.
    pub(crate) fn drop_windows(&mut self, roots: &HashSet<usize>) {
        let mut dropped = 0;
        self.nodes.retain_mut(|node| {
            if roots.contains(&node.root) {
                dropped += 1;
                return false;
            }
            node.parent = node.parent.map(|parent| parent - dropped);
            node.root -= dropped;
            node.end -= dropped;
            true
        });
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Whether a web view shows nothing of its page, as happens on the first read.
    pub fn has_empty_web_view(&self) -> bool {
        let content = self.content_counts();
        self.nodes.iter().enumerate().any(|(index, node)| {
            node.class.ends_with("WebView")
                && node.is_visible()
                && content[node.end] == content[index + 1]
        })
    }

    /// For each index, how many nodes before it say something or take a touch.
    pub(crate) fn content_counts(&self) -> Vec<usize> {
        let mut counts = vec![0];
        for (index, node) in self.nodes.iter().enumerate() {
            let content = !node.class.ends_with("WebView")
                && (node.takes_touch() || !node.text.is_empty() || !node.description.is_empty());
            counts.push(counts[index] + usize::from(content));
        }
        counts
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.parent.is_none())
    }

    /// The node's parent, its parent's parent, and so on.
    pub(crate) fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[index].parent, |&parent| self.nodes[parent].parent)
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub(crate) fn encloses(&self, outer: usize, inner: usize) -> bool {
        (outer..self.nodes[outer].end).contains(&inner)
    }
}

fn read_node(tag: &BytesStart<'_>) -> Result<Node> {
    let mut node = Node { class: short_class(tag.name().as_ref()), ..Node::default() };
    for attribute in tag.attributes().with_checks(false) {
        let attribute =
            attribute.map_err(|cause| unreadable(format_args!("is not valid XML: {cause}")))?;
        let raw: &str = &attribute.value;
        // Phones write references that XML forbids, such as halves of an emoji; the label is kept
        // as written.
        let text = || quick_xml::escape::unescape(raw).map_or_else(|_| raw.to_owned(), Into::into);
        let is_true = raw == "true";
        match attribute.key.as_ref() {
            "class" => node.class = short_class(raw),
            "package" => node.package = text(),
            "resource-id" => node.resource_id = text(),
            "text" => node.text = text(),
            "content-desc" => node.description = text(),
            "hint" => node.hint = text(),
            "bounds" => node.bounds = Rect::parse(raw).unwrap_or_default(),
            "drawing-order" => node.drawing_order = raw.parse().unwrap_or_default(),
            "display-id" => node.display = raw.parse().ok(),
            "clickable" => node.clickable = is_true,
            "long-clickable" => node.long_clickable = is_true,
            "checkable" => node.checkable = is_true,
            "checked" => node.checked = is_true,
            "scrollable" => node.scrollable = is_true,
            "focusable" => node.focusable = is_true,
            "focused" => node.focused = is_true,
            "selected" => node.selected = is_true,
            "password" => node.password = is_true,
            "enabled" => node.disabled = raw == "false",
            "visible-to-user" | "displayed" => node.hidden = raw == "false",
            _ => {}
        }
    }
    Ok(node)
}
