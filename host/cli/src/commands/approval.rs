use std::process::ExitCode;

use thenar_core::text::word;
use thenar_core::{Approval, Result};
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

fn describe(approval: &Approval) -> String {
    format!("{}\n  {}, task {}", report::approval(approval), word(approval.status), approval.task)
}

fn describe_all(approvals: &[Approval]) -> String {
    if approvals.is_empty() {
        return "Nothing waits for approval.".into();
    }
    approvals.iter().map(describe).collect::<Vec<_>>().join("\n")
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let site = context.site(&context.machine_to_stop()?).await?;
        let approval = match self {
            Self::List { all, limit, after } => {
                let filter = if all { ApprovalFilter::All } else { ApprovalFilter::Pending };
                let approvals =
                    site.list_approvals(filter, after.as_deref(), limit.saturating_add(1)).await?;
                let (approvals, next) =
                    thenar_core::page(approvals, limit, |approval| approval.id.clone());
                let listed = serde_json::json!({"approvals": approvals, "next": next});
                return context.out.show(&listed, || describe_all(&approvals));
            }
            Self::Approve { id } => site.tasks().decide(&id, Answer::Approve, CALLER).await?,
            Self::Deny { id } => site.tasks().decide(&id, Answer::Deny, CALLER).await?,
        };
        context.out.show(&approval, || describe(&approval))
    }
}
