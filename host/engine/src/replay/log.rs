//! What one guest asked and was told. Its JSON is a stored format.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::{Ambient, Result, locked};
use thenar_gate::{Redactor, RunningTask, WITHHELD};
use thenar_package::Limits;

/// For a task and those that it calls together.
const MAX_BYTES: usize = 16 << 20;

/// JSON text as its value, so that neither spacing nor escapes matter.
pub(crate) fn value_of(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

/// Text that was withheld from the log stands for any.
pub(crate) fn is_as_recorded(recorded: &Value, now: &Value) -> bool {
    match (recorded, now) {
        (Value::String(text), Value::String(_)) if text == WITHHELD => true,
        (Value::Object(recorded), Value::Object(now)) => {
            let is_same =
                |(key, value)| now.get::<String>(key).is_some_and(|now| is_as_recorded(value, now));
            recorded.len() == now.len() && recorded.iter().all(is_same)
        }
        _ => recorded == now,
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HostCall {
    pub ask: Value,
    pub reply: Result<Value>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReplayLog {
    pub task: String,
    /// The digest of the component that ran, which for a flow is the interpreter.
    pub code: String,
    /// As the guest got it.
    pub input: Value,
    pub limits: Limits,
    pub ambient: Arc<Ambient>,
    pub calls: Vec<HostCall>,
    /// What the guest returned. `None` if the host stopped it first, or the log is full.
    pub ending: Option<Result<Value>>,
    pub full: bool,
}

impl ReplayLog {
    /// Each text is replaced alike wherever it stands, so the guest still asks what the log
    /// expects.
    fn scrub(&mut self, redactor: &Redactor) {
        redactor.scrub_input(&mut self.input);
        for call in &mut self.calls {
            redactor.scrub_input(&mut call.ask);
        }
        for result in self.calls.iter_mut().map(|call| &mut call.reply).chain(&mut self.ending) {
            match result {
                Ok(value) => {
                    thenar_core::text::map_strings(value, &|text| redactor.scrub_input_text(text))
                }
                Err(error) => *error = error.clone().map_text(|text| redactor.scrub(text)),
            }
        }
    }
}

/// Adds to one guest's log while there is room.
pub(crate) struct LogWriter {
    log: Mutex<ReplayLog>,
    bytes_of_task: Arc<AtomicUsize>,
}

impl LogWriter {
    fn add<T: Serialize>(&self, part: T, put: impl FnOnce(&mut ReplayLog, T)) {
        let mut log = locked(&self.log);
        if log.full {
            return;
        }
        let size = serde_json::to_vec(&part).unwrap_or_default().len();
        log.full = self.bytes_of_task.fetch_add(size, Ordering::Relaxed) + size > MAX_BYTES;
        if !log.full {
            put(&mut log, part);
        }
    }

    pub fn add_call(&self, call: HostCall) {
        self.add(call, |log, call| log.calls.push(call));
    }

    pub fn end(&self, ending: Result<Value>) {
        self.add(ending, |log, ending| log.ending = Some(ending));
    }
}

/// The logs of a task and of the skills that it calls.
#[derive(Default)]
pub(crate) struct TaskLogs {
    writers: Mutex<Vec<Arc<LogWriter>>>,
    bytes: Arc<AtomicUsize>,
}

impl TaskLogs {
    pub fn begin(&self, log: ReplayLog) -> Arc<LogWriter> {
        let writer =
            Arc::new(LogWriter { log: Mutex::new(log), bytes_of_task: self.bytes.clone() });
        locked(&self.writers).push(writer.clone());
        writer
    }

    /// Only at the task's end is every password known that must be taken out of them.
    pub fn store(&self, task: &RunningTask) -> Result<()> {
        let hours = task.services.config.tape_hours;
        if hours == 0 {
            return Ok(());
        }
        let writers = std::mem::take(&mut *locked(&self.writers));
        for writer in writers {
            let mut log = locked(&writer.log);
            log.scrub(&task.redactor);
            let bytes = serde_json::to_vec(&*log).unwrap_or_default();
            task.services.store.replay_logs.keep(&log.task, &bytes, hours)?;
        }
        Ok(())
    }
}
