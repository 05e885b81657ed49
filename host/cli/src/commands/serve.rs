use std::net::IpAddr;
use std::process::ExitCode;

use thenar_core::Result;
use thenar_server::Server;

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

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        machine.policy.current()?;
        let (listener, address) = super::listen(self.host, self.port).await?;
        let stop = stop_signal();
        let server = Server::new(machine.clone(), context.device.clone(), listener)?;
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
