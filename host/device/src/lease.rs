//! One task at a time on each phone: a queue inside this process, and a file lock between
//! processes.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use thenar_core::{Error, Result, Status, Task, code, locked};
use thenar_store::{Journal, lock_file, private_file};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, sleep_until};

use crate::device::Device;
use crate::phone::Phone;
use crate::session::{Drivers, Session};
use crate::takeover::{InputLock, Takeovers, taken_over};

/// Most waits are over before it is worth asking who holds the phone.
const FIRST_LOOK_AT_HOLDER: Duration = Duration::from_millis(100);

/// What a task needs of the phone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Act,
    Look,
    /// It neither reads the screen nor sends input.
    RecordOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// It gives up after a while, and at once behind an approval or a takeover.
    Limited,
    Unlimited,
}

#[derive(Clone, Copy)]
pub struct LeaseRequest<'a> {
    pub caller: &'a str,
    pub access: Access,
    pub patience: Patience,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Own,
    /// It only looks, on behalf of the caller whose task holds the phone and waits for approval.
    Borrowed,
    /// It waited for nobody, since it only records.
    Aside,
}

#[derive(Clone, Copy)]
pub struct LeaseLimits {
    /// How long a task with limited patience waits.
    pub wait: Duration,
    /// How long a driver's server stays on a phone that nobody uses.
    pub idle: Duration,
}

struct OpenSession {
    /// The way to the phone that the session uses, of which a phone can have several.
    phone: Arc<dyn Phone>,
    session: Box<dyn Session>,
}

/// This process's place at one phone.
struct Slot {
    /// Waiters get it in the order they came.
    open: Arc<tokio::sync::Mutex<OpenSession>>,
    lock: PathBuf,
    leases_given: AtomicU64,
}

impl Slot {
    /// Stops this process's server on the phone, unless some task is using the phone.
    async fn release_driver(&self) {
        if let Ok(mut open) = self.open.try_lock()
            && open.session.holds_server()
            && let Ok(file) = private_file(&self.lock)
            && file.try_lock().is_ok()
        {
            open.session.release().await;
        }
    }
}

pub struct Lease {
    // The file lock is released first, so that the next task in the queue finds it free.
    _file: File,
    open: OwnedMutexGuard<OpenSession>,
    slot: Arc<Slot>,
    pub hold: Hold,
    pub input_lock: Arc<InputLock>,
    /// The number of the phone's last takeover when the lease was given.
    pub last_takeover: i64,
    /// The task has waited for a person to release the phone, and has not found its bearings since.
    pub was_interrupted: bool,
}

impl Lease {
    pub fn session(&self) -> &dyn Session {
        &*self.open.session
    }

    pub fn session_mut(&mut self) -> &mut dyn Session {
        &mut *self.open.session
    }
}

fn busy(device: &Device, holder: Option<Task>) -> Error {
    let Some(holder) = holder else {
        return Error::new(code::DEVICE_BUSY, format!("{} is in use", device.name))
            .hint("Try again.");
    };
    let doing = if holder.approval.is_some() { "waits for approval" } else { "is still running" };
    let hint = match &holder.approval {
        Some(approval) => {
            format!(
                "The user can run: thenar approval approve {0}, or thenar approval deny {0}",
                approval.id
            )
        }
        None => format!("Wait for it, or run: thenar task cancel {}", holder.id),
    };
    let message = format!(
        "{} is held by the task {} ({}), which {doing}",
        device.name, holder.id, holder.skill
    );
    Error::new(code::DEVICE_BUSY, message).hint(hint).detail("task", holder.id)
}

fn waits_for_approval(task: &Task) -> bool {
    task.status == Status::Waiting && !task.paused
}

pub struct Leases {
    home: PathBuf,
    journal: Journal,
    takeovers: Takeovers,
    limits: LeaseLimits,
    /// By the phone's key.
    slots: Mutex<HashMap<String, Arc<Slot>>>,
}

impl Leases {
    pub fn new(home: &Path, journal: Journal, takeovers: Takeovers, limits: LeaseLimits) -> Self {
        Self { home: home.into(), journal, takeovers, limits, slots: Mutex::default() }
    }

    /// A session outside any lease, for a person who has taken the phone over.
    pub fn new_session(&self, device: &Device) -> Box<dyn Session> {
        device.phone.session(device.driver_files(&self.home))
    }

    fn new_slot(&self, device: &Device, lock: &str) -> Arc<Slot> {
        let open = OpenSession { phone: device.phone.clone(), session: self.new_session(device) };
        Arc::new(Slot {
            open: Arc::new(tokio::sync::Mutex::new(open)),
            lock: device.lock_path(&self.home, lock),
            leases_given: AtomicU64::new(0),
        })
    }

    /// The number of the phone's last takeover, once that is over.
    async fn wait_out_takeover(&self, device: &Device, patience: Patience) -> Result<i64> {
        let mut changes = self.takeovers.subscribe();
        loop {
            let state = self.takeovers.state(device)?;
            if !state.open {
                return Ok(state.number);
            }
            if patience == Patience::Limited {
                return Err(taken_over(device));
            }
            changes.changed().await;
        }
    }

