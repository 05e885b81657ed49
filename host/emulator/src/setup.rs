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

/// Looks for the file that sdkmanager writes last, so that a partial download does not count.
fn is_installed(sdk: &Sdk, package: &str) -> bool {
    sdk.root.join(package.replace(';', "/")).join("source.properties").is_file()
}

/// Runs an SDK tool with `answers` as its input. Its messages go to standard error.
async fn run(command: &mut Command, answers: &str) -> Result<()> {
    let name = Path::new(command.as_std().get_program())
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let ran = async {
        let mut child =
            command.stdin(Stdio::piped()).stdout(std::io::stderr()).kill_on_drop(true).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // The write can fail harmlessly, because the tool may have nothing to ask.
            let _ = stdin.write_all(answers.as_bytes()).await;
        }
        child.wait().await
    };
    match ran.await {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::new(code::DOWNLOAD_FAILED, format!("{name} ended with {status}"))
            .hint("Its messages are above. It needs Java 17.")),
        Err(cause) => {
            Err(Error::new(code::TOOLCHAIN_MISSING, format!("{name} cannot be run: {cause}")))
        }
    }
}

impl Setup {
    /// It changes nothing. `templates` is the folder of thenar's own.
    pub async fn plan(templates: &Path, template: &str, api_level: u32) -> Result<Self> {
        check_name(template)?;
        let sdk = Sdk::find();
        let abi = if cfg!(target_arch = "aarch64") { "arm64-v8a" } else { "x86_64" };
        let image = format!("system-images;android-{api_level};default;{abi}");
        let need = |name: &str, found: Option<String>, how: &str| Need {
            name: name.into(),
            present: found.is_some(),
            detail: found.unwrap_or(how.into()),
        };
        let sdkmanager =
            sdk.as_ref().ok().and_then(|sdk| sdk.tool(&format!("{TOOLS}/sdkmanager")).ok());
        let how = "you unpack Android's command-line tools into SDK/cmdline-tools/latest, \
                   and set ANDROID_HOME to SDK";
        let mut needs =
            vec![need("sdkmanager", sdkmanager.map(|path| path.display().to_string()), how)];
        for package in packages(&image) {
            let is_present = sdk.as_ref().is_ok_and(|sdk| is_installed(sdk, package));
            let found = if is_present { Some("installed".to_owned()) } else { None };
            needs.push(need(package, found, "sdkmanager downloads it"));
        }
        let has_template = templates.join(format!("{template}.ini")).exists();
        let template_folder =
            if has_template { Some(templates.display().to_string()) } else { None };
        needs.push(need(
            &format!("the template {template}"),
            template_folder,
            "avdmanager makes it",
        ));
        let acceleration = async { sdk.clone()?.acceleration().await }.await;
        let how = match &acceleration {
            Err(error) if error.is(code::ACCELERATION_MISSING) => error.message.clone(),
            Ok(_) | Err(_) => {
                "KVM or its like, which is checked once the emulator is installed".to_owned()
            }
        };
        needs.push(need("acceleration", acceleration.ok(), &how));
        Ok(Self { template: template.into(), image, needs, templates: templates.into() })
    }

    /// Accepts the licences of the packages that it installs. Only the operator may call this.
    pub async fn carry_out(&self) -> Result<()> {
        let sdk = Sdk::find()?;
        let sdkmanager = sdk.tool(&format!("{TOOLS}/sdkmanager"))?;
        let avdmanager = sdk.tool(&format!("{TOOLS}/avdmanager"))?;
        let missing =
            || packages(&self.image).into_iter().filter(|package| !is_installed(&sdk, package));
        if missing().next().is_some() {
            run(
                Command::new(sdkmanager)
                    .arg(format!("--sdk_root={}", sdk.root.display()))
                    .args(missing()),
                &"y\n".repeat(8),
            )
            .await?;
        }
        // sdkmanager exits with 0 even when it has skipped a package.
        if let Some(package) = missing().next() {
            return Err(Error::new(
                code::DOWNLOAD_FAILED,
                format!("sdkmanager did not install {package}"),
            )
            .hint("Its messages are above."));
        }
        if !self.templates.join(format!("{}.ini", self.template)).exists() {
            std::fs::create_dir_all(&self.templates)
                .map_err(|cause| Error::storage(self.templates.display(), cause))?;
            let arguments = [
                "create",
                "avd",
                "--name",
                &self.template,
                "--package",
                &self.image,
                "--device",
                "pixel_6",
            ];
            run(
                Command::new(avdmanager).args(arguments).env("ANDROID_AVD_HOME", &self.templates),
                "no\n",
            )
            .await?;
        }
        crate::Template::find(&self.templates, &self.template)?;
        sdk.acceleration().await?;
        Ok(())
    }
}
