//! The loop with a model: it picks skills, and the host runs them and says what came of it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::told::{error_lines, output_lines};
use thenar_core::{CheckSource, Error, Result, code};
use thenar_engine::{Entry, Origin};

use crate::Provider;
use crate::conversation::Conversation;
use crate::goal::names;
use crate::pursuit::{FINISH, Pursuit, Reached, Sight};
use crate::reply::{Call, Reply};

const MAX_CALLS_AT_ONCE: usize = 8;
/// The model is told twice that it has not arrived on one screen. The third time ends the task.
const MAX_FALSE_FINISHES: u32 = 3;
const BYTES_PER_TOKEN: usize = 4;
/// What built-in skills say of the screen. The planner looks for itself, and says it the same way for any skill.
const OF_THE_SCREEN: [&str; 9] = ["changed", "new_page", "settled", "app", "activity", "title", "hash", "diff", "view"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Finish {
    summary: Option<String>,
    conditions: Option<Vec<String>>,
    gave_up: Option<bool>,
}

pub(crate) fn tool(name: &str, description: &str, parameters: Value) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

pub(crate) const CONDITIONS: &str = "What the screen shows once the goal is reached, and did not before. Each is a whole \
label, or terms such as: label=\"Dark theme\" checked=true, or title=Battery, or app=com.android.settings";

fn finish_tool() -> Value {
    let properties = json!({
        "conditions": {"type": "array", "items": {"type": "string"}, "description": CONDITIONS},
        "summary": {"type": "string", "description": "What was done, the answer, or why it cannot be done"},
        "gave_up": {"type": "boolean"},
    });
    tool(FINISH, "End the task. The host checks the screen.", json!({"type": "object", "properties": properties}))
}

/// What comes after a call.
enum Next {
    Go,
    /// The calls after it in the reply rest on something that did not happen.
    Halt,
    Done(Reached),
}

struct Turns<'a> {
    pursuit: &'a mut Pursuit,
    conversation: Conversation,
    skills: Vec<Arc<Entry>>,
    now: Sight,
    /// Actions that changed nothing, each with its screen.
    idle: HashSet<String>,
    /// The screens on which the model has been told not to repeat itself.
    warned: HashSet<String>,
    false_finishes: HashMap<String, u32>,
    /// The conditions of the last finish that failed.
    claimed: Vec<String>,
    /// The last reply held an invalid call, so this one is its repair.
    repairing: bool,
    invalid: bool,
    has_acted: bool,
}

