//! A front end's connection: the lab's buckets, its pool, and asking its nodes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Request, RequestErrorKind};
use futures::TryStreamExt;
use futures::future::join_all;
use serde::de::DeserializeOwned;
use thenar_core::{Error, Outcome, Result, code, locked};
use tokio::sync::OnceCell;

use super::pool::Pool;
use crate::broker::Broker;
use crate::bucket::Bucket;
use crate::files::Files;
use crate::member::{Member, Role};
use crate::messages::{Advert, Ask, Reply, encode};
use crate::names;

/// The bucket of one member's tasks.
#[derive(Clone)]
pub struct MemberTasks {
    pub member: String,
    pub bucket: Bucket,
}

fn patience_for(ask: &Ask) -> Duration {
    match ask {
        // A takeover waits up to a minute for the action that is under way.
        Ask::Call { .. } => Duration::from_secs(75),
        Ask::Join | Ask::Frame { .. } => Duration::from_secs(20),
        _ => Duration::from_secs(3),
    }
}

pub struct Link {
    pub broker: Broker,
    pub name: String,
    pub role: Role,
    nodes: OnceCell<Bucket>,
    pool: Mutex<Arc<Pool>>,
    tasks: Mutex<HashMap<String, Bucket>>,
    parcels: OnceCell<Files>,
}

impl Link {
    pub async fn connect(member: &Member) -> Result<Self> {
        if member.role == Role::Node {
            return Err(Error::invalid(format!(
                "these are the credentials of the node {}",
                member.name
            ))
            .hint("Give the file of an agent or an operator."));
        }
        Ok(Self {
            broker: Broker::connect(member).await?,
            name: member.name.clone(),
            role: member.role,
            nodes: OnceCell::new(),
            pool: Mutex::default(),
            tasks: Mutex::default(),
            parcels: OnceCell::new(),
        })
    }

    /// `None` if no node has ever joined.
    async fn nodes(&self) -> Result<Option<&Bucket>> {
        if !self.nodes.initialized()
            && let Some(bucket) = Bucket::open(&self.broker, names::NODES).await?
        {
            let _ = self.nodes.set(bucket);
        }
        Ok(self.nodes.get())
    }

    /// As it was at most a few seconds ago.
    pub fn recent_pool(&self) -> Arc<Pool> {
        locked(&self.pool).clone()
    }

    pub async fn pool(&self) -> Result<Arc<Pool>> {
        let pool = match self.nodes().await? {
            Some(nodes) => Arc::new(Pool::read(nodes).await?),
            None => Arc::default(),
        };
        *locked(&self.pool) = pool.clone();
        Ok(pool)
    }

    /// Looks in the recent pool, and if that fails, in the pool as it is now.
    pub async fn in_pool<T>(&self, find: impl Fn(&Pool) -> Result<T>) -> Result<T> {
        match find(&self.recent_pool()) {
            Ok(found) => Ok(found),
            Err(_) => find(&*self.pool().await?),
        }
    }

    /// Whether the node has left, or with a `lease`, whether it has lost that one.
    pub async fn is_gone(&self, node: &str, lease: Option<&str>) -> Result<bool> {
        let Some(nodes) = self.nodes().await? else { return Ok(true) };
        if crate::member::check_name(node).is_err() {
            return Ok(true);
        }
        let Some(stored) = nodes.get(node).await? else { return Ok(true) };
        let has_other_lease = |advert: Advert| lease.is_some_and(|lease| lease != advert.lease);
        Ok(stored.is_deleted() || stored.read().is_some_and(has_other_lease))
    }

    async fn tasks_of(&self, member: &str) -> Result<Option<MemberTasks>> {
        let mut bucket = locked(&self.tasks).get(member).cloned();
        if bucket.is_none() {
            bucket = Bucket::open(&self.broker, &names::tasks(member)).await?;
        }
        let Some(bucket) = bucket else { return Ok(None) };
        locked(&self.tasks).insert(member.into(), bucket.clone());
        Ok(Some(MemberTasks { member: member.into(), bucket }))
    }

