//! The life of private phones: made, started, stopped and destroyed, by any process.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use thenar_android::Driver;
use thenar_core::text::{counted, one_line, quote, shorten, word};
use thenar_core::{Error, Result, code};
use thenar_emulator::{Instance, Ports, Sdk, Setup, Template};
use thenar_store::{Emulator, EmulatorState as State, is_held, private_file, private_folder};
use thenar_virtual_phone::Phone;

use crate::follow::POLL;
use crate::lease::lock_file;
use crate::{DeviceInfo, Engine, locked};

const VIRTUAL: &str = "virtual";
const PREFIX: &str = "em_";
const MAX_KEY: usize = 128;
/// How often other ports are tried when one was taken between the check and the start.
const PORT_TRIES: usize = 3;

/// Whether the device's name is that of a private phone.
pub fn is_emulator(device: &str) -> bool {
    device.strip_prefix(PREFIX).is_some_and(|id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

pub fn check_key(key: &str) -> Result<()> {
    match (1..=MAX_KEY).contains(&key.len()) && key.trim() == key && one_line(key) == key && !is_emulator(key) {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "a key is 1 to {MAX_KEY} bytes on one line, with no space at its ends, and is no emulator's id"
        ))),
    }
}

pub(crate) fn ports_of(emulator: &Emulator) -> Option<Ports> {
    Some(Ports { console: emulator.port?, adb_server: emulator.adb_server_port? })
}

fn needs_recovery(emulator: &Emulator) -> Error {
    let why = emulator.problem.as_deref().unwrap_or_default();
    Error::new(code::DEVICE_UNAVAILABLE, format!("{} is interrupted: {why}", emulator.id))
        .hint(format!("The operator can run: thenar emulator recover {}", emulator.id))
}

impl Engine {
    fn instance(&self, id: &str) -> Instance {
        Instance { id: id.into(), folder: self.store.home().join("emulators").join(id) }
    }

    fn templates(&self) -> PathBuf {
        self.store.home().join("templates")
    }

    pub(crate) fn fleet_lock(&self, name: &str) -> PathBuf {
        self.store.home().join("locks").join(format!("{name}.emulator"))
    }

    pub async fn plan_setup(&self, template: Option<&str>, api_level: u32) -> Result<Setup> {
        match template.unwrap_or(&self.config.emulators.template) {
            VIRTUAL => {
                Err(Error::invalid("the template \"virtual\" needs no set-up").hint("Name another with --template."))
            }
            template => Setup::plan(&self.templates(), template, api_level).await,
        }
    }

    /// By its id or its key, as it was last stored.
    pub fn emulator(&self, name: &str) -> Result<Emulator> {
        let all = self.store.emulators()?;
        let found = all.iter().find(|emulator| emulator.id == name || emulator.key.as_deref() == Some(name));
        let missing =
            || Error::new(code::DEVICE_NOT_FOUND, format!("there is no emulator {}", quote(&shorten(name, 80))));
        found
            .map(|emulator| self.with_connection(emulator.clone()))
            .ok_or_else(|| missing().hint("It may have expired. See: thenar emulator list"))
    }

    /// The emulator, once no other process is changing it.
    async fn fleet_turn(&self, name: &str) -> Result<(File, Emulator)> {
        let id = self.emulator(name)?.id;
        let turn = lock_file(&self.fleet_lock(&id)).await?;
        Ok((turn, self.emulator(&id)?))
    }

    /// Its turn, for which a boot that is under way is given up.
    async fn urgent_turn(&self, name: &str) -> Result<(File, Emulator)> {
        let _urging = lock_file(&self.urge_lock(&self.emulator(name)?.id)).await?;
        self.fleet_turn(name).await
    }

    fn urge_lock(&self, id: &str) -> PathBuf {
        self.fleet_lock(&format!("{id}.stop"))
    }

