//! Which private phones there are, what state each is in, and where it can be reached.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use thenar_config::Config;
use thenar_core::text::{counted, one_line, quote, shorten, word};
use thenar_core::{Error, Result, code};
use thenar_device::{DeviceInfo, DeviceKind, VIRTUAL};
use thenar_emulator::{Instance, Ports, Sdk, Setup, Template};
use thenar_store::{
    Emulator, EmulatorState, EmulatorStore, is_held, lock_file, private_file, private_folder,
};

const MAX_KEY: usize = 128;
/// The caller of what nobody asked for.
pub(crate) const HOST: &str = "thenar";

pub fn check_key(key: &str) -> Result<()> {
    let is_plain = key.trim() == key && one_line(key) == key;
    if (1..=MAX_KEY).contains(&key.len()) && is_plain && DeviceKind::of(key) != DeviceKind::Emulator
    {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "a key is 1 to {MAX_KEY} bytes on one line, with no space at its ends, \
         and is no emulator's id"
    )))
}

pub(crate) fn ports_of(emulator: &Emulator) -> Option<Ports> {
    Some(Ports { console: emulator.port?, adb_server: emulator.adb_server_port? })
}

pub(crate) fn needs_recovery(emulator: &Emulator) -> Error {
    let why = emulator.problem.as_deref().unwrap_or_default();
    Error::new(code::DEVICE_UNAVAILABLE, format!("{} is interrupted: {why}", emulator.id))
        .hint(format!("The operator can run: thenar emulator recover {}", emulator.id))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Permanent,
    /// It expires after its agent has gone.
    WhileUsed,
}

/// Where a private phone that is up can be reached.
pub enum Address {
    /// A virtual phone, kept in this file.
    File(PathBuf),
    Ports(Ports),
}

