//! What is known of markets and publishers. Nothing is put here until its signature has been
//! checked.

use std::collections::HashMap;

use rusqlite::params;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::Result;

use crate::audit::Actor;
use crate::database::{Database, json};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Market {
    /// What the operator calls it.
    pub name: String,
    /// What it calls itself.
    pub title: String,
    pub source: String,
    pub key: String,
    pub serial: u32,
    /// Of the index.
    pub digest: String,
    pub expires_at: String,
    pub packages: usize,
}

/// One version of a package, as a market's index lists it.
pub struct ListedVersion<'a, T> {
    pub name: &'a str,
    pub version: &'a str,
    pub digest: &'a str,
    /// What a search looks in. Empty for all but the version that is offered.
    pub words: String,
    pub revoked: Option<&'a str>,
    pub record: &'a T,
}

#[derive(Clone)]
pub struct MarketStore(pub(crate) Database);

impl MarketStore {
    pub fn list(&self) -> Result<Vec<Market>> {
        self.0.read(|db| db.records("SELECT record FROM markets ORDER BY name", []))
    }

    /// Replaces the market's index, unless another process has saved a newer one. Revocations only
    /// accumulate.
    pub fn save<'a, T: Serialize + 'a>(
        &self,
        market: &Market,
        keys: &[(&str, &str)],
        listings: &[ListedVersion<'a, T>],
        caller: &str,
    ) -> Result<()> {
        let name = &market.name;
        self.0.write(|db| {
            let saved: Option<u32> =
                db.value("SELECT record ->> 'serial' FROM markets WHERE name = ?", [name])?;
            if saved > Some(market.serial) {
                return Ok(());
            }
            db.run("INSERT OR REPLACE INTO markets VALUES (?, ?)", params![name, json(market)])?;
            db.run("DELETE FROM market_keys WHERE market = ?", [name])?;
            db.run("DELETE FROM listings WHERE market = ?", [name])?;
            for (publisher, key) in keys {
                db.run(
                    "INSERT OR IGNORE INTO market_keys VALUES (?, ?, ?)",
                    params![publisher, name, key],
                )?;
            }
            for one in listings {
                let row =
                    params![one.name, name, one.version, one.digest, one.words, json(one.record)];
                db.run("INSERT INTO listings VALUES (?, ?, ?, ?, ?, ?)", row)?;
                if let Some(reason) = one.revoked {
                    db.run(
                        "INSERT OR REPLACE INTO revoked VALUES (?, ?, ?)",
                        params![one.digest, name, reason],
                    )?;
                }
            }
            db.audit(&Actor::operator(caller), "market", json!(market))
        })
    }

    /// An installed package that it revoked stays revoked.
    pub fn remove(&self, name: &str, caller: &str) -> Result<()> {
        self.0.write(|db| {
            db.run("DELETE FROM markets WHERE name = ?", [name])?;
            db.run("DELETE FROM market_keys WHERE market = ?", [name])?;
            db.run("DELETE FROM listings WHERE market = ?", [name])?;
            let sql = "DELETE FROM revoked
                       WHERE market = ? AND digest NOT IN (SELECT digest FROM packages)";
            db.run(sql, [name])?;
            db.audit(&Actor::operator(caller), "market", json!({"removed": name}))
        })
    }

    /// The digest of each name and version.
    pub fn listed_digests(&self, market: &str) -> Result<HashMap<(String, String), String>> {
        let sql = "SELECT name, version, digest FROM listings WHERE market = ?";
        let rows = self.0.read_on_own_connection(|db| {
            db.rows(sql, [market], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))
        })?;
        Ok(rows.into_iter().collect())
    }

    /// Every version of a package, each with its market.
    pub fn listings<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<(String, T)>> {
        let sql = "SELECT market, record FROM listings WHERE name = ? ORDER BY market";
        self.0.read(|db| {
            db.rows(sql, [name], |row| Ok((row.get(0)?, crate::database::record(row, 1)?)))
        })
    }

    /// The packages that have every word, each with its market. Those with more of them in their
    /// name come first.
    pub fn search<T: DeserializeOwned>(
        &self,
        words: &[&str],
        limit: u32,
    ) -> Result<Vec<(String, T)>> {
        let sql = "SELECT market, record FROM listings
            WHERE words != ''
            AND NOT EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(words, value) = 0)
            ORDER BY (SELECT count(*) FROM json_each(?1) WHERE instr(name, value) > 0) DESC, name
            LIMIT ?2";
        self.0.read_on_own_connection(|db| {
            db.rows(sql, params![json(&words), limit], |row| {
                Ok((row.get(0)?, crate::database::record(row, 1)?))
            })
        })
    }

    /// The market that revoked this digest, and its reason.
    pub fn revocation(&self, digest: &str) -> Result<Option<(String, String)>> {
        let sql = "SELECT market, reason FROM revoked WHERE digest = ?";
        Ok(self.0.read(|db| db.rows(sql, [digest], |row| Ok((row.get(0)?, row.get(1)?))))?.pop())
    }

    /// Each publisher's name with each key that is pinned to it.
    pub fn pinned_keys(&self) -> Result<Vec<(String, String)>> {
        self.0.read(|db| {
            db.rows("SELECT * FROM publishers ORDER BY name", [], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })
        })
    }

    /// The keys that any market binds to this publisher.
    pub fn market_keys(&self, publisher: &str) -> Result<Vec<String>> {
        self.0.read(|db| {
            db.rows("SELECT key FROM market_keys WHERE publisher = ?", [publisher], |row| {
                row.get(0)
            })
        })
    }

    pub fn known_publishers(&self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM publishers UNION SELECT publisher FROM market_keys";
        self.0.read(|db| db.rows(sql, [], |row| row.get(0)))
    }

    pub fn pin_key(&self, publisher: &str, key: &str, caller: &str) -> Result<()> {
        self.0.write(|db| {
            db.run("INSERT OR IGNORE INTO publishers VALUES (?, ?)", [publisher, key])?;
            db.audit(
                &Actor::operator(caller),
                "publisher",
                json!({"trusts": publisher, "key": key}),
            )
        })
    }

    pub fn forget_publisher(&self, publisher: &str, caller: &str) -> Result<()> {
        self.0.write(|db| {
            db.run("DELETE FROM publishers WHERE name = ?", [publisher])?;
            db.audit(&Actor::operator(caller), "publisher", json!({"forgets": publisher}))
        })
    }
}
