//! How much a task has done, and the limits on that.

use thenar_core::{Error, Result, code};

use crate::authority::Authority;

/// This bounds the rows that one task can add to the journal.
const MAX_CALLS: u32 = 500;
/// These two bound what a skill can write to the disk.
const MAX_PICTURES: u32 = 100;
const MAX_REPORTS: u32 = 20;

fn exceeded(message: String) -> Error {
    Error::new(code::BUDGET_EXCEEDED, message)
}

#[derive(Default)]
pub(crate) struct Budget {
    /// Refused steps count too, or a guest could fill the journal with them.
    pub steps: u32,
    calls: u32,
    pictures: u32,
    /// The logs and bundles that it has kept.
    pub reports: u32,
}

impl Budget {
    /// Whether the step that has just been counted is within every limit on actions.
    pub fn check_steps(&self, authority: &Authority) -> Result<()> {
        let spent = |whose: &str, limit: u32| {
            exceeded(format!("{whose} has used its budget of {limit} actions"))
        };
        for link in &authority.chain {
            let skill = &link.granted.skill;
            if self.steps - link.steps_before > skill.limits.actions {
                return Err(spent(&skill.name, skill.limits.actions)
                    .hint("Its author can raise limits.actions in skill.toml."));
            }
        }
        let services = &authority.task.services;
        let limits = &services.config.budget;
        if self.steps > limits.task_actions {
            return Err(spent("the task", limits.task_actions)
                .hint("The operator can raise budget.task_actions in config.toml."));
        }
        let client = &authority.task.caller;
        if let Some(limit) = limits.client_actions
            && services.store.budgets.usage(Some(client))?.pop().unwrap_or_default().actions
                >= limit.into()
        {
            return Err(spent(&format!("the client {client}"), limit)
                .hint("Only the operator can reset it: thenar budget reset"));
        }
        Ok(())
    }

    pub fn count_call(&mut self) -> Result<()> {
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(exceeded(format!("a task may call skills {MAX_CALLS} times at most")));
        }
        Ok(())
    }

    pub fn count_picture(&mut self) -> Result<()> {
        self.pictures += 1;
        if self.pictures > MAX_PICTURES {
            return Err(exceeded(format!("a task may take {MAX_PICTURES} screenshots at most")));
        }
        Ok(())
    }

    pub fn check_room_for_report(&self) -> Result<()> {
        if self.reports >= MAX_REPORTS {
            return Err(exceeded(format!(
                "a task may keep {MAX_REPORTS} logs and bundles at most"
            )));
        }
        Ok(())
    }
}
