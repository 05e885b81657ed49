//! Putting the helper on a phone, and starting it.

use std::sync::LazyLock;
use std::time::Duration;

use thenar_core::{Result, sha256};

use super::frames::{Frame, Frames};
use super::{fault, replies};
use crate::shell::{QUICK, Shell, within};
use crate::sync;

const DEX: &[u8] = include_bytes!("../../helper/helper.dex");
pub(super) static DIGEST: LazyLock<String> = LazyLock::new(|| sha256(DEX));
pub(super) const MAIN_CLASS: &str = "thenar.helper.Main";
const PROTOCOL: u64 = 1;
const END_WITHIN: Duration = Duration::from_secs(2);

/// Each build has a name of its own, so that two versions of thenar can share a phone.
fn path() -> String {
    format!("/data/local/tmp/thenar-{}.dex", &DIGEST[..12])
}

/// The file is read back and hashed here, since Android 7 has no `sha256sum`.
async fn is_installed(shell: &Shell) -> Result<bool> {
    let content = sync::pull(shell, &path(), DEX.len()).await?;
    Ok(content.is_some_and(|content| sha256(content) == *DIGEST))
}

pub(super) async fn install(shell: &Shell) -> Result<()> {
    if is_installed(shell).await? {
        return Ok(());
    }
    // Android 14 may refuse to load code that can be written to.
    sync::push(shell, &path(), DEX, sync::READ_ONLY).await?;
    if !is_installed(shell).await? {
        return Err(fault("has another digest on the phone than the file that was pushed"));
    }
    Ok(())
}

pub(super) struct Process {
    pub frames: Frames,
    pub api_level: u64,
}

impl Process {
    pub async fn start(shell: &Shell) -> Result<Self> {
        let service = format!("shell,v2,raw:CLASSPATH={} app_process / {MAIN_CLASS}", path());
        within(QUICK, "starting the helper", async {
            let Some(stream) = shell.try_service(&service).await? else {
                return Err(fault("needs Android 7 or newer"));
            };
            let mut frames = Frames::new(stream);
            let greeting = frames.next().await?.json;
            if greeting["protocol"] != PROTOCOL {
                return Err(fault(format_args!(
                    "does not speak version {PROTOCOL} of the protocol"
                )));
            }
            replies::check(&greeting)?;
            Ok(Self { frames, api_level: greeting["api_level"].as_u64().unwrap_or_default() })
        })
        .await
    }

    /// It skips the screens that followed earlier inputs and that nobody asked for.
    pub async fn reply_to(&mut self, id: u64) -> Result<Frame> {
        loop {
            let frame = self.frames.next().await?;
            match frame.json["id"].as_u64() {
                Some(answered) if answered < id => {}
                Some(answered) if answered == id => return Ok(frame),
                Some(_) | None => return Err(fault("answered a request that was not made")),
            }
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.frames.has_ended()
    }

    /// Gives whether it is known to have ended, so that the phone is free for another tool.
    pub async fn end(mut self) -> bool {
        matches!(tokio::time::timeout(END_WITHIN, self.frames.close()).await, Ok(Ok(())))
    }
}
