//! A model's server: the connection, its limits, and trying again.

use std::sync::Mutex;
use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode, Url};
use serde_json::Value;
use thenar_config::Endpoint;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code, locked};

use crate::api::{self, Api};
use crate::prompt::Prompt;
use crate::refusal;
use crate::reply::Reply;
use crate::saved_key::{SavedKey, check_key};

const MAX_REPLY_BYTES: usize = 4 << 20;
/// A server that says when to come back is believed this often in a row.
const MAX_ASKED_RETRIES: u32 = 3;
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
    api: &'static dyn Api,
    endpoint: Endpoint,
    /// The refusals that led to a correction, which every later request gets too.
    refusals: Mutex<Vec<String>>,
}

struct Failure {
    error: Error,
    remedy: Remedy,
}

enum Remedy {
    None,
    RetrySoon,
    RetryIn(Duration),
    /// The server found the request wrong, in these words.
    Correct(String),
}

fn misconfigured(why: impl Into<String>) -> Error {
    Error::new(code::INVALID_CONFIG, why).hint(
        "Set THENAR_MODEL_BASE_URL and THENAR_MODEL, \
         or base_url and name under [model] in config.toml.",
    )
}

fn base_url(address: &str) -> Result<Url> {
    let base = Url::parse(address).ok().filter(|base| ["http", "https"].contains(&base.scheme()));
    let base =
        base.ok_or_else(|| misconfigured("the model's base URL is not like https://HOST/v1"))?;
    if base.password().is_some() || !base.username().is_empty() {
        return Err(
            misconfigured("the model's base URL holds a login").hint("Put the key in a variable.")
        );
    }
    Ok(base)
}

/// Where the key for this endpoint's server is kept, or would be.
pub fn saved_key(endpoint: &Endpoint) -> Result<SavedKey> {
    let address = endpoint.base_url.as_ref().ok_or_else(|| misconfigured("no model is configured"));
    SavedKey::for_server(&base_url(address?)?)
}

