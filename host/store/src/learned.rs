//! What tasks have learned of a phone that it does not tell when asked, such as which app an icon opens.

use thenar_core::Result;

use crate::Store;

/// Older rows, of all phones together, are forgotten.
const KEPT: i64 = 5_000;

impl Store {
    pub fn learned(&self, device: &str, subject: &str) -> Result<Option<String>> {
        self.read(|db| db.value("SELECT value FROM learned WHERE device = ? AND subject = ?", [device, subject]))
    }

    pub fn learn(&self, device: &str, subject: &str, value: &str) -> Result<()> {
        if self.learned(device, subject)?.as_deref() == Some(value) {
            return Ok(());
        }
        self.write(|db| {
            db.run(
                "INSERT OR REPLACE INTO learned (device, subject, value) VALUES (?, ?, ?)",
                [device, subject, value],
            )?;
            db.run("DELETE FROM learned WHERE seq <= last_insert_rowid() - ?", [KEPT]).map(drop)
        })
    }
}
