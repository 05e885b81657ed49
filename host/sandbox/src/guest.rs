//! What one instance is given.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::text::shorten;
use thenar_core::{Ambient, Error, GuestLimits, Host, code};
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, Trap, UpdateDeadline};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::limits::Memory;
use crate::ticker::TICK;

/// A guest that computes this long without calling the host is in a loop.
const MAX_COMPUTE: Duration = Duration::from_secs(10);
/// The most that one call may pass to the host.
pub(crate) const MAX_CALL_BYTES: usize = 8 << 20;
const MAX_PRINTED: usize = 32 * 1024;
const MAX_HANDLES: usize = 1_000;

pub(crate) struct Guest {
    host: Arc<dyn Host>,
    wasi: WasiCtx,
    handles: ResourceTable,
    memory: Memory,
    /// Its standard output and error, which go to the task's log.
    printed: MemoryOutputPipe,
    computed: Duration,
}

impl Guest {
    /// WASI has clocks and random bytes, and no files, network, environment or input.
    pub fn new(host: Arc<dyn Host>, limits: GuestLimits, ambient: Arc<Ambient>) -> Self {
        let printed = MemoryOutputPipe::new(MAX_PRINTED);
        let mut wasi = WasiCtx::builder();
        wasi.stdout(printed.clone()).stderr(printed.clone()).max_random_size(1 << 20);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        crate::ambient::provide(&mut wasi, ambient);
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let memory = Memory { limit: limits.memory_bytes, used: 0 };
        Self { host, wasi: wasi.build(), handles, memory, printed, computed: Duration::ZERO }
    }

    pub fn into_store(self, engine: &Engine) -> Store<Self> {
        let mut store = Store::new(engine, self);
        store.limiter(|guest| &mut guest.memory);
        store.set_hostcall_fuel(MAX_CALL_BYTES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            store.data_mut().computed += TICK;
            if store.data().computed > MAX_COMPUTE {
                let message = format!(
                    "the skill computed for {} s without using the phone",
                    MAX_COMPUTE.as_secs()
                );
                return Err(Error::new(code::TIMED_OUT, message)
                    .hint("It is probably in an endless loop.")
                    .into());
            }
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }

    /// The host, for a call that uses the phone.
    pub fn host(&mut self) -> &dyn Host {
        self.computed = Duration::ZERO;
        &*self.host
    }

    pub fn log(&self, level: &str, message: &str) -> thenar_core::Result<()> {
        self.host.log(level, message)
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        let _ = String::from_utf8_lossy(&self.printed.contents())
            .lines()
            .try_for_each(|line| self.log("info", line));
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

/// Why an instance ended without returning.
pub(crate) fn explain(ending: &wasmtime::Error) -> Error {
    if let Some(error) = ending.downcast_ref::<Error>() {
        return error.clone();
    }
    let cause = shorten(&ending.root_cause().to_string(), 300);
    let limit_messages = [
        "resource limit exceeded",
        "too much data",
        "no free keys",
        "beyond capacity",
        "exceeds limit",
    ];
    let error = match ending.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => Error::new(code::LIMIT_EXCEEDED, "the skill ran out of stack"),
        None if limit_messages.iter().any(|words| cause.contains(words)) => {
            Error::new(code::LIMIT_EXCEEDED, format!("the skill went past a limit: {cause}"))
        }
        _ => Error::new(code::SKILL_TRAPPED, format!("the skill crashed: {cause}"))
            .hint("Its log may say why: thenar task show ID"),
    };
    let frames = ending
        .downcast_ref::<wasmtime::WasmBacktrace>()
        .into_iter()
        .flat_map(|trace| trace.frames());
    let names: Vec<String> = frames
        .filter_map(|frame| frame.func_name())
        .take(12)
        .map(|name| shorten(name, 160))
        .collect();
    if names.is_empty() { error } else { error.detail("stack", names) }
}
