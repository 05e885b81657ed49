//! What every HTTP request passes first: Host, Origin, token or cookie, rate and size.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use thenar_core::{Error, Result, code};

use crate::client::Client;
use crate::http::extract::{MAX_BODY, too_large};
use crate::http::refusal::Refusal;
use crate::sessions::SIGN_IN;
use crate::shared::Shared;
use crate::workbench;

const OPEN: [&str; 2] = ["/v1/health", "/openapi.json"];

/// What starts so is about this machine's own phones, skills, policy and records.
const NOT_IN_LAB: [&str; 12] = [
    "/v1/budgets",
    "/v1/emulators",
    "/v1/model-provider",
    "/v1/storage",
    "/ui/api/audit",
    "/ui/api/demo",
    "/ui/api/install",
    "/ui/api/learn",
    "/ui/api/markets",
    "/ui/api/offer",
    "/ui/api/policy",
    "/ui/api/skills/",
];

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; media-src 'self'; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
/// On every answer.
const HEADERS: [(&str, &str); 7] = [
    ("cache-control", "no-store"),
    ("content-security-policy", CONTENT_POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(crate) struct Guard {
    shared: Arc<Shared>,
    hosts: Vec<String>,
    origins: Vec<String>,
    /// A token may spend one second's requests at once. `None` if the operator allows none.
    rate_limit: Option<DefaultKeyedRateLimiter<String>>,
}

impl Guard {
    pub fn new(shared: Arc<Shared>, address: SocketAddr) -> Self {
        let port = address.port();
        let mut named = Vec::new();
        for host in &shared.machine.config.server.hosts {
            named.push(host.clone());
            named.push(format!("{host}:{port}"));
        }
        let mut hosts =
            Vec::from(["127.0.0.1", "localhost", "[::1]"].map(|name| format!("{name}:{port}")));
        hosts.push(address.to_string());
        hosts.extend_from_slice(&named);
        let mut origins: Vec<String> = hosts.iter().map(|host| format!("http://{host}")).collect();
        // Only a name that the operator gave can have a proxy with TLS behind it.
        origins.extend(named.iter().map(|host| format!("https://{host}")));
        let rate = NonZeroU32::new(shared.machine.config.server.requests_per_second);
        let rate_limit = rate.map(|rate| RateLimiter::keyed(Quota::per_second(rate)));
        Self { hosts, origins, shared, rate_limit }
    }

    fn check_rate(&self, caller: &str) -> Result<()> {
        if self.rate_limit.as_ref().is_none_or(|limit| limit.check_key(&caller.into()).is_err()) {
            let rate = self.shared.machine.config.server.requests_per_second;
            return Err(Error::new(
                code::RATE_LIMITED,
                format!("a token may make {rate} requests a second"),
            ));
        }
        Ok(())
    }

    /// The id of the request's token or session, and whose that is.
    fn identify(&self, request: &Request) -> Result<(String, Client)> {
        let headers = request.headers();
        let value = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        if let Some((scheme, text)) = value("authorization").and_then(|value| value.split_once(' '))
            && scheme.eq_ignore_ascii_case("bearer")
            && let Some(token) = self.shared.machine.store.tokens.authenticate(text.trim())?
        {
            return Ok((token.id.clone(), token.into()));
        }
        let may_use_cookie = request.uri().path() != "/mcp" && value("authorization").is_none();
        let session = if may_use_cookie { self.shared.sessions.of(headers) } else { None };
        let Some(session) = session else {
            return Err(Error::new(code::UNAUTHENTICATED, "this needs a valid token").hint(
                "Send Authorization: Bearer TOKEN, with one from: thenar token create --role agent",
            ));
        };
        // To SameSite, a page on another port of this host is the same site.
        let from_elsewhere =
            value("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site));
        if from_elsewhere || !request.method().is_safe() && value("origin").is_none() {
            return Err(Error::new(
                code::FORBIDDEN,
                "only the workbench's own pages may use its cookie",
            ));
        }
        Ok((session.clone(), Client::in_browser(session)))
    }

    fn check(&self, request: &Request) -> Result<Option<Client>> {
        let values = |name| {
            request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default())
        };
        let is_own = |host: &str| self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        if values(header::HOST).count() != 1 || !values(header::HOST).all(is_own) {
            return Err(Error::new(code::FORBIDDEN, "the Host header does not name this server")
                .hint("Add other names to server.hosts in config.toml."));
        }
        if !values(header::ORIGIN)
            .all(|origin| self.origins.iter().any(|own| own.eq_ignore_ascii_case(origin)))
        {
            return Err(Error::new(
                code::FORBIDDEN,
                "pages from another origin may not call this server",
            ));
        }
        let path = request.uri().path();
        if path == SIGN_IN {
            self.check_rate(path)?;
        }
        if OPEN.contains(&path) || workbench::is_open(path) {
            return Ok(None);
        }
        let (id, client) = self.identify(request)?;
        self.check_rate(&id)?;
        if path.starts_with(workbench::API) {
            client.require_operator()?;
        }
        if NOT_IN_LAB.iter().any(|start| path.starts_with(start)) {
            self.shared.check_not_lab()?;
        }
        if values(header::CONTENT_LENGTH)
            .any(|length| length.parse::<u64>().is_ok_and(|length| length > MAX_BODY as u64))
        {
            return Err(too_large());
        }
        Ok(Some(client))
    }
}

pub(crate) async fn admit(
    State(guard): State<Arc<Guard>>,
    mut request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.check(&request) {
        Ok(client) => {
            if let Some(client) = client {
                request.extensions_mut().insert(client);
            }
            next.run(request).await
        }
        Err(error) => Refusal { error }.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
