//! A pretend phone. It answers the same ADB services as a real one, in this process or over TCP,
//! and shares no parsing code with the driver. Internal: it has no stable API.

mod accessibility;
mod adbd;
mod built_in;
mod crawl;
mod device;
mod draw;
mod dump;
mod fault;
mod framework;
mod helper;
mod notifications;
mod profile;
mod recording;
mod resident;
mod saved;
mod scrcpy;
mod screenrecord;
mod services;
mod shell;
mod still;
mod system;
mod unrecorded;
mod view;
mod world;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use thenar_core::{Error, Result, Stream, Transport, code};

pub use fault::{FAULTS, Latency};
pub use profile::{PROFILES, Profile, SwitchStyle};

use crate::built_in::BuiltIn;
use crate::device::Device;
use crate::world::World;

#[derive(Clone)]
pub struct Phone(Arc<Mutex<Device>>);

impl Phone {
    fn of(device: Device) -> Self {
        Self(Arc::new(Mutex::new(device)))
    }

    /// What its apps keep under this name. It is empty if they keep nothing.
    pub fn value(&self, name: &str) -> String {
        thenar_core::locked(&self.0).world.value(name).unwrap_or_default()
    }

    /// The built-in phone, as new.
    pub fn built_in() -> Self {
        Self::new(Profile::default())
    }

    /// The built-in phone of this make, as new.
    pub fn new(profile: Profile) -> Self {
        Self::of(Device::new(Box::new(BuiltIn::new(profile, None)), profile))
    }

    /// A new built-in phone with more apps. `apps` is in the format of the files in `apps/`.
    pub fn with_apps(profile: Profile, apps: &str) -> Result<Self> {
        let mut world = BuiltIn::new(profile, None);
        world
            .add_apps(apps)
            .map_err(|cause| Error::invalid(format!("the apps cannot be read: {cause}")))?;
        Ok(Self::of(Device::new(Box::new(world), profile)))
    }

    /// The built-in phone, with its state kept in `file` for every process that names it.
    pub fn kept_in(profile: Profile, file: PathBuf) -> Self {
        let mut device = Device::new(Box::new(BuiltIn::new(profile, Some(file))), profile);
        device.identify_by("000000000000");
        Self::of(device)
    }

    /// Gives it a boot id that only phones of this name have.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        self.device().identify_by(&thenar_core::sha256(name)[..12]);
        self
    }

    /// A phone that shows a hierarchy file, or replays a recording or a DroidBot folder. A
    /// profile's name gives a new phone of that make.
    pub fn from_path(path: &Path) -> Result<Self> {
        if let Some(profile) = Profile::instead_of(path) {
            return Ok(Self::new(profile));
        }
        // Recordings have each field's hint. The phone claims a recent Android, because older dumps
        // leave hints out.
        let profile = Profile { api_level: 35, android: "15", ..Profile::default() };
        match load_world(path) {
            Ok(world) => Ok(Self::of(Device::new(world, profile))),
            Err(why) => {
                let message = format!("{} is not a phone: {why}", path.display());
                let profile_names = PROFILES.map(|profile| profile.name).join(", ");
                let hint = format!(
                    "virtual:PATH takes a hierarchy file from uiautomator, a recording, \
                     a DroidBot folder, or one of: {profile_names}."
                );
                Err(Error::new(code::DEVICE_NOT_FOUND, message).hint(hint))
            }
        }
    }

    /// Replaces its apps with what [`Phone::from_path`] would show. Its connections stay.
    pub fn show(&self, path: &Path) -> Result<()> {
        self.device().world = load_world(path).map_err(Error::invalid)?;
        Ok(())
    }

    fn device(&self) -> MutexGuard<'_, Device> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Runs a line in the phone's shell, where `virtual` switches faults and latencies.
    pub async fn shell(&self, line: &str) -> Result<String> {
        let output = shell::run(self, line, &mut shell::Terminal::default()).await;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.exit == 0 {
            Ok(text(&output.out))
        } else {
            Err(Error::invalid(text(&output.err)))
        }
    }
}

fn load_world(path: &Path) -> std::result::Result<Box<dyn World>, String> {
    if !path.is_dir() {
        return Ok(Box::new(still::StillScreen::load(path)?));
    }
    if path.join(recording::MOVES).exists() {
        return Ok(Box::new(recording::Recording::load(path)?));
    }
    Ok(Box::new(crawl::Crawl::load(path)?))
}

#[async_trait]
impl Transport for Phone {
    async fn open(&self, service: &str) -> Result<Option<Box<dyn Stream>>> {
        Ok(services::open(self, service).map(|stream| Box::new(stream) as _))
    }

    fn take_notes(&self) -> Vec<String> {
        thenar_core::locked(&self.0).world.take_notes()
    }
}
