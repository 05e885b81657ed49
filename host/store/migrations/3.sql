-- A spent key outlasts its task's content, and several keys can lead to one task.
-- tasks.idempotency_key stays, unread, so that an older thenar that is still running can finish.
CREATE TABLE idempotency_keys (
  caller TEXT NOT NULL,
  key TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  task TEXT NOT NULL,
  PRIMARY KEY (caller, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX idempotency_keys_by_task ON idempotency_keys (task);
INSERT INTO idempotency_keys
  SELECT caller, idempotency_key, fingerprint, id FROM tasks WHERE idempotency_key IS NOT NULL;

-- These were plain hashes of the input, which can hold a password.
UPDATE tasks SET fingerprint = '';

-- The phone that the task was for. `phone` is set only once it holds that phone's lease.
ALTER TABLE tasks ADD COLUMN for_phone TEXT;

-- The operator has deleted the task's content.
ALTER TABLE tasks ADD COLUMN erased INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tasks_by_root ON tasks (root) WHERE id != root;

-- Readiness writes this row to learn whether the database can be written.
CREATE TABLE write_checks (id INTEGER PRIMARY KEY, at TEXT NOT NULL) STRICT;

-- Keyed hashes of the passwords typed in the last hour, by which one is known if an app shows it.
CREATE TABLE recent_passwords (seal TEXT PRIMARY KEY, expires_at TEXT NOT NULL) STRICT, WITHOUT ROWID;
