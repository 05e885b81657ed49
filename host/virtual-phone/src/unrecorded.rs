//! What a phone that replays says of an action that it has no recording of.

use thenar_core::text::{one_line, quote, shorten};

use crate::view::{Area, View};

const MAX_NOTES: usize = 3;
const MAX_LISTED: usize = 12;

/// The first label inside the view that has this area, or else the area itself.
pub(crate) fn name_at(root: &View, area: Area) -> String {
    let views = root.all().into_iter().filter(|view| view.area == area).flat_map(View::all);
    let mut labels = views.flat_map(|view| [&view.hint, &view.description, &view.text]);
    match labels.find(|label| !label.is_empty()) {
        Some(label) => quote(&one_line(&shorten(label, 40))),
        None => format!("{area:?}"),
    }
}

#[derive(Default)]
pub(crate) struct Unrecorded(Vec<String>);

impl Unrecorded {
    /// `recorded` are the actions that were recorded on the same screen.
    pub fn add(&mut self, action: &str, mut recorded: Vec<String>) {
        recorded.sort();
        recorded.dedup();
        let known = match recorded.len() {
            0 => "No action was recorded there".into(),
            1..=MAX_LISTED => format!("Recorded there: {}", recorded.join(", ")),
            _ => format!("Recorded there: {}, and more", recorded[..MAX_LISTED].join(", ")),
        };
        let note = one_line(&format!(
            "This was not recorded on its screen, and so changed nothing: {action}. {known}."
        ));
        if self.0.len() < MAX_NOTES && !self.0.contains(&note) {
            self.0.push(note);
        }
    }

    pub fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.0)
    }
}
