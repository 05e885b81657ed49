//! Giving out private phones: to the operator for good, or to an agent while it is connected.

use std::fs::File;
use std::time::{Duration, SystemTime};

use thenar_core::{Error, Result, code};
use thenar_store::Emulator;

use crate::expiry::caller_on;
use crate::lifecycle::{DestroyReason, Fleet};
use crate::registry::{Lifetime, Lock};

/// Another process holds the lock for an instant when it looks whether anyone is connected.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// The phone is this connection's while it lives.
pub struct Connection {
    pub emulator: Emulator,
    lock: File,
}

impl Connection {
    /// Call it now and then, so that a process that is killed has left about the right time.
    pub fn note_alive(&self) {
        let _ = self.lock.set_modified(SystemTime::now());
    }

    /// The name under which its tasks are kept, which no other connection has.
    pub fn caller(&self) -> String {
        caller_on(&self.emulator)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    AtRest,
    /// The phone is in a state that nobody knows, and is not kept.
    MidAction,
}

impl Fleet {
    /// Makes one that never expires. Only the operator may call this.
    pub async fn create(
        &self,
        key: Option<&str>,
        template: Option<&str>,
        caller: &str,
    ) -> Result<Emulator> {
        let fleet = self.registry.lock(Lock::Fleet).await?;
        self.destroy_expired().await;
        let emulator = self.registry.add(key, template, Lifetime::Permanent, caller)?;
        drop(fleet);
        let change = self.registry.lock(Lock::Change(&emulator.id)).await?;
        let copied = self.copy_template(&emulator).await;
        drop(change);
        if let Err(error) = copied {
            self.destroy(&emulator.id, caller, DestroyReason::Asked).await?;
            return Err(error);
        }
        Ok(emulator)
    }

    /// Finds the phone with this key or makes one, without starting it. With no key it is a
    /// throwaway.
    pub async fn connect(
        &self,
        key: Option<&str>,
        template: Option<&str>,
        caller: &str,
    ) -> Result<Connection> {
        let _fleet = self.registry.lock(Lock::Fleet).await?;
        self.destroy_expired().await;
        let emulator = match key.and_then(|key| self.registry.get(key).ok()) {
            Some(known) if template.is_some_and(|template| template != known.template) => {
                let template = known.template;
                let message = format!("the phone with this key is from the template {template}");
                return Err(Error::new(code::CONFLICT, message)
                    .hint("Leave out --template, or use another key."));
            }
            Some(known) => known,
            None => self.registry.add(key, template, Lifetime::WhileUsed, caller)?,
        };
        let locking = self.registry.lock(Lock::Connection(&emulator.id));
        let Ok(lock) = tokio::time::timeout(LOCK_PATIENCE, locking).await else {
            return Err(Error::new(
                code::DEVICE_BUSY,
                "another connection has the phone with this key",
            )
            .hint("Close that one, or use another key."));
        };
        let connection = Connection { emulator, lock: lock? };
        connection.note_alive();
        self.start_expiry_worker(&connection.emulator);
        Ok(connection)
    }

    pub async fn disconnect(
        &self,
        connection: Connection,
        departure: Departure,
        caller: &str,
    ) -> Result<()> {
        connection.note_alive();
        let Emulator { id, key, permanent, .. } = &connection.emulator;
        if *permanent || self.registry.get(id).is_err() {
            return Ok(());
        }
        let reason = match departure {
            Departure::MidAction => DestroyReason::Retired,
            Departure::AtRest if key.is_none() => DestroyReason::Expired,
            Departure::AtRest => return Ok(()),
        };
        self.destroy(id, caller, reason).await?;
        Ok(())
    }
}
