//! The built-in phone's apps, as written in `apps/*.toml`.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;

use crate::Profile;

pub(super) const SETTINGS: &str = "com.android.settings";

/// An item's kind, with its label. In any text, `{key}` stands for a value.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Row(String),
    Switch(String),
    Slider(String),
    Field(String),
    /// A row of `max` fields that take one character each. Their keys are this one with a number
    /// from 0.
    Boxes(String),
    Button(String),
    /// Text that takes no tap, and acts when a finger slides along it.
    Slide(String),
    Text(String),
    /// A button at the foot of the page, which does not scroll.
    Dock(String),
    /// A button that floats over the list.
    Fab(String),
    /// A button in the toolbar.
    Action(String),
    /// A web view with this text.
    Web(String),
    /// An image with this text in it.
    Picture(String),
    /// A launcher icon.
    Icon(String),
    /// A row for each line of this value. A drag puts them in another order.
    Each(String),
    /// A row for each setting that has this value in its name.
    Results(String),
}

/// A field with a mask keeps only digits, and shows them in its own way.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mask {
    Digits,
    Money,
    Phone,
    Card,
}

impl Mask {
    pub fn show(self, digits: &str) -> String {
        let separator_before = |place: usize| match (self, place) {
            (Self::Money, 0) => "$",
            (Self::Money, _) if (digits.len() - place).is_multiple_of(3) => ",",
            (Self::Phone, 0) => "(",
            (Self::Phone, 3) => ") ",
            (Self::Phone, 6) => "-",
            (Self::Card, 4 | 8 | 12) => " ",
            _ => "",
        };
        digits
            .char_indices()
            .map(|(place, digit)| format!("{}{digit}", separator_before(place)))
            .collect()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Item {
    #[serde(flatten)]
    pub kind: Kind,
    pub summary: Option<String>,
    pub id: Option<String>,
    /// The value that a switch, slider or field shows. By default, its label.
    pub key: Option<String>,
    /// The page that pressing it opens, as `PAGE` or `PACKAGE/PAGE`.
    pub to: Option<String>,
    /// What else pressing it does; for a field, what Enter does.
    #[serde(default, rename = "do")]
    pub effects: Vec<String>,
    /// What a long press does.
    #[serde(default)]
    pub hold: Vec<String>,
    /// What a double tap does.
    #[serde(default)]
    pub double: Vec<String>,
    /// A pinch on the page multiplies its value.
    #[serde(default)]
    pub zooms: bool,
    /// It shows only if all of these hold: `KEY`, `!KEY`, `KEY=VALUE` or `KEY!=VALUE`.
    #[serde(default)]
    pub when: Vec<String>,
    #[serde(default)]
    pub password: bool,
    #[serde(default)]
    pub disabled: bool,
    /// The most characters that a field takes.
    pub max: Option<usize>,
    pub mask: Option<Mask>,
    /// This many characters at a field's start cannot be deleted.
    #[serde(default)]
    pub keeps: usize,
    /// What a popup offers once the field has been typed in.
    #[serde(default)]
    pub suggests: Vec<String>,
    /// It looks as if it took a tap, and does not.
    #[serde(default)]
    pub inert: bool,
    /// It is set for a field that is one of a row of boxes.
    #[serde(skip)]
    pub column: Option<Column>,
}

/// Where a box is in its row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    /// The first box is at place 0.
    pub place: usize,
    /// How many boxes the row has.
    pub count: usize,
}

impl Item {
    pub fn of(kind: Kind) -> Self {
        Self {
            kind,
            summary: None,
            id: None,
            key: None,
            to: None,
            max: None,
            effects: Vec::new(),
            hold: Vec::new(),
            double: Vec::new(),
            zooms: false,
            when: Vec::new(),
            password: false,
            disabled: false,
            mask: None,
            keeps: 0,
            suggests: Vec::new(),
            inert: false,
            column: None,
        }
    }

