//! Text that is only in the pixels. It joins the hierarchy as nodes of its own, so that targets,
//! refs and policy treat it like any other.

use thenar_core::text::fold;

use crate::hierarchy::Node;
use crate::{Element, Point, Print, Rect, Role, Screen, Snapshot, Source};

/// The class of such a node.
pub(crate) const DRAWN: &str = "OcrText";
/// A surface with so many labels over it is only their backdrop, as in a Flutter app that exposes
/// its tree.
const ENOUGH_LABELS: usize = 4;

/// A line of text that OCR has read.
#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub text: String,
    pub bounds: Rect,
    /// Its text with that of the phrases after it, one more each time: a label may run over several
    /// lines.
    pub passages: Vec<String>,
}

/// What the host has made of a screen's pixels.
#[derive(Clone, Debug, Default)]
pub struct Pixels {
    /// Equal for equal pictures of the app.
    pub digest: String,
    pub print: Option<Print>,
    /// Why its text was not read, and how to get that.
    pub lack: Option<String>,
}

/// The form in which drawn text is compared. OCR drops and adds spaces and marks, and confuses a
/// few shapes. Marks inside or before a number stay, so that 1.5 is not 15.
pub fn ocr_key(text: &str) -> String {
    let letters: Vec<char> = fold(text).chars().collect();
    let is_digit = |place: usize| letters.get(place).is_some_and(char::is_ascii_digit);
    let kept = letters.iter().enumerate().filter_map(|(place, c)| match c {
        'i' | '1' | '|' => Some('l'),
        '0' => Some('o'),
        '.' | ',' | ':' | '/' if is_digit(place.wrapping_sub(1)) && is_digit(place + 1) => Some(*c),
        '-' if is_digit(place + 1) => Some(*c),
        c if c.is_alphanumeric() || "$€£¥%".contains(*c) => Some(*c),
        _ => None,
    });
    kept.collect()
}

impl Snapshot {
    /// The window in front.
    pub fn front_area(&self) -> Rect {
        self.front().map_or(self.display(), |root| self.hierarchy.nodes[root].bounds)
    }

    /// Adds the phrases that the tree does not have already to the window in front.
    pub fn add_drawn(&mut self, phrases: &[Phrase], pixels: Pixels) {
        self.pixels = Some(pixels);
        let Some(root) = self.front() else { return };
        let nodes = &mut self.hierarchy.nodes;
        let end = nodes[root].end;
        let window = nodes[root].bounds;
        let is_in_tree = |phrase: &&Phrase| {
            let centre = phrase.bounds.centre();
            let key = ocr_key(&phrase.text);
            let mut under = nodes[root..end]
                .iter()
                .filter(|node| node.is_visible() && node.bounds.contains(centre));
            under.any(|node| {
                let is_small = node.bounds.area() * 4 < window.area();
                if is_small && (!node.text.is_empty() || node.is_field()) {
                    return true;
                }
                // A web view has its page's title as its text.
                !node.class.ends_with("WebView")
                    && [&node.text, &node.description]
                        .iter()
                        .any(|text| ocr_key(text).contains(&key))
            })
        };
        let new = phrases.iter().filter(|phrase| !is_in_tree(phrase)).enumerate().map(
            |(place, phrase)| Node {
                parent: Some(root),
                root,
                end: end + place + 1,
                class: DRAWN.into(),
                package: nodes[root].package.clone(),
                text: phrase.text.clone(),
                hint: phrase.passages.join("\n"),
                bounds: phrase.bounds,
                drawing_order: i32::MAX,
                ..Node::default()
            },
        );
        let new: Vec<Node> = new.collect();
        nodes[root].end += new.len();
        for later in &mut nodes[end..] {
            later.parent = later.parent.map(|parent| parent + new.len());
            later.root += new.len();
            later.end += new.len();
        }
        nodes.splice(end..end, new);
    }
}

