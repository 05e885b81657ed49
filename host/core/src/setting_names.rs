//! The names that one switch or page of Settings has among vendors and languages.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::text::gist;

#[derive(Deserialize)]
struct Setting {
    panel: String,
    names: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    setting: Vec<Setting>,
}

/// By the gist of each name: the setting's place in the file, and its panel.
static SETTINGS: LazyLock<HashMap<String, (usize, String)>> = LazyLock::new(|| {
    let file: File =
        toml::from_str(include_str!("../settings.toml")).expect("the embedded names are valid");
    let mut settings = HashMap::new();
    for (place, setting) in file.setting.iter().enumerate() {
        settings
            .extend(setting.names.iter().map(|name| (gist(name), (place, setting.panel.clone()))));
    }
    settings
});

/// The panel of Settings that has the switch or page of this name.
pub fn panel_of(name: &str) -> Option<&'static str> {
    SETTINGS.get(&gist(name)).map(|(_, panel)| panel.as_str())
}

/// Whether both are known names of one setting.
pub fn are_synonyms(one: &str, other: &str) -> bool {
    SETTINGS.get(&gist(one)).is_some_and(|setting| Some(setting) == SETTINGS.get(&gist(other)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_belongs_to_two_settings() {
        let file: File = toml::from_str(include_str!("../settings.toml")).unwrap();
        for setting in file.setting {
            for name in &setting.names {
                assert!(are_synonyms(name, &setting.names[0]), "{name}");
            }
        }
        assert!(are_synonyms("dark mode", "深色模式"));
        assert!(!are_synonyms("Wi-Fi", "Bluetooth"));
        assert!(!are_synonyms("a", "a"));
    }
}
