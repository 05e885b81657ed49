//! The host that a guest is given: the gate with a log, or a log alone.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use thenar_core::{
    Action, Change, Collection, DeviceOp, ElementInfo, Error, PhoneCalls, Picture, Result,
    ScreenInfo, ScreenshotOptions, Search, SkillCalls, ViewOptions, code, locked,
};
use tokio::sync::Notify;

use crate::guest_log::GuestLog;
use crate::replay::log::{HostCall, LogWriter, is_as_recorded, value_of};

pub(crate) struct RecordingHost {
    pub gate: Arc<dyn PhoneCalls>,
    pub skills: Arc<dyn SkillCalls>,
    pub log: Arc<LogWriter>,
}

#[derive(Default)]
pub(crate) struct ReplayingHost {
    pub calls_left: Mutex<VecDeque<HostCall>>,
    /// A call that the log has no answer to.
    pub stray_call: Mutex<Option<Value>>,
    pub has_strayed: Notify,
    pub guest_log: Mutex<GuestLog>,
}

impl ReplayingHost {
    /// Never ends if the guest asks for something else than it did then.
    async fn answer(&self, ask: Value) -> Result<Value> {
        if let Some(call) =
            locked(&self.calls_left).pop_front_if(|call| is_as_recorded(&call.ask, &ask))
        {
            return call.reply;
        }
        *locked(&self.stray_call) = Some(ask);
        self.has_strayed.notify_one();
        std::future::pending().await
    }
}

pub(crate) enum GuestHost {
    Recording(RecordingHost),
    Replaying(Arc<ReplayingHost>),
}

impl GuestHost {
    /// `ask` is the call as the log has it, and `live` makes it.
    async fn serve<'a, T: Serialize + DeserializeOwned>(
        &'a self,
        ask: Value,
        live: impl FnOnce(&'a RecordingHost) -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        match self {
            Self::Recording(host) => {
                let reply = live(host).await;
                let logged = reply.as_ref().map(|value| json!(value)).map_err(Clone::clone);
                host.log.add_call(HostCall { ask, reply: logged });
                reply
            }
            Self::Replaying(host) => {
                serde_json::from_value(host.answer(ask).await?).map_err(|cause| {
                    Error::new(code::INTERNAL, format!("the tape cannot be read: {cause}"))
                })
            }
        }
    }
}

#[async_trait]
impl PhoneCalls for GuestHost {
    async fn look(&self, options: ViewOptions) -> Result<ScreenInfo> {
        self.serve(json!({"look": options}), |host| host.gate.look(options)).await
    }

    async fn find(&self, target: &str) -> Result<Vec<ElementInfo>> {
        self.serve(json!({"find": target}), |host| host.gate.find(target)).await
    }

    async fn wait_until(&self, condition: &str, timeout_ms: u32) -> Result<ScreenInfo> {
        let ask = json!({"wait_until": {"condition": condition, "timeout_ms": timeout_ms}});
        self.serve(ask, |host| host.gate.wait_until(condition, timeout_ms)).await
    }

    async fn act(&self, action: Action) -> Result<Change> {
        self.serve(json!(action), |host| host.gate.act(action)).await
    }

    async fn scroll_to(&self, search: Search) -> Result<Change> {
        self.serve(json!({"scroll_to": search}), |host| host.gate.scroll_to(search)).await
    }

    async fn collect(&self, search: Search) -> Result<Collection> {
        self.serve(json!({"collect": search}), |host| host.gate.collect(search)).await
    }

    async fn finish_verify(&self, conditions: Vec<String>) -> Result<bool> {
        let ask = json!({"finish_verify": conditions});
        self.serve(ask, |host| host.gate.finish_verify(conditions)).await
    }

    async fn screenshot(&self, options: ScreenshotOptions) -> Result<Picture> {
        self.serve(json!({"screenshot": options}), |host| host.gate.screenshot(options)).await
    }

    async fn run_device_op(&self, op: DeviceOp) -> Result<Value> {
        self.serve(json!(op), |host| host.gate.run_device_op(op)).await
    }

    async fn read_text(&self, options: ViewOptions) -> Result<ScreenInfo> {
        let ask = json!({"read_text": {"bounds": options.bounds}});
        self.serve(ask, |host| host.gate.read_text(options)).await
    }

    async fn payments(&self) -> Result<u32> {
        self.serve(json!("payments"), |host| host.gate.payments()).await
    }

    async fn locate(&self, description: &str) -> Result<ElementInfo> {
        self.serve(json!({"locate": description}), |host| host.gate.locate(description)).await
    }
}

#[async_trait]
impl SkillCalls for GuestHost {
    async fn call_skill(&self, name: &str, input: &str) -> Result<String> {
        let ask = json!({"call": {"skill": name, "input": value_of(input)}});
        self.serve(ask, |host| host.skills.call_skill(name, input)).await
    }

    fn log(&self, level: &str, message: &str) -> Result<()> {
        match self {
            Self::Recording(host) => host.skills.log(level, message),
            Self::Replaying(host) => locked(&host.guest_log).write(level, message, str::to_owned),
        }
    }
}
