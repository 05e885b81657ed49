//! Taking one phone's tasks from the work queue. The queue may deliver a task twice, so it runs only
//! after its state has been changed from queued to begun, which can happen once.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::{AckKind, Message};
use futures::StreamExt;
use thenar_core::{Error, Result, Task, code};
use thenar_engine::{Approvals, Assignment, Evidence, Origin, Patience, Request};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::case::CaseRun;
use super::phone::{Phone, Turn, Verdict};
use super::report::{Claim, Reporter};
use super::shared::{Shared, caller_of};
use crate::broker::{ANSWER_WITHIN, TRY_AGAIN_AFTER};
use crate::member::check_name;
use crate::messages::{Job, SessionUse, SkillWork, Stage, TaskState, Work, lease_ended};
use crate::names;

/// A task that was given to a dead node goes to another after this.
const REDELIVER_AFTER: Duration = Duration::from_secs(5);
const PULL_FOR: Duration = Duration::from_secs(2);
const LOOK_AT_LEASE_AGAIN: Duration = Duration::from_millis(400);

struct Delivery {
    message: Message,
    member: String,
    job: Job,
}

impl Delivery {
    async fn read(message: Message) -> Option<Self> {
        let member = names::member_of_work(&message.subject).to_owned();
        match serde_json::from_slice::<Job>(&message.payload) {
            Ok(job) if check_name(&member).is_ok() && job.is_well_formed() => {
                Some(Self { message, member, job })
            }
            _ => {
                tracing::warn!(member, "a message in the work queue is no task");
                let _ = message.ack().await;
                None
            }
        }
    }
}

/// One queue, as one phone takes from it.
struct Puller {
    shared: Arc<Shared>,
    consumer: Option<(String, PullConsumer)>,
}

impl Puller {
    async fn try_pull(&mut self, queue: &str) -> Result<Option<Message>, async_nats::Error> {
        let consumer = match self.consumer.take() {
            Some((known, consumer)) if known == queue => consumer,
            _ => {
                let config = pull::Config {
                    durable_name: Some(queue.into()),
                    filter_subject: names::work("*", queue),
                    ack_policy: AckPolicy::Explicit,
                    ack_wait: REDELIVER_AFTER,
                    max_waiting: 100_000,
                    // The queue of a phone that has gone for good is forgotten.
                    inactive_threshold: Duration::from_secs(24 * 3_600),
                    ..pull::Config::default()
                };
                self.shared.broker.jetstream.create_consumer_on_stream(config, names::WORK).await?
            }
        };
        let mut batch = consumer.batch().max_messages(1).expires(PULL_FOR).messages().await?;
        // After a failure the consumer is made again, in case it has been deleted.
        let message = timeout(PULL_FOR + ANSWER_WITHIN, batch.next()).await?.transpose()?;
        self.consumer = Some((queue.into(), consumer));
        Ok(message)
    }

    /// It does not pull while the node is cut off.
    async fn pull(&mut self, queue: &str) -> Option<Delivery> {
        self.shared.lease().await;
        match self.try_pull(queue).await {
            Ok(message) => Delivery::read(message?).await,
            Err(error) => {
                tracing::debug!(queue, error, "the queue did not answer");
                sleep(TRY_AGAIN_AFTER).await;
                None
            }
        }
    }
}

/// Stores that no node will begin the task.
async fn drop_task(shared: &Shared, delivery: &Delivery, why: Error) -> Result<()> {
    let Delivery { message, member, job } = delivery;
    let tasks = shared.stores_of(member).await?.tasks;
    let dropped = job.state.at(Stage::Dropped(why));
    tasks.swap(&names::state_key(&job.state.id), job.revision, &dropped).await?;
    shared.broker.announce(member, &job.state.id).await;
    let _ = message.ack().await;
    Ok(())
}

async fn refuse_ended_session(shared: &Shared, delivery: &Delivery, phone: &Phone) -> Result<()> {
    if let Some(session) = &delivery.job.session {
        let tasks = shared.stores_of(&delivery.member).await?.tasks;
        tasks.delete(&names::session_key(session.id())).await?;
    }
    drop_task(shared, delivery, lease_ended(&phone.name)).await
}

async fn start_skill(
    claim: &Claim,
    job: &Job,
    work: &SkillWork,
    cancelled: &CancellationToken,
) -> Result<()> {
    let machine = &claim.shared.machine;
    if machine.store.journal.task(&job.state.id).is_ok() {
        let message = "this idempotency key was spent on a task that the lab has since forgotten";
        return Err(Error::new(code::CONFLICT, message));
    }
    let skill = machine.catalog.skill(&job.state.skill)?;
    if skill.origin != Origin::BuiltIn && work.digest.as_deref() != Some(skill.digest()) {
        let message = format!("the node has another build of {}", skill.skill.name);
        return Err(Error::new(code::SKILL_NOT_FOUND, message));
    }
    let device = claim.turn.boot(machine).await?;
    if cancelled.is_cancelled() {
        return Err(thenar_engine::cancelled());
    }
    let queued_for = jiff::Timestamp::now().duration_since(job.state.created_at);
    let waited = Duration::try_from(queued_for).unwrap_or_default();
    let request = Request {
        device: Some(device),
        expect: work.expect.clone(),
        approvals: if job.waits_for_approval { Approvals::Wait } else { Approvals::Refuse },
        deadline: work.deadline_ms.map(|ms| Duration::from_millis(ms).saturating_sub(waited)),
        evidence: if work.evidence { Evidence::PictureOfEachStep } else { Evidence::None },
        patience: if work.is_patient { Patience::Unlimited } else { Patience::Limited },
        assignment: Some(Assignment {
            id: job.state.id.clone(),
            waited,
            fence: claim.lease.clone(),
        }),
        ..Request::new(skill, work.input.clone(), &caller_of(&claim.member))
    };
    machine.tasks.start(request).await.map(drop)
}

