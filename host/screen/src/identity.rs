//! What makes an element the same element on a later screen. Refs stand for these keys.

use std::collections::HashMap;

use crate::clock::without_times;
use crate::{Element, Hierarchy, Rect, Role, Screen};

/// An element has three keys. The loosest covers its name, row and page. The second adds all its
/// labels, and the strictest adds its place.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    keys: [String; 3],
    /// The loosest key that no other element on its screen has.
    unique: usize,
}

pub(crate) const OCR: &str = "ocr:";

fn digest(text: String) -> String {
    thenar_core::sha256(text)[..20].into()
}

/// The first label in the element's row, which tells one row's "Delete" from another's.
fn row_label<'a>(
    hierarchy: &Hierarchy,
    first_named: &[Option<&'a Element>],
    element: &Element,
) -> &'a str {
    let same_row = |ancestor: &usize| {
        let node = &hierarchy.nodes[*ancestor];
        !node.scrollable && node.bounds.height() <= element.bounds.height().max(100) * 4
    };
    let row = hierarchy.ancestors(element.node).take(5).take_while(same_row);
    row.filter_map(|ancestor| first_named[ancestor])
        .find(|other| !hierarchy.encloses(element.node, other.node))
        .and_then(Element::name)
        .unwrap_or_default()
}

pub(crate) fn of_all(
    hierarchy: &Hierarchy,
    elements: &[Element],
    title: Option<&str>,
) -> Vec<Identity> {
    let mut first_named: Vec<Option<&Element>> = vec![None; hierarchy.nodes.len()];
    for element in elements.iter().filter(|element| {
        element.role != Role::Field && !element.ocr && !element.is_clock && element.name().is_some()
    }) {
        first_named[element.node] = Some(element);
    }
    for (index, node) in hierarchy.nodes.iter().enumerate().rev() {
        if let (Some(parent), Some(inner)) = (node.parent, first_named[index])
            && first_named[parent].is_none_or(|known| inner.node < known.node)
        {
            first_named[parent] = Some(inner);
        }
    }
    let page = without_times(title.unwrap_or_default());
    let mut duplicates: HashMap<(String, Rect), usize> = HashMap::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut identities = Vec::with_capacity(elements.len());
    for element in elements {
        // A mark in its keys tells a later task that this ref needs OCR.
        let digest = |text: String| {
            if element.ocr { format!("{OCR}{}", digest(text)) } else { digest(text) }
        };
        let row = if element.ocr { "" } else { row_label(hierarchy, &first_named, element) };
        // A field's placeholder goes away once it is typed in, and a slider's text is its value.
        let changeable =
            matches!(element.role, Role::Field | Role::Slider) && !element.id.is_empty();
        let name = if changeable { "" } else { element.name().unwrap_or_default() };
        let class = &hierarchy.nodes[element.node].class;
        // In a list, a time tells one row from another. Elsewhere it is likelier a player's or a
        // call's.
        let in_list = hierarchy
            .ancestors(element.node)
            .take(8)
            .any(|ancestor| hierarchy.nodes[ancestor].scrollable);
        let steady_row = if in_list { row.into() } else { without_times(row) };
        let loose = digest(format!(
            "{}\n{page}\n{class}\n{}\n{name}\n{steady_row}",
            element.package, element.id
        ));
        let labelled = digest(format!("{loose}\n{row}\n{:?}", element.labels()));
        let duplicate_number = duplicates
            .entry((labelled.clone(), element.bounds))
            .and_modify(|count| *count += 1)
            .or_default();
        let placed = digest(format!("{labelled}{}{duplicate_number}", element.bounds));
        let nameless = name.is_empty() && element.id.is_empty() && element.role != Role::List;
        for key in [&loose, &labelled] {
            *counts.entry(key.clone()).or_default() += 1;
        }
        identities.push(Identity {
            keys: [loose, labelled, placed],
            unique: if nameless { 2 } else { 0 },
        });
    }
    for identity in &mut identities {
        identity.unique =
            (identity.unique..2).find(|level| counts[&identity.keys[*level]] == 1).unwrap_or(2);
    }
    identities
}

impl Screen {
    /// The key that a ref to this element stands for.
    pub fn identity(&self, element: usize) -> &str {
        let identity = &self.identities[element];
        &identity.keys[identity.unique]
    }

    /// The one element that has this key. `None` if it is gone, or no longer the only one.
    pub fn find_identity(&self, key: &str) -> Option<usize> {
        let mut found = (0..self.elements.len())
            .filter(|index| self.identities[*index].keys.iter().any(|own| own == key));
        let first = found.next()?;
        if found.next().is_some() { None } else { Some(first) }
    }
}
