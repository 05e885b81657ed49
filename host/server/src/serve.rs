//! REST, MCP and the workbench, on one port.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use thenar_core::{Error, Result, code};
use thenar_machine::{Machine, Site};
use tokio::net::TcpListener;

use crate::guard::{self, Guard};
use crate::http::extract::MAX_BODY;
use crate::http::refusal::Refusal;
use crate::presence::Presence;
use crate::sessions::Sessions;
use crate::shared::Shared;
use crate::{mcp, rest, revocation, workbench};

/// How long running tasks may go on after the server is told to stop.
const DRAIN: Duration = Duration::from_secs(20);
/// A client that never reads its answer must not keep the process alive.
const LAST_ANSWERS: Duration = Duration::from_secs(3);

pub struct Server {
    shared: Arc<Shared>,
    listener: TcpListener,
    address: SocketAddr,
    presence: Presence,
}

fn stopped(cause: std::io::Error) -> Error {
    Error::new(code::INTERNAL, format!("the server stopped: {cause}"))
}

async fn no_route() -> Refusal {
    Error::new(code::NOT_FOUND, "there is no such route").hint("See /openapi.json.").into()
}

async fn no_method() -> (StatusCode, Json<Refusal>) {
    (
        StatusCode::METHOD_NOT_ALLOWED,
        Json(Error::invalid("this route does not take that method").into()),
    )
}

fn routes(shared: &Arc<Shared>, address: SocketAddr) -> Router {
    // The guard checks Host and Origin for every route, this one included.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_BODY)
        .with_cancellation_token(shared.closing.child_token());
    let handler =
        mcp::Handler { shared: shared.clone(), client: None, options: mcp::McpOptions::default() };
    let mcp = StreamableHttpService::new(
        move || Ok(handler.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let guard = Arc::new(Guard::new(shared.clone(), address));
    rest::routes()
        .merge(workbench::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(shared.clone())
        .route_service("/mcp", mcp)
        .layer(axum::middleware::from_fn_with_state(guard, guard::admit))
}

impl Server {
    /// From here on, `thenar open` finds it. `lab` is how its lab was named, if it has one.
    pub fn new(
        machine: Arc<Machine>,
        site: Arc<dyn Site>,
        lab: Option<&str>,
        device: Option<String>,
        listener: TcpListener,
    ) -> Result<Self> {
        machine.store.journal.recover()?;
        let address = listener.local_addr().map_err(stopped)?;
        let presence = Presence::announce(&machine.store, lab, address)?;
        let shared = Shared::new(machine, site, device, None, Sessions::on(address.port()));
        Ok(Self { shared, listener, address, presence })
    }

    /// Serves until `stop` ends, then drains.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { shared, listener, address, presence } = self;
        if shared.site.kind().is_lab() {
            let watching = revocation::watch(shared.clone());
            tokio::spawn(shared.closing.clone().run_until_cancelled_owned(watching));
        }
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        // Given a bare router, axum would build all of its routes again for each connection.
        let service = routes(&shared, address).into_make_service();
        let serving = axum::serve(listener, service)
            .with_graceful_shutdown(shared.closing.clone().cancelled_owned());
        let draining = async {
            stop.await;
            drop(presence);
            shared.site.tasks().shut_down(DRAIN).await;
            shared.closing.cancel();
            tokio::time::sleep(LAST_ANSWERS).await;
        };
        let served = tokio::select! {
            served = serving.into_future() => served.map_err(stopped),
            () = draining => Ok(()),
        };
        shared.machine.fleet.stop_own("serve").await;
        shared.machine.store.journal.empty_write_ahead_log();
        served
    }
}
