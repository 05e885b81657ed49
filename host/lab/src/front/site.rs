//! The lab's phones, records and artifacts, as the CLI and the server ask for them.

use std::cmp::Reverse;

use async_trait::async_trait;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use thenar_core::text::{quote, shorten};
use thenar_core::{Approval, Artifact, Error, Result, Task, code};
use thenar_engine::TaskService;
use thenar_gate::Frame;
use thenar_machine::{Activity, DeviceCall, DeviceList, Site, SiteKind};
use thenar_store::{ApprovalFilter, Filter};

use super::lab::Lab;
use super::pool::{Needs, Pool};
use super::record::{Record, no_such_task};
use crate::bucket::NEW;
use crate::choice::{ANY, Choice};
use crate::files::Files;
use crate::member::Role;
use crate::messages::{Ask, SentFrame, TaskState};
use crate::names;

fn passes(task: &Task, filter: &Filter<'_>) -> bool {
    let error = task.error.as_ref().map(ToString::to_string);
    let text = json!([task.id, task.skill, task.input, error]).to_string().to_lowercase();
    filter.status.is_none_or(|status| status == task.status)
        && filter.device.is_none_or(|device| device == task.device)
        && filter.search.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// The node and the name of the one phone that an operator means.
fn named_phone(pool: &Pool, device: Option<&str>) -> Result<(String, String)> {
    let phones = pool.phones();
    let taken: Vec<_> = phones.iter().filter(|phone| phone.taken_over).collect();
    let name = match (device, phones.as_slice(), taken.as_slice()) {
        (Some(name), ..) => name,
        (None, [only], _) => &only.id,
        (None, _, [only]) => &only.id,
        (None, ..) => ANY,
    };
    match Choice::parse(name)? {
        Choice::Named { node, phone } if pool.phone(name).is_some() => Ok((node, phone)),
        Choice::Named { .. } => Err(pool.no_such_phone(name)),
        Choice::Any | Choice::Labels(_) => {
            let names = phones.iter().map(|phone| &phone.id);
            Err(Error::invalid("name one phone, as NODE/DEVICE").suggest("", names))
        }
    }
}

impl Lab {
    /// The newest first, with their states alone.
    async fn records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for place in self.link.visible_tasks().await? {
            for state in place.bucket.read_all::<TaskState>(&names::state_key("*")).await? {
                if names::is_id("t", &state.id) {
                    records.push(Record::new(&self.link, place.clone(), state, NEW));
                }
            }
        }
        records.sort_by_key(|record| Reverse((record.state.created_at, record.state.id.clone())));
        records.dedup_by(|one, other| one.state.id == other.state.id);
        Ok(records)
    }

    async fn find_artifact(&self, id: &str) -> Result<(Files, Artifact)> {
        let missing = || {
            Error::new(code::NOT_FOUND, format!("there is no artifact {}", quote(&shorten(id, 80))))
        };
        if !names::is_id("f", id) {
            return Err(missing());
        }
        let members = self.link.visible_tasks().await?;
        let mut stores: Vec<_> = members.iter().map(|one| names::artifacts(&one.member)).collect();
        if self.link.role == Role::Operator && !stores.is_empty() {
            stores.push(names::OPERATORS_FILES.into());
        }
        for store in stores {
            let files = Files::open(&self.link.broker, &store).await?;
            if let Some(artifact) = files.artifact(id).await? {
                return Ok((files, Artifact { id: id.into(), is_remote: true, ..artifact }));
            }
        }
        Err(missing())
    }

    /// Where a question about `any` phone, or about some labels, goes.
    async fn some_phone(&self, device: Option<&str>) -> Result<(String, String)> {
        let device = device.unwrap_or(ANY);
        let find = |pool: &Pool| match Choice::parse(device)? {
            Choice::Named { .. } => named_phone(pool, Some(device)),
            Choice::Any | Choice::Labels(_) => {
                let able = pool.able(device, &Needs::default())?;
                Ok((able[0].0.name.clone(), able[0].1.info.id.clone()))
            }
        };
        self.link.in_pool(find).await
    }
}

#[async_trait]
impl Site for Lab {
    fn kind(&self) -> SiteKind {
        match self.link.role {
            Role::Operator => SiteKind::LabAsOperator,
            Role::Agent | Role::Node => SiteKind::LabAsAgent,
        }
    }

