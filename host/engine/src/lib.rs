//! Runs tasks: one skill, with its input, on one device. Every call that reads or changes a phone passes the
//! gate in `gate/`. Internal: it has no stable API. It knows nothing of wasmtime or HTTP.

mod apks;
mod catalog;
mod clips;
mod config;
mod connection;
mod demo;
mod devices;
mod doctor;
mod fleet;
mod follow;
mod gate;
mod grants;
mod lease;
mod log;
mod ocr;
mod performance;
mod record;
mod replay;
mod run;
mod secrets;
mod start;
mod takeover;
mod tape;
mod tools;
mod trail;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use thenar_core::{Error, Result, Runtime, code};
use thenar_policy::Policy;
use thenar_store::Store;
use tokio_util::task::TaskTracker;

pub use catalog::{Entry, Loaded, Origin};
pub use config::{Config, Coordinates, Endpoint, Setting};
pub use connection::Connection;
pub use demo::Scene;
pub use devices::DeviceInfo;
pub use doctor::{Finding, Health, Inspection, Readiness};
pub use fleet::{check_key, is_emulator};
pub use follow::Follower;
pub use gate::{Frame, Gesture, Locator, Pilot, Planner, Survey, control, explain};
pub use grants::revoked;
pub use performance::Comparison;
pub use record::{Recording, Still};
pub use replay::{Difference, Replay};
pub use start::{Approvals, Request};
pub use thenar_emulator::Sdk;
pub use trail::{Deed, Trail};

/// The caller of whatever is done at the command line.
pub const OPERATOR: &str = "cli";

pub struct Engine {
    pub store: Store,
    pub config: Config,
    pub runtime: Arc<dyn Runtime>,
    catalog: catalog::Catalog,
    devices: devices::Devices,
    /// The bytes of `policy.toml` when it was last read, and what they say.
    policy: Mutex<(Vec<u8>, Arc<Policy>)>,
    /// The outermost tasks that this process runs.
    live: Mutex<HashMap<String, Arc<run::Run>>>,
    tasks: TaskTracker,
    live_view: gate::Live,
    locator: OnceLock<Arc<dyn Locator>>,
    /// The digest of the last picture that OCR read, and what it found.
    last_ocr: Mutex<Option<(String, Vec<thenar_screen::Phrase>)>>,
    /// The values of secrets that live only in this process, by name.
    lent: Mutex<HashMap<String, String>>,
    /// The emulators that this process has started.
    started: Mutex<HashSet<String>>,
    recorder: OnceLock<PathBuf>,
}

/// No state here is left half-changed by a panic, so one task's panic need not stop the others.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file that the operator may not have written.
fn read_optional(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound && !path.is_symlink() => Ok(Vec::new()),
        read => read
            .map_err(|cause| Error::new(code::INVALID_CONFIG, format!("{} cannot be read: {cause}", path.display()))),
    }
}

impl Engine {
    /// `home` is the data folder.
    pub fn open(home: &Path, runtime: Arc<dyn Runtime>) -> Result<Arc<Self>> {
        let (config, store) = (Config::load(home)?, Store::open(home)?);
        store.expire_tapes(config.tape_hours);
        Ok(Arc::new(Self {
            config,
            store,
            runtime,
            catalog: catalog::Catalog::default(),
            devices: devices::Devices::default(),
            policy: Mutex::default(),
            live: Mutex::default(),
            tasks: TaskTracker::new(),
            live_view: gate::Live::default(),
            locator: OnceLock::new(),
            last_ocr: Mutex::default(),
            lent: Mutex::default(),
            started: Mutex::default(),
            recorder: OnceLock::new(),
        }))
    }

    /// It is asked only if the operator has configured a vision model.
    pub fn with_locator(self: Arc<Self>, locator: Arc<dyn Locator>) -> Arc<Self> {
        self.locator.get_or_init(|| locator);
        self
    }

    /// The policy in force. An edit of the file applies from the next action on.
    pub fn policy(&self) -> Result<Arc<Policy>> {
        let path = self.store.home().join("policy.toml");
        let (bytes, mut known) = (read_optional(&path)?, locked(&self.policy));
        if bytes != known.0 {
            *known = (bytes.clone(), Arc::new(Policy::parse(&path.to_string_lossy(), &bytes)?));
        }
        Ok(known.1.clone())
    }
}
