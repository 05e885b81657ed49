//! The connections to `thenar.db`, and its transactions.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, code, locked};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::changes::{Changes, Subscription, Topic};
use crate::files::{file_id, private_file, private_folder};
use crate::fingerprint::FingerprintKey;
use crate::owners::Owners;
use crate::schema::{BUSY_TIMEOUT, connect, open_migrated};

const FILES: [&str; 2] = ["thenar.db", "thenar.db-wal"];
const FOLDERS: [&str; 8] =
    ["apks", "artifacts", "cache", "driver", "locks", "owners", "packages", "recording"];
/// How often one task asks SQLite whether another process has written, while anyone waits for that.
const POLL: Duration = Duration::from_millis(40);
const MAX_IDLE_READERS: usize = 4;

#[derive(Clone)]
pub(crate) struct Database(Arc<Shared>);

struct Shared {
    home: PathBuf,
    /// The database and its write-ahead log, with the id that each had when it was opened.
    files: [(PathBuf, Option<u64>); 2],
    writer: Mutex<Connection>,
    /// For reads that would otherwise wait for the writer, or hold it up.
    readers: Mutex<Vec<Connection>>,
    changes: Changes,
    poller: Once,
    /// The write-ahead log holds text that has since been overwritten or deleted.
    log_is_stale: AtomicBool,
    fingerprint_key: FingerprintKey,
    owners: Owners,
    /// Where the files were copied to, if the data folder is read-only.
    copy: Option<TempDir>,
}

/// SQLite blocks, for seconds if another process is writing. So this thread first hands the other
/// tasks of its async worker to a new thread.
pub(crate) fn run_blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

fn is_read_only(home: &Path) -> bool {
    let is_refusal = |cause: std::io::Error| {
        matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
    };
    home.join(FILES[0]).exists() && tempfile::tempfile_in(home).is_err_and(is_refusal)
}

/// SQLite must write beside a database to read its log or to migrate it, so it is given a copy.
fn copy_files(home: &Path) -> Result<TempDir> {
    let copy = tempfile::tempdir().map_err(|cause| Error::storage("a temporary folder", cause))?;
    for name in FILES {
        let original = home.join(name);
        if original.exists() {
            let mut target = private_file(&copy.path().join(name))?;
            std::fs::File::open(&original)
                .and_then(|mut source| std::io::copy(&mut source, &mut target))
                .map_err(|cause| Error::storage(original.display(), cause))?;
        }
    }
    Ok(copy)
}

fn failed(cause: rusqlite::Error) -> Error {
    tracing::warn!(%cause, "thenar.db failed");
    Error::storage(FILES[0], cause)
}

impl Database {
    pub fn open(home: &Path) -> Result<Self> {
        let copy = if is_read_only(home) { Some(copy_files(home)?) } else { None };
        let folder = copy.as_ref().map_or(home, TempDir::path);
        for name in FOLDERS {
            private_folder(&folder.join(name))
                .map_err(|cause| Error::storage(home.display(), cause))?;
        }
        // Two processes must not both find the database new.
        let opening = private_file(&folder.join("locks/open"))?;
        opening.lock().map_err(|cause| Error::storage(home.display(), cause))?;
        let paths = FILES.map(|name| folder.join(name));
        // Closing any handle to an open database would drop this process's SQLite locks on it.
        if !paths[0].exists() {
            private_file(&paths[0])?;
        }
        let fingerprint_key = FingerprintKey::read_or_create(folder)?;
        let writer = open_migrated(&paths[0], &fingerprint_key)?;
        Ok(Self(Arc::new(Shared {
            home: home.into(),
            files: paths.map(|path| (path.clone(), file_id(&path))),
            writer: Mutex::new(writer),
            readers: Mutex::default(),
            changes: Changes::default(),
            poller: Once::new(),
            log_is_stale: AtomicBool::new(false),
            fingerprint_key,
            owners: Owners::new(home.join("owners")),
            copy,
        })))
    }

    pub fn home(&self) -> &Path {
        &self.0.home
    }

    pub fn owners(&self) -> &Owners {
        &self.0.owners
    }

    pub fn fingerprint_key(&self) -> &FingerprintKey {
        &self.0.fingerprint_key
    }

    pub fn check_not_read_only(&self) -> Result<()> {
        match self.0.copy {
            Some(_) => Err(Error::storage(self.home().display(), "the data folder is read-only")),
            None => Ok(()),
        }
    }

    /// SQLite goes on using a file that has been deleted, where nobody would find its records.
    fn check_still_there(&self) -> Result<()> {
        match self.0.files.iter().find(|(path, id)| file_id(path) != *id) {
            Some((path, _)) => {
                let message =
                    format!("{} was deleted or replaced while thenar ran", path.display());
                Err(Error::new(code::STORAGE_FAILED, message).hint("Start thenar again."))
            }
            None => Ok(()),
        }
    }

