//! What the gate needs of the machine that it runs on.

use std::sync::Arc;

use async_trait::async_trait;
use thenar_config::{Config, PolicyFile};
use thenar_core::Result;
use thenar_device::{Apk, DeviceDirectory, Leases, Takeovers};
use thenar_screen::{Encoded, Mask};
use thenar_store::{Secret, Store, Video};

use crate::ocr::Ocr;

#[async_trait]
pub trait SecretValues: Send + Sync {
    async fn value(&self, secret: &Secret) -> Result<String>;
}

/// The only APKs that a skill can name.
pub trait ApkSource: Send + Sync {
    /// What is described is what is given, so the file cannot change in between. It blocks.
    fn read(&self, name: &str) -> Result<(Apk, Vec<u8>)>;
}

/// The only files that a skill can put among the phone's media.
pub trait MediaSource: Send + Sync {
    /// It blocks.
    fn read(&self, name: &str) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracks {
    Screen,
    Sound,
    Both,
}

#[async_trait]
pub trait VideoRecorder: Send + Sync {
    /// The recordings of this device that are under way.
    fn live(&self, device: &str) -> Result<Vec<Video>>;
    /// Refuses a recording for which there is no program or no room.
    async fn check_can_start(&self, device: &str, tracks: Tracks) -> Result<()>;
    /// Ends once it is recording, or has failed to.
    async fn start(&self, video: Video) -> Result<Video>;
    /// Ends once its file has been checked.
    async fn stop(&self, id: &str) -> Result<Video>;
}

/// The vision model.
#[async_trait]
pub trait Locator: Send + Sync {
    /// Left, top, right and bottom, as shares of the picture. `None` if the model does not see it.
    async fn locate(
        &self,
        config: &Config,
        picture: &Encoded,
        description: &str,
    ) -> Result<Option<[f64; 4]>>;
}

pub struct Services {
    pub config: Arc<Config>,
    pub policy: Arc<PolicyFile>,
    pub store: Store,
    pub devices: Arc<dyn DeviceDirectory>,
    pub leases: Leases,
    pub takeovers: Takeovers,
    pub secrets: Arc<dyn SecretValues>,
    pub apks: Arc<dyn ApkSource>,
    pub media: Arc<dyn MediaSource>,
    pub videos: Arc<dyn VideoRecorder>,
    /// It is asked only if the operator has configured a vision model.
    pub locator: Option<Arc<dyn Locator>>,
    pub ocr: Ocr,
}

impl Services {
    /// Hides every secret whose value this process can get, with a note for each that it cannot.
    pub async fn mask(&self) -> Result<(Mask, Vec<String>)> {
        let mut mask = Mask::default();
        let mut notes = Vec::new();
        for secret in self.store.secrets.list()? {
            match self.secrets.value(&secret).await {
                Ok(value) => mask.add(&value),
                Err(error) => {
                    notes.push(format!(
                        "A secret would not be hidden if the screen showed it: {}.",
                        error.message
                    ));
                }
            }
        }
        Ok((mask, notes))
    }
}
