//! What a client gets, by the operator's choice and by which client it is.

use rmcp::RoleServer;
use rmcp::service::RequestContext;

#[derive(Clone, Copy, Debug, Default)]
pub struct McpOptions {
    /// `None` leaves it to the client's name.
    pub results: Option<ResultForm>,
    pub tools: ToolSet,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultForm {
    /// Text and pictures alone.
    Text,
    /// Those, and `structuredContent`.
    Structured,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToolSet {
    #[default]
    All,
    Core,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Full,
    ReadOnly,
}

const CODEX: &str = "codex-mcp-client";
const CLAUDE_CODE: &str = "claude-code";
/// Its Insiders build adds to the name.
const VS_CODE: &str = "Visual Studio Code";

fn client_is_one_of(names: &[&str], context: &RequestContext<RoleServer>) -> bool {
    context.client_info().is_some_and(|info| names.iter().any(|name| info.name.starts_with(name)))
}

/// Whether the client can be set to decline every question without showing it.
pub(super) fn may_decline_unseen(context: &RequestContext<RoleServer>) -> bool {
    client_is_one_of(&[CODEX, CLAUDE_CODE], context)
}

impl McpOptions {
    pub(super) fn result_form(&self, context: &RequestContext<RoleServer>) -> ResultForm {
        // These give their model `structuredContent` in place of the text, if there is any.
        let needs_text = client_is_one_of(&[CODEX, CLAUDE_CODE, VS_CODE], context);
        self.results.unwrap_or(if needs_text { ResultForm::Text } else { ResultForm::Structured })
    }
}
