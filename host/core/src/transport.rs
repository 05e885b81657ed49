use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Result;

/// The bytes of one ADB service.
pub trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

/// A way to one phone: through an adb server, or to the virtual phone in this process.
#[async_trait]
pub trait Transport: Send + Sync {
    /// Opens a device service such as `exec:screencap -p`. `None` if the phone refuses that
    /// service.
    ///
    /// An error's outcome says whether the request may have reached the phone.
    async fn open(&self, service: &str) -> Result<Option<Box<dyn Stream>>>;

    /// Takes what a phone that is not real has to tell the task's caller.
    fn take_notes(&self) -> Vec<String> {
        Vec::new()
    }
}
