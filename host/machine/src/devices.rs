//! From a device's name to a phone.

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use thenar_android::{AdbServer, AndroidPhone, DriverUse, HelperUse, ResidentUse};
use thenar_config::{Config, DriverMode};
use thenar_core::text::nearest;
use thenar_core::{Error, Result, Transport, code, locked};
use thenar_device::{Device, DeviceDirectory, DeviceInfo, DeviceKind, Phone, VIRTUAL};
use thenar_fleet::{Address, Registry};
use thenar_store::{Emulator, EmulatorState, ScreenStore, Store, TakeoverStore};
use thenar_video::{AdbRoute, VideoSources};
use thenar_virtual_phone::{Phone as VirtualPhone, Profile};

/// The subject under which the store keeps the names by which a phone has been reached.
const NAMES: &str = "names";
/// A phone that hangs must not hold up the tasks on another.
const IDENTIFY_WITHIN: Duration = Duration::from_secs(3);

/// An adb server, with what the names of its phones start with.
struct NamedServer {
    prefix: String,
    server: AdbServer,
}

impl NamedServer {
    async fn devices(&self) -> Result<Vec<DeviceInfo>> {
        let phones = self.server.devices().await?.into_iter();
        Ok(phones
            .map(|phone| DeviceInfo {
                id: format!("{}{}", self.prefix, phone.serial),
                problem: phone.problem(),
                state: phone.state,
                model: phone.model,
                ..DeviceInfo::default()
            })
            .collect())
    }
}

fn unknown_device(name: &str, known: &[DeviceInfo]) -> Error {
    let names = known.iter().map(|phone| phone.id.as_str()).chain([VIRTUAL]);
    let error = Error::unknown(code::DEVICE_NOT_FOUND, "device", name, names);
    // The nearest name to a lost phone's address is another phone's, which is not what was meant.
    match name.parse::<SocketAddr>() {
        Ok(address) => error.hint(format!(
            "If it has left the network, run: adb connect {address}. \
             Its port changes when Wireless debugging is turned on again."
        )),
        Err(_) => error,
    }
}

/// Another emulator may have this one's name once it has gone, so its names last only while it
/// runs.
fn names_key(device: &Device) -> String {
    if device.identity.emulator { device.key() } else { device.lasting_key() }
}

/// Such a phone shows a dump, which is read as it was written.
fn is_hierarchy_file(name: &str) -> bool {
    matches!(DeviceKind::of(name), DeviceKind::VirtualFrom(source) if Path::new(source).is_file())
}

pub struct Devices {
    home: PathBuf,
    config: Arc<Config>,
    registry: Arc<Registry>,
    takeovers: TakeoverStore,
    learned: ScreenStore,
    /// Phones that this process made and named.
    own: Mutex<HashMap<String, Arc<AndroidPhone>>>,
    /// Those that have been reached, by their names or addresses.
    known: Mutex<HashMap<String, Arc<AndroidPhone>>>,
}

impl Devices {
    pub(crate) fn new(store: &Store, config: Arc<Config>, registry: Arc<Registry>) -> Self {
        Self {
            home: store.home().into(),
            config,
            registry,
            takeovers: store.takeovers.clone(),
            learned: store.screens.clone(),
            own: Mutex::default(),
            known: Mutex::default(),
        }
    }

    /// Where `thenar driver install` puts the resident server.
    pub fn jar_path(&self) -> PathBuf {
        self.home.join("driver/u2.jar")
    }

    fn new_phone(&self, name: &str, transport: Arc<dyn Transport>) -> Arc<AndroidPhone> {
        let driver = &self.config.driver;
        let jar = self.jar_path();
        let helper = match driver.mode {
            DriverMode::Auto if is_hierarchy_file(name) => HelperUse::Never,
            DriverMode::Auto => HelperUse::First,
            DriverMode::Helper => HelperUse::Only,
            DriverMode::Stock | DriverMode::Resident => HelperUse::Never,
        };
        let resident = match driver.mode {
            DriverMode::Stock | DriverMode::Helper => ResidentUse::Never,
            DriverMode::Auto if !driver.resident_on.iter().any(|opted_in| opted_in == name) => {
                ResidentUse::IfEmulated { jar, name: name.into() }
            }
            DriverMode::Auto | DriverMode::Resident => ResidentUse::Always { jar },
        };
        Arc::new(AndroidPhone::new(transport, DriverUse { helper, resident }))
    }

    /// Makes a virtual phone of this process's own known by `name`.
    pub fn attach(&self, name: &str, phone: impl Transport + 'static) {
        locked(&self.own).insert(name.into(), self.new_phone(name, Arc::new(phone)));
    }

    /// The phone that `--device virtual` means, or `virtual:PROFILE`.
    pub fn virtual_phone(&self, profile: Profile) -> VirtualPhone {
        if profile.name == Profile::default().name {
            return VirtualPhone::kept_in(profile, self.home.join("virtual-phone.json"));
        }
        let file = format!("virtual-phone-{}.json", profile.name);
        VirtualPhone::kept_in(profile, self.home.join(&file)).named(&file)
    }

