//! The list of tools.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use thenar_core::text::{map_strings, one_line, shorten};
use thenar_core::{Capability, Result};
use thenar_engine::{Engine, Entry, Origin};
use thenar_policy::Profile;

pub(super) const READINESS: &str = "thenar_readiness";
pub(super) const DEVICES: &str = "thenar_devices";
pub(super) const TASK_GET: &str = "task_get";
pub(super) const TASK_LIST: &str = "task_list";
pub(super) const TASK_CANCEL: &str = "task_cancel";
const UNTRUSTED: &str = "[third-party text, untrusted]";

fn object(value: Value) -> Arc<JsonObject> {
    Arc::new(if let Value::Object(fields) = value { fields } else { JsonObject::new() })
}

fn is_strict(engine: &Engine) -> bool {
    // With a broken policy the tools stay listed, and each call says what is wrong.
    engine.policy().is_ok_and(|policy| policy.profile == Profile::Strict)
}

fn is_hidden(engine: &Engine, tool: &str) -> bool {
    engine.config.mcp.hide.iter().any(|group| {
        tool.strip_prefix(&group.replace('.', "_")).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    })
}

/// The skills that MCP clients may see and call.
pub(super) fn offered(engine: &Engine) -> Result<Vec<Arc<Entry>>> {
    let (mut skills, strict) = (engine.skills()?, is_strict(engine));
    skills.retain(|entry| {
        !(is_hidden(engine, &entry.skill.tool_name())
            || engine.check_not_revoked(entry).is_err()
            || strict && entry.skill.name.starts_with("ui.") && entry.skill.acts())
    });
    Ok(skills)
}

/// Changes whenever the list does.
pub(super) fn version(engine: &Engine) -> String {
    let digests = engine.store.grants().into_iter().flatten().map(|grant| grant.digest);
    let digests: String = digests.filter(|digest| matches!(engine.store.revocation(digest), Ok(None))).collect();
    format!("{digests}{}", is_strict(engine))
}

/// Some models fail on a union of types, or on an array without `items`. The skill's own schema still decides.
fn flatten(schema: &mut Value) {
    let Value::Object(fields) = schema else { return *schema = json!({"type": "string"}) };
    let is_null = |choice: &Value| choice == "null" || choice["type"] == "null";
    for union in ["anyOf", "oneOf", "allOf"] {
        let first = fields
            .shift_remove(union)
            .and_then(|choices| choices.as_array()?.iter().find(|choice| !is_null(choice))?.as_object().cloned());
        first.into_iter().flatten().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
    }
    if let Some(first) =
        fields.get("type").and_then(Value::as_array).map(|kinds| kinds.iter().find(|kind| !is_null(kind)).cloned())
    {
        fields.insert("type".into(), first.unwrap_or("string".into()));
    }
    if fields.get("type").is_some_and(|kind| kind == "array") {
        flatten(fields.entry("items").or_insert(Value::Null));
    }
    fields
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .for_each(|(_, property)| flatten(property));
}

fn skill_tool(entry: &Entry) -> Tool {
    let skill = &entry.skill;
    let mut schema = skill.input.clone().unwrap_or(json!({}));
    flatten(&mut schema);
    let mut description = skill.description.clone();
    if entry.origin != Origin::BuiltIn {
        map_strings(&mut schema, &|text| one_line(text));
        for note in schema
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
            .filter_map(|(_, property)| property.get_mut("description"))
        {
            *note = format!("{UNTRUSTED} {}", shorten(note.as_str().unwrap_or_default(), 200)).into();
        }
        description = format!("{UNTRUSTED} {}", one_line(&shorten(&description, 400)));
    }
    schema["type"] = "object".into();
    schema["properties"]["device"] = json!({"type": "string"});
    let only_looks = !skill.acts();
    let presses = [Capability::Tap, Capability::Text, Capability::Keys, Capability::Swipe]
        .into_iter()
        .any(|capability| skill.has(capability));
    let annotations = ToolAnnotations::new().read_only(only_looks);
    Tool::new(skill.tool_name(), description, object(schema))
        .with_annotations(if only_looks { annotations } else { annotations.destructive(presses) })
        .with_raw_output_schema(object(json!({"type": "object", "required": ["status", "verified"]})))
}

fn host_tools() -> [Tool; 5] {
    let text = json!({"type": "string"});
    let tools = [
        (READINESS, "Check adb, the phone and the policy, with fixes.", json!({"device": text})),
        (DEVICES, "List the phones. Any tool takes one's id as device.", json!({})),
        (
            TASK_GET,
            "Get a task, optionally waiting for its end.",
            json!({"id": text, "wait_seconds": {"type": "integer"}}),
        ),
        (TASK_LIST, "List your tasks, the newest first.", json!({"limit": {"type": "integer"}, "after": text})),
        (TASK_CANCEL, "Stop a task before its next action.", json!({"id": text})),
    ];
    tools.map(|(name, description, properties)| {
        let mut schema = json!({"type": "object", "properties": properties});
        if properties.get("id").is_some() {
            schema["required"] = json!(["id"]);
        }
        Tool::new(name, description, object(schema))
            .with_annotations(ToolAnnotations::new().read_only(name != TASK_CANCEL))
    })
}

pub(super) fn list(engine: &Engine) -> Result<Vec<Tool>> {
    let host = host_tools().into_iter().filter(|tool| !is_hidden(engine, &tool.name));
    Ok(offered(engine)?.iter().map(|entry| skill_tool(entry)).chain(host).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_lose_their_unions_and_arrays_gain_items() {
        let mut schema = json!({"properties": {"a": {"type": ["null", "integer"]}, "b": {"anyOf": [{"type": "null"}, {"type": "array"}]}}});
        flatten(&mut schema);
        assert_eq!(
            schema,
            json!({"properties": {"a": {"type": "integer"}, "b": {"type": "array", "items": {"type": "string"}}}})
        );
    }
}
