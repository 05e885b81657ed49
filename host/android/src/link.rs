//! One connection to a phone, and what holds for as long as it lasts.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use thenar_core::{Outcome, Result, Stream, locked};
use thenar_device::Identity;
use tokio::io::AsyncReadExt;
use tokio::time::Instant;

use crate::shell::{QUICK, Shell, within};

/// What a phone says of itself when it is first reached.
pub(crate) struct Introduction {
    pub identity: Identity,
    /// The phone's time since the start of its year, and when that was.
    pub clock: Option<(Duration, Instant)>,
}

pub(crate) struct Link {
    /// It closes when the phone's connection does, even if the phone is back at once. `None` from
    /// then on.
    idle: Mutex<Option<Box<dyn Stream>>>,
    pub introduction: OnceLock<Introduction>,
}

impl Link {
    pub fn is_up(&self) -> bool {
        let mut idle = locked(&self.idle);
        idle.take_if(|idle| tokio::task::unconstrained(idle.read_u8()).now_or_never().is_some());
        idle.is_some()
    }
}

/// The latest link to one phone.
#[derive(Default)]
pub(crate) struct LatestLink(Mutex<Option<Arc<Link>>>);

impl LatestLink {
    pub fn up(&self) -> Option<Arc<Link>> {
        locked(&self.0).clone().filter(|link| link.is_up())
    }

    /// `None` if the phone offers no stream to watch.
    pub async fn connect(&self, shell: &Shell) -> Result<Option<Arc<Link>>> {
        if let Some(link) = self.up() {
            return Ok(Some(link));
        }
        let idle = within(QUICK, "connecting", shell.0.open("sync:")).await;
        let idle = idle.map_err(|error| error.outcome(Outcome::Rejected))?;
        let link = idle.map(|idle| {
            Arc::new(Link { idle: Mutex::new(Some(idle)), introduction: OnceLock::new() })
        });
        locked(&self.0).clone_from(&link);
        Ok(link)
    }
}
