//! What each client has used since its budget was last reset.

use rusqlite::params;
use serde::Serialize;
use serde_json::json;
use thenar_core::Result;

use crate::audit::Actor;
use crate::database::{Database, Db};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Usage {
    pub client: String,
    pub actions: u64,
    pub duration_ms: u64,
}

impl Db<'_> {
    pub(crate) fn charge(
        self,
        client: &str,
        actions: u32,
        milliseconds: u64,
    ) -> rusqlite::Result<()> {
        let sql = "INSERT INTO budgets VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
                   SET actions = actions + ?2, milliseconds = milliseconds + ?3";
        self.run(sql, params![client, actions, milliseconds as i64]).map(drop)
    }
}

#[derive(Clone)]
pub struct BudgetStore(pub(crate) Database);

impl BudgetStore {
    /// Of one client, or of all.
    pub fn usage(&self, client: Option<&str>) -> Result<Vec<Usage>> {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(Usage {
                client: row.get(0)?,
                actions: row.get::<_, i64>(1)? as u64,
                duration_ms: row.get::<_, i64>(2)? as u64,
            })
        };
        self.0.read(|db| {
            db.rows(
                "SELECT * FROM budgets WHERE ?1 IS NULL OR client = ?1 ORDER BY client",
                [client],
                read,
            )
        })
    }

    /// Of one client, or of all. Gives how many were reset.
    pub fn reset(&self, client: Option<&str>, caller: &str) -> Result<usize> {
        self.0.write(|db| {
            db.audit(&Actor::operator(caller), "budget_reset", json!({"client": client}))?;
            db.run("DELETE FROM budgets WHERE ?1 IS NULL OR client = ?1", [client])
        })
    }
}
