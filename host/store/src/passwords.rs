//! An app can show a password in a later task than the one that typed it. A keyed hash lets that
//! task know it, and keep it out of what it stores.

use std::collections::HashSet;
use std::time::Duration;

use thenar_core::Result;

use crate::database::Database;

const KEPT_FOR: Duration = Duration::from_secs(3_600);
const DELETE_EXPIRED: &str = "DELETE FROM recent_passwords WHERE expires_at <= ?";

#[derive(Clone)]
pub struct RecentPasswords(pub(crate) Database);

impl RecentPasswords {
    pub fn remember(&self, password: &str) -> Result<()> {
        let seal = self.0.fingerprint_key().seal(password);
        let expires_at = thenar_core::time_in(KEPT_FOR);
        self.0.write(|db| {
            db.run(DELETE_EXPIRED, [thenar_core::now()])?;
            db.run("INSERT OR REPLACE INTO recent_passwords VALUES (?, ?)", [seal, expires_at])
        })?;
        Ok(())
    }

    /// The first of these texts that was typed as a password.
    pub fn find<'a>(&self, mut texts: impl Iterator<Item = &'a str>) -> Result<Option<&'a str>> {
        let sql = "SELECT seal FROM recent_passwords WHERE expires_at > ?";
        let seals = self.0.read(|db| db.rows(sql, [thenar_core::now()], |row| row.get(0)))?;
        let seals: HashSet<String> = seals.into_iter().collect();
        if seals.is_empty() {
            return Ok(None);
        }
        Ok(texts.find(|text| seals.contains(&self.0.fingerprint_key().seal(text))))
    }

    pub fn forget_expired(&self) -> Result<()> {
        let now = thenar_core::now();
        let sql = "SELECT 1 FROM recent_passwords WHERE expires_at <= ?";
        if self.0.read(|db| db.value::<bool>(sql, [&now]))?.is_some() {
            self.0.write(|db| db.run(DELETE_EXPIRED, [&now]))?;
        }
        Ok(())
    }
}
