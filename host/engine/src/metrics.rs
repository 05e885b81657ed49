//! What a process tells Prometheus.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use thenar_core::Task;
use thenar_core::text::word;

pub const METRICS_MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// How things stand at the moment of a scrape.
#[derive(Clone, Copy)]
pub struct Load {
    /// `None` if a lab's broker does not say.
    pub queued_tasks: Option<u64>,
    pub phones: usize,
    pub busy_phones: usize,
}

pub struct TaskMetrics {
    waits: Histogram,
    outcomes: Family<[(&'static str, String); 3], Counter>,
}

impl Default for TaskMetrics {
    fn default() -> Self {
        // From 5 ms to 22 minutes.
        let waits = Histogram::new(exponential_buckets(0.005, 4.0, 10));
        Self { waits, outcomes: Family::default() }
    }
}

impl TaskMetrics {
    pub fn record_wait(&self, waited: Duration) {
        self.waits.observe(waited.as_secs_f64());
    }

    pub fn record_end(&self, task: &Task) {
        let outcome = task.error.as_ref().map_or("done".into(), |error| word(error.outcome));
        let labels = [
            ("status", word(task.status)),
            ("outcome", outcome),
            ("verified", task.verified.to_string()),
        ];
        self.outcomes.get_or_create(&labels).inc();
    }

    pub fn text(&self, load: Load) -> String {
        let mut registry = Registry::with_prefix("thenar");
        if let Some(depth) = load.queued_tasks {
            let gauge = ConstGauge::new(depth as i64);
            registry.register("queue_depth", "Tasks that wait for a phone", gauge);
        }
        for (name, help, value) in [
            ("phones", "Phones that answer", load.phones as i64),
            ("busy_phones", "Phones that run a task or are leased", load.busy_phones as i64),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        registry.register("wait_seconds", "How long tasks waited for a phone", self.waits.clone());
        registry.register("tasks", "Tasks that have ended", self.outcomes.clone());
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}
