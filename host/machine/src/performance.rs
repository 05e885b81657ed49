//! The difference between two snapshots of a phone's metrics.

use serde::Serialize;
use thenar_core::{Artifact, Error, Result};
use thenar_gate::Metrics;
use thenar_store::ArtifactStore;
use utoipa::ToSchema;

/// A change of no more than this is called stable.
const THRESHOLDS: [(&str, f64); 9] = [
    ("cpu_percent", 10.0),
    ("memory_total_mib", 1.0),
    ("memory_available_mib", 64.0),
    ("memory_used_percent", 2.0),
    ("load_1m", 0.5),
    ("load_5m", 0.5),
    ("load_15m", 0.5),
    ("battery_percent", 1.0),
    ("battery_celsius", 1.0),
];

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct MetricChange {
    pub metric: String,
    /// Null if that snapshot does not have it.
    pub before: Option<f64>,
    pub after: Option<f64>,
    pub change: Option<f64>,
    pub threshold: f64,
    /// `up`, `down`, `stable`, or `unknown` if either lacks it.
    pub direction: String,
}

/// Two moments of the whole phone. It says nothing of why they differ.
#[derive(Debug, Serialize, ToSchema)]
pub struct Comparison {
    pub device: String,
    pub before_at: String,
    pub after_at: String,
    pub metrics: Vec<MetricChange>,
    pub caveat: &'static str,
}

fn read(artifacts: &ArtifactStore, artifact: &Artifact) -> Result<Metrics> {
    if artifact.media_type == "application/json"
        && let Ok(snapshot) = serde_json::from_slice(&artifacts.content(artifact)?)
    {
        return Ok(snapshot);
    }
    Err(Error::invalid(format!("{} is not a performance snapshot", artifact.id))
        .hint("Take one with device.performance."))
}

impl MetricChange {
    fn new(metric: &str, before: Option<f64>, after: Option<f64>, threshold: f64) -> Self {
        let change =
            before.zip(after).map(|(before, after)| ((after - before) * 100.0).round() / 100.0);
        let direction = match change {
            None => "unknown",
            Some(change) if change.abs() <= threshold => "stable",
            Some(change) if change > 0.0 => "up",
            Some(_) => "down",
        };
        Self {
            metric: metric.into(),
            before,
            after,
            change,
            threshold,
            direction: direction.into(),
        }
    }
}

pub fn compare(
    artifacts: &ArtifactStore,
    before: &Artifact,
    after: &Artifact,
) -> Result<Comparison> {
    let before = read(artifacts, before)?;
    let after = read(artifacts, after)?;
    if before.device != after.device {
        let devices = format!("{} and {}", before.device, after.device);
        return Err(Error::invalid(format!("the snapshots are of two devices, {devices}")));
    }
    let mut metrics = Vec::new();
    for (metric, threshold) in THRESHOLDS {
        let earlier = before.metrics.get(metric).copied();
        let later = after.metrics.get(metric).copied();
        if earlier.is_some() || later.is_some() {
            metrics.push(MetricChange::new(metric, earlier, later, threshold));
        }
    }
    Ok(Comparison {
        metrics,
        device: before.device,
        before_at: before.taken_at,
        after_at: after.taken_at,
        caveat: "These are two moments of the whole phone. They do not show what caused a change.",
    })
}