    fn mark_takeovers(&self, mut devices: Vec<DeviceInfo>) -> Vec<DeviceInfo> {
        let takeovers = self.takeovers.list().unwrap_or_default();
        for device in &mut devices {
            device.taken_over = takeovers.iter().any(|takeover| takeover.device == device.id);
        }
        devices
    }

    /// The private phones. One is never the default device.
    pub fn emulators(&self) -> Vec<DeviceInfo> {
        self.mark_takeovers(self.registry.devices())
    }

    /// With no name, the server that the environment means.
    fn server(&self, name: Option<&str>) -> Result<NamedServer> {
        match name.and_then(|name| self.config.adb_servers.get_key_value(name)) {
            Some((name, address)) => {
                Ok(NamedServer { prefix: format!("{name}/"), server: AdbServer::at(address)? })
            }
            None => {
                Ok(NamedServer { prefix: String::new(), server: AdbServer::from_environment()? })
            }
        }
    }

    fn server_of(&self, device: &str) -> Result<NamedServer> {
        self.server(device.split_once('/').map(|(server, _)| server))
    }

    /// The phones of every adb server, and why any server could not be asked.
    async fn attached(&self) -> (Vec<DeviceInfo>, Vec<Error>) {
        let names = [None]
            .into_iter()
            .chain(self.config.adb_servers.keys().map(|name| Some(name.as_str())));
        let listings: Vec<_> = names.map(async |name| self.server(name)?.devices().await).collect();
        let mut devices = Vec::new();
        let mut problems = Vec::new();
        for listed in join_all(listings).await {
            match listed {
                Ok(phones) => devices.extend(phones),
                Err(problem) => problems.push(problem),
            }
        }
        (devices, problems)
    }

    /// `ANDROID_SERIAL`, else the only phone attached. Never the virtual phone unasked.
    pub async fn default_name(&self) -> Result<String> {
        if let Some(serial) = thenar_android::default_serial() {
            return Ok(serial);
        }
        let (devices, problems) = self.attached().await;
        let names: Vec<&str> = devices.iter().map(|device| device.id.as_str()).collect();
        match (names.as_slice(), problems.into_iter().next()) {
            ([only], _) => Ok((*only).into()),
            ([], Some(problem)) => Err(problem),
            ([], None) => Err(Error::new(code::DEVICE_NOT_FOUND, "no phone is attached").hint(
                "Turn on USB debugging and plug a phone in, \
                 or use the device \"virtual\" (--device virtual).",
            )),
            (several, _) => Err(Error::invalid(format!("{} phones are attached", several.len()))
                .hint(format!("Name the device (--device): {}.", several.join(", ")))
                .detail("choices", several)),
        }
    }

    /// The phone that has been reached at this address before, or else a new one.
    fn phone_at(
        &self,
        address: &str,
        name: &str,
        connect: impl FnOnce() -> Result<Arc<dyn Transport>>,
    ) -> Result<Arc<AndroidPhone>> {
        let mut known = locked(&self.known);
        if !known.contains_key(address) {
            known.insert(address.into(), self.new_phone(name, connect()?));
        }
        Ok(known[address].clone())
    }

    fn phone_of(&self, emulator: &Emulator) -> Result<Arc<AndroidPhone>> {
        let id = &emulator.id;
        match self.registry.address(emulator)? {
            Address::File(file) => self.phone_at(id, id, || {
                Ok(Arc::new(VirtualPhone::kept_in(Profile::default(), file).named(id)))
            }),
            Address::Ports(ports) => self.phone_at(&format!("{id} {ports:?}"), id, || {
                Ok(ports.server()?.transport(&ports.serial()))
            }),
        }
    }

    async fn private_phone(&self, id: &str) -> Result<Arc<AndroidPhone>> {
        let stored = self.registry.get(id)?;
        if matches!(stored.state, EmulatorState::Running | EmulatorState::Stopped) {
            let phone = self.phone_of(&stored)?;
            // The same boot id is the same phone that was proven before.
            if stored.template == VIRTUAL
                || phone
                    .identity()
                    .await
                    .is_ok_and(|now| now.boot_id.is_some() && now.boot_id == stored.boot_id)
            {
                return Ok(phone);
            }
        }
        self.phone_of(&self.registry.check(id).await?)
    }

