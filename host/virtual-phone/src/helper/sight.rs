//! What the helper sees of the screen, and how it compares two screens.

use crate::accessibility::{APPLICATION, AccessibleWindow, INPUT_METHOD};
use crate::device::Device;
use crate::view::{View, area_contains};

/// A row is at most this much taller than a view in it.
const ROW_MARGIN: i32 = 400;

#[derive(Clone)]
pub(super) struct Sight {
    pub windows: Vec<AccessibleWindow>,
    toasts_shown: u64,
}

/// Where an input goes.
pub(super) enum Aim {
    Windows,
    Focus,
    Points(Vec<(i32, i32)>),
}

/// What an input would reach.
#[derive(Default)]
pub(super) struct Target {
    pub windows: Vec<String>,
    pub element: Vec<String>,
    /// The place among the window's fields of the one that is touched or has the focus.
    pub field: Option<usize>,
}

impl Target {
    /// The places of the words that differ. `None` if the two differ in more than digits.
    pub fn changed_numbers(&self, other: &Self) -> Option<Vec<usize>> {
        let [own, others] = [self, other].map(|target| target.element.join(" "));
        let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        if self.windows != other.windows
            || self.field != other.field
            || letters(&own) != letters(&others)
        {
            return None;
        }
        let words = own.split(' ').zip(others.split(' ')).enumerate();
        Some(words.filter(|(_, (own, other))| own != other).map(|(place, _)| place).collect())
    }
}

fn height(view: &View) -> i32 {
    view.area[3] - view.area[1]
}

fn takes_touch(view: &View) -> bool {
    view.clickable || view.long_clickable || view.checked.is_some() || view.is_field()
}

fn words(view: &View) -> String {
    let text =
        if view.password { view.text.chars().count().to_string() } else { view.text.clone() };
    format!("{text} {} {}", view.description, view.hint).trim().into()
}

fn control(view: &View) -> String {
    let View { class, id, checked, selected, disabled, .. } = view;
    format!("{class} {id} {checked:?} {selected} {disabled} {}", words(view))
}

fn words_inside(view: &View) -> impl Iterator<Item = String> {
    view.all().into_iter().map(words).filter(|words| !words.is_empty())
}

/// The words of the row that is under the point.
fn row_at(root: &View, x: i32, y: i32) -> Vec<String> {
    let under: Vec<&View> =
        root.all().into_iter().filter(|view| area_contains(view.area, x, y)).collect();
    let smallest = under.iter().map(|view| height(view)).min().unwrap_or_default();
    let is_row = |view: &&&View| {
        height(view) <= smallest + ROW_MARGIN
            && height(view) <= ROW_MARGIN.max(height(root) / 2)
            && !view.scrollable
    };
    under.iter().find(is_row).map(|row| words_inside(row).collect()).unwrap_or_default()
}

impl Sight {
    pub fn of(device: &Device) -> Self {
        let mut windows = device.accessible_windows();
        let mut covers = Vec::new();
        for window in &mut windows {
            window.root.visit(&mut |view| view.children.retain(|child| !child.hidden));
            for cover in &covers {
                window.root.remove_covered(*cover);
            }
            if window.kind == INPUT_METHOD {
                window.root.children.clear();
            } else {
                covers.push(window.bounds);
            }
        }
        Self { windows, toasts_shown: device.toasts.back().map_or(0, |toast| toast.number) }
    }

    fn content(&self) -> impl Iterator<Item = &View> {
        let in_use =
            self.windows.iter().filter(|window| window.focused || window.kind == APPLICATION);
        in_use.flat_map(|window| window.root.all())
    }

    pub fn is_loading(&self) -> bool {
        let others = self.content().filter(|view| takes_touch(view) || !words(view).is_empty());
        others.count() <= 3 && self.content().any(|view| view.class.ends_with(".ProgressBar"))
    }

    pub fn differs_from(&self, before: &Self) -> bool {
        let summary = |sight: &Self| {
            let ids: Vec<u32> = sight.windows.iter().map(|window| window.id).collect();
            let views: Vec<_> = sight
                .content()
                .map(|view| (control(view), view.area, view.focused, view.percent))
                .collect();
            (sight.toasts_shown, ids, views)
        };
        summary(self) != summary(before)
    }

    pub fn target(&self, aim: &Aim) -> Target {
        let mut target = Target::default();
        for window in &self.windows {
            if window.focused {
                target.windows.push(format!("focus {}", window.id));
            }
            match aim {
                Aim::Windows if window.kind == INPUT_METHOD => {
                    target.windows.push("keyboard".into());
                }
                Aim::Focus if window.focused => {
                    let focused = window.root.all().into_iter().rfind(|view| view.focused);
                    target.element.extend(focused.map(control));
                    let mut fields = window.root.all().into_iter().filter(|view| view.is_field());
                    target.field = fields.position(|view| view.focused);
                }
                Aim::Points(points) => {
                    let inside =
                        points.iter().filter(|(x, y)| area_contains(window.bounds, *x, *y));
                    for &(x, y) in inside {
                        target.windows.push(format!("under {}", window.id));
                        let views = window.root.all().into_iter();
                        let touched = views
                            .filter(|view| takes_touch(view) && area_contains(view.area, x, y));
                        target.element.extend(touched.map(control));
                        target.element.extend(row_at(&window.root, x, y));
                        let mut fields =
                            window.root.all().into_iter().filter(|view| view.is_field());
                        target.field =
                            target.field.or(fields.position(|view| area_contains(view.area, x, y)));
                    }
                }
                Aim::Windows | Aim::Focus => {}
            }
        }
        target
    }
}