/// The files on which processes take turns.
#[derive(Clone, Copy)]
pub(crate) enum Lock<'a> {
    /// For adding to the fleet, or sweeping it.
    Fleet,
    /// For choosing ports.
    Ports,
    /// For changing the phone with this id.
    Change(&'a str),
    /// Whoever holds it wants that phone's boot given up.
    Stop(&'a str),
    /// Its agent holds it. The file's time is when the agent was last known to live.
    Connection(&'a str),
    /// The process that will destroy the phone when its time is up holds it.
    Expiry(&'a str),
}

pub struct Registry {
    pub(crate) home: PathBuf,
    pub(crate) config: Arc<Config>,
    pub(crate) records: EmulatorStore,
}

impl Registry {
    pub fn new(home: PathBuf, config: Arc<Config>, records: EmulatorStore) -> Self {
        Self { home, config, records }
    }

    pub(crate) fn lock_path(&self, lock: Lock<'_>) -> PathBuf {
        let name = match lock {
            Lock::Fleet => "all.emulator".into(),
            Lock::Ports => "ports.emulator".into(),
            Lock::Change(id) => format!("{id}.emulator"),
            Lock::Stop(id) => format!("{id}.stop.emulator"),
            Lock::Connection(id) => format!("{id}.connection"),
            Lock::Expiry(id) => format!("{id}.expiry"),
        };
        self.home.join("locks").join(name)
    }

    pub(crate) async fn lock(&self, lock: Lock<'_>) -> Result<File> {
        lock_file(&self.lock_path(lock)).await
    }

    /// `None` if another process has it.
    pub(crate) fn try_lock(&self, lock: Lock<'_>) -> Result<Option<File>> {
        let file = private_file(&self.lock_path(lock))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    pub(crate) fn instance(&self, id: &str) -> Instance {
        Instance { id: id.into(), folder: self.home.join("emulators").join(id) }
    }

    pub fn template(&self, name: &str) -> Result<Template> {
        Template::find(&self.home.join("templates"), name)
    }

    pub async fn plan_setup(&self, template: Option<&str>, api_level: u32) -> Result<Setup> {
        let template = template.unwrap_or(&self.config.emulators.template);
        if template == VIRTUAL {
            return Err(Error::invalid("the template \"virtual\" needs no set-up")
                .hint("Name another with --template."));
        }
        Setup::plan(&self.home.join("templates"), template, api_level).await
    }

    /// How long an agent's phone is still kept. `None` if it is permanent or someone is connected.
    pub(crate) fn time_left(&self, emulator: &Emulator) -> Option<Duration> {
        if emulator.permanent || emulator.connected {
            return None;
        }
        // Nobody can find a throwaway phone again.
        let kept = if emulator.key.is_some() { self.config.emulators.keep_seconds } else { 0 };
        let lock = self.lock_path(Lock::Connection(&emulator.id));
        let last_seen = lock.metadata().and_then(|lock| lock.modified());
        let idle = last_seen.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default());
        Some(Duration::from_secs(kept.into()).saturating_sub(idle))
    }

    /// By its id or its key, as it was last stored.
    pub fn get(&self, name: &str) -> Result<Emulator> {
        let is_named =
            |emulator: &Emulator| emulator.id == name || emulator.key.as_deref() == Some(name);
        let Some(mut emulator) = self.records.list()?.into_iter().find(is_named) else {
            let message = format!("there is no emulator {}", quote(&shorten(name, 80)));
            return Err(Error::new(code::DEVICE_NOT_FOUND, message)
                .hint("It may have expired. See: thenar emulator list"));
        };
        emulator.connected = is_held(&self.lock_path(Lock::Connection(&emulator.id)));
        emulator.expires_at = self.time_left(&emulator).map(thenar_core::time_in);
        Ok(emulator)
    }

    /// The emulator, once no other process is changing it.
    pub(crate) async fn get_to_change(&self, name: &str) -> Result<(File, Emulator)> {
        let id = self.get(name)?.id;
        let lock = self.lock(Lock::Change(&id)).await?;
        Ok((lock, self.get(&id)?))
    }

    /// The caller holds [`Lock::Fleet`].
    pub(crate) fn add(
        &self,
        key: Option<&str>,
        template: Option<&str>,
        lifetime: Lifetime,
        caller: &str,
    ) -> Result<Emulator> {
        let all = self.records.list()?;
        let settings = &self.config.emulators;
        let template = template.unwrap_or(&settings.template);
        if let Some(key) = key {
            check_key(key)?;
            if all.iter().any(|other| other.key.as_deref() == Some(key)) {
                return Err(Error::new(code::CONFLICT, "an emulator has that key already")
                    .hint("See: thenar emulator list"));
            }
        }
        if template != VIRTUAL {
            Sdk::find()?;
            self.template(template)?;
        }
        if all.len() >= settings.capacity {
            let count = counted(all.len(), "emulator");
            let message = format!("this machine has {count}, which is the capacity");
            return Err(Error::new(code::AT_CAPACITY, message).hint(
                "The operator can destroy one, or raise emulators.capacity in config.toml. \
                 An agent's expires after it has gone.",
            ));
        }
        let emulator = Emulator {
            id: thenar_core::new_id("em"),
            key: key.map(Into::into),
            template: template.into(),
            state: EmulatorState::Stopped,
            problem: None,
            permanent: lifetime == Lifetime::Permanent,
            connected: false,
            expires_at: None,
            port: None,
            adb_server_port: None,
            boot_id: None,
            created_at: thenar_core::now(),
        };
        self.records.save(&emulator, Some((caller, "create")))?;
        let folder = self.instance(&emulator.id).folder;
        private_folder(&folder).map_err(|cause| Error::storage(folder.display(), cause))?;
        Ok(emulator)
    }

    /// Adopts it if it proves to be up, and marks it interrupted if it should be and does not. The
    /// caller holds its [`Lock::Change`].
    pub(crate) async fn reconcile(&self, stored: Emulator) -> Result<Emulator> {
        let ports = match ports_of(&stored) {
            Some(ports) if stored.state != EmulatorState::Stopped => ports,
            _ => return Ok(stored),
        };
        let now = match self.instance(&stored.id).prove(ports).await {
            Ok(boot_id) => {
                Emulator { state: EmulatorState::Running, boot_id, problem: None, ..stored.clone() }
            }
            Err(why) => Emulator {
                state: EmulatorState::Interrupted,
                problem: Some(why.into()),
                ..stored.clone()
            },
        };
        if now.state != stored.state || now.boot_id != stored.boot_id {
            let event = if now.state == EmulatorState::Running { "adopt" } else { "interrupt" };
            self.records.save(&now, Some((HOST, event)))?;
        }
        Ok(now)
    }

    /// As it is now, once no other process is changing it.
    pub async fn check(&self, name: &str) -> Result<Emulator> {
        let (_lock, stored) = self.get_to_change(name).await?;
        self.reconcile(stored).await
    }

    /// Each as it is now. One that another process is changing is as that last stored it.
    pub async fn list(&self) -> Result<Vec<Emulator>> {
        let mut all = Vec::new();
        for listed in self.records.list()? {
            let lock = self.try_lock(Lock::Change(&listed.id))?;
            let Ok(stored) = self.get(&listed.id) else { continue };
            all.push(if lock.is_some() { self.reconcile(stored).await? } else { stored });
        }
        Ok(all)
    }

    /// As they were last stored.
    pub fn devices(&self) -> Vec<DeviceInfo> {
        let describe = |emulator: Emulator| DeviceInfo {
            state: if emulator.state == EmulatorState::Running {
                "device".into()
            } else {
                word(emulator.state)
            },
            problem: if emulator.state == EmulatorState::Interrupted {
                Some(needs_recovery(&emulator))
            } else {
                None
            },
            model: Some(format!("Emulator ({})", emulator.template)),
            key: emulator.key,
            id: emulator.id,
            ..DeviceInfo::default()
        };
        self.records.list().unwrap_or_default().into_iter().map(describe).collect()
    }

    /// An error says why it is not up.
    pub fn address(&self, emulator: &Emulator) -> Result<Address> {
        let id = &emulator.id;
        match (emulator.state, ports_of(emulator)) {
            (EmulatorState::Running, Some(ports)) => Ok(Address::Ports(ports)),
            (EmulatorState::Running, None) => {
                Ok(Address::File(self.instance(id).folder.join("virtual-phone.json")))
            }
            (EmulatorState::Stopped, _) => {
                Err(Error::new(code::DEVICE_UNAVAILABLE, format!("{id} is stopped"))
                    .hint(format!("The operator can run: thenar emulator start {id}")))
            }
            (EmulatorState::Starting | EmulatorState::Interrupted, _) => {
                Err(needs_recovery(emulator))
            }
        }
    }
}
