use std::process::ExitCode;
use std::sync::Mutex;

use console::style;
use serde_json::json;
use thenar_core::text::{one_line, word};
use thenar_core::{Error, Result, code};
use thenar_fleet::{DestroyReason, Registry, Sdk};
use thenar_machine::Machine;
use thenar_store::{Emulator, EmulatorState};

use crate::out::{table, tell};
use crate::{CALLER, Context, stop_signal};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// Its id or its key
    emulator: Option<String>,
    #[arg(long, hide = true)]
    key: Option<String>,
}

impl Which {
    fn name(&self) -> &str {
        self.emulator.as_deref().or(self.key.as_deref()).unwrap_or_default()
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a private phone that never expires
    Create {
        /// What `thenar mcp --key` finds it by
        #[arg(long)]
        key: Option<String>,
        /// An AVD's name, or "virtual", which needs no SDK [default: emulators.template]
        #[arg(long)]
        template: Option<String>,
    },
    /// Start one, and wait until Android is up
    Start(Which),
    /// Stop one, and keep its data
    Stop(Which),
    /// Stop one, revoke its tokens and delete its data
    Destroy(Which),
    /// List them
    List,
    /// Adopt an interrupted one if it proves to be up, and else leave it stopped
    Recover {
        /// Its id or its key [default: all]
        emulator: Option<String>,
    },
    /// Install the emulator and a system image, and make a template
    Setup {
        /// Only show what is needed
        #[arg(long)]
        plan: bool,
        /// Accept the Android SDK's licence, https://developer.android.com/studio/terms
        #[arg(long, alias = "accept-license", conflicts_with = "plan")]
        accept_licence: bool,
        /// [default: emulators.template]
        #[arg(long)]
        template: Option<String>,
        #[arg(long, default_value_t = 34)]
        api_level: u32,
    },
}

fn row(emulator: &Emulator) -> [String; 5] {
    let kept = if emulator.connected {
        "connected".to_owned()
    } else if let Some(time) = &emulator.expires_at {
        format!("until {} UTC", &time[11..19])
    } else {
        "for good".to_owned()
    };
    let mut state = word(emulator.state);
    if let Some(problem) = &emulator.problem {
        state += &format!(": {problem}");
    }
    [
        emulator.id.clone(),
        emulator.key.clone().unwrap_or_default(),
        emulator.template.clone(),
        kept,
        state,
    ]
}

async fn show_all(context: &Context, machine: &Machine) -> Result<ExitCode> {
    let all = machine.fleet.registry.list().await?;
    let none = "There are none. Try: thenar emulator create --key mine --template virtual";
    context
        .out
        .show(&json!({"emulators": all, "capacity": machine.config.emulators.capacity}), || {
            table(["DEVICE", "KEY", "TEMPLATE", "KEPT", "STATE"], all.iter().map(row), none)
        })
}

async fn start(machine: &Machine, name: &str) -> Result<Emulator> {
    let last = Mutex::new(String::new());
    let began = std::time::Instant::now();
    let progress = |what: &str| {
        if std::mem::replace(&mut *thenar_core::locked(&last), what.into()) != what {
            tell(format!("{:>3} s  {what}", began.elapsed().as_secs()));
        }
    };
    tokio::select! {
        started = machine.fleet.start(name, CALLER, &progress) => return started,
        () = stop_signal() => {}
    }
    machine.fleet.stop_own(CALLER).await;
    Err(Error::new(code::CANCELLED, "the start was cancelled"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SetupMode {
    PlanOnly,
    WithoutLicence,
    LicenceAccepted,
}

async fn set_up(
    context: &Context,
    registry: &Registry,
    mode: SetupMode,
    template: Option<&str>,
    api_level: u32,
) -> Result<ExitCode> {
    let mut setup = registry.plan_setup(template, api_level).await?;
    if mode != SetupMode::PlanOnly {
        Sdk::find()?;
        if mode != SetupMode::LicenceAccepted {
            let message = "installing needs your acceptance of the Android SDK's licence";
            return Err(Error::new(code::APPROVAL_REQUIRED, message).hint(
                "Read https://developer.android.com/studio/terms, then add --accept-licence. \
                 --plan shows what would be installed.",
            ));
        }
        setup.carry_out().await?;
        setup = registry.plan_setup(template, api_level).await?;
    }
    context.out.show(&setup, || {
        let mut text = String::new();
        for need in &setup.needs {
            let mark = if need.present { style("✓").green() } else { style("✗").red() };
            text += &format!("{mark} {}: {}\n", need.name, one_line(&need.detail));
        }
        if !setup.needs[0].present {
            return text + "Next: get sdkmanager, as the first line says";
        }
        let next = if setup.needs.iter().all(|need| need.present) {
            "create --key mine"
        } else {
            "setup --accept-licence"
        };
        format!("{text}Next: thenar emulator {next} --template {}", setup.template)
    })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = match self {
            Self::Stop(_) | Self::Destroy(_) | Self::List => context.machine_to_stop()?,
            _ => context.machine()?,
        };
        let emulator = match self {
            Self::Create { key, template } => {
                machine.fleet.create(key.as_deref(), template.as_deref(), CALLER).await?
            }
            Self::Start(which) => start(&machine, which.name()).await?,
            Self::Stop(which) => machine.fleet.stop(which.name(), CALLER).await?,
            Self::Recover { emulator: Some(name) } => machine.fleet.recover(&name, CALLER).await?,
            Self::Destroy(which) => {
                let id =
                    machine.fleet.destroy(which.name(), CALLER, DestroyReason::Asked).await?.id;
                return context.out.show(&json!({"destroyed": id}), || format!("Destroyed {id}."));
            }
            Self::List => return show_all(context, &machine).await,
            Self::Recover { emulator: None } => {
                for emulator in machine.fleet.registry.list().await? {
                    if emulator.state == EmulatorState::Interrupted {
                        machine.fleet.recover(&emulator.id, CALLER).await?;
                    }
                }
                return show_all(context, &machine).await;
            }
            Self::Setup { plan, accept_licence, template, api_level } => {
                let mode = if plan {
                    SetupMode::PlanOnly
                } else if accept_licence {
                    SetupMode::LicenceAccepted
                } else {
                    SetupMode::WithoutLicence
                };
                return set_up(
                    context,
                    &machine.fleet.registry,
                    mode,
                    template.as_deref(),
                    api_level,
                )
                .await;
            }
        };
        let id = &emulator.id;
        context.out.show(&emulator, || match emulator.state {
            EmulatorState::Running => format!("{id} is running. Use it with: --device {id}"),
            state => format!("{id} is {}. Start it with: thenar emulator start {id}", word(state)),
        })
    }
}