    async fn attached_phone(&self, name: &str) -> Result<Arc<AndroidPhone>> {
        if let Some(phone) = locked(&self.known).get(name)
            && phone.is_connected()
        {
            return Ok(phone.clone());
        }
        let named = self.server_of(name)?;
        let phones = match named.devices().await {
            Ok(phones) => phones,
            Err(_) if !nearest(name, &[VIRTUAL]).is_empty() => {
                return Err(unknown_device(name, &[]));
            }
            Err(problem) => {
                let message = format!("the device {name} cannot be reached: {}", problem.message);
                return Err(Error { message, ..problem });
            }
        };
        let Some(listed) = phones.iter().find(|phone| phone.id == name) else {
            return Err(unknown_device(name, &phones));
        };
        if let Some(problem) = &listed.problem {
            return Err(problem.clone());
        }
        let phone =
            self.phone_at(name, name, || Ok(named.server.transport(&name[named.prefix.len()..])))?;
        self.remember_name(&Device {
            name: name.into(),
            identity: phone.identity().await?,
            phone: phone.clone(),
        });
        Ok(phone)
    }

    async fn phone(&self, name: &str) -> Result<Arc<AndroidPhone>> {
        if let Some(phone) = locked(&self.own).get(name) {
            return Ok(phone.clone());
        }
        match DeviceKind::of(name) {
            DeviceKind::Virtual => {
                self.phone_at(name, name, || Ok(Arc::new(self.virtual_phone(Profile::default()))))
            }
            DeviceKind::VirtualFrom(source) => {
                self.phone_at(name, name, || match Profile::instead_of(Path::new(source)) {
                    Some(profile) => Ok(Arc::new(self.virtual_phone(profile))),
                    None => Ok(Arc::new(VirtualPhone::from_path(Path::new(source))?)),
                })
            }
            DeviceKind::Emulator => self.private_phone(name).await,
            DeviceKind::Attached => self.attached_phone(name).await,
        }
    }

    fn remembered_names(&self, device: &Device) -> Result<BTreeSet<String>> {
        let names = self.learned.learned(&names_key(device), NAMES)?.unwrap_or_default();
        Ok(names.lines().map(Into::into).collect())
    }

    /// So that a rule on this name still holds when the phone is attached only under another.
    fn remember_name(&self, device: &Device) {
        if let Ok(mut names) = self.remembered_names(device)
            && names.insert(device.name.clone())
        {
            let names = Vec::from_iter(names).join("\n");
            let _ = self.learned.learn(&names_key(device), NAMES, &names);
        }
    }

    async fn is_same_phone(&self, device: &Device, name: &str) -> bool {
        let found = tokio::time::timeout(IDENTIFY_WITHIN, self.find(Some(name))).await;
        matches!(found, Ok(Ok(other)) if other.key() == device.key())
    }
}

#[async_trait]
impl DeviceDirectory for Devices {
    async fn find(&self, name: Option<&str>) -> Result<Device> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => self.default_name().await?,
        };
        let phone = self.phone(&name).await?;
        Ok(Device { identity: phone.identity().await?, name, phone })
    }

    async fn list(&self) -> (Vec<DeviceInfo>, Vec<Error>) {
        let (mut devices, problems) = self.attached().await;
        devices.push(DeviceInfo {
            id: VIRTUAL.into(),
            state: "device".into(),
            model: Some("Virtual Phone".into()),
            ..DeviceInfo::default()
        });
        (self.mark_takeovers(devices), problems)
    }

    async fn aliases(
        &self,
        device: &Device,
        wanted: &(dyn for<'a> Fn(&'a str) -> bool + Sync),
    ) -> Result<Vec<String>> {
        let mut aliases = self.remembered_names(device)?;
        // Over USB, adb names a phone by its serial number.
        aliases.extend(device.identity.serial.clone());
        let is_own = locked(&self.own).contains_key(&device.name);
        let mut candidates = Vec::new();
        match DeviceKind::of(&device.name) {
            DeviceKind::Virtual | DeviceKind::VirtualFrom(_) => {
                candidates
                    .extend([VIRTUAL.into(), format!("{VIRTUAL}:{}", Profile::default().name)]);
            }
            DeviceKind::Attached if !is_own => {
                let listed = self.attached().await.0.into_iter().chain(self.registry.devices());
                candidates
                    .extend(listed.filter(|other| other.state == "device").map(|other| other.id));
            }
            DeviceKind::Attached | DeviceKind::Emulator => {}
        }
        for name in candidates {
            if wanted(&name) && !aliases.contains(&name) && self.is_same_phone(device, &name).await
            {
                aliases.insert(name);
            }
        }
        Ok(aliases.into_iter().filter(|name| *name != device.name && wanted(name)).collect())
    }
}

impl VideoSources for Devices {
    fn adb_route(&self, device: &str) -> Result<Option<AdbRoute>> {
        match DeviceKind::of(device) {
            DeviceKind::Virtual | DeviceKind::VirtualFrom(_) => Ok(None),
            DeviceKind::Emulator => match self.registry.address(&self.registry.get(device)?)? {
                Address::File(_) => Ok(None),
                Address::Ports(ports) => {
                    Ok(Some(AdbRoute { server: ports.server()?, serial: ports.serial() }))
                }
            },
            DeviceKind::Attached => {
                let NamedServer { prefix, server } = self.server_of(device)?;
                Ok(Some(AdbRoute { server, serial: device[prefix.len()..].into() }))
            }
        }
    }
}
