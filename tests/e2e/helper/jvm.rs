//! A virtual phone whose `app_process` runs the shipped dex.

use std::process::Stdio;
use std::sync::LazyLock;

use thenar_core::{Result, Stream, Transport};
use thenar_virtual_phone::Phone;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::rig::root;

pub const MAIN_CLASS: &str = "thenar.helper.Main";

/// What `host/android/helper/build` prints.
pub fn build(option: &str) -> String {
    let script = root().join("host/android/helper/build");
    let built = std::process::Command::new(script).arg(option).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    String::from_utf8(built.stdout).unwrap()
}

pub fn shipped_dex() -> Vec<u8> {
    std::fs::read(root().join("host/android/helper/helper.dex")).unwrap()
}

pub fn shell_frame(kind: u8, data: &[u8]) -> Vec<u8> {
    [&[kind], &(data.len() as u32).to_le_bytes()[..], data].concat()
}

#[derive(Clone)]
pub struct JvmPhone {
    pub phone: Phone,
    pub api_level: u32,
    /// Those of `framework/standin/Quirk.java`, with commas between them.
    pub quirks: &'static str,
}

async fn relay(
    mut pipe: impl AsyncRead + Unpin,
    kind: u8,
    frames: &mpsc::UnboundedSender<Vec<u8>>,
) {
    let mut data = vec![0; 32 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut data).await {
        let _ = frames.send(shell_frame(kind, &data[..length]));
    }
}

impl JvmPhone {
    /// As adbd runs a command under shell v2, but with no signal when the stream closes, so that
    /// the helper must end by itself.
    async fn run(self, stream: DuplexStream) {
        static CLASSPATH: LazyLock<String> = LazyLock::new(|| build("--jvm"));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut java = tokio::process::Command::new("java")
            .args(["-Xverify:all", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
            .args(["-cp", CLASSPATH.trim()])
            .arg(format!("-Dphone.port={}", listener.local_addr().unwrap().port()))
            .arg(format!("-Dandroid.api={}", self.api_level))
            .arg(format!("-Dandroid.quirks={}", self.quirks))
            .args(["com.android.internal.os.RuntimeInit", MAIN_CLASS])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .expect("Java is installed");
        tokio::spawn(async move {
            let _ = self.phone.serve_framework(listener.accept().await.unwrap().0).await;
        });

        let (mut reader, mut writer) = tokio::io::split(stream);
        let mut input = java.stdin.take().unwrap();
        tokio::spawn(async move {
            while let Ok(0) = reader.read_u8().await {
                let length = reader.read_u32_le().await.unwrap();
                let _ = tokio::io::copy(&mut (&mut reader).take(length.into()), &mut input).await;
            }
        });
        let (frames, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(frame) = queue.recv().await {
                let _ = writer.write_all(&frame).await;
            }
        });
        let (output, errors) = (java.stdout.take().unwrap(), java.stderr.take().unwrap());
        tokio::join!(relay(output, 1, &frames), relay(errors, 2, &frames));
        let exit = java.wait().await.unwrap().code().unwrap_or(137);
        let _ = frames.send(shell_frame(3, &[exit as u8]));
    }
}

#[async_trait::async_trait]
impl Transport for JvmPhone {
    async fn open(&self, service: &str) -> Result<Option<Box<dyn Stream>>> {
        let started = service.strip_prefix("shell,v2,raw:CLASSPATH=");
        let Some(path) =
            started.and_then(|line| line.strip_suffix(&format!(" app_process / {MAIN_CLASS}")))
        else {
            return self.phone.open(service).await;
        };
        let pushed = self.phone.shell(&format!("sha256sum {path}")).await?;
        assert!(pushed.starts_with(&thenar_core::sha256(shipped_dex())));
        let (near, far) = tokio::io::duplex(256 * 1024);
        tokio::spawn(self.clone().run(far));
        Ok(Some(Box::new(near)))
    }
}
