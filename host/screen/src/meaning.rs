//! What pressing an element would mean, as far as the screen's text tells. Policy judges this.

use crate::{Element, Point, Rect, Role, Screen};

/// A window with no more elements than this is read as one question, like a dialog.
const MAX_DIALOG_ELEMENTS: usize = 12;
const MAX_LINES: usize = 50;
/// A label with more letters than this says something, and is not only a button's name.
const MAX_BUTTON_NAME_CHARS: usize = 24;
/// The longest amount that is still joined to a currency in the view beside it.
const MAX_AMOUNT_CHARS: usize = 12;

/// What a control is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Page,
    Dialog,
    Keypad,
}

/// What the screen says around a control.
#[derive(Clone, Debug)]
pub struct Context {
    pub setting: Setting,
    /// The text that it answers: all of a dialog's, or a page's title and the lines just before it.
    pub question: Vec<String>,
    /// All else that the page shows, with its rows and fields. An amount can stand anywhere in it.
    pub page: Vec<String>,
}

/// Whether it is one digit, perhaps with a dialler's letters, or with a word before it as in "Digit
/// 5".
fn is_digit_key(element: &Element) -> bool {
    let mut words = element.name().unwrap_or_default().split([' ', ',']).take(2);
    let is_digit = |word: &str| word.chars().count() == 1 && word.contains(char::is_numeric);
    let is_key_shaped = element.bounds.width() < element.bounds.height() * 4;
    words.next().is_some_and(is_digit) || is_key_shaped && words.next().is_some_and(is_digit)
}

impl Screen {
    /// The elements that answer for a press on this one: itself, the control that the touch goes
    /// to, and, if that has no name, the button it is part of or the text drawn over it.
    pub fn pressed_with(&self, element: Option<usize>, point: Option<Point>) -> Vec<usize> {
        let hierarchy = &self.snapshot.hierarchy;
        let mut pressed: Vec<usize> =
            element.into_iter().chain(point.and_then(|point| self.control_at(point))).collect();
        pressed.dedup();
        for index in
            pressed.clone().into_iter().filter(|index| self.elements[*index].name().is_none())
        {
            let own = &self.elements[index];
            let named = || self.content().filter(|(_, other)| other.name().is_some());
            let outer = named()
                .filter(|(_, other)| {
                    other.role.is_control() && hierarchy.encloses(other.node, own.node)
                })
                .last();
            let over = named().filter(|(_, other)| {
                let shared = other.bounds.intersect(own.bounds).area();
                other.role != Role::List && shared * 2 > other.bounds.area().min(own.bounds.area())
            });
            // A backdrop lies under everything, and is not named by it.
            let over: Vec<usize> = over.map(|(index, _)| index).take(4).collect();
            if let Some((outer_index, _)) = outer {
                pressed.push(outer_index);
            }
            if over.len() < 4 {
                pressed.extend(over);
            }
        }
        if let Some(point) = point
            && pressed.iter().all(|index| self.lacks_useful_name(*index))
        {
            let near: Vec<usize> = self
                .drawn_near(point)
                .into_iter()
                .filter(|index| !pressed.contains(index))
                .collect();
            pressed.extend(near);
        }
        pressed
    }

    /// Whether the tree gives it no name that says what a touch there does.
    fn lacks_useful_name(&self, index: usize) -> bool {
        let element = &self.elements[index];
        element.ocr
            || element.name().is_none()
            || element.bounds.area() * 4 >= self.snapshot.front_area().area()
    }

    /// Whether it is a button, as opposed to a row or a card that takes taps. Toolkits that draw
    /// their own buttons give a group with one label, outside any list.
    pub fn is_plain_button(&self, element: usize) -> bool {
        let hierarchy = &self.snapshot.hierarchy;
        let own = &self.elements[element];
        let is_button = |node: &usize| hierarchy.nodes[*node].class.ends_with("Button");
        let stands_alone = || {
            let scrolls =
                hierarchy.ancestors(own.node).any(|node| hierarchy.nodes[node].scrollable);
            own.labels().len() == 1
                && !scrolls
                && !self.is_row(element)
                && !self.snapshot.is_dialog()
        };
        own.role == Role::Button
            && (is_button(&own.node) || own.parts.iter().any(is_button) || stands_alone())
    }

