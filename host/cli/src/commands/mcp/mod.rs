mod client;
mod entry;
mod install;

use std::process::ExitCode;

use clap::ValueEnum;
use serde_json::json;
use thenar_core::{Error, Result};
use thenar_server::{Access, McpOptions, PhoneChoice, ResultForm, ToolSet};

use self::client::Client;
use self::entry::Entry;
use crate::out::{self, say, tell};
use crate::{Context, stop_signal};

const DEFAULT_CALLER: &str = "mcp";

#[derive(clap::Args)]
pub struct Args {
    /// The name under which this client's tasks and budget are kept
    #[arg(long, default_value = DEFAULT_CALLER)]
    client: String,
    /// Use a private phone, and find it again by this key
    #[arg(long, global = true, env = "THENAR_PHONE_KEY", hide_env_values = true)]
    key: Option<String>,
    /// What the private phone is copied from: an AVD's name, or "virtual". With no key, the phone
    /// is a throwaway
    #[arg(long, global = true)]
    template: Option<String>,
    /// What a result holds [default: auto]
    #[arg(long, global = true)]
    results: Option<Results>,
    /// Which tools are listed [default: all, and core in a client's entry]
    #[arg(long, global = true)]
    tools: Option<Tools>,
    /// Offer only the skills that look at the phone
    #[arg(long, global = true)]
    read_only: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print what to add to an MCP client
    Config {
        client: Client,
        /// Write it into the client's own file, after making a backup
        #[arg(long)]
        install: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Results {
    /// Text alone for Codex, Claude Code and VS Code, and structured for the rest
    Auto,
    /// Text and pictures alone
    Text,
    /// Those, and structuredContent for programs
    Structured,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tools {
    /// Every skill
    All,
    /// The most used, with skill_find and skill_run for the rest
    Core,
}

fn as_typed(choice: impl ValueEnum) -> Option<String> {
    Some(choice.to_possible_value()?.get_name().into())
}

/// A client starts its servers in a folder of its own choosing.
fn lab_from_anywhere(lab: &str) -> String {
    match std::path::absolute(lab) {
        Ok(file) if file.is_file() => file.to_string_lossy().into(),
        _ => lab.into(),
    }
}

fn print_entry(context: &Context, client: Client, entry: &Entry) -> Result<ExitCode> {
    let whole = json!({client.servers_key(): {"thenar": entry}});
    tell(format!("Add this to {}, or run this again with --install:", client.file()?.display()));
    say(match client {
        Client::Codex if !context.out.json => toml::to_string(&whole).unwrap_or_default(),
        _ => out::json(&whole),
    });
    // The quotes are a POSIX shell's, which cmd.exe would pass on.
    if client == Client::ClaudeCode && cfg!(unix) {
        let quoted = thenar_android::quote(&json!(entry).to_string());
        tell(format!("Or run: claude mcp add-json thenar {quoted}"));
    }
    out::DONE
}

fn install_entry(context: &Context, client: Client, entry: &Entry) -> Result<ExitCode> {
    let installed = install::install(client, entry)?;
    for warning in &installed.warnings {
        tell(format!("warning: {}", thenar_core::text::one_line(warning)));
    }
    context.out.show(&installed, || {
        let file = installed.file.display();
        if !installed.changed {
            return format!("{file} already has this entry.");
        }
        let mut text = format!("Wrote thenar's entry to {file}. Restart the client to use it.");
        if let Some(backup) = &installed.backup {
            text += &format!("\nThe file as it was is in {}.", backup.display());
        }
        text
    })
}

impl Args {
    fn options(&self) -> McpOptions {
        McpOptions {
            results: match self.results {
                None | Some(Results::Auto) => None,
                Some(Results::Text) => Some(ResultForm::Text),
                Some(Results::Structured) => Some(ResultForm::Structured),
            },
            tools: match self.tools {
                None | Some(Tools::All) => ToolSet::All,
                Some(Tools::Core) => ToolSet::Core,
            },
            access: if self.read_only { Access::ReadOnly } else { Access::Full },
        }
    }

    /// The entry that starts a server with these options.
    fn entry(&self, context: &Context, client: Client) -> Result<Entry> {
        let flags = [
            ("--device", context.device.clone()),
            ("--lab", context.lab.as_deref().map(lab_from_anywhere)),
            ("--key", self.key.clone()),
            ("--template", self.template.clone()),
            ("--tools", as_typed(self.tools.unwrap_or(Tools::Core))),
            ("--results", self.results.and_then(as_typed)),
        ];
        let mut words = vec!["mcp".to_owned()];
        for (flag, value) in flags {
            if let Some(value) = value {
                words.extend([flag.into(), value]);
            }
        }
        if self.client != DEFAULT_CALLER {
            words.extend(["--client".into(), self.client.clone()]);
        }
        if self.read_only {
            words.push("--read-only".into());
        }
        let entry = Entry::new(&*context.machine_to_stop()?, client, words)?;
        for name in &entry.left_out {
            tell(format!(
                "warning: this client cannot pass ${name} on, so thenar will not have it there."
            ));
        }
        Ok(entry)
    }
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        if let Some(Command::Config { client, install }) = self.command {
            let entry = self.entry(context, client)?;
            let deliver = if install { install_entry } else { print_entry };
            return deliver(context, client, &entry);
        }
        let options = self.options();
        let served = async {
            // An empty key is refused, since an unset variable must not lead an agent to the user's
            // phone.
            if let Some(key) = &self.key {
                thenar_fleet::check_key(key)?;
            }
            let private_phone = match (self.key, self.template) {
                (None, None) => None,
                (key, template) => Some(PhoneChoice { key, template }),
            };
            if private_phone.is_some() && context.device.is_some() {
                return Err(Error::invalid(
                    "a connection with a private phone can name no --device",
                ));
            }
            if private_phone.is_some() && context.lab.is_some() {
                return Err(Error::invalid("in a lab, a private phone is one that a node offers")
                    .hint("Leave out --key and --template, and give --device emulator=true."));
            }
            let machine = context.machine()?;
            let site = context.site(&machine).await?;
            thenar_server::serve_stdio(
                machine,
                site,
                context.device.clone(),
                private_phone,
                &self.client,
                options,
                stop_signal(),
            )
            .await
        };
        // Standard output is the client's, even with --json.
        match served.await {
            Ok(()) => out::DONE,
            Err(error) => Ok(out::Out { json: false }.fail(&error)),
        }
    }
}
