//! Lays a page out as Android's own widgets would.

use super::data::{Item, Kind, Package, Page};
use super::{StackEntry, State};
use crate::SwitchStyle;
use crate::device::{NAVIGATION_BAR, STATUS_BAR};
use crate::view::{Area, DRAWN, Layer, SURFACE, View, Window};

/// The tag of the toolbar's back arrow. Other tags are indexes of items.
pub(super) const BACK_ARROW_TAG: usize = usize::MAX;
const TOOLBAR: i32 = 180;
const MARGIN: i32 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BackArrow {
    Shown,
    Hidden,
}

pub(super) struct Layout<'a> {
    pub state: &'a State,
    pub package: &'a Package,
    pub page: &'a Page,
    pub items: Vec<Item>,
    pub size: (i32, i32),
}

fn height_of(item: &Item) -> i32 {
    // The first box of a row is laid out together with the others, so they add no height.
    if item.column.is_some_and(|column| column.place > 0) {
        return 0;
    }
    match &item.kind {
        Kind::Row(_) | Kind::Switch(_) if item.summary.is_some() => 210,
        Kind::Row(_) | Kind::Switch(_) | Kind::Button(_) | Kind::Slide(_) => 170,
        Kind::Slider(_) | Kind::Picture(_) => 230,
        Kind::Field(_) => 190,
        Kind::Text(text) => 110 + 50 * (text.chars().count() / 38) as i32,
        Kind::Web(_) => 900,
        Kind::Boxes(_)
        | Kind::Dock(_)
        | Kind::Fab(_)
        | Kind::Action(_)
        | Kind::Icon(_)
        | Kind::Each(_)
        | Kind::Results(_) => 0,
    }
}

