//! Reads the windows and nodes that thenar's own helper reports.

use serde::Deserialize;
use thenar_core::Result;

use crate::hierarchy::{Node, Stacking, short_class, unreadable};
use crate::{Hierarchy, MAX_DEPTH, MAX_NODES, Rect};

/// Android's type for the windows of apps.
const APPLICATION: u32 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ReportedNode {
    depth: usize,
    bounds: [i64; 4],
    order: i32,
    class: String,
    package: String,
    id: String,
    text: String,
    description: String,
    hint: String,
    state: String,
    /// The least value, the greatest and the present one.
    range: Option<[f64; 3]>,
    clickable: bool,
    long_clickable: bool,
    checkable: bool,
    checked: bool,
    scrollable: bool,
    focusable: bool,
    focused: bool,
    selected: bool,
    password: bool,
    disabled: bool,
}

#[derive(Debug, Deserialize)]
pub struct ReportedWindow {
    r#type: u32,
    layer: i32,
    display: u32,
    focused: bool,
    /// Where it takes touches.
    bounds: [i64; 4],
    /// Parents come before their children.
    nodes: Vec<ReportedNode>,
}

/// Whether a dump tells an empty field's placeholder from a value. Android 7 does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hints {
    Given,
    Missing,
}

fn percent([least, greatest, value]: [f64; 3]) -> Option<u8> {
    if greatest <= least {
        return None;
    }
    Some(((value - least) / (greatest - least) * 100.0).round().clamp(0.0, 100.0) as u8)
}

/// A range of whole numbers stops only at each of them.
fn percent_step(range @ [least, greatest, _]: [f64; 3]) -> u8 {
    let is_whole = range.iter().all(|number| number.fract() == 0.0);
    if is_whole && greatest - least > 1.0 { (100.0 / (greatest - least)).ceil() as u8 } else { 1 }
}

impl From<ReportedNode> for Node {
    fn from(node: ReportedNode) -> Self {
        Self {
            class: short_class(&node.class),
            package: node.package,
            resource_id: node.id,
            text: node.text,
            description: node.description,
            hint: node.hint,
            state: node.state,
            percent: node.range.and_then(percent),
            percent_step: node.range.map_or(0, percent_step),
            bounds: Rect::clamped(node.bounds),
            drawing_order: node.order,
            clickable: node.clickable,
            long_clickable: node.long_clickable,
            checkable: node.checkable,
            checked: node.checked,
            scrollable: node.scrollable,
            focusable: node.focusable,
            focused: node.focused,
            selected: node.selected,
            password: node.password,
            disabled: node.disabled,
            ..Self::default()
        }
    }
}

fn add_window(nodes: &mut Vec<Node>, window: ReportedWindow) -> Result<()> {
    let root = nodes.len();
    if root + window.nodes.len() > MAX_NODES {
        return Err(unreadable(format_args!("has more than {MAX_NODES} nodes")));
    }
    let mut open: Vec<usize> = Vec::new();
    for reported in window.nodes {
        let depth = reported.depth;
        if depth >= MAX_DEPTH {
            return Err(unreadable(format_args!("is more than {MAX_DEPTH} levels deep")));
        }
        if depth > open.len() || depth == 0 && nodes.len() > root {
            return Err(unreadable("has a node with no parent"));
        }
        for closed in open.drain(depth..) {
            nodes[closed].end = nodes.len();
        }
        let mut node = Node { parent: open.last().copied(), root, ..reported.into() };
        if let Some(parent) = node.parent
            && node.package.is_empty()
        {
            node.package.clone_from(&nodes[parent].package);
        }
        open.push(nodes.len());
        nodes.push(node);
    }
    for closed in open {
        nodes[closed].end = nodes.len();
    }
    if let Some(top) = nodes.get_mut(root) {
        top.display = Some(window.display);
        top.stacking = Some(Stacking { layer: window.layer, has_focus: window.focused });
        // A keyboard or a floating notification is laid out far larger than what it shows.
        if window.r#type != APPLICATION && !window.focused {
            top.bounds = top.bounds.intersect(Rect::clamped(window.bounds));
        }
    }
    Ok(())
}

impl Hierarchy {
    pub fn of_windows(windows: Vec<ReportedWindow>, hints: Hints) -> Result<Self> {
        let mut nodes = Vec::new();
        for window in windows {
            add_window(&mut nodes, window)?;
        }
        Ok(Self::of_nodes(nodes, hints))
    }
}
