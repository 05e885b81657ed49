//! What the adapters share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_machine::{Machine, Site};
use tokio_util::sync::CancellationToken;

use crate::parked::Parked;
use crate::private::PrivatePhone;
use crate::sessions::Sessions;

const TEND_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Shared {
    pub machine: Arc<Machine>,
    /// Where tasks run: that machine, or a lab.
    pub site: Arc<dyn Site>,
    /// For requests that name no device.
    pub device: Option<String>,
    pub parked: Parked,
    /// With a caller's name, it is the session on which an agent keeps a lab's phone.
    pub mcp_session: String,
    /// The approvals that an MCP client is showing to its user.
    pub open_questions: Mutex<HashSet<String>>,
    /// The phone of the client on standard input and output, if it has one of its own.
    pub private: Option<PrivatePhone>,
    pub sessions: Sessions,
    pub streams: thenar_live::Streams,
    /// Cancelled once the last task has ended.
    pub closing: CancellationToken,
}

impl Shared {
    pub fn new(
        machine: Arc<Machine>,
        site: Arc<dyn Site>,
        device: Option<String>,
        private: Option<PrivatePhone>,
        sessions: Sessions,
    ) -> Arc<Self> {
        let shared = Arc::new(Self {
            machine,
            site,
            device,
            private,
            sessions,
            parked: Parked::default(),
            mcp_session: thenar_core::new_id("s"),
            streams: Default::default(),
            open_questions: Mutex::default(),
            closing: CancellationToken::new(),
        });
        tokio::spawn(shared.clone().tend_phones());
        tokio::spawn(
            shared.closing.clone().run_until_cancelled_owned(shared.clone().refresh_markets()),
        );
        shared
    }

    /// In a lab, skills, policy and records are each node's, so changing this machine's would do
    /// nothing but mislead.
    pub fn check_not_lab(&self) -> Result<()> {
        if self.site.kind().is_lab() {
            return Err(Error::new(code::UNSUPPORTED, "in a lab, this is done on each node")
                .hint("Its operator can do it on the machine that has the phone, without --lab."));
        }
        Ok(())
    }

    /// Fetches revocations at the start and then on the operator's schedule, if there is one.
    async fn refresh_markets(self: Arc<Self>) {
        let engine = &self.machine.engine;
        let pause = Duration::from_secs(engine.services.config.markets.refresh_seconds.into());
        if pause.is_zero() {
            return;
        }
        let client = thenar_market::Client { engine, caller: "schedule" };
        loop {
            for market in client.markets(None).unwrap_or_default() {
                if let Err(error) = client.refresh(&market).await {
                    tracing::warn!(market = %market.name, %error, "the market was not refreshed");
                }
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Claims the private phone, without holding up the handshake, and destroys phones that have
    /// expired.
    async fn tend_phones(self: Arc<Self>) {
        if let Some(private) = &self.private {
            // The first call asks again, and is told why not.
            let _ = private.claim().await;
        }
        while !self.closing.is_cancelled() {
            if let Some(private) = &self.private {
                private.note_alive().await;
            }
            self.machine.fleet.sweep().await;
            tokio::time::sleep(TEND_EVERY).await;
        }
    }
}