    pub fn label(&self) -> &str {
        use Kind::*;
        let (Row(label) | Switch(label) | Slider(label) | Field(label) | Button(label)
        | Text(label) | Dock(label) | Fab(label) | Action(label) | Web(label)
        | Picture(label) | Icon(label) | Each(label) | Results(label) | Boxes(label)
        | Slide(label)) = &self.kind;
        label
    }

    pub fn key(&self) -> &str {
        self.key.as_deref().unwrap_or(self.label())
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Page {
    #[serde(default)]
    pub title: String,
    pub activity: Option<String>,
    /// The intent's action that opens it.
    pub intent: Option<String>,
    /// How the links that open it start.
    pub link: Option<String>,
    #[serde(default)]
    pub dialog: bool,
    /// It turns the display, whatever the user has chosen.
    #[serde(default)]
    pub landscape: bool,
    /// Its list scrolls, and does not say so.
    #[serde(default)]
    pub unmarked_list: bool,
    /// It shows only a spinner for this long.
    #[serde(default)]
    pub loads_ms: u64,
    /// The key of the field that has the keyboard when it opens.
    pub focus: Option<String>,
    #[serde(default)]
    pub items: Vec<Item>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Package {
    pub id: String,
    /// An app with a label has an icon, which opens its page `home`.
    pub label: Option<String>,
    #[serde(default)]
    pub system: bool,
    #[serde(default)]
    pub for_tv: bool,
    #[serde(default)]
    pub has_leak_canary: bool,
    /// It draws its pages itself, as a game does.
    #[serde(default)]
    pub canvas: bool,
    /// The activity of pages that name none.
    pub activity: String,
    #[serde(default)]
    pub permissions: Vec<String>,
    /// Values on a new phone.
    #[serde(default)]
    pub values: BTreeMap<String, String>,
    pub page: BTreeMap<String, Page>,
}

#[derive(Deserialize)]
struct File {
    package: Vec<Package>,
}

/// The packages in a file. Each text is read once, and kept for as long as the process runs.
pub(super) fn packages_in(text: &str) -> Result<&'static [Package], toml::de::Error> {
    static READ: Mutex<BTreeMap<String, &'static [Package]>> = Mutex::new(BTreeMap::new());
    let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
    if !read.contains_key(text) {
        read.insert(text.into(), toml::from_str::<File>(text)?.package.leak());
    }
    Ok(read[text])
}

/// The packages that a new phone has.
pub(super) fn packages_of(profile: &Profile) -> Vec<&'static Package> {
    let files = [
        profile.apps,
        include_str!("../../apps/notes.toml"),
        include_str!("../../apps/shop.toml"),
        include_str!("../../apps/system.toml"),
        include_str!("../../apps/arcade.toml"),
    ];
    files
        .into_iter()
        .flat_map(|file| packages_in(file).expect("the built-in apps are valid"))
        .collect()
}

/// What stands in for an app from an APK.
pub(super) fn stand_in(id: &str) -> Option<&'static Package> {
    if !thenar_core::apps::is_id(id) {
        return None;
    }
    packages_in(&include_str!("../../apps/installed.toml").replace("APP", id)).ok()?.first()
}

impl Package {
    pub fn activity_of(&self, page: &Page) -> String {
        let class = page.activity.as_ref().unwrap_or(&self.activity);
        if class.starts_with('.') { format!("{}{class}", self.id) } else { class.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_link_leads_to_a_page() {
        for profile in crate::PROFILES {
            let packages = packages_of(&profile);
            let exists = |id: &str, name: &str| {
                packages.iter().any(|own| own.id == id && own.page.contains_key(name))
            };
            assert!(exists(profile.launcher, "home"));
            for package in &packages {
                for item in package.page.values().flat_map(|page| &page.items) {
                    let opened = item
                        .effects
                        .iter()
                        .chain(&item.hold)
                        .filter_map(|effect| effect.strip_prefix("open "));
                    for to in opened.chain(item.to.as_deref()) {
                        let (id, name) = to.split_once('/').unwrap_or((&package.id, to));
                        assert!(exists(id, name), "{}: {to}", profile.name);
                    }
                }
            }
        }
    }
}
