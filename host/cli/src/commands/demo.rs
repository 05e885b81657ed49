use std::process::ExitCode;
use std::time::Duration;

use console::style;
use serde_json::json;
use thenar_core::{Result, code};
use thenar_engine::{Approvals, Loaded, Request};
use thenar_virtual_phone::Phone;

use super::run::watch;
use crate::out::{self, say};
use crate::{CALLER, Context, report};

const TRESPASSER: &[u8] = include_bytes!("../../../../skills/dist/demo.wasm");
const DEVICE: &str = "demo";

pub async fn run(context: &Context) -> Result<ExitCode> {
    let engine = context.engine()?;
    engine.attach(DEVICE, Phone::built_in());
    let trespasser = Loaded::new("the demo's package", TRESPASSER.into())?.skills.remove(0);
    let acts = [
        (
            "app.open app=Settings",
            "A Wasm component opens an app on a new virtual phone.",
            engine.skill("app.open")?,
            json!({"app": "Settings"}),
            None,
        ),
        (
            "settings.navigate path=\"Network & internet > Internet\"",
            "Policy judges each tap, and the host checks the arrival on a fresh screen.",
            engine.skill("settings.navigate")?,
            json!({"path": "Network & internet > Internet"}),
            None,
        ),
        (
            "demo.trespass",
            "This skill's manifest names only Settings. It tries to pay in the shop.",
            trespasser,
            json!({}),
            Some(code::OUT_OF_SCOPE),
        ),
    ];
    let (mut tasks, mut as_planned) = (Vec::new(), true);
    let narrate = |text: String| (!context.out.json).then(|| say(text));
    for (number, (command, meaning, skill, mut input, refusal)) in (1..).zip(acts) {
        narrate(format!("{}\n{}", style(format!("{number}. {command}")).bold(), style(meaning).dim()));
        let request = Request {
            device: Some(DEVICE.into()),
            approvals: Approvals::Refuse,
            ..Request::new(skill, input.take(), CALLER)
        };
        let task = watch(&engine, context.out, request).await?;
        as_planned &=
            task.error.as_ref().map(|error| error.code.as_str()) == refusal && task.verified == refusal.is_none();
        narrate(report::result(&task, |artifact| engine.store.artifact_path(artifact)) + "\n");
        tasks.push(task);
    }
    engine.shut_down(Duration::ZERO).await;
    let next = "The third skill was refused before anything reached the phone. Next:\n  \
                thenar run ui.observe --device virtual\n  thenar skill list\n  thenar doctor                  with a phone plugged in\n  \
                thenar mcp config claude-code  to give an agent the phone";
    let ending = if as_planned {
        next
    } else {
        "The demo did not go as planned. A rule in policy.toml may be why: thenar policy show"
    };
    context.out.show(&json!({"tasks": tasks}), || ending.into())?;
    if as_planned { out::DONE } else { Ok(ExitCode::FAILURE) }
}
