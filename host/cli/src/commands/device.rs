use std::process::ExitCode;

use serde_json::Value;
use thenar_core::Result;
use thenar_core::text::one_line;
use thenar_machine::DeviceCall;

use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the phones, as `thenar devices` does
    List,
    /// Pause the phone's task, stop its recordings, and keep agents from seeing or acting until you
    /// release it
    Takeover,
    /// Give it back. A paused task looks again before it acts
    Release,
}

/// Gives the answer, and the name of the phone.
async fn call(context: &Context, call: DeviceCall) -> Result<(Value, String)> {
    let site = context.site(&context.machine_to_stop()?).await?;
    let answer = site.call(context.device.as_deref(), call, CALLER).await?;
    let device = one_line(answer["device"].as_str().unwrap_or_default());
    Ok((answer, device))
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::List => super::devices::run(context).await,
            Self::Takeover => {
                let (takeover, device) = call(context, DeviceCall::TakeOver).await?;
                context.out.show(&takeover, || {
                    format!(
                        "{device} is yours. Use it in your hand or in thenar open, \
                         then run: thenar device release"
                    )
                })
            }
            Self::Release => {
                let (release, device) = call(context, DeviceCall::Release).await?;
                let state =
                    if release["released"] == true { "is released" } else { "was not taken over" };
                context.out.show(&release, || format!("{device} {state}."))
            }
        }
    }
}
