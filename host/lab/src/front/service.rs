//! The lab as a task service.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::{join_all, select_ok};
use serde_json::json;
use thenar_core::text::{quote, shorten};
use thenar_core::{Approval, ApprovalStatus, Error, Outcome, Result, Task, code, sha256};
use thenar_engine::{
    Answer, Approvals, Evidence, Follower, Origin, Patience, Request, TaskFeed, TaskService,
};

use super::lab::{LONGEST_WAIT, Lab, Submission};
use super::pool::Needs;
use super::record::Record;
use super::tracker::{Feed, lost_sight};
use crate::choice::ANY;
use crate::messages::{Ask, SkillWork, Stage, Work};

const LOOK_AT_APPROVAL: Duration = Duration::from_millis(400);
const REPORTED_WITHIN: Duration = Duration::from_secs(2);
const LEAVE_WITHIN: Duration = Duration::from_secs(3);

fn unless_missing(error: Error, id: &str) -> Error {
    if error.is(code::NOT_FOUND) { error } else { lost_sight(error, id) }
}

impl Lab {
    async fn moved_on_from(&self, approval: &Approval) -> Result<()> {
        let mut feed = self.feed(&approval.task).await?;
        while feed.task()?.approval.is_some_and(|open| open.id == approval.id) {
            feed.changed().await;
        }
        Ok(())
    }

    /// The approval with this id or of this task, and the node that has it.
    pub(super) async fn find_approval(&self, id: &str) -> Result<(String, Approval)> {
        let pool = self.link.pool().await?;
        let ask = &Ask::Approval { id: id.into() };
        let asking: Vec<_> = pool
            .nodes
            .iter()
            .map(|node| {
                Box::pin(
                    async move { Ok((node.name.clone(), self.link.ask(&node.name, ask).await?)) },
                )
            })
            .collect();
        if asking.is_empty() {
            let message = format!("there is no approval {}", quote(&shorten(id, 80)));
            return Err(Error::new(code::NOT_FOUND, message));
        }
        select_ok(asking).await.map(|(found, _)| found)
    }
}

#[async_trait]
impl TaskService for Lab {
    async fn start(&self, request: Request) -> Result<String> {
        let entry = &request.skill;
        if entry.origin == Origin::File {
            return Err(Error::new(code::SKILL_NOT_FOUND, "a lab runs no skill from a file")
                .hint("A node's operator can grant it there: thenar skill install"));
        }
        // A mistake is refused at once, and not after a wait for a phone.
        entry.skill.accept(request.input.clone())?;
        let mut id = thenar_core::new_id("t");
        let mut fingerprint = None;
        if let Some(key) = &request.idempotency_key {
            let of_key = sha256(json!([self.link.name, request.caller, key]).to_string());
            id = format!("t_{}", &of_key[..16]);
            // The key is not stored, so nobody can test guesses at a password in the input.
            fingerprint = Some(sha256(format!("{key} {}", request.fingerprint())));
            if self.earlier(&id, &fingerprint).await? {
                return Ok(id);
            }
        }
        let digest = if entry.origin == Origin::Installed { Some(entry.digest()) } else { None };
        let is_patient = request.patience == Patience::Unlimited;
        let usual_wait = Duration::from_secs(self.machine.config.busy_seconds.max(1).into());
        let task = Submission {
            id: id.clone(),
            skill: entry.skill.name.clone(),
            device: request.device.as_deref().unwrap_or(ANY),
            caller: &request.caller,
            needs: Needs {
                skills: digest.map(|digest| (&*entry.skill.name, digest)).into_iter().collect(),
                suite_apps: &[],
            },
            session: request.session,
            wait: if is_patient { LONGEST_WAIT } else { usual_wait.min(LONGEST_WAIT) },
            deadline: request.deadline,
            fingerprint,
            waits_for_approval: request.approvals == Approvals::Wait,
            work: Work::Skill(SkillWork {
                digest: digest.map(Into::into),
                input: request.input,
                expect: request.expect,
                deadline_ms: request.deadline.map(|deadline| deadline.as_millis() as u64),
                evidence: request.evidence == Evidence::PictureOfEachStep,
                is_patient,
            }),
        };
        self.submit(task).await?;
        Ok(id)
    }

    async fn task(&self, id: &str) -> Result<Task> {
        match (Record::find(&self.link, id).await, self.trackers.feed(id)) {
            (Ok(record), _) => Ok(record.task()),
            // An old leader does not know of a task that has just been started.
            (Err(error), Some(feed)) if error.is(code::NOT_FOUND) => feed.task(),
            (Err(error), _) => Err(unless_missing(error, id)),
        }
    }

    async fn follow(&self, id: &str, after: u32) -> Follower {
        let feed =
            self.feed(id).await.unwrap_or_else(|error| Feed::fixed(Err(lost_sight(error, id))));
        Follower::new(Box::new(feed), after)
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        let found = Record::find(&self.link, id).await;
        let mut record = found.map_err(|error| unless_missing(error, id))?;
        if matches!(record.state.stage, Stage::Queued) {
            let cancelled = thenar_engine::cancelled();
            let dropped = record.try_stage(&self.link, Stage::Dropped(cancelled)).await;
            dropped.map_err(|error| lost_sight(error, id))?;
        }
        match record.placement() {
            Some((node, _)) if !record.has_ended() => {
                let asked = self.link.ask(node, &record.cancellation()).await;
                asked.map_err(|error| error.outcome(Outcome::Unknown))
            }
            _ => Ok(()),
        }
    }

    async fn decide(&self, id: &str, answer: Answer, by: &str) -> Result<Approval> {
        self.link.role.require_operator()?;
        let (node, approval) = self.find_approval(id).await?;
        let ask = Ask::Decide { id: approval.id, answer, by: by.into() };
        let decided: Approval = self.link.ask(&node, &ask).await?;
        // Whoever reads the task next must not find the same question still open.
        let _ = tokio::time::timeout(REPORTED_WITHIN, self.moved_on_from(&decided)).await;
        Ok(decided)
    }

    async fn answered(&self, approval: &str) {
        let Ok((node, _)) = self.find_approval(approval).await else { return };
        let ask = Ask::Approval { id: approval.into() };
        loop {
            let is_over = match self.link.ask::<Approval>(&node, &ask).await {
                Ok(now) => now.status != ApprovalStatus::Pending,
                Err(_) => self.link.is_gone(&node, None).await.unwrap_or(true),
            };
            if is_over {
                return;
            }
            tokio::time::sleep(LOOK_AT_APPROVAL).await;
        }
    }

    /// An agent's tasks end with its session. Others go on, and any front end can follow them.
    async fn shut_down(&self, _: Duration) {
        let leave = async |(session, last_task): (String, String)| {
            let _ = self.cancel(&last_task).await;
            self.sessions.end(&self.link, &session).await;
        };
        let leaving = join_all(self.sessions.own().into_iter().map(leave));
        let _ = tokio::time::timeout(LEAVE_WITHIN, leaving).await;
    }
}
