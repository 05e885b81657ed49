//! Phones by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result, sha256};
use utoipa::ToSchema;

use crate::facts::Identity;
use crate::phone::Phone;
use crate::session::DriverFiles;

pub const VIRTUAL: &str = "virtual";

/// What a device's name says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind<'a> {
    Virtual,
    /// A virtual phone made from this profile or path.
    VirtualFrom(&'a str),
    /// A private phone of the fleet.
    Emulator,
    Attached,
}

impl<'a> DeviceKind<'a> {
    pub fn of(name: &'a str) -> Self {
        let is_id = |id: &str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if name == VIRTUAL {
            Self::Virtual
        } else if let Some(source) = name.strip_prefix("virtual:") {
            Self::VirtualFrom(source)
        } else if name.strip_prefix("em_").is_some_and(is_id) {
            Self::Emulator
        } else {
            Self::Attached
        }
    }
}

/// A phone that answers, with the name by which it was reached.
#[derive(Clone)]
pub struct Device {
    pub name: String,
    pub phone: Arc<dyn Phone>,
    pub identity: Identity,
}

impl Device {
    /// The same under each of the phone's names, until it restarts. It can be a file's name.
    pub fn key(&self) -> String {
        self.identity.boot_id.clone().unwrap_or_else(|| sha256(&self.name))
    }

    /// The same after a restart. Emulators share one serial number, so theirs is by name.
    pub fn lasting_key(&self) -> String {
        match &self.identity.serial {
            Some(serial) if !self.identity.emulator => sha256(format!("serial {serial}")),
            _ => sha256(&self.name),
        }
    }

    /// Whether adb reaches it by an address, or found it by mDNS.
    pub fn is_on_network(&self) -> bool {
        DeviceKind::of(&self.name) == DeviceKind::Attached
            && (self.name.contains(':') || self.name.contains("._tcp"))
    }

    /// The file in the data folder on which processes take one kind of lock on this phone.
    pub fn lock_path(&self, home: &Path, kind: &str) -> PathBuf {
        home.join("locks").join(format!("{}.{kind}", self.key()))
    }

    pub fn driver_files(&self, home: &Path) -> DriverFiles {
        DriverFiles {
            resident_marker: self.lock_path(home, "resident"),
            helper_marker: self.lock_path(home, "helper"),
            helper_failure: self.lock_path(home, "helper-failure"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct DeviceInfo {
    /// What `--device` takes.
    pub id: String,
    /// adb's word: `device` if it is ready.
    pub state: String,
    pub model: Option<String>,
    /// That of a private emulator.
    pub key: Option<String>,
    /// Why it cannot be used.
    pub problem: Option<Error>,
    /// A person has it, and agents can neither see nor act.
    pub taken_over: bool,
    /// In a lab, what a task can choose it by.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// In a lab, whether it runs a task or is leased to a session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub busy: Option<bool>,
}

/// Finds phones by name.
#[async_trait]
pub trait DeviceDirectory: Send + Sync {
    /// With no name, the default device.
    async fn find(&self, name: Option<&str>) -> Result<Device>;

    /// The attached phones and the virtual one, and why any could not be listed.
    async fn list(&self) -> (Vec<DeviceInfo>, Vec<Error>);

    /// The phone's other names for which `wanted` is true. No other phone is asked who it is.
    async fn aliases(
        &self,
        device: &Device,
        wanted: &(dyn for<'a> Fn(&'a str) -> bool + Sync),
    ) -> Result<Vec<String>>;
}
