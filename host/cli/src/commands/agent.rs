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
    /// Turn a short goal into a draft with assumptions and acceptance. In a terminal, run it once you agree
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
        let goal =
            Goal { max_rounds: self.max_rounds, forbid: self.forbid, ..Goal::new(&self.goal.join(" "), acceptance) };
        run_goal(context, &self.options, &goal).await
    }
}

fn describe(draft: &Draft) -> String {
    let rows = |name: &str, lines: &[String]| lines.iter().map(|line| review::row(name, line)).collect::<String>();
    let author =
        draft.model.as_deref().map_or("a fixed figure for this rule".into(), |model| format!("by {model}'s own word"));
    format!(
        "{}{}{}{}",
        one_line(&draft.goal),
        rows("assumes", &draft.assumptions),
        rows("checks", &draft.acceptance.conditions()),
        review::row("sure", &format!("{:.0}%, {author}", draft.confidence * 100.0)),
    )
}

fn command_line(context: &Context, draft: &Draft) -> String {
    let Acceptance { app, activity, expect } = &draft.acceptance;
    let flags = [("device", &context.device), ("app", app), ("activity", activity)];
    let flags = flags.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
    let flags = flags.chain(expect.iter().map(|condition| ("expect", condition)));
    let flags: String = flags.map(|(flag, value)| format!(" --{flag}={}", thenar_android::quote(value))).collect();
    one_line(&format!("thenar agent{flags} -- {}", thenar_android::quote(&draft.goal)))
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
            return run_goal(context, &RunOptions::default(), &Goal::new(&draft.goal, draft.acceptance)).await;
        }
        tell(format!("Nothing was run. If you agree:\n  {}", command_line(context, &draft)));
        out::DONE
    }
}
