//! This machine's scrcpy, which recordings and the live sound both use.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

pub struct ScrcpyVersion {
    /// As it is written, which is what its server must be told.
    pub text: String,
    /// Its major and minor numbers.
    pub release: (u32, u32),
}

impl ScrcpyVersion {
    /// `None` if the program does not say.
    pub async fn of(scrcpy: &Path) -> Option<Self> {
        let asked =
            Command::new(scrcpy).arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
        let output = timeout(Duration::from_secs(5), asked).await.ok()?.ok()?;
        let said = String::from_utf8_lossy(&output.stdout);
        let text = said.split_whitespace().nth(1)?;
        let mut numbers = text.split('.');
        let release = (numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?);
        Some(Self { text: text.into(), release })
    }
}
