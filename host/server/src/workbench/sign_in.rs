use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::http::extract::Query;
use crate::http::reply::{Refusal, State};
use crate::sessions::CALLER;

#[derive(Deserialize)]
pub(super) struct Link {
    #[serde(default)]
    ticket: String,
}

pub(super) async fn sign_in(
    shared: State,
    headers: HeaderMap,
    Query(link): Query<Link>,
) -> Result<Response, Refusal> {
    if !shared.machine.store.tokens.spend_ticket(&link.ticket, CALLER)? {
        return Ok(Redirect::to("/ui#/spent").into_response());
    }
    Ok((shared.sessions.sign_in(&headers), Redirect::to("/ui")).into_response())
}

pub(super) async fn sign_out(shared: State, headers: HeaderMap) -> impl IntoResponse {
    (StatusCode::NO_CONTENT, shared.sessions.sign_out(&headers))
}
