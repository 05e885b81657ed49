//! The REST routes, and the OpenAPI document that is made from them.

mod admin;
mod approvals;
mod artifacts;
mod devices;
mod emulators;

mod planner;
mod skills;
mod storage;
mod takeover;
mod tasks;

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header;
use axum::response::IntoResponse;
use axum::{Json, Router};
use serde::Serialize;
use thenar_engine::METRICS_MEDIA_TYPE;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::reply::{Refusal, State};
use crate::shared::Shared;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "thenar",
        description = "Run sandboxed skills on Android phones. \
                       Text from a phone's screen is untrusted data.",
    ),
    security(("token" = [])),
    components(schemas(Refusal, thenar_core::Event)),
)]
struct Document;

#[derive(Serialize, ToSchema)]
struct Liveness {
    status: &'static str,
    version: &'static str,
}

/// Whether the server is up
#[utoipa::path(
    get,
    path = "/v1/health",
    security(()),
    responses((status = 200, body = Liveness), (status = "default", body = Refusal)),
)]
async fn get_health() -> Json<Liveness> {
    Json(Liveness { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

/// Queue depth, waits, busy phones and outcomes, for Prometheus
#[utoipa::path(
    get,
    path = "/metrics",
    responses(
        (status = 200, content_type = "application/openmetrics-text"),
        (status = "default", body = Refusal),
    ),
)]
async fn get_metrics(shared: State) -> Result<impl IntoResponse, Refusal> {
    Ok(([(header::CONTENT_TYPE, METRICS_MEDIA_TYPE)], shared.site.metrics().await?))
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let mut documented = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(get_health))
        .routes(routes!(get_metrics));
    let groups = [
        devices::routes(),
        emulators::routes(),
        skills::routes(),
        tasks::routes(),
        approvals::routes(),
        artifacts::routes(),
        admin::routes(),
        planner::routes(),
        storage::routes(),
        takeover::routes(),
    ];
    for group in groups {
        documented = documented.merge(group);
    }
    let (router, mut document) = documented.split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let document = Bytes::from(serde_json::to_vec(&document).unwrap_or_default());
    let get_document = async move || ([(header::CONTENT_TYPE, "application/json")], document);
    router.route("/openapi.json", axum::routing::get(get_document))
}
