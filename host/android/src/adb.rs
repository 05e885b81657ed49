//! The client of an adb server.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Error, Outcome, Result, Stream, Transport, code, text};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

const REPLY_WITHIN: Duration = Duration::from_secs(10);
const GET_ADB: &str = "Install Android's platform-tools (apt install adb, brew install \
                       android-platform-tools) or set THENAR_ADB. To try thenar without a phone, \
                       add --device virtual.";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The adb program: `THENAR_ADB`, else that of `ANDROID_HOME`, else one that is installed by itself,
/// else that of another SDK.
pub fn find_adb() -> Result<PathBuf> {
    if let Some(named) = variable("THENAR_ADB") {
        let error = |_| {
            Error::new(
                code::ADB_UNAVAILABLE,
                format!("THENAR_ADB is {named}, which is not a program"),
            )
            .hint(GET_ADB)
        };
        return which::which(&named).map_err(error);
    }
    let in_sdk = |sdk: PathBuf| which::which(sdk.join("platform-tools/adb")).ok();
    variable("ANDROID_HOME")
        .and_then(|sdk| in_sdk(sdk.into()))
        .or_else(|| thenar_platform::find_program("adb"))
        .or_else(|| in_sdk(thenar_platform::android_sdk()?))
        .ok_or_else(|| Error::new(code::ADB_UNAVAILABLE, "adb is not installed").hint(GET_ADB))
}

/// A line of `adb devices -l`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attached {
    pub serial: String,
    pub state: String,
    pub model: Option<String>,
}

impl Attached {
    /// Why the phone cannot be used, if it cannot.
    pub fn problem(&self) -> Option<Error> {
        let fix = match self.state.as_str() {
            "device" => return None,
            "unauthorized" | "authorizing" => {
                "Unlock the phone and accept its \"Allow USB debugging?\" prompt."
            }
            "offline" | "connecting" => "Plug it in again, or run: adb reconnect offline",
            "no permissions" => {
                "Add a udev rule for the phone and join the plugdev group, then plug it in again."
            }
            _ => "Restart the phone into Android.",
        };
        let message = format!(
            "the phone {} is {}",
            self.serial,
            self.state.replace("no permissions", "not open to this user")
        );
        Some(
            Error::new(code::DEVICE_UNAVAILABLE, message)
                .hint(fix)
                .detail("state", self.state.as_str()),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdbServer {
    /// `HOST:PORT`.
    address: String,
    /// Whether to start it when it does not answer.
    ours_to_start: bool,
}

async fn read_text(stream: &mut TcpStream) -> io::Result<String> {
    let mut digits = [0; 4];
    stream.read_exact(&mut digits).await?;
    let length =
        usize::from_str_radix(&String::from_utf8_lossy(&digits), 16).map_err(io::Error::other)?;
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The inner error is the server's reason for refusing.
async fn request(stream: &mut TcpStream, line: &str) -> io::Result<Result<(), String>> {
    let exchange = async {
        let length = u16::try_from(line.len()).map_err(io::Error::other)?;
        stream.write_all(format!("{length:04x}{line}").as_bytes()).await?;
        let mut status = [0; 4];
        stream.read_exact(&mut status).await?;
        match &status {
            b"OKAY" => Ok(Ok(())),
            b"FAIL" => Ok(Err(read_text(stream).await?)),
            _ => Err(io::Error::other("what answers there is not an adb server")),
        }
    };
    timeout(REPLY_WITHIN, exchange).await?
}

impl AdbServer {
    /// A server that someone else runs, at `HOST:PORT` or `tcp:HOST:PORT`.
    pub fn at(address: &str) -> Result<Self> {
        let bare = address.trim().trim_start_matches("tcp:");
        let (host, port) = bare.rsplit_once(':').unwrap_or(("", bare));
        if port.parse::<u16>().is_err() {
            return Err(Error::new(
                code::INVALID_CONFIG,
                format!("{} is not the TCP address of an adb server", text::quote(address)),
            )
            .hint("Write tcp:HOST:PORT."));
        }
        let host = if ["", "localhost"].contains(&host) { "127.0.0.1" } else { host };
        Ok(Self { address: format!("{host}:{port}"), ours_to_start: false })
    }

    /// The server that the adb program would use.
    pub fn from_environment() -> Result<Self> {
        let port = variable("ANDROID_ADB_SERVER_PORT").unwrap_or_else(|| "5037".into());
        let parts =
            format!("{}:{port}", variable("ANDROID_ADB_SERVER_ADDRESS").unwrap_or_default());
        let server = Self::at(&variable("ADB_SERVER_SOCKET").unwrap_or(parts))?;
        Ok(Self { ours_to_start: server.address.starts_with("127.0.0.1:"), ..server })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(
            code::ADB_UNAVAILABLE,
            format!("the adb server at {} does not answer: {cause}", self.address),
        )
        .hint("Check its address, or restart it with: adb kill-server")
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let stream = timeout(REPLY_WITHIN, TcpStream::connect(&self.address)).await??;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    async fn start(&self) -> Result<()> {
        let port = self.address.rsplit(':').next().unwrap_or_default();
        let mut command = tokio::process::Command::new(find_adb()?);
        // The server would keep inherited pipes open for good, and our stdout may be an MCP
        // channel.
        command
            .args(["-L", &format!("tcp:{port}"), "start-server"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        match timeout(REPLY_WITHIN * 2, command.kill_on_drop(true).status()).await {
            Ok(Ok(status)) if status.success() => Ok(()),
            Ok(Ok(status)) => {
                Err(self.unreachable(format_args!("adb start-server ended with {status}")))
            }
            Ok(Err(cause)) => Err(self.unreachable(cause)),
            Err(_) => Err(self.unreachable("adb start-server did not finish")),
        }
    }

    /// The phones that the server knows. Starts the server if it is this machine's and is not
    /// running.
    pub async fn devices(&self) -> Result<Vec<Attached>> {
        let connected = match self.connect().await {
            Err(cause)
                if cause.kind() == io::ErrorKind::ConnectionRefused && self.ours_to_start =>
            {
                self.start().await?;
                self.connect().await
            }
            connected => connected,
        };
        let list = async {
            let mut stream = connected?;
            request(&mut stream, "host:devices-l").await?.map_err(io::Error::other)?;
            timeout(REPLY_WITHIN, read_text(&mut stream)).await?
        };
        Ok(crate::output::devices(&list.await.map_err(|cause: io::Error| self.unreachable(cause))?))
    }

    pub fn transport(&self, serial: &str) -> Arc<dyn Transport> {
        Arc::new(AdbTransport { server: self.clone(), serial: serial.into() })
    }
}

struct AdbTransport {
    server: AdbServer,
    serial: String,
}

#[async_trait]
impl Transport for AdbTransport {
    async fn open(&self, service: &str) -> Result<Option<Box<dyn Stream>>> {
        let gone = |why: &dyn std::fmt::Display| {
            crate::shell::disconnected(format_args!("{}: {why}", self.serial))
        };
        let mut stream = self.server.connect().await.map_err(|cause| gone(&cause))?;
        let selected = request(&mut stream, &format!("host:transport:{}", self.serial)).await;
        selected.map_err(|cause| gone(&cause))?.map_err(|why| gone(&why))?;
        match request(&mut stream, service)
            .await
            .map_err(|cause| gone(&cause).outcome(Outcome::Unknown))?
        {
            Ok(()) => Ok(Some(Box::new(stream))),
            Err(_) => Ok(None),
        }
    }
}

/// The phone that the environment names, as it does for `adb`.
pub fn default_serial() -> Option<String> {
    variable("ANDROID_SERIAL")
}
