//! Who connects to a lab, and with what.

use std::path::Path;

use serde::{Deserialize, Serialize};
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, TomlFile, code};
use url::Url;

const MAX_NAME: usize = 32;
/// Everyone's name on a broker that `thenar lab init` did not set up.
const UNNAMED: &str = "everyone";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It runs tasks and reads its own.
    Agent,
    /// It also reads everyone's tasks, approves and takes over.
    Operator,
    Node,
}

impl Role {
    pub(crate) fn require_operator(self) -> Result<()> {
        if self == Self::Operator {
            return Ok(());
        }
        Err(Error::new(code::FORBIDDEN, "this needs the credentials of one of the lab's operators"))
    }
}

/// A name goes into subjects, where a dot or a wildcard would mean something else.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(());
    }
    let shown = quote(&shorten(name, 60));
    Err(Error::invalid(format!("{shown} cannot be a name in a lab"))
        .hint(format!("Use 1 to {MAX_NAME} letters, digits, hyphens or underscores.")))
}

/// What a member's file holds.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub name: String,
    pub role: Role,
    pub(crate) servers: Vec<String>,
    pub(crate) password: Option<String>,
    /// The one authority whose certificates it trusts, as PEM.
    pub(crate) certificate: Option<String>,
}

impl Member {
    /// `given` is a member's file, or addresses with commas between them.
    pub fn read(given: &str) -> Result<Self> {
        let member = if given.contains("://") {
            Self {
                name: UNNAMED.into(),
                role: Role::Operator,
                servers: given.split(',').map(|server| server.trim().into()).collect(),
                password: None,
                certificate: None,
            }
        } else {
            let hint = "Give a member's file from thenar lab init, such as agent-NAME.toml, \
                        or an address such as nats://HOST:PORT.";
            let bytes = std::fs::read(Path::new(given)).map_err(|cause| {
                Error::invalid(format!("the lab's file {} cannot be read: {cause}", quote(given)))
                    .hint(hint)
            })?;
            // The parser's message may quote a line that holds a password.
            TomlFile::new(given, code::INVALID_CONFIG, &bytes).parse().map_err(|_| {
                let message = format!("{} is not the file of a lab's member", quote(given));
                Error::new(code::INVALID_CONFIG, message).hint(hint)
            })?
        };
        check_name(&member.name)?;
        member.urls()?;
        Ok(member)
    }

    /// Whether it is one of those that `thenar lab init` made.
    pub fn has_credentials(&self) -> bool {
        self.password.is_some()
    }

    pub(crate) fn urls(&self) -> Result<Vec<Url>> {
        let parse = |server: &String| match Url::parse(server) {
            Ok(url) if ["nats", "tls"].contains(&url.scheme()) && url.has_host() => Ok(url),
            // The address is not repeated, since it may hold a password.
            _ => Err(Error::invalid("a lab's address is nats://HOST:PORT or tls://HOST:PORT")),
        };
        self.servers.iter().map(parse).collect()
    }

    /// Its servers, without any password.
    pub(crate) fn place(&self) -> String {
        let shown = self.servers.iter().map(|server| thenar_config::Endpoint::shown(server));
        shown.collect::<Vec<_>>().join(", ")
    }
}
