//! Turns nodes into elements: a control with the labels inside it, or a piece of text.

use thenar_core::ElementInfo;

use crate::drawn::DRAWN;
use crate::hierarchy::{Hierarchy, Node};
use crate::{Rect, Sight, fold, label};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Button,
    Field,
    Switch,
    Checkbox,
    Radio,
    Slider,
    List,
    Text,
    /// A web view or canvas that says nothing of what it shows.
    Opaque,
}

impl Role {
    pub const ALL: [Self; 9] = [
        Self::Button,
        Self::Field,
        Self::Switch,
        Self::Checkbox,
        Self::Radio,
        Self::Slider,
        Self::List,
        Self::Text,
        Self::Opaque,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Button => "button",
            Self::Field => "field",
            Self::Switch => "switch",
            Self::Checkbox => "checkbox",
            Self::Radio => "radio",
            Self::Slider => "slider",
            Self::List => "list",
            Self::Text => "text",
            Self::Opaque => "opaque",
        }
    }

    fn of_checkable(node: &Node) -> Self {
        if node.class.contains("Radio") {
            Self::Radio
        } else if node.class.contains("Check") || node.class.contains("Chip") {
            Self::Checkbox
        } else {
            Self::Switch
        }
    }

    /// Whether pressing it is what it is for.
    pub fn is_control(self) -> bool {
        !matches!(self, Self::List | Self::Text | Self::Opaque)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Text,
    Description,
    Hint,
    /// Text beside a field or switch that has no name of its own.
    Caption,
}

/// One text, description or hint.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub source: Source,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub(crate) node: usize,
    /// The nodes inside it whose labels and states it has taken over.
    pub(crate) parts: Vec<usize>,
    pub(crate) sources: Vec<Label>,
    pub role: Role,
    pub package: String,
    pub id: String,
    pub bounds: Rect,
    /// What a field holds, or where a slider stands. It is empty for a password.
    pub value: String,
    /// What the app says of its state, where no flag does.
    pub state: String,
    pub checked: Option<bool>,
    pub disabled: bool,
    pub focused: bool,
    pub selected: bool,
    pub password: bool,
    pub scrollable: bool,
    /// OCR read it from the pixels.
    pub ocr: bool,
    /// For such an element, its text run on into the phrases after it.
    pub(crate) passages: Vec<String>,
    /// A secret was hidden in its text.
    pub masked: bool,
    /// It is in the status or navigation bar, which changes by itself.
    pub in_system_bar: bool,
    /// It is a running clock or timer.
    pub is_clock: bool,
    /// Its value may be only a placeholder.
    pub value_or_hint: bool,
    /// What is very likely a password field's placeholder. A target may name it, but it is not
    /// shown.
    pub(crate) unshown_hint: Option<String>,
}