    /// The elements that a finger passes over between two points in line.
    pub fn crossed_by(&self, from: Point, to: Point) -> Vec<usize> {
        let path = Rect::new(
            from.x.min(to.x),
            from.y.min(to.y),
            from.x.max(to.x) + 1,
            from.y.max(to.y) + 1,
        );
        // A slider's words lie on its track, which is taller than they are.
        let is_crossed = |element: &Element| {
            let reach = if from.y == to.y && element.role == Role::Text {
                element.bounds.height().min(80)
            } else {
                0
            };
            element.role != Role::List && element.bounds.grown(0, reach).overlaps(path)
        };
        self.content()
            .filter(|(_, element)| is_crossed(element))
            .map(|(index, _)| index)
            .take(MAX_LINES)
            .collect()
    }

    /// The buttons outside every list, such as a toolbar's. Enter in a field may do what one of
    /// them does.
    pub fn fixed_buttons(&self) -> Vec<usize> {
        let is_fixed = |(index, element): &(usize, &Element)| {
            element.role == Role::Button && !self.is_row(*index)
        };
        self.content().filter(is_fixed).map(|(index, _)| index).take(MAX_LINES).collect()
    }

    /// Rows beneath a search field are its results. A form can lie in a list too, but its buttons
    /// are buttons.
    fn is_row(&self, element: usize) -> bool {
        let hierarchy = &self.snapshot.hierarchy;
        let is_list = |node: usize| {
            ["RecyclerView", "ListView"]
                .iter()
                .any(|end| hierarchy.nodes[node].class.ends_with(end))
        };
        !self.node(element).class.ends_with("Button")
            && hierarchy.ancestors(self.elements[element].node).any(is_list)
    }

    /// The buttons that Enter may press. In a field it submits, like the buttons that follow the
    /// field.
    pub fn pressed_by_enter(&self) -> Vec<usize> {
        let controls = |from: usize| {
            (from..self.elements.len()).filter(|index| self.elements[*index].role == Role::Button)
        };
        match self.focused() {
            Some(field) if self.elements[field].role == Role::Field => {
                let own = self.elements[field].bounds;
                let is_on_same_line = |index: &usize| {
                    self.elements[*index].bounds.top < own.bottom
                        && own.top < self.elements[*index].bounds.bottom
                };
                controls(0)
                    .filter(is_on_same_line)
                    .chain(controls(field).filter(|index| !self.is_row(*index)).take(3))
                    .collect()
            }
            Some(control) => self.pressed_with(Some(control), None),
            // With nothing focused, Android picks a control itself.
            None => controls(0)
                .chain((0..self.elements.len()).filter(|index| self.elements[*index].ocr))
                .take(200)
                .collect(),
        }
    }

    fn lines_of(&self, elements: impl Iterator<Item = usize>) -> Vec<String> {
        elements
            .take(MAX_LINES)
            .flat_map(|index| self.elements[index].labels())
            .map(Into::into)
            .collect()
    }

    /// What these elements show, fields' values too. A sign and its number can be two views, and
    /// are joined.
    fn shown_by(&self, elements: impl Iterator<Item = usize>) -> Vec<String> {
        let elements = elements.take(MAX_LINES * 2).map(|index| &self.elements[index]);
        let lines: Vec<&str> =
            elements.flat_map(|own| own.labels().into_iter().chain([own.value.as_str()])).collect();
        let lines: Vec<&str> = lines.into_iter().filter(|line| !line.is_empty()).collect();
        let is_split = |pair: &&[&str]| {
            pair.iter().any(|line| line.chars().count() == 1)
                && pair.iter().all(|line| line.chars().count() <= MAX_AMOUNT_CHARS)
        };
        let joined = lines.windows(2).filter(is_split).map(|pair| pair.join(" "));
        lines.iter().map(ToString::to_string).chain(joined).collect()
    }

