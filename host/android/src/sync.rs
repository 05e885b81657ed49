//! Copies a file to a phone, or from it.

use thenar_core::{Error, Result, code};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::shell::{QUICK, SLOW, Shell, disconnected, within};

const CHUNK: usize = 64 * 1024;

// The modes of a regular file.
pub(crate) const WRITABLE: u32 = 0o100_644;
pub(crate) const READ_ONLY: u32 = 0o100_444;

fn frame(id: &[u8], data: &[u8]) -> Vec<u8> {
    [id, &(data.len() as u32).to_le_bytes(), data].concat()
}

/// `None` if the file cannot be read, or has more than `max_bytes`.
pub(crate) async fn pull(shell: &Shell, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>> {
    within(QUICK, "reading a file", async {
        let mut stream = shell.service("sync:").await?;
        stream.write_all(&frame(b"RECV", path.as_bytes())).await.map_err(disconnected)?;
        let mut content = Vec::new();
        loop {
            let mut id = [0; 4];
            stream.read_exact(&mut id).await.map_err(disconnected)?;
            let length = stream.read_u32_le().await.map_err(disconnected)? as usize;
            let start = content.len();
            match &id {
                b"DONE" => return Ok(Some(content)),
                b"DATA" if length <= max_bytes - start => content.resize(start + length, 0),
                _ => return Ok(None),
            }
            stream.read_exact(&mut content[start..]).await.map_err(disconnected)?;
        }
    })
    .await
}

pub(crate) async fn push(shell: &Shell, path: &str, content: &[u8], mode: u32) -> Result<()> {
    let mut request = frame(b"SEND", format!("{path},{mode}").as_bytes());
    for chunk in content.chunks(CHUNK) {
        request.extend(frame(b"DATA", chunk));
    }
    request.extend(frame(b"DONE", &[]));
    within(SLOW * 2, "copying a file", async {
        let mut stream = shell.service("sync:").await?;
        stream.write_all(&request).await.map_err(disconnected)?;
        let mut reply = [0; 8];
        stream.read_exact(&mut reply).await.map_err(disconnected)?;
        if reply.starts_with(b"OKAY") {
            return Ok(());
        }
        let mut why = vec![0; usize::from(u16::from_le_bytes([reply[4], reply[5]]))];
        stream.read_exact(&mut why).await.map_err(disconnected)?;
        Err(Error::new(
            code::DEVICE_UNAVAILABLE,
            format!("the phone refused {path}: {}", String::from_utf8_lossy(&why)),
        ))
    })
    .await
}
