//! Reading `config.toml`, and saying where each setting came from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::{Error, Result, TomlFile, code};

use crate::data_folder::read_optional;
use crate::settings::{Config, MAX_APPROVAL_SECONDS, variable};

const DRIVER_VARIABLE: &str = "THENAR_DRIVER";
/// The settings that an environment variable overrides.
const VARIABLES: [(&str, &str); 5] = [
    ("model.api", "THENAR_MODEL_API"),
    ("driver.mode", DRIVER_VARIABLE),
    ("model.base_url", "THENAR_MODEL_BASE_URL"),
    ("model.name", "THENAR_MODEL"),
    ("model.api_key_env", "THENAR_MODEL_API_KEY"),
];

/// A setting in force.
#[derive(Debug, Serialize)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    /// `default`, `config.toml` or an environment variable's name.
    pub source: String,
}

/// The one setting that is needed to reach a phone.
#[derive(Default, Deserialize)]
struct OnlyServers {
    #[serde(default)]
    adb_servers: BTreeMap<String, String>,
}

pub struct ConfigFile(TomlFile);

impl ConfigFile {
    pub fn read(home: &Path) -> Result<Self> {
        let path = home.join("config.toml");
        let bytes = read_optional(&path)?.unwrap_or_default();
        Ok(Self(TomlFile::new(path.to_string_lossy(), code::INVALID_CONFIG, &bytes)))
    }

    fn place_of(&self, word: &str) -> Range<usize> {
        self.0.text().find(word).map(|at| at..at).unwrap_or_default()
    }

    fn check(&self, config: &Config) -> Result<()> {
        let wrong =
            |key: &str, rule: &str| Err(self.0.error(self.place_of(key), format!("{key} {rule}")));
        if !(1..=MAX_APPROVAL_SECONDS).contains(&config.approval_seconds) {
            return wrong("approval_seconds", &format!("must be from 1 to {MAX_APPROVAL_SECONDS}"));
        }
        if !config.apps.build_folders.iter().all(|folder| folder.is_absolute()) {
            return wrong("build_folders", "takes whole paths, with no ~");
        }
        if !config.media.folders.iter().all(|folder| folder.is_absolute()) {
            return wrong("folders", "takes whole paths, with no ~");
        }
        let is_variable = |name: &String| {
            name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        if !config.model.api_key_env.iter().chain(&config.vision.api_key_env).all(is_variable) {
            return wrong(
                "api_key_env",
                "takes the name of an environment variable, in capitals, and never the key",
            );
        }
        let is_language = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if config.ocr.languages.is_empty() || !config.ocr.languages.iter().all(is_language) {
            return wrong("languages", "takes tesseract's names, such as [\"eng\", \"chi_sim\"]");
        }
        Ok(())
    }

    /// The settings, with those of the environment. `check_server` checks an adb server's address.
    pub fn parse(&self, check_server: impl Fn(&str) -> Result<()>) -> Result<Config> {
        let mut config: Config = self.0.parse()?;
        config.written = self.0.parse()?;
        self.check(&config)?;
        for address in config.adb_servers.values() {
            check_server(address).map_err(|cause| self.0.locate(self.place_of(address), cause))?;
        }
        config.model.take_environment("THENAR_MODEL");
        if let Some(api) = variable("THENAR_MODEL_API") {
            // The value is not shown, since a key may have been put there by mistake.
            let message = "THENAR_MODEL_API is not chat, responses, anthropic, gemini or ollama";
            config.model.api = serde_json::from_value(api.into())
                .map_err(|_| Error::new(code::INVALID_CONFIG, message))?;
        }
        if let Some(mode) = variable(DRIVER_VARIABLE) {
            let unknown = |_| {
                Error::unknown(
                    code::INVALID_CONFIG,
                    "THENAR_DRIVER mode",
                    &mode,
                    ["auto", "helper", "stock", "resident"],
                )
            };
            config.driver.mode = serde_json::from_value(mode.as_str().into()).map_err(unknown)?;
        }
        Ok(config)
    }

    /// For a file that cannot be used: the defaults, with its adb servers if those can be read. No
    /// task starts with these, but the operator can still stop one.
    pub fn fallback(home: &Path, problem: Error) -> Config {
        let servers: OnlyServers =
            Self::read(home).and_then(|file| file.0.parse()).unwrap_or_default();
        Config { adb_servers: servers.adb_servers, problem: Some(problem), ..Config::default() }
    }
}

impl Setting {
    fn new(key: String, value: Value, written: &Value) -> Self {
        let overriding =
            VARIABLES.iter().find(|(setting, name)| *setting == key && variable(name).is_some());
        let source = match overriding {
            Some((_, name)) => name,
            None if written.is_null() => "default",
            None => "config.toml",
        };
        Self { key, value, source: source.into() }
    }

    pub fn all_in(config: &Config) -> Vec<Self> {
        let Ok(Value::Object(top)) = serde_json::to_value(config) else { return Vec::new() };
        let mut settings = Vec::new();
        for (key, value) in top {
            let written = &config.written[&key];
            match value {
                Value::Object(table) => {
                    for (inner, value) in table {
                        settings.push(Self::new(format!("{key}.{inner}"), value, &written[&inner]));
                    }
                }
                value => settings.push(Self::new(key, value, written)),
            }
        }
        settings
    }
}
