//! The services that adbd offers.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::shell::{self, Terminal, Tty};
use crate::{Phone, helper, resident, scrcpy, screenrecord};

pub(crate) const MAX_FILE: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ShellProtocol {
    /// Output and errors share one stream, and there is no exit code.
    Raw,
    /// Shell v2 sends output, errors and the exit code in frames of their own.
    Framed,
}

/// Returns `None` if the phone refuses the service.
pub(crate) fn open(phone: &Phone, service: &str) -> Option<DuplexStream> {
    let (kind, argument) = service.split_once(':')?;
    let asks_for_v2 = kind.split(',').any(|option| option == "v2");
    let protocol = if asks_for_v2 { ShellProtocol::Framed } else { ShellProtocol::Raw };
    let kind = kind.split(',').next()?.to_owned();
    let argument = argument.to_owned();
    let mut device = phone.device();
    device.world.refresh();
    if !argument.starts_with("virtual ") {
        device.trips += 1;
    }
    let offered = match kind.as_str() {
        "shell" => !(asks_for_v2 && device.has_fault("old-shell")),
        "exec" | "sync" => true,
        "localabstract" => device.sound_socket.take_if(|name| *name == argument).is_some(),
        "tcp" => argument == resident::PORT && device.resident_runs() && device.resident_listens,
        _ => false,
    };
    if device.profile.api_level >= 33 && (kind == "shell" || kind == "exec") {
        device.log_request('I', "adbd", &format!("adbd service requested '{service}'"));
    }
    if !offered {
        return None;
    }
    let (client_end, phone_end) = tokio::io::duplex(256 * 1024);
    let phone = phone.clone();
    let connection = device.connection.clone();
    let serve = async move {
        match kind.as_str() {
            "sync" => sync(&phone, phone_end).await,
            "tcp" => resident::serve(&phone, phone_end).await,
            "localabstract" => scrcpy::serve(phone_end).await,
            "shell" if argument.split(' ').nth(3) == Some(scrcpy::MAIN_CLASS) => {
                scrcpy::run(&phone, &argument, phone_end).await
            }
            "exec" if argument.starts_with("screenrecord ") => {
                screenrecord::run(&phone, &argument, phone_end).await
            }
            "shell" if asks_for_v2 && argument.ends_with(&format!(" / {}", helper::MAIN_CLASS)) => {
                helper::run(&phone, &argument, phone_end).await
            }
            _ => command(&phone, &argument, protocol, phone_end).await,
        }
    };
    tokio::spawn(async move {
        tokio::select! {
            biased;
            () = connection.cancelled() => {}
            _ = serve => {}
        }
    });
    Some(client_end)
}

async fn command(
    phone: &Phone,
    line: &str,
    protocol: ShellProtocol,
    stream: DuplexStream,
) -> io::Result<()> {
    let (input, mut output) = tokio::io::split(stream);
    let tty = match protocol {
        ShellProtocol::Raw => Tty::Connected,
        ShellProtocol::Framed => Tty::Absent,
    };
    let result = shell::run(phone, line, &mut Terminal { tty, input: Some(input) }).await;
    if protocol == ShellProtocol::Raw {
        return output.write_all(&[result.err, result.out].concat()).await;
    }
    for (kind, data) in [(2, result.err), (1, result.out), (3, vec![result.exit])] {
        for chunk in data.chunks(32 * 1024) {
            let length = (chunk.len() as u32).to_le_bytes();
            output.write_all(&[&[kind], &length[..], chunk].concat()).await?;
        }
    }
    Ok(())
}

/// Reads a request's id and data. The number after `DONE` is a time, not a length, so no data
/// follows it.
async fn sync_request(stream: &mut DuplexStream) -> io::Result<([u8; 4], Vec<u8>)> {
    let mut id = [0; 4];
    stream.read_exact(&mut id).await?;
    let length = stream.read_u32_le().await? as usize;
    let mut data = vec![0; if &id == b"DONE" { 0 } else { length.min(64 * 1024) }];
    stream.read_exact(&mut data).await?;
    Ok((id, data))
}

async fn sync(phone: &Phone, mut stream: DuplexStream) -> io::Result<()> {
    let reply = |id: &[u8], data: &[u8]| [id, &(data.len() as u32).to_le_bytes(), data].concat();
    loop {
        let (id, path) = sync_request(&mut stream).await?;
        let path = String::from_utf8_lossy(&path).into_owned();
        let answer = match &id {
            b"STAT" => {
                let is_folder = ["/data/local/tmp", "/sdcard", "/sdcard/Download"]
                    .contains(&path.trim_end_matches('/'));
                let file = phone
                    .device()
                    .files
                    .get(&path)
                    .map(|content| [0o100_644, content.len() as u32, 1]);
                let numbers = file.unwrap_or(if is_folder { [0o040_771, 4096, 1] } else { [0; 3] });
                [b"STAT".to_vec(), numbers.iter().flat_map(|number| number.to_le_bytes()).collect()]
                    .concat()
            }
            b"SEND" => {
                let mut content = Vec::new();
                loop {
                    let (chunk_id, data) = sync_request(&mut stream).await?;
                    if content.len() > MAX_FILE || !chunk_id.starts_with(b"DA") {
                        break;
                    }
                    content.extend(data);
                }
                let path = path.rsplit_once(',').map_or(path.as_str(), |(path, _)| path);
                let mut device = phone.device();
                let bytes_used: usize = device.files.values().map(Vec::len).sum();
                if content.len() + bytes_used > MAX_FILE {
                    reply(b"FAIL", b"No space left on device")
                } else {
                    device.append_to_log(format!("push {path}"));
                    device.files.insert(path.into(), content);
                    reply(b"OKAY", &[])
                }
            }
            b"RECV" => match phone.device().files.get(&path) {
                Some(content) => content
                    .chunks(64 * 1024)
                    .flat_map(|chunk| reply(b"DATA", chunk))
                    .chain(reply(b"DONE", &[]))
                    .collect(),
                None => reply(b"FAIL", b"No such file or directory"),
            },
            _ => return Ok(()),
        };
        stream.write_all(&answer).await?;
    }
}
