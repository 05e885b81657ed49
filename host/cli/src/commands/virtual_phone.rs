use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;

use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::json;
use thenar_core::{Error, Result, code};
use thenar_virtual_phone::{FAULTS, Latency, Phone};

use crate::{Context, out, stop_signal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Answer as a phone on loopback, for `adb connect`
    Serve {
        /// A hierarchy file or a DroidBot folder [default: the built-in phone, as new]
        phone: Option<String>,
        /// 0 picks a free one
        #[arg(long, default_value_t = 5600)]
        port: u16,
        /// Switch a fault on. While it runs: adb shell virtual fault NAME on|off
        #[arg(long, value_parser = PossibleValuesParser::new(FAULTS.map(|(name, meaning)| PossibleValue::new(name).help(meaning))))]
        fault: Vec<String>,
        /// "phone" models a real phone's delays
        #[arg(long, default_value = "none", value_parser = Latency::NAMES)]
        latency: String,
    },
    /// Make the phone behind --device virtual as new
    Reset,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Serve { phone, port, fault, latency } = self else {
            context.engine()?.virtual_phone().shell("virtual reset").await?;
            return context.out.show(&json!({"reset": true}), || "The virtual phone is as new.".into());
        };
        let phone = match phone.as_deref() {
            None | Some("virtual") => Phone::built_in(),
            Some(path) => Phone::from_path(Path::new(path.trim_start_matches("virtual:")))?,
        };
        for switch in
            fault.iter().map(|name| format!("virtual fault {name} on")).chain([format!("virtual latency {latency}")])
        {
            phone.shell(&switch).await?;
        }
        let ((listener, address), stop) = (super::listen(Ipv4Addr::LOCALHOST.into(), port).await?, stop_signal());
        context.out.show(&json!({"address": address}), || {
            format!("The virtual phone listens on {address}\nAttach it with: adb connect {address}")
        })?;
        tokio::select! {
            served = phone.serve(listener) => served.map_err(|cause| Error::new(code::INTERNAL, format!("the virtual phone stopped: {cause}"))).and(out::DONE),
            () = stop => out::DONE,
        }
    }
}
