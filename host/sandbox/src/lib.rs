//! Runs each skill in a fresh WebAssembly instance. The only user of wasmtime.
//! Internal: it has no stable API.

mod ambient;
mod bridge;
mod compile;
mod guest;
mod interface;
mod limits;
mod ticker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use async_trait::async_trait;
use thenar_core::{Ambient, Component, Error, GuestLimits, Host, Result, Runtime, code};
use tokio::sync::OnceCell;

pub use crate::bridge::Bridge;
use crate::compile::Compiler;
use crate::guest::Guest;
use crate::ticker::Ticker;

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "skill",
        imports: { default: async, "thenar:skill/log": trappable },
        exports: { default: async },
        additional_derives: [serde::Serialize, serde::Deserialize],
    });
}

type Ready = bindings::SkillPre<Guest>;

pub struct Sandbox {
    cache: PathBuf,
    /// Made at the first task, so that starting thenar does not wait for it.
    compiler: OnceCell<Arc<Compiler>>,
    ready: Mutex<HashMap<String, Arc<OnceCell<Ready>>>>,
    ticker: OnceLock<Ticker>,
}

/// A fresh instance, which has not been called.
pub struct Instance {
    store: wasmtime::Store<Guest>,
    skill: bindings::Skill,
    limits: GuestLimits,
    _ticking: Arc<()>,
}

impl Instance {
    /// Gives what [`Runtime::run`] does.
    pub async fn run(mut self, skill: &str, input: &str) -> Result<Result<String>> {
        match self.skill.call_run(&mut self.store, skill, input).await {
            Ok(Ok(output)) => limits::check_output(output, self.limits).map(Ok),
            Ok(Err(failure)) => Ok(Err(failure.into())),
            Err(trap) => Err(guest::explain(&trap)),
        }
    }
}

impl Sandbox {
    /// Compiled code is kept in the folder `cache`, which must be writable by this user alone.
    pub fn new(cache: PathBuf) -> Self {
        Self { cache, compiler: OnceCell::new(), ready: Mutex::default(), ticker: OnceLock::new() }
    }

    async fn ready(&self, component: Arc<dyn Component>) -> Result<Ready> {
        let compiler = self
            .compiler
            .get_or_try_init(async || Compiler::new(self.cache.clone()).map(Arc::new))
            .await?
            .clone();
        let cell = self
            .ready
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(component.digest().into())
            .or_default()
            .clone();
        let load = async || {
            let loaded = tokio::task::spawn_blocking(move || compiler.load(&*component)).await;
            loaded.map_err(|cause| {
                Error::new(
                    code::INVALID_PACKAGE,
                    format!("the component cannot be compiled: {cause}"),
                )
            })?
        };
        cell.get_or_try_init(load).await.cloned()
    }

    pub async fn start(
        &self,
        component: Arc<dyn Component>,
        limits: GuestLimits,
        host: Arc<dyn Host>,
        ambient: Arc<Ambient>,
    ) -> Result<Instance> {
        let ready = self.ready(component).await?;
        let _ticking = self.ticker.get_or_init(|| Ticker::new(ready.engine().clone())).start();
        let mut store = Guest::new(host, limits, ambient).into_store(ready.engine());
        let skill =
            ready.instantiate_async(&mut store).await.map_err(|trap| guest::explain(&trap))?;
        Ok(Instance { store, skill, limits, _ticking })
    }
}

#[async_trait]
impl Runtime for Sandbox {
    async fn prepare(&self, component: Arc<dyn Component>) -> Result<()> {
        self.ready(component).await.map(drop)
    }

    async fn run(
        &self,
        component: Arc<dyn Component>,
        skill: &str,
        input: &str,
        limits: GuestLimits,
        host: Arc<dyn Host>,
        ambient: Arc<Ambient>,
    ) -> Result<Result<String>> {
        self.start(component, limits, host, ambient).await?.run(skill, input).await
    }

    fn forget_all_but(&self, digests: &[&str]) {
        compile::prune(&self.cache, digests);
    }
}
