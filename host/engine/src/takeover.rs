//! Handing a phone to a person, and back.
//!
//! Each phone has one more lock than its lease: its hands. A task holds them, shared, only while the gate serves one
//! of its calls, and checks for a takeover once it has them. A person holds them alone. So once a takeover is stored
//! and the hands have been free, no agent is reading or acting, in any process.

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_store::{Takeover, Turn, private_file};

use crate::Engine;
use crate::devices::Device;
use crate::follow::POLL;
use crate::lease::lock_file;

/// For the action that is under way to end.
const PATIENCE: Duration = Duration::from_secs(60);

/// A task's share of a phone's hands.
pub(crate) struct Hands {
    file: File,
    on: AtomicBool,
}

/// Takes the hands off when it is dropped.
pub(crate) struct Grip(pub Arc<Hands>);

impl Drop for Grip {
    fn drop(&mut self) {
        self.0.take_off();
    }
}

impl Hands {
    pub fn are_on(&self) -> bool {
        self.on.load(Ordering::Relaxed)
    }

    pub fn take_off(&self) {
        if self.on.swap(false, Ordering::Relaxed) {
            // If this fails, closing the file at the task's end does it.
            let _ = self.file.unlock();
        }
    }

    /// Gives the phone's turn. If that is open the hands are off, and else they are on.
    pub async fn put_on(&self, engine: &Engine, device: &Device) -> Result<Turn> {
        while !self.are_on() {
            match self.file.try_lock_shared() {
                Ok(()) => self.on.store(true, Ordering::Relaxed),
                Err(TryLockError::Error(cause)) => return Err(Error::storage("a lock", cause)),
                Err(TryLockError::WouldBlock) => match engine.turn(device)? {
                    turn if turn.open => return Ok(turn),
                    _ => tokio::time::sleep(POLL / 10).await,
                },
            }
        }
        engine.turn(device).inspect(|turn| {
            if turn.open {
                self.take_off();
            }
        })
    }
}

pub(crate) fn taken_over(device: &Device) -> Error {
    Error::new(code::TAKEN_OVER, format!("a person has taken over {}", device.name))
        .hint("Wait until they release it: thenar device release")
}

impl Engine {
    pub(crate) fn turn(&self, device: &Device) -> Result<Turn> {
        self.store.turn(&device.name, &device.key())
    }

    pub(crate) fn check_not_taken_over(&self, device: &Device) -> Result<()> {
        if self.turn(device)?.open { Err(taken_over(device)) } else { Ok(()) }
    }

    pub(crate) fn hands(&self, device: &Device) -> Result<Arc<Hands>> {
        Ok(Arc::new(Hands { file: private_file(&self.lock_of(device, "hands"))?, on: AtomicBool::new(false) }))
    }

    /// The hands, for a person, once whoever has them is done.
    pub(crate) async fn both_hands(&self, device: &Device) -> Result<File> {
        tokio::time::timeout(PATIENCE, lock_file(&self.lock_of(device, "hands"))).await.unwrap_or_else(|_| {
            Err(Error::new(code::DEVICE_BUSY, format!("an action is still under way on {}", device.name))
                .hint("The phone stays taken over, and its task pauses after that action."))
        })
    }

    async fn stop_clips(&self, device: &Device) -> Result<()> {
        for clip in self.store.live_clips()? {
            let same_phone = async || self.device(Some(&clip.device)).await.is_ok_and(|of| of.key() == device.key());
            if clip.device == device.name || same_phone().await {
                self.stop_clip(&clip.id).await?;
            }
        }
        Ok(())
    }

    /// Ends once no agent reads, records or acts on the phone. Only the operator may call this.
    pub async fn take_over(&self, device: Option<&str>, caller: &str) -> Result<Takeover> {
        let device = self.device(device).await?;
        let takeover = self.store.take_over(&device.name, &device.key(), caller)?;
        self.stop_clips(&device).await?;
        drop(self.both_hands(&device).await?);
        // The call that was under way may have started one.
        self.stop_clips(&device).await.map(|()| takeover)
    }

    /// Gives the device's name, and whether it was taken over. A phone that has gone can be released by its name.
    /// Only the operator may call this.
    pub async fn release(&self, device: Option<&str>, caller: &str) -> Result<(String, bool)> {
        let taken = self.store.takeovers()?;
        let named = match (device, taken.as_slice()) {
            (None, [only]) => Some(only.device.as_str()),
            _ => device,
        };
        let (name, phone) = match (self.device(named).await, named) {
            (Ok(device), _) => (device.name.clone(), device.key()),
            (Err(_), Some(name)) if taken.iter().any(|takeover| takeover.device == name) => {
                (name.into(), String::new())
            }
            (Err(error), _) => return Err(error),
        };
        self.store.release(&name, &phone, caller).map(|released| (name, released))
    }
}
