//! Installing what an emulator needs, through the SDK's own tools.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Serialize;
use thenar_core::{Error, Result, code};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::Sdk;
use crate::template::check_name;

const TOOLS: &str = "cmdline-tools/latest/bin";

#[derive(Debug, Serialize)]
pub struct Need {
    pub name: String,
    pub present: bool,
    /// Where it is, or how it is got.
    pub detail: String,
}

#[derive(Debug, Serialize)]
pub struct Setup {
    pub template: String,
    pub image: String,
    pub needs: Vec<Need>,
    #[serde(skip)]
    templates: PathBuf,
}

fn packages(image: &str) -> [&str; 3] {
    ["platform-tools", "emulator", image]
}

/// By the file that sdkmanager writes last.
fn has(sdk: &Sdk, package: &str) -> bool {
    sdk.root.join(package.replace(';', "/")).join("source.properties").is_file()
}

/// Its messages go to standard error, and `answers` to its questions.
async fn run(command: &mut Command, answers: &str) -> Result<()> {
    let name = Path::new(command.as_std().get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let ran = async {
        let mut child = command.stdin(Stdio::piped()).stdout(std::io::stderr()).kill_on_drop(true).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // It may have nothing to ask.
            let _ = stdin.write_all(answers.as_bytes()).await;
        }
        child.wait().await
    };
    match ran.await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::new(code::DOWNLOAD_FAILED, format!("{name} ended with {status}"))
            .hint("Its messages are above. It needs Java 17.")),
        Err(cause) => Err(Error::new(code::TOOLCHAIN_MISSING, format!("{name} cannot be run: {cause}"))),
    }
}

impl Setup {
    /// It changes nothing. `templates` is the folder of thenar's own.
    pub async fn plan(templates: &Path, template: &str, api_level: u32) -> Result<Self> {
        check_name(template)?;
        let (sdk, abi) = (Sdk::find(), if cfg!(target_arch = "aarch64") { "arm64-v8a" } else { "x86_64" });
        let image = format!("system-images;android-{api_level};default;{abi}");
        let need = |name: &str, found: Option<String>, how: &str| Need {
            name: name.into(),
            present: found.is_some(),
            detail: found.unwrap_or(how.into()),
        };
        let manager = sdk.as_ref().ok().and_then(|sdk| sdk.tool(&format!("{TOOLS}/sdkmanager")).ok());
        let how = "you unpack Android's command-line tools into SDK/cmdline-tools/latest, and set ANDROID_HOME to SDK";
        let mut needs = vec![need("sdkmanager", manager.map(|path| path.display().to_string()), how)];
        let installed = |package| sdk.as_ref().is_ok_and(|sdk| has(sdk, package)).then(|| "installed".into());
        needs.extend(packages(&image).map(|package| need(package, installed(package), "sdkmanager downloads it")));
        let made = templates.join(format!("{template}.ini")).exists().then(|| templates.display().to_string());
        needs.push(need(&format!("the template {template}"), made, "avdmanager makes it"));
        let speed = async { sdk.clone()?.acceleration().await }.await;
        let lack = speed
            .as_ref()
            .err()
            .filter(|error| error.is(code::ACCELERATION_MISSING))
            .map(|error| error.message.clone());
        needs.push(need(
            "acceleration",
            speed.ok(),
            lack.as_deref().unwrap_or("KVM or its like, which is checked once the emulator is installed"),
        ));
        Ok(Self { template: template.into(), image, needs, templates: templates.into() })
    }

    /// Accepts the licences of the packages that it installs. Only the operator may call this.
    pub async fn carry_out(&self) -> Result<()> {
        let sdk = Sdk::find()?;
        let (manager, maker) = (sdk.tool(&format!("{TOOLS}/sdkmanager"))?, sdk.tool(&format!("{TOOLS}/avdmanager"))?);
        let missing = || packages(&self.image).into_iter().filter(|package| !has(&sdk, package));
        if missing().next().is_some() {
            run(
                Command::new(manager).arg(format!("--sdk_root={}", sdk.root.display())).args(missing()),
                &"y\n".repeat(8),
            )
            .await?;
        }
        // It exits 0 even when it has skipped a package.
        if let Some(package) = missing().next() {
            return Err(Error::new(code::DOWNLOAD_FAILED, format!("sdkmanager did not install {package}"))
                .hint("Its messages are above."));
        }
        if !self.templates.join(format!("{}.ini", self.template)).exists() {
            std::fs::create_dir_all(&self.templates)
                .map_err(|cause| Error::storage(self.templates.display(), cause))?;
            let words = ["create", "avd", "--name", &self.template, "--package", &self.image, "--device", "pixel_6"];
            run(Command::new(maker).args(words).env("ANDROID_AVD_HOME", &self.templates), "no\n").await?;
        }
        crate::Template::find(&self.templates, &self.template)?;
        sdk.acceleration().await.map(drop)
    }
}
