//! The list of tools.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use thenar_core::{Capability, Result};
use thenar_engine::{Entry, Origin, ToolDescription};
use thenar_machine::Machine;
use thenar_store::Secret;

use super::options::{Access, McpOptions, ResultForm, ToolSet};

pub(super) const READINESS: &str = "thenar_readiness";
pub(super) const DEVICES: &str = "thenar_devices";
pub(super) const ARTIFACT: &str = "thenar_artifact";
pub(super) const STORAGE: &str = "thenar_storage";
pub(super) const TASK_GET: &str = "task_get";
pub(super) const TASK_LIST: &str = "task_list";
pub(super) const TASK_CANCEL: &str = "task_cancel";

pub(super) const SKILL_FIND: &str = "skill_find";
pub(super) const SKILL_RUN: &str = "skill_run";
pub(super) const SKILL_LEARN: &str = "skill_learn";
pub(super) const SKILL_TOOLS: [&str; 3] = [SKILL_FIND, SKILL_RUN, SKILL_LEARN];

/// The built-in tools that `--tools core` lists beside [`SKILL_TOOLS`].
const CORE: [&str; 17] = [
    "ui_observe",
    "ui_find",
    "ui_wait",
    "ui_tap",
    "ui_type",
    "ui_swipe",
    "ui_scroll",
    "ui_key",
    "ui_steps",
    "ui_screenshot",
    "app_open",
    "settings_navigate",
    "settings_toggle",
    READINESS,
    DEVICES,
    TASK_GET,
    TASK_CANCEL,
];
/// Installed skills fill the core list up to this, which is all that Cursor takes.
const MAX_CORE_TOOLS: usize = 40;

pub(super) struct NamedTool {
    /// A skill's own name, or a host tool's.
    pub name: String,
    pub tool: Tool,
    is_installed: bool,
}

fn object(value: Value) -> Arc<JsonObject> {
    Arc::new(if let Value::Object(fields) = value { fields } else { JsonObject::new() })
}

fn skill_tool(entry: &Entry, secrets: &[Secret]) -> Tool {
    let skill = &entry.skill;
    let ToolDescription { description, input_schema: mut schema } = entry.as_tool(secrets);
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

/// The tools that reach all the others, and add to them.
fn skill_tools(access: Access) -> Vec<Tool> {
    let text = json!({"type": "string"});
    let find = Tool::new(
        SKILL_FIND,
        "Find more skills by keywords: gestures, apps, phone state, logs, files, flows, markets. \
         install asks the user for a package.",
        object(json!({"type": "object", "properties": {"query": text, "install": text}})),
    );
    let run = Tool::new(
        SKILL_RUN,
        "Run a skill that skill_find gave.",
        object(json!({
            "type": "object",
            "properties": {"skill": text, "input": {"type": "object"}, "device": text},
            "required": ["skill"],
        })),
    );
    let learn = Tool::new(
        SKILL_LEARN,
        "Save your last N tasks, or those named, as a tested skill. install asks the user.",
        object(json!({
            "type": "object",
            "properties": {
                "name": text,
                "last": {"type": "integer"},
                "tasks": {"type": "array", "items": text},
                "install": {"type": "boolean"},
            },
            "required": ["name"],
        })),
    );
    let read_only = ToolAnnotations::new().read_only(true);
    let writes = ToolAnnotations::new().read_only(false);
    let only_adds = writes.clone().destructive(false);
    match access {
        Access::ReadOnly => {
            vec![find.with_annotations(read_only.clone()), run.with_annotations(read_only)]
        }
        Access::Full => vec![
            find.with_annotations(only_adds.clone()),
            run.with_annotations(writes),
            learn.with_annotations(only_adds),
        ],
    }
}

/// The skills that a client may call.
pub(super) fn offered(machine: &Machine, access: Access) -> Result<Vec<Arc<Entry>>> {
    let mut skills = machine.catalog.offered()?;
    if access == Access::ReadOnly {
        // The gate gives a called skill nothing that its caller lacks, so none of these can act.
        skills.retain(|entry| !entry.skill.acts());
    }
    Ok(skills)
}

/// What `skill_find` searches and `skill_run` runs.
pub(super) fn reachable(machine: &Machine, access: Access) -> Result<Vec<NamedTool>> {
    let secrets = machine.catalog.secrets()?;
    let skills = offered(machine, access)?.into_iter().map(|entry| NamedTool {
        name: entry.skill.name.clone(),
        tool: skill_tool(&entry, &secrets),
        is_installed: entry.origin != Origin::BuiltIn,
    });
    let host = host_tools()
        .into_iter()
        .filter(|tool| !machine.catalog.hides(&tool.name))
        .map(|tool| NamedTool { name: tool.name.to_string(), tool, is_installed: false });
    Ok(skills.chain(host).collect())
}

pub(super) fn list(machine: &Machine, options: McpOptions, form: ResultForm) -> Result<Vec<Tool>> {
    let mut tools = Vec::new();
    let mut installed = Vec::new();
    for NamedTool { tool, is_installed, .. } in reachable(machine, options.access)? {
        if is_installed {
            installed.push(tool);
        } else if options.tools == ToolSet::All || CORE.contains(&&*tool.name) {
            tools.push(tool);
        }
    }
    let own = skill_tools(options.access);
    tools.extend(own.into_iter().filter(|tool| !machine.catalog.hides(&tool.name)));
    // A package may have taken one of those names. `skill_run` still reaches its skill.
    installed.retain(|tool| !SKILL_TOOLS.contains(&&*tool.name));
    if options.tools == ToolSet::Core {
        installed.truncate(MAX_CORE_TOOLS - tools.len());
    }
    tools.extend(installed);
    if form == ResultForm::Text {
        // A client refuses a result that lacks the structure that its tool promised.
        for tool in &mut tools {
            tool.output_schema = None;
        }
    }
    Ok(tools)
}
