//! MCP on standard input and output.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use thenar_core::{Error, Result, code};
use thenar_fleet::Departure;
use thenar_machine::{Machine, Site};
use tokio::io::DuplexStream;

use crate::client::Client;
use crate::mcp::{Handler, McpOptions};
use crate::private::{PhoneChoice, PrivatePhone};
use crate::sessions::Sessions;
use crate::shared::Shared;

async fn is_acting(shared: &Shared) -> bool {
    match &shared.private {
        Some(private) => private.is_acting().await,
        None => false,
    }
}

async fn serve(handler: Handler, input: DuplexStream) -> Result<()> {
    match handler.serve((input, tokio::io::stdout())).await {
        Ok(running) => match running.waiting().await {
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::new(code::INTERNAL, cause.to_string())),
        },
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(Error::invalid(format!("the MCP client did not connect: {cause}"))),
    }
}

/// Serves until the client goes or `stop` ends.
pub async fn serve_stdio(
    machine: Arc<Machine>,
    site: Arc<dyn Site>,
    device: Option<String>,
    private_phone: Option<PhoneChoice>,
    caller: &str,
    options: McpOptions,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let private = private_phone.map(|choice| PrivatePhone::new(machine.clone(), choice, caller));
    let shared = Shared::new(machine, site, device, private, Sessions::default());
    let handler =
        Handler { shared: shared.clone(), client: Some(Client::on_stdio(caller)), options };
    // rmcp lets calls finish after the input ends, by when it is too late to see that one was under
    // way.
    let (input, mut pipe) = tokio::io::duplex(1 << 16);
    let mut was_acting = false;
    let reading = async {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut pipe).await;
        was_acting = is_acting(&shared).await;
        drop(pipe);
        std::future::pending().await
    };
    let served = tokio::select! {
        served = serve(handler, input) => served,
        () = stop => Ok(()),
        () = reading => Ok(()),
    };
    let departure = if was_acting || is_acting(&shared).await {
        Departure::MidAction
    } else {
        Departure::AtRest
    };
    shared.site.tasks().shut_down(Duration::ZERO).await;
    if let Some(private) = &shared.private {
        private.leave(departure).await?;
    }
    shared.machine.store.journal.empty_write_ahead_log();
    served
}
