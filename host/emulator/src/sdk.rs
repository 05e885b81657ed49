//! Where the SDK's tools are, and whether this machine can run its emulator.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};

const ALTERNATIVE: &str =
    "See what is needed with: thenar emulator setup --plan. The template \"virtual\" needs no SDK.";

#[derive(Clone, Debug)]
pub struct Sdk {
    pub root: PathBuf,
}

pub(crate) fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).and_then(|folder| std::path::absolute(folder).ok())
}

impl Sdk {
    pub fn find() -> Result<Self> {
        let root = folder_in("ANDROID_HOME").or_else(|| folder_in("ANDROID_SDK_ROOT")).filter(|root| root.is_dir());
        let missing = || {
            Error::new(code::TOOLCHAIN_MISSING, "there is no Android SDK: ANDROID_HOME does not name a folder")
                .hint(ALTERNATIVE)
        };
        root.map(|root| Self { root }).ok_or_else(missing)
    }

    /// `path` is from the SDK's folder, without an ending such as `.exe`.
    pub(crate) fn tool(&self, path: &str) -> Result<PathBuf> {
        which::which(self.root.join(path)).map_err(|_| {
            Error::new(code::TOOLCHAIN_MISSING, format!("the Android SDK in {} has no {path}", self.root.display()))
                .hint(ALTERNATIVE)
        })
    }

    pub(crate) fn emulator(&self) -> Result<PathBuf> {
        self.tool("emulator/emulator")
    }

    /// The emulator's own words for what speeds it up. Without that it would be too slow to use.
    pub async fn acceleration(&self) -> Result<String> {
        let mut command = tokio::process::Command::new(self.emulator()?);
        let asked = tokio::time::timeout(
            Duration::from_secs(20),
            command.arg("-accel-check").stdin(Stdio::null()).kill_on_drop(true).output(),
        );
        let output = asked.await.map_err(std::io::Error::from).flatten();
        let output = output.map_err(|cause| {
            Error::new(code::TOOLCHAIN_MISSING, format!("the SDK's emulator cannot be run: {cause}"))
        })?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let mut lines = said.lines().map(str::trim).skip_while(|line| *line != "accel:").skip(1);
        let (status, words) = (lines.next(), shorten(&one_line(lines.next().unwrap_or(said.trim())), 300));
        match status {
            Some("0") => Ok(words),
            _ => Err(Error::new(code::ACCELERATION_MISSING, format!("the emulator has no hardware acceleration: {words}"))
                .hint("On Linux, turn on virtualisation and give this user access to /dev/kvm. The template \"virtual\" needs none.")),
        }
    }
}
