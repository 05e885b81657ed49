//! The operator's picture of a phone. It takes no lease, reads only pixels, and is neither masked nor stored.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use thenar_core::{Result, Status};
use thenar_screen::Windows;
use thenar_store::{Turn, private_file};
use tokio::time::Instant;

use crate::devices::Device;
use crate::{Engine, locked};

/// While a task runs, the phone rests this many times as long as its last picture took, within bounds.
const REST: u32 = 12;
const SHORTEST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(2);
const LOOK_AT_TASK: Duration = Duration::from_millis(100);
const KEPT_REFERENCES: usize = 64;

#[derive(Clone)]
pub struct Frame {
    pub png: Arc<[u8]>,
    /// What a person's input must name. `None` unless the phone is theirs and no input is under way.
    pub reference: Option<String>,
}

/// What a reference stands for.
#[derive(Clone)]
pub(super) struct Shown {
    pub reference: String,
    pub turn: Turn,
    pub windows: Windows,
    pub at: Instant,
}

struct Taken {
    frame: Frame,
    began: Instant,
    rest_until: Instant,
}

/// This process's pictures.
#[derive(Default)]
pub(crate) struct Live {
    /// The last of each phone. However many watch it, it takes one at a time.
    last: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Taken>>>>>,
    pub(super) shown: Mutex<VecDeque<Shown>>,
}

impl Engine {
    /// The turn is read first: an input takes the hands before it moves the turn on.
    async fn shown(&self, device: &Device) -> Result<Option<Shown>> {
        let (turn, at) = (self.turn(device)?, Instant::now());
        if !turn.open || private_file(&self.lock_of(device, "hands"))?.try_lock().is_err() {
            return Ok(None);
        }
        Ok(Some(Shown { reference: thenar_core::new_id("v"), turn, windows: device.driver.windows().await?, at }))
    }

    /// A picture taken after this call began. Only the operator may call this.
    pub async fn frame(&self, device: &str) -> Result<Frame> {
        let asked = Instant::now();
        let device = self.device(Some(device)).await?;
        let last = locked(&self.live_view.last).entry(device.key()).or_default().clone();
        let mut last = last.lock().await;
        if let Some(taken) = last.as_ref().filter(|taken| taken.began >= asked) {
            return Ok(taken.frame.clone());
        }
        let is_in_use = || {
            let runs = self.store.holder(&device.key())?.is_some_and(|task| task.status == Status::Running);
            self.turn(&device).map(|turn| runs && !turn.open)
        };
        while last.as_ref().is_some_and(|taken| Instant::now() < taken.rest_until) && is_in_use()? {
            tokio::time::sleep(LOOK_AT_TASK).await;
        }
        let (began, shown) = (Instant::now(), self.shown(&device).await?);
        let frame = Frame {
            png: device.driver.screenshot().await?.into(),
            reference: shown.as_ref().map(|shown| shown.reference.clone()),
        };
        let rest_until = Instant::now() + (began.elapsed() * REST).clamp(SHORTEST_REST, LONGEST_REST);
        *last = Some(Taken { frame: frame.clone(), began, rest_until });
        let mut all = locked(&self.live_view.shown);
        shown.into_iter().for_each(|shown| all.push_front(shown));
        all.truncate(KEPT_REFERENCES);
        Ok(frame)
    }
}