    pub async fn own_tasks_if_any(&self) -> Result<Option<MemberTasks>> {
        self.tasks_of(&self.name).await
    }

    /// The first time, a node is asked to make this member's buckets.
    pub async fn own_tasks(&self) -> Result<MemberTasks> {
        if let Some(tasks) = self.own_tasks_if_any().await? {
            return Ok(tasks);
        }
        let pool = self.pool().await?;
        let mut problem = pool.no_node();
        for node in &pool.nodes {
            if let Err(error) = self.ask::<()>(&node.name, &Ask::Join).await {
                problem = error.outcome(Outcome::Rejected);
            } else if let Some(tasks) = self.own_tasks_if_any().await? {
                return Ok(tasks);
            }
        }
        Err(problem)
    }

    /// The other members that have run a task. An agent sees none.
    pub async fn others_tasks(&self) -> Result<Vec<MemberTasks>> {
        if self.role != Role::Operator {
            return Ok(Vec::new());
        }
        let list = || self.broker.jetstream.stream_names().try_collect::<Vec<String>>();
        let prefix = format!("KV_{}", names::TASKS_PREFIX);
        let mut others = Vec::new();
        for stream in self.broker.retry(list).await? {
            if let Some(member) = stream.strip_prefix(&prefix)
                && member != self.name
            {
                others.extend(self.tasks_of(member).await?);
            }
        }
        Ok(others)
    }

    /// Its own first.
    pub async fn visible_tasks(&self) -> Result<Vec<MemberTasks>> {
        let own = self.own_tasks_if_any().await?;
        Ok(own.into_iter().chain(self.others_tasks().await?).collect())
    }

    pub async fn parcels(&self) -> Result<&Files> {
        let open = || async {
            self.own_tasks().await?;
            Files::open(&self.broker, &names::parcels(&self.name)).await
        };
        self.parcels.get_or_try_init(open).await
    }

    async fn send(&self, node: &str, ask: &Ask) -> Result<Reply> {
        // The client would keep the message, and a person's tap must not land a minute late.
        if self.broker.client.connection_state() != State::Connected {
            return Err(self.broker.unreachable("the connection was lost"));
        }
        let payload = encode(ask);
        self.broker.check_size("the request", &payload)?;
        let request = Request::new().payload(payload.into()).timeout(Some(patience_for(ask)));
        let subject = names::ask(node, self.role, &self.name);
        let answer = self.broker.client.send_request(subject, request).await.map_err(|cause| {
            let was_sent = cause.kind() != RequestErrorKind::NoResponders;
            Error::new(code::LAB_UNAVAILABLE, format!("the node {node} does not answer"))
                .outcome(if was_sent { Outcome::Unknown } else { Outcome::Rejected })
        })?;
        serde_json::from_slice(&answer.payload).map_err(|cause| unreadable(node, cause))
    }

    /// It is never sent twice.
    pub async fn ask<T: DeserializeOwned>(&self, node: &str, ask: &Ask) -> Result<T> {
        match self.send(node, ask).await? {
            Reply::Done(value) => {
                serde_json::from_value(value).map_err(|cause| unreadable(node, cause))
            }
            Reply::Failed(error) => Err(error),
            Reply::InParcel(name) => {
                let parcels = Files::open(&self.broker, &names::parcels(&self.name)).await?;
                parcels.take_parcel(&name).await
            }
        }
    }

    /// The answers of the nodes that give one. A node that has just died must not hide the others'.
    pub async fn ask_all<T: DeserializeOwned>(&self, ask: &Ask) -> Result<Vec<T>> {
        let pool = self.pool().await?;
        let answers = join_all(pool.nodes.iter().map(|node| self.ask(&node.name, ask))).await;
        Ok(answers.into_iter().flatten().collect())
    }
}

fn unreadable(node: &str, cause: serde_json::Error) -> Error {
    Error::new(
        code::VERSION_MISMATCH,
        format!("the answer of the node {node} cannot be read: {cause}"),
    )
    .hint("Upgrade the older of the two.")
}