impl Element {
    fn lines(&self, wanted: impl Fn(Source) -> bool) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        let lines =
            self.sources.iter().filter(|label| wanted(label.source)).flat_map(|label| &label.lines);
        lines.map(String::as_str).filter(|line| seen.insert(*line)).collect()
    }

    /// Every line of its labels, once each. The first is its name.
    pub fn labels(&self) -> Vec<&str> {
        self.lines(|_| true)
    }

    pub(crate) fn own_labels(&self) -> Vec<&str> {
        self.lines(|source| source != Source::Caption)
    }

    pub fn name(&self) -> Option<&str> {
        self.sources.first().and_then(|label| label.lines.first()).map(String::as_str)
    }

    /// What to call it in a message.
    pub fn describe(&self) -> String {
        match self.name() {
            Some(name) => thenar_core::text::shorten(name, 80),
            None if !self.id.is_empty() => format!("#{}", self.id),
            None => format!("unlabelled {}", self.role.as_str()),
        }
    }

    pub fn is_named(&self, label: &str) -> bool {
        let wanted = fold(label);
        self.labels().iter().any(|line| fold(line) == wanted)
    }

    /// Whether the view gives it a ref.
    pub fn is_actionable(&self) -> bool {
        self.role != Role::Text || self.ocr
    }

    pub fn states(&self) -> Vec<&'static str> {
        let states = [
            (self.checked == Some(true), "checked"),
            (self.checked == Some(false), "unchecked"),
            (self.disabled, "disabled"),
            (self.focused, "focused"),
            (self.selected, "selected"),
            (self.password, "password"),
            (self.scrollable, "scrollable"),
            (self.ocr, "ocr"),
            (self.value_or_hint, "value-or-hint"),
        ];
        states.into_iter().filter(|(applies, _)| *applies).map(|(_, name)| name).collect()
    }

    pub fn info(&self, number: u64) -> ElementInfo {
        ElementInfo {
            target: format!("@e{number}"),
            role: self.role.as_str().into(),
            labels: self.labels().into_iter().map(Into::into).collect(),
            text: if self.role == Role::Field {
                self.value.clone()
            } else {
                self.labels().join("\n")
            },
            id: self.id.clone(),
            states: self.states().into_iter().map(Into::into).collect(),
            partial: false,
            bounds: self.bounds.sides(),
        }
    }

    fn new(index: usize, node: &Node, role: Role, package: &str, sight: &Sight<'_>) -> Self {
        let mut element = Self {
            node: index,
            parts: Vec::new(),
            sources: Vec::new(),
            role,
            package: package.into(),
            id: thenar_core::text::one_line(&sight.mask.apply(node.id())),
            bounds: node.bounds,
            value: String::new(),
            state: String::new(),
            checked: if node.checkable { Some(node.checked) } else { None },
            disabled: node.disabled,
            focused: node.focused,
            selected: node.selected,
            password: node.password,
            scrollable: node.scrollable,
            ocr: node.class == DRAWN,
            passages: Vec::new(),
            masked: false,
            in_system_bar: false,
            is_clock: false,
            value_or_hint: false,
            unshown_hint: None,
        };
        if role != Role::Field {
            element.add_label(Source::Text, &node.text, sight);
        } else if !node.password && node.text != node.hint {
            element.value = element.clean(&node.text, sight).join("\n");
            element.value_or_hint = node.may_be_placeholder;
        } else if node.may_be_placeholder && node.text != node.hint {
            element.unshown_hint = Some(fold(&sight.mask.apply(&node.text)));
        }
        if let (Role::Slider, Some(percent)) = (role, node.percent) {
            element.value = format!("{percent}%");
        }
        if !node.checkable && !node.password && node.state != element.value {
            element.state = element.clean(&node.state, sight).join(" ");
        }
        // Some apps repeat what a password field holds in its description.
        if !(node.password && node.description == node.text) {
            element.add_label(Source::Description, &node.description, sight);
        }
        if element.ocr {
            element.passages = element.clean(&node.hint, sight);
        } else {
            element.add_label(Source::Hint, &node.hint, sight);
        }
        element
    }

    fn clean(&mut self, text: &str, sight: &Sight<'_>) -> Vec<String> {
        self.masked |= sight.mask.finds(text);
        let text = sight.mask.apply(text);
        label::lines(&if sight.redact { crate::redact(&text) } else { text }).collect()
    }

    fn add_label(&mut self, source: Source, text: &str, sight: &Sight<'_>) {
        if text.is_empty() {
            return;
        }
        let lines = self.clean(text, sight);
        if !lines.is_empty() {
            self.sources.push(Label { source, lines });
        }
    }

    fn absorb(&mut self, index: usize, node: &Node, sight: &Sight<'_>) {
        self.parts.push(index);
        self.selected |= node.selected;
        self.focused |= node.focused;
        if node.checkable {
            self.role = Role::of_checkable(node);
            self.checked = Some(node.checked);
            self.disabled |= node.disabled;
        }
        if !self.password || node.text.chars().any(|c| c != '•') {
            self.add_label(Source::Text, &node.text, sight);
        }
        self.add_label(Source::Description, &node.description, sight);
        self.add_label(Source::Hint, &node.hint, sight);
    }
}

/// What lies inside a node.
#[derive(Clone, Copy, Default)]
struct DescendantCounts {
    labels: usize,
    controls: usize,
    /// Switches that take no touch, because their row does.
    passive_switches: usize,
}

fn has_label(node: &Node) -> bool {
    [&node.text, &node.description, &node.hint].iter().any(|text| !text.trim().is_empty())
}

fn count_descendants(nodes: &[Node]) -> Vec<DescendantCounts> {
    let mut inside = vec![DescendantCounts::default(); nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let Some(parent) = node.parent else { continue };
        let own = inside[index];
        let shown = node.is_visible();
        inside[parent].labels += own.labels + usize::from(shown && has_label(node));
        inside[parent].controls += own.controls + usize::from(shown && node.takes_touch());
        if !node.takes_touch() {
            inside[parent].passive_switches +=
                own.passive_switches + usize::from(shown && node.checkable);
        }
    }
    inside
}

/// Whether any node inside a node has text or takes a touch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Empty,
    NotEmpty,
}

