//! What the parts of a node share.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy};
use serde_json::json;
use thenar_core::{Approval, Error, Result, Task, code, locked};
use thenar_engine::{RemotePackage, RemoteSkills};
use thenar_machine::Machine;
use thenar_store::Secret;
use tokio::sync::{Notify, OnceCell, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::lease::{FORGOTTEN_AFTER, Lease};
use super::phone::Phone;
use crate::broker::Broker;
use crate::bucket::{Bucket, has_stream};
use crate::files::Files;
use crate::messages::{Job, OfferedPhone};
use crate::names;

const HOUR: Duration = Duration::from_secs(3_600);
/// How long the broker keeps tasks and artifacts. Each node's own journal keeps them longer.
const RECORDS_KEPT: Duration = Duration::from_secs(24 * 3_600);
/// For each member and each queue.
const QUEUE_LENGTH: i64 = 256;

/// A member's places on the broker.
#[derive(Clone)]
pub struct MemberStores {
    pub tasks: Bucket,
    pub artifacts: Files,
    pub parcels: Files,
}

pub struct Shared {
    pub machine: Arc<Machine>,
    pub broker: Broker,
    pub name: String,
    pub nodes: Bucket,
    pub operators_files: Files,
    /// `None` until the node has joined.
    pub lease: watch::Sender<Option<Arc<Lease>>>,
    /// Has the advert written at once.
    pub offer_changed: Notify,
    pub is_leaving: CancellationToken,
    pub jobs: TaskTracker,
    pub suites_folder: PathBuf,
    /// By member and task, the means to cancel each task whose end has not been reported.
    open_jobs: Mutex<HashMap<(String, String), CancellationToken>>,
    /// All that decides, beside a phone's labels, whether it can run a task.
    abilities: Mutex<String>,
    phones: Mutex<Vec<Arc<Phone>>>,
    members: Mutex<HashMap<String, Arc<OnceCell<MemberStores>>>>,
}

/// The name under which a member's tasks and budget are kept on a node. The member cannot choose it.
pub fn caller_of(member: &str) -> String {
    format!("{LAB_CALLER}{member}")
}

pub const LAB_CALLER: &str = "lab:";

/// Where a node with this data folder unpacks the cases that it is sent.
pub fn suites_folder(home: &Path) -> Result<PathBuf> {
    let folder = home.join("lab-cases");
    let made = thenar_store::private_folder(&folder).and_then(|()| dunce::canonicalize(&folder));
    made.map_err(|cause| Error::storage(folder.display(), cause))
}

async fn create_work_queue(broker: &Broker) -> Result<()> {
    if has_stream(broker, names::WORK).await? {
        return Ok(());
    }
    let config = stream::Config {
        name: names::WORK.into(),
        subjects: vec![names::work("*", "*")],
        retention: RetentionPolicy::WorkQueue,
        max_age: HOUR,
        max_messages_per_subject: QUEUE_LENGTH,
        discard: DiscardPolicy::New,
        discard_new_per_subject: true,
        num_replicas: broker.replicas(),
        ..stream::Config::default()
    };
    broker.retry(|| broker.jetstream.create_stream(config.clone())).await.map(drop)
}

impl Shared {
    /// The first node to join makes the lab's streams.
    pub async fn new(machine: Arc<Machine>, broker: Broker, name: &str) -> Result<Self> {
        let ((), operators_files) = tokio::try_join!(
            create_work_queue(&broker),
            Files::open_or_create(&broker, names::OPERATORS_FILES, RECORDS_KEPT),
        )?;
        let shared = Self {
            nodes: Bucket::open_or_create(&broker, names::NODES, FORGOTTEN_AFTER).await?,
            suites_folder: suites_folder(machine.store.home())?,
            machine,
            broker,
            name: name.into(),
            operators_files,
            lease: watch::Sender::default(),
            offer_changed: Notify::new(),
            is_leaving: CancellationToken::new(),
            jobs: TaskTracker::new(),
            open_jobs: Mutex::default(),
            abilities: Mutex::default(),
            phones: Mutex::default(),
            members: Mutex::default(),
        };
        shared.note_abilities(&shared.skills());
        Ok(shared)
    }

    pub async fn stores_of(&self, member: &str) -> Result<MemberStores> {
        let cell = locked(&self.members).entry(member.into()).or_default().clone();
        let open = || async {
            let broker = &self.broker;
            let (artifacts, parcels) = (names::artifacts(member), names::parcels(member));
            let (artifacts, parcels) = tokio::try_join!(
                Files::open_or_create(broker, &artifacts, RECORDS_KEPT),
                Files::open_or_create(broker, &parcels, HOUR),
            )?;
            // This comes last, since a front end takes it as the sign that all are there.
            let tasks = Bucket::open_or_create(broker, &names::tasks(member), RECORDS_KEPT).await?;
            Ok(MemberStores { tasks, artifacts, parcels })
        };
        cell.get_or_try_init(open).await.cloned()
    }

    /// Whether the task has been begun or dropped since it was queued.
    pub async fn is_outdated(&self, member: &str, job: &Job) -> Result<bool> {
        let tasks = self.stores_of(member).await?.tasks;
        let stored = tasks.get(&names::state_key(&job.state.id)).await?;
        Ok(stored.is_some_and(|stored| stored.revision > job.revision))
    }

    /// `None` if it is open already.
    pub fn open_job(&self, member: &str, task: &str) -> Option<CancellationToken> {
        match locked(&self.open_jobs).entry((member.into(), task.into())) {
            Entry::Vacant(free) => Some(free.insert(CancellationToken::new()).clone()),
            Entry::Occupied(_) => None,
        }
    }

    pub fn close_job(&self, member: &str, task: &str) {
        locked(&self.open_jobs).remove(&(member.into(), task.into()));
    }

    pub fn cancel_job(&self, member: &str, task: &str) {
        if let Some(job) = locked(&self.open_jobs).get(&(member.into(), task.into())) {
            job.cancel();
        }
    }

    /// The lease that holds now, once there is one.
    pub async fn lease(&self) -> Arc<Lease> {
        let mut changes = self.lease.subscribe();
        loop {
            if let Some(lease) = changes.borrow_and_update().clone()
                && lease.holds()
            {
                return lease;
            }
            let _ = changes.changed().await;
        }
    }

    pub fn session_lasts(&self) -> Duration {
        Duration::from_secs(self.machine.config.lab.lease_seconds.into())
    }

    /// If the store cannot be read, none is offered.
    pub fn skills(&self) -> RemoteSkills {
        let store = &self.machine.store;
        let mut skills = RemoteSkills::default();
        for grant in store.packages.grants().unwrap_or_default() {
            if matches!(store.markets.revocation(&grant.digest), Ok(None)) {
                let thenar_store::Grant { name, digest, manifest, .. } = grant;
                skills.packages.push(RemotePackage { name, digest, manifest });
            }
        }
        for secret in store.secrets.list().unwrap_or_default() {
            skills.secrets.push(Secret { variable: None, ..secret });
        }
        skills
    }

    pub fn note_abilities(&self, skills: &RemoteSkills) {
        let mut digests: Vec<&String> = skills.packages.iter().map(|one| &one.digest).collect();
        digests.sort();
        *locked(&self.abilities) = json!([digests, self.machine.config.lab.suite_apps]).to_string();
    }

    pub fn offer_of(&self, phone: &Phone) -> OfferedPhone {
        let info = phone.info();
        let likeness = json!([info.labels, *locked(&self.abilities)]).to_string();
        OfferedPhone { pool: names::pool_queue(&likeness), info }
    }

    pub fn add_phone(&self, phone: Arc<Phone>) {
        locked(&self.phones).push(phone);
    }

    pub fn phones(&self) -> Vec<Arc<Phone>> {
        locked(&self.phones).clone()
    }

    pub fn phone(&self, name: &str) -> Result<Arc<Phone>> {
        let phones = self.phones();
        let names = phones.iter().map(|phone| &phone.name);
        let found = phones.iter().find(|phone| phone.name == name).cloned();
        found.ok_or_else(|| Error::unknown(code::DEVICE_NOT_FOUND, "device", name, names))
    }

    /// What the lab calls a device of this machine, if it is offered.
    pub fn offered_as(&self, device: &str) -> Option<String> {
        let mut phones = self.phones().into_iter();
        let phone = phones.find(|phone| phone.local_name().as_deref() == Some(device))?;
        Some(phone.name.clone())
    }

    fn lab_name(&self, device: &str) -> String {
        self.offered_as(device).unwrap_or_else(|| format!("{}/{device}", self.name))
    }

    pub fn rename_approval(&self, approval: &mut Approval) {
        let request = &mut approval.request;
        let name = self.lab_name(&request.device);
        request.summary =
            request.summary.replace(&format!(" on {}: ", request.device), &format!(" on {name}: "));
        request.device = name;
    }

    pub fn rename_task(&self, task: &mut Task) {
        task.device = self.lab_name(&task.device);
        if let Some(approval) = &mut task.approval {
            self.rename_approval(approval);
        }
    }
}
