//! One phone that a node offers: how it is, what it runs, and whose session has it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use thenar_core::{Error, Result, code, locked};
use thenar_device::{DeviceDirectory, DeviceInfo, Identity};
use thenar_fleet::{Connection, Departure};
use thenar_machine::Machine;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::messages::{SessionUse, owner_of};

const CALLER: &str = "lab";
/// A phone that hangs must not hold up the look at the others.
const ANSWERS_WITHIN: Duration = Duration::from_secs(5);

pub enum Source {
    Attached(String),
    /// It is made when it is first used, and destroyed when a session ends.
    Emulator {
        template: String,
        connection: Box<tokio::sync::Mutex<Option<Connection>>>,
    },
}

impl Source {
    pub fn emulator(template: &str) -> Self {
        Self::Emulator { template: template.into(), connection: Box::default() }
    }
}

/// The owner of a session, which is its member's own.
#[derive(PartialEq)]
struct Holder {
    member: String,
    owner: String,
}

#[derive(Default)]
struct State {
    problem: Option<Error>,
    is_taken_over: bool,
    labels: BTreeMap<String, String>,
    tasks: usize,
    /// Those of the tasks that wait for a person.
    waiting_tasks: usize,
    /// A task that names this phone is next, so it takes none from the queues that it shares.
    is_wanted: bool,
    /// Such a task waits for the lease to end, and is asked for again before this time.
    kept_until: Option<Instant>,
    /// The session that had it last, if nobody has used it since.
    holder: Option<Holder>,
    leased_until: Option<Instant>,
    /// An emulator that a session has used is not given to the next.
    is_spent: bool,
}

impl State {
    fn is_leased(&self) -> bool {
        self.leased_until.is_some()
    }

    fn is_free(&self) -> bool {
        let is_usable = self.problem.is_none() && !self.is_taken_over;
        let is_kept = self.kept_until.is_some_and(|until| Instant::now() < until);
        is_usable && self.tasks == 0 && !self.is_wanted && !is_kept && !self.is_leased()
    }

    fn is_held_by(&self, member: &str, session: &str) -> bool {
        self.holder
            .as_ref()
            .is_some_and(|holder| holder.member == member && holder.owner == owner_of(session))
    }
}

/// What becomes of a task that names the phone.
pub enum Verdict {
    Run(Turn),
    LeasedToAnother,
    LeaseEnded,
}

pub struct Phone {
    /// `NODE/DEVICE`.
    pub name: String,
    source: Source,
    /// What this machine calls it. An emulator that has not been made has no name.
    local_name: Mutex<Option<String>>,
    state: watch::Sender<State>,
}

fn labels_of(identity: &Identity) -> Vec<(&'static str, String)> {
    let mut labels = vec![
        ("model", identity.model.clone()),
        ("android", identity.android.clone()),
        ("emulator", identity.emulator.to_string()),
    ];
    labels.extend(identity.api_level.map(|level| ("api", level.to_string())));
    labels
}

impl Phone {
    pub fn new(name: String, source: Source, mut labels: BTreeMap<String, String>) -> Self {
        let mut local_name = None;
        let mut problem = None;
        match &source {
            Source::Attached(device) => {
                local_name = Some(device.clone());
                problem = Some(Error::new(code::DEVICE_UNAVAILABLE, "it has not answered yet"));
            }
            Source::Emulator { template, .. } => {
                labels.insert("emulator".into(), "true".into());
                labels.insert("template".into(), template.clone());
            }
        }
        let state = watch::Sender::new(State { labels, problem, ..State::default() });
        Self { name, source, local_name: Mutex::new(local_name), state }
    }

    pub fn local_name(&self) -> Option<String> {
        locked(&self.local_name).clone()
    }

    pub fn info(&self) -> DeviceInfo {
        let state = self.state.borrow();
        DeviceInfo {
            id: self.name.clone(),
            state: if state.problem.is_some() { "offline" } else { "device" }.into(),
            model: state.labels.get("model").cloned(),
            key: None,
            problem: state.problem.clone(),
            taken_over: state.is_taken_over,
            labels: state.labels.clone(),
            busy: Some(state.tasks > 0 || state.is_leased()),
        }
    }

    /// Ends a lease that has run out, and notes whether the phone answers and who it is.
    pub async fn look(&self, machine: &Machine) {
        self.state.send_if_modified(|state| {
            state.tasks == 0 && state.leased_until.take_if(|end| *end <= Instant::now()).is_some()
        });
        self.state.send_if_modified(|state| {
            state.kept_until.take_if(|until| *until <= Instant::now()).is_some()
        });
        let Some(name) = self.local_name() else { return };
        let late = |_| Error::new(code::DEVICE_TIMED_OUT, format!("{} does not answer", self.name));
        let finding = timeout(ANSWERS_WITHIN, machine.devices.find(Some(&name)));
        let found = finding.await.map_err(late).flatten();
        let is_emulator = matches!(self.source, Source::Emulator { .. });
        let takeovers = &machine.services.takeovers;
        let is_taken_over =
            found.as_ref().is_ok_and(|device| takeovers.check_not_taken_over(device).is_err());
        self.state.send_modify(|state| {
            state.is_taken_over = is_taken_over;
            match found {
                Ok(device) => {
                    state.problem = None;
                    for (key, value) in labels_of(&device.identity) {
                        if !(is_emulator && key == "emulator") {
                            state.labels.insert(key.into(), value);
                        }
                    }
                }
                // Its next task starts it.
                Err(_) if is_emulator => {}
                Err(problem) => state.problem = Some(problem),
            }
        });
    }

