//! One task at a time on each phone: a queue inside this process, and a file lock between processes.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use thenar_android::Session;
use thenar_core::{Error, Result, Status, Task, code};
use thenar_store::private_file;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep};

use crate::devices::Device;
use crate::takeover::{Hands, taken_over};
use crate::{Engine, locked};

const RETRY: Duration = Duration::from_millis(10);
const LOOK_AT_HOLDER: Duration = Duration::from_millis(100);

/// This process's place at one phone.
pub(crate) struct Slot {
    /// Waiters get it in the order they came.
    session: Arc<Mutex<Session>>,
    lock: PathBuf,
    leases_given: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Own,
    /// It only looks, on behalf of the caller whose task holds the phone and waits for approval.
    Borrowed,
    /// It waits for nobody, since its task neither reads the screen nor sends input.
    Aside,
}

pub(crate) struct Lease {
    // The file lock is released first, so that the next task in the queue finds it free.
    _file: File,
    pub session: OwnedMutexGuard<Session>,
    slot: Arc<Slot>,
    pub hold: Hold,
    pub hands: Arc<Hands>,
    /// The number of the last takeover that its task knows of.
    pub turn: i64,
}

pub(crate) async fn lock_file(path: &Path) -> Result<File> {
    let file = private_file(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => sleep(RETRY).await,
            Err(TryLockError::Error(cause)) => return Err(Error::storage(path.display(), cause)),
        }
    }
}

fn busy(device: &Device, holder: Option<Task>) -> Error {
    let Some(holder) = holder else {
        return Error::new(code::DEVICE_BUSY, format!("{} is in use", device.name)).hint("Try again.");
    };
    let doing = if holder.approval.is_some() { "waits for approval" } else { "is still running" };
    Error::new(
        code::DEVICE_BUSY,
        format!("{} is held by the task {} ({}), which {doing}", device.name, holder.id, holder.skill),
    )
    .hint(match &holder.approval {
        Some(approval) => {
            format!("The user can run: thenar approval approve {0}, or thenar approval deny {0}", approval.id)
        }
        None => format!("Wait for it, or run: thenar task cancel {}", holder.id),
    })
    .detail("task", holder.id)
}

impl Slot {
    /// Stops this process's resident server, unless some task is using the phone.
    pub async fn release_driver(&self) {
        if let Ok(mut session) = self.session.try_lock()
            && session.holds_resident()
            && let Ok(file) = private_file(&self.lock)
            && file.try_lock().is_ok()
        {
            session.release().await;
        }
    }
}

impl Engine {
    pub(crate) fn lock_of(&self, device: &Device, ending: &str) -> PathBuf {
        self.store.home().join("locks").join(format!("{}.{ending}", device.key()))
    }

    fn new_slot(&self, device: &Device, ending: &str) -> Arc<Slot> {
        let session = Arc::new(Mutex::new(device.driver.session(self.lock_of(device, "resident"))));
        Arc::new(Slot { session, lock: self.lock_of(device, ending), leases_given: AtomicU64::new(0) })
    }

    /// The number of the phone's last takeover, once that is over. Only a `patient` task waits for that.
    async fn released(&self, device: &Device, patient: bool) -> Result<i64> {
        loop {
            match self.turn(device)? {
                turn if !turn.open => return Ok(turn.number),
                _ if patient => sleep(LOOK_AT_HOLDER).await,
                _ => return Err(taken_over(device)),
            }
        }
    }

    pub(crate) async fn lease_aside(&self, device: &Device) -> Result<Lease> {
        let (slot, turn) = (self.new_slot(device, "aside"), self.released(device, false).await?);
        let (file, session) = (private_file(&slot.lock)?, slot.session.clone().lock_owned().await);
        Ok(Lease { _file: file, session, slot, hold: Hold::Aside, hands: self.hands(device)?, turn })
    }

    /// Waits for the phone. A `patient` task waits without limit, even behind an approval or a takeover.
    pub(crate) async fn lease(&self, device: &Device, caller: &str, only_looks: bool, patient: bool) -> Result<Lease> {
        let take = async |slot: Arc<Slot>, hold: Hold| {
            // Tokio may make a task yield before it has joined the queue, which would let a later one pass.
            let mut session = tokio::task::unconstrained(slot.session.clone().lock_owned()).await;
            let file = lock_file(&slot.lock).await?;
            slot.leases_given.fetch_add(1, Ordering::Relaxed);
            let turn = self.released(device, patient).await?;
            session.begin(&device.driver, self.resident_for(device).ok()).await?;
            Ok(Lease { _file: file, session, slot, hold, hands: self.hands(device)?, turn })
        };
        let slot =
            locked(&self.devices.slots).entry(device.key()).or_insert_with(|| self.new_slot(device, "lease")).clone();
        let (mut taking, give_up) = (
            std::pin::pin!(take(slot, Hold::Own)),
            Instant::now() + Duration::from_secs(self.config.busy_seconds.into()),
        );
        loop {
            if let Ok(lease) = tokio::time::timeout(LOOK_AT_HOLDER, &mut taking).await {
                return lease;
            }
            if !patient {
                self.check_not_taken_over(device)?;
            }
            let holder = self.store.holder(&device.key())?;
            let waiting = holder.as_ref().filter(|holder| holder.status == Status::Waiting && !holder.paused);
            if only_looks && waiting.is_some_and(|holder| holder.caller == caller) {
                let lease = take(self.new_slot(device, "look"), Hold::Borrowed).await?;
                // From here on the holder waits for this lease before it acts.
                if self.check_lender_waits(device, caller).is_ok() {
                    return Ok(lease);
                }
            } else if !patient && (waiting.is_some() || Instant::now() > give_up) {
                return Err(busy(device, holder));
            }
        }
    }

    /// A lease can be borrowed only while the caller's task that holds the phone waits for approval.
    pub(crate) fn check_lender_waits(&self, device: &Device, caller: &str) -> Result<()> {
        match self.store.holder(&device.key())? {
            Some(holder) if holder.status == Status::Waiting && !holder.paused && holder.caller == caller => Ok(()),
            holder => Err(busy(device, holder)),
        }
    }

    /// Waits until no task looks through a lease that it borrowed from the holder.
    pub(crate) async fn wait_for_borrowers(&self, device: &Device) -> Result<()> {
        lock_file(&self.lock_of(device, "look")).await.map(drop)
    }

    /// Gives the phone up. The resident server stays until it has been idle for a while.
    pub(crate) async fn give_up(&self, mut lease: Lease) {
        if lease.hold == Hold::Borrowed {
            lease.session.release().await;
        } else if lease.hold == Hold::Own && lease.session.holds_resident() {
            let (slot, idle) = (lease.slot.clone(), Duration::from_secs(self.config.driver.idle_seconds.into()));
            let given = slot.leases_given.load(Ordering::Relaxed);
            drop(lease);
            tokio::spawn(async move {
                sleep(idle).await;
                if slot.leases_given.load(Ordering::Relaxed) == given {
                    slot.release_driver().await;
                }
            });
        }
    }
}
