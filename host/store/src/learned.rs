//! Which packages were learned on this machine, and for which goals.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use thenar_core::{GoalPattern, Result};

use crate::database::{Database, json, record};

/// A goal that the host verified, and that a learned skill reaches again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LearnedGoal {
    pub pattern: GoalPattern,
    /// The skills whose work the learned one repeats.
    pub replaces: Vec<String>,
}

#[derive(Clone)]
pub struct LearnedStore(pub(crate) Database);

impl LearnedStore {
    pub fn add(&self, digest: &str, goal: Option<&LearnedGoal>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO learned_packages VALUES (?, ?)";
        self.0.write(|db| db.run(sql, params![digest, goal.map(json)]))?;
        Ok(())
    }

    /// The digest and goal of each that is installed, the latest install first.
    pub fn installed_goals(&self) -> Result<Vec<(String, LearnedGoal)>> {
        let sql = "SELECT digest, goal FROM learned_packages JOIN packages USING (digest)
            WHERE goal IS NOT NULL ORDER BY packages.rowid DESC";
        self.0.read(|db| db.rows(sql, [], |row| Ok((row.get(0)?, record(row, 1)?))))
    }
}
