//! Who is calling, and what of the engine they may reach.

use serde_json::Value;
use thenar_core::text::{quote, shorten};
use thenar_core::{Artifact, Error, Result, Task, code};
use thenar_engine::{DeviceInfo, Entry, Readiness, Request, is_emulator};
use thenar_store::{Role, Token};

use crate::Shared;

#[derive(Clone, Debug)]
pub(crate) struct Client {
    pub caller: String,
    pub operator: bool,
    /// Whether the person behind it may approve when it elicits.
    pub approves: bool,
    /// Empty for all.
    devices: Vec<String>,
    /// `caller` is the id of a token.
    has_token: bool,
}

impl From<Token> for Client {
    fn from(token: Token) -> Self {
        let operator = token.role == Role::Operator;
        Self { caller: token.id, operator, approves: operator, devices: token.devices, has_token: true }
    }
}

impl Client {
    pub fn on_stdio(caller: &str) -> Self {
        Self { caller: caller.into(), operator: false, approves: true, devices: Vec::new(), has_token: false }
    }

    /// The person at the workbench.
    pub fn in_browser() -> Self {
        Self { operator: true, ..Self::on_stdio(crate::workbench::CALLER) }
    }

    /// The client of a private phone, which can name no other.
    pub fn confined_to(device: String, caller: &str) -> Self {
        Self { devices: vec![device], ..Self::on_stdio(caller) }
    }

    /// An emulator is for the operator, and for those whom the operator has given it.
    fn may_use(&self, shared: &Shared, device: &String) -> bool {
        match self.devices.is_empty() {
            true => self.operator || !is_emulator(device) || Some(device) == shared.device.as_ref(),
            false => self.devices.contains(device),
        }
    }

    /// For an answer that goes on after the request was admitted.
    pub fn is_revoked(&self, shared: &Shared) -> bool {
        self.has_token && !shared.engine.store.has_token(&self.caller).unwrap_or_default()
    }

    pub fn require_operator(&self) -> Result<()> {
        if self.operator { Ok(()) } else { Err(Error::new(code::FORBIDDEN, "this needs an operator's token")) }
    }

    /// The device, if this is an operator who may use it.
    pub fn operated_device(&self, shared: &Shared, named: String) -> Result<String> {
        self.require_operator()?;
        Ok(self.device(shared, Some(named))?.unwrap_or_default())
    }

    /// The caller whose records it sees. `None` for everyone's.
    pub fn sees(&self) -> Option<&str> {
        (!self.operator).then_some(&self.caller)
    }

    /// The device that a request means, if this client may use it. `None` leaves the choice to the engine.
    pub fn device(&self, shared: &Shared, named: Option<String>) -> Result<Option<String>> {
        let forbidden = |why: String| Err(Error::new(code::FORBIDDEN, why));
        let listed = |device: &String| self.may_use(shared, device);
        let only = self.devices.first().filter(|_| self.devices.len() == 1);
        match named
            .filter(|name| !name.is_empty())
            .or_else(|| shared.device.clone().filter(listed))
            .or_else(|| only.cloned())
        {
            None if self.devices.is_empty() => Ok(None),
            None => Err(Error::invalid("name a device").suggest("", &self.devices)),
            Some(device) if !listed(&device) && self.devices.is_empty() => {
                forbidden("that emulator is not this client's".into())
            }
            Some(device) if !listed(&device) => {
                forbidden(format!("this client may use only: {}", self.devices.join(", ")))
            }
            Some(device)
                if device.starts_with("virtual:")
                    && !self.operator
                    && self.devices.is_empty()
                    && Some(&device) != shared.device.as_ref() =>
            {
                forbidden("only the operator can name a file on this machine as a device".into())
            }
            device => Ok(device),
        }
    }

    pub fn request(
        &self,
        shared: &Shared,
        skill: std::sync::Arc<Entry>,
        input: Value,
        device: Option<String>,
    ) -> Result<Request> {
        Ok(Request { device: self.device(shared, device)?, ..Request::new(skill, input, &self.caller) })
    }

    /// Another caller's task reads as one that does not exist.
    pub fn task(&self, shared: &Shared, id: &str) -> Result<Task> {
        let missing = || Error::new(code::NOT_FOUND, format!("there is no task {}", quote(&shorten(id, 80))));
        match shared.engine.store.task(id) {
            Ok(task) if self.sees().is_some_and(|caller| caller != task.caller) => Err(missing()),
            Err(error) if error.is(code::NOT_FOUND) => Err(missing()),
            found => found,
        }
    }

    /// Another caller's artifact reads as one that does not exist.
    pub fn artifact(&self, shared: &Shared, id: &str) -> Result<Artifact> {
        let found =
            shared.engine.store.artifact(id).and_then(|artifact| self.task(shared, &artifact.task).map(|_| artifact));
        found.map_err(|error| {
            if error.is(code::NOT_FOUND) { Error::new(code::NOT_FOUND, "there is no such artifact") } else { error }
        })
    }

    pub async fn devices(&self, shared: &Shared) -> (Vec<DeviceInfo>, Vec<Error>) {
        let only_emulators = !self.devices.is_empty() && self.devices.iter().all(|device| is_emulator(device));
        let (mut devices, problems) = if only_emulators { Default::default() } else { shared.engine.devices().await };
        devices.extend(shared.engine.emulator_devices());
        devices.retain(|device| self.may_use(shared, &device.id));
        (devices, problems)
    }

    pub async fn readiness(&self, shared: &Shared, device: Option<String>) -> Result<Readiness> {
        Ok(shared.engine.readiness(self.device(shared, device)?.as_deref()).await)
    }
}
