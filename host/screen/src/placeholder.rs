//! Up to Android 14 the stock dump has no `hint`, and gives an empty field's placeholder as its
//! text.

use serde::{Deserialize, Serialize};
use thenar_core::sha256;
use thenar_core::text::gist;

use crate::Hierarchy;

/// What typing into a field has shown of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownField {
    pub id: String,
    /// Empty if it has not been seen.
    pub placeholder: String,
    /// The digest of what it showed after typing. `None` if that is private.
    value: Option<String>,
}

impl KnownField {
    pub fn new(id: &str, placeholder: &str, value: Option<&str>) -> Self {
        Self { id: id.into(), placeholder: placeholder.into(), value: value.map(sha256) }
    }
}

impl Hierarchy {
    /// Marks the fields whose text may be a placeholder. Web pages and Compose give an empty field
    /// no text.
    pub(crate) fn mark_possible_placeholders(&mut self) {
        let mut drawn_by_app = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let is_host = node.class.ends_with("WebView") || node.class.ends_with("ComposeView");
            drawn_by_app[index] = is_host || node.parent.is_some_and(|parent| drawn_by_app[parent]);
            let is_dots = node.password
                && (node.text.contains(['•', '●', '*']) || node.text.chars().count() == 1);
            node.may_be_placeholder =
                node.is_field() && !node.text.is_empty() && !is_dots && !drawn_by_app[index];
            // Nobody types "Email" into the field whose id is email.
            let words = gist(&node.text);
            if node.may_be_placeholder && words.len() > 2 && gist(node.id()).contains(&words) {
                node.hint.clone_from(&node.text);
            }
        }
    }

    /// Whether [`Hierarchy::recall_fields`] could add anything.
    pub fn has_fields_without_hints(&self) -> bool {
        !self.has_hints && self.nodes.iter().any(|node| node.is_field())
    }

    /// Gives a field its hint back if it shows a known placeholder, or the value that was typed
    /// over one.
    pub fn recall_fields(&mut self, known: &[KnownField]) {
        for node in self.nodes.iter_mut().filter(|node| node.is_field() && !node.text.is_empty()) {
            let is_filled_password =
                node.password && !node.may_be_placeholder && !node.id().is_empty();
            let fits = |field: &&KnownField| {
                field.id == node.id()
                    && (field.placeholder == node.text
                        || field.value == Some(sha256(&node.text))
                        || is_filled_password)
            };
            if let Some(field) = known.iter().rfind(fits) {
                node.hint = field.placeholder.clone();
                node.may_be_placeholder = false;
            }
        }
    }
}