fn role_of(node: &Node, contents: Contents, window: Rect) -> Option<Role> {
    let is_canvas =
        ["WebView", "SurfaceView", "TextureView"].iter().any(|end| node.class.ends_with(end));
    let is_empty_canvas = is_canvas && contents == Contents::Empty;
    if node.is_field() {
        return Some(Role::Field);
    }
    if node.is_slider() {
        return Some(Role::Slider);
    }
    if node.checkable {
        return Some(Role::of_checkable(node));
    }
    if is_empty_canvas && node.bounds.area() * 10 > window.area() {
        return Some(Role::Opaque);
    }
    if node.scrollable && !node.class.ends_with("Spinner") && !is_empty_canvas {
        return Some(Role::List);
    }
    if node.takes_touch() || node.scrollable && !is_canvas {
        return Some(Role::Button);
    }
    // Older React Native gives its buttons the focus and a description, and does not call them
    // clickable.
    if node.focusable && node.class == "ViewGroup" && !node.description.is_empty() {
        return Some(Role::Button);
    }
    if !has_label(node) {
        return None;
    }
    if node.class.ends_with("Button") { Some(Role::Button) } else { Some(Role::Text) }
}

/// The visible elements of the windows that `package_of` gives a package for.
pub(crate) fn elements<'a>(
    hierarchy: &'a Hierarchy,
    sight: &Sight<'_>,
    package_of: impl Fn(&'a Node) -> Option<&'a str>,
) -> Vec<Element> {
    let nodes = &hierarchy.nodes;
    let inside = count_descendants(nodes);
    let content = hierarchy.content_counts();
    let mut elements: Vec<Element> = Vec::new();
    // For each node, the element that takes over the labels inside it.
    let mut owners: Vec<Option<usize>> = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        let owner = node.parent.and_then(|parent| owners[parent]);
        owners[index] = owner;
        let Some(package) = package_of(node) else { continue };
        if !node.is_visible() {
            continue;
        }
        let window = nodes[node.root].bounds;
        let contents = if content[node.end] == content[index + 1] {
            Contents::Empty
        } else {
            Contents::NotEmpty
        };
        let Some(role) = role_of(node, contents, window) else { continue };
        if let Some(owner) = owner
            && elements[owner].package == package
            && node.class != DRAWN
        {
            let owner = &mut elements[owner];
            let only_switch =
                owner.role == Role::Button && inside[owner.node].passive_switches == 1;
            if !node.takes_touch() && !node.scrollable && (!node.checkable || only_switch) {
                owner.absorb(index, node, sight);
                continue;
            }
        }
        // A clickable backdrop or page is not named by everything on it.
        let DescendantCounts { labels, controls, .. } = inside[index];
        let backdrop = labels > 12
            || controls > 4
            || (labels > 1 && node.bounds.area() * 2 > window.area() && window.height() > 600);
        owners[index] = if role.is_control() && !backdrop { Some(elements.len()) } else { None };
        elements.push(Element::new(index, node, role, package, sight));
    }
    // A web view nests an empty copy of itself.
    elements.dedup_by(|inner, outer| {
        inner.role == Role::Opaque && outer.role == Role::Opaque && inner.bounds == outer.bounds
    });
    elements.retain(|element| element.role != Role::Text || !element.sources.is_empty());
    add_captions(hierarchy, &mut elements);
    elements
}

/// Names fields, switches and sliders after the text that stands beside or just above them.
fn add_captions(hierarchy: &Hierarchy, elements: &mut [Element]) {
    for index in 0..elements.len() {
        let element = &elements[index];
        let is_toggle = element.checked.is_some();
        let is_state_word = |line: &&str| ["on", "off"].contains(&fold(line).as_str());
        let lacks_name = (is_toggle || element.role == Role::Slider)
            && element.labels().iter().all(is_state_word);
        if element.role != Role::Field && !lacks_name {
            continue;
        }
        let own = element.bounds;
        let is_on_same_line =
            |other: &&Element| other.bounds.top < own.bottom && own.top < other.bounds.bottom;
        let can_be_caption = |other: &&Element| {
            let row = other.role == Role::Button
                && (hierarchy.encloses(other.node, element.node)
                    || is_toggle && is_on_same_line(other));
            other.package == element.package
                && other.name().is_some()
                && (other.role == Role::Text || row)
        };
        let before = || elements[index.saturating_sub(3)..index].iter().filter(can_be_caption);
        let just_above = |other: &&Element| {
            (0..own.height().min(150)).contains(&(own.top - other.bounds.bottom + 8))
                && other.bounds.left < own.right
        };
        let caption = before()
            .find(is_on_same_line)
            .or_else(|| {
                elements.get(index + 1).filter(|next| {
                    is_toggle
                        && next.role == Role::Text
                        && is_on_same_line(next)
                        && can_be_caption(next)
                })
            })
            .or_else(|| {
                elements[..index]
                    .last()
                    .filter(|last| !is_toggle && can_be_caption(last) && just_above(last))
            });
        if let Some(name) = caption.and_then(Element::name) {
            let label = Label { source: Source::Caption, lines: vec![name.into()] };
            let sources = &mut elements[index].sources;
            sources.insert(if is_toggle { 0 } else { sources.len() }, label);
        }
    }
}
