//! What a node does when a front end asks it something.

use std::sync::Arc;

use async_nats::{Message, Subscriber};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use futures::StreamExt;
use serde_json::{Value, json};
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Approval, Error, Result, code};
use thenar_machine::{Activity, DeviceCall, Site};
use thenar_store::ApprovalFilter;

use super::shared::{LAB_CALLER, Shared, caller_of};
use crate::member::{Role, check_name};
use crate::messages::{Ask, Reply, SentFrame, encode};
use crate::names;

/// For each role, so that agents cannot keep an operator waiting.
const AT_ONCE: usize = 32;
const MAX_APPROVALS: u32 = 200;

struct Asker<'a> {
    shared: &'a Shared,
    member: &'a str,
    role: Role,
}

impl Asker<'_> {
    /// The node's own tasks are not the lab's to see.
    fn sees(&self, caller: &str) -> bool {
        match self.role {
            Role::Operator => caller.starts_with(LAB_CALLER),
            Role::Agent | Role::Node => caller == caller_of(self.member),
        }
    }

    fn sees_task(&self, id: &str) -> bool {
        self.shared.machine.store.journal.task(id).is_ok_and(|task| self.sees(&task.caller))
    }

    /// For the audit log. Only the member's part is proven.
    fn signed(&self, client: &str) -> String {
        format!("{} ({})", caller_of(self.member), one_line(&shorten(client, 80)))
    }

    /// By its own id or its task's.
    fn approval(&self, id: &str) -> Result<Approval> {
        let store = &self.shared.machine.store;
        let of_task = store.journal.task(id).ok().and_then(|task| task.approval);
        match of_task.or_else(|| store.approvals.get(id).ok()) {
            Some(approval) if self.sees_task(&approval.task) => Ok(approval),
            _ => {
                let message = format!("there is no approval {}", quote(&shorten(id, 80)));
                Err(Error::new(code::NOT_FOUND, message))
            }
        }
    }

    fn shown(&self, mut approval: Approval) -> Approval {
        self.shared.rename_approval(&mut approval);
        approval
    }

    fn shown_of(&self, approvals: Vec<Approval>) -> Vec<Approval> {
        let seen = approvals.into_iter().filter(|approval| self.sees_task(&approval.task));
        seen.map(|approval| self.shown(approval)).collect()
    }

    async fn activity(&self) -> Result<Activity> {
        let Activity { approvals, takeovers, mut tasks } = self.shared.machine.activity().await?;
        tasks.retain(|task| self.sees(&task.caller));
        for task in &mut tasks {
            self.shared.rename_task(task);
        }
        let mut offered = Vec::new();
        for mut takeover in takeovers {
            if let Some(name) = self.shared.offered_as(&takeover.device) {
                takeover.device = name;
                offered.push(takeover);
            }
        }
        Ok(Activity { approvals: self.shown_of(approvals), takeovers: offered, tasks })
    }

    fn local_name(&self, phone: &str) -> Result<String> {
        self.shared.phone(phone)?.local_name().ok_or_else(|| {
            Error::new(code::DEVICE_UNAVAILABLE, format!("{phone} starts with its first task"))
        })
    }

    async fn call(&self, phone: &str, mut call: DeviceCall, caller: &str) -> Result<Value> {
        let machine = &*self.shared.machine;
        if call.needs_operator() {
            self.role.require_operator()?;
        }
        let device = self.local_name(phone)?;
        if let DeviceCall::IsTargetInPlace(question) = &mut call {
            question.device = device.clone();
        }
        let changes_hands = matches!(call, DeviceCall::TakeOver | DeviceCall::Release);
        let mut answer = machine.call(Some(&device), call, &self.signed(caller)).await?;
        if changes_hands {
            self.shared.phone(phone)?.look(machine).await;
            self.shared.offer_changed.notify_one();
        }
        for key in ["device", "id"] {
            if let Some(name) = answer.get_mut(key) {
                *name = phone.into();
            }
        }
        Ok(answer)
    }

    async fn answer(&self, ask: Ask) -> Result<Value> {
        let Self { shared, member, .. } = *self;
        let machine = &*shared.machine;
        match ask {
            Ask::Join => drop(shared.stores_of(member).await?),
            Ask::Skills => return Ok(json!(shared.skills())),
            Ask::Cancel { member: owner, task } => {
                if owner != member {
                    self.role.require_operator()?;
                }
                shared.cancel_job(&owner, &task);
            }
            Ask::RenewLease { session } => {
                for phone in shared.phones() {
                    phone.renew_lease(member, &session, shared.session_lasts());
                }
            }
            Ask::EndLease { session } => {
                for phone in shared.phones() {
                    phone.end_lease(member, &session);
                }
                shared.offer_changed.notify_one();
            }
            Ask::Approval { id } => return Ok(json!(self.shown(self.approval(&id)?))),
            Ask::Approvals { all } => {
                self.role.require_operator()?;
                let filter = if all { ApprovalFilter::All } else { ApprovalFilter::Pending };
                let approvals = machine.list_approvals(filter, None, MAX_APPROVALS).await?;
                return Ok(json!(self.shown_of(approvals)));
            }
            Ask::Decide { id, answer, by } => {
                self.role.require_operator()?;
                let id = self.approval(&id)?.id;
                let decided = machine.tasks.decide(&id, answer, &self.signed(&by)).await?;
                return Ok(json!(self.shown(decided)));
            }
            Ask::Activity => {
                self.role.require_operator()?;
                return Ok(json!(self.activity().await?));
            }
            Ask::Call { phone, call, caller } => return self.call(&phone, call, &caller).await,
            Ask::Frame { phone } => {
                self.role.require_operator()?;
                let frame = machine.frame(&self.local_name(&phone)?).await?;
                let png = STANDARD.encode(frame.png);
                return Ok(json!(SentFrame {
                    png,
                    reference: frame.reference,
                    window: frame.window
                }));
            }
        }
        Ok(Value::Null)
    }

    async fn reply_to(&self, payload: &[u8]) -> Result<Reply> {
        let ask = serde_json::from_slice(payload).map_err(|cause| {
            let message = format!("the node {} cannot read this: {cause}", self.shared.name);
            Error::new(code::VERSION_MISMATCH, message).hint("Upgrade the older of the two.")
        })?;
        let value = self.answer(ask).await?;
        let bytes = encode(&value);
        if bytes.len() < self.shared.broker.max_message() {
            return Ok(Reply::Done(value));
        }
        let name = thenar_core::new_id("answer");
        self.shared.stores_of(self.member).await?.parcels.put_parcel(&name, &bytes).await?;
        Ok(Reply::InParcel(name))
    }
}

