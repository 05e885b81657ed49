//! MCP, REST and the workbench: thin adapters over the engine.
//! Internal: it has no stable API.

mod client;
mod guard;
mod mcp;
mod presence;
mod private;
mod report;
mod rest;
mod workbench;

use std::net::SocketAddr;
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
use crate::presence::Presence;
pub use crate::presence::{running, sign_in_link};
use crate::private::Private;
pub use crate::private::Wish;
pub use crate::report::report;
use crate::workbench::session::Sessions;

const MAX_BODY: usize = 1 << 20;
/// How long running tasks may go on after the server is told to stop.
const DRAIN: Duration = Duration::from_secs(20);

const TEND_EVERY: Duration = Duration::from_secs(5);

/// What the adapters share.
struct Shared {
    engine: Arc<Engine>,
    /// For requests that name no device.
    device: Option<String>,
    parked: mcp::Parked,
    /// The phone of the client on standard input and output, if it has one of its own.
    private: Option<Private>,
    sessions: Sessions,
    /// Cancelled once the last task has ended.
    closing: CancellationToken,
}

impl Shared {
    fn new(engine: Arc<Engine>, device: Option<String>, private: Option<Private>, sessions: Sessions) -> Arc<Self> {
        let shared = Arc::new(Self {
            engine,
            device,
            private,
            sessions,
            parked: mcp::Parked::default(),
            closing: CancellationToken::new(),
        });
        tokio::spawn(shared.clone().tend());
        shared
    }

    /// Claims the private phone, without holding up the handshake, and destroys phones that have expired.
    async fn tend(self: Arc<Self>) {
        if let Some(private) = &self.private {
            // The first call asks again, and is told why not.
            let _ = private.claim().await;
        }
        while !self.closing.is_cancelled() {
            if let Some(private) = &self.private {
                private.beat().await;
            }
            self.engine.sweep().await;
            tokio::time::sleep(TEND_EVERY).await;
        }
    }

    async fn is_acting(&self) -> bool {
        match &self.private {
            Some(private) => private.is_acting().await,
            None => false,
        }
    }
}

/// REST, MCP and the workbench, on one port.
pub struct Server {
    shared: Arc<Shared>,
    listener: TcpListener,
    address: SocketAddr,
    presence: Presence,
}

fn stopped(cause: std::io::Error) -> Error {
    Error::new(code::INTERNAL, format!("the server stopped: {cause}"))
}

impl Server {
    /// From here on, `thenar open` finds it.
    pub fn new(engine: Arc<Engine>, device: Option<String>, listener: TcpListener) -> Result<Self> {
        engine.store.recover()?;
        let address = listener.local_addr().map_err(stopped)?;
        let presence = Presence::announce(&engine.store, address)?;
        Ok(Self {
            shared: Shared::new(engine, device, None, Sessions::on(address.port())),
            listener,
            address,
            presence,
        })
    }

    /// Serves until `stop` ends, then drains.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { shared, listener, address, presence } = self;
        // The guard checks Host and Origin for every route, this one included.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(MAX_BODY)
            .with_cancellation_token(shared.closing.child_token());
        let handler = mcp::Handler { shared: shared.clone(), client: None };
        let mcp =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(LocalSessionManager::default()), config);
        let guard = Arc::new(guard::Guard::new(shared.clone(), address));
        let routes = rest::routes(shared.clone())
            .route_service("/mcp", mcp)
            .layer(axum::middleware::from_fn_with_state(guard, guard::admit));
        let listener = axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
        let serving = axum::serve(listener, routes).with_graceful_shutdown(shared.closing.clone().cancelled_owned());
        let draining = async {
            stop.await;
            drop(presence);
            shared.engine.shut_down(DRAIN).await;
            shared.closing.cancel();
            // A client that never reads its answer must not keep the process alive.
            tokio::time::sleep(Duration::from_secs(3)).await;
        };
        let served = tokio::select! {
            served = serving.into_future() => served.map_err(stopped),
            () = draining => Ok(()),
        };
        shared.engine.stop_own_emulators("serve").await;
        served
    }
}

/// Serves MCP on standard input and output until the client goes or `stop` ends.
pub async fn serve_stdio(
    engine: Arc<Engine>,
    device: Option<String>,
    wish: Option<Wish>,
    caller: &str,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let private = wish.map(|wish| Private::new(engine.clone(), wish, caller));
    let shared = Shared::new(engine, device, private, Sessions::default());
    let handler = mcp::Handler { shared: shared.clone(), client: Some(Client::on_stdio(caller)) };
    // rmcp lets calls finish after the input ends, by when it is too late to see that one was under way.
    let ((input, mut pipe), mut mid_action) = (tokio::io::duplex(1 << 16), false);
    let reading = async {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut pipe).await;
        mid_action = shared.is_acting().await;
        drop(pipe);
        std::future::pending().await
    };
    let serving = async {
        match handler.serve((input, tokio::io::stdout())).await {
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
        () = reading => Ok(()),
    };
    mid_action |= shared.is_acting().await;
    shared.engine.shut_down(Duration::ZERO).await;
    if let Some(private) = &shared.private {
        private.leave(mid_action).await?;
    }
    served
}
