//! The emulator's console, which says which AVD is behind a port.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::TcpStream;

const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Console(BufReader<Take<TcpStream>>);

impl Console {
    /// The last line before `OK`.
    async fn reply(&mut self) -> io::Result<String> {
        let (mut lines, mut last) = ((&mut self.0).lines(), String::new());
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

    /// `None` unless what answers there takes this token and is this AVD.
    pub async fn of(port: u16, token: &str, avd: &str) -> Option<Self> {
        let open = async {
            let mut console = Self(BufReader::new(TcpStream::connect(("127.0.0.1", port)).await?.take(1 << 16)));
            console.reply().await?;
            console.ask(&format!("auth {token}")).await?;
            console.ask("avd name").await.map(|name| (name == avd).then_some(console))
        };
        tokio::time::timeout(PATIENCE, open).await.ok()?.ok()?
    }

    /// Has it shut down, which saves its disks.
    pub async fn kill(mut self) {
        let _ = tokio::time::timeout(PATIENCE, self.ask("kill")).await;
    }
}
