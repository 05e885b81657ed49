//! Installed packages. A row is the operator's grant of that manifest to that digest.

use std::path::PathBuf;

use rusqlite::params;
use serde_json::{Value, json};
use thenar_core::Result;

use crate::audit::Actor;
use crate::database::Database;
use crate::files::write_private;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub name: String,
    pub digest: String,
    pub manifest: String,
    pub provenance: Provenance,
    /// False if it was given before Settings included vendors' pages.
    pub covers_vendor_settings: bool,
}

/// Each part is empty if there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    pub signature: String,
    /// The publisher's key, which made the signature.
    pub key: String,
    /// Where updates come from.
    pub market: String,
}

impl Grant {
    fn actor(&self, caller: &str) -> Actor {
        Actor { skill: self.name.clone(), digest: self.digest.clone(), ..Actor::operator(caller) }
    }
}

#[derive(Clone)]
pub struct PackageStore(pub(crate) Database);

impl PackageStore {
    pub fn path(&self, digest: &str) -> PathBuf {
        self.0.home().join("packages").join(format!("{digest}.wasm"))
    }

    pub fn is_granted(&self, digest: &str) -> Result<bool> {
        Ok(self
            .0
            .read(|db| db.value::<bool>("SELECT 1 FROM packages WHERE digest = ?", [digest]))?
            .is_some())
    }

    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.0.read(|db| {
            db.rows("SELECT * FROM packages ORDER BY name", [], |row| {
                let provenance =
                    Provenance { signature: row.get(3)?, key: row.get(4)?, market: row.get(5)? };
                Ok(Grant {
                    name: row.get(0)?,
                    digest: row.get(1)?,
                    manifest: row.get(2)?,
                    provenance,
                    covers_vendor_settings: row.get(7)?,
                })
            })
        })
    }

    /// Installs all or none, in place of earlier versions, and pins the keys that signed them. Each
    /// comes with its file, and its permissions for the audit log.
    pub fn install(&self, packages: &[(Grant, Vec<u8>, Value)], caller: &str) -> Result<()> {
        for (grant, bytes, _) in packages {
            write_private(&self.path(&grant.digest), bytes)?;
        }
        let replaced = self.0.write(|db| {
            let mut replaced = Vec::new();
            for (grant, _, permissions) in packages {
                let Provenance { signature, key, market } = &grant.provenance;
                let old: Option<String> =
                    db.value("SELECT digest FROM packages WHERE name = ?", [&grant.name])?;
                db.run(
                    "INSERT OR REPLACE INTO packages VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    params![
                        grant.name,
                        grant.digest,
                        grant.manifest,
                        signature,
                        key,
                        market,
                        thenar_core::now(),
                        grant.covers_vendor_settings
                    ],
                )?;
                if !key.is_empty() {
                    db.run(
                        "INSERT OR IGNORE INTO publishers VALUES (?, ?)",
                        params![grant.name.split('/').next(), key],
                    )?;
                }
                db.audit(
                    &grant.actor(caller),
                    "install",
                    json!({"replaces": old, "key": key, "market": market}),
                )?;
                db.audit(&grant.actor(caller), "grant", permissions.clone())?;
                replaced.extend(old.filter(|old| *old != grant.digest));
            }
            Ok(replaced)
        })?;
        for old in &replaced {
            self.delete_files(old);
        }
        Ok(())
    }

    pub fn remove(&self, grant: &Grant, caller: &str) -> Result<()> {
        self.0.write(|db| {
            db.run("DELETE FROM packages WHERE name = ?", [&grant.name])?;
            db.audit(&grant.actor(caller), "remove", json!({}))
        })?;
        self.delete_files(&grant.digest);
        Ok(())
    }

    /// Without its grant a file is only wasted space, so failing to delete it is no error.
    fn delete_files(&self, digest: &str) {
        let compiled =
            std::fs::read_dir(self.0.home().join("cache")).into_iter().flatten().flatten();
        let compiled = compiled
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(digest))
            .map(|entry| entry.path());
        for path in compiled.chain([self.path(digest)]) {
            let _ = std::fs::remove_file(path);
        }
    }
}
