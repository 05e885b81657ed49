use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use thenar_android::AdbServer;
use thenar_config::{Config, ConfigFile, DriverMode, PolicyFile};
use thenar_core::{Result, Runtime};
use thenar_device::{LeaseLimits, Leases, Takeovers};
use thenar_engine::{Catalog, Engine, Planner, TaskService};
use thenar_fleet::{Fleet, Occupants, Registry};
use thenar_gate::{LiveView, Locator, Ocr, Services};
use thenar_store::Store;
use thenar_video::Videos;

use crate::apks::Apks;
use crate::devices::Devices;
use crate::folders::MediaFolders;
use crate::secrets::Secrets;

/// What is made in crates that this one does not know.
pub struct Parts {
    pub runtime: Arc<dyn Runtime>,
    pub planner: Option<Arc<dyn Planner>>,
    pub locator: Option<Arc<dyn Locator>>,
    /// thenar itself, for work that outlasts this process: recording, and expiring private phones.
    pub program: Option<PathBuf>,
}

impl Parts {
    /// Enough to run skills.
    pub fn with_runtime(runtime: Arc<dyn Runtime>) -> Self {
        Self { runtime, planner: None, locator: None, program: None }
    }
}

pub struct Machine {
    pub config: Arc<Config>,
    pub policy: Arc<PolicyFile>,
    pub store: Store,
    pub devices: Arc<Devices>,
    pub secrets: Arc<Secrets>,
    pub apks: Arc<Apks>,
    pub videos: Arc<Videos>,
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub engine: Arc<Engine>,
    /// The one way to run tasks.
    pub tasks: Arc<dyn TaskService>,
    pub fleet: Fleet,
    pub live_view: LiveView,
}

fn read_config(home: &Path) -> Result<Config> {
    ConfigFile::read(home)?.parse(|address| AdbServer::at(address).map(drop))
}

struct TasksAndVideos(Arc<Engine>);

#[async_trait]
impl Occupants for TasksAndVideos {
    async fn leave(&self, device: &str) -> Result<()> {
        let services = &self.0.services;
        for task in services.store.journal.open_tasks(Some(device))? {
            self.0.cancel_and_wait(&task.id).await?;
        }
        for video in services.videos.live(device)? {
            services.videos.stop(&video.id).await?;
        }
        Ok(())
    }
}

impl Machine {
    /// `home` is the data folder.
    pub fn open(home: &Path, parts: Parts) -> Result<Arc<Self>> {
        Self::with_config(home, read_config(home)?, parts)
    }

    /// For a test run. Its flows are longer than an agent's tasks, so budgets that are at their defaults
    /// grow, and they may add media from their own `folders`.
    pub fn open_for_tests(home: &Path, parts: Parts, folders: &[PathBuf]) -> Result<Arc<Self>> {
        let mut config = read_config(home)?;
        let usual = Config::default().budget;
        if config.budget.task_actions == usual.task_actions {
            config.budget.task_actions = 5_000;
        }
        if config.budget.task_seconds == usual.task_seconds {
            config.budget.task_seconds = 3_600;
        }
        config.media.folders.extend_from_slice(folders);
        Self::with_config(home, config, parts)
    }

    /// With this driver, whatever the settings say.
    pub fn open_with_driver(home: &Path, parts: Parts, driver: DriverMode) -> Result<Arc<Self>> {
        let mut config = read_config(home)?;
        config.driver.mode = driver;
        Self::with_config(home, config, parts)
    }

    /// For a lab's node. The suites that it is sent may add media from the folder that they lie in.
    pub fn open_for_node(home: &Path, parts: Parts, suites: &Path) -> Result<Arc<Self>> {
        let mut config = read_config(home)?;
        config.media.folders.push(suites.into());
        Self::with_config(home, config, parts)
    }

    /// For stopping things, which a mistake in `config.toml` must not prevent. With such a mistake
    /// no task starts.
    pub fn open_to_stop(home: &Path, parts: Parts) -> Result<Arc<Self>> {
        let config =
            read_config(home).unwrap_or_else(|problem| ConfigFile::fallback(home, problem));
        Self::with_config(home, config, parts)
    }

    fn with_config(home: &Path, config: Config, parts: Parts) -> Result<Arc<Self>> {
        let config = Arc::new(config);
        let store = Store::open(home)?;
        // The default time to keep them may be shorter than the operator's.
        if config.problem.is_none() {
            store.replay_logs.expire(config.tape_hours);
        }
        // The folder may be read-only or full, and the next process tries again.
        let _ = store.passwords.forget_expired();
        let policy = Arc::new(PolicyFile::in_folder(home));
        let registry =
            Arc::new(Registry::new(home.into(), config.clone(), store.emulators.clone()));
        let devices = Arc::new(Devices::new(&store, config.clone(), registry.clone()));
        let secrets = Arc::new(Secrets::new(home.into(), store.secrets.clone()));
        let apks = Arc::new(Apks::new(home, &config, store.audit.clone()));
        let videos = Arc::new(Videos::new(
            home.into(),
            config.clone(),
            store.videos.clone(),
            parts.program.clone(),
        ));
        let takeovers = Takeovers::new(home, store.takeovers.clone());
        let limits = LeaseLimits {
            wait: Duration::from_secs(config.busy_seconds.into()),
            idle: Duration::from_secs(config.driver.idle_seconds.into()),
        };
        let services = Arc::new(Services {
            config: config.clone(),
            policy: policy.clone(),
            store: store.clone(),
            devices: devices.clone(),
            leases: Leases::new(home, store.journal.clone(), takeovers.clone(), limits),
            takeovers,
            secrets: secrets.clone(),
            apks: apks.clone(),
            media: Arc::new(MediaFolders::new(home, &config)),
            videos: videos.clone(),
            locator: parts.locator,
            ocr: Ocr::new(config.clone()),
        });
        let engine = Arc::new(Engine::new(services.clone(), parts.runtime, parts.planner));
        let occupants = Arc::new(TasksAndVideos(engine.clone()));
        Ok(Arc::new(Self {
            fleet: Fleet::new(registry, store.clone(), occupants, parts.program),
            catalog: engine.catalog.clone(),
            tasks: engine.clone(),
            live_view: LiveView::default(),
            config,
            policy,
            store,
            devices,
            secrets,
            apks,
            videos,
            services,
            engine,
        }))
    }
}
