//! An OpenAI-compatible server.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode, Url, header};
use serde::Serialize;
use serde_json::{Value, json};
use thenar_config::Endpoint;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use utoipa::ToSchema;

use crate::reply::Reply;

const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_REPLY_TOKENS: u32 = 4_096;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// A server that asks for a longer wait is not tried again: the phone would be held for nothing.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(60);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Provider {
    pub model: String,
    base: Url,
    key: Option<String>,
    timeout: Duration,
    client: reqwest::Client,
}

struct Failure {
    error: Error,
    /// How long to wait, if the request may be sent again.
    retry_in: Option<Duration>,
}

fn misconfigured(why: impl Into<String>) -> Error {
    Error::new(code::INVALID_CONFIG, why).hint(
        "Set THENAR_MODEL_BASE_URL and THENAR_MODEL, \
         or base_url and name under [model] in config.toml.",
    )
}

/// Reads a `Retry-After` header, which holds seconds or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || {
        Some(
            jiff::fmt::rfc2822::parse(value)
                .ok()?
                .timestamp()
                .duration_since(jiff::Timestamp::now()),
        )
    };
    let seconds =
        value.trim().parse::<f64>().ok().or_else(|| until().map(|left| left.as_secs_f64()))?;
    Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
}

impl Provider {
    /// `None` if no model is configured. Half a configuration is an error.
    pub fn of(endpoint: &Endpoint) -> Result<Option<Self>> {
        let (address, model) = match (&endpoint.base_url, &endpoint.name) {
            (None, None) => return Ok(None),
            (Some(address), Some(model)) => (address, model.clone()),
            (None, _) => return Err(misconfigured("the model has a name but no base URL")),
            (_, None) => return Err(misconfigured("the model has a base URL but no name")),
        };
        let base =
            Url::parse(address).ok().filter(|base| ["http", "https"].contains(&base.scheme()));
        let base =
            base.ok_or_else(|| misconfigured("the model's base URL is not like https://HOST/v1"))?;
        if base.password().is_some() || !base.username().is_empty() {
            return Err(misconfigured("the model's base URL holds a login")
                .hint("Put the key in a variable."));
        }
        let key = endpoint.key();
        if let Some(variable) = &endpoint.api_key_env
            && key.is_none()
        {
            return Err(misconfigured("the variable that api_key_env names is not set").hint(
                format!("Set {} in the environment that thenar runs in.", shorten(variable, 24)),
            ));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(misconfigured(
                "the model's key holds a space or a character outside ASCII",
            )
            .hint("Copy it again."));
        }
        // A redirect would take the screen's text to a server that the operator did not name.
        let mut client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent("thenar");
        if ["localhost", "127.0.0.1", "[::1]"].contains(&base.host_str().unwrap_or_default()) {
            client = client.no_proxy();
        }
        if base.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let client = client
            .build()
            .map_err(|cause| misconfigured(format!("no HTTP client can be made: {cause}")))?;
        Ok(Some(Self {
            model,
            base,
            key,
            timeout: Duration::from_secs(endpoint.timeout_seconds.max(1).into()),
            client,
        }))
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        let base = self.base.path().trim_end_matches('/');
        url.set_path(&format!("{}/{path}", base.trim_end_matches("/chat/completions")));
        url
    }

    /// `kind` is `timeout`, `connection`, `http` or `format`. The key is taken out of what the
    /// server said, because a complaint may repeat it.
    fn unavailable(&self, kind: &str, what: &str, said: &str) -> Error {
        let said = self.key.as_ref().map_or(said.into(), |key| said.replace(key, "[key]"));
        let said = shorten(&one_line(&thenar_screen::redact(&shorten(said.trim(), 2_000))), 300);
        let place = Endpoint::shown(self.base.as_str());
        let colon = if said.is_empty() { "" } else { ": " };
        Error::new(
            code::MODEL_UNAVAILABLE,
            format!("the model {} at {place} {what}{colon}{said}", self.model),
        )
        .detail("kind", kind)
    }

    fn not_a_completion(&self, why: &str) -> Error {
        self.unavailable("format", "did not answer with a chat completion", why)
            .hint("Check the base URL. It usually ends in /v1.")
    }

