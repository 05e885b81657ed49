//! One file for each command.

mod agent;
mod agent_skill;
mod apk;
mod approval;
mod artifact;
mod audit;
mod author;
mod budget;
mod completions;
mod config;
mod conformance;
mod demo;
mod device;
mod devices;
mod doctor;
mod driver;
mod emulator;
mod eval;
mod exercise;
mod install;
mod lab;
mod market;
mod market_admin;
mod mcp;
mod model;
mod open;
mod policy;
mod prune;
mod publisher;
mod run;
mod secret;
mod serve;
mod skill;
mod skill_build;
mod skill_test;
mod storage;
mod task;
mod test;
mod token;
mod virtual_phone;

use std::process::ExitCode;

use thenar_core::{Error, Result};
use thenar_machine::Machine;

use crate::Context;
use crate::out::DONE;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch skills drive the virtual phone, and see one refused
    Demo,
    /// Open the workbench in a browser: watch, approve and take over
    Open(open::Args),
    /// Check adb, the phone and the policy, and say how to fix what is wrong
    Doctor(doctor::Args),
    /// List the phones
    Devices,
    /// Take a phone from the agents, or give it back
    #[command(subcommand)]
    Device(device::Command),
    /// Give each agent a private phone
    #[command(subcommand)]
    Emulator(emulator::Command),
    /// Pool the phones of several machines
    #[command(subcommand)]
    Lab(lab::Command),
    /// Run a skill
    Run(run::Args),
    /// Reach a goal given in plain words, with a model or by rules
    Agent(agent::Args),
    /// Draft a goal before it runs
    #[command(subcommand)]
    Goal(agent::Command),
    /// Keep a model's key in the OS keyring
    Model(model::Args),
    /// Run an app's Maestro flows and suites on phones
    Test(test::Args),
    /// Score the planner on a suite of scenarios
    Eval(eval::Args),
    /// List, show, cancel, replay or delete tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Find, install, write and test skills
    #[command(subcommand)]
    Skill(skill::Command),
    /// Find skills in markets, or run a market
    #[command(subcommand)]
    Market(market::Command),
    /// The keys that publishers' names are bound to
    #[command(subcommand)]
    Publisher(publisher::Command),
    /// The APKs that skills and agents may install
    #[command(subcommand)]
    Apk(apk::Command),
    /// Save what a task kept, or compare two performance snapshots
    #[command(subcommand)]
    Artifact(artifact::Command),
    /// Show the space used, or delete old tasks and artifacts
    Storage(storage::Args),
    /// Answer the tasks that wait for you
    #[command(subcommand)]
    Approval(approval::Command),
    /// Show, check or question policy.toml
    #[command(subcommand)]
    Policy(policy::Command),
    /// Keep passwords that skills can have typed and never see
    #[command(subcommand)]
    Secret(secret::Command),
    /// Show or reset what each client has used
    #[command(subcommand)]
    Budget(budget::Command),
    /// Verify, export or archive the audit log
    #[command(subcommand)]
    Audit(audit::Command),
    /// Serve skills to an MCP client on standard input and output
    Mcp(mcp::Args),
    /// Print a SKILL.md that teaches a coding agent this command line
    AgentSkill,
    /// Serve REST, MCP at /mcp, and the workbench at /ui
    Serve(serve::Args),
    /// Create, list or revoke tokens for `serve`
    #[command(subcommand)]
    Token(token::Command),
    /// Check each driver on a phone, or install the resident one
    #[command(subcommand)]
    Driver(driver::Command),
    /// Serve or reset the virtual phone, or record a phone for it to replay
    #[command(subcommand)]
    Virtual(virtual_phone::Command),
    /// Show the settings in force
    #[command(subcommand)]
    Config(config::Command),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Args),
    #[command(hide = true)]
    RecordWorker { id: String },
    #[command(hide = true)]
    ExpiryWorker { id: String },
}

async fn sweep_private_phones(context: &Context) {
    let Ok(home) = thenar_config::data_folder() else { return };
    let has_any = home.join("emulators").read_dir().is_ok_and(|mut all| all.next().is_some());
    if has_any && let Ok(machine) = context.machine() {
        machine.fleet.sweep().await;
    }
}

