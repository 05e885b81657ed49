//! The built-in phone's apps, as written in `apps/*.toml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use serde::Deserialize;

pub(super) const LAUNCHER: &str = "com.google.android.apps.nexuslauncher";
pub(super) const SETTINGS: &str = "com.android.settings";

/// An item's kind, with its label. In any text, `{key}` stands for a value.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Row(String),
    Switch(String),
    Slider(String),
    Field(String),
    Button(String),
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
    /// A row for each line of this value.
    Each(String),
    /// A row for each setting that has this value in its name.
    Results(String),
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
    /// It shows only if all of these hold: `KEY`, `!KEY`, `KEY=VALUE` or `KEY!=VALUE`.
    #[serde(default)]
    pub when: Vec<String>,
    #[serde(default)]
    pub password: bool,
    #[serde(default)]
    pub disabled: bool,
    /// The most characters that a field takes.
    pub max: Option<usize>,
}

impl Item {
    pub fn of(kind: Kind) -> Self {
        let (summary, id, key, to, max) = (None, None, None, None, None);
        Self {
            kind,
            summary,
            id,
            key,
            to,
            max,
            effects: Vec::new(),
            hold: Vec::new(),
            when: Vec::new(),
            password: false,
            disabled: false,
        }
    }

    pub fn label(&self) -> &str {
        use Kind::*;
        let (Row(label) | Switch(label) | Slider(label) | Field(label) | Button(label) | Text(label) | Dock(label)
        | Fab(label) | Action(label) | Web(label) | Picture(label) | Icon(label) | Each(label) | Results(label)) =
            &self.kind;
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

pub(super) static PACKAGES: LazyLock<Vec<Package>> = LazyLock::new(|| {
    let files = [
        include_str!("../../apps/settings.toml"),
        include_str!("../../apps/notes.toml"),
        include_str!("../../apps/shop.toml"),
        include_str!("../../apps/system.toml"),
        include_str!("../../apps/arcade.toml"),
    ];
    files
        .into_iter()
        .flat_map(|file| toml::from_str::<File>(file).expect("the built-in apps are valid").package)
        .collect()
});

/// One that the phone comes with, or else the stand-in for an app from an APK.
pub(super) fn package(id: &str) -> Option<&'static Package> {
    static MADE: Mutex<Vec<&'static Package>> = Mutex::new(Vec::new());
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    let known = PACKAGES.iter().chain(made.iter().copied()).find(|package| package.id == id);
    known.or_else(|| {
        let text =
            thenar_core::apps::is_id(id).then(|| include_str!("../../apps/installed.toml").replace("APP", id))?;
        made.push(Box::leak(Box::new(toml::from_str::<File>(&text).ok()?.package.pop()?)));
        made.last().copied()
    })
}

/// The page at `PACKAGE/PAGE`.
pub(super) fn page(address: &str) -> Option<(&'static Package, &'static Page)> {
    let (id, name) = address.split_once('/')?;
    let package = package(id)?;
    Some((package, package.page.get(name)?))
}

impl Package {
    pub fn activity_of(&self, page: &Page) -> String {
        format!("{}{}", self.id, page.activity.as_ref().unwrap_or(&self.activity))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_link_leads_to_a_page() {
        for package in PACKAGES.iter() {
            for item in package.page.values().flat_map(|page| &page.items) {
                let opened = item.effects.iter().chain(&item.hold).filter_map(|effect| effect.strip_prefix("open "));
                for to in opened.chain(item.to.as_deref()) {
                    assert!(package.page.contains_key(to) || page(to).is_some(), "{to}");
                }
            }
        }
        assert!(page("com.android.settings/home").unwrap().0.page.len() >= 25);
    }
}