    async fn urged(&self, id: &str) -> Error {
        while !is_held(&self.urge_lock(id)) {
            tokio::time::sleep(POLL).await;
        }
        Error::new(code::CANCELLED, "the phone was stopped while it booted")
    }

    /// The caller holds the lock on the whole fleet.
    pub(crate) fn add_emulator(
        &self,
        key: Option<&str>,
        template: Option<&str>,
        permanent: bool,
        caller: &str,
    ) -> Result<Emulator> {
        let (all, settings) = (self.store.emulators()?, &self.config.emulators);
        let template = template.unwrap_or(&settings.template);
        key.map_or(Ok(()), check_key)?;
        if key.is_some() && all.iter().any(|other| other.key.as_deref() == key) {
            return Err(
                Error::new(code::CONFLICT, "an emulator has that key already").hint("See: thenar emulator list")
            );
        }
        if template != VIRTUAL {
            Sdk::find()?;
            Template::find(&self.templates(), template)?;
        }
        if all.len() >= settings.capacity {
            return Err(Error::new(
                code::AT_CAPACITY,
                format!("this machine has {}, which is the capacity", counted(all.len(), "emulator")),
            )
            .hint(
                "The operator can destroy one, or raise emulators.capacity in config.toml. An agent's expires after it has gone.",
            ));
        }
        let emulator = Emulator {
            id: thenar_core::new_id(PREFIX.trim_end_matches('_')),
            key: key.map(Into::into),
            template: template.into(),
            state: State::Stopped,
            problem: None,
            permanent,
            connected: false,
            expires_at: None,
            port: None,
            adb_server_port: None,
            boot_id: None,
            created_at: thenar_core::now(),
        };
        self.store.save_emulator(&emulator, Some((caller, "create")))?;
        let folder = self.instance(&emulator.id).folder;
        private_folder(&folder).map_err(|cause| Error::storage(folder.display(), cause))?;
        Ok(emulator)
    }

    async fn copy_template(&self, emulator: &Emulator) -> Result<()> {
        let instance = self.instance(&emulator.id);
        if emulator.template == VIRTUAL || instance.is_copied() {
            return Ok(());
        }
        let template = Template::find(&self.templates(), &emulator.template)?;
        let copied = tokio::task::spawn_blocking(move || instance.copy_from(&template)).await;
        copied.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?
    }

    /// One that never expires. Only the operator may call this.
    pub async fn create_emulator(
        self: &Arc<Self>,
        key: Option<&str>,
        template: Option<&str>,
        caller: &str,
    ) -> Result<Emulator> {
        self.sweep().await;
        let fleet = lock_file(&self.fleet_lock("all")).await?;
        let emulator = self.add_emulator(key, template, true, caller)?;
        drop(fleet);
        let copied = self.copy_template(&self.fleet_turn(&emulator.id).await?.1).await;
        if copied.is_err() {
            self.destroy_emulator(&emulator.id, caller, "destroy").await?;
        }
        copied.map(|()| emulator)
    }

    /// Adopts it if it proves to be up, and marks it interrupted if it should be and does not. The caller has its turn.
    async fn reconcile(&self, mut emulator: Emulator) -> Result<Emulator> {
        let Some(ports) = ports_of(&emulator).filter(|_| emulator.state != State::Stopped) else { return Ok(emulator) };
        let before = (emulator.state, emulator.boot_id.clone());
        match self.instance(&emulator.id).prove(ports).await {
            Ok(boot_id) => (emulator.state, emulator.boot_id, emulator.problem) = (State::Running, boot_id, None),
            Err(why) => (emulator.state, emulator.problem) = (State::Interrupted, Some(why.into())),
        }
        if before != (emulator.state, emulator.boot_id.clone()) {
            let event = if emulator.state == State::Running { "adopt" } else { "interrupt" };
            self.store.save_emulator(&emulator, Some(("thenar", event)))?;
        }
        Ok(emulator)
    }