    async fn take_aside(&self, device: &Device) -> Result<Lease> {
        let last_takeover = self.wait_out_takeover(device, Patience::Limited).await?;
        let slot = self.new_slot(device, "aside");
        Ok(Lease {
            _file: private_file(&slot.lock)?,
            open: slot.open.clone().lock_owned().await,
            slot,
            hold: Hold::Aside,
            input_lock: self.takeovers.input_lock(device)?,
            last_takeover,
            was_interrupted: false,
        })
    }

    async fn take(
        &self,
        device: &Device,
        slot: Arc<Slot>,
        hold: Hold,
        patience: Patience,
    ) -> Result<Lease> {
        // Tokio may make a task yield before it has joined the queue, which would let a later one
        // pass.
        let mut open = tokio::task::unconstrained(slot.open.clone().lock_owned()).await;
        let file = lock_file(&slot.lock).await?;
        slot.leases_given.fetch_add(1, Ordering::Relaxed);
        let last_takeover = self.wait_out_takeover(device, patience).await?;
        if !Arc::ptr_eq(&open.phone, &device.phone) {
            *open = OpenSession { phone: device.phone.clone(), session: self.new_session(device) };
        }
        open.session.begin(Drivers::Best).await?;
        Ok(Lease {
            _file: file,
            open,
            slot,
            hold,
            input_lock: self.takeovers.input_lock(device)?,
            last_takeover,
            was_interrupted: false,
        })
    }

    /// Ends with a borrowed lease if the request may have one, or with why it gives up.
    async fn borrow_or_give_up(&self, device: &Device, request: LeaseRequest<'_>) -> Result<Lease> {
        let is_limited = request.patience == Patience::Limited;
        let deadline = Instant::now() + self.limits.wait;
        sleep(FIRST_LOOK_AT_HOLDER).await;
        let mut changes = self.takeovers.subscribe();
        loop {
            if is_limited {
                self.takeovers.check_not_taken_over(device)?;
            }
            let holder = self.journal.holder(&device.key())?;
            let waiting = holder.as_ref().filter(|holder| waits_for_approval(holder));
            if request.access == Access::Look
                && waiting.is_some_and(|holder| holder.caller == request.caller)
            {
                let lease = self
                    .take(device, self.new_slot(device, "look"), Hold::Borrowed, request.patience)
                    .await?;
                // From here on the holder waits for this lease before it acts.
                if self.check_lender_waits(device, request.caller).is_ok() {
                    return Ok(lease);
                }
            } else if is_limited && (waiting.is_some() || Instant::now() >= deadline) {
                return Err(busy(device, holder));
            }
            tokio::select! {
                () = changes.changed() => {}
                () = sleep_until(deadline), if is_limited => {}
            }
        }
    }

    /// Waits for the phone. The first poll takes the request's place in the queue.
    pub async fn acquire(&self, device: &Device, request: LeaseRequest<'_>) -> Result<Lease> {
        if request.access == Access::RecordOnly {
            return self.take_aside(device).await;
        }
        let slot = locked(&self.slots)
            .entry(device.key())
            .or_insert_with(|| self.new_slot(device, "lease"))
            .clone();
        let takeover = self.takeovers.state(device)?;
        let mut lease = tokio::select! {
            biased;
            own = self.take(device, slot, Hold::Own, request.patience) => own,
            other = self.borrow_or_give_up(device, request) => other,
        }?;
        lease.was_interrupted = takeover.open || takeover.number != lease.last_takeover;
        Ok(lease)
    }

    /// A lease can be borrowed only while the caller's task that holds the phone waits for
    /// approval.
    pub fn check_lender_waits(&self, device: &Device, caller: &str) -> Result<()> {
        match self.journal.holder(&device.key())? {
            Some(holder) if waits_for_approval(&holder) && holder.caller == caller => Ok(()),
            holder => Err(busy(device, holder)),
        }
    }

    /// Waits until no task looks through a lease that it borrowed from the holder.
    pub async fn wait_for_borrowers(&self, device: &Device) -> Result<()> {
        lock_file(&device.lock_path(&self.home, "look")).await.map(drop)
    }

    /// Gives the phone up. A driver's server stays until it has been idle for a while.
    pub async fn give_up(&self, mut lease: Lease) {
        match lease.hold {
            Hold::Borrowed => lease.session_mut().release().await,
            Hold::Own if lease.session().holds_server() => {
                let slot = lease.slot.clone();
                let idle = self.limits.idle;
                let given = slot.leases_given.load(Ordering::Relaxed);
                drop(lease);
                tokio::spawn(async move {
                    sleep(idle).await;
                    if slot.leases_given.load(Ordering::Relaxed) == given {
                        slot.release_driver().await;
                    }
                });
            }
            Hold::Own | Hold::Aside => {}
        }
    }

    /// Stops this process's servers on the phones that no task is using.
    pub async fn release_drivers(&self) {
        let slots: Vec<_> = locked(&self.slots).values().cloned().collect();
        futures::future::join_all(slots.iter().map(|slot| slot.release_driver())).await;
    }
}
