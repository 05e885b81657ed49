//! axum's extractors, with refusals in the form that every other has.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use thenar_core::text::shorten;
use thenar_core::{Error, code};

use crate::http::refusal::Refusal;

pub(crate) const MAX_BODY: usize = 1 << 20;
const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 200;

pub(crate) fn too_large() -> Error {
    let limit = MAX_BODY >> 10;
    Error::new(code::TOO_LARGE, format!("a request's body may be {limit} KiB at most"))
}

fn invalid(what: &str, cause: impl std::fmt::Display) -> Refusal {
    Error::invalid(format!("the request's {what} is wrong: {}", shorten(&cause.to_string(), 300)))
        .into()
}

/// A JSON object. No body is an empty one.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let bytes =
            Bytes::from_request(request, state).await.map_err(|cause| match cause.status() {
                StatusCode::PAYLOAD_TOO_LARGE => too_large().into(),
                _ => invalid("body", cause),
            })?;
        let text: &[u8] = if bytes.is_empty() { b"{}" } else { &bytes };
        let object: serde_json::Map<String, serde_json::Value> =
            serde_json::from_slice(text).map_err(|cause| invalid("body", cause))?;
        serde_json::from_value(object.into()).map(Self).map_err(|cause| invalid("body", cause))
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|cause| invalid("query", cause))
    }
}

/// The one name or id in the path.
pub(crate) struct Id(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        axum::extract::Path::from_request_parts(parts, state)
            .await
            .map(|path| Self(path.0))
            .map_err(|cause| invalid("path", cause))
    }
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Page {
    /// 50 if not given.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

impl Page {
    /// How many to ask for, which is one more than the page holds.
    pub fn fetch_count(&self) -> Result<u32, Refusal> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE);
        if !(1..=MAX_PAGE).contains(&limit) {
            return Err(invalid("query", format_args!("limit must be from 1 to {MAX_PAGE}")));
        }
        Ok(limit + 1)
    }

    /// One page of what was fetched, and the id to go on from.
    pub fn cut<T>(&self, fetched: Vec<T>, id: impl Fn(&T) -> String) -> (Vec<T>, Option<String>) {
        thenar_core::page(fetched, self.limit.unwrap_or(DEFAULT_PAGE), id)
    }
}