    pub async fn until_free(&self) {
        let _ = self.state.subscribe().wait_for(State::is_free).await;
    }

    pub fn take_if_free(self: &Arc<Self>) -> Option<Turn> {
        let is_taken = self.state.send_if_modified(|state| {
            let is_free = state.is_free();
            state.tasks += usize::from(is_free);
            is_free
        });
        if is_taken { Some(Turn::new(self.clone())) } else { None }
    }

    /// For a task that names the phone. It may join one that waits for a person, since the engine
    /// can let it look, or tell it why not.
    pub async fn take(self: &Arc<Self>, member: &str, session: Option<&SessionUse>) -> Verdict {
        self.state.send_modify(|state| state.is_wanted = true);
        let _ = self.state.subscribe().wait_for(|state| state.tasks == state.waiting_tasks).await;
        let mut refusal = None;
        self.state.send_modify(|state| {
            state.is_wanted = false;
            let is_holder = session.is_some_and(|session| state.is_held_by(member, session.id()));
            if !is_holder && matches!(session, Some(SessionUse::Continue(_))) {
                refusal = Some(Verdict::LeaseEnded);
            } else if !is_holder && (state.is_leased() || session.is_some() && state.tasks > 0) {
                refusal = Some(Verdict::LeasedToAnother);
            } else {
                state.tasks += 1;
                if !is_holder {
                    state.kept_until = None;
                }
            }
        });
        refusal.unwrap_or_else(|| Verdict::Run(Turn::new(self.clone())))
    }

    /// Otherwise the queues that it shares would always be quicker. The next look ends this.
    pub fn keep_for_named_task(&self, time: Duration) {
        self.state.send_modify(|state| state.kept_until = Some(Instant::now() + time));
    }

    pub fn renew_lease(&self, member: &str, session: &str, lasts: Duration) {
        self.state.send_if_modified(|state| {
            let is_holder = state.is_held_by(member, session);
            if is_holder {
                state.leased_until = Some(Instant::now() + lasts);
            }
            is_holder
        });
    }

    pub fn end_lease(&self, member: &str, session: &str) {
        self.state.send_if_modified(|state| {
            let is_holder = state.is_held_by(member, session);
            if is_holder {
                state.holder = None;
                state.leased_until = None;
                state.is_spent = true;
            }
            is_holder
        });
    }

    pub async fn discard_emulator(&self, machine: &Machine) {
        let Source::Emulator { connection, .. } = &self.source else { return };
        let Some(connection) = connection.lock().await.take() else { return };
        *locked(&self.local_name) = None;
        if let Err(error) = machine.fleet.disconnect(connection, Departure::AtRest, CALLER).await {
            tracing::warn!(phone = self.name, %error, "its emulator was not destroyed");
        }
    }

    /// Gives what this machine calls the phone, once it is up.
    async fn boot(&self, machine: &Machine) -> Result<String> {
        let (template, connection) = match &self.source {
            Source::Attached(device) => return Ok(device.clone()),
            Source::Emulator { template, connection } => (template, connection),
        };
        let mut is_spent = false;
        self.state.send_modify(|state| {
            is_spent = state.tasks == 1 && std::mem::take(&mut state.is_spent);
        });
        if is_spent {
            self.discard_emulator(machine).await;
        }
        let mut held = connection.lock().await;
        let connection = match held.take() {
            Some(connection) => connection,
            None => machine.fleet.connect(None, Some(template), CALLER).await?,
        };
        let id = held.insert(connection).emulator.id.clone();
        *locked(&self.local_name) = Some(id.clone());
        if let Err(error) = machine.fleet.start(&id, CALLER, &|_| {}).await {
            self.state.send_modify(|state| state.is_spent = true);
            return Err(error);
        }
        Ok(id)
    }
}

/// A task's place on a phone, which it gives up when it is dropped.
pub struct Turn {
    pub phone: Arc<Phone>,
    is_waiting: Mutex<bool>,
}

impl Turn {
    fn new(phone: Arc<Phone>) -> Self {
        Self { phone, is_waiting: Mutex::new(false) }
    }

    /// Once the task is this node's, the phone becomes its session's, or nobody's.
    pub fn begin(&self, member: &str, session: Option<&SessionUse>, lasts: Duration) {
        let holder = session
            .map(|session| Holder { member: member.into(), owner: owner_of(session.id()).into() });
        self.phone.state.send_modify(|state| {
            state.is_spent |= state.holder != holder && state.tasks == 1;
            state.leased_until = holder.as_ref().map(|_| Instant::now() + lasts);
            state.holder = holder;
        });
    }

    pub async fn boot(&self, machine: &Machine) -> Result<String> {
        self.phone.boot(machine).await
    }

    pub fn set_waiting(&self, is_waiting: bool) {
        let was_waiting = std::mem::replace(&mut *locked(&self.is_waiting), is_waiting);
        self.phone.state.send_modify(|state| {
            state.waiting_tasks += usize::from(is_waiting);
            state.waiting_tasks -= usize::from(was_waiting);
        });
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.set_waiting(false);
        self.phone.state.send_modify(|state| state.tasks -= 1);
    }
}