impl Turns<'_> {
    async fn ask(&mut self, provider: &Provider) -> Result<Reply> {
        self.skills = self.pursuit.pilot.tools()?;
        self.skills.retain(|entry| !names(&self.pursuit.goal.forbid, &entry.skill.name));
        let of_skill = |entry: &Arc<Entry>| {
            let (description, schema) = entry.as_tool();
            tool(&entry.skill.tool_name(), &description, schema)
        };
        let tools: Vec<Value> = self.skills.iter().map(of_skill).chain([finish_tool()]).collect();
        let (messages, pursuit) = (self.conversation.messages(), &mut *self.pursuit);
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let prompt = estimate(json!([messages, tools]).to_string().len());
        let limit = pursuit.pilot.config().budget.agent_tokens;
        if pursuit.tokens + prompt > limit.into() {
            return Err(Error::new(code::BUDGET_EXCEEDED, format!("the goal was not reached within {limit} tokens"))
                .hint("The operator can raise budget.agent_tokens in config.toml.")
                .detail("limit", "tokens"));
        }
        let round = &mut pursuit.round;
        let reply = provider.complete(&messages, &tools, &mut round.retries).await?;
        let written = reply.calls.iter().map(|call| call.name.len() + call.arguments.to_string().len()).sum::<usize>();
        (round.prompt_tokens, round.completion_tokens) =
            reply.usage.unwrap_or((prompt, estimate(written + reply.text.len())));
        (round.text, round.tokens_estimated) = (shorten(reply.text.trim(), 2_000), reply.usage.is_none());
        pursuit.tokens += round.prompt_tokens + round.completion_tokens;
        pursuit.keep().map(|()| reply)
    }

    /// Tells the model of an error, with what the screen shows now.
    fn send_back(&mut self, call: Option<&str>, error: Error, advice: &str) -> Result<Next> {
        let verdict = format!("{}. {advice}", one_line(&error.code));
        self.conversation.tell(call, verdict, &error_lines(&error), Some(&self.now), false);
        match call {
            Some(_) => self.pursuit.amend(|call| call.error = Some(error)),
            None => self.pursuit.round.error = Some(error),
        }
        Ok(Next::Halt)
    }

    fn repair(&mut self, call: Option<&str>, cause: Error) -> Result<Next> {
        let (repairing, why) = (self.repairing, cause.message.clone());
        self.invalid = true;
        let next = self.send_back(call, cause, "Nothing was done. Answer with a corrected tool call.");
        if repairing {
            return Err(Error::new(code::MODEL_FAILED, format!("the model made no valid call, twice in a row: {why}"))
                .hint("Use a model that can call tools, and a server that has that turned on."));
        }
        next
    }

    async fn finish(&mut self, call: Option<&str>, finish: Finish) -> Result<Next> {
        let summary = shorten(finish.summary.unwrap_or_default().trim(), 2_000);
        if finish.gave_up == Some(true) {
            return Err(Error::new(code::NOT_VERIFIED, format!("the model gave up: {}", quote(&one_line(&summary)))));
        }
        // Saying nothing does not take back what it has claimed.
        let own = finish.conditions.filter(|own| !own.is_empty()).unwrap_or_else(|| self.claimed.clone());
        let claimed = own.clone();
        let checked = match own.is_empty() && !self.has_acted && self.pursuit.pilot.acceptance().is_empty() {
            true => {
                Err(Error::new(code::NOT_VERIFIED, "nothing was done, and no condition shows that the goal is reached"))
            }
            false => self.pursuit.finish(own, CheckSource::Model).await,
        };
        match checked {
            Ok(checked_by) => Ok(Next::Done((checked_by, summary))),
            Err(error) if error.is(code::INVALID_ARGUMENT) => self.repair(call, error),
            Err(error) => {
                (self.now, self.claimed) = (self.pursuit.look().await?, claimed);
                let count = self.false_finishes.entry(self.now.state()).or_default();
                *count += 1;
                if *count == MAX_FALSE_FINISHES {
                    return Err(error);
                }
                self.send_back(call, error, "The host does not see the goal reached. Go on, or finish with gave_up.")
            }
        }
    }

    /// Models often say that they are done instead of calling `finish`. The caller's acceptance can settle that.
    async fn only_text(&mut self) -> Result<Next> {
        let summary = self.pursuit.round.text.clone();
        if !self.pursuit.pilot.acceptance().is_empty()
            && let Ok(checked_by) = self.pursuit.finish(Vec::new(), CheckSource::Model).await
        {
            return Ok(Next::Done((checked_by, summary)));
        }
        self.repair(None, Error::invalid("the reply has text but no tool call"))
    }

    /// The same for two calls that mean the same on this screen, such as a tap by ref and one by label.
    async fn key(&self, entry: &Entry, input: &Value) -> Result<String> {
        let mut input = input.clone();
        if let Some(target) = input["target"].as_str().filter(|_| entry.origin == Origin::BuiltIn) {
            let found = self.pursuit.pilot.call("ui.find", &json!({"target": target})).await;
            let found = found.map(|task| task.output["elements"].clone()).unwrap_or_default();
            let all = found.as_array().map(Vec::as_slice).unwrap_or_default();
            let controls: Vec<&Value> = all.iter().filter(|one| all.len() == 1 || one["role"] != "text").collect();
            if let [only] = controls.as_slice() {
                input["target"] = only["ref"].clone();
            }
        }
        input.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| value != false));
        input.sort_all_objects();
        Ok(format!("{} {} {input}", self.now.state(), entry.skill.name))
    }

    async fn is_idle(&mut self, entry: &Entry, input: &Value) -> Result<bool> {
        let here = format!("{} {} ", self.now.state(), entry.skill.name);
        if !self.idle.iter().any(|key| key.starts_with(&here)) {
            return Ok(false);
        }
        // The screen may have moved on while the model thought.
        self.now = self.pursuit.look().await?;
        Ok(self.idle.contains(&self.key(entry, input).await?))
    }

    async fn run_skill(&mut self, id: &str, entry: &Entry, input: Value) -> Result<Next> {
        let (name, acts) = (&entry.skill.name, entry.skill.acts());
        if acts && self.is_idle(entry, &input).await? {
            let error = Error::new(code::NO_PROGRESS, format!("this call of {name} has changed nothing here before"));
            if !self.warned.insert(self.now.state()) {
                return Err(Error { message: format!("the model insists: {}", error.message), ..error });
            }
            return self.send_back(Some(id), error, "It was not sent. Do something else; repeating it ends the task.");
        }
        let mut task = self.pursuit.run(name, &input).await?;
        // The model must not look for a way around the operator's refusal.
        if let Some(error) = task.error.take_if(|error| acts && error.is(code::POLICY_DENIED)) {
            return Err(error);
        }
        let before = std::mem::replace(&mut self.now, self.pursuit.look().await?);
        let changed = before.state() != self.now.state();
        if let Some(error) = task.error.take_if(|error| error.is(code::INVALID_ARGUMENT) && !changed) {
            return self.repair(Some(id), error);
        }
        if acts {
            self.pursuit.amend(|call| call.changed = Some(changed));
            self.has_acted |= changed || task.verified;
            if !changed {
                self.idle.insert(self.key(entry, &input).await?);
            }
        }
        let effect = match (acts, changed) {
            (_, true) => "The screen changed.",
            (true, false) => "Nothing changed.",
            (false, false) => "",
        };
        if let Some(error) = task.error {
            return self.send_back(Some(id), error, effect);
        }
        // With bounds or a later page of a long view, the skill's own view is what was asked for.
        let own_view = name == "ui.observe" && input.as_object().is_some_and(|input| !input.is_empty());
        if let Some(fields) =
            task.output.as_object_mut().filter(|fields| entry.origin == Origin::BuiltIn && fields.contains_key("hash"))
        {
            fields.retain(|key, _| !OF_THE_SCREEN.contains(&key.as_str()) || own_view && key == "view");
        }
        let verdict = format!("Done{}. {effect}", if task.verified { ", verified" } else { "" });
        let whole = name == "ui.observe" && !own_view;
        self.conversation.tell(Some(id), verdict.trim().into(), &output_lines(&task.output), Some(&self.now), whole);
        Ok(Next::Go)
    }

    async fn answer(&mut self, call: &Call) -> Result<Next> {
        // Some models write a skill's name with its dots.
        let (id, name) = (Some(call.id.as_str()), call.name.replace('.', "_"));
        let known = self.pursuit.pilot.skills()?.into_iter().find(|entry| entry.skill.tool_name() == name);
        let skill = known.map_or(call.name.clone(), |entry| entry.skill.name.clone());
        self.pursuit.note(&skill, &call.arguments)?;
        if name != FINISH && names(&self.pursuit.goal.forbid, &skill) {
            return self.repair(id, Error::invalid(format!("the caller has forbidden {}", shorten(&skill, 80))));
        }
        if !call.arguments.is_object() {
            return self.repair(id, Error::invalid("the arguments are not a JSON object"));
        }
        if name == FINISH {
            return match Finish::deserialize(&call.arguments) {
                Ok(finish) => self.finish(id, finish).await,
                Err(cause) => self.repair(id, Error::invalid(format!("the arguments of finish are wrong: {cause}"))),
            };
        }
        let Some(entry) = self.skills.iter().find(|entry| entry.skill.tool_name() == name).cloned() else {
            let tools = self.skills.iter().map(|entry| entry.skill.tool_name()).chain([FINISH.into()]);
            return self.repair(id, Error::unknown(code::INVALID_ARGUMENT, "tool", &call.name, tools));
        };
        match entry.skill.accept(call.arguments.clone()) {
            Ok(input) => self.run_skill(&call.id, &entry, input).await,
            // Its hint is for a person with a shell.
            Err(error) => self
                .repair(id, Error { hint: error.hint.clone().filter(|hint| !hint.contains("thenar skill")), ..error }),
        }
    }

    async fn round(&mut self, provider: &Provider) -> Result<Next> {
        self.pursuit.begin_round()?;
        let Reply { text, mut calls, .. } = self.ask(provider).await?;
        calls.truncate(MAX_CALLS_AT_ONCE);
        self.conversation.heard(&text, &mut calls);
        self.repairing = std::mem::take(&mut self.invalid);
        let mut next = if calls.is_empty() { self.only_text().await? } else { Next::Go };
        for call in &calls {
            match next {
                Next::Go => next = self.answer(call).await?,
                _ => self.conversation.tell(
                    Some(&call.id),
                    "Not run, since a call before it failed.".into(),
                    &[],
                    None,
                    false,
                ),
            }
        }
        Ok(next)
    }
}

pub(crate) async fn pursue(pursuit: &mut Pursuit, provider: &Provider) -> Result<Reached> {
    let (now, mut conversation, pilot) = (pursuit.look().await?, Conversation::default(), &pursuit.pilot);
    let acceptance: String =
        pilot.acceptance().iter().map(|condition| format!("\nAt the end the host checks: {condition}")).collect();
    conversation.tell(None, pilot.mask(&format!("Goal: {}{acceptance}", pursuit.goal.goal)), &[], Some(&now), true);
    let (skills, idle, warned, false_finishes, claimed) = Default::default();
    let mut turns = Turns {
        pursuit,
        conversation,
        skills,
        now,
        idle,
        warned,
        false_finishes,
        claimed,
        repairing: false,
        invalid: false,
        has_acted: false,
    };
    loop {
        if let Next::Done(reached) = turns.round(provider).await? {
            return Ok(reached);
        }
    }
}
