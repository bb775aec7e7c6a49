PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _freshet_version (version INTEGER NOT NULL);
INSERT INTO _freshet_version VALUES(4);
CREATE TABLE _freshet_tables (
  name           TEXT PRIMARY KEY COLLATE NOCASE,
  job            TEXT NOT NULL,     -- the owner
  config         TEXT NOT NULL,     -- the owner's config, relative to this database's folder
  row_identity   TEXT NOT NULL,     -- the key columns as a JSON list, or "append"
  adopted        INTEGER NOT NULL,  -- 1 while it may hold rows that freshet didn't write
  has_rows       INTEGER NOT NULL,
  signature      TEXT NOT NULL,     -- of the job's keys that decide what the table holds
  shape          TEXT,              -- the first good guess at the format and the records' path
  full_read_at   TEXT,
  began_at       TEXT,              -- of the last run in which every source was read
  changes        INTEGER NOT NULL   -- counts the runs that changed the table
, warnings TEXT, thousands TEXT, mixed_columns TEXT);
INSERT INTO _freshet_tables VALUES('t','j','freshet.yaml','["id"]',0,1,'d2a227135a40a35c',NULL,'2026-12-27T00:21:36.763Z',NULL,1,'[]',NULL,NULL);
CREATE TABLE _freshet_sources (
  table_name     TEXT NOT NULL COLLATE NOCASE,
  source         TEXT NOT NULL,  -- a digest, since a URL may hold a secret
  name           TEXT NOT NULL,  -- with placeholders in place of secrets
  shape          TEXT,
  content_digest TEXT,
  etag           TEXT,
  last_modified  TEXT,
  validated_url  TEXT,           -- a digest of the URL that the two validators belong to
  cursor         TEXT, cursor_seen TEXT, lasting_id TEXT, warnings TEXT,           -- the highest value seen, as JSON
  PRIMARY KEY (table_name, source)
) WITHOUT ROWID;
CREATE TABLE _freshet_columns (
  table_name TEXT NOT NULL COLLATE NOCASE,
  field      TEXT NOT NULL,  -- the path in the source, as a JSON list
  name       TEXT NOT NULL,
  PRIMARY KEY (table_name, field)
) WITHOUT ROWID;
INSERT INTO _freshet_columns VALUES('t','["id"]','id');
INSERT INTO _freshet_columns VALUES('t','["v"]','v');
CREATE TABLE _freshet_taps (
  job          TEXT PRIMARY KEY,
  signature    TEXT NOT NULL,     -- of the job's keys, and of its settings but for credentials
  state        TEXT,              -- the last STATE, as the tap wrote it
  streams      TEXT NOT NULL,     -- by table: its version, and what is known of how the tap sends it, as JSON
  full_read_at TEXT,
  commits      INTEGER NOT NULL   -- tells kept messages that have landed from those that haven't
) WITHOUT ROWID;
INSERT INTO _freshet_taps VALUES('j','22f70621ea0ccf54','{"bookmarks":{"t":{"at":2}}}','{"t":{"version":"7","mixed":false,"owes_removal":false,"nested":false,"follows_log":false,"lacks_snapshot":false}}','2026-12-27T00:21:36.763Z',1);
CREATE TABLE IF NOT EXISTS "t" (
  "id" INTEGER,
  "v" INTEGER
);
INSERT INTO t VALUES(1,0);
INSERT INTO t VALUES(2,0);
CREATE UNIQUE INDEX "_freshet_key_t" ON "t" ("id" COLLATE BINARY);
COMMIT;
