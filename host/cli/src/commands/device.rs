use std::process::ExitCode;

use thenar_core::Result;
use thenar_core::text::one_line;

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

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let device = context.device.as_deref();
        match self {
            Self::List => super::devices::run(context).await,
            Self::Takeover => {
                let takeover =
                    thenar_machine::take_over(&context.machine_to_stop()?.services, device, CALLER)
                        .await?;
                context.out.show(&takeover, || {
                    let device = one_line(&takeover.device);
                    format!(
                        "{device} is yours. Use it in your hand or in thenar open, \
                         then run: thenar device release"
                    )
                })
            }
            Self::Release => {
                let release =
                    thenar_machine::release(&context.machine_to_stop()?.services, device, CALLER)
                        .await?;
                context.out.show(&release, || {
                    let state = if release.released { "is released" } else { "was not taken over" };
                    one_line(&format!("{} {state}.", release.device))
                })
            }
        }
    }
}
