//! The log on standard error, which `-v` or `THENAR_LOG` turns on.

use thenar_core::{Error, Result, code};
use tracing_subscriber::filter::{EnvFilter, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

const VARIABLE: &str = "THENAR_LOG";

/// `THENAR_LOG` is the filter if it is set, and else `by_default` is. With neither there is no log.
pub fn start(by_default: Option<&str>) -> Result<()> {
    let written = std::env::var(VARIABLE).ok().filter(|filter| !filter.trim().is_empty());
    let Some(filter) = written.as_deref().or(by_default) else { return Ok(()) };
    let filter = EnvFilter::try_new(filter).map_err(|cause| {
        Error::new(code::INVALID_CONFIG, format!("{VARIABLE} is not a filter: {cause}"))
            .hint("For example: debug, or info,thenar_android=debug")
    })?;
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