    /// What the screen says of a field: the text since the control before it, and the title if it
    /// is the only one.
    fn field_context(&self, field: usize) -> Context {
        let own = self.elements[field].bounds;
        let is_sibling = |index: &usize| {
            self.elements[*index].role == Role::Field && self.elements[*index].bounds.top == own.top
        };
        let before = (0..field)
            .rev()
            .skip_while(is_sibling)
            .take_while(|index| self.elements[*index].role == Role::Text);
        let mut question = self.lines_of(before.take(3));
        if self.fields().iter().all(is_sibling) {
            question.extend(self.title.clone());
        } else {
            question.retain(|line| Some(line) != self.title.as_ref());
        }
        Context { setting: Setting::Page, question, page: Vec::new() }
    }

    pub fn context_of(&self, element: usize) -> Context {
        if self.elements[element].role == Role::Field {
            return self.field_context(element);
        }
        let root = self.node(element).root;
        let in_window: Vec<usize> =
            (0..self.elements.len()).filter(|index| self.node(*index).root == root).collect();
        let is_key = |index: &usize| is_digit_key(&self.elements[*index]);
        let setting =
            if is_key(&element) && in_window.iter().filter(|index| is_key(index)).count() >= 9 {
                Setting::Keypad
            } else if self.snapshot.is_dialog() {
                Setting::Dialog
            } else {
                Setting::Page
            };
        // A dialog drawn inside the page's own window has its text just before its buttons.
        let is_whole = setting != Setting::Page || in_window.len() <= MAX_DIALOG_ELEMENTS;
        let is_question =
            |index: &usize| is_whole || (element.saturating_sub(4)..element).contains(index);
        // A sheet or a modal often takes taps itself, so its text is a control's label.
        let is_message = |other: &Element| {
            self.snapshot.hierarchy.encloses(other.node, self.elements[element].node)
                || setting == Setting::Dialog
                    && other
                        .labels()
                        .iter()
                        .any(|label| label.chars().count() > MAX_BUTTON_NAME_CHARS)
        };
        let carries_text = |index: &usize| match self.elements[*index].role {
            Role::Text => true,
            Role::Field => setting == Setting::Keypad,
            Role::Button => is_message(&self.elements[*index]),
            Role::Switch
            | Role::Checkbox
            | Role::Radio
            | Role::Slider
            | Role::List
            | Role::Opaque => false,
        };
        let others = || in_window.iter().copied().filter(|index| *index != element);
        let asking = others().filter(carries_text).filter(is_question);
        let question = self.title.iter().cloned().chain(self.lines_of(asking)).collect();
        Context { setting, question, page: self.shown_by(others()) }
    }

    /// The text nearest to an element, for a person who is asked about it, with whatever else on
    /// the screen `matters`. It is in reading order.
    pub fn text_around(
        &self,
        element: Option<usize>,
        matters: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        const MAX_NEAR: usize = 8;
        const MAX_LINES: usize = 24;
        let mut others: Vec<_> =
            self.content().filter(|(index, _)| Some(*index) != element).collect();
        others.sort_by_key(|(index, _)| index.abs_diff(element.unwrap_or_default()));
        let mut near = 0;
        let mut lines = Vec::new();
        for (index, other) in others {
            // A caption is another element's text, which gets a line of its own.
            let text = if other.value.is_empty() {
                other.own_labels().join(" ")
            } else {
                other.value.replace('\n', " ")
            };
            let text = thenar_core::text::shorten(&text, 160);
            if near < MAX_NEAR && (other.role == Role::Text || !other.value.is_empty()) {
                near += 1;
                lines.push((index, text));
            } else if lines.len() < MAX_LINES && matters(&text) {
                lines.push((index, text));
            }
        }
        lines.sort();
        lines.into_iter().map(|(_, text)| text).collect()
    }
}
