BEGIN TRANSACTION;
CREATE TABLE files (
  job           TEXT NOT NULL,
  name          TEXT NOT NULL,
  owned         INTEGER NOT NULL,  -- 1 if this job put the file there
  source        TEXT NOT NULL,     -- a digest of its URL and its filter
  source_sha256 TEXT NOT NULL,     -- before the filter
  sha256        TEXT NOT NULL,
  stamp         TEXT NOT NULL,     -- its size, inode and times, to notice a local edit without reading it
  etag          TEXT,
  last_modified TEXT,
  validated_url TEXT,
  PRIMARY KEY (job, name)
) WITHOUT ROWID;
INSERT INTO "files" VALUES('copies','orders.json',1,'784361caaad3a009b7662d2418770f88','9adf1de33bdf032b412d673802138f8ef3518127586309c008d3bfa44d6a68a4','9adf1de33bdf032b412d673802138f8ef3518127586309c008d3bfa44d6a68a4','220 16236621 1798596379.544506715 1798596379546658673','"ac58c476af34da9a98809e6b285d702e"',NULL,'d03498d1e7007873ab6cab9564efb77187cefb653ab29420baac2def2b579c44');
INSERT INTO "files" VALUES('copies','places.csv',1,'35060b81d07d7350ab096a6432aee730','6c6f468964cbb52bb1b2b636cff28ca3f66308f2b60b82617c8d0cbdf9061804','6c6f468964cbb52bb1b2b636cff28ca3f66308f2b60b82617c8d0cbdf9061804','67 16236623 1798596379.501288974 1798596379503140216','"3b33a074ad66d8e149007632686b0b4e"',NULL,'164cb002da91d4bbbc531da73e31d0a0c602f8a871aca0b5b304a8340e956ec4');
CREATE TABLE jobs (
  job          TEXT PRIMARY KEY,
  destination  TEXT NOT NULL,     -- relative to the config's folder, where it lies inside that
  signature    TEXT NOT NULL,     -- of the job's keys that decide what the destination holds
  adopted      INTEGER NOT NULL,  -- 1 while a mirror may hold files that freshet didn't put there
  full_read_at TEXT,
  changes      INTEGER NOT NULL   -- counts the runs that changed the destination
) WITHOUT ROWID;
INSERT INTO "jobs" VALUES('copies','copies','a75f4fd98b4fb011',0,'2026-12-30T02:06:19.491Z',2);
COMMIT;
PRAGMA user_version = 1;
