//! Interrupts running guests, so that they can be cancelled.

use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

pub(crate) const TICK: Duration = Duration::from_millis(10);

/// Advances wasmtime's epoch while any guest runs, and sleeps while none does.
pub(crate) struct Ticker {
    /// Each guest holds another of these.
    guests: Arc<()>,
    thread: Thread,
}

fn tick(engine: &Engine, guests: &Weak<()>) {
    loop {
        match guests.strong_count() {
            0 => return,
            1 => thread::park(),
            _ => {
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        }
    }
}

impl Ticker {
    pub fn new(engine: Engine) -> Self {
        let guests = Arc::new(());
        let watched = Arc::downgrade(&guests);
        Self { guests, thread: thread::spawn(move || tick(&engine, &watched)).thread().clone() }
    }

    /// It ticks as long as any of the values that this gave lives.
    pub fn start(&self) -> Arc<()> {
        let guest = self.guests.clone();
        self.thread.unpark();
        guest
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.guests = Arc::default();
        self.thread.unpark();
    }
}
