//! Joining a lab as a front end, and putting a task into its queue.

use std::collections::BTreeSet;
use std::error::Error as _;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, ErrorCode};
use futures::future::join_all;
use jiff::Timestamp;
use thenar_core::{Error, Outcome, Result, code};
use thenar_engine::{RemoteSkills, Session, TaskMetrics};
use thenar_machine::Machine;
use tokio::sync::Mutex;

use super::link::Link;
use super::pool::Needs;
use super::record::Record;
use super::sessions::{self, Entry, Sessions};
use super::tracker::{self, Feed, Trackers};
use crate::bucket::NEW;
use crate::member::Member;
use crate::messages::{
    Ask, Job, SessionUse, Stage, TaskState, Work, encode, lease_ended, session_id,
};
use crate::names;

const REFRESH_EVERY: Duration = Duration::from_secs(2);
/// The work queue forgets a task after an hour.
pub const LONGEST_WAIT: Duration = Duration::from_secs(3_600);

/// A task of either kind, before it has a place in the lab.
pub struct Submission<'a> {
    pub id: String,
    pub skill: String,
    pub device: &'a str,
    pub caller: &'a str,
    pub needs: Needs<'a>,
    pub session: Option<Session>,
    /// How long it may wait for a phone.
    pub wait: Duration,
    pub deadline: Option<Duration>,
    pub fingerprint: Option<String>,
    pub waits_for_approval: bool,
    pub work: Work,
}

pub struct Lab {
    pub(super) machine: Arc<Machine>,
    pub(super) link: Arc<Link>,
    pub(super) sessions: Sessions,
    pub(super) trackers: Trackers,
    pub(super) metrics: Arc<TaskMetrics>,
    /// The versions of the nodes' skills that the catalogue lists.
    listed_skills: Mutex<Option<BTreeSet<String>>>,
}

fn is_full(error: &jetstream::context::PublishError) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>());
    cause.is_some_and(|cause| {
        cause.error_code() == ErrorCode::STREAM_STORE_FAILED
            && cause.to_string().contains("maximum")
    })
}

impl Lab {
    /// From here on the machine's catalogue lists the nodes' skills in place of its own.
    pub async fn connect(machine: Arc<Machine>, member: &Member) -> Result<Arc<Self>> {
        let lab = Arc::new(Self {
            machine,
            link: Arc::new(Link::connect(member).await?),
            sessions: Sessions::default(),
            trackers: Trackers::default(),
            metrics: Arc::default(),
            listed_skills: Mutex::default(),
        });
        lab.refresh().await?;
        tokio::spawn(Self::keep_fresh(Arc::downgrade(&lab)));
        Ok(lab)
    }

    async fn keep_fresh(lab: Weak<Self>) {
        loop {
            tokio::time::sleep(REFRESH_EVERY).await;
            let Some(lab) = lab.upgrade() else { return };
            let (refreshed, ()) =
                tokio::join!(lab.refresh(), lab.sessions.renew(&lab.link, &lab.trackers));
            if let Err(error) = refreshed {
                tracing::warn!(%error, "the lab's phones could not be listed");
            }
        }
    }

    /// If nodes have different builds of one package, that of the first by name is listed.
    async fn refresh(&self) -> Result<()> {
        let pool = self.link.pool().await?;
        let mut listed = self.listed_skills.lock().await;
        let versions = pool.nodes.iter().map(|node| node.skills_version.clone()).collect();
        if listed.as_ref() == Some(&versions) {
            return Ok(());
        }
        let mut all = RemoteSkills::default();
        let mut answered = BTreeSet::new();
        for node in &pool.nodes {
            if answered.contains(&node.skills_version) {
                continue;
            }
            let Ok(mut own) = self.link.ask::<RemoteSkills>(&node.name, &Ask::Skills).await else {
                continue;
            };
            answered.insert(node.skills_version.clone());
            own.packages.retain(|new| all.packages.iter().all(|known| known.name != new.name));
            own.secrets.retain(|new| all.secrets.iter().all(|known| known.name != new.name));
            all.packages.extend(own.packages);
            all.secrets.extend(own.secrets);
        }
        self.machine.catalog.list_remote(all);
        *listed = Some(answered);
        Ok(())
    }

    /// The device that the task goes to, and what it does for its session.
    async fn place(&self, session: &str, device: &str) -> Result<(String, SessionUse)> {
        let Some(placed) = sessions::placement(&self.link, session).await? else {
            return Ok((device.into(), SessionUse::Start(session.into())));
        };
        let is_offered = self.link.recent_pool().phone(&placed.phone).is_some()
            || self.link.pool().await?.phone(&placed.phone).is_some();
        if !is_offered {
            sessions::forget(&self.link, session).await?;
            return Err(lease_ended(&placed.phone));
        }
        sessions::store(&self.link, session, &Entry::Placed(placed.clone())).await?;
        Ok((placed.phone, SessionUse::Continue(session.into())))
    }

    /// `false` if the queue is full.
    async fn enqueue(&self, queue: &str, nonce: &str, job: &[u8]) -> Result<bool> {
        let broker = &self.link.broker;
        let publish = || async {
            let message = PublishMessage::build()
                .payload(job.to_vec().into())
                .message_id(format!("{nonce}.{queue}"));
            let subject = names::work(&self.link.name, queue);
            match broker.jetstream.send_publish(subject, message).await?.await {
                Ok(_) => Ok(true),
                Err(error) if is_full(&error) => Ok(false),
                Err(error) => Err(error),
            }
        };
        broker.retry(publish).await
    }

