//! One phone's sound, for however many listen.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use thenar_android::ScrcpyVersion;
use thenar_core::{Error, Result, code};
use thenar_device::{OpusPackets, Phone};
use tokio::sync::broadcast;

/// The first that gives sound without video.
const OLDEST_SCRCPY: (u32, u32) = (2, 1);

/// With its time since some start.
pub(crate) type Packet = (Duration, Arc<[u8]>);

fn missing(what: &str) -> Error {
    Error::new(code::TOOLCHAIN_MISSING, format!("sound needs scrcpy, and {what}"))
        .hint("Install scrcpy 2.1 or newer, put it on PATH, and start thenar again.")
}

/// The server of this machine's scrcpy, and its version, which the server must be told.
async fn scrcpy_server() -> Result<(Vec<u8>, String)> {
    let program = thenar_platform::find_program("scrcpy")
        .and_then(|found| dunce::canonicalize(found).ok())
        .ok_or_else(|| missing("it is not installed"))?;
    let version = match ScrcpyVersion::of(&program).await {
        Some(version) if version.release >= OLDEST_SCRCPY => version,
        _ => return Err(missing("it is too old")),
    };
    let beside = ["scrcpy-server", "../share/scrcpy/scrcpy-server"]
        .map(|inner| program.with_file_name(inner));
    let mut places =
        std::env::var_os("SCRCPY_SERVER_PATH").map(PathBuf::from).into_iter().chain(beside);
    let server = places.find_map(|path| std::fs::read(path).ok()).ok_or_else(|| {
        missing("its file scrcpy-server was not found")
            .hint("Name that file in SCRCPY_SERVER_PATH.")
    })?;
    Ok((server, version.text))
}

pub(crate) async fn start(phone: &dyn Phone) -> Result<Box<dyn OpusPackets>> {
    let (server, version) = scrcpy_server().await?;
    phone.stream_sound(&server, &version).await
}

/// Passes packets on until the phone fails, which closes the channel.
pub(crate) async fn capture(
    mut packets: Box<dyn OpusPackets>,
    listeners: broadcast::Sender<Packet>,
) {
    while let Ok((time, packet)) = packets.next().await {
        let _ = listeners.send((time, packet.into()));
    }
}