async fn run(claim: &Claim, job: &Job, state: &TaskState, cancelled: &CancellationToken) {
    let mut reporter = Reporter::new(claim.clone(), &state.id);
    match &job.work {
        Work::Skill(work) => match start_skill(claim, job, work, cancelled).await {
            Ok(()) => reporter.follow(cancelled.cancelled()).await,
            Err(error) => reporter.end(Task::default(), Some(error)).await,
        },
        Work::Case => {
            let case = CaseRun {
                claim,
                state,
                waits_for_approval: job.waits_for_approval,
                reporter: reporter.into(),
                reports: Default::default(),
            };
            case.run(&claim.shared.suites_folder, cancelled).await;
        }
    }
}

/// `None` if the task is another node's, or was dropped. If the broker does not say which, the
/// node keeps asking, since the task may be stored as its own.
async fn claim_task(claim: &Claim, job: &Job) -> Option<TaskState> {
    let begun = job.state.at(Stage::Begun {
        node: claim.shared.name.clone(),
        lease: claim.lease.id.clone(),
        phone: claim.turn.phone.name.clone(),
    });
    let key = names::state_key(&begun.id);
    loop {
        if let Ok(stored) = claim.stores.tasks.swap(&key, job.revision, &begun).await {
            return stored.map(|_| begun);
        }
    }
}

async fn begin(shared: Arc<Shared>, delivery: Delivery, turn: Turn) -> Result<()> {
    let Delivery { message, member, job } = &delivery;
    if let Some(expiry) = job.state.expiry() {
        return drop_task(&shared, &delivery, expiry).await;
    }
    let stores = shared.stores_of(member).await?;
    let lease = shared.lease().await;
    let claim =
        Claim { shared: shared.clone(), member: member.clone(), stores, lease, turn: turn.into() };
    // A cancellation can come as soon as the claim is stored.
    let Some(open) = shared.open_job(member, &job.state.id) else {
        // This node has the same task from another queue or an earlier delivery.
        return Ok(());
    };
    let claimed = tokio::select! {
        biased;
        () = claim.lease.lapsed() => Err(()),
        claimed = claim_task(&claim, job) => Ok(claimed),
    };
    if claimed.is_ok() {
        let _ = message.ack().await;
    }
    if let Ok(Some(state)) = claimed {
        let lasts = shared.session_lasts();
        claim.turn.begin(member, job.session.as_ref(), lasts);
        if let Some(SessionUse::Start(_)) = &job.session {
            shared.offer_changed.notify_one();
        }
        run(&claim, job, &state, &open).await;
        if let Some(session) = &job.session {
            claim.turn.phone.renew_lease(member, session.id(), lasts);
        }
    }
    shared.close_job(member, &job.state.id);
    Ok(())
}

/// If it fails before the task is claimed, the queue delivers the task again.
fn begin_in_background(shared: &Arc<Shared>, delivery: Delivery, turn: Turn) {
    let beginning = begin(shared.clone(), delivery, turn);
    shared.jobs.spawn(async move {
        if let Err(error) = beginning.await {
            tracing::warn!(%error, "a task was left in the queue");
        }
    });
}

async fn take_named_tasks(shared: &Arc<Shared>, phone: &Arc<Phone>) {
    let mut puller = Puller { shared: shared.clone(), consumer: None };
    let queue = names::phone_queue(&phone.name);
    loop {
        let Some(delivery) = puller.pull(&queue).await else { continue };
        let verdict = match delivery.job.state.expiry() {
            Some(expiry) => {
                let _ = drop_task(shared, &delivery, expiry).await;
                continue;
            }
            None => phone.take(&delivery.member, delivery.job.session.as_ref()).await,
        };
        match verdict {
            Verdict::Run(turn) => begin_in_background(shared, delivery, turn),
            Verdict::LeasedToAnother
                if shared.is_outdated(&delivery.member, &delivery.job).await == Ok(true) =>
            {
                let _ = delivery.message.ack().await;
            }
            Verdict::LeasedToAnother => {
                phone.keep_for_named_task(LOOK_AT_LEASE_AGAIN * 3);
                let _ = delivery.message.ack_with(AckKind::Nak(Some(LOOK_AT_LEASE_AGAIN))).await;
            }
            Verdict::LeaseEnded => drop(refuse_ended_session(shared, &delivery, phone).await),
        }
    }
}

async fn take_shared_tasks(shared: &Arc<Shared>, phone: &Arc<Phone>, queue: impl Fn() -> String) {
    let mut puller = Puller { shared: shared.clone(), consumer: None };
    loop {
        phone.until_free().await;
        let Some(delivery) = puller.pull(&queue()).await else { continue };
        match phone.take_if_free() {
            Some(turn) => begin_in_background(shared, delivery, turn),
            // Another of its queues was quicker.
            None => drop(delivery.message.ack_with(AckKind::Nak(None)).await),
        }
    }
}

/// Takes tasks until the node leaves.
pub async fn serve(shared: Arc<Shared>, phone: Arc<Phone>) {
    let taking = async {
        tokio::join!(
            take_named_tasks(&shared, &phone),
            take_shared_tasks(&shared, &phone, || shared.offer_of(&phone).pool),
            take_shared_tasks(&shared, &phone, names::any_queue),
        )
    };
    shared.is_leaving.run_until_cancelled(taking).await;
}
