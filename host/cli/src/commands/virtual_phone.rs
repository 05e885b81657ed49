use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;
use thenar_core::text::one_line;
use thenar_core::{Error, Result, code};
use thenar_device::DeviceDirectory;
use thenar_engine::Request;
use thenar_gate::ScreenRecording;
use thenar_virtual_phone::{FAULTS, Latency, PROFILES, Phone};

use crate::{CALLER, Context, out, stop_signal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer as a phone on loopback, for `adb connect`
    Serve {
        /// A profile (pixel, android10, samsung, xiaomi), a hierarchy file, a recording or a
        /// DroidBot folder [default: the built-in phone, as new]
        phone: Option<String>,
        /// 0 picks a free one
        #[arg(long, default_value_t = 5600)]
        port: u16,
        /// Switch a fault on. While it runs: adb shell virtual fault NAME on|off
        #[arg(long, value_parser = fault_parser())]
        fault: Vec<String>,
        /// "phone" models a real phone's delays
        #[arg(long, default_value = "none", value_parser = Latency::NAMES)]
        latency: String,
    },
    /// Make the phone behind --device virtual as new
    Reset,
    /// Save the screens and moves of the tasks that run on a phone, for virtual:PATH to replay
    Record {
        /// A new folder, or a recording to add to
        folder: PathBuf,
        /// Record while this runs [default: until Ctrl+C]
        #[arg(last = true)]
        command: Vec<String>,
    },
}

fn fault_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(FAULTS.map(|(name, meaning)| PossibleValue::new(name).help(meaning)))
}

async fn record(context: &Context, folder: &Path, command: &[String]) -> Result<ExitCode> {
    let machine = context.machine()?;
    let stop = stop_signal();
    let device = machine.devices.find(context.device.as_deref()).await?;
    let recording = ScreenRecording::begin(machine.store.home(), &device, folder)?;
    let first = Request {
        device: Some(device.name.clone()),
        ..Request::new(machine.catalog.skill("ui.observe")?, json!({}), CALLER)
    };
    machine.tasks.run(first).await?;
    machine.tasks.shut_down(Duration::ZERO).await;
    let mut succeeded = true;
    if let [program, words @ ..] = command {
        let mut child = tokio::process::Command::new(program);
        child.args(words).env("ANDROID_SERIAL", &device.name).stdout(std::io::stderr());
        succeeded = child
            .status()
            .await
            .map_err(|cause| Error::invalid(format!("{program} cannot be run: {cause}")))?
            .success();
    } else {
        out::tell(one_line(&format!(
            "Recording {}. Run skills on it from anywhere; Ctrl+C stops.",
            device.name
        )));
        stop.await;
    }
    let screens = recording.screens();
    let moves = recording.moves();
    let folder = one_line(&folder.to_string_lossy());
    context.out.show(&json!({"folder": folder, "screens": screens, "moves": moves}), || {
        format!(
            "Saved {screens} screens and {moves} moves. \
             They hold the phone's text: read them before you share them.\n\
             Replay them with: --device virtual:{folder}"
        )
    })?;
    Ok(ExitCode::from(u8::from(!succeeded)))
}

async fn reset(context: &Context) -> Result<ExitCode> {
    let machine = context.machine()?;
    for profile in PROFILES {
        machine.devices.virtual_phone(profile).shell("virtual reset").await?;
    }
    context.out.show(&json!({"reset": true}), || "The virtual phone is as new.".into())
}

async fn serve(
    context: &Context,
    phone: Option<&str>,
    port: u16,
    faults: &[String],
    latency: &str,
) -> Result<ExitCode> {
    let phone = match phone {
        None | Some("virtual") => Phone::built_in(),
        Some(path) => Phone::from_path(Path::new(path.trim_start_matches("virtual:")))?,
    };
    for fault in faults {
        phone.shell(&format!("virtual fault {fault} on")).await?;
    }
    phone.shell(&format!("virtual latency {latency}")).await?;
    let (listener, address) = super::listen(Ipv4Addr::LOCALHOST.into(), port).await?;
    let stop = stop_signal();
    context.out.show(&json!({"address": address}), || {
        format!("The virtual phone listens on {address}\nAttach it with: adb connect {address}")
    })?;
    let served = tokio::select! {
        served = phone.serve(listener) => served,
        () = stop => return out::DONE,
    };
    served.map_err(|cause| {
        Error::new(code::INTERNAL, format!("the virtual phone stopped: {cause}"))
    })?;
    out::DONE
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Serve { phone, port, fault, latency } => {
                serve(context, phone.as_deref(), port, &fault, &latency).await
            }
            Self::Reset => reset(context).await,
            Self::Record { folder, command } => record(context, &folder, &command).await,
        }
    }
}
