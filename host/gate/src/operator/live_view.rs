//! The operator's picture of a phone. It takes no lease, reads only pixels, and is neither masked
//! nor stored.

use std::collections::{HashMap, VecDeque};
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use thenar_core::{Result, Status, locked};
use thenar_device::Device;
use thenar_screen::Windows;
use thenar_store::TakeoverState;
use tokio::time::Instant;

use crate::services::Services;

/// While a task runs, the phone rests this many times as long as its last picture took, within
/// bounds.
const REST: u32 = 12;
const SHORTEST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(2);
const LOOK_AT_TASK: Duration = Duration::from_millis(100);
const KEPT_REFERENCES: usize = 64;

#[derive(Clone)]
pub struct Frame {
    pub png: Arc<[u8]>,
    /// What a person's input must name. `None` unless the phone is theirs and no input is under
    /// way.
    pub reference: Option<String>,
    /// As in a [`Glance`], if there is a reference.
    pub window: Option<String>,
}

/// What a frame's reference stands for.
#[derive(Clone)]
pub(crate) struct FrameReference {
    pub id: String,
    pub takeover: TakeoverState,
    pub windows: Windows,
    pub at: Instant,
}

/// It changes when another window comes to the front, the display turns or the phone locks.
pub(crate) fn window_in_front(windows: &Windows) -> impl PartialEq + Debug {
    (&windows.focus, &windows.rotation, &windows.locked)
}

impl FrameReference {
    /// A short name for the window in front, by which a page can tell that it has changed.
    fn window(&self) -> String {
        thenar_core::sha256(format!("{:?}", window_in_front(&self.windows)))[..12].into()
    }
}

#[derive(Serialize)]
pub struct Glance {
    pub reference: String,
    /// It changes when another window comes to the front, or the display turns.
    pub window: String,
    pub display: Option<[i32; 2]>,
}

struct LastFrame {
    frame: Frame,
    began: Instant,
    rest_until: Instant,
}

/// This process's pictures.
#[derive(Default)]
pub struct LiveView {
    /// The last of each phone. However many watch it, it takes one at a time.
    last: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<LastFrame>>>>>,
    references: Mutex<VecDeque<FrameReference>>,
}

/// The state is read first, because an input takes the input lock before it moves the state on.
async fn new_reference(services: &Services, device: &Device) -> Result<Option<FrameReference>> {
    let takeover = services.takeovers.state(device)?;
    let at = Instant::now();
    if !takeover.open || services.takeovers.is_input_under_way(device)? {
        return Ok(None);
    }
    Ok(Some(FrameReference {
        id: thenar_core::new_id("v"),
        takeover,
        windows: device.phone.windows().await?,
        at,
    }))
}

fn is_in_use(services: &Services, device: &Device) -> Result<bool> {
    let holder = services.store.journal.holder(&device.key())?;
    Ok(holder.is_some_and(|task| task.status == Status::Running)
        && !services.takeovers.state(device)?.open)
}

impl LiveView {
    /// A picture taken after this call began.
    pub async fn frame(&self, services: &Services, device: &str) -> Result<Frame> {
        let asked = Instant::now();
        let device = services.devices.find(Some(device)).await?;
        let last = locked(&self.last).entry(device.key()).or_default().clone();
        let mut last = last.lock().await;
        if let Some(last) = last.as_ref().filter(|last| last.began >= asked) {
            return Ok(last.frame.clone());
        }
        while last.as_ref().is_some_and(|last| Instant::now() < last.rest_until)
            && is_in_use(services, &device)?
        {
            tokio::time::sleep(LOOK_AT_TASK).await;
        }
        let began = Instant::now();
        let reference = new_reference(services, &device).await?;
        let frame = Frame {
            png: device.phone.screenshot().await?.into(),
            reference: reference.as_ref().map(|reference| reference.id.clone()),
            window: reference.as_ref().map(FrameReference::window),
        };
        let rest_until =
            Instant::now() + (began.elapsed() * REST).clamp(SHORTEST_REST, LONGEST_REST);
        *last = Some(LastFrame { frame: frame.clone(), began, rest_until });
        if let Some(reference) = reference {
            self.keep(reference);
        }
        Ok(frame)
    }

    fn keep(&self, reference: FrameReference) {
        let mut references = locked(&self.references);
        references.push_front(reference);
        references.truncate(KEPT_REFERENCES);
    }

    /// A reference with no picture, for a person who sees the screen by other means. `None` unless
    /// the phone is theirs and no input is under way.
    pub async fn glance(&self, services: &Services, device: &str) -> Result<Option<Glance>> {
        let device = services.devices.find(Some(device)).await?;
        let Some(reference) = new_reference(services, &device).await? else { return Ok(None) };
        let glance = Glance {
            reference: reference.id.clone(),
            window: reference.window(),
            display: reference.windows.display.map(|display| [display.width(), display.height()]),
        };
        self.keep(reference);
        Ok(Some(glance))
    }

    pub(crate) fn reference(&self, id: &str) -> Option<FrameReference> {
        locked(&self.references).iter().find(|reference| reference.id == id).cloned()
    }
}