    async fn enqueue_in_any(&self, queues: &BTreeSet<String>, job: &Job) -> Result<()> {
        let bytes = encode(job);
        let nonce = &job.state.nonce;
        let results = join_all(queues.iter().map(|queue| self.enqueue(queue, nonce, &bytes))).await;
        if results.contains(&Ok(true)) {
            return Ok(());
        }
        let message = format!("the lab's queue for {} is full", job.state.device);
        let full =
            Error::new(code::QUEUE_FULL, message).hint("Try again when some tasks have ended.");
        Err(results.into_iter().find_map(Result::err).unwrap_or(full))
    }

    /// Whether an equal request with the same idempotency key has started this task already.
    pub(super) async fn earlier(&self, id: &str, fingerprint: &Option<String>) -> Result<bool> {
        let Some(place) = self.link.own_tasks_if_any().await? else { return Ok(false) };
        match Record::open(&self.link, &place, id).await? {
            Some(earlier) if earlier.state.fingerprint != *fingerprint => {
                Err(Error::new(code::CONFLICT, "this idempotency key was used for another request"))
            }
            earlier => Ok(earlier.is_some()),
        }
    }

    /// A task that could not be queued is no task, unless a node has it after all.
    async fn withdraw(&self, record: &mut Record, why: Error) -> Result<()> {
        let id = record.state.id.clone();
        if record.try_stage(&self.link, Stage::Dropped(why.clone())).await.is_err() {
            let hint = format!("It may yet run. Once the broker is back: thenar task show {id}");
            return Err(why.hint(hint).outcome(Outcome::Unknown).detail("task", id));
        }
        if record.placement().is_some() {
            return Ok(());
        }
        // Its idempotency key is free again.
        let _ = record.place.bucket.delete(&names::state_key(&id)).await;
        Err(why)
    }

    /// Stores the task as queued, and then queues it. So one that is lost in between is still found,
    /// and expires.
    pub(super) async fn submit(&self, task: Submission<'_>) -> Result<()> {
        let link = &self.link;
        let session =
            task.session.as_ref().map(|(Session::Named(name) | Session::OfProcess(name))| {
                session_id(task.caller, name, task.device)
            });
        let mut device = task.device.to_owned();
        let mut session_use = None;
        let mut _turn = None;
        if let Some(session) = &session {
            _turn = Some(self.sessions.turn(session).await);
            let (placed, how) = self.place(session, task.device).await?;
            device = placed;
            session_use = Some(how);
        }
        let queues = link.in_pool(|pool| pool.queues(&device, &task.needs)).await?;
        let created_at = Timestamp::now();
        let state = TaskState {
            id: task.id.clone(),
            skill: task.skill,
            device,
            caller: task.caller.into(),
            created_at,
            expires_at: created_at + task.deadline.unwrap_or(task.wait).min(task.wait),
            expires_at_deadline: task.deadline.is_some_and(|deadline| deadline <= task.wait),
            fingerprint: task.fingerprint,
            stage: Stage::Queued,
            nonce: thenar_core::new_id("n"),
        };
        if !state.is_small() {
            return Err(Error::new(
                code::TOO_LARGE,
                "the device's or the client's name is too long",
            ));
        }
        let mut job = Job {
            state,
            revision: u64::MAX,
            session: session_use,
            waits_for_approval: task.waits_for_approval,
            work: task.work,
        };
        link.broker.check_size("the task", &encode(&job))?;

        let place = link.own_tasks().await?;
        let key = names::state_key(&task.id);
        let mut free = NEW;
        if job.state.fingerprint.is_some()
            && let Some(stored) = place.bucket.get(&key).await?
            && stored.is_deleted()
        {
            free = stored.revision;
        }
        let news = tracker::subscribe(link, &link.name, &task.id).await?;
        let Some(revision) = place.bucket.swap(&key, free, &job.state).await? else {
            if self.earlier(&task.id, &job.state.fingerprint).await? {
                return Ok(());
            }
            return Err(link.broker.unreachable("it did not store the task"));
        };
        job.revision = revision;
        if let Some(SessionUse::Start(session)) = &job.session {
            sessions::store(link, session, &Entry::FirstTask(task.id.clone())).await?;
        }
        if let (Some(session), Some(Session::OfProcess(_))) = (&session, &task.session) {
            self.sessions.note_own(session, &task.id);
        }
        let mut record = Record::new(link, place, job.state.clone(), revision);
        if let Err(why) = self.enqueue_in_any(&queues, &job).await {
            self.withdraw(&mut record, why).await?;
        }
        self.trackers.track(link.clone(), record, news, Some(self.metrics.clone()));
        Ok(())
    }

    pub(super) async fn feed(&self, id: &str) -> Result<Feed> {
        if let Some(feed) = self.trackers.feed(id) {
            return Ok(feed);
        }
        let record = Record::find(&self.link, id).await?;
        if record.has_ended() {
            return Ok(Feed::fixed(Ok(record)));
        }
        let news = tracker::subscribe(&self.link, &record.place.member, id).await?;
        Ok(self.trackers.track(self.link.clone(), record, news, None))
    }
}
