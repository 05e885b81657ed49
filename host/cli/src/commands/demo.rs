use std::process::ExitCode;
use std::time::Duration;

use console::style;
use serde_json::json;
use thenar_core::Result;
use thenar_machine::Scene;

use super::run::watch;
use crate::out::{self, say};
use crate::{CALLER, Context, report};

pub async fn run(context: &Context) -> Result<ExitCode> {
    let machine = context.machine()?;
    let (mut tasks, mut as_planned) = (Vec::new(), true);
    let narrate = |text: String| (!context.out.json).then(|| say(text));
    for (number, Scene { command, meaning, request, refusal }) in (1..).zip(thenar_machine::demo(&machine, CALLER)?) {
        narrate(format!("{}\n{}", style(format!("{number}. {command}")).bold(), style(meaning).dim()));
        let task = watch(&machine, context.out, request).await?;
        as_planned &=
            task.error.as_ref().map(|error| error.code.as_str()) == refusal && task.verified == refusal.is_none();
        narrate(report::result(&task, |artifact| machine.store.artifacts.path(artifact)) + "\n");
        tasks.push(task);
    }
    machine.tasks.shut_down(Duration::ZERO).await;
    let next = "The third skill was refused before anything reached the phone. Next:\n  \
                thenar run ui.observe --device virtual\n  thenar open                    to watch, approve and take over\n  thenar doctor                  with a phone plugged in\n  \
                thenar mcp config claude-code  to give an agent the phone";
    let ending = if as_planned {
        next
    } else {
        "The demo did not go as planned. A rule in policy.toml may be why: thenar policy show"
    };
    context.out.show(&json!({"tasks": tasks}), || ending.into())?;
    if as_planned { out::DONE } else { Ok(ExitCode::FAILURE) }
}
