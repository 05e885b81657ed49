//! The `thenar` command. It wires the other crates together.

mod commands;
mod context;
mod logging;
mod out;
mod report;
mod review;
mod signal;

use std::process::ExitCode;

use clap::Parser;
use thenar_core::{Error, code};
use thenar_engine::OPERATOR as CALLER;

use crate::context::Context;
use crate::out::Out;
use crate::signal::stop_signal;

/// Lets AI agents use Android phones through sandboxed WebAssembly skills.
#[derive(Parser)]
#[command(name = "thenar", version, after_help = "Start with: thenar demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// An adb serial, "virtual" or "virtual:PATH" [default: ANDROID_SERIAL, else the only phone
    /// attached]
    #[arg(long, short, global = true)]
    device: Option<String>,
    /// Print one JSON value, on failure too
    #[arg(long, global = true)]
    json: bool,
    /// Log each task, step and command to a phone on standard error [or set a filter in THENAR_LOG]
    #[arg(long, short, global = true)]
    verbose: bool,
}

/// For every HTTP client in the process.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is a much smaller build than aws-lc"
)]
fn use_tls() {
    // It fails only if it has been done already.
    drop(rustls::crypto::ring::default_provider().install_default());
}

fn main() -> ExitCode {
    use_tls();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Out { json: true }
                .fail(&Error::invalid(usage.to_string().trim_start_matches("error: ").trim()));
        }
        Err(usage) => usage.exit(),
    };
    let context = Context { out: Out { json: cli.json }, device: cli.device };
    if let Err(error) = logging::start(if cli.verbose { Some("debug") } else { None }) {
        return context.out.fail(&error);
    }
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(cause) => {
            return context
                .out
                .fail(&Error::new(code::INTERNAL, format!("thenar cannot start: {cause}")));
        }
    };
    let exit = runtime
        .block_on(cli.command.run(&context))
        .unwrap_or_else(|error| context.out.fail(&error));
    // A thread may still be waiting for a line of input.
    runtime.shutdown_background();
    exit
}
