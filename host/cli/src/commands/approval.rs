use std::process::ExitCode;

use thenar_core::Result;
use thenar_core::text::word;
use thenar_engine::Answer;
use thenar_store::ApprovalFilter;

use crate::{CALLER, Context, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what waits for an answer
    List {
        /// Also list answered ones, up to the last 100
        #[arg(long)]
        all: bool,
        #[arg(long, default_value_t = 100)]
        limit: u32,
        /// Start after this approval
        #[arg(long, value_name = "ID")]
        after: Option<String>,
    },
    /// Allow that one action
    Approve {
        /// The approval's id, or its task's
        id: String,
    },
    /// Refuse it, which ends its task
    Deny {
        /// The approval's id, or its task's
        id: String,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine_to_stop()?;
        let described = |approval: &thenar_core::Approval| {
            format!("{}\n  {}, task {}", report::approval(approval), word(approval.status), approval.task)
        };
        let approval = match self {
            Self::List { all, limit, after } => {
                let filter = if all { ApprovalFilter::All } else { ApprovalFilter::Pending };
                machine.store.journal.recover()?;
                let approvals = machine.store.approvals.list(filter, after.as_deref(), limit.saturating_add(1))?;
                let (approvals, next) = thenar_core::page(approvals, limit, |approval| approval.id.clone());
                let text = || {
                    approvals
                        .iter()
                        .map(described)
                        .reduce(|all, next| all + "\n" + &next)
                        .unwrap_or("Nothing waits for approval.".into())
                };
                return context.out.show(&serde_json::json!({"approvals": approvals, "next": next}), text);
            }
            Self::Approve { id } => machine.tasks.decide(&id, Answer::Approve, CALLER)?,
            Self::Deny { id } => machine.tasks.decide(&id, Answer::Deny, CALLER)?,
        };
        context.out.show(&approval, || described(&approval))
    }
}
