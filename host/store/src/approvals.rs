//! Approvals. Each change of status is one transaction, so an approval works once whoever races for
//! it.

use rusqlite::params;
use serde_json::json;
use thenar_core::text::word;
use thenar_core::{Approval, ApprovalStatus, Error, Event, Result, Task, code};

use crate::audit::Actor;
use crate::changes::{Subscription, Topic};
use crate::database::{Database, Db, json, not_found};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApprovalFilter {
    Pending,
    All,
}

impl Db<'_> {
    fn save_approval(self, approval: &Approval, caller: &str) -> rusqlite::Result<()> {
        let Approval { id, task, status, request, decided_by, .. } = approval;
        self.run(
            "INSERT INTO approvals (id, task, status, record) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (id) DO UPDATE SET status = ?3, record = ?4",
            params![id, task, word(status), json(approval)],
        )?;
        self.add_event(task, &Event::Approval { approval: Box::new(approval.clone()) })?;
        self.announce(Topic::Control);
        let actor = Actor {
            caller: caller.into(),
            skill: request.skill.clone(),
            digest: request.digest.clone(),
            device: request.device.clone(),
            task: task.clone(),
        };
        let detail = json!({
            "approval": id, "status": status, "by": decided_by,
            "app": request.app, "action": request.action, "rule": request.rule,
        });
        self.audit(&actor, "approval", detail)
    }

    pub(crate) fn interrupt_approvals(self, task: &Task) -> rusqlite::Result<()> {
        let open: Vec<Approval> = self.records(
            "SELECT record FROM approvals WHERE task = ? AND status IN ('pending', 'approved')",
            [&task.id],
        )?;
        for approval in open {
            self.save_approval(
                &Approval { status: ApprovalStatus::Interrupted, ..approval },
                &task.caller,
            )?;
        }
        Ok(())
    }

    fn approval(self, id: &str) -> rusqlite::Result<Option<Approval>> {
        Ok(self.records("SELECT record FROM approvals WHERE id = ?", [id])?.pop())
    }
}

#[derive(Clone)]
pub struct ApprovalStore(pub(crate) Database);

impl ApprovalStore {
    pub fn subscribe(&self) -> Subscription {
        self.0.subscribe(Topic::Control)
    }

    pub fn add(&self, approval: &Approval, caller: &str) -> Result<()> {
        self.0.write(|db| db.save_approval(approval, caller))
    }

    pub fn get(&self, id: &str) -> Result<Approval> {
        self.0.read(|db| db.approval(id))?.ok_or_else(|| {
            not_found("approval", id).hint("See those that wait with: thenar approval list")
        })
    }

    /// The newest first, starting after the approval `after`.
    pub fn list(
        &self,
        filter: ApprovalFilter,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Approval>> {
        let which = if filter == ApprovalFilter::Pending { "status = 'pending'" } else { "1" };
        let before = "coalesce((SELECT seq FROM approvals WHERE id = ?), 1 << 62)";
        let sql = format!(
            "SELECT record FROM approvals WHERE {which} AND seq < {before}
             ORDER BY seq DESC LIMIT ?"
        );
        self.0.read_on_own_connection(|db| db.records(&sql, params![after, limit]))
    }

    /// Moves an approval from one status to the next. One that is past its time expires instead.
    pub fn change_status(
        &self,
        id: &str,
        from: ApprovalStatus,
        to: ApprovalStatus,
        by: &str,
    ) -> Result<Approval> {
        let mut has_moved = false;
        let approval = self.0.write(|db| {
            let Some(mut approval) = db.approval(id)? else { return Ok(None) };
            if approval.status != from {
                return Ok(Some(approval));
            }
            approval.status = if approval.expires_at <= thenar_core::now() {
                ApprovalStatus::Expired
            } else {
                to
            };
            if matches!(approval.status, ApprovalStatus::Approved | ApprovalStatus::Denied) {
                approval.decided_by = Some(by.into());
            }
            db.save_approval(&approval, by)?;
            has_moved = approval.status == to;
            Ok(Some(approval))
        })?;
        let approval = approval.ok_or_else(|| not_found("approval", id))?;
        if has_moved {
            return Ok(approval);
        }
        if approval.status == ApprovalStatus::Expired {
            return Err(Error::new(
                code::APPROVAL_EXPIRED,
                format!("the approval {id} has expired"),
            ));
        }
        Err(Error::new(
            code::CONFLICT,
            format!("the approval {id} is {} already", word(approval.status)),
        ))
    }
}
