//! The list of tools.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use thenar_core::{Capability, Result};
use thenar_engine::{Entry, ToolDescription};
use thenar_machine::Machine;

pub(super) const READINESS: &str = "thenar_readiness";
pub(super) const DEVICES: &str = "thenar_devices";
pub(super) const ARTIFACT: &str = "thenar_artifact";
pub(super) const STORAGE: &str = "thenar_storage";
pub(super) const TASK_GET: &str = "task_get";
pub(super) const TASK_LIST: &str = "task_list";
pub(super) const TASK_CANCEL: &str = "task_cancel";

fn object(value: Value) -> Arc<JsonObject> {
    Arc::new(if let Value::Object(fields) = value { fields } else { JsonObject::new() })
}

fn skill_tool(entry: &Entry) -> Tool {
    let skill = &entry.skill;
    let ToolDescription { description, input_schema: mut schema } = entry.as_tool();
    schema["properties"]["device"] = json!({"type": "string"});
    let only_looks = !skill.acts();
    let destroys = skill
        .capabilities
        .iter()
        .any(|capability| capability.acts() && *capability != Capability::Launch);
    let annotations = ToolAnnotations::new().read_only(only_looks);
    Tool::new(skill.tool_name(), description, object(schema))
        .with_annotations(if only_looks { annotations } else { annotations.destructive(destroys) })
        .with_raw_output_schema(object(
            json!({"type": "object", "required": ["status", "verified"]}),
        ))
}

fn host_tools() -> [Tool; 7] {
    let text = json!({"type": "string"});
    let tools = [
        (READINESS, "Check adb, the phone and the policy, with fixes.", json!({"device": text})),
        (DEVICES, "List the phones. Any tool takes one's id as device.", json!({})),
        (
            ARTIFACT,
            "Read an artifact, or compare a performance snapshot with the one in since.",
            json!({"id": text, "since": text}),
        ),
        (
            STORAGE,
            "Give the space used. With cleanup, ask the user to delete old artifacts.",
            json!({"cleanup": {"type": "boolean"}}),
        ),
        (
            TASK_GET,
            "Get a task, optionally waiting for its end.",
            json!({"id": text, "wait_seconds": {"type": "integer"}}),
        ),
        (
            TASK_LIST,
            "List your tasks, the newest first.",
            json!({"limit": {"type": "integer"}, "after": text}),
        ),
        (TASK_CANCEL, "Stop a task before its next action.", json!({"id": text})),
    ];
    tools.map(|(name, description, properties)| {
        let mut schema = json!({"type": "object", "properties": properties});
        if properties.get("id").is_some() {
            schema["required"] = json!(["id"]);
        }
        Tool::new(name, description, object(schema)).with_annotations(
            ToolAnnotations::new().read_only(name != TASK_CANCEL && name != STORAGE),
        )
    })
}

pub(super) fn list(machine: &Machine) -> Result<Vec<Tool>> {
    let host = host_tools().into_iter().filter(|tool| !machine.catalog.hides(&tool.name));
    Ok(machine.catalog.offered()?.iter().map(|entry| skill_tool(entry)).chain(host).collect())
}
