-- Warnings are kept with the data that they are about, so that a reply that needs no reading still has them.
-- Each is a JSON list. For a table, NULL says that its rows were stored before warnings were kept.
ALTER TABLE _freshet_tables ADD COLUMN warnings TEXT;

-- The character that its source has been seen to put between thousands.
ALTER TABLE _freshet_tables ADD COLUMN thousands TEXT;

-- A value above the cursor, which the cursor may reach after one more read, as JSON.
ALTER TABLE _freshet_sources ADD COLUMN cursor_seen TEXT;

-- A digest like `source`, but one that stays the same when a secret in the address is replaced.
ALTER TABLE _freshet_sources ADD COLUMN lasting_id TEXT;

ALTER TABLE _freshet_sources ADD COLUMN warnings TEXT;
