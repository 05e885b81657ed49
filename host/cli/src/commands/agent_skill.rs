use std::process::ExitCode;

use serde_json::json;
use thenar_core::Result;

use crate::Context;

const SKILL: &str = include_str!("../../SKILL.md");

pub fn run(context: &Context) -> Result<ExitCode> {
    context.out.show(&json!({"text": SKILL}), || SKILL.trim_end().into())
}
