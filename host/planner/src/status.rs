//! Whether the planner's model can be used.

use serde::Serialize;
use serde_json::json;
use thenar_config::Endpoint;
use thenar_core::{Error, Result, code};
use utoipa::ToSchema;

use crate::Provider;
use crate::prompt::{Message, Prompt, Tool};
use crate::reply::cut_off;

/// The state of the planner's model. It holds no secret.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProviderStatus {
    /// If not, goals go to the rule planner.
    pub configured: bool,
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub key_variable: Option<String>,
    /// Whether the server answered a request for its list of models, which costs no tokens.
    pub reachable: Option<bool>,
    pub error: Option<Error>,
    #[serde(skip)]
    pub(crate) has_key: bool,
}

impl ProviderStatus {
    pub async fn probe(endpoint: &Endpoint) -> Self {
        let mut status = Self {
            configured: endpoint.base_url.is_some() || endpoint.name.is_some(),
            model: endpoint.name.clone(),
            base_url: endpoint.base_url.as_deref().map(Endpoint::shown),
            key_variable: endpoint.key().and(endpoint.api_key_env.clone()),
            reachable: None,
            error: None,
            has_key: false,
        };
        match Provider::of(endpoint).await {
            Ok(Some(provider)) => {
                status.has_key = provider.has_key();
                status.error = provider.probe().await.err();
                status.reachable = Some(status.error.is_none());
            }
            Ok(None) => {}
            Err(error) => status.error = Some(error),
        }
        status
    }
}

/// Has the model call a tool, and sends it the result, since some servers refuse only that second
/// request. Nothing from a phone is sent.
pub async fn try_tool_call(endpoint: &Endpoint) -> Result<()> {
    let provider = Provider::required(endpoint).await?;
    let schema = json!({"type": "object", "properties": {"word": {"type": "string"}}});
    let mut prompt = Prompt {
        system: Some("This is a test of the connection. Be brief.".into()),
        messages: vec![Message::user("Call echo with the word \"thenar\".")],
        tools: vec![Tool::new("echo", "Repeat a word.", schema)],
    };
    let reply = provider.complete(&prompt, &mut 0).await?;
    if reply.is_cut_off {
        return Err(cut_off());
    }
    let Some(mut call) =
        reply.calls.into_iter().find(|call| call.name == "echo" && call.arguments.is_object())
    else {
        return Err(Error::new(code::MODEL_FAILED, "the model answered, but made no tool call")
            .hint("Use a model that can call tools, and a server that has that turned on."));
    };
    if call.id.is_empty() {
        call.id = "call00001".into();
    }
    prompt.messages.extend([
        Message::Model {
            text: String::new(),
            calls: vec![call.clone()],
            reasoning: reply.reasoning,
        },
        Message::Result { call, text: "thenar".into() },
    ]);
    provider.complete(&prompt, &mut 0).await.map(drop)
}
