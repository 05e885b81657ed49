use std::process::ExitCode;
use std::time::Duration;

use console::style;
use serde_json::json;
use thenar_core::Result;
use thenar_machine::Scene;

use super::run::watch;
use crate::out::{self, say};
use crate::{CALLER, Context, report};

const NEXT_STEPS: &str = "The third skill was refused before anything reached the phone. Next:
  thenar run ui.observe --device virtual
  thenar open                    to watch, approve and take over
  thenar doctor                  with a phone plugged in
  thenar mcp config claude-code  to give an agent the phone";

pub async fn run(context: &Context) -> Result<ExitCode> {
    let machine = context.machine()?;
    let mut tasks = Vec::new();
    let mut as_planned = true;
    for (number, scene) in (1..).zip(thenar_machine::demo(&machine, CALLER)?) {
        let Scene { command, meaning, request, refusal } = scene;
        if !context.out.json {
            say(format!(
                "{}\n{}",
                style(format!("{number}. {command}")).bold(),
                style(meaning).dim()
            ));
        }
        let task = watch(&*machine, context.out, request).await?;
        let error_code = task.error.as_ref().map(|error| error.code.as_str());
        as_planned &= error_code == refusal && task.verified == refusal.is_none();
        if !context.out.json {
            say(report::result(&task, |artifact| machine.store.artifacts.path(artifact)) + "\n");
        }
        tasks.push(task);
    }
    machine.tasks.shut_down(Duration::ZERO).await;
    let ending = if as_planned {
        NEXT_STEPS
    } else {
        "The demo did not go as planned. A rule in policy.toml may be why: thenar policy show"
    };
    context.out.show(&json!({"tasks": tasks}), || ending.into())?;
    if as_planned { out::DONE } else { Ok(ExitCode::FAILURE) }
}
