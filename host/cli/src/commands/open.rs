use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use thenar_core::Result;
use thenar_machine::Machine;

use super::listen;
use super::serve::PORT;
use crate::out::{self, tell};
use crate::{Context, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// 0 picks a free one [default: that of a running server, else 8765, else a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
    /// Stop the server when standard input ends, so that it cannot outlive the desktop app
    #[arg(long, hide = true)]
    while_input_is_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ServedBy {
    ThisProcess,
    AnotherProcess,
}

/// It reads on a thread of its own, since tokio would wait for that read before the program ends.
async fn end_of_input() {
    let (ended, end) = tokio::sync::oneshot::channel();
    std::thread::spawn(|| ended.send(std::io::copy(&mut std::io::stdin(), &mut std::io::sink())));
    let _ = end.await;
}

impl Args {
    fn show_link(
        &self,
        context: &Context,
        machine: &Machine,
        address: SocketAddr,
        served_by: ServedBy,
    ) -> Result<ExitCode> {
        let (link, expires_at) = thenar_server::sign_in_link(&machine.store, address)?;
        if !self.no_browser && open::that_detached(&link).is_err() {
            tell("No browser could be started. Open the link in one.");
        }
        let started = served_by == ServedBy::ThisProcess;
        let value = serde_json::json!({"url": link, "expires_at": expires_at, "started": started});
        context.out.show(&value, || {
            let stays = if started { "\nThe server runs until you press Ctrl+C." } else { "" };
            format!("The workbench is at {link}\nThe link works once, for two minutes.{stays}")
        })
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let host = Ipv4Addr::LOCALHOST.into();
        let wanted = |address: &SocketAddr| self.port.is_none_or(|port| port == address.port());
        let running = thenar_server::running(&machine.store, context.lab.as_deref());
        if let Some(address) = running.into_iter().find(wanted) {
            return self.show_link(context, &machine, address, ServedBy::AnotherProcess);
        }
        let (listener, address) = match listen(host, self.port.unwrap_or(PORT)).await {
            Err(_) if self.port.is_none() => listen(host, 0).await?,
            bound => bound?,
        };
        let server = super::serve::server(context, &machine, listener).await?;
        let signal = stop_signal();
        let stop = async {
            tokio::select! {
                () = signal => {}
                () = end_of_input(), if self.while_input_is_open => {}
            }
        };
        self.show_link(context, &machine, address, ServedBy::ThisProcess)?;
        server.serve(stop).await.and(out::DONE)
    }
}
