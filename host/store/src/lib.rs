//! All that thenar keeps, in one SQLite file and the folders beside it, which several processes
//! share. Each part of thenar is handed only the tables that it needs.
//! Internal: it has no stable API. It knows nothing of phones.

mod approvals;
mod artifacts;
mod audit;
mod budgets;
mod changes;
mod database;
mod emulators;
mod files;
mod fingerprint;
mod journal;
mod learned;
mod markets;
mod owners;
mod packages;
mod passwords;
mod pruning;
mod receipt;
mod replay_logs;
mod rounds;
mod schema;
mod screens;
mod search;
mod secrets;
mod storage;
mod suite_runs;
mod takeovers;
mod tokens;
mod videos;

use std::path::Path;

use thenar_core::Result;

pub use approvals::{ApprovalFilter, ApprovalStore};
pub use artifacts::{ArtifactStore, Readers};
pub use audit::{Actor, AuditEntry, AuditLog, AuditMark};
pub use budgets::{BudgetStore, Usage};
pub use changes::{Subscription, Topic};
pub use emulators::{Emulator, EmulatorState, EmulatorStore};
pub use files::{is_held, lock_file, private_file, private_folder, write_private};
pub use journal::{Admission, Filter, Journal, NewTask, Twins};
pub use learned::{LearnedGoal, LearnedStore};
pub use markets::{ListedVersion, Market, MarketStore};
pub use packages::{Grant, PackageStore, Provenance};
pub use passwords::RecentPasswords;
pub use pruning::{Pruned, Pruner, Retention};
pub use receipt::Receipt;
pub use replay_logs::ReplayLogStore;
pub use screens::ScreenStore;
pub use secrets::{Secret, SecretStore};
pub use storage::{Cleanup, ListedArtifact, Storage, StorageAdmin};
pub use suite_runs::SuiteRunStore;
pub use takeovers::{Takeover, TakeoverState, TakeoverStore};
pub use tokens::{Role, Token, TokenStore};
pub use videos::{Video, VideoStatus, VideoStore};

use crate::database::Database;

/// One data folder.
#[derive(Clone)]
pub struct Store {
    pub approvals: ApprovalStore,
    pub artifacts: ArtifactStore,
    pub audit: AuditLog,
    pub budgets: BudgetStore,
    pub emulators: EmulatorStore,
    pub journal: Journal,
    pub learned: LearnedStore,
    pub markets: MarketStore,
    pub packages: PackageStore,
    pub passwords: RecentPasswords,
    pub pruner: Pruner,
    pub replay_logs: ReplayLogStore,
    pub screens: ScreenStore,
    pub secrets: SecretStore,
    pub storage: StorageAdmin,
    pub suite_runs: SuiteRunStore,
    pub takeovers: TakeoverStore,
    pub tokens: TokenStore,
    pub videos: VideoStore,
    database: Database,
}

impl Store {
    /// A folder that cannot be written opens too. It can be read, and every change is refused.
    pub fn open(home: &Path) -> Result<Self> {
        let database = Database::open(home)?;
        Ok(Self {
            approvals: ApprovalStore(database.clone()),
            artifacts: ArtifactStore(database.clone()),
            audit: AuditLog(database.clone()),
            budgets: BudgetStore(database.clone()),
            emulators: EmulatorStore(database.clone()),
            journal: Journal(database.clone()),
            learned: LearnedStore(database.clone()),
            markets: MarketStore(database.clone()),
            packages: PackageStore(database.clone()),
            passwords: RecentPasswords(database.clone()),
            pruner: Pruner(database.clone()),
            replay_logs: ReplayLogStore(database.clone()),
            screens: ScreenStore(database.clone()),
            secrets: SecretStore(database.clone()),
            storage: StorageAdmin(database.clone()),
            suite_runs: SuiteRunStore(database.home().join("suite-runs")),
            takeovers: TakeoverStore(database.clone()),
            tokens: TokenStore(database.clone()),
            videos: VideoStore(database.clone()),
            database,
        })
    }

    pub fn home(&self) -> &Path {
        self.database.home()
    }
}
