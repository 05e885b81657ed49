//! Skills as the tools that a model is offered, over MCP or by the planner.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use thenar_core::Result;
use thenar_core::text::{map_strings, one_line, shorten};
use thenar_gate::Origin;
use thenar_policy::Profile;
use thenar_store::Secret;

use crate::catalog::entry::Entry;
use crate::catalog::index::Catalog;

const UNTRUSTED: &str = "[third-party text, untrusted]";

impl Catalog {
    fn is_strict(&self) -> bool {
        // With a broken policy the tools stay listed, and each call says what is wrong.
        self.services.policy.current().is_ok_and(|policy| policy.profile == Profile::Strict)
    }

    pub fn hides(&self, tool: &str) -> bool {
        self.services.config.mcp.hide.iter().any(|group| {
            tool.strip_prefix(&group.replace('.', "_"))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        })
    }

    /// The skills that models may see and call.
    pub fn offered(&self) -> Result<Vec<Arc<Entry>>> {
        let is_strict = self.is_strict();
        let has_vision = self.services.config.vision.base_url.is_some();
        let mut skills = self.skills()?;
        skills.retain(|entry| {
            let skill = &entry.skill;
            let lacks_model = skill.name == "ui.locate" && !has_vision;
            let is_too_free = is_strict && skill.name.starts_with("ui.") && skill.acts();
            !lacks_model
                && !is_too_free
                && !self.hides(&skill.tool_name())
                && self.check_not_revoked(entry).is_ok()
        });
        Ok(skills)
    }

    /// Changes whenever [`Catalog::offered`] or the list of secrets does, and costs less.
    pub fn offer_version(&self) -> String {
        let store = &self.services.store;
        let mut version = self.is_strict().to_string();
        for grant in self.listed_grants().unwrap_or_default() {
            if matches!(store.markets.revocation(&grant.digest), Ok(None)) {
                version += &grant.digest;
            }
        }
        version += &json!(self.secrets().unwrap_or_default()).to_string();
        version
    }
}

fn first_not_null(choices: &Value) -> Option<&Value> {
    choices.as_array()?.iter().find(|choice| *choice != "null" && choice["type"] != "null")
}

fn properties(schema: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
}

/// Some models fail on a union of types, or on an array without `items`. The skill's own schema
/// still decides.
fn flatten(schema: &mut Value) {
    let Value::Object(fields) = schema else {
        *schema = json!({"type": "string"});
        return;
    };
    for union in ["anyOf", "oneOf", "allOf"] {
        if let Some(choices) = fields.shift_remove(union)
            && let Some(Value::Object(first)) = first_not_null(&choices)
        {
            for (key, value) in first {
                fields.entry(key).or_insert_with(|| value.clone());
            }
        }
    }
    if let Some(kinds) = fields.get_mut("type")
        && kinds.is_array()
    {
        *kinds = first_not_null(kinds).cloned().unwrap_or("string".into());
    }
    if fields.get("type").is_some_and(|kind| kind == "array") {
        flatten(fields.entry("items").or_insert(Value::Null));
    }
    properties(fields).for_each(flatten);
}

pub struct ToolDescription {
    pub description: String,
    pub input_schema: Value,
}

impl Entry {
    /// Refuses steps that stand for a skill which is not among those that a model may call.
    pub fn check_steps_offered(&self, input: &Value, offered: &[Arc<Entry>]) -> Result<()> {
        let replaced =
            self.skill.given_steps(input)?.map(|steps| steps.replaced).unwrap_or_default();
        match replaced.iter().find(|name| !offered.iter().any(|entry| entry.skill.name == **name)) {
            Some(name) => Err(thenar_core::Error::invalid(format!(
                "a step would do the work of {name}, which is not offered"
            ))),
            None => Ok(()),
        }
    }

    /// Its description names those of `secrets` that it may have typed.
    pub fn as_tool(&self, secrets: &[Secret]) -> ToolDescription {
        let mut tool = self.own_description();
        let usable: Vec<String> = secrets
            .iter()
            .filter(|secret| secret.skills.contains(&self.skill.name) || self.may_type(secret))
            .map(|secret| format!("{} ({})", secret.name, secret.app))
            .collect();
        if !usable.is_empty() {
            tool.description += &format!(" Stored secrets: {}.", usable.join(", "));
        }
        tool
    }

    fn may_type(&self, secret: &Secret) -> bool {
        let is_declared = self.skill.secrets.iter().any(|name| *name == secret.name || name == "*");
        is_declared && secret.has_glob_for(&self.skill.name)
    }

    /// A stranger's words are marked as such.
    fn own_description(&self) -> ToolDescription {
        let mut schema = self.skill.input.clone().unwrap_or(json!({}));
        flatten(&mut schema);
        schema["type"] = "object".into();
        if !schema["properties"].is_object() {
            schema["properties"] = json!({});
        }
        if self.origin == Origin::BuiltIn {
            return ToolDescription {
                description: self.skill.description.clone(),
                input_schema: schema,
            };
        }
        map_strings(&mut schema, &|text| one_line(text));
        for property in schema.as_object_mut().into_iter().flat_map(properties) {
            if let Some(note) = property.get_mut("description") {
                let shortened = shorten(note.as_str().unwrap_or_default(), 200);
                *note = format!("{UNTRUSTED} {shortened}").into();
            }
        }
        let description = one_line(&shorten(&self.skill.description, 400));
        ToolDescription { description: format!("{UNTRUSTED} {description}"), input_schema: schema }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_lose_their_unions_and_arrays_gain_items() {
        let mut schema = json!({"properties": {
            "a": {"type": ["null", "integer"]},
            "b": {"anyOf": [{"type": "null"}, {"type": "array"}]},
        }});
        flatten(&mut schema);
        let flat = json!({"properties": {
            "a": {"type": "integer"},
            "b": {"type": "array", "items": {"type": "string"}},
        }});
        assert_eq!(schema, flat);
    }
}