    /// Each as it is now. One that another process is changing is as that last stored it.
    pub async fn emulators(&self) -> Result<Vec<Emulator>> {
        let mut all = Vec::new();
        for emulator in self.store.emulators()? {
            let turn = private_file(&self.fleet_lock(&emulator.id))?;
            match (turn.try_lock(), self.emulator(&emulator.id)) {
                (Ok(()), Ok(emulator)) => all.push(self.reconcile(emulator).await?),
                (_, emulator) => all.extend(emulator),
            }
        }
        Ok(all)
    }

    async fn boot(&self, emulator: &mut Emulator, progress: &(dyn Fn(&str) + Sync)) -> Result<()> {
        let (sdk, instance, mut tried) = (Sdk::find()?, self.instance(&emulator.id), Vec::new());
        sdk.acceleration().await?;
        if !instance.is_copied() {
            progress("copying its template");
        }
        self.copy_template(emulator).await?;
        loop {
            let fleet = lock_file(&self.fleet_lock("ports")).await?;
            let taken: Vec<u16> =
                self.store.emulators()?.iter().filter_map(|other| other.port).chain(tried.clone()).collect();
            let ports = Ports::free(&taken)?;
            (emulator.state, emulator.port, emulator.adb_server_port) =
                (State::Starting, Some(ports.console), Some(ports.adb_server));
            self.store.save_emulator(emulator, None)?;
            drop(fleet);
            tried.push(ports.console);
            let booted = tokio::select! {
             booted = instance.boot(&sdk, ports, Duration::from_secs(self.config.emulators.boot_seconds.into()), progress) => booted,
             error = self.urged(&emulator.id) => Err(error),
            };
            let error = match booted {
                Ok(boot_id) => break emulator.boot_id = boot_id,
                Err(error) => error,
            };
            self.halt(emulator, None).await?;
            if error.details.get("port_taken") != Some(&true.into()) || tried.len() == PORT_TRIES {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Ends once Android is up. `progress` hears what it waits for.
    pub async fn start_emulator(&self, name: &str, caller: &str, progress: &(dyn Fn(&str) + Sync)) -> Result<Emulator> {
        let (_turn, emulator) = self.fleet_turn(name).await?;
        let mut emulator = self.reconcile(emulator).await?;
        match emulator.state {
            State::Running => return Ok(emulator),
            State::Stopped => locked(&self.started).insert(emulator.id.clone()),
            _ => return Err(needs_recovery(&emulator)),
        };
        if emulator.template != VIRTUAL {
            self.boot(&mut emulator, progress).await?;
        }
        emulator.state = State::Running;
        self.store.save_emulator(&emulator, Some((caller, "start"))).map(|()| emulator)
    }

    async fn halt(&self, emulator: &mut Emulator, event: Option<(&str, &str)>) -> Result<()> {
        if emulator.template != VIRTUAL {
            self.instance(&emulator.id).stop(ports_of(emulator)).await?;
        }
        (emulator.state, emulator.problem, emulator.port, emulator.adb_server_port, emulator.boot_id) =
            (State::Stopped, None, None, None, None);
        self.store.save_emulator(emulator, event)
    }

    /// Ends its tasks and recordings at a safe boundary.
    async fn vacate(self: &Arc<Self>, id: &str) -> Result<()> {
        for task in self.store.open_tasks(Some(id))? {
            self.cancel_and_wait(&task.id).await?;
        }
        for clip in self.live_clips(id)? {
            self.stop_clip(&clip.id).await?;
        }
        Ok(())
    }

    /// Its data stays.
    pub async fn stop_emulator(self: &Arc<Self>, name: &str, caller: &str) -> Result<Emulator> {
        let (_turn, mut emulator) = self.urgent_turn(name).await?;
        self.vacate(&emulator.id).await?;
        locked(&self.started).remove(&emulator.id);
        self.halt(&mut emulator, Some((caller, "stop"))).await.map(|()| emulator)
    }

    /// Stops those that this process has started.
    pub async fn stop_own_emulators(self: &Arc<Self>, caller: &str) {
        let ids = locked(&self.started).clone();
        futures::future::join_all(ids.iter().map(|id| self.stop_emulator(id, caller))).await;
    }

    /// Adopts it if it proves to be up. Otherwise ends what is proven to be its own, and leaves it stopped.
    pub async fn recover_emulator(self: &Arc<Self>, name: &str, caller: &str) -> Result<Emulator> {
        let (_turn, emulator) = self.fleet_turn(name).await?;
        let mut emulator = self.reconcile(emulator).await?;
        if emulator.state == State::Interrupted {
            self.vacate(&emulator.id).await?;
            self.halt(&mut emulator, Some((caller, "recover"))).await?;
        }
        Ok(emulator)
    }

    /// `why` goes to the audit log.
    pub async fn destroy_emulator(self: &Arc<Self>, name: &str, caller: &str, why: &str) -> Result<Emulator> {
        let (_turn, mut emulator) = self.urgent_turn(name).await?;
        self.vacate(&emulator.id).await?;
        self.halt(&mut emulator, None).await?;
        let folder = self.instance(&emulator.id).folder;
        if folder.exists() {
            std::fs::remove_dir_all(&folder).map_err(|cause| Error::storage(folder.display(), cause))?;
        }
        self.store.remove_emulator(&emulator.id, caller, why)?;
        [self.fleet_lock(&emulator.id), self.urge_lock(&emulator.id), self.connection_lock(&emulator.id)]
            .iter()
            .for_each(|lock| drop(std::fs::remove_file(lock)));
        Ok(emulator)
    }

    /// As devices. One is never the default device.
    pub fn emulator_devices(&self) -> Vec<DeviceInfo> {
        let device = |emulator: Emulator| DeviceInfo {
            state: if emulator.state == State::Running { "device".into() } else { word(emulator.state) },
            problem: (emulator.state == State::Interrupted).then(|| needs_recovery(&emulator)),
            model: Some(format!("Emulator ({})", emulator.template)),
            id: emulator.id,
            taken_over: false,
        };
        self.with_takeovers(self.store.emulators().unwrap_or_default().into_iter().map(device).collect())
    }

    /// The way to a private phone that is up. `keep` gives the driver that is known by that address, or makes one.
    pub(crate) async fn emulator_driver(
        &self,
        id: &str,
        keep: impl Fn(&str, &dyn Fn() -> Result<Driver>) -> Result<Driver>,
    ) -> Result<Driver> {
        let mut emulator = self.emulator(id)?;
        for checked in [false, true] {
            match (emulator.state, ports_of(&emulator)) {
                (State::Running, None) => {
                    let file = self.instance(id).folder.join("virtual-phone.json");
                    return keep(id, &|| {
                        Ok(Driver::new(Arc::new(Phone::kept_in(Default::default(), file.clone()).named(id))))
                    });
                }
                (State::Running, Some(ports)) => {
                    let driver = keep(&format!("{id} {ports:?}"), &|| {
                        Ok(Driver::new(ports.server()?.transport(&ports.serial())))
                    })?;
                    // The same boot id is the same phone that was proven before.
                    if checked
                        || driver
                            .identity()
                            .await
                            .is_ok_and(|now| now.boot_id.is_some() && now.boot_id == emulator.boot_id)
                    {
                        return Ok(driver);
                    }
                }
                (State::Stopped, _) => break,
                _ if checked => return Err(needs_recovery(&emulator)),
                _ => {}
            }
            let (_turn, stored) = self.fleet_turn(id).await?;
            emulator = self.reconcile(stored).await?;
        }
        Err(Error::new(code::DEVICE_UNAVAILABLE, format!("{id} is stopped"))
            .hint(format!("The operator can run: thenar emulator start {id}")))
    }
}
