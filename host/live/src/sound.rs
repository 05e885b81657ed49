//! One phone's sound, for however many listen.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_device::{OpusPackets, Phone};
use tokio::process::Command;
use tokio::sync::broadcast;

/// The first that gives sound without video.
const OLDEST_SCRCPY: [u32; 2] = [2, 1];

/// With its time since some start.
pub(crate) type Packet = (Duration, Arc<[u8]>);

fn missing(what: &str) -> Error {
    Error::new(code::TOOLCHAIN_MISSING, format!("sound needs scrcpy, and {what}"))
        .hint("Install scrcpy 2.1 or newer, put it on PATH, and start thenar again.")
}

/// The server of this machine's scrcpy, and its version, which the server must be told.
async fn scrcpy_server() -> Result<(Vec<u8>, String)> {
    let program = which::which("scrcpy")
        .and_then(which::CanonicalPath::new)
        .map_err(|_| missing("it is not installed"))?;
    let said = Command::new(&*program)
        .arg("--version")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await;
    let said = said.map(|output| output.stdout).unwrap_or_default();
    let version =
        String::from_utf8_lossy(&said).split_whitespace().nth(1).unwrap_or_default().to_owned();
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers[..] < OLDEST_SCRCPY[..] {
        return Err(missing("it is too old"));
    }
    let beside = ["scrcpy-server", "../share/scrcpy/scrcpy-server"]
        .map(|inner| program.with_file_name(inner));
    let mut places =
        std::env::var_os("SCRCPY_SERVER_PATH").map(PathBuf::from).into_iter().chain(beside);
    let server = places.find_map(|path| std::fs::read(path).ok());
    Ok((
        server.ok_or_else(|| {
            missing("its file scrcpy-server was not found")
                .hint("Name that file in SCRCPY_SERVER_PATH.")
        })?,
        version,
    ))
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
