use std::net::IpAddr;
use std::process::ExitCode;

use thenar_core::Result;

use crate::out::{self, tell};
use crate::{Context, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// 0 picks a free one
    #[arg(long, default_value_t = 8765)]
    port: u16,
    /// There is no TLS. For another address, also list its name under server.hosts in config.toml
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let engine = context.engine()?;
        engine.policy()?;
        engine.store.recover()?;
        let ((listener, address), stop) = (super::listen(self.host, self.port).await?, stop_signal());
        let url = format!("http://{address}");
        context.out.show(&serde_json::json!({"url": url}), || {
            format!("thenar listens on {url}\nREST is described at /openapi.json, and MCP is at /mcp.")
        })?;
        if engine.store.tokens()?.is_empty() {
            tell("There is no token yet. Make one with: thenar token create --role agent");
        }
        thenar_server::serve(engine, context.device.clone(), listener, stop).await.and(out::DONE)
    }
}
