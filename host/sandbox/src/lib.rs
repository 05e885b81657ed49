//! Runs each skill in a fresh WebAssembly instance. The only user of wasmtime.
//! Internal: it has no stable API.

mod ambient;
mod compile;
mod guest;
mod interface;
mod limits;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use thenar_core::{Ambient, Component, Error, GuestLimits, Host, Result, Runtime, code};
use tokio::sync::OnceCell;

use crate::compile::Compiler;
use crate::guest::Guest;

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "skill",
        imports: { default: async, "thenar:skill/log": trappable },
        exports: { default: async },
    });
}

type Ready = bindings::SkillPre<Guest>;

pub struct Sandbox {
    cache: PathBuf,
    /// Made at the first task, so that starting thenar does not wait for it.
    compiler: OnceCell<Arc<Compiler>>,
    ready: Mutex<HashMap<String, Arc<OnceCell<Ready>>>>,
    ticker: limits::Ticker,
}

impl Sandbox {
    /// Compiled code is kept in the folder `cache`, which must be writable by this user alone.
    pub fn new(cache: PathBuf) -> Self {
        Self { cache, compiler: OnceCell::new(), ready: Mutex::default(), ticker: limits::Ticker::default() }
    }

    async fn ready(&self, component: Arc<dyn Component>) -> Result<Ready> {
        let compiler =
            self.compiler.get_or_try_init(async || Compiler::new(self.cache.clone()).map(Arc::new)).await?.clone();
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
                Error::new(code::INVALID_PACKAGE, format!("the component cannot be compiled: {cause}"))
            })?
        };
        cell.get_or_try_init(load).await.cloned()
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
        let ready = self.ready(component).await?;
        let _ticking = self.ticker.start(ready.engine());
        let mut store = Guest::store(ready.engine(), host, limits, ambient);
        let ran = async { ready.instantiate_async(&mut store).await?.call_run(&mut store, skill, input).await };
        match ran.await {
            Ok(Ok(output)) if output.len() > limits.output_bytes => {
                Err(limits::exceeded("output", limits.output_bytes))
            }
            Ok(returned) => Ok(returned.map_err(Into::into)),
            Err(trap) => Err(guest::explain(&trap)),
        }
    }

    fn forget_all_but(&self, digests: &[&str]) {
        compile::prune(&self.cache, digests);
    }
}
