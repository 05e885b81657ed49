//! Goals in plain words.

use std::process::ExitCode;

use serde_json::json;
use thenar_core::Result;
use thenar_core::text::one_line;
use thenar_planner::{Acceptance, Draft, Goal, SKILL, compile};

use super::run::RunOptions;
use crate::out::{self, tell};
use crate::{Context, review};

#[derive(clap::Args)]
pub struct Args {
    /// Such as "turn on dark theme"
    #[arg(required = true)]
    goal: Vec<String>,
    /// The app that must be in front at the end
    #[arg(long)]
    app: Option<String>,
    /// The activity that must be in front at the end
    #[arg(long)]
    activity: Option<String>,
    /// Fewer rounds than budget.agent_rounds allows
    #[arg(long, value_name = "N")]
    max_rounds: Option<u32>,
    /// A skill that it may not call, or a group such as 'ui.*'
    #[arg(long, value_name = "SKILL")]
    forbid: Vec<String>,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Turn a short goal into a draft with assumptions and acceptance. In a terminal, run it once
    /// you agree
    Compile {
        #[arg(required = true)]
        goal: Vec<String>,
    },
}

async fn run_goal(context: &Context, options: &RunOptions, goal: &Goal) -> Result<ExitCode> {
    options.run(context, SKILL, |_| Ok(json!(goal))).await
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let acceptance = Acceptance { app: self.app, activity: self.activity, expect: Vec::new() };
        let goal = Goal {
            max_rounds: self.max_rounds,
            forbid: self.forbid,
            ..Goal::new(&self.goal.join(" "), acceptance)
        };
        run_goal(context, &self.options, &goal).await
    }
}

fn describe(draft: &Draft) -> String {
    let mut text = one_line(&draft.goal);
    for assumption in &draft.assumptions {
        text += &review::row("assumes", assumption);
    }
    for condition in draft.acceptance.conditions() {
        text += &review::row("checks", &condition);
    }
    let author = match &draft.model {
        Some(model) => format!("by {model}'s own word"),
        None => "a fixed figure for this rule".to_owned(),
    };
    text + &review::row("sure", &format!("{:.0}%, {author}", draft.confidence * 100.0))
}

fn command_line(context: &Context, draft: &Draft) -> String {
    let Acceptance { app, activity, expect } = &draft.acceptance;
    let mut line = String::from("thenar agent");
    for (flag, value) in [("device", &context.device), ("app", app), ("activity", activity)] {
        if let Some(value) = value {
            line += &format!(" --{flag}={}", thenar_android::quote(value));
        }
    }
    for condition in expect {
        line += &format!(" --expect={}", thenar_android::quote(condition));
    }
    one_line(&format!("{line} -- {}", thenar_android::quote(&draft.goal)))
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Compile { goal } = self;
        let draft = compile(&context.machine()?.engine, &goal.join(" ")).await?;
        context.out.show(&draft, || describe(&draft))?;
        if context.out.json {
            return out::DONE;
        }
        if out::is_interactive() && out::confirm("Run it?").await {
            return run_goal(
                context,
                &RunOptions::default(),
                &Goal::new(&draft.goal, draft.acceptance),
            )
            .await;
        }
        tell(format!("Nothing was run. If you agree:\n  {}", command_line(context, &draft)));
        out::DONE
    }
}
