//! The files of a learned skill.

use std::path::Path;

use thenar_core::Result;
use thenar_gate::ActionTrace;

use super::flow::{Flow, Input};
use crate::{Names, files};

/// What becomes of the text that the tasks typed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TypedText {
    KeptAsDefault,
    /// Each input is required, and only the test has the text.
    LeftOut,
}

fn toml_list<T: ToString>(items: impl IntoIterator<Item = T>) -> toml::Value {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().into()
}

pub(super) struct SkillFiles<'a> {
    pub names: &'a Names,
    pub description: &'a str,
    pub flow: &'a Flow,
    pub typed_text: TypedText,
}

impl SkillFiles<'_> {
    fn manifest(&self) -> String {
        let Self { names: Names { package, skill }, flow, .. } = self;
        let description = toml::Value::from(self.description);
        let mut text = format!(
            "[package]\nname = \"local/{package}\"\nversion = \"0.1.0\"\n\
             description = {description}\n\n\
             [[skill]]\nname = \"local.{skill}\"\ndescription = {description}\n\
             capabilities = {}\napps = {}\n",
            toml_list(&flow.capabilities),
            toml_list(&flow.apps),
        );
        if !flow.secrets.is_empty() {
            text += &format!("secrets = {}\n", toml_list(flow.secrets.keys()));
        }
        for Input { name, typed, field_label } in &flow.inputs {
            let mut schema = toml::Table::new();
            schema.insert("type".into(), "string".into());
            if self.typed_text == TypedText::KeptAsDefault {
                schema.insert("default".into(), typed.as_str().into());
            }
            schema.insert("description".into(), format!("Typed into {field_label}").into());
            text += &format!("input.properties.{name} = {}\n", toml::Value::from(schema));
        }
        if self.typed_text == TypedText::LeftOut && !flow.inputs.is_empty() {
            let names = flow.inputs.iter().map(|input| &input.name);
            text += &format!("input.required = {}\n", toml_list(names));
        }
        text += "steps = [\n";
        for step in &flow.steps {
            text += &format!("  {},\n", toml::Value::from(step.clone()));
        }
        text + "]\n"
    }

    fn suite(&self) -> String {
        let mut text = String::from(
            "[[case]]\nname = \"on the recorded screens\"\nphone = \"phone\"\nverified = true\n",
        );
        if self.flow.needs_approval {
            text += "approve = true\n";
        }
        if self.typed_text == TypedText::LeftOut {
            for Input { name, typed, .. } in &self.flow.inputs {
                text += &format!("input.{name} = {}\n", toml::Value::from(typed.as_str()));
            }
        }
        for (name, app) in &self.flow.secrets {
            let name = toml::Value::from(name.as_str());
            let app = toml::Value::from(app.as_str());
            text += &format!("secrets.{name} = {{ app = {app}, value = \"not-the-real-one\" }}\n");
        }
        text
    }

    pub fn write(&self, folder: &Path, trace: &ActionTrace) -> Result<()> {
        let moves = &self.flow.moves;
        files::write(&folder.join("skill.toml"), self.manifest())?;
        files::write(&folder.join("tests.toml"), self.suite())?;
        let lines: String = moves.iter().map(|step| format!("{step}\n")).collect();
        files::write(&folder.join("phone/moves.jsonl"), lines)?;
        for (name, still) in &trace.screens {
            if moves.iter().any(|step| step["to"] == name.as_str()) {
                files::write(&folder.join(format!("phone/screens/{name}.xml")), &still.xml)?;
            }
        }
        Ok(())
    }
}
