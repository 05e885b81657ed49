//! Whether each skill of a package can start. Its real component runs, with no phone, as far as its
//! first call.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_core::{
    Action, Change, Collection, DeviceOp, ElementInfo, Error, PhoneCalls, Picture, Result,
    ScreenInfo, ScreenshotOptions, Search, SkillCalls, ViewOptions, code,
};
use thenar_engine::Loaded;
use thenar_sandbox::Sandbox;
use tokio::sync::Notify;

/// What every SDK says, after a skill's name, when its code lacks that skill.
const NO_FUNCTION: &str = " is in skill.toml";
/// An SDK looks for the function at once, so code that is still busy has one.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

/// A host that answers no call.
#[derive(Default)]
struct FirstCall(Notify);

impl FirstCall {
    async fn stop<T>(&self) -> T {
        self.0.notify_one();
        std::future::pending().await
    }
}

macro_rules! stop_at {
    ($($function:ident($($argument:ty),*) -> $reply:ty;)+) => {
        #[async_trait]
        impl PhoneCalls for FirstCall {
            $(async fn $function(&self, $(_: $argument),*) -> Result<$reply> {
                self.stop().await
            })+
        }
    };
}

stop_at! {
    look(ViewOptions) -> ScreenInfo;
    find(&str) -> Vec<ElementInfo>;
    wait_until(&str, u32) -> ScreenInfo;
    act(Action) -> Change;
    scroll_to(Search) -> Change;
    collect(Search) -> Collection;
    finish_verify(Vec<String>) -> bool;
    screenshot(ScreenshotOptions) -> Picture;
    run_device_op(DeviceOp) -> Value;
    read_text(ViewOptions) -> ScreenInfo;
    locate(&str) -> ElementInfo;
    payments() -> u32;
}

#[async_trait]
impl SkillCalls for FirstCall {
    async fn call_skill(&self, _: &str, _: &str) -> Result<String> {
        self.stop().await
    }

    fn log(&self, _: &str, _: &str) -> Result<()> {
        Ok(())
    }
}

/// The error names every skill that cannot start.
pub async fn check_starts(package: &Loaded, sandbox: &Sandbox) -> Result<()> {
    let mut problems = Vec::new();
    for skill in package.manifest.skills.iter().filter(|skill| skill.steps.is_none()) {
        let host = Arc::new(FirstCall::default());
        let limits = skill.limits.for_guest();
        let started = sandbox.start(package.component(), limits, host.clone(), Arc::default());
        let instance = tokio::select! {
            instance = started => instance,
            () = host.0.notified() => continue,
        };
        let instance = match instance {
            Ok(instance) => instance,
            Err(error) => {
                problems.push(format!("{}: {}", skill.name, error.message));
                continue;
            }
        };
        // Without the inputs that it needs, a crash may be its answer to their absence.
        let defaults = skill.accept(json!({})).ok();
        let input = defaults.as_ref().map_or("{}".into(), Value::to_string);
        tokio::select! {
            ended = instance.run(&skill.name, &input) => match ended {
                Ok(Err(failure)) if failure.message.starts_with(&format!("{}{NO_FUNCTION}", skill.name)) => {
                    problems.push(failure.message);
                }
                Err(crash) if defaults.is_some() => problems.push(format!("{}: {}", skill.name, crash.message)),
                Ok(_) | Err(_) => {}
            },
            () = host.0.notified() => {}
            () = tokio::time::sleep(PATIENCE) => {}
        }
    }
    if problems.is_empty() {
        return Ok(());
    }
    let name = &package.manifest.package.name;
    Err(Error::new(code::INVALID_PACKAGE, format!("{name} cannot start: {}", problems.join("; ")))
        .hint("Each [[skill]] needs steps, or a function of its name and limits that let it load."))
}
