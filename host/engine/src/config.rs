//! `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_android::AdbServer;
use thenar_core::{Error, Result, TomlFile, code};
use thenar_ocr::Tesseract;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverMode {
    /// The resident driver, once installed, for emulators and the phones in `resident_on`.
    #[default]
    Auto,
    Stock,
    /// The resident driver for every phone.
    Resident,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Driver {
    pub mode: DriverMode,
    pub resident_on: Vec<String>,
    pub idle_seconds: u32,
}

impl Default for Driver {
    fn default() -> Self {
        Self { mode: DriverMode::Auto, resident_on: Vec::new(), idle_seconds: 30 }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    pub task_actions: u32,
    pub task_seconds: u32,
    pub client_actions: Option<u32>,
    pub client_seconds: Option<u32>,
    pub agent_rounds: u32,
    pub agent_tokens: u32,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            task_actions: 200,
            task_seconds: 300,
            client_actions: None,
            client_seconds: None,
            agent_rounds: 30,
            agent_tokens: 300_000,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Server {
    /// Tasks that may wait for one device.
    pub queue_length: usize,
    /// For each token.
    pub requests_per_second: u32,
    /// Host names that clients may use, beside the loopback ones.
    pub hosts: Vec<String>,
}

impl Default for Server {
    fn default() -> Self {
        Self { queue_length: 64, requests_per_second: 100, hosts: Vec::new() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Mcp {
    /// Groups of tools to leave out, by the first word of their names.
    pub hide: Vec<String>,
    /// After this long a call returns the task's id instead of its result.
    pub wait_seconds: u32,
}

impl Default for Mcp {
    fn default() -> Self {
        Self { hide: Vec::new(), wait_seconds: 50 }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Emulators {
    /// Stopped ones count too.
    pub capacity: usize,
    pub template: String,
    /// How long an agent's phone outlasts its connection.
    pub keep_seconds: u32,
    pub boot_seconds: u32,
}

impl Default for Emulators {
    fn default() -> Self {
        Self { capacity: 2, template: "thenar".into(), keep_seconds: 300, boot_seconds: 300 }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Recordings {
    pub max_seconds: u32,
    pub max_mib: u32,
    pub total_mib: u32,
}

impl Default for Recordings {
    fn default() -> Self {
        Self { max_seconds: 180, max_mib: 256, total_mib: 1_024 }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Apps {
    /// Skills and agents may name the APKs in these, beside those in `apks/`.
    pub build_folders: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Ocr {
    pub enabled: bool,
    pub languages: Vec<String>,
    pub program: PathBuf,
}

impl Default for Ocr {
    fn default() -> Self {
        Self { enabled: true, languages: vec!["eng".into()], program: "tesseract".into() }
    }
}

/// How a vision model counts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coordinates {
    /// Pixels, unless the answer's form says otherwise.
    Auto,
    Pixels,
    Fractions,
    Thousandths,
    ThousandthsYx,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Locate {
    pub coordinates: Coordinates,
    /// Ask the vision model for a label that the tree and OCR both miss.
    pub fallback: bool,
}

impl Default for Locate {
    fn default() -> Self {
        Self { coordinates: Coordinates::Auto, fallback: true }
    }
}

/// A model behind an OpenAI-compatible server.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Endpoint {
    #[serde(serialize_with = "without_secrets")]
    pub base_url: Option<String>,
    pub name: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    pub timeout_seconds: u32,
}

impl Default for Endpoint {
    fn default() -> Self {
        Self { base_url: None, name: None, api_key_env: None, timeout_seconds: 60 }
    }
}

fn without_secrets<S: serde::Serializer>(address: &Option<String>, to: S) -> Result<S::Ok, S::Error> {
    address.as_deref().map(Endpoint::shown).serialize(to)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Endpoint {
    /// The address without a login or a query, either of which may hold a key.
    pub fn shown(address: &str) -> String {
        let address = address.split(['?', '#']).next().unwrap_or_default();
        match (address.split_once("://"), address.rsplit_once('@')) {
            (Some((scheme, _)), Some((_, place))) => format!("{scheme}://{place}"),
            (_, place) => place.map_or(address, |(_, place)| place).into(),
        }
    }

    /// `prefix` names the model, and with `_BASE_URL` and `_API_KEY` the rest.
    fn take_environment(&mut self, prefix: &str) {
        if let Some(address) = variable(&format!("{prefix}_BASE_URL")) {
            // One server's key must not go to another.
            self.api_key_env.take_if(|_| self.base_url.as_ref().is_some_and(|written| *written != address));
            self.base_url = Some(address);
        }
        let key = Some(format!("{prefix}_API_KEY")).filter(|key| variable(key).is_some());
        (self.name, self.api_key_env) = (variable(prefix).or(self.name.take()), key.or(self.api_key_env.take()));
    }

    pub fn key(&self) -> Option<String> {
        variable(self.api_key_env.as_deref()?)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    /// Hide personal data in what skills see, too.
    pub redact: bool,
    /// Keep a screenshot of each step.
    pub evidence: bool,
    /// How long a call waits for a phone that another task is using.
    pub busy_seconds: u32,
    pub approval_seconds: u32,
    /// How long a task can be replayed. With 0 no tapes are kept.
    pub tape_hours: u32,
    /// After this long an artifact is offered for cleanup.
    pub retention_days: u32,
    pub apps: Apps,
    pub driver: Driver,
    pub budget: Budget,
    pub server: Server,
    pub mcp: Mcp,
    /// The planner's.
    pub model: Endpoint,
    pub ocr: Ocr,
    /// It is never the planner's model unless the operator says so: it is sent screenshots.
    pub vision: Endpoint,
    pub locate: Locate,
    pub emulators: Emulators,
    pub recordings: Recordings,
    /// Further adb servers, by name.
    pub adb_servers: BTreeMap<String, String>,
    #[serde(skip)]
    written: Value,
}

const MAX_APPROVAL_SECONDS: u32 = 600;
const DRIVER_VARIABLE: &str = "THENAR_DRIVER";
/// The settings that an environment variable overrides.
const VARIABLES: [(&str, &str); 4] = [
    ("driver.mode", DRIVER_VARIABLE),
    ("model.base_url", "THENAR_MODEL_BASE_URL"),
    ("model.name", "THENAR_MODEL"),
    ("model.api_key_env", "THENAR_MODEL_API_KEY"),
];

impl Default for Config {
    fn default() -> Self {
        let (driver, budget, server, mcp, adb_servers, written) = Default::default();
        Self {
            redact: false,
            evidence: false,
            busy_seconds: 60,
            approval_seconds: MAX_APPROVAL_SECONDS,
            tape_hours: 24,
            retention_days: 7,
            apps: Apps::default(),
            driver,
            budget,
            server,
            mcp,
            model: Endpoint::default(),
            ocr: Ocr::default(),
            vision: Endpoint::default(),
            locate: Locate::default(),
            emulators: Emulators::default(),
            recordings: Recordings::default(),
            adb_servers,
            written,
        }
    }
}

/// A setting in force.
#[derive(Debug, Serialize)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    /// `default`, `config.toml` or an environment variable's name.
    pub source: String,
}

impl Config {
    pub(crate) fn load(home: &Path) -> Result<Self> {
        let path = home.join("config.toml");
        let file = TomlFile::new(path.to_string_lossy(), code::INVALID_CONFIG, &crate::read_optional(&path)?);
        let mut config = Self { written: file.parse()?, ..file.parse()? };
        let place = |word: &str| file.text().find(word).map(|at| at..at).unwrap_or_default();
        if !(1..=MAX_APPROVAL_SECONDS).contains(&config.approval_seconds) {
            return Err(file.error(
                place("approval_seconds"),
                format!("approval_seconds must be from 1 to {MAX_APPROVAL_SECONDS}"),
            ));
        }
        if !config.apps.build_folders.iter().all(|folder| folder.is_absolute()) {
            return Err(file.error(place("build_folders"), "build_folders takes whole paths, with no ~"));
        }
        for address in config.adb_servers.values() {
            AdbServer::at(address).map_err(|cause| file.locate(place(address), cause))?;
        }
        let is_variable =
            |name: &String| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        if !config.model.api_key_env.iter().chain(&config.vision.api_key_env).all(is_variable) {
            let message = "api_key_env takes the name of an environment variable, in capitals, and never the key";
            return Err(file.error(place("api_key_env"), message));
        }
        let is_language =
            |name: &String| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if config.ocr.languages.is_empty() || !config.ocr.languages.iter().all(is_language) {
            return Err(
                file.error(place("languages"), "languages takes tesseract's names, such as [\"eng\", \"chi_sim\"]")
            );
        }
        config.model.take_environment("THENAR_MODEL");
        if let Some(mode) = variable(DRIVER_VARIABLE) {
            let unknown =
                |_| Error::unknown(code::INVALID_CONFIG, "THENAR_DRIVER mode", &mode, ["auto", "stock", "resident"]);
            config.driver.mode = serde_json::from_value(mode.as_str().into()).map_err(unknown)?;
        }
        Ok(config)
    }

    /// Whether `config.toml` chooses them.
    pub(crate) fn has_ocr_languages(&self) -> bool {
        !self.written["ocr"]["languages"].is_null()
    }

    pub(crate) fn tesseract(&self) -> Result<Tesseract> {
        let off = || Error::new(code::OCR_UNAVAILABLE, "OCR is turned off").hint("Set ocr.enabled in config.toml.");
        self.ocr
            .enabled
            .then(|| Tesseract { program: self.ocr.program.clone(), languages: self.ocr.languages.clone() })
            .ok_or_else(off)
    }

    pub fn settings(&self) -> Vec<Setting> {
        let Ok(Value::Object(top)) = serde_json::to_value(self) else { return Vec::new() };
        let flat = top.into_iter().flat_map(|(key, value)| match value {
            Value::Object(table) => table
                .into_iter()
                .map(|(inner, value)| (self.written[&key][&inner].is_null(), format!("{key}.{inner}"), value))
                .collect(),
            value => vec![(self.written[&key].is_null(), key, value)],
        });
        let setting = |(unwritten, key, value): (bool, String, Value)| {
            let source = match VARIABLES.iter().find(|(set, name)| *set == key && variable(name).is_some()) {
                Some((_, name)) => name,
                _ if unwritten => "default",
                _ => "config.toml",
            };
            Setting { key, value, source: source.into() }
        };
        flat.map(setting).collect()
    }
}