impl Layout<'_> {
    fn id(&self, name: &str) -> String {
        format!("{}:id/{name}", self.package.id)
    }

    fn own_id(&self, item: &Item) -> String {
        item.id.as_ref().map(|id| self.id(id)).unwrap_or_default()
    }

    fn button(&self, tag: usize, area: Area) -> View {
        let item = &self.items[tag];
        let view = if matches!(item.kind, Kind::Fab(_) | Kind::Action(_)) {
            View { description: item.label().into(), ..View::new("ImageButton", area) }
        } else {
            View { text: item.label().into(), ..View::new("Button", area) }
        };
        View { disabled: item.disabled, ..view.id(&self.own_id(item)).pressable(tag) }
    }

    fn row(&self, tag: usize, area @ [left, top, right, bottom]: Area) -> View {
        let item = &self.items[tag];
        let text_right = right - 240;
        let title = View::label(
            item.label(),
            "android:id/title",
            [left + MARGIN, top + 50, text_right, top + 116],
        );
        let mut texts = vec![title];
        if let Some(summary) = &item.summary {
            let summary_area = [left + MARGIN, top + 116, text_right, top + 168];
            texts.push(View::label(summary, "android:id/summary", summary_area));
        }
        let text_area = [left + MARGIN, top, text_right, bottom];
        let mut children = vec![View::new("RelativeLayout", text_area).with(texts)];
        if matches!(item.kind, Kind::Switch(_)) {
            let area =
                [right - 200, (top + bottom) / 2 - 60, right - MARGIN, (top + bottom) / 2 + 60];
            let switch = View {
                checked: Some(self.state.value(item.key()) == "on"),
                ..View::new("Switch", area).id("android:id/switch_widget")
            };
            let switch = match self.state.factory_setup.profile.switch_style {
                SwitchStyle::InRow => switch,
                SwitchStyle::OwnTarget => {
                    View { description: item.label().into(), ..switch.pressable(tag) }
                }
                SwitchStyle::CheckBox => View {
                    class: "android.widget.CheckBox".into(),
                    ..switch.id("android:id/checkbox")
                },
            };
            let widget_frame = View::new("LinearLayout", [text_right, top, right - MARGIN, bottom])
                .id("android:id/widget_frame")
                .with([switch]);
            children.push(widget_frame);
        }
        let row =
            View::new("LinearLayout", area).id(&self.own_id(item)).pressable(tag).with(children);
        View { disabled: item.disabled, long_clickable: !item.hold.is_empty(), ..row }
    }

    fn field(&self, tag: usize, area: Area) -> View {
        let item = &self.items[tag];
        let text = match self.state.value(item.key()) {
            "" => item.label().into(),
            text if item.password => "•".repeat(text.encode_utf16().count()),
            text => item.mask.map_or(text.into(), |mask| mask.show(text)),
        };
        let focused = self.state.focus.as_deref() == Some(item.key());
        let field = View::new("EditText", area).id(&self.own_id(item)).pressable(tag);
        View {
            text,
            hint: item.label().into(),
            password: item.password,
            focused,
            long_clickable: true,
            ..field
        }
    }

    fn item(&self, tag: usize, area @ [left, top, right, bottom]: Area) -> View {
        let item = &self.items[tag];
        let inner = [left + MARGIN, top + 22, right - MARGIN, bottom - 22];
        let inside = match &item.kind {
            Kind::Row(_) | Kind::Switch(_) => return self.row(tag, area),
            Kind::Field(_) => {
                let count = item.column.map_or(1, |column| column.count) as i32;
                let width = (inner[2] - inner[0]) / count;
                let gap = if count > 1 { 20 } else { 0 };
                let area = |place: i32| {
                    [
                        inner[0] + width * place,
                        inner[1],
                        inner[0] + width * (place + 1) - gap,
                        inner[3],
                    ]
                };
                (0..count).map(|place| self.field(tag + place as usize, area(place))).collect()
            }
            Kind::Slide(label) => {
                vec![View { tag: Some(tag), ..View::label(label, &self.own_id(item), inner) }]
            }
            Kind::Picture(text) => vec![View { text: text.clone(), ..View::new(DRAWN, inner) }],
            Kind::Button(_) => vec![self.button(tag, inner)],
            Kind::Slider(label) => {
                let bar = View::new("SeekBar", [inner[0], top + 110, inner[2], inner[3]])
                    .id("android:id/seekbar")
                    .pressable(tag);
                let percent = self.state.value(item.key()).parse().unwrap_or_default();
                let bar = View { percent: Some(percent), ..bar };
                vec![
                    View::label(
                        label,
                        "android:id/title",
                        [inner[0], top + 40, inner[2], top + 106],
                    ),
                    bar,
                ]
            }
            Kind::Web(text) => {
                let content = View::label(text, "", [inner[0], top + 40, inner[2], top + 400]);
                vec![View::new("android.webkit.WebView", area).with([content])]
            }
            Kind::Text(_)
            | Kind::Boxes(_)
            | Kind::Dock(_)
            | Kind::Fab(_)
            | Kind::Action(_)
            | Kind::Icon(_)
            | Kind::Each(_)
            | Kind::Results(_) => vec![View::label(item.label(), &self.own_id(item), inner)],
        };
        View::new("LinearLayout", area).with(inside)
    }

    fn tags_of_kind(&self, wanted: fn(&Kind) -> bool) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(move |tag| wanted(&self.items[*tag].kind))
    }

    /// The part of the page that scrolls.
    pub fn list_area(&self) -> Area {
        let docked = self.tags_of_kind(|kind| matches!(kind, Kind::Dock(_))).count() as i32;
        [0, STATUS_BAR + TOOLBAR, self.size.0, self.size.1 - docked * (170 + NAVIGATION_BAR)]
    }

    /// How far the list can scroll.
    pub fn max_scroll(&self) -> i32 {
        let [_, top, _, bottom] = self.list_area();
        (self.items.iter().map(height_of).sum::<i32>() + NAVIGATION_BAR - (bottom - top)).max(0)
    }

    /// The items that have a height, one under another from `top`.
    fn column(&self, left: i32, mut top: i32, right: i32) -> Vec<View> {
        let mut views = Vec::new();
        for (tag, item) in self.items.iter().enumerate() {
            let height = height_of(item);
            if height > 0 {
                views.push(self.item(tag, [left, top, right, top + height]));
                top += height;
            }
        }
        views
    }

    fn activity(&self, stack_entry: &StackEntry, back_arrow: BackArrow) -> Vec<View> {
        let (width, height) = self.size;
        let bar_bottom = STATUS_BAR + TOOLBAR;
        let icons = self.tags_of_kind(|kind| matches!(kind, Kind::Icon(_))).map(|tag| {
            let left = 40 + 250 * (tag % 4) as i32;
            let top = 400 + 300 * (tag / 4) as i32;
            let label = self.items[tag].label();
            View {
                description: label.into(),
                ..View::label(label, "", [left, top, left + 250, top + 280]).pressable(tag)
            }
        });
        if self.page.title.is_empty() && self.page.focus.is_none() {
            return vec![
                View::new("ScrollView", [0, 0, width, height])
                    .id(&self.id("workspace"))
                    .with(icons),
            ];
        }
        let mut toolbar_children = Vec::new();
        if back_arrow == BackArrow::Shown {
            let button = View::new("ImageButton", [0, STATUS_BAR + 16, 148, bar_bottom - 16]);
            toolbar_children.push(View {
                description: self.state.factory_setup.profile.up_label.into(),
                ..button.pressable(BACK_ARROW_TAG)
            });
        }
        let title_left = match back_arrow {
            BackArrow::Shown => 170,
            BackArrow::Hidden => MARGIN,
        };
        let title_area = [title_left, STATUS_BAR + 50, width - 280, bar_bottom - 50];
        toolbar_children.push(View::label(&self.state.fill(&self.page.title), "", title_area));
        let actions = self.tags_of_kind(|kind| matches!(kind, Kind::Action(_))).map(|tag| {
            self.button(tag, [width - 250, STATUS_BAR + 30, width - 30, bar_bottom - 30])
        });
        toolbar_children.extend(actions);
        let toolbar = View::new("android.view.ViewGroup", [0, STATUS_BAR, width, bar_bottom])
            .id(&self.id("action_bar"))
            .with(toolbar_children);
        let area = self.list_area();
        let is_loading = stack_entry
            .opened
            .is_some_and(|opened| opened.elapsed().as_millis() < self.page.loads_ms.into());
        if is_loading {
            return vec![
                toolbar,
                View::new("ProgressBar", [width / 2 - 60, 900, width / 2 + 60, 1_020]),
            ];
        }
        let rows = self
            .column(0, area[1] - stack_entry.scroll.min(self.max_scroll()), width)
            .into_iter()
            .filter_map(|row| row.clipped(area));
        let list = View::new("androidx.recyclerview.widget.RecyclerView", area)
            .id(&self.id("recycler_view"))
            .with(rows);
        let list = View::new("FrameLayout", area)
            .id("android:id/list_container")
            .with([View { scrollable: self.max_scroll() > 0 && !self.page.unmarked_list, ..list }]);
        let foot = height - NAVIGATION_BAR;
        let floating =
            self.tags_of_kind(|kind| matches!(kind, Kind::Dock(_) | Kind::Fab(_))).map(|tag| {
                let button_area = if matches!(self.items[tag].kind, Kind::Dock(_)) {
                    [MARGIN, foot - 150, width - MARGIN, foot - 20]
                } else {
                    [width - 330, foot - 220, width - 50, foot - 50]
                };
                self.button(tag, button_area)
            });
        [toolbar, list].into_iter().chain(floating).collect()
    }

    fn dialog(&self) -> (Area, Vec<View>) {
        let left = self.size.0 / 2 - 470;
        let right = self.size.0 / 2 + 470;
        let height = 170 + self.items.iter().map(height_of).sum::<i32>() + 180;
        let top = (self.size.1 - height) / 2;
        let bottom = (self.size.1 + height) / 2;
        let title = View::label(
            &self.state.fill(&self.page.title),
            "android:id/alertTitle",
            [left + MARGIN, top + 40, right - MARGIN, top + 160],
        );
        let buttons =
            self.tags_of_kind(|kind| matches!(kind, Kind::Dock(_))).zip(1..).map(|(tag, place)| {
                let end = right - 40 - (place - 1) * 330;
                self.button(tag, [end - 300, bottom - 160, end, bottom - 40])
                    .id(&format!("android:id/button{place}"))
            });
        let panel = View::new("LinearLayout", [left, bottom - 180, right, bottom])
            .id("android:id/buttonPanel")
            .with(buttons);
        let mut content = vec![title];
        content.extend(self.column(left, top + 170, right));
        content.push(panel);
        ([left, top, right, bottom], content)
    }

    pub fn window(&self, stack_entry: &StackEntry, back_arrow: BackArrow) -> Window {
        let (area, content) = if self.page.dialog {
            self.dialog()
        } else {
            ([0, 0, self.size.0, self.size.1], self.activity(stack_entry, back_arrow))
        };
        let content = if self.package.canvas {
            let surface = View::new(SURFACE, area).with(content);
            vec![View { description: "Game view".into(), ..surface }]
        } else {
            content
        };
        let content = View::new("FrameLayout", area).id("android:id/content").with(content);
        Window {
            // A game has one window for all its pages.
            id: if self.package.canvas { 0xca } else { stack_entry.window },
            layer: if self.page.dialog { Layer::Dialog } else { Layer::Activity },
            package: self.package.id.clone(),
            activity: self.package.activity_of(self.page),
            root: View::new("FrameLayout", area)
                .with([View::new("LinearLayout", area).with([content])]),
        }
    }
}

