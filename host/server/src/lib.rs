//! MCP and REST: thin adapters that can only start skills and read their records.
//! Internal: it has no stable API.

mod client;
mod guard;
mod mcp;
mod rest;

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use thenar_core::{Error, Result, code};
use thenar_engine::Engine;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::client::Client;

const MAX_BODY: usize = 1 << 20;
/// How long running tasks may go on after the server is told to stop.
const DRAIN: Duration = Duration::from_secs(20);

/// What both adapters share.
struct Shared {
    engine: Arc<Engine>,
    /// For requests that name no device.
    device: Option<String>,
    parked: mcp::Parked,
    /// Cancelled once the last task has ended.
    closing: CancellationToken,
}

impl Shared {
    fn new(engine: Arc<Engine>, device: Option<String>) -> Arc<Self> {
        Arc::new(Self { engine, device, parked: mcp::Parked::default(), closing: CancellationToken::new() })
    }
}

/// Serves REST and MCP until `stop` ends, then drains.
pub async fn serve(
    engine: Arc<Engine>,
    device: Option<String>,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let failed = |cause| Error::new(code::INTERNAL, format!("the server stopped: {cause}"));
    let shared = Shared::new(engine, device);
    // The guard checks Host and Origin for every route, this one included.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_BODY)
        .with_cancellation_token(shared.closing.child_token());
    let handler = mcp::Handler { shared: shared.clone(), client: None };
    let mcp = StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(LocalSessionManager::default()), config);
    let guard = Arc::new(guard::Guard::new(shared.clone(), listener.local_addr().map_err(failed)?));
    let routes = rest::routes(shared.clone())
        .route_service("/mcp", mcp)
        .layer(axum::middleware::from_fn_with_state(guard, guard::admit));
    let listener = axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
    let serving = axum::serve(listener, routes).with_graceful_shutdown(shared.closing.clone().cancelled_owned());
    let draining = async {
        stop.await;
        shared.engine.shut_down(DRAIN).await;
        shared.closing.cancel();
        // A client that never reads its answer must not keep the process alive.
        tokio::time::sleep(Duration::from_secs(3)).await;
    };
    tokio::select! {
        served = serving.into_future() => served.map_err(failed),
        () = draining => Ok(()),
    }
}

/// Serves MCP on standard input and output until the client goes or `stop` ends.
pub async fn serve_stdio(
    engine: Arc<Engine>,
    device: Option<String>,
    caller: &str,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let shared = Shared::new(engine, device);
    let handler = mcp::Handler { shared: shared.clone(), client: Some(Client::on_stdio(caller)) };
    let serving = async {
        match handler.serve(rmcp::transport::stdio()).await {
            Ok(running) => {
                running.waiting().await.map(drop).map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))
            }
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::invalid(format!("the MCP client did not connect: {cause}"))),
        }
    };
    let served = tokio::select! {
        served = serving => served,
        () = stop => Ok(()),
    };
    shared.engine.shut_down(Duration::ZERO).await;
    served
}
