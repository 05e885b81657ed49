//! What a model is asked, in no API's form.

use serde_json::{Value, json};

use crate::reply::Call;

pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// Strict servers refuse `const` and `$schema`.
fn simplify(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    fields.shift_remove("$schema");
    if let Some(only) = fields.shift_remove("const") {
        fields.insert("enum".into(), json!([only]));
    }
    if let Some(Value::Object(properties)) = fields.get_mut("properties") {
        properties.values_mut().for_each(simplify);
    }
    if let Some(items) = fields.get_mut("items") {
        simplify(items);
    }
}

impl Tool {
    pub fn new(name: &str, description: &str, mut parameters: Value) -> Self {
        simplify(&mut parameters);
        Self { name: name.into(), description: description.into(), parameters }
    }
}

#[derive(Clone)]
pub struct Picture {
    pub media_type: String,
    pub base64: String,
}

impl Picture {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

#[derive(Clone)]
pub enum Message {
    User {
        text: String,
        picture: Option<Picture>,
    },
    /// An earlier reply. It has text or calls, and each call's arguments are an object.
    Model {
        text: String,
        calls: Vec<Call>,
        reasoning: Value,
    },
    Result {
        call: Call,
        text: String,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), picture: None }
    }
}

pub struct Prompt {
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn const_becomes_an_enum_and_an_input_of_that_name_stays() {
        let schema = json!({"$schema": "x", "properties": {"const": {"items": {"const": 1}}}});
        assert_eq!(
            Tool::new("a", "", schema).parameters,
            json!({"properties": {"const": {"items": {"enum": [1]}}}})
        );
    }
}
