//! The emulator's console, which says which AVD is behind a port.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::TcpStream;

const TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Console(BufReader<Take<TcpStream>>);

impl Console {
    /// Reads one reply and returns its last line before `OK`.
    async fn reply(&mut self) -> io::Result<String> {
        let mut lines = (&mut self.0).lines();
        let mut last = String::new();
        loop {
            match lines.next_line().await? {
                Some(line) if line.starts_with("OK") => return Ok(last),
                Some(line) if !line.starts_with("KO") => last = line.trim().into(),
                _ => return Err(io::ErrorKind::PermissionDenied.into()),
            }
        }
    }

    async fn ask(&mut self, line: &str) -> io::Result<String> {
        self.0.get_mut().get_mut().write_all(format!("{line}\n").as_bytes()).await?;
        self.reply().await
    }

    /// Returns `None` unless the console on this port accepts the token and belongs to this AVD.
    pub async fn of(port: u16, token: &str, avd: &str) -> Option<Self> {
        let open = async {
            let stream = TcpStream::connect(("127.0.0.1", port)).await?;
            let mut console = Self(BufReader::new(stream.take(1 << 16)));
            console.reply().await?;
            console.ask(&format!("auth {token}")).await?;
            let name = console.ask("avd name").await?;
            if name != avd {
                return Ok(None);
            }
            io::Result::Ok(Some(console))
        };
        tokio::time::timeout(TIMEOUT, open).await.ok()?.ok()?
    }

    /// Asks the emulator to shut down, which saves its disks.
    pub async fn kill(mut self) {
        let _ = tokio::time::timeout(TIMEOUT, self.ask("kill")).await;
    }
}