    fn transact<T>(
        &self,
        connection: &mut Connection,
        behavior: TransactionBehavior,
        work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.check_still_there()?;
        let changed = RefCell::default();
        let transaction = connection.transaction_with_behavior(behavior).map_err(failed)?;
        let value = work(Db { connection: &transaction, changed: &changed }).map_err(failed)?;
        transaction.commit().map_err(failed)?;
        for topic in changed.into_inner() {
            self.0.changes.notify(&topic);
        }
        Ok(value)
    }

    pub fn write<T>(&self, work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>) -> Result<T> {
        self.check_not_read_only()?;
        run_blocking(|| {
            self.transact(&mut locked(&self.0.writer), TransactionBehavior::Immediate, work)
        })
    }

    /// For a few rows found by an index. Such a read waits for no lock and costs less than leaving
    /// the worker would. It takes the writer's connection if that is free, since that one's cache
    /// is never outdated by this process's writes.
    pub fn read<T>(&self, work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>) -> Result<T> {
        match self.0.writer.try_lock() {
            Ok(mut writer) => self.transact(&mut writer, TransactionBehavior::Deferred, work),
            Err(_) => self.read_on_own_connection(work),
        }
    }

    /// For a read that may take long. No write and no other task waits for it.
    pub fn read_on_own_connection<T>(
        &self,
        work: impl FnOnce(Db<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        run_blocking(|| {
            self.check_still_there()?;
            let idle = locked(&self.0.readers).pop();
            let mut reader = match idle {
                Some(reader) => reader,
                None => connect(&self.0.files[0].0).map_err(failed)?,
            };
            let value = self.transact(&mut reader, TransactionBehavior::Deferred, work);
            let mut readers = locked(&self.0.readers);
            if readers.len() < MAX_IDLE_READERS {
                readers.push(reader);
            }
            value
        })
    }

    /// Empties the write-ahead log, which still holds what later commits have overwritten. It waits
    /// for no reader: while one is in the way, the poller tries again.
    pub fn clear_log(&self) {
        let checkpoint = |writer: &Connection| -> rusqlite::Result<bool> {
            writer.busy_timeout(Duration::ZERO)?;
            let was_busy =
                writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
            writer.busy_timeout(BUSY_TIMEOUT)?;
            was_busy
        };
        let is_stale = run_blocking(|| checkpoint(&locked(&self.0.writer))).unwrap_or(true);
        self.0.log_is_stale.store(is_stale, Ordering::Relaxed);
        if is_stale {
            self.start_poller();
        }
    }

    pub fn subscribe(&self, topic: Topic) -> Subscription {
        self.start_poller();
        self.0.changes.subscribe(topic)
    }

    fn start_poller(&self) {
        if let Ok(runtime) = Handle::try_current() {
            self.0.poller.call_once(|| {
                runtime.spawn(poll(Arc::downgrade(&self.0)));
            });
        }
    }

    /// A number that changes when another process commits. `None` if it cannot be had at once.
    fn outside_version(&self) -> Option<i64> {
        let writer = self.0.writer.try_lock().ok()?;
        // This reads only shared memory, so it does not block.
        writer.prepare_cached("PRAGMA data_version").ok()?.query_row([], |row| row.get(0)).ok()
    }
}

/// SQLite tells nobody of another process's writes, so one task asks for the whole process.
async fn poll(shared: Weak<Shared>) {
    let mut known_version = None;
    loop {
        tokio::time::sleep(POLL).await;
        let Some(database) = shared.upgrade().map(Database) else { return };
        if database.0.log_is_stale.load(Ordering::Relaxed) {
            database.clear_log();
        }
        if !database.0.changes.has_subscribers() {
            continue;
        }
        let version = database.outside_version();
        let has_changed = version.is_some() && version != known_version;
        // Those who wait must also learn that the database has gone.
        if has_changed || database.check_still_there().is_err() {
            known_version = version;
            database.0.changes.notify_all();
        }
    }
}

/// One transaction.
#[derive(Clone, Copy)]
pub(crate) struct Db<'a> {
    connection: &'a Connection,
    changed: &'a RefCell<Vec<Topic>>,
}

impl Db<'_> {
    pub fn run(self, sql: &str, params: impl Params) -> rusqlite::Result<usize> {
        self.connection.prepare_cached(sql)?.execute(params)
    }

    pub fn value<T: FromSql>(self, sql: &str, params: impl Params) -> rusqlite::Result<Option<T>> {
        self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()
    }

    pub fn rows<T>(
        self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_map(params, read)?.collect()
    }

    /// The first column of each row, which holds JSON.
    pub fn records<T: DeserializeOwned>(
        self,
        sql: &str,
        params: impl Params,
    ) -> rusqlite::Result<Vec<T>> {
        self.rows(sql, params, |row| record(row, 0))
    }

    /// The topic's subscribers are woken once the transaction has committed.
    pub fn announce(self, topic: Topic) {
        self.changed.borrow_mut().push(topic);
    }
}

pub(crate) fn record<T: DeserializeOwned>(
    row: &rusqlite::Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(|cause| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into())
    })
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records have only string keys")
}

pub(crate) fn not_found(kind: &str, id: &str) -> Error {
    Error::new(code::NOT_FOUND, format!("there is no {kind} {}", quote(&shorten(id, 80))))
}
