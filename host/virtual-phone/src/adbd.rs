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
        // Only CNXN needs a checksum, because it is read before both sides have agreed on the
        // version that has none.
        let checksum = if command == u32::from_le_bytes(*b"CNXN") {
            data.iter().map(|byte| u32::from(*byte)).sum()
        } else {
            0
        };
        let header =
            [command, first, second, data.len() as u32, checksum, !command].map(u32::to_le_bytes);
        let _ = self.0.send([header.as_flattened(), data].concat());
    }
}

/// One open service. Dropping it closes the service.
struct Channel {
    incoming: mpsc::Sender<Vec<u8>>,
    acknowledged: Arc<Notify>,
}

async fn relay_channel(
    stream: DuplexStream,
    mut incoming: mpsc::Receiver<Vec<u8>>,
    acknowledged: Arc<Notify>,
    outgoing: Sender,
    local_id: u32,
    remote_id: u32,
) {
    let (mut reader, mut writer) = tokio::io::split(stream);
    let to_service = async {
        while let Some(data) = incoming.recv().await {
            // A service that has ended may still have output to deliver.
            let _ = writer.write_all(&data).await;
            outgoing.send(b"OKAY", local_id, remote_id, &[]);
        }
    };
    let from_service = async {
        let mut data = Vec::with_capacity(MAX_DATA);
        while let Ok(1..) = reader.read_buf(&mut data).await {
            outgoing.send(b"WRTE", local_id, remote_id, &data);
            data.clear();
            acknowledged.notified().await;
        }
    };
    tokio::select! {
        () = to_service => {}
        () = from_service => outgoing.send(b"CLSE", local_id, remote_id, &[]),
    }
}

async fn serve_connection(phone: &Phone, socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (reader, mut writer) = socket.into_split();
    let (sender, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
    let mut reader = BufReader::new(reader);
    let outgoing = Sender(sender);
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
        let [command, remote_id, local_id, length, _, magic] = header;
        if magic != !command || length > 1 << 20 {
            return Err(io::Error::other("not an ADB message"));
        }
        let mut data = vec![0; length as usize];
        reader.read_exact(&mut data).await?;
        match &command.to_le_bytes() {
            b"CNXN" => outgoing.send(b"CNXN", VERSION, MAX_DATA as u32, BANNER.as_bytes()),
            b"OPEN" => {
                match services::open(phone, String::from_utf8_lossy(&data).trim_end_matches('\0')) {
                    Some(stream) => {
                        while tasks.try_join_next().is_some() {}
                        channels.retain(|_, channel| !channel.incoming.is_closed());
                        last_local_id = last_local_id.wrapping_add(1).max(1);
                        let (incoming, received) = mpsc::channel(2);
                        let acknowledged = Arc::new(Notify::new());
                        outgoing.send(b"OKAY", last_local_id, remote_id, &[]);
                        tasks.spawn(relay_channel(
                            stream,
                            received,
                            acknowledged.clone(),
                            outgoing.clone(),
                            last_local_id,
                            remote_id,
                        ));
                        channels.insert(last_local_id, Channel { incoming, acknowledged });
                    }
                    None => outgoing.send(b"CLSE", 0, remote_id, &[]),
                }
            }
            b"WRTE" => {
                if let Some(channel) = channels.get(&local_id) {
                    let _ = channel.incoming.try_send(data);
                }
            }
            b"OKAY" => {
                if let Some(channel) = channels.get(&local_id) {
                    channel.acknowledged.notify_one();
                }
            }
            b"CLSE" => {
                channels.remove(&local_id);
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
                let _ = connection.run_until_cancelled(serve_connection(&phone, socket)).await;
            });
        }
    }
}
