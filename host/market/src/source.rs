//! Where a market's files are: a folder, a git repository or a web site.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use futures::{Stream, StreamExt};
use tempfile::TempDir;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::address::{git_address, is_remote, is_web};

/// How long a server may say nothing.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long any one transfer may take.
const DEADLINE: Duration = Duration::from_secs(900);

pub(crate) enum Source {
    Folder(PathBuf),
    /// A bare clone: nothing is checked out, so no link, hook or filter of the repository has any
    /// effect.
    Git(TempDir),
    Web(reqwest::Client, String),
}

pub(crate) fn failed(what: &str, cause: &dyn std::error::Error) -> Error {
    let cause = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
    Error::new(
        code::DOWNLOAD_FAILED,
        format!("{what} failed: {}", shorten(&one_line(&cause.to_string()), 300)),
    )
}

/// Stops once it has more than `limit`.
pub(crate) async fn read_stream<B: AsRef<[u8]>, E: std::error::Error>(
    what: &str,
    stream: impl Stream<Item = Result<B, E>>,
    limit: usize,
) -> Result<Vec<u8>> {
    let mut stream = pin!(stream);
    let mut bytes = Vec::new();
    let deadline = tokio::time::Instant::now() + DEADLINE;
    while bytes.len() <= limit {
        let next = tokio::time::timeout_at(deadline, stream.next())
            .await
            .map_err(|cause| failed(what, &cause))?;
        let Some(chunk) = next else { break };
        // An error after the last byte is about the digest, which the caller checks and can
        // explain.
        if chunk.is_err() && bytes.len() >= limit {
            break;
        }
        bytes.extend_from_slice(chunk.map_err(|cause| failed(what, &cause))?.as_ref());
    }
    Ok(bytes)
}

fn without_login(address: &str) -> &str {
    address.rsplit('@').next().unwrap_or(address)
}

async fn git(what: &str, folder: &Path, arguments: &[&str], limit: usize) -> Result<Vec<u8>> {
    let run = async {
        let mut command = Command::new("git");
        command
            .current_dir(folder)
            .args(["-c", "protocol.ext.allow=never"])
            .args(arguments)
            .env_remove("GIT_DIR");
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let mut bytes = Vec::new();
        if let Some(output) = child.stdout.take() {
            output.take(limit as u64 + 1).read_to_end(&mut bytes).await?;
        }
        if bytes.len() > limit || child.wait().await?.success() {
            return Ok(bytes);
        }
        Err(std::io::Error::other("see git's message above"))
    };
    tokio::time::timeout(DEADLINE, run)
        .await
        .map_err(|cause| failed(what, &cause))?
        .map_err(|cause| failed(what, &cause))
}

impl Source {
    pub async fn open(source: &str) -> Result<Self> {
        let what = format!("reaching {source}");
        if let Some(address) = git_address(source) {
            let folder = tempfile::tempdir().map_err(|cause| failed(&what, &cause))?;
            let mut arguments = vec!["clone", "--quiet", "--bare"];
            if is_remote(source) {
                arguments.push("--depth=1");
            }
            arguments.extend(["--", address, "."]);
            git(&format!("running git for {address}"), folder.path(), &arguments, 1 << 20).await?;
            return Ok(Self::Git(folder));
        }
        if !is_web(source) && !Path::new(source).is_dir() {
            let hint = "A web address starts with https://, \
                        and a git address ends in .git or starts with git+.";
            return Err(
                Error::new(code::NOT_FOUND, format!("there is no folder {source}")).hint(hint)
            );
        }
        if !is_web(source) {
            return Ok(Self::Folder(source.into()));
        }
        let client = reqwest::Client::builder()
            .connect_timeout(IDLE_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT)
            .user_agent("thenar");
        Ok(Self::Web(client.build().map_err(|cause| failed(&what, &cause))?, source.into()))
    }

    /// Whether a web address answers as a git repository does.
    pub async fn is_repository(source: &str) -> bool {
        let Ok(place @ Self::Web(..)) = Self::open(source).await else { return false };
        let Ok(refs) = place.read("info/refs?service=git-upload-pack", 4_096).await else {
            return false;
        };
        // Both of git's protocols start with hexadecimal digits, and no page does.
        refs.get(..4).is_some_and(|start| start.iter().all(u8::is_ascii_hexdigit))
    }

    /// Gives a little more than `limit` at most, in memory: an interrupted read leaves nothing
    /// behind.
    pub async fn read(&self, path: &str, limit: usize) -> Result<Vec<u8>> {
        match self {
            Self::Folder(folder) => crate::files::read(&folder.join(path), limit),
            Self::Git(clone) => {
                let arguments = ["--git-dir=.", "cat-file", "blob", &format!("HEAD:{path}")];
                git(&format!("reading {path} from git"), clone.path(), &arguments, limit).await
            }
            Self::Web(client, base) => {
                let what = format!("downloading {path} from {}", without_login(base));
                let request = client
                    .get(format!("{base}/{}", path.replace('+', "%2B")))
                    .header("cache-control", "no-cache");
                let response = request.send().await.and_then(reqwest::Response::error_for_status);
                read_stream(
                    &what,
                    response.map_err(|cause| failed(&what, &cause))?.bytes_stream(),
                    limit,
                )
                .await
            }
        }
    }
}