/// A member can have the broker pass a message on to any subject. Such a message keeps the subject
/// that it was stored under, or has no reply subject, so both must be the asker's own.
async fn handle(shared: &Shared, role: Role, message: Message) {
    let Some(member) = message.subject.strip_prefix(&names::ask(&shared.name, role, "")) else {
        return;
    };
    let Some(reply) = message.reply else { return };
    if check_name(member).is_err() || !reply.starts_with(&format!("{}.", names::inbox(member))) {
        return;
    }
    let asker = Asker { shared, member, role };
    let answer = asker.reply_to(&message.payload).await.unwrap_or_else(Reply::Failed);
    let _ = shared.broker.client.publish(reply, encode(&answer).into()).await;
}

async fn answer_all(shared: &Shared, role: Role, asks: Subscriber) {
    asks.for_each_concurrent(AT_ONCE, |message| handle(shared, role, message)).await;
}

/// Subscribes, and gives the work of answering.
pub async fn listen(shared: Arc<Shared>) -> Result<impl Future<Output = ()> + use<>> {
    let subscribe = async |role| {
        let subscribed = shared.broker.client.subscribe(names::ask(&shared.name, role, "*")).await;
        subscribed.map_err(|cause| shared.broker.unreachable(cause))
    };
    let of_agents = subscribe(Role::Agent).await?;
    let of_operators = subscribe(Role::Operator).await?;
    Ok(async move {
        tokio::join!(
            answer_all(&shared, Role::Agent, of_agents),
            answer_all(&shared, Role::Operator, of_operators),
        );
    })
}
