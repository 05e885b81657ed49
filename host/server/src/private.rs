//! The private phone of an MCP client on standard input and output.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_fleet::{Connection, Departure};
use thenar_machine::Machine;
use thenar_store::EmulatorState;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

/// Which phone a connection wants. With no key it is a throwaway.
pub struct PhoneChoice {
    pub key: Option<String>,
    pub template: Option<String>,
}

pub(crate) struct Claim {
    pub device: String,
    /// The name under which its tasks are kept.
    pub caller: String,
}

pub(crate) struct PrivatePhone {
    machine: Arc<Machine>,
    choice: PhoneChoice,
    client: String,
    connection: Mutex<Option<Connection>>,
    /// It goes on when the call that began it gives up waiting.
    booting: Mutex<Option<JoinHandle<Result<()>>>>,
}

impl PrivatePhone {
    pub fn new(machine: Arc<Machine>, choice: PhoneChoice, client: &str) -> Self {
        Self {
            machine,
            choice,
            client: client.into(),
            connection: Mutex::default(),
            booting: Mutex::default(),
        }
    }

    /// A phone that was refused is asked for again each time.
    pub async fn claim(&self) -> Result<Claim> {
        let PhoneChoice { key, template } = &self.choice;
        let mut held = self.connection.lock().await;
        let connection = match held.take() {
            Some(connection) => connection,
            None => {
                self.machine
                    .fleet
                    .connect(key.as_deref(), template.as_deref(), &self.client)
                    .await?
            }
        };
        let connection = held.insert(connection);
        Ok(Claim { device: connection.emulator.id.clone(), caller: connection.caller() })
    }

    pub async fn boot(&self) -> Result<()> {
        let Claim { device, caller } = self.claim().await?;
        let machine = self.machine.clone();
        let emulator = machine.fleet.registry.get(&device).map_err(|error| {
            error.hint("The operator has destroyed it. Connect again for a new one.")
        })?;
        let mut booting = self.booting.lock().await;
        if emulator.state == EmulatorState::Running {
            booting.take_if(|boot| boot.is_finished());
            return Ok(());
        }
        let patience = Duration::from_secs(machine.config.mcp.wait_seconds.max(1).into());
        let boot = booting.get_or_insert_with(|| {
            tokio::spawn(
                async move { machine.fleet.start(&device, &caller, &|_| {}).await.map(drop) },
            )
        });
        let Ok(booted) = tokio::time::timeout(patience, boot).await else {
            return Err(Error::new(code::DEVICE_UNAVAILABLE, "your phone is still booting")
                .hint("Nothing was done. Make the same call again."));
        };
        *booting = None;
        booted.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?
    }

    pub async fn note_alive(&self) {
        if let Some(connection) = &*self.connection.lock().await {
            connection.note_alive();
        }
    }

    pub async fn is_acting(&self) -> bool {
        let held = self.connection.lock().await;
        held.as_ref().is_some_and(|held| self.machine.engine.is_acting_on(&held.emulator.id))
    }

    pub async fn leave(&self, departure: Departure) -> Result<()> {
        let Some(connection) = self.connection.lock().await.take() else { return Ok(()) };
        // A boot that is cut short would leave the phone interrupted.
        if let Some(boot) = self.booting.lock().await.take()
            && !boot.is_finished()
        {
            boot.abort();
            self.machine.fleet.stop(&connection.emulator.id, &self.client).await?;
        }
        self.machine.fleet.disconnect(connection, departure, &self.client).await
    }
}
