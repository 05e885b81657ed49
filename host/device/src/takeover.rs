//! Handing a phone to a person, and back.
//!
//! Each call to the phone takes its input lock, shared, and then checks for a takeover. A person
//! takes that lock alone. So once a takeover is stored and the lock has been free, no agent in any
//! process is reading or acting.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_store::{Subscription, TakeoverState, TakeoverStore, lock_file, private_file};

use crate::device::Device;

/// How long a person waits for the action that is under way to end.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(10);
/// The lock's file keeps the name that release 0.1.0 gave it, so that the two exclude each other.
const INPUT_LOCK: &str = "hands";

pub fn taken_over(device: &Device) -> Error {
    Error::new(code::TAKEN_OVER, format!("a person has taken over {}", device.name))
        .hint("Wait until they release it: thenar device release")
}

/// A task's share of a phone's input lock.
pub struct InputLock {
    file: File,
    is_held: AtomicBool,
}

impl InputLock {
    pub fn is_held(&self) -> bool {
        self.is_held.load(Ordering::Relaxed)
    }

    pub fn release(&self) {
        if self.is_held.swap(false, Ordering::Relaxed) {
            // If this fails, closing the file at the task's end does it.
            let _ = self.file.unlock();
        }
    }

    pub fn guard(self: &Arc<Self>) -> InputGuard {
        InputGuard(self.clone())
    }
}

/// Releases the input lock when it is dropped.
pub struct InputGuard(Arc<InputLock>);

impl Drop for InputGuard {
    fn drop(&mut self) {
        self.0.release();
    }
}

#[derive(Clone)]
pub struct Takeovers {
    home: PathBuf,
    store: TakeoverStore,
}

impl Takeovers {
    pub fn new(home: &Path, store: TakeoverStore) -> Self {
        Self { home: home.into(), store }
    }

    pub fn subscribe(&self) -> Subscription {
        self.store.subscribe()
    }

    pub fn state(&self, device: &Device) -> Result<TakeoverState> {
        self.store.state(&device.name, &device.key())
    }

    pub fn check_not_taken_over(&self, device: &Device) -> Result<()> {
        if self.state(device)?.open {
            return Err(taken_over(device));
        }
        Ok(())
    }

    pub(crate) fn input_lock(&self, device: &Device) -> Result<Arc<InputLock>> {
        let file = private_file(&device.lock_path(&self.home, INPUT_LOCK))?;
        Ok(Arc::new(InputLock { file, is_held: AtomicBool::new(false) }))
    }

    /// Afterwards the lock is held, unless the state says that a person has the phone.
    pub async fn lock_for_task(&self, lock: &InputLock, device: &Device) -> Result<TakeoverState> {
        while !lock.is_held() {
            match lock.file.try_lock_shared() {
                Ok(()) => lock.is_held.store(true, Ordering::Relaxed),
                Err(TryLockError::Error(cause)) => return Err(Error::storage("a lock", cause)),
                Err(TryLockError::WouldBlock) => {
                    let state = self.state(device)?;
                    if state.open {
                        return Ok(state);
                    }
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
        let state = self.state(device)?;
        if state.open {
            lock.release();
        }
        Ok(state)
    }

    /// Takes the input lock alone, once whoever has it is done.
    pub async fn lock_for_person(&self, device: &Device) -> Result<File> {
        let path = device.lock_path(&self.home, INPUT_LOCK);
        tokio::time::timeout(PATIENCE, lock_file(&path)).await.unwrap_or_else(|_| {
            Err(Error::new(
                code::DEVICE_BUSY,
                format!("an action is still under way on {}", device.name),
            )
            .hint("The phone stays taken over, and its task pauses after that action."))
        })
    }

    pub fn is_input_under_way(&self, device: &Device) -> Result<bool> {
        Ok(private_file(&device.lock_path(&self.home, INPUT_LOCK))?.try_lock().is_err())
    }
}
