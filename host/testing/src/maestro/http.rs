//! A script's HTTP, which reaches only the hosts that the operator has named.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
struct Request {
    url: String,
    method: String,
    headers: BTreeMap<String, String>,
    body: Option<String>,
}

fn check_host(url: &reqwest::Url, hosts: &[String]) -> Result<(), String> {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let is_named =
        |named: &String| named.eq_ignore_ascii_case(host) || named.eq_ignore_ascii_case(&with_port);
    if !["http", "https"].contains(&url.scheme()) {
        return Err("a script can reach only http: and https: addresses".into());
    }
    if !hosts.iter().any(is_named) {
        return Err(format!(
            "a script may not reach {with_port} without --allow-host {with_port}, \
             or in a lab without lab.suite_hosts on the node"
        ));
    }
    Ok(())
}

/// An address can hold a credential, so none is in a message.
fn failed(cause: reqwest::Error) -> String {
    let why = if cause.is_timeout() {
        "no answer in time".into()
    } else {
        cause.without_url().to_string()
    };
    format!("the HTTP request failed: {why}")
}

/// Takes and gives JSON. A redirect comes back to the script as any other reply does.
pub async fn send(request: &str, hosts: &[String]) -> Result<Value, String> {
    let Request { url, method, headers, body } =
        serde_json::from_str(request).map_err(|_| "an HTTP request's body must be text")?;
    let url = reqwest::Url::parse(&url).map_err(|cause| format!("that is no address: {cause}"))?;
    check_host(&url, hosts)?;
    let method = method.to_uppercase().parse().map_err(|_| "that is no HTTP method")?;
    let client =
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
    let mut request = client.build().map_err(failed)?.request(method, url);
    for (name, value) in headers {
        // A server in front of several hosts would pass the request on to that one.
        if name.eq_ignore_ascii_case("host") {
            return Err("a script may not set the Host header".into());
        }
        request = request.header(name, value);
    }
    if let Some(body) = body {
        request = request.body(body);
    }
    let mut reply = request.send().await.map_err(failed)?;
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(format!("the HTTP reply is larger than {} MiB", MAX_REPLY_BYTES >> 20));
        }
    }
    let mut headers = BTreeMap::new();
    for name in reply.headers().keys() {
        let values = reply.headers().get_all(name).iter().filter_map(|value| value.to_str().ok());
        headers.insert(name.as_str(), values.collect::<Vec<_>>().join(","));
    }
    Ok(json!({
        "ok": reply.status().is_success(),
        "status": reply.status().as_u16(),
        "headers": headers,
        "body": String::from_utf8_lossy(&body),
    }))
}
