//! An agent's hold on its private phone, and what becomes of the phone when the agent goes.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use thenar_core::{Error, Outcome, Result, Status, code};
use thenar_store::{Emulator, is_held, private_file};

use crate::Engine;
use crate::lease::lock_file;

/// Another process holds the lock for an instant when it looks whether anyone is connected.
const GLANCE: Duration = Duration::from_millis(300);

/// The phone is this connection's while it holds the lock. The file's time is when it was last known to live.
pub struct Connection {
    pub emulator: Emulator,
    lock: File,
}

impl Connection {
    /// Call it now and then, so that a process that is killed has left about the right time.
    pub fn beat(&self) {
        let _ = self.lock.set_modified(SystemTime::now());
    }

    /// The name under which its tasks are kept, which no other connection has.
    pub fn caller(&self) -> String {
        caller_on(&self.emulator)
    }
}

fn caller_on(emulator: &Emulator) -> String {
    format!("mcp:{}", emulator.id)
}

impl Engine {
    pub(crate) fn connection_lock(&self, id: &str) -> PathBuf {
        self.store.home().join("locks").join(format!("{id}.connection"))
    }

    /// How long an agent's phone is still kept. `None` if it is permanent or someone is connected.
    fn time_left(&self, emulator: &Emulator) -> Option<Duration> {
        let idle = self
            .connection_lock(&emulator.id)
            .metadata()
            .and_then(|lock| lock.modified())
            .map(|time| time.elapsed().unwrap_or_default());
        // Nobody can find a throwaway phone again.
        let kept =
            Duration::from_secs(if emulator.key.is_some() { self.config.emulators.keep_seconds.into() } else { 0 });
        (!emulator.permanent && !emulator.connected).then(|| kept.saturating_sub(idle.unwrap_or(Duration::MAX)))
    }

    pub(crate) fn with_connection(&self, mut emulator: Emulator) -> Emulator {
        emulator.connected = is_held(&self.connection_lock(&emulator.id));
        Emulator { expires_at: self.time_left(&emulator).map(thenar_core::time_in), ..emulator }
    }

    /// Finds the phone with this key or makes one, without starting it. With no key it is a throwaway.
    pub async fn connect(
        self: &Arc<Self>,
        key: Option<&str>,
        template: Option<&str>,
        caller: &str,
    ) -> Result<Connection> {
        let _fleet = lock_file(&self.fleet_lock("all")).await?;
        self.sweep_locked().await;
        let emulator = match key.map(|key| self.emulator(key)) {
            Some(Ok(known)) if template.is_some_and(|template| template != known.template) => {
                return Err(Error::new(
                    code::CONFLICT,
                    format!("the phone with this key is from the template {}", known.template),
                )
                .hint("Leave out --template, or use another key."));
            }
            Some(Ok(known)) => known,
            _ => self.add_emulator(key, template, false, caller)?,
        };
        let taken = |_| {
            Error::new(code::DEVICE_BUSY, "another connection has the phone with this key")
                .hint("Close that one, or use another key.")
        };
        let lock =
            tokio::time::timeout(GLANCE, lock_file(&self.connection_lock(&emulator.id))).await.map_err(taken)??;
        let connection = Connection { emulator, lock };
        connection.beat();
        Ok(connection)
    }

    /// Whether a task is changing the phone right now.
    pub fn is_acting_on(&self, device: &str) -> bool {
        let live = crate::locked(&self.live);
        live.values()
            .any(|run| run.device.name == device && run.status() == Status::Running && run.request.skill.skill.acts())
    }

    /// A phone that was left in the middle of an action is in a state that nobody knows, and is not kept.
    pub async fn disconnect(self: &Arc<Self>, connection: Connection, mid_action: bool, caller: &str) -> Result<()> {
        connection.beat();
        let Emulator { id, key, permanent, .. } = &connection.emulator;
        match *permanent || key.is_some() && !mid_action || self.emulator(id).is_err() {
            true => Ok(()),
            false => self.destroy_emulator(id, caller, if mid_action { "retire" } else { "expire" }).await.map(drop),
        }
    }

    /// Destroys the agents' phones whose time is up, or whose process died in the middle of an action.
    pub async fn sweep(self: &Arc<Self>) {
        // If another process has the fleet, that one has just swept it.
        if let Ok(fleet) = private_file(&self.fleet_lock("all"))
            && fleet.try_lock().is_ok()
        {
            self.sweep_locked().await;
        }
    }

    /// What cannot be destroyed now is tried again the next time.
    async fn sweep_locked(self: &Arc<Self>) {
        for emulator in self.store.emulators().unwrap_or_default() {
            let emulator = self.with_connection(emulator);
            let is_free = !is_held(&self.fleet_lock(&emulator.id));
            let Some(left) = self.time_left(&emulator).filter(|_| is_free) else { continue };
            let last = self.store.last_task_of(&caller_on(&emulator)).ok().flatten().and_then(|task| task.error);
            let died_acting =
                last.is_some_and(|error| error.is(code::INTERRUPTED) && error.outcome != Outcome::Rejected);
            if died_acting || left.is_zero() {
                let _ =
                    self.destroy_emulator(&emulator.id, "thenar", if died_acting { "retire" } else { "expire" }).await;
            }
        }
    }
}
