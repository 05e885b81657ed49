//! What a route is given, and what it gives.

use std::sync::Arc;

use axum::Json;
use thenar_core::{Error, code};

use crate::client::Client;
pub(crate) use crate::http::refusal::Refusal;
use crate::shared::Shared;

pub(crate) type State = axum::extract::State<Arc<Shared>>;
pub(crate) type Caller = axum::Extension<Client>;
pub(crate) type Reply<T> = Result<Json<T>, Refusal>;

/// The work is not left half done if the client goes away.
pub(crate) async fn to_completion<T: Send + 'static>(
    work: impl Future<Output = thenar_core::Result<T>> + Send + 'static,
) -> Reply<T> {
    let joined = tokio::spawn(work).await;
    Ok(Json(joined.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))??))
}
