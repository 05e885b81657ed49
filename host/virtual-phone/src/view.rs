//! What is on the display, and the XML that Android's dumpers write for it.

use std::fmt::Write;

/// Left, top, right, bottom.
pub(crate) type Area = [i32; 4];

/// What is inside a view of this class is drawn and takes touches, and no dump reports it.
pub(crate) const SURFACE: &str = "android.view.SurfaceView";
/// Text that is drawn and is in no dump either. A recording gives this class to what OCR read.
pub(crate) const DRAWN: &str = "OcrText";

pub(crate) fn area_contains([left, top, right, bottom]: Area, x: i32, y: i32) -> bool {
    (left..right).contains(&x) && (top..bottom).contains(&y)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct View {
    pub class: String,
    pub id: String,
    pub text: String,
    pub description: String,
    pub hint: String,
    pub area: Area,
    pub clickable: bool,
    pub long_clickable: bool,
    pub checked: Option<bool>,
    pub scrollable: bool,
    /// A clickable view is dumped as focusable even if this is false.
    pub focusable: bool,
    pub focused: bool,
    pub selected: bool,
    pub password: bool,
    pub disabled: bool,
    /// It is in the tree, and not visible to the user.
    pub hidden: bool,
    /// How far along a slider is.
    pub percent: Option<i32>,
    /// Its place in the order of painting, if that is not its place among its siblings.
    pub order: Option<usize>,
    /// The number by which its world finds the item behind it.
    pub tag: Option<usize>,
    pub children: Vec<View>,
}

impl View {
    /// `class` without a dot is one of `android.widget`.
    pub fn new(class: &str, area: Area) -> Self {
        let class =
            if class.contains('.') { class.into() } else { format!("android.widget.{class}") };
        Self { class, area, ..Self::default() }
    }

    pub fn label(text: &str, id: &str, area: Area) -> Self {
        Self { text: text.into(), ..Self::new("TextView", area).id(id) }
    }

    pub fn id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    pub fn with(self, children: impl IntoIterator<Item = Self>) -> Self {
        Self { children: children.into_iter().collect(), ..self }
    }

    pub fn pressable(self, tag: usize) -> Self {
        Self { clickable: true, tag: Some(tag), ..self }
    }

    pub fn is_field(&self) -> bool {
        self.class.ends_with("EditText") || self.class.ends_with("AutoCompleteTextView")
    }

    /// This view and all the views inside it, in the order of painting.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = Vec::new();
        let mut stack = vec![self];
        while let Some(view) = stack.pop() {
            all.push(view);
            stack.extend(view.children.iter().rev());
        }
        all
    }

    /// The view that a touch goes to: Android offers it to the last child first, and to the parent
    /// last.
    pub fn touched(&self, x: i32, y: i32) -> Option<&Self> {
        if !area_contains(self.area, x, y) {
            return None;
        }
        for child in self.children.iter().rev() {
            if let Some(touched) = child.touched(x, y) {
                return Some(touched);
            }
        }
        if self.clickable || self.long_clickable { Some(self) } else { None }
    }

    /// Cuts it to `frame`, as a dump does. `None` if nothing is left.
    pub fn clipped(mut self, frame: Area) -> Option<Self> {
        let [left, top, right, bottom] = self.area;
        self.area =
            [left.max(frame[0]), top.max(frame[1]), right.min(frame[2]), bottom.min(frame[3])];
        self.children =
            self.children.into_iter().filter_map(|child| child.clipped(frame)).collect();
        let is_empty = self.area[0] >= self.area[2] || self.area[1] >= self.area[3];
        if is_empty { None } else { Some(self) }
    }

    /// Drops the views inside it that lie wholly under `cover`.
    pub fn remove_covered(&mut self, cover: Area) {
        let is_under = |[left, top, right, bottom]: Area| {
            left >= cover[0] && top >= cover[1] && right <= cover[2] && bottom <= cover[3]
        };
        self.visit(&mut |view| view.children.retain(|child| !is_under(child.area)));
    }

    pub fn visit(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        for child in &mut self.children {
            child.visit(change);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layer {
    Activity,
    Dialog,
    /// A list of suggestions. It takes touches, and no focus.
    Popup,
    Keyboard,
    Overlay,
    StatusBar,
    NavigationBar,
    /// The lock screen or the notification shade, which are one window.
    Keyguard,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    pub id: u32,
    pub layer: Layer,
    pub package: String,
    /// The full name of its class; empty for a window that is no activity's.
    pub activity: String,
    pub root: View,
}

impl Window {
    pub fn takes_focus(&self) -> bool {
        matches!(self.layer, Layer::Activity | Layer::Dialog | Layer::Keyguard)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dumper {
    Stock,
    Resident,
    Helper,
}

/// What decides the attributes of a node.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub dumper: Dumper,
    pub api_level: u32,
    pub display: u32,
}

fn escaped(text: &str, dumper: Dumper) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            '\n' => out.push_str("&#10;"),
            c if c.is_control() => out.push('.'),
            c if c.len_utf16() == 2 && dumper == Dumper::Resident => out.push_str(".."),
            c => out.push(c),
        }
    }
    out
}

fn write_view(xml: &mut String, view: &View, index: usize, package: &str, format: Format) {
    let dumper = format.dumper;
    let escape = |text: &str| escaped(text, dumper);
    let View {
        clickable,
        long_clickable,
        scrollable,
        focused,
        selected,
        password,
        area: [left, top, right, bottom],
        ..
    } = view;
    let _ = write!(
        xml,
        "<node index=\"{index}\" text=\"{}\" resource-id=\"{}\" class=\"{}\" package=\"{}\" \
         content-desc=\"{}\" checkable=\"{}\" checked=\"{}\" clickable=\"{clickable}\" \
         enabled=\"{}\" focusable=\"{}\" focused=\"{focused}\" scrollable=\"{scrollable}\" \
         long-clickable=\"{long_clickable}\" password=\"{password}\" selected=\"{selected}\" \
         {}bounds=\"[{left},{top}][{right},{bottom}]\"",
        escape(&view.text),
        escape(&view.id),
        escape(&view.class),
        escape(package),
        escape(&view.description),
        view.checked.is_some(),
        view.checked == Some(true),
        !view.disabled,
        view.clickable || view.focusable,
        if dumper == Dumper::Resident { "visible-to-user=\"true\" " } else { "" },
    );
    if dumper == Dumper::Resident || format.api_level > 34 {
        let order = view.order.unwrap_or(index + 1);
        let _ = write!(xml, " drawing-order=\"{order}\" hint=\"{}\"", escape(&view.hint));
    }
    if dumper == Dumper::Resident && format.api_level >= 30 {
        let _ = write!(xml, " display-id=\"{}\"", format.display);
    }
    if view.children.is_empty() || view.class == SURFACE {
        xml.push_str(" />");
        return;
    }
    xml.push('>');
    let dumped_children = view.children.iter().filter(|child| !child.class.ends_with(DRAWN));
    for (index, child) in dumped_children.enumerate() {
        write_view(xml, child, index, package, format);
    }
    xml.push_str("</node>");
}

pub(crate) fn hierarchy(windows: &[(Window, Format)], rotation: u8) -> String {
    let mut xml = format!(
        "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>\
         <hierarchy rotation=\"{rotation}\">"
    );
    for (window, format) in windows {
        write_view(&mut xml, &window.root, 0, &window.package, *format);
    }
    xml + "</hierarchy>"
}
