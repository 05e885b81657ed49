//! The loop with a model: it picks skills, and the host runs them and says what came of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::Engine as _;
use serde::Deserialize;
use serde_json::{Value, json};
use thenar_core::model_text::{error_lines, output_lines};
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Capability, CheckSource, Error, Result, code};
use thenar_engine::{Entry, Origin, ToolDescription};

use crate::conversation::{Conversation, ScreenReport};
use crate::goal::names_skill;
use crate::goal_run::{FINISH, GoalRun, Observation, Reached};
use crate::own_tools::{self, Finish, NOTE, Note};
use crate::placeholders::has_placeholder;
use crate::prompt::{Picture, Prompt, Tool};
use crate::reply::{Call, Reply, Usage, cut_off};
use crate::{Provider, briefing};

const MAX_CALLS_AT_ONCE: usize = 8;
/// The model is told twice that it has not arrived on one screen. The third time ends the task.
const MAX_FALSE_FINISHES: u32 = 3;
const BYTES_PER_TOKEN: usize = 4;
/// A picture is charged by its size in pixels, not by its bytes. This is a rough figure for one.
const PICTURE_TOKENS: u64 = 1_600;
/// What built-in skills say of the screen. The planner looks for itself, and says it the same way
/// for any skill.
const SCREEN_FIELDS: [&str; 9] =
    ["changed", "new_page", "settled", "app", "activity", "title", "hash", "diff", "view"];

const SCREENSHOT: &str = "ui.screenshot";
/// These are of use only to a model that is sent pictures.
const NEED_PICTURES: [&str; 2] = [SCREENSHOT, "ui.tap_point"];

/// What comes after a call.
enum Next {
    Go,
    /// The calls after it in the reply rest on something that did not happen.
    Halt,
    Done(Reached),
}

struct ModelLoop<'a> {
    goal_run: &'a mut GoalRun,
    system: String,
    conversation: Conversation,
    skills: Vec<Arc<Entry>>,
    now: Observation,
    /// Actions that changed nothing, each with its screen.
    ineffective_calls: HashSet<String>,
    /// The screens on which the model has been told not to repeat itself.
    warned: HashSet<String>,
    false_finishes: HashMap<String, u32>,
    /// The conditions of the last finish that failed.
    claimed: Vec<String>,
    /// The last reply held an invalid call, so this one is its repair.
    repairing: bool,
    made_invalid_call: bool,
    has_acted: bool,
}

