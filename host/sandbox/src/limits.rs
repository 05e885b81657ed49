//! Memory and output.

use thenar_core::{Error, GuestLimits, Result, code};
use wasmtime::ResourceLimiter;

const MAX_MEMORIES: usize = 16;
const MAX_INSTANCES: usize = 200;

pub(crate) fn exceeded(what: &str, bytes: usize) -> Error {
    let limit = if bytes >= 1 << 20 {
        format!("{} MiB", bytes >> 20)
    } else {
        format!("{} KiB", bytes >> 10)
    };
    Error::new(code::LIMIT_EXCEEDED, format!("the skill went past its limit of {limit} of {what}"))
        .hint("Its author can raise limits in skill.toml.")
}

pub(crate) fn check_output(output: String, limits: GuestLimits) -> Result<String> {
    if output.len() > limits.output_bytes {
        return Err(exceeded("output", limits.output_bytes));
    }
    Ok(output)
}

/// Caps the sum of a guest's memories and tables.
pub(crate) struct Memory {
    pub limit: usize,
    pub used: usize,
}

impl Memory {
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit { Err(exceeded("memory", self.limit).into()) } else { Ok(true) }
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    // Each memory reserves gigabytes of addresses, however little it uses.
    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }
}
