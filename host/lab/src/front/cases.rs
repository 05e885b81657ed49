//! Sending test cases to the lab's phones.

use async_trait::async_trait;
use serde_json::json;
use thenar_core::{Error, Outcome, Result, Task, code};
use thenar_engine::{Approvals, OPERATOR, Request, Session, TaskService};
use thenar_testing::{CaseOrder, CaseReport, RemotePhones, put_questions};

use super::lab::{LONGEST_WAIT, Lab, Submission};
use super::pool::Needs;
use super::sessions::placement;
use crate::messages::{Work, encode, session_id};
use crate::names;

/// What a case is called among the lab's tasks.
const CASE: &str = "test.case";

fn has_lost_its_phone(error: &Error) -> bool {
    let is_lost = [code::DEVICE_DISCONNECTED, code::DEVICE_UNAVAILABLE].contains(&&*error.code);
    is_lost && error.outcome == Outcome::Rejected
}

impl Lab {
    async fn submit_case(&self, order: &CaseOrder<'_>) -> Result<Task> {
        let skills = order.case.digests.iter().map(|(name, digest)| (&**name, &**digest));
        let needs = Needs { skills: skills.collect(), suite_apps: order.apps };
        // Nothing is uploaded for a case that no node would take.
        self.link.in_pool(|pool| pool.queues(order.device, &needs)).await?;
        let id = thenar_core::new_id("t");
        let parcels = self.link.parcels().await?;
        parcels.put_parcel(&names::case_parcel(&id), &encode(order.case)).await?;
        let task = Submission {
            id: id.clone(),
            skill: CASE.into(),
            device: order.device,
            caller: OPERATOR,
            needs,
            session: Some(Session::OfProcess(order.session.into())),
            wait: LONGEST_WAIT,
            deadline: None,
            fingerprint: None,
            waits_for_approval: order.operator.can_be_asked(),
            work: Work::Case,
        };
        self.submit(task).await?;
        let mut follower = self.follow(&id, 0).await;
        let asking = put_questions(order.operator, &mut follower);
        if order.stop.run_until_cancelled(asking).await.is_none() {
            self.cancel(&id).await?;
        }
        follower.end().await
    }

    async fn attempt_case(&self, order: &CaseOrder<'_>) -> Result<(CaseReport, String)> {
        let task = self.submit_case(order).await?;
        if let Some(error) = task.error
            && !error.details.contains_key("report")
        {
            if error.is(code::INTERRUPTED) || has_lost_its_phone(&error) {
                let session = session_id(OPERATOR, order.session, order.device);
                self.sessions.end(&self.link, &session).await;
            }
            return Err(error);
        }
        let parcels = self.link.parcels().await?;
        let report = parcels.take_parcel(&names::report_parcel(&task.id)).await;
        Ok((report.map_err(Error::after_input)?, task.device))
    }
}

#[async_trait]
impl RemotePhones for Lab {
    async fn run_case(&self, order: CaseOrder<'_>) -> Result<(CaseReport, String)> {
        match self.attempt_case(&order).await {
            // The session's phone has gone before the case began, so it may have another.
            Err(error) if has_lost_its_phone(&error) => self.attempt_case(&order).await,
            attempted => attempted,
        }
    }

    async fn give_back(&self, device: &str, session: &str) {
        let id = session_id(OPERATOR, session, device);
        if let Ok(Some(_)) = placement(&self.link, &id).await
            && let Ok(skill) = self.machine.catalog.skill("device.info")
        {
            // Any task that is not a case's puts back what the cases before it changed.
            let restoring = Request {
                device: Some(device.into()),
                approvals: Approvals::Refuse,
                session: Some(Session::OfProcess(session.into())),
                ..Request::new(skill, json!({}), OPERATOR)
            };
            let _ = self.run(restoring).await;
        }
        self.sessions.end(&self.link, &id).await;
    }
}
