//! Finds a page's title. Android has no attribute for it.

use crate::clock::without_times;
use crate::{Element, Role, Snapshot};

const TITLE_IDS: [&str; 9] = [
    "alerttitle",
    "collapsing_toolbar",
    "action_bar_title",
    "toolbar_title",
    "homepage_title",
    "appbar_extended_title",
    "page_title",
    "suc_layout_title",
    "actionbar_title",
];
const BAR_WORDS: [&str; 5] = ["toolbar", "action_bar", "actionbar", "app_bar", "appbar"];

pub(crate) fn find(snapshot: &Snapshot, elements: &[Element]) -> Option<String> {
    let hierarchy = &snapshot.hierarchy;
    let root = snapshot.front()?;
    let nodes = &hierarchy.nodes;
    let window = nodes[root].bounds;
    let named = || {
        elements.iter().filter(|element| {
            nodes[element.node].root == root && element.name().is_some() && !element.ocr
        })
    };
    let has_title_id = |element: &&Element| {
        let ids = std::iter::once(&element.node)
            .chain(&element.parts)
            .map(|node| nodes[*node].id().to_lowercase());
        ids.into_iter().any(|id| TITLE_IDS.iter().any(|known| id.ends_with(known)))
    };
    let texts = || named().filter(|element| element.role == Role::Text).take(8);
    let is_bar = |node: usize| {
        let name = format!("{} {}", nodes[node].class, nodes[node].id()).to_lowercase();
        BAR_WORDS.iter().any(|word| name.contains(word))
    };
    let in_bar = |element: &&Element| hierarchy.ancestors(element.node).take(3).any(is_bar);
    // A header can take taps, around its toolbar or as the title itself. A search bar's text is no
    // title.
    let is_header = |element: &&Element| {
        let mut own = std::iter::once(element.node).chain(element.parts.iter().copied());
        let is_name = |node: usize| {
            Some(nodes[node].text.trim()) == element.name()
                && nodes[node].class.ends_with("TextView")
        };
        own.any(|node| {
            let around = || std::iter::once(node).chain(hierarchy.ancestors(node).take(3));
            is_name(node)
                && nodes[node].bounds.left < window.centre().x
                && around().any(is_bar)
                && !around().any(|node| nodes[node].id().to_lowercase().contains("search"))
        })
    };
    // Compose and Flutter have no ids: take text near the top that does not scroll away.
    let fixed_at_top = |element: &&Element| {
        let name = element.name().unwrap_or_default();
        element.bounds.top < window.top + window.height() / 7
            && name.chars().count() <= 60
            && without_times(name) == name
            && !hierarchy.ancestors(element.node).any(|ancestor| nodes[ancestor].scrollable)
    };
    // In two panes, the page that was opened is the later one.
    let title = named()
        .rfind(has_title_id)
        .or_else(|| texts().find(in_bar))
        .or_else(|| texts().find(fixed_at_top));
    let title = title
        .or_else(|| named().filter(|element| element.role == Role::Button).take(8).find(is_header));
    title.and_then(Element::name).map(Into::into)
}
