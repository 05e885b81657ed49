//! Snapshots of a phone's metrics, and the difference between two.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use thenar_core::{Artifact, Error, Result};
use utoipa::ToSchema;

use crate::Engine;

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

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub device: String,
    pub taken_at: String,
    pub metrics: BTreeMap<String, f64>,
}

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

impl Engine {
    pub fn compare(&self, before: &Artifact, after: &Artifact) -> Result<Comparison> {
        let read = |artifact: &Artifact| {
            let content = if artifact.media_type == "application/json" {
                self.store.artifact_content(artifact)?
            } else {
                Vec::new()
            };
            serde_json::from_slice::<Snapshot>(&content).map_err(|_| {
                Error::invalid(format!("{} is not a performance snapshot", artifact.id))
                    .hint("Take one with device.performance.")
            })
        };
        let (before, after) = (read(before)?, read(after)?);
        if before.device != after.device {
            return Err(Error::invalid(format!(
                "the snapshots are of two devices, {} and {}",
                before.device, after.device
            )));
        }
        let change = |(metric, threshold): (&str, f64)| {
            let (before, after) = (before.metrics.get(metric).copied(), after.metrics.get(metric).copied());
            let change = before.zip(after).map(|(before, after)| ((after - before) * 100.0).round() / 100.0);
            let direction = match change {
                None => "unknown",
                Some(change) if change.abs() <= threshold => "stable",
                Some(change) => {
                    if change > 0.0 {
                        "up"
                    } else {
                        "down"
                    }
                }
            };
            before.or(after).map(|_| MetricChange {
                metric: metric.into(),
                before,
                after,
                change,
                threshold,
                direction: direction.into(),
            })
        };
        Ok(Comparison {
            metrics: THRESHOLDS.into_iter().filter_map(change).collect(),
            device: before.device,
            before_at: before.taken_at,
            after_at: after.taken_at,
            caveat: "These are two moments of the whole phone. They do not show what caused a change.",
        })
    }
}
