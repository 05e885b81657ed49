//! Asking a model which control a test's step meant, now that its target is gone.

use serde_json::json;
use thenar_core::model_text::UNTRUSTED;
use thenar_core::{Error, Result, code};

use crate::Provider;
use crate::prompt::{Message, Prompt, Tool};

const INSTRUCTIONS: &str = "A step of an Android app's test did not find its target. If the same \
    control is on the screen under another name, call propose with that name, exactly as it stands \
    among the candidates. If it is not there, call propose with an empty name. Do not pick a control \
    that does something else.";
const MAX_CANDIDATES: usize = 200;

/// Gives one of the candidates, which are the labels or the ids on the screen.
pub async fn new_target(
    model: &Provider,
    step: &str,
    screen: &str,
    candidates: &[String],
) -> Result<String> {
    let candidates = &candidates[..candidates.len().min(MAX_CANDIDATES)];
    let schema =
        json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let asked =
        format!("The step: {step}\n{UNTRUSTED}\n{screen}\nCandidates: {}", json!(candidates));
    let prompt = Prompt {
        system: Some(INSTRUCTIONS.into()),
        messages: vec![Message::user(asked)],
        tools: vec![Tool::new("propose", "Give the control's new name.", schema)],
    };
    let reply = model.complete(&prompt, &mut 0).await?;
    let name = reply.calls.first().and_then(|call| call.arguments["name"].as_str());
    match name {
        Some(name) if !reply.is_cut_off && candidates.iter().any(|one| one == name) => {
            Ok(name.into())
        }
        _ => {
            Err(Error::new(code::MODEL_FAILED, "the model named no control that is on the screen"))
        }
    }
}
