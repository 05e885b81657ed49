//! A node's page for Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use thenar_engine::METRICS_MEDIA_TYPE;
use tokio::net::TcpListener;

use super::shared::Shared;

async fn scrape(State(shared): State<Arc<Shared>>) -> Response {
    let phones: Vec<_> = shared.phones().iter().map(|phone| phone.info()).collect();
    match shared.broker.load(&phones).await {
        Ok(load) => {
            let text = shared.machine.engine.metrics.text(load);
            ([(header::CONTENT_TYPE, METRICS_MEDIA_TYPE)], text).into_response()
        }
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()).into_response(),
    }
}

pub async fn serve(shared: Arc<Shared>, listener: TcpListener) {
    let routes = Router::new().route("/metrics", get(scrape)).with_state(shared);
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::warn!(%error, "the node gives no more metrics");
    }
}
