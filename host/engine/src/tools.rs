//! Skills as the tools that a model is offered, over MCP or by the planner.

use std::sync::Arc;

use serde_json::{Value, json};
use thenar_core::Result;
use thenar_core::text::{map_strings, one_line, shorten};
use thenar_policy::Profile;

use crate::{Engine, Entry, Origin};

const UNTRUSTED: &str = "[third-party text, untrusted]";

impl Engine {
    pub fn is_strict(&self) -> bool {
        // With a broken policy the tools stay listed, and each call says what is wrong.
        self.policy().is_ok_and(|policy| policy.profile == Profile::Strict)
    }

    pub fn hides(&self, tool: &str) -> bool {
        self.config.mcp.hide.iter().any(|group| {
            tool.strip_prefix(&group.replace('.', "_")).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        })
    }

    /// The skills that models may see and call.
    pub fn offered(&self) -> Result<Vec<Arc<Entry>>> {
        let (mut skills, strict) = (self.skills()?, self.is_strict());
        skills.retain(|entry| {
            !(self.hides(&entry.skill.tool_name())
                || entry.skill.name == "ui.locate" && self.config.vision.base_url.is_none()
                || self.check_not_revoked(entry).is_err()
                || strict && entry.skill.name.starts_with("ui.") && entry.skill.acts())
        });
        Ok(skills)
    }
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

impl Entry {
    /// Its description and input schema, with a stranger's words marked as such.
    pub fn as_tool(&self) -> (String, Value) {
        let mut schema = self.skill.input.clone().unwrap_or(json!({}));
        flatten(&mut schema);
        schema["type"] = "object".into();
        if !schema["properties"].is_object() {
            schema["properties"] = json!({});
        }
        if self.origin == Origin::BuiltIn {
            return (self.skill.description.clone(), schema);
        }
        map_strings(&mut schema, &|text| one_line(text));
        let properties = schema["properties"].as_object_mut().into_iter().flatten();
        for note in properties.filter_map(|(_, property)| property.get_mut("description")) {
            *note = format!("{UNTRUSTED} {}", shorten(note.as_str().unwrap_or_default(), 200)).into();
        }
        (format!("{UNTRUSTED} {}", one_line(&shorten(&self.skill.description, 400))), schema)
    }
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
