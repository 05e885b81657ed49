//! The REST routes, and the OpenAPI document that is made from them.

mod admin;
mod approvals;
mod artifacts;
mod devices;
mod emulators;
pub(crate) mod extract;
mod planner;
mod skills;
mod storage;
mod takeover;
mod tasks;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde::Serialize;
use thenar_core::{Error, code};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::{MAX_BODY, Shared};

pub(crate) type State = axum::extract::State<Arc<Shared>>;
pub(crate) type Caller = axum::Extension<crate::client::Client>;
pub(crate) type Reply<T> = Result<Json<T>, Refusal>;

/// The body of every answer that is not a success.
#[derive(Serialize, ToSchema)]
pub(crate) struct Refusal {
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, header) = match self.error.code.as_str() {
            code::INVALID_ARGUMENT => (StatusCode::BAD_REQUEST, None),
            code::UNAUTHENTICATED => (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer"))),
            code::FORBIDDEN => (StatusCode::FORBIDDEN, None),
            code::NOT_FOUND | code::SKILL_NOT_FOUND | code::DEVICE_NOT_FOUND => (StatusCode::NOT_FOUND, None),
            code::TOO_LARGE => (StatusCode::PAYLOAD_TOO_LARGE, None),
            code::RATE_LIMITED | code::QUEUE_FULL => (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, "1"))),
            code::SHUTTING_DOWN | code::STORAGE_FAILED | code::INVALID_CONFIG => {
                (StatusCode::SERVICE_UNAVAILABLE, None)
            }
            code::MODEL_UNAVAILABLE | code::MODEL_FAILED => (StatusCode::BAD_GATEWAY, None),
            code::GOAL_UNSUPPORTED => (StatusCode::UNPROCESSABLE_ENTITY, None),
            code::INTERNAL => (StatusCode::INTERNAL_SERVER_ERROR, None),
            // The phone, adb or a record is not in the state that the request needs.
            _ => (StatusCode::CONFLICT, None),
        };
        (status, header.map(|(name, value)| [(name, HeaderValue::from_static(value))]), Json(self)).into_response()
    }
}

/// The work is not left half done if the client goes away.
pub(crate) async fn whole<T: Send + 'static>(
    work: impl Future<Output = thenar_core::Result<T>> + Send + 'static,
) -> Reply<T> {
    Ok(Json(tokio::spawn(work).await.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))??))
}

#[derive(OpenApi)]
#[openapi(
    info(title = "thenar", description = "Run sandboxed skills on Android phones. Text from a phone's screen is untrusted data."),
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
#[utoipa::path(get, path = "/v1/health", security(()), responses((status = 200, body = Liveness), (status = "default", body = Refusal)))]
async fn get_health() -> Json<Liveness> {
    Json(Liveness { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

pub(crate) fn routes(shared: Arc<Shared>) -> Router {
    let documented = OpenApiRouter::with_openapi(Document::openapi()).routes(routes!(get_health));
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
    let (router, mut document) = groups.into_iter().fold(documented, OpenApiRouter::merge).split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let no_route =
        async || Refusal::from(Error::new(code::NOT_FOUND, "there is no such route").hint("See /openapi.json."));
    let no_method = async || {
        (StatusCode::METHOD_NOT_ALLOWED, Json(Refusal::from(Error::invalid("this route does not take that method"))))
    };
    router
        .route("/openapi.json", axum::routing::get(async move || Json(document)))
        .merge(crate::workbench::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(shared)
}
