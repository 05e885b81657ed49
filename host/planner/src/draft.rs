//! A short goal, spelled out for a person to confirm. No phone is looked at.

use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, apps, code};
use thenar_engine::Engine;
use utoipa::ToSchema;

use crate::intent::Intent;
use crate::own_tools::CONDITIONS;
use crate::prompt::{Message, Prompt, Tool};
use crate::reply::{Reply, cut_off};
use crate::{Acceptance, Provider};

const MAX_GOAL_CHARS: usize = 2_000;
const INSTRUCTIONS: &str = "A user gave a short goal for an Android phone. Call draft once. \
    State the goal exactly, adding nothing that the user did not ask for. List what you had to \
    assume, and say how the screen will show success.";

/// Nothing runs until its goal and acceptance are sent as a task.
#[derive(Debug, Serialize, ToSchema)]
pub struct Draft {
    /// As it was given.
    pub request: String,
    pub goal: String,
    pub assumptions: Vec<String>,
    // A line break in a doc comment would show in the OpenAPI description.
    #[doc = " From 0 to 1. It is the model's own estimate, or a fixed one for each kind of rule; \
             neither is measured."]
    pub confidence: f64,
    pub acceptance: Acceptance,
    /// Null if rules made it.
    pub model: Option<String>,
}

#[derive(Deserialize)]
struct Written {
    goal: String,
    assumptions: Option<Vec<String>>,
    confidence: f64,
    app: Option<String>,
    expect: Option<Vec<String>>,
}

fn by_rules(request: &str) -> Result<Draft> {
    let in_settings = |condition| Acceptance {
        app: Some(apps::SETTINGS.into()),
        activity: None,
        expect: vec![condition],
    };
    let draft = |goal: String, assumption: String, confidence: f64, acceptance: Acceptance| Draft {
        request: request.into(),
        goal,
        assumptions: vec![assumption],
        confidence,
        acceptance,
        model: None,
    };
    Ok(match Intent::of(request)? {
        Intent::App(app) => {
            let goal = format!("open {app}");
            let assumption = format!("An app called {} is installed.", quote(&app));
            draft(goal, assumption, 0.9, Acceptance { app: Some(app), ..Acceptance::default() })
        }
        Intent::Page(page) => {
            let goal = format!("open {page} settings");
            let page = quote(&page);
            let assumption = format!("Settings has a page called {page}, not only a switch.");
            draft(goal, assumption, 0.6, in_settings(format!("page={page}")))
        }
        Intent::Switch { name, on } => {
            let goal = format!("turn {} {name}", if on { "on" } else { "off" });
            let name = quote(&name);
            let assumption =
                format!("Settings has a switch called {name}, give or take case and hyphens.");
            draft(goal, assumption, 0.7, in_settings(format!("like={name} checked={on}")))
        }
    })
}

fn read_draft(request: &str, model: &str, reply: &Reply) -> Result<Draft> {
    if reply.is_cut_off {
        return Err(cut_off());
    }
    let call =
        reply.calls.first().ok_or_else(|| Error::invalid("the reply has text but no tool call"))?;
    let written = Written::deserialize(&call.arguments)
        .map_err(|cause| Error::invalid(shorten(&cause.to_string(), 300)))?;
    let app = written.app.filter(|app| !app.trim().is_empty());
    let acceptance = Acceptance { app, activity: None, expect: written.expect.unwrap_or_default() };
    if acceptance.parse()?.is_empty() {
        return Err(Error::invalid("the draft has neither app nor expect"));
    }
    if !(0.0..=1.0).contains(&written.confidence)
        || !(1..=MAX_GOAL_CHARS).contains(&written.goal.trim().chars().count())
    {
        return Err(Error::invalid("the draft needs a short goal, and a confidence from 0 to 1"));
    }
    let assumptions =
        written.assumptions.iter().flatten().take(10).map(|line| shorten(line, 300)).collect();
    let goal = written.goal.trim().into();
    let confidence = written.confidence;
    Ok(Draft {
        request: request.into(),
        goal,
        assumptions,
        confidence,
        acceptance,
        model: Some(model.into()),
    })
}

pub async fn compile(engine: &Engine, request: &str) -> Result<Draft> {
    if !(1..=MAX_GOAL_CHARS).contains(&request.trim().chars().count()) {
        return Err(Error::invalid(format!("a goal is 1 to {MAX_GOAL_CHARS} characters")));
    }
    let Some(provider) = Provider::of(&engine.services.config.model).await? else {
        return by_rules(request);
    };
    let list_of_strings =
        |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
    let schema = json!({
        "type": "object",
        "properties": {
            "goal": {"type": "string"},
            "assumptions": list_of_strings("What was not said"),
            "confidence": {"type": "number", "description": "0 to 1"},
            "app": {"type": "string", "description": "The app in front at the end"},
            "expect": list_of_strings(CONDITIONS),
        },
        "required": ["goal", "assumptions", "confidence", "expect"],
    });
    let mut asked = engine.services.mask().await?.0.apply(request);
    let ask = async |asked: &str| {
        let prompt = Prompt {
            system: Some(INSTRUCTIONS.into()),
            messages: vec![Message::user(asked)],
            tools: vec![Tool::new("draft", "Give the draft.", schema.clone())],
        };
        provider
            .complete(&prompt, &mut 0)
            .await
            .map(|reply| read_draft(request, &provider.model, &reply))
    };
    match ask(&asked).await? {
        Ok(draft) => return Ok(draft),
        Err(fault) => {
            asked += &format!(
                "\n\nYour last answer was wrong: {}. Call draft.",
                one_line(&fault.message)
            )
        }
    }
    ask(&asked).await?.map_err(|fault| {
        Error::new(
            code::MODEL_FAILED,
            format!("the model gave no valid draft, twice in a row: {}", fault.message),
        )
    })
}
