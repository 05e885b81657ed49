//! Who is calling, and what of the engine they may reach.

use serde_json::Value;
use thenar_core::text::{quote, shorten};
use thenar_core::{Artifact, Error, Result, Task, code};
use thenar_device::DeviceKind;
use thenar_engine::{Entry, Request};
use thenar_machine::{DeviceCall, DeviceList};
use thenar_store::{Role, Token};

use crate::shared::Shared;

fn is_emulator(device: &str) -> bool {
    DeviceKind::of(device) == DeviceKind::Emulator
}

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
    /// The id of its session, if it is a browser that has signed in.
    session: Option<String>,
}

impl From<Token> for Client {
    fn from(token: Token) -> Self {
        let operator = token.role == Role::Operator;
        Self {
            caller: token.id,
            operator,
            approves: operator,
            devices: token.devices,
            has_token: true,
            session: None,
        }
    }
}

impl Client {
    pub fn on_stdio(caller: &str) -> Self {
        Self {
            caller: caller.into(),
            operator: false,
            approves: true,
            devices: Vec::new(),
            has_token: false,
            session: None,
        }
    }

    /// The person at the workbench.
    pub fn in_browser(session: String) -> Self {
        Self { operator: true, session: Some(session), ..Self::on_stdio(crate::sessions::CALLER) }
    }

    /// The client of a private phone, which can name no other.
    pub fn confined_to(device: String, caller: &str) -> Self {
        Self { devices: vec![device], ..Self::on_stdio(caller) }
    }

    /// An emulator is for the operator, and for those whom the operator has given it.
    fn may_use(&self, shared: &Shared, device: &String) -> bool {
        if !self.devices.is_empty() {
            return self.devices.contains(device);
        }
        self.operator || !is_emulator(device) || Some(device) == shared.device.as_ref()
    }

    /// For an answer that goes on after the request was admitted.
    pub fn is_revoked(&self, shared: &Shared) -> bool {
        if let Some(session) = &self.session {
            return !shared.sessions.is_open(session);
        }
        self.has_token && !shared.machine.store.tokens.exists(&self.caller).unwrap_or_default()
    }

    pub fn require_operator(&self) -> Result<()> {
        if self.operator {
            Ok(())
        } else {
            Err(Error::new(code::FORBIDDEN, "this needs an operator's token"))
        }
    }

    /// For what only a person may do. A token may be in an agent's hands, whatever its role.
    pub fn require_session(&self) -> Result<()> {
        if self.session.is_none() {
            return Err(Error::new(
                code::FORBIDDEN,
                "this needs a workbench session, and no token will do",
            )
            .hint("Run: thenar open"));
        }
        Ok(())
    }

    /// The device, if this is an operator who may use it.
    pub fn operated_device(&self, shared: &Shared, named: String) -> Result<String> {
        self.require_operator()?;
        Ok(self.device(shared, Some(named))?.unwrap_or_default())
    }

    /// The caller whose records it sees. `None` for everyone's.
    pub fn sees(&self) -> Option<&str> {
        if self.operator { None } else { Some(&self.caller) }
    }

    /// The device that a request means, if this client may use it. `None` leaves the choice to the
    /// engine.
    pub fn device(&self, shared: &Shared, named: Option<String>) -> Result<Option<String>> {
        let device = match (named, &shared.device, self.devices.as_slice()) {
            (Some(named), ..) if !named.is_empty() => named,
            (_, Some(default), _) if self.may_use(shared, default) => default.clone(),
            (.., [only]) => only.clone(),
            (.., []) => return Ok(None),
            (.., several) => return Err(Error::invalid("name a device").suggest("", several)),
        };
        let forbidden = |why: &str| Err(Error::new(code::FORBIDDEN, why));
        if !self.may_use(shared, &device) {
            if self.devices.is_empty() {
                return forbidden("that emulator is not this client's");
            }
            return forbidden(&format!("this client may use only: {}", self.devices.join(", ")));
        }
        let is_operators_choice =
            self.operator || !self.devices.is_empty() || Some(&device) == shared.device.as_ref();
        if matches!(DeviceKind::of(&device), DeviceKind::VirtualFrom(_)) && !is_operators_choice {
            return forbidden("only the operator can name a file on this machine as a device");
        }
        Ok(Some(device))
    }

    pub fn request(
        &self,
        shared: &Shared,
        skill: std::sync::Arc<Entry>,
        input: Value,
        device: Option<String>,
    ) -> Result<Request> {
        Ok(Request {
            device: self.device(shared, device)?,
            ..Request::new(skill, input, &self.caller)
        })
    }

    /// Another caller's task reads as one that does not exist.
    pub async fn task(&self, shared: &Shared, id: &str) -> Result<Task> {
        let missing =
            || Error::new(code::NOT_FOUND, format!("there is no task {}", quote(&shorten(id, 80))));
        match shared.site.tasks().task(id).await {
            Ok(task) if self.sees().is_some_and(|caller| caller != task.caller) => Err(missing()),
            Err(error) if error.is(code::NOT_FOUND) => Err(missing()),
            found => found,
        }
    }

    /// Another caller's artifact reads as one that does not exist.
    pub async fn artifact(&self, shared: &Shared, id: &str) -> Result<Artifact> {
        let hide_cause = |error: Error| {
            if error.is(code::NOT_FOUND) {
                Error::new(code::NOT_FOUND, "there is no such artifact")
            } else {
                error
            }
        };
        let artifact = shared.site.artifact(id).await.map_err(hide_cause)?;
        self.task(shared, &artifact.task).await.map_err(hide_cause)?;
        Ok(artifact)
    }

    /// While a person has a phone, agents get no picture, video or log of it, however old.
    pub async fn check_may_download(&self, shared: &Shared, task: &str) -> Result<()> {
        if !self.operator && shared.site.is_taken_over(task).await? {
            return Err(Error::new(
                code::TAKEN_OVER,
                "a person has taken over the phone that this is of",
            )
            .hint("Wait until they release it: thenar device release"));
        }
        Ok(())
    }

    /// An artifact whose content this client may have now, with its file on this machine.
    pub async fn readable_artifact(&self, shared: &Shared, id: &str) -> Result<Artifact> {
        let artifact = self.artifact(shared, id).await?;
        if artifact.operator_only && !self.operator {
            return Err(Error::new(
                code::FORBIDDEN,
                "only the operator may see this, since its skill may not",
            )
            .hint(format!("The user can run: thenar artifact get {}", artifact.id)));
        }
        self.check_may_download(shared, &artifact.task).await?;
        shared.site.fetch(&artifact).await?;
        Ok(artifact)
    }

    pub async fn devices(&self, shared: &Shared) -> Result<DeviceList> {
        let only_emulators =
            !self.devices.is_empty() && self.devices.iter().all(|device| is_emulator(device));
        let mut list = if only_emulators {
            DeviceList { devices: shared.machine.devices.emulators(), problems: Vec::new() }
        } else {
            shared.site.list_devices().await?
        };
        list.devices.retain(|device| self.may_use(shared, &device.id));
        Ok(list)
    }

    /// Makes the call if this client may make it, and may use the device.
    pub async fn call(
        &self,
        shared: &Shared,
        device: Option<String>,
        call: DeviceCall,
    ) -> Result<Value> {
        if call.needs_operator() {
            self.require_operator()?;
        }
        shared.site.call(self.device(shared, device)?.as_deref(), call, &self.caller).await
    }
}
