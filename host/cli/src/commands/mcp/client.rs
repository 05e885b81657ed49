//! What differs between the MCP clients that `thenar mcp config` knows.

use std::path::PathBuf;

use thenar_core::{Error, Result, code};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    Vscode,
    Windsurf,
}

/// How an entry has a variable of the client's passed on, without holding its value.
pub enum Forwarding {
    /// The server gets the client's whole environment.
    Inherited,
    /// Its name goes in the entry's `env_vars`.
    Listed,
    /// The client fills in this value of `env`.
    Reference(String),
    Impossible,
}

impl Client {
    /// The key under which its file lists servers.
    pub fn servers_key(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode => "servers",
            Self::ClaudeCode
            | Self::ClaudeDesktop
            | Self::Cursor
            | Self::Gemini
            | Self::Windsurf => "mcpServers",
        }
    }

    /// Claude Code's and VS Code's belong to the project in the working folder.
    pub fn file(self) -> Result<PathBuf> {
        let in_home = |path: &str| dirs::home_dir().map(|home| home.join(path));
        let file = match self {
            Self::ClaudeCode => Some(".mcp.json".into()),
            Self::ClaudeDesktop => {
                dirs::config_dir().map(|folder| folder.join("Claude/claude_desktop_config.json"))
            }
            Self::Codex => match super::entry::variable("CODEX_HOME") {
                Some(folder) => Some(PathBuf::from(folder).join("config.toml")),
                None => in_home(".codex/config.toml"),
            },
            Self::Cursor => in_home(".cursor/mcp.json"),
            Self::Gemini => in_home(".gemini/settings.json"),
            Self::Vscode => Some(".vscode/mcp.json".into()),
            Self::Windsurf => in_home(".codeium/windsurf/mcp_config.json"),
        };
        file.ok_or_else(|| Error::new(code::INVALID_CONFIG, "this user has no home folder"))
    }

    pub fn forwarding(self, variable: &str) -> Forwarding {
        match self {
            Self::ClaudeCode => Forwarding::Inherited,
            Self::ClaudeDesktop => Forwarding::Impossible,
            Self::Codex => Forwarding::Listed,
            Self::Gemini => Forwarding::Reference(format!("${{{variable}}}")),
            Self::Cursor | Self::Vscode | Self::Windsurf => {
                Forwarding::Reference(format!("${{env:{variable}}}"))
            }
        }
    }
}
