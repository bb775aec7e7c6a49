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
INSERT INTO "_freshet_columns" VALUES('parts','["Name"]','Name_2');
INSERT INTO "_freshet_columns" VALUES('parts','["a\"b"]','a"b');
INSERT INTO "_freshet_columns" VALUES('parts','["code"]','code');
INSERT INTO "_freshet_columns" VALUES('parts','["height"]','height');
INSERT INTO "_freshet_columns" VALUES('parts','["id"]','id');
INSERT INTO "_freshet_columns" VALUES('parts','["name"]','name');
INSERT INTO "_freshet_columns" VALUES('parts','["tags"]','tags');
INSERT INTO "_freshet_columns" VALUES('parts','["total"]','total');
INSERT INTO "_freshet_columns" VALUES('parts','["updated"]','updated');
INSERT INTO "_freshet_columns" VALUES('parts','["zip"]','zip');
INSERT INTO "_freshet_columns" VALUES('parts','source','source');
INSERT INTO "_freshet_columns" VALUES('places','["Name"]','Name_2');
INSERT INTO "_freshet_columns" VALUES('places','["height"]','height');
INSERT INTO "_freshet_columns" VALUES('places','["name"]','name');
INSERT INTO "_freshet_columns" VALUES('places','["zip"]','zip');
INSERT INTO "_freshet_columns" VALUES('readings','["Name"]','Name_2');
INSERT INTO "_freshet_columns" VALUES('readings','["height"]','height');
INSERT INTO "_freshet_columns" VALUES('readings','["name"]','name');
INSERT INTO "_freshet_columns" VALUES('readings','["zip"]','zip');
INSERT INTO "_freshet_columns" VALUES('readings','append','at');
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
INSERT INTO "_freshet_sources" VALUES('orders','72085dd85815701287855ee35476fbc0','http://fixture.test/orders.json','{"format":"json","records":".","listed":true}','9adf1de33bdf032b412d673802138f8ef3518127586309c008d3bfa44d6a68a4','"ac58c476af34da9a98809e6b285d702e"',NULL,'09b6385ee2b6ca23b220e8bbcbfb6cd3acd236f150f979b5cf51c77205f20df9','"2026-01-02T10:00:00+01:00"',NULL,'72085dd85815701287855ee35476fbc0',NULL);
INSERT INTO "_freshet_sources" VALUES('parts','03f8cc766aa70be3d5b9e9dc5dd989e2','served/orders.json','{"format":"json","records":".","listed":true}','9adf1de33bdf032b412d673802138f8ef3518127586309c008d3bfa44d6a68a4',NULL,NULL,NULL,NULL,NULL,'03f8cc766aa70be3d5b9e9dc5dd989e2',NULL);
INSERT INTO "_freshet_sources" VALUES('parts','6bf5ad8d522dcf4bc29d912233a22ced','served/places.csv','{"format":"csv","records":null,"listed":null}','6c6f468964cbb52bb1b2b636cff28ca3f66308f2b60b82617c8d0cbdf9061804',NULL,NULL,NULL,NULL,NULL,'6bf5ad8d522dcf4bc29d912233a22ced',NULL);
INSERT INTO "_freshet_sources" VALUES('places','3a167a767e1994ae37a66538ac3d2184','http://fixture.test/places.csv','{"format":"csv","records":null,"listed":null}','6c6f468964cbb52bb1b2b636cff28ca3f66308f2b60b82617c8d0cbdf9061804','"3b33a074ad66d8e149007632686b0b4e"',NULL,'164cb002da91d4bbbc531da73e31d0a0c602f8a871aca0b5b304a8340e956ec4',NULL,NULL,'3a167a767e1994ae37a66538ac3d2184',NULL);
INSERT INTO "_freshet_sources" VALUES('readings','cf1cbb66a638b4860a516671fb74850e','the command','{"format":"csv","records":null,"listed":null}','6c6f468964cbb52bb1b2b636cff28ca3f66308f2b60b82617c8d0cbdf9061804',NULL,NULL,NULL,NULL,NULL,'cf1cbb66a638b4860a516671fb74850e',NULL);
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
INSERT INTO "_freshet_tables" VALUES('places','places','freshet.yaml','[]',0,1,'85145a2903b8a6cd','{"format":"csv","records":null,"listed":null}','2026-12-30T02:06:19.473Z','2026-12-30T02:06:19.473Z',1,'[]',NULL,NULL);
INSERT INTO "_freshet_tables" VALUES('parts','parts','freshet.yaml','[]',0,1,'1dc911fc1483faf5','{"format":"json","records":".","listed":true}','2026-12-30T02:06:19.473Z','2026-12-30T02:06:19.533Z',2,'[]',NULL,'[{"table":"parts","column":"code"},{"table":"parts","column":"id"}]');
INSERT INTO "_freshet_tables" VALUES('orders','orders','freshet.yaml','["id"]',0,1,'e114ee234eb01c2d','{"format":"json","records":".","listed":true}','2026-12-30T02:06:19.473Z','2026-12-30T02:06:19.533Z',2,'[]',NULL,'[{"table":"orders","column":"code"},{"table":"orders","column":"id"},{"table":"orders_history","column":"code"},{"table":"orders_history","column":"id"}]');
INSERT INTO "_freshet_tables" VALUES('readings','readings','freshet.yaml','append',0,1,'e7b791b346b12410','{"format":"csv","records":null,"listed":null}','2026-12-30T02:06:19.547Z','2026-12-30T02:06:19.547Z',2,'[]',NULL,NULL);
CREATE TABLE _freshet_taps (
  job          TEXT PRIMARY KEY,
  signature    TEXT NOT NULL,     -- of the job's keys, and of its settings but for credentials
  state        TEXT,              -- the last STATE, as the tap wrote it
  streams      TEXT NOT NULL,     -- by table: its version, and what is known of how the tap sends it, as JSON
  full_read_at TEXT,
  commits      INTEGER NOT NULL   -- tells kept messages that have landed from those that haven't
) WITHOUT ROWID;
CREATE TABLE _freshet_version (version INTEGER NOT NULL);
INSERT INTO "_freshet_version" VALUES(4);
CREATE TABLE "orders" (
  "id",
  "updated" TEXT,
  "total" REAL,
  "code",
  "tags" TEXT,
  "a""b" TEXT
, note);
INSERT INTO "orders" VALUES(9007199254740993,'2026-01-01T10:00:00Z',0.1,'007','["a",{"b":null}]',NULL,'mine');
INSERT INTO "orders" VALUES('x5','2026-01-02T10:00:00+01:00',2.0,7,NULL,'東京','mine');
CREATE TABLE "orders_history" (
  "id",
  "updated" TEXT,
  "total" REAL,
  "code",
  "tags" TEXT,
  "a""b" TEXT,
  "_valid_from" TEXT,
  "_valid_to" TEXT
);
INSERT INTO "orders_history" VALUES(9007199254740993,'2026-01-01T10:00:00Z',0.25,'007','["a",{"b":null}]',NULL,'2026-12-30T02:06:19.473Z','2026-12-30T02:06:19.533Z');
INSERT INTO "orders_history" VALUES('x5','2026-01-02T10:00:00+01:00',2.0,7,NULL,'東京','2026-12-30T02:06:19.473Z',NULL);
INSERT INTO "orders_history" VALUES(9007199254740993,'2026-01-01T10:00:00Z',0.1,'007','["a",{"b":null}]',NULL,'2026-12-30T02:06:19.533Z',NULL);
CREATE TABLE "parts" (
  "id",
  "updated" TEXT,
  "total" REAL,
  "code",
  "tags" TEXT,
  "a""b" TEXT,
  "source" TEXT,
  "zip" TEXT,
  "name" TEXT,
  "Name_2" TEXT,
  "height" REAL
);
INSERT INTO "parts" VALUES(9007199254740993,'2026-01-01T10:00:00Z',0.1,'007','["a",{"b":null}]',NULL,'served/orders.json',NULL,NULL,NULL,NULL);
INSERT INTO "parts" VALUES('x5','2026-01-02T10:00:00+01:00',2.0,7,NULL,'東京','served/orders.json',NULL,NULL,NULL,NULL);
INSERT INTO "parts" VALUES(NULL,NULL,NULL,NULL,NULL,NULL,'served/places.csv','00601','Adjuntas','a',1.5);
INSERT INTO "parts" VALUES(NULL,NULL,NULL,NULL,NULL,NULL,'served/places.csv','99950','Ketchikan, AK','b',NULL);
CREATE TABLE "places" (
  "zip" TEXT,
  "name" TEXT,
  "Name_2" TEXT,
  "height" REAL
);
INSERT INTO "places" VALUES('00601','Adjuntas','a',1.5);
INSERT INTO "places" VALUES('99950','Ketchikan, AK','b',NULL);
CREATE TABLE "readings" (
  "at" TEXT,
  "zip" TEXT,
  "name" TEXT,
  "Name_2" TEXT,
  "height" REAL
);
INSERT INTO "readings" VALUES('2026-12-30T02:06:19.489Z','00601','Adjuntas','a',1.5);
INSERT INTO "readings" VALUES('2026-12-30T02:06:19.489Z','99950','Ketchikan, AK','b',NULL);
INSERT INTO "readings" VALUES('2026-12-30T02:06:19.547Z','00601','Adjuntas','a',1.5);
INSERT INTO "readings" VALUES('2026-12-30T02:06:19.547Z','99950','Ketchikan, AK','b',NULL);
CREATE UNIQUE INDEX "_freshet_key_orders" ON "orders" ("id" COLLATE BINARY);
CREATE INDEX "_freshet_versions_orders_history_8985d483cdb9ef46" ON "orders_history" ("id", _valid_to);
CREATE INDEX mine ON orders (note);
COMMIT;
PRAGMA user_version = 0;
