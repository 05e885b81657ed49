//! What every HTTP request passes first: Host, Origin, token, rate and size.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use thenar_core::{Error, Result, code};

use crate::client::Client;
use crate::rest::Refusal;
use crate::{MAX_BODY, Shared};

const OPEN: [&str; 2] = ["/v1/health", "/openapi.json"];

pub(crate) struct Guard {
    shared: Arc<Shared>,
    hosts: Vec<String>,
    /// For each token, the requests that it may still make, and when that was counted.
    allowances: Mutex<HashMap<String, (f64, Instant)>>,
}

impl Guard {
    pub fn new(shared: Arc<Shared>, address: SocketAddr) -> Self {
        let own = ["127.0.0.1", "localhost", "[::1]"].map(|name| format!("{name}:{}", address.port()));
        let named = shared
            .engine
            .config
            .server
            .hosts
            .iter()
            .flat_map(|host| [host.clone(), format!("{host}:{}", address.port())]);
        Self {
            hosts: own.into_iter().chain([address.to_string()]).chain(named).collect(),
            shared,
            allowances: Mutex::default(),
        }
    }

    /// A token may spend one second's requests at once.
    fn spend(&self, caller: &str) -> Result<()> {
        let rate = f64::from(self.shared.engine.config.server.requests_per_second);
        let mut allowances = self.allowances.lock().unwrap_or_else(PoisonError::into_inner);
        let (left, counted) = allowances.entry(caller.into()).or_insert((rate, Instant::now()));
        (*left, *counted) = ((*left + counted.elapsed().as_secs_f64() * rate).min(rate), Instant::now());
        if *left < 1.0 {
            return Err(Error::new(code::RATE_LIMITED, format!("a token may make {rate} requests a second")));
        }
        *left -= 1.0;
        Ok(())
    }

    fn check(&self, request: &Request) -> Result<Option<Client>> {
        let values = |name| request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
        let is_own = |host: &str| self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        if values(header::HOST).count() != 1 || !values(header::HOST).all(is_own) {
            return Err(Error::new(code::FORBIDDEN, "the Host header does not name this server")
                .hint("Add other names to server.hosts in config.toml."));
        }
        if !values(header::ORIGIN)
            .all(|origin| origin.strip_prefix("http://").or(origin.strip_prefix("https://")).is_some_and(is_own))
        {
            return Err(Error::new(code::FORBIDDEN, "pages from another origin may not call this server"));
        }
        if OPEN.contains(&request.uri().path()) {
            return Ok(None);
        }
        let bearer = values(header::AUTHORIZATION)
            .next()
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = bearer
            .map(|(_, text)| self.shared.engine.store.authenticate(text.trim()))
            .transpose()?
            .flatten()
            .ok_or_else(|| {
            Error::new(code::UNAUTHENTICATED, "this needs a valid token")
                .hint("Send Authorization: Bearer TOKEN, with one from: thenar token create --role agent")
        })?;
        self.spend(&token.id)?;
        if values(header::CONTENT_LENGTH)
            .any(|length| length.parse::<u64>().is_ok_and(|length| length > MAX_BODY as u64))
        {
            return Err(too_large());
        }
        Ok(Some(token.into()))
    }
}

pub(crate) fn too_large() -> Error {
    Error::new(code::TOO_LARGE, format!("a request's body may be {} KiB at most", MAX_BODY >> 10))
}

pub(crate) async fn admit(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let mut response = match guard.check(&request) {
        Ok(client) => {
            client.map(|client| request.extensions_mut().insert(client));
            next.run(request).await
        }
        Err(error) => Refusal { error }.into_response(),
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
