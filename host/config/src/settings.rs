//! The settings of `config.toml`, with their defaults.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::Error;

pub(crate) const MAX_APPROVAL_SECONDS: u32 = 600;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverMode {
    /// The helper. Where that fails, the resident driver if it is installed and the phone is an
    /// emulator or in `resident_on`, and else the stock one.
    #[default]
    Auto,
    /// The helper, and no other driver if that fails.
    Helper,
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

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Media {
    /// Skills and agents may put the files in these on a phone, beside those in `media/`.
    pub folders: Vec<PathBuf>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Markets {
    /// How often a server fetches their revocations. With 0 it never does.
    pub refresh_seconds: u32,
}

/// What this machine allows when it is a lab's node.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Lab {
    /// The apps for which it runs the suites that it is sent.
    pub suite_apps: Vec<String>,
    /// Where their scripts may send HTTP.
    pub suite_hosts: Vec<String>,
    /// How long a session keeps its phone after it was last heard from.
    pub lease_seconds: u32,
}

impl Default for Lab {
    fn default() -> Self {
        Self { suite_apps: Vec::new(), suite_hosts: Vec::new(), lease_seconds: 60 }
    }
}

/// The workbench's video and sound.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Live {
    pub enabled: bool,
    /// The address of this machine at which browsers reach it, over UDP.
    pub address: IpAddr,
}

impl Default for Live {
    fn default() -> Self {
        Self { enabled: true, address: Ipv4Addr::LOCALHOST.into() }
    }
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
    /// Pixels, unless the model's name or the answer's form says otherwise.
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

/// What a model's server speaks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelApi {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

/// A model and its server.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Endpoint {
    #[serde(serialize_with = "without_secrets")]
    pub base_url: Option<String>,
    pub name: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    pub timeout_seconds: u32,
    pub api: ModelApi,
    /// Unless set, it depends on the API.
    pub max_reply_tokens: Option<u32>,
    /// Fields to add to each request.
    pub extra: serde_json::Map<String, serde_json::Value>,
    /// Fields to take out of each request.
    pub omit: Vec<String>,
    /// Whether the planner's model is sent the screenshots that it takes.
    pub screenshots: bool,
}

impl Default for Endpoint {
    fn default() -> Self {
        Self {
            base_url: None,
            name: None,
            api_key_env: None,
            timeout_seconds: 60,
            api: ModelApi::Chat,
            max_reply_tokens: None,
            extra: serde_json::Map::new(),
            omit: Vec::new(),
            screenshots: false,
        }
    }
}

fn without_secrets<S: serde::Serializer>(
    address: &Option<String>,
    to: S,
) -> Result<S::Ok, S::Error> {
    address.as_deref().map(Endpoint::shown).serialize(to)
}

pub(crate) fn variable(name: &str) -> Option<String> {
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
    pub(crate) fn take_environment(&mut self, prefix: &str) {
        if let Some(address) = variable(&format!("{prefix}_BASE_URL")) {
            // One server's key must not go to another.
            if self.base_url.as_ref().is_some_and(|written| *written != address) {
                self.api_key_env = None;
            }
            self.base_url = Some(address);
        }
        if let Some(name) = variable(prefix) {
            self.name = Some(name);
        }
        let key_variable = format!("{prefix}_API_KEY");
        if variable(&key_variable).is_some() {
            self.api_key_env = Some(key_variable);
        }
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
    /// How long a task can be replayed. With 0 no replay logs are kept.
    pub tape_hours: u32,
    /// After this long an artifact is offered for cleanup.
    pub retention_days: u32,
    pub apps: Apps,
    pub media: Media,
    pub markets: Markets,
    pub live: Live,
    pub lab: Lab,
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
    /// The file as it was written.
    #[serde(skip)]
    pub(crate) written: Value,
    /// Why the file could not be used, if these are only the defaults.
    #[serde(skip)]
    pub problem: Option<Error>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            redact: false,
            evidence: false,
            busy_seconds: 60,
            approval_seconds: MAX_APPROVAL_SECONDS,
            tape_hours: 24,
            retention_days: 7,
            apps: Apps::default(),
            media: Media::default(),
            markets: Markets::default(),
            live: Live::default(),
            lab: Lab::default(),
            driver: Driver::default(),
            budget: Budget::default(),
            server: Server::default(),
            mcp: Mcp::default(),
            model: Endpoint::default(),
            ocr: Ocr::default(),
            vision: Endpoint::default(),
            locate: Locate::default(),
            emulators: Emulators::default(),
            recordings: Recordings::default(),
            adb_servers: BTreeMap::new(),
            written: Value::Null,
            problem: None,
        }
    }
}

impl Config {
    /// Whether `config.toml` chooses them.
    pub fn has_ocr_languages(&self) -> bool {
        !self.written["ocr"]["languages"].is_null()
    }
}
