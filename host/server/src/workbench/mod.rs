//! The workbench's pages, and the routes under `/ui/api` that only they use. Those may change in
//! any release.

mod activity;
mod live;
mod packages;
mod policy_editor;
mod rules;
mod sign_in;
mod suite_runs;

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::response::Redirect;
use axum::routing::{get, post};

use crate::sessions::SIGN_IN;
use crate::shared::Shared;

/// Every request below it needs an operator.
pub(crate) const API: &str = "/ui/api/";

const PAGE: (&str, &str) = ("text/html; charset=utf-8", include_str!("../../ui/index.html"));
const FILES: [(&str, (&str, &str)); 5] = [
    ("/ui", PAGE),
    ("/ui/", PAGE),
    ("/ui/app.js", ("text/javascript; charset=utf-8", include_str!("../../ui/dist/app.js"))),
    ("/ui/app.css", ("text/css; charset=utf-8", include_str!("../../ui/dist/app.css"))),
    ("/ui/icon.svg", ("image/svg+xml", include_str!("../../ui/icon.svg"))),
];

/// Whether a browser that is signed out may have it.
pub(crate) fn is_open(path: &str) -> bool {
    ["/", SIGN_IN].contains(&path) || FILES.iter().any(|(file, _)| *file == path)
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let api = Router::new()
        .route("/sign-out", post(sign_in::sign_out))
        .route("/activity", get(activity::now))
        .route("/demo", post(activity::demo))
        .route("/devices/{id}/elements", get(activity::elements))
        .route("/devices/{id}/glance", get(live::glance))
        .route("/devices/{id}/live", post(live::watch))
        .route("/approvals/{id}/target", get(activity::target_in_place))
        .route("/suite-runs", get(suite_runs::list))
        .route("/suite-runs/{id}", get(suite_runs::one))
        .route("/policy", get(rules::policy))
        .route("/policy/file", get(policy_editor::file).post(policy_editor::save))
        .route("/policy/check", post(policy_editor::check))
        .route("/policy/try", post(policy_editor::try_action))
        .route("/audit", get(rules::audit))
        .route("/audit/verify", post(rules::verify))
        .route("/skills", get(packages::skills))
        .route("/skills/{name}/audit", get(packages::audit))
        .route("/skills/{name}/remove", post(packages::remove))
        .route("/markets", get(packages::markets).post(packages::add_market))
        .route("/markets/{name}/refresh", post(packages::refresh_market))
        .route("/markets/{name}/remove", post(packages::remove_market))
        .route("/packages", get(packages::search))
        .route("/learned", get(packages::uninstalled))
        .route("/learn", post(packages::learn))
        .route("/offer", post(packages::offer))
        .route("/install", post(packages::install));
    let mut router = Router::new()
        .nest(API.trim_end_matches('/'), api)
        .route("/", get(async || Redirect::to("/ui")))
        // A link checker's HEAD must not spend the link.
        .route(SIGN_IN, get(sign_in::sign_in).head(async || ()));
    for (path, (media_type, text)) in FILES {
        router =
            router.route(path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)));
    }
    router
}
