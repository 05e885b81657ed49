use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::{Error, Result, code};
use thenar_server::PhoneChoice;

use crate::out::{self, say, tell};
use crate::{Context, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// The name under which this client's tasks and budget are kept
    #[arg(long, default_value = "mcp")]
    client: String,
    /// Use a private phone, and find it again by this key
    #[arg(long, global = true, env = "THENAR_PHONE_KEY", hide_env_values = true)]
    key: Option<String>,
    /// What the private phone is copied from: an AVD's name, or "virtual". With no key, the phone
    /// is a throwaway
    #[arg(long, global = true)]
    template: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print what to add to an MCP client
    Config { client: Client },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    Vscode,
    Windsurf,
}

fn config(context: &Context, args: &Args, client: Client) -> Result<ExitCode> {
    // Editors start servers without the shell's PATH.
    let program = std::env::current_exe().map_err(|cause| {
        Error::new(code::INTERNAL, format!("thenar cannot find itself: {cause}"))
    })?;
    let flags =
        [("--device", &context.device), ("--key", &args.key), ("--template", &args.template)];
    let mut words = vec!["mcp"];
    for (flag, value) in flags {
        if let Some(value) = value {
            words.extend([flag, value.as_str()]);
        }
    }
    let mut entry = json!({"command": program.to_string_lossy(), "args": words});
    if std::env::var_os("THENAR_HOME").is_some() {
        entry["env"] = json!({"THENAR_HOME": thenar_config::data_folder()?.to_string_lossy()});
    }
    let (key, place) = match client {
        Client::ClaudeCode => ("mcpServers", "Add this to .mcp.json in your project"),
        Client::ClaudeDesktop => ("mcpServers", "Add this to claude_desktop_config.json"),
        Client::Codex => ("mcp_servers", "Add this to ~/.codex/config.toml"),
        Client::Cursor => ("mcpServers", "Add this to ~/.cursor/mcp.json"),
        Client::Gemini => ("mcpServers", "Add this to ~/.gemini/settings.json"),
        Client::Vscode => ("servers", "Add this to .vscode/mcp.json"),
        Client::Windsurf => ("mcpServers", "Add this to ~/.codeium/windsurf/mcp_config.json"),
    };
    let whole: Value = json!({key: {"thenar": entry}});
    tell(format!("{place}:"));
    say(match client {
        Client::Codex if !context.out.json => toml::to_string(&whole).unwrap_or_default(),
        _ => out::json(&whole),
    });
    if let Client::ClaudeCode = client {
        tell(format!(
            "Or run: claude mcp add-json thenar {}",
            thenar_android::quote(&entry.to_string())
        ));
    }
    out::DONE
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        if let Some(Command::Config { client }) = self.command {
            return config(context, &self, client);
        }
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
            thenar_server::serve_stdio(
                context.machine()?,
                context.device.clone(),
                private_phone,
                &self.client,
                thenar_server::McpOptions::default(),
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
