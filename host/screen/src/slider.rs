//! Where a slider stands, and where a finger must go to move it.

use crate::{Point, Role, Screen};

impl Screen {
    /// `None` if the phone does not tell.
    pub fn percent(&self, slider: usize) -> Option<u8> {
        self.node(slider).percent
    }

    /// Whether it stands at the stop that is nearest to `wanted`.
    pub fn stands_at(&self, slider: usize, wanted: u8) -> bool {
        let node = self.node(slider);
        node.percent
            .is_some_and(|percent| percent.abs_diff(wanted) <= node.percent_step.div_ceil(2))
    }

    /// The slider here that `slider` was on the screen `before`.
    pub fn same_slider(&self, before: &Self, slider: usize) -> Option<usize> {
        if self.is_new_page_after(before) {
            return None;
        }
        let in_its_place = || {
            self.elements.iter().position(|other| {
                other.role == Role::Slider && other.bounds == before.elements[slider].bounds
            })
        };
        self.find_identity(before.identity(slider)).or_else(in_its_place)
    }

    /// The point of its track at `percent`, in line with `through`. The track ends a little inside
    /// the view, by a padding that the phone does not tell.
    pub fn point_on_track(&self, slider: usize, percent: u8, through: Point) -> Point {
        let bounds = self.elements[slider].bounds;
        let length = bounds.width().max(bounds.height());
        let padding = (length / 24).min(bounds.width().min(bounds.height()) / 2);
        let along = match percent {
            0 => 0,
            100.. => length - 1,
            _ => padding + (length - 2 * padding) * i32::from(percent) / 100,
        };
        if bounds.height() > bounds.width() {
            Point { y: bounds.bottom - 1 - along, ..through }
        } else {
            Point { x: bounds.left + along, ..through }
        }
    }
}
