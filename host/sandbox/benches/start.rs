//! The time to start a Rust skill in the sandbox, beside bare wasmtime's for the same component. It
//! prints JSON for `tests/bench/run`.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use serde_json::{Value, json};
use thenar_core::{
    Action, Change, Collection, DeviceOp, ElementInfo, Error, GuestLimits, Picture, Result,
    ScreenInfo, Search, ViewOptions,
};
use thenar_sandbox::Sandbox;
use wasmtime::component::{Component, Linker};
use wasmtime::{Engine, Store};

const WASM: &[u8] = include_bytes!("../../../skills/dist/ui.wasm");
const LIMITS: GuestLimits = GuestLimits { memory_bytes: 64 << 20, output_bytes: 1 << 20 };
const ROUNDS: usize = 5_000;

struct Ui;

impl thenar_core::Component for Ui {
    fn digest(&self) -> &str {
        "ui"
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(WASM.into())
    }
}

struct NoPhone;

macro_rules! refuse {
    ($($name:ident($($argument:ty),*) -> $answer:ty;)*) => {
        #[async_trait]
        impl thenar_core::PhoneCalls for NoPhone {
            $(async fn $name(&self, $(_: $argument),*) -> Result<$answer> {
                Err(Error::invalid("there is no phone"))
            })*
        }
    };
}

refuse! {
    look(ViewOptions) -> ScreenInfo;
    find(&str) -> Vec<ElementInfo>;
    wait_until(&str, u32) -> ScreenInfo;
    act(Action) -> Change;
    scroll_to(Search) -> Change;
    collect(Search) -> Collection;
    finish_verify(Vec<String>) -> bool;
    screenshot(thenar_core::ScreenshotOptions) -> Picture;
    run_device_op(DeviceOp) -> Value;
    read_text(ViewOptions) -> ScreenInfo;
    locate(&str) -> ElementInfo;
    payments() -> u32;
}

#[async_trait]
impl thenar_core::SkillCalls for NoPhone {
    async fn call_skill(&self, _: &str, _: &str) -> Result<String> {
        Err(Error::invalid("there is no other skill"))
    }

    fn log(&self, _: &str, _: &str) -> Result<()> {
        Ok(())
    }
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> wasmtime::Result<()> {
    let engine = Engine::default();
    let cache = tempfile::tempdir()?;
    let component = Component::new(&engine, WASM)?;
    let mut linker = Linker::<()>::new(&engine);
    linker.define_unknown_imports_as_traps(&component)?;
    let linked = linker.instantiate_pre(&component)?;
    let sandbox = Sandbox::new(cache.path().into());
    let mut bare = Vec::new();
    let mut sandboxed = Vec::new();
    // Each side makes a store and an instance, and drops both.
    for _ in 0..ROUNDS {
        let began = Instant::now();
        linked.instantiate(Store::new(&engine, ()))?;
        bare.push(began.elapsed().as_secs_f64());

        let began = Instant::now();
        sandbox.start(Arc::new(Ui), LIMITS, Arc::new(NoPhone), Arc::default()).await?;
        sandboxed.push(began.elapsed().as_secs_f64());
    }
    println!("{}", json!({"thenar": median(sandboxed), "wasmtime": median(bare)}));
    Ok(())
}
