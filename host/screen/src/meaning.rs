//! What pressing an element would mean, as far as the screen's text tells. Policy judges this.

use crate::{Point, Role, Screen, without_clocks};

/// A window with no more elements than this is read as one question, like a dialog.
const FEW: usize = 12;

impl Screen {
    /// The elements that answer for a press on this one: itself, the control that the touch goes to, and,
    /// if that has no name, the button it is part of or the text drawn over it.
    pub fn pressed_with(&self, element: Option<usize>, point: Option<Point>) -> Vec<usize> {
        let hierarchy = &self.snapshot.hierarchy;
        let mut pressed: Vec<usize> =
            element.into_iter().chain(point.and_then(|point| self.control_at(point))).collect();
        pressed.dedup();
        for index in pressed.clone().into_iter().filter(|index| self.elements[*index].name().is_none()) {
            let own = &self.elements[index];
            let named = || self.content().filter(|(_, other)| other.name().is_some());
            let outer =
                named().filter(|(_, other)| other.role.is_control() && hierarchy.encloses(other.node, own.node)).last();
            let over = named().filter(|(_, other)| {
                let shared = other.bounds.intersect(own.bounds).area();
                other.role != Role::List && shared * 2 > other.bounds.area().min(own.bounds.area())
            });
            // A backdrop lies under everything, and is not named by it.
            let over: Vec<usize> = over.map(|(index, _)| index).take(4).collect();
            pressed.extend(outer.map(|(index, _)| index).into_iter().chain(if over.len() < 4 {
                over
            } else {
                Vec::new()
            }));
        }
        if let Some(point) = point.filter(|_| pressed.iter().all(|index| self.is_mute(*index))) {
            let near: Vec<usize> =
                self.drawn_near(point).into_iter().filter(|index| !pressed.contains(index)).collect();
            pressed.extend(near);
        }
        pressed
    }

    /// Whether the tree gives it no name that says what a touch there does.
    fn is_mute(&self, index: usize) -> bool {
        let element = &self.elements[index];
        element.ocr || element.name().is_none() || element.bounds.area() * 4 >= self.snapshot.front_area().area()
    }

    /// The buttons that Enter may press. In a field it submits, like the buttons that follow the field.
    pub fn pressed_by_enter(&self) -> Vec<usize> {
        let controls =
            |from: usize| (from..self.elements.len()).filter(|index| self.elements[*index].role == Role::Button);
        match self.focused() {
            Some(field) if self.elements[field].role == Role::Field => {
                let own = self.elements[field].bounds;
                let level = |index: &usize| {
                    self.elements[*index].bounds.top < own.bottom && own.top < self.elements[*index].bounds.bottom
                };
                // Rows beneath a search field are its results. A form can lie in a list too, but its buttons are buttons.
                let is_row = |index: &usize| {
                    !self.node(*index).class.ends_with("Button")
                        && self.snapshot.hierarchy.ancestors(self.elements[*index].node).any(|ancestor| {
                            let class = &self.snapshot.hierarchy.nodes[ancestor].class;
                            class.ends_with("RecyclerView") || class.ends_with("ListView")
                        })
                };
                controls(0).filter(level).chain(controls(field).filter(|index| !is_row(index)).take(3)).collect()
            }
            Some(control) => self.pressed_with(Some(control), None),
            // With nothing focused, Android picks a control itself.
            None => controls(0)
                .chain((0..self.elements.len()).filter(|index| self.elements[*index].ocr))
                .take(200)
                .collect(),
        }
    }

    /// The text of the question that this button answers: a dialog's text, or else the page's title.
    pub fn question_for(&self, element: usize) -> Vec<String> {
        let root = self.node(element).root;
        let window = self.snapshot.hierarchy.nodes[root].bounds;
        let in_window: Vec<usize> = (0..self.elements.len()).filter(|index| self.node(*index).root == root).collect();
        let whole = in_window.len() <= FEW || window.area() * 4 < self.snapshot.display().area() * 3 || window.left > 0;
        // A dialog drawn inside the page's own window: its text comes just before its buttons.
        let texts = in_window.iter().filter(|index| self.elements[**index].role == Role::Text);
        let texts = texts.filter(|index| whole || (element.saturating_sub(4)..element).contains(*index));
        let lines = texts.take(50).flat_map(|index| self.elements[*index].labels()).map(Into::into);
        self.title.iter().cloned().chain(lines).collect()
    }

    /// All the text outside the system bars, clocks aside. An approval is bound to it.
    pub fn steady_text(&self) -> String {
        let lines = self.content().map(|(index, element)| {
            format!(
                "{}\u{1}{}\u{1}{:?}\n",
                without_clocks(&element.labels().join("\u{1}")),
                without_clocks(self.raw_text(index)),
                element.checked
            )
        });
        lines.collect()
    }

    /// The text nearest to an element, in reading order, for a person who is asked about it.
    pub fn text_around(&self, element: Option<usize>) -> Vec<String> {
        let says = |(index, other): &(usize, &crate::Element)| {
            Some(*index) != element && (other.role == Role::Text || !other.value.is_empty())
        };
        let mut near: Vec<_> = self.content().filter(says).collect();
        near.sort_by_key(|(index, _)| index.abs_diff(element.unwrap_or_default()));
        near.truncate(8);
        near.sort_by_key(|(index, _)| *index);
        let text = |other: &crate::Element| {
            if other.value.is_empty() { other.labels().join(" ") } else { other.value.replace('\n', " ") }
        };
        near.into_iter().map(|(_, other)| thenar_core::text::shorten(&text(other), 160)).collect()
    }
}
