//! The log on standard error, which `-v` or `THENAR_LOG` turns on.

use thenar_core::{Error, Result, code};
use tracing_subscriber::filter::{EnvFilter, LevelFilter, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

const VARIABLE: &str = "THENAR_LOG";

/// Anything else is taken for the name of a library, and would log nothing.
fn can_match(filter: &str) -> bool {
    let is_level = |part: &str| part.trim().parse::<LevelFilter>().is_ok();
    filter.contains("thenar") || filter.contains('[') || filter.split(',').any(is_level)
}

/// `level` is the one from the command line. With neither that nor `THENAR_LOG`, the filter is
/// `usual`, and without that there is no log.
pub fn start(level: Option<&str>, usual: Option<&str>) -> Result<()> {
    let written = std::env::var(VARIABLE).unwrap_or_default();
    let mut parts: Vec<&str> =
        [written.trim()].into_iter().chain(level).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() {
        let Some(usual) = usual else { return Ok(()) };
        parts.push(usual);
    }
    let text = parts.join(",");
    let filter = match EnvFilter::try_new(&text) {
        Ok(filter) if can_match(&text) => filter,
        _ => {
            return Err(Error::new(
                code::INVALID_CONFIG,
                format!("{VARIABLE} is not a level or a filter"),
            )
            .hint("For example: debug, or info,thenar_android=debug"));
        }
    };
    // Libraries log whole requests, with the passwords and keys in them, so no filter lets them in.
    let only_own = filter_fn(|metadata| metadata.target().starts_with("thenar"));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(only_own).with(filter).with(lines).init();
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(version, os = std::env::consts::OS, arch = std::env::consts::ARCH, "started");
    Ok(())
}
