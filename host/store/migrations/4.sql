-- Packages that were learned on this machine, installed or not. An edited one has another digest.
-- `goal` is JSON, and is null if the planner may not use the package for its goal.
CREATE TABLE learned_packages (digest TEXT PRIMARY KEY, goal TEXT) STRICT, WITHOUT ROWID;
