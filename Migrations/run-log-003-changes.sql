-- The first rows or files that each run added, updated or removed.
CREATE TABLE changes (
  run_id  INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
  job     TEXT NOT NULL,
  target  TEXT NOT NULL,  -- the table or folder
  action  TEXT NOT NULL,  -- added, updated, removed
  name    TEXT NOT NULL,  -- the key or path
  columns TEXT            -- of an updated row: the names of those that differ, as a JSON list
);
CREATE INDEX changes_by_run ON changes (run_id);
