//! The phone's sound, from scrcpy's server. No stock command gives it.
//!
//! The server writes the codec's name, and then packets. Each has 8 bytes of flags and time, and 4
//! of size. The flags moved in scrcpy 4, so none is read here.

use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Error, Result, Stream, code};
use thenar_device::OpusPackets;
use tokio::io::AsyncReadExt;

use crate::shell::{QUICK, Shell, disconnected, quote, within};
use crate::sync;

const OLDEST_API_LEVEL: u32 = 30;
const SERVER: &str = "/data/local/tmp/thenar-scrcpy-server.jar";
/// With `cleanup=false` it changes no setting, and leaves no process behind.
const OPTIONS: &str = "video=false control=false audio_codec=opus tunnel_forward=true cleanup=false \
    send_device_meta=false send_dummy_byte=false log_level=error";
const TIME_BITS: u64 = (1 << 61) - 1;
const MAX_PACKET: u32 = 8 << 10;

pub(crate) struct Sound {
    packets: Box<dyn Stream>,
    _server: Box<dyn Stream>,
}

fn no_sound(why: &str) -> Error {
    Error::new(code::UNSUPPORTED, format!("this phone gives no sound: {why}"))
}

async fn connect(shell: &Shell, socket: &str) -> Result<Box<dyn Stream>> {
    loop {
        // Until the server listens, adb refuses the connection or closes it.
        if let Ok(Some(mut packets)) = shell.try_service(socket).await
            && let Ok(codec) = packets.read_u32().await
        {
            if codec.to_be_bytes() != *b"opus" {
                return Err(no_sound("it could not capture or encode it")
                    .hint("Android 11 must be unlocked."));
            }
            return Ok(packets);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

impl Sound {
    pub async fn start(
        shell: &Shell,
        api_level: Option<u32>,
        server: &[u8],
        version: &str,
    ) -> Result<Self> {
        if api_level.is_some_and(|level| level < OLDEST_API_LEVEL) {
            return Err(no_sound("that needs Android 11"));
        }
        sync::push(shell, SERVER, server, sync::READ_ONLY).await?;
        // Java reads the id as a signed number.
        let id = format!("0{}", &thenar_core::sha256(thenar_core::new_token())[..7]);
        let program = format!("app_process / com.genymobile.scrcpy.Server {}", quote(version));
        let process = shell
            .service(&format!("shell:CLASSPATH={SERVER} {program} scid={id} {OPTIONS}"))
            .await?;
        let socket = format!("localabstract:scrcpy_{id}");
        let packets = within(QUICK, "starting its sound", connect(shell, &socket)).await?;
        Ok(Self { packets, _server: process })
    }
}

#[async_trait]
impl OpusPackets for Sound {
    async fn next(&mut self) -> Result<(Duration, Vec<u8>)> {
        loop {
            let time = self.packets.read_u64().await.map_err(disconnected)? & TIME_BITS;
            let size = self.packets.read_u32().await.map_err(disconnected)?;
            if size > MAX_PACKET {
                return Err(no_sound("its packets are not those of a scrcpy that thenar knows"));
            }
            let mut packet = vec![0; size as usize];
            self.packets.read_exact(&mut packet).await.map_err(disconnected)?;
            if !packet.starts_with(b"OpusHead") {
                return Ok((Duration::from_micros(time), packet));
            }
        }
    }
}