impl ModelLoop<'_> {
    async fn ask(&mut self, provider: &Provider) -> Result<Reply> {
        self.skills = self.goal_run.context.tools()?;
        self.skills.retain(|entry| !names_skill(&self.goal_run.goal.forbid, &entry.skill.name));
        if !self.goal_run.context.config().model.screenshots {
            self.skills.retain(|entry| !NEED_PICTURES.contains(&entry.skill.name.as_str()));
        }
        let secrets = self.goal_run.context.secrets()?;
        let of_skill = |entry: &Arc<Entry>| {
            let ToolDescription { description, input_schema: schema } = entry.as_tool(&secrets);
            Tool::new(&entry.skill.tool_name(), &description, schema)
        };
        let prompt = Prompt {
            system: Some(self.system.clone()),
            messages: self.conversation.messages(),
            tools: self.skills.iter().map(of_skill).chain(own_tools::all()).collect(),
        };
        let goal_run = &mut *self.goal_run;
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let request_bytes = provider.request(&prompt).to_string().len();
        let prompt_tokens = match &self.conversation.picture {
            Some(picture) => {
                estimate(request_bytes.saturating_sub(picture.base64.len())) + PICTURE_TOKENS
            }
            None => estimate(request_bytes),
        };
        let limit = goal_run.context.config().budget.agent_tokens;
        if goal_run.tokens + prompt_tokens > limit.into() {
            return Err(Error::new(
                code::BUDGET_EXCEEDED,
                format!("the goal was not reached within {limit} tokens"),
            )
            .hint("The operator can raise budget.agent_tokens in config.toml.")
            .detail("limit", "tokens"));
        }
        let round = &mut goal_run.round;
        let reply = provider.complete(&prompt, &mut round.retries).await?;
        let written = reply
            .calls
            .iter()
            .map(|call| call.name.len() + call.arguments.to_string().len())
            .sum::<usize>();
        let estimated =
            Usage { prompt_tokens, completion_tokens: estimate(written + reply.text.len()) };
        let usage = reply.usage.unwrap_or(estimated);
        round.prompt_tokens = usage.prompt_tokens;
        round.completion_tokens = usage.completion_tokens;
        round.text = shorten(reply.text.trim(), 2_000);
        round.tokens_estimated = reply.usage.is_none();
        goal_run.tokens += usage.prompt_tokens + usage.completion_tokens;
        goal_run.save_round()?;
        Ok(reply)
    }

    /// Tells the model of an error, with what the screen shows now.
    fn report_error(&mut self, call: Option<&str>, error: Error, advice: &str) -> Result<Next> {
        let verdict = format!("{}. {advice}", one_line(&error.code));
        self.conversation.add_host_turn(
            call,
            verdict,
            &error_lines(&error),
            ScreenReport::Changes(&self.now),
        );
        match call {
            Some(_) => self.goal_run.update_last_call(|call| call.error = Some(error)),
            None => self.goal_run.round.error = Some(error),
        }
        Ok(Next::Halt)
    }

    fn repair(&mut self, call: Option<&str>, cause: Error) -> Result<Next> {
        let why = cause.message.clone();
        self.made_invalid_call = true;
        let next =
            self.report_error(call, cause, "Nothing was done. Answer with a corrected tool call.");
        if self.repairing {
            return Err(Error::new(
                code::MODEL_FAILED,
                format!("the model made no valid call, twice in a row: {why}"),
            )
            .hint("Use a model that can call tools, and a server that has that turned on."));
        }
        next
    }

    async fn finish(&mut self, call: Option<&str>, finish: Finish) -> Result<Next> {
        let summary = shorten(finish.summary.unwrap_or_default().trim(), 2_000);
        let placeholders = &self.conversation.placeholders;
        let resolve_all = |texts: &[String]| -> Vec<String> {
            texts.iter().map(|text| placeholders.resolve(text)).collect()
        };
        let summary = placeholders.resolve(&summary);
        if finish.gave_up == Some(true) {
            return Err(Error::new(
                code::NOT_VERIFIED,
                format!("the model gave up: {}", quote(&one_line(&summary))),
            ));
        }
        let quoted = finish.support.unwrap_or_default();
        let support = resolve_all(&quoted);
        // Saying nothing does not take back what it has claimed.
        let mut own = resolve_all(&finish.conditions.unwrap_or_default());
        if own.is_empty() {
            own = self.claimed.clone();
        }
        if let Some(unseen) = quoted.iter().find(|text| !self.conversation.phone_has_shown(text)) {
            let unseen = quote(&shorten(unseen, 200));
            return self.repair(call, Error::invalid(format!("the phone has not shown {unseen}")));
        }
        let claimed = own.clone();
        let nothing_to_check = own.is_empty()
            && support.is_empty()
            && !self.has_acted
            && self.goal_run.context.acceptance().is_empty();
        let checked = if nothing_to_check {
            let message = "nothing was done, and no condition shows that the goal is reached";
            Err(Error::new(code::NOT_VERIFIED, message))
        } else {
            self.goal_run.finish(own, CheckSource::Model).await
        };
        match checked {
            Ok(checked_by) => Ok(Next::Done(Reached { checked_by, summary, support })),
            Err(error) if error.is(code::INVALID_ARGUMENT) => self.repair(call, error),
            Err(error) => {
                self.now = self.goal_run.observe().await?;
                self.claimed = claimed;
                let count = self.false_finishes.entry(self.now.state()).or_default();
                *count += 1;
                if *count == MAX_FALSE_FINISHES {
                    return Err(error);
                }
                self.report_error(
                    call,
                    error,
                    "The host does not see the goal reached. Go on, or finish with gave_up.",
                )
            }
        }
    }

    /// Models often say that they are done instead of calling `finish`. The caller's acceptance can
    /// settle that.
    async fn answer_text_only_reply(&mut self) -> Result<Next> {
        let summary = self.goal_run.round.text.clone();
        if !self.goal_run.context.acceptance().is_empty()
            && let Ok(checked_by) = self.goal_run.finish(Vec::new(), CheckSource::Model).await
        {
            let summary = self.conversation.placeholders.resolve(&summary);
            return Ok(Next::Done(Reached { checked_by, summary, support: Vec::new() }));
        }
        self.repair(None, Error::invalid("the reply has text but no tool call"))
    }

    /// A key that is equal for two calls that mean the same on this screen, such as a tap by ref
    /// and one by label.
    async fn call_key(&self, entry: &Entry, input: &Value) -> Result<String> {
        let mut input = input.clone();
        if entry.origin == Origin::BuiltIn
            && let Some(target) = input["target"].as_str()
        {
            let found = self.goal_run.context.call("ui.find", &json!({"target": target})).await;
            let found = found.map(|task| task.output["elements"].clone()).unwrap_or_default();
            let all = found.as_array().map(Vec::as_slice).unwrap_or_default();
            let controls: Vec<&Value> =
                all.iter().filter(|one| all.len() == 1 || one["role"] != "text").collect();
            if let [only] = controls.as_slice() {
                input["target"] = only["ref"].clone();
            }
        }
        if let Some(fields) = input.as_object_mut() {
            fields.retain(|_, value| value != false);
        }
        input.sort_all_objects();
        Ok(format!("{} {} {input}", self.now.state(), entry.skill.name))
    }

    async fn has_changed_nothing_before(&mut self, entry: &Entry, input: &Value) -> Result<bool> {
        let here = format!("{} {} ", self.now.state(), entry.skill.name);
        if !self.ineffective_calls.iter().any(|key| key.starts_with(&here)) {
            return Ok(false);
        }
        // The screen may have moved on while the model thought.
        self.now = self.goal_run.observe().await?;
        Ok(self.ineffective_calls.contains(&self.call_key(entry, input).await?))
    }

    /// Only the text that `ui.type` types is resolved, so no link and no stranger's skill gets a
    /// value that the model has not seen.
    async fn with_values(&self, entry: &Entry, mut input: Value) -> Result<Value> {
        let mut text = None;
        if entry.skill.name == "ui.type"
            && let Some(Value::String(given)) = input.get_mut("text")
        {
            text = Some(std::mem::take(given));
        }
        if has_placeholder(&input.to_string()) {
            return Err(Error::invalid(
                "a placeholder works only in ui_type's text and in finish. Name an element by its ref",
            ));
        }
        if let Some(text) = text {
            let placeholders = &self.conversation.placeholders;
            for hidden in placeholders.used_in(&text)? {
                self.goal_run.context.note_redacted_value(&hidden.value, &hidden.source).await;
            }
            input["text"] = placeholders.resolve(&text).into();
        }
        Ok(input)
    }

    async fn run_skill(&mut self, id: &str, entry: &Entry, input: Value) -> Result<Next> {
        let name = &entry.skill.name;
        let acts = entry.skill.acts();
        if acts && self.has_changed_nothing_before(entry, &input).await? {
            let error = Error::new(
                code::NO_PROGRESS,
                format!("this call of {name} has changed nothing here before"),
            );
            if !self.warned.insert(self.now.state()) {
                return Err(Error {
                    message: format!("the model insists: {}", error.message),
                    ..error
                });
            }
            return self.report_error(
                Some(id),
                error,
                "It was not sent. Do something else; repeating it ends the task.",
            );
        }
        let mut task = self.goal_run.run(name, &input).await?;
        // The model must not look for a way around the operator's refusal.
        if let Some(error) = task.error.take_if(|error| acts && error.is(code::POLICY_DENIED)) {
            return Err(error);
        }
        let before = std::mem::replace(&mut self.now, self.goal_run.observe().await?);
        let changed = before.state() != self.now.state();
        if let Some(error) =
            task.error.take_if(|error| error.is(code::INVALID_ARGUMENT) && !changed)
        {
            return self.repair(Some(id), error);
        }
        if acts {
            self.goal_run.update_last_call(|call| call.changed = Some(changed));
            self.has_acted |= changed || task.verified;
            if !changed {
                self.ineffective_calls.insert(self.call_key(entry, &input).await?);
            }
        }
        let effect = if changed {
            "The screen changed."
        } else if acts {
            "Nothing changed."
        } else {
            ""
        };
        if let Some(error) = task.error {
            return self.report_error(Some(id), error, effect);
        }
        // With bounds or a later page of a long view, the skill's own view is what was asked for.
        let own_view =
            name == "ui.observe" && input.as_object().is_some_and(|input| !input.is_empty());
        if entry.origin == Origin::BuiltIn
            && let Some(fields) = task.output.as_object_mut()
            && fields.contains_key("hash")
        {
            fields.retain(|key, _| {
                !SCREEN_FIELDS.contains(&key.as_str()) || own_view && key == "view"
            });
        }
        if name == SCREENSHOT {
            let field = |key: &str| task.output[key].as_str().unwrap_or_default();
            let bytes = self.goal_run.context.artifact(&task, field("artifact"))?;
            self.conversation.picture = Some(Picture {
                media_type: field("media_type").into(),
                base64: base64::engine::general_purpose::STANDARD.encode(bytes),
            });
        }
        let output = output_lines(&task.output);
        // A stranger's skill could say anything, and an acting one repeats its input.
        if entry.origin == Origin::BuiltIn && !entry.skill.has(Capability::Text) {
            self.conversation.add_phone_text(&output.join("\n"), None);
        }
        let verdict = format!("Done{}. {effect}", if task.verified { ", verified" } else { "" });
        let screen = if name == "ui.observe" && !own_view {
            ScreenReport::Whole(&self.now)
        } else {
            ScreenReport::Changes(&self.now)
        };
        self.conversation.add_host_turn(Some(id), verdict.trim().into(), &output, screen);
        Ok(Next::Go)
    }

    async fn answer(&mut self, call: &Call) -> Result<Next> {
        let id = Some(call.id.as_str());
        // Some models write a skill's name with its dots.
        let name = call.name.replace('.', "_");
        let known = self
            .goal_run
            .context
            .skills()?
            .into_iter()
            .find(|entry| entry.skill.tool_name() == name);
        let skill = known.map_or(call.name.clone(), |entry| entry.skill.name.clone());
        self.goal_run.record_call(&skill, &call.arguments)?;
        if name != FINISH && names_skill(&self.goal_run.goal.forbid, &skill) {
            return self.repair(
                id,
                Error::invalid(format!("the caller has forbidden {}", shorten(&skill, 80))),
            );
        }
        if !call.arguments.is_object() {
            return self.repair(id, Error::invalid("the arguments are not a JSON object"));
        }
        if name == FINISH {
            return match Finish::deserialize(&call.arguments) {
                Ok(finish) => self.finish(id, finish).await,
                Err(cause) => self.repair(
                    id,
                    Error::invalid(format!("the arguments of finish are wrong: {cause}")),
                ),
            };
        }
        if name == NOTE {
            let Ok(Note { text }) = Note::deserialize(&call.arguments) else {
                return self.repair(id, Error::invalid("note needs a text"));
            };
            self.conversation.add_note(&text);
            self.conversation.add_host_turn(id, "Noted.".into(), &[], ScreenReport::Nothing);
            return Ok(Next::Go);
        }
        let Some(entry) = self.skills.iter().find(|entry| entry.skill.tool_name() == name).cloned()
        else {
            let tools = self
                .skills
                .iter()
                .map(|entry| entry.skill.tool_name())
                .chain([NOTE.into(), FINISH.into()]);
            return self
                .repair(id, Error::unknown(code::INVALID_ARGUMENT, "tool", &call.name, tools));
        };
        let accepted = async {
            entry.check_steps_offered(&call.arguments, &self.skills)?;
            entry.skill.accept(self.with_values(&entry, call.arguments.clone()).await?)
        };
        match accepted.await {
            Ok(input) => {
                if entry.skill.has(Capability::Text) {
                    self.conversation.add_typed(&call.arguments);
                }
                self.run_skill(&call.id, &entry, input).await
            }
            Err(mut error) => {
                // A hint that names a command is for a person with a shell.
                error.hint = error.hint.filter(|hint| !hint.contains("thenar skill"));
                self.repair(id, error)
            }
        }
    }

    async fn round(&mut self, provider: &Provider) -> Result<Next> {
        self.goal_run.begin_round()?;
        let mut reply = self.ask(provider).await?;
        reply.calls.truncate(MAX_CALLS_AT_ONCE);
        if reply.is_cut_off {
            // Half a call can still be valid, and mean something else.
            reply.calls.clear();
        }
        self.conversation.add_model_turn(&mut reply);
        self.repairing = std::mem::take(&mut self.made_invalid_call);
        if reply.is_cut_off {
            return self.repair(None, Error { hint: None, ..cut_off() }).map_err(|_| cut_off());
        }
        let calls = reply.calls;
        let mut next =
            if calls.is_empty() { self.answer_text_only_reply().await? } else { Next::Go };
        for call in &calls {
            match next {
                Next::Go => next = self.answer(call).await?,
                Next::Halt | Next::Done(_) => {
                    let verdict = "Not run, since a call before it failed.".into();
                    self.conversation.add_host_turn(
                        Some(&call.id),
                        verdict,
                        &[],
                        ScreenReport::Nothing,
                    );
                }
            }
        }
        Ok(next)
    }
}

pub(crate) async fn reach_goal(goal_run: &mut GoalRun, provider: &Provider) -> Result<Reached> {
    let now = goal_run.observe().await?;
    let system = briefing::system_message(goal_run);
    let mut conversation = Conversation::default();
    conversation.set_apps(briefing::apps(goal_run).await?);
    conversation.add_host_turn(None, briefing::goal(goal_run), &[], ScreenReport::Whole(&now));
    let mut model_loop = ModelLoop {
        goal_run,
        system,
        conversation,
        skills: Vec::new(),
        now,
        ineffective_calls: HashSet::new(),
        warned: HashSet::new(),
        false_finishes: HashMap::new(),
        claimed: Vec::new(),
        repairing: false,
        made_invalid_call: false,
        has_acted: false,
    };
    loop {
        if let Next::Done(reached) = model_loop.round(provider).await? {
            return Ok(reached);
        }
    }
}
