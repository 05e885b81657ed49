//! The wire between an adb server and a phone.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;

use crate::{Phone, services};

const VERSION: u32 = 0x0100_0001;
const MAX_DATA: usize = 256 * 1024;
const BANNER: &str = "device::ro.product.name=thenar_virtual;ro.product.model=Virtual Phone;\
                      ro.product.device=virtual;features=shell_v2,cmd";

#[derive(Clone)]
struct Sender(mpsc::UnboundedSender<Vec<u8>>);

impl Sender {
    fn send(&self, command: &[u8; 4], first: u32, second: u32, data: &[u8]) {
        let command = u32::from_le_bytes(*command);
        // Only CNXN needs a checksum, because it is read before both sides have agreed on the version that has none.
        let checksum =
            if command == u32::from_le_bytes(*b"CNXN") { data.iter().map(|byte| u32::from(*byte)).sum() } else { 0 };
        let header = [command, first, second, data.len() as u32, checksum, !command].map(u32::to_le_bytes);
        let _ = self.0.send([header.as_flattened(), data].concat());
    }
}

/// One open service. Dropping it closes the service.
struct Channel {
    incoming: mpsc::Sender<Vec<u8>>,
    acknowledged: Arc<Notify>,
}

async fn pump(
    stream: DuplexStream,
    mut incoming: mpsc::Receiver<Vec<u8>>,
    acknowledged: Arc<Notify>,
    out: Sender,
    mine: u32,
    theirs: u32,
) {
    let (mut reader, mut writer) = tokio::io::split(stream);
    let inward = async {
        while let Some(data) = incoming.recv().await {
            // A service that has ended may still have output to deliver.
            let _ = writer.write_all(&data).await;
            out.send(b"OKAY", mine, theirs, &[]);
        }
    };
    let outward = async {
        let mut data = Vec::with_capacity(MAX_DATA);
        while let Ok(1..) = reader.read_buf(&mut data).await {
            out.send(b"WRTE", mine, theirs, &data);
            data.clear();
            acknowledged.notified().await;
        }
    };
    tokio::select! {
        () = inward => {}
        () = outward => out.send(b"CLSE", mine, theirs, &[]),
    }
}

async fn converse(phone: &Phone, socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (reader, mut writer) = socket.into_split();
    let (sender, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
    let mut reader = BufReader::new(reader);
    let out = Sender(sender);
    let mut tasks = JoinSet::new();
    tasks.spawn(async move {
        while let Some(message) = queue.recv().await {
            if writer.write_all(&message).await.is_err() {
                break;
            }
        }
    });
    let mut channels: HashMap<u32, Channel> = HashMap::new();
    let mut last_local_id: u32 = 0;
    loop {
        let mut header = [0; 6];
        for field in &mut header {
            *field = reader.read_u32_le().await?;
        }
        let [command, theirs, mine, length, _, magic] = header;
        if magic != !command || length > 1 << 20 {
            return Err(io::Error::other("not an ADB message"));
        }
        let mut data = vec![0; length as usize];
        reader.read_exact(&mut data).await?;
        match &command.to_le_bytes() {
            b"CNXN" => out.send(b"CNXN", VERSION, MAX_DATA as u32, BANNER.as_bytes()),
            b"OPEN" => match services::open(phone, String::from_utf8_lossy(&data).trim_end_matches('\0')) {
                Some(stream) => {
                    while tasks.try_join_next().is_some() {}
                    channels.retain(|_, channel| !channel.incoming.is_closed());
                    last_local_id = last_local_id.wrapping_add(1).max(1);
                    let (incoming, received) = mpsc::channel(2);
                    let acknowledged = Arc::new(Notify::new());
                    out.send(b"OKAY", last_local_id, theirs, &[]);
                    tasks.spawn(pump(stream, received, acknowledged.clone(), out.clone(), last_local_id, theirs));
                    channels.insert(last_local_id, Channel { incoming, acknowledged });
                }
                None => out.send(b"CLSE", 0, theirs, &[]),
            },
            b"WRTE" => {
                if let Some(channel) = channels.get(&mine) {
                    let _ = channel.incoming.try_send(data);
                }
            }
            b"OKAY" => {
                if let Some(channel) = channels.get(&mine) {
                    channel.acknowledged.notify_one();
                }
            }
            b"CLSE" => {
                channels.remove(&mine);
            }
            _ => {}
        }
    }
}

impl Phone {
    /// Answers as adbd until the future is dropped.
    pub async fn serve(&self, listener: TcpListener) -> io::Result<()> {
        let mut connections = JoinSet::new();
        loop {
            let (socket, _) = listener.accept().await?;
            let phone = self.clone();
            let connection = self.device().connection.clone();
            while connections.try_join_next().is_some() {}
            connections.spawn(async move {
                let _ = connection.run_until_cancelled(converse(&phone, socket)).await;
            });
        }
    }
}
