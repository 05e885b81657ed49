//! The private phone of an MCP client on standard input and output.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_engine::{Connection, Engine};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

/// Which phone a connection wants. With no key it is a throwaway.
pub struct Wish {
    pub key: Option<String>,
    pub template: Option<String>,
}

pub(crate) struct Private {
    engine: Arc<Engine>,
    wish: Wish,
    client: String,
    connection: Mutex<Option<Connection>>,
    /// It goes on when the call that began it gives up waiting.
    booting: Mutex<Option<JoinHandle<Result<()>>>>,
}

impl Private {
    pub fn new(engine: Arc<Engine>, wish: Wish, client: &str) -> Self {
        Self { engine, wish, client: client.into(), connection: Mutex::default(), booting: Mutex::default() }
    }

    /// Its device and its caller's name. A phone that was refused is asked for again each time.
    pub async fn claim(&self) -> Result<(String, String)> {
        let mut held = self.connection.lock().await;
        let connection = match held.take() {
            Some(connection) => connection,
            None => self.engine.connect(self.wish.key.as_deref(), self.wish.template.as_deref(), &self.client).await?,
        };
        let connection = held.insert(connection);
        Ok((connection.emulator.id.clone(), connection.caller()))
    }

    pub async fn boot(&self) -> Result<()> {
        let ((device, caller), engine) = (self.claim().await?, self.engine.clone());
        let gone = |error: Error| error.hint("The operator has destroyed it. Connect again for a new one.");
        if engine.emulator(&device).map_err(gone)?.state == thenar_store::EmulatorState::Running {
            self.booting.lock().await.take_if(|boot| boot.is_finished());
            return Ok(());
        }
        let (patience, mut booting) =
            (Duration::from_secs(engine.config.mcp.wait_seconds.max(1).into()), self.booting.lock().await);
        let boot = booting.get_or_insert_with(|| {
            tokio::spawn(async move { engine.start_emulator(&device, &caller, &|_| {}).await.map(drop) })
        });
        let late = |_| {
            Error::new(code::DEVICE_UNAVAILABLE, "your phone is still booting")
                .hint("Nothing was done. Make the same call again.")
        };
        let booted = tokio::time::timeout(patience, boot).await.map_err(late)?;
        *booting = None;
        booted.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?
    }

    pub async fn beat(&self) {
        self.connection.lock().await.iter().for_each(Connection::beat);
    }

    pub async fn is_acting(&self) -> bool {
        self.connection
            .lock()
            .await
            .as_ref()
            .is_some_and(|connection| self.engine.is_acting_on(&connection.emulator.id))
    }

    pub async fn leave(&self, mid_action: bool) -> Result<()> {
        let Some(connection) = self.connection.lock().await.take() else { return Ok(()) };
        // A boot that is cut short would leave the phone interrupted.
        if let Some(boot) = self.booting.lock().await.take().filter(|boot| !boot.is_finished()) {
            boot.abort();
            self.engine.stop_emulator(&connection.emulator.id, &self.client).await?;
        }
        self.engine.disconnect(connection, mid_action, &self.client).await
    }
}
