//! Making, starting, stopping and destroying private phones.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Error, Result, code, locked};
use thenar_device::VIRTUAL;
use thenar_emulator::{Ports, Sdk};
use thenar_store::{Emulator, EmulatorState, Store, is_held};

use crate::registry::{Lock, Registry, needs_recovery, ports_of};

/// How often other ports are tried when one was taken between the check and the start.
const PORT_TRIES: usize = 3;
const LOOK_FOR_STOP: Duration = Duration::from_millis(100);

/// Hears what a boot waits for.
type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// Whatever uses phones.
#[async_trait]
pub trait Occupants: Send + Sync {
    /// Ends the device's tasks and recordings at a safe boundary.
    async fn leave(&self, device: &str) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub enum DestroyReason {
    Asked,
    Expired,
    /// Its agent went in the middle of an action, so nobody knows its state.
    Retired,
}

impl DestroyReason {
    fn audit_word(self) -> &'static str {
        match self {
            Self::Asked => "destroy",
            Self::Expired => "expire",
            Self::Retired => "retire",
        }
    }
}

pub struct Fleet {
    pub registry: Arc<Registry>,
    pub(crate) store: Store,
    /// thenar itself, whose `expiry-worker` command calls [`Fleet::expire_when_due`].
    pub(crate) program: Option<PathBuf>,
    occupants: Arc<dyn Occupants>,
    /// The ids of those that this process has started.
    started: Mutex<HashSet<String>>,
}

impl Fleet {
    pub fn new(
        registry: Arc<Registry>,
        store: Store,
        occupants: Arc<dyn Occupants>,
        program: Option<PathBuf>,
    ) -> Self {
        Self { registry, store, program, occupants, started: Mutex::default() }
    }

    /// Like [`Registry::get_to_change`], but a boot that is under way is given up.
    async fn get_to_stop(&self, name: &str) -> Result<(File, Emulator)> {
        let id = self.registry.get(name)?.id;
        let _stopping = self.registry.lock(Lock::Stop(&id)).await?;
        self.registry.get_to_change(&id).await
    }

    async fn stop_requested(&self, id: &str) -> Error {
        while !is_held(&self.registry.lock_path(Lock::Stop(id))) {
            tokio::time::sleep(LOOK_FOR_STOP).await;
        }
        Error::new(code::CANCELLED, "the phone was stopped while it booted")
    }

    pub(crate) async fn copy_template(&self, emulator: &Emulator) -> Result<()> {
        let instance = self.registry.instance(&emulator.id);
        if emulator.template == VIRTUAL || instance.is_copied() {
            return Ok(());
        }
        let template = self.registry.template(&emulator.template)?;
        let copied = tokio::task::spawn_blocking(move || instance.copy_from(&template)).await;
        copied.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?
    }

    async fn claim_ports(&self, emulator: &mut Emulator, tried: &[u16]) -> Result<Ports> {
        let _choosing = self.registry.lock(Lock::Ports).await?;
        let mut taken = tried.to_vec();
        taken.extend(self.registry.records.list()?.iter().filter_map(|other| other.port));
        let ports = Ports::free(&taken)?;
        emulator.state = EmulatorState::Starting;
        emulator.port = Some(ports.console);
        emulator.adb_server_port = Some(ports.adb_server);
        self.registry.records.save(emulator, None)?;
        Ok(ports)
    }

    async fn boot(&self, emulator: &mut Emulator, progress: Progress<'_>) -> Result<()> {
        let sdk = Sdk::find()?;
        sdk.acceleration().await?;
        let instance = self.registry.instance(&emulator.id);
        if !instance.is_copied() {
            progress("copying its template");
        }
        self.copy_template(emulator).await?;
        let limit = Duration::from_secs(self.registry.config.emulators.boot_seconds.into());
        let mut tried = Vec::new();
        loop {
            let ports = self.claim_ports(emulator, &tried).await?;
            tried.push(ports.console);
            let booted = tokio::select! {
                booted = instance.boot(&sdk, ports, limit, progress) => booted,
                error = self.stop_requested(&emulator.id) => Err(error),
            };
            let error = match booted {
                Ok(boot_id) => {
                    emulator.boot_id = boot_id;
                    return Ok(());
                }
                Err(error) => error,
            };
            self.halt(emulator, None).await?;
            if error.details.get("port_taken") != Some(&true.into()) || tried.len() == PORT_TRIES {
                return Err(error);
            }
        }
    }

