//! The captures that are running. Each lasts as long as it has a viewer.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use thenar_config::Live;
use thenar_core::{Error, Result, code};
use thenar_device::Device;
use tokio::sync::{Mutex, Semaphore, broadcast, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::screen::{self, Sequence};
use crate::sound::{self, Packet};
use crate::viewer::{Connection, Feed, Running, Track, Viewer};

const MAX_VIEWERS: usize = 32;
/// A second of sound.
const QUEUED_PACKETS: usize = 50;

/// By the phone's key.
type ByPhone<R> = Mutex<HashMap<String, Weak<Running<R>>>>;

pub struct Streams {
    screens: ByPhone<watch::Receiver<Sequence>>,
    sounds: ByPhone<broadcast::Receiver<Packet>>,
    room: Arc<Semaphore>,
}

impl Default for Streams {
    fn default() -> Self {
        Self {
            screens: Mutex::default(),
            sounds: Mutex::default(),
            room: Arc::new(Semaphore::new(MAX_VIEWERS)),
        }
    }
}

async fn join_or_start<R>(
    all: &ByPhone<R>,
    device: &Device,
    start: impl Future<Output = Result<Running<R>>>,
) -> Result<Arc<Running<R>>> {
    let mut all = all.lock().await;
    all.retain(|_, running| running.upgrade().is_some_and(|running| !running.task.is_finished()));
    if let Some(running) = all.get(&device.key()).and_then(Weak::upgrade) {
        return Ok(running);
    }
    let running = Arc::new(start.await?);
    all.insert(device.key(), Arc::downgrade(&running));
    Ok(running)
}

impl Streams {
    async fn screen(&self, device: &Device) -> Result<Feed> {
        let start = async {
            let (sender, receiver) = watch::channel(Sequence::default());
            let task = tokio::spawn(screen::capture(device.phone.clone(), sender));
            Ok(Running { receiver, task: AbortOnDropHandle::new(task) })
        };
        Ok(Feed::of_screen(join_or_start(&self.screens, device, start).await?))
    }

    async fn sound(&self, device: &Device) -> Result<Feed> {
        let start = async {
            let (sender, receiver) = broadcast::channel(QUEUED_PACKETS);
            let task = tokio::spawn(sound::capture(sound::start(&*device.phone).await?, sender));
            Ok(Running { receiver, task: AbortOnDropHandle::new(task) })
        };
        Ok(Feed::of_sound(join_or_start(&self.sounds, device, start).await?))
    }

    /// Answers an offer to receive either the picture or the sound.
    pub async fn answer(
        &self,
        device: &Device,
        offer: &str,
        settings: &Live,
    ) -> Result<(String, Viewer)> {
        if !settings.enabled {
            return Err(Error::new(code::UNSUPPORTED, "live.enabled is false in config.toml"));
        }
        let place = self.room.clone().try_acquire_owned().map_err(|_| {
            Error::new(
                code::LIMIT_EXCEEDED,
                format!("there may be {MAX_VIEWERS} live streams at once"),
            )
        })?;
        let (answer, connection) = Connection::accept(offer, settings.address).await?;
        let feed = match connection.track {
            Track::Picture => self.screen(device).await?,
            Track::Sound => self.sound(device).await?,
        };
        Ok((answer, Viewer::new(connection, feed, place)))
    }
}
