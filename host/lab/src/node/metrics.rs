//! A node's page for Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use thenar_engine::METRICS_MEDIA_TYPE;
use tokio::net::TcpListener;

use super::shared::Shared;

async fn scrape(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let phones: Vec<_> = shared.phones().iter().map(|phone| phone.info()).collect();
    let text = shared.machine.engine.metrics.text(shared.broker.load(&phones).await);
    ([(header::CONTENT_TYPE, METRICS_MEDIA_TYPE)], text)
}

pub async fn serve(shared: Arc<Shared>, listener: TcpListener) {
    let routes = Router::new().route("/metrics", get(scrape)).with_state(shared);
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::warn!(%error, "the node gives no more metrics");
    }
}
