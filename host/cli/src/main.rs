//! The `thenar` command. It wires the other crates together.

mod commands;
mod out;
mod report;
mod review;
mod signal;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use thenar_core::{Error, Result, code};
use thenar_engine::{Engine, OPERATOR as CALLER};
use thenar_sandbox::Sandbox;

use crate::out::Out;
use crate::signal::stop_signal;

/// Lets AI agents use Android phones through sandboxed WebAssembly skills.
#[derive(Parser)]
#[command(name = "thenar", version, after_help = "Start with: thenar demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// An adb serial, "virtual" or "virtual:PATH" [default: ANDROID_SERIAL, else the only phone attached]
    #[arg(long, short, global = true)]
    device: Option<String>,
    /// Print one JSON value, on failure too
    #[arg(long, global = true)]
    json: bool,
}

/// What every command is given.
struct Context {
    out: Out,
    device: Option<String>,
}

impl Context {
    fn home(&self) -> Result<PathBuf> {
        let named = std::env::var_os("THENAR_HOME")
            .filter(|home| !home.is_empty())
            .and_then(|home| std::path::absolute(home).ok());
        named
            .or_else(|| Some(dirs::data_local_dir()?.join("thenar")))
            .ok_or_else(|| Error::new(code::INVALID_CONFIG, "there is no data folder").hint("Set THENAR_HOME."))
    }

    fn engine(&self) -> Result<Arc<Engine>> {
        let agent = Arc::new(thenar_planner::Agent);
        let engine = Engine::open(&self.home()?, self.sandbox()?)?.with_planner(agent.clone()).with_locator(agent);
        Ok(engine.with_recorder(std::env::current_exe().unwrap_or("thenar".into())))
    }

    fn sandbox(&self) -> Result<Arc<Sandbox>> {
        Ok(Arc::new(Sandbox::new(self.home()?.join("cache"))))
    }
}

/// For every HTTP client in the process.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is a much smaller build than aws-lc")]
fn use_tls() {
    // It fails only if it has been done already.
    drop(rustls::crypto::ring::default_provider().install_default());
}

fn main() -> ExitCode {
    use_tls();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Out { json: true }.fail(&Error::invalid(usage.to_string().trim_start_matches("error: ").trim()));
        }
        Err(usage) => usage.exit(),
    };
    let context = Context { out: Out { json: cli.json }, device: cli.device };
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(cause) => return context.out.fail(&Error::new(code::INTERNAL, format!("thenar cannot start: {cause}"))),
    };
    let exit = runtime.block_on(cli.command.run(&context)).unwrap_or_else(|error| context.out.fail(&error));
    // A thread may still be waiting for a line of input.
    runtime.shutdown_background();
    exit
}
