//! All that thenar keeps, in one SQLite file and the folders beside it. Several processes share them.
//! Internal: it has no stable API.

mod approvals;
mod artifacts;
mod audit;
mod budgets;
mod clips;
mod emulators;
mod learned;
mod markets;
mod owners;
mod packages;
mod rounds;
mod screens;
mod secrets;
mod storage;
mod takeovers;
mod tapes;
mod tasks;
mod tickets;
mod tokens;

use std::fs::{DirBuilder, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;
use thenar_core::{Error, Result, code};

pub use audit::{Actor, AuditEntry, AuditMark};
pub use budgets::Usage;
pub use clips::{Clip, ClipStatus};
pub use emulators::{Emulator, EmulatorState};
pub use markets::{Market, Shelved};
pub use packages::{Grant, Provenance};
pub use secrets::Secret;
pub use storage::{Cleanup, ListedArtifact, Storage};
pub use takeovers::{Takeover, Turn};
pub use tasks::{Admission, Filter, NewTask};
pub use tokens::{Role, Token};

const MIGRATIONS: [M<'static>; 2] =
    [M::up(include_str!("../migrations/1.sql")), M::up(include_str!("../migrations/2.sql"))];
const FOLDERS: [&str; 8] = ["apks", "artifacts", "cache", "driver", "locks", "owners", "packages", "recording"];

pub struct Store {
    home: PathBuf,
    connection: Mutex<Connection>,
    owner: OnceLock<owners::Owner>,
}

/// Makes a folder that only this user can enter, and those above it.
pub fn private_folder(path: &Path) -> std::io::Result<()> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)
}

/// Opens or makes a file that only this user can read.
pub fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path)
        .map_err(|cause| Error::storage(path.display(), cause))
}

/// Whether some process has locked the file for itself alone.
pub fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// Writes a file that only this user can read, whole or not at all.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let next = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        std::fs::write(&next, bytes)?;
        next.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::storage(path.display(), cause))
}

fn connect(file: &Path) -> Result<Connection, rusqlite_migration::Error> {
    let mut connection = Connection::open(file)?;
    connection.busy_timeout(Duration::from_secs(20))?;
    connection.set_prepared_statement_cache_capacity(64);
    // A commit survives the death of the process. Surviving a power cut too would cost a flush per step.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?;
    Migrations::from_slice(&MIGRATIONS).to_latest(&mut connection)?;
    Ok(connection)
}

impl Store {
    pub fn open(home: &Path) -> Result<Self> {
        for name in FOLDERS {
            private_folder(&home.join(name)).map_err(|cause| Error::storage(home.display(), cause))?;
        }
        // Two processes must not both find the database new.
        let turn = private_file(&home.join("locks/open"))?;
        turn.lock().map_err(|cause| Error::storage(home.display(), cause))?;
        let file = home.join("thenar.db");
        // Closing any handle to an open database would drop this process's SQLite locks on it.
        if !file.exists() {
            private_file(&file)?;
        }
        let connection = connect(&file).map_err(|cause| match cause {
            rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
                Error::new(code::INVALID_CONFIG, format!("{} was written by a newer thenar", file.display()))
                    .hint("Upgrade thenar.")
            }
            rusqlite_migration::Error::RusqliteError { err, .. } => Error::storage(file.display(), err),
            cause => Error::storage(file.display(), cause),
        })?;
        Ok(Self { home: home.into(), connection: Mutex::new(connection), owner: OnceLock::new() })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Empties the write-ahead log, which still holds what later commits have overwritten.
    pub fn drop_overwritten(&self) -> Result<()> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").map_err(|cause| Error::storage("thenar.db", cause))
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let done = connection.transaction_with_behavior(behavior).and_then(|transaction| {
            let value = work(Db(&transaction))?;
            transaction.commit().map(|()| value)
        });
        done.map_err(|cause| Error::storage("thenar.db", cause))
    }

    fn read<T>(&self, work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    fn write<T>(&self, work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }
}

/// One transaction.
#[derive(Clone, Copy)]
struct Db<'a>(&'a Connection);

impl Db<'_> {
    fn run(self, sql: &str, params: impl Params) -> rusqlite::Result<usize> {
        self.0.prepare_cached(sql)?.execute(params)
    }

    fn value<T: FromSql>(self, sql: &str, params: impl Params) -> rusqlite::Result<Option<T>> {
        self.0.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()
    }

    fn rows<T>(
        self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_map(params, read)?.collect()
    }

    /// The first column of each row, which holds JSON.
    fn records<T: DeserializeOwned>(self, sql: &str, params: impl Params) -> rusqlite::Result<Vec<T>> {
        self.rows(sql, params, |row| record(row, 0))
    }
}

fn record<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into()))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records have only string keys")
}

fn not_found(kind: &str, id: &str) -> Error {
    Error::new(
        code::NOT_FOUND,
        format!("there is no {kind} {}", thenar_core::text::quote(&thenar_core::text::shorten(id, 80))),
    )
}
