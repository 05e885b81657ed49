//! A stand-in for scrcpy's server, with sound only. The phone plays a tone, which this machine's
//! ffmpeg encodes. The bytes are those that the server's `Streamer` writes.

use std::io;
use std::process::Stdio;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::Phone;

pub(crate) const MAIN_CLASS: &str = "com.genymobile.scrcpy.Server";
const TONE: &str = "-v error -re -f lavfi -i sine=sample_rate=48000:samples_per_frame=960 -ac 2 \
    -c:a libopus -page_duration 1 -flush_packets 1 -f opus -";
const CONFIG_FLAG: u64 = 1 << 63;
const PACKET_MICROSECONDS: u64 = 20_000;
/// Without these, the real server would write other bytes, or wait for more connections.
const NEEDED: [&str; 5] = [
    "video=false",
    "control=false",
    "tunnel_forward=true",
    "send_device_meta=false",
    "send_dummy_byte=false",
];

/// Listens until the command's stream is closed. The stand-in for the server's file holds its version.
pub(crate) async fn run(phone: &Phone, line: &str, mut stream: DuplexStream) -> io::Result<()> {
    let words: Vec<&str> = line.split(' ').collect();
    let file = words[0]
        .strip_prefix("CLASSPATH=")
        .and_then(|path| phone.device().files.get(path).cloned());
    let has_own_version = file
        .is_some_and(|file| Some(file.trim_ascii()) == words.get(4).map(|word| word.as_bytes()));
    let id =
        words.iter().find_map(|word| i32::from_str_radix(word.strip_prefix("scid=")?, 16).ok());
    let Some(id) = id.filter(|_| has_own_version && NEEDED.iter().all(|word| words.contains(word)))
    else {
        return stream.write_all(b"[server] ERROR: java.lang.IllegalArgumentException\n").await;
    };
    phone.device().sound_socket = Some(format!("scrcpy_{id:08x}"));
    phone.device().append_to_log("run scrcpy".into());
    let ended = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    phone.device().append_to_log("end scrcpy".into());
    ended.map(drop)
}

/// The packets of one Ogg page, none of which goes on into the next.
async fn read_page(ogg: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<Vec<u8>>> {
    let mut header = [0; 27];
    ogg.read_exact(&mut header).await?;
    let mut lengths = vec![0; header[26].into()];
    ogg.read_exact(&mut lengths).await?;
    let mut packets = Vec::new();
    for parts in lengths.split_inclusive(|length| *length < u8::MAX) {
        let mut packet = vec![0; parts.iter().copied().map(usize::from).sum()];
        ogg.read_exact(&mut packet).await?;
        packets.push(packet);
    }
    Ok(packets)
}

pub(crate) async fn serve(mut stream: DuplexStream) -> io::Result<()> {
    let mut encoder = tokio::process::Command::new("ffmpeg");
    encoder
        .args(TONE.split_whitespace())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = encoder.kill_on_drop(true).spawn().ok();
    let Some(mut ogg) = child.as_mut().and_then(|child| child.stdout.take()) else {
        return stream.write_u32(0).await;
    };
    stream.write_all(b"opus").await?;
    let mut time = 0;
    loop {
        for packet in read_page(&mut ogg).await?.iter().filter(|one| !one.starts_with(b"OpusTags"))
        {
            time += PACKET_MICROSECONDS;
            stream
                .write_u64(if packet.starts_with(b"OpusHead") { CONFIG_FLAG } else { time })
                .await?;
            stream.write_u32(packet.len() as u32).await?;
            stream.write_all(packet).await?;
        }
    }
}