    fn tasks(&self) -> &dyn TaskService {
        self
    }

    async fn list_tasks(
        &self,
        filter: &Filter<'_>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Task>> {
        let mut records = self.records().await?;
        if let Some(id) = after {
            let place = records.iter().position(|record| record.state.id == id);
            records.drain(..=place.ok_or_else(|| no_such_task(id))?);
        }
        records.retain(|record| {
            filter.caller.is_none_or(|caller| caller == record.caller)
                && filter.skill.is_none_or(|part| record.state.skill.contains(part))
        });
        let mut tasks = Vec::new();
        for mut record in records {
            if tasks.len() >= limit as usize {
                break;
            }
            record.read_new_parts().await?;
            if !record.has_ended() {
                record.read_state().await?;
                record.settle(&self.link).await?;
            }
            let task = record.task();
            if passes(&task, filter) {
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    async fn list_approvals(
        &self,
        filter: ApprovalFilter,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Approval>> {
        self.link.role.require_operator()?;
        let ask = Ask::Approvals { all: filter == ApprovalFilter::All };
        let mut approvals = self.link.ask_all::<Vec<Approval>>(&ask).await?.concat();
        approvals.sort_by(|one, other| other.expires_at.cmp(&one.expires_at));
        let last = approvals.iter().position(|approval| Some(&*approval.id) == after);
        let start = last.map_or(0, |last| last + 1);
        Ok(approvals.into_iter().skip(start).take(limit as usize).collect())
    }

    async fn approval(&self, id: &str) -> Result<Approval> {
        Ok(self.find_approval(id).await?.1)
    }

    async fn activity(&self) -> Result<Activity> {
        self.link.role.require_operator()?;
        let mut all = Activity::default();
        for of_node in self.link.ask_all::<Activity>(&Ask::Activity).await? {
            all.approvals.extend(of_node.approvals);
            all.takeovers.extend(of_node.takeovers);
            all.tasks.extend(of_node.tasks);
        }
        Ok(all)
    }

    async fn artifact(&self, id: &str) -> Result<Artifact> {
        Ok(self.find_artifact(id).await?.1)
    }

    async fn fetch(&self, artifact: &Artifact) -> Result<()> {
        // Its file is named after these, and another machine has chosen them.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c);
        if !names::is_id("f", &artifact.id) || !artifact.file_name().chars().all(is_plain) {
            return Err(Error::invalid("the node gave the artifact a name that no file may have"));
        }
        let file = self.machine.store.artifacts.path(artifact);
        if file.is_file() {
            return Ok(());
        }
        self.find_artifact(&artifact.id).await?.0.save_artifact(&artifact.id, &file).await
    }

    async fn is_taken_over(&self, task: &str) -> Result<bool> {
        let pool = self.link.recent_pool();
        if !pool.phones().iter().any(|phone| phone.taken_over) {
            return Ok(false);
        }
        let device = self.task(task).await?.device;
        Ok(pool.phone(&device).is_some_and(|phone| phone.taken_over))
    }

    async fn list_devices(&self) -> Result<DeviceList> {
        let pool = self.link.pool().await?;
        let problems = pool.strangers.iter().map(|(_, mismatch)| mismatch.clone()).collect();
        Ok(DeviceList { devices: pool.phones(), problems })
    }

    async fn call(&self, device: Option<&str>, call: DeviceCall, caller: &str) -> Result<Value> {
        let (node, phone) = if call.needs_operator() {
            self.link.role.require_operator()?;
            self.link.in_pool(|pool| named_phone(pool, device)).await?
        } else {
            self.some_phone(device).await?
        };
        self.link.ask(&node, &Ask::Call { phone, call, caller: caller.into() }).await
    }

    async fn frame(&self, device: &str) -> Result<Frame> {
        self.link.role.require_operator()?;
        let (node, phone) = self.link.in_pool(|pool| named_phone(pool, Some(device))).await?;
        let SentFrame { png, reference, window } =
            self.link.ask(&node, &Ask::Frame { phone }).await?;
        let png =
            STANDARD.decode(png).map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?;
        Ok(Frame { png: png.into(), reference, window })
    }

    async fn metrics(&self) -> Result<String> {
        Ok(self.metrics.text(self.link.broker.load(&self.link.recent_pool().phones()).await))
    }
}
