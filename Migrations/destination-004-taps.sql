-- Where each tap job stands. One state is for all of its tables, and commits with their rows.
CREATE TABLE _freshet_taps (
  job          TEXT PRIMARY KEY,
  signature    TEXT NOT NULL,     -- of the job's keys, and of its settings but for credentials
  state        TEXT,              -- the last STATE, as the tap wrote it
  streams      TEXT NOT NULL,     -- by table: its version, and what is known of how the tap sends it, as JSON
  full_read_at TEXT,
  commits      INTEGER NOT NULL   -- tells kept messages that have landed from those that haven't
) WITHOUT ROWID;
