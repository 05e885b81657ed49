use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::text::{counted, one_line, word};
use thenar_core::{Error, Result};
use thenar_lab::{Member, Node, NodeOptions, Role, Setup};

use crate::out::{self, error_text, tell};
use crate::{Context, stop_signal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the broker's configuration and each member's credentials. Run it again to add or
    /// remove members
    Init(InitArgs),
    /// Offer this machine's phones to the lab that --lab names
    Node(NodeArgs),
}

#[derive(clap::Args)]
pub struct InitArgs {
    folder: PathBuf,
    /// Where members reach nats-server. Give it three times for a cluster [default: localhost]
    #[arg(long, value_name = "HOST[:PORT]")]
    broker: Vec<String>,
    /// A machine that has phones
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    /// A member that runs tasks and reads its own
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
    /// A member that also reads every task, approves and takes over [default: admin]
    #[arg(long, value_name = "NAME")]
    operator: Vec<String>,
    /// A member whose credentials stop working
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
}

#[derive(clap::Args)]
pub struct NodeArgs {
    /// Its phones are offered as NAME/DEVICE [default: the name in its credentials]
    #[arg(long)]
    name: Option<String>,
    /// A phone to offer. Give it again for more [default: each that is attached, now or later]
    #[arg(long, short)]
    device: Vec<String>,
    /// Also offer this many private emulators, each started when a task needs it
    #[arg(long, value_name = "N", default_value_t = 0)]
    emulators: usize,
    /// What they are copied from: an AVD's name, or "virtual"
    #[arg(long)]
    template: Option<String>,
    /// A label of your own for each of its phones
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    /// Give Prometheus metrics at /metrics on this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,
}

fn label(text: &str) -> Result<(String, String), String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    match text.split_once('=') {
        Some((key @ ("android" | "api" | "emulator" | "model" | "template"), _)) => {
            Err(format!("each phone gives its own {key}"))
        }
        Some((key, value))
            if !key.is_empty() && key.chars().all(is_plain) && !value.contains(',') =>
        {
            Ok((key.into(), value.trim().into()))
        }
        _ => Err("write it as team=shop, with no comma".into()),
    }
}

impl InitArgs {
    fn run(self, context: &Context) -> Result<ExitCode> {
        let mut added = Vec::new();
        for (role, names) in
            [(Role::Node, self.node), (Role::Agent, self.agent), (Role::Operator, self.operator)]
        {
            added.extend(names.into_iter().map(|name| (role, name)));
        }
        let setup = Setup { brokers: self.broker, added, removed: self.remove };
        let files = setup.write_to(&self.folder)?;
        context.out.show(&files, || {
            let start = if files.new {
                "Made a new lab. Start each broker:"
            } else {
                "Changed the lab. Send SIGHUP to each broker that runs, and start any other:"
            };
            let mut lines = vec![start.into()];
            for file in &files.brokers {
                lines.push(one_line(&format!("  nats-server -c {}", file.display())));
            }
            lines.push("Give each member its file, which holds its password, for --lab:".into());
            for file in files.members.values() {
                lines.push(one_line(&format!("  {}", file.display())));
            }
            lines.join("\n")
        })
    }
}

impl NodeArgs {
    fn name_as(&self, member: &Member) -> Result<String> {
        if !member.has_credentials() {
            return self.name.clone().ok_or_else(|| Error::invalid("give the node a --name"));
        }
        let name = self.name.clone().unwrap_or(member.name.clone());
        if member.role != Role::Node || name != member.name {
            let message =
                format!("these are the credentials of the {} {}", word(member.role), member.name);
            return Err(Error::invalid(message)
                .hint("Each node needs its own, from: thenar lab init FOLDER --node NAME"));
        }
        Ok(name)
    }

    async fn run(mut self, context: &Context) -> Result<ExitCode> {
        let member = context.lab_member()?.ok_or_else(|| {
            Error::invalid("name the lab").hint("Give --lab FILE or --lab nats://HOST:PORT.")
        })?;
        let name = self.name_as(&member)?;
        if self.device.is_empty() {
            self.device.extend(context.device.clone());
        }
        let mut metrics = None;
        if let Some(address) = self.metrics {
            metrics = Some(super::listen(address.ip(), address.port()).await?);
        }
        let options = NodeOptions {
            name: name.clone(),
            devices: self.device,
            emulators: self.emulators,
            template: self.template,
            labels: self.label.into_iter().collect(),
        };
        let node = Node::join(context.machine_for_node()?, &member, options).await?;
        let stop = stop_signal();
        let (phones, problems): (Vec<_>, Vec<_>) = node.phones().into_iter().unzip();
        let url = metrics.as_ref().map(|(_, address)| format!("http://{address}/metrics"));
        context.out.show(&json!({"node": name, "devices": phones, "metrics": url}), || {
            let mut text = format!("{name} offers {} to the lab", counted(phones.len(), "phone"));
            if let Some(url) = &url {
                text += &format!(", and gives metrics at {url}");
            }
            for phone in &phones {
                text += &format!("\n  {}", one_line(phone));
            }
            text
        })?;
        for problem in problems.iter().flatten() {
            tell(format!("warning {}", error_text(problem)));
        }
        node.serve(metrics.map(|(listener, _)| listener), stop).await;
        out::DONE
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Init(args) => args.run(context),
            Self::Node(args) => args.run(context).await,
        }
    }
}
