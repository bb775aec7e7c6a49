-- The state of the tables in one schema, as the destination scripts describe it for SQLite.
-- @schema@ stands for the schema's name.

-- Each script adds its number, so that only one of two agents can apply it.
CREATE TABLE @schema@._freshet_version (version integer PRIMARY KEY);

CREATE TABLE @schema@._freshet_tables (
  name          text PRIMARY KEY,
  job           text NOT NULL,
  config        text NOT NULL,  -- empty: a path says nothing where several machines write
  row_identity  text NOT NULL,
  adopted       boolean NOT NULL,
  has_rows      boolean NOT NULL,
  signature     text NOT NULL,
  shape         text,
  full_read_at  timestamptz,
  began_at      timestamptz,
  changes       bigint NOT NULL,
  warnings      text,
  thousands     text,
  mixed_columns text,           -- the text columns in which 5 may have been a number
  checked_at    timestamptz NOT NULL  -- of the last commit, which a run that finds nothing new makes too
);

CREATE TABLE @schema@._freshet_sources (
  table_name     text NOT NULL,
  source         text NOT NULL,
  name           text NOT NULL,
  shape          text,
  content_digest text,
  etag           text,
  last_modified  text,
  validated_url  text,
  cursor         text,
  cursor_seen    text,
  lasting_id     text,
  warnings       text,
  PRIMARY KEY (table_name, source)
);

-- A field's path can be too long for an index.
CREATE TABLE @schema@._freshet_columns (
  table_name text NOT NULL,
  position   integer NOT NULL,
  field      text NOT NULL,
  name       text NOT NULL,  -- as the job's keys spell it, which PostgreSQL may not allow
  PRIMARY KEY (table_name, position)
);

-- The types that freshet has chosen, and so may change. Any other is the user's choice.
CREATE TABLE @schema@._freshet_types (
  table_name  text NOT NULL,
  column_name text NOT NULL,
  name        text NOT NULL,      -- as in _freshet_columns
  relation    regclass NOT NULL,  -- tells the table from a later one of its name, also after a dump and restore
  type        text NOT NULL,
  PRIMARY KEY (table_name, column_name)
);

CREATE TABLE @schema@._freshet_taps (
  job          text PRIMARY KEY,
  signature    text NOT NULL,
  state        text,
  streams      text NOT NULL,
  full_read_at timestamptz,
  commits      bigint NOT NULL
);
