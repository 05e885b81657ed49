use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use thenar_core::{Error, code};
use utoipa::ToSchema;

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

fn status_of(error: &Error) -> StatusCode {
    match error.code.as_str() {
        code::INVALID_ARGUMENT => StatusCode::BAD_REQUEST,
        code::UNAUTHENTICATED => StatusCode::UNAUTHORIZED,
        code::FORBIDDEN => StatusCode::FORBIDDEN,
        code::NOT_FOUND | code::SKILL_NOT_FOUND | code::DEVICE_NOT_FOUND => StatusCode::NOT_FOUND,
        code::TOO_LARGE => StatusCode::PAYLOAD_TOO_LARGE,
        code::RATE_LIMITED | code::QUEUE_FULL => StatusCode::TOO_MANY_REQUESTS,
        code::SHUTTING_DOWN
        | code::STORAGE_FAILED
        | code::INVALID_CONFIG
        | code::LAB_UNAVAILABLE => StatusCode::SERVICE_UNAVAILABLE,
        code::MODEL_UNAVAILABLE | code::MODEL_FAILED => StatusCode::BAD_GATEWAY,
        code::GOAL_UNSUPPORTED => StatusCode::UNPROCESSABLE_ENTITY,
        code::INTERNAL => StatusCode::INTERNAL_SERVER_ERROR,
        // The phone, adb or a record is not in the state that the request needs.
        _ => StatusCode::CONFLICT,
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = status_of(&self.error);
        let header = match status {
            StatusCode::UNAUTHORIZED => {
                Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            StatusCode::TOO_MANY_REQUESTS => {
                Some([(header::RETRY_AFTER, HeaderValue::from_static("1"))])
            }
            _ => None,
        };
        (status, header, Json(self)).into_response()
    }
}