    async fn send(&self, request: RequestBuilder, timeout: Duration) -> Result<Vec<u8>, Failure> {
        let broken = |cause: reqwest::Error| {
            let timed_out = cause.is_timeout();
            let cause = cause.without_url();
            let root = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| {
                cause.source()
            })
            .last();
            let error = if timed_out {
                let what = format!("did not answer within {} s", timeout.as_secs());
                self.unavailable("timeout", &what, "")
                    .hint("For a slow model, raise timeout_seconds in config.toml.")
            } else {
                let said = root.map(ToString::to_string).unwrap_or_default();
                self.unavailable("connection", "cannot be reached", &said)
                    .hint("Check that its server runs, and the base URL.")
            };
            Failure { error, retry_in: Some(RETRY_PAUSE) }
        };
        let mut request = request.timeout(timeout);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let mut response = request.send().await.map_err(broken)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let error = self.not_a_completion("the answer is larger than 4 MiB");
                return Err(Failure { error, retry_in: None });
            }
        }
        let status = response.status();
        if status.is_success() {
            return Ok(body);
        }
        let parsed = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let text = String::from_utf8_lossy(&body);
        let said =
            parsed["error"]["message"].as_str().or(parsed["error"].as_str()).unwrap_or(&text);
        let mut error = self
            .unavailable("http", &format!("answered HTTP {}", status.as_u16()), said)
            .detail("status", status.as_u16());
        error.hint = match status.as_u16() {
            401 | 403 => Some(
                "Check the key, in THENAR_MODEL_API_KEY or the variable that api_key_env names."
                    .into(),
            ),
            300..=399 | 404 => {
                Some("Check the model's name and the base URL, which usually ends in /v1.".into())
            }
            _ => None,
        };
        let asked = response
            .headers()
            .get(header::RETRY_AFTER)
            .and_then(|value| retry_after(value.to_str().ok()?));
        if let Some(wait) = asked {
            error.details.insert("retry_after_seconds".into(), wait.as_secs().into());
        }
        let is_temporary = status.is_server_error()
            || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
        let wait = asked.unwrap_or(RETRY_PAUSE);
        let retry_in = if is_temporary && wait <= MAX_RETRY_PAUSE { Some(wait) } else { None };
        Err(Failure { error, retry_in })
    }

    /// Asking again is safe, since nothing is done until an answer has been read. It is counted in
    /// `retries`.
    pub async fn complete(
        &self,
        messages: &[Value],
        tools: &[Value],
        retries: &mut u32,
    ) -> Result<Reply> {
        let mut body = json!({
            "model": self.model,
            "messages": messages,
            "max_completion_tokens": MAX_REPLY_TOKENS,
        });
        if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        let send =
            || self.send(self.client.post(self.url("chat/completions")).json(&body), self.timeout);
        let answer = match send().await {
            Err(Failure { retry_in: Some(wait), .. }) => {
                tokio::time::sleep(wait).await;
                *retries += 1;
                send().await
            }
            answer => answer,
        };
        Reply::read(&answer.map_err(|failure| failure.error)?)
            .map_err(|why| self.not_a_completion(&why))
    }
}

/// The state of the planner's model. It holds no secret.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProviderStatus {
    /// If not, goals go to the rule planner.
    pub configured: bool,
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub key_variable: Option<String>,
    /// Whether the server answered a request for its list of models, which costs no tokens.
    pub reachable: Option<bool>,
    pub error: Option<Error>,
}

impl ProviderStatus {
    pub async fn probe(endpoint: &Endpoint) -> Self {
        let (reachable, error) = match Provider::of(endpoint) {
            Ok(Some(provider)) => {
                let answer =
                    provider.send(provider.client.get(provider.url("models")), PROBE_TIMEOUT).await;
                // Not every server has that list.
                let lacks_list = |error: &Error| {
                    [404, 405, 501]
                        .iter()
                        .any(|status| error.details.get("status") == Some(&json!(status)))
                };
                let error =
                    answer.err().map(|failure| failure.error).filter(|error| !lacks_list(error));
                (Some(error.is_none()), error)
            }
            Ok(None) => (None, None),
            Err(error) => (None, Some(error)),
        };
        Self {
            configured: endpoint.base_url.is_some() || endpoint.name.is_some(),
            model: endpoint.name.clone(),
            base_url: endpoint.base_url.as_deref().map(Endpoint::shown),
            key_variable: if endpoint.key().is_some() {
                endpoint.api_key_env.clone()
            } else {
                None
            },
            reachable,
            error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after(" 2 "), Some(Duration::from_secs(2)));
        assert_eq!(retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(retry_after("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > MAX_RETRY_PAUSE);
        assert!(retry_after("1e400").unwrap() > MAX_RETRY_PAUSE);
        assert_eq!(retry_after("soon"), None);
    }
}
