//! Destroying the phones whose agents have gone.

use std::process::Stdio;
use std::time::Duration;

use thenar_core::{Outcome, Result, code};
use thenar_store::{Emulator, is_held};

use crate::lifecycle::{DestroyReason, Fleet};
use crate::registry::{HOST, Lock};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The name under which the tasks of this phone's agent are kept, which no other agent has.
pub(crate) fn caller_on(emulator: &Emulator) -> String {
    format!("mcp:{}", emulator.id)
}

impl Fleet {
    /// `None` if the phone is to be kept for now.
    fn reason_to_destroy(&self, emulator: &Emulator) -> Option<DestroyReason> {
        let time_left = self.registry.time_left(emulator)?;
        if is_held(&self.registry.lock_path(Lock::Change(&emulator.id))) {
            return None;
        }
        if let Ok(Some(last)) = self.store.journal.last_task_of(&caller_on(emulator))
            && let Some(error) = last.error
            && error.is(code::INTERRUPTED)
            && error.outcome != Outcome::Rejected
        {
            return Some(DestroyReason::Retired);
        }
        if time_left.is_zero() { Some(DestroyReason::Expired) } else { None }
    }

    /// The caller holds [`Lock::Fleet`]. What cannot be destroyed now is tried again the next time.
    pub(crate) async fn destroy_expired(&self) {
        // The default time to keep a phone may be shorter than the operator's.
        if self.registry.config.problem.is_some() {
            return;
        }
        for listed in self.registry.records.list().unwrap_or_default() {
            if let Ok(emulator) = self.registry.get(&listed.id)
                && let Some(reason) = self.reason_to_destroy(&emulator)
                && let Err(error) = self.destroy(&emulator.id, HOST, reason).await
            {
                tracing::warn!(
                    id = emulator.id,
                    error = error.code,
                    "a private phone was not destroyed"
                );
            }
        }
    }

    /// Destroys the agents' phones whose time is up, or whose process died in the middle of an
    /// action.
    pub async fn sweep(&self) {
        // If another process has the fleet, that one has just swept it.
        if let Ok(Some(_fleet)) = self.registry.try_lock(Lock::Fleet) {
            self.destroy_expired().await;
        }
    }

    /// Starts a process that outlasts this one, so that the phone expires on time even if no other
    /// thenar runs. If that fails, the next thenar to run sweeps it.
    pub(crate) fn start_expiry_worker(&self, emulator: &Emulator) {
        let Some(program) = &self.program else { return };
        if emulator.permanent || is_held(&self.registry.lock_path(Lock::Expiry(&emulator.id))) {
            return;
        }
        let mut command = tokio::process::Command::new(program);
        command.args(["expiry-worker", &emulator.id]).env("THENAR_HOME", &self.registry.home);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Err(cause) = thenar_platform::detach(&mut command).spawn() {
            tracing::warn!(%cause, "no process could be started to expire a private phone");
        }
    }

    /// Ends once the phone has been destroyed, by this process or another.
    pub async fn expire_when_due(&self, name: &str) -> Result<()> {
        let id = self.registry.get(name)?.id;
        let Some(_only_worker) = self.registry.try_lock(Lock::Expiry(&id))? else { return Ok(()) };
        while let Ok(emulator) = self.registry.get(&id)
            && !emulator.permanent
        {
            if !emulator.connected {
                self.sweep().await;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(())
    }
}
