//! Where the SDK's tools are, and whether this machine can run its emulator.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};

const SETUP_HINT: &str =
    "See what is needed with: thenar emulator setup --plan. The template \"virtual\" needs no SDK.";

#[derive(Clone, Debug)]
pub struct Sdk {
    pub root: PathBuf,
}

impl Sdk {
    pub fn find() -> Result<Self> {
        let missing = || {
            Error::new(
                code::TOOLCHAIN_MISSING,
                "there is no Android SDK in ANDROID_HOME, or where Android Studio puts it",
            )
            .hint(SETUP_HINT)
        };
        thenar_platform::android_sdk().map(|root| Self { root }).ok_or_else(missing)
    }

    /// `path` is from the SDK's folder, without an ending such as `.exe`.
    pub(crate) fn tool(&self, path: &str) -> Result<PathBuf> {
        which::which(self.root.join(path)).map_err(|_| {
            Error::new(
                code::TOOLCHAIN_MISSING,
                format!("the Android SDK in {} has no {path}", self.root.display()),
            )
            .hint(SETUP_HINT)
        })
    }

    pub(crate) fn emulator(&self) -> Result<PathBuf> {
        self.tool("emulator/emulator")
    }

    /// Returns the emulator's description of its hardware acceleration, without which it is too
    /// slow to use.
    pub async fn acceleration(&self) -> Result<String> {
        let mut command = tokio::process::Command::new(self.emulator()?);
        let asked = tokio::time::timeout(
            Duration::from_secs(20),
            command.arg("-accel-check").stdin(Stdio::null()).kill_on_drop(true).output(),
        );
        let output = asked.await.map_err(std::io::Error::from).flatten();
        let output = output.map_err(|cause| {
            Error::new(
                code::TOOLCHAIN_MISSING,
                format!("the SDK's emulator cannot be run: {cause}"),
            )
        })?;
        let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let mut lines = report.lines().map(str::trim).skip_while(|line| *line != "accel:").skip(1);
        let status = lines.next();
        let description = shorten(&one_line(lines.next().unwrap_or(report.trim())), 300);
        if status == Some("0") {
            return Ok(description);
        }
        let message = format!("the emulator has no hardware acceleration: {description}");
        let hint = "On Linux, turn on virtualisation and give this user access to /dev/kvm. \
                    The template \"virtual\" needs none.";
        Err(Error::new(code::ACCELERATION_MISSING, message).hint(hint))
    }
}
