BEGIN TRANSACTION;
CREATE TABLE _freshet_columns (
  table_name TEXT NOT NULL COLLATE NOCASE,
  field      TEXT NOT NULL,  -- the path in the source, as a JSON list
  name       TEXT NOT NULL,
  PRIMARY KEY (table_name, field)
) WITHOUT ROWID;
INSERT INTO "_freshet_columns" VALUES('orders','["a\"b"]','a"b');
INSERT INTO "_freshet_columns" VALUES('orders','["code"]','code');
INSERT INTO "_freshet_columns" VALUES('orders','["id"]','id');
INSERT INTO "_freshet_columns" VALUES('orders','["tags"]','tags');
INSERT INTO "_freshet_columns" VALUES('orders','["total"]','total');
INSERT INTO "_freshet_columns" VALUES('orders','["updated"]','updated');
CREATE TABLE _freshet_sources (
  table_name     TEXT NOT NULL COLLATE NOCASE,
  source         TEXT NOT NULL,  -- a digest, since a URL may hold a secret
  name           TEXT NOT NULL,  -- with placeholders in place of secrets
  shape          TEXT,
  content_digest TEXT,
  etag           TEXT,
  last_modified  TEXT,
  validated_url  TEXT,           -- a digest of the URL that the two validators belong to
  cursor         TEXT,           -- the highest value seen, as JSON
  PRIMARY KEY (table_name, source)
) WITHOUT ROWID;
INSERT INTO "_freshet_sources" VALUES('orders','2a3e82e11bfb3e756cfb25728f280eb1','http://fixture.test/orders.json','{"format":"json","records":".","listed":true}','9adf1de33bdf032b412d673802138f8ef3518127586309c008d3bfa44d6a68a4','"ac58c476af34da9a98809e6b285d702e"',NULL,'bf9a987f831cf46712ba81c8c2b63e0f29ecbd6134515216057e0f73803be406','"2026-01-02T10:00:00+01:00"');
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
);
INSERT INTO "_freshet_tables" VALUES('orders','orders','freshet.yaml','["id"]',0,1,'ab6dc1be34af2e35','{"format":"json","records":".","listed":true}','2026-12-25T17:22:35.806Z','2026-12-25T17:22:35.806Z',1);
CREATE TABLE _freshet_version (version INTEGER NOT NULL);
INSERT INTO "_freshet_version" VALUES(1);
CREATE TABLE "orders" (
  "id",
  "updated" TEXT,
  "total" REAL,
  "code",
  "tags" TEXT,
  "a""b" TEXT
);
INSERT INTO "orders" VALUES(9007199254740993,'2026-01-01T10:00:00Z',0.1,'007','["a",{"b":null}]',NULL);
INSERT INTO "orders" VALUES('x5','2026-01-02T10:00:00+01:00',2.0,7,NULL,'東京');
CREATE UNIQUE INDEX "_freshet_key_orders" ON "orders" ("id" COLLATE BINARY);
COMMIT;
PRAGMA user_version = 0;
