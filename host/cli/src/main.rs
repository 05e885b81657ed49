//! The `thenar` command. It wires the other crates together.

mod commands;
mod context;
mod help;
mod logging;
mod out;
mod report;
mod review;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use thenar_core::{Error, code};
use thenar_engine::OPERATOR as CALLER;
use thenar_platform::stop_signal;

use crate::context::Context;
use crate::out::Out;

/// Windows gives a main thread 1 MiB, which is too little for a command's future.
const STACK_BYTES: usize = 8 << 20;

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
    /// Use the phones of a lab: a file from `thenar lab init`, or nats://HOST:PORT [or set
    /// THENAR_LAB]
    #[arg(long, global = true, value_name = "URL")]
    lab: Option<String>,
    /// Print one JSON value, on failure too
    #[arg(long, global = true)]
    json: bool,
    /// Log each task, step and command to a phone on standard error [or set a filter in THENAR_LOG]
    #[arg(long, short, global = true)]
    verbose: bool,
}

fn parse() -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&help::grouped(Cli::command()).try_get_matches()?)
}

fn main() -> ExitCode {
    thenar_platform::keep_pipes_from_children();
    match std::thread::Builder::new().name("main".into()).stack_size(STACK_BYTES).spawn(run) {
        Ok(running) => running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Out { json: false }.fail(&cannot_start(cause)),
    }
}

fn cannot_start(cause: std::io::Error) -> Error {
    Error::new(code::INTERNAL, format!("thenar cannot start: {cause}"))
}

fn run() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            return Out { json: true }
                .fail(&Error::invalid(usage.to_string().trim_start_matches("error: ").trim()));
        }
        Err(usage) => usage.exit(),
    };
    let out = Out { json: cli.json };
    let mut lab = cli.lab;
    if cli.command.can_use_lab() {
        lab = lab.or(std::env::var("THENAR_LAB").ok()).filter(|lab| !lab.is_empty());
    } else if lab.is_some() {
        return out.fail(&Error::invalid("this command is about one machine, and takes no --lab"));
    }
    let context = Context { out, device: cli.device, lab };
    let level = if cli.verbose { Some("debug") } else { None };
    if let Err(error) = logging::start(level, cli.command.usual_log()) {
        return context.out.fail(&error);
    }
    let runtime = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime,
        Err(cause) => return context.out.fail(&cannot_start(cause)),
    };
    let exit = runtime
        .block_on(cli.command.run(&context))
        .unwrap_or_else(|error| context.out.fail(&error));
    // A thread may still be waiting for a line of input.
    runtime.shutdown_background();
    exit
}