/// The suggestions for a field, which hang beneath it. Each one's tag is its place.
pub(super) fn popup(package: &str, [left, _, right, top]: Area, suggestions: &[String]) -> Window {
    const ROW: i32 = 140;
    let rows = suggestions.iter().zip(0..).map(|(text, place)| {
        View::label(
            text,
            "android:id/text1",
            [left, top + ROW * place, right, top + ROW * (place + 1)],
        )
        .pressable(place as usize)
    });
    let area = [left, top, right, top + ROW * suggestions.len() as i32];
    let root = View::new("FrameLayout", area).with([View::new("ListView", area).with(rows)]);
    Window { id: 0xa6, layer: Layer::Popup, package: package.into(), activity: String::new(), root }
}

pub(super) fn keyboard(package: &str, (width, height): (i32, i32)) -> Window {
    let top = height * 62 / 100;
    let rows =
        ["qwertyuiop", "asdfghjkl", "zxcvbnm"].into_iter().zip(0..).flat_map(|(letters, row)| {
            let key_width = width / 10;
            let key_height = (height - top) / 5;
            letters.chars().zip(0..).map(move |(letter, column)| {
                let left = key_width * column + key_width * row / 2;
                let top = top + key_height / 2 + key_height * row;
                let area = [left, top, left + key_width, top + key_height];
                View::label(&letter.to_string(), "", area).pressable(0)
            })
        });
    let root = View::new("FrameLayout", [0, top, width, height]).with(rows);
    Window {
        id: 0xa0,
        layer: Layer::Keyboard,
        package: package.into(),
        activity: String::new(),
        root,
    }
}
