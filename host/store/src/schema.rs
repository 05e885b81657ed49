//! Opening the database, and bringing its tables up to date.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Transaction};
use rusqlite_migration::{HookResult, M, MigrationDefinitionError, Migrations};
use thenar_core::{Error, Result, code};

use crate::fingerprint::FingerprintKey;

/// How long a write waits for another process's.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) fn connect(file: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(file)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // A commit survives the death of the process. Surviving a power cut too would cost a flush for
    // each step.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON",
    )?;
    Ok(connection)
}

fn seal_fingerprints(transaction: &Transaction<'_>, key: &FingerprintKey) -> HookResult {
    let mut select =
        transaction.prepare("SELECT caller, key, fingerprint FROM idempotency_keys")?;
    let rows = select.query_map([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?;
    let rows: Vec<[String; 3]> = rows.collect::<rusqlite::Result<_>>()?;
    for [caller, name, fingerprint] in rows {
        transaction.execute(
            "UPDATE idempotency_keys SET fingerprint = ? WHERE caller = ? AND key = ?",
            [key.seal(&fingerprint), caller, name],
        )?;
    }
    Ok(())
}

pub(crate) fn open_migrated(file: &Path, key: &FingerprintKey) -> Result<Connection> {
    let key = key.clone();
    let migrations = Migrations::new(vec![
        M::up(include_str!("../migrations/1.sql")),
        M::up(include_str!("../migrations/2.sql")),
        M::up_with_hook(
            include_str!("../migrations/3.sql"),
            move |transaction: &Transaction<'_>| seal_fingerprints(transaction, &key),
        ),
        M::up(include_str!("../migrations/4.sql")),
    ]);
    let mut connection = connect(file).map_err(|cause| Error::storage(file.display(), cause))?;
    migrations.to_latest(&mut connection).map_err(|cause| match cause {
        rusqlite_migration::Error::MigrationDefinition(
            MigrationDefinitionError::DatabaseTooFarAhead,
        ) => {
            let message = format!("{} was written by a newer thenar", file.display());
            Error::new(code::INVALID_CONFIG, message).hint("Upgrade thenar.")
        }
        rusqlite_migration::Error::RusqliteError { err, .. } => Error::storage(file.display(), err),
        cause => Error::storage(file.display(), cause),
    })?;
    Ok(connection)
}
