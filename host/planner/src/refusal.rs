//! Reading why a model's server refused, and how long it wants us to wait.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

/// Gemini's copy of OpenAI's API puts it in an array.
fn error_in(body: &Value) -> &Value {
    &body.get(0).unwrap_or(body)["error"]
}

/// The server's own words, if they are where a known server puts them.
pub(crate) fn reason(body: &Value) -> Option<String> {
    let error = error_in(body);
    let blocked = &body["promptFeedback"]["blockReason"];
    let message = error["message"].as_str().or(error.as_str()).or(blocked.as_str())?;
    // OpenRouter's message says only that its provider failed.
    Some(match &error["metadata"]["raw"] {
        Value::Null => message.into(),
        Value::String(raw) => format!("{message}: {raw}"),
        raw => format!("{message}: {raw}"),
    })
}

fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count.max(0.0)).unwrap_or(Duration::MAX)
}

/// Reads a `Retry-After` header, which holds seconds or a date.
fn retry_after(value: &str) -> Option<Duration> {
    if let Ok(count) = value.trim().parse() {
        return Some(seconds(count));
    }
    let date = jiff::fmt::rfc2822::parse(value).ok()?;
    Some(seconds(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64()))
}

pub(crate) fn asked_wait(headers: &HeaderMap, body: &Value) -> Option<Duration> {
    if let Some(value) = headers.get(RETRY_AFTER) {
        return retry_after(value.to_str().ok()?);
    }
    // Gemini sends no header.
    let details = error_in(body)["details"].as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Some(seconds(delay.strip_suffix('s')?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let year = Duration::from_secs(365 * 24 * 3_600);
        assert_eq!(retry_after(" 2 "), Some(Duration::from_secs(2)));
        assert_eq!(retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(retry_after("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > year);
        assert!(retry_after("1e400").unwrap() > year);
        assert_eq!(retry_after("soon"), None);
    }
}
