//! The seam between the engine and the sandbox. The values mirror `wit/types.wit`.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Action, Ambient, DeviceOp, Result, Search};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScreenInfo {
    pub in_scope: bool,
    pub app: String,
    pub activity: String,
    pub title: String,
    pub hash: String,
    pub view: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ElementInfo {
    pub target: String,
    pub role: String,
    pub labels: Vec<String>,
    pub text: String,
    pub id: String,
    pub states: Vec<String>,
    /// Its label only contains the one that was asked for.
    pub partial: bool,
    /// Left, top, right, bottom.
    pub bounds: [i32; 4],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    pub changed: bool,
    pub new_page: bool,
    pub settled: bool,
    pub diff: String,
    pub screen: ScreenInfo,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Collection {
    pub elements: Vec<ElementInfo>,
    pub complete: bool,
    pub change: Change,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub artifact: String,
    pub media_type: String,
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewOptions {
    pub since: Option<String>,
    pub bounds: bool,
    pub skip: usize,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ScreenshotOptions {
    pub max_side: Option<u32>,
    /// Draw each control's ref on it.
    pub marks: bool,
}

/// All that a guest can ask for. An error is a value that the guest may handle.
pub trait Host: PhoneCalls + SkillCalls {}

impl<T: PhoneCalls + SkillCalls> Host for T {}

/// The calls that the gate serves.
#[async_trait]
pub trait PhoneCalls: Send + Sync {
    async fn look(&self, options: ViewOptions) -> Result<ScreenInfo>;
    async fn find(&self, target: &str) -> Result<Vec<ElementInfo>>;
    async fn wait_until(&self, condition: &str, timeout_ms: u32) -> Result<ScreenInfo>;
    async fn act(&self, action: Action) -> Result<Change>;
    async fn scroll_to(&self, search: Search) -> Result<Change>;
    async fn collect(&self, search: Search) -> Result<Collection>;
    async fn finish_verify(&self, conditions: Vec<String>) -> Result<bool>;
    async fn screenshot(&self, options: ScreenshotOptions) -> Result<Picture>;
    /// Gives the report as the guest gets it, which is JSON so that it can gain fields.
    async fn run_device_op(&self, op: DeviceOp) -> Result<Value>;
    async fn read_text(&self, options: ViewOptions) -> Result<ScreenInfo>;
    async fn locate(&self, description: &str) -> Result<ElementInfo>;
    /// How many of the task's actions may have paid.
    async fn payments(&self) -> Result<u32>;
}

/// The calls that the engine serves, since they need no phone.
#[async_trait]
pub trait SkillCalls: Send + Sync {
    async fn call_skill(&self, name: &str, input: &str) -> Result<String>;
    /// An error here ends the guest.
    fn log(&self, level: &str, message: &str) -> Result<()>;
}

/// A component, read only if it has not been compiled before.
pub trait Component: Send + Sync {
    fn digest(&self) -> &str;
    /// The bytes, checked against the digest.
    fn bytes(&self) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug)]
pub struct GuestLimits {
    /// Across all of the guest's memories and tables.
    pub memory_bytes: usize,
    pub output_bytes: usize,
}

/// Runs guests. Dropping the future of `run` ends the guest, which is how deadlines are kept.
#[async_trait]
pub trait Runtime: Send + Sync {
    /// Compiles the component, unless that has been done before.
    async fn prepare(&self, component: Arc<dyn Component>) -> Result<()>;

    /// Runs one skill in a fresh instance. The outer error is the sandbox's verdict, such as a
    /// trap; the inner result is the guest's own word.
    async fn run(
        &self,
        component: Arc<dyn Component>,
        skill: &str,
        input: &str,
        limits: GuestLimits,
        host: Arc<dyn Host>,
        ambient: Arc<Ambient>,
    ) -> Result<Result<String>>;

    /// Deletes the compiled code of components other than these and the latest few.
    fn forget_all_but(&self, digests: &[&str]);
}
