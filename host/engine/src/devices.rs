//! From a device's name to a phone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use thenar_android::{AdbServer, Driver, Identity};
use thenar_core::{Error, Result, code};
use thenar_virtual_phone::{Phone, Profile};
use utoipa::ToSchema;

use crate::config::DriverMode;
use crate::fleet::{is_emulator, ports_of};
use crate::lease::Slot;
use crate::{Engine, locked};

const VIRTUAL: &str = "virtual";

#[derive(Default)]
pub(crate) struct Devices {
    /// Phones that this process made and named.
    attached: Mutex<HashMap<String, Driver>>,
    /// By name.
    drivers: Mutex<HashMap<String, Driver>>,
    /// By the phone's identity.
    pub slots: Mutex<HashMap<String, Arc<Slot>>>,
}

/// A phone that answers.
#[derive(Clone)]
pub(crate) struct Device {
    pub name: String,
    pub driver: Driver,
    pub identity: Identity,
}

impl Device {
    /// What its lease is on. It can be a file's name.
    pub fn key(&self) -> String {
        self.identity.boot_id.clone().unwrap_or_else(|| thenar_core::sha256(&self.name))
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DeviceInfo {
    /// What `--device` takes.
    pub id: String,
    /// adb's word: `device` if it is ready.
    pub state: String,
    pub model: Option<String>,
    /// Why it cannot be used.
    pub problem: Option<Error>,
    /// A person has it, and agents can neither see nor act.
    pub taken_over: bool,
}

pub(crate) fn serial_variable() -> Option<String> {
    std::env::var("ANDROID_SERIAL").ok().filter(|serial| !serial.is_empty())
}

async fn attached(prefix: String, server: Result<AdbServer>) -> Result<Vec<DeviceInfo>> {
    let phones = server?.devices().await?.into_iter();
    Ok(phones
        .map(|phone| DeviceInfo {
            id: format!("{prefix}{}", phone.serial),
            problem: phone.problem(),
            state: phone.state,
            model: phone.model,
            taken_over: false,
        })
        .collect())
}

impl Engine {
    /// Makes a virtual phone of this process's own known by `name`.
    pub fn attach(&self, name: &str, phone: Phone) {
        locked(&self.devices.attached).insert(name.into(), Driver::new(Arc::new(phone)));
    }

    /// The phone that `--device virtual` means, or `virtual:PROFILE`.
    pub fn virtual_phone(&self, profile: Profile) -> Phone {
        if profile.name == Profile::default().name {
            return Phone::kept_in(profile, self.store.home().join("virtual-phone.json"));
        }
        let file = format!("virtual-phone-{}.json", profile.name);
        Phone::kept_in(profile, self.store.home().join(&file)).named(&file)
    }

    /// The phones of every adb server and the virtual one, and why any server could not be asked.
    pub async fn devices(&self) -> (Vec<DeviceInfo>, Vec<Error>) {
        let named = self.config.adb_servers.iter().map(|(name, address)| (format!("{name}/"), AdbServer::at(address)));
        let servers = std::iter::once((String::new(), AdbServer::from_environment())).chain(named);
        let (mut devices, mut problems) = (Vec::new(), Vec::new());
        for listed in futures::future::join_all(servers.map(|(prefix, server)| attached(prefix, server))).await {
            listed.map_or_else(|problem| problems.push(problem), |phones| devices.extend(phones));
        }
        devices.push(DeviceInfo {
            id: VIRTUAL.into(),
            state: "device".into(),
            model: Some("Virtual Phone".into()),
            problem: None,
            taken_over: false,
        });
        (self.with_takeovers(devices), problems)
    }

    pub(crate) fn with_takeovers(&self, mut devices: Vec<DeviceInfo>) -> Vec<DeviceInfo> {
        let takeovers = self.store.takeovers().unwrap_or_default();
        for device in &mut devices {
            device.taken_over = takeovers.iter().any(|takeover| takeover.device == device.id);
        }
        devices
    }

    /// `ANDROID_SERIAL`, else the only phone attached. Never the virtual phone unasked.
    pub async fn default_device(&self) -> Result<String> {
        if let Some(serial) = serial_variable() {
            return Ok(serial);
        }
        let (mut devices, problems) = self.devices().await;
        devices.pop();
        let names: Vec<&str> = devices.iter().map(|device| device.id.as_str()).collect();
        match (names.as_slice(), problems.into_iter().next()) {
            ([only], _) => Ok((*only).into()),
            ([], Some(problem)) => Err(problem),
            ([], None) => Err(Error::new(code::DEVICE_NOT_FOUND, "no phone is attached")
                .hint("Turn on USB debugging and plug a phone in, or use the device \"virtual\" (--device virtual).")),
            (several, _) => Err(Error::invalid(format!("{} phones are attached", several.len()))
                .hint(format!("Name the device (--device): {}.", several.join(", ")))
                .detail("choices", several)),
        }
    }

    /// With what its phones' names start with.
    fn server_of(&self, name: &str) -> Result<(String, AdbServer)> {
        match name.split_once('/').and_then(|(server, _)| self.config.adb_servers.get_key_value(server)) {
            Some((server, address)) => Ok((format!("{server}/"), AdbServer::at(address)?)),
            None => Ok((String::new(), AdbServer::from_environment()?)),
        }
    }

    /// The adb server and the serial by which another program reaches the device. `None` for a virtual phone.
    pub(crate) fn adb_route(&self, name: &str) -> Result<Option<(AdbServer, String)>> {
        match name {
            _ if is_emulator(name) => {
                ports_of(&self.emulator(name)?).map(|ports| Ok((ports.server()?, ports.serial()))).transpose()
            }
            _ if name == VIRTUAL || name.starts_with("virtual:") => Ok(None),
            _ => self.server_of(name).map(|(prefix, server)| Some((server, name[prefix.len()..].into()))),
        }
    }

    async fn driver(&self, name: &str) -> Result<Driver> {
        if let Some(driver) = locked(&self.devices.attached).get(name) {
            return Ok(driver.clone());
        }
        let keep = |key: &str, make: &dyn Fn() -> Result<Driver>| {
            let mut drivers = locked(&self.devices.drivers);
            if !drivers.contains_key(key) {
                drivers.insert(key.into(), make()?);
            }
            Ok(drivers[key].clone())
        };
        if is_emulator(name) {
            return self.emulator_driver(name, keep).await;
        }
        let known = |make: &dyn Fn() -> Result<Driver>| keep(name, make);
        if name == VIRTUAL {
            return known(&|| Ok(Driver::new(Arc::new(self.virtual_phone(Profile::default())))));
        }
        if let Some(path) = name.strip_prefix("virtual:") {
            let phone = || match Profile::instead_of(Path::new(path)) {
                Some(profile) => Ok(self.virtual_phone(profile)),
                None => Phone::from_path(Path::new(path)),
            };
            return known(&|| Ok(Driver::new(Arc::new(phone()?))));
        }
        if let Some(driver) = locked(&self.devices.drivers).get(name).filter(|driver| driver.is_connected()) {
            return Ok(driver.clone());
        }
        let (prefix, server) = self.server_of(name)?;
        let unknown = |phones: &[DeviceInfo]| {
            Error::unknown(
                code::DEVICE_NOT_FOUND,
                "device",
                name,
                phones.iter().map(|phone| phone.id.as_str()).chain([VIRTUAL]),
            )
        };
        let phones =
            attached(prefix.clone(), Ok(server.clone())).await.map_err(|problem| match thenar_core::text::nearest(
                name,
                &[VIRTUAL],
            )
            .is_empty()
            {
                true => {
                    Error { message: format!("the device {name} cannot be reached: {}", problem.message), ..problem }
                }
                false => unknown(&[]),
            })?;
        match phones.iter().find(|phone| phone.id == name).ok_or_else(|| unknown(&phones))?.problem.clone() {
            Some(problem) => Err(problem),
            None => known(&|| Ok(Driver::new(server.transport(&name[prefix.len()..])))),
        }
    }

    pub(crate) async fn device(&self, name: Option<&str>) -> Result<Device> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => self.default_device().await?,
        };
        let driver = self.driver(&name).await?;
        Ok(Device { identity: driver.identity().await?, name, driver })
    }

    /// Where `thenar driver install` puts the resident server.
    pub fn jar_path(&self) -> PathBuf {
        self.store.home().join("driver/u2.jar")
    }

    /// The jar if the resident driver may be used on this phone, or why not.
    pub(crate) fn resident_for(&self, device: &Device) -> Result<PathBuf, String> {
        let driver = &self.config.driver;
        match driver.mode {
            DriverMode::Stock => Err("driver.mode is \"stock\"".into()),
            _ if !self.jar_path().exists() => {
                Err("the resident driver is not installed (thenar driver install)".into())
            }
            DriverMode::Auto if !device.identity.emulator && !driver.resident_on.contains(&device.name) => {
                Err(format!(
                    "the resident driver is opt-in for physical phones, since {}. To opt in, add {} to driver.resident_on in config.toml",
                    thenar_android::jar::WHY_OPT_IN,
                    thenar_core::text::quote(&device.name),
                ))
            }
            _ => Ok(self.jar_path()),
        }
    }
}
