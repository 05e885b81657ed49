//! All that passes between a guest and the host: written down during a task, and played back in a replay.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thenar_core::text::map_strings;
use thenar_core::{
    Action, Ambient, Change, Chore, Collection, ElementInfo, Error, Host, Picture, Result, ScreenInfo, Search,
    ViewOptions, code,
};
use thenar_package::Limits;

use crate::locked;
use crate::replay::Player;

/// For a task and those that it calls together.
const MAX_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub ask: Value,
    pub reply: Result<Value>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tape {
    pub task: String,
    /// The digest of the component that ran, which for a flow is the interpreter.
    pub code: String,
    /// As the guest got it.
    pub input: Value,
    pub limits: Limits,
    pub ambient: Arc<Ambient>,
    pub calls: Vec<Call>,
    /// What the guest returned. `None` if the host stopped it first, or the tape is full.
    pub ending: Option<Result<Value>>,
    pub full: bool,
}

/// JSON text as its value, so that neither spacing nor escapes matter.
pub(crate) fn value_of(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

impl Tape {
    /// Whether there is still room once `part` is counted in `bytes`.
    fn has_room_for(&mut self, part: &impl Serialize, bytes: &AtomicUsize) -> bool {
        if !self.full {
            let size = serde_json::to_vec(part).unwrap_or_default().len();
            self.full = bytes.fetch_add(size, Ordering::Relaxed) + size > MAX_BYTES;
        }
        !self.full
    }

    pub fn end(&mut self, ending: Result<Value>, bytes: &AtomicUsize) {
        self.ending = self.has_room_for(&ending, bytes).then_some(ending);
    }

    pub fn scrub(&mut self, scrub: &impl Fn(&str) -> String) {
        map_strings(&mut self.input, scrub);
        self.calls.iter_mut().for_each(|call| map_strings(&mut call.ask, scrub));
        for result in self.calls.iter_mut().map(|call| &mut call.reply).chain(&mut self.ending) {
            match result {
                Ok(value) => map_strings(value, scrub),
                Err(error) => *error = error.clone().map_text(scrub),
            }
        }
    }
}

/// The host that a guest is given.
pub(crate) enum Deck {
    Recording { host: Arc<dyn Host>, tape: Arc<Mutex<Tape>>, bytes: Arc<AtomicUsize> },
    Playing(Arc<Player>),
}

impl Deck {
    async fn pass<'a, T: Serialize + DeserializeOwned>(
        &'a self,
        ask: Value,
        live: impl FnOnce(&'a dyn Host) -> BoxFuture<'a, Result<T>>,
    ) -> Result<T> {
        match self {
            Self::Recording { host, tape, bytes } => {
                let reply = live(&**host).await;
                let call = Call { ask, reply: reply.as_ref().map(|value| json!(value)).map_err(Clone::clone) };
                let mut tape = locked(tape);
                if tape.has_room_for(&call, bytes) {
                    tape.calls.push(call);
                }
                reply
            }
            Self::Playing(player) => serde_json::from_value(player.answer(ask).await?)
                .map_err(|cause| Error::new(code::INTERNAL, format!("the tape cannot be read: {cause}"))),
        }
    }
}

#[async_trait]
impl Host for Deck {
    async fn look(&self, options: ViewOptions) -> Result<ScreenInfo> {
        self.pass(json!({"look": options}), |host| host.look(options)).await
    }

    async fn find(&self, target: &str) -> Result<Vec<ElementInfo>> {
        self.pass(json!({"find": target}), |host| host.find(target)).await
    }

    async fn wait_until(&self, condition: &str, timeout_ms: u32) -> Result<ScreenInfo> {
        let ask = json!({"wait_until": {"condition": condition, "timeout_ms": timeout_ms}});
        self.pass(ask, |host| host.wait_until(condition, timeout_ms)).await
    }

    async fn act(&self, action: Action) -> Result<Change> {
        self.pass(json!(action), |host| host.act(action)).await
    }

    async fn scroll_to(&self, search: Search) -> Result<Change> {
        self.pass(json!({"scroll_to": search}), |host| host.scroll_to(search)).await
    }

    async fn collect(&self, search: Search) -> Result<Collection> {
        self.pass(json!({"collect": search}), |host| host.collect(search)).await
    }

    async fn finish_verify(&self, conditions: Vec<String>) -> Result<bool> {
        self.pass(json!({"finish_verify": conditions}), |host| host.finish_verify(conditions)).await
    }

    async fn screenshot(&self, max_side: Option<u32>, marks: bool) -> Result<Picture> {
        let ask = json!({"screenshot": {"max_side": max_side, "marks": marks}});
        self.pass(ask, |host| host.screenshot(max_side, marks)).await
    }

    async fn attend(&self, chore: Chore) -> Result<Value> {
        self.pass(json!(chore), |host| host.attend(chore)).await
    }

    async fn read_text(&self, bounds: bool) -> Result<ScreenInfo> {
        self.pass(json!({"read_text": {"bounds": bounds}}), |host| host.read_text(bounds)).await
    }

    async fn locate(&self, description: &str) -> Result<ElementInfo> {
        self.pass(json!({"locate": description}), |host| host.locate(description)).await
    }

    async fn call_skill(&self, name: &str, input: &str) -> Result<String> {
        self.pass(json!({"call": {"skill": name, "input": value_of(input)}}), |host| host.call_skill(name, input)).await
    }

    fn log(&self, level: &str, message: &str) -> Result<()> {
        match self {
            Self::Recording { host, .. } => host.log(level, message),
            Self::Playing(player) => locked(&player.log).write(level, message, str::to_owned),
        }
    }
}
