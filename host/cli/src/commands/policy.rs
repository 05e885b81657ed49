use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use thenar_core::text::{one_line, word};
use thenar_core::{Capability, Decision, Effect, Error, Result};
use thenar_device::DeviceDirectory;
use thenar_machine::Devices;
use thenar_policy::{Control, Guard, Kind, Policy, Request, Rule};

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

fn guard_of(skill: &str, capability: Capability) -> Option<Guard> {
    match skill {
        "app.install" => Some(Guard::Install),
        "app.stop" => Some(Guard::Stop),
        "app.clear_data" => Some(Guard::ClearData),
        "app.uninstall" => Some(Guard::Uninstall),
        "app.permission" => Some(Guard::Permission),
        "device.notifications" => Some(Guard::Notifications),
        _ if capability == Capability::Setup || capability.presses() => None,
        _ => Guard::ALL.into_iter().find(|guard| guard.means().first() == Some(&capability)),
    }
}

/// None for a phone that is not attached, which the question may still name.
async fn restricted_aliases(
    devices: &Devices,
    policy: &Policy,
    name: Option<&str>,
) -> Result<Vec<String>> {
    if name.is_some()
        && policy.restricts_devices()
        && let Ok(device) = devices.find(name).await
    {
        return devices.aliases(&device, &|alias| policy.restricts_device(alias)).await;
    }
    Ok(Vec::new())
}

impl Question {
    async fn answer(self, context: &Context) -> Result<Decision> {
        let machine = context.machine()?;
        let entry = find_skill(&machine, &self.skill, thenar_engine::Loaded::read)?;
        let skill = &entry.skill;
        let likeliest = skill
            .capabilities
            .iter()
            .find(|capability| capability.acts())
            .or(skill.capabilities.first());
        let capability: Capability = match &self.capability {
            Some(name) => name.parse()?,
            None => *likeliest.ok_or_else(|| Error::invalid("give --capability"))?,
        };
        let refused = |reason: String| {
            Ok(Decision {
                effect: Effect::Deny,
                rule: "manifest".into(),
                reason,
                guards: Vec::new(),
            })
        };
        if !skill.has(capability) {
            return refused(format!(
                "{} does not have the capability \"{capability}\"",
                skill.name
            ));
        }
        let covered = skill.scope()?.contains(&self.app);
        if !covered && !thenar_policy::is_system_dialog(&self.app) {
            return refused(format!("{} is outside the apps of {}", self.app, skill.name));
        }
        let control = Control {
            labels: self.label,
            password: self.password,
            kind: if self.switch { Kind::Toggle } else { Kind::Other },
            question: vec![self.context.clone()],
            ..Control::default()
        };
        let mut field = None;
        let mut pressed = Vec::new();
        if capability == Capability::Text {
            field = Some(control);
        } else if capability.presses() {
            pressed.push(control);
        }
        let policy = machine.policy.current()?;
        let request = Request {
            device: context.device.clone().unwrap_or_default(),
            device_aliases: restricted_aliases(
                &machine.devices,
                &policy,
                context.device.as_deref(),
            )
            .await?,
            title: self.context,
            field,
            pressed,
            also: match capability {
                Capability::Gesture => vec![Capability::Tap, Capability::Swipe],
                _ => Vec::new(),
            },
            locked: self.locked,
            borrowed_dialog: !covered,
            guard: guard_of(&skill.name, capability),
            ..Request::new("", capability, &self.app)
        };
        Ok(entry.judge(&policy, &request))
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