/// Tables are merged, and any other value is replaced.
fn merge(request: &mut Value, extra: &Value) {
    match (request, extra) {
        (Value::Object(fields), Value::Object(added)) => {
            for (key, value) in added {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (request, extra) => *request = extra.clone(),
    }
}

/// `path` has a dot between a table and its field.
fn remove(request: &mut Value, path: &str) {
    let Value::Object(fields) = request else { return };
    match path.split_once('.') {
        Some((table, rest)) => fields.get_mut(table).map_or((), |inner| remove(inner, rest)),
        None => drop(fields.shift_remove(path)),
    }
}

impl Provider {
    /// `None` if no model is configured. Half a configuration is an error.
    pub async fn of(endpoint: &Endpoint) -> Result<Option<Self>> {
        let (address, model) = match (&endpoint.base_url, &endpoint.name) {
            (None, None) => return Ok(None),
            (Some(address), Some(model)) => (address, model.clone()),
            (None, _) => return Err(misconfigured("the model has a name but no base URL")),
            (_, None) => return Err(misconfigured("the model has a base URL but no name")),
        };
        let base = base_url(address)?;
        let key = match endpoint.key() {
            Some(key) => Some(key),
            None => SavedKey::for_server(&base)?.read().await?,
        };
        if let Some(variable) = &endpoint.api_key_env
            && key.is_none()
        {
            return Err(misconfigured("the variable that api_key_env names is not set").hint(
                format!("Set {} in the environment that thenar runs in.", shorten(variable, 24)),
            ));
        }
        check_key(key.as_deref().unwrap_or_default())?;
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
            api: api::of(endpoint.api),
            endpoint: endpoint.clone(),
            refusals: Mutex::default(),
        }))
    }

    pub(crate) async fn required(endpoint: &Endpoint) -> Result<Self> {
        Self::of(endpoint).await?.ok_or_else(|| misconfigured("no model is configured"))
    }

    pub(crate) fn has_key(&self) -> bool {
        self.key.is_some()
    }

    fn url(&self, path_from: impl FnOnce(&[&str]) -> Vec<String>) -> Url {
        let base: Vec<&str> = self.base.path().split('/').filter(|part| !part.is_empty()).collect();
        let mut url = self.base.clone();
        url.set_path(&path_from(&base).join("/"));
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
            .hint("Check the base URL, which usually ends in /v1, and api in config.toml.")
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
            Failure { error, remedy: Remedy::RetrySoon }
        };
        let request = self.api.with_headers(request.timeout(timeout), self.key.as_deref());
        let mut response = request.send().await.map_err(broken)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let error = self.not_a_completion("the answer is larger than 4 MiB");
                return Err(Failure { error, remedy: Remedy::None });
            }
        }
        let status = response.status();
        if status.is_success() {
            return Ok(body);
        }
        let parsed = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let text = String::from_utf8_lossy(&body);
        let said = refusal::reason(&parsed).unwrap_or_else(|| text.to_string());
        let mut error = self
            .unavailable("http", &format!("answered HTTP {}", status.as_u16()), &said)
            .detail("status", status.as_u16());
        error.hint = match status.as_u16() {
            401 | 403 => Some(
                "Check the key, in THENAR_MODEL_API_KEY or the variable that api_key_env names, \
                 or save one with: thenar model save-key"
                    .into(),
            ),
            400 | 404 if said.contains("v1/responses") => {
                Some("Set api = \"responses\" in config.toml, or THENAR_MODEL_API.".into())
            }
            300..=399 | 404 => {
                Some("Check the model's name and the base URL, which usually ends in /v1.".into())
            }
            _ => None,
        };
        let asked = refusal::asked_wait(response.headers(), &parsed);
        if let Some(wait) = asked {
            error.details.insert("retry_after_seconds".into(), wait.as_secs().into());
        }
        let is_temporary = status.is_server_error()
            || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
        let is_malformed =
            [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY].contains(&status);
        let remedy = match asked {
            _ if is_malformed => Remedy::Correct(text.into()),
            None if is_temporary => Remedy::RetrySoon,
            Some(wait) if is_temporary && wait <= MAX_RETRY_PAUSE => Remedy::RetryIn(wait),
            None | Some(_) => Remedy::None,
        };
        Err(Failure { error, remedy })
    }

    /// The request's body. What the operator has set has the last word.
    pub(crate) fn request(&self, prompt: &Prompt) -> Value {
        let mut request = self.api.request(&self.model, prompt, self.endpoint.max_reply_tokens);
        for refusal in locked(&self.refusals).iter() {
            self.api.correct(&mut request, refusal);
        }
        merge(&mut request, &self.endpoint.extra.clone().into());
        for path in &self.endpoint.omit {
            remove(&mut request, path);
        }
        request
    }

    /// Gives whether this refusal changes the next request.
    fn learn_from(&self, refusal: String, prompt: &Prompt) -> bool {
        let before = self.request(prompt);
        locked(&self.refusals).push(refusal);
        self.request(prompt) != before
    }

    fn read(&self, body: &[u8]) -> Result<Reply> {
        let answer: Value = serde_json::from_slice(body)
            .map_err(|cause| self.not_a_completion(&format!("it is not JSON ({cause})")))?;
        self.api.read(&answer).ok_or_else(|| {
            self.not_a_completion(
                refusal::reason(&answer).as_deref().unwrap_or("it holds no reply"),
            )
        })
    }

    /// Asking again is safe, since nothing is done until an answer has been read. It is counted in
    /// `retries`.
    pub(crate) async fn complete(&self, prompt: &Prompt, retries: &mut u32) -> Result<Reply> {
        let url = self.url(|base| self.api.path(base, &self.model));
        let mut pauses = 0;
        loop {
            let request = self.client.post(url.clone()).json(&self.request(prompt));
            let Failure { error, remedy } = match self.send(request, self.timeout).await {
                Ok(body) => return self.read(&body),
                Err(failure) => failure,
            };
            let pause = match remedy {
                Remedy::RetrySoon if pauses == 0 => RETRY_PAUSE,
                Remedy::RetryIn(wait) if pauses < MAX_ASKED_RETRIES => wait,
                Remedy::Correct(refusal) => {
                    if !self.learn_from(refusal, prompt) {
                        return Err(error);
                    }
                    *retries += 1;
                    continue;
                }
                Remedy::None | Remedy::RetrySoon | Remedy::RetryIn(_) => return Err(error),
            };
            tokio::time::sleep(pause).await;
            pauses += 1;
            *retries += 1;
        }
    }

    /// Asks for the list of models, which costs no tokens.
    pub(crate) async fn probe(&self) -> Result<()> {
        let request = self.client.get(self.url(|base| self.api.models_path(base)));
        let Err(Failure { error, .. }) = self.send(request, PROBE_TIMEOUT).await else {
            return Ok(());
        };
        match error.details.get("status").and_then(Value::as_u64) {
            // Not every server has that list.
            Some(404 | 405 | 501) => Ok(()),
            _ => Err(error),
        }
    }
}
