//! Scores, summed up.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{Score, Suite};

#[derive(Debug, Serialize)]
pub struct Tally {
    pub attempts: usize,
    pub passed: usize,
    /// By nearest rank, over the attempts whose set-up worked.
    pub p50_ms: u64,
    pub p95_ms: u64,
    /// These four are sums.
    pub rounds: u64,
    pub calls: u64,
    pub tokens: u64,
    pub retries: u64,
    /// How many attempts failed, by the kind of failure.
    pub failures: BTreeMap<String, usize>,
}

impl Tally {
    fn of(scores: &[&Score]) -> Self {
        let ran = scores.iter().filter(|score| score.failure.as_deref() != Some("setup"));
        let mut times: Vec<u64> = ran.map(|score| score.duration_ms).collect();
        times.sort_unstable();
        let rank = |percent: usize| {
            times.get((times.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(0)
        };
        let sum = |of: fn(&Score) -> u64| scores.iter().map(|score| of(score)).sum();
        let mut failures =
            BTreeMap::from(["no_progress", "model", "policy"].map(|kind| (kind.to_owned(), 0)));
        for kind in scores.iter().filter_map(|score| score.failure.clone()) {
            *failures.entry(kind).or_default() += 1;
        }
        Self {
            attempts: scores.len(),
            passed: scores.iter().filter(|score| score.passed).count(),
            p50_ms: rank(50),
            p95_ms: rank(95),
            rounds: sum(|score| score.rounds.into()),
            calls: sum(|score| score.calls.into()),
            tokens: sum(|score| score.tokens),
            retries: sum(|score| score.retries.into()),
            failures,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub id: String,
    pub goal: String,
    #[serde(flatten)]
    pub tally: Tally,
    pub scores: Vec<Score>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub suite: String,
    pub version: String,
    /// The models that the tasks name. None means that rules planned them.
    pub models: BTreeSet<String>,
    pub total: Tally,
    pub scenarios: Vec<ScenarioReport>,
}

impl Report {
    /// Each score comes with its scenario's id.
    pub fn new(suite: &Suite, scores: &[(&str, Score)]) -> Self {
        let line = |scenario: &crate::Scenario| {
            let own: Vec<&Score> = scores
                .iter()
                .filter(|(id, _)| *id == scenario.id)
                .map(|(_, score)| score)
                .collect();
            ScenarioReport {
                id: scenario.id.clone(),
                goal: scenario.goal.clone(),
                tally: Tally::of(&own),
                scores: own.into_iter().cloned().collect(),
            }
        };
        Self {
            suite: suite.name.clone(),
            version: suite.version.clone(),
            models: scores.iter().filter_map(|(_, score)| score.model.clone()).collect(),
            total: Tally::of(&scores.iter().map(|(_, score)| score).collect::<Vec<_>>()),
            scenarios: suite
                .scenarios
                .iter()
                .map(line)
                .filter(|line| line.tally.attempts > 0)
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank_and_leave_out_failed_set_ups() {
        let mut scores: Vec<Score> =
            (1..=20).map(|duration_ms| Score { duration_ms, ..Score::default() }).collect();
        scores.push(Score { failure: Some("setup".into()), ..Score::default() });
        let tally = Tally::of(&scores.iter().collect::<Vec<_>>());
        assert_eq!(
            (tally.p50_ms, tally.p95_ms, tally.attempts, tally.failures["setup"]),
            (10, 19, 21, 1)
        );
    }
}
