use std::net::IpAddr;
use std::process::ExitCode;
use std::sync::Arc;

use thenar_core::Result;
use thenar_machine::Machine;
use thenar_server::Server;
use tokio::net::TcpListener;

use crate::out::{self, tell};
use crate::{Context, stop_signal};

pub const PORT: u16 = 8765;

#[derive(clap::Args)]
pub struct Args {
    /// 0 picks a free one
    #[arg(long, default_value_t = PORT)]
    port: u16,
    /// There is no TLS. For another address, also list its name under server.hosts in config.toml
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
}

/// From here on, `thenar open` with the same `--lab` finds it.
pub async fn server(
    context: &Context,
    machine: &Arc<Machine>,
    listener: TcpListener,
) -> Result<Server> {
    let site = context.site(machine).await?;
    Server::new(machine.clone(), site, context.lab.as_deref(), context.device.clone(), listener)
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        machine.policy.current()?;
        let (listener, address) = super::listen(self.host, self.port).await?;
        let stop = stop_signal();
        let server = server(context, &machine, listener).await?;
        let url = format!("http://{address}");
        context.out.show(&serde_json::json!({"url": url}), || {
            format!(
                "thenar listens on {url}\n\
                 REST is described at /openapi.json, and MCP is at /mcp. \
                 For the workbench, run: thenar open"
            )
        })?;
        if machine.store.tokens.list()?.is_empty() {
            tell("There is no token yet. Make one with: thenar token create --role agent");
        }
        server.serve(stop).await.and(out::DONE)
    }
}