impl Command {
    fn runs_in_background(&self) -> bool {
        matches!(
            self,
            Self::Mcp(_)
                | Self::Open(_)
                | Self::Serve(_)
                | Self::RecordWorker { .. }
                | Self::ExpiryWorker { .. }
        )
    }

    /// A node has no other way to tell its operator that it has lost the lab.
    pub fn usual_log(&self) -> Option<&'static str> {
        if matches!(self, Self::Lab(_)) { Some("thenar_lab=warn") } else { None }
    }

    /// Whether `--lab` means anything to it.
    pub fn can_use_lab(&self) -> bool {
        matches!(
            self,
            Self::Agent(_)
                | Self::Approval(_)
                | Self::Artifact(_)
                | Self::Device(_)
                | Self::Devices
                | Self::Lab(_)
                | Self::Mcp(_)
                | Self::Open(_)
                | Self::Run(_)
                | Self::Serve(_)
                | Self::Task(_)
                | Self::Test(_)
        )
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        // The servers do it as they go.
        if !self.runs_in_background() {
            sweep_private_phones(context).await;
        }
        match self {
            Self::RecordWorker { id } => {
                let Machine { videos, devices, store, .. } = &*context.machine()?;
                thenar_video::record(videos, &**devices, &store.artifacts, &id).await.and(DONE)
            }
            Self::ExpiryWorker { id } => {
                context.machine()?.fleet.expire_when_due(&id).await.and(DONE)
            }
            Self::Emulator(command) => command.run(context).await,
            Self::AgentSkill => agent_skill::run(context),
            Self::Model(args) => args.run(context).await,
            Self::Demo => demo::run(context).await,
            Self::Doctor(args) => args.run(context).await,
            Self::Devices => devices::run(context).await,
            Self::Device(command) => command.run(context).await,
            Self::Open(args) => args.run(context).await,
            Self::Run(args) => args.run(context).await,
            Self::Agent(args) => args.run(context).await,
            Self::Goal(command) => command.run(context).await,
            Self::Test(args) => args.run(context).await,
            Self::Eval(args) => args.run(context).await,
            Self::Task(command) => command.run(context).await,
            Self::Skill(command) => command.run(context).await,
            Self::Market(command) => command.run(context).await,
            Self::Publisher(command) => command.run(context),
            Self::Apk(command) => command.run(context),
            Self::Lab(command) => command.run(context).await,
            Self::Artifact(command) => command.run(context).await,
            Self::Storage(args) => args.run(context).await,
            Self::Approval(command) => command.run(context).await,
            Self::Policy(command) => command.run(context).await,
            Self::Secret(command) => command.run(context).await,
            Self::Budget(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Mcp(args) => args.run(context).await,
            Self::Serve(args) => args.run(context).await,
            Self::Token(command) => command.run(context),
            Self::Driver(command) => command.run(context).await,
            Self::Virtual(command) => command.run(context).await,
            Self::Config(command) => command.run(context),
            Self::Completions(args) => args.run(context),
        }
    }
}

fn read_file(path: &std::path::Path) -> Result<Vec<u8>> {
    std::fs::read(path)
        .map_err(|cause| Error::invalid(format!("{} cannot be read: {cause}", path.display())))
}

fn write_file(path: &std::path::Path, content: impl AsRef<[u8]>) -> Result<()> {
    let failed = |cause: std::io::Error| {
        Error::invalid(format!("{} cannot be written: {cause}", path.display()))
    };
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(failed)?;
    }
    std::fs::write(path, content).map_err(failed)
}

async fn listen(
    host: std::net::IpAddr,
    port: u16,
) -> Result<(tokio::net::TcpListener, std::net::SocketAddr)> {
    let failed = |cause: std::io::Error| {
        Error::invalid(format!("cannot listen on {host}:{port}: {cause}"))
            .hint("Choose another --port; 0 picks a free one.")
    };
    let listener = tokio::net::TcpListener::bind((host, port)).await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    Ok((listener, address))
}
