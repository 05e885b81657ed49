-- `record` columns hold the JSON that the CLI, MCP and REST show.
CREATE TABLE tasks (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  root TEXT NOT NULL,
  owner TEXT NOT NULL,
  caller TEXT NOT NULL,
  status TEXT NOT NULL,
  ended INTEGER NOT NULL DEFAULT 0,
  cancel INTEGER NOT NULL DEFAULT 0,
  -- The phone whose lease it holds or held.
  phone TEXT,
  -- Equal for equal requests.
  fingerprint TEXT NOT NULL,
  idempotency_key TEXT,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_open ON tasks (owner) WHERE NOT ended;
CREATE INDEX tasks_by_caller ON tasks (caller, seq);
CREATE UNIQUE INDEX tasks_by_key ON tasks (caller, idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE steps (
  root TEXT NOT NULL,
  number INTEGER NOT NULL,
  task TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (root, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE rounds (
    task TEXT NOT NULL,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (task, number)
) STRICT;

CREATE TABLE events (
  root TEXT NOT NULL,
  number INTEGER NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (root, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE approvals (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  task TEXT NOT NULL,
  status TEXT NOT NULL,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX approvals_by_task ON approvals (task);
CREATE INDEX approvals_pending ON approvals (seq) WHERE status = 'pending';

CREATE TABLE artifacts (
  id TEXT PRIMARY KEY,
  root TEXT NOT NULL,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX artifacts_by_task ON artifacts (root);

CREATE TABLE audit (
  seq INTEGER PRIMARY KEY,
  at TEXT NOT NULL,
  kind TEXT NOT NULL,
  caller TEXT NOT NULL,
  skill TEXT NOT NULL,
  digest TEXT NOT NULL,
  device TEXT NOT NULL,
  task TEXT NOT NULL,
  detail TEXT NOT NULL,
  hash TEXT NOT NULL
) STRICT;

-- 'head' is the last entry written; 'anchor' is the last one archived.
CREATE TABLE audit_marks (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, hash TEXT NOT NULL) STRICT;
INSERT INTO audit_marks VALUES ('head', 0, ''), ('anchor', 0, '');

CREATE TABLE refs (
  device TEXT NOT NULL,
  number INTEGER NOT NULL,
  identity TEXT NOT NULL,
  PRIMARY KEY (device, number),
  UNIQUE (device, identity)
) STRICT, WITHOUT ROWID;

CREATE TABLE views (seq INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, view TEXT NOT NULL) STRICT;

CREATE TABLE packages (
  name TEXT PRIMARY KEY,
  digest TEXT NOT NULL,
  manifest TEXT NOT NULL,
  signature TEXT NOT NULL,
  key TEXT NOT NULL,
  market TEXT NOT NULL,
  installed_at TEXT NOT NULL
) STRICT;

CREATE TABLE publishers (
  name TEXT NOT NULL,
  key TEXT NOT NULL,
  PRIMARY KEY (name, key)
) STRICT;

CREATE TABLE markets (
  name TEXT PRIMARY KEY,
  record TEXT NOT NULL
) STRICT;

CREATE TABLE market_keys (
  publisher TEXT NOT NULL,
  market TEXT NOT NULL,
  key TEXT NOT NULL,
  PRIMARY KEY (publisher, market, key)
) STRICT;

CREATE TABLE listings (
  name TEXT NOT NULL,
  market TEXT NOT NULL,
  version TEXT NOT NULL,
  digest TEXT NOT NULL,
  words TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (name, market, version)
) STRICT;

CREATE TABLE revoked (
  digest TEXT NOT NULL,
  market TEXT NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (digest, market)
) STRICT;

-- Where each value is kept, never the value.
CREATE TABLE secrets (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

CREATE TABLE budgets (
  client TEXT PRIMARY KEY,
  actions INTEGER NOT NULL DEFAULT 0,
  milliseconds INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE tokens (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, record TEXT NOT NULL) STRICT;

CREATE TABLE emulators (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

CREATE TABLE clips (
  id TEXT PRIMARY KEY,
  live INTEGER NOT NULL,
  -- Its recorder is asked to finish.
  stop INTEGER NOT NULL DEFAULT 0,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX clips_live ON clips (id) WHERE live;

CREATE TABLE takeovers (
  seq INTEGER PRIMARY KEY AUTOINCREMENT,
  device TEXT NOT NULL,
  phone TEXT NOT NULL,
  open INTEGER NOT NULL DEFAULT 1,
  inputs INTEGER NOT NULL DEFAULT 0,
  record TEXT NOT NULL
) STRICT;
CREATE INDEX takeovers_by_device ON takeovers (device);
CREATE INDEX takeovers_by_phone ON takeovers (phone);

CREATE TABLE tickets (hash TEXT PRIMARY KEY, expires_at TEXT NOT NULL) STRICT;
