//! Text fields: which is which on a later screen, what they hold, and rows of boxes.

use crate::{Element, Hierarchy, Mask, Role, Screen, typed};

/// A row needs this many fields to be one value in boxes, as a code or a card number is.
const MIN_BOXES: usize = 3;

/// The fields in a row that starts with this one.
fn row_from(elements: &[Element], first: usize) -> Vec<usize> {
    let mut row = vec![first];
    for (index, next) in elements.iter().enumerate().skip(first + 1).take(40) {
        let last = elements[row[row.len() - 1]].bounds;
        if next.role == Role::Field && next.bounds.top == last.top && next.bounds.left >= last.right
        {
            row.push(index);
        }
    }
    row
}

/// Hides a secret that is spread over a row of boxes, where no one of them shows it.
pub(crate) fn mask_boxes(hierarchy: &Hierarchy, elements: &mut [Element], mask: &Mask) {
    if mask.is_empty() {
        return;
    }
    for first in 0..elements.len() {
        if elements[first].role != Role::Field {
            continue;
        }
        let row = row_from(elements, first);
        let whole: String =
            row.iter().map(|index| hierarchy.nodes[elements[*index].node].text.as_str()).collect();
        if row.len() >= MIN_BOXES && mask.finds(&whole) {
            for index in row {
                elements[index].masked = true;
                elements[index].value =
                    if elements[index].password { "" } else { Mask::SHOWN }.into();
            }
        }
    }
}

impl Screen {
    pub(crate) fn fields(&self) -> Vec<usize> {
        self.content()
            .filter(|(_, element)| element.role == Role::Field)
            .map(|(index, _)| index)
            .collect()
    }

    /// This field and those after it, if it starts a row of boxes. Otherwise it alone.
    pub fn boxes(&self, field: usize) -> Vec<usize> {
        let row = row_from(&self.elements, field);
        if row.len() >= MIN_BOXES { row } else { vec![field] }
    }

    /// The field here that `field` was on the screen `before`. Typing can change its name, and a
    /// keyboard its place.
    pub fn same_field(&self, before: &Self, field: usize) -> Option<usize> {
        let is_field = |index: &usize| self.elements[*index].role == Role::Field;
        if let Some(found) = self.find_identity(before.identity(field)).filter(is_field) {
            return Some(found);
        }
        let id = &before.elements[field].id;
        let with_id = |screen: &Self| -> Vec<usize> {
            screen.fields().into_iter().filter(|index| screen.elements[*index].id == *id).collect()
        };
        let then = with_id(before);
        let now = with_id(self);
        let is_only_one = !id.is_empty() && then.len() == 1;
        // Where fields have no id of their own, the order tells them apart, if the page has not
        // scrolled.
        let is_same_page = self.snapshot.windows.focus == before.snapshot.windows.focus
            && then.iter().zip(&now).all(|(then, now)| {
                let then = &before.elements[*then];
                let now = &self.elements[*now];
                then.bounds.left == now.bounds.left
                    && (then.name() == now.name() || then.focused || now.focused)
            });
        if then.len() != now.len() || !(is_only_one || is_same_page) {
            return None;
        }
        then.iter().position(|index| *index == field).map(|place| now[place])
    }

    /// A field's text as the phone gave it, secrets included. Only for reading back what was typed.
    pub fn raw_text(&self, element: usize) -> &str {
        let node = self.node(element);
        if node.text == node.hint || self.elements[element].unshown_hint.is_some() {
            ""
        } else {
            &node.text
        }
    }

    /// The field's placeholder, as far as it is known.
    pub fn hint(&self, field: usize) -> &str {
        &self.node(field).hint
    }

    /// The field's text, if the dump does not prove whether that is a value or a placeholder.
    pub fn unproven_text(&self, field: usize) -> Option<&str> {
        let node = self.node(field);
        if node.may_be_placeholder { Some(node.text.as_str()) } else { None }
    }

    /// Whether the field, or the row of boxes that it starts, shows `text`. A password is checked
    /// by its length.
    pub fn field_holds(&self, field: usize, text: &str) -> bool {
        let node = self.node(field);
        let password = self.elements[field].password;
        // What looks like a placeholder only by its words may have been typed.
        let own =
            if node.may_be_placeholder && !password { &node.text } else { self.raw_text(field) };
        let spread: String =
            self.boxes(field).into_iter().map(|index| self.raw_text(index)).collect();
        [own, &spread].into_iter().any(|shown| {
            typed::shows(shown, text) || password && typed::dots_stand_for(shown, text)
        })
    }
}
