use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::text::{one_line, word};
use thenar_core::{Decision, Result};
use thenar_engine::DescribedAction;
use thenar_policy::{Policy, Rule};

use super::read_file;
use super::run::find_skill;
use crate::Context;
use crate::out::{error_text, table, tell};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the profile, its guards and the rules
    Show,
    /// Check that a policy can be read, and that each deny or ask rule can match
    Check {
        /// [default: the policy in force]
        file: Option<PathBuf>,
    },
    /// Name the rule that decides an action. Nothing is sent to a phone
    Explain(Question),
}

#[derive(clap::Args)]
pub struct Question {
    #[arg(long, default_value = "ui.tap")]
    skill: String,
    /// [default: the skill's only way to act, else tap]
    #[arg(long)]
    capability: Option<String>,
    /// The package that owns the target
    #[arg(long)]
    app: String,
    /// The target's label
    #[arg(long)]
    label: Vec<String>,
    /// The text of the dialog that the target is in, or its page's title
    #[arg(long, default_value = "")]
    context: String,
    /// The target is a switch
    #[arg(long)]
    switch: bool,
    /// The target is a password field
    #[arg(long)]
    password: bool,
    /// The lock screen is in front
    #[arg(long)]
    locked: bool,
}

impl Question {
    async fn answer(self, context: &Context) -> Result<Decision> {
        let machine = context.machine()?;
        let entry = find_skill(&machine, &self.skill, thenar_engine::Loaded::read)?;
        let action = DescribedAction {
            capability: self.capability.map(|name| name.parse()).transpose()?,
            app: self.app,
            device: context.device.clone(),
            labels: self.label,
            context: self.context,
            is_switch: self.switch,
            is_password: self.password,
            is_locked: self.locked,
        };
        action.judge(&entry, &*machine.policy.current()?, &*machine.services.devices).await
    }
}

fn describe(policy: &Policy) -> String {
    let row = |rule: &Rule| {
        let when: Vec<String> = rule
            .when
            .iter()
            .map(|(key, patterns)| format!("{key} = {}", patterns.join(" or ")))
            .collect();
        [
            rule.id.clone(),
            word(rule.effect),
            if when.is_empty() { "always".into() } else { when.join(", ") },
        ]
    };
    format!(
        "Profile: {}\n\n{}\n\n{}",
        word(policy.profile),
        table(
            ["GUARD", "ASKS WHEN"],
            policy.guards().map(|guard| [word(guard), guard.meaning().into()]),
            "Every action is refused."
        ),
        table(["RULE", "EFFECT", "WHEN"], policy.rules.iter().map(row), "There are no rules."),
    )
}

/// The first rule that cannot match is the error, and the others are told before it.
fn check_rules_can_match(policy: &Policy) -> Result<()> {
    let mut warnings = policy.warnings();
    let Some(first) = warnings.next() else { return Ok(()) };
    for other in warnings {
        tell(format!("error {}", error_text(other)));
    }
    Err(first.clone())
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Show => {
                let file = &context.machine_to_stop()?.policy;
                let policy = file.current()?;
                for warning in policy.warnings() {
                    tell(format!("warning {}", error_text(warning)));
                }
                context.out.show(&policy.report(file.path()), || {
                    format!("{}\nIts file is {}", describe(&policy), file.path().display())
                })
            }
            Self::Check { file } => {
                let policy = match file {
                    Some(file) => {
                        Policy::parse(&file.to_string_lossy(), &read_file(&file)?)?.into()
                    }
                    None => context.machine()?.policy.current()?,
                };
                check_rules_can_match(&policy)?;
                let profile = word(policy.profile);
                let rules = policy.rules.len();
                context
                    .out
                    .show(&json!({"valid": true, "profile": profile, "rules": rules}), || {
                        format!("The policy is valid. Profile: {profile}. Rules: {rules}.")
                    })
            }
            Self::Explain(question) => {
                let decision = question.answer(context).await?;
                context.out.show(&decision, || {
                    one_line(&format!(
                        "{} ({}): {}",
                        word(decision.effect),
                        decision.rule,
                        decision.reason
                    ))
                })
            }
        }
    }
}
