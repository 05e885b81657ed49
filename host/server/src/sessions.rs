//! From a single-use link to a cookie. Sessions live in this process only, so a restart ends them
//! all.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite};
use thenar_core::{locked, sha256};
use tokio::time::Instant;

/// The caller of whatever is done at the workbench.
pub(crate) const CALLER: &str = "workbench";
pub(crate) const SIGN_IN: &str = "/ui/sign-in";
const LASTS: Duration = Duration::from_secs(2 * 3_600);

type SetCookie = [(HeaderName, String); 1];

#[derive(Default)]
pub(crate) struct Sessions {
    /// A browser keeps one jar for all ports of a host.
    cookie: String,
    /// When each ends, by the hash of its cookie's value.
    open: Mutex<HashMap<String, Instant>>,
}

impl Sessions {
    pub fn on(port: u16) -> Self {
        Self { cookie: format!("thenar-{port}"), open: Mutex::default() }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        let mut open = locked(&self.open);
        open.retain(|_, ends| *ends > Instant::now());
        open
    }

    fn cookie(&self, value: &str, lasts: Duration) -> SetCookie {
        let cookie = Cookie::build((&self.cookie, value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Strict);
        [(
            header::SET_COOKIE,
            cookie.max_age(cookie::time::Duration::seconds(lasts.as_secs() as i64)).to_string(),
        )]
    }

    fn begin(&self) -> String {
        let value = thenar_core::new_token();
        self.open().insert(sha256(&value), Instant::now() + LASTS);
        value
    }

    /// Begins a session in place of the request's.
    pub fn sign_in(&self, headers: &HeaderMap) -> SetCookie {
        self.sign_out(headers);
        self.cookie(&self.begin(), LASTS)
    }

    pub fn sign_out(&self, headers: &HeaderMap) -> SetCookie {
        if let Some(id) = self.of(headers) {
            self.open().remove(&id);
        }
        self.cookie("", Duration::ZERO)
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open().contains_key(id)
    }

    /// The id of the session that the request belongs to.
    pub fn of(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers
            .get_all(header::COOKIE)
            .iter()
            .map(|line| String::from_utf8_lossy(line.as_bytes()));
        let own = lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter(|cookie| cookie.name() == self.cookie);
        own.map(|cookie| sha256(cookie.value())).find(|id| self.is_open(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_session_ends_after_two_hours_however_much_it_is_used() {
        let sessions = Sessions::on(1);
        let line = format!("other=caf\u{e9}; thenar-1=old; thenar-1={}", sessions.begin());
        let headers = HeaderMap::from_iter([(
            header::COOKIE,
            axum::http::HeaderValue::from_bytes(line.as_bytes()).unwrap(),
        )]);
        for (minutes, is_open) in [(60, true), (59, true), (2, false)] {
            tokio::time::advance(Duration::from_secs(minutes * 60)).await;
            assert_eq!(sessions.of(&headers).is_some(), is_open);
        }
    }
}
