//! Running a flow: its hooks, conditions, loops and retries.

mod apps;
mod input;
mod looking;
mod pictures;
mod state;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use thenar_core::{Action, Error, Outcome, PhoneCalls, Result, code, locked};
use thenar_gate::Gate;

use self::state::{LOOKUP, Run, SHORT_LOOKUP};
pub use self::state::{Record, UnderWay};
use super::command::{Body, Command, Condition, Flow, Step};
use super::script::{Scripts, is_true};
use crate::settings::Settings;
use crate::source::Source;

const MAX_RETRIES: f64 = 3.0;

/// What `optional` and `retry` may pass over. A refusal, a doubt and a script's error never are.
fn is_miss(error: &Error) -> bool {
    let misses = [
        code::TARGET_NOT_FOUND,
        code::TARGET_COVERED,
        code::TARGET_DISABLED,
        code::NOT_VERIFIED,
        code::SCREEN_CHANGED,
        code::SCREEN_UNREADABLE,
        code::APP_NOT_FOUND,
        code::LAUNCH_FAILED,
        code::ANDROID_REFUSED,
        code::UNSUPPORTED,
    ];
    error.outcome != Outcome::Unknown && misses.contains(&error.code.as_str())
}

impl Run<'_> {
    /// The error says which part does not hold.
    async fn check(&mut self, condition: &Condition, wait: Duration) -> Result<()> {
        let unmet = |message: String| Error::new(code::NOT_VERIFIED, message);
        if condition.is_for_other_platform {
            return Err(unmet("the platform is Android".into()));
        }
        if let Some(truth) = &condition.truth {
            let value = self.scripts.fill(truth.trim()).await?;
            if !is_true(&value) {
                return Err(unmet(format!("{truth} is not true"))
                    .detail("expected", "true")
                    .detail("saw", value));
            }
        }
        let deadline = self.deadline(wait);
        if let Some(selector) = &condition.visible {
            let selector = self.filled(selector).await?;
            self.wait_for(&selector, deadline).await?;
        }
        if let Some(selector) = &condition.not_visible {
            let selector = self.filled(selector).await?;
            self.wait_for_absence(&selector, deadline).await?;
        }
        Ok(())
    }

    async fn holds(&mut self, condition: &Condition) -> Result<bool> {
        match self.check(condition, SHORT_LOOKUP).await {
            Ok(()) => Ok(true),
            Err(error) if error.is(code::NOT_VERIFIED) || error.is(code::TARGET_NOT_FOUND) => {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    /// Runs the hook even after a failure, which then stays the one that is reported.
    async fn complete(&mut self, hook: &[Step], body: Result<()>) -> Result<()> {
        let Err(error) = body else { return self.steps(hook).await };
        if hook.is_empty() {
            return Err(error);
        }
        let mut failed = std::mem::take(&mut self.record().under_way);
        if failed.screen.is_empty() {
            failed.screen = self.gate.keep_failed_screen().await.unwrap_or_default();
        }
        // If the task ends during the hook, this is still where it failed.
        self.record().interrupted.push(failed);
        if let Err(later) = self.steps(hook).await {
            self.warn(format!("onFlowComplete failed too: {}", later.message));
        }
        let mut record = self.record();
        record.under_way = record.interrupted.pop().unwrap_or_default();
        Err(error)
    }

    async fn flow(&mut self, flow: &Flow) -> Result<()> {
        self.scripts.define(&flow.env).await?;
        let mut body = self.steps(&flow.on_start).await;
        if body.is_ok() {
            body = self.steps(&flow.steps).await;
        }
        self.complete(&flow.on_complete, body).await
    }

    /// Variables that are set inside it last only as long.
    async fn body(&mut self, body: &Body, env: &[(String, String)]) -> Result<()> {
        let outer = self.scripts.variables.clone();
        self.scripts.define(env).await?;
        let ended = match body {
            Body::File(flow) => self.flow(flow).await,
            Body::Steps(steps) => self.steps(steps).await,
        };
        self.scripts.variables = outer;
        ended
    }

    async fn run_script(&mut self, script: &Arc<Source>, env: &[(String, String)]) -> Result<()> {
        let outer = self.scripts.variables.clone();
        self.scripts.define(env).await?;
        // Its last value is of no use, and may have no form as text.
        let ended = self.scripts.evaluate(&format!("{}\n;undefined", script.text)).await;
        self.scripts.variables = outer;
        if let Err(error) = &ended
            && let Some(line) = error.details.get("line").and_then(|line| line.as_u64())
        {
            self.record().under_way.script_line = Some(script.place(line as usize));
        }
        ended.map(drop)
    }

    async fn repeat(
        &mut self,
        steps: &[Step],
        times: Option<&str>,
        condition: &Condition,
    ) -> Result<()> {
        let times = self.number(times).await?.unwrap_or(f64::INFINITY);
        let mut done = 0.0;
        while done + 1.0 <= times && self.holds(condition).await? {
            self.steps(steps).await?;
            done += 1.0;
            // A loop that touches nothing must still let the case run out of time.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    async fn retry(
        &mut self,
        body: &Body,
        env: &[(String, String)],
        retries: Option<&str>,
    ) -> Result<()> {
        let retries = self.number(retries).await?.unwrap_or(1.0).min(MAX_RETRIES) as u32;
        let depth = self.record().under_way.steps.len();
        let payments = self.gate.payments().await?;
        for _ in 0..retries {
            match self.body(body, env).await {
                Err(error) if is_miss(&error) && self.gate.payments().await? == payments => {
                    self.pass_over(depth, "It was tried again", &error);
                }
                Err(error) if is_miss(&error) => {
                    return Err(
                        error.hint("It was not tried again, since a step of it may have paid.")
                    );
                }
                ended => return ended,
            }
        }
        self.body(body, env).await
    }

    async fn command(&mut self, step: &Step) -> Result<()> {
        let wait = if step.optional { SHORT_LOOKUP } else { LOOKUP };
        match &step.command {
            Command::Nothing => Ok(()),
            Command::Assert { condition, timeout } => {
                let wait = self.milliseconds(timeout.as_deref(), LOOKUP).await?;
                self.check(condition, wait).await
            }
            Command::AssertDarkMode(wanted) => self.assert_dark_mode(*wanted).await,
            Command::AssertScreenshot(check) => {
                self.assert_screenshot(check, &step.place.source).await
            }
            Command::Tap(tap) => self.tap(tap, wait).await,
            Command::Swipe { swipe, milliseconds } => self.swipe(swipe, *milliseconds, wait).await,
            Command::Scroll => self.scroll(thenar_core::Direction::Down).await.map(drop),
            Command::ScrollUntilVisible(search) => self.scroll_until_visible(search).await,
            Command::WaitForStillness { timeout } => {
                self.wait_for_stillness(timeout.as_deref()).await
            }
            Command::Key(key) => self.gate.act(Action::Key(*key)).await.map(drop),
            Command::InputText(template) => {
                let text = self.scripts.fill(template).await?;
                if text == "undefined" && *template != text {
                    self.warn(format!("{template} has no value, so \"undefined\" was typed"));
                }
                self.input(text).await
            }
            Command::InputRandom(kind) => self.input(kind.draw()).await,
            Command::EraseText(count) => self.erase(*count).await,
            Command::CopyTextFrom(selector) => self.copy_text(selector, wait).await,
            Command::SetClipboard(text) => {
                self.scripts.copied_text = Some(self.scripts.fill(text).await?);
                Ok(())
            }
            Command::PasteText => {
                self.input(self.scripts.copied_text.clone().unwrap_or_default()).await
            }
            Command::Launch(launch) => self.launch(launch).await,
            Command::Stop(app) => self.stop(app).await,
            Command::Kill(app) => self.kill(app).await,
            Command::ClearState(app) => self.clear_state(app).await,
            Command::SetPermissions { app, permissions } => {
                self.set_permissions(app, permissions).await
            }
            Command::OpenLink { link, in_browser } => {
                self.open_link(if *in_browser { None } else { Some(self.main_app) }, link).await
            }
            Command::SetState { name, value } => self.set_state(*name, value).await,
            Command::Toggle(name) => self.toggle(*name).await,
            Command::SetOrientation(orientation) => self.set_orientation(orientation).await,
            Command::Travel { points, metres_a_second } => {
                self.travel(points, *metres_a_second).await
            }
            Command::AddMedia(files) => self.add_media(files).await,
            Command::TakeScreenshot { path, crop } => {
                self.take_screenshot(path, crop.as_ref()).await
            }
            Command::StartRecording(path) => self.start_recording(path).await,
            Command::StopRecording => self.stop_recording().await,
            Command::EvalScript(script) => self.scripts.fill(script).await.map(drop),
            Command::RunScript { script, env, when } => {
                if self.holds(when).await? {
                    self.run_script(script, env).await
                } else {
                    Ok(())
                }
            }
            Command::RunFlow { body, env, when } => {
                if self.holds(when).await? {
                    self.body(body, env).await
                } else {
                    Ok(())
                }
            }
            Command::Repeat { steps, times, condition } => {
                self.repeat(steps, times.as_deref(), condition).await
            }
            Command::Retry { body, env, max_retries } => {
                self.retry(body, env, max_retries.as_deref()).await
            }
        }
    }

    /// A step that fails stays among those under way, for the report.
    async fn step(&mut self, step: &Step) -> Result<()> {
        let depth = self.record().begin(step);
        let interactions_before = self.interactions;
        let ended = self.command(step).await;
        for line in std::mem::take(&mut self.scripts.log) {
            self.record().add_to_trail(format!("console: {line}"));
        }
        match ended {
            // One that holds other steps is an interaction if any of them was.
            Ok(()) if step.command.restarts_wait() || self.interactions > interactions_before => {
                self.interactions += 1;
                self.last_interaction = self.gate.clock();
            }
            Ok(()) => {}
            Err(error) if step.optional && is_miss(&error) => {
                self.pass_over(depth, "It is optional", &error);
            }
            Err(error) => return Err(error),
        }
        self.record().under_way.steps.truncate(depth);
        Ok(())
    }

    fn steps<'s>(&'s mut self, steps: &'s [Step]) -> BoxFuture<'s, Result<()>> {
        async move {
            for step in steps {
                tokio::task::consume_budget().await;
                self.step(step).await?;
            }
            Ok(())
        }
        .boxed()
    }
}

/// `scripts` has the variables that the flow starts with.
pub async fn run(
    flow: &Flow,
    gate: &Gate,
    scripts: Scripts,
    settings: &Settings,
    record: &Mutex<Record>,
) -> Result<()> {
    locked(record).task = Some(gate.authority.task.clone());
    let mut run = Run {
        gate,
        main_app: &flow.app,
        scripts,
        settings,
        record,
        last_interaction: gate.clock(),
        interactions: 0,
    };
    let ended = run.flow(flow).await;
    let recording = run.stop_recording().await;
    ended.and(recording)
}