impl Screen {
    /// Whether the tree says too little of what is drawn. A short page of ordinary widgets says all
    /// that there is.
    pub fn is_blind(&self) -> bool {
        let snapshot = &self.snapshot;
        let nodes = &self.snapshot.hierarchy.nodes;
        let Some(root) = snapshot.front() else { return false };
        if !self.in_scope || snapshot.is_locked() || snapshot.windows.awake == Some(false) {
            return false;
        }
        let own = &nodes[root..nodes[root].end];
        let window = nodes[root].bounds;
        let is_labelled_in_tree = |element: &&Element| {
            !element.ocr
                && element.role != Role::Opaque
                && (element.name().is_some() || !element.value.is_empty())
        };
        let labels: Vec<Rect> = self
            .content()
            .map(|(_, element)| element)
            .filter(is_labelled_in_tree)
            .map(|element| element.bounds)
            .collect();
        let labels_over = |area: Rect| {
            labels
                .iter()
                .filter(|label| label.area() * 2 < area.area() && area.contains(label.centre()))
                .count()
        };
        let opaque = |element: &Element| {
            element.role == Role::Opaque
                && element.bounds.area() * 4 >= window.area()
                && labels_over(element.bounds) < ENOUGH_LABELS
        };
        // A view that draws itself is reported as a plain one, with nothing inside.
        let canvas = |(place, node): (usize, &Node)| {
            let empty =
                node.end == root + place + 1 && node.class == "View" && node.text.is_empty();
            empty
                && node.is_visible()
                && node.bounds.area() * 2 >= window.area()
                && labels_over(node.bounds) == 0
        };
        let is_widget = |node: &Node| {
            node.is_visible() && (node.is_field() || node.checkable || node.class == "ProgressBar")
        };
        matches!(snapshot.source, Source::NoTree(_))
            || labels.is_empty() && !own.iter().any(is_widget)
            || labels.len() <= 2 && own.iter().enumerate().any(canvas)
            || self.elements.iter().any(opaque)
    }

    /// Where there is no tree, the line right beneath a drawn one is its summary, as in a row of
    /// Settings.
    pub fn drawn_summary(&self, element: usize) -> Option<&str> {
        let own = self.elements[element].bounds;
        let is_beneath = |other: &&Element| {
            (other.bounds.left - own.left).abs() < own.height() / 2
                && (0..own.height() * 3 / 2).contains(&(other.bounds.top - own.bottom))
        };
        match self.snapshot.source {
            Source::NoTree(_) => self.elements.iter().find(is_beneath)?.name(),
            Source::ActiveWindow | Source::AllWindows | Source::AllWindowsAndUnderKeyboard => None,
        }
    }

    /// The drawn phrases that may be on the same button as this point. A button's edges are not
    /// known, so away from any text it reaches far.
    pub(crate) fn drawn_near(&self, point: Point) -> Vec<usize> {
        let drawn = || self.content().filter(|(_, element)| element.ocr);
        let mut near: Vec<(usize, &Element)> =
            match drawn().find(|(_, element)| element.bounds.contains(point)) {
                Some((_, touched)) => {
                    let height = touched.bounds.height();
                    let around = touched.bounds.grown(height, height / 2);
                    drawn().filter(|(_, other)| other.bounds.overlaps(around)).collect()
                }
                None => {
                    let wide = self.snapshot.display().width() / 2;
                    drawn()
                        .filter(|(_, other)| {
                            other.bounds.grown(wide, other.bounds.height() * 2).contains(point)
                        })
                        .collect()
                }
            };
        near.sort_by_key(|(_, other)| {
            (
                (other.bounds.centre().y - point.y).abs() / 16,
                (other.bounds.centre().x - point.x).abs(),
            )
        });
        near.into_iter().map(|(index, _)| index).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::ocr_key;

    #[test]
    fn shapes_may_be_confused_and_amounts_may_not() {
        assert_eq!(ocr_key("Sign In!"), ocr_key("Sign ln"));
        for (one, other) in
            [("1.5", "15"), ("-5", "5"), ("$5", "5"), ("Level 1", "Level 11"), ("On", "Off")]
        {
            assert_ne!(ocr_key(one), ocr_key(other));
        }
    }
}
