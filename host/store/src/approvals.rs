//! Approvals. Each change of status is one transaction, so an approval works once whoever races for it.

use rusqlite::params;
use serde_json::json;
use thenar_core::text::word;
use thenar_core::{Approval, ApprovalStatus, Error, Event, Result, Task, code};

use crate::{Actor, Db, Store, json, not_found};

impl Db<'_> {
    fn save_approval(self, approval: &Approval, caller: &str) -> rusqlite::Result<()> {
        let Approval { id, task, status, request, decided_by, .. } = approval;
        self.run(
            "INSERT INTO approvals (id, task, status, record) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET status = ?3, record = ?4",
            params![id, task, word(status), json(approval)],
        )?;
        self.add_event(task, &Event::Approval { approval: Box::new(approval.clone()) })?;
        let actor = Actor {
            caller: caller.into(),
            skill: request.skill.clone(),
            digest: request.digest.clone(),
            device: request.device.clone(),
            task: task.clone(),
        };
        let detail = json!({"approval": id, "status": status, "by": decided_by, "app": request.app, "action": request.action, "rule": request.rule});
        self.audit(&actor, "approval", detail)
    }

    pub(crate) fn interrupt_approvals(self, task: &Task) -> rusqlite::Result<()> {
        let open: Vec<Approval> = self
            .records("SELECT record FROM approvals WHERE task = ? AND status IN ('pending', 'approved')", [&task.id])?;
        open.into_iter().try_for_each(|approval| {
            self.save_approval(&Approval { status: ApprovalStatus::Interrupted, ..approval }, &task.caller)
        })
    }

    fn approval(self, id: &str) -> rusqlite::Result<Option<Approval>> {
        Ok(self.records("SELECT record FROM approvals WHERE id = ?", [id])?.pop())
    }
}

impl Store {
    pub fn add_approval(&self, approval: &Approval, caller: &str) -> Result<()> {
        self.write(|db| db.save_approval(approval, caller))
    }

    pub fn approval(&self, id: &str) -> Result<Approval> {
        self.read(|db| db.approval(id))?
            .ok_or_else(|| not_found("approval", id).hint("See those that wait with: thenar approval list"))
    }

    /// The newest first, starting after the approval `after`.
    pub fn approvals(&self, only_pending: bool, after: Option<&str>, limit: u32) -> Result<Vec<Approval>> {
        self.recover()?;
        let which = if only_pending { "status = 'pending'" } else { "1" };
        let before = "coalesce((SELECT seq FROM approvals WHERE id = ?), 1 << 62)";
        self.read(|db| {
            db.records(
                &format!("SELECT record FROM approvals WHERE {which} AND seq < {before} ORDER BY seq DESC LIMIT ?"),
                params![after, limit],
            )
        })
    }

    /// Moves an approval from one status to the next. One that is past its time expires instead.
    pub fn move_approval(&self, id: &str, from: ApprovalStatus, to: ApprovalStatus, by: &str) -> Result<Approval> {
        let moved = self.write(|db| {
            let Some(mut approval) = db.approval(id)? else { return Ok(None) };
            if approval.status != from {
                return Ok(Some((approval, false)));
            }
            approval.status = if approval.expires_at <= thenar_core::now() { ApprovalStatus::Expired } else { to };
            if matches!(approval.status, ApprovalStatus::Approved | ApprovalStatus::Denied) {
                approval.decided_by = Some(by.into());
            }
            db.save_approval(&approval, by)?;
            let done = approval.status == to;
            Ok(Some((approval, done)))
        })?;
        match moved.ok_or_else(|| not_found("approval", id))? {
            (approval, true) => Ok(approval),
            (Approval { status: ApprovalStatus::Expired, .. }, _) => {
                Err(Error::new(code::APPROVAL_EXPIRED, format!("the approval {id} has expired")))
            }
            (approval, _) => {
                Err(Error::new(code::CONFLICT, format!("the approval {id} is {} already", word(approval.status))))
            }
        }
    }
}