    /// Ends once Android is up.
    #[tracing::instrument(name = "start_emulator", skip_all)]
    pub async fn start(
        &self,
        name: &str,
        caller: &str,
        progress: Progress<'_>,
    ) -> Result<Emulator> {
        let (_lock, stored) = self.registry.get_to_change(name).await?;
        let mut emulator = self.registry.reconcile(stored).await?;
        match emulator.state {
            EmulatorState::Running => return Ok(emulator),
            EmulatorState::Stopped => {}
            EmulatorState::Starting | EmulatorState::Interrupted => {
                return Err(needs_recovery(&emulator));
            }
        }
        locked(&self.started).insert(emulator.id.clone());
        if emulator.template != VIRTUAL {
            self.boot(&mut emulator, progress).await?;
        }
        emulator.state = EmulatorState::Running;
        self.registry.records.save(&emulator, Some((caller, "start")))?;
        Ok(emulator)
    }

    /// `event` is the caller and the word for the audit log.
    async fn halt(&self, emulator: &mut Emulator, event: Option<(&str, &str)>) -> Result<()> {
        if emulator.template != VIRTUAL {
            self.registry.instance(&emulator.id).stop(ports_of(emulator)).await?;
        }
        emulator.state = EmulatorState::Stopped;
        emulator.problem = None;
        emulator.port = None;
        emulator.adb_server_port = None;
        emulator.boot_id = None;
        self.registry.records.save(emulator, event)
    }

    /// Its data stays.
    pub async fn stop(&self, name: &str, caller: &str) -> Result<Emulator> {
        let (_lock, mut emulator) = self.get_to_stop(name).await?;
        self.occupants.leave(&emulator.id).await?;
        locked(&self.started).remove(&emulator.id);
        self.halt(&mut emulator, Some((caller, "stop"))).await?;
        Ok(emulator)
    }

    /// Stops those that this process has started.
    pub async fn stop_own(&self, caller: &str) {
        let ids = locked(&self.started).clone();
        futures::future::join_all(ids.iter().map(|id| self.stop(id, caller))).await;
    }

    /// Adopts it if it proves to be up. Otherwise ends what is proven to be its own, and leaves it
    /// stopped.
    pub async fn recover(&self, name: &str, caller: &str) -> Result<Emulator> {
        let (_lock, stored) = self.registry.get_to_change(name).await?;
        let mut emulator = self.registry.reconcile(stored).await?;
        if emulator.state == EmulatorState::Interrupted {
            self.occupants.leave(&emulator.id).await?;
            self.halt(&mut emulator, Some((caller, "recover"))).await?;
        }
        Ok(emulator)
    }

    /// Its recordings go with it, since nothing in them is masked.
    pub async fn destroy(
        &self,
        name: &str,
        caller: &str,
        reason: DestroyReason,
    ) -> Result<Emulator> {
        let (_lock, mut emulator) = self.get_to_stop(name).await?;
        let id = &emulator.id.clone();
        tracing::info!(id, ?reason, "destroying a private phone");
        self.occupants.leave(id).await?;
        self.halt(&mut emulator, None).await?;
        for recording in self.store.videos.artifacts(id)? {
            self.store.artifacts.delete(&recording, caller)?;
        }
        let folder = self.registry.instance(id).folder;
        if folder.exists() {
            std::fs::remove_dir_all(&folder)
                .map_err(|cause| Error::storage(folder.display(), cause))?;
        }
        self.registry.records.remove(id, caller, reason.audit_word())?;
        for lock in [Lock::Change(id), Lock::Stop(id), Lock::Connection(id), Lock::Expiry(id)] {
            let _ = std::fs::remove_file(self.registry.lock_path(lock));
        }
        Ok(emulator)
    }
}
