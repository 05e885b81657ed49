//! Copies a file to a phone.

use thenar_core::{Error, Result, code};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::shell::{SLOW, Shell, disconnected, within};

const CHUNK: usize = 64 * 1024;

pub(crate) async fn push(shell: &Shell, path: &str, content: &[u8]) -> Result<()> {
    let frame = |id: &[u8], data: &[u8]| [id, &(data.len() as u32).to_le_bytes(), data].concat();
    let mut request = frame(b"SEND", format!("{path},{}", 0o100644).as_bytes());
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
